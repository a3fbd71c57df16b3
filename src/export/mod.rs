//! Writing results to files. Exporters format what the model and the analyses give them.

mod destination;
mod folder;
mod json_text;
mod manifest;
mod sources;
mod viewer;

use std::path::{Path, PathBuf};

use destination::Destination;
pub use manifest::{ExportedDispatch, Manifest};

use crate::error::{Error, Result};
use crate::pipeline::{Capture, Selection};

/// What to export, and how. Start from [`Default`] and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Which dispatches.
    pub selection: Selection,
    /// Compress every file but the manifest, and add `.gz` to its name.
    pub gzip: bool,
    /// Copy no source files into the export.
    pub no_sources: bool,
    /// Folders or files that have moved: each as the compiler recorded it, and where it is now.
    /// The longest that fits applies, and `.` fits every relative path.
    pub source_map: Vec<(String, PathBuf)>,
}

/// Told how far an export has come, from any thread.
pub trait Progress: Sync {
    /// Work starts on dispatch `index` of `count`, whose traces have `bytes` in all.
    fn start(&self, _index: usize, _count: usize, _bytes: u64) {}

    /// This many more bytes of them are done.
    fn advance(&self, _bytes: u64) {}
}

impl Progress for () {}

/// Writes into `out` what `rocprofv3 --att` would, and then `manifest.json`.
///
/// The same input gives the same bytes. Each directory appears whole or not at all, and only the
/// output of earlier exports by this crate is replaced.
pub fn export(
    capture: &Capture,
    out: impl AsRef<Path>,
    options: &ExportOptions,
) -> Result<Manifest> {
    export_with_progress(capture, out.as_ref(), options, &())
}

/// As [`export`], with reports on the way.
pub fn export_with_progress(
    capture: &Capture,
    out: &Path,
    options: &ExportOptions,
    progress: &dyn Progress,
) -> Result<Manifest> {
    let mut destination = Destination::new(out, options.gzip)?;
    let mut dispatches = Vec::new();
    let diagnostics = capture.for_each_selected(&options.selection, |trace, (index, count)| {
        trace.library.check_disassembler()?;
        let bytes = trace.engines.iter().map(|engine| engine.buffer().bytes.len() as u64).sum();
        progress.start(index, count, bytes);
        let staged = destination.stage(trace.dispatch)?;
        let (outcome, snapshots) = viewer::write(trace, &staged, options, progress)?;
        let (directory, files) = staged.publish()?;
        dispatches.push(ExportedDispatch::new(trace, outcome, snapshots, directory, files));
        Ok::<_, Error>(())
    })?;
    let manifest = Manifest::new(dispatches, diagnostics);
    destination.finish(&manifest)?;
    Ok(manifest)
}
