//! Writing one shader engine's batches as they come.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::code::Lines;
use super::occupancy::{EngineOccupancy, KernelIds, OccupancyText};
use super::series::{Series, SeriesFiles};
use super::wave_file::{self, WaveFile};
use super::wave_states::WaveStates;
use crate::analysis::wait_links::WaitLinker;
use crate::code::Program;
use crate::error::Result;
use crate::export::Progress;
use crate::export::folder::Folder;
use crate::instruction_sums::Costs;
use crate::model::Batch;
use crate::parallel;
use crate::pipeline::Sink;

/// What the engines of a dispatch share.
pub(super) struct Shared<'a> {
    pub folder: &'a Folder,
    pub program: &'a Program,
    pub lines: Lines,
    pub linker: WaitLinker,
    pub kernel_ids: KernelIds,
    pub wave_states: WaveStates,
    pub costs: Mutex<Costs>,
    pub progress: &'a dyn Progress,
}

pub(super) struct EngineFiles<'a> {
    engine: u32,
    shared: &'a Shared<'a>,
    /// How many wave files each (SIMD, slot) has.
    slot_counts: HashMap<(u8, u8), u32>,
    waves: Vec<WaveFile>,
    costs: Costs,
    occupancy: EngineOccupancy,
    series: Series,
}

/// What an engine contributes to the files that cover all engines.
pub(super) struct Written {
    pub engine: u32,
    pub waves: Vec<WaveFile>,
    pub occupancy: OccupancyText,
    pub series: SeriesFiles,
}

impl<'a> EngineFiles<'a> {
    pub fn new(engine: u32, shared: &'a Shared<'a>) -> Self {
        Self {
            engine,
            shared,
            slot_counts: HashMap::new(),
            waves: Vec::new(),
            costs: Costs::new(shared.program),
            occupancy: EngineOccupancy::new(shared.folder),
            series: Series::new(engine),
        }
    }
}

impl Sink for EngineFiles<'_> {
    type Output = Written;

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        let Self { shared, costs, occupancy, series, .. } = self;
        let first = self.waves.len();
        for wave in &batch.waves {
            let location = wave.location();
            let count = self.slot_counts.entry((location.simd, location.slot)).or_default();
            self.waves.push(WaveFile::new(wave, *count));
            *count += 1;
        }
        let wave_files = || {
            let files = batch.waves.iter().zip(&self.waves[first..]);
            parallel::try_map(files, |(wave, file)| wave_file::write(wave, file, shared))
        };
        let the_rest = || {
            batch.waves.iter().for_each(|wave| costs.add_wave(wave));
            shared.wave_states.add(&batch.waves).map_err(shared.folder.failed())?;
            occupancy.add(&batch.records, &shared.kernel_ids).map_err(shared.folder.failed())?;
            series.add(&batch.records, shared.folder)
        };
        let (rest, files) = rayon::join(the_rest, wave_files);
        shared.progress.advance(batch.bytes as u64);
        files.and(rest)
    }

    fn finish(self) -> Result<Written> {
        let Self { engine, shared, waves, .. } = self;
        shared.costs.lock().unwrap_or_else(PoisonError::into_inner).merge(&self.costs);
        let occupancy =
            self.occupancy.finish(&shared.kernel_ids).map_err(shared.folder.failed())?;
        Ok(Written { engine, waves, occupancy, series: self.series.finish(shared.folder)? })
    }
}
