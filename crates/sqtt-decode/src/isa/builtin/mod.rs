//! Our own disassembler. `docs/internals/disassembler.md` describes its tables.
//!
//! A word's top bits select an [`Encoding`], which says where its fields lie. The `op` field
//! selects a `Row` of the generated tables, which lists the [`Item`]s
//! that print those fields.

mod constant;
mod encoding;
mod field;
mod line;
mod operand;
mod special;
mod syntax;
mod table;
mod vgpr_banks;

pub use encoding::Encoding;
pub use field::Field;
pub use line::Line;
pub use syntax::Item;
pub use table::{IsaVariant, Table};
pub use vgpr_banks::VgprBanks;

use super::disassembler::Decoded;
use super::facts::{Facts, Operands};
use crate::target::Family;

/// The encodings and tables of one variant.
#[derive(Debug)]
pub struct InstructionSet {
    family: Family,
    opcodes: Vec<(Encoding, Table)>,
    hardware_registers: Table,
    messages: Table,
    buffer_formats: Table,
}

impl InstructionSet {
    /// The instructions of `variant` that `tables` lists.
    pub fn new(variant: IsaVariant, tables: &'static str) -> Self {
        let mut tables = Table::parse_all(tables, variant);
        let mut take = |name: &str| {
            let found = tables.iter_mut().find(|table| table.0 == name);
            found.map(|table| std::mem::take(&mut table.1)).unwrap_or_default()
        };
        let with_table = |encoding: Encoding| {
            let table = take(encoding.name);
            (encoding, table)
        };
        Self {
            family: variant.family,
            opcodes: Encoding::of(variant.family).into_iter().map(with_table).collect(),
            hardware_registers: take("hwreg"),
            messages: take("sendmsg"),
            buffer_formats: take("format"),
        }
    }

    /// Each encoding with its opcodes, in the order in which they are tried.
    pub fn opcodes(&self) -> &[(Encoding, Table)] {
        &self.opcodes
    }

    /// The index, in [`Self::opcodes`], of the encoding of `word`.
    pub fn encoding_of(&self, word: u128) -> Option<usize> {
        self.opcodes.iter().position(|(encoding, table)| {
            encoding.matches(word)
                && (!encoding.is_prefixed() || table.row(encoding.read(Field::op, word)).is_some())
        })
    }

    /// The instruction at the start of `bytes`, or data if there is none.
    pub fn decode(&self, bytes: &[u8]) -> Decoded {
        self.decode_in(bytes, VgprBanks::default())
    }

    /// As [`Self::decode`], for an instruction whose vector registers lie in `banks`.
    pub fn decode_in(&self, bytes: &[u8], banks: VgprBanks) -> Decoded {
        let word = word_of(bytes);
        let Some(index) = self.encoding_of(word) else { return Decoded::data(bytes, 4) };
        // The encoding of an unknown opcode still says where the next instruction begins.
        self.instruction(index, bytes, banks)
            .unwrap_or_else(|| Decoded::data(bytes, self.opcodes[index].0.size_of(word)))
    }

    fn instruction(&self, index: usize, bytes: &[u8], banks: VgprBanks) -> Option<Decoded> {
        let (encoding, table) = &self.opcodes[index];
        let mut line = Line::new(self, encoding, bytes);
        line.banks = banks;
        let row = line.instruction(table)?;
        // Only a word of zeros has this name. Any other with that opcode is unknown.
        if row.name == "v_illegal" && !bytes.starts_with(&[0; 4]) {
            return None;
        }
        let operands = Operands {
            immediate: (line.get(Field::simm16) | line.get(Field::wait_exp)) as u16,
            count_in_register: line.has(Field::sdst) && line.get(Field::sdst) != line.null(),
            returns: line.is_set(Field::returns),
            // GPUs without GDS ignore the bit.
            gds: line.is_set(Field::gds) && row.operands.contains("gds"),
        };
        if encoding.has_second_half {
            let (encoding, table) = &self.opcodes[index + 1];
            line.begin_second_half(encoding);
            line.instruction(table)?;
        }
        let size = Some(line.size()).filter(|&size| size <= bytes.len())?;
        let facts = Facts::new(self.family, row.name, operands);
        Some(Decoded { size: size as u32, facts, text: line.text })
    }
}

/// The first 16 of `bytes`, with zeros for any that are missing.
fn word_of(bytes: &[u8]) -> u128 {
    let mut word = [0; 16];
    let length = bytes.len().min(16);
    word[..length].copy_from_slice(&bytes[..length]);
    u128::from_le_bytes(word)
}
