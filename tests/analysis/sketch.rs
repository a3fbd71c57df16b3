//! gfx942 and gfx12 captures whose every cycle a test chooses, so that the right answer is plain arithmetic.

use std::fs;

use serde_json::{Value, json};
use sqtt::{Cycle, Family};
use sqtt_decode::isa::{Class, Facts, Role};
use sqtt_decode::token::Encoder;
use tempfile::{TempDir, tempdir};

/// The cycles in which a gfx9 wave issues one instruction.
const TURN: Cycle = 4;
const ENTRY: u64 = 0x100;

/// Where the instruction with this number lies.
pub fn address(number: u64) -> u64 {
    ENTRY + 4 * number
}

pub struct Sketch {
    /// Each instruction's text and source.
    code: Vec<(String, String)>,
    funcmap: Vec<Value>,
    tokens: Vec<(Cycle, String)>,
    /// Where the next waves run. CU 0 is the traced one.
    pub cu: u8,
    pub simd: u8,
    family: Family,
}

impl Sketch {
    /// An instruction's source follows `@`. A branch names its target's number after `to`.
    pub fn new(listing: &[&str]) -> Self {
        let read = |(number, line): (usize, &&str)| {
            let (text, source) = line.split_once(" @ ").unwrap_or((line, ""));
            let text = text.split_once(" to ").map_or(text.to_owned(), |(branch, target)| {
                let distance = target.parse::<i16>().unwrap() - number as i16 - 1;
                format!("{branch} {}", distance as u16)
            });
            (text, source.to_owned())
        };
        let program = [(0xc, ENTRY >> 8), (0xd, 0)];
        let program =
            program.map(|(r, value)| (4, format!("REG_CS me=1 register={r} value={value}")));
        let code = listing.iter().enumerate().map(read).collect();
        Self {
            code,
            funcmap: Vec::new(),
            tokens: program.into(),
            cu: 0,
            simd: 0,
            family: Family::Gfx9,
        }
    }

    /// A gfx12 capture of one wave. Its `steps` are those of [`Self::wave`], and take 1 cycle each.
    pub fn of_gfx12(listing: &[&str], steps: &str) -> Self {
        let mut sketch = Self { family: Family::Gfx12, tokens: Vec::new(), ..Self::new(listing) };
        sketch.token(4, &format!("REG compute=1 register={} value={}", 0xc, ENTRY >> 8));
        sketch
            .token(4, &format!("REG compute=1 register={} value=0", 0xd))
            .token(100, "WAVE_START");
        let steps =
            Vec::from_iter(steps.split_whitespace().map(|step| (parse(step), step.contains(':'))));
        let mut now = 100;
        for (position, &((number, cycles), is_timed)) in steps.iter().enumerate() {
            let facts = Facts::from_text(Family::Gfx12, &sketch.code[number].0);
            let jumps = steps.get(position + 1).is_some_and(|next| next.0.0 != number + 1);
            let token = match facts.class {
                _ if facts.role == Role::End => "WAVE_END",
                Class::Immed => "IMM_ONE",
                Class::Vmem => "INST opcode=33",
                Class::Lds => "INST opcode=41",
                Class::Valu => "INST opcode=18",
                Class::Branch if jumps => "INST opcode=3",
                Class::Branch => "INST opcode=4",
                _ => "INST opcode=0",
            };
            now += if is_timed { cycles } else { 1 };
            sketch.token(now, token);
        }
        sketch
    }

    pub fn token(&mut self, time: Cycle, line: &str) -> &mut Self {
        self.tokens.push((time, line.to_owned()));
        self
    }

    fn place(&self, slot: u8) -> String {
        format!("cu={} simd={} slot={slot}", self.cu, self.simd)
    }

    /// A wave of which only the launch and the end are in the trace.
    pub fn resident(&mut self, slot: u8, begin: Cycle, end: Cycle) -> &mut Self {
        let place = self.place(slot);
        self.token(begin, &format!("WAVE_START {place}")).token(end, &format!("WAVE_END {place}"))
    }

