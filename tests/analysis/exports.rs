//! Exports as input: those of earlier profilers, their counters, and their damage.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::common::{complete_capture, read_json, real_capture};
use crate::sketch::Sketch;
use crate::{ask, columns, exported, first, run};

const DIRECTORY: &str = "ui_output_agent_1_dispatch_1";

/// Two waves that go round a loop with a rare part, and a third wave on another CU.
pub fn looping() -> Sketch {
    let mut sketch = Sketch::new(&[
        "s_load_dword s0, s[0:1], 0x0",
        "s_waitcnt lgkmcnt(0)",
        "global_load_dword v0, v[0:1], off",
        "s_cbranch_scc0 to 5",
        "v_mul_f32_e32 v0, v0, v0",
        "s_waitcnt vmcnt(0)",
        "s_cbranch_scc1 to 2",
        "s_cbranch_execz to 9",
        "v_mov_b32_e32 v1, 0",
        "s_endpgm",
    ]);
    sketch.wave(0, 100, "~20 0 1:60 2:24 3 5:200 6 2 ~16 3 4 5:100 6 2 ~16 3 5:100 6 7 9");
    sketch.wave(1, 1004, "~20 0 1:40 2 3 5:300 6 2 ~16 3 5:100 6 7 9");
    sketch.cu = 2;
    sketch.resident(0, 96, 2000);
    sketch
}

pub fn edit(path: impl AsRef<Path>, change: impl FnOnce(&mut Value)) {
    let mut json = read_json(&path);
    change(&mut json);
    fs::write(path, json.to_string()).unwrap();
}

pub fn wave_files(directory: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.file_name().unwrap().to_str().unwrap().contains("_wv")).collect()
}

/// An export that no manifest speaks for, as a profiler writes it.
pub fn profilers_export(capture: &Path) -> TempDir {
    let (ours, theirs) = (exported(capture), tempdir().unwrap());
    let directory = theirs.path().join(DIRECTORY);
    fs::rename(ours.path().join(DIRECTORY), &directory).unwrap();
    let keys = ["counter_names", "gfxip", "gfxv", "version", "wave_filenames"];
    edit(directory.join("filenames.json"), |index| {
        index.as_object_mut().unwrap().retain(|key, _| keys.contains(&&**key));
    });
    theirs
}

pub fn losses(dispatch: &Value) -> Vec<&str> {
    let diagnostics = dispatch["diagnostics"].as_array().unwrap().iter();
    diagnostics.filter(|d| d["severity"] == "loss").map(|d| d["code"].as_str().unwrap()).collect()
}

fn pack_occupancy(directory: &Path) {
    edit(directory.join("occupancy.json"), |file| {
        let pack = |row: &Value| {
            let [time, cu, simd, slot, start, kernel] =
                [0, 1, 2, 3, 4, 5].map(|column| row[column].as_u64().unwrap());
            (time / 8) << 23 | cu << 19 | start << 18 | slot << 14 | simd << 12 | kernel
        };
        let rows = Vec::from_iter(file["0"].as_array().unwrap().iter().map(pack));
        *file = json!({"0": rows, "dispatches": file["dispatches"]});
    });
}

/// Packed times are rounded down to 8 cycles.
#[track_caller]
fn assert_agree(export: &Value, raw: &Value) {
    assert_eq!([losses(export), losses(raw)], [[""; 0]; 2]);
    let keys = "name waves";
    assert_eq!(columns(&export["kernels"], keys), columns(&raw["kernels"], keys));
    for key in ["waves_launched", "waves_cut", "traced_cus", "wave_cycles"] {
        assert_eq!(export[key], raw[key], "{key}");
    }
    let elapsed = |of: &Value| of["kernels"][0]["occupancy"]["elapsed_cycles"].as_u64().unwrap();
    assert!(elapsed(export).abs_diff(elapsed(raw)) < 8, "{} {}", elapsed(export), elapsed(raw));
}

