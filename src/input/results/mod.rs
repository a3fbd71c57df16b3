//! What profilers write beside their traces: kernel names, grids, load addresses, GPUs, PC samples
//! and counters.

mod database;
mod database_measured;
mod json;
mod json_samples;
mod kernel_csv;
mod kernel_text;
mod measured_csv;
pub(crate) mod recording;
pub(super) mod table;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::role::Number;
use super::{AlikeSamples, Blob, DispatchInput, Load, Measured, ProcessInput};
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::lean::Collect;
use crate::target::Gpu;
use crate::units::Pc;

/// The agent and the id of the dispatch that rocprofv2's `*_kernel.txt` describes.
pub fn described_dispatch(file: &Blob) -> Option<(u64, u64)> {
    let number = kernel_text::read(&file.open().ok()?.text()).ok()?.number?;
    Some((number.agent, number.dispatch))
}

/// The most informative first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ResultsFormat {
    Json,
    SampleCsv,
    CounterCsv,
    Database,
    KernelCsv,
    KernelText,
}

/// A file can describe several processes and a million dispatches. This says which matter.
pub(super) struct Wanted {
    pub pid: Option<u64>,
    pub dispatches: BTreeSet<u64>,
    /// Code objects that name their own kernels.
    pub code_at_hand: BTreeSet<u64>,
}

/// What a file says of one process.
#[derive(Default)]
pub(super) struct Results {
    /// The ids of code objects whose file names do not give them.
    pub code_files: Vec<(String, u64)>,
    /// What is wrong with the file.
    pub diagnostics: Vec<Diagnostic>,
    /// Says how many samples were dropped before it was written.
    pub lost_samples: Option<Diagnostic>,
    gpus: Vec<(u64, Gpu)>,
    loads: Vec<Load>,
    /// Each kernel's code object, GPU address and name.
    kernels: Vec<(u64, u64, String)>,
    launches: BTreeMap<u64, Launch>,
    /// The identity of the one dispatch that the file is about.
    number: Option<Number>,
    counter_names: Vec<String>,
    sources: Vec<recording::KeptSource>,
}

#[derive(Default)]
struct Launch {
    agent: Option<u64>,
    measured: Measured,
    kernel: Option<String>,
    grid: Option<[u32; 3]>,
    workgroup_size: Option<[u32; 3]>,
    diagnostics: Vec<Diagnostic>,
}

pub(super) fn read(format: ResultsFormat, blob: &Blob, wanted: &Wanted) -> Result<Results> {
    let bytes = blob.open()?;
    let results = match format {
        ResultsFormat::Json => json::read(&bytes.text(), wanted),
        ResultsFormat::SampleCsv => Ok(measured_csv::read_samples(&bytes.text())),
        ResultsFormat::CounterCsv => Ok(measured_csv::read_counters(&bytes.text())),
        ResultsFormat::Database => database::read(&bytes, wanted),
        ResultsFormat::KernelCsv => kernel_csv::read(&bytes.text(), wanted).map_err(|d| d.reason),
        ResultsFormat::KernelText => kernel_text::read(&bytes.text()),
    };
    blob.check_unchanged()?;
    results.map_err(|reason| blob.invalid(reason))
}

