//! Perfetto's trace processor finds the viewer's numbers in the trace.

use sqtt::Family;

use crate::bench::{Bench, FIXTURES};
use crate::common::fixture;

#[test]
fn every_family_agrees_with_the_viewer() {
    let Some(report) = Bench::new().check("perfetto", &FIXTURES.map(fixture), &[]) else { return };
    assert!(!report.contains(" 0 flows") && !report.contains(" 0 stalls"), "{report}");
    assert!(report.contains("'Wave 0 (slot 0) markers', 'stage tiles'"), "{report}");
}

#[test]
fn markers_of_one_cycle_nest_and_those_of_untraced_waves_are_kept() {
    let bench = Bench::new();
    let (enter, leave, point) = (|id| id << 2 | 2, 1, |id| id << 2);
    let words = [
        (30, enter(1)),
        (30, enter(2)),
        (30, leave),
        (30, enter(3)),
        (40, point(4)),
        (50, enter(5) | leave),
        (60, leave),
        (60, leave),
        (70, enter(6)),
    ];
    let words = words.map(|(time, word): (i32, i32)| format!("{time} SHADER_DATA value={word}\n"));
    let tokens = format!(
        "REG compute=1 register=0xc value=256
        20 WAVE_START
        21 WAVE_START cu=2 slot=3
        25 VALU
        {}80 SHADER_DATA cu=2 slot=3 value={}
        90 WAVE_END
        91 WAVE_END cu=2 slot=3",
        words.concat(),
        point(7)
    );
    let capture = bench.trace(Family::Gfx12, 0, &tokens);
    let Some(report) = bench.check("perfetto", &[capture], &[]) else { return };
    // The engine, the track, the name, the begin, the length, the depth and whether it was cut.
    let expected = [
        "(0, 'Wave 0 (slot 0) markers', 'marker 1', 30, 30, 0, None)",
        "(0, 'Wave 0 (slot 0) markers', 'marker 2', 30, 0, 1, None)",
        "(0, 'Wave 0 (slot 0) markers', 'marker 3', 30, 20, 1, None)",
        "(0, 'Wave 0 (slot 0) markers', 'marker 4', 40, 0, 2, None)",
        "(0, 'Wave 0 (slot 0) markers', 'marker 5', 50, 10, 1, None)",
        "(0, 'Wave 0 (slot 0) markers', 'marker 6', 70, 20, 0, 1)",
        "(0, 'Slot 3 markers', 'marker 7', 80, 0, 0, None)",
    ];
    assert_eq!(Vec::from_iter(report.lines().skip(1)), expected);
}

#[test]
fn a_wave_that_was_already_running_counts_from_the_start() {
    let bench = Bench::new();
    let tokens = "20 WAVE_START\n30 VALU\n40 WAVE_END\n50 WAVE_END cu=1 slot=2";
    let capture = bench.trace(Family::Gfx11, 2, tokens);
    bench.check("perfetto", &[capture], &[]);
}

#[test]
fn real_captures_agree_with_the_viewer() {
    let bench = Bench::new();
    let names = ["gfx950-counters", "gfx1201-lds-sync", "gfx9-v2-elementwise", "gfx1100-empty"];
    let Some(captures) = names.map(|name| bench.real(name)).into_iter().collect::<Option<Vec<_>>>()
    else {
        return;
    };
    bench.check("perfetto", &captures, &[]);
}
