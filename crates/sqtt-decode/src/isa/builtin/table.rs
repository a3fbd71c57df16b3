//! The generated tables, and which GPUs each of their variants stands for.

use std::sync::OnceLock;

use super::InstructionSet;
use super::syntax::Syntax;
use crate::target::{Family, Gpu, Target};

/// The instructions that some GPUs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IsaVariant {
    /// Each family has one file of tables.
    pub family: Family,
    /// What the tables call the variant: its first GPU, less `gfx`.
    pub name: &'static str,
}

impl IsaVariant {
    /// Every variant that has tables.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::from_iter(Target::LISTED.iter().filter_map(Self::of_target));
        all.dedup();
        all
    }

    /// The variant of `gpu`.
    pub fn of(gpu: Gpu) -> Option<Self> {
        Self::of_target(Target::listing(gpu)?)
    }

    fn of_target(target: &Target) -> Option<Self> {
        Some(Self { family: target.family, name: target.isa? })
    }

    /// The GPU for which LLVM is asked.
    pub fn gpu(self) -> Gpu {
        Gpu::from_digits(self.name).expect("variants are named for GPUs")
    }

    /// The variant's instructions. The tables are read once, however many code objects there are.
    pub fn instruction_set(self) -> &'static InstructionSet {
        static SETS: [OnceLock<InstructionSet>; Target::LISTED.len()] =
            [const { OnceLock::new() }; Target::LISTED.len()];
        let index = Target::LISTED.iter().position(|target| target.isa == Some(self.name));
        SETS[index.expect("it is listed")].get_or_init(|| InstructionSet::new(self, self.tables()))
    }

    fn tables(self) -> &'static str {
        match self.family {
            Family::Gfx9 => include_str!("tables/gfx9.txt"),
            Family::Gfx10 => include_str!("tables/gfx10.txt"),
            Family::Gfx11 => include_str!("tables/gfx11.txt"),
            Family::Gfx12 => include_str!("tables/gfx12.txt"),
            Family::Gfx1250 => include_str!("tables/gfx1250.txt"),
        }
    }
}

/// One line of a table: an opcode, or the name of a number.
#[derive(Debug)]
pub struct Row {
    /// The mnemonic or name.
    pub name: &'static str,
    /// The description of the operands.
    pub operands: &'static str,
    /// Parsed on first use, since a kernel has few of the opcodes.
    syntax: OnceLock<Option<Syntax>>,
}

impl Row {
    /// Whether the row's operands are in the language of the tables.
    pub fn is_well_formed(&self) -> bool {
        self.syntax().is_some()
    }

    pub(super) fn syntax(&self) -> Option<&Syntax> {
        self.syntax.get_or_init(|| Syntax::parse(self.operands)).as_ref()
    }
}

/// One section of a file, for one variant.
#[derive(Debug, Default)]
pub struct Table(Vec<Option<Row>>);

impl Table {
    /// The row for an opcode or other number.
    pub fn row(&self, number: u32) -> Option<&Row> {
        self.0.get(number as usize)?.as_ref()
    }

    /// Each row with its number.
    pub fn rows(&self) -> impl Iterator<Item = (u32, &Row)> {
        (0..).zip(&self.0).filter_map(|(number, row)| Some((number, row.as_ref()?)))
    }

    /// The sections of a file by name, with the rows that apply to `variant`.
    pub(super) fn parse_all(text: &'static str, variant: IsaVariant) -> Vec<(&'static str, Self)> {
        let mut tables: Vec<(&str, Self)> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(heading) = line.strip_prefix('[') {
                tables.push((heading.trim_end_matches(']'), Self::default()));
                continue;
            }
            let (number, rest) = first_word(line);
            let (targets, rest) = first_word(rest);
            if targets != "all" && !targets.split(',').any(|name| name == variant.name) {
                continue;
            }
            let number: usize = number.parse().expect("a row begins with its number");
            let (name, operands) = first_word(rest);
            let (_, Self(rows)) = tables.last_mut().expect("a heading comes first");
            rows.resize_with(rows.len().max(number + 1), || None);
            rows[number] = Some(Row { name, operands, syntax: OnceLock::new() });
        }
        tables
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    (word, rest.trim_ascii_start())
}
