//! Which classes of cycles cost a kernel most, given that waves of one SIMD overlap.
//!
//! A wave's time in a wait or a stall costs nothing while other waves keep the busiest pipe at
//! work. So no such class can cost more than the time in which that pipe rests.

use serde::Serialize;

use crate::analysis::cycle_classes::{CycleClass, ratio};
use crate::analysis::profile::InstructionProfile;
use crate::lean::Order;

const KEPT: usize = 3;

/// How busy the traced SIMDs' arithmetic pipes were while the kernel had a wave there, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct PipeUse {
    /// The matrix unit, by nominal cycles. Null if those of an opcode are unknown.
    pub matrix: Option<f64>,
    /// The vector ALU, with the matrix instructions if the code is unknown.
    pub valu: f64,
}

/// One of the classes in which a kernel loses the most time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LargestCost {
    /// The class.
    pub class: CycleClass,
    /// Its part of the kernel's `wave_cycles`, from 0 to 1.
    pub share: f64,
    /// The most that it can cost of a SIMD's time, from 0 to 1. For matrix and VALU issue, this is
    /// how busy that pipe is.
    pub simd_share: f64,
    /// How many instructions have cycles in it.
    pub instructions: u64,
    /// The instruction that has the most, with its cycles in this class alone.
    pub costliest: Option<InstructionProfile>,
}

impl PipeUse {
    /// `simd_cycles` is for how long the traced SIMDs held a wave of the kernel.
    pub fn new(matrix_cycles: Option<u64>, valu_cycles: u64, simd_cycles: u64) -> Self {
        let busy = |cycles| ratio(cycles, simd_cycles).min(1.0);
        Self { matrix: matrix_cycles.map(busy), valu: busy(valu_cycles) }
    }

    /// The issue class of the busier pipe, and how busy that pipe is.
    pub fn busiest(&self) -> (CycleClass, f64) {
        match self.matrix {
            Some(matrix) if matrix > self.valu => (CycleClass::IssueMatrix, matrix),
            _ => (CycleClass::IssueValu, self.valu),
        }
    }
}

/// Keeps the largest of `costs`, which come with the `simd_share` of a wave that runs alone.
pub fn largest_costs(mut costs: Vec<LargestCost>, pipes: Option<PipeUse>) -> Vec<LargestCost> {
    use CycleClass::*;
    if let Some(pipes) = pipes {
        let (busiest, busy) = pipes.busiest();
        let queueing = if busiest == IssueMatrix { StallMatrix } else { StallValu };
        for cost in &mut costs {
            cost.simd_share = match (cost.class, pipes.matrix) {
                (IssueValu, _) => pipes.valu,
                (IssueMatrix, Some(matrix)) => matrix,
                _ => cost.share.min(1.0 - busy),
            };
        }
        // Queueing for a pipe that is mostly at work is that pipe's cost, which is listed already.
        costs.retain(|cost| cost.class != queueing || busy < 0.5);
    }
    costs.order_by(|a, b| b.simd_share.total_cmp(&a.simd_share).then(b.share.total_cmp(&a.share)));
    costs.truncate(KEPT);
    costs
}
