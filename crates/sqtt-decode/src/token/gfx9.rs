//! The tokens of gfx9.

use super::layout::{Field, Field::*, Format, Kind, Layout, Token, token};
use crate::target::Family;

/// Values of a MISC token's event field.
pub mod misc {
    /// The clock is corrected by the next TIMESTAMP.
    pub const TIME_RESET: u64 = 1;
    /// Packets were lost.
    pub const PACKET_LOSS: u64 = 2;
    /// Every wave is asked to save its context.
    pub const CONTEXT_SAVE: u64 = 6;
}

/// The slots of one SIMD. A higher slot number is impossible.
pub(super) const SLOTS: u64 = 10;

const STEP: (Field, u32, u32) = (Delta, 4, 4);
const ANY_WAVE: &[(Field, u32, u32)] =
    &[STEP, (Array, 5, 5), (Cu, 9, 6), (Slot, 13, 10), (Simd, 15, 14)];
const TRACED_WAVE: &[(Field, u32, u32)] = &[STEP, (Slot, 8, 5), (Simd, 10, 9)];
const QUEUE: &[(Field, u32, u32)] = &[STEP, (Pipe, 6, 5), (Me, 8, 7)];
const COMPUTE_WRITE: &[(Field, u32, u32)] = &[(Register, 15, 9), (Value, 47, 16)];

const INST: Layout = token("INST", Kind::Inst, "1010", 16, TRACED_WAVE).with(&[(Opcode, 15, 11)]);
const ISSUE: Layout =
    token("ISSUE", Kind::Issue, "1101", 32, &[STEP, (Simd, 6, 5), (Status, 27, 8)]);

/// These two are most of a trace. With a layout that the compiler knows, a field costs no load.
impl Token {
    /// The same token, which is a gfx9 INST.
    #[inline(always)]
    pub fn as_gfx9_inst(&self) -> Self {
        Self { layout: &INST, ..*self }
    }

    /// The same token, which is a gfx9 ISSUE.
    #[inline(always)]
    pub fn as_gfx9_issue(&self) -> Self {
        Self { layout: &ISSUE, ..*self }
    }
}

#[rustfmt::skip]
static TOKENS: &[Layout] = &[
    token("MISC", Kind::Misc, "0000", 16, &[(Delta, 11, 4), (Array, 12, 12), (Event, 15, 13)]),
    token("TIMESTAMP", Kind::Timestamp, "0001", 64, &[STEP, (Value, 63, 16)]),
    token("REG", Kind::Reg, "0010", 64, QUEUE)
        .with(&[(Type, 12, 10), (Write, 15, 15), (Register, 31, 16), (Value, 63, 32)]),
    token("WAVE_START", Kind::WaveStart, "0011", 32, ANY_WAVE)
        .with(&[(Pipe, 17, 16), (Me, 19, 18), (Count, 28, 22)]),
    token("WAVE_ALLOC", Kind::Time, "0100", 16, ANY_WAVE),
    token("REG_CS", Kind::RegCs, "0101", 48, QUEUE).with(COMPUTE_WRITE),
    token("WAVE_END", Kind::WaveEnd, "0110", 16, ANY_WAVE),
    token("EVENT", Kind::Time, "0111", 16, &[STEP]),
    token("EVENT_CS", Kind::Time, "1000", 16, &[STEP]),
    token("EVENT_GFX1", Kind::Time, "1001", 16, &[STEP]),
    INST,
    token("INST_PC", Kind::NewPc, "1011", 64, TRACED_WAVE).with(&[(Address, 63, 16)]),
    token("SHADER_DATA", Kind::ShaderData, "1100", 48, ANY_WAVE).with(&[(Value, 47, 16)]),
    ISSUE,
    token("PERF", Kind::Perf, "1110", 64, &[STEP, (Array, 5, 5), (Cu, 9, 6), (Bank, 11, 10)])
        .with(&[(Count0, 24, 12), (Count1, 37, 25), (Count2, 50, 38), (Count3, 63, 51)]),
    token("REG_CS_PRIV", Kind::RegCs, "1111", 48, QUEUE).with(COMPUTE_WRITE),
];

pub(super) static FORMAT: Format = Format::new(Family::Gfx9, &[TOKENS]);
