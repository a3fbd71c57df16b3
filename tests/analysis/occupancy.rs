//! Occupancy, rankings and largest costs, where waves share a SIMD or leave it empty.

use serde_json::{Value, json};

use crate::common::{complete_capture, real_capture};
use crate::sketch::Sketch;
use crate::{ask, columns, first, run};

#[test]
fn lds_that_is_sized_at_launch_limits_occupancy() {
    let Some(capture) = real_capture("gemm128-pingpong") else { return };
    let kernel = &first("summary", &capture)["kernels"][0];
    assert_eq!(kernel["resources"]["lds_bytes"], 139_520);
    assert_eq!([&kernel["most_waves_per_simd"], &kernel["limited_by"]], [&json!(2), &json!("lds")]);
}

#[test]
fn part_of_a_wave_may_fit_on_each_simd() {
    let mut sketch = Sketch::new(&["v_mov_b32_e32 v0, 0", "s_endpgm"]);
    // Two waves, and 48 KiB of a CU's 64.
    for (register, value) in [(7, 128), (8, 1), (9, 1), (0x12, 1), (0x13, 96 << 15), (0, 1)] {
        sketch.token(8, &format!("REG_CS me=1 register={register} value={value}"));
    }
    sketch.wave(0, 100, "0 1").simd = 1;
    let kernel = &first("summary --gpu gfx942", sketch.wave(0, 100, "0 1").capture())["kernels"][0];
    assert_eq!(
        [&kernel["most_waves_per_simd"], &kernel["limited_by"]],
        [&json!(0.5), &json!("lds")]
    );
}

#[test]
fn mean_occupancy_counts_the_time_in_which_a_simd_is_empty() {
    let mut sketch = Sketch::new(&["s_endpgm"]);
    sketch.resident(0, 100, 500).simd = 1;
    let capture = sketch.resident(0, 100, 200).capture();
    assert_eq!(
        first("summary", capture)["kernels"][0]["occupancy"]["mean_waves_per_simd"],
        500.0 / 800.0
    );
}

#[test]
fn the_time_between_two_launches_is_not_elapsed() {
    let mut sketch = Sketch::new(&["s_endpgm"]);
    sketch
        .resident(0, 100, 500)
        .token(9000, "REG_CS me=1 register=0 value=1")
        .resident(0, 9100, 9300);
    assert_eq!(
        first("summary", sketch.capture())["kernels"][0]["occupancy"]["elapsed_cycles"],
        600
    );
}

#[test]
fn the_kernel_that_took_longest_comes_first_in_every_command() {
    let Some(capture) = real_capture("gfx1200-gemm") else { return };
    for command in ["summary", "hotspots", "waits", "regions"] {
        let text = run(command, &[&capture.join("expected")]).exits(0).stdout;
        let heading = text.lines().find(|line| line.starts_with("Dispatch")).unwrap();
        assert!(heading.starts_with("Dispatch 3"), "{text}");
    }
    let found =
        run("diff --json", &[&capture.join("expected"), &capture.join("expected")]).exits(0).json();
    assert_eq!(found["kernels"][0]["after"]["dispatch"], 3);
}

#[test]
fn a_busy_valu_is_the_largest_cost_and_hides_the_stalls_behind_it() {
    let Some(capture) = real_capture("gfx950-pytorch") else { return };
    let kernel = &first("summary --dispatch 1", &capture)["kernels"][0];
    assert_eq!((kernel["pipes"]["valu"].as_f64().unwrap() * 100.0).round(), 88.0);
    let classes = columns(&kernel["largest_costs"], "class");
    assert_eq!(classes[0][0], "issue_valu");
    assert!(!classes.to_string().contains("stall_valu"), "{classes}");
}

#[test]
fn exposed_cycles_fill_the_simds_time_and_no_more() {
    let exposed = |dispatch: &Value| dispatch["overall"]["exposed"].as_f64().unwrap();
    for (name, simds) in [("gfx950-pytorch", 4.0), ("gfx1100-matmul", 1.0), ("gfx1200-gemm", 1.0)] {
        let Some(capture) = real_capture(name) else { return };
        for dispatch in ask("hotspots", capture.join("expected"))["dispatches"].as_array().unwrap()
        {
            let engines = dispatch["engines"].as_array().unwrap().len() as f64;
            let had = simds * engines * dispatch["elapsed_cycles"].as_f64().unwrap();
            assert!(exposed(dispatch) <= had, "{name}: {} of {had}", exposed(dispatch));
            assert!(
                simds == 1.0 || exposed(dispatch) > 0.5 * had,
                "{name}: {} of {had}",
                exposed(dispatch)
            );
        }
    }
}

#[test]
fn a_matrix_unit_that_two_waves_keep_busy_is_called_busy() {
    let mut listing = vec!["v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], 0"; 50];
    listing.push("s_endpgm");
    let steps: String = (0..=50).map(|number| format!("~28 {number} ")).collect();
    let capture = Sketch::new(&listing).wave(0, 100, &steps).wave(1, 116, &steps).capture();
    let real = complete_capture("kittens-matrix-bound");
    for capture in real.as_deref().into_iter().chain([capture.path()]) {
        let kernel = &first("summary", capture)["kernels"][0];
        assert!(kernel["pipes"]["matrix"].as_f64().unwrap() > 0.9, "{}", kernel["pipes"]);
        assert_eq!(kernel["largest_costs"][0]["class"], "issue_matrix");
    }
}

#[test]
fn engines_without_the_traced_cu_are_the_reason_to_aim_again() {
    let Some(capture) = real_capture("gfx950-triton-before") else { return };
    for source in [capture.join("input"), capture.join("expected")] {
        let text = run("summary", &[&source]).exits(0).stdout;
        assert!(text.contains("engines 1, 3 ran no wave on CU 0"), "{text}");
    }
}
