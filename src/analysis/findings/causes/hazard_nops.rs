//! Nops that wait out a hazard.

use crate::analysis::CycleClass::{IssueValu, Nop};
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::percent;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "hazard-nops",
    title: "Nops wait out hazards",
    why: "The hardware does not check some dependences, such as reading a matrix result or a lane \
        that was just written. The compiler fills the required distance with nops if it has no \
        other instruction to put there.",
    rule: "`s_nop` and `v_nop` cost time that other waves do not fill.",
    remedy: "Put independent work between each producer and its user: alternate between two \
        accumulators, and use a matrix result only after the next matrix instruction has started.",
    triton: Some(
        "A larger tile for each wave, or `tl.range(..., loop_unroll_factor=2)`, gives the \
        scheduler independent work.",
    ),
    hip: Some(
        "Unroll by two with separate accumulators, and loosen any \
        `__builtin_amdgcn_sched_barrier` around these lines.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let nops = kernel.executed(|id, _| kernel.is(id, "s_nop v_nop*"));
    // The gap after a nop, and a barrier's time that RDNA reports in one, are not the nop's.
    let own = |&id: &_| kernel.on_path(id).of(&[Nop, IssueValu]);
    let cycles = nops.iter().map(own).sum();
    Some(Detection {
        share: kernel.delay_cost(cycles),
        evidence: format!(
            "Nops: {}. They are {} of the critical path.",
            kernel.frequency(&nops),
            percent(kernel.path_share(cycles))
        ),
        edits: vec![Edit::Remove(addresses(kernel.program, &kernel.in_hot_loops(&nops)))],
        assumption: Some("useful work takes the place of each nop".into()),
        instructions: kernel.costliest_first(nops),
        doubt: None,
    })
}
