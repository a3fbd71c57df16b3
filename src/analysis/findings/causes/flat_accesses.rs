//! Flat loads, which hold two counters.

use super::strict_wait::{needless_part, without_repeats};
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::wording::{mean, percent};
use crate::isa::Space;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "flat-accesses",
    title: "Flat loads hold up waits that do not need them",
    why: "A `flat_*` access may reach LDS or global memory, so it raises both counters and may \
        finish out of order. The compiler must then wait for all flat accesses whenever it needs \
        any one load or any LDS read.",
    rule: "A wait ends on a flat load whose result is not needed until much later.",
    remedy: "Let the compiler see the address space, so that it emits `global_*` or `ds_*`.",
    triton: None,
    hip: Some(
        "Pass pointers as kernel arguments, not inside structures in memory; inline functions \
        that take pointers; and do not choose between a `__shared__` and a global pointer at run \
        time. A cast to `__attribute__((address_space(1)))` states that a pointer is global.",
    ),
    detect,
};

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let claim = waits.claim(|wait| {
        (wait.access.space == Space::Flat)
            .then(|| wait.usually(|one| needless_part(kernel, one)))?
    });
    let claim = claim.without_trifles();
    let (worst, _) = claim.0.first()?;
    let global = claim.retired(|id| kernel.is(id, "flat_*")).into_iter().map(|id| {
        let text = kernel.program[id].text().replacen("flat_", "global_", 1);
        Edit::Replace { address: kernel.address(id), text }
    });
    // A wait for LDS alone lets a global load pass without any change.
    let relaxed = claim.0.iter().filter(|(wait, _)| {
        let counter = kernel.program[wait.last].facts.feeds.last().map(|feed| feed.counter);
        kernel.program[wait.wait].facts.waits.iter().any(|on| Some(on.counter) == counter)
    });
    Some(Detection {
        share: kernel.delay_cost(claim.cycles()),
        evidence: format!(
            "{} blocks for {} cycles on {}, whose result is not needed yet. Such waits are {} of \
            the critical path.",
            kernel.name(worst.wait),
            mean(worst.mean_cycles()),
            kernel.name(worst.last),
            percent(kernel.path_share(claim.cycles())),
        ),
        edits: global.chain(without_repeats(relaxed.flat_map(|(_, found)| &found.edits))).collect(),
        assumption: Some("these loads read global memory".into()),
        instructions: claim.instructions(),
        doubt: None,
    })
}
