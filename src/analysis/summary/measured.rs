//! Counters over several launches, and how those and PC samples are shown.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Summary;
use crate::analysis::wording::{mean, number, percent_of};
use crate::document::{Document, Table, Tone, row};
use crate::instruction_sums::SampleCounts;
use crate::lean::Order;
use crate::stall_reason::StallReason;

/// One hardware counter, summed over its instances.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct CounterFigures {
    /// Its name.
    pub name: String,
    /// The launches that it was read for.
    pub launches: u64,
    /// Its mean over those.
    pub mean: f64,
    /// Its least.
    pub min: f64,
    /// Its greatest.
    pub max: f64,
}

impl CounterFigures {
    /// The figures of each name among `values`. Derived counters can be 0/0, which is left out.
    pub(crate) fn of<'a>(values: impl Iterator<Item = (&'a str, f64)>) -> Vec<Self> {
        let mut by_name: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for (name, value) in values.filter(|value| value.1.is_finite()) {
            by_name.entry(name).or_default().push(value);
        }
        let figures = |(name, values): (&str, Vec<f64>)| Self {
            name: name.into(),
            launches: values.len() as u64,
            mean: values.iter().sum::<f64>() / values.len() as f64,
            min: values.iter().copied().fold(f64::INFINITY, f64::min),
            max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        };
        by_name.into_iter().map(figures).collect()
    }
}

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
pub(crate) fn states(samples: &SampleCounts, most: usize) -> String {
    let stalled = samples.reasons().into_iter().map(|(reason, count)| (reason_name(reason), count));
    let mut states: Vec<_> = stalled.chain([("issued", samples.issued)]).collect();
    states.order_by_key(|state| std::cmp::Reverse(state.1));
    let shown = states.into_iter().filter(|state| state.1 > 0).take(most);
    let parts = shown.map(|(name, count)| format!("{name} {}", percent_of(count, samples.count)));
    parts.collect::<Vec<_>>().join(", ")
}

/// `1,024 PC samples: waitcnt 80.0%, issued 20.0%`.
pub(crate) fn overall(samples: &SampleCounts) -> String {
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
pub(crate) fn write(document: &mut Document, summary: &Summary) {
    if !summary.samples.is_empty() {
        document.gap().fact("Sampled", Tone::Plain, &overall(&summary.samples));
    }
    if !summary.counters.is_empty() {
        let mut table = Table::new("<counter|>per launch|>least|>most");
        for counter in &summary.counters {
            let range = [counter.min, counter.max].map(value);
            let [min, max] = if counter.min < counter.max { range } else { Default::default() };
            table.push(row![&counter.name, value(counter.mean), min, max]);
        }
        document.gap().table(table);
    }
    if !summary.trace_counters.is_empty() {
        let mut table = Table::new("<counter in the trace|>sum over its CUs");
        summary.trace_counters.iter().for_each(|c| table.push(row![&c.name, number(c.total)]));
        document.gap().table(table);
    }
}
