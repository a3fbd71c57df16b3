//! A temporary folder in which a test builds its code objects and a capture that runs them.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use sqtt::Family;
use sqtt_decode::Bytes;
use sqtt_decode::code::{Binary, Function};
use sqtt_decode::isa::Decoder;
use sqtt_decode::token::Encoder;
use tempfile::TempDir;

use crate::common::{Run, read_json, repository, schema};

/// The directory of the one dispatch that [`Workshop::trace`] makes.
pub const DIRECTORY: &str = "ui_output_agent_1_dispatch_1";
/// The file of the code object that it runs.
pub const OBJECT: &str = "capture/7_gfx1100_code_object_id_1.out";

/// The tokens of a kernel that is one vector instruction and `s_endpgm`.
pub const ONE_VALU: &[&str] = &["VALU"];

pub struct Workshop(TempDir);

pub fn kernel_source(name: &str) -> String {
    repository().join("tests/code_objects/kernels").join(name).display().to_string()
}

impl Workshop {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Without LLVM's tools, says that the test is skipped. CI must have them.
    pub fn with_llvm() -> Option<Self> {
        let absent = |tool: &&str| Command::new(tool).arg("--version").output().is_err();
        let Some(tool) = ["clang-22", "ld.lld-22", "llvm-mc-22"].into_iter().find(absent) else {
            return Some(Self::new());
        };
        crate::common::lacks(&format!("{tool} is not installed"));
        None
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// A command that runs in the folder. The words of `line` are followed by `more`.
    fn command(&self, program: &str, line: &str, more: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).args(line.split_whitespace()).args(more);
        command
    }

    /// Runs one of LLVM's tools, and returns what it printed.
    #[track_caller]
    pub fn tool(&self, name: &str, line: &str, more: &[&str]) -> String {
        Run::of(&mut self.command(&format!("{name}-22"), line, more)).exits(0).stdout
    }

    pub fn sqtt(&self, line: &str) -> Run {
        self.sqtt_with(line, &[])
    }

    pub fn sqtt_with(&self, line: &str, environment: &[(&str, &OsStr)]) -> Run {
        let mut command = self.command(env!("CARGO_BIN_EXE_sqtt"), line, &[]);
        Run::of(command.envs(environment.iter().copied()))
    }

    /// Makes `inlining.cpp` into `k.o`, and links that into `k.hsaco`.
    pub fn compile(&self, gpu: &str, flags: &str) {
        let line =
            format!("--target=amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 -c -o k.o {flags}");
        self.tool("clang", &line, &[&kernel_source("inlining.cpp")]);
        self.tool("ld.lld", "-shared k.o -o k.hsaco", &[]);
    }

    /// Makes `text` into `k.o`, and links that into `k.hsaco`.
    pub fn assemble(&self, gpu: &str, text: &str) {
        self.write("k.s", text);
        let line = format!("-triple=amdgcn-amd-amdhsa -mcpu={gpu} -filetype=obj k.s -o k.o");
        self.tool("llvm-mc", &line, &[]);
        self.tool("ld.lld", "-shared k.o -o k.hsaco", &[]);
    }

    pub fn object(&self, name: &str) -> Binary {
        objects(self.read(name)).unwrap().remove(0)
    }

    /// Writes the gfx1100 trace of one wave that starts at `entry` of code object 1.
    pub fn trace(&self, entry: u64, instructions: &[&str]) {
        const LOAD_ADDRESS: u64 = 0x1000_0000;
        let mut encoder = Encoder::new(Family::Gfx11, 0);
        let (signature, load) =
            (0x434f_5200, [0x204, LOAD_ADDRESS, 0x104, 1 << 24, 0x4, 1 << 2 | 2]);
        for word in [signature].into_iter().chain(load) {
            encoder.push_line(&format!("REG register=0xc342 value={word}"));
        }
        let program = (LOAD_ADDRESS + entry) >> 8;
        encoder.push_line(&format!("REG compute=1 register=0xc value={program}"));
        let tokens = ["WAVE_START"].iter().chain(instructions).chain(&["WAVE_END"]);
        for (token, time) in tokens.zip((20..).step_by(20)) {
            encoder.push_line(&format!("{time} {token}"));
        }
        self.write("capture/7_1_shader_engine_0_1.att", encoder.finish());
    }

    /// Makes a capture in which a wave runs the first function of `k.hsaco`.
    pub fn capture(&self, instructions: &[&str]) {
        self.write(OBJECT, self.read("k.hsaco"));
        self.trace(self.object("k.hsaco").function_starts()[0], instructions);
    }

    /// Exports the capture into `out`, and returns its dispatch in the manifest.
    #[track_caller]
    pub fn export(&self, flags: &str) -> Value {
        self.sqtt(&format!("export capture -o out --replace {flags}")).exits(0);
        let manifest = read_json(self.path("out/manifest.json"));
        schema::assert_valid("manifest", &manifest);
        manifest["dispatches"][0].clone()
    }

    pub fn exported(&self, name: &str) -> Value {
        read_json(self.path(&format!("out/{DIRECTORY}/{name}")))
    }
}

pub fn objects(bytes: Vec<u8>) -> Result<Vec<Binary>, String> {
    Binary::all_in("k", &Bytes::new(bytes), Decoder::builtin)
}

pub fn functions(object: &Binary) -> Vec<Function> {
    object.function_starts().into_iter().filter_map(|start| object.decode(start)).collect()
}

/// One key or column of every element of an array, as text.
pub fn column(rows: &Value, index: impl serde_json::value::Index) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row[&index].as_str().unwrap()).collect()
}

/// The codes of a dispatch's diagnostics.
pub fn codes(dispatch: &Value) -> Vec<&str> {
    column(&dispatch["diagnostics"], "code")
}

/// Where the section `name` lies in an ELF file.
pub fn section_range(file: &[u8], name: &str) -> std::ops::Range<usize> {
    use object::{Object, ObjectSection};
    let file = object::File::parse(file).unwrap();
    let (offset, size) = file.section_by_name(name).unwrap().file_range().unwrap();
    offset as usize..(offset + size) as usize
}
