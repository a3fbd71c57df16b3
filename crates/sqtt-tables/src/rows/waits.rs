//! The table `waits`.

use std::sync::LazyLock;

use sqtt_decode::isa::Counter;
use sqtt_decode::model::Wave;

use super::{Emit, number_of, take};
use crate::block::{Block, Cells, Dictionary, ROWS};
use crate::schema::Table;

static COUNTERS: LazyLock<Dictionary> = LazyLock::new(|| Counter::NAMES.map(String::from).into());

/// The columns that the table repeats from `instructions`.
#[derive(Debug, Default)]
struct Executions {
    position: Vec<i64>,
    instruction: Vec<i32>,
    time: Vec<i64>,
    stall: Vec<i64>,
}

impl Executions {
    #[inline]
    fn push(&mut self, wave: &Wave, position: usize) {
        let record = &wave.track.records[position];
        self.position.push(position as i64);
        self.instruction.push(number_of(wave.ids[position]));
        self.time.push(record.time);
        self.stall.push(record.stall());
    }

    fn take(&mut self, room: usize) -> [Cells; 4] {
        [
            Cells::Int64(take(&mut self.position, room)),
            Cells::Int32(take(&mut self.instruction, room)),
            Cells::Int64(take(&mut self.time, room)),
            Cells::Int64(take(&mut self.stall, room)),
        ]
    }
}

/// The rows of one shader engine.
#[derive(Debug, Default)]
pub struct WaitRows {
    engine: u32,
    wave: Vec<i64>,
    counter: Vec<u8>,
    waits: Executions,
    operations: Executions,
}

impl WaitRows {
    /// For the engine with this number.
    pub fn new(engine: u32) -> Self {
        Self { engine, ..Self::default() }
    }

    /// Adds the operations that one wait of the wave with this `number` retired from a counter.
    /// The wait and the operations are positions in the wave.
    pub fn add(
        &mut self,
        (wave, number): (&Wave, u64),
        (wait, counter, operations): (usize, Counter, &[usize]),
        emit: Emit<'_>,
    ) {
        for &operation in operations {
            self.wave.push(number as i64);
            self.counter.push(counter as u8);
            self.waits.push(wave, wait);
            self.operations.push(wave, operation);
            if self.wave.len() == ROWS {
                emit(self.take_block(ROWS));
            }
        }
    }

    /// Hands on the last block.
    pub fn finish(mut self, emit: Emit<'_>) {
        if !self.wave.is_empty() {
            emit(self.take_block(0));
        }
    }

    fn take_block(&mut self, room: usize) -> Block {
        let mut columns = vec![
            Cells::Int32(vec![self.engine as i32; self.wave.len()]),
            Cells::Int64(take(&mut self.wave, room)),
            Cells::Words(Dictionary::clone(&COUNTERS), take(&mut self.counter, room)),
        ];
        columns.extend(self.waits.take(room));
        columns.extend(self.operations.take(room));
        Block::new(Table::Waits, columns)
    }
}
