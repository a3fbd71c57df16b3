//! Turning one shader engine's batches into packets as they come.

use std::collections::HashMap;
use std::io;

use super::markers::Markers;
use super::names::Names;
use super::proto::{DebugAnnotation, TrackEvent};
use super::sequence::{Packets, Sequence, Track};
use super::tracks::{Node, Tracks};
use super::wave::{self, Place};
use crate::analysis::clock_alignment::EngineClock;
use crate::analysis::marker_table::MarkerTable;
use crate::analysis::scopes::{Marked, ScopeTracker, Sender};
use crate::analysis::wait_links::WaitLinker;
use crate::code::short_name;
use crate::error::Result;
use crate::export::Job;
use crate::model::{Batch, Wave};
use crate::pipeline::Sink;
use crate::units::{Cycle, Pc};
use crate::wave::{Location, Occupancy, Records};

/// What the engines of a dispatch share.
pub(super) struct Shared<'a> {
    job: Job<'a>,
    /// The dispatch's track.
    root: Track,
    linker: WaitLinker,
    marker_table: MarkerTable,
    /// The short names of the kernels, by their entries.
    kernels: HashMap<Option<Pc>, String>,
}

impl<'a> Shared<'a> {
    pub fn new(job @ Job { trace, .. }: Job<'a>, root: Track) -> Self {
        let kernels = trace.kernels.iter();
        let kernels = kernels.filter_map(|k| Some((k.entry, short_name(k.symbol.as_deref()?))));
        let linker = WaitLinker::new(trace.program());
        let marker_table =
            MarkerTable::new(&trace.library, trace.kernels.iter().filter_map(|k| k.entry));
        Self { job, root, linker, marker_table, kernels: kernels.collect() }
    }
}

pub(super) struct EnginePackets<'a> {
    shared: &'a Shared<'a>,
    out: Sequence,
    tracks: Tracks<'a>,
    names: Names<'a>,
    scopes: ScopeTracker<'a>,
    markers: Markers<'a>,
    has_markers: bool,
    clock: EngineClock,
    waves: u64,
    /// The time of the latest change of occupancy.
    occupied_until: Cycle,
}

impl<'a> EnginePackets<'a> {
    pub fn new(engine: u32, mut out: Sequence, shared: &'a Shared<'a>) -> Result<Self> {
        let trace = shared.job.trace;
        let names = Names::new(trace.program(), &mut out).map_err(shared.job.folder.failed())?;
        let tracks = Tracks::new(shared.root, engine, trace.family(), trace.dispatch.input);
        Ok(Self {
            shared,
            out,
            tracks,
            names,
            scopes: ScopeTracker::new(&shared.marker_table),
            markers: Markers::new(&shared.marker_table),
            has_markers: false,
            clock: EngineClock::default(),
            waves: 0,
            occupied_until: 0,
        })
    }

    fn add_wave(&mut self, wave: &Wave) -> io::Result<()> {
        let Location { cu, simd, slot, .. } = wave.location();
        let place = Place {
            parent: self.tracks.get(Node::Simd { cu, simd }, &mut self.out)?,
            // The wave's markers go just above its track.
            rank: 2 * wave.begin() + 1,
            name: format!("Wave {} (slot {slot})", self.waves),
        };
        if self.has_markers {
            self.markers.wave_numbers.insert((wave.location(), wave.begin()), self.waves);
        }
        self.waves += 1;
        let life = TrackEvent {
            name: self.shared.kernels.get(&wave.entry()).map_or("wave", String::as_str).into(),
            categories: "wave".into(),
            debug_annotations: vec![
                DebugAnnotation::number("instructions", wave.ids.len() as i64),
                DebugAnnotation::number("finished", wave.is_finished().into()),
            ],
            ..TrackEvent::default()
        };
        wave::write(wave, (&place, life), &self.shared.linker, &mut self.names, &mut self.out)
    }

    fn occupancy_tracks(&mut self, record: &Occupancy) -> io::Result<[Track; 2]> {
        let cu = Node::CuOccupancy { cu: record.location.cu };
        Ok([self.tracks.get(Node::Occupancy, &mut self.out)?, self.tracks.get(cu, &mut self.out)?])
    }

    fn add_records(&mut self, records: &Records) -> io::Result<()> {
        for record in &records.missed_starts {
            for track in self.occupancy_tracks(record)? {
                self.out.count_from_start(track, 1)?;
            }
        }
        for record in &records.occupancy {
            // Perfetto sums the changes in the file's order, which gfx9's clock can step back from.
            self.occupied_until = self.occupied_until.max(record.time);
            for track in self.occupancy_tracks(record)? {
                self.out.count(track, self.occupied_until, if record.start { 1 } else { -1 })?;
            }
        }
        for sample in &records.counters {
            for (index, count) in sample.indexed_counts() {
                let node = Node::CuCounter { index, cu: sample.cu };
                let track = self.tracks.get(node, &mut self.out)?;
                self.out.count(track, sample.time, count.into())?;
            }
        }
        Ok(())
    }

    fn add(&mut self, batch: &Batch) -> io::Result<()> {
        self.clock.add(&batch.records);
        self.add_records(&batch.records)?;
        self.has_markers |= !batch.records.shader_data.is_empty();
        batch.waves.iter().try_for_each(|wave| self.add_wave(wave))?;
        let Self { scopes, markers, tracks, out, .. } = self;
        write_markers(markers, tracks, out, |visit| scopes.add(&batch.records, visit))
    }
}

/// Writes the markers that `find` comes upon.
fn write_markers(
    markers: &mut Markers<'_>,
    tracks: &mut Tracks<'_>,
    out: &mut Sequence,
    find: impl FnOnce(&mut dyn FnMut(&Sender, Marked<'_>)),
) -> io::Result<()> {
    let mut result = Ok(());
    find(&mut |sender, marked| {
        if result.is_ok() {
            result = markers.add(sender, marked, tracks, out);
        }
    });
    result
}

impl Sink for EnginePackets<'_> {
    type Output = (Packets, EngineClock);

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        self.add(batch).map_err(self.shared.job.folder.failed())?;
        self.shared.job.progress.advance(batch.bytes as u64);
        Ok(())
    }

    fn finish(self) -> Result<Self::Output> {
        let Self { shared, mut out, mut tracks, scopes, mut markers, clock, .. } = self;
        let rest =
            write_markers(&mut markers, &mut tracks, &mut out, |visit| _ = scopes.finish(visit));
        Ok((rest.and_then(|()| out.finish()).map_err(shared.job.folder.failed())?, clock))
    }
}
