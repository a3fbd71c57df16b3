//! The commands as calls that print nothing, for the Python module.
//!
//! A call is parsed and answered by the command's own code, so the two cannot differ.

use std::ffi::OsString;
use std::sync::Arc;

use super::args::ReadingArgs;
use super::output::{Forms, Rendered};
use super::source::Source;
use super::terminal::{self, Message, Shown};
use super::words::{self, Named, is_among};
use super::{Cli, Command, diff, disasm, export, list, report};
use crate::analysis::View;
use crate::analysis::diff::Diff;
use crate::diagnostic::Diagnostic;
use crate::document::printable;
use crate::error::Error;

/// A command line that the program accepts.
#[derive(Debug)]
pub struct Call {
    cli: Cli,
    words: Vec<OsString>,
    arguments: (Vec<OsString>, Vec<Named>),
    /// The captures that its first two operands stand for, if they are open already.
    sources: [Option<Source>; 2],
}

/// All that a command prints, but for its warnings.
#[derive(Debug, Default)]
pub struct Reply {
    /// What `--json` prints.
    pub json: String,
    /// What it prints by default.
    pub text: String,
    /// What `--format markdown` prints, if it has that.
    pub markdown: String,
    /// Whether a check that was asked for did not pass.
    pub failed_check: bool,
    comparison: Option<(Diff, View)>,
}

/// Why a call failed.
#[derive(Debug)]
pub struct Failure {
    /// Where the fault lies: `usage`, `input`, `output` or `other`.
    pub kind: &'static str,
    /// What the command prints.
    pub message: String,
    /// What was wrong with each file that was tried.
    pub diagnostics: Vec<Diagnostic>,
}

/// A result, and the warnings that the command would print with it.
pub type Outcome<T> = Result<(T, Vec<Message>), Failure>;

impl Call {
    /// Fails as the program would on bad usage.
    pub fn new(command: &str, operands: &[OsString], options: &[Named]) -> Result<Self, Failure> {
        let (words, cli) = words::parse(command, operands, options)?;
        Ok(Self { cli, words, arguments: (operands.into(), options.into()), sources: [None, None] })
    }

    /// `sqtt diff` of two paths, each of which may be open already.
    pub fn diff(
        paths: [OsString; 2],
        sources: [Option<&Source>; 2],
        options: &[Named],
    ) -> Result<Self, Failure> {
        let is_too_late = |option: &&Named| match option.0.as_str() {
            "code_before" => sources[0].is_some(),
            "code_after" => sources[1].is_some(),
            _ => is_among::<ReadingArgs>(option) && sources.iter().all(Option::is_some),
        };
        if let Some((name, _)) = options.iter().find(is_too_late) {
            let reason = format!("`{name}` cannot change a capture that is open; open it anew");
            return Err(Error::InvalidOption(reason).into());
        }
        Ok(Self::new("diff", &paths, options)?.reading(sources))
    }

    pub(super) fn reading(self, sources: [Option<&Source>; 2]) -> Self {
        Self { sources: sources.map(Option::<&Source>::cloned), ..self }
    }

    /// The words after the program's name.
    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    /// How many threads it asks for, or else the captures that it reads.
    pub fn threads(&self) -> usize {
        let of_sources = self.sources.iter().flatten().map(Source::threads).min();
        of_sources.filter(|_| self.cli.jobs.is_none()).unwrap_or_else(|| self.cli.threads())
    }

    /// Opens the capture of a `list` command, which takes only the options that all commands share.
    pub fn open(self) -> Outcome<Source> {
        let threads = self.threads();
        silently(|| {
            let Command::List(args) = self.cli.command else {
                anyhow::bail!("it opens no capture")
            };
            let (capture, selection) = (args.capture.open()?.into(), args.selection.selection());
            Ok(Source { capture, selection, arguments: Arc::new(self.arguments), threads })
        })
    }

    /// Runs it on the current rayon pool.
    pub fn run(self) -> Outcome<Reply> {
        let (mut reply, mut messages) = silently(|| answer(self.cli.command, self.sources))?;
        let said = messages.extract_if(.., |message| message.label != terminal::WARNING);
        reply.text.insert_str(0, &String::from_iter(said.map(|message| format!("{message}\n"))));
        Ok((reply, messages))
    }
}

