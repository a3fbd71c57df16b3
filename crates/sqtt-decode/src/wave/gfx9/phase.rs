//! gfx9: carrying the sequencer's phase into a piece that is cut from a trace.
//!
//! The phase counts the overlaps of all earlier waves, and no token of the hardware's gives it. So
//! a scan follows the traced waves, and a piece is given tokens of our own that set the phase.

use super::open_wave::{Action, Mode, State};
use super::sequencer::{Gfx9Sequencer, ToSlots};
use super::{Gfx9, index_of};
use crate::target::Family;
use crate::token::{Clock, Kind, Token, Visitor};
use crate::units::{Category, Cycle};
use crate::wave::location::{Location, Start, TracedUnit};
use crate::wave::rules::{OpenWave, Rules, SLOTS, Sequencer, SlotState, Slots};
use crate::wave::track::Track;

/// Applies the decoder's rules to the traced waves, and keeps only what can still move the phase.
#[derive(Clone)]
pub(in crate::wave) struct PhaseFollower {
    sequencer: Gfx9Sequencer,
    waves: Waves,
}

#[derive(Clone)]
struct Waves {
    unit: TracedUnit,
    open: [Option<Box<OpenWave<State>>>; SLOTS],
}

impl PhaseFollower {
    pub fn new(unit: TracedUnit) -> Self {
        Self {
            sequencer: Gfx9Sequencer::AT_START,
            waves: Waves { unit, open: [const { None }; _] },
        }
    }

    /// Keeps the memory small. A replay may then lengthen the wrong record, but only one that is
    /// too old to overlap another.
    pub fn forget_old_records(&mut self) {
        for wave in self.waves.open.iter_mut().flatten() {
            let old = wave.track.records.len().saturating_sub(wave.state.records_in_reach());
            wave.track.records.drain(..old);
            wave.track.anchors.clear();
        }
    }

    /// For a piece from `clock` up to the byte `end`: the offsets of the tokens before which its
    /// decoder would be out of phase, each with the right phase. That can happen at its start, and
    /// for as long as waves run whose start it lacks.
    pub fn corrections(mut self, mut clock: Clock<'_>, end: usize) -> Vec<(usize, u8)> {
        let (mut piece, mut corrections) = (Self::new(self.waves.unit), Vec::new());
        let mut unstarted = Vec::from_iter((0..SLOTS).filter(|&s| self.waves.open[s].is_some()));
        while let Some((time, token)) = clock.next().filter(|(_, token)| token.offset() < end) {
            if !piece.sequencer.agrees_with(&self.sequencer) {
                piece.sequencer = self.sequencer.clone();
                corrections.push((token.offset(), self.sequencer.phase % 4));
            }
            if unstarted.is_empty() {
                break;
            }
            for follower in [&mut self, &mut piece] {
                if token.kind().is_instruction() {
                    follower.instruction(time, token);
                } else {
                    follower.other(time, &token);
                    follower.forget_old_records();
                }
            }
            if token.kind() == Kind::WaveEnd {
                unstarted
                    .retain(|&s| self.waves.open[s].is_some() || piece.waves.open[s].is_some());
            }
        }
        corrections
    }
}

impl Visitor for PhaseFollower {
    #[inline(always)]
    fn instruction(&mut self, time: Cycle, token: Token) {
        ToSlots(&mut self.sequencer, &mut self.waves).instruction(time, token);
    }

    fn other(&mut self, time: Cycle, token: &Token) {
        ToSlots(&mut self.sequencer, &mut self.waves).other(time, token);
    }
}

impl Waves {
    #[cold]
    fn open(&mut self, slot: usize) {
        let location = Location { simd: Gfx9::simd_of(slot), ..Location::default() };
        let new = || Box::new(OpenWave::new(Track { location, ..Track::default() }));
        self.open[slot].get_or_insert_with(new);
    }
}

impl Slots<State> for &mut Waves {
    #[inline(always)]
    fn act(&mut self, slot: usize, time: Cycle, action: Action, phase: &mut u8) {
        match (&mut self.open[slot % SLOTS], action) {
            (Some(wave), _) => State::act(wave, time, action, phase),
            (None, Action::Settle { .. }) => self.open(slot),
            (None, _) => {}
        }
    }

    fn other_simd(&mut self, _: Cycle, _: Category, _: u16) {}

    fn other(&mut self, time: Cycle, token: &Token) {
        let (slot, is_traced) = (index_of(token), self.unit.holds(token));
        match token.kind() {
            Kind::WaveStart if is_traced => match Start::of(Family::Gfx9, token, is_traced) {
                Start::Switch => self.open[slot].iter_mut().for_each(|w| w.switch_context(time)),
                _ => self.open(slot),
            },
            Kind::WaveEnd if is_traced => _ = self.open[slot].take_if(|w| w.state.is_running()),
            _ if token.asks_to_save() => {
                self.open.iter_mut().flatten().for_each(|w| w.state.mode = Mode::SaveRequested);
            }
            _ => {}
        }
    }
}
