//! PC samples and counters in rocprofv3's files, beside a trace and alone.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::common::schema::assert_valid_export;
use crate::common::{fixture, read_json, sqtt};
use crate::{ask, columns, first, run};

const REASON: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";
const CODE_OBJECT: &str = "demo_gfx942_code_object_id_1.out";
const TRACE: &str = "demo_1_shader_engine_0_1.att";

fn capture_with(fixture_files: &[&str]) -> TempDir {
    let folder = tempdir().unwrap();
    for name in fixture_files {
        fs::copy(fixture("gfx942").join(name), folder.path().join(name)).unwrap();
    }
    folder
}

/// The demo kernel's instructions.
fn listing() -> Vec<Value> {
    let listing = sqtt(&[&"disasm", &"--json", &fixture("gfx942").join(CODE_OBJECT)]).json();
    serde_json::from_value(listing).unwrap()
}

fn instruction(start: &str) -> Value {
    listing().into_iter().find(|row| row["text"].as_str().unwrap().starts_with(start)).unwrap()
}

/// A stochastic sample. rocprofv3 gives one that issued a reason too.
fn sample(dispatch: u64, at: &Value, inst_index: i64, reason: Option<&str>) -> Value {
    let stall_reason = format!("{REASON}{}", reason.unwrap_or("OTHER_WAIT"));
    let record = json!({
        "hw_id": {"workgroup_id ": 0},
        "pc": {"code_object_id": 1, "code_object_offset": at["address"]},
        "exec_mask": u64::MAX,
        "dispatch_id": dispatch,
        "wave_issued": u8::from(reason.is_none()),
        "snapshot": {"stall_reason": stall_reason},
    });
    json!({"record": record, "inst_index": inst_index})
}

fn write_results(folder: &Path, process: Value) {
    let text = json!({"rocprofiler-sdk-tool": [process]}).to_string();
    fs::write(folder.join("demo_results.json"), text).unwrap();
}

/// Dispatch 1 has three samples at a barrier and one at a matrix instruction, and 2 and 3 one each.
fn sampled(fixture_files: &[&str]) -> TempDir {
    let (barrier, matrix) = (instruction("s_barrier"), instruction("v_mfma"));
    let mut samples = vec![sample(1, &barrier, 0, Some("BARRIER_WAIT")); 2];
    samples.extend([sample(1, &barrier, 0, None), sample(1, &matrix, 1, Some("ARBITER_NOT_WIN"))]);
    samples.extend([2, 3].map(|dispatch| sample(dispatch, &matrix, 1, Some("A_NEW_REASON"))));
    let capture = capture_with(fixture_files);
    let process = json!({
        "agents": [{"id": {"handle": 1}, "name": "gfx942"}],
        "code_objects": [{}, {"code_object_id": 1, "agent_id": {"handle": 1}}],
        "buffer_records": {"pc_sample_stochastic": samples},
        "strings": {
            "pc_sample_instructions": [barrier["text"], matrix["text"]],
            "pc_sample_comments": ["k.hip:1", "k.hip:2"],
        },
    });
    write_results(capture.path(), process);
    capture
}

#[test]
fn samples_stand_beside_the_trace_and_later_launches_are_taken_together() {
    let capture = sampled(&[TRACE, CODE_OBJECT]);
    let found = ask("hotspots --sort samples --top 1", &capture);
    let coverage = columns(&found["dispatches"], "dispatch untraced_launches kernel_names gpu");
    assert_eq!(coverage, json!([[1, 0, ["gemm"], "gfx942"], [2, 2, ["gemm"], "gfx942"]]));

    let [traced, later] = [0, 1].map(|index| &found["dispatches"][index]["hotspots"][0]);
    assert_eq!(traced["costliest"]["address"], instruction("s_barrier")["address"]);
    assert_eq!(traced["samples"], json!({"count": 3, "issued": 1, "stalled": {"barrier_wait": 2}}));
    assert!(traced["stall"].as_u64() > Some(0));
    assert_eq!(later["samples"], json!({"count": 2, "issued": 0, "stalled": {"none": 2}}));

    assert_eq!(first("hotspots --dispatch 3", &capture)["overall"]["samples"]["count"], 1);
    let text = run("hotspots --sort samples", &[capture.path()]).exits(0).stdout;
    assert!(
        text.contains("4 PC samples: barrier 50.0%") && text.contains("barrier 66.7%"),
        "{text}"
    );
    assert_eq!(ask("waits", &capture)["dispatches"].as_array().unwrap().len(), 1);
}

