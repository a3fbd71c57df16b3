//! The summary in words.

use std::collections::BTreeSet;

use super::largest_costs::{LargestCost, PipeUse};
use super::occupancy_limit::{Limiter, Resources};
use super::target_cu::TargetCu;
use super::{KernelSummary, Summary, measured};
use crate::analysis::cycle_classes::{CycleClass, ratio};
use crate::analysis::describe::{Describe, View, dispatch_heading, is_routine, shown_launches};
use crate::analysis::launch_groups::{self, Overview, Ungrouped};
use crate::analysis::loop_profile::main_loop;
use crate::analysis::measure::sample_note;
use crate::analysis::profile::{Profile, SlowestWave};
use crate::analysis::wording::{
    self, amount, class_name, kernel_name, mean, number, per, percent, percent_of,
};
use crate::diagnostic::{Code, counted};
use crate::document::{Cell, Document, Table, Tone, row};
use crate::input::Setting;
use crate::lean::Order;
use crate::pipeline::{Answer, Coverage, Report};

/// How many kernels are shown in full, and how many in the list of all.
const DETAILED_KERNELS: usize = 2;
const LISTED_KERNELS: usize = 12;
const SHOWN_FINDINGS: usize = 3;
/// More engines than this are only counted.
const LISTED_ENGINES: usize = 4;
/// How many are shown of those that have only samples or counters.
const UNTRACED_KERNELS: usize = 4;

impl Describe for Summary {
    const NEEDS_EVERY_LAUNCH: bool = true;

    fn describe(answer: &Answer<Self>, document: &mut Document, view: &View) {
        write(document, std::slice::from_ref(answer), view);
    }

    fn describe_all(report: &Report<Self>, document: &mut Document, view: &View) {
        write(document, &report.dispatches, view);
    }
}

fn write(document: &mut Document, all: &[Answer<Summary>], view: &View) {
    let dispatches = all.iter();
    let kernels: Vec<(&Answer<Summary>, &KernelSummary)> =
        dispatches.flat_map(|d| d.found.kernels.iter().map(move |kernel| (d, kernel))).collect();
    let launches = kernels.iter().enumerate();
    let launches = launches.map(|(at, (d, kernel))| Ungrouped::kernel(at, &d.coverage, kernel));
    let groups = launch_groups::group(launches.collect());
    let name = |position: usize| kernels[position].1.profile.name.as_deref();
    let rows = Overview(groups.iter().map(|all| (name(all.median().position), all)).collect());
    let detailed = shown_launches(&groups, view.most(DETAILED_KERNELS), view.all);
    if kernels.len() > 1 {
        let listed = if view.all { usize::MAX } else { LISTED_KERNELS };
        overview(document, &rows, &kernels, listed.max(detailed.len()));
    }
    let (mut untraced, traced): (Vec<_>, Vec<_>) =
        all.iter().partition(|dispatch| dispatch.coverage.untraced_launches > 0);
    for dispatch in traced.iter().filter(|_| kernels.is_empty()).take(LISTED_KERNELS) {
        trust(document, dispatch);
        measured::write(document, &dispatch.found);
    }

    let mut previous = None;
    for &(position, group) in &detailed {
        let (dispatch, kernel) = kernels[position];
        if previous.replace(dispatch).is_none_or(|previous| !std::ptr::eq(previous, dispatch)) {
            trust(document, dispatch);
            measured::write(document, &dispatch.found);
        }
        facts(document, kernel, dispatch);
        group.describe(position).iter().for_each(|text| document.fact("Launch", Tone::Plain, text));
        if kernel.profile.wave_cycles > 0 {
            classes(document, &kernel.profile);
            let only = (all.len() > 1).then_some(&dispatch.coverage);
            findings(document, kernel, &view.repeated(only));
        }
    }
    if let Some(more) = rows.rest(detailed.len()) {
        document
            .gap()
            .line(Tone::Muted, &format!("Left out: the details of {more} (--dispatch N, --all)."));
    }

    untraced.order_by_key(|dispatch| std::cmp::Reverse(dispatch.found.samples.count));
    let shown = view.most(UNTRACED_KERNELS).min(untraced.len());
    for dispatch in &untraced[..shown] {
        dispatch_heading(document, &dispatch.coverage);
        measured::write(document, &dispatch.found);
    }
    document.left_out((untraced.len() - shown) as u64, "untraced kernel");
}

