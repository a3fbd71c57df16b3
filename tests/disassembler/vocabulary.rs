//! The items from which an opcode's description is chosen. Of two that fit, the earlier wins.

use sqtt_decode::isa::builtin::{Encoding, Field, Item};

/// An item and its spelling in the tables.
pub struct Term {
    pub spelling: &'static str,
    pub item: Item,
}

const VECTOR_SIZES: &str = "v1 v2 v3 v4 v5 v6 v8 v9 v10 v12 v16 v32";
const SCALAR_SIZES: &str = "s1 s2 s3 s4 s8 s16";
const TYPES: &str = "b32 b64 f64 f16 i16 bf16 pk_f16 pk_bf16 splat_f16 plain code code/2";
const HALVES: &str = "f16.half i16.half bf16.half b32.half code.half \
    f16.high i16.high bf16.high b32.high";
const WIDE_TYPES: &str = "b32/2 b32/3 b32/4 b32/6 b32/8 b32/9 b32/12 b32/16 b32/32 f64/8 f64/16 \
    f16/4 f16/8 f16/16 bf16/4 bf16/8 bf16/16 i16/4 i16/8 i16/16 pk_f16/4 pk_f16/8 pk_bf16/4 pk_bf16/8";

/// Every term that prints a field of `encoding`.
pub fn of(encoding: &Encoding) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut fields = encoding.fields.clone();
    // Fixed text is the last resort.
    fields.sort_by_key(|&field| field == Field::op);
    for field in fields {
        for spelling in spellings(encoding, field) {
            let spelling = &*spelling.replace('$', field.name()).leak();
            let item = Item::parse(spelling).unwrap_or_else(|| panic!("cannot parse {spelling}"));
            terms.push(Term { spelling, item });
        }
    }
    terms
}

/// Each of the first words followed by each of the next, and so on. `~` is the empty word.
fn product(parts: &[&str]) -> Vec<String> {
    parts.iter().fold(vec![String::new()], |heads, tails| {
        let join = |head: String| {
            tails.split_whitespace().map(move |tail| head.clone() + tail.trim_matches('~'))
        };
        heads.into_iter().flat_map(join).collect()
    })
}

