//! The front door: whatever a user names becomes one [`Capture`] of dispatches.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::exported::files::{self, ExportFolder, Exports};
use super::options::OpenOptions;
use super::raw::capture::{RawCapture, RawDispatch, no_trace_in};
use super::raw::untraced::Untraced;
use super::selection::{Identity, Selection, matches};
use super::trace::Trace;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, Result};
use crate::input::Blob;

/// The files that a profiler or an exporter wrote, sorted into dispatches. Opening reads no trace.
#[derive(Debug)]
pub struct Capture {
    paths: Vec<PathBuf>,
    options: OpenOptions,
    /// The traces, samples and counters, or what was wrong with each file that might have held any.
    raw: std::result::Result<RawCapture, Vec<Diagnostic>>,
    /// The `ui_output_*` directories, if they are read in place of `raw`.
    exports: Vec<ExportFolder>,
    diagnostics: Vec<Diagnostic>,
    /// Where in `diagnostics` the losses begin that the exports' manifests remember.
    first_stored_loss: usize,
    /// Kept, since finding it inflates packed traces.
    pub(crate) label: OnceLock<String>,
}

/// Which dispatches a piece of work can use besides dispatches with waves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Takes {
    /// Dispatches without a trace.
    pub untraced: Untraced,
    /// Dispatches that have only each instruction's totals.
    pub totals: bool,
}

impl Takes {
    /// Nothing but waves.
    pub const WAVES: Self = Self { untraced: Untraced::Skip, totals: false };
    /// Waves, or each instruction's totals.
    pub const TOTALS: Self = Self { totals: true, ..Self::WAVES };
}

impl Capture {
    /// Opens files and archives, or folders with all that is below them. If they hold no raw trace,
    /// it reads the exports among them: `ui_output_*` directories, or a lone `code.json` or CSV.
    ///
    /// Files are mapped. One that shrinks meanwhile gives an error or a loss, for which a handler
    /// of SIGBUS is installed on Unix. It passes all other such signals on to the earlier handler.
    pub fn open(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Self> {
        Self::open_paths(&Vec::from_iter(paths.iter().map(|path| path.as_ref().into())), options)
    }

    fn open_paths(paths: &[PathBuf], options: &OpenOptions) -> Result<Self> {
        let opened = RawCapture::open(paths, options);
        let exports = match &opened {
            Ok(raw) if raw.dispatches().any(|d| !d.input.streams.is_empty()) => Exports::default(),
            Ok(_) | Err(Error::NothingToDecode { .. }) => files::find(paths),
            Err(_) => Exports::default(),
        };
        let raw = match opened {
            Err(Error::NothingToDecode { diagnostics, .. }) if !exports.folders.is_empty() => {
                Err(diagnostics)
            }
            other => Ok(other?),
        };
        let (reads_exports, mut diagnostics) = match &raw {
            Ok(raw) => choose(raw, &exports.folders),
            Err(tried) => {
                (true, tried.iter().filter(|d| d.severity == Severity::Loss).cloned().collect())
            }
        };
        let Exports { folders, losses } = if reads_exports { exports } else { Exports::default() };
        let first_stored_loss = diagnostics.len();
        diagnostics.extend(losses);
        Ok(Self {
            paths: paths.into(),
            options: options.clone(),
            raw,
            exports: folders,
            diagnostics,
            first_stored_loss,
            label: OnceLock::new(),
        })
    }

    /// The capture's dispatches, by process, agent and id.
    pub fn dispatches(&self) -> impl ExactSizeIterator<Item = Dispatch<'_>> {
        let raw =
            self.raw.iter().filter(|_| self.exports.is_empty()).flat_map(RawCapture::dispatches);
        let exported = self.exports.iter().map(|folder| Origin::Exported(folder, &self.options));
        Vec::from_iter(raw.map(Origin::Raw).chain(exported).map(Dispatch)).into_iter()
    }

