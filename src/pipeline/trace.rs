//! One dispatch's waves and code, whether they are raw or exported.

use std::collections::BTreeSet;

use regex::Regex;

use super::dispatch_names::Qualifier;
use super::exported::Exported;
use super::raw::trace::{Kernel, RawTrace, UNKNOWN_GPU};
use super::report::Coverage;
use super::selection::{Identity, matches};
use super::sink::{Outcome, Sink, Sinks, Stream, WaveVisitor};
use crate::code::Program;
use crate::error::{Error, Result};
use crate::input::{Library, NO_DISPATCH};
use crate::instruction_sums::{Samples, Totals};
use crate::lean::Collect;
use crate::limits::LATEST_CYCLE;
use crate::model::{Batch, Wave};
use crate::target::{Family, Gpu};
use crate::units::{Cycle, Pc};

#[derive(Debug)]
enum Origin<'a> {
    Raw(Box<RawTrace<'a>>),
    Exported(Box<Exported<'a>>),
}

/// The traces of one [`Dispatch`](super::Dispatch), whose waves can be streamed any number of times.
/// A `Trace` holds no wave.
#[derive(Debug)]
pub struct Trace<'a> {
    origin: Origin<'a>,
    /// The entries of the kernels that the selection names, if it names any.
    selected: Option<BTreeSet<Option<Pc>>>,
}

impl<'a> Trace<'a> {
    pub(crate) fn of_raw(trace: RawTrace<'a>) -> Self {
        Self { origin: Origin::Raw(trace.into()), selected: None }
    }

    pub(crate) fn of_export(export: Exported<'a>) -> Self {
        Self { origin: Origin::Exported(export.into()), selected: None }
    }

    /// Leaves only the kernels whose names match to be asked about.
    pub(crate) fn selecting(self, pattern: Option<&Regex>) -> Self {
        let named =
            self.kernels().filter(|kernel| matches(pattern, kernel.symbol.as_deref().as_slice()));
        let selected = pattern.and(Some(named.map(|kernel| kernel.entry).into_set()));
        Self { selected, ..self }
    }

    /// The family that wrote the trace.
    pub fn family(&self) -> Family {
        self.raw().map_or_else(|| self.program().family(), RawTrace::family)
    }

    /// The symbols of the kernels that launched waves, as far as their code or the capture's
    /// other files name them.
    pub fn kernel_names(&self) -> Vec<&str> {
        let exported = || self.kernels().filter_map(|kernel| kernel.symbol.as_deref()).collect();
        self.raw().map_or_else(exported, RawTrace::kernel_names)
    }

    /// Decodes and stitches every wave, and calls `visit` for each from rayon's threads.
    ///
    /// The waves of one engine come one at a time, in the order in which they ended. Memory
    /// follows the waves in flight, not the length of the trace.
    pub fn for_each_wave(&self, visit: impl Fn(&Wave) + Sync) -> Result<Outcome> {
        Ok(self.stream(|_| Ok(WaveVisitor(&visit)))?.1)
    }

