//! Atomic operations that hold waves up.

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, thinned};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::percent;
use crate::isa::Operation;

pub(super) const CAUSE: Cause = Cause {
    id: "atomics",
    title: "Waves wait for atomics",
    why: "A global atomic is done beyond the CU's own cache, and atomics on one address are done \
        one after another, in LDS too.",
    rule: "Atomic instructions, and the waits that end on them, cost time.",
    remedy: "Reduce within the wave or the workgroup first, and let one lane do one atomic. Do not \
        use an atomic's result unless you need it, and ask for the weakest ordering that is correct.",
    triton: Some(
        "Call `tl.sum` before `tl.atomic_add`, and pass `sem=\"relaxed\"` if nothing is ordered \
        by the atomic.",
    ),
    hip: Some(
        "Reduce with `__shfl_down` or in `__shared__` memory before `atomicAdd`. If a float \
        atomic became a compare-and-swap loop, see whether `-munsafe-fp-atomics` is safe for you.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let atomics = kernel
        .executed(|id, _| kernel.access(id).is_some_and(|a| a.operation == Operation::Atomic));
    let claim = waits.claim_if(|wait| wait.access.operation == Operation::Atomic);
    let cycles = claim.cycles() + atomics.iter().map(|&id| kernel.on_path(id).total()).sum::<u64>();
    Some(Detection {
        share: kernel.delay_cost(cycles).max(kernel.work_cost(&atomics)),
        evidence: format!(
            "Atomics: {}. Issuing them and waiting for them is {} of the critical path.",
            kernel.frequency(&atomics),
            percent(kernel.path_share(cycles)),
        ),
        edits: thinned(kernel.program, &atomics, 0.0),
        assumption: Some("nearly all of these atomics go".into()),
        instructions: claim
            .waits()
            .map(|wait| wait.last)
            .chain(kernel.costliest_first(atomics))
            .collect(),
        doubt: None,
    })
}
