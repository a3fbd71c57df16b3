//! `sqtt doctor`, on made-up trees of `/dev`, `/sys` and `/opt`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::{Run, fixture, skip};
use crate::inheritance::heed_permissions;
use crate::machine::*;

const RUNTIME: &str = "opt/rocm/lib/libhsa-runtime64.so.1";
const AQLPROFILE: &str = "opt/rocm/lib/libhsa-amd-aqlprofile64.so";
const POWER: &str = "sys/class/drm/renderD129/device/power_dpm_force_performance_level";

pub fn healthy() -> Machine {
    let machine = Machine::new().gpus("gfx942 gfx1100");
    for file in ["dev/kfd", "dev/dri/renderD128", "dev/dri/renderD129", AQLPROFILE] {
        machine.write(file, "");
    }
    machine.write(RUNTIME, "\0librocprofiler-register.so.0\0");
    machine.write("opt/rocm/.info/version", "7.0.2\n");
    machine.write(POWER, "profile_standard\n");
    for (node, simds, gpu) in [(0, 0, 0), (1, 64, 90402), (2, 64, 110000)] {
        let minor = 127 + node;
        let text =
            format!("simd_count {simds}\ngfx_target_version {gpu}\ndrm_render_minor {minor}\n");
        machine.write(&format!("{NODES}/{node}/properties"), text);
    }
    machine
}

fn doctor(machine: &Machine) -> Run {
    Run::of(&mut machine.sqtt("doctor"))
}

/// The line with these words must be followed by a remedy with those.
#[track_caller]
fn assert_remedy(run: &Run, finding: &str, remedy: &str) {
    let next = run.stdout.lines().skip_while(|line| !line.contains(finding)).nth(1);
    assert!(
        next.is_some_and(|line| line.contains("->") && line.contains(remedy)),
        "{}",
        run.stdout
    );
}

#[test]
fn a_healthy_machine() {
    let run = doctor(&healthy()).exits(0).prints("libhsa-runtime64.so.1 (ROCm 7.0.2)");
    let run =
        run.prints("/dev/dri/renderD129 can be read and written; power level profile_standard");
    let run =
        run.prints("version 1.0.0 loads the tool").prints("Stand-in, 4 shader engines, 16 CUs");
    assert!(!run.stdout.contains("->"), "{}", run.stdout);
}

#[test]
fn each_missing_part_is_a_problem_with_a_remedy() {
    for (path, finding, remedy) in [
        (
            &*format!("opt/rocm/lib/{SDK}"),
            "librocprofiler-sdk.so was not",
            "install rocprofiler-sdk",
        ),
        (AQLPROFILE, "aqlprofile64.so was not", "install hsa-amd-aqlprofile"),
        ("dev/kfd", "/dev/kfd does not exist", "--device /dev/kfd"),
        ("dev/dri", "renderD128 does not exist", "--device /dev/dri"),
        (NODES, "the driver lists none", "with an AMD GPU"),
    ] {
        let machine = healthy();
        fs::rename(machine.path(path), machine.path("removed")).unwrap();
        assert_remedy(&doctor(&machine).exits(1).prints("cannot work here"), finding, remedy);
    }
}

#[test]
fn a_runtime_that_would_never_load_the_tool() {
    let machine = healthy();
    machine.write(RUNTIME, "built without it");
    assert_remedy(&doctor(&machine).exits(1), "hsa-rocr", "lacks rocprofiler-register");
}

#[test]
fn an_sdk_that_is_old_or_broken_or_sees_no_gpu() {
    let broken = healthy();
    broken.write(&format!("opt/rocm/lib/{SDK}"), "not a library");
    for (machine, finding) in [
        (healthy().rocm("6.4"), "0.6.0 is too old"),
        (healthy().gpus("-gfx942"), "sees no GPU"),
        (broken, "did not load the tool"),
    ] {
        assert_remedy(&doctor(&machine).exits(1), finding, "ROCm 7.0 or newer");
    }
}

#[test]
fn a_device_without_permission() {
    let machine = healthy();
    fs::set_permissions(machine.path("dev/kfd"), Permissions::from_mode(0o444)).unwrap();
    let (mut probe, mut doctor) = (Command::new("sh"), machine.sqtt("doctor"));
    heed_permissions(probe.args(["-c", ": >> \"$0\""]).arg(machine.path("dev/kfd")));
    if Run::of(&mut probe).status == Some(0) {
        return skip("no file is closed to this user");
    }
    heed_permissions(&mut doctor);
    assert_remedy(&Run::of(&mut doctor).exits(1), "/dev/kfd: Permission denied", "usermod");
}

#[test]
fn unsteady_clocks_are_a_warning_here_and_before_a_recording() {
    let (machine, remedy) = (healthy(), "amd-smi set -g 1 -l stable_std");
    machine.record_kernels("", "gemm").exits(0).never_says(remedy);
    machine.write(POWER, "auto\n");
    assert_remedy(&doctor(&machine).exits(0), "power level auto", remedy);
    machine.record_kernels("--replace", "gemm").exits(0).says(remedy);
}

#[test]
fn counters_are_listed_on_request() {
    let run = Run::of(&mut healthy().sqtt("doctor --counters")).exits(0);
    run.prints("Counters of GPU 1 (gfx1100)\n  SQ_WAVES                       Counts something.\n");
}

/// With a `hipcc` whose program launches the fixture's kernel, and this `rocprofv3`.
fn compare(rocprofv3: &str) -> (Run, String) {
    let machine = healthy();
    let program = format!("#!/bin/sh\\nexec ./program {START} gemm");
    let hipcc = format!("for last; do :; done; printf '{program}' > $last; chmod +x $last");
    machine.script("opt/rocm/bin/hipcc", &format!("#!/bin/sh\n{hipcc}"));
    machine.script("opt/rocm/bin/rocprofv3", &format!("#!/bin/sh\n{rocprofv3}"));
    let run = Run::of(&mut machine.sqtt("doctor --compare"));
    (run, fs::read_to_string(machine.path("sqtt-report.txt")).unwrap())
}

#[test]
fn the_comparison_with_rocprofv3_is_written_to_a_report() {
    let copies = |gpu| format!("mkdir $2; cp {}/*[_e]0_1.att {0}/*.out $2", fixture(gpu).display());
    let (run, report) = compare(&copies("gfx942"));
    run.exits(0).prints("sqtt-report.txt");
    assert!(report.contains("ROCm 7.0.2") && report.contains("the same paths"), "{report}");

    let (run, report) = compare(&copies("gfx1100"));
    run.exits(1);
    assert!(report.contains("PROBLEM") && report.contains("other paths"), "{report}");

    let (run, report) = compare("echo no decoder library >&2; exit 1");
    run.exits(1);
    assert!(report.contains("no decoder library") && report.contains("gemm"), "{report}");
}
