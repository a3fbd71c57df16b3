//! Streams a trace into the blocks of its tables, for every format that has them.

use std::sync::{Mutex, PoisonError};

use sqtt_tables::rows::{
    self, CounterRows, Emit, InstructionRows, KernelNames, Loops, OccupancyRows, PlacedWave,
    Placer, Repeats, WaitRows, WaveRows,
};
use sqtt_tables::{Block, Table};

use crate::analysis::phases::Phaser;
use crate::analysis::wait_links::WaitLinker;
use crate::error::{Error, Result};
use crate::instruction_sums::{Cost, Costs};
use crate::model::Batch;
use crate::pipeline::{Outcome, Sink, Stream, Trace};
use crate::wave::CounterSample;

/// Takes the blocks of one shader engine, or those of the code.
pub(crate) trait Receiver: Send + Sized {
    /// Whether the engines must come one after another.
    const IN_ORDER: bool;

    /// After an error it gets no further block.
    fn take(&mut self, block: Block) -> Result<()>;

    /// This many more bytes of the trace are done.
    fn advance(&self, _bytes: u64) {}

    fn finish(self) -> Result<()> {
        Ok(())
    }
}

/// Ends a stream early. Whoever returns it also knows that it is no failure.
pub(super) fn stopped() -> Error {
    Error::InvalidOption("the stream was stopped".into())
}

/// Makes the blocks of `tables`. `receiver_for` gets an engine's number, or at the end `None`.
pub(crate) fn stream<R: Receiver>(
    trace: &Trace<'_>,
    tables: &[Table],
    receiver_for: &(dyn Fn(Option<u32>) -> R + Sync),
) -> Result<Outcome> {
    let shared = Shared::new(trace, tables)?;
    let (_, outcome) = trace.stream(|number| {
        Ok(EngineSink { rows: shared.begin(number), receiver: receiver_for(Some(number)) })
    })?;
    let mut receiver = receiver_for(None);
    send(&mut receiver, |emit| shared.finish(emit))?;
    receiver.finish().map(|()| outcome)
}

/// Gives `receiver` the blocks that `make` emits, up to the first error.
fn send(receiver: &mut impl Receiver, make: impl FnOnce(Emit<'_>)) -> Result<()> {
    let mut result = Ok(());
    make(&mut |block| {
        if result.is_ok() {
            result = receiver.take(block);
        }
    });
    result
}

/// What the engines share. Each table that is not wanted lacks its part.
struct Shared<'t> {
    trace: &'t Trace<'t>,
    tables: &'t [Table],
    kernels: KernelNames<'t>,
    counter_names: [String; CounterSample::COUNTERS],
    instructions: Option<(Phaser<'t>, Loops)>,
    linker: Option<WaitLinker>,
    costs: Option<Mutex<Costs>>,
}

impl<'t> Shared<'t> {
    fn new(trace: &'t Trace<'t>, tables: &'t [Table]) -> Result<Self> {
        let (program, has) = (trace.program(), |table| tables.contains(&table));
        let loops = has(Table::Instructions).then(|| loops_that_repeat(trace)).transpose()?;
        let named =
            trace.all_kernels().iter().filter_map(|k| Some((k.entry, k.symbol.as_deref()?)));
        Ok(Self {
            trace,
            tables,
            kernels: named.collect(),
            counter_names: std::array::from_fn(|n| CounterSample::name(trace.counter_names(), n)),
            instructions: loops.map(|loops| (Phaser::new(program, trace.gpu()), loops)),
            linker: has(Table::Waits).then(|| WaitLinker::new(program)),
            costs: has(Table::Code).then(|| Costs::new(program).into()),
        })
    }

    fn begin(&self, engine: u32) -> EngineRows<'_> {
        let has = |table| self.tables.contains(&table);
        let is_placed = has(Table::Instructions) || has(Table::Waves);
        let instructions = self.instructions.as_ref();
        EngineRows {
            shared: self,
            waves_so_far: 0,
            placer: is_placed.then(|| Placer::new(self.trace.program())),
            placed: PlacedRows {
                instructions: instructions
                    .map(|(p, loops)| (p, InstructionRows::new(engine, loops))),
                waves: has(Table::Waves).then(|| WaveRows::new(engine, &self.kernels)),
            },
            waits: self.linker.as_ref().map(|linker| (linker, WaitRows::new(engine))),
            occupancy: has(Table::Occupancy).then(|| OccupancyRows::new(engine, &self.kernels)),
            counters: has(Table::Counters).then(|| CounterRows::new(engine, &self.counter_names)),
        }
    }

    fn finish(&self, emit: Emit<'_>) {
        let Some(costs) = &self.costs else { return };
        let mut costs = costs.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for kernel in self.trace.totals().iter().flat_map(|totals| &totals.kernels) {
            kernel.costs().for_each(|(id, cost)| costs[id].add(cost));
        }
        let sums = |id| {
            let Cost { hits, latency, stall, idle } = costs[id];
            [hits, latency, stall, idle]
        };
        rows::code(self.trace.program(), &sums, emit);
    }
}

