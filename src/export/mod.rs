//! Writing results to files. Exporters format what the model and the analyses give them.

mod checksum;
mod destination;
mod folder;
mod format;
pub(crate) mod html;
mod json_text;
#[cfg(feature = "parquet")]
mod parquet;
mod perfetto;
mod rgp;
pub(crate) mod sources;
pub(crate) mod temporary;
mod viewer;

use std::path::{Path, PathBuf};

use destination::{Destination, Staged};
use folder::Folder;
use viewer::Snapshots;

use crate::diagnostic::{Code, Diagnostic, counted};
use crate::error::{Error, Result};
use crate::lean::Collect;
use crate::pipeline::{Capture, Outcome, RawCapture, RawTrace, Selection, Untraced};

pub use destination::Changes;

pub use crate::manifest::{ExportedDispatch, ExportedFormat, Format, Manifest};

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
    /// What tells this capture's rows from those of other captures, in [`Format::Parquet`]. The
    /// default is the label that the folder's tables have, or else [`Capture::label`].
    pub label: Option<String>,
    /// Replace the export of another capture, where there is one.
    pub replace: bool,
    /// Copy no source files into the export. Only [`Format::Viewer`] has any.
    pub no_sources: bool,
    /// Folders whose source files may be copied. By default only files are copied that are inside
    /// the capture, or whose checksum the code object has.
    pub sources: Vec<PathBuf>,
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
/// The same input gives the same bytes. Nothing in `out` changes until all is written. Other
/// formats and dispatches of the same capture stay, and the file lists them too; the result lists
/// only what this call wrote. No file is deleted that this crate did not write, or that was edited
/// since. An earlier dispatch whose Parquet files are replaced is written again.
pub fn export(
    capture: &Capture,
    out: impl AsRef<Path>,
    options: &ExportOptions,
) -> Result<Manifest> {
    export_with_progress(capture, out.as_ref(), options, &()).map(|(manifest, _)| manifest)
}

/// As [`export`], with reports on the way, and of what became of the earlier export.
pub fn export_with_progress(
    capture: &Capture,
    out: &Path,
    options: &ExportOptions,
    progress: &dyn Progress,
) -> Result<(Manifest, Changes)> {
    check(options)?;
    #[cfg(feature = "parquet")]
    let mut tables = (options.format == Format::Parquet)
        .then(|| parquet::Writer::new(capture, options.label.clone(), progress));
    let capture = capture.raw()?;
    let mut destination = Destination::new(out, capture, options)?;
    let mut dispatches = Vec::new();
    let untraced =
        if options.format == Format::Viewer { Untraced::Sampled } else { Untraced::Skip };
    let mut diagnostics =
        capture.for_each_selected(&options.selection, untraced, |trace, (index, count)| {
            trace.library.check_disassembler()?;
            progress.start(index, count, trace_bytes(&trace));
            #[cfg(feature = "parquet")]
            if let Some(tables) = &mut tables {
                return tables.add(trace, &mut destination).map(drop);
            }
            dispatches.push(write_dispatch(&trace, &mut destination, options, progress)?);
            Ok::<_, Error>(())
        })?;
    #[cfg(feature = "parquet")]
    if let Some(tables) = tables {
        dispatches = tables.finish(&mut destination)?;
    }
    diagnostics.extend(left_out(capture, options));
    let written = ExportedFormat { format: options.format, dispatches, diagnostics };
    let changes = destination.publish(&written)?;
    Ok((Manifest::new(written, Vec::new()), changes))
}

/// Fails if an option does not go with the format.
fn check(options: &ExportOptions) -> Result<()> {
    let reason = match options.format == Format::Parquet {
        true if options.gzip => {
            "Parquet files are compressed already, and no reader takes them gzipped"
        }
        false if options.label.is_some() => "only Parquet tables have a label",
        _ => return Ok(()),
    };
    Err(Error::InvalidOption(reason.into()))
}

fn trace_bytes(trace: &RawTrace<'_>) -> u64 {
    trace.engines.iter().map(|engine| engine.buffer().bytes.len() as u64).sum()
}

/// Says so if the selected dispatches have measurements that the format has no place for.
fn left_out(capture: &RawCapture, options: &ExportOptions) -> Option<Diagnostic> {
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

/// A dispatch that a format is to write, and where to.
#[derive(Clone, Copy)]
struct Job<'a> {
    trace: &'a RawTrace<'a>,
    folder: &'a Folder,
    progress: &'a dyn Progress,
}

type Writer = fn(Job<'_>) -> Result<Outcome>;

fn write_dispatch(
    trace: &RawTrace<'_>,
    destination: &mut Destination<'_>,
    options: &ExportOptions,
    progress: &dyn Progress,
) -> Result<ExportedDispatch> {
    let (name, write): (String, Writer) = match options.format {
        Format::Viewer => {
            let staged = destination.stage(trace.dispatch)?;
            let (outcome, snapshots) = viewer::write(trace, &staged, options, progress)?;
            let Staged { inside, beside, .. } = staged;
            let files = [beside.into_files(), inside.into_files()].concat();
            return Ok(entry(
                trace,
                outcome,
                snapshots,
                format::directory_of(trace.dispatch),
                files,
            ));
        }
        Format::Perfetto => (perfetto::name(trace.dispatch), perfetto::write),
        Format::Rgp => (rgp::name(trace.dispatch), rgp::write),
        // With the feature, tables have a writer that spans dispatches.
        Format::Parquet => {
            return Err(Error::InvalidOption(
                "sqtt was built without its `parquet` feature".into(),
            ));
        }
    };
    let folder = destination.stage_loose(&[name])?;
    let outcome = write(Job { trace, folder: &folder, progress })?;
    let entry = entry(trace, outcome, Snapshots::default(), ".".into(), folder.into_files());
    Ok(ExportedDispatch { samples: 0, ..entry })
}

/// What the manifest says of a dispatch.
fn entry(
    trace: &RawTrace<'_>,
    outcome: Outcome,
    snapshots: Snapshots,
    directory: String,
    files: Vec<(String, u32)>,
) -> ExportedDispatch {
    let (files, checksums) = files.into_iter().unzip();
    ExportedDispatch {
        directory,
        process: trace.dispatch.process().into(),
        agent: trace.dispatch.agent(),
        dispatch: trace.dispatch.id(),
        label: None,
        gpu: trace.gpu_name(),
        kernels: trace.kernel_names().into_iter().map(String::from).collect(),
        disassemblers: disassemblers(trace),
        waves_launched: waves_launched(trace),
        waves: outcome.waves,
        instructions: outcome.instructions,
        stitched: outcome.stitched,
        samples: trace.samples().overall.count,
        inputs: trace.inputs(),
        trace_checksum: Some(checksum::of_trace(trace)),
        code_checksums: checksum::of_used_code(trace),
        files,
        checksums,
        sources: snapshots.copies,
        diagnostics: [outcome.diagnostics, snapshots.diagnostics].concat(),
    }
}

fn waves_launched(trace: &RawTrace<'_>) -> u64 {
    trace.kernels.iter().map(|kernel| kernel.launched).sum()
}

fn disassemblers(trace: &RawTrace<'_>) -> Vec<String> {
    let functions = trace.program().functions().iter();
    let objects = functions.filter_map(|f| trace.library.object_at(trace.family(), f.start));
    let names = objects.filter_map(|object| object.disassembler().ok()).into_set();
    names.into_iter().map(String::from).collect()
}
