//! The bytes of a file, mapped, and inflated if they are compressed.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::mapping::DiskFile;
use super::packing::{self, Packing};
use super::spool::Spool;
use super::{Bytes, names};
use crate::error::{Error, Result};
use crate::limits::{INFLATED_BYTES, INFLATION_RATIO};

/// Enough for a tar's first header.
const HEAD_BYTES: u64 = 512;

/// A file of a capture, or a part of one. It is opened only when its turn comes.
#[derive(Clone, Debug)]
pub struct Blob {
    /// The file's name in messages and manifests: relative to the capture, never absolute.
    pub name: String,
    origin: Origin,
}

/// All but a `Part` may be compressed.
#[derive(Clone, Debug)]
enum Origin {
    File(Arc<DiskFile>),
    TarMember(Bytes),
    ZipMember(Arc<Zip>, usize),
    Part(Bytes),
}

pub(super) type Zip = ZipArchive<Cursor<Bytes>>;

impl Blob {
    /// A file, plain or compressed.
    pub fn file(name: String, path: PathBuf) -> Self {
        Self { name, origin: Origin::File(DiskFile::new(path)) }
    }

    /// A file that the user named, and that goes by its last component.
    pub fn given(path: &Path) -> Self {
        let name = path.file_name().unwrap_or(path.as_os_str());
        Self::file(names::as_text(name.as_encoded_bytes()), path.to_owned())
    }

    /// All that a pipe delivers, or stdin for `-`.
    pub fn piped(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let pipe: io::Result<Box<dyn Read>> = match path == Path::new("-") {
            true => Ok(Box::new(io::stdin())),
            false => File::open(path).map(|file| Box::new(file) as _),
        };
        let folder = std::env::temp_dir();
        let mut spool = Spool::in_folder(&folder);
        let read = pipe.and_then(|pipe| io::copy(&mut pipe.take(INFLATED_BYTES), &mut spool));
        if read.map_err(Error::reading(path))? == INFLATED_BYTES {
            return Err(Error::invalid(
                &name,
                format!("it delivers over {} MiB", INFLATED_BYTES >> 20),
            ));
        }
        Ok(Self::bytes(name, spool.finish().map_err(Error::writing(&folder))?))
    }

    /// Bytes that a container has already found.
    pub fn bytes(name: String, bytes: Bytes) -> Self {
        Self { name, origin: Origin::Part(bytes) }
    }

    pub(super) fn in_tar(name: String, bytes: Bytes) -> Self {
        Self { name, origin: Origin::TarMember(bytes) }
    }

    pub(super) fn in_zip(name: String, archive: Arc<Zip>, index: usize) -> Self {
        Self { name, origin: Origin::ZipMember(archive, index) }
    }

