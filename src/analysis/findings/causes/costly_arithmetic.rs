//! Arithmetic that has cheaper forms.

use crate::analysis::CycleClass::IssueValu;
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::Pipe;
use crate::analysis::wording::percent;
use crate::code::InstructionId;
use crate::lean::Order;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "costly-arithmetic",
    title: "Costly arithmetic fills the VALU",
    why: "An exact division is a sequence of about ten instructions. Transcendentals, 32-bit and \
        64-bit integer multiplies and, on most GPUs, fp64 take several times as long as an add.",
    rule: "The VALU is the busiest pipe and at work for half of the time, and one of these kinds \
        of instruction is at least a tenth of its work.",
    remedy: "Multiply by a reciprocal that is computed once, use approximate or 32-bit forms where \
        they are exact enough, and advance addresses by adding instead of multiplying.",
    triton: Some(
        "Use `tl.exp2` with the factor folded in, make divisors `tl.constexpr`, keep \
        offsets in 32 bits, and advance pointers with `+=`.",
    ),
    hip: Some(
        "Use `__fdividef`, `__expf` and their kin, 32-bit indices, and `1.0f` where `1.0` \
        would turn an expression into fp64.",
    ),
    detect,
};

/// The first kind that fits applies. Each has a name and mnemonics; fp64 is told by its suffix.
const KINDS: &[(&str, &str)] = &[
    ("fp64 instructions", ""),
    ("Division sequences", "v_div_* v_rcp_iflag_*"),
    ("Transcendentals", "v_rcp_* v_rsq_* v_sqrt_* v_exp_* v_log_* v_sin_* v_cos_* v_tanh_*"),
    (
        "Wide integer multiplies",
        "v_mul_lo_u32* v_mul_hi_u32 v_mul_hi_i32 v_mad_u64_* v_mad_i64_* v_mad_co_* v_mul_u64*",
    ),
];
const LEAST_BUSY: f64 = 0.5;
const LEAST_PART: f64 = 0.1;

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let (pipe, busy) = kernel.busiest();
    if pipe != Pipe::Valu || busy < LEAST_BUSY {
        return None;
    }
    let kind_of = |id: InstructionId| {
        let is_valu = kernel.totals.instructions.get(id)?.kind == Some(IssueValu);
        let is_fp64 = kernel.program[id].mnemonic().contains("_f64");
        KINDS.iter().position(|kind| is_valu && (is_fp64 || kernel.is(id, kind.1)))
    };
    let kinds = KINDS.iter().enumerate().map(|(kind, (name, _))| {
        let ids = kernel.executed(|id, _| kind_of(id) == Some(kind));
        (kernel.part_of_pipe(&ids, pipe), name, ids)
    });
    let mut kinds: Vec<_> = kinds.filter(|kind| kind.0 >= LEAST_PART).collect();
    kinds.order_by(|a, b| b.0.total_cmp(&a.0));
    let all: Vec<_> = kinds.iter().flat_map(|kind| kind.2.iter().copied()).collect();
    let sentences = kinds.iter().map(|(part, name, ids)| {
        format!(" {name}, {}, are {} of its work.", kernel.frequency(ids), percent(*part))
    });
    let half: Vec<_> = all.iter().copied().step_by(2).collect();
    Some(Detection {
        share: kernel.work_cost(&all).min(busy * kernel.part_of_pipe(&all, pipe)),
        evidence: format!(
            "The VALU is busy for {} of the time.{}",
            percent(busy),
            String::from_iter(sentences)
        ),
        edits: vec![Edit::Remove(addresses(kernel.program, &half))],
        assumption: Some("half of these instructions go".into()),
        instructions: kernel.costliest_first(all),
        doubt: None,
    })
}
