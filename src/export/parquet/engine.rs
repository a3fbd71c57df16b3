//! Turning one shader engine's batches into rows as they come.

use std::collections::HashMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use parquet::data_type::ByteArray;

use super::encoding::{Encoder, RowGroups};
use super::tables;
use crate::analysis::wait_links::WaitLinker;
use crate::error::Result;
use crate::export::Job;
use crate::instruction_sums::Costs;
use crate::model::Batch;
use crate::pipeline::Sink;
use crate::units::Pc;
use crate::wave::CounterSample;

/// What the engines of a dispatch share.
pub(super) struct Shared<'a> {
    job: Job<'a>,
    linker: WaitLinker,
    /// The symbols at the kernels' entries.
    kernels: HashMap<Option<Pc>, ByteArray>,
    counter_names: Vec<ByteArray>,
    pub costs: Mutex<Costs>,
}

impl<'a> Shared<'a> {
    pub fn new(job @ Job { trace, .. }: Job<'a>) -> Self {
        let named =
            trace.kernels.iter().filter_map(|k| Some((k.entry, k.symbol.as_deref()?.into())));
        let counter_name = |index| trace.dispatch.input.counter_name(index).into_bytes().into();
        Self {
            job,
            linker: WaitLinker::new(trace.program()),
            kernels: named.collect(),
            counter_names: (0..CounterSample::COUNTERS).map(counter_name).collect(),
            costs: Costs::new(trace.program()).into(),
        }
    }
}

pub(super) struct EngineRows<'a> {
    engine: u32,
    shared: &'a Shared<'a>,
    rows: Encoder,
    waves: u64,
}

impl<'a> EngineRows<'a> {
    pub fn new(engine: u32, shared: &'a Shared<'a>) -> Result<Self> {
        let rows = Encoder::new(shared.job.folder.path()).map_err(shared.job.folder.failed())?;
        Ok(Self { engine, shared, rows, waves: 0 })
    }

    fn add(&mut self, Batch { waves, records, .. }: &Batch) -> io::Result<()> {
        let (rows, engine, shared) = (&mut self.rows, self.engine, self.shared);
        for (number, wave) in (self.waves..).zip(waves) {
            tables::add_wave(rows, wave, number, shared.kernels.get(&wave.entry()))?;
            let mut result = Ok(());
            shared.linker.for_each(wave, |link| {
                if result.is_ok() {
                    result = tables::add_link(rows, wave, number, link);
                }
            });
            result?;
        }
        self.waves += waves.len() as u64;
        for record in records.missed_starts.iter().chain(&records.occupancy) {
            tables::add_occupancy(rows, engine, record, shared.kernels.get(&record.entry))?;
        }
        let mut samples = records.counters.iter();
        samples.try_for_each(|s| tables::add_counters(rows, engine, s, &shared.counter_names))
    }
}

impl Sink for EngineRows<'_> {
    type Output = RowGroups;

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        self.add(batch).map_err(self.shared.job.folder.failed())?;
        // This is little of the work, so the engines can take turns.
        let mut costs = self.shared.costs.lock().unwrap_or_else(PoisonError::into_inner);
        batch.waves.iter().for_each(|wave| costs.add_wave(wave));
        self.shared.job.progress.advance(batch.bytes as u64);
        Ok(())
    }

    fn finish(self) -> Result<RowGroups> {
        self.rows.finish().map_err(self.shared.job.folder.failed())
    }
}
