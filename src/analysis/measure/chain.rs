//! The longest chain of register dependences that runs from one iteration of a loop to the next.
//!
//! A few iterations are replayed with no limit but their dependences. The rate at which the last
//! result falls behind is a floor that no scheduling and no further wave can beat.

use std::collections::{BTreeMap, HashMap};

use super::by_workgroup::{Group, Measurement, waves};
use super::timed_wave::{LoopPass, TimedWave, WaveTimer};
use crate::analysis::cycle_classes::ratio;
use crate::isa::{Register, Registers};

/// Half of these iterations let the chain settle, and half measure it.
const ITERATIONS: usize = 8;
const MOST_STEPS: usize = 1 << 14;

/// By loop, the cycles per iteration of its longest chain, in the first wave that repeated it.
#[derive(Clone, Debug, Default)]
pub struct ChainSums(pub BTreeMap<usize, f64>);

impl Measurement for ChainSums {
    fn add(&mut self, timer: &WaveTimer<'_>, group: &Group) {
        for wave in waves(group) {
            let mut runs: BTreeMap<usize, Vec<&LoopPass>> = BTreeMap::new();
            for pass in wave.selected_passes().filter(|pass| !self.0.contains_key(&pass.of_loop)) {
                let run = runs.entry(pass.of_loop).or_default();
                let follows = |last: &&LoopPass| !last.is_last;
                if run.len() < 2 && !run.last().is_some_and(follows) {
                    run.clear();
                }
                let has_room = run.len() < 2
                    || run.len() < ITERATIONS && pass.steps.end - run[0].steps.start < MOST_STEPS;
                if has_room && run.last().is_none_or(follows) {
                    run.push(pass);
                }
            }
            for (of_loop, run) in runs.into_iter().filter(|run| run.1.len() > 1) {
                self.0.insert(of_loop, cycles_per_iteration(timer, wave, &run));
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        for (&of_loop, &cycles) in &other.0 {
            self.0.entry(of_loop).or_insert(cycles);
        }
    }
}

fn cycles_per_iteration(timer: &WaveTimer<'_>, wave: &TimedWave, run: &[&LoopPass]) -> f64 {
    // Only a load that blocked its wait shows its latency. Any other counts with its issue alone.
    let replayed = run[0].steps.start..run[run.len() - 1].steps.end;
    let blocking = wave.retirements.iter().filter(|retirement| {
        replayed.contains(&retirement.last) && wave.steps[retirement.wait].blocked()
    });
    let arrivals: HashMap<usize, _> =
        blocking.map(|r| (r.last, wave.steps[r.wait].done())).collect();

    // With one latency for all executions of an instruction, a slow outlier adds no growth.
    let mut latencies = HashMap::new();
    for (index, step) in replayed.clone().zip(&wave.steps[replayed.clone()]) {
        let latency = match arrivals.get(&index) {
            Some(arrival) => (arrival - step.issued()).max(0) as u64,
            None => step.pipe_cycles.into(),
        };
        latencies
            .entry(step.id)
            .and_modify(|least| *least = latency.min(*least))
            .or_insert(latency);
    }

    let mut registers = HashMap::new();
    let mut ready = vec![0; Register::COUNT];
    let mut replay = |passes: &[&LoopPass]| {
        for index in passes.iter().flat_map(|pass| pass.steps.clone()) {
            let step = &wave.steps[index];
            let Some(id) = step.id else { continue };
            let Registers { reads, writes } = registers.entry(id).or_insert_with(|| {
                Registers::from_text(timer.program.family(), timer.program[id].text())
            });
            let latency = latencies.get(&step.id).copied().unwrap_or(0);
            let done = reads.iter().map(|read| ready[read.index()]).max().unwrap_or(0) + latency;
            writes.iter().for_each(|write| ready[write.index()] = done);
        }
        ready.iter().copied().max().unwrap_or(0)
    };
    // Measuring the second half against the first leaves out what only fills the chain.
    let (settling, measured) = run.split_at(run.len() / 2);
    let settled = replay(settling);
    ratio(replay(measured).saturating_sub(settled), measured.len() as u64)
}
