//! Runs the Python tests on the package that `python3` has installed.

#[macro_use]
extern crate sqtt_testing as common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Run, lacks, repository};

common::main!();

const SET_UP: &str = "run `pip install . -r crates/python/tests/requirements.txt`";

#[test]
fn pytest_passes() {
    let python = |words: [&str; 2]| {
        let mut command = Command::new("python3");
        command.current_dir(repository()).args(words);
        command
    };
    let find =
        "import duckdb, matplotlib, pandas, polars, pyarrow, pytest, sqtt; print(*sqtt.__path__)";
    let Some(found) = python(["-c", find]).output().ok().filter(|run| run.status.success()) else {
        return lacks(&format!("python3 lacks sqtt or what its tests need; {SET_UP}"));
    };
    let installed = String::from_utf8_lossy(&found.stdout);
    for file in fs::read_dir(repository().join("crates/python/sqtt")).unwrap() {
        let ours = file.unwrap().path();
        let theirs = Path::new(installed.trim_end()).join(ours.file_name().unwrap());
        if ours.extension() == Some("py".as_ref()) && fs::read(ours).ok() != fs::read(theirs).ok() {
            return lacks(&format!("the installed sqtt is not of this checkout; {SET_UP}"));
        }
    }
    print!("{}", Run::of(&mut python(["-m", "pytest"])).exits(0).stdout);
}
