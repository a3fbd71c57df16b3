//! `sqtt diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::{ReadingArgs, SelectionArgs};
use super::output::{Forms, OutputArgs, Rendered};
use super::report::PageArgs;
use super::source::Source;
use super::{CHECK_FAILED, terminal};
use crate::analysis::View;
use crate::analysis::diff::{Diff, Options, Side, outline};
use crate::error::Error;
use crate::export::html::html_outline;

/// Compare two runs by kernel, loop and instruction
#[derive(Debug, clap::Args)]
#[command(group(
    clap::ArgGroup::new("page")
        .args(["max_size", "detail", "sources", "source_map", "no_sources"])
        .multiple(true)
        .requires("html")
))]
pub(super) struct Args {
    /// A capture, an export, or a baseline saved by `sqtt summary --json` (- for stdin)
    before: PathBuf,

    /// The same, after the change
    after: PathBuf,

    /// Exit with 3 if a kernel's elapsed time grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_regression: Option<f64>,

    /// Compare these two kernels although their names and their code differ (repeatable)
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    renamed: Vec<[String; 2]>,

    /// Also write a page that shows the two side by side. Only an earlier page of sqtt is replaced
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    pub output: OutputArgs,

    #[command(flatten)]
    reading: ReadingArgs,

    /// As --code, but for BEFORE alone
    #[arg(long, value_name = "FILE")]
    code_before: Vec<PathBuf>,

    /// As --code, but for AFTER alone
    #[arg(long, value_name = "FILE")]
    code_after: Vec<PathBuf>,

    #[command(flatten)]
    selection: SelectionArgs,

    #[command(flatten)]
    page: PageArgs,
}

pub(super) fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number.filter(|n| n.is_finite() && *n >= 0.0).ok_or("expected a number of 0 or more, such as 5")
}

fn rename(text: &str) -> Result<[String; 2], &'static str> {
    let (old, new) = text.split_once('=').ok_or("write it as old_kernel=new_kernel")?;
    Ok([old.into(), new.into()])
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.html.as_deref() == Some(Path::new("-")) {
        let reason = "--html needs a file, since the comparison itself goes to stdout";
        return Err(Error::InvalidOption(reason.into()).into());
    }
    let (diff, format) = (compare(&args, [None, None])?, &args.output.format);
    let printed =
        render(&diff, &args.output.view(), format.forms()).and_then(|all| format.print(&all));
    // A reader that has seen enough must not turn a failed check into a success.
    Ok(match (&diff.regressions[..], diff.is_decided()) {
        ([], true) => printed?,
        ([], false) => ExitCode::FAILURE,
        _ => CHECK_FAILED.into(),
    })
}

pub(super) fn render(diff: &Diff, view: &View, forms: Forms) -> std::io::Result<Rendered> {
    forms.render(diff, |diff| diff.document(view), |diff| diff)
}

/// Compares the two sides, which may be open already, and writes the page.
pub(super) fn compare(args: &Args, [before, after]: [Option<Source>; 2]) -> anyhow::Result<Diff> {
    let open = |source: Option<Source>, path: &Path, code: &[PathBuf]| {
        if let Some(Source { capture, selection, .. }) = source {
            return Ok(Side::selected(capture, selection));
        }
        let mut options = args.reading.options();
        options.code.splice(..0, code.iter().cloned());
        Side::open(path, &options)
    };
    let before = open(before, &args.before, &args.code_before)?;
    let after = open(after, &args.after, &args.code_after)?;
    let (selection, renames) = (args.selection.selection(), args.renamed.clone());
    let options = Options { selection, max_regression: args.max_regression, renames };
    let (diff, page) = match &args.html {
        Some(path) => html_outline(&before, &after, &options, path, &args.page.start(path)?)
            .map(|(diff, written)| (diff, Some((written, path))))?,
        None => (outline(&before, &after, &options)?, None),
    };
    terminal::print_diagnostics(&diff.diagnostics);
    if let Some((written, path)) = page {
        args.page.announce(written, path);
    }
    Ok(diff)
}
