//! The page of `sqtt diff --html`.

use std::path::Path;

use super::cards::{self, card};
use super::diff::{self, both};
use super::page::{BOLD, Page};
use super::report::title;
use super::wording::{self, class_name, kernel_name};
use crate::analysis::{InstructionChange, InstructionCost};
use crate::error::Result;
use crate::export::html::{
    Breakdown, Card, Compared, Comparison, HtmlPage, Section, Side, Written,
};
use crate::pipeline::{Diff, KernelDiff};

const SIDES: [&str; 2] = ["Before", "After"];

/// `paths` are those that `diff` compared.
pub(super) fn write(mut page: HtmlPage, diff: &Diff, paths: [&Path; 2]) -> Result<Written> {
    let mut firsts = [0; 2];
    for (side, input) in diff.inputs.iter().enumerate() {
        firsts[side] = page.dispatches();
        let Some(input) = input else { continue };
        let (_, mut findings) = cards::findings(input)?;
        findings.iter_mut().for_each(|f| f.label = format!("{} alone. {}", SIDES[side], f.label));
        page.add(input, findings)?;
    }
    let titles = paths.map(title);
    for kernel in &diff.kernels {
        let runs = [&kernel.before, &kernel.after];
        let side = |side: usize| Side {
            title: format!("{}, dispatch {}", titles[side], runs[side].dispatch_name),
            breakdown: Breakdown::new(runs[side].waves, &runs[side].cycles),
            dispatch: runs[side].position.map(|position| firsts[side] + position),
        };
        let (label, cards) = (label(kernel), kernel_cards(diff, kernel));
        page.compare(&Comparison {
            label,
            cards,
            sides: [0, 1].map(side),
            sections: sections(kernel),
        });
    }
    page.write(&titles.join(" → "), class_name)
}

fn label(KernelDiff { before, after, elapsed, .. }: &KernelDiff) -> String {
    let name = both([before, after], |run| kernel_name(run.name.as_deref()));
    let dispatch = both([before, after], |run| run.dispatch_name.clone());
    let change = elapsed.map(|change| format!(", elapsed {:+.1}%", change.percent));
    format!("Dispatch {dispatch}: {name}{}", change.unwrap_or_default())
}

/// The kernel's card comes first.
fn kernel_cards(diff: &Diff, kernel: &KernelDiff) -> Vec<Card> {
    let mut cards = vec![card(|page| diff::kernel_facts(page, kernel, false))];
    let outcome = card(|page| {
        page.styled(BOLD, "All kernels");
        diff::outcome(page, diff);
    });
    cards.extend((!outcome.parts.is_empty()).then_some(outcome));
    cards.extend(kernel.comparison.loops.iter().enumerate().map(|(rank, of_loop)| Card {
        folded: rank >= diff::SHOWN_LOOPS,
        ..card(|page: &mut Page| diff::loop_facts(page, kernel, of_loop, false))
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
