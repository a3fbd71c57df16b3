//! The commands that run one analysis, such as `sqtt summary`.

use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use super::args::{ReadingArgs, SelectionArgs};
use super::output::OutputArgs;
use super::terminal;
use crate::analysis::describe::quoted;
use crate::analysis::explain::{CAUSES, Cause};
use crate::analysis::registry::RunsAnalyses;
use crate::analysis::{Analysis, Describe, Report, View};
use crate::document::Document;
use crate::pipeline::Capture;

/// Names a capture, and says how to read it and what to print.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A capture's folder or files, or the ui_output_* directories of an export
    #[arg(required = true, value_name = "CAPTURE")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    reading: ReadingArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

impl RunsAnalyses for Args {
    type Output = anyhow::Result<ExitCode>;

    fn run<A, Json>(self, mut analysis: A) -> Self::Output
    where
        A: Analysis<Answer: Describe>,
        Json: Serialize + From<Report<A::Answer>>,
    {
        let view = View {
            arguments: self.repeated(),
            selection: self.selection.selection(),
            ..self.output.view()
        };
        analysis.fit_to(&view);
        let report = Capture::open(&self.paths, &self.reading.options())?
            .analyse(&analysis, &view.selection)?;
        terminal::print_diagnostics(report.all_diagnostics());
        Ok(self.output.format.print(report, |report| report.document(&view), Json::from)?)
    }
}

impl Args {
    /// Prints the reference text of the cause with this `id`, which needs no capture.
    pub(super) fn print_cause(&self, id: Option<&str>) -> anyhow::Result<ExitCode> {
        let cause = CAUSES.iter().find(|cause| Some(cause.id) == id);
        let document = |cause: &Option<&Cause>| {
            let mut document = Document::default();
            cause.iter().for_each(|cause| cause.describe(&mut document));
            document
        };
        Ok(self.output.format.print(cause, document, |cause| cause)?)
    }

    /// The shell words that make another command read the same.
    fn repeated(&self) -> Vec<String> {
        let options = self.reading.options();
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
        words
    }
}
