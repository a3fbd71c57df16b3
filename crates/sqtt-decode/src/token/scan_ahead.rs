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
pub(super) struct BlockScanner<'a> {
    pub format: &'static Format,
    pub bytes: &'a [u8],
    pub wanted: Wanted,
}

/// The parts of one block, kept for later.
#[derive(Debug, Default)]
pub(super) struct ScannedBlock {
    pub block: usize,
    /// Each part's start, its part of `finds`, and its end.
    parts: [(usize, Range<usize>, Step); PARTS],
    finds: Vec<Step>,
}

impl<'a> BlockScanner<'a> {
    /// `None` for the end of the buffer, which is too short to be a block.
    pub fn block(&self, index: usize) -> Option<&'a Block> {
        self.bytes.get(index * BLOCK_NIBBLES / 2..)?.first_chunk()
    }

    /// Replaces `scanned` with those of the blocks `indices` that the buffer has.
    pub fn scan(&self, threads: Threads, indices: Range<usize>, scanned: &mut Vec<ScannedBlock>) {
        let count = indices.clone().take_while(|&index| self.block(index).is_some()).count();
        scanned.resize_with(count, ScannedBlock::default);
        scanned.iter_mut().zip(indices).for_each(|(scanned, index)| scanned.block = index);
        threads.for_each(scanned, &|scanned| {
            let Some(block) = self.block(scanned.block) else { return };
            block_parts::walk(self.format, self.wanted, block, |parts| scanned.keep(parts));
        });
    }
}

impl ScannedBlock {
    fn keep(&mut self, parts: [BlockPart<'_>; PARTS]) {
        self.finds.clear();
        self.parts = parts.map(|BlockPart { start, finds, end }| {
            self.finds.extend_from_slice(finds);
            (start, self.finds.len() - finds.len()..self.finds.len(), end)
        });
    }

    pub fn parts(&self) -> [BlockPart<'_>; PARTS] {
        self.parts.clone().map(|(start, finds, end)| BlockPart {
            start,
            finds: &self.finds[finds],
            end,
        })
    }
}
