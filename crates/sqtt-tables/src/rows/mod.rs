//! Turning waves, records and code into blocks.
//!
//! A block is handed on as soon as it is full, so no table is ever held, however long a wave is.

mod code;
mod instructions;
mod loops;
mod records;
mod waits;
mod waves;
mod workgroups;

pub use code::code;
pub use instructions::{InstructionRows, OpenWave};
pub use loops::{Loops, Repeats};
pub use records::{CounterRows, OccupancyRows};
pub use waits::WaitRows;
pub use waves::WaveRows;
pub use workgroups::{PlacedWave, Placer};

use std::collections::HashMap;

use sqtt_decode::code::InstructionId;
use sqtt_decode::units::Pc;

use crate::block::{Block, NULL, ROWS};

/// Takes each block.
pub type Emit<'a> = &'a mut dyn FnMut(Block);

/// The symbols of a dispatch's kernels, by their entries.
pub type KernelNames<'a> = HashMap<Option<Pc>, &'a str>;

/// How many rows a block takes, if one row has up to `longest` bytes of text.
fn rows_with_text(longest: Option<usize>) -> usize {
    const MOST_BYTES: usize = 4 << 20;
    (MOST_BYTES / longest.unwrap_or(0).max(1)).clamp(1, ROWS)
}

fn rows_with_kernels(kernels: &KernelNames<'_>) -> usize {
    rows_with_text(kernels.values().map(|name| name.len()).max())
}

/// Takes a column's values, and leaves it room for `room` rows.
fn take<T>(column: &mut Vec<T>, room: usize) -> Vec<T> {
    std::mem::replace(column, Vec::with_capacity(room))
}

/// An instruction's row in `code`.
#[inline]
fn number_of(id: Option<InstructionId>) -> i32 {
    id.map_or(NULL, |id| id.index() as i32)
}
