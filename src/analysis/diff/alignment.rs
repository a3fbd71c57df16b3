//! Which loops and instructions of two versions of a kernel are the same, though addresses and
//! registers moved.

use super::pairing::Pairing;
use crate::analysis::cycle_classes::ratio;
use crate::analysis::loop_profile::{LoopProfile, main_loop};
use crate::analysis::profile::{InstructionProfile, Profile};
use crate::code::file_name;
use crate::isa::{mnemonic_of, opcode_of};
use crate::lean::Order;

/// Something before and after a change. At least one is there.
pub(crate) type Pair<'a, T> = [Option<&'a T>; 2];

/// Something, and where it lies within what is around it, from 0 to 1.
struct Placed<'a, T> {
    item: &'a T,
    position: f64,
}

fn position(address: u64, [low, high]: [u64; 2]) -> f64 {
    ratio(address.saturating_sub(low), high.saturating_sub(low))
}

fn finish<'a, T>(pairing: Pairing<'_, Placed<'a, T>>) -> Vec<Pair<'a, T>> {
    pairing.finish().into_iter().map(|pair| pair.map(|side| Some(side?.item))).collect()
}

pub(crate) fn align_loops(kernels: [&Profile; 2]) -> Vec<Pair<'_, LoopProfile>> {
    let placed = kernels.map(|kernel| {
        let loops = kernel.loops.iter();
        let place = |header| position(header, kernel.addresses);
        let mut placed: Vec<_> =
            loops.map(|item| Placed { item, position: place(item.header) }).collect();
        placed.order_by_key(|placed| placed.item.header);
        placed
    });
    let mains = kernels.map(|kernel| main_loop(&kernel.loops));
    let is_main = |item| mains.iter().flatten().any(|&main| std::ptr::eq(main, item));

    let mut pairing = Pairing::new([&placed[0], &placed[1]]);
    if kernels.iter().all(|kernel| kernel.loops_omitted == 0) {
        pairing
            .in_order(false, |l| Some((l.item.parent.is_some(), l.item.matrix_instructions > 0)));
    }
    pairing.nearest(|l| l.position, |l| Some((is_main(l.item), l.item.source.as_ref()?)));
    pairing.in_order(false, |l| is_main(l.item).then_some(()));
    pairing.nearest(|l| l.position, |l| Some(l.item.parent.is_some()));
    finish(pairing)
}

/// An instruction's text without the numbers of its registers, or its branch's distance.
fn shape(text: &str) -> String {
    if text.starts_with("s_branch") || text.starts_with("s_cbranch") {
        return mnemonic_of(text).into();
    }
    let (mnemonic, operands) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let is_number = |c: char| c.is_ascii_digit() || "[:]".contains(c);
    let words = operands.split_inclusive([' ', ',', '|', '-']).map(|word| {
        let name = word.trim_end_matches([' ', ',', '|', '-']);
        let file = name.trim_end_matches(is_number);
        if ["v", "s", "a", "ttmp"].contains(&file) { file } else { word }
    });
    std::iter::once(mnemonic).chain(words).collect()
}

/// The mnemonic, and for `s_waitcnt` the counters that it names.
fn opcode(text: &str) -> String {
    match opcode_of(text) {
        "s_waitcnt" => text.replace(|c: char| c.is_ascii_digit(), ""),
        opcode => opcode.into(),
    }
}

/// Pairs the instructions of two loops, or of two kernels, which span `addresses`. `are_whole`
/// says that neither side lacks any, so that their numbers can be compared.
pub(crate) fn align_instructions<'a>(
    sides: [Vec<&'a InstructionProfile>; 2],
    addresses: [[u64; 2]; 2],
    are_whole: bool,
) -> Vec<Pair<'a, InstructionProfile>> {
    let placed = [0, 1].map(|side| {
        let place = |&item: &&'a InstructionProfile| Placed {
            item,
            position: position(item.site.address, addresses[side]),
        };
        sides[side].iter().map(place).collect::<Vec<_>>()
    });
    let mut pairing = Pairing::new([&placed[0], &placed[1]]);
    if are_whole {
        pairing.in_order(false, |row| Some(shape(&row.item.site.text)));
    }
    for likeness in [shape, opcode] {
        pairing.nearest(
            |row| row.position,
            |row| Some((likeness(&row.item.site.text), file_name(row.item.site.source.as_ref()?))),
        );
        pairing.nearest(|row| row.position, |row| Some(likeness(&row.item.site.text)));
    }
    finish(pairing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_forgets_registers_and_distances_only() {
        assert_eq!(
            shape("v_fma_f32 v1, -s2, |v[4:5]|, 4"),
            shape("v_fma_f32 v9, -s7, |v[10:11]|, 4")
        );
        assert_eq!(shape("s_cbranch_scc1 65300"), shape("s_cbranch_scc1 65280"));
        assert_ne!(shape("ds_read_b32 v1, v2 offset:8"), shape("ds_read_b32 v1, v2 offset:16"));
        assert_ne!(shape("v_add_u32 v1, s2, v3"), shape("v_add_u32 v1, v2, v3"));
        assert_eq!(opcode("s_waitcnt vmcnt(0)"), opcode("s_waitcnt vmcnt(12)"));
        assert_ne!(opcode("s_waitcnt vmcnt(0)"), opcode("s_waitcnt lgkmcnt(0)"));
    }
}
