//! `sqtt list`.

use std::process::ExitCode;

use super::args::{CaptureArgs, SelectionArgs};
use super::output::{FormatArgs, Forms, Rendered};
use crate::analysis::list::List;
use crate::pipeline::{Capture, Selection};

/// List a capture's dispatches, with their kernels, waves and problems
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    format: FormatArgs,

    #[command(flatten)]
    pub capture: CaptureArgs,

    #[command(flatten)]
    pub selection: SelectionArgs,
}

pub(super) fn run(Args { format, capture, selection }: Args) -> anyhow::Result<ExitCode> {
    Ok(format.print(&answer(&capture.open()?, &selection.selection(), format.forms())?)?)
}

pub(super) fn answer(
    capture: &Capture,
    selection: &Selection,
    forms: Forms,
) -> anyhow::Result<Rendered> {
    let list = capture.list(selection)?;
    if forms != Forms::Json {
        let of_rows = list.dispatches.iter().flat_map(|row| &row.diagnostics);
        super::terminal::print_diagnostics(list.diagnostics.iter().chain(of_rows));
    }
    Ok(forms.render(list, List::document, |list| list)?)
}
