//! The columns of each table, and the rows that fill them. `docs/reference/formats.md` explains each column.
//!
//! Integers are signed, because Spark has no others and differences of times must not wrap.

use std::io;

use parquet::data_type::ByteArray;

use super::encoding::{Cell, Encoder};
use crate::analysis::wait_links::WaitLink;
use crate::code::{InstructionId, Program, readable};
use crate::export::format::TABLES;
use crate::instruction_sums::{Cost, Costs};
use crate::model::{Execution, Wave};
use crate::units::{Cycle, WaveState};
use crate::wave::{CounterSample, Location, Occupancy};

/// In the order of [`TABLES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Table {
    Instructions,
    Waves,
    Waits,
    Occupancy,
    Counters,
    Code,
}

impl Table {
    pub const ALL: [Self; TABLES.len()] =
        [Self::Instructions, Self::Waves, Self::Waits, Self::Occupancy, Self::Counters, Self::Code];

    pub fn name(self) -> &'static str {
        TABLES[self as usize]
    }

    /// In Parquet's own notation.
    pub fn columns(self) -> &'static str {
        match self {
            Self::Instructions => {
                "required int32 engine; required int64 wave; required int64 position;
                optional int32 instruction; required binary category (STRING);
                required int64 time; required int64 stall; required int64 duration;"
            }
            Self::Waves => {
                "required int32 engine; required int64 wave;
                required int32 cu; required int32 simd; required int32 slot;
                optional binary kernel (STRING);
                required int64 start_time; required int64 end_time; required boolean finished;
                required int64 instructions; required int64 stitched;
                required int64 idle_cycles; required int64 exec_cycles;
                required int64 wait_cycles; required int64 stall_cycles;"
            }
            Self::Waits => {
                "required int32 engine; required int64 wave; required binary counter (STRING);
                required int64 wait_position; optional int32 wait_instruction;
                required int64 wait_time; required int64 wait_stall;
                required int64 operation_position; optional int32 operation_instruction;
                required int64 operation_time; required int64 operation_stall;"
            }
            Self::Occupancy => {
                "required int32 engine; required int64 time;
                required int32 cu; required int32 simd; required int32 slot;
                required int32 change; optional binary kernel (STRING); optional int32 workgroup;"
            }
            Self::Counters => {
                "required int32 engine; required int64 time; required int32 cu;
                required binary counter (STRING); required int32 value;"
            }
            Self::Code => {
                "required int32 instruction; required int64 code_object; required int64 address;
                optional binary symbol (STRING); optional binary function (STRING);
                required binary mnemonic (STRING); required binary text (STRING);
                optional binary file (STRING); optional int64 line; optional binary source (STRING);
                required int64 hits; required int64 latency;
                required int64 stall; required int64 idle;"
            }
        }
    }
}

/// Adds a row, turning each value into a cell.
macro_rules! push_row {
    ($rows:expr, $table:ident, $($cell:expr),+ $(,)?) => {
        $rows.push(Table::$table, [$(Cell::from($cell)),+])
    };
}

/// Adds the wave that has `number` in its engine, and its instructions.
pub(super) fn add_wave(
    rows: &mut Encoder,
    wave: &Wave,
    number: u64,
    kernel: Option<&ByteArray>,
) -> io::Result<()> {
    let (engine, Location { cu, simd, slot, .. }) = (wave.engine(), wave.location());
    for (position, execution) in wave.executions().enumerate() {
        let Execution { time, stall, duration, category, instruction, .. } = execution;
        let (id, category) = (instruction.map(InstructionId::index), Cell::word(category.name()));
        push_row!(
            rows,
            Instructions,
            engine,
            number,
            position,
            id,
            category,
            time,
            stall,
            duration
        )?;
    }
    let [idle, exec, wait, stall] = WaveState::ALL.map(|state| -> Cycle {
        let segments = wave.timeline().iter().filter(|segment| segment.state() == state);
        segments.fold(0, |sum, segment| sum.saturating_add(segment.cycles()))
    });
    let (start, end, finished) = (wave.begin(), wave.end(), wave.is_finished());
    let (executed, stitched) = (wave.ids.len(), wave.fit.matched);
    push_row!(
        rows, Waves, engine, number, cu, simd, slot, kernel, start, end, finished, executed,
        stitched, idle, exec, wait, stall
    )
}

/// Adds a row for each operation that a wait retired.
pub(super) fn add_link(
    rows: &mut Encoder,
    wave: &Wave,
    number: u64,
    link: WaitLink<'_>,
) -> io::Result<()> {
    let cells = |position: usize| {
        let (record, id) = (&wave.track.records[position], wave.ids[position]);
        (position, id.map(InstructionId::index), record.time, record.stall())
    };
    let (engine, wait) = (wave.engine(), cells(link.wait));
    link.sources.iter().try_for_each(|&source| {
        let (counter, (position, id, time, stall)) =
            (Cell::word(link.counter.name()), cells(source));
        push_row!(
            rows, Waits, engine, number, counter, wait.0, wait.1, wait.2, wait.3, position, id,
            time, stall
        )
    })
}

pub(super) fn add_occupancy(
    rows: &mut Encoder,
    engine: u32,
    record: &Occupancy,
    kernel: Option<&ByteArray>,
) -> io::Result<()> {
    let Occupancy { time, location: Location { cu, simd, slot, .. }, start, launcher, .. } =
        *record;
    let change: i64 = if start { 1 } else { -1 };
    push_row!(rows, Occupancy, engine, time, cu, simd, slot, change, kernel, launcher.workgroup)
}

/// Adds a row for each of a sample's counts, under `names`.
pub(super) fn add_counters(
    rows: &mut Encoder,
    engine: u32,
    sample: &CounterSample,
    names: &[ByteArray],
) -> io::Result<()> {
    sample.indexed_counts().try_for_each(|(index, count)| {
        push_row!(rows, Counters, engine, sample.time, sample.cu, &names[index], count)
    })
}

pub(super) fn add_code(rows: &mut Encoder, program: &Program, costs: &Costs) -> io::Result<()> {
    for listed in program.functions() {
        let symbol = listed.symbol.as_deref();
        let function = symbol.map(readable);
        let [symbol, function] = [symbol, function.as_deref()].map(|n| n.map(ByteArray::from));
        let (symbol, function) = (symbol.as_ref(), function.as_ref());
        for id in listed.ids() {
            let (instruction, index) = (&program[id], id.index());
            let (object, address) = (listed.start.code_object, instruction.address());
            let (mnemonic, text) = (instruction.mnemonic(), instruction.text());
            let frame = instruction.source().first();
            let (file, line) = (frame.map(|frame| &*frame.path), frame.and_then(|f| f.line));
            let chain = frame.map(|_| instruction.source.to_string());
            let source = chain.as_deref();
            let Cost { hits, latency, stall, idle } = costs[id];
            let [latency, stall, idle] = [latency, stall, idle].map(|n| n.min(i64::MAX as u64));
            push_row!(
                rows, Code, index, object, address, symbol, function, mnemonic, text, file, line,
                source, hits, latency, stall, idle
            )?;
        }
    }
    Ok(())
}
