//! A code object that is at hand as bytes: an ELF file, or one function's bare instructions.

use std::collections::HashMap;
use std::sync::OnceLock;

use object::{Object, ObjectSection};

use super::dwarf::DebugInfo;
use super::elf::{self, Machine};
use super::layout::{Extent, Layout, Mark, MarkKind, Text, is_padding};
use super::metadata::{self, KernelMetadata};
use super::{CodeObject, Function, Instruction, Label, Source, Symbol};
use crate::bytes::Bytes;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::isa::builtin::VgprBanks;
use crate::isa::{Class, Decoded, Decoder, DecoderFor};
use crate::target::{Family, Gpu};

/// Only the symbols are read at first. Everything else waits until it is asked for.
#[derive(Debug)]
pub struct Binary {
    /// The name of the object's file, for diagnostics.
    file: String,
    /// The whole ELF file, if it is one.
    elf: Option<Bytes>,
    machine: Machine,
    layout: Layout,
    funcmap: Option<String>,
    decoder_for: DecoderFor,
    decoder: OnceLock<Result<Decoder, String>>,
    kernels: OnceLock<HashMap<String, KernelMetadata>>,
    debug_info: OnceLock<Result<Option<DebugInfo>, String>>,
}

impl Binary {
    fn new(file: &str, machine: Machine, layout: Layout, decoder_for: DecoderFor) -> Self {
        Self {
            file: file.into(),
            elf: None,
            machine,
            layout,
            funcmap: None,
            decoder_for,
            decoder: OnceLock::new(),
            kernels: OnceLock::new(),
            debug_info: OnceLock::new(),
        }
    }

    /// Every code object in `bytes`: the file itself, or the objects that it bundles.
    pub fn all_in(file: &str, bytes: &Bytes, decoder_for: DecoderFor) -> Result<Vec<Self>, String> {
        let objects = super::bundle::code_objects(bytes)?;
        objects.iter().map(|object| Self::from_elf(file, object, decoder_for)).collect()
    }

    fn from_elf(file: &str, bytes: &Bytes, decoder_for: DecoderFor) -> Result<Self, String> {
        let parsed = elf::parse(bytes)?;
        let machine = match Machine::of(&parsed) {
            unknown @ Machine::Unknown(_) => {
                metadata::noted_gpu(&parsed).map_or(unknown, Machine::Exactly)
            }
            known => known,
        };
        let funcmap = parsed.section_by_name(".sqtt_funcmap").and_then(|s| s.data().ok());
        Ok(Self {
            elf: Some(bytes.clone()),
            funcmap: funcmap.map(|text| String::from_utf8_lossy(text).into_owned()),
            ..Self::new(file, machine, elf::layout(bytes, &parsed)?, decoder_for)
        })
    }

    /// The function `symbol`, whose instructions are `bytes` and start at `address`.
    pub fn from_machine_code(
        file: &str,
        bytes: Bytes,
        (gpu, address, symbol): (Gpu, u64, &str),
        decoder_for: DecoderFor,
    ) -> Result<Self, String> {
        let mark = Mark { name: symbol.as_bytes(), address, size: 0, kind: MarkKind::Kernel };
        let layout = Layout::new(vec![Text::new(address, bytes)?], vec![mark]);
        Ok(Self::new(file, Machine::Exactly(gpu), layout, decoder_for))
    }

    /// Leaves the debug information unread, for a caller that shows no source lines.
    pub fn without_sources(self) -> Self {
        Self { debug_info: Ok(None).into(), ..self }
    }

    /// The GPU whose instructions it holds, even if it also runs on others.
    pub fn instruction_set(&self) -> Option<Gpu> {
        self.machine.instruction_set()
    }

    /// The first address of every function, and of all code that belongs to none.
    pub fn function_starts(&self) -> Vec<u64> {
        self.layout.starts()
    }

    /// The bytes of the function that holds `address`.
    pub fn machine_code(&self, address: u64) -> Option<&[u8]> {
        Some(self.layout.extent_at(address)?.bytes)
    }

    /// Decodes the whole function that holds `address`, whatever GPU it is for.
    pub fn decode(&self, address: u64) -> Option<Function> {
        let (extent, decoder) = (self.layout.extent_at(address)?, self.decoder().ok()?);
        let mut instructions = decode(&extent, decoder);
        let problems = [unknown_words(&extent, &instructions), self.add_sources(&mut instructions)];
        Some(Function {
            symbol: extent.symbol.map(|symbol| symbol.name.clone()),
            instructions,
            diagnostics: problems.into_iter().flatten().map(|d| d.in_file(&self.file)).collect(),
        })
    }

