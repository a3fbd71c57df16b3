//! `sqtt report`, and what the page of `sqtt diff` shares with it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::{ReadingArgs, SelectionArgs, SourceArgs};
use super::{interruption, terminal};
use crate::analysis::wording::number;
use crate::diagnostic::{Diagnostic, counted};
use crate::error::{Error, Result};
use crate::export::html::{DetailChoice, HtmlOptions, WrittenPage, html_report};
use crate::pipeline::{Capture, Selection};

const MEGABYTE: f64 = 1e6;

/// Write one HTML file with the explanation, a timeline and the listing, to open anywhere
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A capture's folder or files, or the ui_output_* directories of an export
    #[arg(required = true, value_name = "CAPTURE")]
    paths: Vec<PathBuf>,

    /// The file to write, or - for stdout. Only an unedited page of sqtt is replaced
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,

    #[command(flatten)]
    page: PageArgs,

    #[command(flatten)]
    reading: ReadingArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

/// What goes into an HTML page.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "HTML page")]
pub(super) struct PageArgs {
    /// Keep the page within this size, by giving only the totals of some waves
    #[arg(long, value_name = "MB", default_value = "20", value_parser = megabytes)]
    max_size: u64,

    /// Keep single instructions only for this shader engine, or for those of its waves that run
    /// within these cycles of the timeline (repeatable) [default: from the first, as many as fit]
    #[arg(long, value_name = "SE[:FROM-TO]")]
    detail: Vec<DetailChoice>,

    #[command(flatten)]
    sources: SourceArgs,
}

fn megabytes(text: &str) -> Result<u64, &'static str> {
    let size = text.parse().ok().filter(|&size: &f64| size >= 0.0);
    size.map(|size| (size * MEGABYTE) as u64).ok_or("write a number of megabytes, such as 2.5")
}

impl PageArgs {
    /// From now on, an interruption leaves nothing of the page at `path` behind.
    pub fn start(&self, path: &Path) -> Result<HtmlOptions> {
        interruption::discard_unfinished_output().map_err(Error::writing(path))?;
        Ok(HtmlOptions {
            max_size: self.max_size,
            detail: self.detail.clone(),
            no_sources: self.sources.no_sources,
            sources: self.sources.sources.clone(),
            source_map: self.sources.source_map.clone(),
        })
    }

    /// Says on stderr what the page holds and lacks, since stdout may be the page or an answer.
    pub fn announce(&self, written: WrittenPage, path: &Path) {
        let WrittenPage { bytes, waves, waves_in_detail, sources, sources_missing, .. } = written;
        let lacking = [
            (written.comparisons_left_out, "comparison"),
            (written.dispatches_left_out, "dispatch"),
        ];
        let lacking =
            lacking.into_iter().filter(|kind| kind.0 > 0).map(|(n, noun)| counted(n, noun));
        if let Some(lacking) = lacking.reduce(|first, second| format!("{first} and {second}")) {
            let text = format!(
                "to keep its size, the page gives only the elapsed time of {lacking}; --dispatch, \
                 --kernel and --max-size choose"
            );
            terminal::print_message("note", &text);
        }
        if waves_in_detail < waves {
            let (kept, all) = (number(waves_in_detail), counted(waves, "wave"));
            let text = format!(
                "the timeline has single instructions for {kept} of {all}, and totals for the \
                 rest; --detail and --max-size choose"
            );
            terminal::print_message("note", &text);
        }
        if sources_missing > 0 && !self.sources.no_sources {
            let files = counted(sources_missing, "source file");
            let text =
                format!("the page lacks the text of {files}; name the folder with --sources DIR");
            terminal::print_message("note", &text);
        }
        if written.sources_changed > 0 {
            let files = counted(written.sources_changed, "source file");
            let text = format!("the page marks {files} as changed, or newer than the capture");
            terminal::print_message("warning", &text);
        }
        if let Some(earlier) = written.set_aside {
            let text = format!(
                "no checksum tells whether the earlier page was edited, so it is kept as {}",
                earlier.display()
            );
            terminal::print_message("note", &text);
        }
        if bytes > self.max_size {
            let text = "the totals alone exceed --max-size; --dispatch and --kernel select less";
            terminal::print_message("warning", text);
        }
        // Whoever passes a page on should know that it holds source code.
        let sources = match sources {
            0 => String::new(),
            count => format!(", with the text of {}", counted(count, "source file")),
        };
        let size = (bytes as f64 / MEGABYTE).max(0.1);
        terminal::print_message("", &format!("Wrote {} ({size:.1} MB{sources}).", path.display()));
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let capture = Capture::open(&args.paths, &args.reading.options())?;
    write(&args, &capture, &args.selection.selection())?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn write(
    args: &Args,
    capture: &Capture,
    selection: &Selection,
) -> Result<Vec<Diagnostic>> {
    let options = args.page.start(&args.output)?;
    let mut written = html_report(capture, selection, &args.output, &options)?;
    let diagnostics = std::mem::take(&mut written.diagnostics);
    terminal::print_diagnostics(&diagnostics);
    args.page.announce(written, &args.output);
    Ok(diagnostics)
}
