//! What each instruction cost, summed over waves.

use std::ops::{Index, IndexMut};

use crate::code::{InstructionId, Program};
use crate::model::Wave;

/// The sums for one instruction. They stop at `u64::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Executions.
    pub hits: u64,
    /// Their durations, stalls included.
    pub latency: u64,
    /// Their stalls.
    pub stall: u64,
    /// The gaps before them. Time in unknown code shows up before the next known instruction.
    pub idle: u64,
}

impl Cost {
    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.hits += other.hits;
        self.latency = self.latency.saturating_add(other.latency);
        self.stall = self.stall.saturating_add(other.stall);
        self.idle = self.idle.saturating_add(other.idle);
    }
}

/// A [`Cost`] for each instruction of a program.
#[derive(Clone, Debug)]
pub struct Costs(Vec<Cost>);

impl Costs {
    pub fn new(program: &Program) -> Self {
        Self(vec![Cost::default(); program.instructions().len()])
    }

    pub fn add_wave(&mut self, wave: &Wave) {
        let mut busy_until = wave.begin();
        for execution in wave.executions() {
            let Some(id) = execution.instruction else { continue };
            self.0[id.index()].add(Cost {
                hits: 1,
                latency: execution.duration as u64,
                stall: execution.stall as u64,
                idle: (execution.time - busy_until).max(0) as u64,
            });
            busy_until = busy_until.max(execution.time + execution.duration);
        }
    }

    /// Adds the sums of other waves of the same program.
    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(cost, &other)| cost.add(other));
    }
}

impl IndexMut<InstructionId> for Costs {
    fn index_mut(&mut self, id: InstructionId) -> &mut Cost {
        &mut self.0[id.index()]
    }
}

impl Index<InstructionId> for Costs {
    type Output = Cost;

    fn index(&self, id: InstructionId) -> &Cost {
        &self.0[id.index()]
    }
}
