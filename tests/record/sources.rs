//! The source files that a recording keeps.

use std::fs;
use std::process::Command;

use crate::common::{Run, files_under, fixture};
use crate::machine::*;

/// Where the fixtures' code objects say that their source is.
const SOURCE: &str = "fixtures/gemm.c";

fn compiled() -> Vec<u8> {
    fs::read(fixture("gemm.c")).unwrap()
}

fn with_source(text: &[u8]) -> Machine {
    let machine = Machine::new();
    machine.write(SOURCE, text);
    machine
}

/// The name and the text of each source file in an export.
fn exported(machine: &Machine, capture: &str) -> Vec<(String, Vec<u8>)> {
    Run::of(&mut machine.sqtt(&format!("export {capture} -o out --replace"))).exits(0);
    let copy = |path: String| {
        let name = path.split_once("/source_")?.1.into();
        Some((name, fs::read(machine.path("out").join(&path)).unwrap()))
    };
    files_under(&machine.path("out")).into_iter().filter_map(copy).collect()
}

#[test]
fn they_are_kept_as_they_were_when_the_kernel_ran_and_go_into_an_archive() {
    let machine = with_source(&compiled());
    // The program deletes its source before it ends, as one with a temporary folder does.
    let steps = format!("{START} gemm await=kept remove={SOURCE}");
    let mut command = machine.recorder("", &steps);
    std::thread::scope(|scope| {
        let recorder = scope.spawn(|| Run::of(&mut command));
        wait_until(|| machine.traced() == [1]);
        machine.write("kept", "");
        recorder.join().unwrap().exits(0).says("1 traced dispatch, 1 source file in capture");
    });
    let expected = [("0_gemm.c".into(), compiled())];
    assert!(exported(&machine, "capture") == expected);
    Run::of(&mut machine.sqtt("report capture -o -")).exits(0).says("with the text of");

    let mut tar = Command::new("tar");
    Run::of(tar.args(["cf", "capture.tar", "capture"]).current_dir(machine.path(""))).exits(0);
    assert!(exported(&machine, "capture.tar") == expected);
}

#[test]
fn one_that_is_not_what_was_compiled_is_marked_and_keeps_its_bytes() {
    let edited = [b"// Latin-1: \xe9\n", &compiled()[..]].concat();
    let machine = with_source(&edited);
    machine.record_kernels("", "gemm").exits(0);
    fs::remove_file(machine.path(SOURCE)).unwrap();
    assert!(exported(&machine, "capture") == [("0-changed_gemm.c".into(), edited)]);
}

#[test]
fn none_is_kept_on_request_or_for_a_kernel_that_is_not_traced() {
    for flags in ["--no-sources", "--kernel fill", "--pmc SQ_WAVES"] {
        let machine = with_source(&compiled());
        machine.record_kernels(flags, "gemm fill").exits(0).never_says("source file");
        assert!(!fs::read_to_string(machine.file(".json")).unwrap().contains("gemm.c"), "{flags}");
    }
}

#[test]
fn a_link_to_what_is_no_source_code_is_not_followed() {
    let machine = Machine::new();
    machine.write("key.pem", "secret");
    machine.link(SOURCE, machine.path("key.pem"));
    machine.record_kernels("", "gemm").exits(0);
    assert!(!fs::read_to_string(machine.file(".json")).unwrap().contains("secret"));
}
