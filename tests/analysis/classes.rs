//! `summary`: where the cycles go, and whether a capture can be trusted.

use serde_json::json;

use crate::common::fixture;
use crate::sketch::{Sketch, address};
use crate::{columns, exported, first, nonzero, run};

const KERNEL: &[&str] = &[
    "s_load_dword s0, s[0:1], 0x0 @ k.hip:1",
    "s_waitcnt lgkmcnt(0) @ k.hip:1",
    "global_load_dword v0, v[0:1], off",
    "ds_read_b32 v1, v1",
    "s_waitcnt lgkmcnt(0)",
    "s_waitcnt vmcnt(0)",
    "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], 0",
    "s_barrier",
    "s_nop 7",
    "v_add_f32_e32 v0, v0, v1",
    "s_endpgm",
];

#[test]
fn every_cycle_is_in_its_class() {
    let mut sketch = Sketch::new(KERNEL);
    sketch.wave(0, 100, "~20 0 1:200 2:12 3 4:64 5:500 6:16 7:300 8:32 ~40 9 10");
    let summary = first("summary", sketch.capture());
    let expected = json!({
        "launch": 20, "issue_scalar": 4, "wait_smem": 200, "stall_vmem": 8, "issue_vmem": 4,
        "issue_lds": 4, "wait_lds": 64, "wait_vmem": 500, "stall_matrix": 12, "issue_matrix": 4,
        "barrier": 300, "nop": 32, "idle": 40, "issue_valu": 4, "exit": 4,
    });
    assert_eq!(nonzero(&summary["cycles"]), expected);
    assert_eq!((&summary["wave_cycles"], &summary["with_source"]), (&json!(1200), &json!(2)));

    let costs = &summary["kernels"][0]["largest_costs"];
    assert_eq!(columns(costs, "class"), json!([["wait_vmem"], ["barrier"], ["wait_smem"]]));
    assert_eq!(costs[0]["costliest"]["address"], address(5));
}

#[test]
fn a_wait_on_two_counters_belongs_to_what_was_outstanding() {
    let both = "s_waitcnt vmcnt(0) lgkmcnt(0)";
    let listing =
        ["ds_read_b32 v1, v1", both, "global_load_dword v0, v[0:1], off", both, "s_endpgm"];
    let summary =
        first("summary", Sketch::new(&listing).wave(0, 100, "0 1:60 2 3:400 4").capture());
    let cycles = &summary["cycles"];
    assert_eq!((&cycles["wait_lds"], &cycles["wait_vmem"]), (&json!(60), &json!(400)));
}

#[test]
fn spread_and_occupancy_come_from_all_waves() {
    let mut sketch = Sketch::new(&["v_mov_b32_e32 v0, 0", "s_endpgm"]);
    sketch.wave(0, 100, "~92 0 1").wave(1, 100, "~292 0 1");
    let kernel = &first("summary", sketch.capture())["kernels"][0];
    let spread = json!({"mean": 200.0, "deviation": 100.0, "min": 100.0, "max": 300.0});
    assert_eq!(kernel["wave_time"], spread);
    assert_eq!(kernel["slowest_wave"]["slot"], 1);
    assert_eq!(kernel["occupancy"]["peak_waves_per_simd"], 2);
    assert_eq!(kernel["occupancy"]["mean_waves_per_simd"], 400.0 / 300.0);
    assert_eq!(kernel["limited_by"], "grid");
}

#[test]
fn a_full_simd_is_not_blamed_on_the_grid_when_the_registers_are_unknown() {
    let limiter = |waves, gpu: &str| {
        let mut sketch = Sketch::new(&["v_mov_b32_e32 v0, 0", "s_endpgm"]);
        (0..waves).for_each(|slot| _ = sketch.resident(slot, 100, 200));
        first(&format!("summary{gpu}"), sketch.capture())["kernels"][0]["limited_by"].take()
    };
    assert_eq!([limiter(7, " --gpu gfx942"), limiter(8, " --gpu gfx942")], ["grid", "slots"]);
    // gfx9 has 8 slots or 10.
    assert_eq!([limiter(8, ""), limiter(10, "")], [json!(null), json!("slots")]);
}

#[test]
fn an_export_invents_no_loss_and_no_aim() {
    let capture = tempfile::tempdir().unwrap();
    for name in ["demo_1_shader_engine_0_1.att", "demo_gfx942_code_object_id_1.out"] {
        std::fs::copy(fixture("gfx942").join(name), capture.path().join(name)).unwrap();
    }
    let trace = std::fs::File::options()
        .write(true)
        .open(capture.path().join("demo_1_shader_engine_0_1.att"))
        .unwrap();
    // One of these cuts falls between an instruction's ISSUE and its INST.
    for length in (1000..1008).rev().map(|half| 2 * half) {
        trace.set_len(length).unwrap();
        let summary = first("summary", exported(capture.path()));
        assert_eq!(columns(&summary["diagnostics"], "code"), json!([["unfinished-waves"]]));
    }

    let mut idle = Sketch::new(KERNEL);
    idle.cu = 5;
    let capture = idle.resident(0, 100, 200).capture();
    assert_eq!(first("summary", &capture)["better_cu"], 5);
    // An export without waves does not say which CU was traced.
    assert!(first("summary", exported(capture.path()))["better_cu"].is_null());
}

#[test]
fn a_cut_wave_and_a_poor_aim_are_told() {
    let mut sketch = Sketch::new(KERNEL);
    sketch.wave(0, 100, "0 1:200 2");
    sketch.cu = 5;
    sketch.resident(0, 100, 200).resident(1, 100, 200);
    let capture = sketch.capture();
    let summary = first("summary", &capture);
    assert_eq!((&summary["waves_cut"], &summary["better_cu"]), (&json!(1), &json!(5)));
    assert!(summary["kernels"][0]["wave_time"].is_null());

    let text = run("summary", &[capture.path()]).exits(0).stdout;
    assert!(text.contains("incomplete (unfinished-waves); 1 wave cut off"), "{text}");
    assert!(text.contains("--att-target-cu 5"), "{text}");
}
