//! Parquet's encodings of values, from `Encodings.md` of its specification.

use std::ops::RangeInclusive;

use crate::block::Texts;

const BLOCK: usize = 128;
const MINIBLOCK: usize = 32;

fn varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn zigzag(number: i64, out: &mut Vec<u8>) {
    varint((number << 1 ^ number >> 63) as u64, out);
}

/// `DELTA_BINARY_PACKED`. Returns the least and the greatest value.
///
/// Values of 32 bits must be less than 2³¹ apart, so that their deltas need no wrapping.
pub(super) fn deltas<T: Copy + Into<i64>>(
    values: &[T],
    out: &mut Vec<u8>,
) -> Option<RangeInclusive<i64>> {
    [BLOCK, BLOCK / MINIBLOCK, values.len()].iter().for_each(|&n| varint(n as u64, out));
    let first = values.first().map(|&first| first.into());
    zigzag(first.unwrap_or(0), out);
    let (mut least, mut greatest) = (first?, first?);
    let mut deltas = [0_i64; BLOCK];
    for (block, before) in values[1..].chunks(BLOCK).zip(values.chunks(BLOCK)) {
        let (start, end): (i64, i64) = (block[0].into(), block[block.len() - 1].into());
        let (step, mut differences) = (start.wrapping_sub(before[0].into()), 0);
        for (delta, (&value, &before)) in deltas.iter_mut().zip(block.iter().zip(before)) {
            *delta = value.into().wrapping_sub(before.into());
            differences |= *delta ^ step;
        }
        // Most columns are constant, or count up, for thousands of rows.
        if differences == 0 && matches!(step, 0 | 1) && start <= end {
            (least, greatest) = (least.min(start), greatest.max(end));
            zigzag(step, out);
            out.extend([0; BLOCK / MINIBLOCK]);
            continue;
        }
        let mut base = step;
        for (&value, &delta) in block.iter().zip(&deltas) {
            (least, greatest) = (least.min(value.into()), greatest.max(value.into()));
            base = base.min(delta);
        }
        deltas[block.len()..].fill(base);
        let above = deltas.map(|delta| delta.wrapping_sub(base) as u64);
        let miniblocks = above.as_chunks::<MINIBLOCK>().0;
        let widths: [u32; BLOCK / MINIBLOCK] = std::array::from_fn(|number| {
            u64::BITS - miniblocks[number].iter().fold(0_u64, |all, one| all | one).leading_zeros()
        });
        zigzag(base, out);
        out.extend(widths.map(|width| width as u8));
        miniblocks.iter().zip(widths).for_each(|(miniblock, width)| pack(miniblock, width, out));
    }
    Some(least..=greatest)
}

/// Appends `width` bits of each value, lowest first.
#[inline]
fn pack(values: &[u64; MINIBLOCK], width: u32, out: &mut Vec<u8>) {
    if width <= 16 {
        // Eight values fill `width` bytes, which takes no branch.
        let four = |v: &[u64]| u128::from(v.iter().rfold(0_u64, |all, one| all << width | one));
        for eight in values.as_chunks::<8>().0 {
            let end = out.len() + width as usize;
            out.extend((four(&eight[..4]) | four(&eight[4..]) << (4 * width)).to_le_bytes());
            out.truncate(end);
        }
        return;
    }
    let (mut pending, mut bits) = (0_u128, 0);
    for &value in values {
        (pending, bits) = (pending | u128::from(value) << bits, bits + width);
        if bits >= 64 {
            out.extend((pending as u64).to_le_bytes());
            (pending, bits) = (pending >> 64, bits - 64);
        }
    }
    out.extend(&pending.to_le_bytes()[..bits as usize / 8]);
}

/// A run of the hybrid `RLE`: one value of up to eight bits, `count` times.
fn repeated(value: u8, count: usize, out: &mut Vec<u8>) {
    varint((count as u64) << 1, out);
    out.push(value);
}

