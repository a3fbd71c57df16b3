//! The views of a kernel before and after.

use std::collections::BTreeMap;
use std::path::Path;

use super::budget::{Entry, Rank};
use super::cards::{self, card};
use super::content::{
    Breakdown, Card, Compared, Comparison, FindingCard, PickerLaunch, PickerRow, Section, Side,
};
use super::explanation::finding_card;
use super::picker::{Dispatches, in_turns};
use super::{HtmlOptions, HtmlPage, WrittenPage, titles};
use crate::analysis::diff::comparison::{InstructionChange, InstructionCost};
use crate::analysis::diff::launches::PairedLaunches;
use crate::analysis::diff::text::{self as diff, both};
use crate::analysis::diff::{Diff, KernelDiff, Options as DiffOptions, Side as DiffSide, compare};
use crate::analysis::explain::Finding;
use crate::analysis::summary;
use crate::analysis::wording::{self, kernel_name};
use crate::document::html::class_of;
use crate::document::{Document, Tone};
use crate::error::Result;
use crate::pipeline::Report;

const SIDES: [&str; 2] = ["Before", "After"];

/// Compares two sides as [`diff`](crate::analysis::diff::diff) does, and writes the page of
/// `sqtt diff --html`, which also has each side's own report.
pub fn html_diff(
    before: &DiffSide,
    after: &DiffSide,
    comparing: &DiffOptions,
    out: impl AsRef<Path>,
    options: &HtmlOptions,
) -> Result<(Diff, WrittenPage)> {
    let (diff, written) = html_outline(before, after, comparing, out.as_ref(), options)?;
    Ok((diff.completed(), written))
}

/// As [`html_diff`], but returns an [`outline`](crate::analysis::diff::outline).
pub(crate) fn html_outline(
    before: &DiffSide,
    after: &DiffSide,
    comparing: &DiffOptions,
    out: &Path,
    options: &HtmlOptions,
) -> Result<(Diff, WrittenPage)> {
    let mut page = HtmlPage::new(out, options)?;
    let titles = titles::of_two([before.path(), after.path()]);
    let diff = page.add_comparison([before, after], &titles, comparing)?;
    let written = page.write(&titles.join(" → "), diff.diagnostics.clone())?;
    Ok((diff, written))
}

/// The dispatches of a side. A baseline has none.
type Captured<'c> = Option<(Dispatches<'c>, Report<()>)>;

