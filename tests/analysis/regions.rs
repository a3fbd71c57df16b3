//! `regions`.

use serde_json::json;

use crate::sketch::Sketch;
use crate::{columns, first, run};

const CLOSE: u32 = 1;

fn open(id: u32) -> u32 {
    id << 2 | 2
}

fn a_wave_of_1000_cycles() -> Sketch {
    let mut sketch = Sketch::new(&["v_mov_b32_e32 v0, 0", "s_endpgm"]);
    sketch.wave(0, 100, "0 ~992 1");
    sketch
}

#[test]
fn scopes_nest_and_have_their_names() {
    let mut sketch = a_wave_of_1000_cycles();
    sketch.name("U", 1, "main").name("U", 2, "load").name("P", 3, "tick");
    sketch.words(0, &[(200, open(1)), (240, open(2)), (340, CLOSE), (400, 3 << 2)]);
    sketch.words(0, &[(500, open(2)), (800, CLOSE), (900, CLOSE)]);
    let kernel = &first("regions", sketch.capture())["kernels"][0];
    let expected = json!([
        ["main", 0, 1, 700, 300, 0.7],
        ["load", 1, 2, 400, 400, 0.4],
        ["tick", 1, 1, 0, 0, 0.0],
    ]);
    assert_eq!(columns(&kernel["regions"], "name depth count cycles self_cycles share"), expected);
    assert_eq!((&kernel["outside_cycles"], &kernel["has_funcmap"]), (&json!(300), &json!(true)));
}

#[test]
fn an_open_scope_ends_with_its_wave_and_a_nameless_one_has_a_number() {
    let mut sketch = a_wave_of_1000_cycles();
    sketch.words(0, &[(120, CLOSE), (600, open(7))]);
    let kernel = &first("regions", sketch.capture())["kernels"][0];
    assert_eq!(columns(&kernel["regions"], "name cut cycles"), json!([["marker 7", 1, 500]]));
    assert_eq!(kernel["has_funcmap"], false);
}

#[test]
fn a_kernel_without_markers_is_told_how_to_send_them() {
    let capture = a_wave_of_1000_cycles().capture();
    assert!(run("regions", &[capture.path()]).exits(0).stdout.contains("s_ttracedata"));
}
