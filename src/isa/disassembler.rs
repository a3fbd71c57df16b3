//! From bytes to an instruction's size, facts and text.

use super::facts::Facts;
use crate::target::Gpu;

/// What writes the text of instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Disassembler {
    /// Our own, whose text is that of LLVM 22
    #[default]
    Builtin,
    /// The libLLVM of the system or of the Rust toolchain, version 22 or later
    Llvm,
}

/// One instruction, or one word that is none.
#[derive(Clone, Debug)]
pub struct Decoded {
    /// Its bytes: at least 1, and no more than were given.
    pub size: u32,
    /// [`Facts::UNDECODABLE`] for a word that is no instruction.
    pub facts: Facts,
    /// As LLVM prints it, or `.long 0x…`.
    pub text: String,
}

/// Decodes the instructions of one GPU.
#[derive(Debug)]
pub struct Decoder {}

impl Decoder {
    /// Fails with a message for the user if `disassembler` is missing or does not know `gpu`.
    pub fn new(gpu: Gpu, _disassembler: Disassembler) -> Result<Self, String> {
        Err(format!("there are no instruction tables for {gpu} yet"))
    }

    /// What writes the text, with its version, for the manifest.
    pub fn name(&self) -> &str {
        "builtin"
    }

    /// The instruction at the start of `bytes`, which is not empty.
    pub fn decode(&self, bytes: &[u8]) -> Decoded {
        Decoded { size: bytes.len().min(4) as u32, facts: Facts::UNDECODABLE, text: ".long".into() }
    }
}
