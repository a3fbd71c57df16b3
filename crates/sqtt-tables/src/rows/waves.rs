//! The table `waves`.

use sqtt_decode::model::takeover;
use sqtt_decode::units::{Cycle, WaveState};
use sqtt_decode::wave::Location;

use super::workgroups::PlacedWave;
use super::{Emit, KernelNames, rows_with_kernels};
use crate::block::{Block, Cells, NULL};
use crate::schema::Table;

#[derive(Debug)]
struct Row<'a> {
    number: i64,
    location: Location,
    kernel: Option<&'a str>,
    begin: Cycle,
    end: Cycle,
    is_finished: bool,
    instructions: i64,
    stitched: i64,
    /// In the order of [`WaveState::ALL`].
    states: [Cycle; 4],
    workgroup: Option<i64>,
    launch_cycles: Cycle,
    path_cycles: Cycle,
}

/// The rows of one shader engine.
#[derive(Debug)]
pub struct WaveRows<'a> {
    engine: u32,
    kernels: &'a KernelNames<'a>,
    most: usize,
    rows: Vec<Row<'a>>,
}

impl<'a> WaveRows<'a> {
    /// For the engine with this number.
    pub fn new(engine: u32, kernels: &'a KernelNames<'a>) -> Self {
        Self { engine, kernels, most: rows_with_kernels(kernels), rows: Vec::new() }
    }

    /// Adds a wave, which must have its timeline.
    pub fn add(&mut self, placed: &PlacedWave<'_>, emit: Emit<'_>) {
        let PlacedWave { wave, number, workgroup, legs } = *placed;
        let mut states: [Cycle; 4] = [0; 4];
        for segment in wave.timeline() {
            let sum = &mut states[segment.state() as usize - WaveState::Idle as usize];
            *sum = sum.saturating_add(segment.cycles());
        }
        let counted = legs.iter().filter(|_| !wave.ids.is_empty());
        self.rows.push(Row {
            number,
            location: wave.location(),
            kernel: self.kernels.get(&wave.entry()).copied(),
            begin: wave.begin(),
            end: wave.end(),
            is_finished: wave.is_finished(),
            instructions: wave.ids.len() as i64,
            stitched: wave.fit.matched as i64,
            states,
            workgroup,
            launch_cycles: takeover(wave, 0, wave.begin()) - wave.begin(),
            path_cycles: counted.map(|leg| (leg.end.min(wave.end()) - leg.start).max(0)).sum(),
        });
        if self.rows.len() == self.most {
            self.flush(emit);
        }
    }

    /// Hands on the rows so far.
    pub fn flush(&mut self, emit: Emit<'_>) {
        let rows = &self.rows[..];
        if rows.is_empty() {
            return;
        }
        let state = |index: usize| Cells::int64(rows, |row| row.states[index]);
        let columns = vec![
            Cells::int32(rows, |_| self.engine as i32),
            Cells::int64(rows, |row| row.number),
            Cells::int32(rows, |row| row.location.cu.into()),
            Cells::int32(rows, |row| row.location.simd.into()),
            Cells::int32(rows, |row| row.location.slot.into()),
            Cells::text(rows, |row| row.kernel),
            Cells::int64(rows, |row| row.begin),
            Cells::int64(rows, |row| row.end),
            Cells::Bool(rows.iter().map(|row| row.is_finished).collect()),
            Cells::int64(rows, |row| row.instructions),
            Cells::int64(rows, |row| row.stitched),
            state(0),
            state(1),
            state(2),
            state(3),
            Cells::int64(rows, |row| row.workgroup.unwrap_or(NULL.into())),
            Cells::int64(rows, |row| row.launch_cycles),
            Cells::int64(rows, |row| row.workgroup.map_or(NULL.into(), |_| row.path_cycles)),
        ];
        emit(Block::new(Table::Waves, columns));
        self.rows.clear();
    }
}
