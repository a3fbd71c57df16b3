//! Counters for each dispatch.

use serde_json::json;

use crate::common::{Run, read_json};
use crate::machine::*;

#[test]
fn alone_they_are_read_for_every_launch_and_summed() {
    let machine = Machine::new();
    let run = machine.record_kernels("--pmc GRBM_COUNT,SQ_WAVES", "gemm fill gemm").exits(0);
    assert_eq!(
        (run.stdout.as_str(), run.stderr.as_str()),
        ("", "recorded: 3 counted dispatches in capture\n")
    );
    assert_eq!(machine.files(), ["counter_collection.csv", "results.json"]);

    let (rows, results) = (machine.lines(".csv"), machine.results());
    let header = "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size \
        Kernel_Id Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count \
        Accum_VGPR_Count SGPR_Count Counter_Name Counter_Value Start_Timestamp End_Timestamp";
    assert_eq!(rows[0], format!("\"{}\"", header.replace(' ', "\",\"")));
    let pid = &results["metadata"]["pid"];
    let expected = format!(
        "102,2,\"Agent 1\",7,{pid},{pid},8192,3,\"void fill<float>(float*)\",256,4096,32,28,4,16,\
         \"GRBM_COUNT\",60.0,2000000,2025000"
    );
    assert_eq!((rows.len(), &rows[4]), (7, &expected));

    let third = &results["callback_records"]["counter_collection"][2];
    assert_eq!(third["dispatch_data"]["dispatch_info"]["dispatch_id"], 3);
    let record = |id: u64, value: f64| json!({"counter_id": {"handle": id}, "value": value});
    assert_eq!(third["records"], json!([record(500, 30.0), record(502, 90.0)]));
    let counter = &results["counters"][0];
    assert_eq!((&counter["name"], &counter["id"]["handle"]), (&json!("GRBM_COUNT"), &json!(502)));
}

#[test]
fn beside_a_trace_they_are_of_the_same_dispatch() {
    let machine = Machine::new();
    let flags = "--trace --pmc SQ_WAVES_sum --kernel gemm --launches 1";
    let run = machine.record_kernels(flags, "gemm fill gemm gemm").exits(0);
    run.says("1 traced dispatch, 1 counted dispatch");
    machine.assert_holds("_0_3.att", fixture_trace("gfx942", 0));
    let rows = machine.lines(".csv");
    assert!(rows.len() == 2 && rows[1].contains("\"SQ_WAVES_sum\",150.0"), "{rows:?}");
}

#[test]
fn ids_that_hold_the_gpu_find_their_names() {
    let machine = Machine::new().rocm("7.2").gpus("gfx942 gfx942");
    machine.record_kernels("--pmc SQ_WAVES", "gemm device=1 load=gfx942.out gemm").exits(0);
    let rows = machine.lines(".csv");
    assert!(rows.len() == 3 && rows[1..].iter().all(|row| row.contains("SQ_WAVES")), "{rows:?}");
    Run::of(&mut machine.sqtt("summary capture")).exits(0).prints("SQ_WAVES");
    let run = machine.record_kernels("--replace --sq-counters SQ_WAVES", "gemm");
    run.exits(0).prints("SQ_WAVES:f");
}

#[test]
fn those_in_a_trace_are_named_in_the_results() {
    let machine = Machine::new();
    machine.record_kernels("--sq-counters SQ_WAVES:3", "gemm").exits(0);
    let expected = json!([{"name": "SQ_WAVES", "simd_mask": 3}]);
    assert_eq!(machine.results()["sqtt"]["trace"]["sq_counters"], expected);

    machine
        .record_kernels("--replace --sq-counters SQ_WAVES,SQ_WAVES:1,SQ_WAVES:0xc", "gemm")
        .exits(0);
    Run::of(&mut machine.sqtt("export capture -o out")).exits(0);
    let index = read_json(machine.path("out/ui_output_agent_4711_dispatch_1/filenames.json"));
    assert_eq!(index["counter_names"], json!(["SQ_WAVES", "SQ_WAVES:1", "SQ_WAVES:c"]));
}
