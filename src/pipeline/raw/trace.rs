//! One dispatch's traces, prescanned and joined to their code.

mod earlier_listing;
mod stages;
mod stated_launch;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::capture::RawDispatch;
use super::engines::{self, EngineTrace};
use super::inference::{Inference, PRELOAD_BYTES};
use crate::code::Program;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::error::{Error, Result};
use crate::input::{AlikeSamples, CodeFormat, Library, Profiler};
use crate::instruction_sums::Samples;
use crate::isa::telltale_gpu;
use crate::lean::Collect;
use crate::parallel;
use crate::pipeline::exported::rocprofv2_listing;
use crate::pipeline::sampled::Sampled;
use crate::pipeline::sink::Outcome;
use crate::stitch::NO_CODE_ADVICE;
use crate::target::{Family, Gpu};
use crate::units::Pc;
use crate::wave::AddressMap;
use crate::wave::rgp_markers::Command;

pub(crate) use self::earlier_listing::Preferred;

/// The name of a GPU of which not even the family is known.
pub const UNKNOWN_GPU: &str = "unknown";

/// A kernel's entry, and how many of a dispatch's waves started there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// `None` for waves whose program address is not in the trace.
    pub entry: Option<Pc>,
    /// The symbol that holds the entry, or else the name that the container gives.
    pub symbol: Option<String>,
    /// Waves on the traced shader engines.
    pub launched: u64,
    /// The launched waves that ran on a traced unit.
    pub traced: u64,
}

/// The traces of one [`Dispatch`], ready to be decoded. It holds no wave.
#[derive(Debug)]
pub struct RawTrace<'c> {
    pub(crate) dispatch: RawDispatch<'c>,
    /// The launches whose samples and counters count: `dispatch`, and others too if it has no trace.
    pub(crate) launches: Vec<RawDispatch<'c>>,
    /// By rising engine. There is none only if the dispatch has nothing but samples or counters.
    pub(crate) engines: Vec<EngineTrace<'c>>,
    /// In order of first appearance.
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) library: Library,
    /// For addresses that markers do not cover, most trusted first.
    pub(crate) loads: Vec<&'c AddressMap>,
    /// What was found on opening it.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Its kernel's name, for when no wave leads to one.
    stated_kernel: Option<String>,
    code: OnceLock<LoadedCode>,
}

#[derive(Debug)]
struct LoadedCode {
    program: Program,
    samples: Samples,
    /// The names of the files that it came from.
    files: BTreeSet<String>,
}

impl<'c> RawTrace<'c> {
    pub(crate) fn open(dispatch: RawDispatch<'c>, launches: Vec<RawDispatch<'c>>) -> Result<Self> {
        let (mut engines, mut diagnostics) = engines::open_all(dispatch);
        if engines.is_empty() && !dispatch.is_untraced() {
            let reason = format!("dispatch {} has no trace that can be decoded", dispatch.id());
            return Err(Error::nothing_to_decode(reason, diagnostics));
        }
        let (library, loads) = (dispatch.library(), dispatch.stated_loads(&engines));
        let settle = |engine| stages::settle(engine, &loads, &library);
        diagnostics.extend(parallel::map(&mut engines, settle).into_iter().flatten());

        let with_code = |engines, library, preferred| {
            let (launches, diagnostics) = (launches.clone(), diagnostics.clone());
            Self::with_code(dispatch, launches, engines, (library, preferred), diagnostics)
        };
        let trace = with_code(engines, library, Preferred::CodeObjects);
        let rival = trace.rival_library();
        let rival = rival.map(|rival| with_code(trace.engines.clone(), rival, Preferred::Listings));
        Ok(rival.filter(|rival| rival.fitting_waves() > trace.fitting_waves()).unwrap_or(trace))
    }

