//! What an instruction is: its facts, from its bytes or from LLVM's text for it.
//!
//! Stitching and analyses read facts and never text, so results do not depend on which
//! disassembler, if any, wrote the text.

pub mod builtin;
mod counters;
mod disassembler;
mod facts;
mod text;

pub use counters::{Feed, Order, Wait};
pub use disassembler::{Decoded, Decoder, DecoderFor, LlvmText};
pub use facts::{Class, Facts, Role};
pub use text::{mnemonic_of, telltale_family, telltale_gpu};

pub use crate::target::Counter;
