//! The code objects that ROCr has loaded, and their files.
//!
//! The loader keeps only the address of a file, which the program may have freed since. So memory
//! is read through the kernel, where a bad address is an error, and is then compared with the code
//! that was loaded.

use std::ffi::c_void;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment};

use super::abi::{self, Handle, Loader, Status};
use super::agent::Agent;
use super::error::Result;
use super::runtime::{call, for_each};
use super::uri::parse_file_uri;

const OWN_MEMORY: &str = "/proc/self/mem";
/// A new code object can reuse every address of an old one, so this much of each is compared.
const FINGERPRINT_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    pub uri: String,
    pub load_base: u64,
    pub load_size: u64,
    /// The GPU address of ELF address 0.
    pub load_delta: u64,
    file_address: u64,
    file_size: u64,
    /// Where the loader keeps the host's copy of what it loaded.
    image_address: u64,
    fingerprint: u64,
}

impl CodeObject {
    /// The code objects that are loaded on `agent` now.
    pub fn all(agent: &Agent) -> Result<Vec<Self>> {
        unsafe extern "C" fn keep(_: Handle, object: Handle, objects: *mut c_void) -> Status {
            // SAFETY: this is the vector below.
            unsafe { (*objects.cast::<Vec<Handle>>()).push(object) };
            abi::SUCCESS
        }
        let (runtime, mut found) = (agent.runtime, Vec::new());
        // SAFETY: that is the extension's table. The loader holds its lock while it iterates over
        // executables, so none is destroyed while its code objects are being described.
        unsafe {
            let loader: Loader = runtime.extension(abi::EXTENSION_LOADER)?;
            for_each(
                |visit, data| call!(runtime, loader => iterate_executables(visit, data)),
                |executable| {
                    let mut objects = Vec::<Handle>::new();
                    let data = (&raw mut objects).cast();
                    let listed =
                        call!(runtime, loader => iterate_code_objects(executable, keep, data));
                    found.extend(listed.err().map(Err));
                    found.extend(
                        objects.into_iter().map(|object| Self::describe(agent, &loader, object)),
                    );
                },
            )?;
            let mut all =
                found.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
            for object in &mut all {
                // This takes the loader's lock too, and only looks the address up.
                (loader.query_host_address)(object.load_base, &mut object.image_address);
                let mut hasher = DefaultHasher::new();
                hasher.write(
                    &object.image(0, object.load_size.min(FINGERPRINT_BYTES)).unwrap_or_default(),
                );
                object.fingerprint = hasher.finish();
            }
            Ok(all)
        }
    }

    /// # Safety
    /// `object` is a loaded code object.
    unsafe fn describe(agent: &Agent, loader: &Loader, object: Handle) -> Result<Option<Self>> {
        let (runtime, get) = (agent.runtime, loader.code_object_get_info);
        // SAFETY: each attribute is read as its documented type.
        unsafe {
            let number = |attribute| runtime.info::<u64>(get, object, attribute);
            if runtime.info::<u32>(get, object, abi::CODE_KIND)? != abi::KIND_AGENT
                || number(abi::CODE_AGENT)? != agent.handle()
            {
                return Ok(None);
            }
            let length = runtime.info::<u32>(get, object, abi::CODE_URI_LENGTH)? as usize;
            let mut uri = vec![0_u8; length + 1];
            call!(runtime, loader => code_object_get_info(object, abi::CODE_URI, uri.as_mut_ptr().cast()))?;
            Ok(Some(Self {
                uri: String::from_utf8_lossy(&uri[..length]).into(),
                load_base: number(abi::CODE_LOAD_BASE)?,
                load_size: number(abi::CODE_LOAD_SIZE)?,
                load_delta: number(abi::CODE_LOAD_DELTA)?,
                file_address: number(abi::CODE_BASE)?,
                file_size: number(abi::CODE_SIZE)?,
                image_address: 0,
                fingerprint: 0,
            }))
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.holds(other.load_base) || other.holds(self.load_base)
    }

    pub fn holds(&self, address: u64) -> bool {
        address.checked_sub(self.load_base).is_some_and(|offset| offset < self.load_size)
    }

    /// The code object's ELF file, unless that is gone both from memory and from the disk.
    pub fn file(&self) -> Option<Vec<u8>> {
        let from = |path: &Path, offset| {
            read_at(path, offset, self.file_size).filter(|file| self.was_loaded_from(file))
        };
        from(OWN_MEMORY.as_ref(), self.file_address).or_else(|| {
            let (path, offset, _) = parse_file_uri(&self.uri)?;
            from(&path, offset)
        })
    }

    /// Compares the segments that the loader does not relocate.
    fn was_loaded_from(&self, file: &[u8]) -> bool {
        let Ok(elf) = ElfFile64::<Endianness>::parse(file) else { return false };
        let mut segments = elf.segments().filter(|segment| !segment.permissions().writable());
        segments.all(|segment| {
            let offset =
                self.load_delta.wrapping_add(segment.address()).wrapping_sub(self.load_base);
            segment.data().is_ok_and(|bytes| {
                self.image_address == 0
                    || self.image(offset, bytes.len() as u64).is_some_and(|image| image == bytes)
            })
        })
    }

    fn image(&self, offset: u64, size: u64) -> Option<Vec<u8>> {
        read_at(OWN_MEMORY.as_ref(), self.image_address.checked_add(offset)?, size)
    }
}

fn read_at(path: &Path, offset: u64, size: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size as usize];
    File::open(path).ok()?.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}