#[test]
fn samples_alone_are_ranked_with_or_without_the_code_object() {
    for files in [&[CODE_OBJECT][..], &[]] {
        let capture = sampled(files);
        let found = first("hotspots --by opcode", &capture);
        assert_eq!((&found["sort"], &found["untraced_launches"]), (&json!("samples"), &json!(3)));
        assert_eq!(columns(&found["hotspots"], "share"), json!([[0.5], [0.5]]));
        assert!(found["hotspots"].as_array().unwrap().iter().any(|row| row["name"] == "s_barrier"));
        assert_eq!(first("list", &capture)["samples"], 6);
        assert!(run("loops", &[capture.path()]).exits(1).stderr.contains("no thread trace"));
    }
}

#[test]
fn an_export_has_the_viewers_columns_and_reads_back() {
    for files in [&[TRACE, CODE_OBJECT][..], &[CODE_OBJECT], &[]] {
        let (capture, out) = (sampled(files), tempdir().unwrap());
        sqtt(&[&"export", &capture.path(), &"--dispatch=1", &"--strict", &"-o", &out.path()])
            .exits(0);
        assert_valid_export(out.path());
        let directory = out.path().join("ui_output_agent_1_dispatch_1");
        let index = read_json(directory.join("filenames.json"));
        assert_eq!([&index["pc_sampling"], &index["thread_trace"]], [true, files.contains(&TRACE)]);

        let code = read_json(directory.join("code.json"));
        assert_eq!(
            code["header"].as_array().unwrap()[10..],
            ["PC_Issued", "PC_Stalled", "Stall_Reasons"]
        );
        let row =
            code["code"].as_array().unwrap().iter().find(|row| row[0] == "s_barrier").unwrap();
        assert_eq!(
            json!(row.as_array().unwrap()[10..]),
            json!([1, 2, [0, 0, 0, 0, 0, 2, 0, 0, 0, 0]])
        );
        assert_eq!(
            first("hotspots", &out)["overall"],
            first("hotspots --dispatch 1", &capture)["overall"]
        );
    }
}

pub(crate) const HOST_TRAP: &str = concat!(
    r#""Sample_Timestamp","Exec_Mask","Dispatch_Id","Instruction","Instruction_Comment","#,
    "\"Correlation_Id\"\n"
);

#[test]
fn a_csv_sample_joins_an_instruction_only_if_no_other_is_like_it() {
    let texts: Vec<Value> = listing().iter().map(|row| row["text"].clone()).collect();
    let count = |text: &Value| texts.iter().filter(|&other| other == text).count();
    let unique = texts.iter().find(|text| count(text) == 1).unwrap();
    let repeated = texts.iter().find(|text| count(text) > 1).unwrap();
    let capture = capture_with(&[TRACE, CODE_OBJECT]);
    let rows = [unique, unique, repeated].map(|text| format!("7,65535,1,{text},\"\",1\n")).concat();
    fs::write(capture.path().join("demo_pc_sampling_host_trap.csv"), format!("{HOST_TRAP}{rows}"))
        .unwrap();

    let found = first("hotspots --sort samples --top 2", &capture);
    let [joined, apart] = [0, 1].map(|index| &found["hotspots"][index]);
    assert_eq!((&joined["name"], &joined["samples"]["count"]), (unique, &json!(2)));
    assert!(joined["hits"].as_u64() > Some(0));
    assert_eq!(
        (&apart["name"], &apart["hits"], &apart["costliest"]["address"]),
        (repeated, &json!(0), &json!(0))
    );
}

#[test]
fn a_cut_csv_keeps_its_whole_rows_and_says_where_it_ends() {
    let capture = tempdir().unwrap();
    let whole = format!("{HOST_TRAP}7,1,4,\"s_endpgm\",\"k.hip:9\",4\n");
    let path = capture.path().join("9_pc_sampling_host_trap.csv");
    fs::write(&path, format!("\u{feff}{whole}8,1,4,\"s_wai").replace('\n', "\r\n")).unwrap();
    let found = ask("hotspots --by source", &path);
    assert_eq!(columns(&found["dispatches"], "gpu dispatch"), json!([["unknown", 4]]));
    assert_eq!(
        columns(&found["dispatches"][0]["hotspots"], "name share"),
        json!([["k.hip:9", 1.0]])
    );
    let problems = columns(&found["diagnostics"], "code file");
    assert_eq!(problems, json!([["unreadable-file", "9_pc_sampling_host_trap.csv"]]));
}

