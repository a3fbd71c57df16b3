//! Assembles the time in marker scopes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::report::{Answer, Report};
use super::source::Input;
use super::subject::Subject;
use crate::analysis::{KernelRegions, Lags, MarkerTable, RegionSums, ScopeTracker};
use crate::error::Result;
use crate::model::Batch;

/// The marker scopes of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Regions {
    /// The words that `s_ttracedata` sent, markers or not.
    pub words: u64,
    /// The selected kernels that sent markers, costliest first.
    pub kernels: Vec<KernelRegions>,
}

/// Measures the marker scopes, and keeps the `most` costliest regions of each kernel.
pub fn regions(input: &Input, most: usize) -> Result<Report<Regions>> {
    Report::of(input, |subject| {
        let pass = RegionPass::new(subject)?;
        let (engines, outcome) =
            subject.fold(|engine| pass.start(engine), EngineRegions::add, EngineRegions::finish)?;
        Ok(Answer { coverage: subject.coverage(outcome), found: pass.regions(engines, most) })
    })
}

/// Adds up the time in each scope.
pub(super) struct RegionPass<'a> {
    subject: &'a Subject<'a>,
    table: MarkerTable,
    lags: BTreeMap<u32, Lags>,
}

impl<'a> RegionPass<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Result<Self> {
        marker_clocks(subject).map(|(table, lags)| Self { subject, table, lags })
    }

    pub fn start(&self, engine: u32) -> EngineRegions<'_> {
        let lags = self.lags.get(&engine).cloned().unwrap_or_default();
        let tracker = ScopeTracker::with_lags(&self.table, lags);
        EngineRegions { tracker, sums: RegionSums::default(), words: 0 }
    }

    pub fn regions(self, engines: Vec<(RegionSums, u64)>, most: usize) -> Regions {
        let (words, mut sums) = (engines.iter().map(|e| e.1).sum(), RegionSums::default());
        engines.into_iter().for_each(|engine| sums.merge(engine.0));

        let kernels = self.subject.kernels();
        let mut kernels: Vec<_> =
            kernels.filter_map(|k| sums.of(k.entry?, k.symbol.clone(), &self.table)).collect();
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.wave_cycles));
        kernels.iter_mut().for_each(|kernel| kernel.abridge(most));
        Regions { words, kernels }
    }
}

/// Follows the scopes of one shader engine.
pub(super) struct EngineRegions<'a> {
    tracker: ScopeTracker<'a>,
    sums: RegionSums,
    words: u64,
}

impl EngineRegions<'_> {
    pub fn add(&mut self, batch: &Batch) {
        self.tracker.add(&batch.records, |sender, marked| self.sums.add(sender, marked));
        self.words += batch.records.shader_data.len() as u64;
    }

    /// The sums, and how many words there were.
    pub fn finish(mut self) -> (RegionSums, u64) {
        self.tracker.finish(|sender, marked| self.sums.add(sender, marked));
        (self.sums, self.words)
    }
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
