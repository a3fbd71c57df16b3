//! The sections of a case file.

use sqtt::{Family, Pc};
use sqtt_decode::code::{Function, Instruction};

pub const FAMILIES: [Family; 5] =
    [Family::Gfx9, Family::Gfx10, Family::Gfx11, Family::Gfx12, Family::Gfx1250];

/// Where code lies and waves start, unless a case says otherwise.
pub const DEFAULT_ADDRESS: u64 = 0x100;

const PARTS: &str = "times timeline totals occupancy events tokens offsets cuts";

struct Section<'a> {
    name: &'a str,
    /// Empty if it is for all of the case's families.
    families: Vec<Family>,
    place: Pc,
    lines: Vec<&'a str>,
}

pub struct Case<'a> {
    pub families: Vec<Family>,
    shown: Vec<&'a str>,
    sections: Vec<Section<'a>>,
}

impl<'a> Case<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut case = Self { families: Vec::new(), shown: Vec::new(), sections: Vec::new() };
        for line in text.lines().map(without_comment).filter(|line| !line.is_empty()) {
            if line.starts_with(' ') {
                case.sections.last_mut().expect("a section's name").lines.push(line.trim());
                continue;
            }
            let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
            match name {
                "family" => case.families = families(rest),
                "show" => case.shown.extend(rest.split(' ')),
                "code" | "tokens" | "bytes" | "expect" => {
                    let (places, names): (Vec<_>, Vec<_>) =
                        rest.split_whitespace().partition(|word| word.contains("0x"));
                    let (object, address) = match places.first() {
                        Some(place) => place.split_once('/').unwrap_or(("0", place)),
                        None => ("0", ""),
                    };
                    let address = if places.is_empty() { DEFAULT_ADDRESS } else { number(address) };
                    let place = Pc { code_object: number(object), address };
                    let families = families(&names.join(" "));
                    case.sections.push(Section { name, families, place, lines: Vec::new() });
                }
                _ => panic!("`{name}` is no section"),
            }
        }
        assert!(!case.families.is_empty(), "the case names no family");
        for part in &case.shown {
            assert!(PARTS.split(' ').any(|known| known == *part), "cannot show `{part}`");
        }
        case
    }

    pub fn shows(&self, part: &str) -> bool {
        self.shown.contains(&part)
    }

    fn sections(&self, name: &str, family: Family) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(move |section| {
            section.name == name
                && (section.families.is_empty() || section.families.contains(&family))
        })
    }

    /// The lines of all sections of one name that are meant for `family`.
    pub fn lines(&self, name: &str, family: Family) -> Vec<&'a str> {
        self.sections(name, family).flat_map(|section| section.lines.iter().copied()).collect()
    }

    pub fn has_code(&self) -> bool {
        self.sections.iter().any(|section| section.name == "code")
    }

    /// Each `code` section is a function, and each instruction takes 4 bytes.
    pub fn function_at(&self, family: Family, pc: Pc) -> Option<Function> {
        self.sections("code", family).find_map(|Section { place, lines, .. }| {
            let texts = statements(lines);
            let addresses = place.address..place.address + 4 * texts.len() as u64;
            (place.code_object == pc.code_object && addresses.contains(&pc.address)).then(|| {
                let listed = addresses.step_by(4).zip(texts);
                let instructions =
                    listed.map(|(at, text)| Instruction::from_text(family, at, 4, text));
                Function { instructions: instructions.collect(), ..Function::default() }
            })
        })
    }
}

pub fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or("").trim_end()
}

/// Splits lines at `;`, and repeats those that begin like `3 x`. A last `;` continues a line.
pub fn statements<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let expand = |lines: &[&'a str]| {
        let repeated =
            lines[0].split_once(" x ").and_then(|(n, rest)| n.parse().ok().zip(Some(rest)));
        let (count, first) = repeated.unwrap_or((1, lines[0]));
        let pieces =
            [first].into_iter().chain(lines[1..].iter().copied()).flat_map(|l| l.split(';'));
        pieces.map(str::trim).filter(|piece| !piece.is_empty()).collect::<Vec<_>>().repeat(count)
    };
    lines.split_inclusive(|line| !line.ends_with(';')).flat_map(expand).collect()
}

pub fn families(names: &str) -> Vec<Family> {
    let named = |name| match name {
        "all" => &FAMILIES[..],
        "rdna" => &FAMILIES[1..],
        _ => {
            let index = FAMILIES.iter().position(|family| family.to_string() == name);
            let index = index.unwrap_or_else(|| panic!("`{name}` is no family"));
            &FAMILIES[index..=index]
        }
    };
    names.split_whitespace().flat_map(named).copied().collect()
}

pub fn number(word: &str) -> u64 {
    let hex = word.strip_prefix("0x");
    u64::from_str_radix(hex.unwrap_or(word), hex.map_or(10, |_| 16))
        .unwrap_or_else(|_| panic!("`{word}` is no number"))
}

/// `text` with new `expect` sections, one for each group of families that agree.
pub fn with_expectations(text: &str, dumps: &[(Family, Vec<String>)]) -> String {
    let input = text.lines().take_while(|line| !line.starts_with("expect"));
    let mut blessed: String = input.flat_map(|line| [line, "\n"]).collect();
    for (family, dump) in dumps {
        let group: Vec<_> = dumps.iter().filter(|other| other.1 == *dump).map(|o| o.0).collect();
        if group[0] == *family {
            blessed += "expect";
            if group.len() < dumps.len() {
                blessed.extend(group.iter().map(|family| format!(" {family}")));
            }
            blessed.extend(dump.iter().map(|line| format!("\n  {line}")));
            blessed += "\n";
        }
    }
    blessed
}
