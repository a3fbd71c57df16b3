//! `loops`.

use serde_json::json;

use crate::sketch::{Sketch, address};
use crate::{ask, columns, run};

const ADD: &str = "v_add_f32_e32 v0, v0, v1";

#[test]
fn nested_loops_have_their_own_iterations() {
    let listing = [ADD, ADD, ADD, "s_cbranch_scc1 to 2", "s_cbranch_scc0 to 1", ADD, "s_endpgm"];
    let mut sketch = Sketch::new(&listing);
    sketch.wave(0, 100, "0:100 1 2:96 3 2:36 3 2:16 3 4 1 2:96 3 2:36 3 2:16 3 4 5:60 6");
    let loops = &ask("loops", sketch.capture())["loops"];
    let keys = "header parent entries iterations wave_cycles";
    let expected = json!([[address(1), null, 1, 2, 336], [address(2), address(1), 2, 6, 320]]);
    assert_eq!(columns(loops, keys), expected);
    let phases = columns(loops, "first_iteration steady_iteration last_iteration");
    assert_eq!(phases, json!([[168.0, null, 168.0], [100.0, 40.0, 20.0]]));
    assert_eq!(
        columns(loops, "prologue_share share epilogue_share")[0],
        json!([0.2, 0.672, 0.128])
    );
}

#[test]
fn a_backward_jump_that_closes_no_cycle_is_no_loop() {
    let listing = ["s_branch to 3", ADD, "s_endpgm", ADD, "s_branch to 1"];
    let capture = Sketch::new(&listing).wave(0, 100, "0 3 4 1 2").capture();
    assert_eq!(ask("loops", capture)["loops"], json!([]));
}

fn two_waves_of(matrix: &str) -> Sketch {
    let mut sketch = Sketch::new(&[matrix, "s_cbranch_scc1 to 0", "s_endpgm"]);
    for slot in 0..2 {
        sketch.wave(slot, 100, "0 ~120 1 0 ~120 1 2");
    }
    sketch
}

#[test]
fn the_waves_of_a_simd_share_its_matrix_unit() {
    let sketch = two_waves_of("v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0");
    let keys = "cycles_per_iteration matrix_cycles matrix_efficiency simd_matrix_efficiency";
    let loops = &ask("loops", sketch.capture())["loops"];
    assert_eq!(columns(loops, keys), json!([[128.0, 128, 0.25, 0.5]]));
}

#[test]
fn an_unknown_matrix_instruction_has_no_efficiency() {
    let capture = two_waves_of("v_mfma_f32_16x16x999_f3 a[0:3], v0, v2, 0").capture();
    let keys = "matrix_instructions matrix_efficiency simd_matrix_efficiency";
    assert_eq!(columns(&ask("loops", &capture)["loops"], keys), json!([[4, null, null]]));
    assert!(run("loops", &[capture.path()]).stdout.contains("unknown"));
}