/// The ways in which `field` can print, with `$` for its name.
fn spellings(encoding: &Encoding, field: Field) -> Vec<String> {
    use Field::*;
    let has = |field| encoding.place_of(field).is_some();
    let when = |field, words| if has(field) { words } else { "~" };
    let words = |words: &str| product(&[words]);
    let vectors = |suffixes: &[&str]| product(&[&["$:", VECTOR_SIZES], suffixes].concat());
    let scalars = || product(&["$:", SCALAR_SIZES]);
    let modified = |operands: Vec<String>| {
        let mut forms = vec!["%"];
        forms.extend(has(neg).then_some("-%"));
        forms.extend(if has(abs) { &["|%|", "-|%|"][..] } else { &[] });
        forms.extend(has(sext).then_some("sext(%)"));
        let apply = |form: &'static str| operands.iter().map(move |each| form.replace('%', each));
        forms.into_iter().flat_map(apply).collect::<Vec<_>>()
    };
    let sources = || {
        let mut sources = modified(product(&["$:", &format!("{TYPES} {HALVES}")]));
        let file = match field {
            src0 => when(acc_a, "~ @acc_a @agpr"),
            src1 => when(acc_b, "~ @acc_b"),
            _ => when(acc_cd, "~ @acc_cd @agpr"),
        };
        sources.extend(product(&["$:", &format!("b32 f64 {WIDE_TYPES}"), file]));
        sources.extend(words("$:b32@agpr"));
        sources
    };
    let short_vectors = || modified(words("$:v1 $:v2 $:v1.half $:v1.high"));
    let accumulator = when(acc, "~ @acc");
    let not_to_lds = when(lds, "~ ?!lds");

    let groups = match field {
        // What the opcode alone implies.
        op => vec![
            words(r#""vcc" "vcc_lo" "off" "null" "gds" "lds""#),
            words("literal(hex) literal(b32) literal(f16) literal(f64)"),
        ],
        other_op | returns | imm | soe | sve | acc | acc_a | acc_b | acc_cd | sext | abs => vec![],
        attr_chan | en | unused => vec![],

        sdst | sbase | srsrc | ssamp => vec![scalars()],
        ssrc0 => vec![words("$:b32 $:b64 $:f16 $:i16 $:s1 $:s2 sendmsg($)")],
        ssrc1 => vec![words("$:b32 $:b64 $:f16 $:i16 gpr_idx($)")],
        simm16 => vec![
            words("$:dec $:hex $:hex>64 end_code() waitcnt() hwreg() sendmsg($) gpr_idx($)"),
            words("depctr() depctr(hold) delay() version()"),
        ],
        sdata => vec![scalars(), words("$:hex>64 $:dec")],
        soffset if has(sbase) => vec![words("scalar_offset() scalar_offset(unsigned) $:s1")],
        soffset => vec![words("$:b32")],

        vdst if has(vaddr) => vec![vectors(&[accumulator, when(returns, "~ ?returns ?!lds")])],
        vdst => vec![
            vectors(&[when(acc_cd, "~ @acc_cd @agpr")]),
            words("$:v1.half $:v1.high $:v1@agpr $:s1 $:s2"),
        ],
        src0 => vec![sources(), short_vectors(), words("matrix(a)")],
        src1 => vec![sources(), short_vectors(), words("matrix(b)")],
        src2 => vec![sources(), short_vectors()],
        scale0 | scale1 => vec![words("$:b32 $:b64")],
        vsrc0 | vsrc1 | vsrc2 | vsrc3 => vec![short_vectors(), words("$:s1 source_and_mask()")],
        neg => vec![words("$[0,1,2]")],
        op_sel => vec![lists(), words("byte_sel(0,1) byte_sel(1,0) byte_sel(3,2)")],
        neg_lo | neg_hi => vec![lists()],
        op_sel_hi => vec![product(&[&lists().join(" "), "~ =1"])],
        bitop3 => vec![words("$=hex>10")],
        sd => vec![words("compare_result()")],
        dpp_ctrl => vec![words("dpp()")],
        lanes => vec![words("dpp8()")],
        row_mask | bank_mask => vec![words("$==hex")],
        bound_ctrl | fi | cbsz | abid | blgp | index_key | scale_sel | offset0 | offset1 => {
            vec![words("$=dec")]
        }
        wait_exp | wait_vdst | wait_va_vdst | wait_vm_vsrc => vec![words("$==dec")],
        attr => vec![words("attribute()")],
        slot => vec![words("slot()")],
        target => vec![words("export_target() export_sources()")],

        data0 | data1 => vec![vectors(&[accumulator])],
        vdata if has(dmask) => {
            vec![product(&["image_data(", "~ gather acc gather,acc", ")"]), vectors(&[])]
        }
        vdata => vec![vectors(&[accumulator, when(tfe, "~ +tfe"), not_to_lds])],
        vaddr if has(dim) => vec![
            product(&[
                "image_address(",
                "0 1 2 3",
                "~ ,gradients ,gradients16",
                ",coordinates ~",
                "~ ,lod",
                ")",
            ]),
            product(&["ray_address(", "1,1,3,3,3 2,1,3,3,3 2,2,3,3,1 2,2,3,3,2", ")"]),
            words("$:s4"),
        ],
        vaddr if has(offen) => vec![words("buffer_address()")],
        vaddr if has(saddr) => {
            vec![vectors(&[]), words("global_address() scratch_address() scratch_address(sve)")]
        }
        vaddr => vec![vectors(&[accumulator])],
        vaddr1 => vec![words("$:s8")],
        vaddr2 => vec![words("tensor_groups()")],
        vaddr3 | vaddr4 => vec![],
        saddr => vec![
            product(&["scalar_address(", "global flat scratch scratch_or_none", ")"]),
            words("$:s2"),
        ],
        offset if has(sbase) => vec![words("$:signed_hex")],
        offset => vec![words("$=dec $=signed swizzle()")],
        format => vec![words("format()")],
        scale_offset => vec![words("$ space($,th,scope,nv)")],
        th => vec![words("th(load) th(store) th(atomic)")],
        dmask => vec![words("$=hex")],
        nsa => vec![words("space($)")],
        _ => vec![words("$")],
    };
    groups.concat()
}

/// Lists of one bit for each source, and perhaps bit 3 for the result.
fn lists() -> Vec<String> {
    let shapes: [&[&str]; 4] = [
        &["0 _"],
        &["0 _", ",1 ,3 ,_"],
        &["0 _", ",1 ,_", ",2 ,3 ,_"],
        &["0 _", ",1 ,_", ",2 ,_", ",3 ,_"],
    ];
    shapes.iter().flat_map(|shape| product(&[&["$["], *shape, &["]"]].concat())).collect()
}
