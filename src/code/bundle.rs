//! Clang's offload bundles, which hold one code object for each GPU that a program was built for.

use object::Object;

use super::elf;
use crate::input::Bytes;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// The code objects in a file: itself, or those of a bundle or of a HIP program or library.
pub(super) fn code_objects(file: &Bytes) -> Result<Vec<Bytes>, String> {
    if file.starts_with(MAGIC) || file.starts_with(COMPRESSED_MAGIC) {
        return unbundle(file.clone());
    }
    let parsed = elf::parse(file)?;
    if elf::is_amdgpu(&parsed) {
        return Ok(vec![file.clone()]);
    }
    let section = parsed.section_by_name(".hip_fatbin").ok_or(
        "not a code object: the ELF file is not for an AMD GPU, and has no .hip_fatbin section",
    )?;
    unbundle(elf::stored(file, &section)?)
}

/// A program has one bundle for each of its source files, with zeros in between.
fn unbundle(bundles: Bytes) -> Result<Vec<Bytes>, String> {
    let mut objects = Vec::new();
    let mut end = 0;
    while let Some(zeros) = bundles[end..].iter().position(|&byte| byte != 0) {
        let Some(bundle) = bundles.part(end + zeros..bundles.len()) else { break };
        if bundle.starts_with(COMPRESSED_MAGIC) {
            return Err("the offload bundle is compressed; unpack it with `clang-offload-bundler \
                --unbundle`, or build with --no-offload-compress"
                .into());
        }
        if !bundle.starts_with(MAGIC) {
            break;
        }
        let length = read_bundle(&bundle, &mut objects);
        end += zeros + length.ok_or("the offload bundle is damaged or cut short")?;
    }
    if objects.is_empty() {
        return Err("the offload bundle holds no code object for an AMD GPU".into());
    }
    Ok(objects)
}

/// Adds the bundle's code objects to `objects`, and returns its length.
///
/// After the magic come the number of entries, and for each its offset, its size and the length
/// of its target's name as 64-bit numbers, and then that name.
fn read_bundle(bundle: &Bytes, objects: &mut Vec<Bytes>) -> Option<usize> {
    let number =
        |at: usize| usize::try_from(u64::from_le_bytes(*bundle.get(at..)?.first_chunk()?)).ok();
    let (mut at, mut end, mut total) = (MAGIC.len() + 8, 0, 0);
    for _ in 0..number(MAGIC.len())? {
        let (offset, size, name_length) = (number(at)?, number(at + 8)?, number(at + 16)?);
        at = (at + 24).checked_add(name_length).filter(|&at| at <= bundle.len())?;
        let entry = bundle.part(offset..offset.checked_add(size)?)?;
        end = end.max(offset + size);
        // Entries that overlap could make a small file stand for any amount of code.
        total = Some(total + size).filter(|&total| total <= end)?;
        // The others are the host's entry, which is empty, and bitcode.
        if entry.starts_with(elf::MAGIC) && elf::parse(&entry).map_or(true, |e| elf::is_amdgpu(&e))
        {
            objects.push(entry);
        }
    }
    Some(end.max(at))
}
