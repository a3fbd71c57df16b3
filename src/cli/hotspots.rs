//! `sqtt hotspots`.

use std::process::ExitCode;

use clap::ValueEnum;

use super::page::{BOLD, CAUTION, Cell, DIM, PLAIN, Page, Table, row};
use super::question::QuestionArgs;
use super::wording::{self, address, number, per, percent, percent_of};
use crate::analysis::{Figures, Grouping, Hotspot, HotspotOptions, Hotspots, Ranking};
use crate::pipeline::{self, Answer};

const SHOWN_HOTSPOTS: usize = 15;
const SHOWN_LISTINGS: usize = 3;

/// Rank instructions, opcodes, source lines, functions or blocks by their cycles
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// What to rank
    #[arg(long, value_name = "WHAT", default_value = "instruction")]
    by: Grouping,

    /// What to rank by
    #[arg(long, value_name = "FIGURE", default_value = "total")]
    sort: Ranking,

    /// List N instructions before and after each hotspot's costliest one
    #[arg(long, value_name = "N")]
    context: Option<usize>,

    #[command(flatten)]
    question: QuestionArgs,
}

pub(super) fn run(Args { by, sort, context, question }: Args) -> anyhow::Result<ExitCode> {
    let most = question.output.most(context.map_or(SHOWN_HOTSPOTS, |_| SHOWN_LISTINGS));
    let report = pipeline::hotspots(&question.open()?, HotspotOptions { by, sort, most, context })?;
    Ok(question.output.print_sections(&report, |found| found.overall.total, write)?)
}

fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn write(page: &mut Page, Answer { found, .. }: &Answer<Hotspots>) {
    let Figures { total, stall, idle, hidden, .. } = found.overall;
    if found.overall.hits == 0 {
        return page.paragraph("  ", PLAIN, "No instruction was matched to code.");
    }
    let [stall, idle, hidden] = [stall, idle, hidden].map(|part| percent_of(part, total));
    let text = format!(
        "{} cycles over all waves: {stall} stall, {idle} idle. Other work on the SIMD hides {hidden}.",
        number(total)
    );
    page.paragraph("  ", PLAIN, &text);
    if found.hidden_is_partial {
        page.paragraph("  ", CAUTION, "More is hidden: a very long wave was measured alone.");
    }

    let noun = if found.by == Grouping::Source { "source line".into() } else { name_of(found.by) };
    let mut table = Table::new(&format!(
        ">share|>inclusive|>total|>runs|>each|>latency|>stall|>idle|>exposed|<address|<{noun}|<source"
    ));
    let has_inlining = found.hotspots.iter().any(|spot| spot.inclusive != spot.figures.total);
    found.hotspots.iter().for_each(|spot| table.push(cells(spot, found, has_inlining)));
    page.gap().table(table);
    page.note(&format!(
        "Ranked by {}. From `each` on, figures are cycles per run: each = latency + idle, and \
         stall is part of latency.",
        name_of(found.sort)
    ));
    page.left_out(found.hotspots_omitted, &noun);

    for spot in found.hotspots.iter().filter(|spot| !spot.listing.is_empty()) {
        listing(page, spot);
    }
}

fn cells(spot: &Hotspot, found: &Hotspots, has_inlining: bool) -> Vec<Cell> {
    let Figures { total, latency, stall, idle, exposed, .. } = spot.figures;
    let name = match (found.by, spot.name.as_deref()) {
        (_, None) => "(unknown)".into(),
        (Grouping::Source, line) => wording::source(line),
        (_, Some(name)) => wording::instruction(name),
    };
    let only = |shown: bool, text: String| if shown { text } else { String::new() };
    let is_placed = matches!(found.by, Grouping::Instruction | Grouping::Block);
    let mut cells = row![
        percent(spot.share),
        only(has_inlining, percent_of(spot.inclusive, found.overall.total)),
        number(total),
        number(spot.executions),
    ];
    cells.extend([total, latency, stall, idle, exposed].map(|n| per(n, spot.executions).into()));
    cells.extend(row![
        Cell::new(DIM, only(found.by == Grouping::Instruction, address(spot.costliest.address))),
        name,
        Cell::new(DIM, only(is_placed, wording::source(spot.costliest.source.as_deref()))),
    ]);
    cells
}

fn listing(page: &mut Page, spot: &Hotspot) {
    page.gap().styled(BOLD, &format!("Around {}", wording::site(&spot.costliest)));
    let mut table = Table::new("<|>runs|>each|>stall|>idle|<address|<instruction|<source");
    for line in &spot.listing {
        let Figures { hits, total, stall, idle, .. } = line.figures;
        let mark = if line.site == spot.costliest { ">" } else { "" };
        let mut cells = row![Cell::new(BOLD, mark), number(hits)];
        cells.extend([total, stall, idle].map(|cycles| per(cycles, hits).into()));
        cells.extend(wording::site_cells(&line.site));
        table.push(cells);
    }
    page.table(table);
}
