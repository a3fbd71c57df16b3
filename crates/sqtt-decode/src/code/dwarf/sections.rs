//! The DWARF sections of an ELF file, inflated and relocated, in a form that gimli can keep.

use std::borrow::Cow;

use gimli::{Dwarf, EndianSlice, LittleEndian, ReaderOffsetId, SectionId};
use object::{CompressionFormat, Object, ObjectSection, ObjectSymbol};
use object::{RelocationFlags, RelocationTarget};

use crate::bytes::Bytes;
use crate::code::elf::{self, File};

/// The size of one debug section once inflated. 32-bit DWARF cannot address more than 4 GiB.
const LARGEST_SECTION: u64 = 2 << 30;

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

/// Variables' locations, macros and types are the bulk of the rest, and are never inflated.
const NEEDED: [SectionId; 10] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

/// `None` if `file`, whose bytes are `whole`, has no debug information.
pub(super) fn load(whole: &Bytes, file: &File<'_>) -> Result<Option<Dwarf<Section>>, String> {
    if file.section_by_name(SectionId::DebugInfo.name()).is_none() {
        return Ok(None);
    }
    let load = |id: SectionId| match file.section_by_name(id.name()) {
        Some(section) if NEEDED.contains(&id) => contents(whole, file, &section)
            .map(Section::new)
            .map_err(|reason| format!("{}: {reason}", id.name())),
        _ => Ok(Section::new(Bytes::new([]))),
    };
    Dwarf::load(load).map(Some)
}

fn contents<'a>(
    whole: &Bytes,
    file: &File<'a>,
    section: &impl ObjectSection<'a>,
) -> Result<Bytes, String> {
    let stored = section.compressed_data().map_err(|error| error.to_string())?;
    if stored.format == CompressionFormat::None && !elf::is_relocatable(file) {
        return elf::stored(whole, section);
    }
    if stored.uncompressed_size > LARGEST_SECTION {
        return Err(format!("it inflates to more than {} GiB", LARGEST_SECTION >> 30));
    }
    let mut bytes = stored.decompress().map_err(|error| error.to_string())?.into_owned();
    if elf::is_relocatable(file) {
        relocate(file, section, &mut bytes).ok_or("a relocation cannot be applied")?;
    }
    Ok(Bytes::new(bytes))
}

/// Fills in the addresses and offsets that were left for a linker.
fn relocate<'a>(file: &File<'a>, section: &impl ObjectSection<'a>, bytes: &mut [u8]) -> Option<()> {
    let bases = elf::section_bases(file);
    for (offset, relocation) in section.relocations() {
        let width = match relocation.flags() {
            RelocationFlags::Elf { r_type } if r_type.0 == R_AMDGPU_ABS64 => 8,
            RelocationFlags::Elf { r_type } if r_type.0 == R_AMDGPU_ABS32 => 4,
            _ => continue,
        };
        let RelocationTarget::Symbol(index) = relocation.target() else { continue };
        let symbol = file.symbol_by_index(index).ok()?;
        let base = symbol.section_index().map_or(Some(&0), |section| bases.get(section.0))?;
        let place = bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..width)?;
        let mut addend = relocation.addend().to_le_bytes();
        if relocation.has_implicit_addend() {
            addend[..width].copy_from_slice(place);
        }
        let value = base.wrapping_add(symbol.address()).wrapping_add(u64::from_le_bytes(addend));
        place.copy_from_slice(&value.to_le_bytes()[..width]);
    }
    Some(())
}

/// What is left to read of a section. Unlike gimli's slices it owns its bytes, so what was parsed
/// from it can be kept beside the mapping.
#[derive(Clone, Debug)]
pub(super) struct Section {
    bytes: Bytes,
    start: usize,
    end: usize,
}

impl Section {
    fn new(bytes: Bytes) -> Self {
        Self { start: 0, end: bytes.len(), bytes }
    }

    fn rest(&self) -> EndianSlice<'_, LittleEndian> {
        EndianSlice::new(&self.bytes[self.start..self.end], LittleEndian)
    }

    /// The position that lies `length` bytes on.
    fn ahead(&self, length: usize) -> gimli::Result<usize> {
        if length > self.end - self.start {
            return Err(gimli::Error::UnexpectedEof(gimli::Reader::offset_id(self)));
        }
        Ok(self.start + length)
    }
}

impl gimli::Reader for Section {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.end - self.start
    }

    fn empty(&mut self) {
        self.start = self.end;
    }

    fn truncate(&mut self, length: usize) -> gimli::Result<()> {
        self.ahead(length).map(|end| self.end = end)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.start - base.start
    }

    /// Not the address in memory, as gimli's own is: it may end up in a manifest.
    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start as u64)
    }

    fn lookup_offset_id(&self, _: ReaderOffsetId) -> Option<usize> {
        None
    }

    fn find(&self, byte: u8) -> gimli::Result<usize> {
        self.rest().find(byte).ok_or(gimli::Error::UnexpectedEof(self.offset_id()))
    }

    fn skip(&mut self, length: usize) -> gimli::Result<()> {
        self.ahead(length).map(|start| self.start = start)
    }

    fn split(&mut self, length: usize) -> gimli::Result<Self> {
        let head = Self { end: self.ahead(length)?, ..self.clone() };
        self.start = head.end;
        Ok(head)
    }

    fn to_slice(&self) -> gimli::Result<Cow<'_, [u8]>> {
        Ok(self.rest().slice().into())
    }

    fn to_string(&self) -> gimli::Result<Cow<'_, str>> {
        self.rest().to_string().map(Cow::from)
    }

    fn to_string_lossy(&self) -> gimli::Result<Cow<'_, str>> {
        Ok(self.rest().to_string_lossy())
    }

    fn read_slice(&mut self, buffer: &mut [u8]) -> gimli::Result<()> {
        let end = self.ahead(buffer.len())?;
        buffer.copy_from_slice(&self.bytes[self.start..end]);
        self.start = end;
        Ok(())
    }
}
