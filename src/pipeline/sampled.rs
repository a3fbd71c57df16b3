//! Giving each PC sample an instruction.
//!
//! No sample is dropped. One whose instruction is not in the code, or cannot be told from others,
//! gets an instruction of its own from what its file says.

use std::collections::{BTreeMap, HashMap};

use crate::code::{Function, Instruction, InstructionId, Program, Source};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::input::{AlikeSamples, Library, SampledSite};
use crate::instruction_sums::{SampleCounts, Samples};
use crate::isa::{Class, Facts, opcode_of};
use crate::units::Pc;

/// Stands for the address that a file does not give.
pub(crate) const NO_ADDRESS: Pc = Pc { code_object: 0, address: 0 };

/// The samples of some launches, by site.
#[derive(Debug, Default)]
pub(crate) struct Sampled<'a>(BTreeMap<&'a SampledSite, SampleCounts>);

impl<'a> FromIterator<&'a AlikeSamples> for Sampled<'a> {
    fn from_iter<I: IntoIterator<Item = &'a AlikeSamples>>(samples: I) -> Self {
        let mut sites: BTreeMap<_, SampleCounts> = BTreeMap::new();
        for AlikeSamples { site, state, count } in samples {
            sites.entry(&**site).or_default().add(&SampleCounts::of(*state, *count));
        }
        Self(sites)
    }
}

impl Sampled<'_> {
    /// The places in code objects that were sampled.
    pub fn places(&self) -> impl Iterator<Item = Pc> {
        self.0.keys().filter_map(|site| site.pc).filter(|pc| !pc.is_absolute())
    }

    /// Counts the samples for the instructions of `program`, and adds instructions that it lacks.
    pub fn place<'n>(
        &self,
        program: &mut Program,
        library: &Library,
        name_at: impl Fn(Pc) -> Option<&'n str>,
    ) -> Samples {
        let by_text = self.0.keys().any(|site| site.pc.is_none()).then(|| ByText::new(program));
        let has_whole_object =
            |pc: Pc| library.objects(pc.code_object).any(|(_, object)| object.elf().is_some());
        let (mut samples, mut misfits) = (Samples::default(), 0);
        let mut missing: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (&site, counts) in &self.0 {
            let by_text = || by_text.as_ref()?.find(site, program);
            let found = site.pc.map_or_else(by_text, |pc| program.find(pc));
            let fitting = found.filter(|&id| fits(site, &program[id]));
            if fitting.is_none() && (found.is_some() || site.pc.is_some_and(has_whole_object)) {
                misfits += counts.count;
            }
            match fitting {
                Some(id) => samples.add(id, counts),
                None => {
                    let pc = site.pc.unwrap_or(NO_ADDRESS);
                    let function = (pc.code_object, site.pc.and_then(&name_at));
                    missing.entry(function).or_default().push((pc.address, site, counts));
                }
            }
        }
        if misfits > 0 {
            let message = format!(
                "the code lacks the instruction that the profiler saw for {}, which are listed \
                 apart. Use the code object that ran",
                counted(misfits, "PC sample")
            );
            program.report(Diagnostic::new(Code::OutOfStep, message));
        }
        for ((code_object, symbol), sites) in missing {
            let instructions = sites.iter().map(|&(address, site, _)| Instruction {
                address,
                size: 0,
                facts: Facts::UNDECODABLE,
                text: if site.text.is_empty() { "(unknown)" } else { &site.text }.into(),
                source: Source::parse(&site.source),
            });
            let function = Function {
                symbol: symbol.map(String::from),
                instructions: instructions.collect(),
                diagnostics: Vec::new(),
            };
            let ids = program.append_unreachable(code_object, function);
            ids.zip(&sites).for_each(|(id, site)| samples.add(id, site.2));
        }
        samples
    }
}

/// Releases of LLVM differ in operands and suffixes, so only the operation is compared.
fn fits(site: &SampledSite, instruction: &Instruction) -> bool {
    let [seen, own] = [site.text.trim(), instruction.text()].map(opcode_of);
    seen.is_empty() || seen == own || instruction.facts.class == Class::Undecodable
}

/// A program's instructions by their text.
struct ByText(HashMap<String, Vec<InstructionId>>);

impl ByText {
    fn new(program: &Program) -> Self {
        let mut ids: HashMap<String, Vec<_>> = HashMap::new();
        program.ids().for_each(|id| ids.entry(program[id].text().into()).or_default().push(id));
        Self(ids)
    }

    /// The only instruction that has the site's text and, where both have one, its source line.
    fn find(&self, site: &SampledSite, program: &Program) -> Option<InstructionId> {
        let stated = Source::parse(&site.source);
        let agrees = |&&id: &&InstructionId| {
            let lines = program[id].source().first().zip(stated.0.first());
            lines.is_none_or(|(own, stated)| own.path == stated.path && own.line == stated.line)
        };
        let mut candidates = self.0.get(site.text.trim())?.iter().filter(agrees);
        candidates.next().copied().filter(|_| candidates.next().is_none())
    }
}
