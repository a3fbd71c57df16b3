//! Short waves that spend their life waiting for their stores.

use crate::analysis::CycleClass::{Exit, IssueVmem, WaitVmem};
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::{per, percent};
use crate::isa::Operation;
use sqtt_simulate::{Edit, Resource};

pub(super) const CAUSE: Cause = Cause {
    id: "draining-stores",
    title: "Waves hold their slots while their stores drain",
    why: "A wave keeps its slot until its last store is done. If waves are short, much of each \
        slot's time goes to that wait while further workgroups queue.",
    rule: "The time after `s_endpgm` is at least a fifth of the critical path and more than the \
        waits for loads, the kernel stores, and workgroups queue for room.",
    remedy: "Give each wave more work, so that its stores drain while it computes the next part.",
    triton: Some("Use a larger `BLOCK_SIZE`, or loop over several blocks in each program."),
    hip: Some("Launch fewer workgroups, and use a grid-stride loop."),
    detect,
};

const LEAST_EXIT_SHARE: f64 = 0.2;

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let is_store =
        |id| kernel.access(id).is_some_and(|a| a.is_vector() && a.operation != Operation::Load);
    let (stores, cycles) = (kernel.executed(|id, _| is_store(id)), kernel.path.cycles[Exit]);
    let may_store = !stores.is_empty() || !kernel.has_code() && kernel.totals.cycles[IssueVmem] > 0;
    // If loads take longer, their cause has the same remedy.
    let is_largest =
        cycles > kernel.path.cycles[WaitVmem] && kernel.path_share(cycles) >= LEAST_EXIT_SHARE;
    if !may_store || !is_largest || !kernel.streams_by_workgroup() {
        return None;
    }
    Some(Detection {
        share: kernel.delay_cost(cycles),
        evidence: format!(
            "A workgroup lives for {} cycles, and the last {} of them, {}, follow its last instruction.",
            per(kernel.path.cycles.total(), kernel.totals.workgroups),
            per(cycles, kernel.totals.workgroups),
            percent(kernel.path_share(cycles)),
        ),
        doubt: Some(
            "Stores also drain slowly if memory is saturated, and longer waves then gain nothing. \
            The rate that the counter `WRITE_SIZE` gives, against the GPU's peak, decides."
                .into(),
        ),
        edits: vec![Edit::Scale { resource: Resource::Latency, factor: 0.5 }],
        assumption: Some("twice the work in each wave acts like half the latency".into()),
        instructions: stores,
    })
}
