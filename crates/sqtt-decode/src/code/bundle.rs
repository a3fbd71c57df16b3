//! Clang's offload bundles, which hold one code object for each GPU that a program was built for.

mod compressed;

use object::{FileKind, Object, ObjectSection};

use super::elf;
use crate::bytes::Bytes;
use crate::limits::{INFLATED_BYTES, INFLATION_RATIO};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const SECTION: &str = ".hip_fatbin";
/// Windows' linkers cut a section's name to 8 characters.
const LINKED_WINDOWS_SECTION: &str = ".hip_fat";
const DAMAGED: &str = "the offload bundle is damaged or cut short";

/// The code objects in a file: the file itself, or the members of a bundle or of a HIP program or
/// library.
pub(super) fn code_objects(file: &Bytes) -> Result<Vec<Bytes>, String> {
    if file.starts_with(MAGIC) || file.starts_with(compressed::MAGIC) {
        return unbundle(file.clone());
    }
    if let Ok(FileKind::Coff | FileKind::CoffBig | FileKind::Pe64) = FileKind::parse(&**file) {
        return unbundle(windows_bundles(file)?);
    }
    let parsed = elf::parse(file)?;
    if elf::is_amdgpu(&parsed) {
        return Ok(vec![file.clone()]);
    }
    let section = parsed.section_by_name(SECTION).ok_or(
        "not a code object: the ELF file is not for an AMD GPU, and has no .hip_fatbin section",
    )?;
    unbundle(elf::stored(file, &section)?)
}

fn windows_bundles(file: &Bytes) -> Result<Bytes, String> {
    const DAMAGED: &str = "the Windows file is damaged or cut short";
    let parsed = object::File::parse(&**file).map_err(|error| format!("{DAMAGED} ({error})"))?;
    let section = [SECTION, LINKED_WINDOWS_SECTION].iter().find_map(|n| parsed.section_by_name(n));
    let section =
        section.ok_or("not a code object: the Windows file has no .hip_fatbin section")?;
    let (offset, size) = section.file_range().unwrap_or_default();
    Ok(file.part(offset as usize..(offset + size) as usize).ok_or(DAMAGED)?)
}

/// A program has one bundle for each of its source files, with zeros in between.
fn unbundle(bundles: Bytes) -> Result<Vec<Bytes>, String> {
    let mut objects = Vec::new();
    let mut allowance = INFLATED_BYTES.max(INFLATION_RATIO.saturating_mul(bundles.len() as u64));
    let mut end = 0;
    while let Some(zeros) = bundles[end..].iter().position(|&byte| byte != 0) {
        let Some(bundle) = bundles.part(end + zeros..bundles.len()) else { break };
        let length = if bundle.starts_with(compressed::MAGIC) {
            let (plain, length) = compressed::inflate(&bundle, allowance)?;
            allowance -= plain.len() as u64;
            let plain = Some(Bytes::new(plain)).filter(|plain| plain.starts_with(MAGIC));
            plain.and_then(|plain| read_bundle(&plain, &mut objects)).map(|_| length)
        } else if bundle.starts_with(MAGIC) {
            read_bundle(&bundle, &mut objects)
        } else if end == 0 {
            return Err(format!("the {SECTION} section holds no offload bundle that sqtt knows"));
        } else {
            break;
        };
        end += zeros + length.ok_or(DAMAGED)?;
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
