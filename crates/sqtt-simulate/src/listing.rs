//! A kernel's bare instructions, from a program or from assembly text.

use std::collections::HashMap;
use std::fmt;

use sqtt_decode::code::Instruction;
use sqtt_decode::isa::Facts;

/// How a user names an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Address(u64),
    /// The line of assembly text that gives no address, from 1.
    Line(u64),
}

impl Place {
    pub fn address(self) -> Option<u64> {
        match self {
            Self::Address(address) => Some(address),
            Self::Line(_) => None,
        }
    }

    /// What stands for the instruction on the command line.
    pub fn argument(self) -> String {
        match self {
            Self::Address(address) => format!("{address:#x}"),
            Self::Line(line) => line.to_string(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::Line(line) => write!(f, "line {line}"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub text: String,
    pub place: Place,
    pub facts: Facts,
    /// The index of the line that a direct branch goes to.
    pub target: Option<usize>,
}

/// The instructions of a kernel, the first being its entry.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    pub lines: Vec<Line>,
}

impl Listing {
    /// Takes decoded instructions.
    pub fn of<'a>(instructions: impl IntoIterator<Item = &'a Instruction>) -> Self {
        let line = |instruction: &Instruction| Line {
            text: instruction.text().into(),
            place: Place::Address(instruction.address()),
            facts: instruction.facts.clone(),
            target: None,
        };
        let mut listing = Self { lines: instructions.into_iter().map(line).collect() };
        listing.resolve_offsets();
        listing
    }

    /// Finds the targets of the branches that have an address and an offset.
    pub fn resolve_offsets(&mut self) {
        let address = |line: &Line| line.place.address();
        let indices: HashMap<u64, usize> = (self.lines.iter().enumerate().rev())
            .filter_map(|(index, line)| Some((address(line)?, index)))
            .collect();
        for line in &mut self.lines {
            let offset = address(line).zip(line.facts.target_offset);
            let target = offset.map(|(address, offset)| address.wrapping_add_signed(offset.into()));
            line.target = line.target.or_else(|| indices.get(&target?).copied());
        }
    }
}
