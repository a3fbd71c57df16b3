//! `sqtt diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::Style;

use super::args::{ReadingArgs, SelectionArgs};
use super::page::{BAD, BOLD, CAUTION, Cell, DIM, GOOD, PLAIN, Page, Table, row};
use super::question::OutputArgs;
use super::report::PageArgs;
use super::wording::{self, class_name, efficiency, kernel_name, mean, per, percent};
use super::{CHECK_FAILED, diff_page};
use crate::analysis::{Change, ClassChange, InstructionChange, LoopDiff, LoopProfile, NoiseSource};
use crate::diagnostic::counted;
use crate::error::Error;
use crate::pipeline::{
    self, Condition, Diff, DiffOptions, Difference, KernelDiff, Run, Unchecked, UncheckedReason,
};

const SHOWN_KERNELS: usize = 2;
pub(super) const SHOWN_LOOPS: usize = 2;
const SHOWN_CHANGES: usize = 6;
/// Changes below this part of a wave's or an iteration's cycles are shown only with `--all`.
const SMALL: f64 = 0.005;

/// Compare two runs by kernel, loop and instruction
#[derive(Debug, clap::Args)]
#[command(group(
    clap::ArgGroup::new("page")
        .args(["max_size", "detail", "sources", "source_map", "no_sources"])
        .multiple(true)
        .requires("html")
))]
pub(super) struct Args {
    /// A capture, an export, or a baseline saved by `sqtt summary --json` (- for stdin)
    before: PathBuf,

    /// The same, after the change
    after: PathBuf,

    /// Exit with 3 if a kernel's elapsed time grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_regression: Option<f64>,

    /// Compare these two kernels although their names and their code differ (repeatable)
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    renamed: Vec<[String; 2]>,

    /// Also write a page that shows the two side by side. Only an earlier page of sqtt is replaced
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    reading: ReadingArgs,

    /// As --code, but for BEFORE alone
    #[arg(long, value_name = "FILE")]
    code_before: Vec<PathBuf>,

    /// As --code, but for AFTER alone
    #[arg(long, value_name = "FILE")]
    code_after: Vec<PathBuf>,

    #[command(flatten)]
    selection: SelectionArgs,

    #[command(flatten)]
    page: PageArgs,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number.filter(|n| n.is_finite() && *n >= 0.0).ok_or("expected a number of 0 or more, such as 5")
}

fn rename(text: &str) -> Result<[String; 2], &'static str> {
    let (old, new) = text.split_once('=').ok_or("write it as old_kernel=new_kernel")?;
    Ok([old.into(), new.into()])
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.html.as_deref() == Some(Path::new("-")) {
        let reason = "--html needs a file, since the comparison itself goes to stdout";
        return Err(Error::InvalidOption(reason.into()).into());
    }
    let options = [&args.code_before, &args.code_after].map(|code| {
        let mut options = args.reading.options();
        options.code.splice(..0, code.iter().cloned());
        options
    });
    let sides = [(args.before.as_path(), &options[0]), (args.after.as_path(), &options[1])];
    let page = args.html.as_ref().map(|path| args.page.start(path)).transpose()?;
    let how = DiffOptions { max_regression: args.max_regression, renames: args.renamed.clone() };
    let diff = pipeline::diff(sides, &args.selection.selection(), &how)?;
    let printed =
        args.output.print(&diff, &diff.diagnostics, |page| write(page, &diff, &args.output));
    if let Some((page, path)) = page.zip(args.html.as_ref()) {
        args.page.announce(diff_page::write(page, &diff, sides.map(|side| side.0))?, path);
    }
    // A reader that has seen enough must not turn a failed check into a success.
    Ok(match (&diff.regressions[..], diff.is_decided()) {
        ([], true) => printed?,
        ([], false) => ExitCode::FAILURE,
        _ => CHECK_FAILED.into(),
    })
}

fn write(page: &mut Page, diff: &Diff, output: &OutputArgs) {
    let shown = if output.all { usize::MAX } else { SHOWN_KERNELS };
    let kernels: Vec<_> = diff.kernels.iter().filter(|k| output.all || !k.is_repeat).collect();
    if kernels.len() > 1 {
        overview(page, &kernels, output.most(12));
    }
    kernels.iter().take(shown).for_each(|kernel| write_kernel(page, kernel, output));
    if let more @ 1.. = kernels.len().saturating_sub(shown) {
        let more = counted(more as u64, "shorter kernel");
        page.gap().note(&format!("Left out: the details of {more} (--kernel REGEX, --all)."));
    }
    outcome(page, diff);
}

