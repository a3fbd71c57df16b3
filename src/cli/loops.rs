//! `sqtt loops`.

use std::process::ExitCode;

use super::page::{BOLD, PLAIN, Page};
use super::question::QuestionArgs;
use super::wording::{self, efficiency, mean, number, per, percent};
use crate::analysis::LoopProfile;
use crate::diagnostic::counted;
use crate::pipeline::{self, LoopRow, LoopsReport};

const SHOWN_LOOPS: usize = 6;

/// Measure each loop: iterations, cycles per iteration and matrix efficiency
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    question: QuestionArgs,
}

pub(super) fn run(Args { question }: Args) -> anyhow::Result<ExitCode> {
    let mut found = pipeline::loops(&question.open()?.with_totals())?;
    let count = found.loops.len();
    found.loops.truncate(question.output.most(SHOWN_LOOPS));
    let text = |page: &mut Page| write(page, &found, count);
    Ok(question.output.print(&found, found.report.all_diagnostics(), text)?)
}

fn write(page: &mut Page, LoopsReport { report, loops }: &LoopsReport, count: usize) {
    // Dispatches come in the order of their costliest loops.
    let mut dispatches: Vec<usize> = Vec::new();
    for row in loops {
        if !dispatches.contains(&row.dispatch_index) {
            dispatches.push(row.dispatch_index);
        }
    }
    for index in dispatches {
        let coverage = &report.dispatches[index].coverage;
        page.dispatch_heading(coverage);
        for row in loops.iter().filter(|row| row.dispatch_index == index) {
            describe(page, row, coverage.kernel_names.len() > 1);
        }
    }
    if count == 0 {
        let has_code = report.dispatches.iter().any(|answer| answer.coverage.stitched > 0);
        let has_only_totals =
            report.dispatches.iter().any(|answer| answer.coverage.has_only_totals());
        let text = match has_code {
            true if has_only_totals => {
                "No loop can be measured from these totals; loops may need waves."
            }
            true => "No traced wave repeated a loop.",
            false => "No loop can be found, since no instruction was matched to code.",
        };
        page.styled(PLAIN, text);
    } else if count > loops.len() {
        page.gap().left_out((count - loops.len()) as u64, "cheaper loop");
    }
}

pub(super) fn describe(page: &mut Page, row: &LoopRow, name_kernel: bool) {
    let LoopProfile { header, iterations, waves, entries, addresses: [low, high], .. } =
        row.profile;
    let profile = &row.profile;
    let mut title = format!("Loop at {header:#x}");
    title.extend(profile.parent.map(|parent| format!(", inside {parent:#x}")));
    title.extend(
        name_kernel.then(|| format!(" of {}", wording::kernel_name(row.kernel.as_deref()))),
    );
    title.extend(
        profile.source.as_deref().map(|line| format!(" ({})", wording::source(Some(line)))),
    );
    page.gap().styled(BOLD, &title);

    let mut text = format!("{} in it", percent(profile.share));
    if let Some((before, after)) = profile.prologue_share.zip(profile.epilogue_share) {
        text += &format!(", {} prologue, {} epilogue", percent(before), percent(after));
    }
    page.fact("Wave time", PLAIN, &text);
    let mut text = format!("{} in {}", number(iterations), counted(waves, "wave"));
    text += &match entries {
        None => format!(", {} each on average", per(iterations, waves)),
        Some(entries) if entries == waves => format!(", {} each", per(iterations, waves)),
        Some(entries) => {
            format!(", {} for each of {} entries", per(iterations, entries), number(entries))
        }
    };
    page.fact("Iterations", PLAIN, &text);

    let mut text = format!("{} per iteration", mean(profile.cycles_per_iteration));
    if let Some(spread) = profile.spread.filter(|_| waves > 1) {
        text += &format!(", {} between waves", wording::plus_minus(&spread));
    }
    let phases = [profile.first_iteration, profile.steady_iteration, profile.last_iteration];
    text.extend(entries.map(|_| format!("; {}", wording::phases(phases))));
    page.fact("Cycles", PLAIN, &text);
    page.fact("Spent on", PLAIN, &wording::largest_classes(&profile.cycles, iterations, 6));

    let mut text = format!(
        "{} instructions from {low:#x} to {high:#x}",
        per(profile.instructions, iterations)
    );
    if profile.matrix_instructions > 0 {
        text += &format!(", {} of them matrix", per(profile.matrix_instructions, iterations));
        text.extend(profile.matrix_cycles.map(|n| format!(" ({} cycles)", per(n, iterations))));
    }
    page.fact("Body", PLAIN, &text);
    if profile.matrix_cycles != Some(0) {
        let text = match (profile.matrix_efficiency, row.simd_cycles) {
            (None, _) => {
                "efficiency unknown: an opcode has no nominal cycles for this GPU (see --gpu)"
                    .into()
            }
            (per_wave, None) => format!(
                "efficiency {} per wave; that of a SIMD needs the waves",
                efficiency(per_wave)
            ),
            (per_wave, Some(simd_cycles)) => format!(
                "efficiency {} per wave, {} per SIMD ({:.1} waves of a SIMD are in the loop at once)",
                efficiency(per_wave),
                efficiency(row.simd_matrix_efficiency),
                crate::analysis::ratio(profile.wave_cycles, simd_cycles),
            ),
        };
        page.fact("Matrix", PLAIN, &text);
    }
}
