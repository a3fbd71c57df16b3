//! A `code.json` or a statistics CSV that comes without waves.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::common::{complete_capture, real_capture};
use crate::exports::{edit, looping, losses, profilers_export, wave_files};
use crate::sketch::Sketch;
use crate::{ask, columns, exported, first, nonzero, run};

const DIRECTORY: &str = "ui_output_agent_1_dispatch_1";
const STATISTICS: &str = "stats_ui_output_agent_1_dispatch_1.csv";
const FIGURES: &str = "name hits total latency stall idle";

/// The ways in which people share the totals of `capture`, and the folders that hold those.
fn shared(capture: &Path) -> (Vec<PathBuf>, [TempDir; 3]) {
    let (whole, bare, loose) = (exported(capture), profilers_export(capture), tempdir().unwrap());
    wave_files(&bare.path().join(DIRECTORY)).iter().for_each(|file| fs::remove_file(file).unwrap());
    let code = whole.path().join(DIRECTORY).join("code.json");
    let mut paths = vec![bare.path().to_owned(), code.clone(), whole.path().join(STATISTICS)];
    for (from, to) in [(&code, "a/code.json"), (&code, "b/slow.json"), (&paths[2], "c/my.csv")] {
        let to = loose.path().join(to);
        fs::create_dir(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
    }
    let saved = fs::read_to_string(&paths[2]).unwrap().replace('\n', "\r\n");
    fs::write(loose.path().join(STATISTICS), format!("\u{feff}{saved}")).unwrap();
    paths.extend(["a", "b/slow.json", "c/my.csv", STATISTICS].map(|to| loose.path().join(to)));
    (paths, [whole, bare, loose])
}

#[test]
fn totals_give_the_hotspots_loops_and_classes_of_the_waves() {
    let capture = looping().capture();
    let (paths, _folders) = shared(capture.path());
    let hotspots = |of: &Path| columns(&first("hotspots", of)["hotspots"], FIGURES);
    let loops = |of: &Path| {
        columns(&ask("loops", of)["loops"], "header waves iterations wave_cycles instructions")
    };
    let classes = nonzero(&first("summary", &capture)["cycles"]);
    assert_eq!(loops(capture.path())[0][2], 5);
    for path in &paths {
        assert_eq!(hotspots(path), hotspots(capture.path()), "{}", path.display());
        assert_eq!(loops(path), loops(capture.path()), "{}", path.display());
        let summary = first("summary", path);
        assert_eq!((losses(&summary), &summary["waves"]), (vec!["totals-only"], &json!(2)));
        assert_eq!(
            (nonzero(&summary["cycles"]), &summary["waves_cut"]),
            (classes.clone(), &json!(0))
        );
    }
}

#[test]
fn what_needs_waves_is_null_or_refused() {
    let (paths, _folders) = shared(looping().capture().path());
    let are_null = |object: &Value, keys: &str| keys.split(' ').all(|key| object[key].is_null());
    for path in &paths[..2] {
        assert!(are_null(&first("hotspots", path)["overall"], "hidden exposed"));
        let keys = "entries prologue_share steady_iteration spread simd_cycles";
        assert!(are_null(&ask("loops", path)["loops"][0], keys));
        assert!(are_null(&first("summary", path)["kernels"][0], "wave_time pipes"));
        for command in ["summary", "hotspots", "loops"] {
            let text = run(command, &[path]).exits(0).stdout;
            assert!(
                !["hides", "exposed", "±", "prologue"].iter().any(|w| text.contains(w)),
                "{text}"
            );
        }
        for command in ["waits", "regions", "report -o -"] {
            assert!(run(command, &[path]).exits(1).stderr.contains("needs the .att files"));
        }
    }
    assert!(first("summary", &paths[1])["kernels"][0]["occupancy"].is_null());
}

#[test]
fn totals_are_compared_but_never_pass_a_check() {
    let capture = looping().capture();
    let (paths, folders) = shared(capture.path());
    let baseline = folders[2].path().join("baseline.json");
    fs::write(&baseline, ask("summary", &paths[0]).to_string()).unwrap();
    for path in [&paths[0], &paths[1], &paths[2], &baseline] {
        let diff = run("diff --json", &[capture.path(), path]).exits(0).json();
        assert_eq!(diff["kernels"][0]["loops"][0]["cycles_per_iteration"]["percent"], 0.0);
        let text = run("diff --max-regression 50", &[capture.path(), path]).exits(1).stdout;
        assert!(text.contains("only totals"), "{text}");
    }
    run("diff --html", &[&folders[2].path().join("page.html"), &paths[1], capture.path()]).exits(0);
}

#[test]
fn old_totals_have_no_stalls_to_show() {
    let (paths, _folders) = shared(looping().capture().path());
    edit(&paths[1], |file| {
        let rows = file["code"].as_array_mut().unwrap();
        rows.iter_mut().for_each(|row| row.as_array_mut().unwrap().truncate(8));
    });
    let hotspots = columns(&first("hotspots", &paths[1])["hotspots"], "hits latency stall idle");
    assert_eq!(hotspots[0], json!([5, 800, null, null]));
    assert!(run("loops", &[&paths[1]]).exits(0).stdout.contains("need waves"));
    let refusal = run("diff", &[&paths[1], &paths[1]]).exits(1).stderr;
    assert!(refusal.contains("only totals without stalls"), "{refusal}");
}

#[test]
fn a_cut_csv_and_a_listing_without_hits_are_refused() {
    let capture = looping().capture();
    let (paths, _folders) = shared(capture.path());
    let text = fs::read_to_string(&paths[2]).unwrap();
    fs::write(&paths[2], &text[..text.len() - 8]).unwrap();
    assert!(run("hotspots", &[&paths[2]]).exits(1).stderr.contains("not a whole statistics CSV"));
    let listing = capture.path().join(DIRECTORY).join("code.json");
    assert!(run("hotspots", &[&listing]).exits(1).stderr.contains("no executed instruction"));
}

#[test]
fn real_totals_show_the_known_optimisation() {
    let Some(before) = real_capture("gfx950-triton-before") else { return };
    let before = before.join("expected/stats_ui_output_agent_18735_dispatch_20.csv");
    let after = real_capture("gfx950-triton-after").unwrap();
    let after = after.join("expected/stats_ui_output_agent_38003_dispatch_20.csv");
    let diff = run("diff --json", &[&before, &after]).exits(0).json();
    let change = &diff["kernels"][0]["loops"][0]["cycles_per_iteration"];
    for (side, of_waves) in [("before", 1856.0), ("after", 1518.0)] {
        assert!((change[side].as_f64().unwrap() / of_waves - 1.0).abs() < 0.01, "{change}");
    }
}

#[test]
fn an_export_whose_waves_were_not_shared_has_hotspots_and_loops() {
    let Some(export) = complete_capture("kittens-totals-only") else { return };
    let hotspots = first("hotspots", &export);
    assert_eq!((losses(&hotspots), &hotspots["waves"]), (vec!["totals-only"], &json!(8)));
    assert!(hotspots["overall"]["total"].as_u64().unwrap() > 20_000_000);
    let loops = columns(&ask("loops", &export)["loops"], "iterations");
    assert!(loops.as_array().unwrap().contains(&json!([7168])), "{loops}");
}

/// The cycles of each kind of wait, from the waves and from their totals.
fn waits_both_ways(capture: &Path) -> [[u64; 3]; 2] {
    let export = exported(capture);
    let manifest = crate::common::read_json(export.path().join("manifest.json"));
    let directory = manifest["dispatches"][0]["directory"].as_str().unwrap();
    [capture, &export.path().join(directory).join("code.json")].map(|path| {
        let cycles = first("summary", path)["cycles"].take();
        ["wait_vmem", "wait_lds", "wait_smem"].map(|class| cycles[class].as_u64().unwrap())
    })
}

#[test]
fn a_wait_at_a_loops_head_is_for_the_loads_of_the_iteration_before() {
    let mut sketch = Sketch::new(&[
        "s_nop 0",
        "s_waitcnt vmcnt(0) lgkmcnt(0)",
        "global_load_dword v0, v[0:1], off",
        "s_cbranch_scc1 to 1",
        "s_endpgm",
    ]);
    sketch.wave(0, 100, "0 1 2 3 1:400 2 3 1:400 2 3 4");
    assert_eq!(waits_both_ways(sketch.capture().path()), [[800, 4, 0], [804, 0, 0]]);
}

#[track_caller]
fn assert_waits_agree(capture: &Path) {
    let [waves, totals] = waits_both_ways(capture);
    let misplaced: u64 = waves.iter().zip(totals).map(|(a, b)| a.abs_diff(b)).sum::<u64>() / 2;
    assert!(20 * misplaced < waves.iter().sum(), "{}: {waves:?} {totals:?}", capture.display());
}

#[test]
fn real_totals_wait_for_what_their_waves_wait_for() {
    for name in ["gfx950-triton-before", "gfx950-triton-after"] {
        let Some(capture) = real_capture(name) else { return };
        assert_waits_agree(&capture);
    }
}

#[test]
fn the_studies_totals_wait_for_what_their_waves_wait_for() {
    for name in ["gemm32-wide", "gemm32-hoisted", "gemm128-pingpong"] {
        let Some(capture) = complete_capture(name) else { return };
        assert_waits_agree(&capture);
    }
}

#[test]
fn statistics_that_a_spreadsheet_saved_give_the_same() {
    let export = exported(looping().capture().path());
    let original = export.path().join(STATISTICS);
    let text = fs::read_to_string(&original).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let saved = [
        format!("sep=,\nMy kernel\n\n{text}"),
        format!("{}\n{rows}", header.to_uppercase()),
        format!("{header}\n,,,,,,,\n   \n{rows}"),
        text.replace(",800,", ",8.00E+02,"),
    ];
    let found = |path: &Path| {
        let mut found = first("hotspots", path);
        [found["dispatch"].take(), found["hotspots"].take()]
    };
    for changed in saved {
        let folder = tempdir().unwrap();
        let path = folder.path().join(STATISTICS.replace(".csv", ".CSV"));
        assert_ne!(changed, text);
        fs::write(&path, &changed).unwrap();
        assert_eq!([found(&path), found(folder.path())], [found(&original), found(&original)]);
    }
}
