//! One dispatch's traces, surveyed and joined to their code.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::capture::Dispatch;
use super::engines::{self, EngineTrace};
use super::inference::Inference;
use crate::code::{Library, Program};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::isa::telltale_gpu;
use crate::target::{Family, Gpu};
use crate::units::Pc;
use crate::wave::AddressMap;

/// A kernel's entry, and how many of a dispatch's waves started there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// `None` for waves whose program address is not in the trace.
    pub entry: Option<Pc>,
    /// The symbol that holds the entry, if its code is known.
    pub symbol: Option<String>,
    /// Waves on the traced shader engines.
    pub launched: u64,
    /// Those among them on a traced unit.
    pub traced: u64,
}

/// The traces of one [`Dispatch`], ready to be decoded. It holds no wave.
#[derive(Debug)]
pub struct Trace<'c> {
    pub(crate) dispatch: Dispatch<'c>,
    /// By rising engine. There is at least one.
    pub(crate) engines: Vec<EngineTrace<'c>>,
    /// In order of first appearance.
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) library: Library,
    /// For addresses that markers do not cover, most trusted first.
    pub(super) loads: Vec<&'c AddressMap>,
    /// What was found on opening it.
    pub(crate) diagnostics: Vec<Diagnostic>,
    code: OnceLock<LoadedCode>,
}

#[derive(Debug)]
struct LoadedCode {
    program: Program,
    /// The names of the files that it came from.
    files: BTreeSet<String>,
}

impl<'c> Trace<'c> {
    pub(super) fn open(dispatch: Dispatch<'c>) -> Result<Self> {
        let (engines, diagnostics) = engines::open_all(dispatch);
        if engines.is_empty() {
            let reason = format!("dispatch {} has no trace that can be decoded", dispatch.id());
            return Err(Error::NothingToDecode { reason, diagnostics });
        }
        let mut trace = Self {
            dispatch,
            engines,
            kernels: Vec::new(),
            library: dispatch.library(),
            loads: vec![&dispatch.owner().loads],
            diagnostics,
            code: OnceLock::new(),
        };
        let unplaced = Inference::needed_for(&trace.engines, &trace.loads, &trace.library);
        if !unplaced.is_empty() {
            let inference = Inference::of(dispatch);
            trace.loads.push(&inference.loads);
            trace.library.adopted.clone_from(&inference.adopted);
            trace.diagnostics.extend(unplaced.iter().filter_map(|pc| inference.verdict(*pc)));
        }
        trace.kernels = trace.gather_kernels();
        Ok(trace)
    }

    fn gather_kernels(&self) -> Vec<Kernel> {
        let mut kernels: Vec<Kernel> = Vec::new();
        let mut indices = std::collections::HashMap::new();
        for engine in &self.engines {
            for found in &engine.survey.entries {
                let entry = found.pc.map(|pc| engine.place(pc, &self.loads));
                let index = *indices.entry(entry).or_insert_with(|| {
                    let symbol =
                        entry.and_then(|pc| Some(self.library.symbol_at(pc)?.1.name.clone()));
                    kernels.push(Kernel { entry, symbol, launched: 0, traced: 0 });
                    kernels.len() - 1
                });
                kernels[index].launched += found.launched;
                kernels[index].traced += found.traced;
            }
        }
        kernels
    }

    /// The family that wrote the trace.
    pub fn family(&self) -> Family {
        self.engines[0].family()
    }

    /// The exact GPU, from the options, a code object, a results file or a telltale instruction.
    pub fn gpu(&self) -> Option<Gpu> {
        let fits = |gpu: &Gpu| gpu.family() == Some(self.family());
        let objects = self.entries().flat_map(|pc| self.library.objects(pc.code_object));
        let stated = (self.dispatch.capture.options.gpu.into_iter())
            .chain(objects.filter_map(|(_, object)| object.gpu()))
            .chain(self.dispatch.owner().input.gpus.get(&self.dispatch.agent()).copied());
        { stated }.find(fits).or_else(|| {
            let instructions = self.program().instructions().iter();
            instructions.filter_map(|i| telltale_gpu(self.family(), i.mnemonic())).max()
        })
    }

    /// The GPU's name, or failing that its family's.
    pub(crate) fn gpu_name(&self) -> String {
        self.gpu().map_or_else(|| self.family().to_string(), |gpu| gpu.to_string())
    }

    /// The symbols of the kernels that launched waves, as far as their code is known.
    pub fn kernel_names(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let launched = self.kernels.iter().filter(|kernel| kernel.launched > 0);
        launched
            .filter_map(|kernel| kernel.symbol.as_deref())
            .filter(|&name| seen.insert(name))
            .collect()
    }

    /// The functions that its traced waves can reach. They are decoded on the first call.
    pub fn program(&self) -> &Program {
        &self.code().program
    }

    fn entries(&self) -> impl Iterator<Item = Pc> {
        self.kernels.iter().filter_map(|kernel| kernel.entry)
    }

    /// Where traced waves start, and then where they jump to.
    fn roots(&self) -> Vec<Pc> {
        let traced = self.kernels.iter().filter(|kernel| kernel.traced > 0);
        let entries: BTreeSet<Pc> = traced.filter_map(|kernel| kernel.entry).collect();
        let destinations: BTreeSet<Pc> = (self.engines.iter())
            .flat_map(|e| e.survey.destinations.iter().map(|&pc| e.place(pc, &self.loads)))
            .collect();
        entries.into_iter().chain(destinations).collect()
    }

    fn code(&self) -> &LoadedCode {
        self.code.get_or_init(|| {
            let mut files = BTreeSet::new();
            let program = Program::reachable_from(self.family(), &self.roots(), |pc| {
                let (file, function) = self.library.function_at(self.family(), pc)?;
                files.insert(file.input().blob.name.clone());
                Some(function)
            });
            LoadedCode { program, files }
        })
    }

    /// The names of the files that its results rest on.
    pub(crate) fn inputs(&self) -> Vec<String> {
        let traces = self.dispatch.input.streams.iter().map(|stream| &stream.blob.name);
        let names = traces.chain(&self.code().files).chain(&self.dispatch.owner().input.fact_files);
        names.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// What is known to be wrong before any wave is decoded.
    pub(super) fn early_diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics.clone();
        let ids: Vec<u64> = self.roots().iter().map(|pc| pc.code_object).collect();
        diagnostics.extend(self.library.diagnostics(&ids));
        diagnostics.extend_from_slice(self.program().diagnostics());

        if let Some(listing) = &self.dispatch.input.listing
            && self.code().files.contains(&listing.blob.name)
        {
            let message = "there are no code objects, so the code comes from this earlier export";
            diagnostics
                .push(Diagnostic::new(Code::ListingUsed, message).in_file(&listing.blob.name));
        }
        if let Some(gpu) = self.dispatch.capture.options.gpu
            && gpu.family() != Some(self.family())
        {
            let message = format!("the trace is from a {} GPU, so {gpu} is ignored", self.family());
            diagnostics.push(Diagnostic::new(Code::GpuMismatch, message));
        }
        diagnostics
    }
}
