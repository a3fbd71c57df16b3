//! What results files add to traces: counters, samples, and rows that are of something else.

use serde_json::{Value, json};
use sqtt::Family;

use crate::builders::code::{ENTRY, Kernel};
use crate::builders::{out, reduce, results, rocprof_capture};
use crate::common::complete_capture;
use crate::scratch::{Reading, Scratch, files_in};

const KERNEL: Kernel = Kernel { family: Family::Gfx9, name: "saxpy", body: "svvsv" };

fn summary(scratch: &Scratch) -> Value {
    scratch.run("summary in --json").exits(0).json()
}

/// The name and the mean of each counter of a dispatch.
fn counters(dispatch: &Value) -> Value {
    dispatch["counters"].as_array().unwrap().iter().map(|c| json!([c["name"], c["mean"]])).collect()
}

#[test]
fn counters_are_read_from_a_real_database_with_or_without_traces() {
    let Some(folder) = complete_capture("gfx942-loads-a") else { return };
    let mut files = files_in(folder);
    let name = String::from("3466414_results.db");
    files.retain(|other, _| *other == name || other.contains(".att"));
    let scratch = Scratch::holding(&files);
    // The tables are rocprofv3's own, but that run counted nothing.
    let suffix = "_00014fb2_c28f_728f_b7c2_24c1118f7375";
    let sql = format!(
        "PRAGMA foreign_keys = OFF;
        INSERT INTO rocpd_info_pmc{suffix} (id, nid, pid, name, symbol) VALUES (9000, 0, 0, 'SQ_WAVES', '');
        INSERT INTO rocpd_kernel_dispatch{suffix} VALUES
            (1, '', 0, 0, 0, 2, 1, 6, 0, 0, 0, 0, 0, 0, 64, 1, 1, 640, 1, 1, 0, 77, '{{}}');
        INSERT INTO rocpd_pmc_event{suffix} (event_id, pmc_id, value) VALUES (77, 9000, 4), (77, 9000, 6);"
    );
    let connection = rusqlite::Connection::open(scratch.path("in").join(&name)).unwrap();
    connection.execute_batch(&sql).unwrap();
    drop(connection);
    for input in ["in".into(), format!("in/{name}")] {
        let found = scratch.run(&format!("summary {input} --json")).exits(0).json();
        let dispatch = &found["dispatches"][0];
        assert_eq!(counters(dispatch), json!([["SQ_WAVES", 10.0]]));
        assert_eq!((&dispatch["agent"], &dispatch["dispatch"]), (&json!(42645), &json!(6)));
    }
}

#[test]
fn counters_are_summed_over_instances_and_streamed_values_are_no_totals() {
    let sql = "CREATE TABLE rocpd_info_pmc_a1 (id, name);
        INSERT INTO rocpd_info_pmc_a1 VALUES (8, 'SQ_WAVES');
        CREATE TABLE rocpd_pmc_event_a1 (event_id, sample_id, pmc_id, value);
        INSERT INTO rocpd_pmc_event_a1 VALUES (5, NULL, 8, 4.0), (5, NULL, 8, 6.0), (5, 1, 8, 9.0);";
    let files = [("7_results.db".into(), results::database(KERNEL, sql))].into();
    let found = summary(&Scratch::holding(&files));
    assert_eq!(counters(&found["dispatches"][0]), json!([["SQ_WAVES", 10.0]]));
    assert_eq!(found["dispatches"][0]["kernel_names"], json!(["saxpy"]));
    Reading::of_files(&files).says("ignored-file", "leaves out 1 counter value");
}

/// Three stochastic samples of dispatch 1, and `more` rows.
fn sampled_database(more: &str) -> Scratch {
    let sql = format!(
        "CREATE TABLE rocpd_gpu_pc_sample_a1
            (dispatch_id, agent_id, code_object_id, code_object_offset, wave_issued, stall_reason);
        INSERT INTO rocpd_gpu_pc_sample_a1 VALUES
            (1, 2, 1, {ENTRY}, 1, 3), (1, 2, 1, {ENTRY}, 0, 3), (1, 2, 1, {ENTRY}, 0, 3) {more};"
    );
    let database = results::database(KERNEL, &sql);
    Scratch::holding(&[("7_results.db".into(), database), (out(1), KERNEL.code_object())].into())
}

