//! The page's data: named zlib streams, which the page holds in base64.
//!
//! Nothing from a capture reaches the page in another way, so none of it can be taken for markup.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::Serialize;

use crate::input::{Bytes, Spool};

/// Higher levels take twice the time for a tenth of the size.
const LEVEL: Compression = Compression::new(4);

/// LEB128 numbers, as the page's `Numbers` reads them.
#[derive(Clone, Debug, Default)]
pub(super) struct Numbers(pub Vec<u8>);

impl Numbers {
    #[inline]
    pub fn push(&mut self, mut value: u64) {
        while value > 127 {
            self.0.push(value as u8 | 128);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    /// The sign goes into the lowest bit.
    #[inline]
    pub fn push_signed(&mut self, value: i64) {
        self.push((value << 1 ^ value >> 63) as u64);
    }
}

/// Compressors that wait for their next stream. glibc seldom reuses the 400 KB of a freed one, which
/// are aligned, so a page of many dispatches would grow by that much for each.
static IDLE_ENCODERS: Mutex<Vec<ZlibEncoder<Vec<u8>>>> = Mutex::new(Vec::new());

fn idle_encoders() -> MutexGuard<'static, Vec<ZlibEncoder<Vec<u8>>>> {
    IDLE_ENCODERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Compresses into memory, which cannot fail.
#[derive(Debug)]
pub(super) struct Packer(ZlibEncoder<Vec<u8>>);

impl Packer {
    pub fn new() -> Self {
        static EMPTY_WINDOW: [u8; 1 << 16] = [0; 1 << 16];
        let idle = idle_encoders().pop();
        let mut encoder = idle.unwrap_or_else(|| ZlibEncoder::new(Vec::new(), LEVEL));
        // zlib looks past the end of its input, so an earlier stream could change this one's bytes.
        _ = encoder.write_all(&EMPTY_WINDOW);
        _ = encoder.reset(Vec::new());
        Self(encoder)
    }

    fn finish(mut self) -> Vec<u8> {
        let packed = self.0.reset(Vec::new()).unwrap_or_default();
        idle_encoders().push(self.0);
        packed
    }

    pub fn of(bytes: &[u8]) -> Self {
        let mut packer = Self::new();
        packer.add(bytes);
        packer
    }

    pub fn add(&mut self, bytes: &[u8]) {
        _ = self.0.write_all(bytes);
    }

    /// Lets what follows have codes of its own, which suits a column of other numbers.
    pub fn end_column(&mut self) {
        _ = self.0.flush();
    }
}

/// A stream in a [`BlobStore`].
#[derive(Clone, Debug)]
pub(super) struct Stored {
    name: String,
    range: Range<usize>,
}

impl Stored {
    pub fn packed<'a>(&self, store: &'a [u8]) -> &'a [u8] {
        &store[self.range.clone()]
    }

    fn opening_tag(&self) -> String {
        format!("<script type=\"text/plain\" id=\"blob-{}\">", self.name)
    }

    /// What it adds to the page.
    pub fn page_bytes(&self) -> u64 {
        (self.opening_tag().len() + self.range.len().div_ceil(3) * 4 + CLOSING_TAG.len()) as u64
    }

    /// `store` is what [`BlobStore::finish`] returned.
    pub fn write(&self, store: &[u8], page: &mut impl Write) -> io::Result<()> {
        let text = STANDARD.encode(&store[self.range.clone()]);
        write!(page, "{}{text}{CLOSING_TAG}", self.opening_tag())
    }
}

const CLOSING_TAG: &str = "</script>\n";

/// Takes streams from any thread, in bounded memory. A failure is reported at the end.
#[derive(Debug)]
pub(super) struct BlobStore(Mutex<io::Result<Spool>>);

impl BlobStore {
    pub fn in_folder(folder: &Path) -> Self {
        Self(Mutex::new(Ok(Spool::in_folder(folder))))
    }

    pub fn put(&self, name: String, packer: Packer) -> Stored {
        let packed = packer.finish();
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = state.as_ref().map_or(0, Spool::len) as usize;
        if let Ok(Err(error)) = state.as_mut().map(|spool| spool.write_all(&packed)) {
            *state = Err(error);
        }
        Stored { name, range: start..start + packed.len() }
    }

    pub fn put_json(&self, name: String, value: &impl Serialize) -> Stored {
        self.put(name, Packer::of(&serde_json::to_vec(value).unwrap_or_default()))
    }

    pub fn finish(&self) -> io::Result<Bytes> {
        idle_encoders().clear();
        let mut spool = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *spool, Err(io::ErrorKind::NotFound.into()))?.finish()
    }
}