#[test]
fn packed_occupancy_is_read() {
    let capture = looping().capture();
    let export = profilers_export(capture.path());
    pack_occupancy(&export.path().join(DIRECTORY));
    assert_agree(&first("summary", &export), &first("summary", &capture));
    run("diff --max-regression 1", &[capture.path(), export.path()]).exits(0);

    edit(export.path().join(DIRECTORY).join("occupancy.json"), |file| file["0"] = json!([1, 2]));
    assert_eq!(losses(&first("summary", &export)), ["unreadable-file"]);
}

#[test]
fn an_export_of_may_2025_agrees_with_its_raw_traces() {
    let Some(export) = complete_capture("old-export") else { return };
    let raw = complete_capture("gemm32-late-loads").unwrap();
    assert_agree(&first("summary", &export), &first("summary", &raw));
    run("diff --max-regression 0.1", &[&raw, &export]).exits(0);
    run("diff --max-regression 5", &[&complete_capture("gemm32-wide").unwrap(), &export]).exits(3);
}

/// `looping`, as rocprofv2 leaves it: `k_v0_se0.att` beside `k_v0_ui`.
fn rocprofv2_folder() -> TempDir {
    let capture = looping().capture();
    let folder = profilers_export(capture.path());
    let ui = folder.path().join("k_v0_ui");
    fs::rename(folder.path().join(DIRECTORY), &ui).unwrap();
    let trace = capture.path().join("run_1_shader_engine_0_1.att");
    fs::copy(trace, folder.path().join("k_v0_se0.att")).unwrap();
    pack_occupancy(&ui);
    edit(ui.join("filenames.json"), |index| {
        *index = json!({"wave_filenames": index["wave_filenames"], "gfxv": "vega"});
    });

    let code = read_json(ui.join("code.json"))["code"].take();
    let header = |text| json!([text, 100, 0, "", 0, 0, 0, 0]);
    let (mut rows, mut lines) = (vec![header("; Begin ATT ASM"), header("; sketch")], Vec::new());
    let mut files = wave_files(&ui);
    files.sort();
    for file in files {
        edit(file, |file| {
            file["wave"].as_object_mut().unwrap().remove("cu");
            let executions = file["wave"]["instructions"].as_array_mut().unwrap();
            executions.pop();
            for execution in executions {
                let line = execution[4].as_u64().unwrap() as usize;
                if !lines.contains(&line) {
                    lines.push(line);
                    let number = lines.len();
                    rows.push(json!([code[line][0], 2, number + 1, "", number, number, 1, 4]));
                }
                execution[2] = 0.into();
                execution[4] = (lines.iter().position(|&seen| seen == line).unwrap() + 2).into();
            }
        });
    }
    fs::write(ui.join("code.json"), json!({"code": rows, "top_n": []}).to_string()).unwrap();
    folder
}

#[test]
fn rocprofv2s_folder_is_whole_and_has_its_loops_and_stalls() {
    let (folder, capture) = (rocprofv2_folder(), looping().capture());
    let ui = folder.path().join("k_v0_ui");
    let (export, raw) = (first("summary", &ui), first("summary", &capture));
    assert_agree(&export, &raw);
    for class in ["stall_vmem", "wait_vmem", "wait_smem"] {
        assert_eq!(export["cycles"][class], raw["cycles"][class], "{class}");
    }
    let loops = |of: &Path| columns(&ask("loops", of)["loops"], "iterations wave_cycles");
    assert_eq!(loops(&ui), loops(capture.path()));

    fs::write(folder.path().join("k_v0_kernel.txt"), "k dispatch[117] GPU[5]: sketch.kd\n")
        .unwrap();
    assert!(run("summary", &[&ui]).stdout.starts_with("Dispatch 117 "));
}

#[test]
fn counters_are_read_from_an_export() {
    let Some(capture) = real_capture("gfx950-counters") else { return };
    let raw = first("summary", &capture)["trace_counters"].take();
    assert_eq!(raw[0]["name"], "SQ_BUSY_CU_CYCLES");
    assert!(raw[0]["total"].as_u64().unwrap() > 0);
    assert_eq!(first("summary", capture.join("expected"))["trace_counters"], raw);
    assert_eq!(first("summary", exported(&capture))["trace_counters"], raw);
}

