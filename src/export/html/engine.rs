//! Records one shader engine's part of the timeline, a batch at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use super::blobs::{BlobStore, Numbers, Packer, Stored};
use super::budget::Optional;
use super::content::{Chunk, Engine, Series, Simd, Unit};
use super::detail::Detail;
use super::scopes::ScopeList;
use super::workgroups::WorkgroupList;
use super::{HtmlOptions, engine_blob};
use crate::analysis::cycle_classes::CycleClass;
use crate::analysis::in_flight::InFlight;
use crate::analysis::markers::Markers;
use crate::analysis::phases::{PIPES, Phaser, WaveTotals};
use crate::analysis::scopes::ScopeTracker;
use crate::analysis::time_series::{AllSeries, EngineSeries, TimeBins};
use crate::analysis::wait_links::WaitLinker;
use crate::model::{Batch, Wave};
use crate::parallel;
use crate::pipeline::Trace;
use crate::units::{Cycle, Pc};
use crate::wave::CounterSample;

/// A chunk ends with the wave that brings it to this many instructions.
const CHUNK_INSTRUCTIONS: usize = 1 << 16;

/// What the engines of one dispatch share.
pub(super) struct Shared<'a> {
    pub trace: &'a Trace<'a>,
    /// The dispatch's position in the page.
    pub dispatch: usize,
    pub phaser: Phaser<'a>,
    pub linker: WaitLinker,
    pub in_flight: InFlight,
    pub markers: Markers<'a>,
    /// The entries of the kernels, in the order in which the page lists them.
    pub entries: Vec<Option<Pc>>,
    /// By instruction, the first classes in which it stalled and issued. They colour its bar.
    pub colours: Vec<AtomicU16>,
    pub counter_names: &'a [String],
    pub store: &'a BlobStore,
    pub options: &'a HtmlOptions,
}

/// What is left of an engine.
pub(super) struct Recorded {
    pub engine: Engine,
    pub units: Vec<Unit>,
    pub table: Stored,
    pub optional: Vec<Optional>,
}

pub(super) struct Recorder<'a> {
    shared: &'a Shared<'a>,
    engine: u32,
    series: EngineSeries,
    tracker: ScopeTracker<'a>,
    scopes: ScopeList,
    workgroups: WorkgroupList,
    traced_unit: Option<u8>,
    /// A row for each wave, as the page's `waves.js` reads them.
    table: Packer,
    waves: usize,
    previous_begin: Cycle,
    /// By SIMD, the slots and the pipes that were used.
    simds: BTreeMap<u8, (BTreeSet<u8>, BTreeSet<usize>)>,
    chunks: Vec<Chunk>,
    optional: Vec<Optional>,
    /// Once this is more than a page holds, no further detail is worth packing.
    detail_bytes: u64,
}

impl<'a> Recorder<'a> {
    pub fn new(shared: &'a Shared<'a>, engine: u32) -> Self {
        Self {
            shared,
            engine,
            series: EngineSeries::default(),
            tracker: shared.markers.tracker(engine),
            scopes: ScopeList::default(),
            workgroups: WorkgroupList::new(shared.trace),
            traced_unit: None,
            table: Packer::new(),
            waves: 0,
            previous_begin: 0,
            simds: BTreeMap::new(),
            chunks: Vec::new(),
            optional: Vec::new(),
            detail_bytes: 0,
        }
    }

    pub fn add(&mut self, batch: &Batch) {
        let Shared { trace, store, .. } = self.shared;
        self.series.add(batch, |entry| trace.selects(entry));
        if let Some(wave) = batch.waves.first() {
            self.traced_unit = Some(wave.location().cu);
            self.scopes.set_traced_cu(wave.location().cu);
        }
        self.workgroups.add(trace, batch, self.waves);
        self.tracker.add(&batch.records, |sender, marked| {
            if trace.selects(Some(sender.entry)) {
                self.scopes.add(sender, marked);
            }
        });

        let groups = self.groups(batch);
        let (shared, engine, earlier) = (self.shared, self.engine, self.waves);
        let encoded = parallel::map(groups.iter().enumerate(), |(number, (waves, is_wanted))| {
            let mut detail = is_wanted.then(Detail::default);
            let totals: Vec<_> = waves.iter().map(|w| shared.phase(w, &mut detail)).collect();
            let name = engine_blob(shared.dispatch, engine, &format!("w{earlier}-{number}"));
            (totals, detail.map(|detail| (name.clone(), store.put(name, detail.pack()))))
        });
        for ((waves, _), (totals, detail)) in groups.iter().zip(encoded) {
            if let Some((name, blob)) = detail {
                self.detail_bytes += blob.page_bytes();
                self.chunks.push(Chunk { blob: name, first: self.waves, waves: waves.len() });
                self.optional.push(Optional { blob, waves: waves.len() as u64 });
            }
            waves.iter().zip(&totals).for_each(|(wave, totals)| self.add_to_table(wave, totals));
        }
    }

