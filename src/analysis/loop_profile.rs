//! What each loop of a kernel costs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::breakdown::{Executed, address_range};
use super::cycle_classes::{Cycles, ratio};
use super::distribution::{Distribution, Percentiles};
use super::site::source_line;
use super::spread::{Moments, Spread};
use crate::code::{InstructionId, Program};
use crate::control_flow::ControlFlow;
use crate::instruction_sums::KernelTotals;
use crate::isa::Class;
use crate::iterations::{LoopWalker, Walk};
use crate::lean::Order;
use crate::matrix::{is_matrix, nominal_cycles};
use crate::model::Wave;
use crate::pipeline::lifetime;
use crate::target::Gpu;
use crate::units::{Cycle, Pc};

/// A wave's cycles per iteration are rounded to this many parts of a cycle.
const PARTS: u64 = 256;

/// A loop that repeated. Its figures include its inner loops.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LoopProfile {
    /// The id of its code object.
    pub code_object: u64,
    /// The ELF address at which each iteration starts.
    pub header: u64,
    /// The lowest and the highest address that it executed.
    pub addresses: [u64; 2],
    /// The header of the loop around it.
    pub parent: Option<u64>,
    /// The source line of the branch that repeats it, if known.
    pub source: Option<String>,
    /// How many waves entered it. Totals do not tell, and this is then all waves of the kernel.
    pub waves: u64,
    /// How often they did. Null with only totals.
    pub entries: Option<u64>,
    /// Its iterations in all of them.
    pub iterations: u64,
    /// The cycles that they spent in it.
    pub wave_cycles: u64,
    /// `wave_cycles` as a part of the kernel's, from 0 to 1.
    pub share: f64,
    /// The part of the kernel's that passed before waves first entered it. Null with only totals.
    pub prologue_share: Option<f64>,
    /// The part of the kernel's that passed after they last left it. Null with only totals.
    pub epilogue_share: Option<f64>,
    /// `wave_cycles` over `iterations`.
    pub cycles_per_iteration: f64,
    /// The mean cycles of the first iteration after an entry.
    pub first_iteration: Option<f64>,
    /// The mean cycles of those that are neither first nor last.
    pub steady_iteration: Option<f64>,
    /// The mean cycles of the last of several.
    pub last_iteration: Option<f64>,
    /// The cycles of single iterations. Null with only totals.
    pub iteration: Option<Percentiles>,
    /// How each wave's own cycles per iteration vary.
    pub spread: Option<Spread>,
    /// The instructions that were executed in it, apart from those of functions that it calls.
    pub instructions: u64,
    /// The cycles of those by class.
    pub cycles: Cycles,
    /// The matrix instructions among them.
    pub matrix_instructions: u64,
    /// Their nominal cycles, or null if those of one are unknown.
    pub matrix_cycles: Option<u64>,
    /// `matrix_cycles` over `wave_cycles`: how busy one wave keeps the matrix unit, from 0 to 1.
    pub matrix_efficiency: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    /// Iterations and their cycles, by [`Iteration::phase`](crate::iterations::Iteration::phase).
    phases: [(u64, u64); 3],
    prologue: u64,
    epilogue: u64,
    per_wave: Moments,
    /// The kernel's waves, if only totals are known. All iterations then count as steady.
    waves_of_totals: Option<u64>,
}

impl Sums {
    fn merge(&mut self, other: &Self) {
        for (phase, other) in self.phases.iter_mut().zip(other.phases) {
            *phase = (phase.0 + other.0, phase.1.saturating_add(other.1));
        }
        self.prologue += other.prologue;
        self.epilogue += other.epilogue;
        self.per_wave.merge(&other.per_wave);
        self.waves_of_totals = self.waves_of_totals.or(other.waves_of_totals);
    }

    fn total(&self) -> (u64, u64) {
        self.phases.iter().fold((0, 0), |sum, p| (sum.0 + p.0, sum.1.saturating_add(p.1)))
    }
}

