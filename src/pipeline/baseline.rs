//! The kernels of one side of a comparison, from a capture or from a stored summary.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::options::OpenOptions;
use super::report::{Report, SCHEMA_VERSION};
use super::selection::{Selection, matches};
use super::subject::Input;
use super::summary::unabridged;
use crate::analysis::{Cycles, Profile};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::input::{Blob, starts_json};

/// One run of one kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Run {
    /// The number of its dispatch.
    pub dispatch: u64,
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
    pub input: Option<Arc<Input>>,
}

/// What a comparison reads of a summary. It has to read that of every earlier release.
#[derive(Deserialize)]
struct Baseline {
    dispatches: Vec<StoredDispatch>,
}

#[derive(Deserialize)]
struct StoredDispatch {
    dispatch: u64,
    gpu: String,
    diagnostics: Vec<StoredDiagnostic>,
    kernels: Vec<Profile>,
}

#[derive(Deserialize)]
struct StoredDiagnostic {
    code: String,
    severity: String,
}

impl Side {
    pub fn open(path: &Path, options: &OpenOptions, selection: &Selection) -> Result<Self> {
        let side = match is_baseline(path) {
            true => Self::of_baseline(&Blob::given(path), selection)?,
            false => Self::of_capture(Input::open(&[path], options, selection.clone())?)?,
        };
        if side.kernels.is_empty() {
            let reason = format!("{} has no traced wave of a selected kernel", path.display());
            return Err(Error::NothingToDecode { reason, diagnostics: side.diagnostics });
        }
        Ok(side)
    }

    fn of_capture(input: Input) -> Result<Self> {
        let report = Report::of(&input, unabridged)?;
        let diagnostics = report.all_diagnostics().cloned().collect();
        let mut side = Self { diagnostics, input: Some(input.into()), ..Self::default() };
        for (position, answer) in report.dispatches.into_iter().enumerate() {
            let losses: Vec<_> = answer.coverage.losses().into_iter().map(Into::into).collect();
            let profiles = answer.found.kernels.into_iter().map(|kernel| kernel.profile);
            side.add(
                (answer.coverage.dispatch, Some(position)),
                &answer.coverage.gpu,
                &losses,
                profiles,
            );
        }
        Ok(side)
    }

    fn of_baseline(blob: &Blob, selection: &Selection) -> Result<Self> {
        let (pattern, mut side) = (selection.pattern()?, Self::default());
        for StoredDispatch { dispatch, gpu, diagnostics, kernels } in read(blob)?.dispatches {
            if !selection.dispatches.is_empty() && !selection.dispatches.contains(&dispatch) {
                continue;
            }
            let losses = diagnostics.into_iter().filter(|found| found.severity == "loss");
            let mut losses: Vec<_> = losses.map(|found| found.code).collect();
            losses.sort_unstable();
            losses.dedup();
            let is_named = |k: &Profile| matches(pattern.as_ref(), k.name.as_deref().as_slice());
            side.add((dispatch, None), &gpu, &losses, kernels.into_iter().filter(is_named));
        }
        Ok(side)
    }

    fn add(
        &mut self,
        (dispatch, position): (u64, Option<usize>),
        gpu: &str,
        losses: &[String],
        profiles: impl Iterator<Item = Profile>,
    ) {
        for profile in profiles.filter(|profile| profile.waves > 0) {
            let (name, waves, losses) = (profile.name.clone(), profile.waves, losses.to_vec());
            let (gpu, cycles) = (gpu.into(), profile.cycles);
            self.kernels
                .push((Run { dispatch, gpu, name, waves, losses, cycles, position }, profile));
        }
    }
}

/// No file that holds a trace is JSON. An export is named by its directory.
fn is_baseline(path: &Path) -> bool {
    !path.is_dir()
        && (path.extension().is_some_and(|extension| extension == "json")
            || path.is_file() && Blob::given(path).head().is_ok_and(|head| starts_json(&head)))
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
