//! Tiny kernels, as the ELF files of a compiler, of Mesa and of tinygrad's assembler.

use serde_json::json;
use sqtt::Family;

use super::record;

/// The ELF address of a compiled kernel.
pub const ENTRY: u64 = 0x1100;

const RELOCATABLE: u16 = 1;
const SHARED: u16 = 3;

/// Straight code for gfx942, gfx1100 or gfx1201.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub family: Family,
    pub name: &'static str,
    /// `v` for each vector instruction, `s` for each scalar one, and `?` for a word that gfx1100
    /// executes although its manual lacks it. `s_endpgm` follows.
    pub body: &'static str,
}

/// Its name, type, flags, address, linked section and bytes.
type Section = (&'static str, u32, u64, u64, u32, Vec<u8>);

impl Kernel {
    /// The GPU's name, its `e_flags` and its `gfx_target_version`.
    pub fn gpu(self) -> (&'static str, u32, u64) {
        match self.family {
            Family::Gfx9 => ("gfx942", 0x4c, 90402),
            Family::Gfx11 => ("gfx1100", 0x41, 110000),
            _ => ("gfx1201", 0x4e, 120001),
        }
    }

    fn text(self, address: u64) -> Section {
        let end = if self.family == Family::Gfx9 { 0xbf81_0000 } else { 0xbfb0_0000 };
        let words = self.body.chars().map(|kind| match kind {
            'v' => 0x7e00_0280,
            's' => 0xbe80_0080,
            _ => 0xa4ea_6a6a,
        });
        (".text", 1, 6, address, 0, record().u32s(&Vec::from_iter(words.chain([end]))).0)
    }

    fn with_symbol(self, kind: u16, address: u64, symbol: &str, more: Vec<Section>) -> Vec<u8> {
        let text = self.text(address);
        let function = record().to(24).u32s(&[1]).u16s(&[0x12, 1]);
        let mut sections = vec![
            ("", 0, 0, 0, 0, Vec::new()),
            text.clone(),
            (".symtab", 2, 0, 0, 3, function.u64s(&[address, text.5.len() as u64]).0),
            (".strtab", 3, 0, 0, 0, format!("\0{symbol}\0").into()),
        ];
        sections.extend(more);
        let mut file = elf(sections);
        let identity = record().bytes(b"\x7fELF\x02\x01\x01\x40").to(16).u16s(&[kind, 224, 1, 0]);
        file[..24].copy_from_slice(&identity.0);
        file[48..60].copy_from_slice(&record().u32s(&[self.gpu().1]).u16s(&[64, 0, 0, 64]).0);
        file
    }

    pub fn code_object(self) -> Vec<u8> {
        self.with_symbol(SHARED, ENTRY, self.name, Vec::new())
    }

    /// Unlinked, with its code at address 0 and its pipeline's hash in a note.
    pub fn mesa_object(self, hash: u64) -> Vec<u8> {
        let metadata = json!({"amdpal.pipelines": [{".internal_pipeline_hash": [hash, hash]}]});
        let metadata = rmp_serde::to_vec(&metadata).unwrap();
        let note = record().u32s(&[7, metadata.len() as u32, 32]).bytes(b"AMDGPU\0\0");
        let note = (".note", 7, 0, 0, 0, note.bytes(metadata).aligned(4).0);
        self.with_symbol(RELOCATABLE, 0, "_amdgpu_cs_main", vec![note])
    }

    /// With no symbols, no null section, and zeros for most of its header.
    pub fn minimal_object(self, has_magic: bool) -> Vec<u8> {
        let mut file = elf(vec![self.text(0), (".rodata", 1, 2, 0x100, 0, vec![0; 64])]);
        if has_magic {
            file[..5].copy_from_slice(b"\x7fELF\x02");
        }
        file
    }
}

/// An ELF file whose header only locates the sections.
fn elf(mut sections: Vec<Section>) -> Vec<u8> {
    let names: String = sections.iter().flat_map(|section| [section.0, "\0"]).collect();
    sections.push((".shstrtab", 3, 0, 0, 0, (names + ".shstrtab\0").into()));
    let (mut file, mut table, mut name_offset) = (record().to(64), record(), 0);
    for (name, kind, flags, address, link, bytes) in &sections {
        let (offset, size) = (file.0.len() as u64, bytes.len() as u64);
        let [alignment, entry_size] = if *kind == 2 { [8, 24] } else { [4 << flags, 0] };
        table = table.u32s(&[name_offset, *kind]).u64s(&[*flags, *address, offset, size]);
        table = table.u32s(&[*link, 0]).u64s(&[alignment, entry_size]);
        file = file.bytes(bytes).aligned(8);
        name_offset += name.len() as u32 + 1;
    }
    let count = sections.len() as u16;
    let header = record().to(40).u64s(&[file.0.len() as u64]).to(60).u16s(&[count, count - 1]);
    header.bytes(&file.0[64..]).bytes(table.0).0
}
