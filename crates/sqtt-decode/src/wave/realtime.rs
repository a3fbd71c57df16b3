//! Realtime samples: reading gfx9's, and telling those that a GPU can have taken from damage.

use std::ops::RangeInclusive;

use super::markers::join;
use super::records::RealtimeSample;

/// The rate of the realtime counter on every GPU whose traces name it.
pub const USUAL_REALTIME_HZ: u64 = 100_000_000;
/// From far below the deepest sleep to half as fast again as the fastest GPU.
pub const SHADER_CLOCK_HZ: RangeInclusive<f64> = 1e6..=5e9;
/// Samples this few cycles apart may differ by as much as the delay of their tokens.
const JITTER_CYCLES: u64 = 256;

/// gfx9's packets: the counter's low half, high half and low half again, or its low half alone.
const WHOLE_OPCODE: u32 = 5;
const LOW_HALF_OPCODE: u32 = 7;
/// A head that announces more words is taken for a stray word, so that it hides no later packet.
const MOST_WORDS: usize = 16;

/// The user data register to which ROCm copies the realtime counter on gfx9.
#[derive(Clone, Debug, Default)]
pub(super) struct RealtimeChannel {
    /// The packet so far, from its head.
    packet: Vec<u32>,
    /// Words still to come. Those after the ones that we know are for later releases.
    due: usize,
    latest: Option<u64>,
}

impl RealtimeChannel {
    /// Returns the sample that a write completes.
    pub fn write(&mut self, value: u32) -> Option<u64> {
        if self.due == 0 {
            let opcode = value & 0xfff;
            self.due = match (opcode, value as usize >> 12) {
                (WHOLE_OPCODE, 0) => 3,
                (LOW_HALF_OPCODE, 0) => 1,
                (WHOLE_OPCODE | LOW_HALF_OPCODE, words @ ..=MOST_WORDS) => words,
                _ => 0,
            };
            self.packet = vec![opcode];
            return None;
        }
        self.due -= 1;
        self.packet.push(value);
        let earlier = match self.packet[..] {
            [WHOLE_OPCODE, low, high, _] => join([low, high]),
            [LOW_HALF_OPCODE, _] => self.latest?,
            _ => return None,
        };
        self.latest = Some(earlier.wrapping_add(value.wrapping_sub(earlier as u32).into()));
        self.latest
    }
}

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
