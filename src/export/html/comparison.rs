//! The views of a kernel before and after.

use std::path::Path;

use super::cards::{self, card};
use super::content::{Breakdown, Card, Compared, Comparison, FindingCard, Section, Side};
use super::explanation::finding_card;
use super::{HtmlOptions, HtmlPage, WrittenPage, titles};
use crate::analysis::diff::comparison::{InstructionChange, InstructionCost};
use crate::analysis::diff::text::{self as diff, both};
use crate::analysis::diff::{Diff, KernelDiff, Options as DiffOptions, Side as DiffSide, compare};
use crate::analysis::explain::Finding;
use crate::analysis::wording::{self, kernel_name};
use crate::document::html::class_of;
use crate::document::{Document, Tone};
use crate::error::Result;
use crate::pipeline::Takes;

const SIDES: [&str; 2] = ["Before", "After"];

/// Compares two sides as [`diff`](crate::analysis::diff::diff) does, and writes the page of
/// `sqtt diff --html`, which also has each side's own report. Each side is decoded once.
pub fn html_diff(
    before: &DiffSide,
    after: &DiffSide,
    comparing: &DiffOptions,
    out: impl AsRef<Path>,
    options: &HtmlOptions,
) -> Result<(Diff, WrittenPage)> {
    let mut page = HtmlPage::new(out.as_ref(), options)?;
    let titles = titles::of_two([before.path(), after.path()]);
    let diff = page.add_comparison([before, after], &titles, comparing)?;
    let written = page.write(&titles.join(" → "), diff.diagnostics.clone())?;
    Ok((diff, written))
}

impl HtmlPage {
    fn add_comparison(
        &mut self,
        sides: [&DiffSide; 2],
        titles: &[String; 2],
        options: &DiffOptions,
    ) -> Result<Diff> {
        let mut positions = [Vec::new(), Vec::new()];
        let mut runs = |side: usize| {
            sides[side].runs(&options.selection, |capture, selection| {
                let prefix = format!("{} alone. ", SIDES[side]);
                let (report, added) =
                    self.add_dispatches(capture, selection, Takes::TOTALS, &prefix)?;
                positions[side] = added;
                Ok(report)
            })
        };
        let diff = compare(runs(0)?, runs(1)?, options)?;
        for kernel in &diff.kernels {
            let runs = [&kernel.before, &kernel.after];
            let side = |side: usize| Side {
                title: format!("{}, dispatch {}", titles[side], runs[side].dispatch_name),
                breakdown: Breakdown::new(runs[side].waves, &runs[side].cycles),
                dispatch: runs[side].position.and_then(|position| positions[side][position]),
                is_whole: runs[side].instructions_omitted == 0,
            };
            let (label, cards) = (label(kernel), kernel_cards(&diff, kernel));
            let comparison = Comparison {
                cards,
                sides: [0, 1].map(side),
                sections: sections(kernel),
                omissions: diff::omissions(kernel),
            };
            self.essential
                .push(self.store.put_json(format!("c{}", self.comparisons.len()), &comparison));
            self.comparisons.push(label);
        }
        Ok(diff)
    }
}

fn label(KernelDiff { before, after, elapsed, .. }: &KernelDiff) -> String {
    let name = both([before, after], |run| kernel_name(run.name.as_deref()));
    let dispatch = both([before, after], |run| run.dispatch_name.clone());
    let change = elapsed.map(|change| format!(", elapsed {:+.1}%", change.percent));
    format!("Dispatch {dispatch}: {name}{}", change.unwrap_or_default())
}

/// The elapsed time, and the findings that went or came.
fn verdict_card(kernel: &KernelDiff) -> Card {
    let (changes, (tone, verdict)) = (&kernel.changes, diff::verdict(kernel));
    let describe = |side: usize, finding: &Finding| FindingCard {
        side,
        ..finding_card(finding, |document| {
            let (word, tone) = [("Gone", Tone::Good), ("New", Tone::Caution)][side];
            document.heading(&format!("{} [{}]", finding.title, finding.cause));
            let place = finding.addresses.first().map(|address| format!(", at {address:#x}"));
            let only = ["only before", "only after"][side];
            document.fact(word, tone, &format!("{only}{}", place.unwrap_or_default()));
            document.fact("Evidence", Tone::Plain, &finding.evidence);
            finding.doubt.iter().for_each(|doubt| document.fact("But", Tone::Caution, doubt));
        })
    };
    let gone = changes.findings_gone.iter().map(|finding| describe(0, finding));
    let new = changes.findings_new.iter().map(|finding| describe(1, finding));
    let findings = Vec::from_iter(gone.chain(new));
    let notes = card(|document| match changes.bound {
        None => document.note("Findings are compared only if both sides have them and the code."),
        Some(_) if findings.is_empty() => document.note("No finding went or came."),
        Some(_) => {}
    });
    Card {
        verdict: Some(class_of(tone)),
        findings,
        notes: notes.parts,
        ..card(|document| {
            document.heading(&verdict);
            diff::elapsed_facts(document, kernel);
            changes.describe_bound(document);
        })
    }
}

/// The second card is about the waves, and the page adds their cycles by class to it.
fn kernel_cards(diff: &Diff, kernel: &KernelDiff) -> Vec<Card> {
    let waves = card(|document| {
        document.heading(&diff::kernel_title(kernel));
        diff::wave_facts(document, kernel, false);
    });
    let mut verdict = verdict_card(kernel);
    verdict.notes.extend(card(|document| diff::outcome(document, diff)).parts);
    let mut cards = vec![verdict, waves];
    cards.extend(kernel.comparison.loops.iter().enumerate().map(|(rank, of_loop)| Card {
        folded: rank >= diff::SHOWN_LOOPS,
        ..card(|document: &mut Document| diff::loop_facts(document, kernel, of_loop, false))
    }));
    cards.extend(cards::diagnostics_card(diff.diagnostics.iter().collect()));
    cards
}

fn sections(kernel: &KernelDiff) -> Vec<Section<'_>> {
    let (comparison, mut sections) = (&kernel.comparison, Vec::new());
    for of_loop in &comparison.loops {
        let [Some(before), Some(after)] = of_loop.sides() else { continue };
        let kind = if of_loop.is_main { "Main loop" } else { "Loop" };
        let title = format!("{kind} at {}", both([before, after], |l| wording::address(l.header)));
        let least = diff::least(of_loop.cycles_per_iteration, false);
        sections.push(section(
            title,
            "iteration",
            least,
            [&of_loop.instructions, &of_loop.unchanged],
        ));
    }
    let title = if sections.is_empty() { "The kernel" } else { "Elsewhere" };
    let least = diff::least_per_wave(kernel, false);
    sections.push(section(
        title.into(),
        "wave",
        least,
        [&comparison.instructions, &comparison.unchanged],
    ));
    sections.retain(|section| !section.pairs.is_empty());
    sections
}

fn section<'a>(
    title: String,
    unit: &'static str,
    least: f64,
    [changed, unchanged]: [&'a [InstructionChange]; 2],
) -> Section<'a> {
    let compared = |InstructionCost { site, cycles }: &'a InstructionCost| Compared {
        code_object: site.code_object.to_string(),
        address: wording::address(site.address),
        text: &site.text,
        source: wording::source(site.source.as_deref()),
        cycles: *cycles,
    };
    let pair =
        |row: &'a InstructionChange| [&row.before, &row.after].map(|s| s.as_ref().map(compared));
    Section {
        title,
        unit,
        pairs: changed.iter().chain(unchanged).map(pair).collect(),
        changed: changed.len(),
        least,
    }
}
