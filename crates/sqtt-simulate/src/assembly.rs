//! Reads assembly text as compilers, disassemblers and `sqtt annotate --plain` print it.

use std::collections::{HashMap, HashSet};

use sqtt_decode::isa::builtin::IsaVariant;
use sqtt_decode::isa::{Class, Facts, Role, mnemonic_of, telltale_family};
use sqtt_decode::target::Family;

use crate::code::{Code, Site};
use crate::edit::parse_number;
use crate::error::{Refused, refuse};
use crate::hardware::Hardware;
use crate::listing::{Line, Listing, Place};

/// The mnemonics that the traced GPU has.
pub(crate) struct Vocabulary<'a> {
    family: Family,
    mnemonics: HashSet<&'a str>,
}

impl<'a> Vocabulary<'a> {
    /// Takes the disassembler's tables, and the traced code, which may be newer than the tables.
    pub fn new(hardware: &Hardware, traced: &'a Code) -> Self {
        let family = hardware.family;
        let variants = match hardware.gpu.and_then(IsaVariant::of) {
            Some(variant) => vec![variant],
            None => IsaVariant::all().into_iter().filter(|v| v.family == family).collect(),
        };
        let tables = variants.into_iter().flat_map(|variant| variant.instruction_set().opcodes());
        let listed = tables.flat_map(|(_, table)| table.rows().map(|(_, row)| row.name));
        let names = listed.chain(traced.sites.iter().map(Site::opcode));
        Self { family, mnemonics: names.map(without_encoding).collect() }
    }
}

fn without_encoding(mnemonic: &str) -> &str {
    let suffixes = ["_dpp", "_sdwa", "_e32", "_e64"];
    suffixes.iter().fold(mnemonic, |name, suffix| name.trim_end_matches(suffix))
}

/// The instructions of a text, before their branches are resolved.
#[derive(Default)]
struct Parsed<'a> {
    lines: Vec<Line>,
    /// Each label with the index of the line that follows it.
    labels: Vec<(&'a str, usize)>,
}

/// Reads a whole kernel. Of several functions, it keeps the one called `symbol`.
pub(crate) fn read(
    text: &str,
    vocabulary: &Vocabulary<'_>,
    symbol: Option<&str>,
) -> Result<Listing, Refused> {
    let mut parsed = parse(text, vocabulary)?;
    parsed.keep_kernel(symbol)?;
    let Parsed { mut lines, labels } = parsed;
    if lines.iter().all(|line| line.facts.role != Role::End) {
        refuse!(
            "it has no `s_endpgm`, and the whole kernel is needed, as `sqtt annotate --plain` prints it"
        );
    }
    let labels: HashMap<&str, usize> = labels.into_iter().collect();
    for line in lines.iter_mut().filter(|line| line.facts.class == Class::Branch) {
        line.target = labels.get(last_operand(line)).copied();
        let Line { text, place, .. } = line;
        match (line.facts.target_offset, place.address()) {
            _ if line.target.is_some() => {}
            (Some(_), Some(_)) => {}
            (Some(_), None) => refuse!(
                "`{text}` at {place} gives a distance in bytes, which needs the addresses of the \
                 instructions; branch to a label"
            ),
            (None, _) => refuse!("`{text}` at {place} goes to a label that is not there"),
        }
    }
    let mut listing = Listing { lines };
    listing.resolve_offsets();
    Ok(listing)
}

fn last_operand(line: &Line) -> &str {
    line.text.rsplit(' ').next().unwrap_or("")
}

fn parse<'t>(text: &'t str, vocabulary: &Vocabulary<'_>) -> Result<Parsed<'t>, Refused> {
    let mut parsed = Parsed::default();
    let mut is_in_block = false;
    for (number, line) in (1..).zip(text.lines()) {
        let (code, comment) = line.split_once("//").unwrap_or((line, ""));
        let mut address = address_in(comment);
        let mut code = code.split([';', '#']).next().unwrap_or("").trim();
        is_in_block = (is_in_block || code == ".amdgpu_metadata") && code != ".end_amdgpu_metadata";
        if is_in_block || code.contains("file format") || code.starts_with("Disassembly of") {
            continue;
        }
        // An address and labels can come before the instruction.
        while let (word, rest) = code.split_once(char::is_whitespace).unwrap_or((code, ""))
            && !word.is_empty()
        {
            let is_label =
                word.ends_with(':') && !word.starts_with(|first: char| first.is_ascii_digit());
            match hexadecimal(word.trim_end_matches(':')) {
                Some(given) if !is_label && !rest.is_empty() => address = Some(given),
                _ if word.ends_with(':') => {
                    parsed.labels.push((word.trim_matches(['<', '>', ':']), parsed.lines.len()));
                }
                _ => break,
            }
            code = rest.trim_start();
        }
        if !code.is_empty() && !code.starts_with('.') && code != "..." {
            let line =
                read_line(code, address.map_or(Place::Line(number), Place::Address), vocabulary);
            parsed.lines.push(line.map_err(|reason| Refused(format!("line {number}: {reason}")))?);
        }
    }
    if parsed.lines.is_empty() {
        refuse!("it has no instruction");
    }
    Ok(parsed)
}

