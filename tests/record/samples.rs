//! PC samples. The stand-in makes 100 for each dispatch.

use serde_json::{Value, json};

use crate::machine::*;

const HEADER: &str = r#""Sample_Timestamp","Exec_Mask","Dispatch_Id","Instruction","Instruction_Comment","Correlation_Id""#;
const FIRST_ROW: &str =
    r#"1000000,18446744073709551615,1,"s_waitcnt vmcnt(0)","./fixtures/gemm.c:47"#;

fn samples(machine: &Machine, method: &str) -> Vec<Value> {
    let list = machine.results()["buffer_records"][format!("pc_sample_{method}")].take();
    serde_json::from_value(list).unwrap()
}

fn first_record() -> Value {
    json!({
        "hw_id": {
            "chiplet": 5, "wave_id": 7, "simd_id": 2, "pipe_id": 4, "cu_or_wgp_id": 9,
            "shader_array_id": 1, "shader_engine_id": 6, "workgroup_id": 11, "vm_id": 8,
            "queue_id": 10, "microengine_id": 3,
        },
        "pc": {"code_object_id": 1, "code_object_offset": 0x16ec},
        "exec_mask": u64::MAX,
        "timestamp": 1_000_000,
        "dispatch_id": 1,
        "corr_id": {"internal": 101, "external": 0},
        "wrkgrp_id": {"x": 12, "y": 1, "z": 0},
        "wave_in_grp": 3,
    })
}

#[test]
fn host_trap_alone() {
    let machine = Machine::new();
    let run = machine.record_kernels("--pc-sampling host-trap", &"gemm ".repeat(10)).exits(0);
    run.says("can freeze the machine").says("recorded: 1,000 PC samples in").never_says("warning");
    let files = ["gfx942_code_object_id_1.out", "pc_sampling_host_trap.csv", "results.json"];
    assert_eq!(machine.files(), files);

    let rows = machine.lines(".csv");
    assert_eq!((rows.len(), rows[0].as_str()), (1001, HEADER));
    assert!(rows[1].starts_with(FIRST_ROW) && rows[1].ends_with(",101"), "{}", rows[1]);
    let samples = samples(&machine, "host_trap");
    assert_eq!((samples.len(), &samples[0]["record"]), (1000, &first_record()));
    let index = samples[0]["inst_index"].as_u64().unwrap() as usize;
    assert_eq!(machine.results()["strings"]["pc_sample_instructions"][index], "s_waitcnt vmcnt(0)");
    let stray = &samples[99];
    assert_eq!(
        (&stray["record"]["pc"]["code_object_id"], &stray["inst_index"]),
        (&json!(0), &json!(-1))
    );
}

#[test]
fn stochastic_beside_a_trace() {
    let machine = Machine::new();
    let run = machine.record_kernels("--trace --pc-sampling stochastic", "gemm gemm").exits(0);
    run.says("1 traced dispatch, 200 PC samples");
    machine.assert_holds(".att", fixture_trace("gfx942", 0));
    assert_eq!(machine.results()["sqtt"]["invalid_samples"], 2);

    let (kind, reason) = (
        "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_",
        "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_",
    );
    let rows = machine.lines("_pc_sampling_stochastic.csv");
    let more = r#""Wave_Issued_Instruction","Instruction_Type","Stall_Reason","Wave_Count""#;
    assert_eq!(rows[0], format!("{HEADER},{more}"));
    assert!(rows[1].ends_with(&format!(r#",101,0,"{kind}NO_INST","{reason}WAITCNT",14"#)));
    assert!(rows[66].ends_with(&format!(r#",101,1,"{kind}MATRIX","{reason}NONE",14"#)));

    let record = samples(&machine, "stochastic")[0]["record"].take();
    for (key, expected) in first_record().as_object().unwrap() {
        assert_eq!(&record[key], expected, "{key}");
    }
    let flags = record["snapshot"].as_object().unwrap().iter().filter(|flag| flag.1 == 1);
    let mut flags = Vec::from_iter(flags.map(|flag| flag.0.trim_start_matches("arb_state_")));
    flags.sort();
    assert_eq!(flags, ["dual_issue_valu", "issue_brmsg", "issue_valu", "stall_lds"]);
    let counters = json!({
        "load_cnt": 1, "store_cnt": 2, "bvh_cnt": 3, "sample_cnt": 4, "ds_cnt": 5, "km_cnt": 6,
    });
    assert_eq!(record["memory_counters"], counters);
}

#[test]
fn filters_apply_to_samples() {
    for (flags, expected) in [("--kernel gemm", &[1, 3][..]), ("--launches 2", &[3])] {
        let machine = Machine::new();
        machine
            .record_kernels(&format!("--pc-sampling host-trap {flags}"), "gemm fill gemm")
            .exits(0);
        let samples = samples(&machine, "host_trap");
        let mut ids = Vec::from_iter(samples.iter().map(|s| s["record"]["dispatch_id"].clone()));
        ids.dedup();
        assert_eq!(
            (ids, samples.len()),
            (expected.iter().map(|id| json!(id)).collect(), 100 * expected.len())
        );
    }
}

#[test]
fn samples_are_flushed_before_their_code_is_unloaded() {
    let machine = Machine::new();
    machine.record_kernels("--pc-sampling host-trap", "gemm unload load=gfx942.out gemm").exits(0);
    let samples = samples(&machine, "host_trap");
    assert_eq!([0, 100].map(|n| samples[n]["record"]["pc"]["code_object_id"].clone()), [1, 2]);
}

#[test]
fn dropped_samples_are_counted() {
    let machine = Machine::new();
    let steps = format!("drop-samples=3 {} sync drop-samples=4", "gemm ".repeat(10));
    machine.record_kernels("--pc-sampling host-trap", &steps).exits(0).says("lost 7 PC samples");
    assert_eq!(machine.results()["sqtt"]["lost_samples"], 7);
}

#[test]
fn a_crash_keeps_those_that_had_left_the_sdk() {
    let machine = Machine::new();
    let steps = format!("{} sync raise=11", "gemm ".repeat(10));
    let run = machine.record_kernels("--pc-sampling host-trap", &steps).exits(139);
    run.says("its last samples may be missing");
    // What reaches the watermark of 15 pages.
    assert_eq!(samples(&machine, "host_trap").len(), (15 * 4096_usize).div_ceil(104));
}

#[test]
fn the_beta_switch_is_set_only_on_request() {
    let (machine, step) = (Machine::new(), "print=ROCPROFILER_PC_SAMPLING_BETA_ENABLED");
    machine.record("", step).prints("ENABLED=\n");
    machine.record("--pc-sampling host-trap", step).prints("ENABLED=ON\n");
}
