//! Arranges the analyses' documents as the cards of a dispatch.

use std::collections::HashMap;

use super::content::{Breakdown, Card};
use super::explanation::explanation_card;
use crate::analysis::explain::Explanation;
use crate::analysis::loops::{self, LoopRow};
use crate::analysis::regions::{self, Regions};
use crate::analysis::summary::{KernelSummary, Summary, measured, text as summary};
use crate::analysis::tail::describe_tail;
use crate::analysis::wording::{self, mean, per, percent};
use crate::analysis::{LoopProfile, Profile, View};
use crate::diagnostic::{Code, Diagnostic, Severity, counted};
use crate::document::{Document, Tone};
use crate::lean::Order;
use crate::pipeline::{Answer, Report};

/// Cheaper kernels and loops show only their titles at first.
const OPEN_KERNELS: usize = 1;
const OPEN_LOOPS: usize = 2;
/// The listing has all loops.
const MOST_LOOP_CARDS: usize = 24;
const SHOWN_PER_CODE: usize = 2;

/// What the page says of a dispatch beside its summary.
pub(super) struct Details {
    /// In the order of the summary's kernels.
    pub explanations: Vec<Explanation>,
    pub loops: Vec<LoopRow>,
    pub regions: Regions,
    /// The documents of the analyses that have no view of their own.
    pub documents: Vec<Document>,
}

pub(super) fn caption(profile: &LoopProfile) -> String {
    let iterations = per(profile.iterations, profile.entries.unwrap_or(profile.waves));
    let (cycles, share) = (mean(profile.cycles_per_iteration), percent(profile.share));
    let mut caption = format!("Loop: {iterations} × {cycles} cycles, {share} of wave time");
    if profile.matrix_instructions > 0 {
        caption += &format!(
            ", matrix efficiency {} per wave",
            wording::efficiency(profile.matrix_efficiency)
        );
    }
    caption
}

/// `launches` tells of the other launches of its kernel.
pub(super) fn cards(
    answer: &Answer<Summary>,
    Details { explanations, loops, regions, documents }: &Details,
    all: &Report<()>,
    launches: Option<String>,
) -> Vec<Card> {
    let Answer { coverage, found: Summary { kernels, .. } } = answer;
    let mut view = View::default();
    if all.dispatches.len() > 1 {
        view.selection = coverage.narrowing(view.selection.clone());
    }
    // Losses come before the figures that they spoil, and notes after everything.
    let diagnostics = all.diagnostics.iter().chain(&coverage.diagnostics).collect();
    let (notes, losses): (Vec<_>, _) =
        diagnostics_card(diagnostics).into_iter().partition(|card| card.folded);
    let mut trust = Some(card(|document| {
        summary::trust(document, answer);
        launches.iter().for_each(|text| document.fact("Launch", Tone::Plain, text));
    }));
    let mut cards = Vec::from_iter(trust.take_if(|_| !losses.is_empty() || coverage.waves == 0));
    cards.extend(losses);
    for (rank, (kernel, explanation)) in kernels.iter().zip(explanations).enumerate() {
        let folded = rank >= OPEN_KERNELS;
        cards.push(Card { folded, ..explanation_card(explanation, &view, kernels.len()) });
        cards.extend(trust.take());
        let own = kernel_cards(kernel, explanation, answer, &view.repeated(None));
        let code_object = code_object(&kernel.profile);
        cards.extend(own.map(|card| Card { folded, code_object: code_object.clone(), ..card }));
    }
    cards.extend(trust);
    let measured = card(|document| measured::write(document, &answer.found));
    let title = "Samples and counters".into();
    cards.extend((!measured.parts.is_empty()).then_some(Card { title, ..measured }));
    let has_several = answer.found.kernels.len() > 1;
    for kernel in &regions.kernels {
        let name =
            has_several.then(|| format!(" of {}", wording::kernel_name(kernel.name.as_deref())));
        let title = format!("Marker scopes{}", name.unwrap_or_default());
        cards.push(Card { title, ..card(|document| regions::write_kernel(document, kernel)) });
    }
    cards.extend(loops.iter().take(MOST_LOOP_CARDS).enumerate().map(|(rank, row)| Card {
        code_object: Some(row.profile.code_object.to_string()),
        folded: rank >= OPEN_LOOPS,
        ..card(|document| loops::describe(document, row, has_several))
    }));
    cards.extend(documents.iter().map(|own| Card { folded: true, ..Card::from(own) }));
    cards.extend(notes);
    cards
}

fn kernel_cards(
    kernel: &KernelSummary,
    explanation: &Explanation,
    answer: &Answer<Summary>,
    capture: &str,
) -> impl Iterator<Item = Card> + use<> {
    let Profile { waves, wave_cycles, cycles, .. } = &kernel.profile;
    let facts = Card {
        slowest_wave: kernel.slowest_wave,
        ..card(|document| summary::facts(document, kernel, answer))
    };
    let classes = (*wave_cycles > 0).then(|| Card {
        breakdown: Some(Breakdown::new(*waves, cycles)),
        ..card(|document| {
            document.heading("Where the cycles go");
            if explanation.findings.is_empty() {
                summary::costliest_classes(document, kernel, capture);
            }
        })
    });
    let unit = answer.coverage.family.target().unit_name;
    let units = explanation.tail.map(|tail| Card {
        is_of_units: true,
        ..card(|document| {
            document.heading(&format!("Use of the {unit}s"));
            describe_tail(document, &tail, unit);
        })
    });
    [Some(facts), classes, units].into_iter().flatten()
}

fn code_object(profile: &Profile) -> Option<String> {
    profile.instructions.first().map(|row| row.site.code_object.to_string())
}

pub(super) fn diagnostics_card(mut diagnostics: Vec<&Diagnostic>) -> Option<Card> {
    // Healthy traces end within a token.
    diagnostics.retain(|found| !found.is(Code::CutToken));
    diagnostics.order_by_key(|found| found.severity != Severity::Loss);
    let is_loss = |found: &Diagnostic| found.severity == Severity::Loss;
    let write = |document: &mut Document| {
        document.heading(&counted(diagnostics.len() as u64, "diagnostic"));
        // The same fault often strikes every engine, and would push the figures out of sight.
        let mut seen: HashMap<&str, usize> = HashMap::new();
        let is_news = |found: &&&Diagnostic| {
            *seen.entry(found.code).and_modify(|count| *count += 1).or_insert(1) <= SHOWN_PER_CODE
        };
        let shown = Vec::from_iter(diagnostics.iter().filter(is_news));
        for found in &shown {
            document.paragraph(
                if is_loss(found) { Tone::Bad } else { Tone::Muted },
                &found.to_string(),
            );
        }
        if let more @ 1.. = diagnostics.len() - shown.len() {
            document.note(&format!("`sqtt summary --json` has {more} more."));
        }
    };
    Some(Card { folded: !is_loss(diagnostics.first()?), ..card(write) })
}

/// The card of the document that `write` makes.
pub(super) fn card(write: impl FnOnce(&mut Document)) -> Card {
    let mut document = Document::default();
    write(&mut document);
    Card::from(&document)
}

impl From<&Document> for Card {
    fn from(document: &Document) -> Self {
        let (title, parts) = document.to_card();
        Self { title, parts, ..Self::default() }
    }
}
