//! Printing an answer as text, Markdown or JSON.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use serde::Serialize;

use crate::analysis::View;
use crate::document::Document;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// For a terminal
    Text,
    /// For pull requests and CI summaries
    Markdown,
    /// As described in schemas/
    Json,
}

/// In what form to print.
#[derive(Debug, clap::Args)]
pub(super) struct FormatArgs {
    /// In what form to print
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Format,

    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl FormatArgs {
    pub fn is_json(&self) -> bool {
        self.json || self.format == Format::Json
    }

    /// Prints what `document` or `json` makes of `answer` to stdout.
    pub fn print<T, Json: Serialize>(
        &self,
        answer: T,
        document: impl FnOnce(&T) -> Document,
        json: impl FnOnce(T) -> Json,
    ) -> io::Result<ExitCode> {
        if self.is_json() {
            let mut out = BufWriter::new(io::stdout().lock());
            serde_json::to_writer_pretty(&mut out, &json(answer))?;
            out.write_all(b"\n")?;
            out.flush()?;
        } else {
            let render =
                if self.format == Format::Text { Document::to_ansi } else { Document::to_markdown };
            anstream::stdout().lock().write_all(render(&document(&answer)).as_bytes())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// How much to print, and in what form.
#[derive(Debug, clap::Args)]
pub(super) struct OutputArgs {
    #[command(flatten)]
    pub format: FormatArgs,

    /// Show this many of the costliest entries
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Leave nothing out
    #[arg(long, conflicts_with = "top")]
    all: bool,
}

impl OutputArgs {
    /// JSON has all entries, unless the user says otherwise.
    pub fn view(&self) -> View {
        View { top: self.top, all: self.all || self.format.is_json(), ..View::default() }
    }
}
