//! Readers find in the files the viewer's numbers and the tables in memory, and the manual's code runs.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use sqtt::tables::Table;

use crate::bench::{Bench, FIXTURES};
use crate::common::{fixture, read_json, real_capture, repository};
use crate::in_memory::{InMemory, open};

/// Also has the files compared with the tables in memory.
fn check(bench: &Bench, captures: &[PathBuf], flags: &[&str]) -> Option<String> {
    let tables = |capture: &PathBuf| {
        let read = |table| InMemory::read(&open(capture), table, &Default::default()).to_json();
        Value::from_iter(Table::ALL.map(|table| (table.name(), read(table))))
    };
    let memory =
        bench.write("memory.json", Value::from_iter(captures.iter().map(tables)).to_string());
    bench.check("parquet", captures, &[flags, &["--memory", memory.to_str().unwrap()]].concat())
}

fn manual() -> String {
    repository().join("docs/reference/formats.md").to_str().unwrap().into()
}

#[test]
fn every_family_agrees_with_the_viewer_and_answers_the_manuals_queries() {
    let captures = FIXTURES.map(fixture);
    let Some(report) = check(&Bench::new(), &captures, &["--manual", &manual()]) else { return };
    assert_eq!(report.matches("rows from queries 1 2 3 4 5\n").count(), FIXTURES.len(), "{report}");
    assert!(report.contains("a fleet of 5 in DuckDB, pandas, polars"), "{report}");
}

#[test]
fn real_captures_agree_with_the_viewer() {
    let bench = Bench::new();
    let names = ["gfx950-counters", "gfx1201-lds-sync", "gfx9-v2-elementwise", "gfx1100-empty"];
    let Some(captures) = names.map(|name| bench.real(name)).into_iter().collect::<Option<Vec<_>>>()
    else {
        return;
    };
    check(&bench, &captures, &[]);
}

#[test]
fn the_slowest_waves_of_a_real_capture_are_found_without_code() {
    let Some(capture) = real_capture("gfx942-loads-a") else { return };
    let flags = ["--manual", &manual()];
    let Some(report) = check(&Bench::new(), &[capture.join("input")], &flags) else { return };
    assert!(report.contains("rows from queries 3 4\n"), "{report}");
}

#[test]
fn a_wave_can_span_row_groups_and_lack_code() {
    let bench = Bench::new();
    let Some(report) = bench.check("parquet", &[bench.long_wave(3, 270_000)], &[]) else { return };
    assert!(report.contains("270001 instructions in 2 row groups"), "{report}");
}

#[test]
fn dispatches_share_their_files_and_their_row_groups() {
    let bench = Bench::new();
    let Some(report) = check(&bench, &[bench.two_dispatches()], &[]) else { return };
    assert_eq!(report.matches("in 1 row groups").count(), 2, "{report}");
    assert_eq!(bench.files("out0").len(), Table::ALL.len() + 1);
}

#[test]
fn engines_that_end_out_of_turn_give_the_same_bytes() {
    let bench = Bench::new();
    let made = [60_000, 10, 40_000, 10].into_iter().zip(0..).map(|(n, e)| bench.long_wave(e, n));
    let made = Vec::from_iter(made);
    bench.export(&made[0], "one", "-f parquet --jobs 1");
    bench.export(&made[0], "many", "-f parquet --jobs 4");
    assert!(bench.files("one") == bench.files("many"));
}

/// Each dispatch's id and label.
fn labels(bench: &Bench) -> Value {
    let manifest = read_json(bench.path("out/manifest.json"));
    let dispatches = manifest["dispatches"].as_array().unwrap().iter();
    dispatches.map(|dispatch| json!([dispatch["dispatch"], dispatch["label"]])).collect()
}

#[test]
fn captures_with_the_same_names_and_ids_get_different_labels() {
    // Of a capture, and of its viewer's export.
    let labels_of = |instructions| {
        let bench = Bench::new();
        let capture = bench.long_wave(0, instructions);
        bench.export(&capture, "out", "-f parquet");
        let label = open(&capture).label();
        assert_eq!(labels(&bench), json!([[1, label]]));
        assert!(label.starts_with("made-"), "{label}");
        [label, open(&bench.export(&capture, "viewer", "")).label()]
    };
    let [one, copy, other] = [10, 10, 11].map(labels_of);
    assert_eq!(one, copy);
    assert!(one[0] != other[0] && one[1] != other[1], "{one:?} {other:?}");
}

#[test]
fn a_folder_keeps_its_label_until_another_is_given() {
    let bench = Bench::new();
    let capture = bench.two_dispatches();
    for (flags, expected) in [
        ("--dispatch 1", json!([[1, open(&capture).label()]])),
        ("--dispatch 1 --label a", json!([[1, "a"]])),
        ("--dispatch 2", json!([[1, "a"], [2, "a"]])),
        ("--dispatch 1 --label b", json!([[1, "b"], [2, "b"]])),
    ] {
        bench.export(&capture, "out", &format!("-f parquet {flags}"));
        assert_eq!(labels(&bench), expected, "{flags}");
    }
    bench.export(&capture, "fresh", "-f parquet --label b");
    assert!(bench.files("out") == bench.files("fresh"));

    for (flags, reason) in [
        ("--label b".to_owned(), "only Parquet tables have a label"),
        (format!("-f parquet --label {}", "x".repeat(1025)), "at most 1024"),
    ] {
        let said = bench.try_export(&capture, "out", &flags).exits(2).stderr;
        assert!(said.contains(reason) && bench.files("out") == bench.files("fresh"), "{said}");
    }
}

#[test]
fn replacing_one_dispatch_keeps_the_others_in_its_files_or_changes_nothing() {
    let bench = Bench::new();
    let capture = bench.two_dispatches();
    bench.export(&capture, "out", "-f parquet");
    let before = bench.files("out");
    bench.export(&capture, "out", "-f parquet --dispatch 2");
    let label = open(&capture).label();
    assert_eq!(labels(&bench), json!([[1, label], [2, label]]));
    assert_eq!(Vec::from_iter(bench.files("out/waves").into_keys()), ["part-demo-1-2.parquet"]);
    bench.export(&capture, "out", "-f parquet --dispatch 1");
    assert!(bench.files("out") == before);

    for (going, reason) in [(".out", "less of its code is known"), ("_2.att", "lacks it")] {
        let names = bench.files("two").into_keys().filter(|name| name.ends_with(going));
        names.for_each(|name| fs::remove_file(capture.join(name)).unwrap());
        let said = bench.try_export(&capture, "out", "-f parquet --dispatch 1").exits(1).stderr;
        assert!(said.contains("dispatch 2") && said.contains(reason), "{said}");
        assert!(bench.files("out") == before);
    }
}
