//! A table that steps over several tokens at once, by the next 16 bits of a stream.

use std::sync::OnceLock;

use super::layout::{Field, Format, Kind, Token};
use crate::units::Cycle;

/// The tokens that a stage looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Registers, launches and jumps.
    Addresses,
    /// All that do more than move the clock.
    Records,
}

impl Wanted {
    #[inline(always)]
    pub(super) fn includes(self, token: &Token) -> bool {
        use Kind::*;
        match (self, token.kind()) {
            (_, Header | Reg | RegCs | RegInit | WaveStart | WaveStartExt | NewPc) => true,
            (Self::Addresses, _) | (_, Time) => false,
            (_, Misc) => token.is(Field::Event) || !token.has(Field::Event),
            _ => true,
        }
    }
}

/// A step passes unwanted tokens and then at most one other, which it has *found*.
///
/// It is one word, so that taking it is one addition: nibbles in bits 0 to 15, what it found in
/// bits 16 to 31, and cycles above. A sum of steps is a place in a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Step(u64);

pub(super) type Steps = [Step; 1 << 16];

/// A step passes at most three nibbles of other tokens and the longest token.
pub(super) const LONGEST_STEP: usize = 3 + 18;

impl Step {
    const FINDING: u64 = 0xffff_0000;
    const FOUND: u64 = 1 << 31;
    const INSTRUCTION: u64 = 1 << 30;

    /// A step over `nibbles` that finds nothing.
    pub fn over(nibbles: usize) -> Self {
        Self(nibbles as u64)
    }

    /// A step over one token, which it finds.
    pub fn finding(format: &Format, token: &Token) -> Self {
        let instruction = token.kind.is_instruction() && !format.needs_reader(token);
        let flags = Self::FOUND | if instruction { Self::INSTRUCTION } else { 0 };
        let finding = flags | u64::from(token.layout.nibbles) << 24 | (token.kind as u64) << 16;
        Self(Self::passing(format, token).0 | finding)
    }

    fn passing(format: &Format, token: &Token) -> Self {
        Self((format.cycles_of(token) as u64) << 32 | u64::from(token.layout.nibbles))
    }

    /// Both steps, with what the second one found.
    #[inline(always)]
    pub fn then(self, next: Self) -> Self {
        Self((self.0 & !Self::FINDING) + next.0)
    }

    /// As [`Self::then`], for a `next` that finds nothing. Otherwise only the nibbles are right.
    #[inline(always)]
    pub fn plus(self, next: Self) -> Self {
        Self(self.0.wrapping_add(next.0))
    }

    /// Has found something if either has.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub fn nibbles(self) -> usize {
        usize::from(self.0 as u16)
    }

    #[inline(always)]
    pub fn cycles(self) -> Cycle {
        (self.0 >> 32) as Cycle
    }

    #[inline(always)]
    pub fn has_found(self) -> bool {
        self.0 & Self::FOUND != 0
    }

    /// Whether the step found a sound instruction token. Any other is left to the plain reader.
    #[inline(always)]
    pub fn found_instruction(self) -> bool {
        self.0 & Self::INSTRUCTION != 0
    }

    /// Where the token that was found starts.
    #[inline(always)]
    pub fn found_at(self) -> usize {
        usize::from((self.0 as u16).wrapping_sub((self.0 >> 24) as u16 & 31))
    }

    /// The kind of the token that was found. Taking it from here spares a chain of three loads.
    #[inline(always)]
    pub fn found_kind(self) -> u8 {
        (self.0 >> 16) as u8
    }

    /// A token whose length is not known from its own bits gives a step of no nibbles.
    fn at(format: &'static Format, wanted: Wanted, window: u16) -> Self {
        let mut step = Self::default();
        while let Some(token) = format.token_known_from(window, step.nibbles()) {
            if token.kind() == Kind::WaveStartExt {
                break;
            } else if format.needs_reader(&token) || wanted.includes(&token) {
                return step.then(Self::finding(format, &token));
            }
            step = step.then(Self::passing(format, &token));
        }
        step
    }

    /// The step for each value of the next 16 bits. It is made on first use.
    pub fn table(format: &'static Format, wanted: Wanted) -> &'static Steps {
        static TABLES: [[OnceLock<Box<Steps>>; 2]; 5] =
            [const { [const { OnceLock::new() }; 2] }; 5];
        TABLES[format.family as usize][wanted as usize].get_or_init(|| {
            let steps: Box<[Self]> =
                (0..=u16::MAX).map(|bits| Self::at(format, wanted, bits)).collect();
            steps.try_into().unwrap_or_else(|_| unreachable!("there are 65,536 windows"))
        })
    }
}
