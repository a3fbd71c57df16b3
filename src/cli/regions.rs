//! `sqtt regions`.

use std::process::ExitCode;

use super::page::{BOLD, CAUTION, Cell, DIM, PLAIN, Page, Table, row};
use super::question::QuestionArgs;
use super::wording::{self, mean, number, per, percent, percent_of};
use crate::analysis::{KernelRegions, Region};
use crate::diagnostic::counted;
use crate::pipeline::{self, Answer, Regions};

const SHOWN_REGIONS: usize = 25;

/// Measure the time in the scopes that s_ttracedata markers name
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    question: QuestionArgs,
}

pub(super) fn run(Args { question }: Args) -> anyhow::Result<ExitCode> {
    let report = pipeline::regions(&question.open()?, question.output.most(SHOWN_REGIONS))?;
    let weight = |found: &Regions| found.kernels.first().map_or(0, |kernel| kernel.wave_cycles);
    Ok(question.output.print_sections(&report, weight, write)?)
}

fn write(page: &mut Page, Answer { coverage, found }: &Answer<Regions>) {
    if found.kernels.is_empty() {
        let text = match found.words {
            0 => "No wave sent a marker. A kernel sends them with s_ttracedata, and names them in \
                  its .sqtt_funcmap section."
                .into(),
            words => format!(
                "s_ttracedata sent {}, but none is a marker of a selected kernel's wave whose \
                 launch is in the trace.",
                counted(words, "word")
            ),
        };
        page.paragraph("  ", PLAIN, &text);
    }
    for kernel in &found.kernels {
        if coverage.kernel_names.len() > 1 {
            page.gap().styled(BOLD, &wording::kernel_name(kernel.name.as_deref()));
        }
        write_kernel(page, kernel);
    }
}

pub(super) fn write_kernel(page: &mut Page, kernel: &KernelRegions) {
    let KernelRegions { waves, wave_cycles, outside_cycles, .. } = *kernel;
    let each = per(wave_cycles, waves);
    let text = format!("{} sent markers, and ran for {each} cycles each.", counted(waves, "wave"));
    page.paragraph("  ", PLAIN, &text);
    if !kernel.has_funcmap {
        let text = "The code has no .sqtt_funcmap, so these words may not be markers at all.";
        page.paragraph("  ", CAUTION, text);
    }

    let mut table =
        Table::new("<region|>share|>self|>times per wave|>cycles each|>min|>max|>unclosed|<source");
    for region in &kernel.regions {
        let Region { depth, count, cycles, self_cycles, spread, cut, .. } = *region;
        let timed = |text: String| if region.is_point { String::new() } else { text };
        let kind = if region.is_point { " (point)" } else { "" };
        let innermost = region.source.as_deref().and_then(|chain| chain.split(" -> ").next());
        table.push(row![
            wording::cut(&format!("{}{}{kind}", "  ".repeat(depth.min(12)), region.name), 48),
            timed(percent(region.share)),
            timed(percent_of(self_cycles, wave_cycles)),
            per(count, waves),
            timed(spread.map_or_else(|| per(cycles, count), |spread| mean(spread.mean))),
            spread.map(|spread| mean(spread.min)).unwrap_or_default(),
            spread.map(|spread| mean(spread.max)).unwrap_or_default(),
            Cell::new(CAUTION, if cut > 0 { number(cut) } else { String::new() }),
            Cell::new(DIM, wording::source(innermost)),
        ]);
    }
    let outside = percent_of(outside_cycles, wave_cycles);
    table.push(row![Cell::new(DIM, "(in no scope)"), &outside, &outside]);
    page.gap().table(table);
    page.left_out(kernel.regions_omitted, "cheaper region");
    if kernel.markers_dropped > 0 {
        let dropped = counted(kernel.markers_dropped, "marker");
        page.note(&format!("There are too many different regions, so {dropped} did not count."));
    }
}
