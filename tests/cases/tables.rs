//! Rules that are best listed a row each. Every table file explains its own columns.

use std::collections::BTreeMap;

use libtest_mimic::Failed;
use sqtt::Family;
use sqtt_decode::isa::Facts;

use crate::case::{Case, FAMILIES, families, number, statements, without_comment};
use crate::dump::{self, Decoded, upper};
use crate::script;

fn rows<const COLUMNS: usize>(text: &str) -> Vec<[&str; COLUMNS]> {
    let lines = text.lines().map(without_comment).filter(|line| !line.is_empty());
    let rows = lines.map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    rows.map(|cells| cells.try_into().expect("a row has a cell for each column")).collect()
}

fn decode(family: Family, sections: &str) -> Decoded {
    let text = format!("family {family}\n{sections}");
    let case = Case::parse(&text);
    dump::decode(&case, &script::trace(&case, family)).expect("the encoder writes a header")
}

#[derive(Default)]
struct Differences {
    compared: usize,
    report: String,
}

impl Differences {
    fn compare(&mut self, what: String, found: &str, expected: &str) {
        self.compared += 1;
        if found != expected {
            self.report += &format!("{what}: expected `{expected}`, found `{found}`\n");
        }
    }

    fn verdict(self) -> Result<(), Failed> {
        assert!(self.compared > 0, "the table is empty");
        if self.report.is_empty() { Ok(()) } else { Err(self.report.into()) }
    }
}

/// The values of `3` or `1..5`.
fn range(text: &str) -> std::ops::RangeInclusive<u64> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    number(first)..=number(last)
}

pub fn classes(text: &str) -> Result<(), Failed> {
    let mut differences = Differences::default();
    for [names, class, mnemonics] in rows(text) {
        for family in families(names) {
            for mnemonic in mnemonics.split(' ') {
                let found = format!("{:?}", Facts::from_text(family, mnemonic).class);
                differences.compare(format!("{family} {mnemonic}"), &found, class);
            }
        }
    }
    differences.verdict()
}

pub fn kinds(text: &str) -> Result<(), Failed> {
    let mut differences = Differences::default();
    for [kinds, expected] in rows(text) {
        for kind in kinds.split(' ').flat_map(range) {
            let (mut category, mut lags) = ("-".to_owned(), String::new());
            // The phase counter starts at 15, so these SIMDs are in phases 0 to 3.
            for simd in [1, 2, 3, 0] {
                let tokens = format!(
                    "tokens\n 4 WAVE_START simd={simd}; 8 ISSUE simd={simd} status=2\n \
                     24 INST simd={simd} opcode={kind}"
                );
                if let Some(record) = decode(Family::Gfx9, &tokens).waves[0].execution(0) {
                    category = upper(record.category);
                    lags += &format!(" {}", 4 + (24 - 8) - record.duration);
                }
            }
            differences.compare(format!("kind {kind}"), &(category + &lags), expected);
        }
    }
    differences.verdict()
}

pub fn opcodes(text: &str) -> Result<(), Failed> {
    let mut differences = Differences::default();
    let rows = rows::<5>(text);
    for (column, last_opcode) in [(1, 127), (2, 127), (3, 255), (4, 511)] {
        let family = FAMILIES[column];
        let mut listed = BTreeMap::new();
        for row in &rows {
            let cell = row[1..=column].iter().rfind(|cell| **cell != "=").unwrap();
            let Some((category, cycles)) = cell.split_once(' ') else { continue };
            let cycles = cycles.split(',').flat_map(range).cycle();
            listed.extend(range(row[0]).zip(cycles.map(|cycles| format!("{category} {cycles}"))));
        }
        let header = if family == Family::Gfx1250 { "" } else { "HEADER rate=6 derate=4;" };
        for opcode in 0..=last_opcode {
            let tokens = format!("tokens\n {header}1 WAVE_START; 2 INST opcode={opcode}");
            let Decoded { waves, records, .. } = decode(family, &tokens);
            let own =
                waves[0].executions().map(|r| format!("{} {}", upper(r.category), r.duration));
            let other = records.other_simd.iter();
            let other = other.map(|r| format!("other-{} {}", upper(r.category), r.cycles));
            let expected = listed.get(&opcode).map_or("", String::as_str);
            let found: String = own.chain(other).collect();
            differences.compare(format!("{family} opcode {opcode}"), &found, expected);
        }
    }
    differences.verdict()
}

pub fn waits(text: &str) -> Result<(), Failed> {
    let mut differences = Differences::default();
    for [names, code, expected] in rows(text) {
        for family in families(names) {
            let lines: Vec<&str> = code.split(';').map(str::trim).collect();
            let texts = statements(&lines);
            let class = |text: &&str| upper(Facts::from_text(family, text).class);
            let run: Vec<String> = texts.iter().map(class).collect();
            let (texts, run) = (texts.join("; "), run.join(" "));
            let sections = format!("code\n {texts}; s_endpgm\ntokens\n run START {run} END");
            let Decoded { program, waves, diagnostics, .. } = decode(family, &sections);
            assert_eq!(diagnostics, [], "{family} {code}");
            let links: Vec<_> = dump::links(&program, &waves[0]).into_iter().map(|l| l.1).collect();
            let found = if links.is_empty() { "none".into() } else { links.join("; ") };
            differences.compare(format!("{family} {code}"), &found, expected);
        }
    }
    differences.verdict()
}
