//! Follows each execution of a wait back to the operations that it retired.

use std::collections::BTreeMap;

use crate::analysis::activity::{Activity, Memory};
use crate::analysis::distribution::Distribution;
use crate::analysis::wait_links::WaitLinker;
use crate::code::{InstructionId, Program};
use crate::iterations::{LoopWalker, Walk};
use crate::model::Wave;
use crate::pipeline::lifetime;

/// How often something happened, and the sum of a figure.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub count: u64,
    pub sum: u64,
}

impl Tally {
    pub fn merge(&mut self, other: Self) {
        (self.count, self.sum) = (self.count + other.count, self.sum.saturating_add(other.sum));
    }

    fn add(&mut self, value: u64) {
        self.merge(Self { count: 1, sum: value });
    }
}

/// The sums for one instruction that one wait retired.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SourceSums {
    /// The cycles from its issue to the wait.
    pub lead: Tally,
    pub iterations: u64,
    /// The wait's cycles, whenever this was what it was charged to.
    pub charged: Tally,
}

/// The sums for one wait.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wait {
    /// Its cycles in first, steady and last iterations, and outside of loops.
    pub phases: [Tally; 4],
    pub cycles: Distribution,
    pub sources: BTreeMap<InstructionId, SourceSums>,
}

/// The sums over any waves of one program, in any order.
#[derive(Debug, Default)]
pub struct WaitSums {
    pub(crate) waits: BTreeMap<InstructionId, Wait>,
    pub(crate) wave_cycles: u64,
    walk: Walk,
}

impl WaitSums {
    /// Adds the sums of other waves.
    pub fn merge(&mut self, other: Self) {
        self.wave_cycles += other.wave_cycles;
        for (id, other) in other.waits {
            let wait = self.waits.entry(id).or_default();
            wait.phases.iter_mut().zip(other.phases).for_each(|(sum, other)| sum.merge(other));
            wait.cycles.merge(&other.cycles);
            for (id, other) in other.sources {
                let source = wait.sources.entry(id).or_default();
                source.lead.merge(other.lead);
                source.iterations = source.iterations.saturating_add(other.iterations);
                source.charged.merge(other.charged);
            }
        }
    }
}

/// Follows the waits of any number of waves of one program, on any thread.
#[derive(Debug)]
pub struct WaitTracer<'p> {
    pub(crate) program: &'p Program,
    pub(crate) walker: LoopWalker,
    linker: WaitLinker,
    /// By [`InstructionId::slot`].
    is_wait: Vec<bool>,
}

/// By loop, the first execution and the phase of each of a wave's iterations, in order.
type Iterations = BTreeMap<usize, Vec<(usize, usize)>>;

impl<'p> WaitTracer<'p> {
    /// Prepares the tables.
    pub fn new(program: &'p Program) -> Self {
        let waits = program.instructions().iter().map(|i| Activity::of(i) == Activity::Wait);
        let is_wait = std::iter::once(false).chain(waits).collect();
        Self {
            program,
            walker: LoopWalker::new(program),
            linker: WaitLinker::new(program),
            is_wait,
        }
    }

    /// Adds a wave to `sums`.
    pub fn add_wave(&self, sums: &mut WaitSums, wave: &Wave) {
        sums.wave_cycles += lifetime(wave);
        let mut iterations = Iterations::new();
        self.walker.for_each(wave, &mut sums.walk, |iteration| {
            let starts = iterations.entry(iteration.of_loop).or_default();
            starts.push((iteration.first_execution, iteration.phase()));
        });
        iterations.values_mut().for_each(|starts| starts.sort_unstable());
        let starts_around = |id| {
            let innermost = self.walker.flow.innermost(id);
            innermost.and_then(|number| iterations.get(&number)).map_or(&[][..], Vec::as_slice)
        };
        let begun = |starts: &[(usize, usize)], index| starts.partition_point(|s| s.0 <= index);
        let (records, ids) = (&wave.track.records, &wave.ids);
        let cycles_of = |index: usize| records[index].duration as u64;

        for (index, &id) in ids.iter().enumerate() {
            let Some(id) = id.filter(|_| self.is_wait[InstructionId::slot(id)]) else { continue };
            let (wait, starts) = (sums.waits.entry(id).or_default(), starts_around(id));
            let phase = begun(starts, index).checked_sub(1).map_or(3, |current| starts[current].1);
            wait.phases[phase].add(cycles_of(index));
            wait.cycles.add(cycles_of(index));
        }

        // A wait ends when the last operation that it needs is done: the newest of the slowest kind.
        let mut culprits: Vec<(usize, (Memory, std::cmp::Reverse<usize>))> = Vec::new();
        self.linker.for_each(wave, |link| {
            let Some(id) = ids[link.wait] else { return };
            let Some(wait) = sums.waits.get_mut(&id) else { return };
            let starts = starts_around(id);
            let current = begun(starts, link.wait);
            for (index, id) in link.sources.iter().filter_map(|&i| Some((i, ids[i]?))) {
                let source = wait.sources.entry(id).or_default();
                source
                    .lead
                    .add((records[link.wait].time - records[index].issue_time()).max(0) as u64);
                source.iterations += (current - begun(starts, index)) as u64;
                let rank = (Memory::accessed_by(&self.program[id]), std::cmp::Reverse(index));
                match culprits.last_mut() {
                    Some((wait, best)) if *wait == link.wait => *best = rank.min(*best),
                    _ => culprits.push((link.wait, rank)),
                }
            }
        });
        for (index, (_, culprit)) in culprits {
            let wait = ids[index].and_then(|id| sums.waits.get_mut(&id));
            if let Some(source) =
                wait.zip(ids[culprit.0]).and_then(|(w, id)| w.sources.get_mut(&id))
            {
                source.charged.add(cycles_of(index));
            }
        }
    }
}
