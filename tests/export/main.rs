//! `sqtt export` and `sqtt tokens` as a user runs them, on the fixtures.

#[macro_use]
extern crate sqtt_testing as common;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::Path;

use common::{Run, files_under, fixture, read_json, schema, sqtt};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

common::main!();

const FIXTURES: [&str; 5] = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];
const DIRECTORY: &str = "ui_output_agent_1_dispatch_1";

fn try_export(capture: &Path, flags: &[&str]) -> (TempDir, Run) {
    let out = tempdir().unwrap();
    let path = out.path();
    let mut args: Vec<&dyn AsRef<OsStr>> = vec![&"export", &capture, &"-o", &path];
    args.extend(flags.iter().map(|flag| flag as &dyn AsRef<OsStr>));
    let run = sqtt(&args);
    (out, run)
}

#[track_caller]
fn export(capture: &Path, flags: &[&str]) -> TempDir {
    let (out, run) = try_export(capture, flags);
    run.exits(0);
    out
}

fn manifest(out: &TempDir) -> Value {
    read_json(out.path().join("manifest.json"))
}

fn contents(out: &TempDir) -> BTreeMap<String, Vec<u8>> {
    let read = |name: String| (name.clone(), fs::read(out.path().join(name)).unwrap());
    files_under(out.path()).into_iter().map(read).collect()
}

/// A copy of a fixture. `edit` gives each file's new names and bytes.
fn edited(name: &str, edit: impl Fn(String, Vec<u8>) -> Vec<(String, Vec<u8>)>) -> TempDir {
    let capture = tempdir().unwrap();
    for file in files_under(&fixture(name)) {
        let bytes = fs::read(fixture(name).join(&file)).unwrap();
        for (name, bytes) in edit(file, bytes) {
            fs::write(capture.path().join(name), bytes).unwrap();
        }
    }
    capture
}

fn without_code(name: &str) -> TempDir {
    edited(name, |name, bytes| Vec::from_iter(name.ends_with(".att").then_some((name, bytes))))
}

fn wave_files(out: &TempDir) -> Vec<Value> {
    let names = files_under(out.path()).into_iter().filter(|name| name.contains("_wv"));
    names.map(|name| read_json(out.path().join(name))).collect()
}

#[test]
fn every_fixture_exports_whole_and_by_the_schemas() {
    let mut schemas = BTreeSet::new();
    for name in FIXTURES {
        let (out, run) = try_export(&fixture(name), &["--strict"]);
        assert!(run.exits(0).stdout.ends_with("Nothing was lost.\n"), "{name}");
        schemas.extend(schema::assert_valid_export(out.path()));

        let dispatch = &manifest(&out)["dispatches"][0];
        assert_eq!((&dispatch["gpu"], &dispatch["kernels"]), (&json!(name), &json!(["gemm"])));
        let waves = wave_files(&out);
        let executed: u64 = waves.iter().map(|wave| wave["num_stitched"].as_u64().unwrap()).sum();
        assert_eq!(dispatch["waves"], waves.len());
        assert_eq!([&dispatch["instructions"], &dispatch["stitched"]], [executed; 2].each_ref());

        let mut written = files_under(out.path());
        written.retain(|name| name != "manifest.json");
        let mut listed: Vec<String> = serde_json::from_value(dispatch["files"].clone()).unwrap();
        listed.sort();
        assert_eq!(listed, written);
    }
    for expected in ["wave", "wstates", "realtime", "shaderdata", "snapshots"] {
        assert!(schemas.contains(expected), "no fixture has a {expected} file");
    }
}

#[test]
fn the_same_input_gives_the_same_bytes_at_any_number_of_jobs_and_in_any_place() {
    for name in ["gfx942", "gfx1201"] {
        let moved = edited(name, |name, bytes| vec![(name, bytes)]);
        let one = contents(&export(&fixture(name), &["--jobs", "1"]));
        assert!(one == contents(&export(moved.path(), &["--jobs", "7"])));
    }
}

