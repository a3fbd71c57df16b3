//! From bytes to an instruction's size, facts and text.

use super::builtin::{InstructionSet, IsaVariant, VgprBanks};
use super::facts::{Class, Facts};
use super::text::mnemonic_of;
use crate::target::{Family, Gpu};

/// LLVM's disassembler for one GPU. Loading its library is left to the caller.
pub trait LlvmText: std::fmt::Debug + Send + Sync {
    /// The size and text of the instruction at the start of `bytes`, unless LLVM refuses it.
    fn disassemble(&self, bytes: &[u8]) -> Option<(usize, String)>;
}

/// Makes the [`Decoder`] of a GPU, or tells the user why there is none.
pub type DecoderFor = fn(Gpu) -> Result<Decoder, String>;

/// One instruction, or one word that is none.
#[derive(Clone, Debug)]
pub struct Decoded {
    /// The instruction's bytes: at least 1, and no more than were given.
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
    LlvmText(&'static InstructionSet, Box<dyn LlvmText>),
    /// For a GPU that we have no tables for.
    LlvmAlone(Family, Box<dyn LlvmText>),
}

impl Decoder {
    /// Fails with a message for the user if there are no tables for `gpu`.
    pub fn builtin(gpu: Gpu) -> Result<Self, String> {
        let set = IsaVariant::of(gpu).map(IsaVariant::instruction_set).ok_or_else(|| {
            format!(
                "the built-in disassembler has no tables for {gpu}; \
                 use `--disassembler llvm` with a libLLVM that knows it"
            )
        })?;
        Ok(Self { route: Route::Builtin(set), name: "builtin (LLVM 22 syntax)".into() })
    }

    /// Takes the text from LLVM. `open` makes its disassembler for a GPU.
    pub fn with_llvm<L: LlvmText + 'static>(
        gpu: Gpu,
        [major, minor, patch]: [u32; 3],
        open: impl FnOnce(Gpu) -> Result<L, String>,
    ) -> Result<Self, String> {
        let variant = IsaVariant::of(gpu);
        let llvm = Box::new(open(variant.map_or(gpu, IsaVariant::gpu))?);
        let route = match variant {
            Some(variant) => Route::LlvmText(variant.instruction_set(), llvm),
            None => Route::LlvmAlone(gpu.family().unwrap_or_else(|| nearest_family(gpu)), llvm),
        };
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

/// The family that stands in for a GPU outside every family.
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
