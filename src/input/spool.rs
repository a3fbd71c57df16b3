//! Bytes that are written once and read back, in bounded memory.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::{SpooledData, SpooledTempFile};

use super::Bytes;

const MOST_IN_MEMORY: usize = 1 << 20;

/// Starts in memory, and moves to a nameless file when it outgrows that.
#[derive(Debug)]
pub struct Spool {
    writer: BufWriter<SpooledTempFile>,
    length: u64,
}

impl Spool {
    /// The file, if one is needed, takes its space from `folder`.
    pub fn in_folder(folder: &Path) -> Self {
        let file = SpooledTempFile::new_in(MOST_IN_MEMORY, folder);
        Self { writer: BufWriter::with_capacity(1 << 16, file), length: 0 }
    }

    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn finish(self) -> io::Result<Bytes> {
        match self.writer.into_inner()?.into_inner() {
            SpooledData::InMemory(cursor) => Ok(Bytes::new(cursor.into_inner())),
            // SAFETY: the mapping is only read, and no other program can reach a nameless file.
            #[allow(unsafe_code)]
            SpooledData::OnDisk(file) => unsafe { memmap2::Mmap::map(&file) }.map(Bytes::new),
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes)?;
        self.length += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
