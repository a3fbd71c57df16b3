//! Launches of one kernel are one row, and other work is another.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sqtt::analysis::View;
use sqtt::analysis::diff::{Side, diff as compare};
use tempfile::{TempDir, tempdir};

use crate::diff::diff;
use crate::sketch::Sketch;
use crate::{columns, exported, run};

/// A dispatch for each agent, number of waves and elapsed cycles.
fn launches(all: &[(u32, u8, u32)]) -> TempDir {
    let capture = tempdir().unwrap();
    for (id, &(agent, waves, cycles)) in (1..).zip(all) {
        let mut sketch = Sketch::new(&["s_nop 0", "s_waitcnt vmcnt(0)", "s_endpgm"]);
        sketch.wave(0, 100, &format!("0 1:{} 2", cycles / 2));
        sketch.cu = 1;
        for slot in 1..waves {
            sketch.resident(slot, 100, 100 + i64::from(cycles));
        }
        let one = sketch.capture();
        let take = |from: &str, to: String| {
            fs::rename(one.path().join(from), capture.path().join(to)).unwrap();
        };
        take("run_1_shader_engine_0_1.att", format!("run_{agent}_shader_engine_0_{id}.att"));
        take("ui_output_agent_1_dispatch_1", format!("ui_output_agent_{agent}_dispatch_{id}"));
    }
    capture
}

#[track_caller]
fn assert_prints(words: &str, paths: &[&Path], parts: &[&str]) -> String {
    let text = Vec::from_iter(run(words, paths).exits(0).stdout.split_whitespace()).join(" ");
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
    text
}

const THREE: [(u32, u8, u32); 3] = [(1, 2, 4000), (1, 2, 800), (1, 2, 1200)];

#[test]
fn a_summary_shows_the_median_launch_with_the_spread() {
    let capture = launches(&THREE);
    let spread = "3 launches of 2 waves (grid unknown), which take 2,000 cycles ±71.2%, from 800 \
        in dispatch 2 to 4,000 in dispatch 1";
    let row = "3 sketch 2 waves 3 1,200 800 to 4,000";
    let parts = ["3 launches of 1 kernel ", row, spread, "the details of 2 other launches"];
    let text = assert_prints("summary", &[capture.path()], &parts);
    assert!(text.contains("Dispatch 3 on") && text.matches("Dispatch ").count() == 1, "{text}");
    assert_prints("summary --all", &[capture.path()], &["Dispatch 1 on", "Dispatch 2 on"]);
    let text = assert_prints("waits", &[capture.path()], &["Dispatch 3: ", spread]);
    assert_eq!(text.matches("Dispatch ").count(), 1, "{text}");
    assert_prints("waits --all", &[capture.path()], &["Dispatch 1: ", "Dispatch 2: "]);
}

/// Two sizes on two GPUs, whose medians come late among many launches.
fn many_launches() -> TempDir {
    let cycles =
        |id: u32| if id < 24 { 800 + id % 3 / 2 * 8000 + id % 5 * 8 } else { 2000 + 8 * id };
    launches(&Vec::from_iter((0..60).map(|id| (1 + id / 50, 2 + 2 * (id % 2) as u8, cycles(id)))))
}

#[test]
fn a_text_is_the_same_whether_all_launches_or_only_the_medians_are_analysed() {
    let raw = many_launches();
    let export = exported(raw.path());
    for path in [raw.path(), export.path()] {
        let capture = sqtt::Capture::open(&[path], &Default::default()).unwrap();
        let (all, mut view) = (sqtt::Selection::default(), View::default());
        (view.top, view.arguments) = (Some(1000), vec![path.display().to_string()]);
        let of_all_launches = [
            ("waits", capture.waits(&all).unwrap().document(&view)),
            ("hotspots", capture.hotspots(&all).unwrap().document(&view)),
            ("explain", capture.explain(&all).unwrap().document(&view)),
            ("annotate", capture.annotate(&all).unwrap().document(&view)),
            ("whatif", capture.whatif(&all).unwrap().document(&view)),
        ];
        for (command, document) in of_all_launches {
            let printed = run(&format!("{command} --top 1000"), &[path]).exits(0).stdout;
            assert_eq!(printed, document.to_string(), "{command}");
        }
        let parts = ["Dispatch 33 (agent 1): ", "The median of 25 launches", "Left out: 57 other"];
        assert_prints("waits", &[path], &parts);
    }
}

#[test]
fn launches_that_have_only_samples_leave_each_median_its_own_answer() {
    let capture = many_launches();
    let mut samples = String::from(crate::measured::HOST_TRAP);
    for id in 1..=3 {
        fs::remove_file(capture.path().join(format!("run_1_shader_engine_0_{id}.att"))).unwrap();
        fs::remove_dir_all(capture.path().join(format!("ui_output_agent_1_dispatch_{id}")))
            .unwrap();
        samples += &format!("1000,1,{id},\"v_sqrt_f32 v0, v1\",\"other.c:1\",1\n");
    }
    fs::write(capture.path().join("run_pc_sampling_host_trap.csv"), samples).unwrap();
    let (mut view, options) = (View::default(), Default::default());
    (view.top, view.arguments) = (Some(1000), vec![capture.path().display().to_string()]);
    let all = sqtt::Capture::open(&[&capture], &options).unwrap().hotspots(&Default::default());
    let all = all.unwrap();
    assert!(all.dispatches.iter().any(|answer| answer.coverage.untraced_launches == 3));
    let printed = run("hotspots --top 1000", &[capture.path()]).exits(0).stdout;
    assert_eq!(printed, all.document(&view).to_string());
}

