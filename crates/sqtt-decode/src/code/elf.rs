//! What an ELF code object says about its code: the GPU, the sections and the symbols.

use std::collections::HashSet;

use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SectionKind, elf};

use super::layout::{Layout, Mark, MarkKind, Text};
use crate::bytes::Bytes;
use crate::target::Gpu;

pub(super) type File<'a> = ElfFile64<'a, LE>;

pub(super) const MAGIC: &[u8] = b"\x7fELF";

/// Linkers let names share their endings. Without a bound on how often bytes are used, a small file
/// could stand for any amount of names and code.
const MOST_SHARING: u64 = 8;

/// What the low byte of `e_flags` stands for. `*` marks a generic target, which runs on several
/// GPUs and is decoded as the one named.
const MACHINES: &str = "20 gfx600,21 gfx601,22 gfx700,23 gfx701,24 gfx702,25 gfx703,26 gfx704,\
    28 gfx801,29 gfx802,2a gfx803,2b gfx810,2c gfx900,2d gfx902,2e gfx904,2f gfx906,30 gfx908,\
    31 gfx909,32 gfx90c,33 gfx1010,34 gfx1011,35 gfx1012,36 gfx1030,37 gfx1031,38 gfx1032,\
    39 gfx1033,3a gfx602,3b gfx705,3c gfx805,3d gfx1035,3e gfx1034,3f gfx90a,40 gfx940,41 gfx1100,\
    42 gfx1013,43 gfx1150,44 gfx1103,45 gfx1036,46 gfx1101,47 gfx1102,48 gfx1200,49 gfx1250,\
    4a gfx1151,4b gfx941,4c gfx942,4e gfx1201,4f gfx950,51 gfx900*,52 gfx1010*,53 gfx1030*,\
    54 gfx1100*,55 gfx1152,58 gfx1153,59 gfx1200*,5a gfx1251,5f gfx942*";

const GRAPHICS_ABI: u8 = 65;
/// Mesa names one of these for every GPU of the same series.
const MESA_SERIES: [&str; 6] = ["gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1150", "gfx1200"];

/// What a code object was compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Machine {
    Exactly(Gpu),
    /// Several GPUs, of which this one has every instruction that the object may use.
    Generic(Gpu),
    /// A number in `e_flags` that is newer than our list.
    Unknown(u8),
}

impl Machine {
    pub fn of(file: &File<'_>) -> Self {
        let number = file.elf_header().e_flags(LE).0 as u8;
        let is_mesas = is_relocatable(file) && file.elf_header().e_ident().os_abi.0 == GRAPHICS_ABI;
        let prefix = format!("{number:02x} ");
        let known = MACHINES.split(',').find_map(|row| {
            let name = row.strip_prefix(&prefix)?;
            let gpu = name.trim_end_matches('*').parse().ok()?;
            let is_generic = name.ends_with('*') || is_mesas && MESA_SERIES.contains(&name);
            Some(if is_generic { Self::Generic(gpu) } else { Self::Exactly(gpu) })
        });
        known.unwrap_or(Self::Unknown(number))
    }

    /// The GPU whose instructions it holds.
    pub fn instruction_set(self) -> Option<Gpu> {
        match self {
            Self::Exactly(gpu) | Self::Generic(gpu) => Some(gpu),
            Self::Unknown(_) => None,
        }
    }
}

/// Reads the headers of an ELF file for any machine.
pub(super) fn parse(bytes: &[u8]) -> Result<File<'_>, String> {
    if bytes.is_empty() {
        return Err("the file is empty".into());
    }
    if !bytes.starts_with(MAGIC) {
        return Err("not a code object: it is neither an ELF file nor an offload bundle".into());
    }
    if bytes.get(4..6).is_some_and(|class_and_order| class_and_order != [2, 1]) {
        return Err("not a code object: the ELF file is not 64-bit little-endian".into());
    }
    File::parse(bytes).map_err(damaged)
}

