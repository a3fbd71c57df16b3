//! Which of the files around a capture are its losses.

use sqtt::Family;

use crate::builders::archive::{gzip, tar};
use crate::builders::{att, rocprof_capture, saxpy};
use crate::scratch::{Files, Scratch};

/// `in` and `whole` hold three dispatches, and `in` also holds the file `name`.
fn with(name: &str, bytes: &[u8]) -> Scratch {
    let mut files = rocprof_capture(saxpy(Family::Gfx9));
    for (engine, dispatch) in [(0, 2), (1, 2), (0, 3), (1, 3)] {
        files.insert(att(engine, dispatch), files[&att(engine, 1)].clone());
    }
    let scratch = Scratch::holding(&files);
    scratch.write_all("whole/", &files);
    scratch.write(format!("in/{name}"), bytes);
    scratch
}

/// Files that are a loss beside the traces.
fn losses() -> [(&'static str, Vec<u8>); 7] {
    let notes = tar(&Files::from([("notes.txt".into(), vec![b'a'; 2000])]));
    [
        ("more.tar.bz2", b"BZh9 and more".into()),
        ("more.7z", b"7z\xbc\xaf\x27\x1c and more".into()),
        ("more.tar.lz", b"LZIP and more".into()),
        ("cut.tar", notes[..1024].into()),
        ("cut.tgz", gzip(&notes)[..14].into()),
        ("more.tgz", gzip(&tar(&Files::from([(att(0, 4), vec![1; 64])])))),
        ("7_results.json.tmp", b"x".into()),
    ]
}

#[test]
fn what_may_hide_a_part_of_the_capture_is_a_loss_that_is_printed_once() {
    for (name, bytes) in losses() {
        let scratch = with(name, &bytes);
        let said = scratch.run("export in -o out --strict").exits(3).stderr;
        let lines = Vec::from_iter(said.lines().filter(|line| !line.contains("[ignored-file]")));
        assert!(
            matches!(lines[..], [line] if line.contains(name) && !line.contains("more time")),
            "{said}"
        );
        scratch.run("diff whole in --max-regression 5").exits(1);
    }
}

#[test]
fn files_of_another_folder_or_prefix_are_no_loss() {
    let elsewhere = losses().map(|(name, bytes)| (format!("old/{name}"), bytes));
    let beside = [
        ("bench_results.json.tmp".into(), b"x".into()),
        ("notes.tgz".into(), gzip(&tar(&Files::from([("notes.txt".into(), vec![1])])))),
    ];
    for (name, bytes) in elsewhere.into_iter().chain(beside) {
        let scratch = with(&name, &bytes);
        scratch.run("export in -o out --strict").exits(0);
        scratch.run("diff whole in --max-regression 5").exits(0);
    }
}