impl HtmlPage {
    fn add_comparison(
        &mut self,
        sides: [&DiffSide; 2],
        titles: &[String; 2],
        options: &DiffOptions,
    ) -> Result<Diff> {
        let (mut captured, mut first) = (Vec::<Captured<'_>>::new(), 0);
        let mut runs = |side: usize| -> Result<_> {
            let selection = sides[side].selection(&options.selection);
            let mut all = sides[side].capture().map(|own| Dispatches::new(own, selection, first));
            let (runs, report) = sides[side].runs(&options.selection, &mut |trace| match all
                .as_mut()
                .map(|all| all.meet(self, trace))
                .transpose()?
                .flatten()
            {
                Some(drawn) => Ok(drawn.clone()),
                None => trace.analyse(&summary::Options { unabridged: true }),
            })?;
            first = all.as_ref().map_or(first, Dispatches::end);
            captured.push(all.zip(report));
            Ok(runs)
        };
        let diff = compare(runs(0)?, runs(1)?, options)?;
        let groups = PairedLaunches::of(&diff.kernels);
        self.picker = groups.iter().map(|group| picker_row(&diff, group)).collect();
        for (name, side) in SIDES.iter().zip(&mut captured) {
            let Some((all, report)) = side else { continue };
            self.picker.extend(all.list(report, &format!("{name} alone. ")));
        }

        let are_few = captured.iter().flatten().all(|side| side.0.are_few());
        let mut waiting = BTreeMap::new();
        for group in &groups {
            waiting.extend(group.positions().into_iter().map(|position| (position, group)));
        }
        for rank in Rank::ALL {
            let is_spare = rank == Rank::Other && !are_few;
            for position in in_turns(groups.iter().map(|group| of_rank(group, rank))) {
                if !self.entries.have_room(is_spare) {
                    break;
                }
                let Some(group) = waiting.remove(&position) else { continue };
                self.add_pair((&diff, group, position), &mut captured, titles, is_spare)?;
            }
            for (all, report) in captured.iter_mut().flatten() {
                all.add_all(self, report, rank)?;
            }
        }
        Ok(diff)
    }

    /// Its sides come first, so no page has a comparison without them.
    fn add_pair(
        &mut self,
        (diff, group, position): (&Diff, &PairedLaunches, usize),
        captured: &mut [Captured<'_>],
        titles: &[String; 2],
        is_spare: bool,
    ) -> Result<()> {
        let kernel = &*diff.kernels[position].completed();
        let (runs, mut dispatches) = (kernel.runs(), [None; 2]);
        for (side, own) in captured.iter_mut().enumerate() {
            let Some(((all, report), index)) = own.as_mut().zip(runs[side].position) else {
                continue;
            };
            all.add(self, report, index, is_spare)?;
            dispatches[side] = all.position(index);
        }
        let side = |side: usize| Side {
            title: format!("{}, dispatch {}", titles[side], runs[side].dispatch_name),
            breakdown: Breakdown::new(runs[side].waves, &runs[side].cycles),
            dispatch: dispatches[side],
            is_whole: runs[side].instructions_omitted == 0,
        };
        let comparison = Comparison {
            cards: kernel_cards(diff, kernel, group),
            sides: [0, 1].map(side),
            sections: sections(kernel),
            omissions: diff::omissions(kernel),
        };
        let essential = vec![self.store.put_json(format!("c{position}"), &comparison)];
        self.entries.push(Entry { essential, is_comparison: true, is_spare, ..Entry::default() });
        Ok(())
    }
}

fn of_rank(group: &PairedLaunches, rank: Rank) -> Vec<usize> {
    let extremes = group.sides.iter().flat_map(|side| side.extremes());
    match rank {
        Rank::Typical => vec![group.typical],
        Rank::Extreme => extremes.map(|launch| launch.position).rev().collect(),
        Rank::Other => group.positions(),
    }
}

fn picker_row(diff: &Diff, group: &PairedLaunches) -> PickerRow {
    let typical = &diff.kernels[group.typical];
    let name = both(typical.runs(), |run| kernel_name(run.name.as_deref()));
    let change = typical.elapsed.map(|change| format!(", elapsed {:+.1}%", change.percent));
    let change = change.unwrap_or_default();
    let label = match group.sides.each_ref().map(|side| side.spread()) {
        [Some(before), Some(after)] => {
            let spread = both([&before, &after], wording::plus_minus);
            format!("{name}, {}{change}, spread {spread}", group.sides[1].count_and_size())
        }
        _ => {
            let dispatch = both(typical.runs(), |run| run.dispatch_name.clone());
            format!("Dispatch {dispatch}: {name}{change}")
        }
    };
    let listed = |position: usize| {
        let kernel = &diff.kernels[position];
        let flags = match kernel.runs().map(|run| run.dispatch) {
            [before, after] if before == after => format!("--dispatch {after} --html FILE"),
            _ => "--all".into(),
        };
        let (label, command) =
            (diff::launch_label(kernel), format!("sqtt diff BEFORE AFTER {flags}"));
        PickerLaunch { position, label, command }
    };
    let launches = group.positions().into_iter().map(listed).collect();
    PickerRow { label, part: "kernel", typical: group.typical, launches }
}

/// The elapsed time, and the findings that went or came.
fn verdict_card(kernel: &KernelDiff, group: &PairedLaunches) -> Card {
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
            diff::elapsed_facts(document, kernel, group);
            changes.describe_bound(document);
        })
    }
}

/// The second card is about the waves, and the page adds their cycles by class to it.
fn kernel_cards(diff: &Diff, kernel: &KernelDiff, group: &PairedLaunches) -> Vec<Card> {
    let waves = card(|document| {
        document.heading(&diff::kernel_title(kernel));
        diff::wave_facts(document, kernel, false);
    });
    let mut verdict = verdict_card(kernel, group);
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
