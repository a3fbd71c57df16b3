//! CUs that stand empty at the end of a launch.

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::percent;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "tail",
    title: "CUs stand empty in the last round",
    why: "Workgroups run in rounds. If the last round does not fill the GPU, or some workgroups \
        take much longer than others, the launch lasts while most CUs have nothing to do.",
    rule: "Workgroups queue for room, and the CUs of the traced engines stand empty after their \
        last wave for at least a twentieth of the elapsed time.",
    remedy: "Make the number of workgroups a multiple of what the GPU holds at once, or much larger: \
        change the tile size, split the reduction, or use a persistent kernel that shares the work evenly.",
    triton: Some(
        "Choose `BLOCK_*` sizes for such a grid, split K, or follow the persistent matmul tutorial.",
    ),
    hip: Some(
        "Size the grid as `multiProcessorCount` times what \
        `hipOccupancyMaxActiveBlocksPerMultiprocessor` returns, and loop over the work.",
    ),
    detect,
};

const LEAST_EMPTY_SHARE: f64 = 0.05;

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let tail = kernel
        .whole
        .context
        .tail
        .filter(|t| t.rounds > 1.0 && t.empty_at_end >= LEAST_EMPTY_SHARE)?;
    let unit = kernel.unit();
    Some(Detection {
        share: tail.empty_at_end,
        evidence: format!(
            "The launch takes {:.2} rounds of workgroups, and the last is {} full. A {unit} stands \
            empty for the last {} of the elapsed time, on average.",
            tail.rounds,
            percent(tail.last_round_fill),
            percent(tail.empty_at_end),
        ),
        edits: vec![Edit::NoTail],
        assumption: Some("the same work is spread evenly".into()),
        ..Detection::default()
    })
}