    /// Where the file is, if it is a file of its own.
    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(file) => Some(&file.path),
            _ => None,
        }
    }

    /// Whether a container found it. That then vouches for its length.
    pub(crate) fn is_part(&self) -> bool {
        matches!(self.origin, Origin::Part(_))
    }

    /// Fails if its file changed after it was opened, so that what was read of it cannot be
    /// trusted.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        let has_changed = match &self.origin {
            Origin::File(file) => file.has_changed(),
            Origin::TarMember(bytes) | Origin::Part(bytes) => bytes.has_changed(),
            // A member is copied when it is opened, and has a checksum.
            Origin::ZipMember(..) => false,
        };
        let reason = "the file shrank or changed while it was being read; wait until it is \
            written, and try again";
        match has_changed {
            true => Err(self.invalid(reason)),
            false => Ok(()),
        }
    }

    /// All the file's bytes.
    pub fn open(&self) -> Result<Bytes> {
        let (bytes, damage) = self.salvage()?;
        damage.map_or(Ok(bytes), |reason| Err(Error::invalid(&self.name, reason)))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.parse(|text| serde_json::from_slice(text))
    }

    pub(crate) fn parse<T>(&self, parse: fn(&[u8]) -> serde_json::Result<T>) -> Result<T> {
        parse(&self.open()?.text()).map_err(|error| self.invalid(error))
    }

    /// The file's bytes as far as they can be inflated, and why the rest cannot.
    pub fn salvage(&self) -> Result<(Bytes, Option<String>)> {
        let (stored, damage) = match &self.origin {
            Origin::Part(bytes) => return Ok((bytes.clone(), None)),
            Origin::TarMember(bytes) => (bytes.clone(), None),
            Origin::File(file) => {
                let mapping = file.map().map_err(Error::reading(&file.path))?;
                let file = Arc::clone(file);
                (Bytes::watched(mapping, move || file.has_changed()), None)
            }
            Origin::ZipMember(archive, index) => {
                let mut archive = Zip::clone(archive);
                let whole = archive.central_directory_start();
                let mut member = archive.by_index(*index).map_err(|e| self.unopened_member(e))?;
                let method = member.compression();
                if !matches!(method, CompressionMethod::Stored | CompressionMethod::Deflated) {
                    return Err(self.invalid(format!(
                        "the zip archive holds it compressed with {method}; unpack the archive first"
                    )));
                }
                let packed = member.compressed_size().min(whole);
                self.inflate(&mut member, inflation_limit(packed))?
            }
        };
        if let Some(packing) = packing::unsupported(&stored) {
            return Err(self.invalid(format!("compressed with {packing}; unpack it first")));
        }
        let Some(packing) = Packing::of(&stored) else { return Ok((stored, damage)) };
        let limit = inflation_limit(stored.len() as u64);
        let (bytes, inner_damage) = self.inflate(&mut packing.unpack(Box::new(&*stored)), limit)?;
        self.check_unchanged()?;
        match damage.or(inner_damage) {
            Some(reason) if bytes.is_empty() => Err(self.invalid(reason)),
            damage => Ok((bytes, damage)),
        }
    }

    /// The file's first bytes, for telling what it is, without inflating the rest.
    pub fn head(&self) -> Result<Vec<u8>> {
        self.read_with(first_bytes)
    }

    /// Lets `read` inflate as much of it as it needs.
    pub(super) fn read_with<T>(&self, read: impl FnOnce(&mut dyn Read) -> T) -> Result<T> {
        let mut archive;
        let stored: Box<dyn Read> = match &self.origin {
            Origin::Part(bytes) => return Ok(read(&mut &**bytes)),
            Origin::TarMember(bytes) => Box::new(&**bytes),
            Origin::File(file) => Box::new(file.open().map_err(Error::reading(&file.path))?),
            Origin::ZipMember(shared, index) => {
                archive = Zip::clone(shared);
                Box::new(archive.by_index(*index).map_err(|e| self.unopened_member(e))?)
            }
        };
        Ok(read(&mut unpacked(stored)))
    }

    fn unopened_member(&self, error: ZipError) -> Error {
        self.invalid(match error {
            ZipError::UnsupportedArchive(why) => {
                format!(
                    "it cannot be read within the zip archive ({why}); unpack the archive first"
                )
            }
            other => format!("the zip archive is damaged there ({other}); copy it again"),
        })
    }

    /// What `decoder` makes of it or of a part of it, and why it stopped early if it did.
    pub(super) fn inflate(
        &self,
        decoder: &mut dyn Read,
        limit: u64,
    ) -> Result<(Bytes, Option<String>)> {
        let folder = std::env::temp_dir();
        let mut spool = Spool::in_folder(&folder);
        let mut chunk = vec![0; 1 << 16];
        let damage = loop {
            match decoder.read(&mut chunk) {
                Ok(0) => break None,
                Ok(length) if spool.len() + length as u64 > limit => {
                    return Err(self.invalid(format!(
                        "it inflates past the limit of {} MiB and {INFLATION_RATIO} times its own \
                         size; if it is genuine, unpack it first",
                        INFLATED_BYTES >> 20
                    )));
                }
                Ok(length) => spool.write_all(&chunk[..length]).map_err(Error::writing(&folder))?,
                Err(error) => {
                    break Some(format!(
                        "its compressed data is cut or damaged ({error}); copy it again"
                    ));
                }
            }
        };
        Ok((spool.finish().map_err(Error::writing(&folder))?, damage))
    }

    pub(super) fn invalid(&self, reason: impl ToString) -> Error {
        Error::invalid(&self.name, reason)
    }
}

fn first_bytes(reader: &mut dyn Read) -> Vec<u8> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    // Damage is reported when the file is opened. What could be read is enough here.
    _ = reader.take(HEAD_BYTES).read_to_end(&mut head);
    head
}

fn unpacked<'a>(mut stored: Box<dyn Read + 'a>) -> Box<dyn Read + 'a> {
    let head = first_bytes(&mut stored);
    let (packing, stored) = (Packing::of(&head), Box::new(Cursor::new(head).chain(stored)));
    match packing {
        Some(packing) => packing.unpack(stored),
        None => stored,
    }
}

/// How large `packed` bytes may become.
pub(super) fn inflation_limit(packed: u64) -> u64 {
    packed.saturating_mul(INFLATION_RATIO).max(INFLATED_BYTES)
}

/// A file's length, start and end, for a checksum that need not read all of a large file.
pub(crate) fn length_and_ends(bytes: &[u8]) -> Vec<u8> {
    const END_BYTES: usize = 64 << 10;
    let (length, end) = (bytes.len(), END_BYTES.min(bytes.len()));
    [&(length as u64).to_le_bytes()[..], &bytes[..end], &bytes[length - end..]].concat()
}
