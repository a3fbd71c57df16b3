//! Writing results to files. Exporters format what the model and the analyses give them.

mod destination;
mod folder;
mod format;
#[cfg(feature = "cli")]
pub(crate) mod html;
mod json_text;
mod manifest;
#[cfg(feature = "parquet")]
mod parquet;
mod perfetto;
mod rgp;
mod sources;
mod viewer;

use std::path::{Path, PathBuf};

use destination::Destination;
use folder::Folder;
pub use format::Format;
pub use manifest::{ExportedDispatch, Manifest};
use viewer::Snapshots;

use crate::diagnostic::{Code, Diagnostic, counted};
use crate::error::{Error, Result};
use crate::pipeline::{Capture, Dispatch, Outcome, Selection, Trace, Untraced};

/// What to export, and how. Start from [`Default`] and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// What to write.
    pub format: Format,
    /// Which dispatches.
    pub selection: Selection,
    /// Compress every file but the manifest, and add `.gz` to its name. Parquet refuses this.
    pub gzip: bool,
    /// Copy no source files into the export. Only [`Format::Viewer`] has any.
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

/// Writes into `out` the files of a [`Format`], by default what `rocprofv3 --att` would, and then
/// `manifest.json`.
///
/// The same input gives the same bytes. Each directory or file appears whole or not at all, and
/// only the output of earlier exports by this crate is replaced, whatever their format.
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
    if options.format == Format::Parquet && options.gzip {
        let reason = "Parquet files are compressed already, and no reader takes them gzipped";
        return Err(Error::InvalidOption(reason.into()));
    }
    let mut destination = Destination::new(out, options.gzip)?;
    let mut dispatches = Vec::new();
    let untraced =
        if options.format == Format::Viewer { Untraced::Sampled } else { Untraced::Skip };
    let mut diagnostics =
        capture.for_each_selected(&options.selection, untraced, |trace, (index, count)| {
            trace.library.check_disassembler()?;
            let bytes = trace.engines.iter().map(|engine| engine.buffer().bytes.len() as u64).sum();
            progress.start(index, count, bytes);
            dispatches.push(write_dispatch(trace, &mut destination, options, progress)?);
            Ok::<_, Error>(())
        })?;
    diagnostics.extend(left_out(capture, options));
    let manifest = Manifest::new(options.format, dispatches, diagnostics);
    destination.finish(&manifest)?;
    Ok(manifest)
}

/// Says so if the selected dispatches have measurements that the format has no place for.
fn left_out(capture: &Capture, options: &ExportOptions) -> Option<Diagnostic> {
    let selected = capture.dispatches().filter(|dispatch| options.selection.has_id_of(dispatch));
    let lacks_samples = options.format != Format::Viewer;
    let measured = selected.map(|dispatch| &dispatch.input.measured);
    let count =
        measured.filter(|m| !m.counters.is_empty() || lacks_samples && !m.is_empty()).count();
    let message = format!(
        "this format has no place for the counters{} of {}; `sqtt summary` shows them",
        if lacks_samples { " or PC samples" } else { "" },
        counted(count as u64, "dispatch")
    );
    (count > 0).then(|| Diagnostic::new(Code::NotExported, message))
}

type Names = fn(Dispatch<'_>) -> Vec<String>;
type Writer = fn(&Trace<'_>, &Folder, &dyn Progress) -> Result<Outcome>;

fn write_dispatch(
    trace: &Trace<'_>,
    destination: &mut Destination,
    options: &ExportOptions,
    progress: &dyn Progress,
) -> Result<ExportedDispatch> {
    let (names, write): (Names, Writer) = match options.format {
        Format::Viewer => {
            let staged = destination.stage(trace.dispatch)?;
            let (outcome, snapshots) = viewer::write(trace, &staged, options, progress)?;
            let (directory, files) = staged.publish()?;
            return Ok(ExportedDispatch::new(trace, outcome, snapshots, directory, files));
        }
        Format::Perfetto => (|dispatch| vec![perfetto::name(dispatch)], perfetto::write),
        Format::Rgp => (|dispatch| vec![rgp::name(dispatch)], rgp::write),
        #[cfg(feature = "parquet")]
        Format::Parquet => (parquet::names, parquet::write),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => {
            return Err(Error::InvalidOption(
                "sqtt was built without its `parquet` feature".into(),
            ));
        }
    };
    let (outcome, files) =
        destination.write_loose(trace.dispatch, names, |folder| write(trace, folder, progress))?;
    let entry = ExportedDispatch::new(trace, outcome, Snapshots::default(), ".".into(), files);
    Ok(ExportedDispatch { samples: 0, ..entry })
}
