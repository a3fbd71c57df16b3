//! What a family's rules consist of.
//!
//! A [`Sequencer`] turns an instruction token into actions on slots, a [`SlotState`] applies an
//! action to the slot's wave, and [`Rules`] apply every other token. Only the first two take much
//! time, and only they run when a piece of the trace is decoded ahead.

use super::decoder::Engine;
use super::records::OtherSimd;
use super::timeline::TimelineWriter;
use super::track::Track;
use crate::token::{Token, TokenFilter};
use crate::units::{Category, Cycle};

/// Room for every slot that a token can name.
pub(super) const SLOTS: usize = 64;

/// A traced wave that has not ended.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct OpenWave<S> {
    pub track: Track,
    pub writer: TimelineWriter,
    pub state: S,
}

/// The waves of the traced unit, by slot.
pub(super) type OpenWaves<S> = [Option<OpenWave<S>>; SLOTS];

impl<S: SlotState> OpenWave<S> {
    pub fn new(track: Track) -> Self {
        Self { writer: TimelineWriter::new(&track), track, state: S::AT_LAUNCH }
    }

    #[inline(always)]
    pub fn uses_writer(&self) -> bool {
        S::READS_WRITER || self.writer.writes_segments
    }

    /// The wave as it stands, for when its end is not in the trace.
    pub fn cut(mut self) -> Track {
        self.writer.flush(&mut self.track.timeline);
        self.track
    }
}

/// What a family knows of an open wave besides its track and its timeline's writer.
pub(super) trait SlotState: Copy + Send + Sync {
    /// What an instruction token says about one slot.
    type Action: Copy + Send;

    const AT_LAUNCH: Self;
    /// Whether an action can open a wave in an empty slot. If not, it is ignored there.
    const OPENS_WAVES: bool;
    /// Whether records take times from the [`TimelineWriter`], which must then always run.
    const READS_WRITER: bool;

    /// `phase` is gfx9's, and the only state that waves share.
    fn act(wave: &mut OpenWave<Self>, time: Cycle, action: Self::Action, phase: &mut u8);

    /// A routine action leaves the wave running, removes no record, and reads and changes only the
    /// records in reach. It may add an anchor, but reads none.
    fn is_routine(action: Self::Action) -> bool;

    /// Whether the wave is neither in a trap handler nor saved.
    fn is_running(&self) -> bool;

    /// How many of the last records a routine action can read or change.
    fn records_in_reach(&self) -> usize;

    /// Whether routine actions do the same in both states.
    fn agrees_with(&self, other: &Self) -> bool;

    /// Does what a state that agreed with it did: that went `from` one value `to` another, in a wave
    /// whose records' indices are lower by `shift`, which may wrap.
    fn follow(&mut self, from_and_to: [&Self; 2], shift: usize);
}

/// Where a [`Sequencer`] sends what it reads.
pub(super) trait Slots<S: SlotState> {
    fn act(&mut self, slot: usize, time: Cycle, action: S::Action, phase: &mut u8);

    /// A memory instruction of the neighbouring SIMD.
    fn other_simd(&mut self, time: Cycle, category: Category, cycles: u16);

    /// A token that reports on no instruction.
    fn other(&mut self, time: Cycle, token: &Token);

    /// A bit for each open wave, if routine actions on those need not be sent.
    #[inline(always)]
    fn skimmed(&self) -> Option<u64> {
        None
    }
}

/// The sequencer's state outside its slots. It tells which slots a token concerns, and the order in
/// which tokens take effect.
pub(super) trait Sequencer<S: SlotState>: Clone + Send + Sync {
    /// Sends the next block of tokens. Returns whether any are left.
    fn run(&mut self, tokens: &mut TokenFilter<'_>, slots: impl Slots<S>) -> bool;

    /// The time of the tokens that it has read but not yet sent, if there are any.
    fn held_since(&self) -> Option<Cycle> {
        None
    }

    /// A copy for another place in the trace, where the tokens that it holds do not belong.
    fn without_held_tokens(&self) -> Self {
        self.clone()
    }

    /// Whether both send the same from here on.
    fn agrees_with(&self, other: &Self) -> bool;
}

/// One family's rules for the tokens that report on no instruction.
pub(super) trait Rules: Send + 'static {
    type State: SlotState;
    type Sequencer: Sequencer<Self::State>;

    /// The slot that a WAVE_START, WAVE_END or NEW_PC of the traced unit names.
    fn slot_of(token: &Token) -> usize;

    /// A slot's SIMD, if actions depend on it.
    fn simd_of(_slot: usize) -> u8 {
        0
    }

    fn waves(&mut self) -> &mut OpenWaves<Self::State>;

    /// Takes an action that found its slot empty.
    fn act_on_empty_slot(&mut self, _: &mut Engine<'_>, _slot: usize, _: Cycle, _: Action<Self>) {}

    /// Whether [`Self::other`] ignores a token, so that a piece need not keep it for the join.
    fn only_moves_clock(_: &Token) -> bool {
        false
    }

    fn other(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token);

    /// Hands over what is due at the end of a batch, and with `last` everything.
    fn end_batch(&mut self, engine: &mut Engine<'_>, last: bool);

    /// When the oldest wave that has not been delivered began.
    fn oldest_begin(&self) -> Option<Cycle>;
}

pub(super) type Action<R> = <<R as Rules>::State as SlotState>::Action;

/// Applies each token as it comes.
pub(super) struct InOrder<'a, 'e, R>(pub &'a mut R, pub &'a mut Engine<'e>);

impl<R: Rules> Slots<R::State> for InOrder<'_, '_, R> {
    #[inline(always)]
    fn act(&mut self, slot: usize, time: Cycle, action: Action<R>, phase: &mut u8) {
        match &mut self.0.waves()[slot % SLOTS] {
            Some(wave) => SlotState::act(wave, time, action, phase),
            None => self.0.act_on_empty_slot(self.1, slot, time, action),
        }
    }

    #[inline(always)]
    fn other_simd(&mut self, time: Cycle, category: Category, cycles: u16) {
        self.1.records.other_simd.push(OtherSimd { time, cycles, wgp: self.1.unit.cu, category });
    }

    fn other(&mut self, time: Cycle, token: &Token) {
        self.0.other(self.1, time, token);
    }
}
