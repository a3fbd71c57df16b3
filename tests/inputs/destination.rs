//! What an export may replace, and what it leaves when it is cut short.

use std::fs;

use sqtt::Family;

use crate::builders::code::ENTRY;
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, out, rocprof_capture, saxpy};
use crate::scratch::{Files, Scratch, assert_fails, files_in};

const FIRST: &str = "ui_output_agent_1_dispatch_1";
const SECOND: &str = "ui_output_agent_1_dispatch_2";

/// Dispatch 1 has small files, and dispatch 2 has `waves` waves.
fn capture(waves: usize) -> Files {
    let kernel = saxpy(Family::Gfx11);
    let trace = Tracer::new(kernel.family).load(1, BASE).launch(BASE + ENTRY, kernel, waves);
    let mut files = rocprof_capture(kernel);
    files.insert(att(0, 2), trace.finish());
    files
}

fn fresh_export(files: &Files, options: &str) -> Files {
    let scratch = Scratch::holding(files);
    scratch.export(&format!("in{options}"));
    files_in(scratch.path("out"))
}

#[test]
fn nothing_of_an_earlier_export_survives() {
    for options in ["", " --gzip", " --dispatch 2"] {
        let scratch = Scratch::holding(&capture(5));
        scratch.export("in");
        scratch.write_all("in/", &capture(1));
        scratch.export(&format!("in{options}"));
        assert!(files_in(scratch.path("out")) == fresh_export(&capture(1), options), "{options}");
    }
}

#[test]
fn a_capture_can_be_exported_into_its_own_folder_again_and_again() {
    let mut without_code = capture(1);
    without_code.remove(&out(1));
    for files in [capture(1), without_code] {
        let scratch = Scratch::holding(&files);
        let expected: Files = fresh_export(&files, "").into_iter().chain(files).collect();
        for _ in 0..2 {
            scratch.run("export in -o in").exits(0);
            assert!(files_in(scratch.path("in")) == expected);
        }
    }
}

