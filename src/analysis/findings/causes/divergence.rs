//! Branches of which a wave runs both sides.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::waves;
use crate::analysis::wording::{percent, percent_of};
use crate::code::InstructionId;
use crate::lean::{Collect, Order};
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "divergence",
    title: "Waves run both sides of a branch",
    why: "If the lanes of a wave disagree on a condition, the wave runs both sides, each with some \
        lanes switched off.",
    rule: "A wave skips neither side of an if-else on EXEC, in at least half of its executions, and \
        the cheaper side costs time.",
    remedy: "Arrange the data so that a wave's lanes agree, or move what both sides share out of \
        the branch.",
    triton: None,
    hip: Some(
        "Branch on values that are the same for a whole wave, such as `threadIdx.x / warpSize`.",
    ),
    detect,
};

/// The instructions that switch EXEC to the lanes of the else side.
const SWITCHES: &str = "s_andn2_saveexec_* s_and_not1_saveexec_* s_or_saveexec_*";
/// How far the else side's skip may lie from where the first side's skip lands.
const REACH: usize = 8;

/// An if-else whose sides are each skipped if no lane takes them.
struct Branch {
    second_skip: InstructionId,
    sides: [Range<usize>; 2],
    both: u64,
}

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let skips = kernel.executed(|id, _| kernel.is(id, "s_cbranch_execz"));
    let mut branches: BTreeMap<_, _> =
        skips.iter().filter_map(|&id| Some((id, if_else(kernel, id)?))).into_map();
    let first_of: BTreeMap<_, _> =
        branches.iter().map(|(&id, branch)| (branch.second_skip, id)).into_map();
    for wave in kernel.sample.iter().flat_map(waves).filter(|_| !first_of.is_empty()) {
        let mut ran_first_side = BTreeMap::new();
        for (id, step) in wave.steps.iter().filter_map(|step| Some((step.id?, step))) {
            if branches.contains_key(&id) {
                ran_first_side.insert(id, !step.is_taken_branch);
            }
            if let Some(first) = first_of.get(&id)
                && ran_first_side.remove(first) == Some(true)
                && !step.is_taken_branch
            {
                branches.entry(*first).and_modify(|branch| branch.both += 1);
            }
        }
    }
    branches.retain(|&id, branch| branch.both > 0 && 2 * branch.both >= kernel.totals.hits(id));
    let cheaper_side = |(&id, branch): (&InstructionId, &Branch)| {
        let [a, b] = branch.sides.clone().map(|side| {
            let ids = side.map(InstructionId::from_index).filter(|&id| kernel.totals.hits(id) > 0);
            let ids: Vec<_> = ids.filter(|&id| !kernel.is(id, "s_branch s_cbranch_*")).collect();
            (kernel.work_cost(&ids), ids)
        });
        (id, if a.0 < b.0 { a } else { b })
    };
    let mut sides: Vec<_> = branches.iter().map(cheaper_side).collect();
    sides.order_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let worst = sides.first()?.0;
    let mut spared: Vec<_> = sides.iter().flat_map(|side| side.1.1.iter().copied()).collect();
    spared.order_by(Ord::cmp);
    spared.dedup();
    let share = kernel.work_cost(&spared);
    Some(Detection {
        share,
        evidence: format!(
            "Waves run both sides of {} in {} of its executions. The cheaper sides of such \
            branches take up to {} of the time.",
            kernel.name(worst),
            percent_of(branches[&worst].both, kernel.totals.hits(worst)),
            percent(share),
        ),
        edits: vec![Edit::Remove(addresses(kernel.program, &spared))],
        assumption: Some("each wave runs only the costlier side".into()),
        instructions: sides.iter().map(|side| side.0).collect(),
        doubt: None,
    })
}

fn if_else(kernel: &Kernel<'_>, first_skip: InstructionId) -> Option<Branch> {
    let program = kernel.program;
    let middle = program.target(first_skip).filter(|&middle| middle > first_skip)?;
    let following = || std::iter::successors(Some(middle), |&id| program.successor(id)).take(REACH);
    let second_skip = following().find(|&id| kernel.is(id, "s_branch s_cbranch_*"))?;
    let end = program.target(second_skip).filter(|&end| end > second_skip)?;
    let switches = following().take_while(|&id| id < second_skip).any(|id| kernel.is(id, SWITCHES));
    let sides = [first_skip.index() + 1..middle.index(), second_skip.index() + 1..end.index()];
    (switches && kernel.is(second_skip, "s_cbranch_execz")).then_some(Branch {
        second_skip,
        sides,
        both: 0,
    })
}
