//! The registers that an instruction reads and writes, from LLVM's text for it.
//!
//! The text is the source so that listings and a user's assembly have registers too. A test
//! checks the rules below against LLVM's own operand descriptions.

use std::fmt;

use super::facts::fits;
use crate::target::Family;

/// One 32-bit register, or SCC. Numbers are dense, so a table can be indexed by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(u16);

impl Register {
    /// One more than the largest [`Self::index`].
    pub const COUNT: usize = (Self::FIRST_AGPR + 256) as usize;
    /// The low half of VCC, which is all of VCC in a wave of 32 lanes.
    pub const VCC: Self = Self(106);
    /// M0.
    pub const M0: Self = Self(124);
    /// The low half of EXEC, which is all of EXEC in a wave of 32 lanes.
    pub const EXEC: Self = Self(126);
    /// The scalar condition code.
    pub const SCC: Self = Self(128);

    const FIRST_TTMP: u16 = 108;
    const FIRST_VGPR: u16 = 129;
    const FIRST_AGPR: u16 = Self::FIRST_VGPR + 1024;

    /// Its position in a table of [`Self::COUNT`] entries.
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    /// Whether it has a value for each lane: a VGPR or an AGPR.
    pub fn is_vector(self) -> bool {
        self.0 >= Self::FIRST_VGPR
    }

    /// Whether it is an AGPR.
    pub fn is_accumulator(self) -> bool {
        self.0 >= Self::FIRST_AGPR
    }

    /// Whether it is a half of EXEC.
    pub fn is_exec(self) -> bool {
        self.0 & !1 == Self::EXEC.0
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0, NAMED.iter().find(|named| (named.1, named.2) == (self.0, 1))) {
            (_, Some(named)) => f.write_str(named.0),
            (n @ Self::FIRST_AGPR.., _) => write!(f, "a{}", n - Self::FIRST_AGPR),
            (n @ Self::FIRST_VGPR.., _) => write!(f, "v{}", n - Self::FIRST_VGPR),
            (n @ Self::FIRST_TTMP.., _) => write!(f, "ttmp{}", n - Self::FIRST_TTMP),
            (n, _) => write!(f, "s{n}"),
        }
    }
}

/// Registers with names of their own: the name, the first register and how many.
const NAMED: &[(&str, u16, u16)] = &[
    ("vcc", Register::VCC.0, 2),
    ("vcc_lo", Register::VCC.0, 1),
    ("vcc_hi", Register::VCC.0 + 1, 1),
    ("exec", Register::EXEC.0, 2),
    ("exec_lo", Register::EXEC.0, 1),
    ("exec_hi", Register::EXEC.0 + 1, 1),
    ("m0", Register::M0.0, 1),
    ("scc", Register::SCC.0, 1),
    ("src_scc", Register::SCC.0, 1),
];

/// The register files: the prefix in assembly, the first register and how many.
const FILES: &[(&str, u16, u16)] = &[
    ("s", 0, 106),
    ("ttmp", Register::FIRST_TTMP, 16),
    ("v", Register::FIRST_VGPR, 1024),
    ("a", Register::FIRST_AGPR, 256),
];

/// What one instruction reads and writes, implicit operands included. Both lists are sorted.
///
/// A register that is only partly written, as by `v_writelane_b32`, is also read. On RDNA an
/// implicit VCC or EXEC counts as its low half, since the text does not give the size of a wave.
/// Registers that M0 selects, as for `v_movrels_b32`, count as the register that is named.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// The registers that it reads.
    pub reads: Vec<Register>,
    /// The registers that it writes. A load writes them when its data arrives.
    pub writes: Vec<Register>,
}

impl Registers {
    /// The registers of an instruction as LLVM prints it.
    pub fn from_text(family: Family, text: &str) -> Self {
        let code = text.split("//").next().and_then(|code| code.split(';').next()).unwrap_or("");
        let mut registers = Self::default();
        // A dual instruction is two operations, and both read before either writes.
        for operation in code.split("::").map(str::trim) {
            let (mnemonic, rest) = operation.split_once([' ', '\t']).unwrap_or((operation, ""));
            let operation = Operation { family, mnemonic, rest };
            registers.add_operands(&operation);
            registers.add_implicit(&operation);
        }
        for list in [&mut registers.reads, &mut registers.writes] {
            list.sort_unstable();
            list.dedup();
        }
        registers
    }

