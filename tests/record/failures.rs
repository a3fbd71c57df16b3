//! Errors from the SDK, and a bad disk.

use std::process::Stdio;

use crate::common::{Run, read_json};
use crate::decoded::decode;
use crate::machine::*;

#[test]
fn an_error_from_each_setting_up_call_is_named_and_spares_the_program() {
    for (function, flags) in [
        ("query_available_agents", ""),
        ("create_context", ""),
        ("configure_callback_tracing_service", ""),
        ("configure_dispatch_thread_trace_service", ""),
        ("configure_device_thread_trace_service", "--consecutive 2"),
        ("context_is_valid", ""),
        ("start_context", ""),
        ("iterate_agent_supported_counters", "--pmc SQ_WAVES"),
        ("query_counter_info", "--pmc SQ_WAVES"),
        ("create_counter_config", "--pmc SQ_WAVES"),
        ("configure_callback_dispatch_counting_service", "--trace --pmc SQ_WAVES"),
        ("query_pc_sampling_agent_configurations", "--pc-sampling host-trap"),
        ("create_buffer", "--pc-sampling host-trap"),
        ("configure_pc_sampling_service", "--pc-sampling host-trap"),
    ] {
        let machine = Machine::new().with("STAND_IN_FAILS", function);
        let reason = format!("rocprofiler_{function} failed with status 1: the stand-in refuses");
        machine.record(flags, "touch=ran").exits(1).says(&reason);
        assert!(!machine.path("ran").exists(), "{function}");
        let run = machine.record_kernels(&format!("--no-check {flags}"), "gemm sync touch=ran");
        run.exits(1).says(&reason);
        assert!(machine.path("ran").exists() && machine.files().is_empty(), "{function}");
    }
}

#[test]
fn an_error_from_each_later_call_costs_only_its_data() {
    for (function, flags, status) in [
        ("stop_context", "--consecutive 1", 1),
        ("query_record_counter_id", "--pmc SQ_WAVES", 1),
        ("query_record_counter_id", "--trace --pmc SQ_WAVES", 0),
        ("flush_buffer", "--trace --pc-sampling host-trap", 0),
    ] {
        let machine = Machine::new().with("STAND_IN_FAILS", function);
        let run = machine.record_kernels(flags, "gemm sync touch=ran").exits(status);
        run.says(&format!("rocprofiler_{function} failed with status 1"));
        assert!(machine.path("ran").exists());
        assert_eq!(machine.files(), if status == 0 { &ONE_TRACE[..] } else { &[] }, "{flags}");
    }
}

#[test]
fn the_program_does_not_wait_for_a_slow_disk() {
    // No write returns until the program has had all its traces taken, 4 MB of them.
    let machine = Machine::new().bad_disk("DISK_GATE", "done");
    let flags = "--launches all --engine-mask 0xf --pc-sampling host-trap";
    let run = machine.record_kernels(flags, "threads sync unload touch=done").exits(0);
    run.says("20 traced dispatches, 2,000 PC samples").never_says("warning");
    machine.assert_holds("_engine_3_20.att", fixture_trace("gfx942", 3));
}

#[test]
fn behind_a_stuck_disk_samples_are_dropped_and_counted_and_traces_are_not() {
    let machine = Machine::new().bad_disk("DISK_GATE", "done");
    // Samples of `fill` take room in the pool, and are left out afterwards.
    let steps = format!("gemm {} gemm sync unload touch=done", "fill ".repeat(3000));
    let flags = "--trace --kernel gemm --launches all --pc-sampling host-trap";
    machine.record_kernels(flags, &steps).exits(0).says("PC samples for want of time");
    assert_eq!(machine.traced(), [1, 3002]);
    assert!(machine.results()["sqtt"]["lost_samples"].as_u64().unwrap() > 0);
}

#[test]
fn a_full_disk_leaves_only_whole_files() {
    let machine = Machine::new().bad_disk("DISK_ROOM", "80000");
    let run = machine.record_kernels("--launches all", "gemm gemm gemm touch=ran").exits(1);
    run.says("_0_2.att: No space left on device").says("recorded: 1 traced dispatch");
    assert!(machine.path("ran").exists());
    assert_eq!(machine.files(), ONE_TRACE);
    assert_eq!(decode(&machine.path("capture")).len(), 1);
}

#[test]
fn a_disk_without_any_room_is_not_taken_for_an_empty_capture() {
    for flags in ["", "--pc-sampling stochastic", "--pmc SQ_WAVES"] {
        let machine = Machine::new().bad_disk("DISK_ROOM", "0");
        let run = machine.record_kernels(flags, "gemm").exits(1);
        run.says("No space left on device").says("nothing could be written");
        assert!(!machine.path("capture").exists(), "{flags}");
    }
}

#[test]
fn if_the_recorder_is_killed_the_program_and_the_capture_so_far_survive() {
    let machine = Machine::new();
    let steps = format!("{START} gemm await=killed gemm gemm sync touch=survived");
    let mut command = machine.recorder("--launches all", &steps);
    let mut recorder = command.stdout(Stdio::null()).spawn().unwrap();
    let is_listed = || machine.results()["strings"]["att_filenames"][0].is_string();
    wait_until(|| machine.traced() == [1] && is_listed());
    recorder.kill().unwrap();
    recorder.wait().unwrap();

    machine.write("killed", "");
    wait_until(|| machine.path("survived").exists());
    assert_eq!(machine.results()["sqtt"]["complete"], false);
    let export = Run::of(&mut machine.sqtt("export capture -o out --strict"));
    export.exits(3).prints("Wrote 1 dispatch").prints("unmatched (recording-unfinished);");
    let kept = &read_json(machine.path("out/manifest.json"))["dispatches"][0];
    assert!(kept["waves"].as_u64() > Some(0) && kept["stitched"] == kept["instructions"], "{kept}");
}
