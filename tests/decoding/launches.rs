//! The resources that a trace's launch registers give.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{files_under, real_capture, sqtt};
use crate::summary;

fn resources(capture: &Path) -> Value {
    let resources = &summary(capture)["kernels"][0]["resources"];
    json!([resources["vgprs"], resources["lds_bytes"], resources["workgroup_threads"]])
}

#[test]
fn a_gfx950_launch_gives_its_lds_and_an_export_keeps_it() {
    let Some(capture) = real_capture("gemm128-pingpong") else { return };
    assert_eq!(resources(&capture), json!([120, 139_520, 512]));

    let out = TempDir::new().unwrap();
    sqtt(&[&"export", &capture, &"-o", &out.path()]).exits(0);
    assert_eq!(resources(out.path()), json!([120, 139_520, 512]));
}

#[test]
fn without_code_only_the_header_tells_the_unit_of_lds() {
    let Some(capture) = real_capture("gemm128-pingpong") else { return };
    let name = files_under(&capture).into_iter().find(|name| name.ends_with(".att")).unwrap();
    let mut trace = fs::read(capture.join(name)).unwrap();
    for (generation, lds) in [(4, json!(null)), (5, json!(55_808)), (6, json!(139_520))] {
        let folder = TempDir::new().unwrap();
        trace[1] = generation << 5;
        fs::write(folder.path().join("1_shader_engine_0_1.att"), &trace).unwrap();
        assert_eq!(resources(folder.path()), json!([120, lds, 512]));
    }
}