    /// Whether it reads a register that `earlier` writes.
    pub fn depends_on(&self, earlier: &Self) -> bool {
        earlier.writes.iter().any(|register| self.reads.binary_search(register).is_ok())
    }

    /// Whether it reads or writes `register`.
    pub fn touches(&self, register: Register) -> bool {
        self.reads.binary_search(&register).is_ok() || self.writes.binary_search(&register).is_ok()
    }

    fn add_operands(&mut self, operation: &Operation<'_>) {
        let written = operation.destinations();
        for (position, operand) in operands(operation.rest).enumerate() {
            if position < written {
                self.writes.extend(registers_in(operand));
            }
            if position >= written || operation.reads_destination(position, operand) {
                self.reads.extend(registers_in(operand));
            }
        }
    }

    fn add_implicit(&mut self, operation: &Operation<'_>) {
        let is = |patterns| fits(operation.mnemonic, patterns);
        let is_64_bits = operation.mnemonic.starts_with("s_") && operation.mnemonic.ends_with("64");
        let halves = if operation.family == Family::Gfx9 || is_64_bits { 2 } else { 1 };
        let mask = |low: Register| (low.0..low.0 + halves).map(Register);
        let changes_exec = operation.contains("saveexec") || operation.contains("wrexec");

        if changes_exec || (is(READS_EXEC) && !is(IGNORES_EXEC)) {
            self.reads.extend(mask(Register::EXEC));
        }
        if changes_exec || is("v_cmpx_*") {
            self.writes.extend(mask(Register::EXEC));
        }
        if is("s_cbranch_vcc* v_div_fmas_*")
            || (is("v_dual_cndmask_*") && operands(operation.rest).count() == 3)
        {
            self.reads.extend(mask(Register::VCC));
        }
        if is(READS_SCC) {
            self.reads.push(Register::SCC);
        }
        if is(WRITES_SCC) && !is(KEEPS_SCC) {
            self.writes.push(Register::SCC);
        }
        let has_lds_base = operation.loads_into_lds() && !is("tensor_* global_load_async_*");
        if is(READS_M0) || has_lds_base || operation.has("gds") {
            self.reads.push(Register::M0);
        }
        if is("s_set_gpr_idx_on s_set_gpr_idx_idx s_set_gpr_idx_mode") {
            self.writes.push(Register::M0);
        }
    }
}

/// Whether the instruction with this text loads from memory straight into LDS.
pub fn loads_into_lds(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let mnemonic = words.next().unwrap_or("");
    is_load_into_lds(mnemonic, words.any(|word| word == "lds"))
}

fn is_load_into_lds(mnemonic: &str, has_lds_modifier: bool) -> bool {
    fits(mnemonic, "buffer_load_* global_load_* scratch_load_* cluster_load_* tensor_load_*")
        && (has_lds_modifier || mnemonic.contains("_lds"))
}

const READS_EXEC: &str = "v_* ds_* lds_* buffer_* tbuffer_* global_* flat_* scratch_* image_* \
    cluster_* exp export s_cbranch_exec* s_sendmsg s_sendmsghalt";
const IGNORES_EXEC: &str = "v_readlane_* v_writelane_*";
const READS_SCC: &str =
    "s_addc_* s_subb_* s_add_co_ci_* s_sub_co_ci_* s_cselect_* s_cmov* s_cbranch_scc*";
const WRITES_SCC: &str = "s_add_* s_sub_* s_addc_* s_subb_* s_addk_* s_min_* s_max_* s_and* s_or* \
    s_xor_* s_nand_* s_nor_* s_xnor_* s_not_* s_wqm_* s_quadmask_* s_lshl* s_lshr_* s_ashr_* \
    s_bfe_* s_abs* s_bcnt* s_cmp* s_bitcmp* s_barrier_signal_isfirst s_barrier_leave s_alloc_vgpr";
const KEEPS_SCC: &str =
    "s_add_f* s_sub_f* s_min_f* s_max_f* s_min_num_* s_max_num_* s_add_nc_* s_sub_nc_* s_add_pc_*";
