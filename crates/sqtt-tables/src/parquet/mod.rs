//! Blocks as Parquet. A block becomes a page in each column, on whichever thread made it, and a
//! file then only joins pages into row groups.
//!
//! Headers, footers and compression are library calls. The values are packed here, because a general
//! writer takes longer over each value than the decoder takes over an instruction.

mod encodings;
mod file;
mod pages;

pub use file::FileWriter;
pub use pages::{PageEncoder, Pages};
