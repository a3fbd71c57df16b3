//! Telling processes and agents apart.

use std::fs;

use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::common::fixture;
use crate::{ask, columns, exported, run};

/// Process `a` has two GPUs and `b` one. Each ran a dispatch 1.
fn ranks() -> TempDir {
    let (capture, original) = (tempdir().unwrap(), fixture("gfx942"));
    for (process, agent) in [("a", 1), ("a", 2), ("b", 1)] {
        for (from, to) in [
            ("1_shader_engine_0_1.att", format!("{agent}_shader_engine_0_1.att")),
            ("gfx942_code_object_id_1.out", "gfx942_code_object_id_1.out".into()),
        ] {
            let to = capture.path().join(format!("{process}_{to}"));
            fs::copy(original.join(format!("demo_{from}")), to).unwrap();
        }
    }
    capture
}

#[test]
fn a_process_and_an_agent_can_be_selected() {
    let capture = ranks();
    for input in [capture.path(), exported(capture.path()).path()] {
        let selected =
            |flags| columns(&ask(&format!("waits {flags}"), input)["dispatches"], "process agent");
        assert_eq!(selected("--process a"), json!([["a", 1], ["a", 2]]));
        assert_eq!(selected("--agent 1"), json!([["a", 1], ["b", 1]]));
        assert_eq!(selected("--process a --agent 2 --dispatch 1"), json!([["a", 2]]));
        for (flags, words) in [
            ("--process c", "no process `c`, only `a`, `b`"),
            ("--process b --agent 2", "no agent 2, only 1"),
        ] {
            let refusal = run(&format!("waits {flags}"), &[input]).exits(1).stderr;
            assert!(refusal.contains(words), "{refusal}");
        }
    }
}

#[test]
fn headings_and_suggested_commands_tell_dispatches_apart() {
    let text = run("summary --all", &[ranks().path()]).exits(0).stdout;
    for words in [
        "Dispatch 1 (process a, agent 2) on gfx942",
        "Dispatch 1 (process b) on gfx942",
        " --process a --agent 2 --dispatch 1",
        " --process b --dispatch 1",
    ] {
        assert!(text.contains(words), "no `{words}` in:\n{text}");
    }
}

#[test]
fn a_comparison_tells_them_apart_too() {
    let sides = [ranks(), ranks()];
    let paths = sides.each_ref().map(TempDir::path);
    let text = run("diff", &paths).exits(0).stdout;
    assert!(text.contains("1 (process a, agent 2)") && text.contains("1 (process b)"), "{text}");
    let after = &run("diff --json --process a --agent 2", &paths).json()["kernels"][0]["after"];
    assert_eq!((&after["process"], &after["agent"]), (&json!("a"), &json!(2)));
}

#[test]
fn exports_that_are_named_together_go_by_their_folders() {
    let exports = [(); 2].map(|()| exported(&fixture("gfx942")));
    let paths = exports.each_ref().map(TempDir::path);
    let text = run("waits", &paths).exits(0).stdout;
    for path in paths {
        let heading = format!("(process {})", path.file_name().unwrap().display());
        assert!(text.contains(&heading), "{text}");
    }
}

#[test]
fn an_export_beside_raw_traces_is_not_dropped_silently() {
    let (folder, capture) = (tempdir().unwrap(), fixture("gfx1100"));
    let export = folder.path().join("export");
    run("export -o", &[&export, &fixture("gfx942")]).exits(0);
    let warning = run("summary", &[&capture, &export]).exits(0).stderr;
    assert!(warning.contains("an export gives at most its code"), "{warning}");
}
