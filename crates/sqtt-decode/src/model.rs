//! The decoded trace, as analyses and exporters see it: immutable, and a batch at a time.

use std::sync::Arc;

use crate::code::InstructionId;
use crate::stitch::{Fit, Stitcher};
use crate::units::{Category, Cycle, Pc};
use crate::wave::{Ending, Location, Record, Records, Segment, Track};

/// One traced wave, from its launch to its end, matched to its instructions.
#[derive(Clone, Debug)]
pub struct Wave {
    #[doc(hidden)]
    pub engine: u32,
    #[doc(hidden)]
    pub track: Track,
    /// The instruction of each of the track's records.
    #[doc(hidden)]
    pub ids: Vec<Option<InstructionId>>,
    #[doc(hidden)]
    pub fit: Fit,
}

/// One execution of one instruction by one wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Execution {
    /// The first attempt to issue it.
    pub time: Cycle,
    /// The cycles until it was issued.
    pub stall: Cycle,
    /// The stall plus the time to issue (gfx9) or to execute (later).
    pub duration: Cycle,
    /// What the hardware reported.
    pub category: Category,
    /// Which instruction of the trace's [`Program`](crate::code::Program), if it could be matched.
    pub instruction: Option<InstructionId>,
}

impl Wave {
    #[doc(hidden)]
    pub fn stitch(engine: u32, mut track: Track, stitcher: &Stitcher<'_>) -> Self {
        let (ids, fit) = stitcher.stitch(&mut track);
        Self { engine, track, ids, fit }
    }

    /// The shader engine that ran it, and whose clock its times are on.
    #[inline]
    pub fn engine(&self) -> u32 {
        self.engine
    }

    /// Where in that engine it ran.
    #[inline]
    pub fn location(&self) -> Location {
        self.track.location
    }

    /// The entry of the wave's kernel, if the trace saw its launch.
    #[inline]
    pub fn entry(&self) -> Option<Pc> {
        self.track.entry
    }

    /// When the wave was launched.
    #[inline]
    pub fn begin(&self) -> Cycle {
        self.track.begin
    }

    /// When the wave retired, or the end of its last instruction if it did not finish.
    #[inline]
    pub fn end(&self) -> Cycle {
        self.track.end
    }

    /// Whether the wave's end is in the trace.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.track.ending == Ending::Finished
    }

    /// What the wave executed, in the order of issue. Neighbours can overlap in time.
    #[inline]
    pub fn executions(&self) -> impl ExactSizeIterator<Item = Execution> + DoubleEndedIterator {
        self.track.records.iter().zip(&self.ids).map(execution)
    }

    /// The execution at a position of [`Self::executions`].
    #[inline]
    pub fn execution(&self, index: usize) -> Option<Execution> {
        self.track.records.get(index).zip(self.ids.get(index)).map(execution)
    }

    /// The wave's states, laid end to end from [`Self::begin`].
    #[inline]
    pub fn timeline(&self) -> &[Segment] {
        debug_assert!(self.track.has_timeline, "this sink said that it reads no timelines");
        &self.track.timeline
    }

    /// Whether any execution lacks its instruction.
    #[doc(hidden)]
    #[inline]
    pub fn has_unmatched(&self) -> bool {
        self.fit.matched < self.ids.len() as u64
    }

    /// As [`Track::has_detail`].
    #[doc(hidden)]
    #[inline]
    pub fn has_detail(&self) -> bool {
        self.track.has_detail()
    }
}

/// A wave to hold beyond its batch. One that fills little of a reused buffer is copied instead.
pub fn kept(wave: &Arc<Wave>) -> Arc<Wave> {
    let records = &wave.track.records;
    if records.capacity() <= 4 * records.len() { wave.clone() } else { Wave::clone(wave).into() }
}

#[inline(always)]
fn execution((record, &instruction): (&Record, &Option<InstructionId>)) -> Execution {
    let (time, duration) = (record.time, record.duration);
    Execution { time, stall: record.stall(), duration, category: record.category(), instruction }
}

/// When the execution at `index` takes over the wave's time, given when an earlier one did.
#[inline(always)]
pub fn takeover(wave: &Wave, index: usize, earlier: Cycle) -> Cycle {
    let end = wave.end();
    wave.track.records.get(index).map_or(end, |record| record.time.min(end)).max(earlier)
}

/// One stretch of one shader engine's trace.
#[derive(Debug)]
pub struct Batch {
    /// The waves that ended in it, in that order, apart from waves without detail.
    pub waves: Vec<Arc<Wave>>,
    /// Everything else that it reports.
    pub records: Records,
    /// No wave of a later batch begins before this time, so whatever spans waves is final up to
    /// it. gfx9's clock can be corrected backwards, which breaks this by the size of the step.
    pub horizon: Cycle,
    /// The stretch's length in the trace.
    pub bytes: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_wave_is_shared_unless_its_buffer_is_mostly_unused() {
        for (capacity, is_shared) in [(100, true), (1000, false)] {
            let mut records = Vec::with_capacity(capacity);
            records.resize(100, Record::new(Category::Valu, 0, 0, 4));
            let track = Track { records, ..Track::default() };
            let wave = Arc::new(Wave { engine: 0, track, ids: Vec::new(), fit: Fit::default() });
            let held = kept(&wave);
            assert_eq!((Arc::ptr_eq(&held, &wave), &held.track), (is_shared, &wave.track));
            assert!(held.track.records.capacity() < 1000);
        }
    }
}