/// Memory for following one wave after another.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    walk: Walk,
    /// By loop. All zero between waves.
    sums: Vec<Sums>,
    entered: Vec<usize>,
}

/// The sums over the waves of one kernel, by loop.
#[derive(Clone, Debug, Default)]
pub(crate) struct LoopSums {
    sums: BTreeMap<usize, Sums>,
    iterations: BTreeMap<usize, Distribution>,
}

impl LoopSums {
    pub fn add_wave(&mut self, wave: &Wave, walker: &LoopWalker, scratch: &mut Scratch) {
        let Scratch { walk, sums, entered } = scratch;
        sums.resize(walker.flow.loops.len(), Sums::default());
        let since_launch = |time: Cycle| (time - wave.begin()) as u64;
        walker.for_each(wave, walk, |iteration| {
            let sums = &mut sums[iteration.of_loop];
            if iteration.is_first && sums.phases[0].0 == 0 {
                entered.push(iteration.of_loop);
                sums.prologue = since_launch(iteration.begin);
            }
            let phase = &mut sums.phases[iteration.phase()];
            *phase =
                (phase.0 + 1, phase.1.saturating_add((iteration.end - iteration.begin) as u64));
            self.iterations
                .entry(iteration.of_loop)
                .or_default()
                .add((iteration.end - iteration.begin) as u64);
            sums.epilogue = lifetime(wave) - since_launch(iteration.end);
        });
        for number in entered.drain(..) {
            let mut sums = std::mem::take(&mut sums[number]);
            let (iterations, cycles) = sums.total();
            sums.per_wave.add(cycles.saturating_mul(PARTS) / iterations);
            self.sums.entry(number).or_default().merge(&sums);
        }
    }