    /// The selected waves in chunks, and for each whether its detail is wanted.
    fn groups<'b>(&self, batch: &'b Batch) -> Vec<(Vec<&'b Wave>, bool)> {
        let (mut groups, mut instructions) = (Vec::<(Vec<_>, _)>::new(), 0);
        let waves = batch.waves.iter().map(|wave| &**wave);
        for wave in waves.filter(|wave| self.shared.trace.selects(wave.entry())) {
            let is_wanted = self.wants_detail(wave.begin(), wave.end());
            match groups.last_mut() {
                Some(last) if last.1 == is_wanted && instructions < CHUNK_INSTRUCTIONS => {
                    last.0.push(wave);
                }
                _ => {
                    groups.push((vec![wave], is_wanted));
                    instructions = 0;
                }
            }
            instructions += wave.executions().len();
        }
        groups
    }

    fn wants_detail(&self, begin: Cycle, end: Cycle) -> bool {
        let (HtmlOptions { detail, max_size, .. }, origin) =
            (self.shared.options, self.series.extent().start);
        let is_chosen = |choice: &super::DetailChoice| {
            choice.includes(self.engine, begin - origin, end - origin)
        };
        self.detail_bytes < *max_size && (detail.is_empty() || detail.iter().any(is_chosen))
    }

    fn add_to_table(&mut self, wave: &Wave, (totals, byte_cycles): &(WaveTotals, u64)) {
        let (location, entries) = (wave.location(), &self.shared.entries);
        let kernel = entries.iter().position(|&entry| entry == wave.entry());
        let mut row = Numbers::default();
        row.push(location.simd.into());
        row.push(location.slot.into());
        row.push(wave.is_finished().into());
        row.push(kernel.unwrap_or(entries.len()) as u64);
        row.push(wave.executions().len() as u64);
        row.push_signed(wave.begin() - self.previous_begin);
        CycleClass::ALL.iter().for_each(|&class| row.push(totals.cycles[class]));
        totals.pipes.iter().for_each(|&cycles| row.push(cycles));
        row.push(*byte_cycles);
        self.table.add(&row.0);

        (self.waves, self.previous_begin) = (self.waves + 1, wave.begin());
        let (slots, pipes) = self.simds.entry(location.simd).or_default();
        slots.insert(location.slot);
        pipes.extend((0..PIPES).filter(|&pipe| totals.pipes[pipe] > 0));
    }

    pub fn finish(self) -> Recorded {
        let Self { shared, engine, mut scopes, simds, mut optional, .. } = self;
        let name = |part| engine_blob(shared.dispatch, engine, part);
        self.tracker.finish(|sender, marked| {
            if shared.trace.selects(Some(sender.entry)) {
                scopes.add(sender, marked);
            }
        });
        let (scope_facts, packed) = scopes.pack(&shared.markers.table, |at| {
            simds.get(&at.simd).is_some_and(|(slots, _)| slots.contains(&at.slot))
        });
        let (workgroups, packed_workgroups) = self.workgroups.finish();
        if let Some(packed) = packed_workgroups {
            optional.insert(0, Optional { blob: shared.store.put(name("g"), packed), waves: 0 });
        }
        let choices = &shared.options.detail;
        let is_chosen = choices.is_empty() || choices.iter().any(|c| c.engine() == engine);
        if let Some(packed) = packed.filter(|_| is_chosen) {
            optional.insert(0, Optional { blob: shared.store.put(name("m"), packed), waves: 0 });
        }

        let extent = self.series.extent();
        let AllSeries { occupancy, units, counters } = self.series.finish();
        // Levels are rounded to one of `parts`, since noise does not compress.
        let series = |name: String, unit, bins: TimeBins, parts: f64| Series {
            name,
            unit,
            from: bins.origin() - extent.start,
            step: bins.step(),
            values: bins.means(extent.end).map(|mean| (mean * parts).round() / parts).collect(),
        };
        let counters = counters.into_iter().map(|(number, bins)| {
            series(CounterSample::name(shared.counter_names, number), "per cycle", bins, 1e3)
        });
        let occupancy =
            occupancy.map(|bins| series("occupancy".into(), "waves on the engine", bins, 1e3));
        let units = units.into_iter().map(|(number, unit)| Unit {
            number,
            waves: unit.waves,
            extent: [unit.extent.start, unit.extent.end].map(|time| (time - extent.start).max(0)),
            series: series(String::new(), "waves", unit.resident, 1.0),
        });
        let units = units.collect();
        let simds = simds.into_iter().map(|(simd, (slots, pipes))| Simd { simd, slots, pipes });
        let engine = Engine {
            engine,
            origin: extent.start,
            end: extent.end - extent.start,
            waves: self.waves,
            table: name("t"),
            simds: simds.collect(),
            traced_unit: self.traced_unit,
            workgroups: (name("g"), workgroups),
            scopes: name("m"),
            scope_facts,
            chunks: self.chunks,
            series: occupancy.into_iter().chain(counters).collect(),
        };
        Recorded { table: shared.store.put(name("t"), self.table), engine, units, optional }
    }
}

impl Shared<'_> {
    /// Also returns one lane's bytes in flight, summed over the wave's cycles.
    fn phase(&self, wave: &Wave, detail: &mut Option<Detail>) -> (WaveTotals, u64) {
        let totals = self.phaser.for_each(wave, |execution| {
            let [stalled, issuing, _] = execution.phases.map(|phase| phase.0 as u8);
            let classes = u16::from_be_bytes([stalled, issuing]);
            let colour = execution.instruction.map(|id| &self.colours[id.index()]);
            if let Some(colour) = colour.filter(|colour| classes < colour.load(Relaxed)) {
                colour.fetch_min(classes, Relaxed);
            }
            if let Some(detail) = detail {
                detail.add_execution(execution);
            }
        });
        let mut byte_cycles = 0_u64;
        self.linker.for_each(wave, |link| {
            byte_cycles = byte_cycles.saturating_add(self.in_flight.byte_cycles(wave, &link));
            detail.iter_mut().for_each(|detail| detail.add_link(&link));
        });
        detail.iter_mut().for_each(|detail| detail.end_wave(totals.cycles[CycleClass::Launch]));
        (totals, byte_cycles)
    }
}
