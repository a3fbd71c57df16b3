//! The part of one wave that lies in a piece, and how it is joined to the part before.
//!
//! A wave that was running at the cut starts from a guess. Its first actions, the *head*, are kept.
//! Once those have made a few records, later actions seldom read anything that was guessed. The join
//! applies the head to the true wave, and takes what follows only if the two waves then agree.

use std::mem;

use super::rules::{OpenWave, SlotState};
use super::track::{Anchor, Record, Track, append};
use crate::units::Cycle;

/// The head ends with this many records. The first one or two start at a guessed time, and gfx9 can
/// have four in reach.
const HEAD_RECORDS: usize = 6;

/// An action, and what it did that others can see.
#[derive(Clone, Copy)]
struct HeadAction<A> {
    time: Cycle,
    action: A,
    /// Before and after.
    phases: [u8; 2],
    is_jump: bool,
}

impl<A: Copy> HeadAction<A> {
    fn apply<S>(wave: &mut OpenWave<S>, time: Cycle, action: A, phase: &mut u8) -> Self
    where
        S: SlotState<Action = A>,
    {
        let (before, anchors) = (*phase, wave.track.anchors.len());
        S::act(wave, time, action, phase);
        Self { time, action, phases: [before, *phase], is_jump: wave.track.anchors.len() > anchors }
    }

    /// Returns whether the action does the same to this wave.
    fn repeat<S: SlotState<Action = A>>(&self, wave: &mut OpenWave<S>) -> bool {
        let again = Self::apply(wave, self.time, self.action, &mut { self.phases[0] });
        (again.phases, again.is_jump) == (self.phases, self.is_jump)
    }
}

/// The guessed wave after its head.
struct HeadEnd<S> {
    /// As [`reach_of`] gives it.
    wave: OpenWave<S>,
    /// How many of each the part had.
    records: usize,
    segments: usize,
    anchors: usize,
}

pub(super) struct WavePart<S: SlotState> {
    pub wave: OpenWave<S>,
    /// Whether a launch took its slot, so that there can have been no wave.
    pub was_replaced: bool,
    head: Vec<HeadAction<S::Action>>,
    records_at_cut: usize,
    head_end: Option<Box<HeadEnd<S>>>,
    destinations: usize,
    /// The most by which those outnumbered its jumps at any time.
    early_destinations: usize,
}

fn records_in_reach<S: SlotState>(wave: &OpenWave<S>) -> &[Record] {
    let records = &wave.track.records;
    &records[records.len().saturating_sub(wave.state.records_in_reach())..]
}

/// A copy of all that a routine action can read.
fn reach_of<S: SlotState>(wave: &OpenWave<S>) -> OpenWave<S> {
    let records = records_in_reach(wave).to_vec();
    let Track { location, convention, .. } = wave.track;
    let track = Track { location, convention, records, ..Track::default() };
    OpenWave { track, writer: wave.writer, state: wave.state }
}

impl<S: SlotState> WavePart<S> {
    pub fn new(track: Track) -> Self {
        Self {
            wave: OpenWave::new(track),
            was_replaced: false,
            head: Vec::new(),
            records_at_cut: 0,
            head_end: None,
            destinations: 0,
            early_destinations: 0,
        }
    }

    /// Starts anew with the same memory.
    pub fn clear(&mut self) {
        let mut track = mem::take(&mut self.wave.track);
        track.records.clear();
        track.timeline.clear();
        *self = Self::new(track);
    }

    /// Its records, and the actions of its head.
    pub fn entries(&self) -> usize {
        self.wave.track.records.len() + self.head.len()
    }

    /// How many entries it has room for.
    pub fn capacity(&self) -> usize {
        self.wave.track.records.capacity() + self.head.capacity()
    }

    pub fn shrink_to_fit(&mut self) {
        self.wave.track.records.shrink_to_fit();
        self.wave.track.timeline.shrink_to_fit();
        self.head.shrink_to_fit();
    }

