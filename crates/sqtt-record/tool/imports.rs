//! Redirecting the calls that the program and Python's library make to a function of libc.
//!
//! `LD_PRELOAD` could do it too, but would reach every child, and ends those that have another libc
//! or AddressSanitizer.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs::OpenOptions;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::abi::items;

const PT_DYNAMIC: u32 = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
/// The tags of each table's address and size: `DT_JMPREL` first, and then `DT_RELA`.
const RELOCATIONS: [(usize, usize); 2] = [(23, 2), (7, 8)];
/// `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`.
const IMPORTS: [u32; 2] = [6, 7];

/// The front of `dl_phdr_info`.
#[repr(C)]
struct Loaded {
    base: usize,
    path: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

#[repr(C)]
struct Segment {
    kind: u32,
    _offset: u64,
    address: usize,
    _physical_address: u64,
    size: usize,
    _rest: [u64; 2],
}

#[repr(C)]
struct Relocation {
    address: usize,
    kind: u32,
    symbol: u32,
    _addend: i64,
}

#[repr(C)]
struct Symbol {
    name: u32,
    _kind_and_section: u32,
    value: usize,
    _size: u64,
}

struct Search<'a> {
    name: &'a CStr,
    slots: Vec<usize>,
}

unsafe extern "C" {
    fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(&Loaded, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
}

/// `dlsym` still finds the function itself. Where the system forbids the change, nothing happens.
pub fn redirect(name: &CStr, replacement: usize) {
    let mut search = Search { name, slots: Vec::new() };
    // SAFETY: the loader passes `search` on to `visit`, and keeps neither.
    unsafe { dl_iterate_phdr(visit, (&raw mut search).cast()) };
    // Slots are often read-only, and this writes them without changing that.
    let Ok(memory) = OpenOptions::new().write(true).open("/proc/self/mem") else { return };
    for slot in search.slots {
        _ = memory.write_all_at(&replacement.to_ne_bytes(), slot as u64);
    }
}

/// Other libraries are left alone, since another thread may be relocating or unloading them.
unsafe extern "C" fn visit(loaded: &Loaded, _size: usize, search: *mut c_void) -> c_int {
    // SAFETY: the loader names each library, the program emptily, and passes on the search.
    unsafe {
        let path = Path::new(OsStr::from_bytes(CStr::from_ptr(loaded.path).to_bytes()));
        if path.file_name().is_none_or(|name| name.as_bytes().starts_with(b"libpython")) {
            (*search.cast::<Search<'_>>()).look_in(loaded);
        }
    }
    0
}

impl Search<'_> {
    /// # Safety
    ///
    /// The loader must have described a library that it has relocated.
    unsafe fn look_in(&mut self, loaded: &Loaded) -> Option<()> {
        // SAFETY: these are the tables that the loader itself has followed.
        unsafe {
            let segments = items(loaded.segments, loaded.segment_count.into());
            let dynamic = segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
            let first = loaded.base.wrapping_add(dynamic.address) as *const [usize; 2];
            let entries = items(first, dynamic.size / size_of::<[usize; 2]>());
            let value = |tag| entries.iter().find(|entry| entry[0] == tag).map(|entry| entry[1]);
            // glibc adds the base in place, unless the table is read-only.
            let address =
                |tag| value(tag).map(|a| if a < loaded.base { a + loaded.base } else { a });
            let (names, symbols) = (address(DT_STRTAB)?, address(DT_SYMTAB)?);
            let is_wanted = |import: &Relocation| {
                let symbol = &*(symbols as *const Symbol).add(import.symbol as usize);
                // With a value, the program's own stub is what `dlsym` finds, and would lead back.
                symbol.value == 0
                    && CStr::from_ptr((names + symbol.name as usize) as *const c_char) == self.name
            };
            for (table, size) in RELOCATIONS {
                let (Some(table), Some(size)) = (address(table), value(size)) else { continue };
                for import in items(table as *const Relocation, size / size_of::<Relocation>()) {
                    if IMPORTS.contains(&import.kind) && is_wanted(import) {
                        self.slots.push(loaded.base.wrapping_add(import.address));
                    }
                }
            }
        }
        Some(())
    }
}