/// A row has the figures of its median launch.
fn overview(
    document: &mut Document,
    rows: &Overview<'_>,
    kernels: &[(&Answer<Summary>, &KernelSummary)],
    most: usize,
) {
    document.heading(&rows.heading());
    let mut table = Table::new(
        ">dispatch|<kernel|<size|>launches|>elapsed|<spread|>waves|>cycles each|<largest cost|<lost",
    );
    for ((_, group), [size, launches]) in rows.0.iter().zip(rows.cells()).take(most) {
        let (Answer { coverage, .. }, kernel) = kernels[group.median().position];
        let KernelSummary { profile, occupancy, largest_costs, findings, .. } = kernel;
        let spread = group.spread().map(|all| format!("{} to {}", mean(all.min), mean(all.max)));
        let of_class = |cost: &LargestCost| (class_name(cost.class), cost.simd_share);
        let largest = findings.first().map(|finding| (&*finding.cause, finding.share));
        let largest = largest.or(largest_costs.first().map(of_class));
        table.push(row![
            coverage.name(),
            wording::cut(&kernel_name(profile.name.as_deref()), 44),
            size,
            launches,
            occupancy.as_ref().map_or("-".into(), |achieved| number(achieved.elapsed_cycles)),
            spread.unwrap_or_default(),
            number(profile.waves),
            if profile.waves > 0 { per(profile.wave_cycles, profile.waves) } else { "-".into() },
            largest.map_or("".into(), |(name, share)| format!("{name} {}", percent(share))),
            Cell::new(Tone::Bad, coverage.losses().join(", ")),
        ]);
    }
    document.table(table);
    if rows.0.len() > most {
        document.note(&format!("and {} more", rows.0.len() - most));
    }
    if rows.launches() > rows.0.len() {
        document.note("A row has the dispatch and the figures of its median launch.");
    }
}

fn unit(coverage: &Coverage) -> &'static str {
    coverage.family.target().unit_name
}

pub(crate) fn trust(document: &mut Document, Answer { coverage, found }: &Answer<Summary>) {
    let clock = found.clock_hz.map(|hertz| format!(" at {:.2} GHz", hertz as f64 / 1e9));
    let (id, gpu) = (coverage.name(), &coverage.gpu);
    document.heading(&format!("Dispatch {id} on {gpu}{}", clock.unwrap_or_default()));

    let (losses, unit) = (coverage.losses(), unit(coverage));
    if losses.len() == 1 && coverage.has_only_totals() {
        document.fact(
            "Capture",
            Tone::Caution,
            "only each instruction's totals, which cannot show a loss",
        );
    } else if !losses.is_empty() {
        let cut = (found.waves_cut > 0)
            .then(|| format!("; {} cut off", counted(found.waves_cut, "wave")));
        let text = format!("incomplete ({}){}", losses.join(", "), cut.unwrap_or_default());
        document.fact("Capture", Tone::Bad, &text);
    } else if coverage.diagnostics.iter().any(|found| found.is(Code::EnginesMissing)) {
        document.fact("Capture", Tone::Caution, "lacks shader engines that other dispatches have");
    } else if coverage.waves == 0 {
        document.fact("Capture", Tone::Bad, "no wave was traced");
    } else {
        document.fact(
            "Capture",
            Tone::Good,
            "complete: no loss was recorded and no wave was cut off",
        );
    }

    let mut seen = BTreeSet::new();
    let notes = coverage.diagnostics.iter().filter(|found| is_routine(found));
    for note in notes.filter(|note| seen.insert(note.code)) {
        document.fact("Note", Tone::Muted, &note.to_string());
    }

    let units: Vec<String> = found.traced_cus.iter().map(u8::to_string).collect();
    let traced: u64 = found.kernels.iter().map(|kernel| kernel.profile.waves).sum();
    let traced = if traced == 0 && coverage.has_only_totals() { coverage.waves } else { traced };
    let mut text = counted(traced, "wave");
    if !units.is_empty() {
        text += &format!(" on {unit} {}", units.join(", "));
    }
    if found.waves_launched > 0 {
        text += &format!(", of {} on the traced shader engines", number(found.waves_launched));
    }
    document.fact("Traced", Tone::Plain, &text);
    if coverage.has_only_totals() {
        document.fact("Executed", Tone::Plain, &counted(coverage.instructions, "instruction"));
    } else if coverage.instructions > 0 {
        let text = format!(
            "{}, {} matched to code, {} with a source line",
            counted(coverage.instructions, "instruction"),
            percent_of(coverage.stitched, coverage.instructions),
            percent_of(found.with_source, coverage.instructions),
        );
        document.fact("Executed", Tone::Plain, &text);
    }
    if let Some(text) = aim(found, unit, &units.join(", ")) {
        document.fact("Aim", Tone::Caution, &text);
    }
}

