//! The bytes of a file, mapped, and inflated if they are gzipped.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use memmap2::Mmap;
use zip::ZipArchive;

use super::names;
use super::spool::Spool;
use crate::error::{Error, Result};
use crate::limits::{INFLATED_BYTES, INFLATION_RATIO};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b, 0x08];
/// Enough for a tar's first header.
const HEAD_BYTES: u64 = 512;

/// Shared, immutable bytes: a mapping, a buffer, or a part of either.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    /// Takes over a buffer.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Arc::new(owner) }
    }

    /// Maps a file that nothing writes to any more.
    #[allow(unsafe_code)]
    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is only read, as plain bytes. Truncating the file meanwhile raises
        // SIGBUS, which no mapping can prevent; the docs say to read finished captures.
        Ok(Self::new(unsafe { Mmap::map(file) }?))
    }

    /// A part that shares their memory, if they reach that far.
    pub fn part(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        let range = self.range.start + range.start..self.range.start + range.end;
        Some(Self { owner: Arc::clone(&self.owner), range })
    }

    /// As much of `length` bytes from `offset` as there is.
    pub(super) fn up_to(&self, offset: u64, length: u64) -> Self {
        let clamp = |position: u64| self.range.start + position.min(self.len() as u64) as usize;
        let range = clamp(offset)..clamp(offset.saturating_add(length));
        Self { owner: Arc::clone(&self.owner), range }
    }

    /// As text in UTF-8, however an editor saved it.
    pub fn text(&self) -> Cow<'_, [u8]> {
        super::text::as_utf8(self)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.range.len())
    }
}

/// A file of a capture, or a part of one. It is opened only when its turn comes.
#[derive(Clone, Debug)]
pub struct Blob {
    /// Its name in messages and manifests: relative to the capture, never absolute.
    pub name: String,
    origin: Origin,
}

/// All but a `Part` may be gzipped.
#[derive(Clone, Debug)]
enum Origin {
    File(PathBuf),
    TarMember(Bytes),
    ZipMember(Arc<Zip>, usize),
    Part(Bytes),
}

pub(super) type Zip = ZipArchive<Cursor<Bytes>>;

impl Blob {
    /// A file, plain or gzipped.
    pub fn file(name: String, path: PathBuf) -> Self {
        Self { name, origin: Origin::File(path) }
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
        let mut bytes = Vec::new();
        let read = pipe.and_then(|pipe| pipe.take(INFLATED_BYTES).read_to_end(&mut bytes));
        if read.map_err(Error::reading(path))? as u64 == INFLATED_BYTES {
            return Err(Error::invalid(
                &name,
                format!("it delivers over {} MiB", INFLATED_BYTES >> 20),
            ));
        }
        Ok(Self::bytes(name, Bytes::new(bytes)))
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

    /// Where it is, if it is a file of its own.
    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path) => Some(path),
            _ => None,
        }
    }

    /// Whether a container found it. That then vouches for its length.
    pub(crate) fn is_part(&self) -> bool {
        matches!(self.origin, Origin::Part(_))
    }

    /// All its bytes.
    pub fn open(&self) -> Result<Bytes> {
        let (bytes, damage) = self.salvage()?;
        damage.map_or(Ok(bytes), |reason| Err(Error::invalid(&self.name, reason)))
    }

    /// Its bytes as far as they can be inflated, and why the rest cannot.
    pub fn salvage(&self) -> Result<(Bytes, Option<String>)> {
        let (stored, damage) = match &self.origin {
            Origin::Part(bytes) => return Ok((bytes.clone(), None)),
            Origin::TarMember(bytes) => (bytes.clone(), None),
            Origin::File(path) => {
                let mapped = open_regular(path).and_then(|file| Bytes::map(&file));
                (mapped.map_err(Error::reading(path))?, None)
            }
            Origin::ZipMember(archive, index) => {
                let mut archive = Zip::clone(archive);
                let whole = archive.central_directory_start();
                let member = archive.by_index(*index).map_err(|error| self.invalid(error))?;
                let packed = member.compressed_size().min(whole);
                self.inflate(member, inflation_limit(packed))?
            }
        };
        if !stored.starts_with(GZIP_MAGIC) {
            return Ok((stored, damage));
        }
        let limit = inflation_limit(stored.len() as u64);
        let (bytes, gzip_damage) = self.inflate(MultiGzDecoder::new(&*stored), limit)?;
        Ok((bytes, damage.or(gzip_damage)))
    }

    /// Its first bytes, for telling what it is, without inflating the rest.
    pub fn head(&self) -> Result<Vec<u8>> {
        match &self.origin {
            Origin::Part(bytes) => Ok(bytes.up_to(0, HEAD_BYTES).to_vec()),
            Origin::TarMember(bytes) => Ok(head_of(&**bytes)),
            Origin::File(path) => Ok(head_of(open_regular(path).map_err(Error::reading(path))?)),
            Origin::ZipMember(archive, index) => {
                Zip::clone(archive).by_index(*index).map(head_of).map_err(|e| self.invalid(e))
            }
        }
    }

    /// What `decoder` makes of it or of a part of it, and why it stopped early if it did.
    pub(super) fn inflate(
        &self,
        mut decoder: impl Read,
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

fn open_regular(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for its writer, and a device may never end.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}

fn head_of(mut stored: impl Read) -> Vec<u8> {
    let first_bytes = |reader: &mut dyn Read| {
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        // Damage is reported when the file is opened. What could be read is enough here.
        _ = reader.take(HEAD_BYTES).read_to_end(&mut head);
        head
    };
    let head = first_bytes(&mut stored);
    match head.starts_with(GZIP_MAGIC) {
        true => first_bytes(&mut MultiGzDecoder::new(head.chain(stored))),
        false => head,
    }
}

/// How large `packed` bytes may become.
pub(super) fn inflation_limit(packed: u64) -> u64 {
    packed.saturating_mul(INFLATION_RATIO).max(INFLATED_BYTES)
}
