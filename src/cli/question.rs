//! The arguments and the output that all analysis commands share.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use super::args::{ReadingArgs, SelectionArgs};
use super::page::{DIM, Page};
use super::terminal;
use crate::diagnostic::{Diagnostic, counted};
use crate::error::Result;
use crate::pipeline::{Answer, Coverage, Input, Report, Selection};

/// Without `--all`, only this many dispatches are shown.
const SHOWN_DISPATCHES: usize = 3;

/// How much to print, and in what form.
#[derive(Debug, clap::Args)]
pub(super) struct OutputArgs {
    /// Print JSON, as described in schemas/
    #[arg(long)]
    pub json: bool,

    /// Show this many of the costliest entries
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Leave nothing out
    #[arg(long, conflicts_with = "top")]
    pub all: bool,
}

impl OutputArgs {
    /// How many entries to keep. JSON has all, unless the user says otherwise.
    pub fn most(&self, usual: usize) -> usize {
        self.top.unwrap_or(if self.all || self.json { usize::MAX } else { usual })
    }

    /// Prints the diagnostics to stderr, and the answer to stdout.
    pub fn print<'a>(
        &self,
        json: &impl Serialize,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
        text: impl FnOnce(&mut Page),
    ) -> io::Result<ExitCode> {
        terminal::print_diagnostics(diagnostics);
        if self.json {
            let mut out = BufWriter::new(io::stdout().lock());
            serde_json::to_writer_pretty(&mut out, json)?;
            out.write_all(b"\n")?;
            out.flush()?;
        } else {
            let mut page = Page::default();
            text(&mut page);
            page.print()?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Prints a report as one section for each of the dispatches that took longest. `weight` ranks those
    /// without an elapsed time.
    pub fn print_sections<T: Serialize, W: Ord>(
        &self,
        report: &Report<T>,
        weight: impl Fn(&T) -> W,
        section: impl Fn(&mut Page, &Answer<T>),
    ) -> io::Result<ExitCode> {
        self.print(report, report.all_diagnostics(), |page| {
            let mut shown: Vec<_> = report.dispatches.iter().collect();
            shown.sort_by_key(|answer| {
                std::cmp::Reverse((answer.coverage.elapsed_cycles, weight(&answer.found)))
            });
            shown.truncate(if self.all { usize::MAX } else { SHOWN_DISPATCHES });
            for answer in &shown {
                page.dispatch_heading(&answer.coverage);
                section(page, answer);
            }
            if let more @ 1.. = report.dispatches.len() - shown.len() {
                let more = counted(more as u64, "shorter dispatch");
                page.gap().styled(DIM, &format!("Left out: {more} (--dispatch N, --all)."));
            }
        })
    }
}

/// Names a capture, and says how to read it and what to print.
#[derive(Debug, clap::Args)]
pub(super) struct QuestionArgs {
    /// A capture's folder or files, or the ui_output_* directories of an export
    #[arg(required = true, value_name = "CAPTURE")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    pub output: OutputArgs,

    #[command(flatten)]
    reading: ReadingArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

impl QuestionArgs {
    pub fn open(&self) -> Result<Input> {
        Input::open(&self.paths, &self.reading.options(), self.selection.selection())
    }

    /// The arguments that make another command read the same, or only `dispatch` of it.
    pub fn repeated(&self, dispatch: Option<&Coverage>) -> String {
        let (options, selection) = (self.reading.options(), self.selection.selection());
        let path = |path: &PathBuf| quoted(&path.to_string_lossy());
        let mut words: Vec<String> = self.paths.iter().map(path).collect();
        words.extend(options.code.iter().map(|code| format!("--code {}", path(code))));
        words.extend(options.gpu.map(|gpu| format!("--gpu {gpu}")));
        words.extend(options.assume_trace.then(|| "--assume-trace".into()));
        if let Some(raw) = options.raw_buffer {
            words.push(format!(
                "--raw-buffer --engines {} --target-cu {}",
                raw.engines, raw.target_cu
            ));
            words.extend(raw.buffer_size.map(|size| format!("--buffer-size {size}")));
        }
        let selection = dispatch.map_or(selection.clone(), |only| only.narrowing(selection));
        words.extend(selection_flags(&selection));
        words.join(" ")
    }
}

/// The flags that make a selection.
pub(super) fn selection_flags(selection: &Selection) -> Vec<String> {
    let Selection { dispatches, kernel, process, agent } = selection;
    let mut flags =
        Vec::from_iter(process.iter().map(|name| format!("--process {}", quoted(name))));
    flags.extend(agent.map(|agent| format!("--agent {agent}")));
    flags.extend(dispatches.iter().map(|id| format!("--dispatch {id}")));
    flags.extend(kernel.iter().map(|pattern| format!("--kernel {}", quoted(pattern))));
    flags
}

/// A word as a POSIX shell must be given it.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-+=:,@".contains(c));
    if is_plain && !word.is_empty() {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
