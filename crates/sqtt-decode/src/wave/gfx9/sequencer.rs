//! gfx9: which slots an instruction token concerns.

use super::open_wave::{Action, State};
use super::{index, index_of};
use crate::token::{Field, Kind, Token, TokenFilter, Visitor};
use crate::units::Cycle;
use crate::wave::rules::{Sequencer, SlotState, Slots};

/// A slot's statuses in an ISSUE token. The third is "ready but refused".
const ISSUED: u64 = 2;
const IMMEDIATE_FINISHED: u64 = 3;

#[derive(Clone)]
pub(in crate::wave) struct Gfx9Sequencer {
    /// Modulo 4, tracks which SIMD the sequencer serves in which cycle.
    pub(super) phase: u8,
}

impl Gfx9Sequencer {
    pub const AT_START: Self = Self { phase: 15 };
}

/// A piece that was cut from a trace sets the phase with a REG token of our own. It is a read, which
/// decoders otherwise ignore, of a register that no GPU has, and its value is "SQT" and the phase.
const PHASE_REGISTER: u64 = 0xffff;
const PHASE_SIGNATURE: u64 = 0x5351_5400;

/// The fields of that token.
pub(in crate::wave) fn phase_setting(phase: u8) -> [(Field, u64); 2] {
    [(Field::Register, PHASE_REGISTER), (Field::Value, PHASE_SIGNATURE | u64::from(phase))]
}

pub(super) struct ToSlots<'a, T>(pub &'a mut Gfx9Sequencer, pub T);

impl<T: Slots<State>> Visitor for ToSlots<'_, T> {
    const WHOLE_BYTES: bool = true;

    #[inline(always)]
    fn instruction(&mut self, time: Cycle, token: Token) {
        let Self(Gfx9Sequencer { phase }, slots) = self;
        let (is_issue, inst) = (token.kind() == Kind::Issue, token.as_gfx9_inst());
        let settle = Action::Settle { opcode: inst.byte(Field::Opcode) };
        if let Some(open) = slots.skimmed() {
            let is_routine = open >> index_of(&inst) & u64::from(State::is_routine(settle));
            // Hidden, or the compiler would branch on the kind, which is what a token costs most.
            if std::hint::black_box(is_routine | u64::from(is_issue)) != 0 {
                return;
            }
        }
        if !is_issue {
            return slots.act(index_of(&inst), time, settle, phase);
        }
        let issue = token.as_gfx9_issue();
        let mut statuses = issue.get(Field::Status);
        while statuses != 0 {
            let low = statuses.trailing_zeros() & !1;
            let slot = index(issue.byte(Field::Simd), low as u8 / 2);
            match statuses >> low & 3 {
                IMMEDIATE_FINISHED => slots.act(slot, time, Action::FinishImmediate, phase),
                status => {
                    slots.act(slot, time, Action::TryToIssue { issued: status == ISSUED }, phase);
                }
            }
            statuses &= !(3 << low);
        }
    }

    fn other(&mut self, time: Cycle, token: &Token) {
        if token.get(Field::Register) == PHASE_REGISTER
            && token.get(Field::Value) & !3 == PHASE_SIGNATURE
        {
            self.0.phase = token.get(Field::Value) as u8;
        }
        self.1.other(time, token);
    }
}

impl Sequencer<State> for Gfx9Sequencer {
    fn run(&mut self, tokens: &mut TokenFilter<'_>, slots: impl Slots<State>) -> bool {
        tokens.visit_block(&mut ToSlots(self, slots))
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.phase % 4 == other.phase % 4
    }
}
