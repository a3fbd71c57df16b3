//! `sqtt export`.

use std::collections::BTreeSet;
use std::fmt::{self, Write as _};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::{CaptureArgs, SelectionArgs, SourceArgs};
use super::{CHECK_FAILED, interruption, terminal};
use crate::code::short_name;
use crate::diagnostic::{Code, Severity, counted};
use crate::export::{
    Changes, ExportOptions, ExportedDispatch, Format, Manifest, Progress, export_with_progress,
};
use crate::manifest::count_files;
use crate::pipeline::{Capture, Selection};

/// More dispatches than this are only counted in the closing lines.
const SHOWN_DISPATCHES: usize = 10;

/// Write what `rocprofv3 --att` writes, or files for Perfetto, Parquet readers or RGP
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The folder to write to. Other formats and dispatches of the same capture stay there
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// What to write, besides manifest.json
    #[arg(short, long, value_enum, default_value_t = FormatName::Viewer)]
    format: FormatName,

    /// The `label` column of Parquet tables, which tells captures apart [default: the capture's
    /// name and a checksum]
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,

    /// Replace the export of another capture in OUT. Files that you added or edited stay
    #[arg(long)]
    replace: bool,

    /// Compress every file but the manifest
    #[arg(long)]
    gzip: bool,

    #[command(flatten)]
    sources: SourceArgs,

    /// Exit with status 3 if any data was lost or could not be matched to code
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    capture: CaptureArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FormatName {
    /// Per-wave JSON for ROCprof Compute Viewer, and statistics, as rocprofv3 writes them
    Viewer,
    /// A timeline of each dispatch for ui.perfetto.dev
    Perfetto,
    /// Tables for DuckDB, pandas, polars or Spark
    Parquet,
    /// The traces and the code of each dispatch in a Radeon GPU Profiler file
    Rgp,
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Self {
        match name {
            FormatName::Viewer => Self::Viewer,
            FormatName::Perfetto => Self::Perfetto,
            FormatName::Parquet => Self::Parquet,
            FormatName::Rgp => Self::Rgp,
        }
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.output == Path::new("-") {
        let reason =
            "an export is a folder, and cannot go to stdout; write ./- for one of that name";
        return Err(crate::Error::InvalidOption(reason.into()).into());
    }
    let capture = args.capture.open()?;
    interruption::discard_unfinished_output()?;
    let (manifest, closing_lines) =
        write(&args, &capture, args.selection.selection(), terminal::progress_bar())?;
    // The export is whole even if nobody reads this, and the status must still say how it went.
    _ = io::stdout().write_all(closing_lines.as_bytes());
    Ok(if args.fails(&manifest) { CHECK_FAILED.into() } else { ExitCode::SUCCESS })
}

impl Args {
    pub fn fails(&self, manifest: &Manifest) -> bool {
        self.strict && manifest.has_losses()
    }
}

/// Returns the manifest and the closing lines.
pub(super) fn write(
    args: &Args,
    capture: &Capture,
    selection: Selection,
    progress: impl Progress,
) -> anyhow::Result<(Manifest, String)> {
    let options = ExportOptions {
        format: args.format.into(),
        selection,
        gzip: args.gzip,
        label: args.label.clone(),
        replace: args.replace,
        sources: args.sources.sources.clone(),
        no_sources: args.sources.no_sources,
        source_map: args.sources.source_map.clone(),
    };
    let (manifest, changes) = export_with_progress(capture, &args.output, &options, &progress)?;
    // A bar must be gone before the messages.
    drop(progress);

    // Healthy traces end within a token, so only the manifest mentions it.
    terminal::print_diagnostics(manifest.all_diagnostics());
    print_spared(&changes);
    let mut lines = String::new();
    closing_lines(&mut lines, &manifest, &args.output, &changes)?;
    Ok((manifest, lines))
}

/// Says which files of the earlier export were not deleted.
fn print_spared(changes: &Changes) {
    if changes.kept_sources > 0 {
        let files = counted(changes.kept_sources as u64, "source file");
        let text = format!("the folder still holds {files} that an earlier export copied");
        terminal::print_message("note", &text);
    }
    if let Some(first) = changes.edited.first() {
        let files = counted(changes.edited.len() as u64, "edited file");
        let text = format!("left {files} of the earlier export in place, such as {first}");
        terminal::print_message("note", &text);
    }
    if let Some(folder) = &changes.set_aside {
        let text = format!(
            "files of the earlier export that may have been edited were moved to {}; delete that \
             folder if you do not need them",
            folder.display()
        );
        terminal::print_message("note", &text);
    }
}

fn closing_lines(
    text: &mut String,
    manifest: &Manifest,
    out: &Path,
    changes: &Changes,
) -> fmt::Result {
    let dispatches = &manifest.dispatches;
    for dispatch in dispatches.iter().take(SHOWN_DISPATCHES) {
        writeln!(text, "{}", crate::document::printable(&describe(manifest.format, dispatch)))?;
    }
    if dispatches.len() > SHOWN_DISPATCHES {
        writeln!(text, "and {} more", dispatches.len() - SHOWN_DISPATCHES)?;
    }
    let files = count_files(dispatches) as u64 + 1;
    let (dispatches, files) =
        (counted(dispatches.len() as u64, "dispatch"), counted(files, "file"));
    // Whoever passes an export on should know that it holds source code.
    let sources = match manifest.dispatches.iter().map(|d| d.sources.len()).sum() {
        0 => String::new(),
        copies => format!(", {copies} of them copied source code"),
    };
    let replaced = match changes.kept_files as u64 {
        _ if changes.replaced_other_capture => ", in place of another capture's export".into(),
        0 => String::new(),
        kept => format!(", beside {} of this capture", counted(kept, "earlier file")),
    };
    write!(text, "Wrote {dispatches} ({files}{sources}) to {}{replaced}. ", out.display())?;

    let losses = manifest.all_diagnostics().filter(|d| d.severity == Severity::Loss);
    match Vec::from_iter(losses.map(|d| d.code).collect::<BTreeSet<_>>()).join(", ") {
        none if none.is_empty()
            && manifest.all_diagnostics().any(|d| d.is(Code::EnginesMissing)) =>
        {
            writeln!(text, "Not every dispatch has all shader engines (engines-missing).")
        }
        none if none.is_empty() && manifest.diagnostics.iter().any(|d| d.is(Code::NotExported)) => {
            writeln!(text, "No trace was lost, but this format leaves out other measurements.")
        }
        none if none.is_empty() => writeln!(text, "Nothing was lost."),
        codes => {
            writeln!(text, "Data was lost or unmatched ({codes}); manifest.json has the details.")
        }
    }
}

fn describe(format: Format, dispatch: &ExportedDispatch) -> String {
    let ExportedDispatch { directory, process, agent, gpu, instructions, stitched, .. } = dispatch;
    let place = match format {
        Format::Viewer => directory.clone(),
        Format::Perfetto | Format::Rgp => dispatch.files.concat(),
        Format::Parquet => {
            let label = dispatch.label.as_deref().unwrap_or_default();
            format!("{label}, process {process}, agent {agent}, dispatch {}", dispatch.dispatch)
        }
    };
    let kernels = match &dispatch.kernels[..] {
        [] => "unnamed kernel".into(),
        [only] => short_name(only),
        [first, rest @ ..] => format!("{} and {} more", short_name(first), rest.len()),
    };
    let matched = match (*stitched, *instructions) {
        (_, 0) => String::new(),
        (0, _) => ", none matched to code".into(),
        (some, all) if some == all => ", all matched to code".into(),
        // Rounded down, so that it never says 100%.
        (some, all) => format!(", {}% matched to code", (some * 1000 / all) as f64 / 10.0),
    };
    let (waves, instructions) =
        (counted(dispatch.waves, "wave"), counted(*instructions, "instruction"));
    let samples = counted(dispatch.samples, "PC sample");
    let samples = if dispatch.samples > 0 { format!(", {samples}") } else { String::new() };
    format!("{place}: {kernels} on {gpu}, {waves}, {instructions}{matched}{samples}")
}