/// The kernels that were not compared, and the verdict of `--max-regression`.
pub(super) fn outcome(page: &mut Page, diff: &Diff) {
    for (side, runs) in [("before", &diff.only_before), ("after", &diff.only_after)] {
        if let Some(first) = runs.first() {
            let more = (runs.len() > 1).then(|| format!(" and {} more", runs.len() - 1));
            let (name, id) = (kernel_name(first.name.as_deref()), &first.dispatch_name);
            let text = format!("Only {side}: {name} in dispatch {id}{}", more.unwrap_or_default());
            page.gap().styled(CAUTION, &text);
        }
    }
    let Some(most) = diff.max_regression else { return };
    for Unchecked { run, reason } in &diff.unchecked {
        let kernel = format!(
            "{} (dispatch {} of the first)",
            kernel_name(run.name.as_deref()),
            run.dispatch_name
        );
        let text = match reason {
            UncheckedReason::WavesLost => format!(
                "Not checked: a capture lacks waves of {kernel}. Capture again, or leave it out \
                 with --kernel."
            ),
            UncheckedReason::OnlyTotals => format!(
                "Not checked: a side has only totals for {kernel}. The check judges elapsed time, \
                 and needs the .att files or the whole export."
            ),
            UncheckedReason::NoElapsedTime => format!(
                "Not checked: a side has no elapsed time for {kernel}. That needs the raw traces, \
                 or an export with its occupancy.json."
            ),
            UncheckedReason::MayBeRenamed => format!(
                "Not checked: {kernel} is gone, and a kernel with other code is new. Pair them \
                 with --renamed OLD=NEW, or leave it out with --kernel."
            ),
        };
        page.gap().paragraph("", BAD, &text);
    }
    if diff.unchecked.is_empty() && !diff.is_decided() {
        let text = format!(
            "Not passed: a side lost data that may belong to any kernel ({}). The warnings say \
             which files; copy them again, or move them out of the capture.",
            diff.unassigned_losses.join(", ")
        );
        page.gap().paragraph("", BAD, &text);
    }
    if diff.regressions.is_empty() && diff.is_decided() {
        page.gap()
            .styled(GOOD, &format!("Passed: no kernel's elapsed time grew by more than {most}%."));
    } else if !diff.regressions.is_empty() {
        page.gap().styled(BAD, &format!("Failed: elapsed time grew by more than {most}%"));
    }
    for regression in &diff.regressions {
        let name = kernel_name(diff.kernels[regression.kernel_index].after.name.as_deref());
        page.paragraph("  ", PLAIN, &format!("{name}: {}", describe(&regression.change, SPEED)));
    }
}

fn overview(page: &mut Page, kernels: &[&KernelDiff], most: usize) {
    page.styled(BOLD, &format!("{}, longest first", counted(kernels.len() as u64, "kernel")));
    let mut table = Table::new(">dispatch|<kernel|>elapsed|>wave time|>main loop");
    let cell = |change: Option<Change>| {
        change.map_or("".into(), |c| Cell::new(style_of(&c), format!("{:+.1}%", c.percent)))
    };
    for KernelDiff { after, elapsed, comparison, .. } in kernels.iter().take(most) {
        let name = kernel_name(after.name.as_deref());
        let changes = [*elapsed, comparison.wave_time, comparison.main_loops().next()].map(cell);
        table.push([&row![&after.dispatch_name, name][..], &changes].concat());
    }
    page.table(table);
    page.left_out(kernels.len().saturating_sub(most) as u64, "kernel");
}

/// `a → b`, or only one if they are the same.
pub(super) fn both<T>(sides: [T; 2], text: impl Fn(T) -> String) -> String {
    let [before, after] = sides.map(text);
    if before == after { before } else { format!("{before} → {after}") }
}

fn style_of(change: &Change) -> Style {
    match change.is_significant {
        false => PLAIN,
        true if change.percent < 0.0 => GOOD,
        true => BAD,
    }
}

/// Wave time only explains elapsed time, so it is neither good nor bad where the two disagree.
fn explaining(change: &Change, kernel: &KernelDiff) -> Style {
    let style = style_of(change);
    if kernel.elapsed.is_none_or(|elapsed| style_of(&elapsed) == style) { style } else { PLAIN }
}

