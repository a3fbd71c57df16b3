//! The commands that run one analysis, such as `sqtt summary`.

use std::any::TypeId;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use super::args::{ReadingArgs, SelectionArgs};
use super::output::{self, Forms, OutputArgs, Rendered};
use super::{json_report, terminal};
use crate::analysis::describe::quoted;
use crate::analysis::explain::{CAUSES, Cause};
use crate::analysis::registry::RunsAnalyses;
use crate::analysis::{Analysis, Answer, Describe, Report, View};
use crate::document::Document;
use crate::pipeline::{Capture, Selection, Trace};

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

/// A command whose analysis no longer shows in its type.
pub(super) struct Question {
    args: Args,
    answer: Box<Answering>,
}

type Answering = dyn FnMut(&Capture, &View, Forms) -> anyhow::Result<Rendered>;

impl RunsAnalyses for Args {
    type Output = Question;

    fn run<A, Json>(self, mut analysis: A) -> Question
    where
        A: Analysis<Answer: Describe + Serialize> + 'static,
        Json: Serialize + From<Report<A::Answer>> + 'static,
    {
        let answer = move |capture: &Capture, view: &View, forms: Forms| {
            analysis.fit_to(&View { all: view.all || forms != Forms::Document, ..view.clone() });
            let is_report = TypeId::of::<Json>() == TypeId::of::<Report<A::Answer>>();
            if forms == Forms::Json && is_report && A::CHECK.is_none() {
                let answer = |trace: &Trace<'_>, json: &mut dyn Write| {
                    let answer = trace.analyse(&analysis)?;
                    Ok(output::write_json(json, &answer).map(|()| answer.coverage.diagnostics))
                };
                json_report::print(capture, &view.selection, A::TAKES, &answer)?;
                return Ok(Rendered::default());
            }
            let report = if view.all || forms != Forms::Document || A::Answer::NEEDS_EVERY_LAUNCH {
                let report = capture.analyse(&analysis, &view.selection)?;
                terminal::print_diagnostics(report.all_diagnostics());
                report
            } else {
                let (medians, diagnostics) = capture.analyse_medians(&analysis, &view.selection)?;
                terminal::print_diagnostics(&diagnostics);
                medians
            };
            analysis.fit_to(view);
            let document = |whole: &Report<A::Answer>| {
                abridged(&analysis, whole).as_ref().unwrap_or(whole).document(view)
            };
            Ok(forms.render(report, document, Json::from)?)
        };
        Question { args: self, answer: Box::new(answer) }
    }
}

fn abridged<A: Analysis>(analysis: &A, whole: &Report<A::Answer>) -> Option<Report<A::Answer>> {
    let mut dispatches = Vec::new();
    for Answer { coverage, found } in &whole.dispatches {
        dispatches.push(Answer { found: analysis.abridged(found)?, coverage: coverage.clone() });
    }
    let (schema_version, diagnostics) = (whole.schema_version, whole.diagnostics.clone());
    Some(Report { schema_version, dispatches, diagnostics })
}

impl Question {
    pub fn print(mut self) -> anyhow::Result<ExitCode> {
        let Args { paths, output, reading, selection } = &self.args;
        let (capture, forms) = (Capture::open(paths, &reading.options())?, output.format.forms());
        let rendered = self.answer(&capture, selection.selection(), forms)?;
        Ok(self.args.output.format.print(&rendered)?)
    }

    pub fn answer(
        &mut self,
        capture: &Capture,
        selection: Selection,
        forms: Forms,
    ) -> anyhow::Result<Rendered> {
        let view = View { arguments: self.args.repeated(), selection, ..self.args.output.view() };
        (self.answer)(capture, &view, forms)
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
        let format = &self.output.format;
        Ok(format.print(&format.forms().render(cause, document, |cause| cause)?)?)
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
