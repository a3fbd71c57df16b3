//! `sqtt waits`.

use std::process::ExitCode;

use super::page::{BOLD, Cell, DIM, PLAIN, Page, Table, row};
use super::question::QuestionArgs;
use super::wording::{self, address, mean, number, per, percent, percent_of};
use crate::analysis::{WaitRow, Waits};
use crate::diagnostic::counted;
use crate::pipeline::{self, Answer};

const SHOWN_WAITS: usize = 5;
const SHOWN_BLOCKERS: usize = 3;

/// Show which loads each costly wait blocks on, and how much earlier they were issued
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    question: QuestionArgs,
}

pub(super) fn run(Args { question }: Args) -> anyhow::Result<ExitCode> {
    let report = pipeline::waits(&question.open()?, question.output.most(SHOWN_WAITS))?;
    let blockers = if question.output.all { usize::MAX } else { SHOWN_BLOCKERS };
    let section = |page: &mut Page, answer: &Answer<Waits>| write(page, &answer.found, blockers);
    Ok(question.output.print_sections(&report, |found| found.wait_cycles, section)?)
}

fn write(page: &mut Page, found: &Waits, blockers: usize) {
    let count = found.waits.len() as u64 + found.waits_omitted;
    if count == 0 {
        return page.paragraph("  ", PLAIN, "No wait was matched to code.");
    }
    let share = |cycles| percent_of(cycles, found.wave_cycles);
    let text = format!(
        "{} of wave time is spent in {}.",
        share(found.wait_cycles),
        counted(count, "wait")
    );
    page.paragraph("  ", PLAIN, &text);
    found.waits.iter().for_each(|wait| write_wait(page, wait, blockers));
    page.gap().left_out(found.waits_omitted, "cheaper wait");
    if found.loads.is_empty() {
        return;
    }

    page.gap().styled(BOLD, "Charged to the last operation that each wait needed");
    let mut table = Table::new(">wave time|>each|<address|<instruction|<source");
    for load in &found.loads {
        let mut cells = row![share(load.charged_cycles), per(load.charged_cycles, load.charges)];
        cells.extend(wording::site_cells(&load.site));
        table.push(cells);
    }
    page.table(table);
    page.left_out(found.loads_omitted, "instruction");
    let mut table = Table::new(">wave time|<source line");
    for line in &found.lines {
        table.push(row![share(line.charged_cycles), wording::source(Some(&line.source))]);
    }
    page.gap().table(table);
    page.left_out(found.lines_omitted, "line");
}

fn write_wait(page: &mut Page, wait: &WaitRow, blockers: usize) {
    let title = format!("{}: {} of wave time", wording::site(&wait.site), percent(wait.share));
    page.gap().styled(BOLD, &title);
    let mut text = format!(
        "{} of {} cycles, {} at most",
        counted(wait.hits, "run"),
        per(wait.cycles, wait.hits),
        number(wait.longest)
    );
    if let Some(header) = wait.in_loop {
        let phases = [wait.first_iteration, wait.steady_iteration, wait.last_iteration];
        text += &format!("; in the loop at {}: {}", address(header), wording::phases(phases));
    }
    page.paragraph("  ", PLAIN, &text);

    let mut table = Table::new(">charged|>cycles earlier|>iterations|<address|<blocks on|<source");
    for source in wait.blocks_on.iter().take(blockers) {
        let mut cells = row![
            Cell::new(
                if source.charged_cycles > 0 { PLAIN } else { DIM },
                percent_of(source.charged_cycles, wait.cycles)
            ),
            mean(source.cycles_earlier),
            source.iterations_earlier.map(mean).unwrap_or_default(),
        ];
        cells.extend(wording::site_cells(&source.site));
        table.push(cells);
    }
    page.table(table);
    match wait.blocks_on.len() {
        0 => page.note("It retires nothing: an earlier wait had already done so."),
        count if count > blockers => page.note(&format!("and {} more (--all)", count - blockers)),
        _ => {}
    }
}
