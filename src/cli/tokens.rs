//! `sqtt tokens`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use super::args::ReadingArgs;
use super::terminal;
use crate::pipeline::{Capture, Selection, Untraced};
use crate::token::Clock;

/// Print a trace's tokens, each with its byte offset and its time in cycles
#[derive(Debug, clap::Args)]
#[command(after_help = "An offset that ends in .5 is the high half of that byte.")]
pub(super) struct Args {
    /// One shader engine's trace, or anything else that holds traces
    file: PathBuf,

    #[command(flatten)]
    reading: ReadingArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let capture = Capture::open(&[&args.file], &args.reading.options())?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut diagnostics = Vec::new();
    let unselected =
        capture.raw()?.for_each_selected(&Selection::default(), Untraced::Skip, |trace, _| {
            diagnostics.extend_from_slice(&trace.diagnostics);
            for engine in &trace.engines {
                let (input, mut clock) = (engine.input, Clock::new(engine.buffer().tokens()));
                let name = crate::document::printable(&input.blob.name);
                writeln!(out, "# {name}: engine {}, {}", input.engine, trace.family())?;
                writeln!(out, "# {:>8}   {:>12}  token", "offset", "time")?;
                for (time, token) in &mut clock {
                    let half = if token.position % 2 == 1 { ".5" } else { "  " };
                    writeln!(
                        out,
                        "{:>10}{half} {time:>12}  {token}",
                        input.file_offset + token.offset()
                    )?;
                }
                diagnostics.extend(clock.reader.diagnostics().into_iter().map(|d| input.locate(d)));
            }
            anyhow::Ok(out.flush()?)
        })?;
    terminal::print_with_notes(diagnostics.iter().chain(&unselected));
    Ok(ExitCode::SUCCESS)
}