    /// A wave that executes `steps`, and ends if it gets to `s_endpgm`.
    ///
    /// `7` is instruction 7 in its 4 cycles, `7:40` is the same held up so that it takes 40, and
    /// `~40` is a gap of 40 cycles.
    pub fn wave(&mut self, slot: u8, begin: Cycle, steps: &str) -> &mut Self {
        let (place, simd, mut now) = (self.place(slot), self.simd, begin);
        let status = |status: u32| format!("ISSUE simd={simd} status={}", status << (2 * slot));
        self.token(begin, &format!("WAVE_START {place}"));
        let mut steps = steps.split_whitespace().peekable();
        while let Some(step) = steps.next() {
            if let Some(gap) = step.strip_prefix('~') {
                now += gap.parse::<Cycle>().unwrap();
                continue;
            }
            let (number, cycles) = parse(step);
            let text = self.code[number].0.clone();
            let facts = Facts::from_text(Family::Gfx9, &text);
            let next = steps.peek().filter(|next| !next.starts_with('~')).map(|next| parse(next).0);
            let inst = |opcode: u32| format!("INST simd={simd} slot={slot} opcode={opcode}");
            let (ready, issue) = (now, now + cycles - TURN);
            now += cycles;
            let opcode = match facts.class {
                _ if facts.role == Role::End => {
                    self.token(now, &format!("WAVE_END {place}"));
                    15
                }
                Class::Barrier | Class::Immed => {
                    if facts.class == Class::Barrier {
                        self.token(ready, &status(2)).token(ready, &inst(15));
                    }
                    self.token(issue, &status(3));
                    continue;
                }
                Class::Smem => 0,
                Class::Vmem => 2,
                Class::Flat => 14,
                Class::Lds => 6,
                Class::Valu if text.starts_with("v_mfma") => 28,
                Class::Valu => 5,
                Class::Branch if next.is_some_and(|next| next != number + 1) => 12,
                Class::Branch => 13,
                Class::Transfer => 7,
                _ => 1,
            };
            if ready < issue {
                self.token(ready, &status(1));
            }
            self.token(issue, &status(2)).token(issue, &inst(opcode));
            if facts.class == Class::Transfer {
                let target = address(next.unwrap() as u64) / 4;
                self.token(issue, &format!("INST_PC simd={simd} slot={slot} address={target}"));
            }
        }
        self
    }

    /// A row of the funcmap.
    pub fn name(&mut self, kind: &str, id: u32, name: &str) -> &mut Self {
        self.funcmap.push(json!([0, id, kind, name, ""]));
        self
    }

    /// The words that a wave sends with `s_ttracedata`, and when.
    pub fn words(&mut self, slot: u8, words: &[(Cycle, u32)]) -> &mut Self {
        for (time, value) in words {
            self.token(*time, &format!("SHADER_DATA {} value={value}", self.place(slot)));
        }
        self
    }

    /// Writes the trace, and the listing as an earlier export would hold it.
    pub fn capture(&self) -> TempDir {
        let mut tokens = self.tokens.clone();
        tokens.sort_by_key(|token| token.0);
        let mut encoder = Encoder::new(self.family, 0);
        tokens.iter().for_each(|(time, line)| encoder.push_line(&format!("{time} {line}")));

        let mut rows = vec![json!(["; sketch", 0, 0, "", 0, ENTRY, 0, 0])];
        for (number, (text, source)) in (0..).zip(&self.code) {
            rows.push(json!([text, 0, number + 1, source, 0, address(number), 0, 0]));
        }
        let listing = json!({"code": rows, "sqtt_funcmap": self.funcmap});

        let capture = tempdir().unwrap();
        let export = capture.path().join("ui_output_agent_1_dispatch_1");
        fs::create_dir(&export).unwrap();
        fs::write(export.join("code.json"), listing.to_string()).unwrap();
        fs::write(capture.path().join("run_1_shader_engine_0_1.att"), encoder.finish()).unwrap();
        capture
    }
}

fn parse(step: &str) -> (usize, Cycle) {
    let (number, cycles) = step.split_once(':').unwrap_or((step, "4"));
    (number.parse().unwrap(), cycles.parse().unwrap())
}
