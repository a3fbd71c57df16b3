//! The `ui_output_*` directory that ROCprof Compute Viewer reads, and its statistics CSV.
//!
//! `docs/reference/export.md` describes the files, and `schemas/` has a schema for each.

mod code;
mod engine;
mod index;
mod occupancy;
mod series;
mod snapshots;
mod wave_file;
mod wave_states;

use code::Lines;
use engine::{EngineFiles, Shared};
use occupancy::KernelIds;
use wave_states::WaveStates;

use super::destination::Staged;
use super::sources::{Evidence, SourceReader};
use super::{ExportOptions, Progress};
use crate::analysis::wait_links::WaitLinker;
use crate::error::Result;
use crate::instruction_sums::Costs;
use crate::pipeline::{Outcome, RawTrace, Stream};

pub(super) use snapshots::Snapshots;

/// The version of the viewer's format.
const VERSION: &str = "3.1.0";

/// Decodes `trace` and writes all its files.
pub(super) fn write(
    trace: &RawTrace<'_>,
    staged: &Staged,
    options: &ExportOptions,
    progress: &dyn Progress,
) -> Result<(Outcome, Snapshots)> {
    let (folder, program) = (&staged.inside, trace.program());
    let shared = Shared {
        folder,
        program,
        lines: Lines::new(trace),
        linker: WaitLinker::new(program),
        kernel_ids: KernelIds::new(trace),
        wave_states: WaveStates::new(folder),
        costs: Costs::new(program).into(),
        progress,
    };
    let (engines, outcome) = trace.stream(|engine| Ok(EngineFiles::new(engine, &shared)))?;

    let Shared { kernel_ids, wave_states, costs, .. } = shared;
    let costs = costs.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
    let the_rest = || {
        code::write(trace, &costs, staged)?;
        occupancy::write(&engines, &kernel_ids, folder)?;
        series::write_realtime(&engines, outcome.realtime_frequency, folder)?;
        index::write(trace, &engines, &outcome.diagnostics, folder)?;
        if options.no_sources {
            return Ok(Snapshots::default());
        }
        let evidence = Evidence::new(Some(trace.dispatch), &trace.library, program);
        let reader = SourceReader::new(&options.sources, &options.source_map, evidence);
        snapshots::write(&code::source_paths(trace, &costs), reader, folder)
    };
    let (states, rest) = rayon::join(|| wave_states.write(folder), the_rest);
    states.and(rest).map(|snapshots| (outcome, snapshots))
}
