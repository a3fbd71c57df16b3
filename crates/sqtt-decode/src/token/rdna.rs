//! The tokens of gfx10 and later. Each generation lists only what it changes.
//!
//! `Cu` is the WGP here.

use super::layout::{Field, Field::*, Format, Kind, Layout, Token, token};
use crate::target::Family;

type Fields = &'static [(Field, u32, u32)];

pub(super) static GFX10: Format = Format::new(Family::Gfx10, &[IN_GFX10]);
pub(super) static GFX11: Format = Format::new(Family::Gfx11, &[IN_GFX10, IN_GFX11]);
pub(super) static GFX12: Format = Format::new(Family::Gfx12, &[IN_GFX10, IN_GFX11, IN_GFX12]);
pub(super) static GFX1250: Format =
    Format::new(Family::Gfx1250, &[IN_GFX10, IN_GFX11, IN_GFX12, IN_GFX1250]);

const VALU: Layout = token("VALU", Kind::Valu, "011", 12, &[(Delta, 5, 3), (Slot, 11, 7)]);
const WAVE_READY: Layout =
    token("WAVE_READY", Kind::WaveReady, "10100", 24, &[(Delta, 7, 5), (Slots, 23, 8)]);
const INST_12: Layout =
    token("INST", Kind::Inst, "010", 20, &[(Delta, 5, 3), (Slot, 11, 7), (Opcode, 19, 12)]);

impl Token {
    /// The same token, which is gfx12's of this `kind`. These kinds are most of a trace, and with a
    /// layout that the compiler knows, a field costs no load.
    #[inline(always)]
    pub fn as_gfx12(&self, kind: Kind) -> Self {
        let layout = match kind {
            Kind::Valu => &VALU,
            Kind::Inst => &INST_12,
            Kind::WaveReady => &WAVE_READY,
            _ => self.layout,
        };
        Self { layout, kind, ..*self }
    }
}

const HEADER: Fields = &[(Version, 12, 7), (Simd, 14, 13), (Cu, 17, 15), (Array, 19, 19)];

#[rustfmt::skip]
const MISC: Fields = &[
    (Delta, 15, 7), (Rinse, 17, 17), (Save, 19, 19),
    (StallBegin, 20, 20), (StallEnd, 21, 21), (DidtBegin, 22, 22), (DidtEnd, 23, 23),
];

#[rustfmt::skip]
const START_10: Fields = &[
    (Delta, 6, 5), (Array, 7, 7), (Simd, 9, 8), (Cu, 12, 10), (Slot, 17, 13),
    (Pipe, 22, 21), (Me, 23, 23), (Count, 31, 25),
];

const WAVE_10: Fields =
    &[(Delta, 7, 5), (Array, 8, 8), (Simd, 10, 9), (Cu, 13, 11), (Slot, 19, 15)];

