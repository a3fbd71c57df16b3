//! The kernels of one side of a comparison, from a capture or from a stored summary.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::baseline::{self, StoredDispatch};
use super::comparison::WorkgroupNoise;
use super::kernel_store::{KernelStore, StoredKernel};
use super::noise::Noise;
use crate::analysis::cycle_classes::Cycles;
use crate::analysis::describe::is_routine;
use crate::analysis::packed_profile::unpack;
use crate::analysis::profile::Profile;
use crate::analysis::summary::Summary;
use crate::analysis::summary::occupancy_limit::Resources;
use crate::analysis::summary::residency::Achieved;
use crate::diagnostic::{Code, Diagnostic, Severity, StoredDiagnostic};
use crate::error::{Error, Result};
use crate::input::{Blob, starts_json};
use crate::lean::Order;
use crate::pipeline::{
    Answer, Capture, Coverage, DispatchNames, OpenOptions, Report, Selection, Takes, Trace,
    holds_totals, matches,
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
    /// Where the rest of its summary lies in its side's store.
    #[serde(skip)]
    pub(crate) stored: Range<usize>,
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
#[derive(Debug, Default)]
pub(crate) struct Runs {
    /// Each with as much of its profile as pairs it. `store` has the rest.
    pub kernels: Vec<(Run, Profile)>,
    pub(super) store: KernelStore,
    names: BTreeSet<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether anything in it reports a loss.
    pub is_incomplete: bool,
    /// The codes of its losses of waves that belong to none of its dispatches.
    pub unassigned_losses: Vec<String>,
    /// How many of its traces show no wave, so that their kernels cannot be compared.
    pub without_waves: usize,
}

/// Gives the unabridged summary of a trace, and may do more in the same pass.
pub(crate) type Summarise<'a> = &'a mut dyn FnMut(&Trace<'_>) -> Result<Answer<Summary>>;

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

    /// None for a baseline.
    pub(crate) fn capture(&self) -> Option<&Capture> {
        match &self.content {
            Content::Capture(capture) => Some(capture.as_ref()),
            Content::Baseline(_) => None,
        }
    }

    pub(crate) fn selection(&self, of_both: &Selection) -> Selection {
        self.selection.clone().or(of_both.clone())
    }

    /// Its kernels and, of a capture, its selected dispatches.
    pub(crate) fn runs(
        &self,
        of_both: &Selection,
        summarise: Summarise<'_>,
    ) -> Result<(Runs, Option<Report<()>>)> {
        let (path, selection, mut side) = (&self.path, &self.selection(of_both), Runs::default());
        let report = match &self.content {
            Content::Baseline(blob) => side.add_baseline(blob, selection).map(|()| None),
            Content::Capture(capture) => side.add_capture(capture, selection, summarise).map(Some),
        };
        let report = report.map_err(|error| naming(path, error))?;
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
        Ok((side, report))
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
    fn add_capture(
        &mut self,
        capture: &Capture,
        selection: &Selection,
        summarise: Summarise<'_>,
    ) -> Result<Report<()>> {
        let mut positions = 0..;
        let report = Report::of(capture, selection, Takes::TOTALS, |trace| {
            let Answer { coverage, found: Summary { grid, clock_hz, kernels, .. } } =
                summarise(trace)?;
            let Coverage { process, agent, dispatch, is_unnumbered, gpu, engines, .. } =
                coverage.clone();
            let run = Run {
                process,
                agent,
                dispatch,
                gpu,
                engines,
                grid,
                clock_hz,
                losses: coverage.losses().into_iter().map(Into::into).collect(),
                position: positions.next(),
                is_unnumbered,
                ..Run::default()
            };
            kernels.into_iter().try_for_each(|kernel| self.add(&run, kernel.into()))?;
            Ok(Answer { coverage, found: () })
        })?;
        self.diagnostics.extend(report.all_diagnostics().cloned());
        report.all_diagnostics().for_each(|d| self.heed(d.code, d.severity == Severity::Loss));
        let losses = report.diagnostics.iter().filter(|found| found.severity == Severity::Loss);
        let losses = losses.filter(|found| selection.may_concern(found.file.as_deref()));
        self.unassigned_losses.extend(losses.map(|found| found.code.into()));
        Ok(report)
    }

    fn add_baseline(&mut self, blob: &Blob, selection: &Selection) -> Result<()> {
        let pattern = selection.pattern()?;
        let is_named =
            |k: &StoredKernel| matches(pattern.as_ref(), k.profile.name.as_deref().as_slice());
        let diagnostics = baseline::read(blob, selection, &mut |mut stored| {
            stored.kernels.retain(is_named);
            let names = Vec::from_iter(stored.kernel_names.iter().map(String::as_str));
            if stored.kernels.is_empty() && !matches(pattern.as_ref(), &names) {
                return Ok(());
            }
            self.add_stored(stored, &blob.name)
        })?;
        for found in diagnostics.iter().filter(|found| selection.may_concern(found.file.as_deref()))
        {
            self.heed(&found.code, found.is_loss());
            self.unassigned_losses.extend(found.is_loss().then(|| found.code.clone()));
            self.diagnostics.extend(found.restore().filter(|_| found.is_loss()));
        }
        Ok(())
    }

    fn add_stored(&mut self, stored: StoredDispatch, file: &str) -> Result<()> {
        let StoredDispatch { process, agent, dispatch, gpu, engines, grid, clock_hz, .. } = stored;
        stored.diagnostics.iter().for_each(|found| self.heed(&found.code, found.is_loss()));
        let losses = stored.diagnostics.into_iter().filter(StoredDiagnostic::is_loss);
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
        for mut kernel in stored.kernels {
            if let Some(packed) = kernel.packed_profile.take() {
                unpack(&packed, &mut kernel.profile).ok_or_else(|| {
                    let reason = format!(
                        "the `packed_profile` of dispatch {dispatch} is damaged; save the \
                         baseline again, or delete that key"
                    );
                    Error::invalid(file, reason)
                })?;
            }
            self.add(&run, kernel)?;
        }
        Ok(())
    }

    /// Notes what a diagnostic says about waves that the side does not show.
    fn heed(&mut self, code: &str, is_loss: bool) {
        // A kernel without code has no name to be paired by.
        self.is_incomplete |= is_loss;
        let lacks_waves = matches!(Code::named(code), Some(Code::NoTracedWaves | Code::EmptyTrace));
        self.without_waves += usize::from(lacks_waves);
    }

    /// A kernel without traced waves still has an elapsed time, if it has a name to be paired by.
    fn add(&mut self, dispatch: &Run, kernel: StoredKernel) -> Result<()> {
        let has_time = kernel.profile.name.is_some() && kernel.occupancy.is_some();
        if kernel.profile.waves == 0 && !has_time {
            return Ok(());
        }
        let stored = self.store.put(&kernel)?;
        let StoredKernel { mut profile, resources, occupancy, .. } = kernel;
        let Profile { waves, cycles, instructions_omitted, .. } = profile;
        let run = Run {
            name: profile.name.clone(),
            waves,
            cycles,
            resources,
            occupancy,
            stored,
            instructions_omitted,
            ..dispatch.clone()
        };
        (profile.loops, profile.instructions) = Default::default();
        // In pairing by similar code, the first launch stands for all of its name.
        if profile.name.as_ref().is_some_and(|name| !self.names.insert(name.clone())) {
            profile.opcodes.clear();
        }
        self.kernels.push((run, profile));
        Ok(())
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
