//! What a release stored opens, whole, in every later release.
//!
//! `0.1.0.tar.gz` never changes. Release 0.1.0 (commit 832c914) wrote all in it but `capture`, the
//! gfx1030 fixture of that day: `baseline.json` and an export in each format from that capture, and
//! `recording` from the stand-in SDK, which replayed it.

#[macro_use]
extern crate sqtt_testing as common;

#[path = "../common/decoded.rs"]
mod decoded;

use std::fs::{self, File};
use std::process::Command;

use common::{Run, files_under, read_json, repository, schema};
use decoded::decode;
use serde_json::{Value, json};
use tempfile::TempDir;

common::main!();

const FORMATS: [&str; 4] = ["viewer", "perfetto", "parquet", "rgp"];
/// The folders that hold waves which sqtt reads.
const READABLE: [&str; 3] = ["recording", "viewer", "rgp"];

fn unpacked() -> TempDir {
    let folder = TempDir::new().unwrap();
    let archive = File::open(repository().join("tests/stored/0.1.0.tar.gz")).unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(&folder).unwrap();
    folder
}

fn run(folder: &TempDir, words: &str) -> Run {
    Run::of(Command::new(env!("CARGO_BIN_EXE_sqtt")).current_dir(folder).args(words.split(' ')))
}

#[test]
fn recordings_exports_and_rgp_files_give_every_wave_and_no_loss() {
    let folder = unpacked();
    let stored = &read_json(folder.path().join("baseline.json"))["dispatches"][0];
    for input in READABLE {
        let summary = run(&folder, &format!("summary --json {input}")).exits(0).json();
        let [dispatch] = &summary["dispatches"].as_array().unwrap()[..] else { panic!("{input}") };
        assert_eq!(dispatch["instructions"], 6660, "{input}");
        for key in ["gpu", "wave_cycles"] {
            assert!(!stored[key].is_null() && dispatch[key] == stored[key], "{input}: {key}");
        }
        let diagnostics = [&summary, dispatch].map(|part| part["diagnostics"].as_array().unwrap());
        let is_loss = |found: &Value| found["severity"] == "loss";
        assert!(!diagnostics.into_iter().flatten().any(is_loss), "{input}: {diagnostics:?}");
    }
    let waves = decode(&folder.path().join("capture"));
    assert_eq!((waves.len(), &*waves[0].0, waves[0].1.len()), (1, "gemm", 12));
    for input in ["recording", "rgp"] {
        assert!(decode(&folder.path().join(input)) == waves, "{input}");
    }
}

#[test]
fn a_baseline_finds_its_kernel_unchanged_in_each() {
    let folder = unpacked();
    for input in READABLE.into_iter().chain(["baseline.json"]) {
        for sides in [format!("baseline.json {input}"), format!("{input} baseline.json")] {
            let diff = run(&folder, &format!("diff {sides} --max-regression 0 --json")).exits(0);
            let diff = diff.json();
            assert_eq!(diff["kernels"][0]["before"]["name"], "gemm", "{sides}");
            assert_eq!([&diff["only_before"], &diff["only_after"]], [&json!([]); 2], "{sides}");
        }
    }
}

#[test]
fn an_export_of_each_format_fits_the_schemas_and_can_be_renewed() {
    let folder = unpacked();
    for format in FORMATS {
        let out = folder.path().join(format);
        assert!(schema::assert_valid_export(&out).contains("manifest"));
        run(&folder, &format!("export capture -f {format} -o {format} --strict")).exits(0);
        run(&folder, &format!("export capture -f {format} -o fresh-{format}")).exits(0);
        let fresh = folder.path().join(format!("fresh-{format}"));
        for name in files_under(&fresh) {
            assert!(fs::read(out.join(&name)).unwrap() == fs::read(fresh.join(&name)).unwrap());
        }
    }
}

#[test]
fn stored_tables_are_written_again_beside_another_dispatch() {
    let folder = unpacked();
    let capture = folder.path().join("capture");
    for name in files_under(&capture).iter().filter(|name| name.ends_with("_1.att")) {
        fs::copy(capture.join(name), capture.join(name.replace("_1.att", "_2.att"))).unwrap();
    }
    let out = folder.path().join("parquet");
    let stored = "waves/process=demo/agent=1/dispatch=1/data.parquet";
    let bytes = fs::read(out.join(stored)).unwrap();
    run(&folder, "export capture -f parquet -o parquet --dispatch 2 --strict").exits(0);
    let manifest = read_json(out.join("manifest.json"));
    let dispatches = manifest["dispatches"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(dispatches.map(|dispatch| &dispatch["instructions"])), [6660, 6660]);
    // Readers refuse a table whose files have different columns.
    assert_eq!(files_under(&out.join("waves")), ["part-demo-1-2.parquet"]);
    assert!(fs::read(out.join(".sqtt-earlier-1").join(stored)).unwrap() == bytes);
}

#[test]
fn without_checksums_nothing_that_may_have_been_edited_is_deleted() {
    let edited =
        ["stats_ui_output_agent_1_dispatch_1.csv", "ui_output_agent_1_dispatch_1/code.json"];
    for later in ["capture", "recording --replace"] {
        let folder = unpacked();
        let out = folder.path().join("viewer");
        edited.iter().for_each(|name| fs::write(out.join(name), "mine").unwrap());
        let refused = run(&folder, "export recording -o viewer").exits(1);
        assert!(refused.stderr.contains("another capture"), "{}", refused.stderr);
        let said = run(&folder, &format!("export {later} -o viewer")).exits(0).stderr;
        assert!(said.contains(".sqtt-earlier-1"), "{said}");
        for name in edited {
            assert_eq!(fs::read(out.join(".sqtt-earlier-1").join(name)).unwrap(), b"mine");
        }
        let mut archive = tar::Builder::new(File::create(folder.path().join("out.tar")).unwrap());
        archive.append_dir_all("out", &out).and_then(|()| archive.finish()).unwrap();
        for input in ["viewer", "out.tar"] {
            let summary = run(&folder, &format!("summary --json {input}")).exits(0).json();
            assert_eq!(summary["dispatches"].as_array().unwrap().len(), 1, "{input}");
            assert_eq!(summary["diagnostics"], json!([]), "{input}");
        }
    }
}

#[test]
fn a_stored_export_stays_whole_beside_another_format() {
    let folder = unpacked();
    run(&folder, "export capture -o viewer -f perfetto").exits(0);
    run(&folder, "diff baseline.json viewer --max-regression 0").exits(0);
}