#[rustfmt::skip]
static IN_GFX10: &[Layout] = &[
    token("NOP", Kind::Time, "0000", 4, &[]),
    token("INST", Kind::Inst, "010", 20, &[(Delta, 6, 4), (Slot, 12, 8), (Opcode, 19, 13)]),
    VALU,
    token("IMM_ONE", Kind::ImmOne, "1101", 12, &[(Delta, 6, 4), (Slot, 11, 7)]),
    token("IMM_MASK", Kind::ImmMask, "00100", 24, &[(Delta, 7, 5), (Slots, 23, 8)]),
    WAVE_READY,
    token("WAVE_START", Kind::WaveStart, "01100", 32, START_10),
    token("WAVE_START_EXT", Kind::WaveStart, "11100", 48, START_10),
    token("WAVE_ALLOC", Kind::Time, "00101", 20, &[(Delta, 7, 5)]),
    token("WAVE_END", Kind::WaveEnd, "10101", 20, WAVE_10),
    token("SHADER_DATA", Kind::ShaderData, "00110", 52, WAVE_10).with(&[(Value, 51, 20)]),
    token("SHADER_DATA_SHORT", Kind::ShaderDataShort, "10110", 28, WAVE_10).with(&[(Value, 27, 20)]),
    token("TIME", Kind::Time, "1000", 8, &[(Delta, 7, 4)]).plus(4),
    token("REG", Kind::Reg, "1001", 64, &[(Delta, 6, 4), (Pipe, 8, 7), (Me, 10, 9)])
        .with(&[(Compute, 15, 15), (Register, 31, 16), (Value, 63, 32)]),
    token("ALU_EXEC", Kind::Time, "1110", 8, &[(Delta, 5, 4), (Source, 7, 6)]),
    token("VMEM_EXEC", Kind::Time, "1111", 8, &[(Delta, 5, 4), (Source, 7, 6)]),
    token("TIMESTAMP", Kind::Timestamp, "0000001", 64, &[(Selector, 15, 14), (Value, 63, 16)]),
    token("HEADER", Kind::Header, "0010001", 64, HEADER).with(&[(Rate, 31, 28), (Derate, 35, 33)]),
    token("NEW_PC", Kind::NewPc, "0100001", 64, &[(Delta, 10, 8), (Slot, 15, 11), (Address, 61, 16)]),
    token("UTIL_COUNTER", Kind::Time, "0110001", 64, &[(Delta, 8, 7)]),
    token("MISC", Kind::Misc, "1010001", 24, MISC).with(&[(Loss, 16, 16)]),
    token("EVENT", Kind::Event, "01100001", 24, &[(Delta, 10, 8), (BottomOfPipe, 11, 11)])
        .with(&[(Type, 13, 12), (Pipe, 15, 14), (Me, 17, 16), (Event, 23, 18)]),
    token("EVENT_SYNC", Kind::Time, "11100001", 32, &[(Delta, 10, 8)]),
    token("REG_INIT", Kind::RegInit, "1110001", 64, &[(Delta, 9, 7), (Pipe, 15, 14), (Me, 17, 16)])
        .with(&[(Type, 19, 18), (Value, 51, 20)]),
    token("UNASSIGNED", Kind::Unassigned, "0111", 4, &[]),
    token("UNASSIGNED", Kind::Unassigned, "1000001", 4, &[]),
];

#[rustfmt::skip]
static IN_GFX11: &[Layout] = &[
    token("SHADER_DATA", Kind::ShaderData, "00110", 52, WAVE_10)
        .with(&[(Exec, 14, 14), (Value, 51, 20)]),
    token("SHADER_DATA_SHORT", Kind::ShaderDataShort, "10110", 28, WAVE_10)
        .with(&[(Exec, 14, 14), (Value, 27, 20)]),
    token("TIMESTAMP", Kind::Timestamp, "0000001", 48, &[(Loss, 8, 8), (Realtime, 9, 9), (Value, 47, 12)]),
    token("HEADER", Kind::Header, "0010001", 64, HEADER).with(&[(Rate, 30, 28), (Derate, 35, 33)]),
    token("UTIL_COUNTER", Kind::Time, "0110001", 48, &[(Delta, 8, 7)]),
    token("MISC", Kind::Misc, "1010001", 24, MISC).with(&[(Spm, 16, 16)]),
];

#[rustfmt::skip]
const START_12: Fields = &[
    (Delta, 6, 5), (Array, 7, 7), (Simd, 9, 8), (Cu, 13, 10), (Slot, 19, 15),
    (Pipe, 21, 20), (Me, 22, 22), (Count, 31, 25),
];

const WAVE_12: Fields =
    &[(Delta, 9, 7), (Array, 10, 10), (Simd, 12, 11), (Cu, 16, 13), (Slot, 21, 17)];

const SHORT_DATA_12: Fields = &[(Value, 29, 22), (Source, 31, 30)];