    /// An iteration is an execution of the loop's first instruction that leaves a record.
    pub fn add_totals(&mut self, kernel: &KernelTotals, flow: &ControlFlow) {
        let mut loops = BTreeMap::new();
        for row in &kernel.rows {
            for number in flow.around(row.id) {
                let (first, cycles) = loops.entry(number).or_insert((None, 0));
                *first = first.or(Some(row).filter(|row| row.id >= flow.loops[number].header));
                *cycles += row.cost.latency + row.idle_after;
            }
        }
        for (number, (first, cycles)) in loops {
            let Some(first) = first else { continue };
            let is_inside = |id| flow.around(id).any(|around| around == number);
            let (latches, outside): (Vec<&(_, u64)>, Vec<_>) =
                first.predecessors.iter().partition(|from| is_inside(from.0));
            let arrivals: u64 = outside.iter().map(|from| from.1).sum();
            if !latches.is_empty() && first.cost.hits != arrivals {
                let phases = [(0, 0), (first.cost.hits, cycles), (0, 0)];
                let waves_of_totals = Some(kernel.waves);
                self.sums.insert(number, Sums { phases, waves_of_totals, ..Sums::default() });
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other
            .sums
            .iter()
            .for_each(|(&number, sums)| self.sums.entry(number).or_default().merge(sums));
        other
            .iterations
            .iter()
            .for_each(|(&number, all)| self.iterations.entry(number).or_default().merge(all));
    }

    /// Whether a loop ran more than once on some entry. Compilers leave cycles that never do.
    pub fn repeated(&self, number: usize) -> bool {
        self.sums
            .get(&number)
            .is_some_and(|sums| sums.phases[2].0 > 0 || sums.waves_of_totals.is_some())
    }

    /// The loops that repeated, costliest first, in a kernel that ran `executed`.
    pub fn profiles(
        &self,
        (program, gpu, flow): (&Program, Option<Gpu>, &ControlFlow),
        executed: &[Executed],
        kernel_cycles: u64,
    ) -> Vec<LoopProfile> {
        let mut bodies: BTreeMap<usize, Vec<&Executed>> = BTreeMap::new();
        for row in executed {
            for number in flow.around(row.id).filter(|&number| self.repeated(number)) {
                bodies.entry(number).or_default().push(row);
            }
        }
        let matrix_ids: Vec<InstructionId> = executed
            .iter()
            .map(|row| row.id)
            .filter(|&id| is_matrix(program[id].mnemonic()))
            .collect();

        let profile = |(number, body): (usize, Vec<&Executed>)| {
            let (sums, header) = (&self.sums[&number], flow.loops[number].header);
            let (iterations, wave_cycles) = sums.total();
            let has_waves = sums.waves_of_totals.is_none();
            let mean = |(count, cycles)| (count > 0 && has_waves).then(|| ratio(cycles, count));
            let outer = flow.around(header).skip(1).find(|&outer| self.repeated(outer));
            let latch = body.iter().rev().find(|row| program.target(row.id) == Some(header));

            let matrix = || body.iter().filter(|row| matrix_ids.binary_search(&row.id).is_ok());
            let nominal = |row: &&Executed| {
                Some(row.hits * u64::from(nominal_cycles(program.family(), gpu, &program[row.id])?))
            };
            let function = &program.function_of(header).instructions;
            let may_call_matrix_code =
                body.iter().any(|row| program[row.id].facts.class == Class::Transfer)
                    && matrix_ids.iter().any(|id| !function.contains(&id.index()));
            let matrix_cycles = matrix().map(nominal).sum::<Option<u64>>();
            let matrix_cycles = matrix_cycles.filter(|_| !may_call_matrix_code);

            let mut cycles = Cycles::default();
            body.iter().for_each(|row| cycles.add(&row.cycles));
            LoopProfile {
                code_object: program.pc(header).code_object,
                header: program[header].address(),
                addresses: address_range(program, body.iter().copied()),
                parent: outer.map(|outer| program[flow.loops[outer].header].address()),
                source: source_line(program, latch.map_or(header, |row| row.id)),
                waves: sums.waves_of_totals.unwrap_or(sums.per_wave.count),
                entries: has_waves.then_some(sums.phases[0].0),
                iterations,
                wave_cycles,
                share: ratio(wave_cycles, kernel_cycles),
                prologue_share: has_waves.then(|| ratio(sums.prologue, kernel_cycles)),
                epilogue_share: has_waves.then(|| ratio(sums.epilogue, kernel_cycles)),
                cycles_per_iteration: ratio(wave_cycles, iterations),
                first_iteration: mean(sums.phases[0]),
                steady_iteration: mean(sums.phases[1]),
                last_iteration: mean(sums.phases[2]),
                iteration: self.iterations.get(&number).and_then(Distribution::percentiles),
                spread: sums.per_wave.spread(PARTS),
                instructions: body.iter().map(|row| row.hits).sum(),
                cycles,
                matrix_instructions: matrix().map(|row| row.hits).sum(),
                matrix_cycles,
                matrix_efficiency: matrix_cycles.map(|busy| ratio(busy, wave_cycles).min(1.0)),
            }
        };
        let mut profiles: Vec<_> = bodies.into_iter().map(profile).collect();
        profiles.order_by_key(|profile| (Reverse(profile.wave_cycles), profile.header));
        profiles
    }
}

impl LoopProfile {
    /// The place of its header.
    pub fn pc(&self) -> Pc {
        Pc { code_object: self.code_object, address: self.header }
    }
}

/// Among loops that come costliest first, the one that does the kernel's work: the costliest, or
/// the innermost loop in it that still has most of its cycles.
pub fn main_loop(loops: &[LoopProfile]) -> Option<&LoopProfile> {
    let costliest = loops.first()?;
    let dominant = loops.iter().take_while(|inner| inner.wave_cycles > costliest.wave_cycles / 2);
    Some(
        dominant.fold(costliest, |outer, l| if l.parent == Some(outer.header) { l } else { outer }),
    )
}
