//! Writing one process's events as rocprofv3's files, on the thread of its pool.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Write};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::{Introduction, complaint, version_text};
use super::counter_csv;
use super::folder::{Files, Folder, RESULTS, Table};
use super::options::{Options, readable_name};
use super::outcome::Outcome;
use super::protocol::{CodeObject, CounterValue, Dispatch, Event, TraceSource};
use super::records::{Handle, Sample};
use super::results::{Counts, FullBuffer, Metadata, Own, Results};
use super::sample_files::SampleFiles;
use super::trace_plan::TraceBuffer;
use crate::error::Result;

/// The results file is brought up to date after each trace, in case we are killed ourselves. That
/// may take this long in all, and beyond that one part in [`SAVING_SHARE`] of the time.
const SAVING_ALLOWANCE: Duration = Duration::from_millis(200);
const SAVING_SHARE: u32 = 10;

pub struct Writer {
    options: Options,
    folder: Folder,
    /// Claimed for the first file, since most processes of a script never use a GPU.
    files: Option<Arc<Files>>,
    buffers: BTreeMap<Handle, TraceBuffer>,
    results: Results,
    outcome: Outcome,
    /// The dispatch that last started a trace on each GPU.
    trace_starts: HashMap<u64, u64>,
    counter_table: Option<Table>,
    samples: Option<SampleFiles>,
    started: Instant,
    saving_time: Duration,
}

impl Writer {
    /// Fails with the reason why the process is not recorded.
    pub fn new(
        Introduction { pid, sdk_version, gpus, planned }: Introduction,
        options: &Options,
        command: &[String],
        folder: &Folder,
    ) -> Result<Self, String> {
        let planned = planned?;
        let own = Own {
            sqtt_version: env!("CARGO_PKG_VERSION"),
            sdk_version: version_text(sdk_version),
            trace: options.trace.clone(),
            sampling: options.sampling,
            ..Own::default()
        };
        let results = Results {
            own,
            metadata: Metadata { pid, command: command.into() },
            agents: gpus.into_iter().map(|gpu| gpu.agent).collect(),
            counters: planned.counters,
            ..Results::default()
        };
        Ok(Self {
            options: options.clone(),
            folder: folder.clone(),
            files: None,
            buffers: planned.buffers,
            results,
            outcome: Outcome { pid, omissions: planned.omissions, ..Outcome::default() },
            trace_starts: HashMap::new(),
            counter_table: None,
            samples: None,
            started: Instant::now(),
            saving_time: Duration::ZERO,
        })
    }

    pub fn add(&mut self, event: Event<'_>) {
        let mut written = Ok(());
        match event {
            Event::CodeObject { object, elf } => written = self.add_code(object, &elf),
            Event::Symbol { symbol } => _ = self.results.kernels.insert(symbol.kernel_id, symbol),
            Event::Dispatch { dispatch, starts_trace } => self.add_dispatch(dispatch, starts_trace),
            Event::Trace { source, bytes } => written = self.add_trace(source, &bytes),
            Event::Counters { dispatch, values } => written = self.add_counts(dispatch, values),
            Event::Samples { invalid, dropped, .. } => {
                let own = &mut self.results.own;
                own.invalid_samples += invalid;
                own.lost_samples = own.lost_samples.max(dropped);
            }
            Event::Finished { most_launches } => {
                self.results.own.finalized = true;
                self.outcome.most_launches = Some(most_launches);
            }
            other => self.outcome.problems.extend(complaint(&other)),
        }
        self.note(written);
    }

    /// Later files are still tried, since a disk may have room again.
    fn note(&mut self, written: Result<()>) {
        self.outcome.write_errors.extend(written.err().map(|error| error.to_string()));
    }

    fn files(&mut self) -> Result<Arc<Files>> {
        if let Some(files) = &self.files {
            return Ok(Arc::clone(files));
        }
        let files = Arc::new(self.folder.claim(self.outcome.pid)?);
        self.files = Some(Arc::clone(&files));
        self.save(&files).map(|()| files)
    }

    fn save(&mut self, files: &Files) -> Result<()> {
        let is_last = self.results.own.complete;
        if !is_last && self.saving_time > SAVING_ALLOWANCE + self.started.elapsed() / SAVING_SHARE {
            return Ok(());
        }
        let (start, samples) = (Instant::now(), self.samples.as_ref().filter(|_| is_last));
        let written = files.write(RESULTS, |out| self.results.write(samples, out));
        self.saving_time += start.elapsed();
        written
    }

    fn add_code(&mut self, object: CodeObject, elf: &[u8]) -> Result<()> {
        let id = object.code_object_id;
        let agent = self.results.agents.iter().find(|agent| agent.id == object.agent_id);
        let gpu = agent.map_or("", |agent| &agent.name).replace(|c: char| !c.is_alphanumeric(), "");
        let ending = format!("{gpu}_code_object_id_{id}.out");
        self.results.code_objects.insert(id, (object, String::new()));
        if !elf.is_empty() {
            let files = self.files()?;
            files.write(&ending, |out| out.write_all(elf))?;
            self.results.code_objects.entry(id).or_default().1 = files.name(&ending);
        }
        Ok(())
    }

