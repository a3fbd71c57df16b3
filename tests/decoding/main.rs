//! What whole captures decode to, where one small case cannot show it.

#[macro_use]
extern crate sqtt_testing as common;

mod damage;
mod earlier_listing;
mod launches;
mod threads;

use std::fs;
use std::path::Path;

use serde_json::Value;

common::main!();

/// The largest trace of a capture.
fn trace_of(capture: &Path) -> Vec<u8> {
    let names = common::files_under(capture).into_iter().filter(|name| name.ends_with(".att"));
    names.map(|name| fs::read(capture.join(name)).unwrap()).max_by_key(Vec::len).unwrap()
}

/// The summary of a capture's first dispatch.
#[track_caller]
fn summary(capture: &Path) -> Value {
    common::sqtt(&[&"summary", &"--json", &capture]).exits(0).json()["dispatches"][0].take()
}

/// The codes of the diagnostics of a capture's first dispatch.
#[track_caller]
fn codes(capture: &Path) -> Vec<String> {
    let out = tempfile::tempdir().unwrap();
    common::sqtt(&[&"export", &capture, &"-o", &out.path()]).exits(0);
    let manifest = common::read_json(out.path().join("manifest.json"));
    let diagnostics = manifest["dispatches"][0]["diagnostics"].as_array().unwrap();
    diagnostics.iter().map(|diagnostic| diagnostic["code"].as_str().unwrap().into()).collect()
}
