//! How PC samples and counters are shown.

use super::page::{PLAIN, Page, Table, row};
use super::wording::{mean, number, percent_of};
use crate::analysis::SampleCounts;
use crate::pipeline::Summary;
use crate::stall_reason::StallReason;

fn reason_name(reason: StallReason) -> &'static str {
    match reason {
        StallReason::NoInstructionAvailable => "instruction fetch",
        StallReason::AluDependency => "ALU dependency",
        StallReason::Waitcnt => "waitcnt",
        StallReason::InternalInstruction => "internal instruction",
        StallReason::BarrierWait => "barrier",
        StallReason::ArbiterNotWin => "lost arbitration",
        StallReason::ArbiterWinExStall => "pipe busy",
        StallReason::OtherWait => "other wait",
        StallReason::SleepWait => "sleep",
        _ => "no reason given",
    }
}

/// The `most` frequent things that stochastic samples found waves doing, with their shares.
pub(super) fn states(samples: &SampleCounts, most: usize) -> String {
    let stalled = samples.reasons().into_iter().map(|(reason, count)| (reason_name(reason), count));
    let mut states: Vec<_> = stalled.chain([("issued", samples.issued)]).collect();
    states.sort_by_key(|state| std::cmp::Reverse(state.1));
    let shown = states.into_iter().filter(|state| state.1 > 0).take(most);
    let parts = shown.map(|(name, count)| format!("{name} {}", percent_of(count, samples.count)));
    parts.collect::<Vec<_>>().join(", ")
}

/// `1,024 PC samples: waitcnt 80.0%, issued 20.0%`.
pub(super) fn overall(samples: &SampleCounts) -> String {
    let count = crate::diagnostic::counted(samples.count, "PC sample");
    match states(samples, usize::MAX) {
        none if none.is_empty() => {
            format!("{count} by host trap, which may land up to two instructions late")
        }
        states => format!("{count}: {states}"),
    }
}

/// A counter's value. Derived ones are ratios, and may be small or negative.
fn value(value: f64) -> String {
    match value {
        100.0..1e18 => mean(value),
        _ if value != 0.0 && !(0.01..1e18).contains(&value.abs()) => format!("{value:.3e}"),
        _ => format!("{value:.3}").trim_end_matches('0').trim_end_matches('.').into(),
    }
}

/// A summary's samples and counters, if it has any.
pub(super) fn write(page: &mut Page, summary: &Summary) {
    if !summary.samples.is_empty() {
        page.gap().fact("Sampled", PLAIN, &overall(&summary.samples));
    }
    if !summary.counters.is_empty() {
        let mut table = Table::new("<counter|>per launch|>least|>most");
        for counter in &summary.counters {
            let range = [counter.min, counter.max].map(value);
            let [min, max] = if counter.min < counter.max { range } else { Default::default() };
            table.push(row![&counter.name, value(counter.mean), min, max]);
        }
        page.gap().table(table);
    }
    if !summary.trace_counters.is_empty() {
        let mut table = Table::new("<counter in the trace|>sum over its CUs");
        summary.trace_counters.iter().for_each(|c| table.push(row![&c.name, number(c.total)]));
        page.gap().table(table);
    }
}
