//! The encodings of a family, as `encodings.txt` describes them.

use super::field::{Bits, Field};
use crate::target::Family;

/// One layout of instruction words, such as VOP3.
#[derive(Debug)]
pub struct Encoding {
    /// The encoding's name, which heads its opcodes in the tables.
    pub name: &'static str,
    /// The encoding's bytes, less any literal or further addresses.
    pub size: usize,
    /// The bits that select it.
    pub mask: u128,
    /// The values that those bits may have.
    pub patterns: Vec<u128>,
    /// The encoding's fields, in the order of their description.
    pub fields: Vec<Field>,
    /// The next encoding is the second half of the same instruction.
    pub has_second_half: bool,
    places: [Option<Bits>; Field::COUNT],
}

/// An entry of `encodings.txt`.
struct Entry {
    name: &'static str,
    size: usize,
    terms: Vec<&'static str>,
}

impl Encoding {
    /// The encodings of `family`, in the order in which they are tried.
    pub(super) fn of(family: Family) -> Vec<Self> {
        let entries = entries(family).expect("encodings.txt has a malformed entry");
        let encodings = entries.iter().filter(|entry| entry.size > 0).map(|entry| {
            let mut encoding = Self {
                name: entry.name,
                size: entry.size,
                mask: 0,
                patterns: vec![0],
                fields: Vec::new(),
                has_second_half: false,
                places: [const { None }; Field::COUNT],
            };
            encoding.include(entry, &entries).expect("encodings.txt has a malformed term");
            encoding
        });
        encodings.collect()
    }

    fn include(&mut self, entry: &Entry, entries: &[Entry]) -> Option<()> {
        for &term in &entry.terms {
            if term == "::" {
                self.has_second_half = true;
            } else if let Some(name) = term.strip_prefix('+') {
                self.include(entries.iter().find(|entry| entry.name == name)?, entries)?;
            } else {
                let (left, right) = term.split_once('=')?;
                match Field::named(left) {
                    Some(field) => self.place(field, Bits::parse(right)?),
                    None => self.require(&Bits::parse(left)?, right)?,
                }
            }
        }
        Some(())
    }

    fn place(&mut self, field: Field, bits: Bits) {
        if self.places[field as usize].replace(bits).is_none() {
            self.fields.push(field);
        }
    }

    fn require(&mut self, bits: &Bits, alternatives: &str) -> Option<()> {
        let mut patterns = Vec::new();
        for value in alternatives.split('|') {
            let value = u32::from_str_radix(value, 2).ok()?;
            patterns.extend(self.patterns.iter().map(|&pattern| bits.write(pattern, value)));
        }
        self.patterns = patterns;
        self.mask |= bits.mask();
        // DPP and SDWA are selected by a value of the first source, which is then no field.
        self.fields.retain(|&field| {
            self.places[field as usize].take_if(|place| place.mask() == bits.mask()).is_none()
        });
        Some(())
    }

    /// Whether `word` is in this encoding, given that it is in no earlier encoding.
    pub fn matches(&self, word: u128) -> bool {
        self.patterns.contains(&(word & self.mask))
    }

    /// Whether the encoding begins with a prefix that is also an instruction of its own.
    pub fn is_prefixed(&self) -> bool {
        self.size == 16
    }

    /// Whether a literal may follow. It can follow two words, or on gfx9 one, but no buffer access.
    pub fn can_have_literal(&self, family: Family) -> bool {
        let most = if family == Family::Gfx9 { 4 } else { 8 };
        let has = |field| self.place_of(field).is_some();
        self.size <= most && !has(Field::soffset)
    }

    /// Where `field` lies, if the encoding has it.
    pub fn place_of(&self, field: Field) -> Option<&Bits> {
        self.places[field as usize].as_ref()
    }

    /// The value of `field` in `word`, or 0 if the encoding lacks it.
    pub fn read(&self, field: Field, word: u128) -> u32 {
        match &self.places[field as usize] {
            Some(bits) => bits.read(word),
            None => 0,
        }
    }

    /// The bytes of `word`, less any literal.
    pub fn size_of(&self, word: u128) -> usize {
        self.size + 4 * self.read(Field::nsa, word) as usize
    }
}

fn entries(family: Family) -> Option<Vec<Entry>> {
    let generation = if family == Family::Gfx1250 { 1250 } else { u32::from(family.gfxip()) };
    let mut entries: Vec<Entry> = Vec::new();
    let mut applies = false;
    let lines = include_str!("encodings.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut words = line.split_ascii_whitespace();
        if !line.starts_with(' ') {
            let (name, range, size) = (words.next()?, words.next()?, words.next()?.parse().ok()?);
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            applies = (first.parse().ok()?..=last.parse().ok()?).contains(&generation);
            entries.extend(applies.then_some(Entry { name, size, terms: Vec::new() }));
        }
        if applies {
            entries.last_mut()?.terms.extend(words);
        }
    }
    Some(entries)
}
