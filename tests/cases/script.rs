//! From a case's `tokens` to the bytes of a trace: the encoder's lines, and shorthands for them.

use sqtt::Family;
use sqtt_decode::token::Encoder;

use crate::case::{Case, DEFAULT_ADDRESS, number, statements};

/// The words of `run` that are an INST token, with their opcode on gfx9 and on RDNA.
const OPCODES: &[(&str, u32, u32)] = &[
    ("SMEM", 0, 1),
    ("SALU", 1, 0),
    ("VMEM", 2, 47),
    ("FLAT", 14, 30),
    ("LDS", 6, 41),
    ("VALU", 5, 18),
    ("JUMP", 12, 3),
    ("NEXT", 13, 4),
    ("MESSAGE", 15, 9),
    ("BVH", u32::MAX, 103),
    ("SETPC", 7, 5),
    ("TRAP", 29, 6),
];

/// Longer than anything that `run` issues, so that its records never overlap.
const CYCLES_PER_WORD: u64 = 12;

pub fn trace(case: &Case<'_>, family: Family) -> Vec<u8> {
    let bytes = case.lines("bytes", family);
    if !bytes.is_empty() {
        let digits = bytes.iter().flat_map(|line| line.split_whitespace());
        return digits.map(|byte| u8::from_str_radix(byte, 16).expect("a byte in hex")).collect();
    }
    let statements = statements(&case.lines("tokens", family));
    let mut script = Script { family, encoder: Encoder::new(family, 0), now: 0 };
    if case.has_code() && !statements.iter().any(|line| line.starts_with("program")) {
        script.push(&format!("program {DEFAULT_ADDRESS}"));
    }
    statements.iter().for_each(|statement| script.push(statement));
    script.encoder.finish()
}

struct Script {
    family: Family,
    encoder: Encoder,
    /// The latest time that a statement gave.
    now: u64,
}

impl Script {
    fn push(&mut self, statement: &str) {
        let (first, rest) = statement.split_once(' ').unwrap_or((statement, ""));
        let (fields, words): (Vec<_>, Vec<_>) =
            rest.split_whitespace().partition(|word| word.contains('='));
        let queue = fields.join(" ");
        match first {
            "run" => words.iter().for_each(|word| self.run(word, &queue)),
            "bits" => self.bits(&words, &fields),
            "program" => {
                let word = number(words[0]) >> 8;
                // gfx9's register tokens invert the micro engine, so `me=1` reaches its wave's 0.
                let token = if self.gfx9() { "REG_CS me=1" } else { "REG compute=1" };
                for (register, half) in [(0xc, word & 0xffff_ffff), (0xd, word >> 32)] {
                    self.push(&format!("{token} register={register} value={half} {queue}"));
                }
            }
            "marker" => self.markers(words.iter().map(|word| number(word)), &queue),
            "signature" => self.markers([0x434f_5200], &queue),
            "load" => {
                let [id, address, size] = [0, 1, 2].map(|index| number(words[index]));
                let commit = id << 2 | u64::from(words.get(3) == Some(&"early")) << 1;
                self.markers([0x204, address & 0xffff_ffff, 0x304, address >> 32], &queue);
                self.markers([0x104, size & 0xffff_ffff, 0x404, size >> 32, 4, commit], &queue);
            }
            "unload" => self.markers([4, number(words[0]) << 2 | 1], &queue),
            _ if first.starts_with(char::is_alphabetic) => self.encoder.push_line(statement),
            _ => {
                self.now = first
                    .strip_prefix('+')
                    .map_or_else(|| number(first), |cycles| self.now + number(cycles));
                self.encoder.push_line(&format!("{} {rest}", self.now));
            }
        }
    }

    fn gfx9(&self) -> bool {
        self.family == Family::Gfx9
    }

    fn markers(&mut self, values: impl IntoIterator<Item = u64>, queue: &str) {
        let write = if self.gfx9() { "write=1" } else { "" };
        for value in values {
            self.push(&format!("REG {write} register=0xc342 value={value} {queue}"));
        }
    }

    /// The tokens with which each family reports one step of the wave in slot 0.
    fn run(&mut self, word: &str, fields: &str) {
        let opcodes = OPCODES.iter().find(|row| row.0 == word);
        let tokens = match (word, opcodes, self.gfx9()) {
            (_, Some(row), true) => format!("ISSUE status=2; +0 INST opcode={}", row.1),
            (_, Some(row), false) => format!("INST opcode={}", row.2),
            ("START", ..) => format!("WAVE_START {fields}"),
            ("IMMED", _, true) => "ISSUE status=3".into(),
            ("IMMED", _, false) => "IMM_ONE".into(),
            ("RETURN", _, gfx9) => format!("INST opcode={}", if gfx9 { 7 } else { 117 }),
            ("END", _, true) => "ISSUE status=2; +0 INST opcode=15; +4 WAVE_END".into(),
            ("END", _, false) => "WAVE_END".into(),
            (_, _, true) => format!("INST_PC address={}", number(word) / 4),
            (_, _, false) => format!("NEW_PC address={}", number(word) / 4),
        };
        let line = format!("+{CYCLES_PER_WORD} {tokens}");
        statements(&[&line]).iter().for_each(|statement| self.push(statement));
    }

    /// A token spelled out bit by bit, so that it owes nothing to the decoder's tables.
    fn bits(&mut self, words: &[&str], fields: &[&str]) {
        let mut bits = u128::from_str_radix(words[1], 2).expect("a pattern in binary");
        for (place, value) in fields.iter().filter_map(|field| field.split_once('=')) {
            bits |= u128::from(number(value)) << number(place);
        }
        for nibble in 0..number(words[0]) / 4 {
            self.encoder.push_nibble((bits >> (4 * nibble)) as u8 & 0xf);
        }
    }
}
