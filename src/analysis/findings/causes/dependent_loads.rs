//! A load whose address comes from another load.

use crate::analysis::findings::blocked_waits::{Blockage, BlockedWaits};
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::{mean, percent};
use crate::code::InstructionId;
use crate::isa::{Operation, Register, Space};
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "dependent-loads",
    title: "A load's address comes from the load before",
    why: "The second load cannot start until the first has returned, so their latencies add up.",
    rule: "A wait blocks on a load from memory, and the result reaches the address of the next \
        load before that load is issued. Scalar loads count only within loops, since every kernel \
        must first load its arguments.",
    remedy: "Load the indices or pointers an iteration ahead, or load several at once before any \
        of the data.",
    triton: Some(
        "Load the next iteration's indices at the top of this one and carry them, or try \
        `tl.range(..., num_stages=3)`, which pipelines most loads of its loop.",
    ),
    hip: Some(
        "Keep the next index in a variable across iterations, and mark pointers `__restrict__` \
        so that loads may move past stores.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let claim = waits.claim(|wait| {
        let repeats = kernel.loop_around(wait.last).is_some();
        let counts = wait.access.is_vector() || wait.access.space == Space::Scalar && repeats;
        counts.then(|| wait.usually(|one| dependent_load(kernel, one)))?
    });
    let claim = claim.without_trifles();
    let (worst, (second, _)) = claim.0.first()?;
    let ahead = claim
        .0
        .iter()
        .filter(|(wait, (_, is_chain))| !is_chain && kernel.loop_around(wait.last).is_some());
    let ahead: Vec<_> = ahead.map(|(wait, _)| wait.last).collect();
    let edit = Edit::Earlier { addresses: addresses(kernel.program, &ahead), iterations: 1 };
    let chain = "Each address comes from the same load's previous result, so nothing can be loaded \
        ahead. Only more waves, or several chains in each thread, hide such a walk.";
    Some(Detection {
        share: kernel.delay_cost(claim.cycles()),
        evidence: format!(
            "{} needs the result of {}, and waits {} cycles for it. Such waits are {} of the \
            critical path.",
            kernel.name(*second),
            kernel.name(worst.last),
            mean(worst.mean_cycles()),
            percent(kernel.path_share(claim.cycles())),
        ),
        doubt: (*second == worst.last).then(|| chain.into()),
        edits: Vec::from_iter((!ahead.is_empty()).then_some(edit)),
        assumption: None,
        instructions: claim
            .0
            .iter()
            .flat_map(|(wait, (second, _))| [wait.last, *second, wait.wait])
            .collect(),
    })
}

/// The next load from memory, if its address depends on the awaited one, and whether it is the same
/// instruction.
fn dependent_load(kernel: &Kernel<'_>, blockage: Blockage<'_>) -> Option<(InstructionId, bool)> {
    let mut derived: Vec<Register> = kernel.registers(blockage.last()).writes.clone();
    for step in &blockage.wave.steps[blockage.after()] {
        let registers = kernel.registers(step);
        let depends = registers.reads.iter().any(|read| derived.contains(read));
        let access = kernel.access_of(step);
        if depends
            && access.is_some_and(|a| a.operation == Operation::Load && a.space != Space::Lds)
        {
            return Some((step.id?, step.id == blockage.last().id));
        }
        derived.retain(|register| !registers.writes.contains(register));
        // A mask decides whether lanes load, not where from.
        derived.extend(registers.writes.iter().filter(|written| depends && !written.is_exec()));
        let is_next_round = step.id == blockage.wait().id;
        if derived.is_empty() || is_next_round {
            break;
        }
    }
    None
}
