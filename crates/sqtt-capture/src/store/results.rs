//! `<pid>_results.json`: rocprofv3's keys, and under `sqtt` what rocprofv3 has no key for.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::Value;
use sqtt_decode::code::{readable, short_name};

use super::records::{Agent, CodeObject, Counter, CounterValue, Dispatch, KernelSymbol};
use super::sample_files::{SampleFiles, SampleList};
use crate::SamplingMethod;

/// The version of what a recording adds to rocprofv3's files.
const RECORDING_VERSION: u32 = 1;

impl Agent {
    /// `GPU 0 (gfx942)`.
    pub fn label(&self) -> String {
        format!("GPU {} ({})", self.gpu_index, self.name)
    }
}

/// rocprofv3 indexes code objects by id. Ids count up from 1, so none is expected above this.
const MOST_GAPS: u64 = 1 << 16;

/// What is known of one process, apart from its bulk data.
#[derive(Default)]
pub struct Results {
    pub own: Own,
    pub metadata: Metadata,
    pub agents: Vec<Agent>,
    pub counters: Vec<Counter>,
    /// Each with its file's name, which is empty if it could not be saved.
    pub code_objects: BTreeMap<u64, (CodeObject, String)>,
    /// The kernels that were launched.
    pub kernels: BTreeMap<u64, KernelSymbol>,
    pub dispatches: BTreeMap<u64, Dispatch>,
    pub trace_files: BTreeSet<String>,
    /// The dispatches of the trace files.
    pub traced: BTreeSet<u64>,
    pub counts: Vec<Counts>,
}

#[derive(Default, Serialize)]
pub struct Own {
    pub sdk_version: Option<String>,
    pub sdk_library: Option<String>,
    /// False while the process runs. Samples are added only at the end.
    pub complete: bool,
    /// False after a crash or an `_exit`, which lose the samples that the SDK still held.
    pub finalized: bool,
    /// The options of `sqtt record`.
    pub trace: Value,
    pub sampling: Value,
    /// The traced CU, by the index of the GPU.
    pub target_cus: BTreeMap<u32, u8>,
    pub full_buffers: Vec<FullBuffer>,
    /// The dispatches whose trace was started and never came.
    pub missing_traces: Vec<u64>,
    pub lost_samples: u64,
    pub invalid_samples: u64,
    pub sources: Vec<KeptSource>,
}

/// A source file, as it was when a kernel that names it was chosen.
#[derive(Serialize)]
pub struct KeptSource {
    /// As the compiler recorded it.
    pub path: String,
    pub code_objects: Vec<u64>,
    /// It was written after the first of those was loaded.
    pub is_newer: bool,
    #[serde(serialize_with = "as_text_or_bytes")]
    pub text: Vec<u8>,
}

/// Every byte counts, since a checksum in the code object is compared.
fn as_text_or_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    match str::from_utf8(bytes) {
        Ok(text) => serializer.serialize_str(text),
        Err(_) => serializer.serialize_bytes(bytes),
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FullBuffer {
    pub dispatch_id: u64,
    pub engine: u32,
    pub file: String,
    pub remedy: String,
}

#[derive(Default, Serialize)]
pub struct Metadata {
    pub pid: u32,
    pub command: Vec<String>,
}

#[derive(Serialize)]
pub struct Counts {
    pub thread_id: u64,
    pub dispatch_data: Dispatch,
    pub records: Vec<CounterValue>,
}

#[derive(Serialize)]
struct File<'a> {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: [Process<'a>; 1],
}

#[derive(Serialize)]
struct Process<'a> {
    /// It comes first, and so tells our files from rocprofv3's.
    sqtt: Versioned<'a>,
    metadata: &'a Metadata,
    agents: &'a [Agent],
    counters: &'a [Counter],
    strings: Strings<'a>,
    code_objects: Vec<&'a CodeObject>,
    kernel_symbols: Vec<NamedKernel<'a>>,
    callback_records: CallbackRecords<'a>,
    buffer_records: BufferRecords<'a>,
}

#[derive(Serialize)]
struct Versioned<'a> {
    format_version: u32,
    sqtt_version: &'static str,
    #[serde(flatten)]
    own: &'a Own,
}

#[derive(Serialize)]
struct Strings<'a> {
    pc_sample_instructions: Vec<&'a str>,
    pc_sample_comments: Vec<&'a str>,
    att_filenames: &'a BTreeSet<String>,
    code_object_snapshot_filenames: Vec<&'a str>,
}

#[derive(Serialize)]
struct NamedKernel<'a> {
    #[serde(flatten)]
    symbol: &'a KernelSymbol,
    formatted_kernel_name: String,
    demangled_kernel_name: String,
    truncated_kernel_name: String,
}

/// A kernel's name as people write it, from the name of its descriptor.
pub fn readable_name(descriptor: &str) -> String {
    readable(descriptor.strip_suffix(".kd").unwrap_or(descriptor))
}

impl<'a> NamedKernel<'a> {
    fn new(symbol: &'a KernelSymbol) -> Self {
        let name = readable_name(&symbol.kernel_name);
        Self {
            symbol,
            truncated_kernel_name: short_name(&name),
            demangled_kernel_name: name.clone(),
            formatted_kernel_name: name,
        }
    }
}

#[derive(Serialize)]
struct CallbackRecords<'a> {
    counter_collection: &'a [Counts],
}

#[derive(Serialize)]
struct BufferRecords<'a> {
    kernel_dispatch: Vec<&'a Dispatch>,
    pc_sample_host_trap: SampleList<'a>,
    pc_sample_stochastic: SampleList<'a>,
}

impl Results {
    pub fn write(&self, samples: &SampleFiles, out: &mut impl Write) -> io::Result<()> {
        let gap = Default::default();
        let last = self.code_objects.keys().last().map_or(0, |&id| id.min(MOST_GAPS));
        let indexed = (0..=last).map(|id| self.code_objects.get(&id).unwrap_or(&gap));
        let objects = indexed.chain(self.code_objects.range(last + 1..).map(|(_, object)| object));
        let (code_objects, code_object_snapshot_filenames) =
            objects.map(|(object, file)| (object, file.as_str())).unzip();
        let (pc_sample_instructions, pc_sample_comments) = samples.instructions().unzip();
        let process = Process {
            sqtt: Versioned {
                format_version: RECORDING_VERSION,
                sqtt_version: env!("CARGO_PKG_VERSION"),
                own: &self.own,
            },
            metadata: &self.metadata,
            agents: &self.agents,
            counters: &self.counters,
            strings: Strings {
                pc_sample_instructions,
                pc_sample_comments,
                att_filenames: &self.trace_files,
                code_object_snapshot_filenames,
            },
            code_objects,
            kernel_symbols: self.kernels.values().map(NamedKernel::new).collect(),
            callback_records: CallbackRecords { counter_collection: &self.counts },
            buffer_records: BufferRecords {
                kernel_dispatch: self.dispatches.values().collect(),
                pc_sample_host_trap: samples.list(SamplingMethod::HostTrap),
                pc_sample_stochastic: samples.list(SamplingMethod::Stochastic),
            },
        };
        Ok(serde_json::to_writer(out, &File { processes: [process] })?)
    }
}