    /// Ends the warm-up.
    pub fn reach_cut(&mut self) {
        self.records_at_cut = self.wave.track.records.len();
        self.wave.track.anchors.clear();
    }

    /// Applies an action of the head. Returns whether the head goes on.
    #[cold]
    pub fn act_in_head(&mut self, time: Cycle, action: S::Action, phase: &mut u8) -> bool {
        self.head.push(HeadAction::apply(&mut self.wave, time, action, phase));
        let Track { records, timeline, anchors, .. } = &self.wave.track;
        self.head_end = (records.len() >= self.records_at_cut + HEAD_RECORDS).then(|| {
            let (records, segments, anchors) = (records.len(), timeline.len(), anchors.len());
            Box::new(HeadEnd { wave: reach_of(&self.wave), records, segments, anchors })
        });
        self.head_end.is_none()
    }

    pub fn has_actions(&self) -> bool {
        !self.head.is_empty()
    }

    /// Notes a NEW_PC. The join applies those after all jumps of the part, which comes to the
    /// same as long as each has a jump that waits for it.
    pub fn note_destination(&mut self) {
        self.destinations += 1;
        let early = self.destinations.saturating_sub(self.wave.track.anchors.len());
        self.early_destinations = self.early_destinations.max(early);
    }

    pub fn has_early_destinations(&self) -> bool {
        self.early_destinations > 0
    }

    /// Whether [`Self::continue_wave`] is exact for what the slot truly holds at the cut.
    pub fn fits(&self, wave: Option<&OpenWave<S>>) -> bool {
        let Some(wave) = wave else { return !(S::OPENS_WAVES && self.has_actions()) };
        // On gfx9 a wave that is not running outlives its WAVE_END, which the piece cannot know.
        if self.was_replaced
            || !wave.state.is_running()
            || wave.track.open_jumps() < self.early_destinations
        {
            return false;
        }
        let mut trial = reach_of(wave);
        self.head.iter().all(|action| action.repeat(&mut trial))
            && self.head_end.as_deref().is_none_or(|HeadEnd { wave: guess, .. }| {
                trial.state.agrees_with(&guess.state)
                    && (!trial.uses_writer() || trial.writer.agrees_with(&guess.writer))
                    && records_in_reach(&trial) == guess.track.records
            })
    }

    /// Adds it to the wave that was running at the cut.
    pub fn continue_wave(&self, wave: &mut OpenWave<S>) {
        self.head.iter().for_each(|action| _ = action.repeat(wave));
        let Some(head_end) = &self.head_end else { return };
        let (own, track) = (&self.wave.track, &mut wave.track);
        let shift = track.records.len().wrapping_sub(head_end.records);
        let in_reach = head_end.wave.track.records.len();
        track.records.truncate(track.records.len() - in_reach);
        append(&mut track.records, &own.records[head_end.records - in_reach..]);
        let shifted =
            |anchor: &Anchor| Anchor { index: anchor.index.wrapping_add(shift), pc: None };
        track.anchors.extend(own.anchors[head_end.anchors..].iter().map(shifted));
        if self.wave.uses_writer() {
            let segments = &own.timeline[head_end.segments..];
            wave.writer.follow(
                [&head_end.wave.writer, &self.wave.writer],
                segments,
                &mut track.timeline,
            );
        }
        wave.state.follow([&head_end.wave.state, &self.wave.state], shift);
    }

    /// Gives it to the wave that was just launched. Returns that wave's unused memory.
    pub fn begin_wave(&mut self, wave: &mut OpenWave<S>) -> Track {
        let mut own = mem::take(&mut self.wave.track);
        mem::swap(&mut wave.track.records, &mut own.records);
        mem::swap(&mut wave.track.timeline, &mut own.timeline);
        wave.track.anchors.append(&mut own.anchors);
        (wave.writer, wave.state) = (self.wave.writer, self.wave.state);
        own
    }
}