fn aim(found: &Summary, unit: &str, traced: &str) -> Option<String> {
    let TargetCu { missed_engines, may_be_disabled, better, better_reaches, .. } = &found.aim;
    let advice = better.map(|cu| found.profiler.advice(Setting::TargetCu(cu)));
    let missed = Vec::from_iter(missed_engines.iter().map(u32::to_string));
    let engines = match missed.len() {
        0 => {
            return Some(format!("{unit} {} ran more waves; capture with {}", (*better)?, advice?));
        }
        1 => format!("engine {}", missed[0]),
        2..=LISTED_ENGINES => format!("engines {}", missed.join(", ")),
        count => counted(count as u64, "engine"),
    };
    let mut text = format!("{engines} ran no wave on {unit} {traced}");
    if *may_be_disabled {
        text += ", which may be disabled there, and so traced no instruction";
        text.extend(advice.map(|advice| format!("; capture with {advice}")));
    } else {
        text += &format!(", and so traced no instruction: the waves ran on few {unit}s");
        let reach = counted(*better_reaches as u64, "engine");
        text.extend(advice.map(|advice| format!("; {advice} would have traced {reach}")));
    }
    Some(text)
}

pub(crate) fn facts(document: &mut Document, kernel: &KernelSummary, dispatch: &Answer<Summary>) {
    let KernelSummary { profile, .. } = kernel;
    document.heading(&kernel_name(profile.name.as_deref()));
    document.fact("Resources", Tone::Plain, &resources(&kernel.resources));
    if let Some(achieved) = &kernel.occupancy {
        let text = format!(
            "{:.1} waves per SIMD on average, {} at most{}",
            achieved.mean_waves_per_simd,
            achieved.peak_waves_per_simd,
            limit(kernel),
        );
        document.fact("Occupancy", Tone::Plain, &text);
        let micros = |hertz| format!(" ({:.1} µs)", 1e6 * ratio(achieved.elapsed_cycles, hertz));
        let text = format!(
            "{}{} for {} on {}",
            counted(achieved.elapsed_cycles, "cycle"),
            dispatch.found.clock_hz.map(micros).unwrap_or_default(),
            counted(achieved.waves_launched, "wave"),
            counted(achieved.units, unit(&dispatch.coverage)),
        );
        document.fact("Elapsed", Tone::Plain, &text);
    }
    if let Some(spread) = &profile.wave_time {
        let mut text = format!("{} cycles", mean(spread.mean));
        if let Some(SlowestWave { engine, simd, slot, .. }) = kernel.slowest_wave
            && spread.min < spread.max
        {
            let (varies, min, max) =
                (wording::plus_minus(spread), mean(spread.min), mean(spread.max));
            text +=
                &format!(" {varies}, from {min} to {max} (SE {engine}, SIMD {simd}, slot {slot})");
        }
        if let Some(all) = profile.wave_time_percentiles.filter(|all| all.min < all.max) {
            text +=
                &format!("; median {}, 90th percentile {}", number(all.median), number(all.p90));
        }
        document.fact("Wave time", Tone::Plain, &text);
    }
    if let Some(main) = main_loop(&profile.loops) {
        let mut text = format!(
            "at {:#x}, {} of wave time: {} of {}",
            main.header,
            percent(main.share),
            amount(per(main.iterations, main.waves), "iteration"),
            amount(mean(main.cycles_per_iteration), "cycle"),
        );
        if main.matrix_instructions > 0 {
            text += &format!(
                ", matrix efficiency {} per wave",
                wording::efficiency(main.matrix_efficiency)
            );
        }
        document.fact("Main loop", Tone::Plain, &text);
    }
    if let Some(PipeUse { matrix, valu }) = kernel.pipes {
        let matrix = matrix
            .filter(|&busy| busy > 0.0)
            .map(|busy| format!("matrix unit {}, ", percent(busy)));
        let text = format!("{}VALU {} of a SIMD's time", matrix.unwrap_or_default(), percent(valu));
        document.fact("Busy", Tone::Plain, &text);
    }
}

