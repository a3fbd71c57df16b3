//! A comparison in words.

use std::collections::HashMap;

use super::comparison::{ClassChange, InstructionChange, LoopDiff};
use super::launches::{Condition, Difference, PairedLaunches};
use super::noise::{Change, NoiseSource};
use super::sides::Run;
use super::{Diff, KernelDiff, Unchecked, UncheckedReason};
use crate::analysis::cycle_classes::ratio;
use crate::analysis::describe::View;
use crate::analysis::launch_groups::{LaunchGroup, Overview};
use crate::analysis::loop_profile::LoopProfile;
use crate::analysis::wording::{
    self, amount, class_name, efficiency, kernel_name, mean, per, percent,
};
use crate::diagnostic::counted;
use crate::document::{Cell, Document, Table, Tone, row};

const SHOWN_KERNELS: usize = 2;
pub(crate) const SHOWN_LOOPS: usize = 2;
const SHOWN_CHANGES: usize = 6;
/// Changes below this part of a wave's or an iteration's cycles are shown only with `--all`.
const SMALL: f64 = 0.005;

impl Diff {
    /// What `sqtt diff` prints.
    pub fn document(&self, view: &View) -> Document {
        let mut document = Document::default();
        write(&mut document, self, view);
        document
    }
}

fn write(document: &mut Document, diff: &Diff, view: &View) {
    let groups = PairedLaunches::of(&diff.kernels);
    let name = |group: &PairedLaunches| diff.kernels[group.typical].after.name.as_deref();
    let rows = Overview(groups.iter().map(|group| (name(group), &group.sides[1])).collect());
    if groups.len() > 1 {
        overview(document, diff, (&groups, &rows), view.most(12));
    }
    let mut shown = 0;
    for group in groups.iter().take(if view.all { usize::MAX } else { SHOWN_KERNELS }) {
        for position in if view.all { group.positions() } else { vec![group.typical] } {
            write_kernel(document, &diff.kernels[position].completed(), group, view);
            shown += 1;
        }
    }
    if let Some(more) = rows.rest(shown) {
        let flags = if groups.len() > shown { "--kernel REGEX" } else { "--dispatch N" };
        document.gap().note(&format!("Left out: the details of {more} ({flags}, --all)."));
    }
    outcome(document, diff);
}

