//! The values that fields are given.

use sqtt_decode::isa::builtin::{Encoding, Field};

/// The operand code of `v0`.
const V: u32 = 256;

/// Literals that the types of source print differently.
pub const LITERALS: &[u64] =
    &[0x1, 0x3c00, 0x3f80, 0xffff, 0x3c00_3c00, 0x3f80_0000, 0x3ff0_0000, 0x1234_0000_0000_0000];

/// Variations of `blank` of which one is legal if its opcode exists, in the order to try them.
pub fn seeds(encoding: &Encoding, blank: u128) -> Vec<u128> {
    use Field::*;
    let (a, b, c) = (V + 32, V + 64, V + 96);
    let choices: &[(&[Field], &[&[u32]])] = &[
        (&[op_sel_hi], &[&[0], &[7], &[3]]),
        (&[src0, src1, src2], &[&[a, b, c], &[a, b, 0], &[a, 0, 0], &[a, b, 8], &[a, 8, 12]]),
        (&[src0, src1, src2], &[&[a, 8, 0], &[4, 8, 0], &[4, 0, 0], &[0, 0, 0]]),
        (&[src0, src1, src2], &[&[8, b, 0], &[8, b, c], &[a, b, V]]),
        (&[vsrc0, src1, src2], &[&[32, 0, 0], &[32, b, 0], &[32, b, c]]),
        (&[scale0, scale1], &[&[V + 4, V + 8]]),
        (&[unused], &[&[V]]),
        (&[abid], &[&[0], &[1]]),
        (&[matrix_b_fmt], &[&[0], &[7]]),
        (&[other_op], &[&[8]]),
        (&[saddr], &[&[0], &[0x7c], &[0x7d], &[0x7f]]),
        (&[returns], &[&[0], &[1]]),
        (&[gds], &[&[0], &[1]]),
        (&[lds], &[&[0], &[1]]),
        (&[dmask, unorm, r128], &[&[1, 0, 0], &[3, 0, 0], &[15, 1, 1]]),
        (&[vaddr4, dim], &[&[0, 0], &[0x7c, 1]]),
        (&[dpp_ctrl], &[&[0], &[0x151]]),
        (&[dst_sel], &[&[0], &[6]]),
        // A `v_cmpx_*_e64` must name `exec`, though it does not print it.
        (&[vdst, omod], &[&[0, 0], &[0x7e, 0]]),
    ];
    let mut seeds = vec![blank];
    for group in choices.chunk_by(|one, other| one.0 == other.0) {
        let fields = group[0].0;
        let set = |seed: u128, values: &[u32]| {
            let places = fields.iter().map(|&field| encoding.place_of(field)).zip(values);
            places.fold(seed, |seed, (place, &value)| place.map_or(seed, |p| p.write(seed, value)))
        };
        if encoding.place_of(fields[0]).is_some() {
            let settings = group.iter().flat_map(|choice| choice.1);
            seeds =
                settings.flat_map(|values| seeds.iter().map(|&seed| set(seed, values))).collect();
        }
    }
    seeds
}

/// Values that show what a field means. The last that LLVM accepts shows the most.
pub fn telling(field: Field, width: u32) -> Vec<u32> {
    use Field::*;
    let top = (1 << width) - 1;
    let mut values = match field {
        src0 | src1 | src2 | scale0 | scale1 | ssrc0 | ssrc1 => {
            vec![1, 106, 193, 242, 248, 254, 255, 16, V + 8, V + 136]
        }
        saddr | soffset => vec![0x7c, 0x7d, 0x7f, 193, 16],
        sdst | sdata | sbase | srsrc | ssamp => vec![1, 106, 0x7c, 0x7d, 16],
        vdst | vsrc0 | vsrc1 | vsrc2 | vsrc3 | vdata | data0 | data1 => vec![16, 136],
        vaddr | vaddr1 | vaddr2 | vaddr3 | vaddr4 => vec![0x7c, 16, 136],
        simm16 => vec![1, 9, 10, 64, 65, 0x80, 0xf801, 0xffff],
        dpp_ctrl => vec![0xe4, 0x101, 0x15f],
        other_op => vec![8],
        _ if width <= 3 => (0..=top).collect(),
        op_sel | dmask => vec![1, 2, 4, 8, 3, 7, 9, 11, 15],
        _ => vec![0, 1, 9, 10, 1 << (width - 1), top >> 1, top],
    };
    values.retain(|&value| value <= top);
    values
}

/// SplitMix64, so that samples and tables never depend on a crate's version.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next() as usize % choices.len()]
    }
}