/// A bit-packed run of the hybrid `RLE`. It has groups of eight values, which take `width` bytes.
fn packed(bytes: &[u8], width: usize, out: &mut Vec<u8>) {
    let groups = bytes.len().div_ceil(width);
    varint((groups as u64) << 1 | 1, out);
    out.extend(bytes);
    out.resize(out.len() + groups * width - bytes.len(), 0);
}

/// The definition levels of a nullable column. `present` has a bit for each row, if any is null.
pub(super) fn levels(present: Option<&[u8]>, rows: usize, out: &mut Vec<u8>) {
    let mut run = Vec::new();
    match present {
        Some(bits) => packed(bits, 1, &mut run),
        None => repeated(1, rows, &mut run),
    }
    out.extend((run.len() as u32).to_le_bytes());
    out.extend(run);
}

/// `RLE_DICTIONARY`. With a whole byte for each code, Snappy finds the repeats of a loop.
pub(super) fn codes(codes: &[u8], out: &mut Vec<u8>) {
    out.push(8);
    match codes.iter().fold(0, |differences, code| differences | code ^ codes[0]) {
        0 => repeated(codes[0], codes.len(), out),
        _ => packed(codes, 8, out),
    }
}

/// `PLAIN`, for the texts of a dictionary.
pub(super) fn plain(words: &[String], out: &mut Vec<u8>) {
    for word in words {
        out.extend((word.len() as u32).to_le_bytes());
        out.extend(word.as_bytes());
    }
}

/// `DELTA_BYTE_ARRAY`, in which a text that repeats the one before it takes next to nothing.
pub(super) fn suffixes(Texts { offsets, joined, is_present }: &Texts, out: &mut Vec<u8>) {
    let (mut prefixes, mut lengths, mut rests) = (Vec::new(), Vec::new(), String::new());
    let mut before = "";
    for (ends, _) in offsets.windows(2).zip(is_present).filter(|row| *row.1) {
        let text = &joined[ends[0] as usize..ends[1] as usize];
        let mut pairs = text.char_indices().zip(before.chars());
        let differs_at = (text != before).then(|| pairs.find(|((_, a), b)| a != b)).flatten();
        let shared = differs_at.map_or(text.len().min(before.len()), |((at, _), _)| at);
        prefixes.push(shared as i32);
        lengths.push((text.len() - shared) as i32);
        rests += &text[shared..];
        before = text;
    }
    deltas(&prefixes, out);
    deltas(&lengths, out);
    out.extend(rests.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_packs_each_bit_in_its_place() {
        for width in 0..=64 {
            let noise = |n: usize| (n as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let values = std::array::from_fn(|n| noise(n).unbounded_shr(64 - width));
            let each_bit = values.iter().flat_map(|v| (0..width).map(move |bit| v >> bit & 1 == 1));
            let mut bytes = Vec::new();
            pack(&values, width, &mut bytes);
            assert_eq!(bytes, crate::block::bits(&Vec::from_iter(each_bit), |&bit| bit), "{width}");
        }
    }

    #[test]
    fn deltas_have_a_header_a_base_and_widths_and_give_their_bounds() {
        let mut bytes = Vec::new();
        assert_eq!(deltas(&[7, 5, 3, 1, 2, 3, 4, 5], &mut bytes), Some(1..=7));
        // The deltas are -2 three times and 1 four times: 0 and 3 above the base, in two bits each.
        assert_eq!(bytes, [0x80, 1, 4, 8, 14, 3, 2, 0, 0, 0, 0xc0, 0x3f, 0, 0, 0, 0, 0, 0]);
        let wrapping = [i64::MAX - 1, i64::MAX, i64::MIN, i64::MIN + 1];
        assert_eq!(deltas(&wrapping, &mut bytes), Some(i64::MIN..=i64::MAX));
        assert_eq!(deltas::<i64>(&[], &mut bytes), None);
    }
}