#[test]
fn what_we_did_not_write_is_left_untouched_and_nothing_is_written() {
    let foreign = [
        (format!("{SECOND}/filenames.json"), SECOND.to_owned()),
        (format!("stats_{SECOND}.csv"), format!("stats_{SECOND}.csv")),
        (SECOND.into(), SECOND.into()),
        ("manifest.json".into(), "manifest.json".into()),
    ];
    for (file, named) in foreign {
        let scratch = Scratch::holding(&capture(1));
        scratch.write(format!("in/{file}"), r#"{"gfxip": 11, "version": "3.0.0"}"#);
        let before = files_in(scratch.path("in"));
        assert_fails(scratch.run("export in -o in"), &format!("{named} was not written by sqtt"));
        assert!(files_in(scratch.path("in")) == before, "{file}");
    }
}

#[test]
fn rocprofv3s_directory_of_another_dispatch_is_not_in_the_way() {
    let scratch = Scratch::holding(&capture(1));
    let theirs = scratch.write(format!("out/{SECOND}/filenames.json"), "{}");
    scratch.export("in --dispatch 1");
    scratch.export("in --kernel saxpy --dispatch 1");
    assert!(theirs.exists());
}

#[test]
fn a_users_file_in_our_directory_is_never_removed() {
    let scratch = Scratch::holding(&capture(1));
    scratch.export("in");
    let notes = scratch.write(format!("out/{SECOND}/notes.txt"), "mine");
    assert_fails(scratch.run("export in -o out"), "notes.txt was not written by sqtt");
    scratch.export("in --dispatch 1");
    assert_fails(scratch.run("export in -o out"), "notes.txt was not written by sqtt");
    assert!(notes.exists());
}

#[test]
fn an_earlier_export_that_holds_the_only_code_is_kept() {
    let scratch = Scratch::holding(&capture(1));
    scratch.run("export in -o in").exits(0);
    fs::remove_file(scratch.path("in").join(out(1))).unwrap();
    for selection in ["1", "2", "1,2"] {
        scratch.run(&format!("export in -o in --strict --dispatch {selection}")).exits(0);
    }
}

#[test]
fn a_forged_manifest_removes_nothing_outside_the_export() {
    let scratch = Scratch::holding(&capture(1));
    scratch.run("export in -o kept").exits(0);
    let before = files_in(scratch.path("kept"));
    let listed =
        format!(r#"{{"writer": "sqtt", "dispatches": [{{"directory": "../kept/{FIRST}"}}]}}"#);
    scratch.write("out/manifest.json", listed);
    scratch.export("in");
    assert!(files_in(scratch.path("kept")) == before);
}

#[test]
fn a_failed_export_of_nothing_leaves_the_earlier_one_whole() {
    let scratch = Scratch::holding(&capture(1));
    scratch.export("in");
    scratch.write("zeros.att", [0; 64]);
    scratch.run("export zeros.att -o out").exits(1);
    scratch.run("export in -o out --kernel none").exits(1);
    assert!(files_in(scratch.path("out")) == fresh_export(&capture(1), ""));
}

#[cfg(unix)]
#[test]
fn two_exports_never_write_into_one_folder_at_once() {
    let scratch = Scratch::holding(&capture(1));
    scratch.export("in");
    let folder = fs::File::open(scratch.path("out")).unwrap();
    folder.lock().unwrap();
    assert_fails(scratch.run("export in -o out"), "another export is writing there");
}

/// Each visible directory must be as in one of `exports`. So must the whole, if it has a manifest.
#[cfg(unix)]
fn assert_nothing_looks_complete_but_is_not(scratch: &Scratch, exports: [&Files; 2]) {
    let part = |files: &Files, prefix: &str| -> Files {
        files.clone().into_iter().filter(|(name, _)| name.starts_with(prefix)).collect()
    };
    let mut found = files_in(scratch.path("out"));
    found.retain(|name, _| !name.starts_with('.'));
    for name in [FIRST, SECOND, &format!("stats_{FIRST}"), &format!("stats_{SECOND}")] {
        let own = part(&found, name);
        assert!(own.is_empty() || exports.iter().any(|all| part(all, name) == own), "{name}");
    }
    assert!(!found.contains_key("manifest.json") || exports.contains(&&found));
}

/// A limit on the size of files makes a write fail as on a full disk, or else kills the process.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_within_a_write_leaves_only_whole_directories() {
    let (old, new) = (fresh_export(&capture(3), ""), fresh_export(&capture(200), ""));
    for (signal, status) in [("trap '' XFSZ", Some(1)), ("ulimit -c 0", None)] {
        for blocks in [0, 1, 4, 8] {
            let scratch = Scratch::holding(&capture(200));
            scratch.write_all("out/", &old);
            let run =
                scratch.run_after(&format!("{signal} && ulimit -f {blocks}"), "export in -o out");
            assert_eq!(run.status, status, "{}", run.stderr);
            assert!(status.is_none() || run.stderr.contains("cannot write"), "{}", run.stderr);
            assert_nothing_looks_complete_but_is_not(&scratch, [&old, &new]);

            scratch.export("in --dispatch 1");
            assert!(files_in(scratch.path("out")) == fresh_export(&capture(3), " --dispatch 1"));
        }
    }
}

#[cfg(unix)]
#[test]
fn a_kill_at_any_moment_leaves_only_whole_directories() {
    const KILLS: u32 = 12;
    let (old, new) = (fresh_export(&capture(3), ""), fresh_export(&capture(100), ""));
    let scratch = Scratch::holding(&capture(100));
    for moment in 0..KILLS {
        let start = std::time::Instant::now();
        scratch.export("in");
        let duration = start.elapsed();
        assert!(files_in(scratch.path("out")) == new);

        fs::remove_dir_all(scratch.path("out")).unwrap();
        scratch.write_all("out/", &old);
        let mut command = scratch.command("export in -o out");
        let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        std::thread::sleep(duration * moment / KILLS);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_nothing_looks_complete_but_is_not(&scratch, [&old, &new]);
    }
}