#[rustfmt::skip]
static IN_GFX12: &[Layout] = &[
    INST_12,
    token("WAVE_START", Kind::WaveStart, "01100", 32, START_12),
    token("WAVE_START_EXT", Kind::WaveStartExt, "11100", 40, START_12)
        .with(&[(NotWorkgroup, 32, 32), (Workgroup, 37, 33)]),
    token("WAVE_ALLOC", Kind::Time, "00101", 24, &[(Delta, 7, 5)]),
    token("WAVE_END", Kind::WaveEnd, "10101", 20, WAVE_10).with(&[(Cu, 14, 11)]),
    token("UNASSIGNED", Kind::Unassigned, "0110", 4, &[]),
    token("SHADER_DATA", Kind::ShaderData, "0000110", 56, WAVE_12)
        .with(&[(Value, 53, 22), (Source, 55, 54)]),
    token("SHADER_DATA_SHORT", Kind::ShaderDataShort, "1000110", 32, WAVE_12).with(SHORT_DATA_12),
    token("EXEC_POPCOUNT1", Kind::Time, "1100110", 24, &[(Delta, 9, 7), (Slot, 14, 10), (Count, 21, 15)]),
    token("EXEC_POPCOUNT3", Kind::Time, "010110", 48, &[(Delta, 8, 6)]),
    token("TIMESTAMP", Kind::Timestamp, "0000001", 64, &[(Realtime, 7, 7), (Loss, 8, 8), (Value, 63, 12)]),
    token("HEADER", Kind::Header, "0010001", 64, HEADER)
        .with(&[(WideCu, 18, 18), (Rate, 30, 28), (Derate, 35, 33), (NoBarrierWait, 59, 59)]),
    token("NEW_PC", Kind::NewPc, "0100001", 72, &[(Delta, 10, 8), (Slot, 15, 11), (Address, 70, 16)]),
];

/// gfx1250's tokens are whole bytes. It probably never writes the `OLD_` patterns.
#[rustfmt::skip]
static IN_GFX1250: &[Layout] = &[
    token("NOP", Kind::Time, "0000", 8, &[]),
    token("INST", Kind::Inst, "0010", 24, &[(Delta, 5, 4), (Slot, 11, 7), (Opcode, 20, 12)]),
    token("OLD_INST", Kind::Inst, "1010", 24, &[(Delta, 5, 3), (Slot, 11, 7), (Opcode, 20, 12)]),
    // The wave is at position `recent + older` of the list of recently used slots.
    token("VALU", Kind::Valu, "011", 8, &[(Delta, 5, 4), (Recent, 7, 6)]).plus(1),
    token("VALU_FAR", Kind::Valu, "11xxx011", 8, &[(Delta, 4, 4), (Older, 5, 5), (Recent, 7, 6)]).plus(1),
    token("IMM_ONE", Kind::ImmOne, "1101", 16, &[(Delta, 9, 7), (Slot, 14, 10)]),
    token("WAVE_END", Kind::WaveEnd, "1000001", 24, WAVE_12),
    token("OLD_WAVE_END", Kind::WaveEnd, "10101", 24, WAVE_12).with(&[(Delta, 7, 5)]),
    token("TIME", Kind::Time, "1110", 8, &[(Delta, 7, 4)]).plus(1),
    token("OLD_TIME", Kind::Time, "1000", 8, &[(Delta, 7, 4)]).plus(1),
    token("MEDIUM_TIME", Kind::Time, "10100110", 16, &[(Delta, 15, 8)]),
    token("LDS_CONFIG", Kind::Time, "00100110", 24, &[(Delta, 9, 8)]),
    token("OLD_SHADER_DATA_SHORT", Kind::ShaderDataShort, "110110", 32, WAVE_12)
        .with(SHORT_DATA_12).with(&[(Delta, 7, 5)]),
    token("HEADER", Kind::Header, "0010001", 64, HEADER)
        .with(&[(Cu, 18, 15), (FastTranscendental, 60, 60)]),
    token("MISC", Kind::Misc, "1010001", 24, &[(Delta, 9, 7), (Spm, 10, 10), (Rinse, 11, 11)])
        .with(&[(Save, 12, 12), (StallBegin, 13, 13), (StallEnd, 14, 14)])
        .with(&[(DidtBegin, 15, 15), (DidtEnd, 16, 16)])
        .with(&[(ClusterFirst, 18, 18), (ClusterLast, 19, 19), (Cluster, 23, 20)]),
    token("UNASSIGNED", Kind::Unassigned, "x111", 8, &[]),
];
