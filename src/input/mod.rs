//! Finding a capture's files, and mapping or inflating them.
//!
//! Every container ends up as the same [`Inventory`]. Nothing here looks at a token.

mod archive;
mod blob;
mod code_files;
mod companions;
mod copies;
mod earlier_exports;
mod elf;
mod files;
mod folder;
mod llvm;
mod mapping;
mod measured;
mod mesa;
mod names;
mod own_manifest;
mod own_rgp;
mod packing;
mod pickle;
mod profiler;
mod results;
pub(crate) mod rgp;
mod role;
mod spool;
mod tinygrad;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use archive::members_of;
pub use blob::Blob;
pub(crate) use blob::length_and_ends;
pub use code_files::{CodeFile, Library};
pub use earlier_exports::Rocprofv2Ui;
pub use folder::{given_code, scan};
pub use llvm::{Disassembler, Llvm, LlvmDisassembler};
pub use mapping::take_bus_errors_first;
pub use measured::{AlikeSamples, Measured, SampledSite, SampledState};
pub use mesa::RawBuffer;
pub use names::dispatch_of;
pub use own_manifest::{MANIFEST, OwnManifest, WRITER};
pub use profiler::Profiler;
pub use results::described_dispatch;
pub use results::recording::KeptSource;
pub use results::table::{Damage, Table};
pub use role::starts_json;
pub use spool::Spool;
pub use sqtt_decode::Bytes;
pub use sqtt_decode::diagnostic::Setting;
pub use sqtt_decode::token::Framing;
pub use sqtt_decode::wave::Load;

use crate::diagnostic::{Code, Diagnostic};
use crate::target::Gpu;
use crate::units::Pc;

/// Profilers count dispatches from 1, and give this id to a PC sample whose dispatch is unknown.
pub const NO_DISPATCH: u64 = 0;

/// What a capture holds.
#[derive(Debug, Default)]
pub struct Inventory {
    pub processes: Vec<ProcessInput>,
    /// The processes' dispatches, by process, agent and id.
    pub dispatches: Vec<DispatchInput>,
    /// The files that are whole captures by themselves.
    pub containers: Vec<PathBuf>,
    /// What is wrong with files that belong to no dispatch.
    pub diagnostics: Vec<Diagnostic>,
}

impl Inventory {
    fn push(&mut self, process: ProcessInput, dispatches: impl IntoIterator<Item = DispatchInput>) {
        let index = self.processes.len();
        self.processes.push(process);
        let dispatches = dispatches.into_iter();
        self.dispatches.extend(dispatches.map(|input| DispatchInput { process: index, ..input }));
    }
}

/// A parser that passes over fields of no interest.
fn skip<'a>(bytes: usize) -> impl nom::Parser<&'a [u8], Output = &'a [u8], Error = ()> {
    nom::bytes::complete::take(bytes)
}

/// Says that a file is damaged, or cannot be read at all.
fn unreadable(blob: &Blob, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::UnreadableFile, message).in_file(&blob.name)
}

/// What the dispatches of one process share. Code object ids mean nothing outside it.
#[derive(Debug, Default)]
pub struct ProcessInput {
    /// Unique within the capture, and safe as a folder's name.
    pub name: String,
    pub code: Vec<CodeInput>,
    /// Where they were loaded, as far as a file says.
    pub loads: Vec<Load>,
    /// The GPU of each agent, as far as a file says.
    pub gpus: BTreeMap<u64, Gpu>,
    /// The symbols at the entries of kernels whose code objects are not at hand.
    pub kernel_names: BTreeMap<Pc, String>,
    /// The process's Vulkan or Direct3D pipelines, by the hash with which RGP markers bind them.
    pub pipelines: BTreeMap<u64, Pipeline>,
    /// The source files that its recording keeps.
    pub sources: Vec<KeptSource>,
    /// The files that these values come from.
    pub results_files: Vec<String>,
}

