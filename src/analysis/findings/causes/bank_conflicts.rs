//! LDS reads that steadily take longer than their size explains.

use std::collections::BTreeMap;

use crate::analysis::CycleClass::{IssueLds, StallLds};
use crate::analysis::distribution::Distribution;
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection, addresses};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::{Group, Step, TimedWave};
use crate::analysis::wording::percent;
use crate::code::InstructionId;
use crate::isa::{Operation, Space};
use crate::lean::Collect;
use crate::units::Cycle;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "bank-conflicts",
    title: "LDS reads have bank conflicts",
    why: "Lanes that read different words of one LDS bank are served one after another, so the \
        read holds the LDS for a multiple of its best time.",
    rule: "Either of two signs is steady for a read. In a run of reads that stall (gfx9), the LDS \
        serves them at little more than half of its peak rate, counting all traced waves. Or a \
        read that has the LDS to itself takes much longer than the LDS's latency.",
    remedy: "Pad each row of the tile, or swizzle the columns with an XOR of the row, so that \
        neighbouring lanes use different banks.",
    triton: Some(
        "Triton chooses the LDS layout. Try another `matrix_instr_nonkdim` or block shape, and on \
        gfx942 `kpack=2`; Gluon lets you choose a swizzled or padded layout.",
    ),
    hip: Some(
        "Declare `tile[ROWS][COLUMNS + PAD]`, where `PAD` is the width of one lane's access.",
    ),
    detect,
};

/// A gfx9 SIMD and its neighbour pass one read in this many cycles, however few bytes it has.
const GFX9_CYCLES_PER_READ: u64 = 8;
/// A read without conflicts returns within this many cycles, plus its time in the LDS.
const SLOWEST_LATENCY: u64 = 64;
/// A read counts as conflicted from this multiple of its best time, in tenths.
const LEAST_TENTHS: u64 = 17;
const LEAST_OBSERVATIONS: u64 = 4;

/// One LDS instruction of any wave.
#[derive(Clone, Copy)]
struct Issue {
    time: Cycle,
    simd: u8,
    /// The least cycles for which it holds the LDS, and the bus of its two SIMDs.
    cycles: [u64; 2],
}

fn detect<'a>(kernel: &Kernel<'a>, waits: &mut BlockedWaits<'a>) -> Option<Detection> {
    let steady = slowdowns(kernel).into_iter().filter(|row| row.1.count() >= LEAST_OBSERVATIONS);
    let typical = steady.map(|(id, tenths)| (id, tenths.percentile(25)));
    let conflicted = typical.filter(|row| row.1 >= LEAST_TENTHS).into_map();
    let factor = Distribution::from_iter(conflicted.values().copied()).percentile(50) as f64 / 10.0;
    let reads: Vec<_> = conflicted.keys().copied().collect();
    let waited = waits.claim_if(|wait| conflicted.contains_key(&wait.last)).cycles();
    let cycles = waited + reads.iter().map(|&id| kernel.on_path(id)[StallLds]).sum::<u64>();
    let ranked = kernel.costliest_first(reads.clone());
    let worst = kernel.name(*ranked.first()?);
    Some(Detection {
        share: kernel.delay_cost(cycles) * (1.0 - 1.0 / factor),
        evidence: format!(
            "Reads such as {worst} take about {factor:.1} times their best time in the LDS: {}. \
            Stalls at them and waits for them are {} of the critical path.",
            kernel.frequency(&reads),
            percent(kernel.path_share(cycles)),
        ),
        doubt: Some(
            "The trace shows times, not addresses, and waves that it does not show also use the \
            LDS. The counter `SQ_LDS_BANK_CONFLICT` would confirm the conflicts."
                .into(),
        ),
        edits: vec![Edit::Cost {
            addresses: addresses(kernel.program, &reads),
            factor: 1.0 / factor,
        }],
        assumption: Some("all conflicts go".into()),
        instructions: ranked,
    })
}

