//! Varies an instruction field by field.

use sqtt_decode::isa::builtin::Field;

use crate::limits;
use crate::oracle::{Oracle, Sample, Word};
use crate::values::{self, LITERALS, Random};

/// The samples of one opcode so far.
pub struct Probe<'a> {
    pub oracle: Oracle<'a>,
    pub fields: Vec<Field>,
    pub samples: Vec<Sample>,
}

impl Probe<'_> {
    /// Tries `word`, a variation of sample `from`. Gives the new sample, or else `from`.
    fn attempt(&mut self, from: usize, word: Word) -> usize {
        let (oracle, origin) = (self.oracle, &self.samples[from]);
        if word == origin.word
            || !oracle.owns(word)
            || limits::is_illegal(oracle, &self.samples[0], origin, word)
        {
            return from;
        }
        match oracle.ask(word) {
            Some(sample)
                if oracle.mnemonic(&sample) == oracle.mnemonic(origin)
                    && !limits::is_misprinted(oracle, &self.samples[0], &sample) =>
            {
                self.samples.push(sample);
                self.samples.len() - 1
            }
            _ => from,
        }
    }

    fn set(&mut self, from: usize, field: Field, value: u32) -> usize {
        self.attempt(from, self.oracle.with(self.samples[from].word, field, value))
    }

    fn width(&self, field: Field) -> u32 {
        self.oracle.encoding().place_of(field).unwrap().width()
    }

    fn vary_literal(&mut self, from: usize) {
        if self.samples[from].bytes.len() > self.oracle.encoding().size {
            for &tail in LITERALS {
                self.attempt(from, Word { tail, ..self.samples[from].word });
            }
        }
    }

    /// Gives each field in turn each of its telling values.
    pub fn vary_each_field(&mut self) {
        self.vary_literal(0);
        for field in self.fields.clone() {
            for value in values::telling(field, self.width(field)) {
                let sample = self.set(0, field, value);
                if sample != 0 && limits::LITERAL_CODES.contains(&value) {
                    self.vary_literal(sample);
                }
            }
        }
    }

    /// Sets as many fields as possible at once, which shows the order of modifiers.
    pub fn set_all_fields(&mut self) {
        let forwards = self.fields.clone();
        for fields in [forwards.iter().rev().copied().collect(), forwards] {
            let mut sample = self.other_pattern(0);
            for field in fields {
                let from = sample;
                for value in values::telling(field, self.width(field)).into_iter().rev() {
                    sample = self.set(from, field, value);
                    if sample != from
                        || self.oracle.with(self.samples[from].word, field, value)
                            == self.samples[from].word
                    {
                        break;
                    }
                }
            }
        }
    }

    /// Sets each pair of one-bit fields, for opcodes whose fields cannot all be set at once.
    pub fn set_pairs_of_flags(&mut self) {
        let flags: Vec<Field> =
            self.fields.iter().copied().filter(|&f| self.width(f) == 1).collect();
        for (index, &first) in flags.iter().enumerate() {
            let sample = self.set(0, first, 1);
            for &second in &flags[..index] {
                self.set(sample, second, 1);
            }
        }
    }

    fn other_pattern(&mut self, from: usize) -> usize {
        let (encoding, word) = (self.oracle.encoding(), self.samples[from].word);
        let bits = word.bits & !encoding.mask | encoding.patterns.last().unwrap();
        self.attempt(from, Word { bits, ..word })
    }

    /// Changes one field after another at random, keeping each change that LLVM accepts.
    pub fn wander(&mut self, steps: usize, random: &mut Random) {
        let mut sample = 0;
        for _ in 0..steps {
            let field = random.pick(&self.fields);
            let value = match random.next() % 2 {
                0 => random.pick(&values::telling(field, self.width(field))),
                _ => random.next() as u32,
            };
            let word = self.oracle.with(self.samples[sample].word, field, value);
            let tail =
                if random.next().is_multiple_of(2) { random.pick(LITERALS) } else { random.next() };
            sample = self.attempt(sample, Word { tail, ..word });
        }
    }

    /// Flips each bit, so that a field which `encodings.txt` lacks is varied too.
    pub fn flip_each_bit(&mut self) {
        let (encoding, word) = (self.oracle.encoding(), self.samples[0].word);
        let fixed = encoding.mask | encoding.place_of(Field::op).unwrap().mask();
        for bit in (0..8 * encoding.size).filter(|bit| fixed >> bit & 1 == 0) {
            self.attempt(0, Word { bits: word.bits ^ 1 << bit, ..word });
        }
    }

    /// Gives `field` every value, or of a wide one a few thousand.
    pub fn exhaust(&mut self, field: Field) {
        let values = 1u32 << self.width(field);
        for value in (0..values).step_by((values as usize >> 11) | 1) {
            self.set(0, field, value);
        }
    }
}
