//! Registers that live in memory.

use std::collections::HashSet;

use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::percent;
use crate::code::InstructionId;
use crate::isa::{Operation, Space};
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "spills",
    title: "Registers are spilled",
    why: "When a kernel needs more registers than its waves may have, the compiler keeps VGPRs in \
        scratch memory and SGPRs in the lanes of a VGPR. Each reload from scratch takes a trip to \
        the cache, and its wait also waits for every load that was issued before it.",
    rule: "`scratch_*` instructions, `buffer_*` instructions that store and reload a fixed offset \
        of the scratch resource, or `v_writelane` and `v_readlane` with fixed lanes cost time, \
        themselves or in the waits that end on them.",
    remedy: "Keep fewer values live at once: use smaller tiles, unroll less, and recompute \
        addresses instead of keeping them. Or give each wave more registers by running fewer.",
    triton: Some(
        "Use smaller `BLOCK_*` sizes or fewer `num_stages`, or lower `waves_per_eu`. The \
        compiled kernel's `n_spills` shows when the spills are gone.",
    ),
    hip: Some(
        "Give the real workgroup size in `__launch_bounds__`, and lower its second argument. \
        `-Rpass-analysis=kernel-resource-usage` prints the spills at compile time.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let (scratch, lanes) = (scratch_accesses(kernel), lane_spills(kernel));
    let claim = waits.claim_if(|wait| scratch.binary_search(&wait.last).is_ok());
    waits.has_spills = claim.cycles() > 0;
    let all = [&scratch[..], &lanes].concat();
    let waiting = kernel.delay_cost(claim.cycles());
    let is_reload =
        |id: &InstructionId| kernel.access(*id).is_some_and(|a| a.operation == Operation::Load);
    let (reloads, stores): (Vec<_>, Vec<_>) = scratch.iter().copied().partition(is_reload);

    let kinds = [
        ("Reloads from scratch", &reloads),
        ("Stores to scratch", &stores),
        ("Moves of SGPRs to and from lanes", &lanes),
    ];
    let kinds = kinds.iter().filter(|kind| !kind.1.is_empty());
    let mut evidence: Vec<_> =
        kinds.map(|(name, ids)| format!("{name}: {}.", kernel.frequency(ids))).collect();
    if claim.cycles() > 0 {
        let share = percent(kernel.path_share(claim.cycles()));
        evidence.push(format!("Waiting for scratch is {share} of the critical path."));
    }
    // A spill names no VGPR as its address.
    let is_indexed = |&id: &InstructionId| {
        kernel.program[id].text().split(", ").nth(1).is_some_and(|address| address != "off")
    };
    let doubt = "Some of these accesses have a computed address, which points to an array that is \
        indexed at run time, not to a spill. The compiler's count of spills decides. Unrolling \
        the loop over that array keeps the array in registers.";
    Some(Detection {
        share: (waiting + kernel.work_cost(&all)).min(1.0),
        evidence: evidence.join(" "),
        doubt: reloads.iter().any(is_indexed).then(|| doubt.into()),
        edits: vec![Edit::Remove(addresses(kernel.program, &kernel.in_hot_loops(&all)))],
        assumption: Some("all spills go at no other cost".into()),
        instructions: claim
            .waits()
            .map(|wait| wait.last)
            .chain(kernel.costliest_first(all))
            .collect(),
    })
}

/// In program order.
fn scratch_accesses(kernel: &Kernel<'_>) -> Vec<InstructionId> {
    // Without `scratch_*`, a spill is a buffer access with no address of its own for each lane.
    let slot = |id: InstructionId| {
        let text = kernel.program[id].text();
        let (_, slot) = text.split_once(", off, s[")?;
        let has_scratch = kernel.whole.resources.scratch_bytes != Some(0);
        let words =
            slot.split(' ').enumerate().filter(|(n, word)| *n < 2 || word.starts_with("offset:"));
        (has_scratch && text.starts_with("buffer_")).then(|| words.collect::<Vec<_>>())
    };
    let slots_of = |operation| -> HashSet<_> {
        let ids = kernel.program.ids().filter(|&id| kernel.is(id, operation));
        ids.filter_map(slot).collect()
    };
    let candidates = kernel.executed(|id, _| kernel.access(id).is_some_and(|a| a.is_vector()));
    let mut slots = HashSet::new();
    if candidates.iter().any(|&id| slot(id).is_some()) {
        slots = &slots_of("buffer_store_*") & &slots_of("buffer_load_*");
    }
    let is_scratch = |id: &InstructionId| {
        kernel.access(*id).is_some_and(|access| access.space == Space::Scratch)
            || slot(*id).is_some_and(|slot| slots.contains(&slot))
    };
    candidates.into_iter().filter(is_scratch).collect()
}

/// The moves between SGPRs and the fixed lanes of a VGPR that are both written and read.
fn lane_spills(kernel: &Kernel<'_>) -> Vec<InstructionId> {
    let moves = kernel.executed(|id, _| kernel.is(id, "v_writelane_* v_readlane_*"));
    let lane = |id: InstructionId| {
        let words = kernel.program[id].text().split([' ', ',']).skip(1);
        let vgpr = words.clone().find(|word| word.starts_with('v') && !word.starts_with("vcc"))?;
        Some((vgpr, words.last()?.parse::<u8>().ok()?))
    };
    let lanes_of = |pattern| -> HashSet<_> {
        moves.iter().filter(|&&id| kernel.is(id, pattern)).filter_map(|&id| lane(id)).collect()
    };
    let spilled = &lanes_of("v_writelane_*") & &lanes_of("v_readlane_*");
    moves.into_iter().filter(|&id| lane(id).is_some_and(|lane| spilled.contains(&lane))).collect()
}
