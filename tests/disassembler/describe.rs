//! Chooses the items that print what LLVM prints for an opcode.
//!
//! Items are chosen from left to right. An item fits if what it prints is what comes next in every
//! sample, and of those that fit, the one that prints the most is taken.

use sqtt_decode::isa::builtin::{Item, Line};

use crate::oracle::Sample;
use crate::probe::Probe;
use crate::vocabulary::Term;

/// A sample, with the part of LLVM's text that no item has printed yet.
struct Progress<'a> {
    line: Line<'a>,
    rest: &'a str,
    has_operand: bool,
}

impl Progress<'_> {
    /// How much of the rest `item` prints, unless it prints something else.
    fn measure(&mut self, item: &Item, after_comma: bool) -> Option<usize> {
        self.line.text.clear();
        self.line.has_operand = self.has_operand;
        item.print(after_comma, &mut self.line)?;
        let after = self.rest.strip_prefix(self.line.text.as_str())?;
        matches!(after.as_bytes().first(), None | Some(b' ' | b',')).then_some(self.line.text.len())
    }

    fn advance(&mut self, item: &Item, after_comma: bool) -> Option<()> {
        let length = self.measure(item, after_comma)?;
        self.rest = &self.rest[length..];
        self.has_operand |= length > 0;
        Some(())
    }
}

fn start<'a>(probe: &'a Probe<'_>) -> impl Iterator<Item = Progress<'a>> {
    let oracle = probe.oracle;
    let mnemonic = oracle.mnemonic(&probe.samples[0]).len();
    probe.samples.iter().map(move |sample| {
        let mut line = Line::new(oracle.set, oracle.encoding(), &sample.bytes);
        line.names_halves = sample.text.contains(".h");
        Progress { line, rest: &oracle.own_half(&sample.text)[mnemonic..], has_operand: false }
    })
}

/// Items, each with whether a comma comes before it.
#[derive(Clone)]
pub struct Description(Vec<(bool, &'static str, Item)>);

impl Description {
    /// Fails with what could be described, and a sample that goes on otherwise.
    pub fn of(probe: &Probe<'_>, vocabulary: &[Term]) -> Result<Self, String> {
        let mut samples: Vec<Progress<'_>> = start(probe).collect();
        let mut description = Self(Vec::new());
        loop {
            // Samples with the most left to print rule out wrong items soonest.
            samples.sort_by_key(|sample| usize::MAX - sample.rest.len());
            if samples[0].rest.is_empty() {
                return Ok(description);
            }
            let after_comma = samples.iter().any(|sample| sample.rest.starts_with(','));
            let Some(term) = best_fit(&mut samples, vocabulary, after_comma) else {
                return Err(description.explain(probe, &mut samples, vocabulary, after_comma));
            };
            samples.iter_mut().for_each(|sample| sample.advance(&term.item, after_comma).unwrap());
            description.0.push((after_comma, term.spelling, term.item.clone()));
        }
    }

    fn explain(
        &self,
        probe: &Probe<'_>,
        samples: &mut [Progress<'_>],
        vocabulary: &[Term],
        after_comma: bool,
    ) -> String {
        let mut fitting = |term: &&Term| {
            let lengths = samples.iter_mut().map(|sample| sample.measure(&term.item, after_comma));
            lengths.filter(|length| length.is_some_and(|length| length > 0)).count()
        };
        let nearest = vocabulary.iter().rev().max_by_key(|term| fitting(term)).unwrap();
        let misfit =
            samples.iter_mut().position(|s| s.measure(&nearest.item, after_comma).is_none());
        let misfit = &samples[misfit.unwrap_or(0)];
        let whole = |sample: &&Sample| {
            sample.text.as_bytes().as_ptr_range().contains(&misfit.rest.as_ptr().wrapping_sub(1))
        };
        let sample = probe.samples.iter().find(whole).unwrap();
        format!(
            "{}: after `{}`, nothing prints `{}`; the nearest, `{}`, prints `{}`",
            sample,
            self.spelling(),
            misfit.rest,
            nearest.spelling,
            misfit.line.text
        )
    }

    /// Whether it prints every sample, and has no item that never prints.
    pub fn fits(&self, probe: &Probe<'_>) -> bool {
        let mut used = vec![false; self.0.len()];
        let prints = |mut sample: Progress<'_>| {
            for ((after_comma, _, item), used) in self.0.iter().zip(&mut used) {
                let before = sample.rest.len();
                sample.advance(item, *after_comma)?;
                *used |= sample.rest.len() < before;
            }
            sample.rest.is_empty().then_some(())
        };
        start(probe).try_for_each(prints).is_some() && !used.contains(&false)
    }

    pub fn spelling(&self) -> String {
        let spell = |&(after_comma, spelling, _): &(bool, &str, Item)| {
            format!("{} {spelling}", if after_comma { "," } else { "" })
        };
        self.0.iter().map(spell).collect::<String>().trim_start().to_owned()
    }
}

fn best_fit<'a>(
    samples: &mut [Progress<'_>],
    vocabulary: &'a [Term],
    after_comma: bool,
) -> Option<&'a Term> {
    for witness in 0..samples.len() {
        let rest = samples[witness].rest;
        if rest.is_empty() || samples[..witness].iter().any(|earlier| earlier.rest == rest) {
            continue;
        }
        let mut best = (0, None);
        for term in vocabulary {
            if samples[witness].measure(&term.item, after_comma).is_none_or(|length| length == 0) {
                continue;
            }
            let mut printed = 0;
            let misfit = samples.iter_mut().position(|sample| {
                sample.measure(&term.item, after_comma).map(|length| printed += length).is_none()
            });
            match misfit {
                // The next term is likely to fail on the same sample.
                Some(misfit) if misfit > witness + 1 => {
                    samples[witness + 1..=misfit].rotate_right(1)
                }
                None if printed > best.0 => best = (printed, Some(term)),
                _ => {}
            }
            // An item that prints in every sample leaves nothing for a later one to add.
            if misfit.is_none()
                && samples.iter_mut().all(|s| s.measure(&term.item, after_comma) != Some(0))
            {
                return best.1;
            }
        }
        if best.1.is_some() {
            return best.1;
        }
    }
    None
}
