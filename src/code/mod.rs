//! Code: from an address to the instruction there.
//!
//! A [`CodeObject`] decodes a function only when asked for it. A [`Program`] holds the functions
//! that one dispatch can reach, and is what the later stages see.

mod funcmap;
mod instruction;
mod library;
mod listing;
mod program;

use std::fmt::Debug;

pub use funcmap::{FuncmapRow, funcmap_rows};
pub use instruction::{Function, Instruction, Source, SourceFrame};
pub use library::{CodeFile, Library};
pub use program::{InstructionId, ListedFunction, Program};

use crate::target::{Family, Gpu};

/// A function's place in a code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The name as it is in the object, so mangled for C++.
    pub name: String,
    /// The ELF virtual address.
    pub address: u64,
    /// The length in bytes.
    pub size: u64,
}

/// One code object, whether it is at hand as bytes or only as a listing.
pub trait CodeObject: Debug + Send + Sync {
    /// The GPU that it was compiled for, if it says.
    fn gpu(&self) -> Option<Gpu>;

    /// Its named functions, by rising address.
    fn symbols(&self) -> &[Symbol];

    /// Decodes the whole function that holds `address`, for a GPU of `family`.
    fn function_at(&self, family: Family, address: u64) -> Option<Function>;

    /// The text of its `.sqtt_funcmap` section, which names user markers.
    fn funcmap(&self) -> Option<&str> {
        None
    }

    /// The named function that holds `address`.
    fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let symbols = self.symbols();
        let symbol = symbols[..symbols.partition_point(|s| s.address <= address)].last()?;
        (address - symbol.address < symbol.size).then_some(symbol)
    }
}

/// The C++ name behind a mangled symbol, or `None` if it is not one.
pub fn demangle(symbol: &str) -> Option<String> {
    symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok())?
}
