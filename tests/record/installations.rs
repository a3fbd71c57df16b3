//! The places where users have ROCm, and Python programs with workers.

use std::fs;
use std::process::Command;

use crate::common::{Run, files_under, folders_in, lacks, repository};
use crate::decoded::decode;
use crate::doctor::healthy;
use crate::machine::*;

/// Makes a virtual environment, and returns its `site-packages`.
fn python(machine: &Machine) -> Option<String> {
    let mut python = Command::new("python3");
    python.args(["-m", "venv", "--without-pip"]).arg(machine.path("venv"));
    if !python.output().is_ok_and(|output| output.status.success()) {
        lacks("there is no python3");
        return None;
    }
    machine.link("program.so", BUILT.join("program.so"));
    machine.link("workers.py", repository().join("tests/record/stand_in/workers.py"));
    let version = folders_in(&machine.path("venv/lib")).remove(0);
    Some(format!("{}/site-packages", version.display()))
}

/// Installs ROCm as pip does, and returns the steps by which a program loads it.
fn pip_rocm(machine: &Machine, packages: &str) -> String {
    machine.install(&format!("{packages}/_rocm_sdk_core"));
    format!("register={packages}/_rocm_sdk_core/lib/{REGISTER}")
}

/// Likewise for a wheel of PyTorch, which has the SDK but not its counter definitions.
fn torch_wheel(machine: &Machine, packages: &str) -> String {
    let [sdk, register] =
        ["sdk", "register"].map(|name| format!("{packages}/torch/lib/librocprofiler-{name}.so"));
    machine.copy_built(&sdk, SDK);
    machine.copy_built(&register, REGISTER);
    format!("link={sdk} register={register}")
}

fn record_workers(machine: &Machine, flags: &str, arguments: &str) -> Run {
    let command = format!("venv/bin/python workers.py {arguments}");
    Run::of(&mut machine.sqtt(&format!("record -o capture --no-summary {flags} -- {command}")))
}

/// The SDK that each recorded process used.
fn sdks(machine: &Machine) -> Vec<String> {
    let files = files_under(&machine.path("capture")).into_iter();
    let sdk = |name: String| {
        let results = crate::common::read_json(machine.path("capture").join(name));
        results["rocprofiler-sdk-tool"][0]["sqtt"]["sdk_library"].as_str().unwrap().into()
    };
    files.filter(|name| name.ends_with("_results.json")).map(sdk).collect()
}

#[test]
fn forked_and_spawned_workers_get_a_recording_each() {
    for method in ["fork", "spawn"] {
        for flags in ["", "--consecutive 1", "--consecutive 9", "--trace --pmc SQ_WAVES"] {
            let machine = Machine::new().slow_copies();
            let Some(_) = python(&machine) else { return };
            let run = record_workers(&machine, flags, method).exits(0);
            run.says("2 traced dispatches").never_says("warning");
            let kernels = decode(&machine.path("capture")).into_iter().map(|found| found.0);
            assert_eq!(Vec::from_iter(kernels), ["gemm"; 2], "{method} {flags}");
        }
    }
}

#[test]
fn a_worker_that_is_terminated_ends_as_it_would_and_keeps_its_trace() {
    for (method, variable, statuses) in [
        ("fork", "TERMINATED", "-15 -15"),
        ("spawn", "TERMINATED", "-15 -15"),
        ("fork", "HANDLES", "3 3"),
    ] {
        let machine = Machine::new().slow_copies().with("TERMINATED", "").with(variable, "");
        let Some(_) = python(&machine) else { return };
        let run = record_workers(&machine, "--engine-mask 3", method).exits(0);
        run.prints(&format!("ended with {statuses}")).says("2 traced").never_says("warning");
    }
}

#[test]
fn forked_workers_are_told_why_they_have_no_samples() {
    let machine = Machine::new();
    let Some(_) = python(&machine) else { return };
    let record = |flags, method| {
        record_workers(&machine, &format!("--append --pc-sampling host-trap {flags}"), method)
    };
    let reason = "a forked process gets no PC samples";
    record("", "fork").exits(1).says(&format!("nothing was captured: {reason}"));
    record("--trace", "fork").exits(0).says(reason);
    record("", "spawn").exits(0).never_says("warning");
}

#[test]
fn rocm_in_opt_without_the_unversioned_name() {
    let machine = Machine::new();
    fs::remove_file(machine.path("opt/rocm/lib/librocprofiler-sdk.so")).unwrap();
    machine.record_kernels("", "gemm").exits(0);
}

#[test]
fn rocm_that_only_rocm_path_names() {
    // The second program has a runtime of its own and no SDK, as older wheels of PyTorch do.
    for runtime in ["apps/rocm/lib", "own"] {
        let machine = Machine::new().without_rocm().rocm("7.14");
        machine.install("apps/rocm");
        machine.copy_built(&format!("own/{REGISTER}"), REGISTER);
        let rocm = machine.text_path("apps/rocm");
        let steps = format!("register={runtime}/{REGISTER} {START} gemm");
        machine.with("ROCM_PATH", &rocm).record("", &steps).exits(0);
    }
}

