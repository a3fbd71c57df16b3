//! The folders of rocprofv3 and rocprofv2: results files, listings, and several processes.

use serde_json::{Value, json};
use sqtt::Family;

use crate::builders::archive::{below, gzip};
use crate::builders::code::{ENTRY, Kernel};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, out, reduce, results, rocprof_capture, saxpy};
use crate::common::{read_json, real_capture};
use crate::scratch::{Files, Reading, Scratch, files_in};

const KERNEL: Kernel = Kernel { family: Family::Gfx9, name: "saxpy", body: "svvsv" };

fn unmarked_trace() -> Vec<u8> {
    Tracer::new(KERNEL.family).launch(BASE + ENTRY, KERNEL, 2).finish()
}

/// A trace without markers, and one more file.
fn described_by(name: &str, bytes: impl Into<Vec<u8>>) -> Files {
    Files::from([(att(0, 1), unmarked_trace()), (name.into(), bytes.into())])
}

fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn facts(row: &Value) -> Value {
    json!(["kernels", "gpu", "grid", "workgroup_size"].map(|key| &row[key]))
}

#[test]
fn results_files_name_the_kernel_the_gpu_and_the_grid_and_place_the_code() {
    let json = results::json(KERNEL);
    let files = [
        ("7_results.json", json.clone().into_bytes()),
        ("7_results.json", as_saved_on_windows(&json).into()),
        ("7_results.json.gz", gzip(json.as_bytes())),
        ("7_results.db", results::database(KERNEL, "")),
    ];
    for (name, bytes) in files {
        let scratch = Scratch::holding(&described_by(name, bytes));
        let expected = json!([["saxpy"], "gfx942", [4096, 2, 1], [64, 1, 1]]);
        assert_eq!(facts(&scratch.list("in")[0]), expected, "{name}");

        // With a twin, inference could not choose.
        scratch.write_all("in/", &[1, 2].map(|id| (out(id), KERNEL.code_object())).into());
        assert!(Reading::of(scratch.path("in")).whole().diagnostics.is_empty());
    }
}

#[test]
fn a_kernel_trace_names_the_kernel_and_the_grid() {
    let table = results::kernel_trace(KERNEL);
    for text in [as_saved_on_windows(&table), table] {
        let scratch = Scratch::holding(&described_by("7_kernel_trace.csv", text));
        let expected = json!([["saxpy"], "gfx9", [4096, 2, 1], [64, 1, 1]]);
        assert_eq!(facts(&scratch.list("in")[0]), expected);
    }
}

#[test]
fn the_database_names_the_counters_even_beside_a_json_file() {
    let scratch = Scratch::holding(&described_by("7_results.db", results::database(KERNEL, "")));
    scratch.write("in/7_results.json", results::json(KERNEL));
    let before = files_in(scratch.path("in"));
    scratch.export("in");
    let index = read_json(scratch.path("out/ui_output_agent_1_dispatch_1/filenames.json"));
    assert_eq!(index["counter_names"], json!(["SQ_INSTS_VALU", "SQ_WAVES"]));
    assert!(files_in(scratch.path("in")) == before);
}

#[test]
fn a_view_in_a_database_is_never_run() {
    let endless = "DROP TABLE rocpd_info_agent_a1; CREATE VIEW rocpd_info_agent_a1 AS
        WITH RECURSIVE r(extdata) AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT * FROM r";
    let files = described_by("7_results.db", results::database(KERNEL, endless));
    assert_eq!(Reading::of_files(&files).kernels, ["saxpy"]);
}

#[test]
fn a_damaged_results_file_is_reported_and_costs_no_wave() {
    let (json, database) = (results::json(KERNEL), results::database(KERNEL, ""));
    for (name, bytes) in [("7_results.json", json.as_bytes()), ("7_results.db", &database)] {
        let mut files = rocprof_capture(KERNEL);
        files.insert(name.into(), bytes[..bytes.len() / 2].into());
        let reading = Reading::of_files(&files);
        assert_eq!(reading.says("ignored-file", "copy it again").file.as_deref(), Some(name));
        assert_eq!(reading.waves, Reading::of_files(&rocprof_capture(KERNEL)).whole().waves);
    }
}

#[test]
fn rocprofv2s_text_names_the_dispatch_and_its_code() {
    let text = results::kernel_text(KERNEL);
    for text in [as_saved_on_windows(&text), text.replace('\n', "\r"), text] {
        let scratch = Scratch::new();
        scratch.write("in/saxpy_v0_se3.att", unmarked_trace());
        scratch.write("in/saxpy_v0_kernel.txt", text);
        scratch.write("in/my code.out", KERNEL.code_object());
        let reading = Reading::of(scratch.path("in")).whole();
        assert_eq!((reading.on_engine(3).len(), reading.diagnostics.len()), (2, 0));
        let manifest = scratch.export("in");
        assert_eq!(manifest["dispatches"][0]["directory"], "ui_output_agent_5_dispatch_117");
    }
}

