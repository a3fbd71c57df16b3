//! The words on which LLVM is no oracle. Every other word that it accepts is compared.

use sqtt::Family;
use sqtt_decode::isa::builtin::Field::{self, *};

use crate::oracle::{Oracle, Sample, Word};

/// The operand codes of a literal of 8 bytes, on gfx1250, and of 4.
pub const LITERAL_CODES: [u32; 2] = [254, 255];

const SOURCES: [Field; 8] = [ssrc0, ssrc1, src0, src1, src2, scale0, scale1, soffset];

/// Until gfx11, the manuals let comparisons use DPP and LLVM does not.
pub fn lacks_encoding(family: Family, name: &str) -> bool {
    family < Family::Gfx11 && name.starts_with("vopc_dpp")
}

/// From gfx12 on, LLVM reads unassigned image opcodes in gfx9's encoding of `v_fma_mix*`.
pub fn is_of_another_family(oracle: Oracle<'_>, sample: &Sample) -> bool {
    oracle.encoding().name == "vimage" && sample.text.starts_with("v_fma_mix")
}

/// Whether the change from `origin` to `word` is one that the manuals forbid and LLVM may crash on.
/// `first` is the opcode's first sample.
pub fn is_illegal(oracle: Oracle<'_>, first: &Sample, origin: &Sample, word: Word) -> bool {
    let encoding = oracle.encoding();
    let is = |part| first.text.contains(part);
    let has_range = |odd: fn(u32) -> bool| range_sizes(&first.text).any(odd);
    let is_illegal = |field, value| match (field, value) {
        // Reserved values.
        (dst_sel | src0_sel | src1_sel, 7) | (dst_unused, 3) => true,
        (matrix_a_fmt | matrix_b_fmt, 5..) => is("f8f6f4"),
        (src0 | src1, ..256) if is("f8f6f4") => true,

        // Literals where none can be, or of two sizes at once.
        (vdst, 255) => oracle.family == Family::Gfx9,
        (vsrc2, 254) => true,
        (_, 254 | 255) if SOURCES.contains(&field) => {
            let size = if value == 254 { 8 } else { 4 };
            !encoding.can_have_literal(oracle.family)
                || is("barrier")
                || size == 8 && (is("::") || has_range(|size| size > 8))
                || ![0, size].contains(&(origin.bytes.len() - encoding.size))
        }

        // Scalar registers of a size that cannot exist.
        (src0 | src1 | src2 | sdata, ..128 | 209..240 | 249..254) => {
            field != sdata && has_range(|size| size > 8)
                || (108..124).contains(&value) && has_range(|size| !size.is_power_of_two())
        }
        _ => false,
    };
    encoding.fields.iter().any(|&field| {
        let value = encoding.read(field, word.bits);
        value != encoding.read(field, origin.word.bits) && is_illegal(field, value)
    })
}

/// Whether LLVM's text for `sample` would assemble to other fields than the sample has.
pub fn is_misprinted(oracle: Oracle<'_>, first: &Sample, sample: &Sample) -> bool {
    let get = |field| oracle.encoding().read(field, sample.word.bits);
    let is = |part| oracle.mnemonic(sample).contains(part);
    let has_halves = |sample: &Sample| sample.text.contains(".l") || sample.text.contains(".h");
    match oracle.encoding().name {
        // A lane pattern that equals the code of an inline constant is replaced by that constant.
        _ if (128..256).contains(&get(lanes)) => true,
        _ if (128..256).contains(&get(dpp_ctrl)) && (is("_mix") || is("8_f32")) => true,
        // A stray bit in an unused field hides which halves of the registers are meant.
        "vop3" | "vop3_dpp" | "vop3_dpp8" => has_halves(first) && !has_halves(sample),
        "scratch" if oracle.family == Family::Gfx10 => get(lds) == 1 && get(saddr) == 0x7f,
        // The hint for a cascading atomic that returns, which is reserved, prints as another.
        _ if is("atomic") && get(th) & 5 == 5 => true,
        _ => is("image_") && !image_fields_agree(oracle, sample),
    }
}

/// Where they do not, LLVM prints registers of some other size.
fn image_fields_agree(oracle: Oracle<'_>, sample: &Sample) -> bool {
    let get = |field| oracle.encoding().read(field, sample.word.bits);
    let is = |part| oracle.mnemonic(sample).contains(part);
    let data_fits = if is("atomic") {
        let masks = if is("cmpswap") { [3, 15] } else { [1, 3] };
        masks.contains(&get(dmask)) && get(d16) + get(tfe) == 0
    } else {
        !(is("gather4") || is("msaa")) || get(d16) + get(tfe) < 2
    };
    // Multisampled images have neither mip levels nor filtering.
    let dim_fits = get(dim) < 6 || !["mip", "sample", "gather", "lod"].into_iter().any(is);

    let further = sample.bytes[oracle.encoding().size..].iter().map(|&number| u32::from(number));
    let mut registers =
        [vdata, vaddr, vaddr1, vaddr2, vaddr3, vaddr4].map(get).into_iter().chain(further);
    let alignment = if oracle.family == Family::Gfx9 { 2 } else { 1 };
    let registers_exist = registers.all(|first| first <= 240 && first % alignment == 0);

    let addresses_fit = || {
        let sequential = oracle.ask(oracle.with(sample.word, nsa, 0));
        let count = sequential.and_then(|s| range_sizes(s.text.split(", ").nth(1)?).next());
        count.is_some_and(|n| oracle.family != Family::Gfx10 || (n - 1).div_ceil(4) == get(nsa))
    };
    data_fits && dim_fits && registers_exist && (get(nsa) == 0 || addresses_fit())
}

/// How many registers each `v[4:7]` in `text` has.
fn range_sizes(text: &str) -> impl Iterator<Item = u32> {
    text.split('[').skip(1).filter_map(|range| {
        let (first, last) = range.split_once(']')?.0.split_once(':')?;
        Some(last.parse::<u32>().ok()? - first.parse::<u32>().ok()? + 1)
    })
}
