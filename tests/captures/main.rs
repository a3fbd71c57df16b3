//! Exports every real capture, and compares the result with what rocprofv3's exporter wrote.
//!
//! There is one test for each folder of the captures, so none can be left out.

extern crate sqtt_testing as common;

mod meaning;

use std::path::Path;

use common::{folders_in, read_json, schema, sqtt};
use meaning::Meaning;

common::main!(common::for_each_real_capture(check_capture));

fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn check_capture(case: &Path) {
    match name_of(case) {
        "gfx9-v2-garbage" => check_garbage(case),
        "gfx9-v2-attention" | "gfx9-v2-elementwise" => check_without_code(case),
        _ => folders_in(&case.join("expected")).iter().for_each(|ui| check(case, ui)),
    }
}

/// `expected` is one dispatch's directory. Its listing stands in for the code objects.
fn check(case: &Path, expected: &Path) {
    let (out, input) = (tempfile::tempdir().unwrap(), case.join("input"));
    let (_, dispatch) = name_of(expected).rsplit_once('_').unwrap();
    let (out, code) = (out.path(), expected.join("code.json"));
    sqtt(&[&"export", &input, &"-o", &out, &"--dispatch", &dispatch, &"--code", &code]).exits(0);

    Meaning::of(expected).assert_found_in(&Meaning::of(&out.join(name_of(expected))));
    let schemas = schema::assert_valid_export(out);
    assert_eq!(schemas.contains("perfcounter"), case.ends_with("gfx950-counters"));
}

fn check_without_code(case: &Path) {
    let out = tempfile::tempdir().unwrap();
    sqtt(&[&"export", &case.join("input"), &"-o", &out.path()]).exits(0);
    assert!(schema::assert_valid_export(out.path()).contains("wave"));
    let dispatch = &read_json(out.path().join("manifest.json"))["dispatches"][0];
    assert!(dispatch["instructions"].as_u64() > Some(0));
    assert_eq!((&dispatch["stitched"], &dispatch["gpu"]), (&0.into(), &"gfx9".into()));
}

fn check_garbage(case: &Path) {
    let out = tempfile::tempdir().unwrap();
    sqtt(&[&"export", &case.join("input"), &"-o", &out.path()]).exits(1);
    assert_eq!(common::files_under(out.path()), [""; 0]);
}