#[test]
fn real_rocprofv2_captures_are_decoded_and_named() {
    let cases = [
        ("gfx9-v2-attention", "flash_fwd_splitkv_mla_kernel"),
        ("gfx9-v2-elementwise", "vectorized_elementwise_kernel"),
    ];
    for (case, kernel) in cases {
        let Some(capture) = real_capture(case) else { return };
        let reading = Reading::of(capture.join("input"));
        assert!(reading.kernels[0].contains(kernel), "{:?}", reading.kernels);
        assert!(!reading.waves.is_empty());
        assert_eq!(reading.problems(), ["no-code"], "{case}");
    }
}

#[test]
fn an_earlier_exports_listing_stands_in_for_code_objects() {
    let scratch = Scratch::holding(&rocprof_capture(KERNEL));
    let expected = Reading::of(scratch.path("in")).whole().waves;
    scratch.export("in");
    std::fs::remove_file(scratch.path("in").join(out(1))).unwrap();
    let name = "ui_output_agent_1_dispatch_1/code.json";
    let listing = serde_json::to_string_pretty(&read_json(scratch.path("out").join(name))).unwrap();
    scratch.write("saved.json", as_saved_on_windows(&listing));
    scratch.export("in --code saved.json --strict");

    scratch.write(format!("in/{name}"), as_saved_on_windows(&listing));
    let reading = Reading::of(scratch.path("in")).whole();
    assert_eq!(reading.says("listing-used", "").file.as_deref(), Some(name));
    assert_eq!(reading.waves, expected);

    // One that lies deeper does not count, although its folder sorts first or has the process's name.
    for folder in ["a", "7"] {
        scratch.write(format!("in/{folder}/{name}"), r#"{"code": []}"#);
        assert_eq!(Reading::of(scratch.path("in")).waves, expected, "{folder}");
    }
}

/// Both have agent 1, dispatch 1 and a code object 1 at one address, but not the same code.
fn two_processes(second_prefix: &str) -> Files {
    let mut files = rocprof_capture(KERNEL);
    let rename = |(name, bytes): (String, _)| (name.replacen('7', second_prefix, 1), bytes);
    files.extend(rocprof_capture(reduce(Family::Gfx9)).into_iter().map(rename));
    files
}

fn directories(manifest: &Value) -> Vec<(&str, &str)> {
    let dispatches = manifest["dispatches"].as_array().unwrap().iter();
    dispatches
        .map(|d| (d["directory"].as_str().unwrap(), d["kernels"][0].as_str().unwrap()))
        .collect()
}

#[test]
fn processes_that_share_a_folder_keep_their_own_code_and_directories() {
    let scratch = Scratch::holding(&two_processes("8"));
    let expected =
        [("7/ui_output_agent_1_dispatch_1", "saxpy"), ("8/ui_output_agent_1_dispatch_1", "reduce")];
    assert_eq!(directories(&scratch.export("in --strict")), expected);
    assert!(scratch.path("out/8/stats_ui_output_agent_1_dispatch_1.csv").exists());
    // A selection does not move a directory.
    assert_eq!(directories(&scratch.export("in --kernel reduce")), expected[1..]);
}

#[test]
fn processes_of_one_name_are_told_apart_by_their_folders() {
    let mut files = below("pass_1/", &rocprof_capture(KERNEL));
    files.extend(below("pass_2/", &rocprof_capture(reduce(Family::Gfx11))));
    let expected = [
        ("pass_1_7/ui_output_agent_1_dispatch_1", "saxpy"),
        ("pass_2_7/ui_output_agent_1_dispatch_1", "reduce"),
    ];
    assert_eq!(directories(&Scratch::holding(&files).export("in --strict")), expected);
}

#[test]
fn processes_that_do_not_collide_get_no_folders() {
    let renumber = |(name, bytes): (String, _)| (name.replace("8_1_shader", "8_2_shader"), bytes);
    let files = two_processes("8").into_iter().map(renumber).collect();
    let expected =
        [("ui_output_agent_1_dispatch_1", "saxpy"), ("ui_output_agent_2_dispatch_1", "reduce")];
    assert_eq!(directories(&Scratch::holding(&files).export("in --strict")), expected);
}

#[test]
fn another_processs_code_is_not_taken_on_trust() {
    let mut files = two_processes("8");
    files.remove(&out(1));
    let reading = Reading::of_files(&files);
    assert_eq!(
        (reading.problems(), &reading.kernels[..]),
        (vec!["no-code"], &["reduce".into()][..])
    );
}

#[test]
fn the_gpu_comes_from_the_option_before_the_code() {
    let scratch = Scratch::holding(&rocprof_capture(saxpy(Family::Gfx11)));
    assert_eq!(scratch.list("in")[0]["gpu"], "gfx1100");
    assert_eq!(scratch.list("in --gpu gfx1102")[0]["gpu"], "gfx1102");
    let row = &scratch.list("in --gpu gfx942")[0];
    assert_eq!(
        (&row["gpu"], &row["diagnostics"][0]["code"]),
        (&json!("gfx1100"), &json!("gpu-mismatch"))
    );
}
