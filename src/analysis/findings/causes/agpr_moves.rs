//! Copies between AGPRs and VGPRs within a loop.

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::percent;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "agpr-moves",
    title: "Accumulators are moved to and from AGPRs in a loop",
    why: "Only matrix and memory instructions can use AGPRs. Any other work on an accumulator needs \
        a copy there and back, and the compiler also parks VGPRs in AGPRs when it runs out.",
    rule: "`v_accvgpr_*` instructions within a loop cost time.",
    remedy: "Leave accumulators untouched within the loop, and scale or convert them after it. If \
        they must change in each iteration, keep them in VGPRs.",
    triton: Some(
        "Pass the accumulator to `tl.dot(a, b, acc)`. With `waves_per_eu=2` a wave has at most \
        256 registers, and LLVM then keeps accumulators in VGPRs.",
    ),
    hip: Some(
        "Avoid branches around matrix instructions. From LLVM 21, `-mllvm -amdgpu-mfma-vgpr-form` \
        keeps accumulators in VGPRs.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let moves =
        kernel.executed(|id, _| kernel.is(id, "v_accvgpr_*") && kernel.loop_around(id).is_some());
    let share = kernel.work_cost(&moves);
    Some(Detection {
        share,
        evidence: format!(
            "Moves: {}. They take up to {} of the time.",
            kernel.frequency(&moves),
            percent(share)
        ),
        edits: vec![Edit::Remove(addresses(kernel.program, &moves))],
        instructions: kernel.costliest_first(moves),
        ..Detection::default()
    })
}
