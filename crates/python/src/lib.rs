//! `sqtt._native`: the commands of `sqtt::cli` as Python calls. `sqtt/_native.pyi` describes each.
//!
//! It only converts. Options arrive as text and answers leave as JSON, so nothing here grows with
//! the list of analyses.

#![cfg(feature = "extension")]

mod arrow;
mod messages;
mod stream;
mod worker;

use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};
use sqtt::cli::{self, Call, Failure, Identity, Named};
use sqtt::tables::Table;

use messages::raise;

#[pyclass(frozen, module = "sqtt._native")]
struct Reply(cli::Reply);

#[pymethods]
impl Reply {
    #[getter]
    fn json(&self) -> &str {
        &self.0.json
    }

    #[getter]
    fn text(&self) -> &str {
        &self.0.text
    }

    #[getter]
    fn markdown(&self) -> &str {
        &self.0.markdown
    }

    #[getter]
    fn passed(&self) -> bool {
        !self.0.failed_check
    }

    fn checked(&self, max_regression: f64) -> PyResult<Self> {
        self.0.checked(max_regression).map(Self).map_err(raise)
    }
}

#[pyclass(frozen, module = "sqtt._native")]
struct Source(cli::Source);

#[pymethods]
impl Source {
    #[new]
    fn new(paths: Vec<OsString>, options: Vec<Named>) -> PyResult<Self> {
        let call = Call::new("list", &paths, &options).map_err(raise)?;
        worker::run(call.threads(), || call.open()).map(Self)
    }

    fn dispatches(&self) -> PyResult<Vec<(Identity, Self)>> {
        let source = self.0.clone();
        let all = worker::run(source.threads(), move || source.dispatches())?;
        Ok(all.into_iter().map(|(identity, alone)| (identity, Self(alone))).collect())
    }

    fn kernels_and_gpu(&self) -> PyResult<(Vec<String>, Option<String>)> {
        let source = self.0.clone();
        worker::run(source.threads(), move || source.kernels_and_gpu())
    }

    fn call(&self, command: &str, options: Vec<Named>) -> PyResult<Reply> {
        reply(self.0.call(command, &options))
    }

    fn stream<'py>(
        &self,
        name: &str,
        label: Option<String>,
        on_end: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let py = on_end.py();
        let rows =
            stream::TableStream::start(self.0.clone(), table(name)?, label, on_end.unbind())?;
        PyCapsule::new_with_value(py, arrow::Stream::new(rows), c"arrow_array_stream")
    }
}

fn reply(call: Result<Call, Failure>) -> PyResult<Reply> {
    let call = call.map_err(raise)?;
    worker::run(call.threads(), || call.run()).map(Reply)
}

fn table(name: &str) -> PyResult<Table> {
    Table::named(name).ok_or_else(|| {
        let all = Table::ALL.map(Table::name).join(", ");
        raise(sqtt::Error::InvalidOption(format!("there is no table `{name}`, only {all}")).into())
    })
}

#[pyfunction]
fn columns(name: &str) -> PyResult<Vec<&'static str>> {
    Ok(table(name)?.fields().iter().map(|field| field.name).collect())
}

#[pyfunction]
fn schema<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, arrow::Schema::of(&table(name)?.fields()), c"arrow_schema")
}

type Side<'py> = (OsString, Option<Bound<'py, Source>>);

#[pyfunction]
fn diff(before: Side<'_>, after: Side<'_>, options: Vec<Named>) -> PyResult<Reply> {
    let sources = [before.1.as_ref(), after.1.as_ref()].map(|open| open.map(|open| &open.get().0));
    reply(Call::diff([before.0.clone(), after.0.clone()], sources, &options))
}

#[pyfunction]
fn disassemble(file: OsString, options: Vec<Named>) -> PyResult<Reply> {
    reply(Call::new("disasm", &[file], &options))
}

#[pyfunction]
fn words(command: &str, operands: Vec<OsString>, options: Vec<Named>) -> PyResult<Vec<OsString>> {
    Ok(Call::new(command, &operands, &options).map_err(raise)?.words().into())
}

#[pyfunction(name = "main")]
fn run_program(words: Vec<OsString>, own_command: Vec<OsString>) -> (u8, Vec<String>) {
    cli::main_in_interpreter(&words, own_command)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Reply, Source, columns, diff, disassemble, run_program, schema, words};

    use super::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        if cfg!(unix) {
            let hook = [("before", wrap_pyfunction!(worker::wait_for_calls, module)?)];
            let (os, hook) = (module.py().import("os")?, hook.into_py_dict(module.py())?);
            os.call_method("register_at_fork", (), Some(&hook))?;
        }
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
