//! Compares whole code objects with LLVM's text.
//!
//! With `SQTT_CODE_OBJECTS=FOLDER` and `--nocapture` this measures the table in
//! `docs/internals/disassembler.md`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use sqtt::Gpu;
use sqtt::internals::{Blob, Llvm};
use sqtt_decode::code::Binary;
use sqtt_decode::isa::builtin::IsaVariant;
use sqtt_decode::isa::{Class, Decoder, mnemonic_of};

use crate::common::repository;
use crate::oracle::{Reference, library};

/// The distinct instructions of one GPU, with how often each occurs.
type Census = HashMap<Vec<u8>, u64>;

#[derive(Default)]
struct Tally {
    lines: u64,
    equal: u64,
    /// LLVM refuses them or calls an operand invalid, and we read an instruction.
    refused: u64,
    /// An example of each mnemonic that is not equal.
    examples: BTreeMap<String, String>,
}

#[test]
fn real_code_equals_llvms_text() {
    let Some(library) = library() else { return };
    let folder = std::env::var_os("SQTT_CODE_OBJECTS").map(PathBuf::from);
    let mut censuses: BTreeMap<Gpu, Census> = BTreeMap::new();
    for entry in walkdir::WalkDir::new(folder.unwrap_or(repository().join("fixtures"))) {
        let Ok(bytes) = Blob::given(entry.unwrap().path()).open() else { continue };
        for object in Binary::all_in("", &bytes, Decoder::builtin).unwrap_or_default() {
            if let Some(target) = object.instruction_set().and_then(IsaVariant::of) {
                count(&object, target, censuses.entry(target.gpu()).or_default());
            }
        }
    }
    assert!(!censuses.is_empty(), "found no code objects");

    let mut failed = Vec::new();
    for (gpu, census) in censuses {
        let Tally { lines, equal, refused, examples } = tally(library, gpu, &census);
        let (distinct, different) = (census.len(), lines - equal - refused);
        println!(
            "{gpu}: {lines} lines, {distinct} distinct, {refused} refused, {different} differ"
        );
        examples.values().for_each(|example| println!("  {example}"));
        failed.extend((10_000 * different > lines).then_some(gpu));
    }
    assert_eq!(failed, [], "more than one line in 10,000 differs");
}

fn count(object: &Binary, target: IsaVariant, census: &mut Census) {
    for start in object.function_starts() {
        let mut rest = object.machine_code(start).unwrap();
        while !rest.is_empty() {
            let word = rest.split_off(..target.instruction_set().decode(rest).size as usize);
            *census.entry(word.unwrap().to_vec()).or_default() += 1;
        }
    }
}

fn tally(library: &'static Llvm, gpu: Gpu, census: &Census) -> Tally {
    let (set, llvm) =
        (IsaVariant::of(gpu).unwrap().instruction_set(), Reference::new(library, gpu));
    let mut tally = Tally::default();
    for (bytes, &count) in census {
        // Bytes follow, so that too small a size shows.
        let (ours, theirs) = (set.decode(bytes), llvm.read(&[bytes, &[0; 12][..]].concat()));
        tally.lines += count;
        match &theirs {
            Some((size, text)) if (*size, text) == (bytes.len(), &ours.text) => {
                tally.equal += count
            }
            None if ours.facts.class == Class::Undecodable => tally.equal += count,
            _ => {
                // Of a scaled matrix product, it may read the prefix and refuse the rest.
                let read = theirs.as_ref().map_or(0, |theirs| theirs.0);
                let is_refused = bytes
                    .get(read..)
                    .is_some_and(|rest| !rest.is_empty() && llvm.read(rest).is_none());
                tally.refused += if is_refused { count } else { 0 };
                let example = format!("{bytes:02x?}: `{}`, but LLVM has {theirs:?}", ours.text);
                tally.examples.insert(mnemonic_of(&ours.text).to_owned(), example);
            }
        }
    }
    tally
}