/// The shaders that a graphics API binds as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pipeline {
    /// What the application called it, or else a name made from its hash.
    pub name: String,
    pub code_objects: Vec<u64>,
}

/// One kernel launch, or several consecutive launches in a single trace.
#[derive(Debug, Default)]
pub struct DispatchInput {
    /// The index of its process in [`Inventory::processes`].
    pub process: usize,
    /// The GPU's handle within that process.
    pub agent: u64,
    /// The dispatch's number within that process.
    pub id: u64,
    /// The dispatch's traces, by rising engine. There may be none.
    pub streams: Vec<StreamInput>,
    /// The `code.json` of an earlier export, for when there are no code objects.
    pub listing: Option<CodeInput>,
    /// What rocprofv2 wrote beside its traces, for the same case.
    pub rocprofv2_ui: Option<Rocprofv2Ui>,
    /// What was loaded while it ran, if its container says. Later loads replace earlier loads.
    pub loads: Vec<Load>,
    /// The kernel's name, if the dispatch's container says.
    pub kernel: Option<String>,
    /// The results file that gave that name. Such a file can be of another run.
    pub kernel_file: Option<String>,
    /// The dispatch's size in work-items, if its container says.
    pub grid: Option<[u32; 3]>,
    /// The work-items of each workgroup, if its container says.
    pub workgroup_size: Option<[u32; 3]>,
    /// The names of the SQ counters in its traces, which the traces do not hold.
    pub counter_names: Vec<String>,
    pub measured: Measured,
    /// What the dispatch's container says is wrong with it.
    pub diagnostics: Vec<Diagnostic>,
}

impl DispatchInput {
    /// Whether the dispatch is no launch, but holds the PC samples that the profiler could tie to
    /// none.
    pub fn is_unassigned_samples(&self) -> bool {
        self.id == NO_DISPATCH && self.streams.is_empty() && !self.measured.samples.is_empty()
    }

    /// The name of the SQ counter at `index`, counting through both banks.
    pub fn counter_name(&self, index: usize) -> String {
        crate::wave::CounterSample::name(&self.counter_names, index)
    }

    /// The name of its directory in an export.
    pub fn directory_name(&self) -> String {
        format!("ui_output_agent_{}_dispatch_{}", self.agent, self.id)
    }
}

/// One shader engine's trace.
#[derive(Clone, Debug)]
pub struct StreamInput {
    pub engine: u32,
    pub blob: Blob,
    /// Where they start within their file.
    pub file_offset: usize,
    pub framing: Framing,
    pub profiler: Profiler,
}

impl StreamInput {
    /// A stream that lies at `file_offset` within a graphics driver's file.
    fn within(
        file: &Blob,
        file_offset: usize,
        bytes: Bytes,
        engine: u32,
        framing: Framing,
    ) -> Self {
        let blob = Blob::bytes(file.name.clone(), bytes);
        Self { engine, blob, file_offset, framing, profiler: Profiler::GraphicsDriver }
    }

    /// Says which file and engine a diagnostic is about, makes its offset the file's, and its
    /// advice the profiler's.
    pub fn locate(&self, diagnostic: Diagnostic) -> Diagnostic {
        let mut located = diagnostic.in_file(&self.blob.name).on_engine(self.engine);
        located.offset = located.offset.map(|offset| offset + self.file_offset as u64);
        located.message = self.profiler.reword(located.message);
        located
    }
}

/// A file that holds code.
#[derive(Clone, Debug)]
pub struct CodeInput {
    /// The file's bytes.
    pub blob: Blob,
    /// What they are.
    pub format: CodeFormat,
    /// The code object id, if the file's name or its container gives one.
    pub id: Option<u64>,
}

/// The forms in which code comes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeFormat {
    /// A code object.
    Elf,
    /// A `code.json`.
    Listing,
    /// One function's bare instructions, which a container has already dug out.
    MachineCode {
        /// What they are for.
        gpu: Gpu,
        /// The ELF virtual address of the first.
        address: u64,
        /// The function's name.
        symbol: String,
    },
}
