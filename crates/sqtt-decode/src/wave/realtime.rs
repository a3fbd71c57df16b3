//! Telling realtime samples that a GPU can have taken from samples that damage made.

use std::ops::RangeInclusive;

use super::records::RealtimeSample;

/// The rate of the realtime counter on every GPU whose traces name it.
pub const USUAL_REALTIME_HZ: u64 = 100_000_000;
/// From far below the deepest sleep to half as fast again as the fastest GPU.
pub const SHADER_CLOCK_HZ: RangeInclusive<f64> = 1e6..=5e9;
/// Samples this few cycles apart may differ by as much as the delay of their tokens.
const JITTER_CYCLES: u64 = 256;

/// The first and the latest sample that were believed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RealtimeSpan(Option<[RealtimeSample; 2]>);

impl RealtimeSpan {
    /// Takes a sample, unless the counter ran backwards or the mean clock would be impossible.
    pub fn admit(&mut self, sample: RealtimeSample, realtime_hz: Option<u64>) -> bool {
        let [first, latest] = *self.0.get_or_insert([sample; 2]);
        let extended = Self(Some([first, sample]));
        let is_possible = sample.ticks >= latest.ticks && extended.is_possible(realtime_hz);
        if is_possible {
            *self = extended;
        }
        is_possible
    }

    /// Whether a GPU can have the mean clock that the span gives.
    pub fn is_possible(&self, realtime_hz: Option<u64>) -> bool {
        let Some([first, last]) = self.0 else { return true };
        let (cycles, ticks) = (last.time.abs_diff(first.time), last.ticks.abs_diff(first.ticks));
        let seconds = ticks as f64 / realtime_hz.unwrap_or(USUAL_REALTIME_HZ) as f64;
        // While either clock stands still, there is no figure to be wrong.
        ((cycles == 0 || ticks == 0) && cycles.max(ticks) <= JITTER_CYCLES)
            || SHADER_CLOCK_HZ.contains(&(cycles as f64 / seconds))
    }
}
