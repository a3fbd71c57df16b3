//! The kernels of one side of a comparison, from a capture or from a stored summary.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::comparison::WorkgroupNoise;
use super::noise::Noise;
use crate::analysis::cycle_classes::Cycles;
use crate::analysis::describe::is_routine;
use crate::analysis::findings::{Bound, Finding};
use crate::analysis::packed_profile::unpack;
use crate::analysis::profile::Profile;
use crate::analysis::summary::occupancy_limit::Resources;
use crate::analysis::summary::residency::Achieved;
use crate::analysis::summary::{KernelSummary, Summary, Work};
use crate::diagnostic::{Code, Diagnostic, Severity, StoredDiagnostic};
use crate::error::{Error, Result};
use crate::input::{Blob, starts_json};
use crate::lean::Order;
use crate::pipeline::{
    Capture, Coverage, DispatchNames, OpenOptions, Report, SCHEMA_VERSION, Selection, holds_totals,
    matches,
};

/// One run of one kernel.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Run {
    /// The name of its process. An export may not say, and it is then empty.
    pub process: String,
    /// The handle of its GPU within that process.
    pub agent: u64,
    /// The number of its dispatch.
    pub dispatch: u64,
    /// That number, with the process and the agent where those tell its side's runs apart.
    #[serde(skip)]
    pub dispatch_name: String,
    /// Whether nothing tells that number.
    #[serde(skip)]
    pub(crate) is_unnumbered: bool,
    /// The GPU, or only its family.
    pub gpu: String,
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// Its traced waves.
    pub waves: u64,
    /// Its waves on all units of the traced engines. Null if no launch was recorded.
    pub occupancy: Option<Achieved>,
    /// The shader engines that were traced. A baseline may not say, and this is then empty.
    pub engines: Vec<u32>,
    /// Its size in work-items, if a results file gives it.
    pub grid: Option<[u32; 3]>,
    /// The mean shader clock, if the trace has clock samples.
    pub clock_hz: Option<u64>,
    /// What it needs.
    #[serde(skip)]
    pub resources: Resources,
    /// What bounds it. A baseline of an earlier release has neither this nor the next two.
    #[serde(skip)]
    pub(crate) bound: Option<Bound>,
    #[serde(skip)]
    pub(crate) findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) work: Option<Work>,
    /// The instructions that ran and that its side lacks, as a baseline of an earlier release does.
    #[serde(skip)]
    pub(crate) instructions_omitted: u64,
    /// The codes of the dispatch's diagnostics that report lost or unmatched data.
    pub losses: Vec<String>,
    /// Its waves' cycles by class.
    #[serde(skip)]
    pub cycles: Cycles,
    /// The position of its dispatch among its side's selected dispatches. A baseline has none.
    #[serde(skip)]
    pub position: Option<usize>,
}

/// The kernels that ran, in order of dispatch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runs {
    pub kernels: Vec<(Run, Profile)>,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether anything in it reports a loss.
    pub is_incomplete: bool,
    /// The codes of its losses of waves that belong to none of its dispatches.
    pub unassigned_losses: Vec<String>,
    /// How many of its traces show no wave, so that their kernels cannot be compared.
    pub without_waves: usize,
}

/// What a comparison reads of a summary. It has to read that of every earlier release.
#[derive(Deserialize)]
struct Baseline {
    dispatches: Vec<StoredDispatch>,
    #[serde(default)]
    diagnostics: Vec<StoredDiagnostic>,
}

#[derive(Deserialize)]
struct StoredDispatch {
    #[serde(default)]
    process: String,
    #[serde(default)]
    agent: u64,
    dispatch: u64,
    gpu: String,
    #[serde(default)]
    kernel_names: Vec<String>,
    #[serde(default)]
    engines: Vec<u32>,
    grid: Option<[u32; 3]>,
    clock_hz: Option<u64>,
    diagnostics: Vec<StoredDiagnostic>,
    kernels: Vec<StoredKernel>,
}

