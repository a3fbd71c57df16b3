//! From bytes to an instruction's size, facts and text.

use super::builtin::{InstructionSet, Target, VgprBanks};
use super::facts::{Class, Facts};
use super::llvm::{Llvm, LlvmDisassembler};
use super::text::mnemonic_of;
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
    route: Route,
    name: String,
}

#[derive(Debug)]
enum Route {
    Builtin(&'static InstructionSet),
    /// Sizes and facts are ours, so that no number depends on what is installed.
    LlvmText(&'static InstructionSet, LlvmDisassembler),
    /// For a GPU that we have no tables for.
    LlvmAlone(Family, LlvmDisassembler),
}

impl Decoder {
    /// Fails with a message for the user if `disassembler` is missing or does not know `gpu`.
    pub fn new(gpu: Gpu, disassembler: Disassembler) -> Result<Self, String> {
        let target = Target::of(gpu);
        let set = target.map(Target::instruction_set);
        if disassembler == Disassembler::Builtin {
            let set = set.ok_or_else(|| {
                format!(
                    "the built-in disassembler has no tables for {gpu}; \
                     use `--disassembler llvm` with a libLLVM that knows it"
                )
            })?;
            return Ok(Self {
                route: Route::Builtin(set),
                name: "builtin (LLVM 22 syntax)".into(),
            });
        }

        let library = Llvm::get()?;
        let llvm = library.open(target.map_or(gpu, Target::gpu))?;
        let route = match set {
            Some(set) => Route::LlvmText(set, llvm),
            None => Route::LlvmAlone(gpu.family().unwrap_or_else(|| nearest_family(gpu)), llvm),
        };
        let [major, minor, patch] = library.version();
        Ok(Self { route, name: format!("LLVM {major}.{minor}.{patch}") })
    }

    /// What writes the text, with its version, for the manifest.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The instruction at the start of `bytes`, which is not empty.
    pub fn decode(&self, bytes: &[u8]) -> Decoded {
        self.decode_in(bytes, VgprBanks::default())
    }

    /// As [`Self::decode`], for an instruction whose vector registers lie in `banks`.
    pub fn decode_in(&self, bytes: &[u8], banks: VgprBanks) -> Decoded {
        match &self.route {
            Route::Builtin(set) => set.decode_in(bytes, banks),
            Route::LlvmText(set, llvm) => {
                let ours = set.decode_in(bytes, banks);
                // LLVM's C interface reads each instruction alone, so it knows no banks.
                if may_crash_llvm(&ours) || banks != VgprBanks::default() {
                    return ours;
                }
                match llvm.disassemble(&bytes[..ours.size as usize]) {
                    Some((size, text)) if size == ours.size as usize => Decoded { text, ..ours },
                    _ => ours,
                }
            }
            Route::LlvmAlone(family, llvm) => match llvm.disassemble(bytes) {
                Some((size, text)) => {
                    Decoded { size: size as u32, facts: Facts::from_text(*family, &text), text }
                }
                None => Decoded::data(bytes, 4),
            },
        }
    }
}

/// LLVM 22 crashes on some words that are no code, and where it takes a field of 255 for a literal.
fn may_crash_llvm(Decoded { size, facts, text }: &Decoded) -> bool {
    let mnemonic = mnemonic_of(text);
    facts.class == Class::Undecodable
        || mnemonic.starts_with("s_") && mnemonic.contains("barrier") && *size > 4
        || mnemonic.ends_with("_dpp") && (mnemonic.contains("_mix") || mnemonic.contains("8_f32"))
        || text.contains(",7,3,0,0,0,0,0]")
}

/// Whose facts stand in for those of a GPU outside every family.
fn nearest_family(gpu: Gpu) -> Family {
    if gpu.major < 9 { Family::Gfx9 } else { Family::Gfx1250 }
}

impl Decoded {
    /// The first `size` of `bytes` as data. If there are fewer, one word or what is left of it.
    pub(super) fn data(bytes: &[u8], size: usize) -> Self {
        let bytes = bytes.get(..size).or(bytes.get(..4)).unwrap_or(bytes);
        let (directive, values): (_, Vec<String>) = match bytes.as_chunks() {
            ([], rest) => (".byte", rest.iter().map(|byte| format!("{byte:#04x}")).collect()),
            (words, _) => {
                let words = words.iter().map(|&word| u32::from_le_bytes(word));
                (".long", words.map(|word| format!("{word:#010x}")).collect())
            }
        };
        let text = format!("{directive} {}", values.join(", "));
        Self { size: bytes.len() as u32, facts: Facts::UNDECODABLE, text }
    }
}
