//! LLVM, asked about one encoding of one target.

use std::sync::OnceLock;

use sqtt::internals::{Llvm, LlvmDisassembler};
use sqtt::{Family, Gpu};
use sqtt_decode::isa::LlvmText;
use sqtt_decode::isa::builtin::{Encoding, Field, InstructionSet};

use crate::common::lacks;
use crate::probe::Probe;
use crate::{limits, values};

/// The release whose text we promise.
const LLVM_MAJOR: u32 = 22;

/// The toolchain's libLLVM, or else the system's. Without one, says that the test is skipped.
pub fn library() -> Option<&'static Llvm> {
    static TOOLCHAINS: OnceLock<Option<Llvm>> = OnceLock::new();
    let fits = |library: &&Llvm| library.version()[0] == LLVM_MAJOR;
    let toolchains = TOOLCHAINS.get_or_init(|| Llvm::load(&Llvm::of_toolchain()?).ok());
    let found = toolchains.as_ref().filter(fits).or_else(|| Llvm::get().ok().filter(fits));
    if found.is_none() {
        lacks(&format!("found no libLLVM {LLVM_MAJOR}; SQTT_LLVM can name one"));
    }
    found
}

/// LLVM's disassemblers for one GPU.
pub struct Reference {
    default: LlvmDisassembler,
    /// From gfx12 on, LLVM knows the halves of registers only if it is told to.
    true16: Option<LlvmDisassembler>,
}

impl Reference {
    pub fn new(library: &'static Llvm, gpu: Gpu) -> Self {
        let default = library.open(gpu).unwrap();
        let is_needed = gpu.family() >= Some(Family::Gfx12);
        Self { default, true16: is_needed.then(|| library.create(gpu, c"+real-true16").unwrap()) }
    }

    /// The reading with the default features, unless LLVM refuses or comments on an illegal operand.
    pub fn read(&self, bytes: &[u8]) -> Option<(usize, String)> {
        self.default.disassemble(bytes).filter(has_no_comment)
    }

    /// The reading of an instruction that the default features lack.
    fn read_true16(&self, bytes: &[u8], is_short: bool) -> Option<(usize, String)> {
        self.true16.as_ref()?.disassemble(bytes).filter(has_no_comment).filter(|(_, text)| {
            ["v_mov_b16", "v_swap_b16"].iter().any(|name| text.starts_with(name))
                || is_short && text.contains(".h")
        })
    }
}

fn has_no_comment((_, text): &(usize, String)) -> bool {
    !text.contains("/*") && !text.contains(';')
}

/// An instruction's fixed part, and what follows it: a literal or further addresses.
#[derive(Clone, Copy, PartialEq)]
pub struct Word {
    pub bits: u128,
    pub tail: u64,
}

/// A word that LLVM accepts without complaint.
#[derive(Clone)]
pub struct Sample {
    pub word: Word,
    /// As many as LLVM read.
    pub bytes: Vec<u8>,
    pub text: String,
}

#[derive(Clone, Copy)]
pub struct Oracle<'a> {
    pub llvm: &'a Reference,
    pub family: Family,
    pub set: &'a InstructionSet,
    pub index: usize,
}

impl<'a> Oracle<'a> {
    pub fn encoding(self) -> &'a Encoding {
        &self.set.opcodes()[self.index].0
    }

    pub fn opcodes(self) -> std::ops::Range<u32> {
        0..1 << self.encoding().place_of(Field::op).unwrap().mask().count_ones()
    }

    pub fn with(self, word: Word, field: Field, value: u32) -> Word {
        let place = self.encoding().place_of(field);
        Word { bits: place.map_or(word.bits, |place| place.write(word.bits, value)), ..word }
    }

    /// Of a pair of operations, the one that this encoding describes.
    pub fn own_half(self, text: &str) -> &str {
        match text.split_once(" :: ") {
            Some((first, _)) if self.encoding().has_second_half => first,
            Some((_, second)) => second,
            None => text,
        }
    }

    pub fn mnemonic(self, sample: &Sample) -> &str {
        sqtt_decode::isa::mnemonic_of(self.own_half(&sample.text))
    }

    /// LLVM's reading of `word`, if it has no complaint.
    pub fn ask(self, word: Word) -> Option<Sample> {
        let size = self.encoding().size;
        let tail = word.tail.to_le_bytes();
        let mut bytes = [&word.bits.to_le_bytes()[..size], &tail, &tail].concat();
        let is_short = self.encoding().place_of(Field::op_sel).is_none();
        let (read, text) =
            self.llvm.read(&bytes).or_else(|| self.llvm.read_true16(&bytes, is_short))?;
        bytes.truncate(read);
        (read >= size).then_some(Sample { word, bytes, text })
    }

    /// Whether `word` is in this encoding and in no earlier one.
    pub fn owns(self, word: Word) -> bool {
        let mut earlier = self.set.opcodes()[..self.index].iter().map(|opcodes| &opcodes.0);
        let is_whole = |other: &Encoding| !other.is_prefixed() && !other.has_second_half;
        self.encoding().matches(word.bits)
            && !earlier.any(|other| other.matches(word.bits) && is_whole(other))
    }

    /// Words with `opcode`, of which one is legal if the opcode exists.
    pub fn seeds(self, opcode: u32) -> Vec<Word> {
        let blank = Word { bits: self.encoding().patterns[0], tail: 0x1234_5678_2c28_2420 };
        let blank = self.with(blank, Field::op, opcode);
        let seeds = values::seeds(self.encoding(), blank.bits);
        seeds.into_iter().map(|bits| Word { bits, ..blank }).collect()
    }

    /// A first sample of `opcode`, if LLVM knows it.
    pub fn find(self, opcode: u32) -> Option<Probe<'a>> {
        let sample =
            self.seeds(opcode).into_iter().filter(|&word| self.owns(word)).find_map(|word| {
                self.ask(word).filter(|sample| !limits::is_misprinted(self, sample, sample))
            })?;
        let encoding = self.encoding();
        let fields = encoding.fields.iter().copied().filter(|&field| field != Field::op).collect();
        Some(Probe { oracle: self, fields, samples: vec![sample] })
    }
}

impl std::fmt::Display for Sample {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for &word in self.bytes.as_chunks().0 {
            write!(f, "{:08x} ", u32::from_le_bytes(word))?;
        }
        f.write_str(&self.text)
    }
}