#[test]
fn counters_are_summed_over_instances_from_json_or_csv() {
    let counts = [(1, "gemm", 10.0), (2, "fill", 1.0), (3, "fill", 2.0)];
    let (with_json, with_csv) =
        (capture_with(&[TRACE, CODE_OBJECT]), capture_with(&[TRACE, CODE_OBJECT]));
    let collected = counts.map(|(dispatch, kernel, value)| {
        let info = json!({"dispatch_id": dispatch, "kernel_id": u8::from(kernel == "fill")});
        let instance = json!({"counter_id": {"handle": 5}, "value": value});
        json!({"dispatch_data": {"dispatch_info": info}, "records": [instance, instance]})
    });
    let process = json!({
        "counters": [{"id": {"handle": 5}, "name": "SQ_WAVES"}],
        "kernel_symbols": [{"kernel_name": "gemm.kd"}, {"kernel_id": 1, "kernel_name": "fill.kd"}],
        "callback_records": {"counter_collection": collected},
    });
    write_results(with_json.path(), process);
    let rows = counts
        .map(|(id, kernel, value)| format!("{id},\"{kernel}\",\"SQ_WAVES\",{:e}\n", 2.0 * value));
    let table = format!("Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n{}", rows.concat());
    fs::write(with_csv.path().join("demo_counter_collection.csv"), table).unwrap();

    for capture in [with_json, with_csv] {
        let summary = ask("summary", &capture);
        let of = |kernel: &str| {
            let mut dispatches = summary["dispatches"].as_array().unwrap().iter();
            let dispatch = dispatches.find(|dispatch| dispatch["kernel_names"][0] == kernel);
            columns(&dispatch.unwrap()["counters"], "name launches mean min max")
        };
        assert_eq!(of("gemm"), json!([["SQ_WAVES", 1, 20.0, 20.0, 20.0]]));
        assert_eq!(of("fill"), json!([["SQ_WAVES", 2, 3.0, 2.0, 4.0]]));
        let text = run("summary", &[capture.path()]).exits(0).stdout;
        assert_eq!(text.matches("SQ_WAVES").count(), 2, "{text}");
        assert_eq!(ask("hotspots", &capture)["dispatches"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn dropped_samples_are_a_loss() {
    let capture = capture_with(&[TRACE, CODE_OBJECT]);
    write_results(capture.path(), json!({"sqtt": {"format_version": 1, "lost_samples": 12}}));
    assert_eq!(ask("summary", &capture)["diagnostics"][0]["code"], "samples-lost");
    let rows = format!("{HOST_TRAP}7,1,1,\"s_endpgm\",\"\",1\n");
    fs::write(capture.path().join("demo_pc_sampling_host_trap.csv"), rows).unwrap();
    assert!(run("summary", &[capture.path()]).stdout.contains("incomplete (samples-lost)"));
    let out = tempdir().unwrap();
    let run = sqtt(&[&"export", &capture.path(), &"--strict", &"-o", &out.path()]).exits(3);
    assert!(run.stderr.contains("dropped 12 PC samples"), "{}", run.stderr);
}

#[test]
fn a_cut_results_file_with_samples_is_a_loss() {
    let capture = sampled(&[TRACE, CODE_OBJECT]);
    let path = capture.path().join("demo_results.json");
    let text = fs::read(&path).unwrap();
    fs::write(path, &text[..text.len() - 20]).unwrap();
    assert_eq!(columns(&ask("summary", &capture)["diagnostics"], "severity"), json!([["loss"]]));
}

#[test]
fn samples_are_not_charged_to_the_instructions_of_another_build() {
    let capture = sampled(&[]);
    let other = fixture("gfx1100").join("demo_gfx1100_code_object_id_1.out");
    fs::copy(other, capture.path().join(CODE_OBJECT)).unwrap();
    let found = first("hotspots --by opcode", &capture);
    assert_eq!(columns(&found["diagnostics"], "code"), json!([["out-of-step"]]));
    let mut names = Vec::from_iter(
        found["hotspots"].as_array().unwrap().iter().map(|row| row["name"].as_str()),
    );
    names.sort();
    assert_eq!(names, [Some("s_barrier"), Some("v_mfma_f32_16x16x16_f16")]);
}

#[test]
fn the_counters_of_two_gpus_stay_apart() {
    let capture = tempdir().unwrap();
    let table =
        "Dispatch_Id,Agent_Id,Counter_Name,Counter_Value\n1,Agent 2,A,0.0004\n2,Agent 3,A,7\n";
    fs::write(capture.path().join("9_counter_collection.csv"), table).unwrap();
    assert_eq!(columns(&ask("summary", &capture)["dispatches"], "agent"), json!([[2], [3]]));
    assert!(run("summary", &[capture.path()]).stdout.contains("4.000e-4"));
    assert!(run("hotspots", &[capture.path()]).exits(1).stderr.contains("only counters"));
}

#[test]
fn a_format_without_samples_says_so() {
    let (capture, out) = (sampled(&[TRACE, CODE_OBJECT]), tempdir().unwrap());
    let run = sqtt(&[&"export", &capture.path(), &"-f", &"perfetto", &"-o", &out.path()]).exits(0);
    assert!(run.stdout.ends_with("leaves out other measurements.\n"), "{}", run.stdout);
    let manifest = read_json(out.path().join("manifest.json"));
    assert_eq!(columns(&manifest["dispatches"], "dispatch samples"), json!([[1, 0]]));
    assert_eq!(columns(&manifest["diagnostics"], "code"), json!([["not-exported"]]));
}
