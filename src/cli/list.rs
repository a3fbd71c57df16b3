//! `sqtt list`.

use std::process::ExitCode;

use super::args::{CaptureArgs, SelectionArgs};
use super::output::FormatArgs;

/// List a capture's dispatches, with their kernels, waves and problems
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    format: FormatArgs,

    #[command(flatten)]
    capture: CaptureArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

pub(super) fn run(Args { format, capture, selection }: Args) -> anyhow::Result<ExitCode> {
    let list = capture.open()?.list(&selection.selection())?;
    if !format.is_json() {
        let of_rows = list.dispatches.iter().flat_map(|row| &row.diagnostics);
        super::terminal::print_diagnostics(list.diagnostics.iter().chain(of_rows));
    }
    Ok(format.print(list, crate::analysis::list::List::document, |list| list)?)
}
