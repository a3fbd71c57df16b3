//! Following the waves' lives without their instructions.
//!
//! Whether a wave has detail is settled by its first record. While every open wave has one, routine
//! instruction tokens change nothing that a count or a diagnostic depends on.

use super::rules::{Action, InOrder, Rules, SLOTS, SlotState, Slots};
use crate::token::{Kind, Token};
use crate::units::{Category, Cycle};

pub(super) struct Skimming<'a, 'e, R> {
    in_order: InOrder<'a, 'e, R>,
    /// A bit for each open wave.
    open: u64,
    /// Those among them that have no record yet, or are not running.
    watched: u64,
    /// If not, the effect of a token may have depended on tokens that were skipped.
    pub is_exact: bool,
}

impl<'a, 'e, R: Rules> Skimming<'a, 'e, R> {
    pub fn new(in_order: InOrder<'a, 'e, R>) -> Self {
        let mut skimming = Self { in_order, open: 0, watched: 0, is_exact: true };
        (0..SLOTS).for_each(|slot| skimming.look_at(slot));
        skimming
    }

    #[inline(always)]
    fn look_at(&mut self, slot: usize) {
        let wave = self.in_order.0.waves()[slot % SLOTS].as_ref();
        let is_watched = wave.is_some_and(|w| w.track.records.is_empty() || !w.state.is_running());
        self.open = self.open & !(1 << slot) | u64::from(wave.is_some()) << slot;
        self.watched = self.watched & !(1 << slot) | u64::from(is_watched) << slot;
    }
}

impl<R: Rules> Slots<R::State> for &mut Skimming<'_, '_, R> {
    #[inline(never)]
    fn act(&mut self, slot: usize, time: Cycle, action: Action<R>, phase: &mut u8) {
        self.is_exact &= R::State::is_routine(action);
        self.in_order.act(slot, time, action, phase);
        self.look_at(slot);
    }

    fn other_simd(&mut self, _: Cycle, _: Category, _: u16) {}

    fn other(&mut self, time: Cycle, token: &Token) {
        self.in_order.other(time, token);
        match token.kind() {
            Kind::WaveStart | Kind::WaveStartExt | Kind::WaveEnd => self.look_at(R::slot_of(token)),
            _ if token.asks_to_save() => (0..SLOTS).for_each(|slot| self.look_at(slot)),
            _ => {}
        }
    }

    #[inline(always)]
    fn skimmed(&self) -> Option<u64> {
        (self.watched == 0).then_some(self.open)
    }
}