fn resources(resources: &Resources) -> String {
    let Resources {
        vgprs,
        agprs,
        sgprs,
        lds_bytes,
        scratch_bytes,
        workgroup_threads,
        wave_size,
        ..
    } = *resources;
    let some = |count: Option<u32>| count.filter(|&count| count > 0);
    let agprs = some(agprs).map(|n| format!(" ({n} of them AGPRs)")).unwrap_or_default();
    let parts = [
        vgprs.map(|n| format!("{n} VGPRs{agprs}")),
        sgprs.map(|n| format!("{n} SGPRs")),
        match (lds_bytes, resources.static_lds_bytes) {
            (Some(0), _) => Some("no LDS".into()),
            (Some(bytes), _) => Some(format!("{} B LDS", number(bytes.into()))),
            (None, Some(0)) => Some("LDS unknown".into()),
            (None, least) => least.map(|bytes| format!("at least {} B LDS", number(bytes.into()))),
        },
        some(scratch_bytes).map(|n| format!("{} B scratch", number(n.into()))),
        workgroup_threads.map(|n| format!("workgroups of {n}")),
        wave_size.map(|n| format!("wave{n}")),
    ];
    match parts.into_iter().flatten().collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "unknown without the code object".into(),
        known => known,
    }
}

fn limit(kernel: &KernelSummary) -> String {
    let room = kernel.most_waves_per_simd.map(|most| format!("{most} would fit"));
    match (kernel.limited_by, room) {
        (Some(Limiter::Slots), _) => ", which is all that a SIMD holds".into(),
        (Some(Limiter::Vgprs), _) => ", limited by VGPRs".into(),
        (Some(Limiter::Sgprs), _) => ", limited by SGPRs".into(),
        (Some(Limiter::Lds), room) => format!(", limited by LDS ({})", room.unwrap_or_default()),
        (Some(Limiter::Workgroups), _) => ", limited by the workgroups that a unit holds".into(),
        (Some(Limiter::Grid), None) => ", limited by the size of the grid".into(),
        (Some(Limiter::Grid), Some(room)) => format!(", limited by the size of the grid ({room})"),
        (None, Some(room)) => format!("; {room}"),
        (None, None) => String::new(),
    }
}

fn classes(document: &mut Document, profile: &Profile) {
    use CycleClass::*;
    const PIPES: [&str; 5] = ["matrix", "VALU", "scalar", "VMEM", "LDS"];
    let by_pipe: [(&str, &[CycleClass]); 2] = [
        ("issue", &[IssueMatrix, IssueValu, IssueScalar, IssueVmem, IssueLds]),
        ("pipe stall", &[StallMatrix, StallValu, StallScalar, StallVmem, StallLds]),
    ];
    let is_single = |class: &&CycleClass| by_pipe.iter().all(|group| !group.1.contains(class));
    let singles = CycleClass::ALL.iter().filter(is_single);
    let singles = singles.map(|class| (class_name(*class), std::slice::from_ref(class)));
    let mut groups: Vec<_> = by_pipe.into_iter().chain(singles).collect();
    groups.retain(|group| profile.cycles.of(group.1) > 0);
    groups.order_by_key(|group| std::cmp::Reverse(profile.cycles.of(group.1)));

    let mut table = Table::new("<where the cycles go|>per wave|>share|<|<");
    for (name, classes) in groups {
        let cycles = profile.cycles.of(classes);
        let share = |cycles| ratio(cycles, profile.wave_cycles);
        let mut pipes: Vec<_> = classes.iter().map(|&c| profile.cycles[c]).zip(PIPES).collect();
        pipes.retain(|pipe| classes.len() > 1 && share(pipe.0) >= 0.005);
        pipes.order_by_key(|pipe| std::cmp::Reverse(pipe.0));
        let pipes = pipes.iter().map(|&(n, pipe)| format!("{pipe} {:.0}%", 100.0 * share(n)));
        table.push(row![
            name,
            per(cycles, profile.waves),
            percent(share(cycles)),
            Cell::new(
                if classes[0].is_issue() { Tone::Good } else { Tone::Accent },
                wording::bar(share(cycles), 20)
            ),
            Cell::new(Tone::Muted, pipes.collect::<Vec<_>>().join(", ")),
        ]);
    }
    document.gap().table(table);
}

fn findings(document: &mut Document, kernel: &KernelSummary, capture: &str) {
    document.heading("Largest costs");
    if kernel.is_at_floor {
        document.remark(Tone::Good, &kernel.bound.at_floor(&kernel.findings));
    }
    for (rank, finding) in (1..).zip(kernel.findings.iter().take(SHOWN_FINDINGS)) {
        document
            .item(rank, &format!("{} [{}]. {}", finding.title, finding.cause, finding.evidence));
    }
    if kernel.findings.is_empty() {
        costliest_classes(document, kernel, capture);
    }
    if kernel.sampled_waves > 0 {
        let next = match kernel.findings.is_empty() {
            true => "For what bounds the kernel, and any smaller causes:",
            false => "For remedies, and for the predicted gains that decide the final order:",
        };
        let sample = sample_note(kernel.sampled_waves, kernel.profile.waves)
            .filter(|_| !kernel.findings.is_empty());
        document.note(&sample.map_or(next.into(), |sample| format!("{sample} {next}")));
        document.command(&format!("sqtt explain {capture}"));
    }
}