/// The address with which `llvm-objdump` and `sqtt annotate` begin a comment.
fn address_in(comment: &str) -> Option<u64> {
    let word = comment.split_whitespace().next()?;
    hexadecimal(
        word.strip_suffix(':').filter(|digits| digits.len() >= 8).or(word.strip_prefix("0x"))?,
    )
}

fn hexadecimal(word: &str) -> Option<u64> {
    u64::from_str_radix(word.trim_start_matches("0x"), 16).ok()
}

impl Parsed<'_> {
    /// Keeps the traced kernel's function if the text has several.
    fn keep_kernel(&mut self, symbol: Option<&str>) -> Result<(), Refused> {
        let branches = self.lines.iter().filter(|line| line.facts.class == Class::Branch);
        let targets: HashSet<&str> = branches.map(last_operand).collect();
        // Padding lies between a function's last instruction and the next function.
        let starts_function = |&(label, index): &(&str, usize)| {
            let before = self.lines[..index].iter().rfind(|line| !line.text.starts_with("s_nop"));
            index < self.lines.len()
                && !label.starts_with('.')
                && !targets.contains(label)
                && before.is_none_or(|line| !line.facts.falls_through)
        };
        let functions: Vec<(&str, usize)> =
            self.labels.iter().copied().filter(starts_function).collect();
        if functions.iter().all(|function| function.1 == 0) {
            return Ok(());
        }
        let Some(&(_, start)) = functions.iter().find(|function| Some(function.0) == symbol) else {
            let names: Vec<&str> = functions.iter().map(|function| function.0).collect();
            refuse!(
                "none of its functions has the traced kernel's name; keep one of {}",
                names.join(", ")
            );
        };
        let end =
            functions.iter().map(|f| f.1).find(|&index| index > start).unwrap_or(self.lines.len());
        self.lines = self.lines.drain(start..end).collect();
        self.labels.retain(|label| (start..end).contains(&label.1));
        self.labels.iter_mut().for_each(|label| label.1 -= start);
        Ok(())
    }
}

/// Reads one instruction. A misspelled instruction would cost nothing, so it is refused.
pub(crate) fn read_line(
    code: &str,
    place: Place,
    vocabulary: &Vocabulary<'_>,
) -> Result<Line, Refused> {
    let family = vocabulary.family;
    let text = code.split_whitespace().collect::<Vec<_>>().join(" ");
    let (mnemonic, operands) = text.split_at(mnemonic_of(&text).len());
    let text = match mnemonic.to_ascii_lowercase() {
        mnemonic if mnemonic.starts_with("s_wait") => mnemonic + &operands.to_ascii_lowercase(),
        mnemonic => mnemonic + operands,
    };
    let (facts, mnemonic) = (Facts::from_text(family, &text), mnemonic_of(&text));
    let shown: String = text.chars().take(60).collect();
    if telltale_family(mnemonic).is_some_and(|first| first > family) {
        refuse!("`{shown}` is for a later GPU than the traced {family}");
    }
    if facts.class == Class::Undecodable
        || !vocabulary.mnemonics.contains(without_encoding(mnemonic))
    {
        refuse!("`{shown}` is no instruction of the traced GPU");
    }
    let is_count = |word: &str| {
        let named =
            ["vmcnt(", "lgkmcnt(", "expcnt("].iter().find_map(|name| word.strip_prefix(name));
        parse_number(named.and_then(|rest| rest.strip_suffix(')')).unwrap_or(word)).is_some()
    };
    let mut counts = text.split([' ', ',', '&']).skip(1).filter(|word| !word.is_empty()).peekable();
    if mnemonic == "s_waitcnt" && !(counts.peek().is_some() && counts.all(is_count)) {
        refuse!("`{shown}` needs counts such as `vmcnt(0) lgkmcnt(0)`");
    }
    Ok(Line { text, place, facts, target: None })
}
