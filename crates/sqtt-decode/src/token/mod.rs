//! Bytes to tokens: one reader and one clock, driven by a table for each family.
//!
//! `docs/internals/trace-format.md` describes the streams.

mod block_parts;
mod clock;
mod damage;
mod encoder;
mod filter;
mod gfx9;
mod header;
mod layout;
mod rdna;
mod reader;
mod scan_ahead;
mod steps;

pub(crate) use clock::Bookmark;
pub use clock::{Clock, ClockReading};
pub use damage::{Damage, find_damage, find_restart};
pub use encoder::Encoder;
pub use filter::{TokenFilter, Visitor};
pub use gfx9::misc as gfx9_misc;
pub use header::{Buffer, Framing, Header};
pub use layout::{Field, Format, Kind, Token};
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