/// The tables that need a wave's workgroup.
struct PlacedRows<'s> {
    instructions: Option<(&'s Phaser<'s>, InstructionRows<'s>)>,
    waves: Option<WaveRows<'s>>,
}

impl PlacedRows<'_> {
    fn add(&mut self, placed: &PlacedWave<'_>, emit: Emit<'_>) {
        if let Some((phaser, rows)) = &mut self.instructions {
            let mut wave = rows.begin(placed, emit);
            phaser.for_each(placed.wave, |execution| wave.push(execution.phases));
            wave.end();
        }
        self.waves.iter_mut().for_each(|rows| rows.add(placed, emit));
    }
}

/// The rows of one engine that are in no block yet.
struct EngineRows<'s> {
    shared: &'s Shared<'s>,
    waves_so_far: u64,
    placer: Option<Placer>,
    placed: PlacedRows<'s>,
    waits: Option<(&'s WaitLinker, WaitRows)>,
    occupancy: Option<OccupancyRows<'s>>,
    counters: Option<CounterRows<'s>>,
}

impl EngineRows<'_> {
    fn add(&mut self, batch: &Batch, emit: Emit<'_>) {
        if let Some(placer) = &mut self.placer {
            placer.add(batch, &mut |wave| self.placed.add(wave, emit));
        }
        if let Some((linker, rows)) = &mut self.waits {
            for (wave, number) in batch.waves.iter().zip(self.waves_so_far..) {
                linker.for_each(wave, |link| {
                    rows.add((wave, number), (link.wait, link.counter, link.sources), emit);
                });
            }
        }
        self.waves_so_far += batch.waves.len() as u64;
        self.occupancy.iter_mut().for_each(|rows| rows.add(&batch.records, emit));
        self.counters.iter_mut().for_each(|rows| rows.add(&batch.records, emit));
        if let Some(costs) = &self.shared.costs {
            // This is little of the work, so the engines can take turns.
            let mut costs = costs.lock().unwrap_or_else(PoisonError::into_inner);
            batch.waves.iter().for_each(|wave| costs.add_wave(wave));
        }
    }

    fn finish(mut self, emit: Emit<'_>) {
        if let Some(placer) = self.placer {
            placer.finish(&mut |wave| self.placed.add(wave, emit));
        }
        self.placed.instructions.into_iter().for_each(|(_, rows)| rows.finish(emit));
        self.placed.waves.iter_mut().for_each(|rows| rows.flush(emit));
        self.waits.into_iter().for_each(|(_, rows)| rows.finish(emit));
        self.occupancy.iter_mut().for_each(|rows| rows.flush(emit));
        self.counters.iter_mut().for_each(|rows| rows.flush(emit));
    }
}

struct EngineSink<'s, R> {
    rows: EngineRows<'s>,
    receiver: R,
}

impl<R: Receiver> Sink for EngineSink<'_, R> {
    type Output = ();
    const IN_ORDER: bool = R::IN_ORDER;

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        send(&mut self.receiver, |emit| self.rows.add(batch, emit))?;
        self.receiver.advance(batch.bytes as u64);
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Self { rows, mut receiver } = self;
        send(&mut receiver, |emit| rows.finish(emit))?;
        receiver.finish()
    }
}

/// Decodes waves until every cycle of the code has repeated, or else all of them.
fn loops_that_repeat(trace: &Trace<'_>) -> Result<Loops> {
    let repeats = Repeats::new(trace.program());
    if !repeats.is_settled() {
        let streamed = trace.stream(|_| Ok(RepeatSink(&repeats)));
        if !repeats.is_settled() {
            streamed?;
        }
    }
    Ok(repeats.into_loops(trace.program()))
}

struct RepeatSink<'a>(&'a Repeats);

impl Sink for RepeatSink<'_> {
    type Output = ();
    const READS_TIMELINES: bool = false;
    const PREFERS_SMALL_BATCHES: bool = true;

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        batch.waves.iter().for_each(|wave| self.0.add(wave));
        if self.0.is_settled() { Err(stopped()) } else { Ok(()) }
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}
