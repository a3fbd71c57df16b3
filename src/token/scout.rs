//! Finding tokens ahead of a sieve, on other threads.
//!
//! A block's lanes depend on its bytes alone, so blocks can be walked in any order.

use std::ops::Range;

use rayon::prelude::*;

use super::lanes::{self, BLOCK_NIBBLES, Block, LANES, Lane};
use super::layout::Format;
use super::steps::{Step, Wanted};

/// Walks the blocks of one buffer.
#[derive(Clone, Copy, Debug)]
pub struct Scout<'a> {
    pub(super) format: &'static Format,
    pub(super) bytes: &'a [u8],
    pub(super) wanted: Wanted,
}

/// The lanes of one block, kept for later.
#[derive(Debug, Default)]
pub struct Scouted {
    pub(super) block: usize,
    /// Each lane's start, its part of `finds`, and its end.
    lanes: [(usize, Range<usize>, Step); LANES],
    finds: Vec<Step>,
}

/// Blocks to be walked, each with the memory to do it in.
#[derive(Debug)]
pub struct Errand<'a> {
    pub(super) scout: Scout<'a>,
    pub(super) blocks: Vec<Scouted>,
}

impl<'a> Scout<'a> {
    /// `None` for the end of the buffer, which is too short to be a block.
    pub(super) fn block(&self, index: usize) -> Option<&'a Block> {
        self.bytes.get(index * BLOCK_NIBBLES / 2..)?.first_chunk()
    }
}

impl Errand<'_> {
    /// Walks the blocks on rayon's threads.
    pub fn run(mut self) -> Vec<Scouted> {
        let Scout { format, wanted, .. } = self.scout;
        self.blocks.par_iter_mut().for_each(|scouted| {
            let Some(block) = self.scout.block(scouted.block) else { return };
            lanes::walk(format, wanted, block, |lanes| scouted.keep(lanes));
        });
        self.blocks
    }
}

impl Scouted {
    pub(super) fn for_block(self, block: usize) -> Self {
        Self { block, ..self }
    }

    fn keep(&mut self, lanes: [Lane<'_>; LANES]) {
        self.finds.clear();
        self.lanes = lanes.map(|Lane { start, finds, end }| {
            self.finds.extend_from_slice(finds);
            (start, self.finds.len() - finds.len()..self.finds.len(), end)
        });
    }

    pub(super) fn lanes(&self) -> [Lane<'_>; LANES] {
        self.lanes.clone().map(|(start, finds, end)| Lane { start, finds: &self.finds[finds], end })
    }
}
