//! What the flags ask of the SDK, and what is refused before the program starts.

use crate::machine::*;

/// What the SDK is asked for, which must be the same for both spellings.
#[track_caller]
fn asks(ours: &str, rocprofv3s: &str, expected: &str) {
    for flags in [ours, rocprofv3s] {
        let run = Machine::new().rocm("7.1").record_kernels(flags, "gemm").exits(0);
        let requests = run.stdout.lines().filter_map(|line| line.strip_prefix("GPU 0 "));
        assert_eq!(Vec::from_iter(requests).join("; "), expected, "{flags}");
    }
}

#[test]
fn trace_settings() {
    asks(
        "--target-cu 3 --engine-mask 0xffa --simd 5 --buffer-size 3G --serialize-all --gpu-index 0",
        "--att --att-target-cu 3 --att-shader-engine-mask 0xffa --att-simd-select 0x5 \
         --att-buffer-size 0xc0000000 --att-serialize-all true --att-gpu-index 0 \
         --att-library-path /opt/rocm/lib",
        "traces each dispatch: 0=0x3 1=0xa 2=0xc0000000 3=0x5 6=0x1",
    );
    asks(
        "--consecutive 2 --occupancy-only",
        "--advanced-thread-trace --att-consecutive-kernels 2 --att-no-detail",
        "traces each window: 0=0x1 1=0x1 2=0x6000000 3=0xf 8=0x1",
    );
}

#[test]
fn counters_in_the_trace() {
    asks(
        "--sq-counters SQ_WAVES:3,SQ_INSTS_VALU --sq-period 2 --sq-target-only",
        "--att-perfcounters SQ_WAVES:0x3 sq_insts_valu --att-perfcounter-ctrl 2 \
         --att-perfcounter-target-only",
        "traces each dispatch: 0=0x1 1=0x1 2=0x6000000 3=0xf 4=0x2 7=0xfffffffffffffffd \
         SQ_WAVES:3 SQ_INSTS_VALU:f",
    );
    asks(
        "--activity 4",
        "--att-activity 4",
        "traces each dispatch: 0=0x1 1=0x1 2=0x6000000 3=0xf 4=0x4 SQ_BUSY_CU_CYCLES:f \
         SQ_VALU_MFMA_BUSY_CYCLES:f SQ_ACTIVE_INST_VALU:f SQ_ACTIVE_INST_LDS:f \
         SQ_ACTIVE_INST_VMEM:f SQ_ACTIVE_INST_FLAT:f SQ_ACTIVE_INST_SCA:f SQ_ACTIVE_INST_MISC:f",
    );
}

#[test]
fn sampling() {
    asks(
        "--pc-sampling host-trap",
        "--pc-sampling-beta-enabled --pc-sampling-method host_trap --pc-sampling-unit time \
         --pc-sampling-interval 1000",
        "samples: method 2, unit 3, every 1000",
    );
    asks(
        "--pc-sampling stochastic --pc-sampling-interval 4096",
        "--pc-sampling-beta-enabled 1 --pc-sampling-method stochastic --pc-sampling-unit cycles \
         --pc-sampling-interval 4096",
        "samples: method 1, unit 2, every 4096",
    );
}

#[track_caller]
fn refuses(machine: &Machine, flags: &str, status: i32, reason: &str) {
    machine.record(flags, "touch=started").exits(status).says(reason);
    assert!(!machine.path("started").exists() && !machine.path("capture").exists(), "{flags}");
}

#[test]
fn what_no_gpu_can_do_is_bad_usage() {
    let (machine, nine) = (Machine::new(), format!("--sq-counters {}", "SQ_WAVES ".repeat(9)));
    for (flags, reason) in [
        ("--target-cu 16", "from 0 to 15"),
        ("--target-cu 257", "from 0 to 15"),
        ("--simd 16", "from 0 to 15"),
        ("--engine-mask 0", "selects no shader engine"),
        ("--buffer-size 512K", "at least 1M"),
        ("--kernel (", "unclosed group"),
        ("--launches 0", "launches count from 1"),
        ("--launches 2-3 --warmup 1", "--warmup goes only with a number"),
        ("--sq-counters TCC_HIT", "begin with SQ_"),
        ("--sq-counters SQ_WAVES --sq-period 0", "from 1 to 32"),
        ("--sq-period 4", "need --sq-counters"),
        (&nine, "at most 8"),
        ("--activity 8 --sq-counters SQ_WAVES", "cannot be used with"),
        ("--consecutive 2 --serialize-all", "cannot go with --consecutive"),
        ("--pmc SQ_WAVES --pc-sampling host-trap", "can hang the GPU"),
        ("--pmc SQ_WAVES --activity 8", "both program the same counters"),
        ("--pc-sampling stochastic --pc-sampling-interval 1000", "a power of two"),
        ("--pc-sampling stochastic --pc-sampling-unit time", "cannot count time"),
    ] {
        refuses(&machine, flags, 2, reason);
    }
}

#[test]
fn what_this_machine_cannot_do_is_refused() {
    for (gpus, flags, reason) in [
        ("", "", "sees no GPU"),
        ("-gfx942", "", "sees no GPU"),
        ("gfx942", "--gpu-index 1", "there is no GPU 1, only GPU 0 (gfx942)"),
        ("gfx942", "--engine-mask 0x10", "has shader engines 0 to 3"),
        ("gfx942", "--buffer-size 2G", "at most 2047M"),
        ("gfx942", "--simd 0", "0 selects no SIMD"),
        ("gfx942", "--occupancy-only", "needs ROCm 7.1"),
        ("gfx942", "--sq-counters SQ_WAVES_sum", "from other counters"),
        ("gfx942", "--pmc SQ_WAVS", "has no counter SQ_WAVS (it has SQ_WAVES, SQ_WAVES_sum)"),
        ("gfx942", "--pmc SQ_WAVES SQ_INSTS_VALU GRBM_COUNT TCC_HIT", "record them in turns"),
        ("gfx942", "--pc-sampling stochastic --pc-sampling-interval 128", "every 256 to"),
        ("gfx1100", "--buffer-size 600M", "at most 512M"),
        ("gfx1100", "--simd 5", "traces one SIMD"),
        ("gfx1100", "--activity 8", "only gfx9 can"),
        ("gfx1100", "--pc-sampling host-trap", "cannot sample PCs"),
    ] {
        refuses(&Machine::new().gpus(gpus), flags, 1, reason);
    }
}

#[test]
fn the_largest_buffers_that_are_allowed_suit_the_sdk() {
    Machine::new().record_kernels("--buffer-size 2047M", "gemm").exits(0);
    // This aqlprofile sets no pages aside on gfx9.
    let newest = Machine::new().rocm("10.0");
    newest.record_kernels("--buffer-size 16G", "gemm").exits(1).says("at most 16383M");
    newest.record_kernels("--buffer-size 16383M", "gemm").exits(0);
    let steps = "start load=gfx1100.out gemm";
    Machine::new().gpus("gfx1100").record("--buffer-size 512M", steps).exits(0);
}

#[test]
fn rocm_6_is_refused_before_and_within_the_program() {
    let (machine, reason) = (Machine::new().rocm("6.4"), "rocprofiler-sdk 0.6.0 is too old");
    refuses(&machine, "", 1, reason);
    machine.record_kernels("--no-check", "gemm touch=survived").exits(1).says(reason);
    assert!(machine.path("survived").exists());
}