/// With no known cause, the classes of cycles show where to look.
pub(crate) fn costliest_classes(document: &mut Document, kernel: &KernelSummary, capture: &str) {
    // Time at a barrier is the late wave's cost, unless the critical path has it too.
    let is_own = |cost: &&LargestCost| {
        let on_path = ratio(kernel.critical_path[cost.class], kernel.critical_path.total());
        cost.class != CycleClass::Barrier || kernel.sampled_waves == 0 || 2.0 * on_path > cost.share
    };
    for (rank, finding) in kernel.largest_costs.iter().filter(is_own).enumerate() {
        let (what, command) = explain(finding.class);
        let (share, of_simd) = (percent(finding.share), percent(finding.simd_share));
        let cost = match (finding.class, kernel.pipes) {
            (CycleClass::IssueValu, Some(_)) => {
                format!("The VALU is busy for {of_simd} of a SIMD's time.")
            }
            (CycleClass::IssueMatrix, Some(PipeUse { matrix: Some(_), .. })) => {
                format!("The matrix unit is busy for {of_simd} of a SIMD's time.")
            }
            _ if finding.simd_share < finding.share => format!(
                "{share} of wave time is spent {what}, but that costs only while the busiest pipe \
                 rests: {of_simd} of a SIMD's time at most."
            ),
            _ => format!("{share} of wave time is spent {what}."),
        };
        let text = cost + &evidence(finding, &kernel.profile);
        document.item(rank + 1, &text);
        // Totals, which give no wave time, do not tell what a wait blocks on.
        let command = command.filter(|c| c.0 != "waits" || kernel.profile.wave_time.is_some());
        if let Some((command, flags)) = command.filter(|_| finding.costliest.is_some()) {
            document.command(format!("sqtt {command} {capture} {flags}").trim_end());
        }
    }
}

fn evidence(finding: &LargestCost, profile: &Profile) -> String {
    let Some(row) = &finding.costliest else { return String::new() };
    let (site, each) = (wording::site(&row.site), amount(per(row.cycles, row.hits), "cycle"));
    let part = percent_of(row.cycles, profile.cycles[finding.class]);
    match finding.instructions {
        1 => format!(" All of that is {site}: {each} each time."),
        count => format!(
            " Of {}, the worst is {site}: {part} of that, {each} each time.",
            counted(count, "instruction")
        ),
    }
}

/// What a class means, and the command and flags that show more.
fn explain(class: CycleClass) -> (&'static str, Option<(&'static str, &'static str)>) {
    use CycleClass::*;
    let (waits, loops) = (Some(("waits", "")), Some(("loops", "")));
    let hotspots = |flags| Some(("hotspots", flags));
    match class {
        IssueMatrix => ("issuing matrix instructions", loops),
        IssueValu => ("issuing vector ALU instructions", hotspots("--by opcode")),
        IssueScalar => ("issuing scalar instructions", hotspots("--by opcode")),
        IssueVmem => ("issuing vector memory instructions", hotspots("--by opcode")),
        IssueLds => ("issuing LDS instructions", hotspots("--by opcode")),
        StallMatrix => ("queueing for the matrix unit", loops),
        StallValu => ("queueing for the vector ALU", hotspots("--sort stall")),
        StallScalar => ("stalled on scalar instructions", hotspots("--sort stall")),
        StallVmem => ("queueing to issue vector memory instructions", hotspots("--sort stall")),
        StallLds => ("queueing to issue LDS instructions", hotspots("--sort stall")),
        WaitVmem => ("waiting for vector memory", waits),
        WaitLds => ("waiting for LDS", waits),
        WaitSmem => ("waiting for scalar memory", waits),
        WaitOther => ("in waits of no known kind", hotspots("--sort stall")),
        Barrier => ("at barriers, waiting for other waves", hotspots("--top 3 --context 4")),
        Nop => ("in nops and sleeps", hotspots("--by opcode")),
        Idle => (
            "between instructions, waiting for an operand, the next instruction or a turn",
            hotspots("--sort idle"),
        ),
        Launch => ("between a wave's launch and its first instruction", None),
        Exit => ("after the last instruction, until stores finish and the wave retires", None),
    }
}
