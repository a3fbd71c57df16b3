//! The answers as library calls, and as Markdown.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use serde_json::to_value;
use sqtt::analysis::diff::{Side, diff};
use sqtt::analysis::{View, hotspots, loops, summary, waits};
use sqtt::{Capture, Selection};

use crate::common::fixture;
use crate::sketch::Sketch;
use crate::{ask, exported, run};

fn open(path: &std::path::Path) -> Capture {
    Capture::open(&[path], &Default::default()).unwrap()
}

#[test]
fn each_call_returns_what_its_command_prints() {
    let (raw, all) = (fixture("gfx942"), Selection::default());
    let export = exported(&raw);
    for path in [&raw, export.path()] {
        let capture = open(path);
        let same = |command, found: serde_json::Value| {
            let reread: serde_json::Value = serde_json::from_str(&found.to_string()).unwrap();
            assert_eq!(reread, ask(command, path), "{command}");
        };
        same("summary", to_value(capture.summary(&all).unwrap()).unwrap());
        same("hotspots", to_value(capture.hotspots(&all).unwrap()).unwrap());
        same("waits", to_value(capture.waits(&all).unwrap()).unwrap());
        same("loops", to_value(capture.loops(&all).unwrap()).unwrap());
        same("regions", to_value(capture.regions(&all).unwrap()).unwrap());

        let text = capture.waits(&all).unwrap().document(&View::default()).to_string();
        assert!(run("waits --top 1000", &[path]).stdout == text, "{text}");
    }
    let sides = [Side::from(open(&raw)), Side::open(export.path(), &Default::default()).unwrap()];
    let text = diff(&sides[0], &sides[1], &Default::default()).unwrap().document(&View::default());
    assert_eq!(text.to_string(), run("diff", &[&raw, export.path()]).stdout);
}

#[test]
fn analyses_give_the_same_together_as_alone() {
    let (capture, all) = (open(&fixture("gfx1201")), Selection::default());
    let each = (
        summary::Options::default(),
        hotspots::Options::default(),
        waits::Options::default(),
        loops::Options::default(),
    );
    let together = capture.analyse(&each, &all).unwrap().dispatches.remove(0).found;
    let alone = (
        capture.summary(&all).unwrap().dispatches.remove(0).found,
        capture.hotspots(&all).unwrap().dispatches.remove(0).found,
        capture.waits(&all).unwrap().dispatches.remove(0).found,
        capture.loops(&all).unwrap().report.dispatches.remove(0).found,
    );
    assert_eq!(to_value(together).unwrap(), to_value(alone).unwrap());
}

#[test]
fn an_export_streams_the_waves_and_timelines_of_its_capture() {
    let sums = |capture: Capture| {
        let (trace, cycles) =
            (capture.dispatches().next().unwrap().trace().unwrap(), AtomicI64::new(0));
        let outcome = trace.for_each_wave(|wave| {
            let states =
                wave.timeline().iter().map(|segment| segment.state() as i64 * segment.cycles());
            cycles.fetch_add(states.sum(), Relaxed);
        });
        (outcome.unwrap().instructions, cycles.into_inner(), trace.kernel_names().join(","))
    };
    let expected = sums(open(&fixture("gfx942")));
    assert!(expected.1 > 0);
    assert_eq!(sums(open(exported(&fixture("gfx942")).path())), expected);
}

#[test]
fn markdown_has_headings_facts_and_tables_and_no_markup_of_the_capture() {
    let text = run("summary --format markdown", &[&fixture("gfx942")]).exits(0).stdout;
    for part in ["### Dispatch 1 on gfx942", "\n- **Elapsed:** ", "\n| --- | --: | --: |", "\n1. "]
    {
        assert!(text.contains(part), "{part}: {text}");
    }
    let capture = Sketch::new(&["v_mov_b32_e32 v0, |v1| @ <img>|@team.hip:1", "s_endpgm"])
        .wave(0, 100, "0:40 1")
        .capture();
    let text = run("hotspots --format markdown", &[capture.path()]).exits(0).stdout;
    assert!(text.contains(r"| `v_mov_b32_e32 v0, \|v1\|` | `<img>\|@team.hip:1` |"), "{text}");
}
