//! The arguments that several subcommands share, and their plain option structs.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::input::{Disassembler, RawBuffer};
use crate::pipeline::{Capture, OpenOptions, Selection};
use crate::target::Gpu;

/// Names a capture and says how to read it.
#[derive(Debug, clap::Args)]
pub(super) struct CaptureArgs {
    /// A folder, searched recursively, or files: .att, .rgp, tinygrad's profile.pkl, .tar, .zip
    #[arg(required = true, value_name = "CAPTURE")]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    reading: ReadingArgs,
}

impl CaptureArgs {
    pub fn open(&self) -> Result<Capture> {
        Capture::open(&self.paths, &self.reading.options())
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Input")]
pub(super) struct ReadingArgs {
    /// A code object, or the code.json of an earlier export (repeatable)
    #[arg(long, value_name = "FILE")]
    code: Vec<PathBuf>,

    /// The GPU that ran the capture, such as gfx942 [default: what the capture says]
    #[arg(long, value_name = "NAME")]
    gpu: Option<Gpu>,

    /// What writes the text of instructions
    #[arg(long, value_name = "NAME", default_value = "builtin")]
    disassembler: Disassembler,

    /// Decode all of a stream, even if it looks like old GPU memory, garbage or zeros
    #[arg(long)]
    assume_trace: bool,

    /// The file is Mesa's whole SQTT buffer
    #[arg(long, requires_all = ["gpu", "engines"])]
    raw_buffer: bool,

    /// With --raw-buffer: the GPU's shader engines, disabled ones included
    #[arg(long, value_name = "N", requires = "raw_buffer")]
    engines: Option<u32>,

    /// With --raw-buffer: the size of each engine's area [default: from the file's size]
    #[arg(long, value_name = "BYTES", requires = "raw_buffer", value_parser = integer)]
    buffer_size: Option<u64>,

    /// With --raw-buffer on gfx9: the traced CU [default: 1]. Later GPUs name it in the trace
    #[arg(long, value_name = "N", requires = "raw_buffer")]
    target_cu: Option<u8>,
}

impl ReadingArgs {
    pub fn options(&self) -> OpenOptions {
        let raw_buffer =
            self.engines.filter(|_| self.raw_buffer).map(RawBuffer::new).map(|default| {
                let target_cu = self.target_cu.unwrap_or(default.target_cu);
                RawBuffer { buffer_size: self.buffer_size, target_cu, ..default }
            });
        OpenOptions {
            code: self.code.clone(),
            gpu: self.gpu,
            raw_buffer,
            disassembler: self.disassembler,
            assume_trace: self.assume_trace,
        }
    }
}

/// Chooses among a capture's dispatches.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Selection")]
pub(super) struct SelectionArgs {
    /// Only the dispatch with this id (repeatable)
    #[arg(long, value_name = "N", value_delimiter = ',')]
    dispatch: Vec<u64>,

    /// Only dispatches with a kernel whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    kernel: Option<regex::Regex>,

    /// Only the dispatches of this process, as `sqtt list` names it
    #[arg(long, value_name = "NAME")]
    process: Option<String>,

    /// Only the dispatches on this GPU, as `sqtt list` names it
    #[arg(long, value_name = "N")]
    agent: Option<u64>,
}

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        let kernel = self.kernel.as_ref().map(|pattern| pattern.as_str().to_owned());
        Selection {
            dispatches: self.dispatch.clone(),
            kernel,
            process: self.process.clone(),
            agent: self.agent,
            ..Selection::default()
        }
    }
}

/// Says where source files are, for output that holds copies of them.
#[derive(Debug, clap::Args)]
pub(super) struct SourceArgs {
    /// Also copy source files from this folder (repeatable) [default: only those that are inside
    /// the capture, or whose checksum the code object has]
    #[arg(long, value_name = "DIR", value_parser = existing_folder)]
    pub sources: Vec<PathBuf>,

    /// Look for sources that were compiled in the folder OLD in NEW instead (repeatable)
    #[arg(long, value_name = "OLD=NEW", value_parser = moved_folder)]
    pub source_map: Vec<(String, PathBuf)>,

    /// Copy no source files into the output
    #[arg(long)]
    pub no_sources: bool,
}

fn existing_folder(text: &str) -> Result<PathBuf, &'static str> {
    Path::new(text).is_dir().then(|| text.into()).ok_or("there is no such folder")
}

fn moved_folder(text: &str) -> Result<(String, PathBuf), String> {
    match text.split_once('=') {
        None | Some(("", _) | (_, "")) => Err("write it as /build/src=/home/me/src".into()),
        Some((old, new)) if Path::new(new).exists() => Ok((old.into(), new.into())),
        Some((_, new)) => Err(format!("{new} does not exist")),
    }
}

/// Decimal, or hexadecimal after `0x`, as ROCm's own options are.
pub(super) fn integer(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16))
}
