//! A table's rows on their way from a worker to a reader of Arrow.

use std::ops::ControlFlow;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use sqtt::Diagnostic;
use sqtt::cli::{Outcome, Source};
use sqtt::tables::{Field, Rows, Table};

use crate::messages::{deliver, json, raise};
use crate::worker::Worker;

enum Part {
    Rows(Rows),
    End(Outcome<Vec<Diagnostic>>),
}

pub struct TableStream {
    pub fields: Vec<Field>,
    /// None after the end.
    worker: Option<Worker<Part>>,
    first: Option<Part>,
    on_end: Py<PyAny>,
}

impl TableStream {
    /// Waits for the first rows, since a reader turns later errors into its own exceptions.
    pub fn start(
        source: Source,
        table: Table,
        label: Option<String>,
        on_end: Py<PyAny>,
    ) -> PyResult<Self> {
        let mut worker = Worker::start(source.threads(), move |parts| {
            let end = source.table(table, label.as_deref(), &mut |rows| match parts
                .send(Part::Rows(rows))
            {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            });
            parts.send(Part::End(end));
        })?;
        let first = match worker.next()? {
            Part::End(Err(failure)) => return Err(raise(failure)),
            part => Some(part),
        };
        Ok(Self { fields: table.fields(), worker: Some(worker), first, on_end })
    }

    /// The next rows, or none at the end.
    pub fn next(&mut self) -> Result<Option<Rows>, String> {
        let message = |py: Python<'_>, error: PyErr| {
            // Making the text would handle a pending signal.
            let text = error.to_string();
            if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                interrupt_again();
            }
            text
        };
        self.try_next().map_err(|error| Python::attach(|py| message(py, error)))
    }

    fn try_next(&mut self) -> PyResult<Option<Rows>> {
        let Some(worker) = &mut self.worker else { return Ok(None) };
        let outcome = match self.first.take().map_or_else(|| worker.next(), Ok)? {
            Part::Rows(rows) => return Ok(Some(rows)),
            Part::End(outcome) => outcome,
        };
        self.worker = None;
        if let Ok((diagnostics, _)) = &outcome {
            Python::attach(|py| self.on_end.call1(py, (json(diagnostics),)).map(drop))?;
        }
        deliver(outcome).map(|_| None)
    }
}

/// Arrow passes on only a message, so Ctrl-C must strike again once Python's code goes on.
#[allow(unsafe_code)] // PyO3 has no safe form of it.
fn interrupt_again() {
    // SAFETY: it takes no arguments, and may be called from any thread.
    unsafe { pyo3::ffi::PyErr_SetInterrupt() }
}
