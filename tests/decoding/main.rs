//! What whole captures decode to, where one small case cannot show it.

#[path = "../common/mod.rs"]
mod common;

mod launches;

use std::path::Path;

use serde_json::Value;

/// The summary of a capture's first dispatch.
#[track_caller]
fn summary(capture: &Path) -> Value {
    common::sqtt(&[&"summary", &"--json", &capture]).exits(0).json()["dispatches"][0].take()
}
