//! Predictions in words. They are rounded and marked, so that none reads as a measurement.

use super::{Estimate, Kernel, Limit, WhatIf};
use crate::analysis::describe::{Describe, View, describe_longest, launch_groups_of, quoted};
use crate::analysis::launch_groups::{LaunchGroup, launch_count};
use crate::analysis::wording::{address, class_name, instruction, kernel_name, mean, number};
use crate::diagnostic::counted;
use crate::document::{Cell, Document, Table, Tone, row};
use crate::lean::Order;
use crate::pipeline::{Answer, Report};

const SHOWN_KERNELS: usize = 3;
const SHOWN_SHIFTS: usize = 5;
/// A smaller part of a time is beyond what the model can tell.
const SMALLEST_CHANGE: f64 = 0.005;

impl Describe for WhatIf {
    fn describe(answer: &Answer<Self>, document: &mut Document, view: &View) {
        let kernels = &answer.found.kernels;
        if kernels.is_empty() {
            return document
                .remark(Tone::Plain, "No wave was traced, so there is nothing to simulate.");
        }
        let shown = if view.all { kernels.len() } else { kernels.len().min(SHOWN_KERNELS) };
        for kernel in &kernels[..shown] {
            if kernels.len() > 1 {
                document.heading(&kernel_name(kernel.name.as_deref()));
            }
            write_kernel(document, kernel, view);
        }
        if let more @ 1.. = kernels.len() - shown {
            let more = counted(more as u64, "kernel");
            document.gap().note(&format!("Left out: {more} (--kernel REGEX, --all)."));
        }
    }

    /// Leaves out the dispatches that the edits are not meant for, which could crowd out the rest.
    fn describe_all(report: &Report<Self>, document: &mut Document, view: &View) {
        let is_meant = |group: &LaunchGroup| {
            let kernels = &report.dispatches[group.median().position].found.kernels;
            view.all || kernels.is_empty() || kernels.iter().any(|kernel| kernel.refused.is_none())
        };
        let (meant, others): (Vec<_>, _) = launch_groups_of(report).into_iter().partition(is_meant);
        describe_longest(report, &meant, document, view);
        if !others.is_empty() {
            let others = counted(launch_count(&others) as u64, "dispatch");
            let text = format!("Left out: {others} that the edits do not fit (--all).");
            document.gap().line(Tone::Muted, &text);
        }
    }
}

fn write_kernel(document: &mut Document, kernel: &Kernel, view: &View) {
    if let Some(reason) = &kernel.declined {
        return document.remark(Tone::Caution, &format!("No prediction: {reason}."));
    }
    if let Some(reason) = &kernel.refused {
        return document
            .remark(Tone::Muted, &format!("The edits do not fit this kernel: {reason}."));
    }
    for edit in &kernel.edits {
        let named =
            edit.instruction.as_ref().map(|named| format!(" (`{}`)", instruction(&named.text)));
        document.fact(
            "Edit",
            Tone::Plain,
            &(spelled(&edit.arguments) + &named.unwrap_or_default()),
        );
    }
    write_model(document, kernel);
    if kernel.edits.is_empty() {
        return write_limits(document, kernel, view);
    }

    let mut table = Table::new("<cycles|>measured|>predicted|>change|<range of the change");
    let times = [
        ("wave time", kernel.wave_time),
        ("iteration", kernel.iteration),
        ("elapsed", kernel.elapsed),
    ];
    for (name, estimate) in times.into_iter().filter_map(|(name, time)| Some((name, time?))) {
        let [expected, range] = change_cells(&estimate);
        let measured = number(estimate.measured.round() as u64);
        table.push(row![name, measured, rounded(estimate.expected), expected, range]);
    }
    document.gap().table(table);
    write_shifts(document, kernel, view.most(SHOWN_SHIFTS));
    for note in &kernel.notes {
        document.gap().remark(Tone::Caution, note);
    }
}

fn write_model(document: &mut Document, kernel: &Kernel) {
    let (Some(fit), Some(class_fit), Some(memory)) =
        (kernel.fit, kernel.class_fit, kernel.parameters)
    else {
        return;
    };
    let part = if kernel.is_extrapolated { "the first part of " } else { "" };
    let text = format!(
        "simulates {part}{}; unchanged, their time is off by {:.1}% and no class of cycles by over \
         {:.1} points",
        counted(kernel.sampled_waves, "wave"),
        100.0 * fit.abs(),
        100.0 * class_fit
    );
    document.fact("Model", Tone::Plain, &text);
    let [least, most] = memory.bytes_per_cycle_range;
    let capacity =
        memory.capacity.map(|bytes| format!("; stalls at {:.0} KiB in flight", bytes / 1024.0));
    let text = format!(
        "latency {} cycles; {:.0} bytes a cycle for a CU ({least:.0} to {most:.0}){}",
        rounded(memory.latency),
        memory.bytes_per_cycle,
        capacity.unwrap_or_default()
    );
    match memory.is_measured {
        true => document.fact("Fitted", Tone::Plain, &text),
        false => {
            document.fact("Assumed", Tone::Caution, &format!("{text}. No wait blocked on a load."))
        }
    }
}

