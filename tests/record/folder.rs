//! The output folder, and what it held before.

use std::fs;

use crate::common::Run;
use crate::decoded::decode;
use crate::machine::*;

fn with_a_capture() -> Machine {
    let machine = Machine::new();
    machine.write("capture/notes", "mine");
    machine.record_kernels("", "gemm").exits(0);
    machine
}

#[test]
fn an_earlier_capture_is_not_mixed_with_unless_asked() {
    let machine = with_a_capture();
    machine.record("", "touch=ran").exits(1).says("holds a capture already");
    assert!(!machine.path("ran").exists());
    machine.record_kernels("--append", "gemm").exits(0);
    assert_eq!(decode(&machine.path("capture")).len(), 2);
}

#[test]
fn it_is_replaced_only_by_a_new_one() {
    let machine = with_a_capture();
    machine.record_kernels("--replace --kernel conv", "gemm").exits(1);
    assert_eq!(machine.traced(), [1]);
    machine.record_kernels("--replace --launches 1", "gemm gemm").exits(0);
    assert_eq!((machine.traced(), machine.files().len()), (vec![2], 4));
    assert_eq!(fs::read(machine.path("capture/notes")).unwrap(), b"mine");
}

#[test]
fn it_outlives_a_new_one_that_lacks_a_trace() {
    let machine = with_a_capture();
    let run = machine.record_kernels("--replace --launches all", "gemm sync hang-gpu gemm raise=6");
    run.exits(134).says("the earlier one stays");
    assert_eq!(machine.traced(), [1, 1]);
}

#[test]
fn an_export_in_the_folder_does_not_hide_what_was_recorded_since() {
    let machine = with_a_capture();
    let ask = |words| Run::of(&mut machine.sqtt(words)).exits(0);
    ask("export capture -o capture");
    machine.record_kernels("--replace --pmc SQ_WAVES", "gemm").exits(0);
    ask("summary capture").prints("SQ_WAVES").says("this export is of another run");

    let machine = Machine::new();
    let ask = |words| Run::of(&mut machine.sqtt(words)).exits(0);
    machine.record_kernels("--pc-sampling host-trap", "gemm gemm").exits(0);
    let before = ask("summary capture").stdout;
    ask("export capture -o capture");
    assert_eq!(ask("summary capture").never_says("warning").stdout, before);
}

#[test]
fn an_export_stands_in_for_traces_that_were_deleted() {
    let machine = Machine::new();
    let ask = |words| Run::of(&mut machine.sqtt(words)).exits(0);
    machine.record_kernels("--trace --pmc SQ_WAVES", "gemm").exits(0);
    ask("export capture -o capture");
    fs::remove_file(machine.file(".att")).unwrap();
    ask("summary capture").prints("Wave time").says("counters beside it are not");
}

#[test]
fn another_profilers_capture_is_never_replaced() {
    let machine = Machine::new();
    machine.write("capture/9_1_shader_engine_0_1.att", "theirs");
    machine.write("capture/9_results.json", "{}");
    machine.record_kernels("--replace", "gemm").exits(1).says("was not written by sqtt");
    assert_eq!(machine.files().len(), 2);
}

#[test]
fn a_pid_that_comes_again_gets_another_prefix() {
    let machine = Machine::new();
    let script = format!("echo theirs > capture/$$_results.json; exec ./program {START} gemm");
    Run::of(machine.sqtt("record -o capture --no-summary -- sh -c").arg(script)).exits(0);
    machine.assert_holds("-2_4711_shader_engine_0_1.att", fixture_trace("gfx942", 0));
    let ours = machine.file("-2_results.json").to_str().unwrap().replace("-2_", "_");
    assert_eq!(fs::read(ours).unwrap(), b"theirs\n");
}

#[test]
fn one_that_cannot_be_made_stops_the_program_from_starting() {
    let machine = Machine::new();
    machine.write("capture", "a file");
    machine.record("", "touch=ran").exits(1).says("cannot write capture");
    assert!(!machine.path("ran").exists());
}