#[test]
fn samples_are_read_from_the_database() {
    let found = summary(&sampled_database(""));
    let dispatch = &found["dispatches"][0];
    assert_eq!((&dispatch["kernel_names"], &dispatch["agent"]), (&json!(["saxpy"]), &json!(1)));
    let samples = &dispatch["samples"];
    assert_eq!((&samples["count"], &samples["issued"]), (&json!(3), &json!(1)), "{samples}");
    assert!(samples.to_string().contains("\"waitcnt\":2"), "{samples}");
}

#[test]
fn samples_without_a_dispatch_make_up_no_launch() {
    let scratch = sampled_database(&format!(", (0, 2, 1, {ENTRY}, NULL, NULL)"));
    for command in ["summary in", "hotspots in", "list in"] {
        let run = scratch.run(command).exits(0);
        let shown = run.stdout.to_lowercase();
        assert!(shown.contains("samples without a dispatch"), "{shown}");
        assert!(!shown.contains("dispatch 0") && !shown.contains("later launch"), "{shown}");
        assert!(run.stderr.contains("no dispatch for 1 PC sample"), "{}", run.stderr);
    }
    let rows = scratch.list("in --kernel saxpy");
    assert_eq!((&rows[0]["dispatch"], &rows[0]["samples"]), (&json!(1), &json!(3)));
}

#[test]
fn a_cut_database_of_a_run_without_traces_is_a_loss() {
    let mut files = rocprof_capture(KERNEL);
    let database = results::database(KERNEL, "");
    files.insert("8_results.db".into(), database[..database.len() - 600].into());
    Reading::of_files(&files).says("unreadable-file", "samples or counters are lost");
}

#[test]
fn a_cut_recording_does_not_forget_that_it_may_have_lost_data() {
    let mut files = rocprof_capture(KERNEL);
    let front = r#"{"rocprofiler-sdk-tool":[{"sqtt":{"format_version":1,"complete":false,"#;
    files.insert("7_results.json".into(), front.into());
    Reading::of_files(&files).says("unreadable-file", "what the recording lost");
}

#[test]
fn a_row_of_another_kernel_gives_no_grid() {
    let (own, other) = (results::kernel_trace(KERNEL), results::kernel_trace(reduce(Family::Gfx9)));
    for table in [other.clone(), other + own.lines().last().unwrap()] {
        let scratch = Scratch::holding(&rocprof_capture(KERNEL));
        scratch.write("in/7_kernel_trace.csv", &own);
        assert_eq!(scratch.list("in")[0]["grid"], json!([4096, 2, 1]));
        scratch.write("in/7_kernel_trace.csv", table);
        let row = &scratch.list("in")[0];
        assert_eq!((&row["kernels"], &row["grid"]), (&json!(["saxpy"]), &Value::Null));
        Reading::of(scratch.path("in")).says("kernel-mismatch", "dispatch 1");
    }
}

#[test]
fn a_table_gives_the_same_counters_however_a_spreadsheet_saved_it() {
    let plain = "Dispatch_Id,Counter_Name,Counter_Value\n1,SQ_WAVES,12.5\n";
    let utf16 = format!("\u{feff}{}", plain.replace(',', "\t"));
    let saved: [Vec<u8>; 4] = [
        plain.into(),
        "sep=;\r\ndispatch id;Counter_Name;Counter_Value;\r\n;;;\r\n1;SQ_WAVES;12,5;\r\n".into(),
        format!("My run\n\n{plain}").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for table in saved {
        let scratch = Scratch::holding(&[("7_counter_collection.csv".into(), table)].into());
        assert_eq!(counters(&summary(&scratch)["dispatches"][0]), json!([["SQ_WAVES", 12.5]]));
    }
    let unclear = "Dispatch_Id;Counter_Name;Counter_Value\n1;SQ_WAVES;1.234\n";
    let files = [("7_counter_collection.csv".into(), unclear.into())].into();
    Reading::of_files(&files).says("unreadable-file", "line 2: Counter_Value is `1.234`");
}