/// The words for a fall and a rise of elapsed time, and of the figures that only explain it.
const SPEED: [&str; 2] = ["faster", "slower"];
const LENGTH: [&str; 2] = ["shorter", "longer"];

fn describe(change: &Change, words: [&str; 2]) -> String {
    let Change { before, after, percent, noise, noise_source, is_significant } = *change;
    if before == after {
        return format!("{} cycles, unchanged", mean(before));
    }
    let change = format!("{} → {} cycles ({percent:+.1}%)", mean(before), mean(after));
    let source = match noise_source {
        None => return format!("{change}; the noise is unknown without several traced launches"),
        Some(NoiseSource::Launches) => "launches",
        Some(NoiseSource::Engines) => "engines",
        Some(NoiseSource::Workgroups) => "workgroups",
    };
    let verdict = match is_significant {
        false => "within".into(),
        true => format!("{}, beyond", words[usize::from(percent > 0.0)]),
    };
    format!("{change}: {verdict} the ±{:.1}% between {source}", (100.0 * noise / before).max(0.1))
}

/// The least change that is worth showing of a wave's cycles.
fn least_per_wave(KernelDiff { before, .. }: &KernelDiff, all: bool) -> f64 {
    if all { 0.0 } else { SMALL * crate::analysis::ratio(before.cycles.total(), before.waves) }
}

/// The same of an iteration's cycles.
fn least(whole: Option<Change>, all: bool) -> f64 {
    whole.filter(|_| !all).map_or(0.0, |whole| SMALL * whole.before)
}

pub(super) fn kernel_facts(page: &mut Page, kernel: &KernelDiff, all: bool) {
    let (runs, comparison) = ([&kernel.before, &kernel.after], &kernel.comparison);
    let title = format!(
        "{} on {}, {} traced waves",
        both(runs, |run| kernel_name(run.name.as_deref())),
        both(runs, |run| run.gpu.clone()),
        both(runs, |run| wording::number(run.waves)),
    );
    page.gap().styled(BOLD, &title);
    for (label, run @ Run { losses, .. }) in ["Before", "After"].into_iter().zip(runs) {
        if losses.len() == 1 && run.has_only_totals() {
            page.fact(label, CAUTION, "only each instruction's totals, without waves");
        } else if !losses.is_empty() {
            let skew = if run.is_incomplete() { ", which may skew every figure below" } else { "" };
            page.fact(label, CAUTION, &format!("incomplete ({}){skew}", losses.join(", ")));
        }
    }
    match &kernel.elapsed {
        Some(change) => {
            let launches = format!(", as the mean of {} launches", kernel.launches);
            let launches = if kernel.launches > 1 { &launches } else { "" };
            page.fact(
                "Elapsed",
                style_of(change),
                &format!("{}{launches}", describe(change, SPEED)),
            );
        }
        None => page.fact("Elapsed", CAUTION, "unknown, since a side does not record its launches"),
    }
    for Difference { what, before, after } in &kernel.differences {
        let (label, effect) = match what {
            Condition::Gpu => ("GPU", "the change is not that of the code alone"),
            Condition::Engines => ("Engines", "the sides show different parts of the GPU"),
            Condition::Grid => ("Grid", "a wave does other work, or the problem has another size"),
            Condition::Clock => {
                ("Clock", "cycles are compared, and memory takes more of the faster ones")
            }
        };
        page.fact(label, CAUTION, &format!("{before} → {after}: {effect}"));
    }
    match &comparison.wave_time {
        Some(change) => {
            page.fact("Wave time", explaining(change, kernel), &describe(change, LENGTH))
        }
        None if runs.iter().any(|run| run.has_only_totals()) => {}
        None => {
            page.fact("Wave time", CAUTION, "unknown, since no traced wave finished on one side")
        }
    }
    classes(page, "Per wave", &comparison.classes, least_per_wave(kernel, all));
}

