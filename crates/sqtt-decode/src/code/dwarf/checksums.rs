//! The checksums of the source files that were compiled. DWARF 5 has them in its line tables.

use gimli::Reader;

use super::sections;
use crate::bytes::Bytes;
use crate::code::{elf, file_name};

/// Each file's name, without its folders, and its MD5. Damaged debug information gives fewer.
pub fn source_checksums(bytes: &Bytes) -> Vec<(String, [u8; 16])> {
    let dwarf = elf::parse(bytes).and_then(|file| sections::load(bytes, &file));
    let Ok(Some(dwarf)) = dwarf else { return Vec::new() };
    let (mut units, mut checksums) = (dwarf.units(), Vec::new());
    while let Ok(Some(header)) = units.next() {
        let Ok(unit) = dwarf.unit(header) else { continue };
        let table = unit.line_program.as_ref().map(|program| program.header());
        let files = table.filter(|table| table.file_has_md5()).map(|table| table.file_names());
        checksums.extend(files.unwrap_or_default().iter().filter_map(|file| {
            let path = dwarf.attr_string(&unit, file.path_name()).ok()?;
            Some((file_name(&path.to_string_lossy().ok()?).to_owned(), *file.md5()))
        }));
    }
    checksums
}
