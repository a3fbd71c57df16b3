//! `barriers`, `critical`, `floors`, `memory`, `tail`, `annotate` and `timeline`.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::real_capture;
use crate::explain::{study, without_code};
use crate::sketch::{Sketch, address};
use crate::{columns, exported, first, nonzero, run};

/// Two waves run four iterations of 428 cycles. The wave on SIMD 1 waits 400 cycles for its load,
/// and the wave on SIMD 0 only 100, and then 300 more at the barrier.
fn late_wave() -> TempDir {
    let mut sketch = Sketch::new(&[
        "global_load_dwordx4 v[0:3], v[8:9], off @ k.py:1",
        "s_waitcnt vmcnt(0) @ k.py:2",
        "v_add_f32_e32 v10, v0, v10 @ k.py:2",
        "ds_write_b64 v11, v[0:1] @ k.py:2",
        "s_barrier @ k.py:3",
        "s_cbranch_scc1 to 0 @ k.py:3",
        "s_endpgm @ k.py:4",
    ]);
    sketch.wave(0, 100, &format!("{} 6", "0 1:104 2 3 4:308 5 ".repeat(4)));
    sketch.simd = 1;
    sketch.wave(0, 100, &format!("{} 6", "0 1:404 2 3 4:8 5 ".repeat(4)));
    sketch.capture()
}

fn kernel(words: &str, capture: &TempDir) -> Value {
    first(words, capture)["kernels"][0].take()
}

#[test]
fn a_barrier_names_its_last_wave_and_what_that_wave_did() {
    let found = first("barriers", late_wave());
    assert_eq!((&found["workgroups"], &found["waves_per_workgroup"]), (&json!(1), &json!(2)));
    let barrier = &found["barriers"][0];
    assert_eq!(
        columns(&found["barriers"], "address releases last_by_simd lost_cycles"),
        json!([[address(4), 4, [0, 4, 0, 0], 300.0]])
    );
    assert_eq!(
        (&barrier["lateness"]["median"], &barrier["lost_at"]["address"]),
        (&json!(300), &json!(address(1)))
    );
}

#[test]
fn the_critical_path_charges_a_barrier_to_the_late_waves_wait() {
    let capture = late_wave();
    let path = kernel("critical", &capture);
    let expected = json!({"issue_vmem": 16, "wait_vmem": 1616, "issue_valu": 16, "issue_lds": 16, "barrier": 32, "issue_scalar": 16, "exit": 4});
    assert_eq!(nonzero(&path["cycles"]), expected);
    assert_eq!(
        (&path["path_cycles"], &path["workgroup_time"]["median"]),
        (&json!(1716), &json!(1716))
    );
    assert_eq!(
        path["sources"][0],
        json!({"source": "k.py:2", "cycles": 1648, "wave_cycles": 2096})
    );
    let hotspots = first("hotspots --sort critical", &capture)["hotspots"].take();
    assert_eq!(
        columns(&hotspots, "critical").as_array().unwrap()[..2],
        [json!([1616]), json!([32])]
    );
}

#[test]
fn floors_count_the_waves_that_share_each_pipe() {
    let floors = kernel("floors --gpu gfx942", &late_wave())["loops"].take();
    // 1,024 bytes at 64 a cycle, and 512 at 128, for two waves. Only the sum carries a value on.
    assert_eq!(
        columns(&floors, "vmem lds valu scalar issue chain"),
        json!([[32.0, 8.0, 4.0, 4.0, 16.0, 4.0]])
    );
    assert_eq!(floors[0]["measured"]["median"], 428);
}

#[test]
fn a_load_has_a_latency_where_a_wait_blocked_and_a_bound_where_none_did() {
    let memory = kernel("memory", &late_wave());
    let latency = &memory["loads"][0]["latency"];
    assert_eq!([&latency["min"], &latency["median"], &latency["p90"]], [108, 108, 408]);
    assert_eq!(nonzero(&memory["loops"][0]["bytes_per_iteration"])["loaded"], 1024.0);
    let per_cycle = memory["bytes_per_cycle_per_cu"].as_f64().unwrap();
    assert!((per_cycle - 8192.0 / 1716.0).abs() < 1e-9, "{per_cycle}");

    let mut sketch = Sketch::new(&[
        "global_load_dword v0, v1, s[0:1]",
        "s_sleep 9",
        "s_waitcnt vmcnt(0)",
        "s_endpgm",
    ]);
    let load = &kernel("memory", &sketch.wave(0, 100, "0 1:600 2 3").capture())["loads"][0];
    assert_eq!((&load["latency"], &load["latency_at_most"]["max"]), (&Value::Null, &json!(608)));
}

#[test]
fn measurements_can_be_limited_to_waves_and_iterations() {
    let capture = late_wave();
    let latency =
        |filter| kernel(&format!("memory {filter}"), &capture)["loads"][0]["latency"].take();
    assert_eq!(
        [&latency("--simd 1")["min"], &latency("--simd 0 --slot 0 --wave 0")["max"]],
        [408, 108]
    );
    assert_eq!(
        [&latency("--iterations 1-2")["count"], &latency("--iterations 3-")["count"]],
        [4, 2]
    );
    assert_eq!(first("barriers --iterations 0", &capture)["barriers"][0]["releases"], 1);
    assert_eq!(kernel("critical --iterations 1-2", &capture)["path_cycles"], 856);
    assert_eq!(first("floors --wave 1", &capture)["kernels"], json!([]));
    assert!(run("floors --slot 3", &[capture.path()]).exits(0).stdout.contains("Nothing to show"));
    run("memory --iterations 3-1", &[capture.path()]).exits(2);
    run("tail --iterations 1", &[capture.path()]).exits(2);
}