    fn with_code(
        dispatch: RawDispatch<'c>,
        launches: Vec<RawDispatch<'c>>,
        engines: Vec<EngineTrace<'c>>,
        (library, preferred): (Library, Preferred),
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        let mut trace = Self {
            dispatch,
            launches,
            stated_kernel: dispatch.sampled_kernel(&library),
            loads: dispatch.stated_loads(&engines),
            engines,
            kernels: Vec::new(),
            library,
            diagnostics,
            code: OnceLock::new(),
        };
        let unplaced = Inference::needed_for(&trace.engines, &trace.loads, &trace.library);
        if !unplaced.is_empty() {
            let inference = Inference::of(dispatch, preferred);
            trace.loads.push(&inference.loads);
            trace.library.adopted.clone_from(&inference.adopted);
            trace.diagnostics.extend(unplaced.iter().filter_map(|pc| inference.verdict(*pc)));
        }
        trace.kernels = trace.gather_kernels();
        if let Some(ui) = &dispatch.input.rocprofv2_ui
            && let Some(code) = rocprofv2_listing::beside_traces(ui, &trace.kernels, &trace.library)
        {
            trace.library.files.push(code);
            trace.diagnostics.push(rocprofv2_listing::note(&ui.code));
            trace.kernels = trace.gather_kernels();
        }
        trace
    }

    fn gather_kernels(&self) -> Vec<Kernel> {
        let mut kernels: Vec<Kernel> = Vec::new();
        let mut indices = std::collections::HashMap::new();
        for engine in &self.engines {
            for found in &engine.prescan.entries {
                let entry = found.pc.map(|pc| engine.place(pc, &self.loads));
                let index = *indices.entry(entry).or_insert_with(|| {
                    let symbol = entry.and_then(|pc| self.name_at(pc));
                    kernels.push(Kernel { entry, symbol, launched: 0, traced: 0 });
                    kernels.len() - 1
                });
                kernels[index].launched += found.launched;
                kernels[index].traced += found.traced;
            }
        }
        // A name without an address can be placed only if there is no choice.
        let mut launched = kernels.iter_mut().filter(|k| k.launched > 0 && k.entry.is_some());
        if let (Some(only), None) = (launched.next(), launched.next()) {
            only.symbol = only.symbol.take().or_else(|| self.dispatch.input.kernel.clone());
        }
        kernels
    }

    fn name_at(&self, entry: Pc) -> Option<String> {
        let process = &self.dispatch.owner().input;
        let stated = |skipped| process.kernel_names.get(&entry.offset_by(-(skipped as i64)));
        let in_code = self.library.symbol_at(entry).map(|(_, symbol)| &symbol.name);
        let symbol = in_code.or_else(|| stated(0).or(stated(PRELOAD_BYTES)));
        let mut pipelines = process.pipelines.values();
        let mut pipeline = || pipelines.find(|p| p.code_objects.contains(&entry.code_object));
        match symbol {
            // Every compute pipeline has the symbol `_amdgpu_cs_main`.
            Some(stage) if stage.starts_with("_amdgpu_") => {
                Some(pipeline().map_or_else(|| stage.clone(), |p| format!("{}/{stage}", p.name)))
            }
            Some(symbol) => Some(symbol.clone()),
            None => pipeline().map(|pipeline| pipeline.name.clone()),
        }
    }

    /// The commands that its RGP markers announce, each with the name of its pipeline.
    pub(crate) fn commands(&self) -> Vec<(Command, Option<&str>)> {
        let pipelines = &self.dispatch.owner().input.pipelines;
        let named = |command: Command| {
            let pipeline = command.pipeline.and_then(|hash| pipelines.get(&hash));
            (command, pipeline.map(|pipeline| pipeline.name.as_str()))
        };
        self.dispatch.markers(&self.engines).commands.into_iter().map(named).collect()
    }

