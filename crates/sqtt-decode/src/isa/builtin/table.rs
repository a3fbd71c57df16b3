//! The generated tables, and which GPUs each of their targets stands for.

use std::sync::OnceLock;

use super::InstructionSet;
use super::syntax::Syntax;
use crate::target::{Family, Gpu};

/// GPUs whose instructions are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Their family, which has one file of tables.
    pub family: Family,
    /// The GPUs, less `gfx`. The tables use the name of the first.
    pub gpus: &'static [&'static str],
}

impl Target {
    /// Every target that has tables.
    pub const ALL: &[Self] = &[
        Self { family: Family::Gfx9, gpus: &["900", "902", "909", "90c"] },
        Self { family: Family::Gfx9, gpus: &["904"] },
        Self { family: Family::Gfx9, gpus: &["906"] },
        Self { family: Family::Gfx9, gpus: &["908"] },
        Self { family: Family::Gfx9, gpus: &["90a"] },
        // gfx940 and gfx941 were early MI300s, which LLVM has dropped.
        Self { family: Family::Gfx9, gpus: &["942", "940", "941"] },
        Self { family: Family::Gfx9, gpus: &["950"] },
        Self { family: Family::Gfx10, gpus: &["1010"] },
        Self { family: Family::Gfx10, gpus: &["1011", "1012"] },
        Self { family: Family::Gfx10, gpus: &["1013"] },
        Self {
            family: Family::Gfx10,
            gpus: &["1030", "1031", "1032", "1033", "1034", "1035", "1036"],
        },
        Self { family: Family::Gfx11, gpus: &["1100", "1101", "1102", "1103"] },
        Self { family: Family::Gfx11, gpus: &["1150", "1151", "1152", "1153"] },
        Self { family: Family::Gfx12, gpus: &["1200", "1201"] },
        Self { family: Family::Gfx1250, gpus: &["1250"] },
        Self { family: Family::Gfx1250, gpus: &["1251"] },
    ];

    /// The target that stands for `gpu`.
    pub fn of(gpu: Gpu) -> Option<Self> {
        let name = gpu.to_string();
        let digits = name.trim_start_matches("gfx");
        Self::ALL.iter().copied().find(|target| target.gpus.contains(&digits))
    }

    /// Its name in the tables.
    pub fn name(self) -> &'static str {
        self.gpus[0]
    }

    /// The GPU for which LLVM is asked.
    pub fn gpu(self) -> Gpu {
        format!("gfx{}", self.name()).parse().expect("targets are named for GPUs")
    }

    /// Its instructions. The tables are read once, however many code objects there are.
    pub fn instruction_set(self) -> &'static InstructionSet {
        static SETS: [OnceLock<InstructionSet>; Target::ALL.len()] =
            [const { OnceLock::new() }; Target::ALL.len()];
        let index = Self::ALL.iter().position(|&target| target == self).expect("it is listed");
        SETS[index].get_or_init(|| InstructionSet::new(self, self.tables()))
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
    /// Whether its operands are in the language of the tables.
    pub fn is_well_formed(&self) -> bool {
        self.syntax().is_some()
    }

    pub(super) fn syntax(&self) -> Option<&Syntax> {
        self.syntax.get_or_init(|| Syntax::parse(self.operands)).as_ref()
    }
}

/// One section of a file, for one target.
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

    /// The sections of a file by name, with the rows that apply to `target`.
    pub(super) fn parse_all(text: &'static str, target: Target) -> Vec<(&'static str, Self)> {
        let mut tables: Vec<(&str, Self)> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(heading) = line.strip_prefix('[') {
                tables.push((heading.trim_end_matches(']'), Self::default()));
                continue;
            }
            let (number, rest) = first_word(line);
            let (targets, rest) = first_word(rest);
            if targets != "all" && !targets.split(',').any(|name| name == target.name()) {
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
