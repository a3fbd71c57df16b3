//! RDNA: which slots an instruction token concerns, and the order in which tokens take effect.

use super::SLOTS;
use super::opcodes::{Effect, Opcodes, Rates};
use super::open_wave::{Action, State};
use crate::limits::TOKENS_PER_CYCLE;
use crate::target::Family;
use crate::token::{Field, Kind, Token, TokenFilter, Visitor};
use crate::units::Cycle;
use crate::wave::rules::{Sequencer, Slots};

/// An unused place in the list of recent slots addresses this slot.
const BLANK_SLOT: u8 = u8::MAX;

#[derive(Clone)]
pub(in crate::wave) struct RdnaSequencer {
    family: Family,
    opcodes: Opcodes,
    /// What `opcodes` was made for.
    rates: Option<Rates>,
    /// gfx10 and gfx11: the tokens of the latest cycle, which a WAVE_READY may still overtake.
    held: Vec<Token>,
    held_time: Cycle,
    /// gfx1250: the slots that issued VALU instructions last, newest first.
    recent_slots: [u8; 5],
}

#[inline(always)]
fn act(slots: &mut impl Slots<State>, slot: u8, time: Cycle, action: Action) {
    slots.act(usize::from(slot) % SLOTS, time, action, &mut 0);
}

#[inline(always)]
fn act_on_each(slots: &mut impl Slots<State>, token: &Token, time: Cycle, action: Action) {
    let mut mask = token.get(Field::Slots);
    while mask != 0 {
        act(slots, mask.trailing_zeros() as u8, time, action);
        mask &= mask - 1;
    }
}

impl RdnaSequencer {
    pub fn new(family: Family) -> Self {
        Self {
            family,
            opcodes: Opcodes::NONE,
            rates: None,
            held: Vec::new(),
            held_time: 0,
            recent_slots: [BLANK_SLOT; 5],
        }
    }

    /// `has_recent_list` is true of gfx1250. It is passed so that it can be a constant.
    #[inline(always)]
    fn instruction(
        &mut self,
        slots: &mut impl Slots<State>,
        time: Cycle,
        token: &Token,
        has_recent_list: bool,
    ) {
        let slot = token.byte(Field::Slot);
        match token.kind() {
            Kind::Valu => {
                let slot = if has_recent_list { self.select_recent(token) } else { slot };
                act(slots, slot, time, Action::IssueValu);
            }
            Kind::Inst => {
                let opcode = token.get(Field::Opcode) as usize;
                if has_recent_list && (10..=14).contains(&(opcode & 0xff)) {
                    let position = self.recent_slots.iter().position(|&recent| recent == slot);
                    self.move_to_front(position.unwrap_or(self.recent_slots.len() - 1), slot);
                }
                match self.opcodes.0[opcode % 512] {
                    Effect::OtherSimd(category, cycles) => slots.other_simd(time, category, cycles),
                    effect => act(slots, slot, time, Action::Apply(effect)),
                }
            }
            Kind::ImmOne => act(slots, slot, time, Action::FinishImmediate),
            Kind::ImmMask => act_on_each(slots, token, time, Action::FinishImmediate),
            _ => act_on_each(slots, token, time, Action::BecomeReady),
        }
    }

    fn select_recent(&mut self, token: &Token) -> u8 {
        let position = usize::from(token.byte(Field::Recent) + token.byte(Field::Older));
        let slot = self.recent_slots[position];
        self.move_to_front(position, slot);
        slot
    }

    fn move_to_front(&mut self, position: usize, slot: u8) {
        self.recent_slots.copy_within(..position, 1);
        self.recent_slots[0] = slot;
    }

    #[inline(always)]
    fn other(&mut self, slots: &mut impl Slots<State>, time: Cycle, token: &Token) {
        if token.kind() == Kind::Header {
            self.set_rates(Rates::of(token));
        }
        slots.other(time, token);
    }

    #[cold]
    fn set_rates(&mut self, rates: Rates) {
        if self.rates.replace(rates) != Some(rates) {
            self.opcodes = Opcodes::new(self.family, rates);
        }
    }

