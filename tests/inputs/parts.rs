//! Captures and exports of which a part is missing, doubled, or all that was passed on.

use std::fs;

use serde_json::json;
use sqtt::Family;

use crate::builders::code::ENTRY;
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, out, reduce, rocprof_capture, saxpy};
use crate::common::read_json;
use crate::scratch::{Files, Reading, Scratch, assert_fails};

const SECOND: &str = "out/ui_output_agent_1_dispatch_2";

/// Dispatch 2 is of another kernel, and runs no wave on engine 1.
fn capture() -> Files {
    let (kernel, start) = (reduce(Family::Gfx11), || Tracer::new(Family::Gfx11).load(2, BASE));
    let mut files = rocprof_capture(saxpy(Family::Gfx11));
    files.insert(att(0, 2), start().launch(BASE + ENTRY, kernel, 2).finish());
    files.insert(att(1, 2), start().finish());
    files.insert(out(2), kernel.code_object());
    files
}

#[test]
fn a_passing_check_names_the_kernels_that_it_did_not_see() {
    let scratch = Scratch::holding(&capture());
    scratch.write_all("fewer/", &rocprof_capture(saxpy(Family::Gfx11)));
    let text = scratch.run("diff in fewer --max-regression 5").exits(0).stdout;
    let verdict = &text[text.find("Passed").unwrap()..];
    assert!(verdict.contains("Not checked") && verdict.contains("reduce"), "{text}");
    assert!(!scratch.run("diff fewer in --max-regression 5").stdout.contains("Not checked"));
}

#[test]
fn a_missing_engine_is_never_called_complete() {
    for engine in [0, 1] {
        let mut files = capture();
        files.remove(&att(engine, 2));
        let scratch = Scratch::holding(&files);
        let commands =
            ["export in -o out --strict", "summary in --dispatch 2", "summary out --dispatch 2"];
        for command in commands {
            let run = scratch.run(command).exits(0);
            let said = run.stdout + &run.stderr;
            assert!(said.contains("[engines-missing]"), "{said}");
            for untrue in ["complete", "Nothing was lost", "larger grid"] {
                assert!(!said.contains(untrue), "{command}: {said}");
            }
        }
    }
}

fn forget_provenance(scratch: &Scratch) {
    let index = scratch.path(SECOND).join("filenames.json");
    let mut json = read_json(&index);
    json.as_object_mut().unwrap().remove("provenance").unwrap();
    fs::write(index, json.to_string()).unwrap();
}

#[test]
fn an_engine_without_waves_is_not_missed_in_an_export() {
    let scratch = Scratch::holding(&capture());
    scratch.export("in");
    let summary = scratch.run("summary out --json").json();
    assert_eq!(summary["dispatches"][1]["engines"], json!([0, 1]));
    forget_provenance(&scratch);
    let run = scratch.run("diff in out --max-regression 0").exits(0);
    assert!(run.stderr.is_empty() && !run.stdout.contains("Engines"), "{run:?}");
}

#[test]
fn a_lone_directory_carries_its_number_and_its_losses() {
    for (name, status) in [(att(1, 2), 0), (format!("{}.part", att(1, 2)), 1)] {
        let (mut files, scratch) = (capture(), Scratch::new());
        scratch.write_all("whole/", &files);
        let idle = files.remove(&att(1, 2)).unwrap();
        files.insert(name, idle);
        scratch.write_all("in/", &files);
        scratch.export("in");
        fs::create_dir(scratch.path("sent")).unwrap();
        fs::rename(scratch.path(SECOND), scratch.path("sent/one")).unwrap();
        for path in ["sent", "sent/one"] {
            let run = scratch.run(&format!("diff {path} whole --max-regression 0 --dispatch 2"));
            let said = run.exits(status).stderr;
            assert_eq!(said.contains("still being copied"), status == 1, "{said}");
        }
    }
}

#[test]
fn a_lone_directory_without_that_record_is_not_checked() {
    let scratch = Scratch::holding(&capture());
    scratch.export("in");
    forget_provenance(&scratch);
    fs::rename(scratch.path(SECOND), scratch.path("one")).unwrap();
    assert_fails(scratch.run("diff one in --max-regression 5"), "export-incomplete");
    assert!(scratch.run("summary one").exits(0).stdout.starts_with("Dispatch ? on"));
}

#[test]
fn one_engines_file_in_place_of_anothers_is_a_loss() {
    let mut files = capture();
    files.insert(att(1, 2), files[&att(0, 2)].clone());
    assert_eq!(Reading::of_files(&files).says("engine-copied", "engine 0").engine, Some(1));
    Scratch::holding(&files).run("export in -o out --strict").exits(3);

    files.insert(att(0, 2), capture()[&att(1, 2)].clone());
    files.insert(att(1, 2), capture()[&att(1, 2)].clone());
    assert_eq!(Reading::of_files(&files).problems(), ["no-traced-waves"]);
}

#[test]
fn a_stream_that_follows_itself_says_that_its_waves_count_twice() {
    let mut files = rocprof_capture(saxpy(Family::Gfx11));
    files.insert(att(0, 1), files[&att(0, 1)].repeat(2));
    let reading = Reading::of_files(&files);
    reading.says("trace-restarts", "every wave counts twice");
    assert_eq!(reading.on_engine(0).len(), 4);
}

#[test]
fn an_index_that_was_edited_to_list_fewer_waves_is_a_loss() {
    let scratch = Scratch::holding(&capture());
    scratch.export("in");
    let index = scratch.path("out/ui_output_agent_1_dispatch_1/filenames.json");
    let mut json = read_json(&index);
    json["wave_filenames"].as_object_mut().unwrap().remove("1").unwrap();
    fs::write(index, json.to_string()).unwrap();
    assert_fails(scratch.run("diff in out --max-regression 5"), "lacks 2 waves");
}
