//! The immediates of scalar control instructions.

use crate::isa::builtin::field::Field;
use crate::isa::builtin::line::{Line, put};
use crate::target::Family;

/// The `width` bits of `value` from bit `low`.
fn bits(value: u32, low: u32, width: u32) -> u32 {
    value >> low & ((1 << width) - 1)
}

/// Prints each (name, count, top) whose count is below its top, or all if none is.
fn counts(line: &mut Line<'_>, counts: &[(&str, u32, u32)]) -> Option<()> {
    let waits_for_none = counts.iter().all(|(_, count, top)| count == top);
    let mut shown = counts.iter().filter(|(_, count, top)| waits_for_none || count != top);
    shown.try_for_each(|(name, count, _)| put!(line, " {name}({count})"))
}

pub(super) fn waitcnt(line: &mut Line<'_>, _: &str) -> Option<()> {
    let value = line.get(Field::simm16);
    let split_vm = bits(value, 14, 2) << 4 | bits(value, 0, 4);
    let (vm, exp, lgkm, lgkm_top) = match line.family() {
        Family::Gfx9 => (split_vm, bits(value, 4, 3), bits(value, 8, 4), 15),
        Family::Gfx10 => (split_vm, bits(value, 4, 3), bits(value, 8, 6), 63),
        _ => (bits(value, 10, 6), bits(value, 0, 3), bits(value, 4, 6), 63),
    };
    counts(line, &[("vmcnt", vm, 63), ("expcnt", exp, 7), ("lgkmcnt", lgkm, lgkm_top)])
}

/// The argument `hold` is for GPUs that have `depctr_hold_cnt`.
pub(super) fn depctr(line: &mut Line<'_>, argument: &str) -> Option<()> {
    const COUNTERS: [(&str, u32, u32); 7] = [
        ("depctr_hold_cnt", 7, 1),
        ("depctr_sa_sdst", 0, 1),
        ("depctr_va_vdst", 12, 4),
        ("depctr_va_sdst", 9, 3),
        ("depctr_va_ssrc", 8, 1),
        ("depctr_va_vcc", 1, 1),
        ("depctr_vm_vsrc", 2, 3),
    ];
    let value = line.get(Field::simm16);
    let (first, unused) = if argument == "hold" { (0, 0x60) } else { (1, 0xe0) };
    if value & unused != 0 {
        return put!(line, " {value:#x}");
    }
    let all = COUNTERS.map(|(name, low, width)| (name, bits(value, low, width), (1 << width) - 1));
    counts(line, &all[first..])
}

pub(super) fn delay(line: &mut Line<'_>, _: &str) -> Option<()> {
    const CAUSES: &str = "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 \
        TRANS32_DEP_2 TRANS32_DEP_3 FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3";
    const SKIPS: &str = "SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4";
    let value = line.get(Field::simm16);
    if bits(value, 0, 11) == 0 {
        return put!(line, " 0");
    }
    let parts = [
        ("instid0", bits(value, 0, 4), CAUSES, "instid"),
        ("instskip", bits(value, 4, 3), SKIPS, "instskip"),
        ("instid1", bits(value, 7, 4), CAUSES, "instid"),
    ];
    let mut separator = " ";
    for (part, number, names, kind) in parts.into_iter().filter(|part| part.1 != 0) {
        match names.split(' ').nth(number as usize) {
            Some(name) => put!(line, "{separator}{part}({name})"),
            None => put!(line, "{separator}{part}(/* invalid {kind} value */)"),
        }?;
        separator = " | ";
    }
    Some(())
}

pub(super) fn hwreg(line: &mut Line<'_>, _: &str) -> Option<()> {
    let value = line.get(Field::simm16);
    let (id, offset, width) = (bits(value, 0, 6), bits(value, 6, 5), bits(value, 11, 5) + 1);
    match line.set.hardware_registers.row(id) {
        Some(row) => put!(line, " hwreg({}", row.name),
        None => put!(line, " hwreg({id}"),
    }?;
    if (offset, width) == (0, 32) { put!(line, ")") } else { put!(line, ", {offset}, {width})") }
}

/// The argument is the field that holds the message.
pub(super) fn sendmsg(line: &mut Line<'_>, field: &str) -> Option<()> {
    const GS_OPERATIONS: [&str; 4] = ["GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT"];
    let value = line.get(Field::named(field)?);
    let (id, operation, stream) = match line.family() {
        Family::Gfx9 | Family::Gfx10 => (bits(value, 0, 4), bits(value, 4, 3), bits(value, 8, 2)),
        _ => (bits(value, 0, 8), 0, 0),
    };
    match (line.set.messages.row(id).map(|row| row.name), operation, stream) {
        (Some(name @ ("MSG_GS" | "MSG_GS_DONE")), 1..=3, _) => {
            put!(line, " sendmsg({name}, {}, {stream})", GS_OPERATIONS[operation as usize])
        }
        (Some(name @ "MSG_GS_DONE"), 0, 0) => put!(line, " sendmsg({name}, {})", GS_OPERATIONS[0]),
        (Some(name @ "MSG_SYSMSG"), 1 | 2 | 4, 0) => {
            let operations = ["ECC_ERR_INTERRUPT", "REG_RD", "TTRACE_PC"];
            put!(line, " sendmsg({name}, SYSMSG_OP_{})", operations[operation.ilog2() as usize])
        }
        (Some(name), 0, 0) if !matches!(name, "MSG_GS" | "MSG_SYSMSG") => {
            put!(line, " sendmsg({name})")
        }
        _ if value == id | operation << 4 | stream << 8 => {
            put!(line, " sendmsg({id}, {operation}, {stream})")
        }
        _ => put!(line, " {value}"),
    }
}

/// The argument is the field that holds the modes.
pub(super) fn gpr_idx(line: &mut Line<'_>, field: &str) -> Option<()> {
    let value = line.get(Field::named(field)?);
    if value > 15 {
        return put!(line, " {value:#x}");
    }
    let modes = (0..).zip(["SRC0", "SRC1", "SRC2", "DST"]).filter(|(bit, _)| value >> bit & 1 != 0);
    put!(line, " gpr_idx({})", modes.map(|mode| mode.1).collect::<Vec<_>>().join(","))
}

pub(super) fn version(line: &mut Line<'_>, _: &str) -> Option<()> {
    let value = line.get(Field::simm16);
    if bits(value, 8, 5) != 0 {
        return put!(line, " {value:#x}");
    }
    let mut text = match bits(value, 0, 8) {
        0 => "UC_VERSION_GFX7".to_owned(),
        4 => "UC_VERSION_GFX10".to_owned(),
        6 => "UC_VERSION_GFX11".to_owned(),
        9 => "UC_VERSION_GFX12".to_owned(),
        other => other.to_string(),
    };
    for (_, flag) in (13..).zip(["W64", "W32", "MDP"]).filter(|(bit, _)| value >> bit & 1 != 0) {
        let left = if text.contains('|') { format!("({text})") } else { text };
        text = format!("{left}|UC_VERSION_{flag}_BIT");
    }
    put!(line, " {text}")
}

/// The immediate of `s_endpgm`, which is left out when it is 0.
pub(super) fn end_code(line: &mut Line<'_>, _: &str) -> Option<()> {
    match line.get(Field::simm16) {
        0 => Some(()),
        code => put!(line, " {code}"),
    }
}