#[test]
fn gzip_changes_only_the_names_and_the_packing() {
    let mut plain = contents(&export(&fixture("gfx1100"), &[]));
    let mut packed = contents(&export(&fixture("gfx1100"), &["--gzip"]));
    assert!(plain.remove("manifest.json").and(packed.remove("manifest.json")).is_some());
    let unpack = |(name, bytes): (String, Vec<u8>)| {
        let mut text = Vec::new();
        flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut text).unwrap();
        (name.strip_suffix(".gz").unwrap().to_owned(), text)
    };
    assert!(plain == packed.into_iter().map(unpack).collect());
}

#[test]
fn dispatches_are_selected_by_id_and_by_kernel() {
    let capture = edited("gfx1030", |name, bytes| {
        let copies = ["_1.att", "_2.att", "_3.att"].map(|end| name.replace("_1.att", end));
        copies.map(|name| (name, bytes.clone())).into()
    });
    let ids = |flags: &[&str]| -> Value {
        let manifest = manifest(&export(capture.path(), flags));
        manifest["dispatches"].as_array().unwrap().iter().map(|d| d["dispatch"].clone()).collect()
    };
    assert_eq!(ids(&[]), json!([1, 2, 3]));
    assert_eq!(ids(&["--dispatch", "3", "--dispatch", "1"]), json!([1, 3]));
    assert_eq!(ids(&["--kernel", "^ge.m$", "--dispatch", "2"]), json!([2]));
    for flags in [["--dispatch", "4"], ["--kernel", "softmax"]] {
        let (out, run) = try_export(capture.path(), &flags);
        assert!(run.exits(1).stderr.contains(flags[1]));
        assert!(contents(&out).is_empty());
    }
}

#[test]
fn without_code_timing_is_exported_and_strict_objects() {
    let capture = without_code("gfx1100");
    let (out, run) = try_export(capture.path(), &["--strict"]);
    assert!(run.exits(3).stderr.contains("no-code"));
    assert_eq!(manifest(&out)["dispatches"][0]["gpu"], "gfx11");

    let (bare, stitched) = (wave_files(&out), wave_files(&export(&fixture("gfx1100"), &[])));
    assert_eq!(bare.len(), stitched.len());
    for (bare, stitched) in bare.iter().zip(stitched) {
        assert_eq!(bare["num_stitched"], 0);
        let mut expected = stitched["wave"]["instructions"].clone();
        expected.as_array_mut().unwrap().iter_mut().for_each(|row| row[4] = json!(0));
        assert_eq!(bare["wave"]["instructions"], expected);
    }
    try_export(capture.path(), &[]).1.exits(0);
}

#[test]
fn our_own_listing_serves_in_place_of_the_code_object() {
    let (whole, capture) = (export(&fixture("gfx942"), &[]), without_code("gfx942"));
    let listing = whole.path().join(DIRECTORY).join("code.json");
    let given = export(capture.path(), &["--strict", "--code", listing.to_str().unwrap()]);
    assert!(wave_files(&given) == wave_files(&whole));

    fs::create_dir(capture.path().join(DIRECTORY)).unwrap();
    fs::copy(listing, capture.path().join(DIRECTORY).join("code.json")).unwrap();
    let (found, run) = try_export(capture.path(), &["--strict"]);
    assert!(!run.exits(0).stderr.contains("listing-used"));
    assert!(
        fs::read_to_string(found.path().join("manifest.json")).unwrap().contains("listing-used")
    );
    assert!(wave_files(&found) == wave_files(&whole));
}

#[test]
fn bad_usage_exits_2_and_a_failure_1() {
    let capture = fixture("gfx942");
    sqtt(&[&"export", &capture]).exits(2);
    for flags in [&["--jobs", "0"][..], &["--kernel", "("], &["--gpu", "h100"], &["--raw-buffer"]] {
        try_export(&capture, flags).1.exits(2);
    }
    assert!(try_export(&capture.join("absent"), &[]).1.exits(1).stderr.contains("absent"));
    try_export(tempdir().unwrap().path(), &[]).1.exits(1);
}

