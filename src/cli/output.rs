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

/// The forms in which an answer is wanted. The program prints one, and a call returns both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Forms {
    Document,
    Json,
    Both,
}

/// An answer in the forms that were wanted. JSON alone is not kept: it can take hundreds of
/// megabytes, and is printed as it is made.
#[derive(Debug, Default)]
pub(super) struct Rendered {
    pub document: Document,
    pub json: String,
}

impl Forms {
    pub fn render<T, Json: Serialize>(
        self,
        answer: T,
        document: impl FnOnce(&T) -> Document,
        json: impl FnOnce(T) -> Json,
    ) -> io::Result<Rendered> {
        let mut rendered = Rendered::default();
        if self != Self::Json {
            rendered.document = document(&answer);
        }
        if self != Self::Document {
            let (mut stdout, mut kept) = (io::stdout(), Vec::new());
            write_json(if self == Self::Json { &mut stdout } else { &mut kept }, &json(answer))?;
            rendered.json = String::from_utf8(kept).map_err(io::Error::other)?;
        }
        Ok(rendered)
    }
}

pub(super) fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, value)?;
    out.flush()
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
    pub fn forms(&self) -> Forms {
        if self.json || self.format == Format::Json { Forms::Json } else { Forms::Document }
    }

    pub fn print(&self, Rendered { document, .. }: &Rendered) -> io::Result<ExitCode> {
        if self.forms() == Forms::Json {
            writeln!(io::stdout())?;
        } else {
            let render =
                if self.format == Format::Text { Document::to_ansi } else { Document::to_markdown };
            anstream::stdout().lock().write_all(render(document).as_bytes())?;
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
    #[arg(long, value_name = "N", overrides_with_all = ["top", "all"])]
    top: Option<usize>,

    /// Leave nothing out. Of --top and --all, the later one counts
    #[arg(long, overrides_with_all = ["top", "all"])]
    all: bool,
}

impl OutputArgs {
    /// How much the document shows. JSON has all entries, unless `top` says otherwise.
    pub fn view(&self) -> View {
        View { top: self.top, all: self.all, ..View::default() }
    }
}