#[test]
fn the_tail_is_the_time_in_which_cus_stand_empty() {
    let mut sketch = Sketch::new(&["s_endpgm"]);
    sketch.wave(0, 100, "0:1000").wave(0, 1104, "0:996");
    sketch.cu = 1;
    let tail = first("tail", sketch.resident(0, 100, 1100).capture())["kernels"].take();
    assert_eq!(
        columns(&tail, "rounds last_round_fill empty_at_end busy"),
        json!([[1.5, 0.5, 0.25, 0.749]])
    );
}

#[test]
fn the_listing_has_cycles_waits_branches_and_source_lines() {
    let capture = late_wave();
    let lines = kernel("annotate", &capture)["instructions"].take();
    assert_eq!(columns(&lines, "cycles"), json!([[4.0], [254.0], [4.0], [4.0], [158.0], [4.0]]));
    assert_eq!(
        (&lines[1]["blocks_on"]["address"], &lines[5]["taken"]),
        (&json!(address(0)), &json!(0.75))
    );
    assert_eq!(lines[1]["findings"], json!([0]));
    let text = run("annotate --range 0x104-0x108", &[capture.path()]).stdout;
    assert!(
        text.contains("; k.py:2") && text.contains("v10, v0, v10") && !text.contains("s_barrier"),
        "{text}"
    );
    let plain = run("annotate --plain", &[capture.path()]).stdout;
    assert!(
        plain.contains("\nL_100:\n")
            && plain.contains("s_cbranch_scc1 L_100")
            && plain.contains("s_endpgm"),
        "{plain}"
    );
}

#[test]
fn the_timeline_has_a_row_for_each_wave() {
    let rows = kernel("timeline --width 4", &late_wave())["waves"].take();
    assert_eq!(columns(&rows, "simd row"), json!([[0, "_|||"], [1, "____"]]));
}

#[test]
fn real_barriers_have_their_known_last_arrivals_in_traces_and_exports() {
    let Some((input, code)) = study("gfx950-triton-before") else { return };
    let known = json!([0x2214, 180, [10, 109, 59, 2]]);
    let export = input.with_file_name("expected");
    for found in [first(&format!("barriers {code}"), &input), first("barriers", export)] {
        assert_eq!(columns(&found["barriers"], "address releases last_by_simd")[0], known);
    }
    // Without code the barriers cannot be told apart, but the workgroups are the same.
    assert_eq!(first("barriers", without_code(&input))["workgroups"], 6);

    let Some((input, code)) = study("gfx950-triton-gemm") else { return };
    for barrier in first(&format!("barriers {code}"), input)["barriers"].as_array().unwrap() {
        assert_eq!(barrier["last_by_slot"], json!([0, barrier["releases"]]));
    }
}

#[test]
fn real_critical_paths_add_up_and_have_their_known_shares() {
    let Some(folder) = real_capture("gemm32-late-loads") else { return };
    let input = folder.join("input");
    assert_eq!(
        first("critical", &input)["kernels"],
        first("critical", exported(&input))["kernels"]
    );
    for (name, waiting) in [("gfx950-triton-before", 0.46), ("gfx950-triton-after", 0.348)] {
        let Some((input, code)) = study(name) else { return };
        let path = &first(&format!("critical {code}"), input)["kernels"][0];
        let share =
            path["cycles"]["wait_vmem"].as_f64().unwrap() / path["path_cycles"].as_f64().unwrap();
        assert!((share - waiting).abs() < 0.01, "{name}: {share}");
    }
}

#[test]
fn a_real_last_round_fills_a_quarter_of_the_cus() {
    let Some(folder) = real_capture("gfx950-triton-before") else { return };
    let tail = &first("tail", folder.join("input"))["kernels"][0];
    assert_eq!((&tail["rounds"], &tail["last_round_fill"]), (&json!(3.25), &json!(0.25)));
    assert!((0.8..0.87).contains(&tail["busy"].as_f64().unwrap()), "{tail}");
}

#[test]
fn one_slow_load_is_no_dependence_chain_but_a_pointer_walk_is() {
    let chain = |load, body: &str| {
        let mut sketch = Sketch::new(&[
            load,
            "s_waitcnt vmcnt(0)",
            "v_add_f32_e32 v10, v0, v10",
            "s_cbranch_scc1 to 0",
            "s_endpgm",
        ]);
        kernel("floors", &sketch.wave(0, 100, &format!("{body} 4")).capture())["loops"][0]["chain"]
            .take()
    };
    let usual = "0 1:400 2 3 ".repeat(5);
    let body = format!("{usual} 0 1:4000 2 3 {usual}");
    assert_eq!(chain("global_load_dword v0, v1, s[0:1]", &body), 4.0);
    assert_eq!(chain("global_load_dword v0, v0, s[0:1]", &body), 404.0);
}
