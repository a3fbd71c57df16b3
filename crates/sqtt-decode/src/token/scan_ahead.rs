//! Finding tokens ahead of a filter, on other threads.
//!
//! A block's parts depend on its bytes alone, so blocks can be walked in any order.

use std::ops::Range;

use super::block_parts::{self, BLOCK_NIBBLES, Block, BlockPart, PARTS};
use super::layout::Format;
use super::steps::{Step, Wanted};
use crate::threads::Threads;

/// Walks the blocks of one buffer.
#[derive(Clone, Copy, Debug)]
pub struct BlockScanner<'a> {
    pub(super) format: &'static Format,
    pub(super) bytes: &'a [u8],
    pub(super) wanted: Wanted,
}

/// The parts of one block, kept for later.
#[derive(Debug, Default)]
pub struct ScannedBlock {
    pub(super) block: usize,
    /// Each part's start, its part of `finds`, and its end.
    parts: [(usize, Range<usize>, Step); PARTS],
    finds: Vec<Step>,
}

/// Blocks to be walked, each with the memory to do it in.
#[derive(Debug)]
pub struct ScanJob<'a> {
    pub(super) scanner: BlockScanner<'a>,
    pub(super) blocks: Vec<ScannedBlock>,
}

impl<'a> BlockScanner<'a> {
    /// `None` for the end of the buffer, which is too short to be a block.
    pub(super) fn block(&self, index: usize) -> Option<&'a Block> {
        self.bytes.get(index * BLOCK_NIBBLES / 2..)?.first_chunk()
    }
}

impl ScanJob<'_> {
    /// Walks the blocks in any order.
    pub fn run(mut self, threads: Threads) -> Vec<ScannedBlock> {
        let BlockScanner { format, wanted, .. } = self.scanner;
        threads.for_each(&mut self.blocks, &|scanned| {
            let Some(block) = self.scanner.block(scanned.block) else { return };
            block_parts::walk(format, wanted, block, |parts| scanned.keep(parts));
        });
        self.blocks
    }
}

impl ScannedBlock {
    pub(super) fn for_block(self, block: usize) -> Self {
        Self { block, ..self }
    }

    fn keep(&mut self, parts: [BlockPart<'_>; PARTS]) {
        self.finds.clear();
        self.parts = parts.map(|BlockPart { start, finds, end }| {
            self.finds.extend_from_slice(finds);
            (start, self.finds.len() - finds.len()..self.finds.len(), end)
        });
    }

    pub(super) fn parts(&self) -> [BlockPart<'_>; PARTS] {
        self.parts.clone().map(|(start, finds, end)| BlockPart {
            start,
            finds: &self.finds[finds],
            end,
        })
    }
}
