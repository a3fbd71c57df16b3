//! A capture and its dispatches.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::inference::Inference;
use super::options::OpenOptions;
use super::trace::Trace;
use crate::code::{CodeFile, Library};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::input::ProcessInput;
use crate::input::{self, Blob, CodeFormat, CodeInput, DispatchInput, Inventory, Load};
use crate::wave::AddressMap;

/// The files that a profiler wrote, sorted into dispatches. Opening one reads no trace.
#[derive(Debug)]
pub struct Capture {
    pub(super) options: OpenOptions,
    given_code: Vec<Arc<CodeFile>>,
    processes: Vec<Process>,
    dispatches: Vec<DispatchInput>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Debug)]
pub(super) struct Process {
    pub input: ProcessInput,
    code: Vec<Arc<CodeFile>>,
    /// The load addresses that its files give.
    pub loads: AddressMap,
    /// Made when a dispatch first needs it.
    pub inference: OnceLock<Inference>,
    /// One of its directories would have the name of another process's.
    collides: bool,
}

fn code_file(input: &CodeInput, options: &OpenOptions) -> Arc<CodeFile> {
    Arc::new(CodeFile::new(input.clone(), options.disassembler))
}

impl Capture {
    /// Opens files, or folders with all that is below them.
    ///
    /// Files are mapped, so they must not be truncated while the capture is in use.
    pub fn open(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Self> {
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let inventory = match (options.raw_buffer, options.gpu, &paths[..]) {
            (None, ..) => input::scan(&paths)?,
            (Some(geometry), Some(gpu), [path]) => geometry.read(&Blob::given(path), gpu)?,
            _ => {
                return Err(Error::InvalidOption(
                    "a raw buffer is one file, and needs its GPU".into(),
                ));
            }
        };
        if inventory.dispatches.is_empty() {
            let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
            let reason = format!(
                "no thread trace (*.att) in {}; rocprofv3 writes them with --att",
                paths.join(", ")
            );
            return Err(Error::NothingToDecode { reason, diagnostics: inventory.diagnostics });
        }
        Self::from_inventory(inventory, options)
    }

    fn from_inventory(inventory: Inventory, options: &OpenOptions) -> Result<Self> {
        let Inventory { processes, dispatches, diagnostics } = inventory;
        let given = |path| {
            let file = code_file(&input::given_code(path)?, options);
            file.check().map(|()| file)
        };
        let given_code = options.code.iter().map(|path| given(path)).collect::<Result<_>>()?;

        let process = |input: ProcessInput| Process {
            code: input.code.iter().map(|code| code_file(code, options)).collect(),
            loads: unambiguous(&input.loads),
            inference: OnceLock::new(),
            collides: false,
            input,
        };
        let mut processes: Vec<Process> = processes.into_iter().map(process).collect();
        let mut users = HashMap::new();
        for dispatch in &dispatches {
            if let Some(other) = users.insert((dispatch.agent, dispatch.id), dispatch.process) {
                processes[other].collides = true;
                processes[dispatch.process].collides = true;
            }
        }
        Ok(Self { options: options.clone(), given_code, processes, dispatches, diagnostics })
    }

    /// Its dispatches, by process, agent and id.
    pub fn dispatches(&self) -> impl ExactSizeIterator<Item = Dispatch<'_>> {
        self.dispatches.iter().map(|input| Dispatch { capture: self, input })
    }

    /// What is wrong with files that belong to no dispatch.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// Memory is reused after an unload, and a results file does not say when. Such loads are left to
/// inference.
fn unambiguous(loads: &[Load]) -> AddressMap {
    let mut loads = loads.to_vec();
    loads.sort_by_key(|load| load.address);
    loads.dedup();
    let mut map = AddressMap::default();
    let mut used_until = 0;
    for (index, load) in loads.iter().enumerate() {
        let end = load.address.saturating_add(load.size);
        if load.address >= used_until && loads.get(index + 1).is_none_or(|next| next.address >= end)
        {
            map.insert(load.id, load.address, load.size);
        }
        used_until = used_until.max(end);
    }
    map
}

/// One traced kernel launch of a [`Capture`], or several consecutive ones in a single trace.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'c> {
    pub(super) capture: &'c Capture,
    pub(crate) input: &'c DispatchInput,
}

impl<'c> Dispatch<'c> {
    /// The name of its process: usually the process id.
    pub fn process(&self) -> &'c str {
        &self.owner().input.name
    }

    /// The handle of its GPU within that process.
    pub fn agent(&self) -> u64 {
        self.input.agent
    }

    /// Its number within that process.
    pub fn id(&self) -> u64 {
        self.input.id
    }

    /// Maps and surveys its traces, and finds their code.
    ///
    /// Fails with [`Error::NothingToDecode`] if none of its files holds a trace.
    pub fn trace(&self) -> Result<Trace<'c>> {
        Trace::open(*self)
    }

    /// The folder that keeps its output apart from another process's, if that is needed.
    pub(crate) fn process_folder(&self) -> Option<&'c str> {
        self.owner().collides.then(|| self.process())
    }

    pub(super) fn owner(&self) -> &'c Process {
        &self.capture.processes[self.input.process]
    }

    /// The dispatches of its process, itself included.
    pub(super) fn siblings(&self) -> impl Iterator<Item = Self> + use<'c> {
        let process = self.input.process;
        self.capture.dispatches().filter(move |other| other.input.process == process)
    }

    pub(super) fn library(&self) -> Library {
        let mut files = [&self.capture.given_code[..], &self.owner().code].concat();
        if files.iter().all(|file| file.input().format == CodeFormat::Listing) {
            files.extend(
                self.input.listing.as_ref().map(|code| code_file(code, &self.capture.options)),
            );
        }
        Library { files, adopted: Vec::new() }
    }
}
