//! A temporary folder to export into, and the captures that the tests share.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sqtt::Family;
use sqtt_decode::token::Encoder;
use tempfile::TempDir;

use crate::common::{Run, fixture, real_capture, repository};

pub const FIXTURES: [&str; 5] = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];

/// One engine's trace, from a token on each line.
pub fn encode(family: Family, tokens: &str) -> Vec<u8> {
    let mut encoder = Encoder::new(family, 0);
    tokens.lines().for_each(|line| encoder.push_line(line.trim()));
    encoder.finish()
}

pub struct Bench(TempDir);

impl Bench {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Runs `sqtt export CAPTURE -o OUT FLAGS` in the folder.
    pub fn try_export(&self, capture: &Path, out: &str, flags: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sqtt"));
        command.current_dir(self.0.path()).arg("export").arg(capture).args(["-o", out]);
        Run::of(command.args(flags.split_whitespace()))
    }

    #[track_caller]
    pub fn export(&self, capture: &Path, out: &str, flags: &str) -> PathBuf {
        self.try_export(capture, out, flags).exits(0);
        self.path(out)
    }

    /// Every file below `folder`, hidden ones too, by its relative name.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
        let read = |path: &Path| {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            (name, fs::read(path).unwrap())
        };
        entries.filter(|entry| entry.file_type().is_file()).map(|e| read(e.path())).collect()
    }

    /// Writes one engine's trace into the capture `made`, from a token on each line.
    pub fn trace(&self, family: Family, engine: u32, tokens: &str) -> PathBuf {
        self.write(&format!("made/7_1_shader_engine_{engine}_1.att"), encode(family, tokens));
        self.path("made")
    }

    /// Writes one engine's trace into the capture `made`: one wave, without code.
    pub fn long_wave(&self, engine: u32, instructions: usize) -> PathBuf {
        let issues = String::from_iter((0..instructions).map(|n| format!("{} VALU\n", 30 + n)));
        let tokens = format!("20 WAVE_START\n{issues}{} WAVE_END", instructions + 10_000);
        self.trace(Family::Gfx11, engine, &tokens)
    }

    /// A capture of the dispatches 1 and 2.
    pub fn two_dispatches(&self) -> PathBuf {
        for entry in fs::read_dir(fixture("gfx1100")).unwrap().map(Result::unwrap) {
            let (name, bytes) =
                (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap());
            self.write(&format!("two/{name}"), &bytes);
            self.write(&format!("two/{}", name.replace("_1.att", "_2.att")), &bytes);
        }
        self.path("two")
    }

    /// A real capture's traces, with the listings of rocprofv3's export for their code.
    pub fn real(&self, name: &str) -> Option<PathBuf> {
        let (capture, copy) = (real_capture(name)?, self.path(name));
        for part in ["input", "expected"].map(|part| capture.join(part)) {
            for entry in walkdir::WalkDir::new(&part).into_iter().flatten() {
                let wanted = part.ends_with("input") || entry.file_name() == "code.json";
                if wanted && entry.file_type().is_file() {
                    let target = copy.join(entry.path().strip_prefix(&part).unwrap());
                    fs::create_dir_all(target.parent().unwrap()).unwrap();
                    fs::write(target, fs::read(entry.path()).unwrap()).unwrap();
                }
            }
        }
        Some(copy)
    }

    /// Exports each capture in `format` and for the viewer, and has a script of `readers/` compare
    /// the two. Returns what it printed, or `None` if its modules or programs are not installed.
    #[track_caller]
    pub fn check(&self, format: &str, captures: &[PathBuf], flags: &[&str]) -> Option<String> {
        const LACKS_A_TOOL: i32 = 77;
        let python = std::env::var_os("SQTT_PYTHON").unwrap_or(OsString::from("python3"));
        let mut command = Command::new(&python);
        let script = repository().join(format!("tests/formats/readers/check_{format}.py"));
        command.arg("-B").arg(script).args(flags);
        for (number, capture) in captures.iter().enumerate() {
            command.arg(self.export(capture, &format!("viewer{number}"), ""));
            command.arg(self.export(
                capture,
                &format!("out{number}"),
                &format!("--format {format}"),
            ));
        }
        let lacking = match Command::new(&python).arg("--version").output() {
            Err(_) => "Python is not installed".into(),
            Ok(_) => match Run::of(&mut command) {
                run if run.status == Some(LACKS_A_TOOL) => run.stderr,
                run => return Some(run.exits(0).stdout),
            },
        };
        crate::common::lacks(&lacking);
        None
    }
}