const READS_M0: &str = "s_movrel* v_movrel* v_swaprel_* s_sendmsg s_sendmsghalt s_ttracedata \
    s_set_gpr_idx_on s_set_gpr_idx_idx s_set_gpr_idx_mode ds_gws_* ds_append ds_consume \
    ds_read_addtid_* ds_write_addtid_* ds_load_addtid_* ds_store_addtid_* ds_param_load \
    ds_direct_load lds_* v_interp_* cluster_load_* buffer_store_lds_* s_barrier_init \
    global_load_block global_store_block scratch_load_block scratch_store_block";

const NO_DESTINATION: &str = "s_cmp* s_bitcmp* s_cbranch_* s_setpc_* s_set_pc_* s_add_pc_* \
    s_rfe_* s_setreg_* s_setvskip s_set_gpr_idx_* s_dcache_* s_wait* s_atc_probe* s_barrier* \
    s_wakeup_barrier s_sleep_var s_alloc_vgpr v_mfma_ld_scale_* v_wmma_ld_scale* exp export tensor_*";
const TWO_DESTINATIONS: &str = "v_add_co_* v_sub_co_* v_subrev_co_* v_addc_co_* v_subb_co_* \
    v_subbrev_co_* v_div_scale_* v_mad_u64_u32* v_mad_i64_i32* v_mad_co_* v_swap* \
    v_permlane16_swap_* v_permlane32_swap_* ds_bvh_stack_*";
const LDS_RESULTS: &str = "ds_read* ds_load* ds_permute_* ds_bpermute_* ds_swizzle_* ds_append \
    ds_consume ds_ordered_count ds_param_load ds_direct_load";
/// Instructions that add to their destination, or write only a part of it.
const UPDATES_DESTINATION: &str = "s_addk_* s_mulk_* s_cmov* s_bitset* s_fmac_* v_mac_* v_fmac_* \
    v_pk_fmac_* v_dot2c_* v_dot4c_* v_dot8c_* v_dot2acc_* v_dual_fmac_* v_dual_dot2acc_* \
    v_smfmac_* v_swmmac_* v_writelane_* v_swap* v_permlane16_* v_permlanex16_* v_permlane32_swap_* \
    v_fma_mixlo_* v_fma_mixhi_* v_mad_mixlo_* v_mad_mixhi_* v_cvt_pkaccum_* v_cvt_pk_fp8_* \
    v_cvt_pk_bf8_* v_cvt_sr_fp8_* v_cvt_sr_bf8_* v_cvt_sr_f16_* v_cvt_sr_bf16_* \
    v_cvt_scalef32_pk_fp4_* v_cvt_scalef32_pk_fp8_* v_cvt_scalef32_pk_bf8_* v_cvt_scalef32_f16_* \
    v_cvt_scalef32_sr_pk_fp4_* v_cvt_scalef32_sr_fp8_* v_cvt_scalef32_sr_bf8_* \
    s_atomic_* s_buffer_atomic_* buffer_atomic_* image_atomic_*";

/// One operation's text, split after its mnemonic.
struct Operation<'t> {
    family: Family,
    mnemonic: &'t str,
    rest: &'t str,
}

impl Operation<'_> {
    fn contains(&self, part: &str) -> bool {
        self.mnemonic.contains(part)
    }

    fn has(&self, modifier: &str) -> bool {
        self.rest.split_whitespace().any(|word| word == modifier)
    }

    fn loads_into_lds(&self) -> bool {
        is_load_into_lds(self.mnemonic, self.has("lds"))
    }

    /// How many of the leading operands it writes.
    fn destinations(&self) -> usize {
        let is = |patterns| fits(self.mnemonic, patterns);
        match () {
            _ if is(TWO_DESTINATIONS) => 2,
            _ if is(NO_DESTINATION) || self.loads_into_lds() => 0,
            _ if is("v_cmpx_*") => usize::from(self.family == Family::Gfx9),
            _ if is("ds_*") => usize::from(is(LDS_RESULTS) || self.contains("_rtn")),
            _ if self.contains("_atomic_") => {
                usize::from(self.has("glc") || self.has("sc0") || self.rest.contains("_RETURN"))
            }
            _ => usize::from(!self.contains("_store") && !self.contains("prefetch")),
        }
    }

    fn reads_destination(&self, position: usize, operand: &str) -> bool {
        let is_half_load = self.contains("_d16") && !self.contains("format");
        let is_half = operand.trim_end().ends_with(".l") || operand.trim_end().ends_with(".h");
        // DPP leaves the old value in the lanes that it skips.
        let skips_lanes = self.mnemonic.ends_with("_dpp") && !self.mnemonic.starts_with("v_cmp");
        let keeps_rest = self.rest.contains("UNUSED_PRESERVE");
        fits(self.mnemonic, UPDATES_DESTINATION)
            || (position == 0 && (is_half_load || is_half || skips_lanes || keeps_rest))
            || (self.family < Family::Gfx11 && fits(self.mnemonic, "v_interp_p2_f32*"))
            || (position == 1 && self.mnemonic.starts_with("ds_bvh_stack_"))
    }
}

