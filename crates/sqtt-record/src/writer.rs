//! Storing one process's events, on the thread of its pool, and noting what came of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use serde_json::json;
use sqtt_capture::store::{Metadata, Own, Results, Store, readable_name};
use sqtt_capture::{self as capture, Result};

use super::folder::Folder;
use super::introduction::{Introduction, complaint, version_text};
use super::options::{Options, SamplingMethod};
use super::outcome::Outcome;
use super::protocol::{Event, TraceSource};
use super::records::{Dispatch, Handle, Sample};
use super::sources::{ReadSource, SourceKeeper};
use super::trace_plan::TraceBuffer;

pub struct Writer {
    options: Options,
    store: Store,
    buffers: BTreeMap<Handle, TraceBuffer>,
    outcome: Outcome,
    /// The dispatch that last started a trace on each GPU.
    trace_starts: HashMap<u64, u64>,
    /// How many engines of each traced dispatch have come.
    engines: HashMap<u64, u64>,
    sources: Option<SourceKeeper>,
}

impl Writer {
    /// Fails with the reason why the process is not recorded.
    pub fn new(
        Introduction { pid, is_forked, sdk, gpus, planned, .. }: Introduction,
        options: &Options,
        read_source: Option<ReadSource>,
        command: &[String],
        folder: &Folder,
    ) -> Result<Self, String> {
        let planned = planned?;
        let own = Own {
            sdk_version: Some(version_text(sdk.version)),
            sdk_library: Some(sdk.library.display().to_string()),
            target_cus: planned.target_cus,
            trace: json!(options.trace),
            sampling: json!(options.sampling),
            ..Own::default()
        };
        let results = Results {
            own,
            metadata: Metadata { pid, command: command.into() },
            agents: gpus.into_iter().map(|gpu| gpu.agent).collect(),
            counters: planned.counters,
            ..Results::default()
        };
        let omissions = planned.omissions.iter().map(|reason| format!("not recorded: {reason}"));
        let about_gpus = omissions.chain(planned.warnings).collect();
        Ok(Self {
            options: options.clone(),
            store: Store::new(folder.path().into(), results),
            buffers: planned.buffers,
            outcome: Outcome { pid, is_forked, about_gpus, ..Outcome::default() },
            trace_starts: HashMap::new(),
            engines: HashMap::new(),
            sources: read_source.map(SourceKeeper::new),
        })
    }

    pub fn add(&mut self, event: Event<'_>) {
        let (results, mut written) = (&mut self.store.results, Ok(()));
        match event {
            Event::CodeObject { object, elf } => written = self.store.add_code(object, &elf),
            Event::Symbol { symbol } => _ = results.kernels.insert(symbol.kernel_id, symbol),
            Event::Dispatch { dispatch, starts_trace } => self.add_dispatch(dispatch, starts_trace),
            Event::Trace { source, bytes } => written = self.add_trace(source, &bytes),
            Event::Counters { dispatch, values } => {
                let submitted = results.dispatches.get(&dispatch.dispatch_info.dispatch_id);
                let thread_id = submitted.map_or(0, |submitted| submitted.thread_id);
                written = self.store.add_counts(Dispatch { thread_id, ..dispatch }, values);
            }
            Event::Samples { invalid, dropped, .. } => {
                results.own.invalid_samples += invalid;
                results.own.lost_samples = results.own.lost_samples.max(dropped);
            }
            Event::Finished { most_launches } => {
                results.own.finalized = true;
                self.outcome.most_launches = Some(most_launches);
            }
            other => self.outcome.problems.extend(complaint(&other)),
        }
        self.note(written);
    }

    fn note(&mut self, written: Result<()>) {
        self.outcome.write_errors.extend(written.err().map(|error| error.to_string()));
    }

    fn add_dispatch(&mut self, dispatch: Dispatch, starts_trace: bool) {
        let info = dispatch.dispatch_info;
        self.store.results.dispatches.insert(info.dispatch_id, dispatch);
        if let Some(sources) = &mut self.sources {
            sources.add_kernel(info.kernel_id, &mut self.store);
        }
        if starts_trace {
            self.trace_starts.insert(info.agent_id.handle, info.dispatch_id);
            self.outcome.missing_traces.insert(info.dispatch_id);
        }
    }

    fn add_trace(&mut self, source: TraceSource, bytes: &[u8]) -> Result<()> {
        let dispatch_id = match source.dispatch_id {
            0 => self.trace_starts.get(&source.agent.handle).copied().unwrap_or_default(),
            id => id,
        };
        let buffer = self.buffers.get(&source.agent);
        let engines = self.engines.entry(dispatch_id).or_default();
        *engines += 1;
        if buffer.is_none_or(|buffer| *engines >= buffer.engines) {
            self.outcome.missing_traces.remove(&dispatch_id);
        }
        let full = buffer.filter(|buffer| source.is_full || buffer.is_filled_by(bytes.len()));
        let remedy = full.map(|buffer| buffer.remedy());
        self.store.add_trace(source.agent, source.engine, dispatch_id, bytes, remedy)
    }

    /// The hardware samples whatever runs, so the filters are applied here.
    pub fn add_samples(&mut self, samples: &[Sample]) {
        let Some(sampling) = self.options.sampling else { return };
        let method = match sampling.method {
            SamplingMethod::HostTrap => capture::SamplingMethod::HostTrap,
            SamplingMethod::Stochastic => capture::SamplingMethod::Stochastic,
        };
        let keeps_all = !self.options.kernels.is_set() && self.options.launches.is_none();
        let chosen = &self.store.results.dispatches;
        let is_kept = |sample: &&Sample| keeps_all || chosen.contains_key(&sample.dispatch_id);
        let kept = Vec::from_iter(samples.iter().filter(is_kept).copied());
        let written = self.store.add_samples(method, &kept);
        self.note(written);
    }

    /// Completes the results file, or removes the process's files if it captured nothing.
    pub fn finish(&mut self, dropped_samples: u64) -> Outcome {
        self.outcome.samples = self.store.sample_count();
        let (results, outcome) = (&mut self.store.results, &mut self.outcome);
        results.own.lost_samples += dropped_samples;
        results.own.missing_traces = outcome.missing_traces.iter().copied().collect();
        outcome.lost_samples = results.own.lost_samples;
        outcome.full_buffers.clone_from(&results.own.full_buffers);
        outcome.chosen = results.dispatches.len() as u64;
        outcome.traced = results.traced.len() as u64;
        outcome.counted = results.counts.len() as u64;
        outcome.sources = results.own.sources.iter().map(|source| source.path.clone()).collect();
        outcome.lacks_sources = self.sources.as_ref().is_some_and(|sources| sources.is_full);
        for symbol in results.kernels.values() {
            let is_wanted = self.options.kernels.passes(&symbol.kernel_name);
            outcome.kernels.insert(readable_name(&symbol.kernel_name), is_wanted);
        }
        let kernel_ids = results.dispatches.values().map(|one| one.dispatch_info.kernel_id);
        let kernel_ids = HashSet::<u64>::from_iter(kernel_ids);
        let symbols = kernel_ids.iter().filter_map(|id| results.kernels.get(id));
        outcome.chosen_kernels.extend(symbols.map(|symbol| readable_name(&symbol.kernel_name)));
        if outcome.has_data() {
            let saved = self.store.finish();
            self.note(saved);
        } else {
            self.store.discard();
        }
        mem::take(&mut self.outcome)
    }
}
