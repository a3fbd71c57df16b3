//! Assembles the time in marker scopes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::report::{Answer, Report};
use super::subject::{Input, Subject};
use crate::analysis::{KernelRegions, Lags, MarkerTable, RegionSums, ScopeTracker};
use crate::error::Result;

/// The marker scopes of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Regions {
    /// The words that `s_ttracedata` sent, markers or not.
    pub words: u64,
    /// The selected kernels that sent markers, costliest first.
    pub kernels: Vec<KernelRegions>,
}

/// Measures the marker scopes, and keeps the `most` costliest regions of each kernel.
pub fn regions(input: &Input, most: usize) -> Result<Report<Regions>> {
    Report::of(input, |subject| {
        let (table, lags) = marker_clocks(subject)?;
        let (engines, outcome) = subject.fold(
            |engine| {
                let lags = lags.get(&engine).cloned().unwrap_or_default();
                (ScopeTracker::with_lags(&table, lags), RegionSums::default(), 0)
            },
            |(tracker, sums, words), batch| {
                tracker.add(&batch.records, |sender, marked| sums.add(sender, marked));
                *words += batch.records.shader_data.len() as u64;
            },
            |(tracker, mut sums, words)| {
                tracker.finish(|sender, marked| sums.add(sender, marked));
                (sums, words)
            },
        )?;
        let (words, mut sums) = (engines.iter().map(|e| e.1).sum(), RegionSums::default());
        engines.into_iter().for_each(|engine| sums.merge(engine.0));

        let kernels = subject.kernels().filter_map(|k| sums.of(k.entry?, k.symbol.clone(), &table));
        let mut kernels: Vec<_> = kernels.collect();
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.wave_cycles));
        kernels.iter_mut().for_each(|kernel| kernel.abridge(most));
        Ok(Answer { coverage: subject.coverage(outcome), found: Regions { words, kernels } })
    })
}

/// The names of a dispatch's markers, and by engine how late those that carry the clock arrive.
pub fn marker_clocks(subject: &Subject<'_>) -> Result<(MarkerTable, BTreeMap<u32, Lags>)> {
    let entries = subject.kernels().filter_map(|kernel| kernel.entry);
    let table = MarkerTable::new(subject.library(), entries);
    let lags = if table.has_clocks() { lags(subject, &table)? } else { BTreeMap::new() };
    Ok((table, lags))
}

/// A first pass, for each engine's least lags.
fn lags(subject: &Subject<'_>, table: &MarkerTable) -> Result<BTreeMap<u32, Lags>> {
    let (engines, _) = subject.fold(
        |engine| (engine, ScopeTracker::new(table)),
        |(_, tracker), batch| tracker.add(&batch.records, |_, _| {}),
        |(engine, tracker)| (engine, tracker.finish(|_, _| {})),
    )?;
    Ok(engines.into_iter().collect())
}
