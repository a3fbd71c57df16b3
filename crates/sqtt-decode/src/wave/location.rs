//! Where a wave runs, and which of those places are traced in detail.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::target::Family;
use crate::token::{Buffer, Field, Token};

/// A wave slot within one shader engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The CU on gfx9. Later, the WGP in bits 0 to 6 and the shader array in bit 7.
    pub cu: u8,
    /// The SIMD within that unit.
    pub simd: u8,
    /// The slot within that SIMD.
    pub slot: u8,
}

impl Location {
    #[doc(hidden)]
    #[inline]
    pub fn new(cu: u8, simd: u8, slot: u8) -> Self {
        Self { cu, simd, slot }
    }

    /// gfx9 reports no shader array.
    pub(super) fn of(family: Family, token: &Token) -> Self {
        let cu = if family == Family::Gfx9 { token.byte(Field::Cu) } else { array_and_cu(token) };
        Self { cu, simd: token.byte(Field::Simd), slot: token.byte(Field::Slot) }
    }
}

/// Every start and end in the engine looks its wave up, on one thread. There are too few locations
/// for collisions to hurt, so the hash is one multiplication.
pub(super) type ByLocation<T> = HashMap<Location, T, BuildHasherDefault<LocationHasher>>;

#[derive(Default)]
pub(super) struct LocationHasher(u64);

impl Hasher for LocationHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |bits, &byte| bits << 8 | u64::from(byte));
    }

    fn finish(&self) -> u64 {
        self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
    }
}

fn array_and_cu(token: &Token) -> u8 {
    token.byte(Field::Array) << 7 | token.byte(Field::Cu)
}

/// The unit whose instructions are in the trace: a whole CU on gfx9, one SIMD later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TracedUnit {
    pub cu: u8,
    pub simd: Option<u8>,
}

impl TracedUnit {
    /// On RDNA this stands only until the first token, which is a HEADER.
    pub fn at_start_of(buffer: &Buffer<'_>) -> Self {
        Self { cu: buffer.header.target_cu, simd: None }
    }

    pub fn named_by(header: &Token) -> Self {
        Self { cu: array_and_cu(header), simd: Some(header.byte(Field::Simd)) }
    }

    /// Whether a WAVE_START or WAVE_END concerns this unit.
    pub fn holds(self, token: &Token) -> bool {
        array_and_cu(token) == self.cu && self.simd.is_none_or(|s| s == token.byte(Field::Simd))
    }
}

/// What a WAVE_START stands for. Its count field doubles as a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    Launch,
    Save,
    Restore,
    /// gfx9 does not tell a save from a restore.
    Switch,
    Nothing,
}

impl Start {
    pub fn of(family: Family, token: &Token, traced: bool) -> Self {
        match (family, token.get(Field::Count)) {
            (Family::Gfx9, 65..) if traced => Self::Switch,
            (Family::Gfx9, _) => Self::Launch,
            (_, 66 | 67 | 70 | 71) => Self::Save,
            (_, 68 | 69 | 72..=75) => Self::Restore,
            (_, 76..=89) => Self::Nothing,
            _ => Self::Launch,
        }
    }
}
