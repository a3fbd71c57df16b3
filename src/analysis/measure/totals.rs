//! What the selected part of a kernel's waves executed, by instruction and by loop.

use std::collections::BTreeMap;

use super::by_instruction::ByInstruction;
use super::by_workgroup::{Group, Measurement, waves};
use super::timed_wave::WaveTimer;
use crate::analysis::cycle_classes::ratio;
use crate::analysis::distribution::Distribution;
use crate::analysis::{CycleClass, Cycles};
use crate::code::InstructionId;
use crate::control_flow::ControlFlow;
use crate::lean::Order;

/// A loop is hot if it has this much of its kernel's wave time.
const HOT: f64 = 0.05;

/// The sums for one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Executed {
    /// The class of its issue.
    pub kind: Option<CycleClass>,
    pub hits: u64,
    /// How often the instruction, a branch, was taken.
    pub taken: u64,
    pub pipe_cycles: u64,
    pub cycles: Cycles,
}

/// The sums over one kernel.
#[derive(Clone, Debug, Default)]
pub struct ExecutionSums {
    pub workgroups: u64,
    pub waves: u64,
    pub cycles: Cycles,
    pub instructions: ByInstruction<Executed>,
    /// By loop, the cycles of each iteration, and whether the loop ever repeated.
    loops: BTreeMap<usize, (Distribution, bool)>,
}

impl Measurement for ExecutionSums {
    fn add(&mut self, _: &WaveTimer<'_>, group: &Group) {
        self.workgroups += 1;
        let mut unmatched = Executed::default();
        for wave in waves(group).filter(|wave| wave.is_selected()) {
            let launch = wave.launch();
            self.waves += 1;
            self.cycles[CycleClass::Launch] += (launch.end - launch.start) as u64;
            for index in wave.selected.clone() {
                let step = &wave.steps[index];
                let row = step.id.map_or(&mut unmatched, |id| self.instructions.row(id));
                row.kind = Some(step.kind());
                row.hits += 1;
                row.taken += u64::from(step.is_taken_branch);
                row.pipe_cycles += u64::from(step.pipe_cycles);
                for (class, time) in wave.phases(index) {
                    row.cycles[class] += (time.end - time.start) as u64;
                    self.cycles[class] += (time.end - time.start) as u64;
                }
            }
            for pass in wave.selected_passes() {
                let (cycles, repeats) = self.loops.entry(pass.of_loop).or_default();
                cycles.add(wave.cycles_of(&pass.steps));
                *repeats |= !(pass.is_first && pass.is_last);
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.workgroups += other.workgroups;
        self.waves += other.waves;
        self.cycles.add(&other.cycles);
        self.instructions.merge(&other.instructions, |row, other| {
            row.kind = other.kind;
            row.hits += other.hits;
            row.taken += other.taken;
            row.pipe_cycles += other.pipe_cycles;
            row.cycles.add(&other.cycles);
        });
        for (&number, other) in &other.loops {
            let (cycles, repeats) = self.loops.entry(number).or_default();
            cycles.merge(&other.0);
            *repeats |= other.1;
        }
    }
}

impl ExecutionSums {
    pub fn hits(&self, id: InstructionId) -> u64 {
        self.instructions.get(id).map_or(0, |row| row.hits)
    }

    /// The cycles of each iteration of a loop, if the loop repeated.
    pub fn iterations(&self, of_loop: usize) -> Option<&Distribution> {
        self.loops.get(&of_loop).filter(|row| row.1).map(|row| &row.0)
    }

    /// The innermost loop around an instruction that repeated.
    pub fn loop_around(&self, flow: &ControlFlow, id: InstructionId) -> Option<usize> {
        flow.around(id).find(|&number| self.iterations(number).is_some())
    }

    /// The hot loops with their iterations, costliest first.
    pub fn hot_loops(&self) -> Vec<(usize, &Distribution)> {
        let repeated =
            self.loops.iter().filter(|row| row.1.1).map(|(&number, row)| (number, &row.0));
        let mut hot: Vec<_> =
            repeated.filter(|row| ratio(row.1.sum(), self.cycles.total()) >= HOT).collect();
        hot.order_by_key(|row| std::cmp::Reverse(row.1.sum()));
        hot
    }

    /// The costliest loop, or the innermost loop in it that still has most of its cycles.
    pub fn main_loop(&self, flow: &ControlFlow) -> Option<usize> {
        let hot = self.hot_loops();
        let &(costliest, cycles) = hot.first()?;
        let is_dominant = |row: &&(usize, &Distribution)| {
            row.1.sum() > cycles.sum() / 2 && flow.loops[costliest].nest.contains(&row.0)
        };
        hot.iter().filter(is_dominant).map(|row| row.0).max()
    }

    /// The instructions of a loop that ran, inner loops included.
    pub fn body<'a>(
        &'a self,
        flow: &'a ControlFlow,
        of_loop: usize,
    ) -> impl Iterator<Item = (InstructionId, &'a Executed)> + Clone {
        let nest = &flow.loops[of_loop].nest;
        self.instructions
            .iter()
            .filter(|row| flow.innermost(row.0).is_some_and(|n| nest.contains(&n)))
    }
}
