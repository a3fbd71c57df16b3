//! The recorded program's status, signals, children and environment.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::common::Run;
use crate::decoded::decode;
use crate::inheritance::heed_interrupts;
use crate::machine::*;

#[test]
fn the_programs_failure_is_passed_on_and_its_capture_kept() {
    for (step, status, is_finalized) in [
        ("exit=7", 7, true),
        ("_exit=0", 0, true),
        ("raise=11", 139, false),
        ("raise=9", 137, false),
    ] {
        let machine = Machine::new();
        let run = machine.record_kernels("", &format!("gemm sync {step}")).exits(status);
        assert_eq!(run.stderr.contains("the program failed"), status != 0, "{step}");
        machine.assert_holds(".att", fixture_trace("gfx942", 0));
        assert_eq!(decode(&machine.path("capture"))[0].0, "gemm");
        assert_eq!(machine.results()["sqtt"]["finalized"], is_finalized, "{step}");
    }
}

#[test]
fn the_programs_failure_comes_before_ours() {
    Machine::new().record("", "exit=7").exits(7).says("nothing was captured");
}

#[test]
fn a_trace_that_a_crash_cuts_off_is_named() {
    let machine = Machine::new();
    let run = machine.record_kernels("--launches all", "gemm sync hang-gpu gemm raise=6");
    run.exits(134).says("no whole trace of dispatch 2: the process ended first");
    Run::of(&mut machine.sqtt("export capture -o out --strict")).exits(3).says("[trace-missing]");
}

#[test]
fn a_crash_between_two_engines_is_a_loss() {
    let machine = Machine::new().with("STAND_IN_FATAL", "1");
    let run = machine.record_kernels("--engine-mask 3", "gemm sync").exits(137);
    run.says("1 traced dispatch").says("no whole trace of dispatch 1: the process ended first");
    Run::of(&mut machine.sqtt("export capture -o out --strict")).exits(3).says("[trace-missing]");
}

#[test]
fn a_bare_exit_waits_for_the_traces_under_way() {
    for program in ["program", "hardened"] {
        let machine = Machine::new().slow_copies();
        machine.link("program", BUILT.join(program));
        let run = machine.record_kernels("--engine-mask 3", "gemm vfork fill _exit=7").exits(7);
        run.says("2 traced dispatches").never_says("no whole trace");
        machine.assert_holds("engine_1_2.att", fixture_trace("gfx942", 1));
    }
}

#[test]
fn kernels_on_other_queues_are_traced_in_turn() {
    let machine = Machine::new().slow_copies();
    let run = machine.record_kernels("--launches all", "gemm gemm queue=8 fill queue=7 gemm");
    run.exits(0).never_says("warning");
    assert_eq!(machine.traced(), [1, 2, 3, 4]);
}

#[test]
fn a_kernel_that_a_traced_one_may_wait_for_runs_untraced() {
    let machine = Machine::new();
    let steps = "gemm sync hang-gpu gemm queue=8 fill fill touch=survived";
    let run = machine.record_kernels("--launches all", steps).exits(0);
    run.says("dispatch 3 ran untraced, since traced dispatch 2").never_says("dispatch 4");
    assert!(machine.path("survived").exists());
    assert_eq!(machine.results()["sqtt"]["missing_traces"], serde_json::json!([2, 3, 4]));
}

#[test]
fn samples_that_a_crash_takes_along_are_a_loss() {
    for (step, status, strict) in [("exit=0", 0, 0), ("_exit=0", 0, 0), ("raise=11", 139, 3)] {
        let (machine, steps) = (Machine::new(), format!("{} sync {step}", "gemm ".repeat(8)));
        machine.record_kernels("--pc-sampling stochastic", &steps).exits(status);
        let run = Run::of(&mut machine.sqtt("export capture -o out --strict")).exits(strict);
        assert_eq!(run.stderr.contains("[samples-lost]"), strict != 0);
    }
}

