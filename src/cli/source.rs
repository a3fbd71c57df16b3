//! A capture that stays open for any number of calls.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::args::{ReadingArgs, SelectionArgs};
use super::call::{Call, Failure, Outcome, silently};
use super::terminal;
use super::words::{Named, is_among};
use crate::diagnostic::Diagnostic;
use crate::error::Error;
use crate::pipeline::{Capture, DispatchNames, Selection};
use crate::tables::{Rows, Table};

/// An open capture and a selection of its dispatches. [`Call::open`] makes one.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) capture: Arc<Capture>,
    pub(super) selection: Selection,
    /// What it was opened with. Follow-up commands in an answer's text repeat it.
    pub(super) arguments: Arc<(Vec<OsString>, Vec<Named>)>,
    pub(super) threads: usize,
}

/// A dispatch's process, agent and id.
pub type Identity = (String, u64, u64);

impl Source {
    /// How many threads it was opened for.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// A command that reads this capture.
    pub fn call(&self, command: &str, options: &[Named]) -> Result<Call, Failure> {
        let is_shared =
            |option: &&Named| is_among::<ReadingArgs>(option) || is_among::<SelectionArgs>(option);
        if let Some((name, _)) = options.iter().find(is_shared) {
            let reason = format!("give `{name}` when the capture is opened");
            return Err(Error::InvalidOption(reason).into());
        }
        let (paths, shared) = &*self.arguments;
        Ok(Call::new(command, paths, &[shared, options].concat())?.reading([Some(self), None]))
    }

    /// Each selected dispatch, alone.
    pub fn dispatches(&self) -> Outcome<Vec<(Identity, Self)>> {
        silently(|| {
            let all = self.capture.select(&self.selection)?;
            let names =
                DispatchNames::of(self.capture.dispatches().map(|d| (d.process(), d.agent())));
            let alone = all.iter().map(|dispatch| {
                let (process, agent, id) = (dispatch.process(), dispatch.agent(), dispatch.id());
                let selection = names.qualify(process, agent).narrow(self.selection.clone(), id);
                ((process.to_owned(), agent, id), Self { selection, ..self.clone() })
            });
            Ok(alone.collect())
        })
    }

    /// The kernels' symbols and the GPU of the first selected dispatch.
    pub fn kernels_and_gpu(&self) -> Outcome<(Vec<String>, Option<String>)> {
        silently(|| {
            let first = self.capture.select(&self.selection)?.first().map(|d| d.trace());
            let trace = first.transpose()?;
            let names = trace.iter().flat_map(|trace| trace.kernel_names()).map(String::from);
            Ok((names.collect(), trace.as_ref().and_then(|t| t.gpu()).map(|gpu| gpu.to_string())))
        })
    }

    /// Streams a table of the selected dispatches, and returns their diagnostics.
    pub fn table(
        &self,
        table: Table,
        label: Option<&str>,
        visit: &mut (dyn FnMut(Rows) -> ControlFlow<()> + Send),
    ) -> Outcome<Vec<Diagnostic>> {
        silently(|| {
            let label = label.map_or_else(|| self.capture.label(), String::from);
            let diagnostics = self.capture.table(table, &self.selection, &label, visit)?;
            let diagnostics = diagnostics.ok_or(Error::Cancelled)?;
            terminal::print_diagnostics(&diagnostics);
            Ok(diagnostics)
        })
    }
}
