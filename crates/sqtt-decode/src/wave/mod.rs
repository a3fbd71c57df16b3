//! Timed tokens to waves and to the other records of one shader engine.
//!
//! [`Prescan`] is a quick first pass that keeps no wave. [`Decoder`] is the full pass, and hands
//! out its results in batches. Differences between the families' tokens end here.

mod address_map;
mod batches;
mod convention;
mod counters;
mod decoder;
mod gfx9;
mod launch;
mod location;
mod markers;
mod piece;
mod prescan;
mod quick_scan;
mod rdna;
mod realtime;
mod records;
mod registers;
pub mod rgp_markers;
mod rules;
mod skimming;
mod stages;
mod standalone;
mod stream;
#[cfg(test)]
mod tests;
mod timeline;
mod track;
mod wave_part;

pub use address_map::{AddressMap, Load};
pub use batches::Decoded;
pub use convention::Convention;
pub use decoder::Decoder;
pub use location::Location;
pub use prescan::Prescan;
pub use quick_scan::{QuickScan, Scanned};
pub use realtime::{SHADER_CLOCK_HZ, USUAL_REALTIME_HZ};
pub use records::*;
pub use stages::{STAGES, Stages};
pub use timeline::Segment;
pub use track::{Anchor, Ending, Record, Track, TrackPool};