#[test]
fn an_export_that_ends_while_other_waves_run_is_incomplete() {
    let export = profilers_export(looping().capture().path());
    edit(export.path().join(DIRECTORY).join("occupancy.json"), |file| {
        file["0"].as_array_mut().unwrap().pop();
    });
    assert_eq!(losses(&first("summary", &export)), ["ends-early"]);
}

#[test]
fn a_wave_file_of_another_run_is_a_loss() {
    let export = profilers_export(looping().capture().path());
    let files = wave_files(&export.path().join(DIRECTORY));
    fs::copy(&files[0], &files[1]).unwrap();
    let summary = first("summary", &export);
    assert_eq!((losses(&summary), &summary["waves"]), (vec!["unreadable-file"], &json!(1)));
}

#[test]
fn the_code_of_another_build_does_not_rename_an_exports_instructions() {
    let export = profilers_export(looping().capture().path());
    let other = tempdir().unwrap();
    let code = other.path().join("code.json");
    fs::copy(export.path().join(DIRECTORY).join("code.json"), &code).unwrap();
    edit(&code, |file| file["code"][6][0] = "v_sqrt_f32_e32 v0, v0".into());
    let answer = run("hotspots --json --code", &[&code, export.path()]).exits(0);
    assert_eq!(answer.json()["dispatches"][0]["hotspots"][0]["name"], "s_waitcnt vmcnt(0)");
    assert!(answer.stderr.contains("not the code that the export lists"), "{}", answer.stderr);
}

#[test]
fn an_export_that_says_only_navi_is_not_read_as_gfx9() {
    let Some(capture) = real_capture("gfx1100-matmul") else { return };
    let export = profilers_export(&capture);
    edit(export.path().join(DIRECTORY).join("filenames.json"), |index| {
        index.as_object_mut().unwrap().remove("gfxip");
    });
    assert_eq!(first("summary", &export)["gpu"], "gfx11");
}

#[test]
fn rocprofv2s_listing_is_the_code_of_the_traces_beside_it() {
    let (folder, capture) = (rocprofv2_folder(), looping().capture());
    let hotspots = |of: &Path| columns(&first("hotspots", of)["hotspots"], "hits total stall");
    assert_eq!(hotspots(folder.path()), hotspots(capture.path()));
    assert_eq!(losses(&first("summary", &folder)), [""; 0]);
}

#[test]
fn real_rocprofv2_folders_agree_with_their_traces() {
    let Some(capture) = complete_capture("rocprofv2-with-ui") else { return };
    let raw = first("summary --kernel vectorized", &capture);
    let export = first("summary", capture.join("att/vectorized_elementwise_kernel_v0_ui"));
    assert_agree(&export, &raw);
    assert_eq!([&raw["waves"], &raw["stitched"], &export["stitched"]], [564, 11_844, 11_844]);

    // Five of its eight engines were never published.
    let attention = first("summary --dispatch 112", &capture);
    assert_eq!(attention["stitched"], attention["instructions"]);
    assert_eq!(losses(&attention), ["trace-missing"]);
}

#[test]
fn an_export_shows_which_traces_beside_it_are_missing() {
    let capture = looping().capture();
    let folder = profilers_export(capture.path());
    let trace = capture.path().join("run_1_shader_engine_0_1.att");
    let renamed = folder.path().join("run_1_shader_engine_1_1.att");
    fs::copy(trace, &renamed).unwrap();
    assert_eq!(losses(&first("summary", &folder)), ["trace-missing"]);

    fs::rename(renamed, folder.path().join("run_1_shader_engine_0_2.att")).unwrap();
    assert_eq!(losses(&ask("summary", &folder)), ["unreadable-file"]);
}

#[test]
fn routine_notes_are_in_the_summary_and_not_on_stderr() {
    let capture = looping().capture();
    for command in ["summary", "hotspots", "loops", "waits", "list"] {
        assert_eq!(run(command, &[capture.path()]).exits(0).stderr, "", "{command}");
    }
    assert!(run("summary", &[capture.path()]).stdout.contains("[listing-used]"));
}
