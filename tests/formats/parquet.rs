//! DuckDB and pyarrow find the viewer's numbers in the tables, and the manual's queries run.

use crate::bench::{Bench, FIXTURES};
use crate::common::{fixture, repository};

#[test]
fn every_family_agrees_with_the_viewer_and_answers_the_manuals_queries() {
    let manual = repository().join("docs/reference/formats.md");
    let flags = ["--manual", manual.to_str().unwrap()];
    let Some(report) = Bench::new().check("parquet", &FIXTURES.map(fixture), &flags) else {
        return;
    };
    assert_eq!(report.matches("3 queries").count(), FIXTURES.len(), "{report}");
}

#[test]
fn real_captures_agree_with_the_viewer() {
    let bench = Bench::new();
    let names = ["gfx950-counters", "gfx1201-lds-sync", "gfx9-v2-elementwise", "gfx1100-empty"];
    let Some(captures) = names.map(|name| bench.real(name)).into_iter().collect::<Option<Vec<_>>>()
    else {
        return;
    };
    bench.check("parquet", &captures, &[]);
}

#[test]
fn a_wave_can_span_row_groups_and_lack_code() {
    let bench = Bench::new();
    let instructions = (0..140_000).map(|n| format!("{} VALU\n", 30 + n));
    let tokens = format!("20 WAVE_START\n{}150000 WAVE_END", instructions.collect::<String>());
    let capture = bench.trace(sqtt::Family::Gfx11, 3, &tokens);
    let Some(report) = bench.check("parquet", &[capture], &[]) else { return };
    assert!(report.contains("140001 instructions in 2 row groups"), "{report}");
}
