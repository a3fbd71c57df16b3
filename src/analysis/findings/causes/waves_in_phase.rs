//! Waves of one SIMD that compute at the same time and then load at the same time.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::CycleClass::{Barrier, IssueMatrix, IssueVmem, WaitVmem};
use crate::analysis::cycle_classes::ratio;
use crate::analysis::findings::blocked_waits::BlockedWaits;
use crate::analysis::findings::cause::{Cause, Detection};
use crate::analysis::findings::kernel::Kernel;
use crate::analysis::measure::TimedWave;
use crate::analysis::wording::percent;
use crate::units::Cycle;
use sqtt_simulate::Edit;

pub(super) const CAUSE: Cause = Cause {
    id: "waves-in-phase",
    title: "The waves of a SIMD do not take turns",
    why: "Barriers keep a workgroup's waves in step. Two waves on one SIMD then compete for the \
        memory pipe while the matrix unit rests, and compete for the matrix unit and LDS afterwards.",
    rule: "In a main loop with barriers and matrix instructions, two waves of a workgroup on one \
        SIMD share more than half of their matrix phases, and for a tenth of the time neither is in one.",
    remedy: "Let the waves play ping-pong: split the iteration with barriers into a memory phase \
        and a matrix phase, and send half of the waves through one extra barrier before the loop, \
        and the other half after it.",
    triton: Some(
        "Try `TRITON_HIP_USE_BLOCK_PINGPONG=1` with `num_warps=8`. That pass takes only some tile \
        sizes and stage counts, so check for `s_setprio` in the assembly.",
    ),
    hip: Some(
        "Call `__builtin_amdgcn_s_barrier()` once more before the loop in the upper half of the \
        waves, and raise the matrix phase's priority with `__builtin_amdgcn_s_setprio`.",
    ),
    detect,
};

const LEAST_IDLE_SHARE: f64 = 0.1;

/// Cycles of pairs of waves that are both in the loop.
#[derive(Default)]
struct Overlap {
    all: u64,
    /// In which each wave is in a matrix phase, summed over the two.
    computing: u64,
    both: u64,
}

fn detect<'a>(kernel: &Kernel<'a>, _: &mut BlockedWaits<'a>) -> Option<Detection> {
    let flow = kernel.timer.flow();
    let main = kernel.totals.main_loop(flow)?;
    let body = kernel.totals.body(flow, main);
    let barriers: Vec<_> =
        body.filter(|row| row.1.kind == Some(Barrier)).map(|row| row.0).collect();
    let mut overlap = Overlap::default();
    for group in kernel.sample.iter().filter(|_| !barriers.is_empty()) {
        let mut by_simd: BTreeMap<u8, Vec<&TimedWave>> = BTreeMap::new();
        group
            .members
            .iter()
            .for_each(|m| by_simd.entry(m.location.simd).or_default().push(&m.data));
        for waves in by_simd.values() {
            // The waves that would take turns are the two halves of the workgroup.
            let (early, late) = waves.split_at(waves.len() / 2);
            early.iter().zip(late).for_each(|(first, second)| overlap.add([first, second], main));
        }
    }
    let Overlap { all, computing, both } = overlap;
    let neither = all.saturating_sub(computing - both);
    if 4 * both <= computing || ratio(neither, all) < LEAST_IDLE_SHARE {
        return None;
    }
    let in_loop = ratio(kernel.totals.iterations(main)?.sum(), kernel.totals.cycles.total());
    Some(Detection {
        share: (in_loop * ratio(both.min(neither), all)).min(1.0 - kernel.busiest().1),
        evidence: format!(
            "In the loop at {:#x}, two waves of a SIMD are both in their matrix phase for {} of \
            the time, and neither is for {}.",
            kernel.address(flow.loops[main].header),
            percent(ratio(both, all)),
            percent(ratio(neither, all)),
        ),
        edits: vec![Edit::Stagger],
        instructions: kernel.costliest_first(barriers),
        ..Detection::default()
    })
}

impl Overlap {
    fn add(&mut self, waves: [&TimedWave; 2], of_loop: usize) {
        let [first, second] = waves.map(|wave| {
            let passes = || wave.passes.iter().filter(|pass| pass.of_loop == of_loop);
            let time = |steps: &Range<usize>| wave.time_of(steps.start)..wave.time_of(steps.end);
            let in_loop: Vec<_> = passes().map(|pass| time(&pass.steps)).collect();
            let phases = passes().flat_map(|pass| matrix_phases(wave, pass.steps.clone()));
            (in_loop, phases.map(|steps| time(&steps)).collect::<Vec<_>>())
        });
        self.all += common_cycles(&first.0, &second.0);
        self.computing += common_cycles(&first.1, &second.0) + common_cycles(&second.1, &first.0);
        self.both += common_cycles(&first.1, &second.1);
    }
}

/// The runs from one matrix instruction to another with no barrier or vector memory between.
fn matrix_phases(wave: &TimedWave, steps: Range<usize>) -> Vec<Range<usize>> {
    let (mut phases, mut is_open): (Vec<Range<usize>>, _) = (Vec::new(), false);
    for index in steps {
        match (wave.steps[index].kind(), phases.last_mut()) {
            (IssueMatrix, Some(phase)) if is_open => phase.end = index + 1,
            (IssueMatrix, _) => {
                phases.push(index..index + 1);
                is_open = true;
            }
            (Barrier | IssueVmem | WaitVmem, _) => is_open = false,
            _ => {}
        }
    }
    phases
}

/// The cycles that lie in both lists, each of which is in order.
fn common_cycles(mut first: &[Range<Cycle>], mut second: &[Range<Cycle>]) -> u64 {
    let mut cycles = 0;
    while let (Some(a), Some(b)) = (first.first(), second.first()) {
        cycles += (a.end.min(b.end) - a.start.max(b.start)).max(0) as u64;
        if a.end < b.end { first = &first[1..] } else { second = &second[1..] }
    }
    cycles
}