fn write_kernel(page: &mut Page, kernel: &KernelDiff, output: &OutputArgs) {
    kernel_facts(page, kernel, output.all);
    let comparison = &kernel.comparison;
    let shown = if output.all { usize::MAX } else { SHOWN_LOOPS };
    for diff in comparison.loops.iter().take(shown) {
        loop_facts(page, kernel, diff, output.all);
        let least = least(diff.cycles_per_iteration, output.all);
        instructions(page, "per iteration", &diff.instructions, least, output);
    }
    if let more @ 1.. = comparison.loops.len().saturating_sub(shown) {
        page.gap().note(&format!("Left out: {} (--all).", counted(more as u64, "cheaper loop")));
    }
    let least = least_per_wave(kernel, output.all);
    if comparison.instructions.first().is_some_and(|largest| largest.change.abs() >= least) {
        if !comparison.loops.is_empty() {
            page.gap().styled(BOLD, "Elsewhere");
        }
        instructions(page, "per wave", &comparison.instructions, least, output);
    }
}

pub(super) fn loop_facts(page: &mut Page, kernel: &KernelDiff, diff: &LoopDiff, all: bool) {
    let kind = if diff.is_main { "Main loop" } else { "Loop" };
    let ([Some(before), Some(after)], Some(change)) = (diff.sides(), diff.cycles_per_iteration)
    else {
        for (side, only) in ["before", "after"].into_iter().zip(diff.sides()) {
            let Some(LoopProfile { header, share, .. }) = only else { continue };
            let text =
                format!("{kind} at {header:#x}, only {side}: {} of wave time", percent(*share));
            page.gap().styled(BOLD, &text);
        }
        return;
    };
    let loops = [before, after];
    let line = after.source.as_deref().map(|line| format!(" ({})", wording::source(Some(line))));
    let headers = both(loops, |l| wording::address(l.header));
    page.gap().styled(BOLD, &format!("{kind} at {headers}{}", line.unwrap_or_default()));
    page.fact("Iteration", explaining(&change, kernel), &describe(&change, LENGTH));
    let mut text = format!(
        "{} iterations per wave, of {} instructions",
        both(loops, |l| per(l.iterations, l.waves)),
        both(loops, |l| per(l.instructions, l.iterations)),
    );
    if loops.iter().any(|l| l.matrix_instructions > 0) {
        text += &format!(
            "; matrix efficiency {} per wave",
            both(loops, |l| efficiency(l.matrix_efficiency))
        );
    }
    page.fact("Work", PLAIN, &text);
    classes(page, "Spent on", &diff.classes, least(Some(change), all));
}

fn signed(cycles: f64) -> String {
    format!("{}{}", if cycles < 0.0 { '-' } else { '+' }, mean(cycles.abs()))
}

fn classes(page: &mut Page, label: &str, changes: &[ClassChange], least: f64) {
    let changes = changes.iter().map(|c| (class_name(c.class), c.after - c.before));
    let large = changes.filter(|(_, change)| change.abs() >= least);
    let parts: Vec<_> = large.map(|(name, change)| format!("{name} {}", signed(change))).collect();
    if !parts.is_empty() {
        page.fact(label, PLAIN, &parts.join(", "));
    }
}

fn instructions(
    page: &mut Page,
    unit: &str,
    changes: &[InstructionChange],
    least: f64,
    output: &OutputArgs,
) {
    let large = changes.iter().take_while(|row| row.change.abs() >= least);
    let shown = large.count().min(output.most(SHOWN_CHANGES));
    let mut table = Table::new(&format!(">{unit}|>before|>after|<address|<instruction|<source"));
    for InstructionChange { before, after, change } in &changes[..shown] {
        let Some(latest) = after.as_ref().or(before.as_ref()) else { continue };
        let earliest = before.as_ref().unwrap_or(latest);
        // Registers always move, but a wait's new counts are the news.
        let text = match latest.site.text.starts_with("s_wait") {
            true => both([earliest, latest], |row| row.site.text.clone()),
            false => wording::instruction(&latest.site.text),
        };
        table.push(row![
            Cell::new(if *change < 0.0 { GOOD } else { BAD }, signed(*change)),
            before.as_ref().map_or("-".into(), |row| mean(row.cycles)),
            after.as_ref().map_or("-".into(), |row| mean(row.cycles)),
            Cell::new(DIM, both([earliest, latest], |row| wording::address(row.site.address))),
            text,
            Cell::new(DIM, wording::source(latest.site.source.as_deref())),
        ]);
    }
    if shown > 0 {
        page.gap().table(table);
        page.left_out((changes.len() - shown) as u64, "smaller change");
    }
}
