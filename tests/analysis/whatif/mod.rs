//! `whatif`.

mod edits;
mod new_code;
mod real;

use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{Run, schema, sqtt};
use crate::sketch::Sketch;

/// A load, a wait of 800 cycles for it, its use, and 400 cycles of other work.
const LOOP: [&str; 6] = [
    "global_load_dword v0, v[2:3], off",
    "s_waitcnt vmcnt(0)",
    "v_add_f32_e32 v1, v0, v1",
    "v_mul_f32_e32 v4, v5, v5",
    "s_cbranch_scc1 to 0",
    "s_endpgm",
];
const ITERATION: f64 = 1212.0;

fn loop_steps(iterations: usize) -> String {
    "0 1:800 2 3:400 4 ".repeat(iterations) + "5"
}

/// One wave that runs [`LOOP`] 40 times.
fn one_wave() -> TempDir {
    Sketch::new(&LOOP).wave(0, 100, &loop_steps(40)).capture()
}

/// Runs the command. An option's value reaches to the next option, so it can hold spaces.
fn whatif(capture: impl AsRef<Path>, arguments: &str) -> Run {
    let capture = capture.as_ref();
    let split = |option: &str| option.splitn(2, ' ').map(String::from).collect::<Vec<_>>();
    let options = format!(" {arguments}");
    let options = options.split(" --").skip(1).map(|option| format!("--{}", option.trim()));
    let words: Vec<String> = options.flat_map(|option| split(&option)).collect();
    let mut all: Vec<&dyn AsRef<std::ffi::OsStr>> = vec![&"whatif", &capture];
    all.extend(words.iter().map(|word| word as &dyn AsRef<std::ffi::OsStr>));
    sqtt(&all)
}

/// The JSON of the first kernel.
#[track_caller]
fn predict(capture: impl AsRef<Path>, arguments: &str) -> Value {
    let mut answer = whatif(capture, &format!("--json {arguments}")).exits(0).json();
    schema::assert_valid("whatif", &answer);
    answer["dispatches"][0]["kernels"][0].take()
}

fn number(kernel: &Value, pointer: &str) -> f64 {
    kernel
        .pointer(pointer)
        .and_then(Value::as_f64)
        .unwrap_or_else(|| panic!("{pointer} of {kernel}"))
}

/// Checks a prediction against plain arithmetic. A first iteration and queueing add a little.
#[track_caller]
fn assert_expected(kernel: &Value, time: &str, cycles: f64) {
    let [low, expected, high] =
        ["low", "expected", "high"].map(|end| number(kernel, &format!("/{time}/{end}")));
    assert!((expected / cycles - 1.0).abs() < 0.03, "{time} is {expected}, not {cycles}");
    assert!(low <= expected && expected <= high);
}

fn notes(kernel: &Value) -> String {
    let notes = kernel["notes"].as_array().unwrap().iter();
    notes.map(|note| note.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_refused(capture: impl AsRef<Path>, arguments: &str, reason: &str) {
    let run = whatif(capture, arguments).exits(2);
    assert!(run.stdout.is_empty() && run.stderr.contains(reason), "{arguments}: {}", run.stderr);
}
