//! `summary`, `hotspots`, `waits`, `loops`, `regions` and `diff`, as a user runs them.

#[macro_use]
extern crate sqtt_testing as common;

mod causes;
mod classes;
mod diff;
mod explain;
mod exports;
mod hotspots;
mod launches;
mod library;
mod loops;
mod measured;
mod measurements;
mod occupancy;
mod output;
mod real;
mod regions;
mod selection;
mod sketch;
mod totals;
mod verdicts;
mod waits;
mod whatif;

use std::ffi::OsStr;
use std::path::Path;

use common::Run;
use serde_json::Value;
use tempfile::TempDir;

common::main!();

/// Runs `words`, such as `hotspots --by opcode`, on `paths`.
fn run(words: &str, paths: &[&Path]) -> Run {
    let words: Vec<&str> = words.split(' ').collect();
    let words = words.iter().map(|word| word as &dyn AsRef<OsStr>);
    common::sqtt(&Vec::from_iter(words.chain(paths.iter().map(|path| path as _))))
}

/// What `words` print with `--json`, once it has passed its schema.
#[track_caller]
fn ask(words: &str, capture: impl AsRef<Path>) -> Value {
    let answer = run(&format!("{words} --json"), &[capture.as_ref()]).exits(0).json();
    common::schema::assert_valid(words.split(' ').next().unwrap(), &answer);
    answer
}

/// Exports `capture` into a new folder.
fn exported(capture: &Path) -> TempDir {
    let out = TempDir::new().unwrap();
    run("export -o", &[out.path(), capture]).exits(0);
    out
}

/// The part of that which is about the first dispatch.
#[track_caller]
fn first(words: &str, capture: impl AsRef<Path>) -> Value {
    ask(words, capture)["dispatches"][0].take()
}

/// The values of `keys` in each of `rows`.
fn columns(rows: &Value, keys: &str) -> Value {
    let row = |row: &Value| Value::from_iter(keys.split(' ').map(|key| row[key].clone()));
    rows.as_array().unwrap().iter().map(row).collect()
}

/// An object without its zeros.
fn nonzero(object: &Value) -> Value {
    let entries = object.as_object().unwrap().clone().into_iter();
    Value::Object(entries.filter(|entry| entry.1 != 0).collect())
}
