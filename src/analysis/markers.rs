//! The names of a dispatch's markers, and how late those that carry the clock arrive.

use std::collections::BTreeMap;

use super::marker_table::MarkerTable;
use super::pass::Analysis;
use super::scopes::{Lags, ScopeTracker};
use crate::error::Result;
use crate::lean::Collect;
use crate::model::Batch;
use crate::pipeline::{Coverage, Trace};

/// What is needed to follow the markers of one trace.
#[derive(Clone, Debug)]
pub struct Markers<'t> {
    pub trace: &'t Trace<'t>,
    pub table: MarkerTable,
    /// By engine.
    lags: BTreeMap<u32, Lags>,
}

impl<'t> Markers<'t> {
    /// Markers that carry the clock need a pass of their own, for each engine's least lags.
    pub fn of(trace: &'t Trace<'t>) -> Result<Self> {
        let entries = trace.kernels().filter_map(|kernel| kernel.entry);
        let table = MarkerTable::new(trace.library(), entries);
        let lags = if table.has_clocks() { trace.analyse(&table)?.found } else { BTreeMap::new() };
        Ok(Self { trace, table, lags })
    }

    pub fn tracker(&self, engine: u32) -> ScopeTracker<'_> {
        ScopeTracker::with_lags(&self.table, self.lags.get(&engine).cloned().unwrap_or_default())
    }
}

impl Analysis for MarkerTable {
    type Shared<'t> = ();
    type Engine<'s> = (u32, ScopeTracker<'s>);
    type Partial = (u32, Lags);
    type Answer = BTreeMap<u32, Lags>;

    fn prepare(&self, _: &Trace<'_>) -> Result<()> {
        Ok(())
    }

    fn begin<'s>(&'s self, (): &(), engine: u32) -> Self::Engine<'s> {
        (engine, ScopeTracker::new(self))
    }

    fn add(&self, (): &(), (_, tracker): &mut Self::Engine<'_>, batch: &Batch) {
        tracker.add(&batch.records, |_, _| {});
    }

    fn end(&self, (engine, tracker): Self::Engine<'_>) -> (u32, Lags) {
        (engine, tracker.finish(|_, _| {}))
    }

    fn finish(&self, (): (), engines: Vec<(u32, Lags)>, _: &Coverage) -> Self::Answer {
        engines.into_map()
    }
}