#[test]
fn rocm_from_pip() {
    for machine in [Machine::new().without_rocm(), Machine::new().with("LD_LIBRARY_PATH", "")] {
        let machine = machine.rocm("7.14");
        let Some(packages) = python(&machine) else { return };
        let import = pip_rocm(&machine, &packages);
        record_workers(&machine, "", &format!("spawn {import}")).exits(0);
        assert_eq!(sdks(&machine), [&*format!("{packages}/_rocm_sdk_core/lib/{SDK}"); 2]);
    }
}

#[test]
fn a_wheel_takes_the_definitions_of_an_installed_rocm_of_its_version() {
    let machine = Machine::new();
    let Some(packages) = python(&machine) else { return };
    let workers = format!("fork {}", torch_wheel(&machine, &packages));
    record_workers(&machine, "--pmc SQ_WAVES", &workers).exits(0).says("2 counted dispatches");
    assert_eq!(sdks(&machine), [&*format!("{packages}/torch/lib/librocprofiler-sdk.so"); 2]);

    let other = record_workers(&machine.rocm("7.1"), "--replace --pmc SQ_WAVES", &workers);
    other.exits(1).says("has no counter definitions");
}

#[test]
fn a_wheel_alone_can_trace_and_says_what_counters_would_need() {
    for rocm in ["7.1", "7.14"] {
        let machine = Machine::new().without_rocm().rocm(rocm);
        let Some(packages) = python(&machine) else { return };
        let import = torch_wheel(&machine, &packages);
        record_workers(&machine, "", &format!("spawn {import}")).exits(0).says("2 traced");

        let steps = format!("{import} {START} gemm touch=survived");
        let run = machine.record("--append --no-check --pmc SQ_WAVES", &steps).exits(1);
        run.says("has no counter definitions").says("ROCPROFILER_METRICS_PATH");
        assert!(machine.path("survived").exists());
    }
}

#[test]
fn a_variable_that_names_no_definitions_or_those_of_another_name_does_no_harm() {
    for folder in ["absent", "newer"] {
        let machine = Machine::new().with("ROCPROFILER_METRICS_PATH", folder);
        machine.write("newer/config.yaml", DEFINITIONS);
        machine.record_kernels("--pmc SQ_WAVES", "gemm").exits(0);
    }
}

#[test]
fn a_script_that_hides_its_rocm_keeps_it() {
    for (install, sdk) in [(pip_rocm as fn(&_, &_) -> _, "_rocm_sdk_core"), (torch_wheel, "torch")]
    {
        let machine = Machine::new().rocm("7.14");
        let steps = format!("{} {START} gemm", install(&machine, "hidden"));
        machine.record("", &steps).exits(0);
        assert!(sdks(&machine)[0].contains(sdk), "{:?}", sdks(&machine));
    }
}

#[test]
fn without_any_sdk_the_program_is_not_started_unless_asked_and_then_is_spared() {
    let machine = Machine::new().without_rocm();
    machine.copy_built(&format!("own/{REGISTER}"), REGISTER);
    let steps = format!("touch=started register=own/{REGISTER} {START} gemm touch=survived");
    machine.record("", &steps).exits(1).says("found no rocprofiler-sdk").says("--no-check");
    assert!(!machine.path("started").exists());
    machine.record("--no-check", &steps).exits(1).says("no process loaded rocprofiler-sdk");
    assert!(machine.path("survived").exists());

    machine.install("brought");
    let steps = format!("register=brought/lib/{REGISTER} {START} gemm");
    machine.record("--no-check", &steps).exits(0);
}

#[test]
fn a_rocm_can_be_named() {
    let machine = Machine::new().rocm("7.14");
    machine.install("other");
    machine.record_kernels("--rocm other", "gemm").exits(0);
    assert!(sdks(&machine)[0].contains("/other/lib/"));
    machine.record("--rocm tmp", "").exits(1).says("there is no librocprofiler-sdk.so in tmp");
}

#[test]
fn the_sdk_is_preloaded_only_on_request_and_a_second_one_stays_idle() {
    let machine = Machine::new().rocm("7.14");
    machine.record_kernels("", "print=LD_PRELOAD gemm").exits(0).prints("LD_PRELOAD=\n");
    let steps = format!("print=LD_PRELOAD {} {START} gemm", torch_wheel(&machine, "hidden"));
    machine.record("--preload --replace", &steps).exits(0).prints(SDK);
    assert!(sdks(&machine)[0].contains("/opt/rocm/lib/"));
}

#[test]
fn doctor_names_the_sdk_of_a_command() {
    let machine = healthy().rocm("7.1");
    let Some(packages) = python(&machine) else { return };
    torch_wheel(&machine, &packages);
    machine.script("serve", &format!("#!{}", machine.text_path("venv/bin/python")));
    let doctor = |command| Run::of(&mut machine.sqtt(&format!("doctor -- {command}"))).exits(0);
    assert!(
        !doctor("./program").prints("/opt/rocm/lib/librocprofiler-sdk").stdout.contains("torch")
    );
    for command in ["venv/bin/python train.py", "mpirun -n 2 venv/bin/python train.py", "./serve"] {
        let run = doctor(command).prints("torch/lib/librocprofiler-sdk.so");
        run.prints("accepts a trace").prints("has no counter definitions");
    }
}