#[derive(Deserialize)]
struct StoredKernel {
    #[serde(flatten)]
    profile: Profile,
    #[serde(default)]
    resources: Resources,
    occupancy: Option<Achieved>,
    bound: Option<Bound>,
    #[serde(default)]
    findings: Vec<Finding>,
    work: Option<Work>,
    packed_profile: Option<String>,
}

/// Whether a loss costs waves or their time, unlike one that costs only code or samples.
fn costs_waves(code: &str) -> bool {
    use Code::{NoCode, OutOfStep, SamplesLost, SkippedInstructions};
    !matches!(Code::named(code), Some(NoCode | OutOfStep | SkippedInstructions | SamplesLost))
}

impl Run {
    /// Whether its waves are known only by each instruction's totals.
    pub fn has_only_totals(&self) -> bool {
        self.losses.iter().any(|code| Code::named(code) == Some(Code::TotalsOnly))
    }

    /// Whether its dispatch lost trace data.
    pub fn is_incomplete(&self) -> bool {
        self.losses.iter().any(|code| costs_waves(code))
    }

    /// From its first launch to its last end, on the engine where that took longest.
    pub fn elapsed_cycles(&self) -> Option<u64> {
        Some(self.occupancy.as_ref()?.elapsed_cycles).filter(|&cycles| cycles > 0)
    }

    /// The waves that it launched on each engine that ran any, if the engines are known.
    pub(crate) fn waves_per_engine(&self) -> Option<f64> {
        let achieved = self.occupancy.as_ref().filter(|a| !a.elapsed_by_engine.is_empty())?;
        Some(achieved.waves_launched as f64 / achieved.elapsed_by_engine.len() as f64)
    }

    pub(crate) fn workgroup_noise(&self) -> WorkgroupNoise {
        const MOST_THREADS: u32 = 1024;
        let Resources { workgroup_threads, wave_size, .. } = self.resources;
        let waves =
            workgroup_threads.unwrap_or(MOST_THREADS).div_ceil(wave_size.unwrap_or(32).max(1));
        let several =
            self.occupancy.as_ref().filter(|a| a.units > 1 || a.waves_launched > waves.into());
        WorkgroupNoise {
            of_all: several.and_then(|achieved| Noise::between_workgroups(&achieved.lifetimes?)),
            traced_several: self.waves > waves.into(),
        }
    }
}

/// One side of a comparison: a capture, or a baseline that `sqtt summary --json` printed.
#[derive(Debug)]
pub struct Side {
    path: PathBuf,
    content: Content,
    selection: Selection,
}

#[derive(Debug)]
enum Content {
    Capture(Arc<Capture>),
    Baseline(Blob),
}

impl From<Capture> for Side {
    fn from(capture: Capture) -> Self {
        Self::selected(capture.into(), Selection::default())
    }
}

impl Side {
    /// Some dispatches of a capture, which the other side may share. Whatever `selection` sets takes
    /// the place of the same in [`Options::selection`](super::Options::selection).
    pub fn selected(capture: Arc<Capture>, selection: Selection) -> Self {
        Self { path: capture.path().into(), content: Content::Capture(capture), selection }
    }

