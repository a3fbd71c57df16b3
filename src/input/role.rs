//! What part a file plays in a capture, by its content and its name.

use super::names::Renaming;
use super::results::ResultsFormat;
use super::{Blob, names, packing, rgp};
use crate::error::Result;

/// rocprofv3's identity of a dispatch within its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number {
    pub agent: u64,
    pub dispatch: u64,
}

/// A `prefix` is the front of the file's name, which the files of one process share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Trace {
        prefix: String,
        number: Option<Number>,
        engine: Option<u32>,
    },
    /// The file starts as a trace does, but is not named as one.
    UnnamedTrace {
        engine: Option<u32>,
    },
    NumberedCode {
        prefix: String,
        id: u64,
    },
    Code,
    Results {
        prefix: String,
        format: ResultsFormat,
    },
    /// A `code.json`.
    Listing,
    /// A `filenames.json`.
    ExportIndex,
    /// A wave file in a `*_ui` folder.
    Rocprofv2Wave,
    Rgp,
    Pickle,
    Tar,
    Zip,
    /// Compressed in a way that we do not read.
    Packed(&'static str),
    Unknown,
}

impl Role {
    /// A file that the user named is `given`, and gets the benefit of the doubt.
    pub fn of(blob: &Blob, file_name: &str, given: bool) -> Result<Self> {
        let named = match names::role(file_name) {
            None => None,
            Some(role @ Self::Trace { number: None, .. }) => Some(role),
            Some(role) if names::original(file_name).1 != Renaming::None => Some(role),
            // There can be thousands of these, so they are not opened here.
            Some(role) => return Ok(role),
        };
        let content = match blob.head() {
            Ok(head) => Self::of_content(&head, names::stem(file_name), given),
            // The failure is reported when the file's turn comes.
            Err(_) if named.is_some() => Self::Unknown,
            Err(error) => return Err(error),
        };
        Ok(match (named, content) {
            (
                Some(Self::Trace { prefix, number, engine: named }),
                Self::UnnamedTrace { engine },
            ) => Self::Trace { prefix, number, engine: named.or(engine) },
            (Some(named), Self::Unknown | Self::Packed(_)) => named,
            (Some(named @ Self::NumberedCode { .. }), Self::Code) => named,
            (Some(named @ Self::Results { .. }), Self::Results { .. }) => named,
            (_, content) => content,
        })
    }

    pub fn of_content(head: &[u8], stem: &str, given: bool) -> Self {
        const EM_AMDGPU: [u8; 2] = 224_u16.to_le_bytes();
        let text = encoding_rs::UTF_8.decode(head).0;
        let holds = |word: &[u8]| text.as_bytes().windows(word.len()).any(|window| window == word);
        let results = |format| Self::Results { prefix: stem.into(), format };
        match head {
            _ if head.get(257..262) == Some(b"ustar") => Self::Tar,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            _ if rgp::is_rgp(head) => Self::Rgp,
            [0x80, 2..=5, ..] if given || holds(b"tinygrad") => Self::Pickle,
            [0x7f, b'E', b'L', b'F', ..] if given || head.get(18..20) == Some(&EM_AMDGPU) => {
                Self::Code
            }
            // A Windows program, object, or object with /bigobj's header.
            [b'M', b'Z', ..] | [0x64, 0x86, ..] | [0, 0, 0xff, 0xff, 2, 0, ..] if given => {
                Self::Code
            }
            _ if head.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") || head.starts_with(b"CCOB") => {
                Self::Code
            }
            _ if given && head.starts_with(b"SQLite format 3\0") => {
                results(ResultsFormat::Database)
            }
            _ if starts_json(head) && holds(b"\"rocprofiler-sdk-tool\"") => {
                results(ResultsFormat::Json)
            }
            _ if given && holds(b"Sample_Timestamp") => results(ResultsFormat::SampleCsv),
            _ if given && holds(b"Counter_Value") => results(ResultsFormat::CounterCsv),
            _ if given && starts_json(head) && holds(b"\"code\"") => Self::Listing,
            _ if gfx9_engine(head).is_some() => Self::UnnamedTrace { engine: gfx9_engine(head) },
            // A HEADER token of version 1 to 5.
            [0x91, a, _, _, _, _, _, _, ..] if matches!(a & 0x1f, 0..=2) => {
                Self::UnnamedTrace { engine: None }
            }
            [0x11, a, _, _, _, _, _, _, ..] if matches!(a & 0x1f, 1..=2) => {
                Self::UnnamedTrace { engine: None }
            }
            _ => packing::unsupported(head).map_or(Self::Unknown, Self::Packed),
        }
    }

    pub fn holds_traces(&self) -> bool {
        matches!(self, Self::Trace { .. } | Self::Rgp | Self::Pickle)
    }
}

pub fn starts_json(head: &[u8]) -> bool {
    encoding_rs::UTF_8.decode(head).0.trim_ascii_start().starts_with('{')
}

/// The shader engine in the header that ROCm puts in front of a gfx9 stream, if there is one.
pub(super) fn gfx9_engine(stream: &[u8]) -> Option<u32> {
    match stream {
        [0x11, 0x80 | 0xa0 | 0xc0, _, high, _, _, _, _, ..] => Some(u32::from(high >> 2)),
        _ => None,
    }
}
