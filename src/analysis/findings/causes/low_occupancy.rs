//! Too few waves to fill each other's waits, for want of a little of one resource.

use crate::analysis::findings::blocked_waits::{BlockedWait, BlockedWaits};
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::summary::{Limiter, Resources};
use crate::analysis::wording::{number, percent};
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "low-occupancy",
    title: "Too few waves fit to hide the waits",
    why: "A SIMD hides one wave's wait by running another wave. If registers or LDS leave room for \
        only a few, all of them are often waiting.",
    rule: "Waits that no other cause explains are a fifth of the critical path, workgroups queue \
        for room, and another workgroup would fit with at most a third less of the resource that \
        sets the limit.",
    remedy: "Use less of that resource.",
    triton: Some(
        "For registers, raise `waves_per_eu` by one and check that `n_spills` stays 0. For LDS, \
        use smaller `BLOCK_*` sizes or fewer `num_stages`.",
    ),
    hip: Some(
        "For registers, ask for more waves with the second argument of `__launch_bounds__`, and \
        check for spills. For LDS, shrink or reuse `__shared__` arrays.",
    ),
    detect,
};

const LEAST_WAIT_SHARE: f64 = 0.2;

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let (resources, gpu, tail) =
        (kernel.whole.resources, kernel.timer.gpu?, kernel.whole.context.tail?);
    type Field = fn(&mut Resources) -> &mut Option<u32>;
    let (unit, field): (&str, Field) = match kernel.whole.limited_by? {
        Limiter::Vgprs => ("VGPRs", |resources| &mut resources.vgprs),
        Limiter::Sgprs => ("SGPRs", |resources| &mut resources.sgprs),
        Limiter::Lds => ("bytes of LDS", |resources| &mut resources.lds_bytes),
        _ => return None,
    };
    let workgroups_with = |amount: u32| {
        let mut resources = resources;
        *field(&mut resources) = Some(amount);
        resources.limit(gpu).map(|limit| limit.waves_per_unit / limit.workgroup_waves)
    };
    // Without the size of a workgroup, the limit would count waves.
    let used = resources.workgroup_threads.and(*field(&mut resources.clone()))?;
    let fitting = workgroups_with(used)?;
    let amounts: Vec<u32> = (used - used / 3..used).collect();
    let enough = amounts.partition_point(|&amount| workgroups_with(amount) > Some(fitting));
    let needed = amounts[enough.checked_sub(1)?];

    // A loop that waits for memory needs more loads in flight, which mostly takes more LDS, not
    // less. So its waits are no reason to give up LDS.
    let is_exposed = |wait: &&BlockedWait<'_>| {
        let streams = wait.access.is_vector() && kernel.loop_around(wait.wait).is_some();
        !(streams && kernel.whole.limited_by == Some(Limiter::Lds))
    };
    let exposed: u64 = waits.iter().filter(is_exposed).map(|wait| wait.cycles).sum();
    if tail.rounds <= 1.0 || kernel.path_share(exposed) < LEAST_WAIT_SHARE {
        return None;
    }
    let more = workgroups_with(needed)?;
    Some(Detection {
        share: kernel.delay_cost(exposed).min(1.0 - f64::from(fitting) / f64::from(more)),
        evidence: format!(
            "Waits are {} of the critical path, with {:.1} waves on a SIMD. The kernel takes {} \
            {unit}; with {}, {more} workgroups would fit instead of {fitting}.",
            percent(kernel.path_share(exposed)),
            kernel.sharing.waves_per_simd,
            number(used.into()),
            number(needed.into()),
        ),
        edits: vec![Edit::WorkgroupsPerCu(more)],
        assumption: Some("the code stays as it is".into()),
        instructions: waits.iter().filter(is_exposed).map(|wait| wait.wait).collect(),
        doubt: None,
    })
}
