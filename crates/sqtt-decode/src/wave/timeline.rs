//! A wave's states over time.

use std::hint::select_unpredictable;

use super::track::{Track, append, push_if};
use crate::units::{Cycle, WaveState};

/// A stretch of a wave's timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment(i64);

impl Segment {
    /// A negative length, which only a clock that steps back can give, counts as 0.
    #[inline(always)]
    #[doc(hidden)]
    pub fn new(state: WaveState, cycles: Cycle) -> Self {
        Self(cycles.max(0) << 2 | (state as i64 - 1))
    }

    /// What the wave was doing.
    #[inline(always)]
    pub fn state(self) -> WaveState {
        match self.0 & 3 {
            0 => WaveState::Idle,
            1 => WaveState::Exec,
            2 => WaveState::Wait,
            _ => WaveState::Stall,
        }
    }

    /// For how long.
    #[inline(always)]
    pub fn cycles(self) -> Cycle {
        self.0 >> 2
    }
}

/// Writes a timeline. Its last segment stays here while it can still grow.
#[derive(Clone, Copy, Debug)]
pub(super) struct TimelineWriter {
    /// What the wave is doing now.
    pub state: WaveState,
    /// The time up to which the timeline is written.
    pub mark: Cycle,
    /// It has no cycles if there is none.
    last: Segment,
    /// If not, it follows only `state` and `mark`.
    pub writes_segments: bool,
}

impl TimelineWriter {
    pub fn new(track: &Track) -> Self {
        let state = WaveState::Idle;
        Self {
            state,
            mark: track.begin,
            last: Segment::new(state, 0),
            writes_segments: track.has_timeline,
        }
    }

    /// Gives the cycles up to `time`, if there are any, to the outgoing state.
    #[inline(always)]
    pub fn enter(&mut self, state: WaveState, time: Cycle, timeline: &mut Vec<Segment>) {
        if self.writes_segments {
            let elapsed = Segment::new(self.state, time - self.mark);
            let changes = (elapsed.cycles() > 0) & (elapsed.state() != self.last.state());
            push_if(timeline, self.last, changes & (self.last.cycles() > 0));
            self.last =
                select_unpredictable(changes, elapsed, Segment(self.last.0 + (elapsed.0 & !3)));
        }
        (self.state, self.mark) = (state, self.mark.max(time));
    }

    /// Starts a new segment, even after one of the same state.
    #[inline(always)]
    pub fn push(&mut self, segment: Segment, timeline: &mut Vec<Segment>) {
        if self.writes_segments {
            push_if(timeline, self.last, self.last.cycles() > 0);
            self.last = segment;
        }
    }

    /// Whether both will write the same from here on, but for the length of `last`.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let key = |writer: &Self| {
            (writer.state, writer.mark, writer.last.state(), writer.last.cycles() > 0)
        };
        key(self) == key(other)
    }

    /// Does what a writer that agreed with it did: that went `from` one state `to` another, and wrote
    /// `segments` on the way.
    pub fn follow(
        &mut self,
        [from, to]: [&Self; 2],
        segments: &[Segment],
        timeline: &mut Vec<Segment>,
    ) {
        let (first, longer_by) = (timeline.len(), self.last.0 - from.last.0);
        *self = *to;
        append(timeline, segments);
        timeline.get_mut(first).unwrap_or(&mut self.last).0 += longer_by;
    }

    /// Takes the last segment up again after [`Self::flush`], unless it has no cycles to go on from.
    pub fn resume(&mut self, timeline: &mut Vec<Segment>) {
        self.last = timeline.pop_if(|last| last.cycles() > 0).unwrap_or(self.last);
    }

    /// Completes the timeline up to the mark.
    pub fn flush(&mut self, timeline: &mut Vec<Segment>) {
        self.push(Segment::new(self.state, 0), timeline);
    }
}
