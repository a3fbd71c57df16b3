//! Files of a capture that were compressed, renamed, doubled or lost on their way to the user.

use std::process::Command;

use sqtt::{Capture, Family, OpenOptions, Severity};

use crate::builders::archive::{gzip, tar, zip};
use crate::builders::{att, out, rocprof_capture, saxpy};
use crate::common::{lacks, real_capture};
use crate::scratch::{Files, Reading, Scratch, assert_fails, files_in};

fn capture() -> Files {
    rocprof_capture(saxpy(Family::Gfx9))
}

fn renamed(old: &str, new: &str) -> Files {
    let mut files = capture();
    let bytes = files.remove(old).unwrap();
    files.insert(new.into(), bytes);
    files
}

fn with(name: &str, bytes: impl Into<Vec<u8>>) -> Files {
    let mut files = capture();
    files.insert(name.into(), bytes.into());
    files
}

/// What the real compressor makes of `bytes`.
fn packed_by(program: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let scratch = Scratch::new();
    let output = Command::new(program).args(["-1", "-c"]).arg(scratch.write("f", bytes)).output();
    output.inspect_err(|_| lacks(&format!("{program} is not installed"))).ok().map(|o| o.stdout)
}

/// Checks that `--strict` and a regression check both fail, with a loss in `file`.
#[track_caller]
fn assert_is_a_loss(files: &Files, file: &str, words: &str) {
    let scratch = Scratch::holding(files);
    let reading = Reading::of(scratch.path("in"));
    let is_it =
        |d: &&sqtt::Diagnostic| d.file.as_deref() == Some(file) && d.message.contains(words);
    let found = reading.diagnostics.iter().find(is_it).map(|found| found.severity);
    assert_eq!(found, Some(Severity::Loss), "{file}: {:#?}", reading.diagnostics);
    scratch.run("export in -o out --strict").exits(3);
    // A further dispatch counts in a check only if the other side has it.
    if !file.contains("_0_2.") && !file.ends_with(".rgp") && !file.ends_with(".csv") {
        scratch.write_all("whole/", &capture());
        let run = scratch.run("diff whole in --max-regression 5");
        assert!(matches!(run.status, Some(1 | 3)), "{run:?}");
    }
}

#[test]
fn zstandard_and_xz_are_read_as_files_and_as_tar_archives() {
    let expected = Reading::of_files(&capture()).whole().waves;
    for (program, suffix) in [("zstd", "zst"), ("xz", "XZ")] {
        let Some(archive) = packed_by(program, &tar(&capture())) else { continue };
        assert_eq!(Reading::of_bytes(&archive).whole().waves, expected, "{program}");
        Reading::of_bytes(&archive[..archive.len() / 2]).says("unreadable-file", "cut or damaged");

        // Parallel compressors write several frames.
        let in_two = |(name, bytes): (String, Vec<u8>)| {
            let halves = bytes.chunks(bytes.len() / 2 + 1);
            (
                format!("{name}.{suffix}"),
                halves.flat_map(|b| packed_by(program, b).unwrap()).collect(),
            )
        };
        let mut files: Files = capture().into_iter().map(in_two).collect();
        assert_eq!(Reading::of_files(&files).whole().waves, expected, "{program}");

        let name = format!("{}.{suffix}", att(1, 1));
        *files.get_mut(&name).unwrap().last_mut().unwrap() ^= 1;
        assert_is_a_loss(&files, &name, "damaged");
    }
}

#[test]
fn a_real_capture_with_packed_and_renamed_engines_is_whole() {
    let Some(folder) = real_capture("gfx1201-grid") else { return };
    let original = files_in(folder.join("input"));
    let mut files = original.clone();
    let name = |engine: u32| format!("run_1_shader_engine_{engine}_1");
    for (engine, ending, program) in
        [(0, ".att.zst", "zstd"), (1, ".att.xz", "xz"), (2, ".ATT", ""), (3, " (1).att", "")]
    {
        let bytes = files.remove(&(name(engine) + ".att")).unwrap();
        let bytes = if program.is_empty() { Some(bytes) } else { packed_by(program, &bytes) };
        let Some(bytes) = bytes else { return };
        files.insert(name(engine) + ending, bytes);
    }
    let [found, expected] = [files, original].map(|files| Reading::of_files(&files));
    assert!(found.waves == expected.waves && found.problems() == expected.problems());
    assert_eq!(found.kernels, expected.kernels);
}

#[test]
fn an_engine_joins_its_dispatch_whatever_was_added_to_its_name() {
    let (stem, expected) = ("7_1_shader_engine_1_1", Scratch::holding(&capture()).list("in"));
    let endings = [".ATT", " (1).att", "(2).att", " - Copy.att", ".att.1", ".att.txt", ".bin", ""];
    let whole_names = [att(1, 1).to_uppercase(), format!("Copy of {stem}.att")];
    for name in endings.map(|ending| format!("{stem}{ending}")).into_iter().chain(whole_names) {
        assert_eq!(Scratch::holding(&renamed(&att(1, 1), &name)).list("in"), expected, "{name}");
    }
    let code = renamed(&out(1), "7_gfx000_code_object_id_1 (1).OUT");
    assert_eq!(Scratch::holding(&code).list("in"), expected);
}

