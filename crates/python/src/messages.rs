//! Failures and warnings, as the classes of `sqtt._errors`.

use pyo3::prelude::*;
use sqtt::Diagnostic;
use sqtt::cli::{Failure, Message, Outcome};

const ERRORS: &str = "sqtt._errors";

pub fn json(diagnostics: &[Diagnostic]) -> String {
    serde_json::to_string(diagnostics).expect("diagnostics are plain data")
}

pub fn raise(Failure { kind, message, diagnostics }: Failure) -> PyErr {
    Python::attach(|py| {
        let arguments = (kind, message, json(&diagnostics));
        let made = py.import(ERRORS).and_then(|errors| errors.call_method1("failure", arguments));
        made.map_or_else(|error| error, PyErr::from_value)
    })
}

/// A failure that is neither the input's nor the caller's.
pub fn raise_other(message: String) -> PyErr {
    raise(Failure { kind: "other", message, diagnostics: Vec::new() })
}

/// Gives the warnings, any of which the user's filters may turn into an exception.
pub fn deliver<T>(outcome: Outcome<T>) -> PyResult<T> {
    let (result, warnings) = outcome.map_err(raise)?;
    for Message { text, is_loss, .. } in warnings {
        Python::attach(|py| py.import(ERRORS)?.call_method1("warn", (text, is_loss)).map(drop))?;
    }
    Ok(result)
}