#[test]
fn tokens_have_rising_offsets_and_the_times_of_the_export() {
    let trace = fixture("gfx1201").join("demo_1_shader_engine_0_1.att");
    let listing = sqtt(&[&"tokens", &trace]).exits(0).stdout;
    let lines = listing.lines().filter(|line| !line.starts_with('#'));
    let tokens: Vec<Vec<&str>> = lines.map(|line| line.split_whitespace().collect()).collect();
    assert!(tokens.iter().map(|token| token[0].parse::<f64>().unwrap()).is_sorted_by(|a, b| a < b));

    let ends = tokens.iter().filter(|token| token[2] == "WAVE_END");
    let ends: BTreeSet<i64> = ends.map(|token| token[1].parse().unwrap()).collect();
    let waves = wave_files(&export(&trace, &[]));
    assert!(!waves.is_empty());
    assert!(waves.iter().all(|wave| ends.contains(&wave["wave"]["end"].as_i64().unwrap())));
}

#[test]
fn the_manifests_schema_is_current() {
    schema::assert_generated_from::<sqtt::Manifest>("manifest");
}

#[test]
fn counters_without_names_get_some_for_the_viewer() {
    let Some(capture) = common::real_capture("gfx950-counters") else { return };
    let out = export(&capture.join("input/3785403_32617_shader_engine_0_3.att"), &[]);
    let index = read_json(out.path().join("ui_output_agent_32617_dispatch_3/filenames.json"));
    assert_eq!(index["counter_names"], Value::from_iter((0..8).map(|n| format!("counter_{n}"))));
}

fn three_dispatches() -> TempDir {
    edited("gfx1030", |name, bytes| {
        let copies = ["_1.att", "_2.att", "_3.att"].map(|end| name.replace("_1.att", end));
        copies.map(|name| (name, bytes.clone())).into()
    })
}

/// The check of `out` against the capture that it was made from, with one more flag.
fn check(capture: &TempDir, out: &TempDir, flag: &str) -> Run {
    sqtt(&[&"diff", &capture.path(), &out.path(), &"--max-regression=5", &flag])
}

#[track_caller]
fn assert_incomplete(capture: &TempDir, out: &TempDir) {
    let run = check(capture, out, "--jobs=1");
    assert!(run.status != Some(0) && run.stderr.contains("export-incomplete"), "{run:?}");
}

#[test]
fn an_export_without_its_manifest_fails_the_check() {
    let capture = three_dispatches();
    let out = export(capture.path(), &[]);
    check(&capture, &out, "--jobs=1").exits(0);
    let path = out.path().join("manifest.json");
    let text = fs::read(&path).unwrap();
    fs::write(&path, &text[..text.len() / 2]).unwrap();
    assert_incomplete(&capture, &out);
    fs::remove_file(path).unwrap();
    assert_incomplete(&capture, &out);
}

#[test]
fn an_export_without_a_dispatch_that_it_lists_fails_the_check() {
    let capture = three_dispatches();
    for (format, name) in [("viewer", DIRECTORY), ("rgp", "agent_1_dispatch_1.rgp")] {
        let (out, elsewhere) = (export(capture.path(), &["-f", format]), tempdir().unwrap());
        check(&capture, &out, "--jobs=1").exits(0);
        fs::rename(out.path().join(name), elsewhere.path().join(name)).unwrap();
        assert_incomplete(&capture, &out);
        check(&capture, &out, "--dispatch=2").exits(0);
    }
}

#[test]
fn rgp_files_of_some_dispatches_do_not_hide_the_others_silently() {
    let capture = three_dispatches();
    let out = export(capture.path(), &[]);
    let add = |flag: &str| sqtt(&[&"export", &capture.path(), &"-o", &out.path(), &"-frgp", &flag]);
    add("--dispatch=2").exits(0);
    assert_incomplete(&capture, &out);
    add("--jobs=1").exits(0);
    check(&capture, &out, "--jobs=1").exits(0);
}
