//! The kernels of one side of a comparison, from a capture or from a stored summary.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::options::OpenOptions;
use super::owners::Owners;
use super::report::{Coverage, Report, SCHEMA_VERSION};
use super::selection::{Identity, Selection, matches};
use super::source::Input;
use super::summary::unabridged;
use crate::analysis::{Cycles, Profile};
use crate::diagnostic::{Diagnostic, Severity, StoredDiagnostic};
use crate::error::{Error, Result};
use crate::input::{Blob, starts_json};

/// One run of one kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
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
    /// The GPU, or only its family.
    pub gpu: String,
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// Its traced waves.
    pub waves: u64,
    /// The codes of the dispatch's diagnostics that report lost or unmatched data.
    pub losses: Vec<String>,
    /// Its waves' cycles by class.
    #[serde(skip)]
    pub cycles: Cycles,
    /// The position of its dispatch in its side's input. A baseline has none.
    #[serde(skip)]
    pub position: Option<usize>,
}

/// The kernels that have traced waves, in order of dispatch.
#[derive(Clone, Debug, Default)]
pub(super) struct Side {
    pub kernels: Vec<(Run, Profile)>,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether anything in it reports a loss.
    pub is_incomplete: bool,
    /// How many of its traces show no wave, so that their kernels cannot be compared.
    pub without_waves: usize,
    pub input: Option<Arc<Input>>,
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
    diagnostics: Vec<StoredDiagnostic>,
    kernels: Vec<Profile>,
}

/// Whether a loss costs waves or their time, unlike one that costs only code or samples.
fn costs_waves(code: &str) -> bool {
    !["no-code", "out-of-step", "skipped-instructions", "samples-lost"].contains(&code)
}

impl Run {
    /// Whether its dispatch lost trace data.
    pub fn is_incomplete(&self) -> bool {
        self.losses.iter().any(|code| costs_waves(code))
    }
}

impl Side {
    pub fn open(path: &Path, options: &OpenOptions, selection: &Selection) -> Result<Self> {
        let side = match baseline_at(path)? {
            Some(blob) => Self::of_baseline(&blob, selection),
            None => Self::of_capture(Input::open(&[path], options, selection.clone())?),
        };
        let mut side = side.map_err(|error| match error {
            Error::NothingToDecode { reason, diagnostics } => {
                let reason = format!("{}: {reason}", path.display());
                Error::NothingToDecode { reason, diagnostics }
            }
            other => other,
        })?;
        if side.kernels.is_empty() {
            let reason = format!("{} has no traced wave of a selected kernel", path.display());
            return Err(Error::NothingToDecode { reason, diagnostics: side.diagnostics });
        }
        let owners = Owners::of(side.kernels.iter().map(|(run, _)| (&*run.process, run.agent)));
        for (run, _) in &mut side.kernels {
            run.dispatch_name = owners.distinguish(&run.process, run.agent).name(run.dispatch);
        }
        Ok(side)
    }

    fn of_capture(input: Input) -> Result<Self> {
        let report = Report::of(&input, unabridged)?;
        let diagnostics = report.all_diagnostics().cloned().collect();
        let mut side = Self { diagnostics, input: Some(input.into()), ..Self::default() };
        report.all_diagnostics().for_each(|d| side.heed(d.code, d.severity == Severity::Loss));
        for (position, answer) in report.dispatches.into_iter().enumerate() {
            let losses: Vec<_> = answer.coverage.losses().into_iter().map(Into::into).collect();
            let profiles = answer.found.kernels.into_iter().map(|kernel| kernel.profile);
            let Coverage { process, agent, dispatch, gpu, .. } = answer.coverage;
            side.add((&process, agent, dispatch), Some(position), &gpu, &losses, profiles);
        }
        Ok(side)
    }

    fn of_baseline(blob: &Blob, selection: &Selection) -> Result<Self> {
        let (pattern, mut side) = (selection.pattern()?, Self::default());
        let Baseline { dispatches, diagnostics } = read(blob)?;
        selection.check(dispatches.iter().map(|d| (&*d.process, d.agent, d.dispatch)))?;
        for found in diagnostics.iter().filter(|found| selection.may_concern(found.file.as_deref()))
        {
            side.heed(&found.code, found.is_loss());
            side.diagnostics.extend(found.restore().filter(|_| found.is_loss()));
        }
        for stored in dispatches {
            let StoredDispatch { dispatch, gpu, diagnostics, kernels, .. } = stored;
            let names = Vec::from_iter(stored.kernel_names.iter().map(String::as_str));
            let is_named = |k: &Profile| matches(pattern.as_ref(), k.name.as_deref().as_slice());
            let identity = (&*stored.process, stored.agent, dispatch);
            if !selection.admits(identity)
                || !(matches(pattern.as_ref(), &names) || kernels.iter().any(is_named))
            {
                continue;
            }
            diagnostics.iter().for_each(|found| side.heed(&found.code, found.is_loss()));
            let losses = diagnostics.into_iter().filter(StoredDiagnostic::is_loss);
            let mut losses: Vec<_> = losses.map(|found| found.code).collect();
            losses.sort_unstable();
            losses.dedup();
            side.add(identity, None, &gpu, &losses, kernels.into_iter().filter(is_named));
        }
        Ok(side)
    }

    /// Notes what a diagnostic says about waves that the side does not show.
    fn heed(&mut self, code: &str, is_loss: bool) {
        // A kernel without code has no name to be paired by.
        self.is_incomplete |= is_loss;
        self.without_waves += usize::from(code == "no-traced-waves" || code == "empty-trace");
    }

    fn add(
        &mut self,
        (process, agent, dispatch): Identity<'_>,
        position: Option<usize>,
        gpu: &str,
        losses: &[String],
        profiles: impl Iterator<Item = Profile>,
    ) {
        for profile in profiles.filter(|profile| profile.waves > 0) {
            let run = Run {
                process: process.into(),
                agent,
                dispatch,
                dispatch_name: String::new(),
                gpu: gpu.into(),
                name: profile.name.clone(),
                waves: profile.waves,
                losses: losses.to_vec(),
                cycles: profile.cycles,
                position,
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
    Ok(is_json.then_some(blob))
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
