//! The views of a kernel before and after.

use super::HtmlPage;
use super::cards::{self, card};
use super::content::{Breakdown, Card, Compared, Comparison, Section, Side};
use crate::analysis::diff::comparison::{InstructionChange, InstructionCost};
use crate::analysis::diff::text::{self as diff, both};
use crate::analysis::diff::{Diff, KernelDiff, Options as DiffOptions, Side as DiffSide, compare};
use crate::analysis::wording::{self, kernel_name};
use crate::document::Document;
use crate::error::Result;
use crate::pipeline::Takes;

const SIDES: [&str; 2] = ["Before", "After"];

impl HtmlPage {
    /// Compares two sides and adds each one's own views, decoding each side once.
    pub fn add_comparison(
        &mut self,
        sides: [&DiffSide; 2],
        titles: &[String; 2],
        options: &DiffOptions,
    ) -> Result<Diff> {
        let mut positions = [Vec::new(), Vec::new()];
        let mut runs = |side: usize| {
            sides[side].runs(&options.selection, |capture| {
                let prefix = format!("{} alone. ", SIDES[side]);
                let (report, added) =
                    self.add_dispatches(capture, &options.selection, Takes::TOTALS, &prefix)?;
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
            };
            let (label, cards) = (label(kernel), kernel_cards(&diff, kernel));
            let comparison =
                Comparison { cards, sides: [0, 1].map(side), sections: sections(kernel) };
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

/// The kernel's card comes first.
fn kernel_cards(diff: &Diff, kernel: &KernelDiff) -> Vec<Card> {
    let mut cards = vec![card(|document| diff::kernel_facts(document, kernel, false))];
    let outcome = card(|document| {
        document.heading("All kernels");
        diff::outcome(document, diff);
    });
    cards.extend((!outcome.parts.is_empty()).then_some(outcome));
    cards.extend(kernel.comparison.loops.iter().enumerate().map(|(rank, of_loop)| Card {
        folded: rank >= diff::SHOWN_LOOPS,
        ..card(|document: &mut Document| diff::loop_facts(document, kernel, of_loop, false))
    }));
    cards.extend(cards::diagnostics_card(diff.diagnostics.iter().collect()));
    cards
}

fn sections(KernelDiff { comparison, .. }: &KernelDiff) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    for of_loop in &comparison.loops {
        let [Some(before), Some(after)] = of_loop.sides() else { continue };
        let kind = if of_loop.is_main { "Main loop" } else { "Loop" };
        let title = format!("{kind} at {}", both([before, after], |l| wording::address(l.header)));
        sections.push(section(title, "iteration", [&of_loop.instructions, &of_loop.unchanged]));
    }
    let title = if sections.is_empty() { "The kernel" } else { "Elsewhere" };
    sections.push(section(title.into(), "wave", [&comparison.instructions, &comparison.unchanged]));
    sections.retain(|section| !section.pairs.is_empty());
    sections
}

fn section<'a>(
    title: String,
    unit: &'static str,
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
    }
}
