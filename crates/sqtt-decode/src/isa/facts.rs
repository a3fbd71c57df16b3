//! The facts about one instruction that stitching and wait analysis need.

use super::counters::{self, Feed, Wait};
use crate::target::Family;

/// Which instruction records an instruction can leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Scalar memory.
    Smem,
    /// Scalar ALU.
    Salu,
    /// Vector memory.
    Vmem,
    /// Flat memory.
    Flat,
    /// Local data share.
    Lds,
    /// Vector ALU.
    Valu,
    /// Handled inside the sequencer.
    Immed,
    /// Ray tracing.
    Bvh,
    /// A conditional or unconditional branch.
    Branch,
    /// A call, a return or another write to the program counter.
    Transfer,
    /// gfx9's `s_barrier`, which leaves a message and an immediate.
    Barrier,
    /// gfx950's `v_mfma_scale_*`: two operations that leave one record.
    ScaledMfma,
    /// `v_mov_b64` from gfx12 on, which takes two cycles but is reported with one.
    Mov64,
    /// Leaves no record.
    Silent,
    /// Bytes that are no instruction.
    Undecodable,
}

/// Instructions that stitching treats specially within their class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `s_endpgm*`.
    End,
    /// `s_barrier_signal*`.
    BarrierSignal,
    /// `s_barrier_wait`, which gfx12 may leave out of the trace.
    BarrierWait,
    /// `s_waitcnt*`.
    Waitcnt,
    /// A load other than from scratch. Recovery never skips one.
    Load,
    /// Anything else.
    Other,
}

/// The few operand fields that facts depend on. Each is read only for the instructions named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operands {
    /// `simm16` of a branch, an `s_call_*` or a wait; `wait_exp` of a `v_interp_*`.
    pub immediate: u16,
    /// An `s_waitcnt_*cnt` names a register other than `null`.
    pub count_in_register: bool,
    /// An atomic returns a value (gfx10 and later).
    pub returns: bool,
    /// A `ds_*` instruction addresses GDS.
    pub gds: bool,
}

/// What stitching and wait analysis know about an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    /// Which records it can leave.
    pub class: Class,
    /// What is special about it.
    pub role: Role,
    /// Bytes from its own address to the target of a direct branch or call.
    pub target_offset: Option<i32>,
    /// Whether control can reach the next instruction, at once or after a call returns.
    pub falls_through: bool,
    /// The wait counters that it raises.
    pub feeds: Vec<Feed>,
    /// The counters that it waits for, in the order in which links are reported.
    pub waits: Vec<Wait>,
}

impl Facts {
    /// The facts of bytes that are no instruction.
    pub const UNDECODABLE: Self = Self {
        class: Class::Undecodable,
        role: Role::Other,
        target_offset: None,
        falls_through: false,
        feeds: Vec::new(),
        waits: Vec::new(),
    };

    /// The facts of `mnemonic`, with or without an encoding suffix such as `_e32`.
    pub fn new(family: Family, mnemonic: &str, operands: Operands) -> Self {
        // On a real gfx1100, the scalar ALU reports a wait whose count is in a register.
        let is_scalar = operands.count_in_register
            && mnemonic.starts_with("s_waitcnt_")
            && mnemonic.ends_with("cnt");
        Self {
            class: if is_scalar { Class::Salu } else { class_of(family, mnemonic) },
            role: role_of(mnemonic),
            target_offset: has_direct_target(mnemonic)
                .then(|| 4 + 4 * i32::from(operands.immediate.cast_signed())),
            falls_through: !fits(mnemonic, NEVER_FALL_THROUGH),
            feeds: counters::feeds(family, mnemonic, operands),
            waits: counters::waits(family, mnemonic, operands),
        }
    }
}

/// Whether `mnemonic` fits one of the space-separated `patterns`; `*` may begin or end one.
pub fn fits(mnemonic: &str, patterns: &str) -> bool {
    // Splitting bytes is several times faster than splitting a `str` into pieces this short.
    let mnemonic = mnemonic.as_bytes();
    patterns.as_bytes().split(|&byte| byte == b' ').any(|pattern| match pattern {
        [prefix @ .., b'*'] => mnemonic.starts_with(prefix),
        [b'*', suffix @ ..] => mnemonic.ends_with(suffix),
        _ => !pattern.is_empty() && mnemonic == pattern,
    })
}

const NEVER_FALL_THROUGH: &str =
    "s_endpgm* s_code_end s_branch s_setpc_* s_set_pc_* s_add_pc_* s_rfe_*";

/// The first row that fits applies. A row with a generation applies to that one alone.
const CLASSES: &[(Class, Option<u8>, &str)] = &[
    (Class::ScaledMfma, Some(9), "v_mfma_scale_*"),
    (Class::Mov64, Some(12), "v_mov_b64*"),
    (Class::Valu, None, "v_*"),
    (Class::Branch, None, "s_branch s_cbranch_*"),
    (Class::Transfer, None, "s_call_* s_setpc_* s_swappc_* s_rfe_*"),
    (Class::Transfer, None, "s_set_pc_* s_swap_pc_* s_add_pc_*"),
    (Class::Barrier, Some(9), "s_barrier"),
    (Class::Silent, None, "s_delay_alu s_wait_alu s_set_vgpr_msb buffer_nop"),
    (Class::Immed, None, "s_wait* s_nop s_clause s_setprio s_sendmsg* s_endpgm* s_barrier*"),
    (Class::Immed, None, "s_sleep* s_monitor_sleep s_wakeup* s_ttracedata* s_trap s_sethalt"),
    (Class::Immed, None, "s_setkill s_setvskip s_version s_icache_inv s_incperflevel"),
    (Class::Immed, None, "s_decperflevel s_inst_prefetch s_set_inst_prefetch_distance"),
    (Class::Smem, None, "s_load_* s_store_* s_buffer_* s_scratch_* s_atomic_* s_dcache_*"),
    (Class::Smem, None, "s_prefetch_* s_atc_probe* s_memrealtime s_memtime s_gl1_inv"),
    (Class::Salu, None, "s_*"),
    (Class::Bvh, None, "image_bvh*"),
    (Class::Bvh, Some(12), "ds_bvh*"),
    (Class::Vmem, None, "buffer_* global_* tbuffer_* scratch_* image_* cluster_* tensor_* dds_*"),
    (Class::Flat, None, "flat_*"),
    (Class::Lds, None, "ds_* lds_*"),
];

fn class_of(family: Family, mnemonic: &str) -> Class {
    let applies = |gfxip: Option<u8>| gfxip.is_none_or(|gfxip| gfxip == family.gfxip());
    CLASSES
        .iter()
        .find(|(_, gfxip, patterns)| applies(*gfxip) && fits(mnemonic, patterns))
        .map_or(Class::Silent, |row| row.0)
}

fn role_of(mnemonic: &str) -> Role {
    match mnemonic {
        "s_barrier_wait" => Role::BarrierWait,
        _ if mnemonic.starts_with("s_endpgm") => Role::End,
        _ if mnemonic.starts_with("s_barrier_signal") => Role::BarrierSignal,
        _ if mnemonic.starts_with("s_waitcnt") => Role::Waitcnt,
        _ if mnemonic.contains("_load_") && !mnemonic.contains("scratch_") => Role::Load,
        _ => Role::Other,
    }
}

fn has_direct_target(mnemonic: &str) -> bool {
    fits(mnemonic, "s_branch s_cbranch_* s_call_*")
        && !fits(mnemonic, "s_cbranch_g_fork s_cbranch_join")
}
