//! Runs the analyses for the HTML page, and words their answers as the commands do.

use std::collections::HashMap;

use anstyle::Style;

use super::page::{ACCENT, BAD, BOLD, CAUTION, Cell, DIM, GOOD, Page, Part};
use super::question::selection_flags;
use super::wording::{self, kernel_names, mean, per, percent};
use super::{loops, measured, regions, summary};
use crate::analysis::{LoopProfile, Profile};
use crate::diagnostic::{Code, Diagnostic, Severity, counted};
use crate::error::Result;
use crate::export::html::{Breakdown, Card, CardPart, Findings, Remark};
use crate::pipeline::{self, Answer, Details, Input, Report, Selection, Summary};

/// Cheaper kernels and loops show only their titles at first.
const OPEN_KERNELS: usize = 1;
const OPEN_LOOPS: usize = 2;
/// The listing has all loops, and `sqtt regions` all regions.
const MOST_LOOP_CARDS: usize = 24;
const MOST_REGIONS: usize = 200;
const SHOWN_PER_CODE: usize = 2;

/// The summary of `input`, and the findings for each of its dispatches.
pub(super) fn findings(input: &Input) -> Result<(Report<Summary>, Vec<Findings>)> {
    let (summaries, details) = pipeline::overview(input, MOST_REGIONS)?;
    let describe = |(summary, details): (&Answer<Summary>, Details)| Findings {
        label: label(summary),
        cards: cards(summary, &details, &summaries),
        clock_hz: summary.found.clock_hz,
        elapsed_cycles: summary.coverage.elapsed_cycles,
        total: details.instructions.overall.total,
        instructions: details.instructions.hotspots,
        lines: details.lines.map_or(Vec::new(), |by_line| by_line.hotspots),
        waits: details.waits.waits,
        loops: details.loops.into_iter().map(|row| captioned(row.profile)).collect(),
    };
    let findings = summaries.dispatches.iter().zip(details).map(describe).collect();
    Ok((summaries, findings))
}

fn label(Answer { coverage, .. }: &Answer<Summary>) -> String {
    let waves = counted(coverage.waves, "traced wave");
    format!("Dispatch {}: {}, {waves}", coverage.name(), kernel_names(&coverage.kernel_names))
}

fn captioned(profile: LoopProfile) -> (LoopProfile, String) {
    let iterations = per(profile.iterations, profile.entries.unwrap_or(profile.waves));
    let (cycles, share) = (mean(profile.cycles_per_iteration), percent(profile.share));
    let mut caption = format!("Loop: {iterations} × {cycles} cycles, {share} of wave time");
    if profile.matrix_instructions > 0 {
        caption += &format!(
            ", matrix efficiency {} per wave",
            wording::efficiency(profile.matrix_efficiency)
        );
    }
    (profile, caption)
}

