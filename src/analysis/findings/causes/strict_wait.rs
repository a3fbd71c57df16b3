//! A wait that retires loads before anything needs them.

use crate::analysis::CycleClass;
use crate::analysis::findings::blocked_waits::{Blockage, BlockedWaits};
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::Step;
use crate::analysis::wording::{mean, number, percent};
use crate::diagnostic::counted;
use crate::isa::{Operation, Space, Wait, loads_into_lds};
use std::collections::BTreeSet;

use sqtt_simulate::{Addresses, Edit};

pub(super) const CAUSE: Cause = Cause {
    id: "strict-wait",
    title: "A wait is stricter than its users need",
    why: "A wait with too low a count also waits for loads that were meant to stay in flight, which \
        undoes a prefetch. Compilers do this at a barrier's fence, where paths join, and before an \
        LDS read that may overlap a load into LDS.",
    rule: "Nothing touches the registers of the newest loads that a wait retires for at least a \
        quarter as long as the wait blocks. Loads into LDS have no registers, so for those the \
        rule is a wait for 0 just before an LDS access, if a barrier \
        follows that hands such loads over anyway. Outside a loop, an earlier wait must also have \
        left these loads in flight.",
    remedy: "Raise the wait's count, or remove the wait, so that the newest loads stay in flight.",
    triton: Some(
        "With loads into LDS, LLVM adds this wait unless the `local_load` carries the token of \
        its `async_wait`: look for that token in the TTGIR, and try a newer Triton.",
    ),
    hip: Some(
        "The fence in `__syncthreads()` can wait for all loads; `__builtin_amdgcn_s_barrier()` \
        after the wait that you need does not. Give loads into LDS a `__shared__` array for each \
        stage, so that the compiler can tell the stages apart.",
    ),
    detect,
};

/// The highest count that is still a wait on every family's counter of vector loads.
const ANY_COUNT: u16 = 62;

/// The loads that a wait need not have waited for.
pub(super) struct Needless {
    count: usize,
    reason: Reason,
    pub edits: Vec<Edit>,
}

enum Reason {
    /// Nothing touches their registers for this many cycles.
    Unused(u64),
    /// They go to LDS, and the barrier at this address hands them over later.
    HandedOver(u64),
}

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let claim = waits.claim(|wait| {
        wait.access.is_vector().then(|| wait.usually(|one| needless_part(kernel, one)))?
    });
    let claim = claim.without_trifles();
    let (worst, Needless { count, reason, .. }) = claim.0.first()?;
    let loads = counted(*count as u64, "load");
    let (what, doubt) = match reason {
        Reason::Unused(cycles) => {
            (format!("{loads} that nothing needs for another {} cycles", number(*cycles)), None)
        }
        Reason::HandedOver(barrier) => (
            format!(
                "{loads} into LDS that other waves cannot rely on until the next barrier, at {barrier:#x}"
            ),
            Some(
                "Registers cannot show which LDS bytes a load fills. The wait is needed if this \
                wave reads those bytes before that barrier; check that it reads another stage.",
            ),
        ),
    };
    Some(Detection {
        share: kernel.delay_cost(claim.cycles()),
        evidence: format!(
            "On the critical path, {} blocks for {} cycles each time, and is {} of it. It waits for {what}.",
            kernel.name(worst.wait),
            mean(worst.mean_cycles()),
            percent(kernel.path_share(worst.cycles)),
        ),
        doubt: doubt.map(Into::into),
        edits: without_repeats(claim.0.iter().flat_map(|(_, found)| &found.edits)),
        assumption: None,
        instructions: claim.waits().map(|wait| wait.wait).collect(),
    })
}

/// One wait can end on several loads, and so be claimed several times.
pub(super) fn without_repeats<'e>(edits: impl Iterator<Item = &'e Edit>) -> Vec<Edit> {
    let mut seen = BTreeSet::new();
    edits.filter(|edit| seen.insert(edit.arguments())).cloned().collect()
}

pub(super) fn needless_part(kernel: &Kernel<'_>, blockage: Blockage<'_>) -> Option<Needless> {
    let (wait, last) = (&kernel.program[blockage.wait().id?], &kernel.program[blockage.last().id?]);
    // A flat load's last feed is the counter of vector memory.
    let counter = last.facts.feeds.last()?.counter;
    let on_loads = wait.facts.waits.iter().find(|wait| wait.counter == counter);
    let on_loads = on_loads.copied().unwrap_or(Wait { counter, outstanding: 0 });
    match loads_into_lds(last.text()) {
        true => needless_for_lds(kernel, blockage, on_loads),
        false => needless_for_registers(kernel, blockage, on_loads),
    }
}

