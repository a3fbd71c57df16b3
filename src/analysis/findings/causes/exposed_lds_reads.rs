//! LDS reads with nothing to overlap.

use crate::analysis::CycleClass::StallLds;
use crate::analysis::findings::blocked_waits::{Blockage, BlockedWaits};
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::{number, percent};
use crate::isa::{Access, Operation, Space};
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "exposed-lds-reads",
    title: "LDS is read just before its use, or in bursts",
    why: "An LDS read takes some tens of cycles, and many in a row fill the queue and stall. Both \
        cost time only while no other wave has work for the SIMD.",
    rule: "In a loop, waits that end on LDS reads, and stalls at those reads, cost time, \
        memory is not saturated, and no wait is for a spill.",
    remedy: "Read the operands of the next step into spare registers while this step computes, and \
        spread the reads between the matrix instructions.",
    triton: Some(
        "The compiler places these reads. Lower `waves_per_eu` to leave it registers for reading \
        ahead, or write the order yourself in Gluon.",
    ),
    hip: Some(
        "Keep two sets of fragments in registers, and interleave with \
        `__builtin_amdgcn_sched_group_barrier`.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let is_read =
        |access: Access| (access.space, access.operation) == (Space::Lds, Operation::Load);
    let claim =
        waits.claim_if(|wait| is_read(wait.access) && kernel.loop_around(wait.last).is_some());
    // Saved time would go to the next stall for memory, and reading ahead takes spare registers.
    let (worst, ()) =
        claim.0.first().filter(|_| !waits.is_memory_saturated && !waits.has_spills)?;
    let of_loop = kernel.loop_around(worst.last);
    let reads = kernel.executed(|id, _| {
        kernel.access(id).is_some_and(is_read) && kernel.loop_around(id) == of_loop
    });
    let stalled: u64 = reads.iter().map(|&id| kernel.on_path(id)[StallLds]).sum();
    Some(Detection {
        share: kernel.delay_cost(claim.cycles() + stalled),
        evidence: format!(
            "Waits for LDS reads are {} of the critical path, and stalls at them {}. The worst \
            wait, {}, comes {} cycles after its read and blocks for {}.",
            percent(kernel.path_share(claim.cycles())),
            percent(kernel.path_share(stalled)),
            kernel.name(worst.wait),
            number(worst.median_of(Blockage::lead)),
            number(worst.median_of(Blockage::cycles)),
        ),
        edits: vec![Edit::Earlier { addresses: addresses(kernel.program, &reads), iterations: 1 }],
        assumption: Some("there are registers to read ahead into".into()),
        instructions: claim.without_trifles().instructions(),
        doubt: None,
    })
}
