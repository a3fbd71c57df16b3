//! A folder to build a capture in, and what the library and the program make of it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;
use sqtt::{Capture, Cycle, Diagnostic, Error, Execution, Location, OpenOptions, Severity};

use crate::common::{Run, read_json};

/// Files by their paths.
pub type Files = BTreeMap<String, Vec<u8>>;

/// All files below a folder.
pub fn files_in(folder: impl AsRef<Path>) -> Files {
    let entries = walkdir::WalkDir::new(&folder).into_iter().flatten();
    let read = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&folder).unwrap().to_string_lossy().replace('\\', "/");
        Some((name, fs::read(entry.path()).ok()?))
    };
    entries.filter_map(read).collect()
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `files` in its folder `in`.
    pub fn holding(files: &Files) -> Self {
        let scratch = Self::new();
        scratch.write_all("in/", files);
        scratch
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn write_all(&self, prefix: &str, files: &Files) {
        files.iter().for_each(|(name, bytes)| _ = self.write(format!("{prefix}{name}"), bytes));
    }

    /// The program, about to run here with arguments that hold no spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sqtt"));
        command.current_dir(self.0.path()).args(arguments.split(' ').map(OsStr::new));
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs the program after a line of shell, such as `ulimit -f 8`.
    #[cfg(unix)]
    pub fn run_after(&self, setup: &str, arguments: &str) -> Run {
        let script = format!("{setup} && exec \"$0\" {arguments}");
        let arguments = ["-c", &script, env!("CARGO_BIN_EXE_sqtt")];
        Run::of(Command::new("sh").current_dir(self.0.path()).args(arguments))
    }

    /// Exports into a new folder `out`, and returns the manifest.
    #[track_caller]
    pub fn export(&self, arguments: &str) -> Value {
        _ = fs::remove_dir_all(self.path("out"));
        self.export_over(arguments)
    }

    /// As [`Self::export`], but into `out` as it is, in place of any other capture.
    #[track_caller]
    pub fn export_over(&self, arguments: &str) -> Value {
        self.run(&format!("export {arguments} -o out --no-sources --replace")).exits(0);
        read_json(self.path("out/manifest.json"))
    }

    /// The dispatches that `sqtt list --json` prints.
    #[track_caller]
    pub fn list(&self, arguments: &str) -> Value {
        self.run(&format!("list --json {arguments}")).exits(0).json()["dispatches"].take()
    }
}

/// A wave, with nothing in it that depends on its container.
#[derive(Clone, Debug, PartialEq)]
pub struct Wave {
    pub engine: u32,
    pub location: Location,
    pub span: (Cycle, Cycle),
    pub is_finished: bool,
    /// Each time, stall and duration, with the instruction's text if it was matched.
    pub executions: Vec<([Cycle; 3], Option<String>)>,
}

impl Wave {
    pub fn is_stitched(&self) -> bool {
        self.executions.iter().all(|execution| execution.1.is_some())
    }

    pub fn without_code(mut self) -> Self {
        self.executions.iter_mut().for_each(|execution| execution.1 = None);
        self
    }
}

/// All that the library finds in a capture.
#[derive(Debug, Default)]
pub struct Reading {
    /// By dispatch and engine, and then in the order of their ends.
    pub waves: Vec<Wave>,
    pub kernels: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reading {
    pub fn of(path: impl AsRef<Path>) -> Self {
        Self::with(path, &OpenOptions::default())
    }

    pub fn of_files(files: &Files) -> Self {
        Self::of(Scratch::holding(files).path("in"))
    }

    /// Of one file that the user names.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::of(Scratch::new().write("capture", bytes))
    }

    /// Panics at any error but that there is nothing to decode.
    pub fn with(path: impl AsRef<Path>, options: &OpenOptions) -> Self {
        let mut reading = Self::default();
        let Some(capture) = reading.unless_empty(Capture::open(&[path], options)) else {
            return reading;
        };
        reading.diagnostics.extend_from_slice(capture.diagnostics());
        for dispatch in capture.dispatches() {
            if let Some(trace) = reading.unless_empty(dispatch.trace()) {
                reading.add(&trace);
            }
        }
        reading
    }

    fn unless_empty<T>(&mut self, result: sqtt::Result<T>) -> Option<T> {
        let keep = |error| match error {
            Error::NothingToDecode { diagnostics, .. } => self.diagnostics.extend(diagnostics),
            other => panic!("{other}"),
        };
        result.map_err(keep).ok()
    }

    fn add(&mut self, trace: &sqtt::Trace<'_>) {
        let (waves, program) = (Mutex::new(Vec::new()), trace.program());
        let execution = |e: Execution| {
            ([e.time, e.stall, e.duration], e.instruction.map(|id| program[id].text().to_owned()))
        };
        let outcome = trace.for_each_wave(|wave| {
            waves.lock().unwrap().push(Wave {
                engine: wave.engine(),
                location: wave.location(),
                span: (wave.begin(), wave.end()),
                is_finished: wave.is_finished(),
                executions: wave.executions().map(execution).collect(),
            });
        });
        let mut waves = waves.into_inner().unwrap();
        waves.sort_by_key(|wave| wave.engine);
        self.waves.append(&mut waves);
        self.kernels.extend(trace.kernel_names().into_iter().map(String::from));
        self.diagnostics.extend(outcome.unwrap().diagnostics);
    }

    /// Checks that there are waves, that all are matched to code, and that nothing is amiss.
    #[track_caller]
    pub fn whole(self) -> Self {
        assert!(self.problems().is_empty(), "{:#?}", self.diagnostics);
        assert!(!self.waves.is_empty() && self.waves.iter().all(Wave::is_stitched));
        self
    }

    pub fn on_engine(&self, engine: u32) -> Vec<Wave> {
        self.waves.iter().filter(|wave| wave.engine == engine).cloned().collect()
    }

    pub fn without_code(&self) -> Vec<Wave> {
        self.waves.iter().cloned().map(Wave::without_code).collect()
    }

    /// The codes of the diagnostics that are more than notes, sorted, each once.
    pub fn problems(&self) -> Vec<&str> {
        let problems = self.diagnostics.iter().filter(|d| d.severity != Severity::Note);
        problems.map(|d| d.code).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The first diagnostic with this code, which has to say `words`.
    #[track_caller]
    pub fn says(&self, code: &str, words: &str) -> &Diagnostic {
        let found = self.diagnostics.iter().find(|d| d.code == code && d.message.contains(words));
        found.unwrap_or_else(|| panic!("no {code} says `{words}`: {:#?}", self.diagnostics))
    }
}

/// Checks that the program failed with a message that holds `words`.
#[track_caller]
pub fn assert_fails(run: Run, words: &str) {
    let run = run.exits(1);
    assert!(run.stderr.contains(words), "{}", run.stderr);
}
