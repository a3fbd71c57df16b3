//! Bytes to tokens: one reader and one clock, driven by a table for each family.
//!
//! `docs/trace-format.md` describes the streams.

mod clock;
#[cfg(any(test, feature = "internals"))]
mod encoder;
mod gfx9;
mod header;
mod lanes;
mod layout;
mod rdna;
mod reader;
mod scout;
mod sieve;
mod steps;

pub use clock::Clock;
#[cfg(any(test, feature = "internals"))]
pub use encoder::Encoder;
pub use gfx9::misc as gfx9_misc;
pub use header::{Buffer, Header};
pub use layout::{Field, Format, Kind, Token};
pub use sieve::{Sieve, Visitor};
pub use steps::Wanted;

use crate::target::Family;

impl Format {
    /// The token table of `family`.
    pub fn of(family: Family) -> &'static Self {
        match family {
            Family::Gfx9 => &gfx9::FORMAT,
            Family::Gfx10 => &rdna::GFX10,
            Family::Gfx11 => &rdna::GFX11,
            Family::Gfx12 => &rdna::GFX12,
            Family::Gfx1250 => &rdna::GFX1250,
        }
    }
}
