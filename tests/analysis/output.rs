//! What holds for every question: schemas, exports as input, thread counts and the terminal.

use serde_json::Value;

use tempfile::tempdir;

use crate::common::schema::assert_stored;
use crate::common::{fixture, sqtt};
use crate::sketch::Sketch;
use crate::{ask, run};

const QUESTIONS: [&str; 5] = ["summary", "hotspots", "waits", "loops", "regions"];
const FIXTURES: [&str; 5] = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];

#[test]
fn the_schemas_are_those_of_the_types() {
    sqtt::analysis::schemas().iter().for_each(|(name, schema)| assert_stored(name, schema));
}

#[test]
fn answers_do_not_depend_on_the_threads() {
    for question in QUESTIONS {
        let with = |jobs| run(&format!("{question} --json --jobs {jobs}"), &[&fixture("gfx942")]);
        assert_eq!(with(1).exits(0).stdout, with(5).exits(0).stdout, "{question}");
    }
}

#[test]
fn an_export_gives_the_answers_of_its_capture() {
    let parts = [
        ("summary", "/dispatches/0/cycles"),
        ("hotspots", "/dispatches/0/hotspots"),
        ("waits", "/dispatches/0/waits"),
        ("loops", "/loops"),
        ("regions", "/dispatches/0/kernels"),
    ];
    for name in FIXTURES {
        let out = tempdir().unwrap();
        sqtt(&[&"export", &fixture(name), &"--gzip", &"-o", &out.path()]).exits(0);
        for (question, part) in parts {
            let [raw, exported]: [Value; 2] = [ask(question, fixture(name)), ask(question, &out)]
                .map(|mut answer| answer.pointer_mut(part).unwrap().take());
            assert!(raw == exported, "{name}, {question}:\n{raw}\n{exported}");
        }
    }
}

#[test]
fn text_is_short_plain_and_says_what_it_left_out() {
    for question in QUESTIONS {
        let text = run(question, &[&fixture("gfx942")]).exits(0).stdout;
        assert!((2..80).contains(&text.lines().count()) && !text.contains('\x1b'), "{text}");
    }
    assert!(run("hotspots", &[&fixture("gfx942")]).stdout.contains("Left out: "));
    assert!(!run("hotspots --all", &[&fixture("gfx942")]).stdout.contains("Left out: "));
}

#[test]
fn the_later_of_all_and_top_counts() {
    let printed = |words: &str| run(words, &[&fixture("gfx942")]).exits(0).stdout;
    for command in ["hotspots", "hotspots --json"] {
        let with = |options| printed(&format!("{command} {options}"));
        assert_ne!(with("--top 2"), with("--all"));
        assert_eq!(with("--all --top 2"), with("--top 2"));
        assert_eq!(with("--top 9 --top 2"), with("--top 2"));
        assert_eq!(with("--top 2 --all"), with("--all"));
    }
}

#[test]
fn text_from_a_capture_cannot_steer_the_terminal() {
    let listing = ["s_waitcnt vmcnt(0) \x1b[2J @ \x1b]0;x\x07.hip:1", "s_endpgm"];
    let capture = Sketch::new(&listing).wave(0, 100, "0:400 1").capture();
    for question in ["summary", "hotspots", "waits"] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_sqtt"));
        command.arg(question).arg(capture.path()).env("CLICOLOR_FORCE", "1");
        let text = crate::Run::of(&mut command).exits(0).stdout;
        assert!(text.contains("\x1b[1m") && text.contains("[2J"), "{text}");
        assert!(!text.contains("\x1b[2J") && !text.contains("\x1b]"), "{text}");
    }
}

#[test]
fn a_selection_that_finds_nothing_says_what_there_is() {
    for question in QUESTIONS {
        let refusal = |flags| run(&format!("{question} {flags}"), &[&fixture("gfx942")]).exits(1);
        assert!(refusal("--kernel conv").stderr.contains("there are gemm"));
        assert!(refusal("--dispatch 9").stderr.contains("only 1"));
    }
}

#[test]
fn shells_get_completions() {
    for shell in ["bash", "zsh", "fish"] {
        let script = sqtt(&[&"completions", &shell]).exits(0).stdout;
        assert!(script.contains("hotspots") && script.contains("max-regression"), "{shell}");
    }
}

#[test]
fn a_packed_export_is_read_and_a_cut_one_is_a_loss() {
    let (out, packed) = (tempdir().unwrap(), tempdir().unwrap());
    sqtt(&[&"export", &fixture("gfx1100"), &"-o", &out.path()]).exits(0);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("sent", out.path()).unwrap();
    let (bytes, path) = (archive.into_inner().unwrap(), packed.path().join("sent.tar"));
    std::fs::write(&path, &bytes).unwrap();
    let cycles = |summary: Value| summary["dispatches"][0]["cycles"].clone();
    assert_eq!(cycles(ask("summary", &path)), cycles(ask("summary", &out)));
    assert!(run("list", &[&path]).exits(1).stderr.contains("can read the export"));

    std::fs::write(&path, &bytes[..bytes.len() - 1024]).unwrap();
    assert_eq!(ask("summary", &path)["diagnostics"][0]["code"], "unreadable-file");
}
