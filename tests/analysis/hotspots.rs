//! `hotspots`.

use serde_json::json;

use crate::sketch::{Sketch, address};
use crate::{columns, first};

fn inlining() -> Sketch {
    let mut sketch = Sketch::new(&[
        "v_mov_b32_e32 v0, 0 @ k.hip:1",
        "v_add_f32_e32 v0, v0, v1 @ dot.h:7 -> k.hip:2",
        "v_add_f32_e32 v2, v2, v1 @ k.hip:2",
        "s_cbranch_scc1 to 1 @ k.hip:3",
        "s_endpgm @ k.hip:4",
    ]);
    sketch.wave(0, 100, "0 1:100 ~8 2 3 1:60 ~8 2 3 4");
    sketch
}

#[test]
fn an_instruction_has_its_figures_in_all_and_for_each_run() {
    let found = first("hotspots --top 2", inlining().capture());
    let keys = "executions total latency stall idle per_execution";
    let expected = json!([[2, 160, 160, 152, 0, 80.0], [2, 24, 8, 0, 16, 12.0]]);
    assert_eq!(columns(&found["hotspots"], keys), expected);
    assert_eq!(found["hotspots"][0]["costliest"]["address"], address(1));
    assert_eq!(found["hotspots_omitted"], 3);

    let by_idle = first("hotspots --sort idle --top 1 --context 1", inlining().capture());
    let listing = columns(&by_idle["hotspots"][0]["listing"], "address hits");
    assert_eq!(listing, json!([[address(1), 2], [address(2), 2], [address(3), 2]]));
}

#[test]
fn groups_add_up_and_inlined_code_counts_for_its_caller() {
    let capture = inlining().capture();
    let top = |by| {
        let found = first(&format!("hotspots --top 2 --by {by}"), &capture);
        columns(&found["hotspots"], "name total inclusive executions")
    };
    assert_eq!(top("source"), json!([["dot.h:7", 160, 160, 2], ["k.hip:2", 24, 184, 2]]));
    assert_eq!(top("opcode")[0], json!(["v_add_f32_e32", 184, 184, 4]));
    assert_eq!(top("block")[0], json!(["0x104-0x10c", 192, 192, 2]));
    assert_eq!(top("function"), json!([["sketch", 200, 200, 2]]));
}

#[test]
fn a_wait_is_hidden_for_as_long_as_the_matrix_unit_works() {
    let listing =
        ["s_waitcnt vmcnt(0)", "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0", "s_endpgm"];
    let hidden_by_a_wave_on = |simd| {
        let mut sketch = Sketch::new(&listing);
        sketch.wave(0, 100, "0:400 1 2");
        sketch.simd = simd;
        sketch.wave(1, 200, "~96 0 1 2");
        let found = first("hotspots --top 1", sketch.capture());
        columns(&found["hotspots"], "total hidden exposed")
    };
    // It issues in 4 cycles and keeps the unit for 32.
    // Its SIMD has 400 cycles until the first wave's wait ends, not 500.
    assert_eq!(hidden_by_a_wave_on(0), json!([[500, 32, 368]]));
    assert_eq!(hidden_by_a_wave_on(1), json!([[500, 0, 500]]));
}
