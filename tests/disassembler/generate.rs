//! Writes the tables of a family from what LLVM prints.

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;
use sqtt::Family;
use sqtt::internals::Llvm;
use sqtt_decode::isa::builtin::{Field, InstructionSet, IsaVariant};

use crate::common::{blessing, repository};
use crate::describe::Description;
use crate::oracle::{Oracle, Reference, library};
use crate::probe::Probe;
use crate::values::Random;
use crate::{limits, vocabulary};

#[test]
#[ignore = "takes every opcode"]
fn tables_are_what_llvm_gives() {
    let Some(library) = library() else { return };
    let mut families: Vec<Family> =
        IsaVariant::all().into_iter().map(|target| target.family).collect();
    families.dedup();
    families.into_par_iter().for_each(|family| {
        let (text, failures) = tables(library, family);
        assert!(failures.is_empty(), "{}", failures.join("\n"));
        let path =
            repository().join(format!("crates/sqtt-decode/src/isa/builtin/tables/{family}.txt"));
        if blessing() {
            std::fs::write(&path, &text).unwrap();
        }
        let is_current = std::fs::read_to_string(&path).unwrap() == text;
        assert!(is_current, "{} is out of date; SQTT_BLESS=1 rewrites it", path.display());
    });
}

/// The rows of one section: for each number, its readings with the targets that have each.
#[derive(Default)]
struct Section(BTreeMap<u32, Vec<(Vec<&'static str>, String)>>);

impl Section {
    /// The opcodes of one encoding. Targets share a description wherever one fits both.
    fn of_opcodes(oracles: &[(IsaVariant, Oracle<'_>)], failures: &mut Vec<String>) -> Self {
        let encoding = oracles[0].1.encoding();
        let (mut section, vocabulary) = (Self::default(), vocabulary::of(encoding));
        for opcode in oracles[0].1.opcodes() {
            let mut previous: Option<Description> = None;
            for &(target, oracle) in oracles {
                let Some(probe) = oracle.find(opcode).map(sampled) else { continue };
                let shared = previous.take().filter(|previous| previous.fits(&probe));
                match shared.map_or_else(|| Description::of(&probe, &vocabulary), Ok) {
                    Ok(description) => {
                        let mnemonic = oracle.mnemonic(&probe.samples[0]);
                        section.add(
                            opcode,
                            target,
                            format!("{mnemonic} {}", description.spelling()),
                        );
                        previous = Some(description);
                    }
                    Err(why) => failures.push(format!("{} {} {why}", target.gpu(), encoding.name)),
                }
            }
        }
        section
    }

    /// Turns plain comparisons into those of a DPP `encoding`, which takes no 64-bit operands.
    fn add_lane_patterns(&mut self, family: Family, encoding: &str) {
        const DPP: &str =
            "-|vsrc0:v1|, -|vsrc1:v1| dpp() row_mask==hex bank_mask==hex bound_ctrl=dec";
        let sources = if encoding == "vopc_dpp" { DPP } else { "vsrc0:v1, vsrc1:v1 dpp8()" };
        let inactive = if family == Family::Gfx9 { "" } else { " fi=dec" };
        self.0.retain(|_, readings| !readings[0].1.contains("64"));
        for (_, reading) in self.0.values_mut().flatten() {
            let head = reading.split_once("src0:").unwrap().0.replace("_e32", "_dpp");
            *reading = format!("{head}{sources}{inactive}");
        }
    }

    fn add(&mut self, number: u32, target: IsaVariant, reading: String) {
        let readings = self.0.entry(number).or_default();
        match readings.iter_mut().find(|known| known.1 == reading) {
            Some(known) => known.0.push(target.name),
            None => readings.push((vec![target.name], reading)),
        }
    }

    fn write(&self, heading: &str, all_targets: usize, text: &mut String) {
        if !self.0.is_empty() {
            writeln!(text, "\n[{heading}]").unwrap();
        }
        for (number, readings) in &self.0 {
            for (targets, reading) in readings {
                let targets = if targets.len() == all_targets { "all" } else { &targets.join(",") };
                writeln!(text, "{number:<4} {targets} {}", reading.trim_end()).unwrap();
            }
        }
    }
}

/// The file of `family`, and a message for each opcode that could not be described.
fn tables(library: &'static Llvm, family: Family) -> (String, Vec<String>) {
    let targets = IsaVariant::all().into_iter().filter(|target| target.family == family);
    let targets: Vec<_> = targets.map(|each| (each, Reference::new(library, each.gpu()))).collect();
    let [major, minor, _] = library.version();
    let mut text = format!(
        "# The {family} family as LLVM {major}.{minor} prints it. Generated: see docs/internals/disassembler.md.\n\
         # A row is a number, the targets that have it, a name, and the operands and modifiers.\n"
    );
    write_names(&targets, &mut text);

    // Describing operands takes the names, and no opcodes.
    let names = &*text.clone().leak();
    let sets: Vec<_> = targets.iter().map(|each| InstructionSet::new(each.0, names)).collect();
    let mut failures = Vec::new();
    let encodings: Vec<&str> = sets[0].opcodes().iter().map(|opcodes| opcodes.0.name).collect();
    for &name in &encodings {
        let is_derived = limits::lacks_encoding(family, name);
        let asked = if is_derived { "vopc" } else { name };
        let index = encodings.iter().position(|&name| name == asked).unwrap();
        let oracles: Vec<_> = targets
            .iter()
            .zip(&sets)
            .map(|((target, llvm), set)| (*target, Oracle { llvm, family, set, index }))
            .collect();
        let mut section = Section::of_opcodes(&oracles, &mut failures);
        if is_derived {
            section.add_lane_patterns(family, name);
        }
        if section.0.is_empty() {
            failures.push(format!("no opcode of {family} is in {name}"));
        }
        section.write(name, targets.len(), &mut text);
    }
    (text, failures)
}

fn sampled(mut probe: Probe<'_>) -> Probe<'_> {
    probe.vary_each_field();
    probe.set_all_fields();
    // The operands of memory instructions depend on several fields together.
    if probe.fields.contains(&Field::vaddr) || probe.fields.contains(&Field::sbase) {
        probe.set_pairs_of_flags();
        probe.wander(150, &mut Random(0));
    }
    probe
}

/// The names of hardware registers, messages and buffer formats.
fn write_names(targets: &[(IsaVariant, Reference)], text: &mut String) {
    // The heading, an instruction that prints such names, their field and number, and what precedes one.
    const LISTS: [(&str, &str, Field, u32, &str); 3] = [
        ("hwreg", "s_getreg_b32", Field::simm16, 64, "hwreg("),
        ("sendmsg", "s_sendmsg", Field::simm16, 256, "sendmsg("),
        ("format", "tbuffer_load_format_x", Field::format, 128, "format:["),
    ];
    for (heading, mnemonic, field, count, opening) in LISTS {
        let mut section = Section::default();
        for (target, llvm) in targets {
            let (set, family) = (&InstructionSet::new(*target, ""), target.family);
            let oracles = (0..set.opcodes().len()).map(|index| Oracle { llvm, family, set, index });
            let mut probes = oracles
                .filter(|oracle| oracle.encoding().place_of(field).is_some())
                .flat_map(|oracle| oracle.opcodes().filter_map(move |opcode| oracle.find(opcode)));
            let Some(Probe { oracle, samples, .. }) =
                probes.find(|probe| probe.oracle.mnemonic(&probe.samples[0]) == mnemonic)
            else {
                continue;
            };
            let name_of = |number| {
                let text = oracle.ask(oracle.with(samples[0].word, field, number))?.text;
                let name = text.split_once(opening)?.1.split([' ', ')', ']']).next()?;
                name.starts_with(char::is_alphabetic).then(|| name.trim_end_matches(',').to_owned())
            };
            // Until gfx11 a message has 4 bits, and some are named only with an operation above them.
            let has_operation = heading == "sendmsg" && family < Family::Gfx11;
            for number in 0..if has_operation { 16 } else { count } {
                let name =
                    name_of(number).or_else(|| name_of(number | 16).filter(|_| has_operation));
                name.into_iter().for_each(|name| section.add(number, *target, name));
            }
        }
        section.write(heading, targets.len(), text);
    }
}
