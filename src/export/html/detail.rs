//! The executions of a chunk of waves, in columns, as the page's `detail.js` reads them.
//!
//! Loops repeat, and so do the columns: an execution takes about half a byte once compressed.

use super::blobs::{Numbers, Packer};
use crate::analysis::phases::Phased;
use crate::analysis::wait_links::WaitLinker;
use crate::code::InstructionId;
use crate::model::Wave;

#[derive(Debug, Default)]
pub(super) struct Detail {
    /// How far each instruction lies from the successor of the previous instruction.
    jumps: Numbers,
    previous_slot: usize,
    classes: [Vec<u8>; 3],
    cycles: [Numbers; 3],
    pipe_cycles: Numbers,
    /// For each wave, the cycles before its first instruction, and its wait links.
    waves: Numbers,
}

impl Detail {
    #[inline]
    pub fn add_execution(&mut self, execution: &Phased) {
        let slot = InstructionId::slot(execution.instruction);
        self.jumps.push_signed(slot as i64 - self.previous_slot as i64 - 1);
        self.previous_slot = slot;
        for (phase, (class, cycles)) in execution.phases.into_iter().enumerate() {
            self.classes[phase].push(class as u8);
            self.cycles[phase].push(cycles);
        }
        self.pipe_cycles.push(execution.pipe_cycles);
    }

    /// Follows the wave's executions.
    pub fn end_wave(&mut self, wave: &Wave, launch_cycles: u64, linker: &WaitLinker) {
        let (mut links, mut count, mut previous) = (Numbers::default(), 0, 0);
        linker.for_each(wave, |link| {
            links.push((link.wait - previous) as u64);
            links.push(link.sources.len() as u64);
            link.sources.iter().for_each(|source| links.push((link.wait - source) as u64));
            (count, previous) = (count + 1, link.wait);
        });
        self.waves.push(launch_cycles);
        self.waves.push(count);
        self.waves.0.append(&mut links.0);
    }

    pub fn pack(&self) -> Packer {
        let mut packer = Packer::new();
        let numbers = self.cycles.iter().chain([&self.pipe_cycles, &self.waves]);
        for column in [&self.jumps.0].into_iter().chain(&self.classes).chain(numbers.map(|n| &n.0))
        {
            packer.add(column);
            packer.end_column();
        }
        packer
    }
}
