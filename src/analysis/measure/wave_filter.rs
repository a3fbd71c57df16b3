//! Limits a measurement to some waves and iterations.

use std::ops::RangeInclusive;

use crate::wave::Location;

/// Which waves, and which of their iterations, a measurement counts. The default counts all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "cli",
    derive(clap::Args),
    command(next_help_heading = "Waves and iterations")
)]
#[non_exhaustive]
pub struct WaveFilter {
    /// Only the waves of this SIMD
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub simd: Option<u8>,
    /// Only the waves in this slot of their SIMD
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub slot: Option<u8>,
    /// Only the waves with this number; each slot numbers its waves from 0
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub wave: Option<u32>,
    /// Only these iterations of each wave's main loop, numbered from 0: 5, 2-9 or 2-
    #[cfg_attr(feature = "cli", arg(long, value_name = "RANGE", value_parser = parse_range::<usize>))]
    pub iterations: Option<RangeInclusive<usize>>,
}

impl WaveFilter {
    pub(crate) fn admits(&self, location: Location, number: u32) -> bool {
        self.simd.is_none_or(|simd| simd == location.simd)
            && self.slot.is_none_or(|slot| slot == location.slot)
            && self.wave.is_none_or(|wave| wave == number)
    }
}

/// Reads `5`, `2-9` or `2-`, in decimal or with `0x`.
#[cfg(feature = "cli")]
pub(crate) fn parse_range<T: TryFrom<u64>>(text: &str) -> Result<RangeInclusive<T>, String> {
    let number = |text| sqtt_simulate::parse_number(text);
    let (first, last) = match text.split_once('-') {
        Some((first, "")) => (number(first), Some(u32::MAX.into())),
        Some((first, last)) => (number(first), number(last)),
        None => (number(text), number(text)),
    };
    let ends = first.zip(last).filter(|(first, last)| first <= last);
    let range = ends.and_then(|(first, last)| Some(first.try_into().ok()?..=last.try_into().ok()?));
    range.ok_or_else(|| "expected a number, FIRST-LAST or FIRST-, with FIRST the lower".into())
}
