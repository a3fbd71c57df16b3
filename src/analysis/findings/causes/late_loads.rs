//! Loads that could be issued sooner.

use std::collections::BTreeMap;

use crate::analysis::CycleClass::{Barrier, IssueVmem, WaitSmem, WaitVmem};
use crate::analysis::findings::blocked_waits::{Blockage, BlockedWaits};
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::{mean, number, percent};
use crate::code::InstructionId;
use crate::isa::Operation;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "late-loads",
    title: "Loads are issued late",
    why: "Work that runs before a load could run while the load is in flight. Instead the wave does \
        the work first and then waits for the whole latency.",
    rule: "A wait blocks on the latest batch of loads, and between the barrier or wait before that \
        batch and its last load lies other work that takes at least a third as long as the wait. \
        If nearly all of that work computes the loads' addresses, it must take two thirds.",
    remedy: "Issue the loads first, right after the barrier or wait that frees their buffer, and \
        compute their addresses before that point.",
    triton: Some(
        "Put the `tl.load` calls first in the loop's body and keep their pointer arithmetic \
        simple. The pipeliner decides the final order, so check it in the TTGIR; Gluon lets you \
        fix the order yourself.",
    ),
    hip: Some(
        "Load into variables at the top of the loop, and follow the loads with \
        `__builtin_amdgcn_sched_barrier(0)` so that the scheduler does not sink them.",
    ),
    detect,
};

/// How much sooner the last load of a wait could be issued.
struct Room {
    /// The barrier or the wait that the load could follow, or the wave's first instruction.
    opening: InstructionId,
    cycles: u64,
    /// The part of `cycles` that no load's address needs.
    unrelated: u64,
    /// The loads between the opening and the wait.
    loads: Vec<InstructionId>,
}

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let claim = waits.claim(|wait| {
        let is_load = wait.access.is_vector() && wait.access.operation == Operation::Load;
        let room = is_load.then(|| wait.usually(|one| room(kernel, one)))??;
        let thirds = if 4 * room.unrelated >= room.cycles { 1.0 } else { 2.0 };
        (3.0 * room.cycles as f64 >= thirds * wait.mean_cycles()).then_some(room)
    });
    let claim = claim.without_trifles();
    let (worst, room) = claim.0.first()?;
    let mut by_opening: BTreeMap<InstructionId, Vec<InstructionId>> = BTreeMap::new();
    for (_, room) in &claim.0 {
        by_opening.entry(room.opening).or_default().extend(&room.loads);
    }
    let edit = |(opening, loads): (InstructionId, Vec<InstructionId>)| {
        let (addresses, after) = (addresses(kernel.program, &loads), kernel.address(opening));
        // An opening further down the loop belongs to the iteration before.
        let is_behind = loads.iter().all(|&load| load < opening);
        if is_behind {
            Edit::Earlier { addresses, iterations: 1 }
        } else {
            Edit::Move { addresses, after }
        }
    };
    let recoverable = claim
        .0
        .iter()
        .map(|(wait, room)| wait.cycles.min(room.cycles * wait.blockages.len() as u64));
    Some(Detection {
        share: kernel.delay_cost(recoverable.sum()),
        evidence: format!(
            "On the critical path, {} blocks for {} cycles each time, and is {} of it. \
            The last load that it needs, {}, \
            comes after {} cycles of other work since {}.",
            kernel.name(worst.wait),
            mean(worst.mean_cycles()),
            percent(kernel.path_share(worst.cycles)),
            kernel.name(worst.last),
            number(room.cycles),
            kernel.name(room.opening),
        ),
        edits: by_opening.into_iter().map(edit).collect(),
        instructions: [claim.instructions(), room.loads.clone()].concat(),
        ..Detection::default()
    })
}

fn room(kernel: &Kernel<'_>, blockage: Blockage<'_>) -> Option<Room> {
    let (wave, last) = (blockage.wave, blockage.retirement.last);
    let kind = |index: usize| wave.steps[index].kind();
    // A load that stays in flight past another blocking wait for memory is a prefetch already.
    let since = &wave.steps[last + 1..blockage.retirement.wait];
    if blockage.is_ahead() || since.iter().any(|step| step.kind() == WaitVmem && step.blocked()) {
        return None;
    }
    let is_opening = |index: &usize| matches!(kind(*index), Barrier | WaitVmem | WaitSmem);
    let opening = blockage.before().rev().find(is_opening).unwrap_or(blockage.before().start);

    // In a loop, addresses can be computed before the opening. Elsewhere they must come first.
    let repeats = kernel.loop_around(blockage.last().id?).is_some();
    let (mut needed, mut cycles, mut unrelated) =
        (kernel.registers(blockage.last()).reads.clone(), 0, 0);
    for index in (opening + 1..last).rev() {
        let registers = kernel.registers(&wave.steps[index]);
        let is_address = registers.writes.iter().any(|written| needed.contains(written));
        if is_address || kind(index) == IssueVmem {
            needed.retain(|register| !registers.writes.contains(register));
            needed.extend(&registers.reads);
        }
        let is_work = kind(index).is_issue() || repeats;
        if kind(index) != IssueVmem && is_work && (repeats || !is_address) {
            // Outside a loop, a gap is mostly the first fetch of the code.
            let step = &wave.steps[index];
            let own = if repeats { wave.cycles_of(&(index..index + 1)) } else { step.busy.into() };
            cycles += own;
            unrelated += if is_address { 0 } else { own };
        }
    }
    let batch = wave.retired_by(blockage.retirement).iter().filter(|&&index| index > opening);
    let batch = batch.map(|&index| &wave.steps[index]);
    let is_load = |id: &InstructionId| {
        kernel.access(*id).is_some_and(|a| a.is_vector() && a.operation == Operation::Load)
    };
    let loads = batch.filter_map(|step| step.id).filter(is_load).collect();
    Some(Room { opening: wave.steps[opening].id?, cycles, unrelated, loads })
}
