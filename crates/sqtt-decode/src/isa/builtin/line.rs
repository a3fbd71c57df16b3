//! One instruction while its text is written.

use super::encoding::Encoding;
use super::field::Field;
use super::table::{Row, Table};
use super::{InstructionSet, VgprBanks, word_of};
use crate::target::Family;

/// Appends formatted text to a [`Line`], and is `Some(())`.
macro_rules! put {
    ($line:expr, $($format:tt)*) => {
        std::fmt::Write::write_fmt(&mut $line.text, format_args!($($format)*)).ok()
    };
}
pub(super) use put;

/// An instruction's bytes and the text so far.
///
/// Whatever prints part of a line begins with a space, and returns `None` if a field holds a value
/// that the hardware reserves.
#[derive(Debug)]
pub struct Line<'a> {
    /// The text so far.
    pub text: String,
    /// Something follows the mnemonic already, so a comma may.
    pub has_operand: bool,
    /// Some operand is the high half of a register, so all 16-bit operands name their half.
    pub names_halves: bool,
    pub(super) banks: VgprBanks,
    pub(super) mnemonic: &'static str,
    pub(super) set: &'a InstructionSet,
    pub(super) bytes: &'a [u8],
    encoding: &'a Encoding,
    word: u128,
    literal_size: usize,
}

impl<'a> Line<'a> {
    /// An empty line for the instruction at the start of `bytes`.
    pub fn new(set: &'a InstructionSet, encoding: &'a Encoding, bytes: &'a [u8]) -> Self {
        let (text, word) = (String::with_capacity(64), word_of(bytes));
        let (has_operand, names_halves) = (false, false);
        Self {
            text,
            has_operand,
            names_halves,
            banks: VgprBanks::default(),
            mnemonic: "",
            set,
            bytes,
            encoding,
            word,
            literal_size: 0,
        }
    }

    /// Prints the row that `table` has for the opcode.
    pub(super) fn instruction<'t>(&mut self, table: &'t Table) -> Option<&'t Row> {
        let row = table.row(self.get(Field::op))?;
        self.mnemonic = row.name;
        self.text.push_str(row.name);
        row.syntax()?.print(self)?;
        Some(row)
    }

    pub(super) fn begin_second_half(&mut self, encoding: &'a Encoding) {
        self.text.push_str(" :: ");
        self.encoding = encoding;
        self.has_operand = false;
    }

    /// The instruction's bytes, given what was printed.
    pub(super) fn size(&self) -> usize {
        self.encoding.size_of(self.word) + self.literal_size
    }

    pub(super) fn family(&self) -> Family {
        self.set.family
    }

    /// The operand code of the `null` register.
    pub(super) fn null(&self) -> u32 {
        if self.family() >= Family::Gfx11 { 124 } else { 125 }
    }

    pub(super) fn has(&self, field: Field) -> bool {
        self.encoding.place_of(field).is_some()
    }

    /// The value of `field`, or 0 if the encoding lacks it.
    pub(super) fn get(&self, field: Field) -> u32 {
        self.encoding.read(field, self.word)
    }

    pub(super) fn signed(&self, field: Field) -> i32 {
        let unused = self.encoding.place_of(field).map_or(0, |bits| 32 - bits.width());
        (self.get(field) << unused).cast_signed() >> unused
    }

    pub(super) fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    pub(super) fn bit(&self, field: Field, index: u32) -> bool {
        self.get(field) >> index & 1 != 0
    }

    /// The literal of 4 or 8 bytes that follows the instruction. All operands share one.
    pub(super) fn literal(&mut self, size: usize) -> Option<u64> {
        if !self.encoding.can_have_literal(self.family()) {
            return None;
        }
        self.literal_size = self.literal_size.max(size);
        let bytes = self.bytes.get(self.encoding.size..self.encoding.size + size)?;
        Some(word_of(bytes) as u64)
    }

    /// Prints `entries` as `[a,b,c]`.
    pub(super) fn list(&mut self, entries: impl Iterator<Item = u32>) -> Option<()> {
        for (index, entry) in entries.enumerate() {
            put!(self, "{}{entry}", if index == 0 { '[' } else { ',' })?;
        }
        put!(self, "]")
    }
}
