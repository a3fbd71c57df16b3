//! Placing code that no marker or results file places.

use sqtt::{Family, OpenOptions};

use crate::builders::code::{ENTRY, Kernel};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, out, reduce, saxpy};
use crate::scratch::{Files, Reading, Scratch};

const SECOND: u64 = BASE + 0x8000;

/// Each launch is a dispatch without markers. The code objects are numbered from 1.
fn capture(launches: &[(u64, Kernel)], objects: &[Kernel]) -> Files {
    let traces = (1..).zip(launches).map(|(dispatch, &(base, kernel))| {
        (att(0, dispatch), Tracer::new(kernel.family).launch(base + ENTRY, kernel, 2).finish())
    });
    traces.chain((1..).zip(objects).map(|(id, kernel)| (out(id), kernel.code_object()))).collect()
}

fn assert_unplaced(files: &Files, words: &str) {
    let reading = Reading::of_files(files);
    reading.says("load-address-unknown", words);
    assert_eq!(reading.problems(), ["load-address-unknown", "no-code"]);
    assert_eq!(reading.waves, reading.without_code());
}

#[test]
fn the_waves_tell_objects_apart_that_alignment_cannot() {
    for family in [Family::Gfx9, Family::Gfx11, Family::Gfx12] {
        let (first, second) = (saxpy(family), reduce(family));
        let files = capture(&[(BASE, second), (SECOND, first)], &[first, second]);
        let reading = Reading::of_files(&files).whole();
        assert_eq!(reading.kernels, ["reduce", "saxpy"]);
        reading.says("load-address-inferred", &format!("code object 2, loaded at {BASE:#x}"));
        reading.says("load-address-inferred", &format!("code object 1, loaded at {SECOND:#x}"));
    }
}

#[test]
fn code_given_under_any_name_is_placed() {
    let kernel = saxpy(Family::Gfx11);
    let scratch = Scratch::holding(&capture(&[(BASE, kernel)], &[]));
    let mut options = OpenOptions::default();
    let write = |kernel: Kernel| scratch.write(kernel.name, kernel.code_object());
    options.code = vec![write(reduce(kernel.family)), write(kernel)];
    assert_eq!(Reading::with(scratch.path("in"), &options).whole().kernels, ["saxpy"]);
}

#[test]
fn nothing_is_guessed() {
    let (kernel, other) = (saxpy(Family::Gfx11), reduce(Family::Gfx11));
    let twins = capture(&[(BASE, kernel)], &[kernel, kernel]);
    assert_unplaced(&twins, &format!("ambiguous (candidates: {} at {BASE:#x}, {}", out(1), out(2)));
    assert_unplaced(&capture(&[(BASE, kernel)], &[other]), "no code fits");
    // Objects are loaded at page boundaries.
    assert_unplaced(&capture(&[(BASE + 0x100, kernel)], &[kernel]), "candidates: none");
    // One object cannot be in two places, nor two in one.
    assert_unplaced(&capture(&[(BASE, kernel), (SECOND, kernel)], &[kernel]), "ambiguous");
    let overlapping = [(BASE, kernel), (BASE + 0x1000, other)];
    assert_unplaced(&capture(&overlapping, &[kernel, other]), "ambiguous");
}

#[test]
fn selecting_a_dispatch_does_not_change_the_verdict() {
    let kernel = saxpy(Family::Gfx11);
    let scratch = Scratch::holding(&capture(&[(BASE, kernel), (SECOND, kernel)], &[kernel]));
    assert_eq!(scratch.export("in --dispatch 2")["dispatches"][0]["stitched"], 0);
}
