//! What the waits cost, and which loads and source lines that is charged to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::cycle_classes::ratio;
use super::site::Site;
use super::wait_sums::{SourceSums, Tally, Wait, WaitSums, WaitTracer};
use crate::code::InstructionId;

/// The waits of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Waits {
    /// The sum of the lifetimes of the selected kernels' traced waves.
    pub wave_cycles: u64,
    /// The cycles of all their waits.
    pub wait_cycles: u64,
    /// The part of those in waits that retired nothing, which is charged to no load.
    pub uncharged_cycles: u64,
    /// The waits, costliest first.
    pub waits: Vec<WaitRow>,
    /// How many were left out.
    pub waits_omitted: u64,
    /// The memory instructions that waits are charged to, costliest first.
    pub loads: Vec<ChargedLoad>,
    /// How many were left out.
    pub loads_omitted: u64,
    /// The source lines of all those instructions, costliest first.
    pub lines: Vec<ChargedLine>,
    /// How many were left out.
    pub lines_omitted: u64,
}

/// One wait instruction.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct WaitRow {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// The header of the innermost loop around it, if that repeated.
    #[serde(rename = "loop")]
    pub in_loop: Option<u64>,
    /// Its executions.
    pub hits: u64,
    /// Their cycles.
    pub cycles: u64,
    /// `cycles` as a part of `wave_cycles`, from 0 to 1.
    pub share: f64,
    /// The cycles of the longest execution.
    pub longest: u64,
    /// Its mean cycles in the first iteration after its loop was entered.
    pub first_iteration: Option<f64>,
    /// Its mean cycles in iterations that are neither first nor last.
    pub steady_iteration: Option<f64>,
    /// Its mean cycles in the last of several iterations.
    pub last_iteration: Option<f64>,
    /// The memory instructions that it retired, by what they are charged and then latest first.
    pub blocks_on: Vec<Blocker>,
}

/// A memory instruction that one wait retired.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Blocker {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// How often the wait retired it.
    pub links: u64,
    /// The mean cycles from its issue to the start of the wait.
    pub cycles_earlier: f64,
    /// The mean number of iterations of the wait's loop that began in between.
    pub iterations_earlier: Option<f64>,
    /// The wait's cycles that are charged to it.
    pub charged_cycles: u64,
}

/// A memory instruction, and what all waits charge to it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ChargedLoad {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// The executions of waits that are charged to it.
    pub charges: u64,
    /// Their cycles.
    pub charged_cycles: u64,
}

/// A source line, and what all waits charge to its memory instructions.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ChargedLine {
    /// `path:line`.
    pub source: String,
    /// The cycles.
    pub charged_cycles: u64,
}

/// Ranks `rows`, keeps the `most` costliest and returns how many that left out.
fn keep<T>(rows: &mut Vec<T>, most: usize, cycles: impl Fn(&T) -> u64) -> u64 {
    rows.sort_by_key(|row| Reverse(cycles(row)));
    rows.drain(most.min(rows.len())..).count() as u64
}

fn sum(cycles: impl Iterator<Item = u64>) -> u64 {
    cycles.fold(0, u64::saturating_add)
}

impl WaitTracer<'_> {
    /// The `most` costliest waits, loads and lines.
    pub fn waits(&self, sums: &WaitSums, most: usize) -> Waits {
        let mut charges: BTreeMap<InstructionId, Tally> = BTreeMap::new();
        for (&id, source) in sums.waits.values().flat_map(|wait| &wait.sources) {
            charges.entry(id).or_default().merge(source.charged);
        }
        let load = |(id, Tally { count, sum })| ChargedLoad {
            site: Site::new(self.program, id),
            charges: count,
            charged_cycles: sum,
        };
        let mut loads: Vec<_> = charges.into_iter().filter(|c| c.1.count > 0).map(load).collect();

        let mut by_line: BTreeMap<String, u64> = BTreeMap::new();
        for (line, load) in loads.iter().filter_map(|load| Some((load.site.source.clone()?, load)))
        {
            let cycles = by_line.entry(line).or_default();
            *cycles = cycles.saturating_add(load.charged_cycles);
        }
        let line = |(source, charged_cycles)| ChargedLine { source, charged_cycles };
        let mut lines: Vec<_> = by_line.into_iter().map(line).collect();

        let row = |(&id, wait)| self.row(id, wait, sums.wave_cycles);
        let mut waits: Vec<_> = sums.waits.iter().map(row).collect();
        let wait_cycles = sum(waits.iter().map(|wait| wait.cycles));
        Waits {
            wave_cycles: sums.wave_cycles,
            wait_cycles,
            uncharged_cycles: wait_cycles - sum(loads.iter().map(|load| load.charged_cycles)),
            waits_omitted: keep(&mut waits, most, |wait| wait.cycles),
            loads_omitted: keep(&mut loads, most, |load| load.charged_cycles),
            lines_omitted: keep(&mut lines, most, |line| line.charged_cycles),
            waits,
            loads,
            lines,
        }
    }

    fn row(&self, id: InstructionId, wait: &Wait, wave_cycles: u64) -> WaitRow {
        let (program, flow) = (self.program, &self.walker.flow);
        let mut all = Tally::default();
        wait.phases.iter().for_each(|&phase| all.merge(phase));
        let repeated = wait.phases[1].count + wait.phases[2].count > 0;
        let mean_in = |phase: usize| {
            let Tally { count, sum } = wait.phases[phase];
            (repeated && count > 0).then(|| ratio(sum, count))
        };
        let blocker = |(&id, source): (&InstructionId, &SourceSums)| Blocker {
            site: Site::new(program, id),
            links: source.lead.count,
            cycles_earlier: ratio(source.lead.sum, source.lead.count),
            iterations_earlier: repeated.then(|| ratio(source.iterations, source.lead.count)),
            charged_cycles: source.charged.sum,
        };
        let mut blocks_on: Vec<_> = wait.sources.iter().map(blocker).collect();
        blocks_on
            .sort_by_key(|source| (Reverse(source.charged_cycles), source.cycles_earlier as u64));
        let in_loop = flow.innermost(id).filter(|_| repeated);
        WaitRow {
            site: Site::new(program, id),
            in_loop: in_loop.map(|number| program[flow.loops[number].header].address()),
            hits: all.count,
            cycles: all.sum,
            share: ratio(all.sum, wave_cycles),
            longest: wait.longest,
            first_iteration: mean_in(0),
            steady_iteration: mean_in(1),
            last_iteration: mean_in(2),
            blocks_on,
        }
    }
}
