//! A memory system that cannot take requests any faster.

use crate::analysis::CycleClass::{IssueVmem, StallVmem, WaitOther, WaitVmem};
use crate::analysis::findings::blocked_waits::{Blockage, BlockedWait, BlockedWaits};
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::{Leg, legs};
use crate::analysis::memory::Bytes;
use crate::analysis::summary::Limiter;
use crate::analysis::wording::{number, percent};
use sqtt_simulate::{Edit, Resource};

pub(super) const CAUSE: Cause = Cause {
    id: "memory-saturated",
    title: "The memory system is saturated",
    why: "Once the queues to memory are full, further loads only wait in line: they stall at issue, \
        and their latency grows with the bytes in flight.",
    rule: "Stalls at the issue of vector-memory instructions, each wave's first apart, \
        are at least a tenth of the critical \
        path, and at least a third of its time on vector memory. Or a tenth of the path is waits for \
        loads that take over 2,000 cycles, although they are issued more than an iteration ahead or \
        every wave slot is in use.",
    remedy: "Move fewer bytes: use larger tiles or narrower types, fuse kernels, and order \
        workgroups so that neighbours share cache lines. Issuing the accesses earlier will not help.",
    triton: Some(
        "Use larger `BLOCK_*` sizes, and group program ids so that tiles which share data run \
        together, as `GROUP_SIZE_M` does in the matrix multiplication tutorial.",
    ),
    hip: Some(
        "Stage reused data in `__shared__` memory, and let neighbouring threads read \
        neighbouring addresses.",
    ),
    detect,
};

/// Of the vector-memory pipe's rate. It is well below a CU's share of DRAM on every GPU.
const LEAST_RATE: f64 = 1.0 / 32.0;
const LEAST_SHARE: f64 = 0.1;
/// About three times a trip to DRAM on an idle GPU.
const QUEUED_LATENCY: u64 = 2000;

/// The critical path's stalls at issue, if they are a sign. A wave's first access does not count,
/// since a cold start holds that access up too.
fn stalls_at_issue(kernel: &Kernel<'_>) -> Option<u64> {
    let first_stall = |leg: &Leg<'_>| {
        let first = leg.wave.steps.iter().find(|step| step.kind() == IssueVmem);
        first.map_or(0, |step| leg.overlap(&(step.begin..step.issued())))
    };
    let cycles = &kernel.path.cycles;
    if kernel.path_share(cycles[StallVmem]) < LEAST_SHARE {
        return None;
    }
    let cold: u64 = kernel.sample.iter().flat_map(legs).map(|leg| first_stall(&leg)).sum();
    // Without code, any wait may be for memory.
    let (stalled, waiting) =
        (cycles[StallVmem].saturating_sub(cold), cycles.of(&[WaitVmem, WaitOther]));
    (kernel.path_share(stalled) >= LEAST_SHARE && 2 * stalled >= waiting).then_some(stalled)
}

/// The costliest wait whose loads take very long although much is in flight.
fn queued_wait<'w, 'a>(
    kernel: &Kernel<'_>,
    waits: &'w BlockedWaits<'a>,
) -> Option<&'w BlockedWait<'a>> {
    let is_full = kernel.streams_by_workgroup() && kernel.whole.limited_by == Some(Limiter::Slots);
    let mut queued = waits.iter().filter(|wait| {
        wait.access.is_vector()
            && wait.median_of(Blockage::latency) >= QUEUED_LATENCY
            && (is_full || wait.usually(|one| one.is_ahead().then_some(())).is_some())
    });
    let cycles = queued.clone().map(|wait| wait.cycles).sum();
    queued.next().filter(|_| kernel.path_share(cycles) >= LEAST_SHARE)
}

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let stalled = kernel.path.cycles[StallVmem];
    let rows = || kernel.totals.instructions.iter();
    let (mut evidence, doubt, instructions) = if let Some(stalled) = stalls_at_issue(kernel) {
        let stalling = rows().map(|row| row.0).filter(|&id| kernel.on_path(id)[StallVmem] > 0);
        let share = percent(kernel.path_share(stalled));
        (
            format!(
                "Stalls at the issue of vector-memory instructions are {share} of the critical path."
            ),
            "Accesses that are not coalesced stall in the same way. If the counters `FETCH_SIZE` \
            and `WRITE_SIZE` give a rate far below the GPU's peak, look at the addresses instead.",
            kernel.costliest_first(stalling.collect()),
        )
    } else {
        let worst = queued_wait(kernel, waits)?;
        let evidence = format!(
            "{} takes {} cycles, with much in flight already, and waiting for it is {} of the \
            critical path.",
            kernel.name(worst.last),
            number(worst.median_of(Blockage::latency)),
            percent(kernel.path_share(worst.cycles)),
        );
        let doubt = "The memory may only be far away or miss the TLB, and still more in flight \
            would then help (`too-little-in-flight`). The rate that the counter `FETCH_SIZE` \
            gives, against the GPU's peak, decides.";
        (evidence, doubt, vec![worst.last, worst.wait])
    };
    waits.is_memory_saturated = true;
    if kernel.has_code() {
        let accesses = rows().filter_map(|(id, row)| Some((kernel.access(id)?, row.hits)));
        let bytes = Bytes::of(accesses, &kernel.rates, kernel.totals.cycles.total());
        let rate = (bytes.loaded + bytes.stored) * kernel.sharing.waves_per_cu;
        evidence += &format!(" A CU asks for {rate:.1} bytes per cycle, if all lanes are active.");
        if rate < LEAST_RATE * f64::from(kernel.timer.target().vector_bytes_per_cycle) {
            evidence += " That is too little to fill memory, unless the accesses are scattered.";
            waits.is_memory_saturated = false;
        }
    }
    Some(Detection {
        share: kernel.delay_cost(stalled + waits.claim_if(|wait| wait.access.is_vector()).cycles()),
        evidence,
        doubt: Some(doubt.into()),
        edits: vec![Edit::Scale { resource: Resource::Bandwidth, factor: 1.25 }],
        assumption: Some("a fifth of the bytes go".into()),
        instructions,
    })
}
