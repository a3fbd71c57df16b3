//! What the analyses read: the dispatches of a raw capture, or of an earlier export.

use std::path::Path;

use super::capture::Capture;
use super::exported_files::{self, ExportFolder, Exports};
use super::options::OpenOptions;
use super::selection::Selection;
use super::subject::{Origin, Subject};
use super::untraced::Untraced;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, Result};

/// The dispatches that a user named.
#[derive(Debug)]
pub struct Input {
    source: Source,
    selection: Selection,
    untraced: Untraced,
    takes_totals: bool,
    /// What is wrong with the exports that were found, and what they had lost.
    damage: Vec<Diagnostic>,
}

#[derive(Debug)]
enum Source {
    Raw(Box<Capture>),
    Exported(Vec<ExportFolder>, OpenOptions),
}

impl Source {
    /// Chooses between `exports` and the samples or counters in `raw`, and says what that leaves out.
    fn without_traces(
        raw: Result<Capture>,
        Exports { folders, losses }: Exports,
        options: &OpenOptions,
        selection: &Selection,
    ) -> Result<(Self, Vec<Diagnostic>)> {
        let mut damage = match raw {
            Err(error) if folders.is_empty() => return Err(error),
            Err(error) => damage_of(error),
            Ok(capture) => {
                let is_of_another_run = |folder: &&ExportFolder| {
                    let process = folder.recorded_process.as_deref();
                    process.is_some_and(|name| capture.dispatches().all(|d| d.process() != name))
                };
                let mut own = folders.iter().filter(|folder| !is_of_another_run(folder));
                let Some(traced) = own.find(|folder| folder.is_of_a_trace()) else {
                    let why = "this export is of another run than the samples or counters beside \
                        it; name its directory to have it read";
                    let other = folders.iter().find(is_of_another_run).map(|f| f.warning(why));
                    return Ok((Self::Raw(Box::new(capture)), Vec::from_iter(other)));
                };
                vec![traced.warning(
                    "this export is read for its waves, and the samples or counters beside it are \
                     not; name their files to have them read",
                )]
            }
        };
        damage.extend(
            losses.into_iter().filter(|found| selection.may_concern(found.file.as_deref())),
        );
        Ok((Self::Exported(folders, options.clone()), damage))
    }
}

impl Input {
    /// Opens raw traces, or the `ui_output_*` directories below `paths` if there are none.
    pub fn open(
        paths: &[impl AsRef<Path>],
        options: &OpenOptions,
        selection: Selection,
    ) -> Result<Self> {
        // An error is shown only if the search for exports finds none.
        let (source, damage) = match Capture::open_or_advise(paths, options, || false) {
            Ok(capture) if capture.dispatches().any(|d| !d.input.streams.is_empty()) => {
                (Source::Raw(Box::new(capture)), Vec::new())
            }
            raw @ (Ok(_) | Err(Error::NothingToDecode { .. })) => {
                Source::without_traces(raw, exported_files::find(paths), options, &selection)?
            }
            Err(error) => return Err(error),
        };
        Ok(Self { source, selection, untraced: Untraced::Skip, takes_totals: false, damage })
    }

    /// Also takes in dispatches that have no trace.
    pub fn with(self, untraced: Untraced) -> Self {
        Self { untraced, ..self }
    }

    /// Also takes in dispatches that have no waves, but each instruction's totals.
    pub fn with_totals(self) -> Self {
        Self { takes_totals: true, ..self }
    }

    /// Calls `work` for each selected dispatch. Returns the diagnostics that belong to none.
    pub fn for_each(
        &self,
        mut work: impl FnMut(&Subject<'_>) -> Result<()>,
    ) -> Result<Vec<Diagnostic>> {
        let pattern = self.selection.pattern()?;
        let (folders, options) = match &self.source {
            Source::Exported(folders, options) => (folders, options),
            Source::Raw(capture) => {
                let own =
                    capture.for_each_selected(&self.selection, self.untraced, |trace, _| {
                        work(&Subject::new(Origin::Raw(trace), pattern.as_ref()))
                    })?;
                return Ok([own, self.damage.clone()].concat());
            }
        };
        let nothing = |reason| Err(Error::nothing_to_decode(reason, Vec::new()));
        self.selection.check(folders.iter().map(ExportFolder::identity))?;
        let (mut selected, mut failures) = (false, Vec::new());
        for folder in folders.iter().filter(|folder| self.selection.admits(folder.identity())) {
            let exported = match folder.open(options) {
                Ok(exported) => exported,
                Err(error) => {
                    failures.push((folder, error));
                    continue;
                }
            };
            let subject = Subject::new(Origin::Exported(&exported), pattern.as_ref());
            if pattern.is_some() && subject.kernels().next().is_none() {
                continue;
            } else if subject.totals().is_some() && !self.takes_totals {
                let reason = "there are no waves, only each instruction's totals. Those serve \
                    summary, hotspots, loops and diff; this command needs the .att files, or the \
                    whole ui_output_* directory";
                failures.push((folder, Error::invalid(&folder.name, reason)));
            } else {
                selected = true;
                work(&subject)?;
            }
        }
        match pattern {
            _ if selected => {
                let unreadable = failures.iter().map(|(folder, error)| folder.unreadable(error));
                Ok(self.damage.iter().cloned().chain(unreadable).collect())
            }
            Some(pattern) if failures.is_empty() => {
                nothing(format!("no kernel of the export matches `{pattern}`"))
            }
            _ => Err(failures.swap_remove(0).1),
        }
    }
}

fn damage_of(error: Error) -> Vec<Diagnostic> {
    let Error::NothingToDecode { diagnostics, .. } = error else { return Vec::new() };
    diagnostics.into_iter().filter(|found| found.severity == Severity::Loss).collect()
}