pub(super) fn is_amdgpu(file: &File<'_>) -> bool {
    file.elf_header().e_machine(LE) == elf::EM_AMDGPU
}

pub(super) fn is_relocatable(file: &File<'_>) -> bool {
    file.elf_header().e_type(LE) == elf::ET_REL
}

fn damaged(error: object::Error) -> String {
    format!("the ELF file is damaged or cut short ({error})")
}

/// The bytes of a section as they are stored, sharing the memory of the `whole` file.
pub(super) fn stored<'a>(whole: &Bytes, section: &impl ObjectSection<'a>) -> Result<Bytes, String> {
    let (offset, size) = section.file_range().unwrap_or_default();
    let range = || Some(usize::try_from(offset).ok()?..offset.checked_add(size)?.try_into().ok()?);
    range().and_then(|range| whole.part(range)).ok_or_else(|| {
        let name = section.name().unwrap_or("without a name");
        format!("the ELF file is damaged or cut short (section {name} lies outside it)")
    })
}

/// What to add to a symbol's value to get its address, for each section.
///
/// Symbols of an object that was never linked count from their own section. Its code sections are
/// laid out one after the other from address 0, so that Mesa's addresses are offsets into `.text`.
pub(super) fn section_bases(file: &File<'_>) -> Vec<u64> {
    let mut bases = vec![0; file.elf_section_table().len()];
    let mut end = 0u64;
    for section in file.sections().filter(|s| is_relocatable(file) && s.kind() == SectionKind::Text)
    {
        let start = end.checked_next_multiple_of(section.align()).unwrap_or(end);
        bases[section.index().0] = start;
        end = start.saturating_add(section.size());
    }
    bases
}

/// Finds the code of `file`, whose bytes are `whole`, and divides it into functions.
pub(super) fn layout(whole: &Bytes, file: &File<'_>) -> Result<Layout, String> {
    if file.elf_section_table().is_empty() {
        return Err("the ELF file has no section headers, so its code cannot be found".into());
    }
    let bases = section_bases(file);
    let mut is_text = vec![false; bases.len()];
    let mut texts = Vec::new();
    for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
        let index = section.index().0;
        let address = if is_relocatable(file) {
            bases[index]
        } else {
            section.elf_section_header().sh_addr(LE)
        };
        is_text[index] = true;
        texts.push(Text::new(address, stored(whole, &section)?)?);
    }

    // A stripped object still has its kernels among the dynamic symbols.
    let symbols = || file.symbols().chain(file.dynamic_symbols());
    let names = symbols().map(|symbol| symbol.name_bytes().map_or(0, |name| name.len() as u64));
    let sections = file.sections().filter(|s| s.kind() == SectionKind::Text).map(|s| s.size());
    let room = MOST_SHARING * whole.len() as u64;
    if names.chain(sections).try_fold(room, u64::checked_sub).is_none() {
        return Err("the ELF file is damaged (its symbols' names or its sections overlap)".into());
    }
    let kernels: HashSet<&[u8]> =
        symbols().filter_map(|symbol| symbol.name_bytes().ok()?.strip_suffix(b".kd")).collect();
    let marks = symbols().filter_map(|symbol| {
        let section = symbol.section_index().filter(|index| is_text.get(index.0) == Some(&true))?;
        let name = symbol.name_bytes().ok().filter(|name| !name.is_empty())?;
        let kind = match symbol.elf_symbol().st_type() {
            elf::STT_FUNC | elf::STT_NOTYPE if kernels.contains(name) => MarkKind::Kernel,
            elf::STT_FUNC => MarkKind::Function,
            elf::STT_NOTYPE => MarkKind::Label,
            _ => return None,
        };
        let address = bases[section.0].checked_add(symbol.address())?;
        Some(Mark { name, address, size: symbol.size(), kind })
    });
    Ok(Layout::new(texts, marks.collect()))
}