    /// Opens a baseline, which may be a pipe or `-` for stdin, or whatever [`Capture::open`] takes.
    pub fn open(path: impl AsRef<Path>, options: &OpenOptions) -> Result<Self> {
        let path = path.as_ref();
        match baseline_at(path)? {
            Some(blob) => Ok(Self {
                path: path.into(),
                content: Content::Baseline(blob),
                selection: Selection::default(),
            }),
            None => Capture::open(&[path], options).map(Self::from),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// `summarise` gives a capture's unabridged summary, and may do more in the same pass.
    pub(crate) fn runs(
        &self,
        of_both: &Selection,
        summarise: impl FnOnce(&Capture, &Selection) -> Result<Report<Summary>>,
    ) -> Result<Runs> {
        let selection = &self.selection.clone().or(of_both.clone());
        let (path, side) = (
            &self.path,
            match &self.content {
                Content::Baseline(blob) => Runs::of_baseline(blob, selection),
                Content::Capture(capture) => {
                    summarise(capture, selection).map(|report| Runs::of_capture(report, selection))
                }
            },
        );
        let mut side = side.map_err(|error| naming(path, error))?;
        if side.kernels.is_empty() {
            let lack = match side.diagnostics.iter().any(|found| found.is(Code::TotalsOnly)) {
                true => {
                    "only totals without stalls and idle cycles, which serve only `sqtt hotspots`"
                }
                false if selection.kernel.is_some() => "no traced wave of a selected kernel",
                false => "no traced wave",
            };
            let reason = format!("{} has {lack}", path.display());
            side.diagnostics.retain(|found| !is_routine(found));
            return Err(Error::nothing_to_decode(reason, side.diagnostics));
        }
        side.unassigned_losses.retain(|code| costs_waves(code));
        let names =
            DispatchNames::of(side.kernels.iter().map(|(run, _)| (&*run.process, run.agent)));
        for (run, _) in &mut side.kernels {
            let id = Some(run.dispatch).filter(|_| !run.is_unnumbered);
            run.dispatch_name = names.qualify(&run.process, run.agent).name(id);
        }
        Ok(side)
    }
}

/// Says which side has nothing to decode.
fn naming(path: &Path, error: Error) -> Error {
    match error {
        Error::NothingToDecode { reason, diagnostics, .. } => {
            Error::nothing_to_decode(format!("{}: {reason}", path.display()), diagnostics)
        }
        other => other,
    }
}

impl Runs {
    fn of_capture(report: Report<Summary>, selection: &Selection) -> Self {
        let diagnostics = report.all_diagnostics().cloned().collect();
        let mut side = Self { diagnostics, ..Self::default() };
        report.all_diagnostics().for_each(|d| side.heed(d.code, d.severity == Severity::Loss));
        let losses = report.diagnostics.iter().filter(|found| found.severity == Severity::Loss);
        let losses = losses.filter(|found| selection.may_concern(found.file.as_deref()));
        side.unassigned_losses.extend(losses.map(|found| found.code.into()));
        for (position, answer) in report.dispatches.into_iter().enumerate() {
            let losses: Vec<_> = answer.coverage.losses().into_iter().map(Into::into).collect();
            let Coverage { process, agent, dispatch, is_unnumbered, gpu, engines, .. } =
                answer.coverage;
            let Summary { grid, clock_hz, kernels, .. } = answer.found;
            let position = Some(position);
            let run = Run {
                process,
                agent,
                dispatch,
                gpu,
                engines,
                grid,
                clock_hz,
                losses,
                position,
                is_unnumbered,
                ..Run::default()
            };
            for KernelSummary { profile, resources, occupancy, bound, findings, work, .. } in
                kernels
            {
                let (bound, packed_profile) = (Some(bound), None);
                side.add(
                    &run,
                    StoredKernel {
                        profile,
                        resources,
                        occupancy,
                        bound,
                        findings,
                        work,
                        packed_profile,
                    },
                );
            }
        }
        side
    }

    fn of_baseline(blob: &Blob, selection: &Selection) -> Result<Self> {
        let (pattern, mut side) = (selection.pattern()?, Self::default());
        let Baseline { dispatches, diagnostics } = read(blob)?;
        selection.check(dispatches.iter().map(|d| (&*d.process, d.agent, d.dispatch)))?;
        for found in diagnostics.iter().filter(|found| selection.may_concern(found.file.as_deref()))
        {
            side.heed(&found.code, found.is_loss());
            side.unassigned_losses.extend(found.is_loss().then(|| found.code.clone()));
            side.diagnostics.extend(found.restore().filter(|_| found.is_loss()));
        }
        for stored in dispatches {
            let StoredDispatch {
                process,
                agent,
                dispatch,
                gpu,
                engines,
                grid,
                clock_hz,
                diagnostics,
                kernels,
                ..
            } = stored;
            let names = Vec::from_iter(stored.kernel_names.iter().map(String::as_str));
            let is_named =
                |k: &StoredKernel| matches(pattern.as_ref(), k.profile.name.as_deref().as_slice());
            if !selection.admits((&process, agent, dispatch))
                || !(matches(pattern.as_ref(), &names) || kernels.iter().any(is_named))
            {
                continue;
            }
            diagnostics.iter().for_each(|found| side.heed(&found.code, found.is_loss()));
            let losses = diagnostics.into_iter().filter(StoredDiagnostic::is_loss);
            let mut losses: Vec<_> = losses.map(|found| found.code).collect();
            losses.order_by(Ord::cmp);
            losses.dedup();
            let run = Run {
                process,
                agent,
                dispatch,
                gpu,
                engines,
                grid,
                clock_hz,
                losses,
                ..Run::default()
            };
            for mut kernel in kernels.into_iter().filter(is_named) {
                if let Some(packed) = kernel.packed_profile.take() {
                    unpack(&packed, &mut kernel.profile).ok_or_else(|| {
                        let reason = format!(
                            "the `packed_profile` of dispatch {dispatch} is damaged; save the \
                             baseline again, or delete that key"
                        );
                        Error::invalid(&blob.name, reason)
                    })?;
                }
                side.add(&run, kernel);
            }
        }
        Ok(side)
    }

    /// Notes what a diagnostic says about waves that the side does not show.
    fn heed(&mut self, code: &str, is_loss: bool) {
        // A kernel without code has no name to be paired by.
        self.is_incomplete |= is_loss;
        let lacks_waves = matches!(Code::named(code), Some(Code::NoTracedWaves | Code::EmptyTrace));
        self.without_waves += usize::from(lacks_waves);
    }

    /// A kernel without traced waves still has an elapsed time, if it has a name to be paired by.
    fn add(
        &mut self,
        dispatch: &Run,
        StoredKernel { profile, resources, occupancy, bound, findings, work, .. }: StoredKernel,
    ) {
        if profile.waves > 0 || profile.name.is_some() && occupancy.is_some() {
            let (name, waves, cycles) = (profile.name.clone(), profile.waves, profile.cycles);
            let run = Run {
                name,
                waves,
                cycles,
                resources,
                occupancy,
                bound,
                findings,
                work,
                instructions_omitted: profile.instructions_omitted,
                ..dispatch.clone()
            };
            self.kernels.push((run, profile));
        }
    }
}

/// No file that holds a trace is JSON or a pipe. An export is named by its directory.
fn baseline_at(path: &Path) -> Result<Option<Blob>> {
    if path.is_dir() {
        return Ok(None);
    } else if path == Path::new("-") || path.exists() && !path.is_file() {
        return Blob::piped(path).map(Some);
    }
    let blob = Blob::given(path);
    let is_json = path.extension().is_some_and(|extension| extension == "json")
        || blob.head().is_ok_and(|head| starts_json(&head));
    Ok((is_json && !holds_totals(&blob)).then_some(blob))
}

fn read(blob: &Blob) -> Result<Baseline> {
    #[derive(Deserialize)]
    struct Versioned {
        schema_version: u64,
    }

    let bytes = blob.open()?;
    let invalid = |reason: String| Error::invalid(&blob.name, reason);
    let other = |error| invalid(format!("it is not what `sqtt summary --json` prints: {error}"));
    let Versioned { schema_version } = serde_json::from_slice(&bytes.text()).map_err(other)?;
    if schema_version > SCHEMA_VERSION.into() {
        return Err(invalid(format!(
            "the baseline has version {schema_version}, and this sqtt reads up to {SCHEMA_VERSION}; \
             update sqtt"
        )));
    }
    serde_json::from_slice(&bytes.text()).map_err(other)
}
