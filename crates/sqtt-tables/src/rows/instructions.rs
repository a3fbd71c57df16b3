//! The table `instructions`.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::LazyLock;

use sqtt_decode::cycle_classes::CycleClass;
use sqtt_decode::model::takeover;
use sqtt_decode::units::{Category, Cycle};
use sqtt_decode::wave::Record;

use super::loops::{Iterations, Loops};
use super::workgroups::PlacedWave;
use super::{Emit, number_of, take};
use crate::block::{Block, Cells, Dictionary, NULL, ROWS};
use crate::schema::Table;

static CATEGORIES: LazyLock<Dictionary> =
    LazyLock::new(|| Category::ALL.iter().map(|category| category.name().into()).collect());
static CLASSES: LazyLock<Dictionary> =
    LazyLock::new(|| CycleClass::ALL.iter().map(|class| class.key().into()).collect());

/// The next block. The columns from `class` to `gap_cycles` are filled row by row, and the others
/// catch up column by column, which is faster.
#[derive(Debug, Default)]
struct Columns {
    wave: Vec<i64>,
    position: Vec<i64>,
    instruction: Vec<i32>,
    category: Vec<u8>,
    time: Vec<i64>,
    stall: Vec<i64>,
    duration: Vec<i64>,
    workgroup: Vec<i64>,
    header: Vec<i64>,
    iteration: Vec<i32>,
    cycles: Vec<i64>,
    class: Vec<u8>,
    class_cycles: Vec<i64>,
    held_cycles: Vec<i64>,
    gap_cycles: Vec<i64>,
    critical_cycles: Vec<i64>,
}

/// How far a wave has been added.
struct Progress<'a> {
    position: usize,
    /// When the execution at `position` takes over.
    now: Cycle,
    /// The legs of the critical path that are not over by then.
    legs: &'a [Range<Cycle>],
}

/// The rows of one shader engine.
#[derive(Debug)]
pub struct InstructionRows<'a> {
    engine: u32,
    iterations: Iterations<'a>,
    columns: Columns,
}

impl<'a> InstructionRows<'a> {
    /// For the engine with this number.
    pub fn new(engine: u32, loops: &'a Loops) -> Self {
        Self { engine, iterations: Iterations::new(loops), columns: Columns::default() }
    }

    /// Begins a wave. Each of its executions must then be pushed, and the wave be ended.
    pub fn begin<'w>(&'w mut self, placed: &'w PlacedWave<'w>, emit: Emit<'w>) -> OpenWave<'w, 'a> {
        let now = takeover(placed.wave, 0, placed.wave.begin());
        self.iterations.begin(placed.wave);
        let progress = Progress { position: 0, now, legs: placed.legs };
        OpenWave { rows: self, placed, progress, emit }
    }

    /// Hands on the last block.
    pub fn finish(mut self, emit: Emit<'_>) {
        if !self.columns.class.is_empty() {
            emit(self.take_block(0));
        }
    }

    fn catch_up(&mut self, placed: &PlacedWave<'_>, progress: &mut Progress<'_>) {
        let columns = &mut self.columns;
        let (first, rows) = (columns.wave.len(), columns.class.len() - columns.wave.len());
        let (start, end) = (progress.position, progress.position + rows);
        let (records, ids) = (&placed.wave.track.records[start..end], &placed.wave.ids[start..end]);
        progress.position = end;

        columns.wave.extend(repeat_n(placed.number, rows));
        columns.position.extend(start as i64..end as i64);
        columns.instruction.extend(ids.iter().map(|&id| number_of(id)));
        columns.category.extend(records.iter().map(|record| record.category() as u8));
        columns.time.extend(records.iter().map(|record| record.time));
        columns.stall.extend(records.iter().map(Record::stall));
        columns.duration.extend(records.iter().map(|record| record.duration));
        columns.workgroup.extend(repeat_n(placed.workgroup.unwrap_or(NULL.into()), rows));
        self.iterations.extend(ids, start, (&mut columns.header, &mut columns.iteration));

        let parts = columns.class_cycles[first..].iter().zip(&columns.held_cycles[first..]);
        let parts = parts.zip(&columns.gap_cycles[first..]);
        columns.cycles.extend(parts.map(|((own, held), gap)| own + held + gap));
        let cycles = columns.cycles[first..].iter();
        match placed.workgroup {
            Some(_) => columns.critical_cycles.extend(cycles.map(|&own| progress.on_path(own))),
            None => columns.critical_cycles.extend(repeat_n(i64::from(NULL), rows)),
        }
    }

    /// The block after it gets room for `room` rows.
    fn take_block(&mut self, room: usize) -> Block {
        let int32 = |column: &mut Vec<i32>| Cells::Int32(take(column, room));
        let int64 = |column: &mut Vec<i64>| Cells::Int64(take(column, room));
        let columns = &mut self.columns;
        let cells = vec![
            Cells::Int32(vec![self.engine as i32; columns.class.len()]),
            int64(&mut columns.wave),
            int64(&mut columns.position),
            int32(&mut columns.instruction),
            Cells::Words(Dictionary::clone(&CATEGORIES), take(&mut columns.category, room)),
            int64(&mut columns.time),
            int64(&mut columns.stall),
            int64(&mut columns.duration),
            int64(&mut columns.workgroup),
            int64(&mut columns.header),
            int32(&mut columns.iteration),
            int64(&mut columns.cycles),
            Cells::Words(Dictionary::clone(&CLASSES), take(&mut columns.class, room)),
            int64(&mut columns.class_cycles),
            int64(&mut columns.held_cycles),
            int64(&mut columns.gap_cycles),
            int64(&mut columns.critical_cycles),
        ];
        Block::new(Table::Instructions, cells)
    }
}

/// A wave whose executions are being added.
pub struct OpenWave<'w, 'a> {
    rows: &'w mut InstructionRows<'a>,
    placed: &'w PlacedWave<'w>,
    progress: Progress<'w>,
    emit: Emit<'w>,
}

impl OpenWave<'_, '_> {
    /// Adds the next execution, given the class and the cycles of its stall, of its issue and of
    /// the gap after it.
    #[inline(always)]
    pub fn push(
        &mut self,
        [(stalled, stall), (class, issue), (after, gap)]: [(CycleClass, u64); 3],
    ) {
        let held = if stalled == class { 0 } else { stall };
        let idle = if after == class { 0 } else { gap };
        let columns = &mut self.rows.columns;
        columns.class.push(class as u8);
        columns.class_cycles.push((stall + issue + gap - held - idle) as i64);
        columns.held_cycles.push(held as i64);
        columns.gap_cycles.push(idle as i64);
        if columns.class.len() == ROWS {
            self.end_block();
        }
    }

    #[cold]
    fn end_block(&mut self) {
        self.rows.catch_up(self.placed, &mut self.progress);
        (self.emit)(self.rows.take_block(ROWS));
    }

    /// Follows the last execution.
    pub fn end(mut self) {
        self.rows.catch_up(self.placed, &mut self.progress);
    }
}

impl Progress<'_> {
    /// Goes on by `cycles`, and returns how many of them are on the critical path.
    #[inline]
    fn on_path(&mut self, cycles: Cycle) -> Cycle {
        let (from, to, mut on_path) = (self.now, self.now + cycles, 0);
        while let [leg, later @ ..] = self.legs {
            on_path += (to.min(leg.end) - from.max(leg.start)).max(0);
            if leg.end > to {
                break;
            }
            self.legs = later;
        }
        self.now = to;
        on_path
    }
}
