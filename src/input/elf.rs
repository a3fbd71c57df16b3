//! The little that a container must know of its code objects: where their code lies, and their
//! hash.
//!
//! tinygrad writes hand-assembled kernels as ELF files with most header fields left 0, in older
//! releases even the magic number. No strict reader takes such files, so the sections are read
//! here.

use nom::Parser;
use nom::multi::count;
use nom::number::complete::{le_u16, le_u32, le_u64};
use serde::Deserialize;

use super::{Blob, Bytes, CodeFormat, CodeInput, Load, skip};
use crate::target::Gpu;

const PROGBITS: u32 = 1;
const NOTE: u32 = 7;
const EXECUTABLE: u64 = 4;
const METADATA_NOTE: u32 = 32;
/// A code object has about twenty. More could only make many programs slow to look at.
const SEARCHED_SECTIONS: u16 = 1024;
/// The GPU's program counter has this many bits, and some drivers extend its sign.
const ADDRESS_MASK: u64 = (1 << 48) - 1;

#[derive(Clone, Copy)]
struct Section {
    kind: u32,
    flags: u64,
    address: u64,
    offset: u64,
    size: u64,
    alignment: u64,
}

/// A code object within a container.
pub(super) struct Image {
    bytes: Bytes,
    sections: Vec<Section>,
}

/// The offset of the section table, and how many sections it has.
fn section_table(bytes: &[u8]) -> Option<(u64, u16)> {
    let (_, (_, table, _, length)) = (skip(40), le_u64, skip(12), le_u16).parse(bytes).ok()?;
    Some((table, length))
}

/// The length of the ELF file that `bytes` start with, if it ends in its section table, as most do.
pub(super) fn length(bytes: &[u8]) -> Option<usize> {
    let (table, sections) = section_table(bytes)?;
    usize::try_from(table).ok()?.checked_add(usize::from(sections) * 64)
}

fn sections(bytes: &[u8]) -> Option<Vec<Section>> {
    let (table, length) = section_table(bytes)?;
    let section = (skip(4), le_u32, le_u64, le_u64, le_u64, le_u64, skip(8), le_u64, skip(8)).map(
        |(_, kind, flags, address, offset, size, _, alignment, _)| Section {
            kind,
            flags,
            address,
            offset,
            size,
            alignment,
        },
    );
    let table = bytes.get(usize::try_from(table).ok()?..)?;
    Some(count(section, length.min(SEARCHED_SECTIONS).into()).parse(table).ok()?.1)
}

impl Image {
    pub fn new(bytes: Bytes) -> Self {
        Self { sections: sections(&bytes).unwrap_or_default(), bytes }
    }

    fn code_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|s| s.kind == PROGBITS && s.flags & EXECUTABLE != 0)
    }

    /// As a file of code. `gpu` and `symbol` make up for what a minimal ELF does not say.
    pub fn input(&self, file: &Blob, id: u64, gpu: Option<Gpu>, symbol: &str) -> CodeInput {
        let is_minimal = self.bytes.get(16..20) == Some(&[0; 4]);
        let (bytes, format) = match (self.code_sections().next(), gpu) {
            (Some(text), Some(gpu)) if is_minimal => (
                self.bytes.up_to(text.offset, text.size),
                CodeFormat::MachineCode { gpu, address: text.address, symbol: symbol.into() },
            ),
            _ => (self.bytes.clone(), CodeFormat::Elf),
        };
        CodeInput { blob: Blob::bytes(file.name.clone(), bytes), format, id: Some(id) }
    }

    /// The object's place when its ELF address 0 lies at `address`.
    pub fn load(&self, id: u64, address: u64) -> Load {
        let end = self.code_sections().map(|s| s.address.saturating_add(s.size)).max();
        Load { id, address: address & ADDRESS_MASK, size: end.unwrap_or(self.bytes.len() as u64) }
    }

    /// How far tinygrad moves code that has no address: it appends such sections to the others.
    pub fn appended_code_offset(&self) -> u64 {
        let loaded = || self.sections.iter().filter(|section| section.kind == PROGBITS);
        let fixed = loaded().filter(|section| section.address != 0);
        let mut end = fixed.map(|s| s.address.saturating_add(s.size)).max().unwrap_or(0);
        for section in loaded().filter(|section| section.address == 0) {
            let start = end.checked_next_multiple_of(section.alignment).unwrap_or(end);
            if section.flags & EXECUTABLE != 0 {
                return start;
            }
            end = start.saturating_add(section.size);
        }
        0
    }

    /// The hash that Mesa and AMD's drivers put in the metadata note.
    pub fn pipeline_hash(&self) -> Option<[u64; 2]> {
        #[derive(Deserialize)]
        struct Metadata {
            #[serde(rename = "amdpal.pipelines")]
            pipelines: Vec<Pipeline>,
        }
        #[derive(Deserialize)]
        struct Pipeline {
            #[serde(rename = ".internal_pipeline_hash")]
            hash: [u64; 2],
        }

        let section = self.sections.iter().find(|section| section.kind == NOTE)?;
        let notes = self.bytes.up_to(section.offset, section.size);
        let mut rest = &*notes;
        loop {
            let (body, (name, size, kind)) = (le_u32::<_, ()>, le_u32, le_u32).parse(rest).ok()?;
            let padded = |size: u32| (size as usize).next_multiple_of(4);
            let description = body.get(padded(name)..)?;
            if kind == METADATA_NOTE {
                let mut reader = rmp_serde::Deserializer::from_read_ref(description);
                reader.set_max_depth(32);
                return Some(Metadata::deserialize(&mut reader).ok()?.pipelines.first()?.hash);
            }
            rest = description.get(padded(size)..)?;
        }
    }

    /// The hashes that tinygrad may have given it: its container pads it to a multiple of 4 bytes.
    pub fn content_hashes(&self) -> impl Iterator<Item = [u64; 2]> {
        let (body, tail) = self.bytes.split_at(self.bytes.len().saturating_sub(3));
        let mut context = md5::Context::new();
        context.consume(body);
        (0..=tail.len()).map(move |kept| {
            let mut context = context.clone();
            context.consume(&tail[..kept]);
            [u128::from_le_bytes(context.finalize().0) as u64; 2]
        })
    }
}
