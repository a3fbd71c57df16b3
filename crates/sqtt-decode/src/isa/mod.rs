//! What an instruction is: its facts, from its bytes or from LLVM's text for it.
//!
//! Stitching and analyses read facts and never text, so results do not depend on which
//! disassembler, if any, wrote the text.

mod access;
pub mod builtin;
mod counters;
mod disassembler;
mod facts;
mod registers;
mod text;

pub use access::{Access, Operation, Space};
pub use counters::{Feed, Order, Wait};
pub use disassembler::{Decoded, Decoder, DecoderFor, LlvmText};
pub use facts::{Class, Facts, Role, fits};
pub use registers::{Register, Registers, loads_into_lds, registers_in};
pub use text::{mnemonic_of, opcode_of, telltale_family, telltale_gpu};

pub use crate::target::Counter;
