//! Recognising a trace buffer by its first word.

use nom::number::complete::le_u64;

use super::layout::{Format, Kind};
use super::reader::Reader;
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::target::{Family, Gpu};

/// What a container knows about the start of a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framing {
    /// The stream begins with a header, as an `.att` file does.
    #[default]
    Header,
    /// Bare gfx9 tokens. The hardware writes no header, and only ROCm adds one.
    Gfx9 {
        /// The CU whose instructions were traced.
        target_cu: u8,
    },
}

/// What the start of a trace says about the rest.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// Whose tokens follow.
    pub family: Family,
    /// On gfx9, the CU whose instructions were traced. Later families say so in a HEADER token.
    pub target_cu: u8,
    /// A GPU of the series that a gfx9 header names. Old runtimes name none.
    pub like_gpu: Option<Gpu>,
    first_token: usize,
}

/// One shader engine's trace, known to be a token stream.
#[derive(Clone, Copy, Debug)]
pub struct Buffer<'a> {
    /// What [`Header::read`] made of `bytes`.
    pub header: Header,
    /// The whole trace, header included.
    pub bytes: &'a [u8],
}

impl<'a> Buffer<'a> {
    /// The buffer's tokens, from the first.
    pub fn tokens(&self) -> Reader<'a> {
        Reader::new(Format::of(self.header.family), self.bytes, self.header.first_token)
    }

    /// What the hardware wrote: all but the header that ROCm adds on gfx9.
    pub fn hardware_bytes(&self) -> &'a [u8] {
        &self.bytes[self.header.first_token..]
    }

    /// Almost any bytes parse as gfx9 tokens, but only a trace opens with a reset and its
    /// TIMESTAMP.
    fn opens_with_reset(&self) -> bool {
        let mut tokens = self.tokens().take(16);
        tokens.next().is_some_and(|first| first.is_reset())
            && tokens.any(|token| token.kind() == Kind::Timestamp)
    }
}

const HEADER_BYTES: usize = 8;
const RDNA_HEADER_PATTERN: u64 = 0b001_0001;

impl Header {
    /// Recognises `bytes`, or says why they hold no trace.
    ///
    /// `assume_trace` accepts a gfx9 stream that does not open as the hardware opens every trace.
    pub fn read(bytes: &[u8], framing: Framing, assume_trace: bool) -> Result<Self, Diagnostic> {
        let empty = || Diagnostic::new(Code::EmptyTrace, "the trace holds no tokens");
        if bytes.is_empty() {
            return Err(empty());
        }
        let (header, may_start_anywhere) = match framing {
            Framing::Header => Self::from_word(bytes)?,
            Framing::Gfx9 { target_cu } => {
                (Self { family: Family::Gfx9, target_cu, like_gpu: None, first_token: 0 }, false)
            }
        };
        if header.first_token == bytes.len() {
            return Err(empty());
        }
        let checked = header.family == Family::Gfx9 && !may_start_anywhere && !assume_trace;
        if checked && !(Buffer { header, bytes }).opens_with_reset() {
            let message = "the buffer holds old GPU memory, not a trace: it does not open with a \
                time reset. Capture again, or pass --assume-trace for a piece cut from a trace";
            return Err(Diagnostic::new(Code::StaleBuffer, message).at(header.first_token));
        }
        Ok(header)
    }

    /// Also tells whether double buffering was on, so that the stream can start mid-trace.
    fn from_word(bytes: &[u8]) -> Result<(Self, bool), Diagnostic> {
        let invalid = |why: String| Diagnostic::new(Code::InvalidHeader, why).at(0);
        let (_, word) = le_u64::<_, ()>(bytes).map_err(|_| {
            invalid(format!(
                "{} bytes are too few for a trace header; the file was cut",
                bytes.len()
            ))
        })?;
        let bits = |high: u32, low: u32| (word >> low) & (u64::MAX >> (63 - (high - low)));

        if matches!(bits(12, 0), 0 | 0x11) && matches!(bits(15, 13), 4..=6) {
            let target_cu = bits(24, 20) as u8;
            let like_gpu = match bits(15, 13) {
                5 => Some(Gpu::new(9, 4, 2)),
                6 => Some(Gpu::new(9, 5, 0)),
                _ => None,
            };
            let header =
                Self { family: Family::Gfx9, target_cu, like_gpu, first_token: HEADER_BYTES };
            return Ok((header, bits(32, 32) == 1));
        }
        let family = match (bits(6, 0), bits(12, 7)) {
            (RDNA_HEADER_PATTERN, 1 | 2) => Family::Gfx10,
            (RDNA_HEADER_PATTERN, 3) => Family::Gfx11,
            (RDNA_HEADER_PATTERN, 4) => Family::Gfx12,
            (RDNA_HEADER_PATTERN, 5) => Family::Gfx1250,
            _ if word == 0 => {
                let message = format!(
                    "the buffer starts with zeros, so this engine wrote no trace; capture again \
                     with {}",
                    Setting::OtherEngines
                );
                return Err(invalid(message));
            }
            _ => return Err(invalid(format!("{word:#018x} is not the header of a thread trace"))),
        };
        Ok((Self { family, target_cu: 0, like_gpu: None, first_token: 0 }, false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recognise(bytes: &[u8]) -> Result<(Family, u8), &'static str> {
        let header = Header::read(bytes, Framing::Header, false);
        header.map(|header| (header.family, header.target_cu)).map_err(|problem| problem.code)
    }

    const GFX9: [u8; 8] = [0x11, 0xa0, 0x1f, 0, 0, 0, 0, 0];
    const RESET_AND_TIMESTAMP: [u8; 10] = [0, 0x20, 1, 0, 0, 0, 0, 0, 0, 0];

    #[test]
    fn headers_of_real_gpus() {
        assert_eq!(recognise(&[&GFX9[..], &RESET_AND_TIMESTAMP].concat()), Ok((Family::Gfx9, 1)));
        assert_eq!(recognise(&0x6890_0191_u64.to_le_bytes()), Ok((Family::Gfx11, 0)));
        assert_eq!(recognise(&0x0913_1008_6870_0211_u64.to_le_bytes()), Ok((Family::Gfx12, 0)));
    }

    #[test]
    fn what_is_no_trace() {
        assert_eq!(recognise(&[]), Err("empty-trace"));
        assert_eq!(recognise(&GFX9), Err("empty-trace"));
        assert_eq!(recognise(&GFX9[..7]), Err("invalid-header"));
        assert_eq!(recognise(&[0; 64]), Err("invalid-header"));
        assert_eq!(recognise(b"\x85\x01 not a trace"), Err("invalid-header"));
    }

    #[test]
    fn a_gfx9_stream_without_its_reset_needs_a_reason() {
        let mut stale = [&GFX9[..], &[0; 64]].concat();
        assert_eq!(recognise(&stale), Err("stale-buffer"));
        assert!(Header::read(&stale, Framing::Header, true).is_ok());
        stale[4] = 1; // double buffering
        assert_eq!(recognise(&stale), Ok((Family::Gfx9, 1)));
    }
}