    fn release_held(&mut self, slots: &mut impl Slots<State>) {
        for index in 0..self.held.len() {
            match self.held[index] {
                token if token.kind().is_instruction() => {
                    self.instruction(slots, self.held_time, &token, false);
                }
                token => self.other(slots, self.held_time, &token),
            }
        }
        self.held.clear();
    }
}

/// From gfx12, tokens take effect as they come.
struct AsTheyCome<'a, T, const GFX1250: bool>(&'a mut RdnaSequencer, T);

impl<T: Slots<State>, const GFX1250: bool> Visitor for AsTheyCome<'_, T, GFX1250> {
    #[inline(always)]
    fn instruction(&mut self, time: Cycle, token: Token) {
        let (sequencer, slots) = (&mut *self.0, &mut self.1);
        // Each branch gets its own copy of the rules, for a layout that is known there.
        if GFX1250 {
            sequencer.instruction(slots, time, &token, true);
        } else if slots.skimmed().is_some() {
            // No instruction of gfx12 takes a record back.
        } else if token.kind() == Kind::Valu {
            sequencer.instruction(slots, time, &token.as_gfx12(Kind::Valu), false);
        } else {
            // Hidden, so that the commonest kind keeps a branch of its own before the jump table.
            match std::hint::black_box(token.kind()) {
                Kind::Inst => {
                    sequencer.instruction(slots, time, &token.as_gfx12(Kind::Inst), false)
                }
                Kind::WaveReady => {
                    sequencer.instruction(slots, time, &token.as_gfx12(Kind::WaveReady), false);
                }
                _ => sequencer.instruction(slots, time, &token, false),
            }
        }
    }

    #[inline(always)]
    fn other(&mut self, time: Cycle, token: &Token) {
        self.0.other(&mut self.1, time, token);
    }
}

/// Before gfx12, a WAVE_READY is one cycle earlier than the clock says, and so takes effect before
/// the other tokens of its cycle.
struct Reordered<'a, T>(&'a mut RdnaSequencer, T);

impl<T: Slots<State>> Reordered<'_, T> {
    #[inline(always)]
    fn reach(&mut self, time: Cycle) {
        if time != self.0.held_time || self.0.held.len() == TOKENS_PER_CYCLE {
            self.0.release_held(&mut self.1);
            self.0.held_time = time;
        }
    }

    #[inline(always)]
    fn skims(&self) -> bool {
        self.1.skimmed().is_some() && self.0.held.is_empty()
    }
}

impl<T: Slots<State>> Visitor for Reordered<'_, T> {
    #[inline(always)]
    fn instruction(&mut self, time: Cycle, token: Token) {
        if self.skims() {
            return;
        }
        self.reach(time);
        match token.kind() {
            _ if self.skims() => {}
            Kind::WaveReady => act_on_each(&mut self.1, &token, time - 1, Action::BecomeReady),
            _ => self.0.held.push(token),
        }
    }

    fn other(&mut self, time: Cycle, token: &Token) {
        self.reach(time);
        self.0.held.push(*token);
    }
}

impl Sequencer<State> for RdnaSequencer {
    fn run(&mut self, tokens: &mut TokenFilter<'_>, slots: impl Slots<State>) -> bool {
        match self.family {
            Family::Gfx10 | Family::Gfx11 => {
                let mut reordered = Reordered(self, slots);
                let goes_on = tokens.visit_block(&mut reordered);
                if !goes_on {
                    reordered.0.release_held(&mut reordered.1);
                }
                goes_on
            }
            Family::Gfx1250 => tokens.visit_block(&mut AsTheyCome::<_, true>(self, slots)),
            _ => tokens.visit_block(&mut AsTheyCome::<_, false>(self, slots)),
        }
    }

    fn held_since(&self) -> Option<Cycle> {
        (!self.held.is_empty()).then_some(self.held_time)
    }

    fn without_held_tokens(&self) -> Self {
        Self { held: Vec::new(), ..self.clone() }
    }

    /// Both hold the last tokens before the same place, so equal counts mean equal tokens.
    fn agrees_with(&self, other: &Self) -> bool {
        let key = |of: &Self| (of.rates, of.held.len(), of.held_since(), of.recent_slots);
        key(self) == key(other)
    }
}
