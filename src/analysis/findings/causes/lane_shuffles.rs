//! Values that move between lanes through the LDS hardware.

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::percent;
use crate::code::InstructionId;
use crate::isa::Operation;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "lane-shuffles",
    title: "Waves wait for shuffles through LDS",
    why: "`ds_bpermute`, `ds_permute` and `ds_swizzle` take the latency of an LDS access. In a \
        reduction each step needs the last, so those latencies add up.",
    rule: "Waits that end on these instructions cost time.",
    remedy: "Use DPP or `v_permlane*` for fixed patterns, which stay within the VALU, or run \
        several independent reductions side by side.",
    triton: Some(
        "Reduce once after the loop instead of in each iteration, and look for layout conversions \
        (`convert_layout`) in the TTGIR.",
    ),
    hip: Some(
        "`__shfl` and its variants become `ds_bpermute`. rocPRIM's `warp_reduce` and \
        `__builtin_amdgcn_update_dpp` use DPP.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let claim = waits.claim_if(|wait| wait.access.operation == Operation::Shuffle);
    let shuffles =
        claim.retired(|id| kernel.access(id).is_some_and(|a| a.operation == Operation::Shuffle));
    let by_valu = |&id: &InstructionId| {
        let operands: Vec<_> =
            kernel.program[id].text().split([' ', ',']).filter(|w| w.starts_with('v')).collect();
        let text = format!("v_mov_b32 {}, {}", operands.first()?, operands.last()?);
        Some(Edit::Replace { address: kernel.address(id), text })
    };
    Some(Detection {
        share: kernel.delay_cost(claim.cycles()),
        evidence: format!(
            "Shuffles through LDS: {}. Waiting for them is {} of the critical path.",
            kernel.frequency(&shuffles),
            percent(kernel.path_share(claim.cycles())),
        ),
        edits: shuffles.iter().filter_map(by_valu).collect(),
        assumption: Some("each becomes one VALU instruction".into()),
        instructions: kernel.costliest_first(shuffles),
        doubt: None,
    })
}