/// The kernels that were not compared, and the verdict of `--max-regression`.
pub(crate) fn outcome(document: &mut Document, diff: &Diff) {
    for (side, runs) in [("before", &diff.only_before), ("after", &diff.only_after)] {
        if let Some(first) = runs.first() {
            let more = (runs.len() > 1).then(|| format!(" and {} more", runs.len() - 1));
            let (name, id) = (kernel_name(first.name.as_deref()), &first.dispatch_name);
            let text = format!("Only {side}: {name} in dispatch {id}{}", more.unwrap_or_default());
            document.gap().line(Tone::Caution, &text);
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
        document.gap().paragraph(Tone::Bad, &text);
    }
    if diff.unchecked.is_empty() && !diff.is_decided() {
        let text = format!(
            "Not passed: a side lost data that may belong to any kernel ({}). The warnings say \
             which files; copy them again, or move them out of the capture.",
            diff.unassigned_losses.join(", ")
        );
        document.gap().paragraph(Tone::Bad, &text);
    }
    if diff.regressions.is_empty() && diff.is_decided() {
        let (tone, text) = match &diff.only_before[..] {
            [] => (Tone::Good, format!("no kernel's elapsed time grew by more than {most}%")),
            gone => (
                Tone::Caution,
                format!(
                    "no compared kernel's elapsed time grew by more than {most}%. Not checked, \
                     since the second side lacks them: {}",
                    launches_by_kernel(gone)
                ),
            ),
        };
        document.gap().paragraph(tone, &format!("Passed: {text}."));
    } else if !diff.regressions.is_empty() {
        document.gap().line(Tone::Bad, &format!("Failed: elapsed time grew by more than {most}%"));
    }
    for regression in &diff.regressions {
        let name = kernel_name(diff.kernels[regression.kernel_index].after.name.as_deref());
        document.remark(Tone::Plain, &format!("{name}: {}", describe(&regression.change, SPEED)));
    }
}

/// Each kernel of `runs` once, in their order.
fn launches_by_kernel(runs: &[Run]) -> String {
    let mut counts: HashMap<_, u64> = HashMap::new();
    runs.iter().for_each(|run| *counts.entry(run.name.as_deref()).or_default() += 1);
    let kernels = runs.iter().filter_map(|run| {
        let more = counts.remove(&run.name.as_deref())? - 1;
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        Some(format!("{} (dispatch {}{more})", kernel_name(run.name.as_deref()), run.dispatch_name))
    });
    Vec::from_iter(kernels).join(", ")
}

fn overview(
    document: &mut Document,
    diff: &Diff,
    (groups, rows): (&[PairedLaunches], &Overview<'_>),
    most: usize,
) {
    document.heading(&rows.heading());
    let mut table =
        Table::new(">dispatch|<kernel|<size|>launches|>elapsed|>spread|>wave time|>main loop");
    let cell = |change: Option<Change>| {
        change.map_or("".into(), |c| Cell::new(tone_of(&c), format!("{:+.1}%", c.percent)))
    };
    let spread = |side: &LaunchGroup| side.spread().map_or("".into(), |s| wording::plus_minus(&s));
    for (group, [size, launches]) in groups.iter().zip(rows.cells()).take(most) {
        let KernelDiff { after, elapsed, comparison, .. } =
            &*diff.kernels[group.typical].completed();
        table.push(row![
            &after.dispatch_name,
            kernel_name(after.name.as_deref()),
            size,
            launches,
            cell(*elapsed),
            both(group.sides.each_ref(), spread),
            cell(comparison.wave_time),
            cell(comparison.main_loops().next()),
        ]);
    }
    document.table(table);
    document.left_out(groups.len().saturating_sub(most) as u64, "row");
    if rows.launches() > groups.len() {
        document
            .note("Elapsed time is the mean of a row's launches. The dispatch is a typical one.");
    }
}

/// `a → b`, or only one if they are the same.
pub(crate) fn both<T>(sides: [T; 2], text: impl Fn(T) -> String) -> String {
    let [before, after] = sides.map(text);
    if before == after { before } else { format!("{before} → {after}") }
}

fn tone_of(change: &Change) -> Tone {
    match change.is_significant {
        false => Tone::Plain,
        true if change.percent < 0.0 => Tone::Good,
        true => Tone::Bad,
    }
}

/// Wave time only explains elapsed time, so it is neither good nor bad where the two disagree.
fn explaining(change: &Change, kernel: &KernelDiff) -> Tone {
    let tone = tone_of(change);
    if kernel.elapsed.is_none_or(|elapsed| tone_of(&elapsed) == tone) { tone } else { Tone::Plain }
}

/// The words for a fall and a rise of elapsed time, and of the figures that only explain it.
const SPEED: [&str; 2] = ["faster", "slower"];
const LENGTH: [&str; 2] = ["shorter", "longer"];

fn describe(change: &Change, words: [&str; 2]) -> String {
    let Change { before, after, percent, noise, noise_source, is_significant } = *change;
    if before == after {
        return format!("{}, unchanged", amount(mean(before), "cycle"));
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
pub(crate) fn least_per_wave(KernelDiff { before, .. }: &KernelDiff, all: bool) -> f64 {
    if all { 0.0 } else { SMALL * ratio(before.cycles.total(), before.waves) }
}

/// The same of an iteration's cycles.
pub(crate) fn least(whole: Option<Change>, all: bool) -> f64 {
    whole.filter(|_| !all).map_or(0.0, |whole| SMALL * whole.before)
}

pub(crate) fn kernel_title(kernel: &KernelDiff) -> String {
    let runs = [&kernel.before, &kernel.after];
    format!(
        "{} on {}, {}",
        both(runs, |run| kernel_name(run.name.as_deref())),
        both(runs, |run| run.gpu.clone()),
        amount(both(runs, |run| wording::number(run.waves)), "traced wave"),
    )
}

/// What became of a kernel's elapsed time, in a few words.
pub(crate) fn verdict(KernelDiff { before, after, elapsed, .. }: &KernelDiff) -> (Tone, String) {
    let Some(change) = elapsed else { return (Tone::Caution, "Elapsed time unknown".into()) };
    let (percent, tone) = (change.percent, tone_of(change));
    let doubted = |doubt| format!("Elapsed time {percent:+.1}%, {doubt}");
    match tone {
        _ if before.has_only_totals() || after.has_only_totals() => {
            (Tone::Caution, "No verdict: a side has only totals".into())
        }
        _ if before.is_incomplete() || after.is_incomplete() => {
            (Tone::Caution, "No verdict: a side lost data".into())
        }
        _ if change.before == change.after => (tone, "Elapsed time unchanged".into()),
        Tone::Good => (tone, format!("Faster: {:.1}% less elapsed time", -percent)),
        Tone::Bad => (tone, format!("Slower: {percent:.1}% more elapsed time")),
        _ if change.noise_source.is_some() => (tone, doubted("within the noise")),
        _ => (Tone::Caution, doubted("with unknown noise")),
    }
}

/// The elapsed time, with every reason to doubt it.
pub(crate) fn elapsed_facts(document: &mut Document, kernel: &KernelDiff, group: &PairedLaunches) {
    let runs = [&kernel.before, &kernel.after];
    for (label, run @ Run { losses, .. }) in ["Before", "After"].into_iter().zip(runs) {
        if losses.len() == 1 && run.has_only_totals() {
            document.fact(label, Tone::Caution, "only each instruction's totals, without waves");
        } else if !losses.is_empty() {
            let skew = if run.is_incomplete() { ", which may skew every figure below" } else { "" };
            document.fact(
                label,
                Tone::Caution,
                &format!("incomplete ({}){skew}", losses.join(", ")),
            );
        }
    }
    match &kernel.elapsed {
        Some(change) => {
            let launches = format!(", as the mean of {} launches", kernel.launches);
            let launches = if kernel.launches > 1 { &launches } else { "" };
            document.fact(
                "Elapsed",
                tone_of(change),
                &format!("{}{launches}", describe(change, SPEED)),
            );
        }
        None => document.fact(
            "Elapsed",
            Tone::Caution,
            "unknown, since a side does not record its launches",
        ),
    }
    launch_facts(document, kernel, group);
    for Difference { what, before, after } in &kernel.differences {
        let (label, effect) = match what {
            Condition::Gpu => ("GPU", "the change is not that of the code alone"),
            Condition::Engines => ("Engines", "the sides show different parts of the GPU"),
            Condition::Grid => ("Grid", "a wave does other work, or the problem has another size"),
            Condition::Clock => {
                ("Clock", "cycles are compared, and memory takes more of the faster ones")
            }
        };
        document.fact(label, Tone::Caution, &format!("{before} → {after}: {effect}"));
    }
}

/// How each side's launches vary, and which of them the other figures are about.
fn launch_facts(document: &mut Document, kernel: &KernelDiff, group: &PairedLaunches) {
    if group.sides[0].launches.len() < 2 {
        return;
    }
    for (label, side) in ["Before", "After"].into_iter().zip(&group.sides) {
        let times = side.times().unwrap_or_default();
        document.fact(label, Tone::Plain, &format!("{}: {times}", side.count_and_size()));
    }
    let text = format!("{}. The figures below are of this launch.", launch_label(kernel));
    document.fact("Shown", Tone::Plain, &text);
}

/// One pair of launches with its own elapsed time.
pub(crate) fn launch_label(kernel: &KernelDiff) -> String {
    let time = |run: &Run| run.elapsed_cycles().map_or("unknown".into(), wording::number);
    let dispatch = both(kernel.runs(), |run| run.dispatch_name.clone());
    format!("Dispatch {dispatch}: {}", amount(both(kernel.runs(), time), "cycle"))
}

pub(crate) fn wave_facts(document: &mut Document, kernel: &KernelDiff, all: bool) {
    let (runs, comparison) = ([&kernel.before, &kernel.after], &kernel.comparison);
    match &comparison.wave_time {
        Some(change) => {
            document.fact("Wave time", explaining(change, kernel), &describe(change, LENGTH))
        }
        None if runs.iter().any(|run| run.has_only_totals()) => {}
        None => document.fact(
            "Wave time",
            Tone::Caution,
            "unknown, since no traced wave finished on one side",
        ),
    }
    classes(document, "Per wave", &comparison.classes, least_per_wave(kernel, all));
    kernel.changes.describe_figures(document);
}

/// Why the pairs of instructions are missing or may be wrong, if a side lacks some.
pub(crate) fn omissions(
    KernelDiff { before, after, comparison, .. }: &KernelDiff,
) -> Option<String> {
    if comparison.lacks_code {
        let text = "Only one side has the code, so loops, instructions and classes of cycles are \
            not compared. Put the other side's code objects beside its traces.";
        return Some(text.into());
    }
    let sides = [("first", before), ("second", after)].into_iter();
    let lacks = sides.filter(|side| side.1.instructions_omitted > 0).map(|(side, run)| {
        format!(
            "the {side} side lacks {}",
            counted(run.instructions_omitted, "cheaper instruction")
        )
    });
    let lacks = lacks.reduce(|first, second| format!("{first}, and {second}"))?;
    Some(format!(
        "As a baseline of an earlier release, {lacks}. So an instruction may have a wrong \
         counterpart, or only seem to have none. Save the baseline again to compare them all."
    ))
}

fn write_kernel(document: &mut Document, kernel: &KernelDiff, group: &PairedLaunches, view: &View) {
    document.heading(&kernel_title(kernel));
    elapsed_facts(document, kernel, group);
    wave_facts(document, kernel, view.all);
    kernel.changes.describe_bound(document);
    kernel.changes.describe_findings(document);
    omissions(kernel).iter().for_each(|text| document.remark(Tone::Caution, text));
    let comparison = &kernel.comparison;
    let shown = if view.all { usize::MAX } else { SHOWN_LOOPS };
    for diff in comparison.loops.iter().take(shown) {
        loop_facts(document, kernel, diff, view.all);
        let least = least(diff.cycles_per_iteration, view.all);
        instructions(document, "per iteration", &diff.instructions, least, view);
    }
    if let more @ 1.. = comparison.loops.len().saturating_sub(shown) {
        document
            .gap()
            .note(&format!("Left out: {} (--all).", counted(more as u64, "cheaper loop")));
    }
    let least = least_per_wave(kernel, view.all);
    if comparison.instructions.first().is_some_and(|largest| largest.change.abs() >= least) {
        if !comparison.loops.is_empty() {
            document.heading("Elsewhere");
        }
        instructions(document, "per wave", &comparison.instructions, least, view);
    }
}

pub(crate) fn loop_facts(document: &mut Document, kernel: &KernelDiff, diff: &LoopDiff, all: bool) {
    let kind = if diff.is_main { "Main loop" } else { "Loop" };
    let ([Some(before), Some(after)], Some(change)) = (diff.sides(), diff.cycles_per_iteration)
    else {
        for (side, only) in ["before", "after"].into_iter().zip(diff.sides()) {
            let Some(LoopProfile { header, share, .. }) = only else { continue };
            let text =
                format!("{kind} at {header:#x}, only {side}: {} of wave time", percent(*share));
            document.heading(&text);
        }
        return;
    };
    let loops = [before, after];
    let line = after.source.as_deref().map(|line| format!(" ({})", wording::source(Some(line))));
    let headers = both(loops, |l| wording::address(l.header));
    document.heading(&format!("{kind} at {headers}{}", line.unwrap_or_default()));
    document.fact("Iteration", explaining(&change, kernel), &describe(&change, LENGTH));
    let mut text = format!(
        "{} per wave, of {}",
        amount(both(loops, |l| per(l.iterations, l.waves)), "iteration"),
        amount(both(loops, |l| per(l.instructions, l.iterations)), "instruction"),
    );
    if loops.iter().any(|l| l.matrix_instructions > 0) {
        text += &format!(
            "; matrix efficiency {} per wave",
            both(loops, |l| efficiency(l.matrix_efficiency))
        );
    }
    document.fact("Work", Tone::Plain, &text);
    classes(document, "Spent on", &diff.classes, least(Some(change), all));
}

fn signed(cycles: f64) -> String {
    format!("{}{}", if cycles < 0.0 { '-' } else { '+' }, mean(cycles.abs()))
}

fn classes(document: &mut Document, label: &str, changes: &[ClassChange], least: f64) {
    let changes = changes.iter().map(|c| (class_name(c.class), c.after - c.before));
    let large = changes.filter(|(_, change)| change.abs() >= least);
    let parts: Vec<_> = large.map(|(name, change)| format!("{name} {}", signed(change))).collect();
    if !parts.is_empty() {
        document.fact(label, Tone::Plain, &parts.join(", "));
    }
}

fn instructions(
    document: &mut Document,
    unit: &str,
    changes: &[InstructionChange],
    least: f64,
    view: &View,
) {
    let large = changes.iter().take_while(|row| row.change.abs() >= least);
    let shown = large.count().min(view.most(SHOWN_CHANGES));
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
            Cell::new(if *change < 0.0 { Tone::Good } else { Tone::Bad }, signed(*change)),
            before.as_ref().map_or("-".into(), |row| mean(row.cycles)),
            after.as_ref().map_or("-".into(), |row| mean(row.cycles)),
            Cell::new(
                Tone::Muted,
                both([earliest, latest], |row| wording::address(row.site.address))
            ),
            text,
            Cell::new(Tone::Muted, wording::source(latest.site.source.as_deref())),
        ]);
    }
    if shown > 0 {
        document.gap().table(table);
        document.left_out((changes.len() - shown) as u64, "smaller change");
    }
}