fn answer(command: Command, sources: [Option<Source>; 2]) -> anyhow::Result<Reply> {
    Ok(match (command, &sources[0]) {
        (Command::Analysis(command), Some(Source { capture, selection, .. })) => {
            command.run().answer(capture, selection.clone(), Forms::Both)?.into()
        }
        (Command::List(_), Some(Source { capture, selection, .. })) => {
            list::answer(capture, selection, Forms::Both)?.into()
        }
        (Command::Export(args), Some(Source { capture, selection, .. })) => {
            let (manifest, text) = export::write(&args, capture, selection.clone(), ())?;
            let (json, failed_check) = (serde_json::to_string(&manifest)?, args.fails(&manifest));
            Reply { json, text, failed_check, ..Reply::default() }
        }
        (Command::Report(args), Some(Source { capture, selection, .. })) => {
            let diagnostics = report::write(&args, capture, selection)?;
            let json = format!(r#"{{"diagnostics": {}}}"#, serde_json::to_string(&diagnostics)?);
            Reply { json, ..Reply::default() }
        }
        (Command::Disasm(args), _) => {
            let (mut text, mut rows) = (Vec::new(), Vec::new());
            let diagnostics = disasm::write(&args, Some(&mut text), Some(&mut rows))?;
            let (rows, diagnostics) =
                (String::from_utf8(rows)?, serde_json::to_string(&diagnostics)?);
            let json = format!(r#"{{"instructions": {rows}, "diagnostics": {diagnostics}}}"#);
            Reply { json, text: String::from_utf8(text)?, ..Reply::default() }
        }
        (Command::Diff(args), _) => {
            Reply::of_comparison(diff::compare(&args, sources)?, args.output.view())?
        }
        _ => anyhow::bail!("this command runs only as a program"),
    })
}

/// Runs `work`, and keeps the messages that it would print.
pub(super) fn silently<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Outcome<T> {
    let (result, messages) = terminal::keeping(Shown::Never, work);
    Ok((result?, messages))
}

impl Reply {
    fn of_comparison(diff: Diff, view: View) -> anyhow::Result<Self> {
        let rendered = diff::render(&diff, &view, Forms::Both)?;
        let failed_check = !diff.regressions.is_empty() || !diff.is_decided();
        Ok(Self { failed_check, comparison: Some((diff, view)), ..rendered.into() })
    }

    /// The reply of `diff`, had it been given `--max-regression`.
    pub fn checked(&self, percent: f64) -> Result<Self, Failure> {
        let usage = |reason: &str| Error::InvalidOption(reason.into());
        let (diff, view) = self.comparison.as_ref().ok_or_else(|| usage("it is no comparison"))?;
        let percent = diff::percentage(&percent.to_string()).map_err(usage)?;
        Ok(Self::of_comparison(diff.clone().checked(percent), view.clone())?)
    }
}

impl From<Rendered> for Reply {
    fn from(Rendered { document, json }: Rendered) -> Self {
        let (text, markdown) = (document.to_string(), document.to_markdown());
        Self { json, text, markdown, ..Self::default() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        anyhow::Error::from(error).into()
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let (kind, diagnostics) = match error.downcast_ref() {
            Some(Error::InvalidOption(_)) => ("usage", Vec::new()),
            Some(Error::NothingToDecode { diagnostics, .. }) => ("input", diagnostics.clone()),
            Some(Error::Read { .. } | Error::InvalidInput { .. }) => ("input", Vec::new()),
            Some(
                Error::Write { .. }
                | Error::ForeignOutput { .. }
                | Error::EditedOutput { .. }
                | Error::OtherCapture { .. },
            ) => ("output", Vec::new()),
            _ => ("other", Vec::new()),
        };
        let ((), causes) =
            terminal::keeping(Shown::Never, || terminal::print_with_notes(&diagnostics));
        let mut message = printable(&format!("{error:#}"));
        message.extend(causes.iter().map(|cause| format!("\n{cause}")));
        Self { kind, message, diagnostics }
    }
}
