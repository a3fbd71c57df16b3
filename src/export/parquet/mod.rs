//! Parquet tables, with a few large files for each table.
//!
//! Dispatches share files, so replacing one dispatch means writing its neighbours again.

mod engines;
mod files;

use std::collections::{HashMap, HashSet};
use std::io;

use sqtt_tables::Origin;

use self::files::FileSet;
use super::destination::Destination;
use super::viewer::Snapshots;
use super::{ExportedDispatch, Format, Progress, entry, trace_bytes};
use crate::error::{Error, Result};
use crate::lean::Order;
use crate::pipeline::{Capture, RawTrace, Trace};

/// Takes one dispatch after another.
pub(super) struct Writer<'a> {
    capture: &'a Capture,
    progress: &'a dyn Progress,
    label: Option<String>,
    open: Option<FileSet>,
    /// The dispatches whose files are finished.
    written: Vec<ExportedDispatch>,
}

impl<'a> Writer<'a> {
    pub fn new(capture: &'a Capture, label: Option<String>, progress: &'a dyn Progress) -> Self {
        Self { capture, progress, label, open: None, written: Vec::new() }
    }

    /// Decodes `trace` into every table, and returns how many executions were matched to code.
    pub fn add(&mut self, trace: RawTrace<'_>, destination: &mut Destination<'_>) -> Result<u64> {
        let label = match &self.label {
            Some(label) => label.clone(),
            None => {
                let earlier = destination.earlier(Format::Parquet)?;
                let kept = earlier.iter().find_map(|dispatch| dispatch.label.clone());
                self.label.insert(kept.unwrap_or_else(|| self.capture.label())).clone()
            }
        };
        let dispatch = trace.dispatch;
        let origin = Origin::new(&label, dispatch.process(), dispatch.agent(), dispatch.id())?;
        let mut files = self.open.take().map_or_else(|| FileSet::new(dispatch, destination), Ok)?;

        let trace = Trace::of_raw(trace);
        let raw = trace.raw().expect("it was made from a raw trace");
        let numbers = Vec::from_iter(raw.engines.iter().map(|engine| engine.input.engine));
        let outcome = engines::write(&trace, &numbers, origin, &mut files, self.progress)?;
        let stitched = outcome.stitched;
        let entry = entry(raw, outcome, Snapshots::default(), ".".into(), Vec::new());
        files.dispatches.push(ExportedDispatch { samples: 0, label: Some(label), ..entry });
        match files.is_full() {
            true => self.written.extend(files.finish()?),
            false => self.open = Some(files),
        }
        Ok(stitched)
    }

    /// Adds the earlier dispatches that cannot stay as they are, and returns all that was written.
    pub fn finish(mut self, destination: &mut Destination<'_>) -> Result<Vec<ExportedDispatch>> {
        let neighbours = self.neighbours(destination.earlier(Format::Parquet)?);
        let by_identity: HashMap<_, _> =
            self.capture.raw()?.dispatches().map(|d| (d.identity(), d)).collect();
        for (index, earlier) in neighbours.iter().enumerate() {
            let out = destination.out();
            let refuse = |why: &str| {
                Error::writing(out)(io::Error::other(format!(
                    "the tables of dispatch {} there must be written again with these, but {why}, \
                     or choose another output folder",
                    earlier.dispatch
                )))
            };
            let found = by_identity.get(&earlier.identity());
            let lacking = || refuse("the capture lacks it; name the whole capture");
            let trace = found.ok_or_else(lacking)?.trace()?;
            self.progress.start(index, neighbours.len(), trace_bytes(&trace));
            if self.add(trace, destination)? < earlier.stitched {
                return Err(refuse("less of its code is known now; add --code, select it too"));
            }
        }
        self.written.extend(self.open.map(FileSet::finish).transpose()?.into_iter().flatten());
        self.written.order_by(|a, b| a.identity().cmp(&b.identity()));
        Ok(self.written)
    }

    /// The dispatches among `earlier` that were not written, but share files with one that was, or
    /// have another label. Releases that wrote no label had other columns too.
    fn neighbours(&self, earlier: &[ExportedDispatch]) -> Vec<ExportedDispatch> {
        let written = self.written.iter().chain(self.open.iter().flat_map(|set| &set.dispatches));
        let written: HashSet<_> = written.map(ExportedDispatch::identity).collect();
        let (replaced, others): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|dispatch| written.contains(&dispatch.identity()));
        let going: HashSet<_> = replaced.into_iter().flat_map(|dispatch| &dispatch.files).collect();
        let must_go = |dispatch: &&ExportedDispatch| {
            dispatch.label != self.label || dispatch.files.iter().any(|file| going.contains(file))
        };
        others.into_iter().filter(must_go).cloned().collect()
    }
}