    /// The selected dispatches. Fails as an analysis does if the selection names none.
    pub fn select(&self, selection: &Selection) -> Result<Vec<Dispatch<'_>>> {
        let pattern = selection.pattern()?;
        selection.check(self.dispatches().map(|dispatch| dispatch.identity()))?;
        let mut selected = Vec::new();
        for dispatch in self.dispatches().filter(|dispatch| selection.admits(dispatch.identity())) {
            crate::cancellation::check()?;
            let is_named = |trace: Trace<'_>| matches(pattern.as_ref(), &trace.kernel_names());
            if pattern.is_none() || dispatch.trace().is_ok_and(is_named) {
                selected.push(dispatch);
            }
        }
        if selected.is_empty() {
            // This says which kernels there are.
            let takes = Takes { untraced: Untraced::All, totals: true };
            self.for_each_trace(selection, takes, &mut |_| Ok(()))?;
        }
        Ok(selected)
    }

    /// What is wrong with files that belong to no dispatch.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The first of the paths that it was opened with.
    pub(crate) fn path(&self) -> &Path {
        self.paths.first().map_or(Path::new(""), PathBuf::as_path)
    }

    /// The capture's raw traces, for work that an export cannot serve.
    pub(crate) fn raw(&self) -> Result<&RawCapture> {
        let advice = "summary, hotspots, waits, loops, regions, diff and report can read the \
            export that is there";
        self.raw.as_ref().map_err(|tried| no_trace_in(&self.paths, advice, tried.clone()))
    }

    /// Calls `work` for each selected dispatch. Returns the diagnostics that belong to no dispatch.
    pub(crate) fn for_each_trace(
        &self,
        selection: &Selection,
        takes: Takes,
        work: &mut dyn FnMut(&Trace<'_>) -> Result<()>,
    ) -> Result<Vec<Diagnostic>> {
        let pattern = selection.pattern()?;
        let (own, stored) = self.diagnostics.split_at(self.first_stored_loss);
        if self.exports.is_empty() {
            let raw = self.raw()?;
            let mut diagnostics =
                raw.for_each_selected(selection, takes.untraced, |trace, _| {
                    work(&Trace::of_raw(trace).selecting(pattern.as_ref()))
                })?;
            diagnostics.extend_from_slice(&own[raw.diagnostics().len()..]);
            return Ok(diagnostics);
        }
        selection.check(self.exports.iter().map(ExportFolder::identity))?;
        let (mut selected, mut failures) = (false, Vec::new());
        for folder in self.exports.iter().filter(|folder| selection.admits(folder.identity())) {
            match folder
                .open(&self.options)
                .map(|e| Trace::of_export(e).selecting(pattern.as_ref()))
            {
                Err(error) => failures.push((folder, error)),
                Ok(trace) if pattern.is_some() && trace.kernels().next().is_none() => {}
                Ok(trace) if trace.totals().is_some() && !takes.totals => {
                    failures.push((folder, only_totals(&folder.name)));
                }
                Ok(trace) => {
                    selected = true;
                    work(&trace)?;
                }
            }
        }
        match pattern {
            _ if selected => {
                let stored =
                    stored.iter().filter(|loss| selection.may_concern(loss.file.as_deref()));
                let unreadable = failures.iter().map(|(folder, error)| folder.unreadable(error));
                Ok(own.iter().chain(stored).cloned().chain(unreadable).collect())
            }
            Some(pattern) if failures.is_empty() => Err(Error::nothing_to_decode(
                format!("no kernel of the export matches `{pattern}`"),
                Vec::new(),
            )),
            _ => Err(failures.swap_remove(0).1),
        }
    }
}

pub(crate) fn only_totals(name: &str) -> Error {
    let reason = "there are no waves, only each instruction's totals. Totals serve summary, \
        hotspots, loops and diff; this command needs the .att files, or the whole ui_output_* \
        directory";
    Error::invalid(name, reason)
}

/// Whether to read `exports` in place of `raw`, and the diagnostics that follow from that choice.
fn choose(raw: &RawCapture, exports: &[ExportFolder]) -> (bool, Vec<Diagnostic>) {
    let is_of_another_run = |folder: &&ExportFolder| {
        let process = folder.recorded_process.as_deref();
        process.is_some_and(|name| raw.dispatches().all(|dispatch| dispatch.process() != name))
    };
    let mut own = exports.iter().filter(|folder| !is_of_another_run(folder));
    if let Some(traced) = own.find(|folder| folder.is_of_a_trace()) {
        let why = "this export is read for its waves, and the samples or counters beside it are \
            not; name their files to have them read";
        return (true, vec![traced.warning(why)]);
    }
    let why = "this export is of another run than the samples or counters beside it; name its \
        directory to have it read";
    let other = exports.iter().find(is_of_another_run).map(|folder| folder.warning(why));
    (false, raw.diagnostics().iter().cloned().chain(other).collect())
}

/// One kernel launch of a [`Capture`], or several consecutive launches in a single trace.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'c>(Origin<'c>);

#[derive(Clone, Copy, Debug)]
enum Origin<'c> {
    Raw(RawDispatch<'c>),
    Exported(&'c ExportFolder, &'c OpenOptions),
}

impl<'c> Dispatch<'c> {
    fn identity(&self) -> Identity<'c> {
        match self.0 {
            Origin::Raw(dispatch) => dispatch.identity(),
            Origin::Exported(folder, _) => folder.identity(),
        }
    }

    /// The files that hold its timing.
    pub(crate) fn timed_files(&self) -> Vec<Blob> {
        match self.0 {
            Origin::Raw(dispatch) => {
                dispatch.input.streams.iter().map(|stream| stream.blob.clone()).collect()
            }
            Origin::Exported(folder, _) => match &folder.lone_listing {
                Some(listing) => vec![listing.clone()],
                None => vec![folder.blob(files::INDEX), folder.blob("code.json")],
            },
        }
    }

    /// The name of its process: usually the process id. An export may not say, and it is then empty.
    pub fn process(&self) -> &'c str {
        self.identity().0
    }

    /// The handle of its GPU within that process.
    pub fn agent(&self) -> u64 {
        self.identity().1
    }

    /// The dispatch's number within its process.
    pub fn id(&self) -> u64 {
        self.identity().2
    }

    /// Maps its traces, and finds their code.
    ///
    /// Fails with [`Error::NothingToDecode`] if none of its files holds a trace. A dispatch that
    /// has only PC samples, counters or totals gives a trace without waves.
    pub fn trace(&self) -> Result<Trace<'c>> {
        match self.0 {
            Origin::Raw(dispatch) => dispatch.trace().map(Trace::of_raw),
            Origin::Exported(folder, options) => folder.open(options).map(Trace::of_export),
        }
    }
}
