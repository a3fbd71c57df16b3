//! Loads that are issued promptly, but too few to cover their latency.

use crate::analysis::findings::blocked_waits::{Blockage, BlockedWait, BlockedWaits};
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::{LoadSums, Measurement};
use crate::analysis::memory::bytes_in_flight;
use crate::analysis::wording::{mean, number, percent};
use crate::isa::{Access, Operation, Space};
use sqtt_simulate::{Edit, Resource};

pub(super) const CAUSE: Cause = Cause {
    id: "too-little-in-flight",
    title: "Too few bytes are in flight",
    why: "A CU receives the bytes that it has in flight once in each latency. If loads are issued \
        promptly and the wave still waits, only more bytes in flight make it faster.",
    rule: "Waits block on loads that are neither late nor stalled at issue, in a loop, or in a \
        kernel without a main loop whose workgroups queue for room.",
    remedy: "Prefetch one more iteration ahead, or load more for each wave with larger tiles.",
    triton: Some(
        "Raise `num_stages`, if LDS has room, or the `BLOCK_*` sizes. The kernel's `num_stages` \
        pipelines only loads that feed `tl.dot`; for others use `tl.range(..., num_stages=N)`.",
    ),
    hip: Some(
        "Add a buffer, and load the next tile before you use this one. Without a loop, give each \
        thread several elements, and load them all before the first use.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let is_load = |access: Access| access.is_vector() && access.operation == Operation::Load;
    let in_loops = waits.claim_if(|wait| {
        is_load(wait.access)
            && kernel.loop_around(wait.wait).and(kernel.loop_around(wait.last)).is_some()
    });
    let elsewhere = waits.claim_if(|wait| is_load(wait.access) && kernel.streams_by_workgroup());
    let repeats = in_loops.cycles() >= elsewhere.cycles();
    let claim = if repeats { in_loops } else { elsewhere };
    let (worst, ()) = claim.0.first()?;

    let in_flight = bytes_in_flight(
        kernel.program,
        &LoadSums::of(kernel.timer, kernel.sample),
        &kernel.rates,
        &kernel.totals,
    );
    let is_ahead = worst.usually(|one| one.is_ahead().then_some(())).is_some();
    let doubt = "Much is in flight already, so the memory system may be saturated instead \
        (`memory-saturated`). The rate that the counter `FETCH_SIZE` gives, against the GPU's \
        peak, decides.";
    // Every load of the loop must move, or the wait would end on the next one instead.
    let of_loop = kernel.loop_around(worst.last);
    let loads = kernel.executed(|id, _| {
        let is_data = |access: Access| is_load(access) && access.space != Space::Scratch;
        kernel.access(id).is_some_and(is_data) && kernel.loop_around(id) == of_loop
    });
    let is_alone = |wait: &&BlockedWait<'_>| {
        wait.retired().len() == 1
            && 8 * wait.median_of(Blockage::lead) < wait.median_of(Blockage::cycles)
    };
    let serial = match claim.waits().filter(is_alone).count() {
        0 | 1 => String::new(),
        count => {
            format!(" {count} loads each have a wait of their own at once: issue them together.")
        }
    };
    let (edit, assumption) = match repeats {
        true => (
            Edit::Earlier { addresses: addresses(kernel.program, &loads), iterations: 1 },
            "there is room for one more buffer",
        ),
        false => (
            Edit::Scale { resource: Resource::Latency, factor: 0.5 },
            "twice the bytes in flight act like half the latency",
        ),
    };
    Some(Detection {
        share: kernel.delay_cost(claim.cycles()),
        evidence: format!(
            "Waits for promptly issued loads are {} of the critical path. {} takes {} cycles, but \
            {} needs it after {}. A CU has at most {} bytes in flight on average.{serial}",
            percent(kernel.path_share(claim.cycles())),
            kernel.name(worst.last),
            number(worst.median_of(Blockage::latency)),
            kernel.name(worst.wait),
            number(worst.median_of(Blockage::lead)),
            mean(in_flight * kernel.sharing.waves_per_cu),
        ),
        doubt: (is_ahead || !repeats).then(|| doubt.into()),
        edits: vec![edit],
        assumption: Some(assumption.into()),
        instructions: claim.without_trifles().instructions(),
    })
}