    /// Counts the waves and finds what is wrong, but reads no code and counts no instructions.
    pub(crate) fn outcome_without_code(&self) -> Result<Outcome> {
        let program = Program::reachable_from(self.family(), &[], |_| None);
        let without_code = Self {
            dispatch: self.dispatch,
            launches: Vec::new(),
            stated_kernel: None,
            engines: self.engines.clone(),
            kernels: self.kernels.clone(),
            library: self.library.clone(),
            loads: self.loads.clone(),
            diagnostics: self.diagnostics.clone(),
            code: LoadedCode { program, samples: Samples::default(), files: BTreeSet::new() }
                .into(),
        };
        let mut outcome = without_code.count_waves()?;

        let has_code = |pc| self.library.object_at(self.family(), pc).is_some();
        let lacking =
            self.kernels.iter().filter(|k| k.traced > 0 && !k.entry.is_some_and(has_code));
        let message = |kernels| {
            format!(
                "there is no code for {}. {NO_CODE_ADVICE}",
                counted(kernels as u64, "traced kernel")
            )
        };
        let no_code = Diagnostic::new(Code::NoCode, message(lacking.clone().count()));
        outcome.diagnostics.extend((outcome.waves > 0 && lacking.count() > 0).then_some(no_code));
        Ok(outcome)
    }

    pub(crate) fn profiler(&self) -> Profiler {
        self.engines.first().map(|engine| engine.input.profiler).unwrap_or_default()
    }

    pub fn family(&self) -> Family {
        // Without a trace, a family only decides how a listing's text is read.
        self.known_family().unwrap_or(Family::Gfx9)
    }

    fn known_family(&self) -> Option<Family> {
        self.engines
            .first()
            .map(EngineTrace::family)
            .or_else(|| self.stated_gpu(|_| true)?.family())
    }

    /// The exact GPU, from the options, a code object, a results file, a telltale instruction or
    /// the trace's header.
    pub fn gpu(&self) -> Option<Gpu> {
        let fits = |gpu: &Gpu| gpu.family() == Some(self.family());
        let by_instructions = || {
            let instructions = self.program().instructions().iter();
            instructions.filter_map(|i| telltale_gpu(self.family(), i.mnemonic())).max()
        };
        let by_header = || self.engines.iter().find_map(|engine| engine.buffer().header.like_gpu);
        self.stated_gpu(fits).or_else(by_instructions).or_else(by_header)
    }

    fn stated_gpu(&self, fits: impl Fn(&Gpu) -> bool) -> Option<Gpu> {
        self.dispatch.capture.options.gpu.filter(&fits).or_else(|| self.own_gpu(fits))
    }

    /// What the capture's files say.
    fn own_gpu(&self, fits: impl Fn(&Gpu) -> bool) -> Option<Gpu> {
        let sampled = self.dispatch.input.measured.samples.iter().filter_map(|some| some.site.pc);
        let places = self.entries().chain(sampled);
        let objects = places.flat_map(|pc| self.library.objects(pc.code_object));
        // Bare instructions have only the GPU that their container guessed for them.
        let objects = objects.filter(|(file, _)| file.input().format == CodeFormat::Elf);
        // A renamed trace has lost its agent, which does not matter if all GPUs are alike.
        let gpus = &self.dispatch.owner().input.gpus;
        let only_gpu = gpus.values().find(|gpu| fits(gpu));
        let only_gpu = only_gpu.filter(|&only| gpus.values().all(|gpu| !fits(gpu) || gpu == only));
        let mut stated = (objects.filter_map(|(_, object)| object.gpu()))
            .chain(gpus.get(&self.dispatch.agent()).or(only_gpu).copied());
        stated.find(&fits)
    }

    /// The GPU's name, or failing that its family's.
    pub(crate) fn gpu_name(&self) -> String {
        let family = || self.known_family().map(|family| family.to_string());
        self.gpu().map(|gpu| gpu.to_string()).or_else(family).unwrap_or(UNKNOWN_GPU.into())
    }

    /// The symbols of the kernels that launched waves, as far as their code or the capture's
    /// other files name them.
    pub fn kernel_names(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let launched = self.kernels.iter().filter(|kernel| kernel.launched > 0);
        let names = launched.filter_map(|kernel| kernel.symbol.as_deref());
        let names: Vec<_> = names.filter(|&name| seen.insert(name)).collect();
        match &self.stated_kernel {
            Some(stated) if names.is_empty() => vec![stated],
            _ => names,
        }
    }

    /// The functions that its traced waves can reach. They are decoded on the first call.
    pub fn program(&self) -> &Program {
        &self.code().program
    }

    /// The PC samples of the instructions of [`Self::program`].
    pub(crate) fn samples(&self) -> &Samples {
        &self.code().samples
    }

