//! Renamed files, odd names, and text from a capture that must stay text.

use serde_json::json;
use sqtt::Family;

use crate::builders::archive::below;
use crate::builders::code::Kernel;
use crate::builders::{att, noise, out, rocprof_capture, saxpy};
use crate::common::{fixture, read_json};
use crate::scratch::{Reading, Scratch, assert_fails, files_in};

#[test]
fn a_single_trace_is_known_by_its_content() {
    for gpu in ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let original = fixture(gpu).join("demo_1_shader_engine_0_1.att");
        let (expected, scratch) = (Reading::of(&original).waves, Scratch::new());
        assert!(!expected.is_empty());
        let renamed = scratch.write("in/slow one.bin", std::fs::read(original).unwrap());
        assert!(Reading::of(renamed).waves == expected, "{gpu}");
        assert!(Reading::of(scratch.path("in")).waves == expected, "{gpu}");
    }
}

#[test]
fn a_renamed_trace_finds_the_code_beside_it() {
    let files = rocprof_capture(saxpy(Family::Gfx11));
    for code_name in [&out(1)[..], "kernel.hsaco"] {
        let scratch = Scratch::new();
        scratch.write("in/before.att", &files[&att(0, 1)]);
        scratch.write(format!("in/{code_name}"), &files[&out(1)]);
        assert_eq!(Reading::of(scratch.path("in")).whole().kernels, ["saxpy"]);
    }
}

#[test]
fn files_that_are_named_one_by_one_make_one_dispatch() {
    let scratch = Scratch::holding(&rocprof_capture(saxpy(Family::Gfx9)));
    let files = format!("in/{0} in/{1} in/{2} in/{0}", att(1, 1), out(1), att(0, 1));
    let manifest = scratch.export(&format!("{files} --strict"));
    assert_eq!(manifest["dispatches"].as_array().unwrap().len(), 1);
    assert_eq!(manifest["dispatches"][0]["waves"], 4);
}

#[test]
fn what_is_no_capture_is_refused_with_the_next_step() {
    let scratch = Scratch::new();
    scratch.write("in/notes.txt", "nothing here");
    scratch.write("empty.att", "");
    scratch.write("noise.att", noise(1, 4096));
    let export = |input: &str| scratch.run(&format!("export {input} -o out"));
    assert_fails(export("in"), "no thread trace in in; sqtt reads .att files");
    assert_fails(export("in/notes.txt"), "not a trace, code object or results file");
    assert_fails(export("empty.att"), "the file is empty");
    assert_fails(export("noise.att"), "not the header of a thread trace");
    assert_fails(export("missing"), "cannot read missing");
    assert!(!scratch.path("out").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn any_bytes_may_be_in_a_files_name() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::new();
    for prefix in [&b"a \"b\" \\ \x1b[2J\n\xff"[..], b"a \"b\" \\ \x1b[2J\n\xfe"] {
        for (name, bytes) in rocprof_capture(saxpy(Family::Gfx11)) {
            let cut = if name == att(1, 1) { 3 } else { bytes.len() };
            let path = [b"in/it's \xe9/", prefix, name.as_bytes()].concat();
            scratch.write(OsStr::from_bytes(&path), &bytes[..cut]);
        }
    }
    let dispatches = scratch.export("in")["dispatches"].take();
    assert_ne!(dispatches[0]["directory"], dispatches[1]["directory"]);
    assert_eq!((&dispatches[1]["waves"], &dispatches[1]["stitched"]), (&json!(2), &json!(12)));
    let name = format!("it's %E9/a \"b\" \\ \x1b[2J\n%FF{}", att(1, 1));
    assert_eq!(dispatches[1]["diagnostics"][0]["file"], name);
    for command in ["list in", "tokens in", "export in -o out"] {
        let run = scratch.run(command).exits(0);
        assert!(run.stderr.contains("\\u{1b}[2J\\n"), "{}", run.stderr);
        assert!(!(run.stdout + &run.stderr).contains('\x1b'));
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_once_and_a_dangling_one_is_a_loss() {
    use std::os::unix::fs::symlink;

    let scratch = Scratch::holding(&below("run/", &rocprof_capture(saxpy(Family::Gfx9))));
    symlink("run", scratch.path("in/latest")).unwrap();
    symlink("..", scratch.path("in/run/loop")).unwrap();
    assert_eq!(Reading::of(scratch.path("in")).whole().waves.len(), 4);
    symlink("gone", scratch.path("in/run").join(att(2, 1))).unwrap();
    Reading::of(scratch.path("in")).says("unreadable-file", "cannot be read");
}

#[test]
fn a_kernels_name_stays_text() {
    let name = "=SUM(1,\"2\")\\\x1b]0;title\x07\u{202e}";
    let scratch = Scratch::holding(&rocprof_capture(Kernel { name, ..saxpy(Family::Gfx9) }));
    assert_eq!(scratch.export("in")["dispatches"][0]["kernels"], json!([name]));
    for command in ["list in", "export in -o out", "list in --kernel other"] {
        let run = scratch.run(command);
        let shown = run.stdout + &run.stderr;
        assert!(shown.contains("=SUM") && !shown.contains(['\x1b', '\x07', '\u{202e}']), "{shown}");
    }
    let written = files_in(scratch.path("out")).into_keys();
    written.filter(|name| name.ends_with(".json")).for_each(|name| {
        read_json(scratch.path("out").join(name));
    });
}

#[test]
fn text_that_looks_like_a_formula_is_none_in_the_statistics() {
    let scratch = Scratch::holding(&rocprof_capture(saxpy(Family::Gfx9)));
    scratch.export("in");
    let directory = scratch.path("out/ui_output_agent_1_dispatch_1");
    let mut listing = read_json(directory.join("code.json"));
    let sources = ["=cmd|'/C calc'!A0:1", "+a\",\"b\r\nc.cpp:2", "@x.cpp:3", "-y.cpp:4"];
    for (row, source) in (1..).zip(sources) {
        listing["code"][row][3] = source.into();
    }
    scratch.write("code.json", listing.to_string());
    scratch.export("in --code code.json");

    assert_eq!(read_json(directory.join("code.json"))["code"][2][3], sources[1]);
    let statistics = scratch.path("out/stats_ui_output_agent_1_dispatch_1.csv");
    let rows = csv::Reader::from_path(statistics).unwrap().into_records();
    let cells: Vec<String> = rows.map(|row| row.unwrap()[7].into()).collect();
    assert_eq!(cells[1..5], sources.map(|source| format!("'{source}")));
}
