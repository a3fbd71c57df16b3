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
    scratch.export_over(&format!("in{options}"));
    files_in(scratch.path("out"))
}

#[test]
fn another_captures_export_goes_whole_and_only_on_request() {
    for options in ["", " --gzip", " --dispatch 2"] {
        let scratch = Scratch::holding(&capture(5));
        scratch.export_over("in");
        scratch.write_all("in/", &capture(1));
        let before = files_in(scratch.path("out"));
        assert_fails(scratch.run(&format!("export in -o out{options}")), "pass --replace");
        assert!(files_in(scratch.path("out")) == before, "{options}");
        scratch.export_over(&format!("in{options}"));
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
        let why =
            if file.starts_with("stats_") { "is listed in no manifest" } else { "was not written" };
        assert_fails(scratch.run("export in -o in"), &format!("{named} {why}"));
        assert!(files_in(scratch.path("in")) == before, "{file}");
    }
}

#[test]
fn rocprofv3s_directory_of_another_dispatch_is_not_in_the_way() {
    let scratch = Scratch::holding(&capture(1));
    let theirs = scratch.write(format!("out/{SECOND}/filenames.json"), "{}");
    scratch.export_over("in --dispatch 1");
    scratch.export_over("in --kernel saxpy --dispatch 1");
    assert!(theirs.exists());
}

#[test]
fn other_dispatches_stay_however_the_capture_is_named_or_packed() {
    let scratch = Scratch::holding(&capture(3));
    scratch.run("export in -o out --no-sources --dispatch 2").exits(0);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, &capture(3)[&att(0, 2)]).unwrap();
    scratch.write_all("moved/", &capture(3));
    scratch.write(format!("moved/{}", att(0, 2)), packer.finish().unwrap());
    let run = scratch.run("export moved -o out --no-sources --dispatch 1").exits(0);
    assert!(run.stdout.contains("earlier files of this capture"), "{}", run.stdout);
    assert!(files_in(scratch.path("out")) == fresh_export(&capture(3), ""));
}

#[test]
fn a_dispatch_that_stays_keeps_the_loss_of_its_neighbour() {
    let mut files = capture(1);
    files.insert(att(0, 3), vec![0; 64]);
    let scratch = Scratch::holding(&files);
    let whole = scratch.export_over("in");
    assert_ne!(whole["diagnostics"], serde_json::json!([]));
    assert_eq!(scratch.export_over("in --dispatch 1"), whole);
    scratch.run("export in -o out --strict --dispatch 1").exits(0);
}

#[test]
fn a_users_files_in_our_directories_stay() {
    let scratch = Scratch::holding(&capture(5));
    scratch.export_over("in");
    let names = ["notes.txt", ".notes.md", ".git/HEAD", "mine.json", "source_mine.c"];
    let paths = names.map(|name| scratch.write(format!("out/{SECOND}/{name}"), "mine"));
    scratch.export_over("in");
    scratch.export_over("in --gzip");
    scratch.write_all("in/", &capture(1));
    scratch.export_over("in --dispatch 1");
    assert_eq!(files_in(scratch.path("out").join(SECOND)).len(), names.len());
    scratch.export_over("in");
    assert!(paths.iter().all(|path| fs::read(path).unwrap() == b"mine"));
    let mut ours = files_in(scratch.path("out"));
    ours.retain(|_, bytes| bytes != b"mine");
    assert!(ours == fresh_export(&capture(1), ""));
}

#[test]
fn an_edited_file_stops_the_export_or_stays() {
    for name in [format!("stats_{SECOND}.csv"), format!("{SECOND}/code.json")] {
        let scratch = Scratch::holding(&capture(5));
        scratch.export_over("in");
        // The size does not tell.
        let mut text = fs::read(scratch.path("out").join(&name)).unwrap();
        text[3] ^= 1;
        let path = scratch.write(format!("out/{name}"), &text);
        let before = files_in(scratch.path("out"));
        assert_fails(scratch.run("export in -o out --replace"), &format!("{name} was edited"));
        assert!(files_in(scratch.path("out")) == before);

        scratch.write_all("in/", &capture(1));
        let run = scratch.run("export in -o out --replace --dispatch 1").exits(0);
        assert!(run.stderr.contains("left 1 edited file"), "{}", run.stderr);
        assert_eq!(fs::read(path).unwrap(), text);
    }
}

