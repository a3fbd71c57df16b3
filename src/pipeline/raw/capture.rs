//! The files that a profiler wrote, sorted into dispatches.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::engines::EngineTrace;
use super::inference::Inference;
use super::trace::RawTrace;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::input::{
    self, Blob, CodeFile, CodeFormat, CodeInput, DispatchInput, Inventory, Library, Load,
    ProcessInput,
};
use crate::lean::Order;
use crate::pipeline::{OpenOptions, Selection};
use crate::wave::AddressMap;
use crate::wave::rgp_markers::Markers;

/// The files that a profiler wrote, sorted into dispatches. Opening one reads no trace.
#[derive(Debug)]
pub struct RawCapture {
    pub(crate) options: OpenOptions,
    /// The files that are whole captures by themselves.
    pub(crate) containers: Vec<PathBuf>,
    /// The files and folders that were given.
    pub(crate) paths: Vec<PathBuf>,
    given_code: Vec<Arc<CodeFile>>,
    processes: Vec<Process>,
    /// Each with the load addresses that hold for it alone, once they are needed.
    dispatches: Vec<(DispatchInput, OnceLock<AddressMap>)>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Debug)]
pub(crate) struct Process {
    pub input: ProcessInput,
    code: Vec<Arc<CodeFile>>,
    /// The load addresses that its files give.
    pub loads: AddressMap,
    /// The process's files give further load addresses, for memory that was used twice.
    reuses_memory: bool,
    /// Made when a dispatch first needs it.
    pub inference: OnceLock<Inference>,
    /// An exported directory of this process would have the name of another process's directory.
    collides: bool,
}

pub(crate) fn no_trace_in(
    paths: &[impl AsRef<Path>],
    advice: &str,
    diagnostics: Vec<Diagnostic>,
) -> Error {
    let paths: Vec<_> = paths.iter().map(|path| path.as_ref().display().to_string()).collect();
    Error::nothing_to_decode(
        format!("no thread trace in {}; {advice}", paths.join(", ")),
        diagnostics,
    )
}

fn code_file(input: &CodeInput, options: &OpenOptions) -> Arc<CodeFile> {
    Arc::new(CodeFile::new(input.clone(), options.disassembler))
}

impl RawCapture {
    /// Fails with [`Error::NothingToDecode`] if there is no trace, sample or counter.
    pub fn open(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Self> {
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let Inventory { processes, dispatches, containers, diagnostics } =
            match (options.raw_buffer, options.gpu, &paths[..]) {
                (None, ..) => input::scan(&paths)?,
                (Some(geometry), Some(gpu), [path]) => geometry.read(&Blob::given(path), gpu)?,
                _ => {
                    return Err(Error::InvalidOption(
                        "a raw buffer is one file, and needs its GPU".into(),
                    ));
                }
            };
        if dispatches.is_empty() {
            let advice = "sqtt reads .att files (rocprofv3 --att), .rgp files, tinygrad's profiles, \
                and rocprofv3's PC samples and counters";
            return Err(no_trace_in(&paths, advice, diagnostics));
        }

        let given = |path| {
            let file = code_file(&input::given_code(path)?, options);
            file.check().map(|()| file)
        };
        let given_code = options.code.iter().map(|path| given(path)).collect::<Result<_>>()?;

        let process = |input: ProcessInput| {
            let (loads, reuses_memory) = unambiguous(input.loads.clone());
            let code = input.code.iter().map(|code| code_file(code, options)).collect();
            Process {
                input,
                code,
                loads,
                reuses_memory,
                inference: OnceLock::new(),
                collides: false,
            }
        };
        let mut processes: Vec<Process> = processes.into_iter().map(process).collect();
        let mut users = HashMap::new();
        for dispatch in &dispatches {
            if let Some(other) = users.insert((dispatch.agent, dispatch.id), dispatch.process) {
                processes[other].collides = true;
                processes[dispatch.process].collides = true;
            }
        }
        let dispatches = dispatches.into_iter().map(|input| (input, OnceLock::new())).collect();
        Ok(Self {
            options: options.clone(),
            containers,
            paths: paths.iter().map(PathBuf::from).collect(),
            given_code,
            processes,
            dispatches,
            diagnostics,
        })
    }

    /// Its dispatches, by process, agent and id.
    pub fn dispatches(&self) -> impl ExactSizeIterator<Item = RawDispatch<'_>> {
        let selection = None;
        self.dispatches.iter().map(move |(input, own_loads)| RawDispatch {
            capture: self,
            input,
            own_loads,
            selection,
        })
    }

