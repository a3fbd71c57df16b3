//! Everything that the page shows of one dispatch, from one pass over its trace.

use std::sync::Arc;
use std::sync::atomic::AtomicU16;

use super::HtmlOptions;
use super::blobs::BlobStore;
use super::engine::{Recorded, Recorder, Shared};
use crate::analysis::hotspots::ranking::{Hotspot, Hotspots};
use crate::analysis::hotspots::{self, CostSums, Grouping};
use crate::analysis::in_flight::InFlight;
use crate::analysis::loops::LoopRow;
use crate::analysis::pass::Analysis;
use crate::analysis::phases::Phaser;
use crate::analysis::regions;
use crate::analysis::regions::Regions;
use crate::analysis::regions::sums::RegionSums;
use crate::analysis::scopes::ScopeTracker;
use crate::analysis::survey::SurveyedKernel;
use crate::analysis::wait_links::WaitLinker;
use crate::analysis::waits::WaitRow;
use crate::error::Result;
use crate::model::Batch;
use crate::pipeline::{Coverage, Trace};

/// `sqtt regions` has all regions.
const MOST_REGIONS: usize = 200;

/// What the listing shows beside the instructions.
pub(super) struct Measured {
    /// The cycles of all instructions.
    pub total: u64,
    /// The hotspots by instruction, and by source line.
    pub instructions: Vec<Hotspot>,
    pub lines: Vec<Hotspot>,
    pub waits: Vec<WaitRow>,
    pub loops: Vec<LoopRow>,
    pub kernels: Vec<SurveyedKernel>,
    /// By instruction, the classes that colour its bar, and what each lane loads from vector memory.
    pub colours: Vec<[u8; 2]>,
    pub lane_bytes: Vec<u32>,
}

/// The timeline, with the analyses that it shares work with: regions need the same markers, and
/// the listing ranks one sum of costs in two ways.
pub(super) struct Timeline {
    /// The dispatch's position in the page.
    position: usize,
    store: Arc<BlobStore>,
    options: HtmlOptions,
    regions: regions::Options,
    hotspots: hotspots::Options,
}

/// What [`Timeline`] finds.
pub(super) struct Drawn {
    pub engines: Vec<Recorded>,
    pub colours: Vec<[u8; 2]>,
    pub lane_bytes: Vec<u32>,
    pub regions: Regions,
    pub by_instruction: Hotspots,
    pub by_line: Hotspots,
}

impl Timeline {
    pub fn new(position: usize, store: Arc<BlobStore>, options: HtmlOptions) -> Self {
        let regions = regions::Options { top: Some(MOST_REGIONS) };
        Self { position, store, options, regions, hotspots: hotspots::Options::default() }
    }
}

impl Analysis for Timeline {
    type Shared<'t> = (Shared<'t>, CostSums<'t>);
    type Engine<'s> =
        (Recorder<'s>, (ScopeTracker<'s>, RegionSums), <hotspots::Options as Analysis>::Engine<'s>);
    type Partial = (Recorded, RegionSums, <hotspots::Options as Analysis>::Partial);
    type Answer = Drawn;

    fn prepare<'t>(&'t self, trace: &'t Trace<'t>) -> Result<Self::Shared<'t>> {
        let program = trace.program();
        let shared = Shared {
            trace,
            dispatch: self.position,
            phaser: Phaser::new(program, trace.gpu()),
            linker: WaitLinker::new(program),
            in_flight: InFlight::new(program),
            markers: self.regions.prepare(trace)?,
            entries: trace.kernels().map(|kernel| kernel.entry).collect(),
            colours: program.ids().map(|_| u16::MAX.into()).collect(),
            counter_names: trace.counter_names(),
            store: &self.store,
            options: &self.options,
        };
        Ok((shared, self.hotspots.prepare(trace)?))
    }

    fn begin<'s>(&'s self, (shared, costs): &'s Self::Shared<'_>, engine: u32) -> Self::Engine<'s> {
        (
            Recorder::new(shared, engine),
            self.regions.begin(&shared.markers, engine),
            self.hotspots.begin(costs, engine),
        )
    }

    fn add(
        &self,
        (shared, costs): &Self::Shared<'_>,
        engine: &mut Self::Engine<'_>,
        batch: &Batch,
    ) {
        let (recorder, scopes, overlap) = engine;
        self.regions.add(&shared.markers, scopes, batch);
        rayon::join(|| recorder.add(batch), || self.hotspots.add(costs, overlap, batch));
    }

    fn end(&self, (recorder, scopes, overlap): Self::Engine<'_>) -> Self::Partial {
        (recorder.finish(), self.regions.end(scopes), self.hotspots.end(overlap))
    }

    fn finish(
        &self,
        (shared, costs): Self::Shared<'_>,
        engines: Vec<Self::Partial>,
        coverage: &Coverage,
    ) -> Drawn {
        let (engines, scopes, hidden) = engines.into_iter().collect();
        let rank = costs.ranker(hidden);
        Drawn {
            engines,
            colours: shared
                .colours
                .into_iter()
                .map(AtomicU16::into_inner)
                .map(u16::to_be_bytes)
                .collect(),
            lane_bytes: shared.in_flight.lane_bytes,
            regions: self.regions.finish(shared.markers, scopes, coverage),
            by_instruction: rank(&self.hotspots),
            by_line: rank(&hotspots::Options { by: Grouping::Source, ..self.hotspots }),
        }
    }
}