fn cards(
    answer: &Answer<Summary>,
    Details { loops, regions, .. }: &Details,
    all: &Report<Summary>,
) -> Vec<Card> {
    let capture = match all.dispatches.len() {
        1 => "CAPTURE".into(),
        _ => {
            let only = answer.coverage.narrowing(Selection::default());
            format!("CAPTURE {}", selection_flags(&only).join(" "))
        }
    };
    let mut cards = vec![card(|page| summary::trust(page, answer))];
    // Losses come before the figures that they spoil, and notes after everything.
    let diagnostics = all.diagnostics.iter().chain(&answer.coverage.diagnostics).collect();
    let (notes, losses): (Vec<_>, _) =
        diagnostics_card(diagnostics).into_iter().partition(|card| card.folded);
    cards.extend(losses);
    for (rank, kernel) in answer.found.kernels.iter().enumerate() {
        let (folded, has_cycles) = (rank >= OPEN_KERNELS, kernel.profile.wave_cycles > 0);
        let code_object = || code_object(&kernel.profile);
        cards.push(Card {
            code_object: code_object(),
            slowest_wave: kernel.slowest_wave,
            folded,
            ..card(|page| summary::facts(page, kernel, answer))
        });
        let largest = card(|page| summary::findings(page, kernel, &capture));
        let breakdown = Some(Breakdown::new(kernel.profile.waves, &kernel.profile.cycles));
        cards.extend(has_cycles.then(|| Card {
            code_object: code_object(),
            breakdown,
            folded,
            ..largest
        }));
    }
    let measured = card(|page| measured::write(page, &answer.found));
    let title = "Samples and counters".into();
    cards.extend((!measured.parts.is_empty()).then_some(Card { title, ..measured }));
    let has_several = answer.found.kernels.len() > 1;
    for kernel in &regions.kernels {
        let name =
            has_several.then(|| format!(" of {}", wording::kernel_name(kernel.name.as_deref())));
        let title = format!("Marker scopes{}", name.unwrap_or_default());
        cards.push(Card { title, ..card(|page| regions::write_kernel(page, kernel)) });
    }
    cards.extend(loops.iter().take(MOST_LOOP_CARDS).enumerate().map(|(rank, row)| Card {
        code_object: Some(row.profile.code_object.to_string()),
        folded: rank >= OPEN_LOOPS,
        ..card(|page| loops::describe(page, row, has_several))
    }));
    cards.extend(notes);
    cards
}

fn code_object(profile: &Profile) -> Option<String> {
    profile.instructions.first().map(|row| row.site.code_object.to_string())
}

pub(super) fn diagnostics_card(mut diagnostics: Vec<&Diagnostic>) -> Option<Card> {
    // Healthy traces end within a token.
    diagnostics.retain(|found| !found.is(Code::CutToken));
    diagnostics.sort_by_key(|found| found.severity != Severity::Loss);
    let is_loss = |found: &Diagnostic| found.severity == Severity::Loss;
    let write = |page: &mut Page| {
        page.styled(BOLD, &counted(diagnostics.len() as u64, "diagnostic"));
        // The same fault often strikes every engine, and would push the figures out of sight.
        let mut seen: HashMap<&str, usize> = HashMap::new();
        let is_news = |found: &&&Diagnostic| {
            *seen.entry(found.code).and_modify(|count| *count += 1).or_insert(1) <= SHOWN_PER_CODE
        };
        let shown = Vec::from_iter(diagnostics.iter().filter(is_news));
        for found in &shown {
            page.paragraph("", if is_loss(found) { BAD } else { DIM }, &found.to_string());
        }
        if let more @ 1.. = diagnostics.len() - shown.len() {
            page.note(&format!("`sqtt summary --json` has {more} more."));
        }
    };
    Some(Card { folded: !is_loss(diagnostics.first()?), ..card(write) })
}

/// What `write` would print. A bold first line becomes the title.
pub(super) fn card(write: impl FnOnce(&mut Page)) -> Card {
    let (mut page, mut card) = (Page::default(), Card::default());
    write(&mut page);
    for part in page.into_parts() {
        match part {
            Part::Text { style: BOLD, text, .. } if card.title.is_empty() => card.title = text,
            Part::Text { lead, style, text } => {
                card.parts.push(CardPart::Remark(remark(lead.trim(), style, text.trim().into())));
            }
            Part::Table(table) => {
                let cell = |Cell(text, style)| remark("", style, text);
                let rows = table.rows.into_iter().map(|row| row.into_iter().map(cell).collect());
                card.parts.push(CardPart::Table { headings: table.headings, rows: rows.collect() });
            }
        }
    }
    card
}

fn remark(label: &str, style: Style, text: String) -> Remark {
    let tones = [
        (GOOD, "good"),
        (BAD, "bad"),
        (CAUTION, "caution"),
        (DIM, "muted"),
        (BOLD, "strong"),
        (ACCENT, "command"),
    ];
    let tone = tones.into_iter().find(|tone| tone.0 == style).map_or("", |tone| tone.1);
    Remark { label: label.into(), tone, text }
}
