//! gfx1250's vector registers above 255, which `s_set_vgpr_msb` makes an operand's 8 bits select.

use super::field::Field;
use super::line::{Line, put};
use crate::isa::{Class, Decoded, mnemonic_of};

/// Which operands share two bits of [`VgprBanks`], from its lowest bits up.
#[derive(Clone, Copy, Debug)]
enum OperandGroup {
    Source0,
    Source1,
    Source2,
    Destination,
}

/// Which 256 registers each group of operands selects from, at one place in straight code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VgprBanks(u8);

impl VgprBanks {
    /// The number of the first register that a group's operands can select.
    fn first_register(self, group: OperandGroup) -> u32 {
        u32::from(self.0 >> (2 * group as u8) & 3) * 256
    }

    /// The banks of the instruction after the one that `bytes` start with. As in LLVM, they end
    /// with a branch, because compilers start every block from bank 0.
    pub fn after(self, instruction: &Decoded, bytes: &[u8]) -> Self {
        let facts = &instruction.facts;
        if mnemonic_of(&instruction.text) == "s_set_vgpr_msb" {
            Self(bytes[0])
        } else if !facts.falls_through || facts.class == Class::Branch {
            Self::default()
        } else {
            self
        }
    }
}

impl Line<'_> {
    /// Follows the vector registers of `field` with their whole numbers, if the numbers are above
    /// 255.
    pub(super) fn name_bank(
        &mut self,
        field: Field,
        first: u32,
        count: u32,
        half: &str,
    ) -> Option<()> {
        use Field::*;
        if self.banks == VgprBanks::default() {
            return Some(());
        }
        let group = match field {
            _ if self.mnemonic.starts_with("v_wmma_ld_scale") => return Some(()),
            vsrc1 if self.mnemonic.contains("fmamk") => OperandGroup::Source2,
            vdata if self.has(srsrc) => OperandGroup::Destination,
            src0 | vsrc0 | vaddr => OperandGroup::Source0,
            src1 | vsrc1 | data0 | vdata => OperandGroup::Source1,
            src2 | vsrc2 | data1 => OperandGroup::Source2,
            vdst => OperandGroup::Destination,
            _ => return Some(()),
        };
        match self.banks.first_register(group) {
            0 => Some(()),
            bank => {
                self.registers(" /*v", bank + first, count)?;
                put!(self, "{half}*/")
            }
        }
    }
}
