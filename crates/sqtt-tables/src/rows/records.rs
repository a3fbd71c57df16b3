//! The tables `occupancy` and `counters`.

use sqtt_decode::wave::{CounterSample, Occupancy, Records};

use super::{Emit, KernelNames, rows_with_kernels, rows_with_text};
use crate::block::{Block, Cells, NULL};
use crate::schema::Table;

/// The starts and ends of waves on one shader engine.
#[derive(Debug)]
pub struct OccupancyRows<'a> {
    engine: u32,
    kernels: &'a KernelNames<'a>,
    most: usize,
    rows: Vec<Occupancy>,
}

impl<'a> OccupancyRows<'a> {
    /// For the engine with this number.
    pub fn new(engine: u32, kernels: &'a KernelNames<'a>) -> Self {
        Self { engine, kernels, most: rows_with_kernels(kernels), rows: Vec::new() }
    }

    /// Adds the records of a batch.
    pub fn add(&mut self, records: &Records, emit: Emit<'_>) {
        for &row in records.missed_starts.iter().chain(&records.occupancy) {
            self.rows.push(row);
            if self.rows.len() == self.most {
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
        let columns = vec![
            Cells::int32(rows, |_| self.engine as i32),
            Cells::int64(rows, |row| row.time),
            Cells::int32(rows, |row| row.location.cu.into()),
            Cells::int32(rows, |row| row.location.simd.into()),
            Cells::int32(rows, |row| row.location.slot.into()),
            Cells::int32(rows, |row| if row.start { 1 } else { -1 }),
            Cells::text(rows, |row| self.kernels.get(&row.entry).copied()),
            Cells::int32(rows, |row| row.launcher.workgroup.map_or(NULL, i32::from)),
        ];
        emit(Block::new(Table::Occupancy, columns));
        self.rows.clear();
    }
}

/// The SQ counters of one shader engine.
#[derive(Debug)]
pub struct CounterRows<'a> {
    engine: u32,
    names: &'a [String; CounterSample::COUNTERS],
    most: usize,
    /// A sample, and one of its counts after the position of its name.
    rows: Vec<(CounterSample, (usize, u16))>,
}

impl<'a> CounterRows<'a> {
    /// For the engine with this number.
    pub fn new(engine: u32, names: &'a [String; CounterSample::COUNTERS]) -> Self {
        let most = rows_with_text(names.iter().map(String::len).max());
        Self { engine, names, most, rows: Vec::new() }
    }

    /// Adds the records of a batch.
    pub fn add(&mut self, records: &Records, emit: Emit<'_>) {
        for sample in &records.counters {
            for count in sample.indexed_counts() {
                self.rows.push((*sample, count));
                if self.rows.len() == self.most {
                    self.flush(emit);
                }
            }
        }
    }

    /// Hands on the rows so far.
    pub fn flush(&mut self, emit: Emit<'_>) {
        let rows = &self.rows[..];
        if rows.is_empty() {
            return;
        }
        let columns = vec![
            Cells::int32(rows, |_| self.engine as i32),
            Cells::int64(rows, |(sample, _)| sample.time),
            Cells::int32(rows, |(sample, _)| sample.cu.into()),
            Cells::text(rows, |&(_, (name, _))| Some(self.names[name].as_str())),
            Cells::int32(rows, |&(_, (_, count))| count.into()),
        ];
        emit(Block::new(Table::Counters, columns));
        self.rows.clear();
    }
}
