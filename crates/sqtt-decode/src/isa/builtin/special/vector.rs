//! Lane patterns, matrices and other operands of ALU instructions.

use crate::isa::builtin::constant::Type;
use crate::isa::builtin::field::Field;
use crate::isa::builtin::line::{Line, put};
use crate::isa::builtin::operand::FIRST_VGPR;
use crate::target::Family;

pub(super) fn dpp(line: &mut Line<'_>, _: &str) -> Option<()> {
    let control = line.get(Field::dpp_ctrl);
    let (amount, gfx9) = (control & 15, line.family() == Family::Gfx9);
    match control {
        0..=0xff => {
            put!(line, " quad_perm:")?;
            line.list((0..4).map(|lane| control >> (2 * lane) & 3))
        }
        0x101..=0x10f => put!(line, " row_shl:{amount}"),
        0x111..=0x11f => put!(line, " row_shr:{amount}"),
        0x121..=0x12f => put!(line, " row_ror:{amount}"),
        0x130 if gfx9 => put!(line, " wave_shl:1"),
        0x134 if gfx9 => put!(line, " wave_rol:1"),
        0x138 if gfx9 => put!(line, " wave_shr:1"),
        0x13c if gfx9 => put!(line, " wave_ror:1"),
        0x140 => put!(line, " row_mirror"),
        0x141 => put!(line, " row_half_mirror"),
        0x142 if gfx9 => put!(line, " row_bcast:15"),
        0x143 if gfx9 => put!(line, " row_bcast:31"),
        0x150..=0x15f if gfx9 => put!(line, " row_newbcast:{amount}"),
        0x150..=0x15f => put!(line, " row_share:{amount}"),
        0x160..=0x16f if !gfx9 => put!(line, " row_xmask:{amount}"),
        _ => put!(line, " /* Invalid dpp_ctrl value */"),
    }
}

pub(super) fn dpp8(line: &mut Line<'_>, _: &str) -> Option<()> {
    let lanes = line.get(Field::lanes);
    put!(line, " dpp8:")?;
    line.list((0..8).map(|lane| lanes >> (3 * lane) & 7))
}

/// Where an SDWA comparison writes its lane mask.
pub(super) fn compare_result(line: &mut Line<'_>, _: &str) -> Option<()> {
    const VCC: u32 = 106;
    let code = if line.is_set(Field::sd) { line.get(Field::sdst) } else { VCC };
    line.text.push(' ');
    line.scalar(code, if line.family() == Family::Gfx9 { 2 } else { 1 })
}

/// The byte of an 8-bit float. The arguments are the bits of `op_sel` that hold it, high first.
pub(super) fn byte_sel(line: &mut Line<'_>, bits: &str) -> Option<()> {
    let bits = bits.split(',').filter_map(|bit| bit.parse().ok());
    match bits.fold(0, |byte, bit| byte << 1 | u32::from(line.bit(Field::op_sel, bit))) {
        0 => Some(()),
        byte => put!(line, " byte_sel:{byte}"),
    }
}

/// A literal that the opcode implies. The argument is `hex`, or the type of a source.
pub(super) fn literal(line: &mut Line<'_>, kind: &str) -> Option<()> {
    line.text.push(' ');
    match Type::named(kind) {
        Some(Type::F64) => line.literal64(Type::F64),
        Some(kind) => line.literal(4).and_then(|value| line.number(value, kind)),
        None => line.literal(4).and_then(|value| put!(line, "{value:#x}")),
    }
}

/// Matrix `a` or `b` of a product of 8-, 6- or 4-bit floats, whose format gives its size.
pub(super) fn matrix(line: &mut Line<'_>, which: &str) -> Option<()> {
    let (source, accumulator, mfma_format, wmma_format) = match which {
        "a" => (Field::src0, Field::acc_a, Field::cbsz, Field::matrix_a_fmt),
        _ => (Field::src1, Field::acc_b, Field::blgp, Field::matrix_b_fmt),
    };
    let element_bits = match line.get(mfma_format) | line.get(wmma_format) {
        2 | 3 => 6,
        4 => 4,
        _ => 8,
    };
    // A lane holds 32 elements in a wave of 64, and 64 in a wave of 32.
    let count = if line.has(mfma_format) { element_bits } else { 2 * element_bits };
    let file = if line.is_set(accumulator) { " a" } else { " v" };
    let first = line.get(source).checked_sub(FIRST_VGPR)?;
    line.registers(file, first, count)?;
    line.name_bank(source, first, count, "")
}

/// The second source and the mask of gfx1250's `v_cndmask_b32_dpp`, which LLVM puts inside one `|…|`.
pub(super) fn source_and_mask(line: &mut Line<'_>, _: &str) -> Option<()> {
    let sign = if line.bit(Field::neg, 1) { "-" } else { "" };
    let bar = if line.bit(Field::abs, 1) { "|" } else { "" };
    let number = line.get(Field::vsrc1);
    put!(line, " {sign}{bar}v{number}")?;
    line.name_bank(Field::vsrc1, number, 1, "")?;
    put!(line, ", vcc_lo{bar}")
}