#[test]
fn an_unfinished_download_is_read_and_is_a_loss() {
    for (front, back) in [("", ".crdownload"), ("", ".part"), (".", ".Ab12Cd")] {
        let name = format!("{front}{}{back}", att(1, 1));
        let files = renamed(&att(1, 1), &name);
        assert_eq!(Reading::of_files(&files).waves.len(), 4);
        assert_is_a_loss(&files, &name, "still being copied");
    }
}

#[test]
fn what_holds_a_trace_that_is_not_read_is_a_loss() {
    let other = rocprof_capture(crate::builders::reduce(Family::Gfx9)).remove(&att(0, 1)).unwrap();
    let second = Files::from([(att(0, 2), other.clone())]);
    let cases: [(&str, Vec<u8>, &str); 7] = [
        ("7_1_shader_engine_1_1 (1).att", other.clone(), "holds other bytes"),
        ("Unconfirmed 4711.crdownload", other, "starts as a trace does"),
        ("7_1_shader_engine_0_2.att.bz2", b"BZh9 and more".into(), "compressed with bzip2"),
        ("7_1_shader_engine_0_2.att.zip", zip(&second), "not among them"),
        ("more.tar.gz", gzip(&tar(&second)), "not among them"),
        ("frame.rgp", Vec::new(), "does not start as"),
        ("7_counter_collection.csv", gzip(b"Dispatch_Id")[..14].into(), "counters are lost"),
    ];
    for (name, bytes, words) in cases {
        assert_is_a_loss(&with(name, bytes), name, words);
    }
}

#[test]
fn copies_and_checksums_are_no_loss_and_double_no_wave() {
    let trace = &capture()[&att(1, 1)];
    let cases: [(&str, &[u8], &[&str]); 4] = [
        ("7_1_shader_engine_1_1 (1).att", trace, &["ignored-file"]),
        ("7_1_shader_engine_1_1.att.part", &trace[..40], &["ignored-file"]),
        ("7_1_shader_engine_1_1.att.md5", b"d41d8cd98f00b204e9800998ecf8427e", &[]),
        ("slow.bin", trace, &[]),
    ];
    for (name, bytes, problems) in cases {
        let reading = Reading::of_files(&with(name, bytes));
        assert_eq!((reading.waves.len(), &reading.problems()[..]), (4, problems), "{name}");
    }
}

#[test]
fn a_dispatch_that_lacks_engines_of_its_siblings_says_so() {
    let Some(folder) = real_capture("gfx1200-gemm") else { return };
    let mut files = files_in(folder.join("input"));
    assert!(!Reading::of_files(&files).problems().contains(&"engines-missing"));
    files.remove("run_1_shader_engine_1_2.att").unwrap();
    let words = "dispatch 2 lacks 1 shader engine that other dispatches have (1)";
    Reading::of_files(&files).says("engines-missing", words);
}

#[test]
fn more_engines_than_the_limit_are_refused_before_anything_is_written() {
    let trace = &capture()[&att(0, 1)];
    let scratch =
        Scratch::holding(&(0..256).map(|engine| (att(engine, 1), trace.clone())).collect());
    assert_eq!(scratch.list("in")[0]["waves"], 512);
    (256..300).for_each(|engine| _ = scratch.write(format!("in/{}", att(engine, 1)), trace));
    assert_fails(scratch.run("export in -o out"), "limit of 256 engines");
    assert!(!scratch.path("out").exists());
}

#[cfg(unix)]
#[test]
fn a_file_that_shrinks_while_it_is_read_gives_an_error() {
    let original = files_in(crate::common::fixture("gfx942"));
    let name = "demo_1_shader_engine_0_1.att";
    let length = original[name].len() as u64;
    let archive = Files::from([("all.tar".into(), tar(&original))]);
    // The last cut stays within a page, and so raises no signal.
    let cases =
        [(&original, name, 0), (&original, name, length / 2), (&original, name, length - 1)];
    for (files, name, cut) in cases.into_iter().chain([(&archive, "all.tar", 5000)]) {
        let scratch = Scratch::holding(files);
        let capture = Capture::open(&[scratch.path("in")], &OpenOptions::default()).unwrap();
        let trace = capture.dispatches().next().unwrap().trace().unwrap();
        let file = std::fs::File::options().write(true).open(scratch.path("in").join(name));
        file.unwrap().set_len(cut).unwrap();
        let error = trace.for_each_wave(|_| {}).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains("shrank"), "{error}");
    }
}