    /// The raw trace, which knows some things that an export does not.
    pub(crate) fn raw(&self) -> Option<&RawTrace<'a>> {
        match &self.origin {
            Origin::Raw(trace) => Some(trace),
            Origin::Exported(_) => None,
        }
    }

    /// The code that its waves can reach.
    pub fn program(&self) -> &Program {
        match &self.origin {
            Origin::Raw(trace) => trace.program(),
            Origin::Exported(exported) => &exported.program,
        }
    }

    /// The PC samples of that code.
    pub(crate) fn samples(&self) -> &Samples {
        match &self.origin {
            Origin::Raw(trace) => trace.samples(),
            Origin::Exported(exported) => &exported.samples,
        }
    }

    /// Each instruction's totals, if nothing else is known of the waves.
    pub(crate) fn totals(&self) -> Option<&Totals> {
        match &self.origin {
            Origin::Raw(_) => None,
            Origin::Exported(exported) => exported.totals.as_ref(),
        }
    }

    /// The files of that code.
    pub(crate) fn library(&self) -> &Library {
        match &self.origin {
            Origin::Raw(trace) => &trace.library,
            Origin::Exported(exported) => &exported.library,
        }
    }

    /// The exact GPU, if anything tells.
    pub fn gpu(&self) -> Option<Gpu> {
        match &self.origin {
            Origin::Raw(trace) => trace.gpu(),
            Origin::Exported(exported) => exported.gpu,
        }
    }

    /// The names of the SQ counters in its trace, as far as a file gives them.
    pub(crate) fn counter_names(&self) -> &[String] {
        match &self.origin {
            Origin::Raw(trace) => &trace.dispatch.input.counter_names,
            Origin::Exported(exported) => &exported.counter_names,
        }
    }

    /// Whether waves that started at `entry` are asked about.
    pub(crate) fn selects(&self, entry: Option<Pc>) -> bool {
        self.selected.as_ref().is_none_or(|selected| selected.contains(&entry))
    }

    /// The selected kernels.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.all_kernels().iter().filter(|kernel| self.selects(kernel.entry))
    }

    /// The kernels, selected or not.
    pub(crate) fn all_kernels(&self) -> &[Kernel] {
        match &self.origin {
            Origin::Raw(trace) => &trace.kernels,
            Origin::Exported(exported) => &exported.kernels,
        }
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        match &self.origin {
            Origin::Raw(trace) => trace.dispatch.identity(),
            Origin::Exported(exported) => exported.folder.identity(),
        }
    }

    /// Streams each engine into the consumer that `begin` makes for its number.
    pub(crate) fn consume<'c>(
        &self,
        begin: &(dyn Fn(u32) -> Box<dyn Consumer + 'c> + Sync),
    ) -> Result<Coverage> {
        let sink_for = |engine| {
            Ok(CheckedSink {
                trace: self,
                engine,
                consumer: begin(engine),
                cycles: 0,
                running: None,
                launched: 0,
            })
        };
        let (engines, outcome) = self.stream(sink_for)?;
        Ok(Coverage {
            engines: engines.iter().map(|engine| engine.0).collect(),
            elapsed_cycles: engines.iter().filter_map(|engine| engine.1).max(),
            waves_launched: engines.iter().map(|engine| engine.2).sum(),
            ..self.coverage(outcome)
        })
    }

    /// Streams it for its coverage alone.
    pub(crate) fn cover(&self) -> Result<Coverage> {
        self.consume(&|_| Box::new(()))
    }

    /// Which dispatch this is, and what streaming it came to.
    fn coverage(&self, outcome: Outcome) -> Coverage {
        let (process, agent, dispatch) = self.identity();
        let family = self.program().family();
        let running = self.kernels().filter(|kernel| kernel.launched + kernel.traced > 0);
        let mut names = running.filter_map(|kernel| kernel.symbol.clone()).into_set();
        let untraced = self.raw().filter(|trace| trace.engines.is_empty());
        names.extend(untraced.iter().flat_map(|trace| trace.kernel_names()).map(String::from));
        let unnamed_gpu = || match &self.origin {
            Origin::Raw(trace) => trace.gpu_name(),
            Origin::Exported(exported) if exported.lacks_family => UNKNOWN_GPU.into(),
            Origin::Exported(_) => family.to_string(),
        };
        Coverage {
            process: process.to_owned(),
            agent,
            dispatch,
            is_unnumbered: self.raw().is_none() && dispatch == NO_DISPATCH,
            gpu: self.gpu().map_or_else(unnamed_gpu, |gpu| gpu.to_string()),
            kernel_names: names.into_iter().collect(),
            untraced_launches: self.raw().map_or(0, RawTrace::untraced_launches),
            engines: Vec::new(),
            elapsed_cycles: None,
            realtime_frequency: outcome.realtime_frequency,
            waves: outcome.waves,
            instructions: outcome.instructions,
            stitched: outcome.stitched,
            diagnostics: outcome.diagnostics,
            family,
            grid: self.raw().and_then(RawTrace::grid),
            workgroup_size: self.raw().and_then(RawTrace::workgroup_size),
            waves_launched: 0,
            code_length: self.program().instructions().len(),
            qualifier: Qualifier::default(),
            stands_for: Vec::new(),
        }
    }
}

impl Stream for Trace<'_> {
    fn stream_into(&self, sinks: &Sinks<'_>) -> Result<Outcome> {
        match &self.origin {
            Origin::Raw(trace) => trace.stream_into(sinks),
            Origin::Exported(exported) => exported.stream_into(sinks),
        }
    }
}

/// Takes the batches of one shader engine, in order.
pub(crate) trait Consumer: Send {
    fn add(&mut self, batch: &Batch);
    fn end(self: Box<Self>);
}

impl Consumer for () {
    fn add(&mut self, _: &Batch) {}
    fn end(self: Box<Self>) {}
}

/// Refuses a damaged clock, and measures the elapsed time, on behalf of a consumer.
struct CheckedSink<'a> {
    trace: &'a Trace<'a>,
    /// The first start and the latest start or end of a selected kernel's wave.
    running: Option<[Cycle; 2]>,
    launched: u64,
    engine: u32,
    consumer: Box<dyn Consumer + 'a>,
    /// The sum of the lifetimes so far. Bounding it keeps the analyses' sums from overflowing.
    cycles: u64,
}

impl Sink for CheckedSink<'_> {
    type Output = (u32, Option<u64>, u64);
    const READS_TIMELINES: bool = false;
    const PREFERS_SMALL_BATCHES: bool = true;

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        self.cycles =
            batch.waves.iter().map(|wave| lifetime(wave)).fold(self.cycles, u64::saturating_add);
        if self.cycles > LATEST_CYCLE as u64 {
            let reason = "its waves ran for months in all, so its clock must be damaged";
            return Err(Error::invalid(&format!("shader engine {}", self.engine), reason));
        }
        let mut rows = batch.records.occupancy.iter().filter(|row| self.trace.selects(row.entry));
        self.launched += rows.clone().filter(|row| row.start).count() as u64;
        let first = || rows.clone().find(|row| row.start).map(|row| [row.time; 2]);
        self.running = self.running.or_else(first);
        if let Some((running, last)) = self.running.as_mut().zip(rows.next_back()) {
            running[1] = running[1].max(last.time);
        }
        self.consumer.add(batch);
        Ok(())
    }

    fn finish(self) -> Result<Self::Output> {
        let elapsed = self.running.map(|[first, last]| last.abs_diff(first));
        self.consumer.end();
        Ok((self.engine, elapsed, self.launched))
    }
}

/// From a wave's launch to its end.
pub fn lifetime(wave: &Wave) -> u64 {
    (wave.end() - wave.begin()).max(0) as u64
}
