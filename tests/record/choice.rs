//! Which dispatches are recorded, and what is said when none is.

use crate::machine::*;

/// Dispatches 1 to 6.
const KERNELS: &str = "fill gemm gemm fill gemm gemm";

#[test]
fn by_name_and_launch() {
    for (flags, expected) in [
        ("", &[1, 2][..]),
        ("--kernel gemm", &[2]),
        ("--launches 2", &[3, 4, 5]),
        ("--kernel gemm --launches 2 --warmup 2", &[5, 6]),
        ("--kernel gemm --launches 1 --warmup 0", &[2]),
        ("--kernel gemm --warmup 3", &[6]),
        ("--kernel gemm --launches 3-3", &[5]),
        ("--kernel gemm --kernel-iteration-range 3", &[5]),
        ("--kernel ^gemm$ --launches 2,4", &[3, 6]),
        ("--kernel fill<float> --launches all", &[1, 4]),
        ("--kernel _Z4fill --launches 2-", &[4]),
        ("--exclude-kernel fill --launches 2-3", &[3, 5]),
        ("--kernel-include-regex l|m --kernel-exclude-regex gemm", &[1]),
        ("--kernel fill --kernel-exclude-regex=", &[1]),
        ("--kernel-iteration-range [1,3-4]", &[1, 2, 5, 6]),
    ] {
        let machine = Machine::new();
        machine.record_kernels(flags, KERNELS).exits(0);
        assert_eq!(machine.traced(), expected, "{flags}");
    }
}

#[test]
fn fewer_launches_than_were_asked_for_are_a_warning() {
    let run = |count| Machine::new().record_kernels(&format!("--launches {count}"), KERNELS);
    run(3).exits(0).never_says("warning");
    run(4).exits(0).says("up to 5 were asked for, and no wanted kernel ran more than 4 times");
}

#[test]
fn a_lone_number_of_launches_is_explained() {
    let run = |flags| Machine::new().record_kernels(flags, KERNELS).exits(0);
    run("--launches 3").says("launches 2 to 4 of each kernel").says("write --launches 3-3");
    run("--launches 1").says("records launch 2 of each kernel");
    for flags in ["--launches 3-3", "--launches 3 --warmup 1", "--kernel-iteration-range 3"] {
        run(flags).never_says("note");
    }
}

#[test]
fn kernels_that_end_within_the_warm_up_are_named() {
    let run = |flags| Machine::new().record_kernels(flags, "fill gemm gemm").exits(0);
    run("--launches 1").says("not recorded, for want of a launch 2: fill\n");
    run("--launches 1 --kernel gemm").never_says("warning");
}

#[test]
fn by_gpu() {
    let machine = Machine::new().gpus("gfx942 gfx1100");
    machine.record_kernels("--gpu-index 1", "gemm device=1 load=gfx1100.out gemm").exits(0);
    let expected = ["4712_shader_engine_0_2.att", "gfx1100_code_object_id_2.out", "results.json"];
    assert_eq!(machine.files(), expected);
}

#[test]
fn a_gpu_that_cannot_do_it_is_left_out_unless_it_is_named() {
    let machine = Machine::new().gpus("gfx942 gfx803");
    let reason = "GPU 1 (gfx803) has no thread trace";
    machine.record_kernels("--gpu-index 0,1", "gemm").exits(1).says(&format!("error: {reason}"));
    machine.record_kernels("", "gemm").exits(0).says(&format!("not recorded: {reason}"));
}

#[test]
fn each_way_to_capture_nothing_has_its_own_message() {
    for (flags, steps, reason) in [
        ("", "", "the tool never loaded"),
        ("", START, "the program launched no kernel"),
        ("--kernel conv", KERNELS, "no kernel matched; the program launched fill, gemm"),
        (
            "--launches 9-",
            KERNELS,
            "no launch matched: the first that was asked for is launch 9, and no wanted kernel ran \
             more than 4 times",
        ),
        ("", "hang-gpu gemm", "kernels were chosen, but rocprofiler-sdk delivered nothing"),
        ("", "hang-gpu gemm _exit=0", "a process ended before its trace was delivered"),
        ("--pc-sampling host-trap", "hang-gpu gemm", "the kernels ran, but no sample hit them"),
    ] {
        let machine = Machine::new();
        let run = match steps {
            "" | START => machine.record(flags, steps),
            _ => machine.record_kernels(flags, steps),
        };
        run.exits(1).says(&format!("error: nothing was captured: {reason}"));
        assert!(!machine.path("capture").exists(), "{reason}");
    }
}