#[test]
fn a_trace_that_is_switched_off_is_not_recorded() {
    Machine::new().record("--att false --target-cu 2", "exit=0").exits(2).says("nothing to record");
}

#[test]
fn a_program_that_cannot_run_gets_a_shells_status() {
    let machine = Machine::new();
    machine.write("text", "");
    for (program, status) in [("./absent", 127), ("./text", 126)] {
        let run = Run::of(&mut machine.sqtt(&format!("record -o capture -- {program}")));
        run.exits(status).says(&format!("cannot run {program}"));
        assert!(!machine.path("capture").exists());
    }
}

#[test]
fn signals_go_to_the_program_and_the_capture_is_finished() {
    // An interrupt ends the recorder itself in the end, so that a shell leaves its loop.
    for (signal, expected) in [("TERM", (Some(143), None)), ("INT", (None, Some(2)))] {
        let machine = Machine::new();
        let mut command =
            machine.recorder("", &format!("{START} gemm sync touch=ready await=never"));
        heed_interrupts(&mut command);
        let mut recorder = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| machine.path("ready").exists());
        let kill = format!("kill -s {signal} {}", recorder.id());
        Run::of(Command::new("sh").args(["-c", &kill])).exits(0);
        let status = recorder.wait().unwrap();
        assert_eq!((status.code(), status.signal()), expected);
        assert_eq!(machine.files(), ONE_TRACE);
        assert_eq!(machine.results()["sqtt"]["complete"], true);
        assert_eq!(fs::read_dir(machine.path("tmp")).unwrap().count(), 0);
    }
}

const FORKED: &str = "forked after its parent had used a GPU is not recorded";

#[test]
fn kernels_that_only_the_child_of_a_fork_launches_are_not_missed_silently() {
    Machine::new().record_kernels("", "fork").exits(1).says(FORKED).never_says("no kernel");
}

#[test]
fn the_child_of_a_fork_neither_hangs_nor_disturbs_the_capture() {
    for flags in
        ["--launches all", "--launches all --consecutive 9", "--trace --pc-sampling host-trap"]
    {
        let machine = Machine::new();
        machine.record_kernels(flags, "gemm sync fork fill").exits(0).says(FORKED);
        let dispatches = machine.results()["buffer_records"]["kernel_dispatch"].take();
        assert_eq!(dispatches.as_array().unwrap().len(), 2, "{flags}");
        assert_eq!(decode(&machine.path("capture"))[0].0, "gemm");
    }
}

#[test]
fn a_child_that_outlives_the_program_is_not_waited_for() {
    let machine = Machine::new();
    machine.record_kernels("", "gemm sync leave-child=recorded").exits(0);
    assert_eq!(machine.files(), ONE_TRACE);
    // The child is still there to remove this.
    machine.write("recorded", "");
    wait_until(|| !machine.path("recorded").exists());
}

#[test]
fn each_process_of_a_script_has_its_own_files() {
    let machine = Machine::new();
    let script = format!("for k in gemm gemm sync; do ./program {START} $k & done; wait");
    let run = Run::of(machine.sqtt("record -o capture --no-summary -- sh -c").arg(script));
    run.exits(0).says("2 traced dispatches");
    assert_eq!(machine.files(), ONE_TRACE.map(|name| [name; 2]).concat());
    assert_eq!(decode(&machine.path("capture")).len(), 2);
}

#[test]
fn a_socket_that_takes_the_number_of_ours_is_left_alone() {
    Machine::new().record_kernels("", "reuse-descriptors gemm sync listen").prints("silence");
}

#[test]
fn other_tools_stay_in_the_list_and_out_of_the_rehearsal() {
    let machine = Machine::new().with("ROCP_TOOL_LIBRARIES", "/other.so");
    let run = machine.record("", "print=ROCP_TOOL_LIBRARIES").never_says("not tried first");
    run.prints("=/other.so:/").prints("/libsqtt_tool.so:\n");
}
