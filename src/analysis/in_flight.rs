//! The bytes of vector loads that no wait has retired yet, wave by wave, as `sqtt memory` counts them.

use super::wait_links::WaitLink;
use crate::code::{Instruction, Program};
use crate::isa::{Access, Counter, Operation};
use crate::model::Wave;

#[derive(Debug)]
pub(crate) struct InFlight {
    /// By instruction, the bytes that each lane loads from vector memory.
    pub lane_bytes: Vec<u32>,
}

impl InFlight {
    pub fn new(program: &Program) -> Self {
        let bytes = |instruction: &Instruction| {
            let is_counted = !instruction.facts.feeds.is_empty();
            let access = is_counted.then(|| Access::from_text(instruction.text())).flatten();
            let load = access.filter(|a| a.is_vector() && a.operation == Operation::Load);
            load.map_or(0, |load| load.bytes)
        };
        Self { lane_bytes: program.instructions().iter().map(bytes).collect() }
    }

    /// One lane's bytes of the loads that a wait retires, times the cycles that each was in flight.
    pub fn byte_cycles(&self, wave: &Wave, link: &WaitLink<'_>) -> u64 {
        // A flat load is in the counter of LDS too.
        let is_vector = !matches!(link.counter, Counter::Lgkm | Counter::Ds);
        let Some(wait) = wave.execution(link.wait).filter(|_| is_vector) else { return 0 };
        let loads = link.sources.iter().filter_map(|&source| {
            let load = wave.execution(source)?;
            let cycles = (wait.time + wait.duration - load.time - load.stall).max(0) as u64;
            Some(cycles.saturating_mul(self.lane_bytes[load.instruction?.index()].into()))
        });
        loads.fold(0, u64::saturating_add)
    }
}
