//! The hotspots in words.

use super::Grouping;
use super::ranking::{Figures, Hotspot, Hotspots};
use crate::analysis::describe::{Describe, View};
use crate::analysis::site::Site;
use crate::analysis::summary::measured;
use crate::analysis::wording::{self, address, number, per, percent, percent_of};
use crate::document::{Cell, Document, Table, Tone, row};
use crate::pipeline::Answer;

/// What an option's value is called.
fn name_of(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

impl Describe for Hotspots {
    fn describe(answer: &Answer<Self>, document: &mut Document, _: &View) {
        write(document, answer);
    }

    fn weight(&self) -> (u64, u64) {
        (self.overall.total, self.overall.samples.count)
    }
}

fn write(document: &mut Document, Answer { found, .. }: &Answer<Hotspots>) {
    let Figures { hits, total, stall, idle, hidden, samples, .. } = found.overall;
    if hits == 0 && samples.is_empty() {
        return document.remark(Tone::Plain, "No instruction was matched to code.");
    }
    if hits > 0 {
        let [stall, idle, hidden] =
            [stall, idle, hidden].map(|part| part.map(|part| percent_of(part, total)));
        let mut text = format!("{} cycles over all waves", number(total));
        text.extend(stall.zip(idle).map(|(stall, idle)| format!(": {stall} stall, {idle} idle")));
        text.extend(hidden.map(|hidden| format!(". Other work on the SIMD hides {hidden}")));
        text.push('.');
        document.remark(Tone::Plain, &text);
    }
    if !samples.is_empty() {
        document.remark(Tone::Plain, &format!("{}.", measured::overall(&samples)));
    }
    if found.hidden_is_partial {
        document.remark(Tone::Caution, "More is hidden: a very long wave was measured alone.");
    }

    let noun = if found.by == Grouping::Source { "source line".into() } else { name_of(found.by) };
    let mut table = Table::new(&format!(
        ">critical|>share|>inclusive|>total|>runs|>each|>latency|>stall|>idle|>exposed|>samples|<mostly|\
         <address|<{noun}|<source"
    ));
    let has_inlining = found.hotspots.iter().any(|spot| spot.inclusive != spot.figures.total);
    found.hotspots.iter().for_each(|spot| table.push(cells(spot, found, has_inlining)));
    document.gap().table(table);
    if hits > 0 && hidden.is_none() {
        document.note(&format!(
            "Ranked by {}. From `each` on, figures are cycles per run. How many of them other \
             waves hide cannot be told from totals.",
            name_of(found.sort)
        ));
    } else if hits > 0 {
        document.note(&format!(
            "Ranked by {}. From `each` to `exposed`, figures are cycles per run: each = latency + \
             idle, and stall is part of latency.",
            name_of(found.sort)
        ));
    }
    let is_unplaced = |spot: &Hotspot| place(&spot.costliest).is_empty();
    if found.by == Grouping::Instruction && found.hotspots.iter().any(is_unplaced) {
        document
            .note("A row without an address is every instruction of that text and source line.");
    }
    document.left_out(found.hotspots_omitted, &noun);

    for spot in found.hotspots.iter().filter(|spot| !spot.listing.is_empty()) {
        listing(document, spot, &found.overall);
    }
}

fn only(shown: bool, text: String) -> String {
    if shown { text } else { String::new() }
}

/// An instruction's address, unless it is known only from a CSV of samples.
fn place(site: &Site) -> String {
    only((site.code_object, site.address) != (0, 0), address(site.address))
}

/// How many samples there are, and what most of them found.
fn sample_cells(own: &Figures, overall: &Figures) -> Vec<Cell> {
    let count = only(!overall.samples.is_empty(), number(own.samples.count));
    row![count, measured::states(&own.samples, 1)]
}

fn cells(spot: &Hotspot, found: &Hotspots, has_inlining: bool) -> Vec<Cell> {
    let Figures { total, latency, stall, idle, exposed, .. } = spot.figures;
    let name = match (found.by, spot.name.as_deref()) {
        (_, None) => "(unknown)".into(),
        (Grouping::Source, line) => wording::source(line),
        (_, Some(name)) => wording::instruction(name),
    };
    let is_placed = matches!(found.by, Grouping::Instruction | Grouping::Block);
    let traced = |text| Cell::from(only(spot.executions > 0, text));
    let critical = spot.figures.critical.zip(found.overall.critical);
    let mut cells = row![
        critical.map(|(own, all)| percent_of(own, all)).unwrap_or_default(),
        percent(spot.share),
        only(has_inlining, percent_of(spot.inclusive, found.overall.total)),
        traced(number(total)),
        traced(number(spot.executions)),
    ];
    let each =
        |cycles: Option<u64>| traced(cycles.map(|n| per(n, spot.executions)).unwrap_or_default());
    cells.extend([Some(total), Some(latency), stall, idle, exposed].map(each));
    cells.extend(sample_cells(&spot.figures, &found.overall));
    cells.extend(row![
        Cell::new(Tone::Muted, only(found.by == Grouping::Instruction, place(&spot.costliest))),
        name,
        Cell::new(Tone::Muted, only(is_placed, wording::source(spot.costliest.source.as_deref()))),
    ]);
    cells
}

fn listing(document: &mut Document, spot: &Hotspot, overall: &Figures) {
    document.heading(&format!("Around {}", wording::site(&spot.costliest)));
    let mut table =
        Table::new("<|>runs|>each|>stall|>idle|>samples|<mostly|<address|<instruction|<source");
    let traced = |text| Cell::from(only(overall.hits > 0, text));
    for line in &spot.listing {
        let Figures { hits, total, stall, idle, .. } = line.figures;
        let mark = if line.site == spot.costliest { ">" } else { "" };
        let mut cells = row![Cell::new(Tone::Strong, mark), traced(number(hits))];
        let each = |cycles: Option<u64>| traced(cycles.map(|n| per(n, hits)).unwrap_or_default());
        cells.extend([Some(total), stall, idle].map(each));
        cells.extend(sample_cells(&line.figures, overall));
        cells.extend(wording::site_cells(&line.site));
        table.push(cells);
    }
    document.table(table);
}
