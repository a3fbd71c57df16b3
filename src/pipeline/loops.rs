//! Assembles the loops of all dispatches into one ranking.

use serde::Serialize;

use super::profiles::{ProfilePass, Profiles};
use super::report::{Answer, Report};
use super::source::Input;
use crate::analysis::{LoopCover, LoopCycles, LoopProfile, Profiled, ratio};
use crate::error::Result;

/// The loops of a capture.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LoopsReport {
    /// What they rest on.
    #[serde(flatten)]
    pub report: Report<Searched>,
    /// The loops that repeated, by their part of their dispatch's elapsed time, largest first.
    pub loops: Vec<LoopRow>,
}

/// A dispatch that was searched for loops.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Searched {
    /// How many it has.
    pub loop_count: u64,
    /// The sum of the lifetimes of its traced waves.
    pub wave_cycles: u64,
}

/// One loop of one kernel in one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LoopRow {
    /// The position of its dispatch in `dispatches`.
    pub dispatch_index: usize,
    /// Its kernel's symbol.
    pub kernel: Option<String>,
    /// Its figures.
    #[serde(flatten)]
    pub profile: LoopProfile,
    /// The cycles in which a SIMD had at least one wave in it, summed over SIMDs. Null with only
    /// totals.
    pub simd_cycles: Option<u64>,
    /// `matrix_cycles` over `simd_cycles`: how busy all waves keep the matrix unit, from 0 to 1.
    pub simd_matrix_efficiency: Option<f64>,
}

/// Finds and measures the loops.
pub fn loops(input: &Input) -> Result<LoopsReport> {
    let (mut loops, mut dispatch_index) = (Vec::new(), 0);
    let report = Report::of(input, |subject| {
        let pass = ProfilePass::new(subject);
        let (engines, outcome) = subject.fold(
            |_| LoopCover::new(&pass.profiler),
            |cover, batch| {
                pass.add(batch);
                cover.add(batch);
            },
            LoopCover::finish,
        )?;
        let profiles = pass.profiles();
        let rows = rows(dispatch_index, &profiles, &engines);
        let wave_cycles = profiles.iter().map(|kernel| kernel.1.profile.wave_cycles).sum();
        let found = Searched { loop_count: rows.len() as u64, wave_cycles };
        loops.extend(rows);
        dispatch_index += 1;
        Ok(Answer { coverage: subject.coverage(outcome), found })
    })?;
    let dispatches = &report.dispatches;
    let traced = dispatches.iter().map(|dispatch| dispatch.found.wave_cycles).collect::<Vec<_>>();
    let elapsed = |row: &LoopRow| {
        let elapsed = dispatches[row.dispatch_index].coverage.elapsed_cycles.unwrap_or(0);
        elapsed as f64 * ratio(row.profile.wave_cycles, traced[row.dispatch_index])
    };
    rank(&mut loops);
    loops.sort_by(|a, b| elapsed(b).total_cmp(&elapsed(a)));
    Ok(LoopsReport { report, loops })
}

/// The loops of one dispatch.
pub(super) fn rows(
    dispatch_index: usize,
    profiles: &Profiles,
    engines: &[LoopCycles],
) -> Vec<LoopRow> {
    let mut rows = Vec::new();
    for (entry, Profiled { profile: kernel, .. }) in profiles {
        for profile in &kernel.loops {
            let covered = |engine: &LoopCycles| engine.get(&(*entry, profile.pc())).copied();
            let simd_cycles = engines.iter().filter_map(covered).sum();
            let simd_cycles = profile.entries.and(Some(simd_cycles));
            rows.push(LoopRow {
                dispatch_index,
                kernel: kernel.name.clone(),
                simd_cycles,
                simd_matrix_efficiency: profile
                    .matrix_cycles
                    .zip(simd_cycles)
                    .map(|(busy, all)| ratio(busy, all).min(1.0)),
                profile: profile.clone(),
            });
        }
    }
    rows
}

pub(super) fn rank(rows: &mut [LoopRow]) {
    rows.sort_by_key(|row| std::cmp::Reverse(row.profile.wave_cycles));
}
