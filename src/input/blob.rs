//! The bytes of a file, mapped, and inflated if they are gzipped.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use memmap2::Mmap;

use super::spool::Spool;
use crate::error::{Error, Result};
use crate::limits::INFLATED_BYTES;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b, 0x08];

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

    /// Without the byte order mark that Windows editors put in front of text.
    pub fn without_bom(&self) -> &[u8] {
        self.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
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

#[derive(Clone, Debug)]
enum Origin {
    File(PathBuf),
    Bytes(Bytes),
}

impl Blob {
    /// A file, plain or gzipped.
    pub fn file(name: String, path: PathBuf) -> Self {
        Self { name, origin: Origin::File(path) }
    }

    /// A file that the user named, and that goes by its last component.
    pub fn given(path: &Path) -> Self {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Self::file(name.into_owned(), path.to_owned())
    }

    /// Bytes that a container has already found.
    pub fn bytes(name: String, bytes: Bytes) -> Self {
        Self { name, origin: Origin::Bytes(bytes) }
    }

    /// All its bytes.
    pub fn open(&self) -> Result<Bytes> {
        let (bytes, damage) = self.salvage()?;
        damage.map_or(Ok(bytes), |reason| Err(Error::invalid(&self.name, reason)))
    }

    /// Its bytes as far as they can be inflated, and why the rest cannot.
    pub fn salvage(&self) -> Result<(Bytes, Option<String>)> {
        match &self.origin {
            Origin::Bytes(bytes) => Ok((bytes.clone(), None)),
            Origin::File(path) => {
                let bytes = read(path).map_err(Error::reading(path))?;
                if !bytes.starts_with(GZIP_MAGIC) {
                    return Ok((bytes, None));
                }
                inflate(&bytes).map_err(Error::writing(&std::env::temp_dir()))
            }
        }
    }

    /// Its first bytes, for telling what it is, without inflating the rest.
    pub fn head(&self) -> Result<Vec<u8>> {
        const LENGTH: usize = 64;
        let (bytes, may_be_gzipped) = match &self.origin {
            Origin::Bytes(bytes) => (bytes.clone(), false),
            Origin::File(path) => (read(path).map_err(Error::reading(path))?, true),
        };
        if !(may_be_gzipped && bytes.starts_with(GZIP_MAGIC)) {
            return Ok(bytes[..bytes.len().min(LENGTH)].to_vec());
        }
        let mut head = Vec::new();
        // Damage is reported when the file is opened. What could be read is enough here.
        _ = MultiGzDecoder::new(&*bytes).take(LENGTH as u64).read_to_end(&mut head);
        Ok(head)
    }
}

fn read(path: &Path) -> io::Result<Bytes> {
    // Opening a pipe would wait for its writer, and a device may never end.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Bytes::map(&File::open(path)?)
}

fn inflate(gzipped: &[u8]) -> io::Result<(Bytes, Option<String>)> {
    let mut decoder = MultiGzDecoder::new(gzipped);
    let mut spool = Spool::in_folder(&std::env::temp_dir());
    let mut chunk = vec![0; 1 << 16];
    let damage = loop {
        match decoder.read(&mut chunk) {
            Ok(0) => break None,
            Ok(_) if spool.len() >= INFLATED_BYTES => {
                break Some(format!("it inflates to more than {} GiB", INFLATED_BYTES >> 30));
            }
            Ok(length) => io::Write::write_all(&mut spool, &chunk[..length])?,
            Err(error) => break Some(format!("the gzip stream is damaged: {error}")),
        }
    };
    Ok((spool.finish()?, damage))
}
