//! The addresses and modifiers of memory instructions.

use crate::isa::builtin::field::Field;
use crate::isa::builtin::line::{Line, put};
use crate::target::Family;

/// The `saddr` that means "none" on gfx9, and "no address at all" in gfx10's scratch instructions.
const NO_SADDR: u32 = 0x7f;

/// The offset of a scalar memory instruction: a number, a register or both. The argument
/// `unsigned` is for gfx9's buffers, whose offset has no sign bit.
pub(super) fn scalar_offset(line: &mut Line<'_>, argument: &str) -> Option<()> {
    let signed = line.signed(Field::offset);
    let offset = if argument == "unsigned" { signed & 0xf_ffff } else { signed };
    let soffset = line.get(Field::soffset);
    let (register, offset) = match line.family() {
        Family::Gfx9 => match (line.is_set(Field::soe), line.is_set(Field::imm)) {
            (false, false) => (Some(line.get(Field::offset) & 0x7f), None),
            (soe, imm) => (soe.then_some(soffset), imm.then_some(offset)),
        },
        Family::Gfx10 | Family::Gfx11 if offset == 0 => (Some(soffset), None),
        _ => ((soffset != line.null()).then_some(soffset), Some(offset)),
    };
    if let Some(register) = register {
        line.text.push(' ');
        line.scalar(register, 1)?;
    }
    let Some(offset) = offset else { return Some(()) };
    let name = if register.is_some() { "offset:" } else { "" };
    put!(line, " {name}{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs())
}

fn has_scalar_address(line: &Line<'_>) -> bool {
    let none = if line.family() == Family::Gfx9 { NO_SADDR } else { line.null() };
    line.get(Field::saddr) != none
}

fn vector_address(line: &mut Line<'_>, count: u32) -> Option<()> {
    if count == 0 {
        put!(line, " off")
    } else {
        let first = line.get(Field::vaddr);
        line.registers(" v", first, count)?;
        line.name_bank(Field::vaddr, first, count, "")
    }
}

/// A 64-bit address, or a 32-bit offset from a scalar one.
pub(super) fn global_address(line: &mut Line<'_>, _: &str) -> Option<()> {
    vector_address(line, if has_scalar_address(line) { 1 } else { 2 })
}

/// The argument `sve` is for GPUs that can add a vector offset to a scalar one.
pub(super) fn scratch_address(line: &mut Line<'_>, argument: &str) -> Option<()> {
    let enabled =
        if argument == "sve" { line.is_set(Field::sve) } else { !has_scalar_address(line) };
    vector_address(line, enabled.into())
}

pub(super) fn buffer_address(line: &mut Line<'_>, _: &str) -> Option<()> {
    vector_address(line, line.get(Field::offen) + line.get(Field::idxen))
}

/// The argument is the kind of memory: `global`, `flat`, `scratch`, or `scratch_or_none` for
/// gfx103x.
pub(super) fn scalar_address(line: &mut Line<'_>, memory: &str) -> Option<()> {
    let code = line.get(Field::saddr);
    if !has_scalar_address(line) || (memory == "scratch_or_none" && code == NO_SADDR) {
        return if memory == "flat" { Some(()) } else { put!(line, " off") };
    }
    line.text.push(' ');
    line.scalar(code, if memory.starts_with("scratch") { 1 } else { 2 })
}

/// The format of a typed buffer access. Format 1 is the default.
pub(super) fn format(line: &mut Line<'_>, _: &str) -> Option<()> {
    let format = line.get(Field::format);
    match line.set.buffer_formats.row(format) {
        _ if format == 1 => Some(()),
        Some(row) => put!(line, " format:[{}]", row.name),
        None => put!(line, " format:{format}"),
    }
}

/// The argument is the kind of access: `load`, `store` or `atomic`.
pub(super) fn temporal_hint(line: &mut Line<'_>, access: &str) -> Option<()> {
    const DEVICE: u32 = 2;
    const SYSTEM: u32 = 3;
    let (hint, scope) = (line.get(Field::th), line.get(Field::scope));
    let (kind, names) = match access {
        "load" => ("LOAD", ["", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""]),
        "store" => ("STORE", ["", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"]),
        _ => {
            let (cached, streamed) = ("CASCADE_RT", "CASCADE_NT");
            ("ATOMIC", ["", "RETURN", "NT", "NT_RETURN", cached, cached, streamed, streamed])
        }
    };
    match (kind, hint) {
        (_, 0) => Some(()),
        ("LOAD", 7) => put!(line, " th:{hint:#x}"),
        ("LOAD" | "STORE", 3) if scope == SYSTEM => put!(line, " th:TH_{kind}_BYPASS"),
        ("ATOMIC", 4..) if scope < DEVICE => put!(line, " th:TH_{kind}_{hint:#x}"),
        _ => put!(line, " th:TH_{kind}_{}", names.get(hint as usize)?),
    }
}

/// The offset of `ds_swizzle_b32`, which says which lane each lane reads.
pub(super) fn swizzle(line: &mut Line<'_>, _: &str) -> Option<()> {
    let offset = line.get(Field::offset);
    let (and, or, xor) = (offset & 31, offset >> 5 & 31, offset >> 10 & 31);
    let (group, only_flips) = (32 - and, and == 31 && or == 0);
    let pattern = match offset {
        0 => return Some(()),
        0xe000.. => format!("FFT,{and}"),
        0xc000.. => format!("ROTATE,{},{or}", xor & 1),
        0x8100.. => return put!(line, " offset:{offset}"),
        0x8000.. => {
            let [a, b, c, d] = [0, 2, 4, 6].map(|low| offset >> low & 3);
            format!("QUAD_PERM,{a},{b},{c},{d}")
        }
        _ if only_flips && xor.is_power_of_two() => format!("SWAP,{xor}"),
        _ if only_flips && xor > 0 && (xor + 1).is_power_of_two() => format!("REVERSE,{}", xor + 1),
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            format!("BROADCAST,{group},{or}")
        }
        _ => {
            // Each bit of the lane's number is cleared, set, preserved or inverted.
            let (from_zeros, from_ones) = (or ^ xor, (and | or) ^ xor);
            let effect = |bit: u32| match (from_zeros >> bit & 1, from_ones >> bit & 1) {
                (0, 0) => '0',
                (1, 1) => '1',
                (0, _) => 'p',
                _ => 'i',
            };
            format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(effect).collect::<String>())
        }
    };
    put!(line, " offset:swizzle({pattern})")
}
