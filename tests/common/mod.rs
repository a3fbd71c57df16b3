//! What the integration tests share.

#![allow(dead_code)] // Each test program uses its own part of this.

pub mod decoded;
pub mod schema;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// One of our synthetic captures, such as `gfx942`.
pub fn fixture(name: &str) -> PathBuf {
    repository().join("fixtures").join(name)
}

/// The folder of real captures: `$SQTT_CAPTURES`, or `../shared/captures` if that exists.
pub fn real_captures() -> Option<PathBuf> {
    let beside = repository().join("../shared/captures");
    std::env::var_os("SQTT_CAPTURES").map(PathBuf::from).or(beside.is_dir().then_some(beside))
}

/// The folder of a real capture, or of a study beside the captures. Without the captures, says
/// that the test is skipped.
pub fn real_capture(name: &str) -> Option<PathBuf> {
    let Some(captures) = real_captures() else {
        lacks(&format!("the real capture {name} is not on this machine"));
        return None;
    };
    let folders = [captures.join(name), captures.with_file_name("studies").join(name)];
    let folder = folders.into_iter().find(|folder| folder.is_dir());
    Some(folder.unwrap_or_else(|| panic!("the real captures lack {name}")))
}

/// A real capture with the code objects and large files that only its origin's repository has:
/// a folder of `$SQTT_COMPLETE_CAPTURES`. CI does not have these captures.
pub fn complete_capture(name: &str) -> Option<PathBuf> {
    let Some(captures) = std::env::var_os("SQTT_COMPLETE_CAPTURES") else {
        skip(&format!("SQTT_COMPLETE_CAPTURES does not name a folder that holds {name}"));
        return None;
    };
    Some(Path::new(&captures).join(name))
}

/// Says that the running test is skipped.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let line = format!("skipped {}: {}\n", thread.name().unwrap_or("a test"), reason.trim());
    // The harness would swallow `eprintln!`.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Skips a test for want of an outside tool. Our CI must have them all.
#[track_caller]
pub fn lacks(reason: &str) {
    assert!(std::env::var_os("SQTT_SKIP_NOTHING").is_none(), "{reason}");
    skip(reason);
}

/// Whether a test should rewrite its expected output: `SQTT_BLESS=1 cargo test`.
pub fn blessing() -> bool {
    std::env::var_os("SQTT_BLESS").is_some()
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    let path = path.as_ref();
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&bytes).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The files below `folder`, relative to it and sorted.
pub fn files_under(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    let mut names: Vec<String> =
        files.map(|file| file.path().strip_prefix(folder).unwrap().display().to_string()).collect();
    names.sort();
    names
}

/// What a run of the program came to.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Runs the program: `sqtt(&[&"export", &path])`.
pub fn sqtt(args: &[&dyn AsRef<OsStr>]) -> Run {
    Run::of(Command::new(env!("CARGO_BIN_EXE_sqtt")).args(args))
}