#[test]
fn an_edited_manifest_is_kept() {
    let scratch = Scratch::holding(&capture(1));
    let mut manifest = scratch.export_over("in");
    manifest["remark"] = "mine".into();
    scratch.write("out/manifest.json", manifest.to_string());
    scratch.export_over("in");
    assert_eq!(
        crate::common::read_json(scratch.path("out/.sqtt-earlier-1/manifest.json")),
        manifest
    );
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
    let mut manifest = crate::common::read_json(scratch.path("kept/manifest.json"));
    let files = manifest["dispatches"][0]["files"].as_array_mut().unwrap();
    files.iter_mut().for_each(|name| *name = format!("../kept/{}", name.as_str().unwrap()).into());
    scratch.write("out/manifest.json", manifest.to_string());
    scratch.export_over("in");
    assert!(files_in(scratch.path("kept")) == before);
}

#[test]
fn a_failed_export_of_nothing_leaves_the_earlier_one_whole() {
    let scratch = Scratch::holding(&capture(1));
    scratch.export_over("in");
    scratch.write("zeros.att", [0; 64]);
    scratch.run("export zeros.att -o out").exits(1);
    scratch.run("export in -o out --kernel none").exits(1);
    assert!(files_in(scratch.path("out")) == fresh_export(&capture(1), ""));
}

#[cfg(unix)]
#[test]
fn two_exports_never_write_into_one_folder_at_once() {
    let scratch = Scratch::holding(&capture(1));
    scratch.export_over("in");
    let folder = fs::File::open(scratch.path("out")).unwrap();
    folder.lock().unwrap();
    assert_fails(scratch.run("export in -o out"), "another export is writing there");
}

/// With a manifest, the folder must be one of `exports`. Without, it must say that it is unfinished,
/// and each directory that has its index must be whole.
#[cfg(unix)]
fn assert_nothing_looks_complete_but_is_not(scratch: &Scratch, exports: [&Files; 2]) {
    let part = |files: &Files, prefix: &str| -> Files {
        files.clone().into_iter().filter(|(name, _)| name.starts_with(prefix)).collect()
    };
    let mut found = files_in(scratch.path("out"));
    assert!(!found.keys().any(|name| name.starts_with('.') && name.ends_with("/filenames.json")));
    found.retain(|name, _| !name.starts_with('.'));
    for name in
        [FIRST, SECOND].iter().filter(|d| found.contains_key(&format!("{d}/filenames.json")))
    {
        assert!(exports.iter().any(|all| part(all, name) == part(&found, name)), "{name}");
    }
    let is_unfinished = found.remove("unfinished-export.json").is_some();
    assert!(exports.contains(&&found) || is_unfinished && !found.contains_key("manifest.json"));
}

/// A limit on the size of files makes a write fail as on a full disk, or else kills the process.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_within_a_write_leaves_the_earlier_export() {
    let (old, new) = (fresh_export(&capture(3), ""), fresh_export(&capture(200), " --dispatch 1"));
    for (signal, status) in [("trap '' XFSZ", Some(1)), ("ulimit -c 0", None)] {
        for blocks in [0, 1, 4, 8] {
            let scratch = Scratch::holding(&capture(200));
            scratch.write_all("out/", &old);
            let limit = format!("{signal} && ulimit -f {blocks}");
            let run = scratch.run_after(&limit, "export in -o out --replace");
            assert_eq!(run.status, status, "{}", run.stderr);
            assert!(status.is_none() || run.stderr.contains("cannot write"), "{}", run.stderr);
            let mut found = files_in(scratch.path("out"));
            found.retain(|name, _| status.is_some() || !name.starts_with(".sqtt-partial"));
            assert!(found == old);

            scratch.export_over("in --dispatch 1");
            assert!(files_in(scratch.path("out")) == new);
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
        scratch.export_over("in");
        let duration = start.elapsed();
        assert!(files_in(scratch.path("out")) == new);

        fs::remove_dir_all(scratch.path("out")).unwrap();
        scratch.write_all("out/", &old);
        let mut command = scratch.command("export in -o out --replace --no-sources");
        let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        std::thread::sleep(duration * moment / KILLS);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_nothing_looks_complete_but_is_not(&scratch, [&old, &new]);
    }
}