fn needless_for_registers(
    kernel: &Kernel<'_>,
    blockage: Blockage<'_>,
    wait: Wait,
) -> Option<Needless> {
    let wave = blockage.wave;
    // Later waits on the counter are in the way as much as a use is.
    let is_next_wait = |index: &usize| waits_on(kernel, &wave.steps[*index], wait).is_some();
    let next_wait = blockage.after().find(is_next_wait).unwrap_or(blockage.after().end);
    let first_use = |load: &Step| {
        let is_load = kernel.access_of(load).is_some_and(|a| a.operation == Operation::Load);
        let results = &kernel.registers(load).writes;
        let mut until_wait = blockage.after().start..next_wait;
        let is_use = |index: &usize| {
            results.iter().any(|&r| kernel.registers(&wave.steps[*index]).touches(r))
        };
        // A store may be waited for to order it, and a load into LDS has no registers to ask.
        if is_load && !results.is_empty() {
            until_wait.find(is_use).unwrap_or(next_wait)
        } else {
            until_wait.start
        }
    };
    let loads =
        blockage.retired().filter(|step| kernel.access_of(step).is_some_and(|a| a.is_vector()));
    let uses: Vec<usize> = loads.rev().map(first_use).collect();
    let slack = |until: usize| wave.cycles_of(&(blockage.after().start..until));
    let is_worthwhile = |until| 4 * slack(until) >= blockage.cycles();

    let address = kernel.address(blockage.wait().id?);
    let unused = uses.iter().take_while(|&&first| first == next_wait).count();
    // What the kernel never reads again was loaded only to be waited for, as a benchmark does.
    if unused > 0 && next_wait < wave.steps.len() && is_worthwhile(next_wait) {
        let counts = format!("{}({})", wait.counter.name(), usize::from(wait.outstanding) + unused);
        let edit = Edit::Wait { address, counts };
        return Some(Needless {
            count: unused,
            reason: Reason::Unused(slack(next_wait)),
            edits: vec![edit],
        });
    }
    let earliest =
        uses.iter().copied().min().filter(|&first| first < next_wait && is_worthwhile(first))?;
    let edit = move_before(kernel, blockage, earliest)?;
    Some(Needless { count: uses.len(), reason: Reason::Unused(slack(earliest)), edits: vec![edit] })
}

fn needless_for_lds(kernel: &Kernel<'_>, blockage: Blockage<'_>, wait: Wait) -> Option<Needless> {
    let (steps, position) = (&blockage.wave.steps, blockage.retirement.wait);
    let is_barrier = |index: &usize| steps[*index].kind() == CycleClass::Barrier;
    let barrier = blockage.after().find(is_barrier)?;
    let count_at = |index: usize| Some(waits_on(kernel, &steps[index], wait)?.outstanding);
    let guards_lds = |index: &usize| {
        let next =
            steps[*index..barrier.max(*index)].iter().find_map(|step| kernel.access_of(step));
        count_at(*index) == Some(0)
            && next.is_some_and(|next| {
                next.space == Space::Lds && next.operation != Operation::Shuffle
            })
    };
    // Unrolled code shows that it meant these loads to stay in flight by a wait that let them.
    let is_prefetch = kernel.loop_around(steps[position].id?).is_some()
        || (blockage.retirement.last..position).any(|index| count_at(index) > Some(0));
    if !guards_lds(&position) || !is_prefetch {
        return None;
    }

    // A later wait that still lets these loads stay in flight shows all waits before it to be needless.
    let until_next_load =
        blockage.after().take_while(|&index| steps[index].kind() != CycleClass::IssueVmem);
    let lenient = until_next_load.filter(|&index| count_at(index) > Some(0)).last();
    // Further such waits must go too, or the time would only move there.
    let later = (position + 1..lenient.unwrap_or(0).max(barrier))
        .filter(|&index| count_at(index).is_some());
    let is_needless = |index: &usize| match lenient.filter(|lenient| index < lenient) {
        Some(_) => count_at(*index) == Some(0),
        None => guards_lds(index),
    };
    let (mut guards, covering): (Vec<_>, Vec<_>) = later.partition(is_needless);
    let mut edits = Vec::new();
    match covering.is_empty() && lenient.is_none() {
        true => edits.push(move_before(kernel, blockage, barrier)?),
        false => guards.insert(0, position),
    }
    for id in guards.into_iter().filter_map(|index| steps[index].id) {
        let address = kernel.address(id);
        edits.push(match kernel.program[id].facts.waits.len() {
            1 => Edit::Remove(Addresses::from_iter([address])),
            _ => Edit::Wait { address, counts: format!("{}({ANY_COUNT})", wait.counter.name()) },
        });
    }
    let count = blockage.retired().filter(|step| step.kind() == CycleClass::IssueVmem).count();
    Some(Needless { count, reason: Reason::HandedOver(kernel.address(steps[barrier].id?)), edits })
}

fn waits_on<'k>(kernel: &'k Kernel<'_>, step: &Step, wait: Wait) -> Option<&'k Wait> {
    kernel.program[step.id?].facts.waits.iter().find(|other| other.counter == wait.counter)
}

/// The edit that puts the wait before the step at `index`, or before the branch that leads there.
fn move_before(kernel: &Kernel<'_>, blockage: Blockage<'_>, index: usize) -> Option<Edit> {
    let (wait, between) = (blockage.wait().id?, blockage.after().start..index);
    let ids = blockage.wave.steps[between].iter().filter_map(|step| step.id);
    let after = ids.take_while(|&id| id > wait && !kernel.is(id, "s_branch s_cbranch_*")).last()?;
    let addresses = Addresses::from_iter([kernel.address(wait)]);
    Some(Edit::Move { addresses, after: kernel.address(after) })
}
