//! Facts from LLVM's text, for listings and for callers that have no bytes to give.

use super::counters::pack_waitcnt;
use super::facts::{Facts, Operands, fits};
use crate::target::{Counter, Family, Gpu, Target};

/// The first word of an instruction's text.
pub fn mnemonic_of(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or("")
}

/// The mnemonic without `_e32` or `_e64`, which names only an encoding.
pub fn opcode_of(text: &str) -> &str {
    mnemonic_of(text).trim_end_matches("_e32").trim_end_matches("_e64")
}

impl Facts {
    /// The facts of an instruction as LLVM prints it.
    pub fn from_text(family: Family, text: &str) -> Self {
        let code = text.split("//").next().and_then(|code| code.split(';').next()).unwrap_or("");
        let words: Vec<&str> =
            code.split([' ', '\t', ',', '&']).filter(|word| !word.is_empty()).collect();
        let Some((&mnemonic, words)) = words.split_first() else { return Self::UNDECODABLE };
        if !mnemonic.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Self::UNDECODABLE;
        }

        let last_number = words.last().and_then(|word| number(word));
        let find = |prefix: &str| words.iter().find_map(|word| word.strip_prefix(prefix));
        let count_of = |counter: Counter| number(find(counter.name())?.trim_matches(['(', ')']));
        let immediate = match mnemonic {
            "s_waitcnt" => last_number.unwrap_or_else(|| pack_waitcnt(family, count_of)),
            // LLVM leaves the field out when it is 0.
            _ if mnemonic.starts_with("v_interp_") => {
                find("wait_exp:").and_then(number).unwrap_or(0)
            }
            _ => last_number.unwrap_or(0),
        };
        let operands = Operands {
            immediate,
            count_in_register: words.len() > 1 && words[0] != "null",
            returns: words.iter().any(|word| *word == "glc" || word.ends_with("_RETURN")),
            gds: words.contains(&"gds"),
        };
        let facts = Self::new(family, mnemonic, operands);
        // A label in place of the offset says nothing about the address.
        Self { target_offset: facts.target_offset.filter(|_| last_number.is_some()), ..facts }
    }
}

/// A 16-bit field, printed unsigned, signed or in hexadecimal.
fn number(word: &str) -> Option<u16> {
    match word.strip_prefix("0x") {
        Some(hex) => u16::from_str_radix(hex, 16).ok(),
        None => word.parse().ok().or_else(|| word.parse().ok().map(i16::cast_unsigned)),
    }
}

/// The only GPU of `family` that has this mnemonic, if it is that rare.
pub fn telltale_gpu(family: Family, mnemonic: &str) -> Option<Gpu> {
    let is_of = |target: &&Target| target.family == family && fits(mnemonic, target.own_mnemonics);
    Target::LISTED.iter().find(is_of)?.gpus().next()
}

/// The earliest family that has this mnemonic, for some common mnemonics that gfx9 lacks.
pub fn telltale_family(mnemonic: &str) -> Option<Family> {
    const FIRST_IN: [(Family, &str); 4] = [
        (Family::Gfx1250, "s_wait_xcnt s_set_vgpr_msb s_wait_tensorcnt s_wait_asynccnt"),
        (Family::Gfx12, "s_wait_* s_barrier_* s_add_co_*"),
        (Family::Gfx11, "s_delay_alu s_load_b* global_load_b* global_store_b32 ds_load_* v_dual_*"),
        (Family::Gfx10, "s_clause s_code_end s_waitcnt_* v_add_nc_* s_and_saveexec_b32"),
    ];
    FIRST_IN.iter().find(|(_, patterns)| fits(mnemonic, patterns)).map(|&(family, _)| family)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::Class;

    fn waits(family: Family, text: &str) -> Vec<(&'static str, u16)> {
        let facts = Facts::from_text(family, text);
        facts.waits.iter().map(|wait| (wait.counter.name(), wait.outstanding)).collect()
    }

    #[test]
    fn branch_offsets_in_every_spelling() {
        for text in ["s_cbranch_scc1 63632", "s_cbranch_scc1 -1904", "s_branch 0xf890 // back"] {
            assert_eq!(Facts::from_text(Family::Gfx9, text).target_offset, Some(4 - 4 * 1904));
        }
        assert_eq!(Facts::from_text(Family::Gfx9, "s_branch .LBB0_1").target_offset, None);
        assert_eq!(Facts::from_text(Family::Gfx9, "s_call_b64 s[4:5], 3").target_offset, Some(16));
    }

    #[test]
    fn split_counter_fields_are_joined() {
        assert_eq!(waits(Family::Gfx9, "s_waitcnt vmcnt(37)"), [("vmcnt", 37)]);
        assert_eq!(waits(Family::Gfx9, "s_waitcnt 0x8f75"), [("vmcnt", 37)]);
        assert_eq!(waits(Family::Gfx10, "s_waitcnt lgkmcnt(20)"), [("lgkmcnt", 20)]);
        assert_eq!(waits(Family::Gfx11, "s_waitcnt 0x0bf7"), [("vmcnt", 2)]);
    }

    #[test]
    fn a_count_in_a_register_proves_nothing() {
        assert_eq!(waits(Family::Gfx11, "s_waitcnt_vscnt null, 0x1"), [("vscnt", 1)]);
        assert_eq!(waits(Family::Gfx11, "s_waitcnt_vscnt s3, 0x1"), []);
    }

    #[test]
    fn data_is_no_instruction() {
        for text in ["", ".long 0xdeadbeef", "; comment", "<unknown>"] {
            assert_eq!(Facts::from_text(Family::Gfx12, text).class, Class::Undecodable);
        }
    }

    #[test]
    fn telltale_mnemonics_name_a_gpu_only_within_their_family() {
        assert_eq!(telltale_gpu(Family::Gfx9, "v_bitop3_b32"), Some(Gpu::new(9, 5, 0)));
        assert_eq!(telltale_gpu(Family::Gfx1250, "v_bitop3_b32"), None);
        assert_eq!(telltale_gpu(Family::Gfx9, "v_mfma_f32_16x16x16_f16"), None);
    }
}
