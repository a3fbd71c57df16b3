//! Compressed files, recognised by their first bytes.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::limits::INFLATED_BYTES;

/// What compressors add to a file's name.
pub(super) const SUFFIXES: [&str; 4] = [".gz", ".zst", ".zstd", ".xz"];

/// A compression that is read.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Zstandard,
    Xz,
}

impl Packing {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 0x08, ..] => Some(Self::Gzip),
            // `pzstd` begins with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstandard),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    /// Reads through all the frames or streams that follow each other, and checks their sums.
    pub fn unpack<'a>(self, packed: Box<dyn Read + 'a>) -> Box<dyn Read + 'a> {
        let packed = BufReader::new(packed);
        match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Self::Zstandard => Box::new(ZstandardFrames { packed, frame: FrameDecoder::new() }),
            Self::Xz => {
                Box::new(XzReader::new_mem_limit(packed, true, (INFLATED_BYTES >> 10) as u32))
            }
        }
    }
}

/// The name of a compression that is not read.
pub(super) fn unsupported(head: &[u8]) -> Option<&'static str> {
    match head {
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some("bzip2"),
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => Some("7-Zip"),
        [b'R', b'a', b'r', b'!', 0x1a, 0x07, ..] => Some("RAR"),
        [0x04, 0x22, 0x4d, 0x18, ..] => Some("LZ4"),
        _ => None,
    }
}

/// ruzstd's own reader ends after one frame, and does not compare the checksum.
struct ZstandardFrames<R> {
    packed: R,
    frame: FrameDecoder,
}

impl<R: BufRead> ZstandardFrames<R> {
    fn start_frame(&mut self) -> io::Result<()> {
        match self.frame.reset(&mut self.packed) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                let skipped =
                    io::copy(&mut (&mut self.packed).take(length.into()), &mut io::sink());
                let is_whole = skipped? == u64::from(length);
                is_whole.then_some(()).ok_or(io::ErrorKind::UnexpectedEof.into())
            }
            started => started.map_err(io::Error::other),
        }
    }
}

impl<R: BufRead> Read for ZstandardFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            let stored_sum = self.frame.get_checksum_from_data();
            if !self.frame.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.packed, one_block).map_err(io::Error::other)?;
            } else if stored_sum.is_some() && stored_sum != self.frame.get_calculated_checksum() {
                return Err(io::Error::other("wrong checksum"));
            } else if self.packed.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.start_frame()?;
            }
        }
        self.frame.read(buffer)
    }
}
