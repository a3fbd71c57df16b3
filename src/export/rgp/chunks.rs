//! The bytes of a classic `.rgp` file: a header and a chain of chunks.

use std::io::{self, Write};

use crate::input::rgp::layout::{CHUNK_HEADER_BYTES, MAGIC, MAJOR_VERSION, TABLE_HEADER_BYTES};

const MINOR_VERSION: u32 = 6;
const FILE_HEADER_BYTES: usize = 56;

/// A chunk's type, its index among the chunks of that type, and its major and minor version.
pub(super) type Kind = (u8, u8, [u16; 2]);

pub(super) fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The zeros that bring `length` to a multiple of 4.
pub(super) fn padding(length: usize) -> &'static [u8] {
    &[0; 3][..length.wrapping_neg() % 4]
}

/// A chunk of fixed size whose fields are mostly 0.
pub(super) struct Fields(Vec<u8>);

impl Fields {
    /// `size` counts the chunk's header.
    pub fn new(size: usize) -> Self {
        Self(vec![0; size - CHUNK_HEADER_BYTES])
    }

    /// `offset` counts from the start of the chunk, as descriptions of the format do.
    pub fn with(mut self, offset: usize, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        self.0[offset - CHUNK_HEADER_BYTES..][..bytes.len()].copy_from_slice(bytes);
        self
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

pub(super) struct Chunks<W> {
    out: W,
    /// Where the next chunk starts.
    offset: usize,
}

impl<W: Write> Chunks<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        const NO_SEMAPHORE_TIMESTAMPS: u32 = 2;
        let fields =
            [MAJOR_VERSION, MINOR_VERSION, NO_SEMAPHORE_TIMESTAMPS, FILE_HEADER_BYTES as u32];
        // The start of 1970 as a C `tm`, so that the same capture gives the same bytes.
        let date = [0, 0, 0, 1, 0, 70, 4, 0, 0];
        out.write_all(&[MAGIC, &words(&fields), &words(&date)].concat())?;
        Ok(Self { out, offset: FILE_HEADER_BYTES })
    }

    /// Writes a chunk that holds `parts`, end to end.
    pub fn push(&mut self, (kind, index, [major, minor]): Kind, parts: &[&[u8]]) -> io::Result<()> {
        let length = total(parts);
        let size = CHUNK_HEADER_BYTES + length + padding(length).len();
        self.offset += size;
        if i32::try_from(self.offset).is_err() {
            let reason = "an .rgp file holds at most 2 GiB, and this dispatch's traces are larger";
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
        }
        let id = u32::from_le_bytes([kind, index, 0, 0]);
        self.out.write_all(&words(&[
            id,
            u32::from(major) << 16 | u32::from(minor),
            size as u32,
            0,
        ]))?;
        parts.iter().chain([&padding(length)]).try_for_each(|part| self.out.write_all(part))
    }

    /// Writes a chunk that says where in the file its `stream` lies.
    pub fn push_stream(&mut self, kind: Kind, stream: &[u8]) -> io::Result<()> {
        let place = [self.offset + CHUNK_HEADER_BYTES + 8, stream.len()];
        self.push(kind, &[&words(&place.map(|number| number as u32)), stream])
    }

    /// Writes one of the code tables, unless it is empty. Records of differing sizes have `None`
    /// as their size.
    pub fn push_table(
        &mut self,
        kind: Kind,
        (count, record_size): (usize, Option<usize>),
        records: &[&[u8]],
    ) -> io::Result<()> {
        if count == 0 {
            return Ok(());
        }
        let size = record_size.unwrap_or(TABLE_HEADER_BYTES + total(records));
        let header = words(&[self.offset, 0, size, count].map(|number| number as u32));
        self.push(kind, &[&[&header[..]], records].concat())
    }
}

fn total(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_ends_before_its_offsets_overflow() {
        let (mut chunks, stream) = (Chunks::new(io::sink()).unwrap(), vec![0; 1 << 20]);
        let mut results = std::iter::repeat_with(|| chunks.push_stream((2, 0, [0, 0]), &stream));
        assert!(results.by_ref().take(2047).all(|result| result.is_ok()));
        assert_eq!(results.next().unwrap().unwrap_err().kind(), io::ErrorKind::FileTooLarge);
    }
}