/// Splits at the commas that no bracket encloses.
fn operands(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0i32;
    text.split(move |character| {
        depth += i32::from(matches!(character, '[' | '('));
        depth -= i32::from(matches!(character, ']' | ')'));
        character == ',' && depth == 0
    })
}

/// The registers that an operand names, whatever modifiers surround them.
pub fn registers_in(operand: &str) -> impl Iterator<Item = Register> {
    // On gfx1250 a comment gives the whole number of a VGPR above 255: `v0 /*v256*/`.
    let operand = operand.split_once("/*").map_or(operand, |(_, comment)| comment);
    // After an operand, `a16` and `scc` are modifiers.
    let is_modifier =
        |&(position, word): &(usize, &str)| position > 0 && ["a16", "scc"].contains(&word);
    let words = operand.split_whitespace().enumerate().filter(move |word| !is_modifier(word));
    let words = words.flat_map(|(_, word)| word.split([',', '|', '-', '(', ')', '*', '.']));
    words.filter_map(|word| span_of(word.trim_matches(['[', ']']))).flatten().map(Register)
}

/// The register numbers of a word such as `v3`, `s[4:7` or `vcc`.
fn span_of(word: &str) -> Option<std::ops::Range<u16>> {
    if let Some(&(_, first, count)) = NAMED.iter().find(|named| named.0 == word) {
        return Some(first..first + count);
    }
    let (prefix, numbers) = word.split_at(word.find(|c: char| c == '[' || c.is_ascii_digit())?);
    let &(_, first, count) = FILES.iter().find(|file| file.0 == prefix)?;
    let numbers = numbers.trim_start_matches('[');
    let (low, high) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (low, high): (u16, u16) = (low.parse().ok()?, high.parse().ok()?);
    (low <= high && high < count).then(|| first + low..first + high + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effects(family: Family, text: &str) -> String {
        let registers = Registers::from_text(family, text);
        let names = |list: &[Register]| {
            let listed = list.iter().filter(|register| !register.is_exec());
            listed.map(Register::to_string).collect::<Vec<_>>().join(" ")
        };
        format!("{} <- {}", names(&registers.writes), names(&registers.reads))
    }

    #[test]
    fn modifiers_do_not_hide_registers() {
        let text = "v_fma_f32 v0, -|v1|, neg(s2), a3 op_sel:[0,1,0] // v9";
        assert_eq!(effects(Family::Gfx9, text), "v0 <- s2 v1 a3");
        let text = "image_sample v[0:1], [v4, v6], s[0:1], ttmp[4:5] dmask:0x3";
        assert_eq!(effects(Family::Gfx11, text), "v0 v1 <- s0 s1 ttmp4 ttmp5 v4 v6");
        assert_eq!(effects(Family::Gfx1250, "v_mov_b32_e32 v0 /*v256*/, v1"), "v256 <- v1");
    }

    #[test]
    fn a_load_into_lds_writes_no_register() {
        let text = "buffer_load_dword v1, s[4:5], 0 offen lds";
        assert_eq!(effects(Family::Gfx9, text), " <- s4 s5 m0 v1");
        assert!(loads_into_lds(text) && !loads_into_lds("ds_read_b32 v0, v1"));
    }

    #[test]
    fn both_halves_of_a_dual_instruction_count() {
        let text = "v_dual_fmac_f32 v0, v1, v2 :: v_dual_cndmask_b32 v3, s0, v4";
        assert_eq!(effects(Family::Gfx11, text), "v0 v3 <- s0 vcc_lo v0 v1 v2 v4");
    }

    #[test]
    fn numbers_outside_a_register_file_name_nothing() {
        assert_eq!(effects(Family::Gfx9, "v_mov_b32 v[9:70000], s999"), " <- ");
        assert_eq!(effects(Family::Gfx9, "v_mov_b32 v[3:1], s[0:"), " <- ");
    }
}
