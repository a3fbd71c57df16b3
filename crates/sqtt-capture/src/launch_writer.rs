//! A recorder's launches, put into the store on the thread of its pool.

use std::path::PathBuf;
use std::{env, process};

use super::agent::Agent;
use super::code_objects::CodeObject;
use super::counters::CounterValue;
use super::error::Result;
use super::sample::Sample;
use super::sampling_options::SamplingMethod;
use super::store::records::{self, Handle, SampledPc};
use super::store::{Metadata, Results, Store};
use super::trace::EngineTrace;

const AGENT_TYPE_GPU: u32 = 2;
const FULL_BUFFER_REMEDY: &str = "raise TraceOptions::buffer_size";

/// What was profiled of one kernel launch, or of several together. Any part may be empty.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name, for the counters. Traces and samples find theirs in the code.
    pub kernel: String,
    /// The launch's thread trace.
    pub traces: Vec<EngineTrace>,
    /// The launch's counters.
    pub counters: Vec<CounterValue>,
    /// The launch's PC samples.
    pub samples: Vec<Sample>,
}

/// One piece of work for the writing thread.
pub enum Item {
    Code(CodeObject, Option<Vec<u8>>),
    /// With its dispatch id.
    Launch(u64, Launch),
    /// Ends this set of files, and begins a set with another prefix.
    NextSet,
    End,
}

/// Writes one set of files with a common prefix, which a reader takes for one process.
pub struct LaunchWriter {
    agent: Agent,
    folder: PathBuf,
    store: Store,
    /// Their ids count from 1.
    code: Vec<CodeObject>,
}

impl LaunchWriter {
    pub fn create(agent: Agent, folder: PathBuf) -> Result<Self> {
        let gpu = records::Agent {
            id: Handle { handle: agent.number },
            kind: AGENT_TYPE_GPU,
            name: agent.name().into(),
            gpu_index: agent.number as u32 - 1,
            logical_node_id: agent.number as u32,
            num_shader_banks: agent.shader_engines(),
            ..Default::default()
        };
        let command = env::args_os().map(|word| word.to_string_lossy().into()).collect();
        let metadata = Metadata { pid: process::id(), command };
        let results = Results { metadata, agents: vec![gpu], ..Results::default() };
        let mut store = Store::new(folder.clone(), results);
        store.claim()?;
        Ok(Self { agent, folder, store, code: Vec::new() })
    }

    pub fn write(&mut self, item: Item) -> Result<()> {
        match item {
            Item::Code(object, elf) => self.write_code(object, &elf.unwrap_or_default()),
            Item::Launch(id, launch) => self.write_launch(id, &launch),
            Item::NextSet => {
                let ended = self.write(Item::End);
                *self = Self::create(self.agent.clone(), self.folder.clone())?;
                ended
            }
            Item::End => {
                self.store.results.own.finalized = true;
                self.store.finish()
            }
        }
    }

    fn agent_id(&self) -> Handle {
        Handle { handle: self.agent.number }
    }

    fn write_code(&mut self, object: CodeObject, elf: &[u8]) -> Result<()> {
        let record = records::CodeObject {
            code_object_id: self.code.len() as u64 + 1,
            agent_id: self.agent_id(),
            uri: object.uri.clone(),
            load_base: object.load_base,
            load_size: object.load_size,
            load_delta: object.load_delta as i64,
            ..Default::default()
        };
        self.code.push(object);
        self.store.add_code(record, elf)
    }

    /// One part's failure does not cost the others.
    fn write_launch(&mut self, id: u64, launch: &Launch) -> Result<()> {
        let (agent, mut outcome) = (self.agent_id(), Ok(()));
        for trace in &launch.traces {
            let remedy = trace.is_truncated.then(|| FULL_BUFFER_REMEDY.into());
            let written = self.store.add_trace(agent, trace.engine, id, &trace.bytes, remedy);
            outcome = outcome.and(written);
        }
        if !launch.counters.is_empty() {
            outcome = outcome.and(self.write_counters(id, &launch.kernel, &launch.counters));
        }
        for run in launch.samples.chunk_by(|a, b| a.snapshot.is_some() == b.snapshot.is_some()) {
            outcome = outcome.and(self.write_samples(id, run));
        }
        outcome
    }

    /// Kernels and counters get ids in the order in which their names first come.
    fn write_counters(&mut self, id: u64, kernel: &str, values: &[CounterValue]) -> Result<()> {
        let agent_id = self.agent_id();
        let Results { kernels, counters, .. } = &mut self.store.results;
        let known = kernels.values().find(|symbol| symbol.kernel_name == kernel);
        let kernel_id = known.map_or(kernels.len() as u64 + 1, |symbol| symbol.kernel_id);
        let kernel_name = kernel.into();
        kernels.insert(
            kernel_id,
            records::KernelSymbol { kernel_id, kernel_name, ..Default::default() },
        );

        let record = |value: &CounterValue| {
            let name = value.event.to_string();
            let known = counters.iter().find(|counter| counter.name == name).map(|known| known.id);
            let counter_id = known.unwrap_or_else(|| {
                let id = Handle { handle: counters.len() as u64 + 1 };
                counters.push(records::Counter { agent_id, id, name, ..Default::default() });
                id
            });
            records::CounterValue { counter_id, value: value.total() as f64 }
        };
        let values = values.iter().map(record).collect();
        let dispatch_info =
            records::DispatchInfo { agent_id, kernel_id, dispatch_id: id, ..Default::default() };
        self.store.add_counts(records::Dispatch { dispatch_info, ..Default::default() }, values)
    }

    /// All of them have a snapshot, or none has.
    fn write_samples(&mut self, id: u64, samples: &[Sample]) -> Result<()> {
        let is_gfx9 = self.agent.name().starts_with("gfx9");
        let record = |sample: &Sample| {
            let owner = (1..).zip(&self.code).find(|(_, object)| object.holds(sample.pc));
            let (code_object_id, delta) = owner.map_or((0, 0), |(id, code)| (id, code.load_delta));
            let code_object_offset = sample.pc.wrapping_sub(delta);
            sample.to_record(id, SampledPc { code_object_id, code_object_offset }, is_gfx9)
        };
        let records = Vec::from_iter(samples.iter().map(record));
        let is_stochastic = samples[0].snapshot.is_some();
        let method =
            if is_stochastic { SamplingMethod::Stochastic } else { SamplingMethod::HostTrap };
        self.store.add_samples(method, &records)
    }
}