    fn decoder(&self) -> Result<&Decoder, &String> {
        let new = || match self.machine {
            Machine::Exactly(gpu) | Machine::Generic(gpu) => (self.decoder_for)(gpu),
            Machine::Unknown(number) => Err(format!(
                "it is for a GPU that this version of sqtt does not know (ELF machine {number:#04x})"
            )),
        };
        self.decoder.get_or_init(new).as_ref()
    }

    fn add_sources(&self, instructions: &mut [Instruction]) -> Option<Diagnostic> {
        let bytes = self.elf.as_ref()?;
        let reason = match self.debug_info.get_or_init(|| DebugInfo::read(bytes)) {
            Ok(debug_info) => debug_info.as_ref()?.add_sources(instructions).err()?,
            Err(reason) => reason.clone(),
        };
        let message = format!(
            "source lines are missing, because the debug information cannot be read ({reason})"
        );
        Some(Diagnostic::new(Code::BadDebugInfo, message))
    }

    fn is_for(&self, family: Family) -> bool {
        self.instruction_set().is_none_or(|gpu| gpu.family() == Some(family))
    }
}

fn decode(extent: &Extent<'_>, decoder: &Decoder) -> Vec<Instruction> {
    let mut instructions = Vec::new();
    let (mut offset, mut banks) = (0, VgprBanks::default());
    // Where the padding at the end begins, so that no word is looked at twice.
    let padded_from =
        4 * extent.bytes.chunks(4).rposition(|word| !is_padding(word)).map_or(0, |w| w + 1);
    while offset < extent.bytes.len() {
        let bytes = &extent.bytes[offset..];
        let decoded = decoder.decode_in(bytes, banks);
        banks = banks.after(&decoded, bytes);
        let Decoded { size, facts, text } = decoded;
        let (address, ends) = (extent.address + offset as u64, !facts.falls_through);
        instructions.push(Instruction { address, size, facts, text, source: Source::default() });
        offset += size as usize;
        if extent.open_ended && ends && offset >= padded_from {
            break;
        }
    }
    instructions
}

fn unknown_words(extent: &Extent<'_>, instructions: &[Instruction]) -> Option<Diagnostic> {
    let mut unknown = instructions.iter().filter(|i| i.facts.class == Class::Undecodable);
    let first = unknown.next()?;
    let name = extent.symbol.map_or("code without a symbol".into(), |s| super::short_name(&s.name));
    let message = format!(
        "{name} has {} that cannot be decoded, the first at {:#x} ({})",
        counted(1 + unknown.count() as u64, "word"),
        first.address,
        first.text
    );
    Some(Diagnostic::new(Code::UnknownInstruction, message))
}

impl CodeObject for Binary {
    fn gpu(&self) -> Option<Gpu> {
        self.instruction_set().filter(|&gpu| self.machine == Machine::Exactly(gpu))
    }

    fn elf(&self) -> Option<&Bytes> {
        self.elf.as_ref()
    }

    fn symbols(&self) -> &[Symbol] {
        &self.layout.symbols
    }

    fn labels(&self) -> &[Label] {
        &self.layout.labels
    }

    fn holds(&self, family: Family, address: u64) -> bool {
        self.is_for(family) && self.layout.extent_at(address).is_some() && self.decoder().is_ok()
    }

    fn function_at(&self, family: Family, address: u64) -> Option<Function> {
        self.is_for(family).then(|| self.decode(address))?
    }

    fn disassembler(&self) -> Result<&str, Diagnostic> {
        let unknown = |reason| Diagnostic::new(Code::UnknownGpu, reason).in_file(&self.file);
        self.decoder().map(Decoder::name).map_err(unknown)
    }

    fn funcmap(&self) -> Option<&str> {
        self.funcmap.as_deref()
    }

    fn kernel_metadata(&self, symbol: &str) -> Option<KernelMetadata> {
        let bytes = self.elf.as_ref()?;
        let read = || match elf::parse(bytes) {
            Ok(file) => metadata::read_kernels(&file, self.instruction_set()),
            Err(_) => HashMap::new(),
        };
        self.kernels.get_or_init(read).get(symbol).copied()
    }
}
