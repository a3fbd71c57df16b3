//! One wave that does more than the others before a barrier.

use std::collections::BTreeMap;

use crate::analysis::CycleClass;
use crate::analysis::cycle_classes::ratio;
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, thinned};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::{Arrival, ByInstruction, releases};
use crate::analysis::wording::{per, percent, percent_of};
use crate::code::InstructionId;

pub(super) const CAUSE: Cause = Cause {
    id: "barrier-imbalance",
    title: "One wave does more work before a barrier",
    why: "A barrier holds every wave of a workgroup until the last arrives, so work that only one \
        wave does costs as much as if all did it.",
    rule: "The same wave of a workgroup arrives last at three of four releases, and has issued for \
        at least a quarter longer than the other waves since the barrier before. A wave that is \
        last only because it waited or queued longer does not count: that time belongs to another cause.",
    remedy: "Spread that work over the waves, move it to where the others are busy too, or drop the \
        barrier if the others do not need its result.",
    triton: Some("Choose block sizes that divide evenly among `num_warps`."),
    hip: Some(
        "Look for work under `if (threadIdx.x < n)` before `__syncthreads()`, and let all \
        waves stride over that work.",
    ),
    detect,
};

/// The releases of one barrier at which one wave of the workgroup was last.
#[derive(Default)]
struct Lateness {
    releases: u64,
    /// The issue cycles of that wave, and the mean of the others', since the barrier before.
    own_work: u64,
    usual_work: u64,
    /// The cycles by which it came after the others' mean.
    cycles: u64,
    /// By instruction, its executions times the number of other waves, less theirs.
    extra: ByInstruction<i64>,
    waves: usize,
}

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let mut barriers: BTreeMap<Option<InstructionId>, BTreeMap<usize, Lateness>> = BTreeMap::new();
    for arrivals in kernel.sample.iter().flat_map(releases) {
        // Waves that take turns on purpose meet at different barriers, and do different work.
        let id = |arrival: &Arrival<'_>| arrival.wave.steps[arrival.visit.execution].id;
        if let Some((last, others @ [_, ..])) = arrivals.split_last()
            && others.iter().all(|other| id(other) == id(last))
        {
            barriers.entry(id(last)).or_default().entry(last.member).or_default().add(last, others);
        }
    }
    let unequal = barriers.into_iter().filter_map(|(id, by_member)| {
        let all: u64 = by_member.values().map(|late| late.releases).sum();
        let (member, late) = by_member.into_iter().max_by_key(|row| row.1.releases)?;
        let is_unequal = 4 * late.releases >= 3 * all && 4 * late.own_work >= 5 * late.usual_work;
        is_unequal
            .then(|| (late.cycles.min(late.own_work - late.usual_work), id, member, all, late))
    });
    let (cycles, barrier, member, all, late) = unequal.max_by_key(|row| row.0)?;
    let extra = late.extra.iter().filter(|row| *row.1 > 0).map(|row| row.0);
    let extra: Vec<_> =
        extra.filter(|&id| !kernel.is(id, "s_branch s_cbranch_* s_wait*")).collect();
    Some(Detection {
        share: kernel.delay_cost(cycles),
        evidence: format!(
            "At {}, the workgroup's wave {member} is last in {} of the releases, by {} cycles. It \
            issues for {} cycles before that barrier, and the others for {}. The difference is {} \
            of the critical path.",
            barrier.map_or("the barriers".into(), |id| kernel.name(id)),
            percent_of(late.releases, all),
            per(late.cycles, late.releases),
            per(late.own_work, late.releases),
            per(late.usual_work, late.releases),
            percent(kernel.path_share(cycles)),
        ),
        edits: thinned(kernel.program, &extra, ratio(1, late.waves as u64)),
        assumption: Some("the extra work is spread evenly".into()),
        instructions: barrier.into_iter().chain(kernel.costliest_first(extra)).collect(),
        doubt: None,
    })
}

impl Lateness {
    fn add(&mut self, last: &Arrival<'_>, others: &[Arrival<'_>]) {
        let count = others.len() as u64;
        let ahead = others.iter().map(|other| (last.visit.arrival - other.visit.arrival) as u64);
        let (own, usual) = (work(last), others.iter().map(work).sum::<u64>() / count);
        self.releases += 1;
        self.cycles += ahead.sum::<u64>() / count;
        (self.own_work, self.usual_work) = (self.own_work + own, self.usual_work + usual);
        self.waves = others.len() + 1;
        let weighted = others.iter().map(|other| (other, -1)).chain([(last, count as i64)]);
        for (arrival, weight) in weighted.filter(|_| own > usual) {
            let ids =
                arrival.wave.steps[arrival.approach.clone()].iter().filter_map(|step| step.id);
            ids.for_each(|id| *self.extra.row(id) += weight);
        }
    }
}

fn work(arrival: &Arrival<'_>) -> u64 {
    let steps = arrival.wave.steps[arrival.approach.clone()].iter();
    let working = steps.filter(|step| step.kind().is_issue() || step.kind() == CycleClass::Nop);
    working.map(|step| u64::from(step.busy - step.stall)).sum()
}
