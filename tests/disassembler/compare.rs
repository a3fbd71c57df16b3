//! Compares our size, text and facts with LLVM's, over variations of every opcode.

use std::collections::HashSet;

use rayon::prelude::*;
use sqtt::Gpu;
use sqtt::internals::Llvm;
use sqtt_decode::isa::Facts;
use sqtt_decode::isa::builtin::{Field, IsaVariant};

use crate::limits;
use crate::oracle::{Oracle, Reference, Sample, library};
use crate::probe::Probe;
use crate::values::Random;

/// How much of a target is compared.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// Every opcode, with every value of the fields of each kind of operand.
    Whole,
    /// Every opcode, as one word.
    Opcodes,
    /// One opcode in [`SAMPLE`], with its fields varied.
    Sample,
}

const SAMPLE: usize = 40;
/// How many random words are tried for each opcode that the tables lack.
const SEARCH: usize = 1500;

#[test]
#[ignore = "takes every opcode"]
fn every_opcode_with_each_field_varied_equals_llvms() {
    compare(IsaVariant::all().into_iter().map(|target| target.gpu()), Depth::Whole);
}

#[test]
fn a_sample_of_opcodes_with_each_field_varied_equals_llvms() {
    compare(IsaVariant::all().into_iter().map(|target| target.gpu()), Depth::Sample);
}

#[test]
#[ignore = "takes every opcode"]
fn gpus_that_share_a_target_have_the_same_opcodes() {
    let gpus = sqtt_decode::target::Target::LISTED.iter().flat_map(|target| target.gpus());
    let others = gpus.filter(|&gpu| IsaVariant::of(gpu).is_some_and(|isa| isa.gpu() != gpu));
    let is_known_to_llvm = |gpu: &Gpu| !["gfx940", "gfx941"].contains(&&*gpu.to_string());
    compare(others.filter(is_known_to_llvm), Depth::Opcodes);
}

fn compare(gpus: impl Iterator<Item = Gpu>, depth: Depth) {
    let Some(library) = library() else { return };
    let gpus: Vec<Gpu> = gpus.collect();
    let failures: Vec<String> =
        gpus.into_par_iter().flat_map(|gpu| failures(library, gpu, depth)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A message for each opcode on which we differ.
fn failures(library: &'static Llvm, gpu: Gpu, depth: Depth) -> Vec<String> {
    let target = IsaVariant::of(gpu).unwrap();
    let (set, llvm) = (target.instruction_set(), &Reference::new(library, gpu));
    let random = &mut Random(target.name.bytes().fold(1, |seed, b| seed << 8 | u64::from(b)));
    let step = if depth == Depth::Sample { SAMPLE } else { 1 };
    let (mut compared, mut failures) = (0, Vec::new());
    for (index, (encoding, table)) in set.opcodes().iter().enumerate() {
        if limits::lacks_encoding(target.family, encoding.name) {
            continue;
        }
        let oracle = Oracle { llvm, family: target.family, set, index };
        let mut fail = |how| failures.push(format!("{gpu} {}: {how}", encoding.name));
        let mut exhausted = HashSet::new();
        for (opcode, row) in table.rows().step_by(step) {
            let Some(mut probe) = oracle.find(opcode) else {
                fail(format!("LLVM lacks {}", row.name));
                continue;
            };
            if depth != Depth::Opcodes {
                vary(&mut probe, random);
            }
            let items_before = exhausted.len();
            exhausted.extend(row.operands.split(' ').map(|item| item.trim_end_matches(',')));
            if depth == Depth::Whole && exhausted.len() > items_before {
                probe.fields.clone().into_iter().for_each(|field| probe.exhaust(field));
            }
            compared += probe.samples.len();
            if let Some(how) = probe.samples.iter().find_map(|sample| difference(oracle, sample)) {
                fail(how);
            }
        }
        for opcode in oracle.opcodes().filter(|&opcode| table.row(opcode).is_none()).step_by(step) {
            if let Some(sample) = search(oracle, opcode, random) {
                fail(format!("we lack {sample}"));
            }
        }
    }
    assert!(compared > 1000, "only {compared} words of {gpu} were compared");
    println!("{gpu}: {compared} words");
    failures
}

fn vary(probe: &mut Probe<'_>, random: &mut Random) {
    probe.vary_each_field();
    probe.set_all_fields();
    probe.flip_each_bit();
    probe.wander(60, random);
}

/// Looks for `opcode` among the seeds, and near them in case it needs a value that they lack.
fn search(oracle: Oracle<'_>, opcode: u32, random: &mut Random) -> Option<Sample> {
    let (encoding, seeds) = (oracle.encoding(), oracle.seeds(opcode));
    let attempt = |_| {
        let mut word = random.pick(&seeds);
        for _ in 0..=random.next() % 3 {
            let field = random.pick(&encoding.fields);
            let values = [0, 1, 2, 0x7c, 0x7d, 0x7e, 0x100, u32::MAX, random.next() as u32];
            word = oracle.with(word, field, random.pick(&values));
        }
        let word = oracle.with(word, Field::op, opcode);
        let is_in_encoding = oracle.set.encoding_of(word.bits) == Some(oracle.index);
        let sample = is_in_encoding.then(|| oracle.ask(word))?;
        sample.filter(|sample| !limits::is_of_another_family(oracle, sample))
    };
    oracle.find(opcode).map(|mut probe| probe.samples.remove(0)).or((0..SEARCH).find_map(attempt))
}

fn difference(oracle: Oracle<'_>, sample: &Sample) -> Option<String> {
    // Bytes follow, so that too great a size shows.
    let ours = oracle.set.decode(&[&sample.bytes[..], &[0; 12]].concat());
    if (ours.size as usize, &ours.text) != (sample.bytes.len(), &sample.text) {
        return Some(format!("{sample}\n  but we have {} bytes of {}", ours.size, ours.text));
    }
    let facts = Facts::from_text(oracle.family, &sample.text);
    (ours.facts != facts)
        .then(|| format!("{sample}\n  has {facts:?}\n  but we have {:?}", ours.facts))
}