    /// The samples of all its launches, as their files give them.
    pub(crate) fn sampled(&self) -> impl Iterator<Item = &'c AlikeSamples> {
        self.launches.iter().flat_map(|launch| &launch.input.measured.samples)
    }

    /// How many launches it stands for if it has no trace, and else 0.
    pub(crate) fn untraced_launches(&self) -> u64 {
        if self.engines.is_empty() { self.launches.len() as u64 } else { 0 }
    }

    fn entries(&self) -> impl Iterator<Item = Pc> {
        self.kernels.iter().filter_map(|kernel| kernel.entry)
    }

    /// Where traced waves start, and then where they jump to.
    fn roots(&self) -> Vec<Pc> {
        let traced = self.kernels.iter().filter(|kernel| kernel.traced > 0);
        let entries = traced.filter_map(|kernel| kernel.entry).into_set();
        let destinations: BTreeSet<Pc> = (self.engines.iter())
            .flat_map(|e| e.prescan.destinations.iter().map(|&pc| e.place(pc, &self.loads)))
            .into_set();
        entries.into_iter().chain(destinations).collect()
    }

    fn code(&self) -> &LoadedCode {
        self.code.get_or_init(|| {
            let mut files = BTreeSet::new();
            let (sampled, mut roots) = (Sampled::from_iter(self.sampled()), self.roots());
            roots.extend(sampled.places());
            let mut program = Program::reachable_from(self.family(), &roots, |pc| {
                let (file, function) = self.library.function_at(self.family(), pc)?;
                files.insert(file.input().blob.name.clone());
                Some(function)
            });
            let samples =
                sampled.place(&mut program, &self.library, |pc| self.dispatch.kernel_before(pc));
            LoadedCode { program, samples, files }
        })
    }

    /// The names of the files that its results rest on.
    pub(crate) fn inputs(&self) -> Vec<String> {
        let traces = self.dispatch.input.streams.iter().map(|stream| &stream.blob.name);
        let names =
            traces.chain(&self.code().files).chain(&self.dispatch.owner().input.results_files);
        names.cloned().into_set().into_iter().collect()
    }

    /// What is known to be wrong before any wave is decoded.
    pub(crate) fn early_diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics.clone();
        let sampled = self.sampled().filter_map(|some| some.site.pc).filter(|pc| !pc.is_absolute());
        let mut ids = BTreeSet::new();
        ids.extend(self.roots().into_iter().chain(sampled).map(|pc| pc.code_object));
        diagnostics.extend(self.library.diagnostics(&Vec::from_iter(ids)));
        diagnostics.extend_from_slice(self.program().diagnostics());

        if let Some(listing) = &self.dispatch.input.listing
            && self.code().files.contains(&listing.blob.name)
        {
            let files = self.dispatch.library().files;
            let message = match files.iter().all(|file| earlier_listing::is_listing(file)) {
                true => "there are no code objects, so the code comes from this earlier export",
                false => {
                    "the code objects do not fit the waves, so the code comes from this earlier \
                    export, which fits"
                }
            };
            diagnostics
                .push(Diagnostic::new(Code::ListingUsed, message).in_file(&listing.blob.name));
        }
        if let Some(gpu) = self.dispatch.capture.options.gpu
            && gpu.family() != Some(self.family())
        {
            let message = format!("the trace is from a {} GPU, so {gpu} is ignored", self.family());
            diagnostics.push(Diagnostic::new(Code::GpuMismatch, message));
        }
        diagnostics.extend(self.overruled_gpu());
        diagnostics.extend(self.kernel_mismatch());
        diagnostics
    }

    /// Says so if the options name another GPU of the family than the capture does.
    fn overruled_gpu(&self) -> Option<Diagnostic> {
        let fits = |gpu: &Gpu| gpu.family() == Some(self.family());
        let given = self.dispatch.capture.options.gpu.filter(fits)?;
        let own = self.own_gpu(fits).filter(|&own| own != given)?;
        let message = format!("the capture is from a {own}, but is read as from a {given}");
        Some(Diagnostic::new(Code::GpuMismatch, message))
    }
}
