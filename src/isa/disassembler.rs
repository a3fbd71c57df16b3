//! From bytes to an instruction's size, facts and text.

use super::facts::Facts;
use super::llvm::{Llvm, LlvmDisassembler};
use crate::target::{Family, Gpu};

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
pub struct Decoder {
    family: Family,
    llvm: LlvmDisassembler,
    name: String,
}

impl Decoder {
    /// Fails with a message for the user if `disassembler` is missing or does not know `gpu`.
    pub fn new(gpu: Gpu, _disassembler: Disassembler) -> Result<Self, String> {
        let family = gpu.family().ok_or_else(|| format!("{gpu} is not a supported GPU"))?;
        let llvm = Llvm::get()?;
        let [major, minor, patch] = llvm.version();
        Ok(Self { family, llvm: llvm.open(gpu)?, name: format!("LLVM {major}.{minor}.{patch}") })
    }

    /// What writes the text, with its version, for the manifest.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The instruction at the start of `bytes`, which is not empty.
    pub fn decode(&self, bytes: &[u8]) -> Decoded {
        match self.llvm.disassemble(bytes) {
            Some((size, text)) => {
                Decoded { size: size as u32, facts: Facts::from_text(self.family, &text), text }
            }
            None => Decoded::data(bytes),
        }
    }
}

impl Decoded {
    /// The first word of `bytes`, or what is left of it, as data.
    fn data(bytes: &[u8]) -> Self {
        let (size, text) = match bytes.first_chunk() {
            Some(&word) => (4, format!(".long {:#010x}", u32::from_le_bytes(word))),
            None => {
                let each: Vec<String> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
                (bytes.len() as u32, format!(".byte {}", each.join(", ")))
            }
        };
        Self { size, facts: Facts::UNDECODABLE, text }
    }
}