    /// What is wrong with files that belong to no dispatch.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// Memory is reused after an unload, and a file does not say when. Such loads are left out, and
/// the flag tells whether there were any.
fn unambiguous(mut loads: Vec<Load>) -> (AddressMap, bool) {
    loads.order_by_key(|load| (load.address, load.id, load.size));
    loads.dedup();
    let (mut map, mut reused) = (AddressMap::default(), false);
    let mut used_until = 0;
    for (index, load) in loads.iter().enumerate() {
        let end = load.address.saturating_add(load.size);
        if load.address >= used_until && loads.get(index + 1).is_none_or(|next| next.address >= end)
        {
            map.insert(load.id, load.address, load.size);
        } else {
            reused = true;
        }
        used_until = used_until.max(end);
    }
    (map, reused)
}

/// One kernel launch of a [`Capture`], or several consecutive launches in a single trace.
#[derive(Clone, Copy, Debug)]
pub struct RawDispatch<'c> {
    pub(crate) capture: &'c RawCapture,
    pub(crate) input: &'c DispatchInput,
    own_loads: &'c OnceLock<AddressMap>,
    /// What picked it, if it is being worked on among others.
    pub(crate) selection: Option<&'c Selection>,
}

impl<'c> RawDispatch<'c> {
    /// The name of its process: usually the process id.
    pub fn process(&self) -> &'c str {
        &self.owner().input.name
    }

    /// The handle of its GPU within that process.
    pub fn agent(&self) -> u64 {
        self.input.agent
    }

    /// The dispatch's number within its process.
    pub fn id(&self) -> u64 {
        self.input.id
    }

    /// Maps and prescans its traces, and finds their code.
    ///
    /// Fails with [`Error::NothingToDecode`] if none of its files holds a trace. A dispatch that
    /// has only PC samples or counters gives a trace without waves.
    pub fn trace(&self) -> Result<RawTrace<'c>> {
        RawTrace::open(*self, vec![*self])
    }

    /// Fails if one of its traces or code files changed while it was read.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        let code = self.capture.given_code.iter().chain(&self.owner().code);
        let traces = self.input.streams.iter().map(|stream| &stream.blob);
        traces.chain(code.map(|file| &file.input().blob)).try_for_each(Blob::check_unchanged)
    }

    /// The folder that keeps its output apart from another process's, if that is needed.
    pub(crate) fn process_folder(&self) -> Option<&'c str> {
        self.owner().collides.then(|| self.process())
    }

    pub(crate) fn owner(&self) -> &'c Process {
        &self.capture.processes[self.input.process]
    }

    /// The dispatches of its process, itself included.
    pub(crate) fn siblings(&self) -> impl Iterator<Item = Self> + use<'c> {
        let process = self.input.process;
        self.capture.dispatches().filter(move |other| other.input.process == process)
    }

    /// The load addresses that files give for it, most trusted first.
    pub(crate) fn stated_loads(&self, engines: &[EngineTrace<'_>]) -> Vec<&'c AddressMap> {
        let process = self.owner();
        if !process.reuses_memory {
            return vec![&process.loads];
        }
        let own = self.own_loads.get_or_init(|| {
            // Of the pipelines that shared an address, the trace may bind only one.
            let hashes = self.markers(engines).pipelines;
            let bound = hashes.iter().filter_map(|hash| process.input.pipelines.get(hash));
            let ids: HashSet<u64> = bound.flat_map(|p| p.code_objects.iter().copied()).collect();
            let loads = process.input.loads.iter().filter(|load| ids.contains(&load.id));
            let mut own = unambiguous(loads.copied().collect()).0;
            self.input.loads.iter().for_each(|load| own.insert(load.id, load.address, load.size));
            own
        });
        vec![own, &process.loads]
    }

    /// The RGP markers, which drivers write to every engine. Only an `.rgp` file is searched.
    pub(crate) fn markers(&self, engines: &[EngineTrace<'_>]) -> Markers {
        let searched = engines.iter().filter(|_| !self.owner().input.pipelines.is_empty());
        let mut markers = searched.map(|engine| Markers::of(&engine.buffer()));
        markers.find(|markers| !markers.pipelines.is_empty()).unwrap_or_default()
    }

    /// The files that any dispatch of its capture takes code from, and that an export may hold.
    pub(crate) fn listings_of_capture(&self) -> impl Iterator<Item = &'c Path> + use<'c> {
        let earlier = self.capture.dispatches().filter_map(|d| d.listing()?.blob.path());
        self.capture.options.code.iter().map(|path| path.as_path()).chain(earlier)
    }

    /// The listing of an earlier export, if there are no code objects.
    fn listing(&self) -> Option<&'c CodeInput> {
        let mut files = self.capture.given_code.iter().chain(&self.owner().code);
        let listing = self.input.listing.as_ref()?;
        files.all(|file| file.input().format == CodeFormat::Listing).then_some(listing)
    }

    pub(crate) fn library(&self) -> Library {
        let mut files = [&self.capture.given_code[..], &self.owner().code].concat();
        files.extend(self.listing().map(|code| code_file(code, &self.capture.options)));
        Library { files, adopted: Vec::new() }
    }
}
