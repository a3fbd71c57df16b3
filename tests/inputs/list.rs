//! `sqtt list`.

use serde_json::json;
use sqtt::Family;

use crate::builders::code::ENTRY;
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, out, reduce, rocprof_capture, saxpy};
use crate::common::schema::assert_valid;
use crate::scratch::{Scratch, assert_fails};

/// Dispatch 1 is whole, 2 has only untraced waves, and 10 has no trace.
fn capture() -> Scratch {
    let scratch = Scratch::holding(&rocprof_capture(saxpy(Family::Gfx11)));
    let idle = Tracer::new(Family::Gfx11).load(2, BASE).program(BASE + ENTRY).on_cu(3);
    scratch.write(format!("in/{}", att(0, 2)), idle.start().retire().finish());
    scratch.write(format!("in/{}", out(2)), reduce(Family::Gfx11).code_object());
    scratch.write(format!("in/{}", att(0, 10)), [0; 64]);
    scratch
}

#[test]
fn each_dispatch_has_a_line() {
    let table = "\
process  agent  dispatch  gpu      engines  launched  traced  bytes  kernel  problems
7            1         1  gfx1100        2         4       4    416  saxpy   -
7            1         2  gfx1100        1         1       0    160  reduce  engines-missing,no-traced-waves
7            1        10  -              0         0       0      0  -       engines-missing,invalid-header
";
    assert_eq!(capture().run("list in").exits(0).stdout, table);
}

#[test]
fn the_json_fits_its_schema_and_agrees_with_the_export() {
    let scratch = capture();
    let (list, manifest) = (scratch.run("list in --json").exits(0).json(), scratch.export("in"));
    assert_valid("list", &list);
    for index in 0..2 {
        for key in ["process", "agent", "dispatch", "gpu", "kernels", "waves_launched", "waves"] {
            assert_eq!(list["dispatches"][index][key], manifest["dispatches"][index][key], "{key}");
        }
    }
    assert_eq!(list["dispatches"][2]["diagnostics"], manifest["diagnostics"]);
}

#[test]
fn a_selection_that_finds_nothing_says_what_there_is() {
    let scratch = capture();
    assert_fails(scratch.run("list in --dispatch 3"), "no dispatch 3, only 1, 2, 10");
    assert_fails(scratch.run("list in --kernel gemm"), "there are saxpy, reduce");
    scratch.run("list in --kernel (").exits(2);
}

#[test]
fn one_kernel_is_found_by_name_among_hundreds_of_idle_dispatches() {
    let scratch = capture();
    let idle = std::fs::read(scratch.path("in").join(att(0, 2))).unwrap();
    (2..=500).for_each(|dispatch| _ = scratch.write(format!("in/{}", att(0, dispatch)), &idle));
    assert_eq!(scratch.list("in").as_array().unwrap().len(), 500);
    let selected = scratch.list("in --kernel ^sax");
    assert_eq!((&selected[0]["dispatch"], &selected[1]), (&json!(1), &json!(null)));
}

#[test]
fn missing_code_is_a_problem_but_wrong_code_takes_stitching_to_find() {
    let scratch = Scratch::holding(&rocprof_capture(saxpy(Family::Gfx9)));
    let code = scratch.write(format!("in/{}", out(1)), reduce(Family::Gfx9).code_object());
    assert_eq!(scratch.list("in")[0]["diagnostics"], json!([]));
    std::fs::remove_file(code).unwrap();
    assert_eq!(scratch.list("in")[0]["diagnostics"][0]["code"], "no-code");
}
