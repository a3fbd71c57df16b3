//! The card of what `sqtt explain` says of a kernel.

use super::cards::card;
use super::content::{Card, FindingCard, Floors};
use crate::analysis::View;
use crate::analysis::explain::{Explanation, Finding};
use crate::analysis::wording::{address, kernel_name};
use crate::document::Document;

/// As many as `sqtt explain` names.
const SHOWN_FLOORS: usize = 4;

/// `kernels` is how many the dispatch has.
pub(super) fn explanation_card(explanation: &Explanation, view: &View, kernels: usize) -> Card {
    let capture = explanation.narrowed(view, kernels).repeated(None);
    let findings = explanation.findings.iter().zip(1..).map(|(finding, rank)| {
        finding_card(finding, |document| finding.describe(document, rank, &capture))
    });
    let main_loop = explanation.work.as_ref().and_then(|work| work.main_loop.as_ref());
    Card {
        code_object: main_loop.map(|main| main.code_object.to_string()),
        floors: main_loop.map(|main| Floors {
            header: address(main.header),
            measured: main.measured.mean,
            floors: main.ranked().into_iter().take(SHOWN_FLOORS).collect(),
        }),
        findings: findings.collect(),
        notes: card(|document| explanation.describe_notes(document, usize::MAX)).parts,
        ..card(|document| {
            let name = (kernels > 1).then(|| kernel_name(explanation.name.as_deref()));
            document.heading(&format!("What limits {}", name.as_deref().unwrap_or("this kernel")));
            explanation.describe_bound(document);
        })
    }
}

/// `write` gives its title and its words.
pub(super) fn finding_card(finding: &Finding, write: impl FnOnce(&mut Document)) -> FindingCard {
    let Card { title, parts, .. } = card(write);
    FindingCard {
        cause: finding.cause.clone(),
        title,
        parts,
        code_object: finding.instructions.first().map(|site| site.code_object.to_string()),
        addresses: finding.addresses.iter().copied().map(address).collect(),
        side: 0,
    }
}