#[test]
fn plain_assembly_is_that_of_the_launches_that_took_longest_in_all() {
    let capture = launches(&[(1, 4, 4000), (1, 2, 2000), (1, 2, 2000), (1, 2, 2000)]);
    let listing = capture.path().join("ui_output_agent_1_dispatch_1/code.json");
    fs::write(&listing, fs::read_to_string(&listing).unwrap().replace("nop 0", "nop 7")).unwrap();
    assert_prints("annotate --plain", &[capture.path()], &["s_nop 0"]);
    assert_prints("annotate --plain --dispatch 1", &[capture.path()], &["s_nop 7"]);
}

#[test]
fn a_launch_that_is_not_shown_still_reports_its_damage() {
    let capture = many_launches();
    let trace = capture.path().join("run_1_shader_engine_0_50.att");
    let bytes = fs::read(&trace).unwrap();
    for id in 48..=50 {
        let cut = capture.path().join(format!("run_1_shader_engine_0_{id}.att"));
        fs::write(cut, &bytes[..bytes.len() - 2]).unwrap();
    }
    for words in ["waits", "waits --json"] {
        let warnings = run(words, &[capture.path()]).exits(0).stderr;
        let is_named = |id| warnings.contains(&format!("engine_0_{id}.att"));
        assert!((48..=50).all(is_named), "{words}: {warnings}");
    }
    let of_medians = run("waits", &[capture.path()]).stderr;
    assert_eq!(of_medians, run("waits --all", &[capture.path()]).stderr);
}

#[test]
fn json_that_is_printed_launch_by_launch_is_the_whole_report() {
    let folder = launches(&THREE);
    fs::write(folder.path().join("run_1_shader_engine_0_9.att"), "").unwrap();
    let capture = sqtt::Capture::open(&[folder.path()], &Default::default()).unwrap();
    let whole = capture.hotspots(&Default::default()).unwrap();
    assert!(whole.dispatches.len() == 3 && !whole.diagnostics.is_empty());
    let printed = run("hotspots --json", &[folder.path()]).exits(0).stdout;
    assert_eq!(printed, serde_json::to_string_pretty(&whole).unwrap() + "\n");
    assert_eq!(run("hotspots --json --dispatch 9", &[folder.path()]).exits(1).stdout, "");
}

#[test]
fn a_loop_is_listed_once_for_all_launches() {
    let capture = crate::verdicts::launches(&[1100, 1000, 900]);
    let text = assert_prints("loops", &[capture.path()], &["Dispatch 2: ", "The median of 3"]);
    assert_eq!(text.matches("Loop at").count(), 1, "{text}");
    assert_eq!(
        columns(&crate::ask("loops", &capture)["loops"], "dispatch_index"),
        json!([[0], [1], [2]])
    );
}

#[test]
fn other_sizes_and_other_gpus_are_other_rows() {
    let all = [(1, 2, 800), (1, 4, 2000), (1, 2, 1600), (2, 2, 3200)];
    let capture = launches(&all);
    let rows = [
        "4 launches of 1 kernel, by their total time",
        "4 (agent 2) sketch 2 waves 1 3,200",
        "1 (agent 1) sketch 2 waves 2 800 800 to 1,600",
        "2 (agent 1) sketch 4 waves 1 2,000",
    ];
    let text = assert_prints("summary", &[capture.path()], &rows);
    assert!(rows.map(|row| text.find(row)).is_sorted(), "{text}");

    let found = diff("", capture.path(), capture.path(), 0);
    assert_eq!(columns(&found["kernels"], "launches"), json!([[1], [1], [2], [2]]));
    assert_ne!(found["kernels"][0]["elapsed"]["noise_source"], "launches");
}

#[test]
fn other_grids_with_as_many_waves_are_other_rows() {
    let (capture, folder) = (launches(&THREE), tempdir().unwrap());
    let mut stored = run("summary --json", &[capture.path()]).json();
    for (at, grid) in [[128, 1, 1], [64, 2, 1], [64, 2, 1]].into_iter().enumerate() {
        stored["dispatches"][at]["grid"] = json!(grid);
    }
    let baseline = folder.path().join("baseline.json");
    fs::write(&baseline, stored.to_string()).unwrap();
    let rows = ["1 sketch grid 128x1x1 1 +0.0%", "2 sketch grid 64x2x1 2 +0.0% ±20.0%"];
    assert_prints("diff", &[&baseline, &baseline], &rows);
}

#[test]
fn a_comparison_shows_a_typical_launch_and_keeps_them_all() {
    let sides = [launches(&THREE), launches(&[(1, 2, 4000), (1, 2, 1600), (1, 2, 2000)])];
    let paths = sides.each_ref().map(TempDir::path);
    let parts = [
        "2,000 → 2,533 cycles",
        "from 800 in dispatch 2 to 4,000 in dispatch 1",
        "from 1,600 in dispatch 2 to 4,000 in dispatch 1",
        "Dispatch 3: 1,200 → 2,000 cycles",
    ];
    assert_prints("diff", &paths, &parts);
    assert_prints("diff --all", &paths, &["Dispatch 1: 4,000 cycles", "Dispatch 2: 800 → 1,600"]);

    let printed = diff("", paths[0], paths[1], 0);
    let change = |kernel: &Value| kernel["instructions"][0]["change"].as_f64();
    let changes = Vec::from_iter(printed["kernels"].as_array().unwrap().iter().map(change));
    assert_eq!(changes, [None, Some(400.0), Some(400.0)]);
    let [before, after] = paths.map(|path| Side::open(path, &Default::default()).unwrap());
    let returned = compare(&before, &after, &Default::default()).unwrap();
    assert_eq!(returned.kernels[2].comparison.instructions[0].change, 400.0);
}