impl Results {
    /// Adds what earlier files have not said, and the dispatches that have only samples or
    /// counters.
    ///
    /// The ids of dispatches that are `renamed` were made up, and so select nothing.
    pub fn apply(
        mut self,
        file: &str,
        process: &mut ProcessInput,
        dispatches: &mut Vec<DispatchInput>,
        renamed: bool,
    ) {
        let addresses = self.loads.iter().map(|l| (l.id, l.address)).into_map();
        for (code_object, entry, name) in self.kernels {
            if let Some(address) = addresses.get(&code_object).and_then(|&a| entry.checked_sub(a)) {
                process.kernel_names.entry(Pc { code_object, address }).or_insert(name);
            }
        }
        process.sources.append(&mut self.sources);
        if process.loads.is_empty() {
            process.loads = self.loads;
        }
        self.gpus.into_iter().for_each(|(agent, gpu)| _ = process.gpus.entry(agent).or_insert(gpu));
        if renamed && self.number.is_none() {
            self.launches.clear();
        }
        let known = dispatches.iter().map(|dispatch| dispatch.id).into_set();
        let others = self.launches.iter().filter(|(id, _)| !known.contains(id));
        for (&id, launch) in others.filter(|(_, launch)| !launch.measured.is_empty()) {
            let agent = launch.agent.unwrap_or_default();
            dispatches.push(DispatchInput { agent, id, ..DispatchInput::default() });
        }
        for dispatch in dispatches {
            if let Some(number) = self.number.filter(|_| renamed) {
                (dispatch.agent, dispatch.id) = (number.agent, number.dispatch);
            }
            let launch = self.launches.remove(&dispatch.id).unwrap_or_default();
            if dispatch.kernel.is_none() && launch.kernel.is_some() {
                (dispatch.kernel, dispatch.kernel_file) = (launch.kernel, Some(file.into()));
            }
            dispatch.grid = dispatch.grid.or(launch.grid);
            dispatch.workgroup_size = dispatch.workgroup_size.or(launch.workgroup_size);
            dispatch.diagnostics.extend(launch.diagnostics);
            if dispatch.measured.samples.is_empty() {
                dispatch.measured.samples = launch.measured.samples;
            }
            if dispatch.measured.counters.is_empty() {
                dispatch.measured.counters = launch.measured.counters;
            }
            if dispatch.counter_names.is_empty() {
                dispatch.counter_names.clone_from(&self.counter_names);
            }
        }
    }

    fn add_samples(&mut self, samples: impl Iterator<Item = (u64, AlikeSamples)>) {
        for (dispatch, samples) in samples {
            self.launches.entry(dispatch).or_default().measured.samples.push(samples);
        }
    }

    /// `delta` is the GPU address of ELF address 0, and `base` is where the loaded bytes begin.
    fn add_load(&mut self, id: u64, base: u64, size: u64, delta: Option<u64>) {
        // A list of code objects is indexed by id, and its gaps are zero.
        if id != 0 && size != 0 {
            let address = delta.unwrap_or(base);
            let size = base.saturating_sub(address).saturating_add(size);
            self.loads.push(Load { id, address, size });
        }
    }

    fn add_agent(&mut self, agent: &Agent) {
        let gpu = Gpu::from_target_version(agent.gfx_target_version).or(agent.name.parse().ok());
        self.gpus.extend(gpu.map(|gpu| (agent.id.handle, gpu)));
    }

    fn add_kernel(&mut self, kernel: &KernelSymbol) {
        let entry = match kernel.kernel_code_entry_byte_offset {
            Some(offset) => Some(kernel.kernel_object.wrapping_add_signed(offset)),
            None => kernel.kernel_address.as_ref().map(|address| address.handle),
        };
        let name = function_name(&kernel.kernel_name);
        self.kernels
            .extend(entry.zip(name).map(|(entry, name)| (kernel.code_object_id, entry, name)));
    }
}

/// The position of the wanted process among a file's processes.
fn choose_process(pids: &[Option<u64>], wanted: &Wanted) -> Result<usize, String> {
    let by_pid = pids.iter().position(|&pid| pid.is_some() && pid == wanted.pid);
    by_pid.or((pids.len() == 1).then_some(0)).ok_or_else(|| {
        format!("it describes {} processes, and the traces are named after none", pids.len())
    })
}

/// Profilers name a kernel by its descriptor, which is the function's symbol and `.kd`.
fn function_name(descriptor: &str) -> Option<String> {
    let name = descriptor.strip_suffix(".kd").unwrap_or(descriptor);
    (!name.is_empty()).then(|| name.to_owned())
}

/// Sizes that are known: none is 0.
fn dimensions(sizes: [u32; 3]) -> Option<[u32; 3]> {
    (!sizes.contains(&0)).then_some(sizes)
}

// The database holds the following as JSON too.

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    id: Handle,
    name: String,
    gfx_target_version: u64,
}

#[derive(Default, Deserialize)]
struct Handle {
    handle: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KernelSymbol {
    kernel_id: u64,
    code_object_id: u64,
    kernel_name: String,
    kernel_object: u64,
    kernel_code_entry_byte_offset: Option<i64>,
    kernel_address: Option<Handle>,
}
