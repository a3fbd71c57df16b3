//! Code: from an address to the instruction there.
//!
//! A [`CodeObject`] decodes a function only when asked for it. A [`Program`] holds the functions
//! that one dispatch can reach, and is what the later stages see.

mod binary;
mod bundle;
mod dwarf;
mod elf;
mod funcmap;
mod instruction;
mod layout;
mod listing;
mod metadata;
mod names;
mod program;

use std::fmt::Debug;

pub use binary::Binary;
pub use dwarf::source_checksums;
pub use funcmap::funcmap_rows;
pub use instruction::{Function, Instruction, Source, SourceFrame};
pub use listing::{ListingRow, read_listing};
pub use metadata::KernelMetadata;
pub use names::{demangle, file_name, readable, short_name};
pub use program::{InstructionId, ListedFunction, Program};

use crate::bytes::Bytes;
use crate::diagnostic::Diagnostic;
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

/// A named place within a function of hand-written assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The label's name.
    pub name: String,
    /// The ELF virtual address.
    pub address: u64,
    /// Whether the function's symbol has a size. rocprofv3 lists such a function without labels.
    pub in_sized_function: bool,
}

/// One code object, whether it is at hand as bytes or only as a listing.
pub trait CodeObject: Debug + Send + Sync {
    /// The GPU that it was compiled for, if it says.
    fn gpu(&self) -> Option<Gpu>;

    /// The code object's named functions, by rising address.
    fn symbols(&self) -> &[Symbol];

    /// The code object's labels, by rising address.
    fn labels(&self) -> &[Label];

    /// Whether [`Self::function_at`] would find a function. This decodes nothing.
    fn holds(&self, family: Family, address: u64) -> bool;

    /// Decodes the whole function that holds `address`, for a GPU of `family`.
    fn function_at(&self, family: Family, address: u64) -> Option<Function>;

    /// What writes the text of its instructions, or why nothing can.
    fn disassembler(&self) -> Result<&str, Diagnostic>;

    /// What the kernel `symbol` needs of the GPU. Listings do not say.
    fn kernel_metadata(&self, _symbol: &str) -> Option<KernelMetadata> {
        None
    }

    /// The text of its `.sqtt_funcmap` section, which names user markers.
    fn funcmap(&self) -> Option<&str> {
        None
    }

    /// The ELF file that it is, if it is one.
    fn elf(&self) -> Option<&Bytes> {
        None
    }

    /// The labels at `address`.
    fn labels_at(&self, address: u64) -> &[Label] {
        let labels = self.labels();
        let rest = &labels[labels.partition_point(|label| label.address < address)..];
        &rest[..rest.partition_point(|label| label.address == address)]
    }

    /// The named function that holds `address`.
    fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let symbols = self.symbols();
        let symbol = symbols[..symbols.partition_point(|s| s.address <= address)].last()?;
        (address - symbol.address < symbol.size).then_some(symbol)
    }
}