/// Sends `signal` to an export of many dispatches once it has written the first.
#[cfg(unix)]
fn interrupt(scratch: &Scratch, setup: &str, signal: &str) -> std::process::ExitStatus {
    use std::process::{Command, Stdio};
    let script = format!("{setup}; exec \"$0\" export in -o out --replace --jobs 1");
    let mut shell = Command::new("sh");
    shell.current_dir(scratch.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_sqtt")]);
    let mut child = shell.stdout(Stdio::null()).spawn().unwrap();
    while !scratch.path("out/.sqtt-partial/new").join(SECOND).exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be interrupted");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let kill = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    child.wait().unwrap()
}

#[cfg(unix)]
#[test]
fn an_interrupted_export_leaves_the_earlier_one_and_nothing_else() {
    use std::os::unix::process::ExitStatusExt;
    let (old, mut files) = (fresh_export(&capture(3), ""), capture(100));
    (3..60).for_each(|id| _ = files.insert(att(0, id), files[&att(0, 2)].clone()));
    let scratch = Scratch::holding(&files);
    scratch.write_all("out/", &old);
    assert_eq!(interrupt(&scratch, ":", "TERM").signal(), Some(15));
    assert!(files_in(scratch.path("out")) == old && !scratch.path("out/.sqtt-partial").exists());

    // Nothing can tidy up after this signal, but no reader takes what is left for a dispatch.
    assert_eq!(interrupt(&scratch, ":", "KILL").signal(), Some(9));
    let summary = scratch.run("summary out --json").exits(0).json();
    assert_eq!(summary["dispatches"].as_array().unwrap().len(), 2);
    scratch.export_over("in --dispatch 1");
    assert!(!scratch.path("out/.sqtt-partial").exists());

    assert!(interrupt(&scratch, "trap '' HUP", "HUP").success(), "as under nohup");
}

#[test]
fn an_export_goes_on_from_one_that_was_cut_while_its_files_moved() {
    let scratch = Scratch::holding(&capture(5));
    scratch.export_over("in");
    scratch.run("export in -o out --format perfetto").exits(0);
    let whole = files_in(scratch.path("out"));
    scratch.export_over("in");
    // The index cannot get to the name that it has while it moves.
    let obstacle = scratch.write(format!("out/{SECOND}/filenames.json.partial/mine"), "mine");
    assert_fails(scratch.run("export in -o out --no-sources"), "cannot write");
    assert!(scratch.path("out/unfinished-export.json").exists());
    assert!(!scratch.path("out/manifest.json").exists());
    scratch.run("summary out").exits(1);

    fs::remove_dir_all(obstacle.parent().unwrap()).unwrap();
    scratch.export_over("in");
    scratch.run("export in -o out --format perfetto").exits(0);
    assert!(files_in(scratch.path("out")) == whole);
}

#[test]
fn dispatches_that_are_named_one_at_a_time_are_one_capture_unless_their_code_differs() {
    let scratch = Scratch::holding(&capture(3));
    let export = |files: &[String]| {
        let files = Vec::from_iter(files.iter().map(|name| format!("in/{name}")));
        scratch.run(&format!("export {} -o out --no-sources", files.join(" ")))
    };
    export(&[att(0, 1), att(1, 1), out(1)]).exits(0);
    scratch.write(format!("in/{}", out(1)), crate::builders::reduce(Family::Gfx11).code_object());
    assert_fails(export(&[att(0, 2), out(1)]), "another capture");
    scratch.write_all("in/", &capture(3));
    scratch.write("in/8_1_shader_engine_0_2.att", &capture(3)[&att(0, 2)]);
    assert_fails(export(&["8_1_shader_engine_0_2.att".into()]), "another capture");

    export(&[att(0, 2), out(1)]).exits(0);
    assert!([FIRST, SECOND].iter().all(|name| scratch.path("out").join(name).exists()));
}
