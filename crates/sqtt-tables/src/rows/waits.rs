//! The table `waits`.

use std::sync::LazyLock;

use sqtt_decode::isa::Counter;
use sqtt_decode::model::Wave;
use sqtt_decode::units::Cycle;

use super::{Emit, number_of};
use crate::block::{Block, Cells, Dictionary, ROWS};
use crate::schema::Table;

static COUNTERS: LazyLock<Dictionary> = LazyLock::new(|| Counter::NAMES.map(String::from).into());

/// What the table repeats of a row of `instructions`.
#[derive(Clone, Copy, Debug)]
struct Execution {
    position: i64,
    instruction: i32,
    time: Cycle,
    stall: Cycle,
}

#[derive(Debug)]
struct Row {
    wave: i64,
    counter: Counter,
    /// The wait, and the operation.
    ends: [Execution; 2],
}

/// The rows of one shader engine.
#[derive(Debug)]
pub struct WaitRows {
    engine: u32,
    rows: Vec<Row>,
}

impl WaitRows {
    /// For the engine with this number.
    pub fn new(engine: u32) -> Self {
        Self { engine, rows: Vec::new() }
    }

    /// Adds the operations that one wait of the wave with this `number` retired from a counter.
    /// The wait and the operations are positions in the wave.
    pub fn add(
        &mut self,
        (wave, number): (&Wave, u64),
        (wait, counter, operations): (usize, Counter, &[usize]),
        emit: Emit<'_>,
    ) {
        let at = |position: usize| {
            let (record, instruction) = (&wave.track.records[position], wave.ids[position]);
            let (instruction, time, stall) = (number_of(instruction), record.time, record.stall());
            Execution { position: position as i64, instruction, time, stall }
        };
        let wait = at(wait);
        for &operation in operations {
            self.rows.push(Row { wave: number as i64, counter, ends: [wait, at(operation)] });
            if self.rows.len() == ROWS {
                self.flush(emit);
            }
        }
    }

    /// Hands on the rows so far.
    pub fn flush(&mut self, emit: Emit<'_>) {
        let rows = &self.rows[..];
        if rows.is_empty() {
            return;
        }
        let counters = rows.iter().map(|row| row.counter as u8).collect();
        let mut columns = vec![
            Cells::int32(rows, |_| self.engine as i32),
            Cells::int64(rows, |row| row.wave),
            Cells::Words(Dictionary::clone(&COUNTERS), counters),
        ];
        for end in 0..2 {
            columns.extend([
                Cells::int64(rows, |row| row.ends[end].position),
                Cells::int32(rows, |row| row.ends[end].instruction),
                Cells::int64(rows, |row| row.ends[end].time),
                Cells::int64(rows, |row| row.ends[end].stall),
            ]);
        }
        emit(Block::new(Table::Waits, columns));
        self.rows.clear();
    }
}
