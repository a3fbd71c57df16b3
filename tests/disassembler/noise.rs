//! Bytes that are no code.

use sqtt_decode::isa::Class;
use sqtt_decode::isa::builtin::{Field, InstructionSet, IsaVariant};

use crate::values::Random;

/// Random words of each encoding in turn, since uniform ones would seldom reach the rare encodings.
pub fn words(set: &InstructionSet, each: usize) -> Vec<Vec<u8>> {
    let mut random = Random(1);
    let mut words = Vec::new();
    for (encoding, table) in set.opcodes() {
        let opcodes: Vec<u32> =
            table.rows().map(|row| row.0).chain([random.next() as u32]).collect();
        for _ in 0..each {
            let noise = u128::from(random.next()) << 64 | u128::from(random.next());
            let word = noise & !encoding.mask | random.pick(&encoding.patterns);
            let word = encoding.place_of(Field::op).unwrap().write(word, random.pick(&opcodes));
            let mut bytes = [&word.to_le_bytes()[..], &random.next().to_le_bytes()].concat();
            // Now and then a byte takes a value that selects a literal, DPP or a special register.
            let at = random.next() as usize % (2 * bytes.len());
            bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte |= 0xe8);
            words.push(bytes);
        }
    }
    words
}

#[test]
fn any_bytes_give_an_instruction_or_data_within_them() {
    for target in IsaVariant::all() {
        let set = target.instruction_set();
        for (bytes, cut) in words(set, 100).into_iter().zip((1..20).cycle()) {
            for bytes in [&bytes[..], &bytes[..cut]] {
                let decoded = set.decode(bytes);
                let (size, is_data) = (decoded.size as usize, decoded.text.starts_with('.'));
                let about = format!("{}: {bytes:02x?} gave {decoded:?}", target.gpu());
                assert!((1..=bytes.len()).contains(&size), "{about}");
                assert!(size % 4 == 0 || bytes.len() < 4, "{about}");
                assert_eq!(is_data, decoded.facts.class == Class::Undecodable, "{about}");
                // What follows an instruction has no say in its text.
                assert!(is_data || set.decode(&bytes[..size]).text == decoded.text, "{about}");
            }
        }
    }
}

#[test]
fn every_row_of_the_tables_can_be_read() {
    for target in IsaVariant::all() {
        for (_, table) in target.instruction_set().opcodes() {
            for (_, row) in table.rows() {
                assert!(row.is_well_formed(), "{} {}", row.name, row.operands);
            }
        }
    }
}
