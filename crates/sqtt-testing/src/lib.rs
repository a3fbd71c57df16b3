//! What the integration tests share.

mod harness;
pub mod schema;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use harness::{Test, for_each_real_capture, lacks, run_tests, skip};
pub use inventory::submit;
use serde_json::Value;
pub use sqtt_testing_macro::test;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// One of our synthetic captures, such as `gfx942`.
pub fn fixture(name: &str) -> PathBuf {
    repository().join("fixtures").join(name)
}

fn find_real_captures() -> Option<PathBuf> {
    let beside = repository().join("../shared/captures");
    std::env::var_os("SQTT_CAPTURES").map(PathBuf::from).or(beside.is_dir().then_some(beside))
}

/// The folder of real captures: `$SQTT_CAPTURES`, or `../shared/captures` if that exists.
/// Otherwise the test [`lacks`] the captures.
pub fn real_captures() -> Option<PathBuf> {
    find_real_captures().or_else(|| {
        lacks("the real captures are not on this machine; SQTT_CAPTURES names their folder");
        None
    })
}

/// The folder of a real capture, or of a study beside the captures.
pub fn real_capture(name: &str) -> Option<PathBuf> {
    let captures = real_captures()?;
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

/// Whether a test should rewrite its expected output: `SQTT_BLESS=1 cargo test`.
pub fn blessing() -> bool {
    std::env::var_os("SQTT_BLESS").is_some()
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    let path = path.as_ref();
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&bytes).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The folders in `folder`, sorted. There must be some.
pub fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut folders: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty(), "{} holds no folder", folder.display());
    folders.sort();
    folders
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
    Run::of(Command::new(harness::program()).args(args))
}
