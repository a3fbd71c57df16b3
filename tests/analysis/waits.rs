//! `waits`.

use serde_json::json;

use crate::sketch::{Sketch, address};
use crate::{columns, first};

#[test]
fn a_wait_is_charged_to_the_last_load_that_it_needs() {
    let mut sketch = Sketch::new(&[
        "global_load_dword v0, v[0:1], off @ k.hip:1",
        "global_load_dword v1, v[0:1], off @ k.hip:2",
        "global_load_dword v2, v[0:1], off @ k.hip:3",
        "s_waitcnt vmcnt(1)",
        "s_waitcnt vmcnt(0)",
        "s_waitcnt vmcnt(0)",
        "s_endpgm",
    ]);
    let found = first("waits", sketch.wave(0, 100, "0 1 2 3:300 4:40 5:8 6").capture());
    assert_eq!((&found["wait_cycles"], &found["uncharged_cycles"]), (&json!(348), &json!(8)));
    let blockers = |wait: usize| {
        columns(&found["waits"][wait]["blocks_on"], "address charged_cycles cycles_earlier")
    };
    assert_eq!(blockers(0), json!([[address(1), 300, 8.0], [address(0), 0, 12.0]]));
    assert_eq!(blockers(1), json!([[address(2), 40, 304.0]]));
    assert_eq!(blockers(2), json!([]));
    let lines = columns(&found["lines"], "source charged_cycles");
    assert_eq!(lines, json!([["k.hip:2", 300], ["k.hip:3", 40]]));
}

#[test]
fn a_prefetch_is_one_iteration_early() {
    let mut sketch = Sketch::new(&[
        "global_load_dword v0, v[0:1], off",
        "s_waitcnt vmcnt(0)",
        "global_load_dword v0, v[0:1], off offset:4",
        "s_cbranch_scc1 to 1",
        "s_endpgm",
    ]);
    sketch.wave(0, 100, "0 1:400 2 3 1:100 2 3 1:60 2 3 1:20 2 3 4");
    let found = first("waits", sketch.capture());
    let keys = "loop hits longest first_iteration steady_iteration last_iteration";
    assert_eq!(columns(&found["waits"], keys), json!([[address(1), 4, 400, 400.0, 80.0, 20.0]]));
    let keys = "address links iterations_earlier charged_cycles";
    let expected = json!([[address(0), 1, 1.0, 400], [address(2), 3, 1.0, 180]]);
    assert_eq!(columns(&found["waits"][0]["blocks_on"], keys), expected);
}