fn write_limits(document: &mut Document, kernel: &Kernel, view: &View) {
    if let Some((wave_time, elapsed)) = kernel.wave_time.zip(kernel.elapsed) {
        let [wave_time, elapsed] =
            [wave_time, elapsed].map(|time| number(time.measured.round() as u64));
        document.fact(
            "Measured",
            Tone::Plain,
            &format!("{elapsed} cycles elapsed, {wave_time} for a wave"),
        );
    }
    let is_shown = |limit: &&Limit| view.all || limit.gain.expected.abs() >= SMALLEST_CHANGE;
    let (shown, rest): (Vec<&Limit>, Vec<&Limit>) = kernel.limits.iter().partition(is_shown);
    let mut table = Table::new("<what if|>predicted elapsed|<range|<option");
    for limit in shown {
        let [expected, range] = change_cells(&limit.elapsed);
        let option = Cell::new(Tone::Accent, spelled(&limit.arguments));
        let needs = limit.needs.iter().map(|needs| format!("which needs {needs}")).collect();
        table.push_with_details(row![supposition(&limit.resource), expected, range, option], needs);
    }
    document.gap().table(table);
    if !rest.is_empty() {
        let names: Vec<String> =
            rest.iter().map(|limit| format!("`{}`", spelled(&limit.arguments))).collect();
        document.note(&format!("Under 0.5% to gain from: {}.", names.join(", ")));
    }
}

fn supposition(resource: &str) -> &str {
    match resource {
        "latency" => "memory had half the latency",
        "bandwidth" => "memory had twice the bandwidth",
        "lds-latency" => "LDS had half the latency",
        "scalar-latency" => "scalar loads had half the latency",
        "matrix" => "matrix work took half as long",
        "valu" => "VALU work took half as long",
        "scalar" => "scalar work took half as long",
        "lds" => "LDS issued twice as fast",
        "vmem" => "vector memory issued twice as fast",
        "occupancy" => "twice the workgroups fitted at once",
        "tail" => "the CUs all finished together",
        other => other,
    }
}

fn write_shifts(document: &mut Document, kernel: &Kernel, most: usize) {
    let least = SMALLEST_CHANGE * kernel.wave_time.map_or(0.0, |time| time.measured);
    let mut classes: Vec<_> =
        kernel.classes.iter().filter(|c| (c.after - c.before).abs() >= least).collect();
    classes.order_by(|a, b| (a.after - a.before).total_cmp(&(b.after - b.before)));
    let mut table = Table::new("<simulated cycles of a wave|>before|>after");
    for shift in classes {
        table.push(row![class_name(shift.class), rounded(shift.before), rounded(shift.after)]);
    }
    document.gap().table(table);

    let mut table = Table::new("<address|<where the simulated waiting moves|>before|>after");
    for shift in kernel.instructions.iter().take(most) {
        let line = shift.instruction.line.map(|line| format!("line {line}"));
        let place = Cell::new(
            Tone::Muted,
            shift.instruction.address.map(address).or(line).unwrap_or_default(),
        );
        // With other code, such an address is of the traced code.
        let gone = if shift.after == 0.0 { " (gone)" } else { "" };
        let text = instruction(&shift.instruction.text) + gone;
        table.push(row![place, text, rounded(shift.before), rounded(shift.after)]);
    }
    document.gap().table(table);
    document.left_out(kernel.instructions.len().saturating_sub(most) as u64, "instruction");
}

/// The expected change, and its range.
fn change_cells(estimate: &Estimate) -> [Cell; 2] {
    let change = |time: f64| match (100.0 * (time / estimate.measured.max(1.0) - 1.0)).round() {
        0.0 => "0%".into(),
        percent @ 200.0.. => format!("{} times", mean(1.0 + percent / 100.0)),
        percent => format!("{percent:+}%"),
    };
    let tone = match estimate.gain() {
        gain if gain.low > SMALLEST_CHANGE => Tone::Good,
        gain if gain.high < -SMALLEST_CHANGE => Tone::Bad,
        _ => Tone::Plain,
    };
    let range = format!("{} to {}", change(estimate.low), change(estimate.high));
    [Cell::new(tone, format!("≈ {}", change(estimate.expected))), range.into()]
}

/// Three digits, marked as approximate.
fn rounded(cycles: f64) -> String {
    let unit = 10_f64.powi((cycles.max(100.0).log10() as i32) - 2);
    format!("≈{}", number(((cycles / unit).round() * unit) as u64))
}

/// Arguments as a shell must be given them, with no quotes that only `=` or `,` would bring.
fn spelled(arguments: &[String]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "=,-./_".contains(c);
    let word = |word: &String| if word.chars().all(is_plain) { word.clone() } else { quoted(word) };
    arguments.iter().map(word).collect::<Vec<_>>().join(" ")
}
