//! The executions of a chunk of waves, in columns, as the page's `detail.js` reads them.
//!
//! Loops repeat, and so do the columns: an execution takes about half a byte once compressed.

use super::blobs::{Numbers, Packer};
use crate::analysis::phases::Phased;
use crate::analysis::wait_links::WaitLink;
use crate::code::InstructionId;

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
    /// The links of the current wave, how many they are, and the latest one's wait.
    links: Numbers,
    link_count: u64,
    previous_wait: usize,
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

    pub fn add_link(&mut self, link: &WaitLink<'_>) {
        self.links.push((link.wait - self.previous_wait) as u64);
        self.links.push(link.sources.len() as u64);
        link.sources.iter().for_each(|source| self.links.push((link.wait - source) as u64));
        (self.link_count, self.previous_wait) = (self.link_count + 1, link.wait);
    }

    /// Follows the wave's executions and links.
    pub fn end_wave(&mut self, launch_cycles: u64) {
        self.waves.push(launch_cycles);
        self.waves.push(self.link_count);
        self.waves.0.append(&mut self.links.0);
        (self.link_count, self.previous_wait) = (0, 0);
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
