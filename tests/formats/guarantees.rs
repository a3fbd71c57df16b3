//! What every format promises.

use std::fs;
use std::io::Read;

use crate::bench::Bench;
use crate::common::{fixture, read_json, schema};

const FORMATS: [&str; 3] = ["--format perfetto", "--format parquet", "--format rgp"];

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let bench = Bench::new();
    for format in FORMATS {
        bench.export(&fixture("gfx1201"), "one", &format!("{format} --jobs 1"));
        bench.export(&fixture("gfx1201"), "many", &format!("{format} --jobs 5"));
        assert!(bench.files("one") == bench.files("many"), "{format}");
    }
}

#[test]
fn the_manifest_lists_every_file_and_counts_as_the_viewer_does() {
    let bench = Bench::new();
    let capture = bench.two_dispatches();
    let viewer = read_json(bench.export(&capture, "viewer", "").join("manifest.json"));
    assert_eq!(viewer["format"], "viewer");
    for format in FORMATS {
        let out = format.trim_start_matches("--format ");
        let manifest = read_json(bench.export(&capture, out, format).join("manifest.json"));
        schema::assert_valid("manifest", &manifest);
        assert_eq!(format!("--format {}", manifest["format"].as_str().unwrap()), format);
        let mut listed = vec!["manifest.json"];
        for index in 0..2 {
            let dispatch = &manifest["dispatches"][index];
            listed
                .extend(dispatch["files"].as_array().unwrap().iter().map(|f| f.as_str().unwrap()));
            for key in ["dispatch", "gpu", "kernels", "waves", "instructions", "stitched"] {
                assert_eq!(dispatch[key], viewer["dispatches"][index][key], "{format} {key}");
            }
        }
        listed.sort_unstable();
        listed.dedup();
        assert_eq!(Vec::from_iter(bench.files(out).keys()), listed);
    }
}

#[test]
fn formats_and_dispatches_of_one_capture_share_a_folder_and_its_manifest() {
    let bench = Bench::new();
    let capture = bench.two_dispatches();
    let mut expected = std::collections::BTreeMap::new();
    for format in FORMATS.into_iter().chain(["--format viewer"]) {
        let name = format.trim_start_matches("--format ");
        bench.export(&capture, name, format);
        expected.extend(bench.files(name));
        for dispatch in [2, 1] {
            bench.export(&capture, "out", &format!("{format} --dispatch {dispatch}"));
        }
        // Dispatches share their Parquet files only if they are written together.
        if name == "parquet" {
            assert_eq!(bench.files("out/waves").len(), 2);
            bench.export(&capture, "out", format);
        }
    }
    let mut files = bench.files("out");
    assert!(files.remove("manifest.json").and(expected.remove("manifest.json")).is_some());
    assert!(files == expected);

    let manifest = read_json(bench.path("out/manifest.json"));
    schema::assert_valid("manifest", &manifest);
    let others = manifest["other_formats"].as_array().unwrap();
    assert_eq!((manifest["format"].as_str(), others.len()), (Some("viewer"), 3));
    for part in others.iter().chain([&manifest]) {
        let alone = read_json(bench.path(part["format"].as_str().unwrap()).join("manifest.json"));
        assert_eq!(part["dispatches"], alone["dispatches"]);
    }
}

#[test]
fn another_capture_replaces_every_format_and_nothing_else() {
    let bench = Bench::new();
    let capture = bench.two_dispatches();
    let others = ["notes.txt", "agent_9_dispatch_9.pftrace", "waves/mine.parquet"];
    for folder in ["out", "fresh"] {
        others.iter().for_each(|name| _ = bench.write(&format!("{folder}/{name}"), "mine"));
    }
    for earlier in ["--format viewer"].into_iter().chain(FORMATS).chain(["--format rgp --gzip"]) {
        for later in ["--format viewer --dispatch 2", "--format parquet --dispatch 2"] {
            bench.export(&fixture("gfx1030"), "out", &format!("{earlier} --replace"));
            let refused = bench.try_export(&capture, "out", later).exits(1);
            assert!(refused.stderr.contains("another capture"), "{}", refused.stderr);
            bench.export(&capture, "out", &format!("{later} --replace"));
            bench.export(&fixture("gfx1030"), "fresh", "--replace");
            bench.export(&capture, "fresh", &format!("{later} --replace"));
            let files = bench.files("out");
            assert!(files == bench.files("fresh"), "{earlier}, then {later}");
            assert!(others.iter().all(|&name| files[name] == b"mine"));
            assert!(!files.keys().any(|name| name.contains("dispatch_1") || name.contains("1-1")));
        }
    }
}