    fn add_dispatch(&mut self, dispatch: Dispatch, starts_trace: bool) {
        let info = dispatch.dispatch_info;
        self.results.dispatches.insert(info.dispatch_id, dispatch);
        if starts_trace {
            self.trace_starts.insert(info.agent_id.handle, info.dispatch_id);
            self.outcome.missing_traces.insert(info.dispatch_id);
        }
    }

    fn add_trace(&mut self, source: TraceSource, bytes: &[u8]) -> Result<()> {
        let (agent, engine) = (source.agent.handle, source.engine);
        let dispatch_id = match source.dispatch_id {
            0 => self.trace_starts.get(&agent).copied().unwrap_or_default(),
            id => id,
        };
        self.outcome.missing_traces.remove(&dispatch_id);
        let (files, ending) = (self.files()?, format!("{agent}_shader_engine_{engine}_{dispatch_id}.att"));
        let (file, path) = (files.name(&ending), files.path(&ending));
        // No known SDK splits a single buffer into chunks, but the newest interface allows it.
        let earlier = File::open(path).ok();
        let is_first_chunk = earlier.is_none();
        files.write(&ending, |out| {
            earlier.map(|mut earlier| io::copy(&mut earlier, out)).transpose()?;
            out.write_all(bytes)
        })?;

        self.results.trace_files.extend(is_first_chunk.then(|| file.clone()));
        self.outcome.traced.insert(dispatch_id);
        let buffer = self.buffers.get(&source.agent);
        if let Some(buffer) = buffer.filter(|b| source.is_full || b.is_filled_by(bytes.len())) {
            let full = FullBuffer { dispatch_id, engine, file, remedy: buffer.remedy() };
            self.results.own.full_buffers.push(full);
        }
        self.save(&files)
    }

    fn add_counts(&mut self, dispatch: Dispatch, records: Vec<CounterValue>) -> Result<()> {
        let submitted = self.results.dispatches.get(&dispatch.dispatch_info.dispatch_id);
        let thread_id = submitted.map_or(0, |submitted| submitted.thread_id);
        let counts = Counts { thread_id, dispatch_data: Dispatch { thread_id, ..dispatch }, records };
        let files = self.files()?;
        let table = match &mut self.counter_table {
            Some(table) => table,
            none => none.insert(Table::create(files.path("counter_collection.csv"))?),
        };
        let written = table.add(counter_csv::rows(&self.results, &counts));
        self.results.counts.push(counts);
        written.and(self.save(&files))
    }

    pub fn add_samples(&mut self, samples: &[Sample]) {
        let written = self.try_add_samples(samples);
        self.note(written);
    }

    /// The hardware samples whatever runs, so the filters are applied here.
    fn try_add_samples(&mut self, samples: &[Sample]) -> Result<()> {
        let keeps_all = !self.options.kernels.is_set() && self.options.launches.is_none();
        let is_kept = |s: &&Sample| keeps_all || self.results.dispatches.contains_key(&s.dispatch_id);
        let kept = Vec::from_iter(samples.iter().filter(is_kept).copied());
        let Some(sampling) = self.options.sampling.filter(|_| !kept.is_empty()) else { return Ok(()) };
        let files = self.files()?;
        let sample_files = match &mut self.samples {
            Some(sample_files) => sample_files,
            none => none.insert(SampleFiles::create(&files, sampling.method)?),
        };
        sample_files.add(&kept, |id| Some(&self.results.code_objects.get(&id)?.1))
    }

    /// Completes the results file, or removes the process's files if it captured nothing.
    pub fn finish(&mut self, dropped_samples: u64) -> Outcome {
        let (own, outcome) = (&mut self.results.own, &mut self.outcome);
        own.complete = true;
        own.lost_samples += dropped_samples;
        outcome.lost_samples = own.lost_samples;
        outcome.full_buffers.clone_from(&own.full_buffers);
        outcome.chosen = self.results.dispatches.len() as u64;
        outcome.counted = self.results.counts.len() as u64;
        outcome.samples = self.samples.as_ref().map_or(0, |samples| samples.count);
        for symbol in self.results.kernels.values() {
            let is_wanted = self.options.kernels.passes(&symbol.kernel_name);
            outcome.kernels.insert(readable_name(&symbol.kernel_name), is_wanted);
        }
        match self.files.clone() {
            Some(files) if self.outcome.has_data() => {
                let saved = self.save(&files);
                self.note(saved);
            }
            Some(files) => files.remove_all(),
            None => {}
        }
        mem::take(&mut self.outcome)
    }
}