/// By read, the tenths of its best time that it took, whenever the trace shows that.
fn slowdowns(kernel: &Kernel<'_>) -> BTreeMap<InstructionId, Distribution> {
    let mut slowdowns: BTreeMap<InstructionId, Distribution> = BTreeMap::new();
    let engine = |group: &Group| group.members[0].data.engine;
    for groups in kernel.sample.chunk_by(|a, b| engine(a) == engine(b)) {
        let members = || groups.iter().flat_map(|group| &group.members);
        let mut issues: Vec<Issue> = Vec::new();
        for member in members() {
            let steps = member.data.steps.iter().filter(|step| step.kind() == IssueLds);
            issues.extend(steps.map(|step| {
                let cycles =
                    [least_cycles(kernel, step), GFX9_CYCLES_PER_READ.max(step.pipe_cycles.into())];
                Issue { time: step.issued(), simd: member.location.simd, cycles }
            }));
        }
        issues.sort_by_key(|issue| issue.time);
        // A rate says nothing unless the sample has most of the waves that shared the LDS.
        let sampled: u64 = members().map(|member| (member.end - member.begin).max(0) as u64).sum();
        let span = members().map(|m| m.end).max().zip(members().map(|m| m.begin).min());
        let span = span.map_or(1, |(end, begin)| (end - begin).max(1));
        let is_whole_cu = sampled as f64 / span as f64 >= 0.7 * kernel.sharing.waves_per_cu;
        for wave in members().map(|member| &member.data) {
            let mut add =
                |(id, tenths): (InstructionId, u64)| slowdowns.entry(id).or_default().add(tenths);
            if kernel.timer.target().traces_all_simds && is_whole_cu {
                in_runs(kernel, wave, &issues).for_each(&mut add);
            }
            alone(kernel, wave, &issues).for_each(&mut add);
        }
    }
    slowdowns
}

/// The reads that stalled behind the wave's previous read, against all that the LDS did meanwhile.
fn in_runs<'k>(
    kernel: &'k Kernel<'_>,
    wave: &'k TimedWave,
    issues: &'k [Issue],
) -> impl Iterator<Item = (InstructionId, u64)> + 'k {
    let stalled =
        wave.steps.windows(2).filter(|pair| pair[1].stall > 0 && pair[1].kind() == IssueLds);
    stalled.filter(|pair| pair.iter().all(|step| is_read(kernel, step))).filter_map(|pair| {
        let (from, to) = (pair[0].issued(), pair[1].issued());
        let served = between(issues, from, to);
        let on_bus =
            |half| served.iter().filter(|i| i.simd / 2 == half).map(|i| i.cycles[1]).sum::<u64>();
        let least =
            served.iter().map(|issue| issue.cycles[0]).sum::<u64>().max(on_bus(0)).max(on_bus(1));
        Some((pair[1].id?, (10 * (to - from) as u64).checked_div(least)?))
    })
}

/// The reads that a wait blocked on while no other traced wave used the LDS.
fn alone<'k>(
    kernel: &'k Kernel<'_>,
    wave: &'k TimedWave,
    issues: &'k [Issue],
) -> impl Iterator<Item = (InstructionId, u64)> + 'k {
    wave.retirements.iter().filter_map(|retirement| {
        let (read, wait) = (&wave.steps[retirement.last], &wave.steps[retirement.wait]);
        if !wait.blocked() || !is_read(kernel, read) {
            return None;
        }
        let latency = wait.done() - read.issued();
        let is_alone = between(issues, read.issued() - latency, read.issued()).len() == 1;
        let best = least_cycles(kernel, read);
        let in_lds = (latency as u64).saturating_sub(SLOWEST_LATENCY + best) + best;
        read.id.zip((10 * in_lds).checked_div(best)).filter(|_| is_alone)
    })
}

/// The issues after `from`, up to and including `to`.
fn between(issues: &[Issue], from: Cycle, to: Cycle) -> &[Issue] {
    let until = |time| issues.partition_point(|issue| issue.time <= time);
    &issues[until(from.min(to))..until(to)]
}

fn is_read(kernel: &Kernel<'_>, step: &Step) -> bool {
    kernel.access_of(step).is_some_and(|a| (a.space, a.operation) == (Space::Lds, Operation::Load))
}

/// No instruction is taken to be served in less than a gfx9 turn.
fn least_cycles(kernel: &Kernel<'_>, step: &Step) -> u64 {
    let least = kernel.access_of(step).and_then(|access| kernel.rates.least_cycles(access));
    least.map_or(0, |least| least.1).max(4)
}
