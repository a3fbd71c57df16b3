//! How to read a capture.

use std::path::PathBuf;

use crate::input::{Disassembler, RawBuffer};
use crate::target::Gpu;

/// How to read a capture. Start from [`Default`] and set what differs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OpenOptions {
    /// Code objects or `code.json` listings, which are preferred to the capture's own.
    pub code: Vec<PathBuf>,
    /// The GPU that ran the capture. Without it, the capture is asked.
    pub gpu: Option<Gpu>,
    /// Read the one file given as Mesa's whole buffer. This needs `gpu`.
    pub raw_buffer: Option<RawBuffer>,
    /// Decode all of a stream, even if it looks like old GPU memory, garbage or zeros.
    pub assume_trace: bool,
    /// What writes the text of instructions. No other result depends on it.
    pub disassembler: Disassembler,
}