#[test]
fn a_file_of_someone_elses_stops_the_export_before_it_writes_anything() {
    let taken =
        ["agent_1_dispatch_2.pftrace", "waits/part-demo-1-1.parquet", "agent_1_dispatch_2.rgp"];
    for (format, name) in FORMATS.into_iter().zip(taken) {
        let bench = Bench::new();
        bench.write(&format!("out/{name}"), "mine");
        let run = bench.try_export(&bench.two_dispatches(), "out", format).exits(1);
        assert!(run.stderr.contains("sqtt and is left as it is"), "{}", run.stderr);
        assert_eq!(Vec::from_iter(bench.files("out")), [(name.into(), b"mine".into())]);
    }
}

#[test]
fn an_obstacle_to_the_last_table_keeps_the_others_out_too() {
    let bench = Bench::new();
    let capture = bench.two_dispatches();
    let obstacle = "out/waves";
    bench.write(obstacle, "a file where a folder must go");
    bench.try_export(&capture, "out", "--format parquet").exits(1);
    assert_eq!(Vec::from_iter(bench.files("out").into_keys()), [&obstacle[4..]]);
}

#[test]
fn a_manifest_cannot_have_other_files_removed() {
    let bench = Bench::new();
    let names = ["../agent_1_dispatch_5.rgp", "a/b/agent_1_dispatch_5.rgp", "thesis.rgp"];
    let path = bench.export(&fixture("gfx1100"), "out", "--format rgp").join("manifest.json");
    let mut manifest = read_json(&path);
    manifest["dispatches"][0]["files"] = serde_json::json!(names);
    manifest["dispatches"][0]["checksums"] = serde_json::json!([]);
    fs::write(path, manifest.to_string()).unwrap();
    let paths = names.map(|name| bench.write(&format!("out/{name}"), "mine"));
    bench.export(&fixture("gfx1100"), "out", "--format rgp");
    assert!(paths.iter().all(|path| path.exists()));
}

#[test]
fn an_exported_capture_is_not_replaced_while_it_is_read() {
    let bench = Bench::new();
    let out = bench.export(&fixture("gfx1100"), "out", "--format rgp");
    let before = bench.files("out");
    for capture in [out.join("agent_1_dispatch_1.rgp"), out] {
        let run = bench.try_export(&capture, "out", "--format rgp --replace").exits(2);
        assert!(run.stderr.contains("is part of the capture"), "{}", run.stderr);
        assert!(bench.files("out") == before);
    }
}

#[test]
fn an_rgp_file_in_the_captures_own_folder_is_not_taken_for_part_of_it() {
    let (bench, name) = (Bench::new(), "demo_1_shader_engine_0_1.att");
    let trace = std::fs::read(fixture("gfx1100").join(name)).unwrap();
    // The second process puts the files into folders.
    for name in [name, "other_1_shader_engine_0_1.att"] {
        let capture = bench.write(&format!("own/{name}"), &trace).parent().unwrap().to_owned();
        bench.export(&capture, "own", "--format rgp");
        let first = bench.files("own");
        bench.export(&capture, "own", "--format rgp");
        assert!(bench.files("own") == first);
    }
    // That of another capture is no copy.
    let own = bench.export(&fixture("gfx942"), "own/more", "--format rgp").with_file_name("");
    let listed = crate::common::sqtt(&[&"list", &own, &"--json"]).exits(0).json();
    assert_eq!(listed["dispatches"].as_array().unwrap().len(), 3);
}

#[test]
fn gzip_wraps_a_trace_and_is_refused_for_tables() {
    let (bench, capture) = (Bench::new(), fixture("gfx1100"));
    bench.export(&capture, "plain", "--format perfetto");
    bench.export(&capture, "packed", "--format perfetto --gzip");
    let (packed, mut inflated) = (bench.files("packed"), Vec::new());
    let mut decoder = flate2::read::GzDecoder::new(&packed["agent_1_dispatch_1.pftrace.gz"][..]);
    decoder.read_to_end(&mut inflated).unwrap();
    assert!(inflated == bench.files("plain")["agent_1_dispatch_1.pftrace"]);

    let run = bench.try_export(&capture, "tables", "--format parquet --gzip").exits(2);
    assert!(run.stderr.contains("compressed already") && !bench.path("tables").exists());
}
