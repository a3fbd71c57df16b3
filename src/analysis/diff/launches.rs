//! Compares whole launches: their elapsed time, and the conditions under which they ran.

use std::collections::BTreeMap;

use serde::Serialize;

use super::noise::{Change, Noise};
use super::sides::Run;
use crate::analysis::profile::Profile;
use crate::diagnostic::counted;

/// Engines take unequal shares of a grid, so waves per engine must differ by more to show another.
const OTHER_GRID: f64 = 1.15;
/// Clocks that differ by less than this factor count as the same.
const OTHER_CLOCK: f64 = 1.02;

type Kernel = (Run, Profile);

/// Something that changes a kernel's time although its code is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// The GPU.
    Gpu,
    /// The shader engines that were traced.
    Engines,
    /// The size of the launch.
    Grid,
    /// The shader clock.
    Clock,
}

/// A condition in which two runs differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Difference {
    /// Which condition.
    pub what: Condition,
    /// The condition before, in words.
    pub before: String,
    /// The condition after.
    pub after: String,
}

fn differ([before, after]: [f64; 2], factor: f64) -> bool {
    before.max(after) > factor * before.min(after)
}

fn both<T>(runs: [&Run; 2], of: impl Fn(&Run) -> Option<T>) -> Option<[T; 2]> {
    Some([of(runs[0])?, of(runs[1])?])
}

pub(crate) fn differences(runs: [&Run; 2]) -> Vec<Difference> {
    // A family's name, such as gfx9, agrees with each of its GPUs.
    let gpus = Some(runs.map(|run| run.gpu.clone()))
        .filter(|[before, after]| !before.starts_with(after) && !after.starts_with(before));

    let list = |run: &Run| Vec::from_iter(run.engines.iter().map(u32::to_string)).join(", ");
    let units = both(runs, |run| Some(run.occupancy.as_ref()?.units));
    let engines = match both(runs, |run| (!run.engines.is_empty()).then(|| list(run))) {
        Some(lists) => Some(lists.map(|list| {
            format!("{} {list}", if list.contains(',') { "engines" } else { "engine" })
        })),
        None => units
            .filter(|units| differ(units.map(|count| count as f64), OTHER_GRID))
            .map(|units| units.map(|count| counted(count, "compute unit"))),
    };
    // An export may name only the engines that ran waves.
    let is_within = |[few, all]: [&Run; 2]| few.engines.iter().all(|e| all.engines.contains(e));
    let busy = both(runs, |run| Some(run.occupancy.as_ref()?.elapsed_by_engine.len()));
    let lacks_only_idle = runs.iter().all(|run| !run.engines.is_empty())
        && (is_within(runs) || is_within([runs[1], runs[0]]))
        && busy.is_some_and(|[before, after]| before == after && before > 0);
    let engines = engines.filter(|[before, after]| before != after && !lacks_only_idle);

    let per_engine = both(runs, Run::waves_per_engine).map(|waves| (waves, "waves per engine"));
    let in_all = both(runs, |run| Some(run.occupancy.as_ref()?.waves_launched as f64));
    let waves = per_engine.or(in_all.filter(|_| engines.is_none()).map(|waves| (waves, "waves")));
    let waves = waves.filter(|waves| differ(waves.0, OTHER_GRID));
    let grids = match both(runs, |run| run.grid) {
        Some(grids) => {
            (grids[0] != grids[1]).then(|| grids.map(|[x, y, z]| format!("{x}x{y}x{z}")))
        }
        None => waves.map(|(waves, unit)| waves.map(|waves| format!("{waves:.0} {unit}"))),
    };

    let clocks = both(runs, |run| Some(run.clock_hz? as f64));
    let clocks = clocks.filter(|&hertz| differ(hertz, OTHER_CLOCK));
    let clocks = clocks.map(|clocks| clocks.map(|hertz| format!("{:.2} GHz", hertz / 1e9)));

    let conditions = [Condition::Gpu, Condition::Engines, Condition::Grid, Condition::Clock];
    let found = conditions.into_iter().zip([gpus, engines, grids, clocks]);
    found
        .filter_map(|(what, sides)| sides.map(|[before, after]| Difference { what, before, after }))
        .collect()
}

/// The elapsed time of a pair of launches, together with the pairs that repeat it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Elapsed {
    pub change: Option<Change>,
    pub launches: u64,
    pub is_repeat: bool,
}

/// Whether two whole runs of one side are launches of one kernel with a like grid.
fn repeats(runs: [&Run; 2]) -> bool {
    let waves = both(runs, |run| Some(run.occupancy.as_ref()?.waves_launched as f64));
    runs.iter()
        .all(|run| run.name.is_some() && !run.is_incomplete() && run.elapsed_cycles().is_some())
        && (&runs[0].name, runs[0].grid, &runs[0].gpu)
            == (&runs[1].name, runs[1].grid, &runs[1].gpu)
        && waves.is_some_and(|waves| !differ(waves, OTHER_GRID))
}

/// An [`Elapsed`] for each of `pairs`. Launches without a partner count only for the noise, since
/// their arguments may be others.
pub(crate) fn elapsed(pairs: &[[&Kernel; 2]], sides: [&[Kernel]; 2]) -> Vec<Elapsed> {
    let mut by_name: BTreeMap<_, Vec<Vec<usize>>> = BTreeMap::new();
    for (index, pair) in pairs.iter().enumerate() {
        // One GPU of several that got slower must not be lost in the mean.
        let Run { name, process, agent, .. } = &pair[0].0;
        let groups = by_name.entry((name, process, agent)).or_default();
        let is_like =
            |first: usize| (0..2).all(|side| repeats([&pairs[first][side].0, &pair[side].0]));
        match groups.iter_mut().find(|group| is_like(group[0])) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    let mut all = vec![Elapsed::default(); pairs.len()];
    for group in by_name.into_values().flatten() {
        let mean = |side: usize| {
            let cycles = group.iter().map(|&index| pairs[index][side].0.elapsed_cycles());
            Some(cycles.sum::<Option<u64>>()? as f64 / group.len() as f64)
        };
        let noises = [0, 1].map(|side| noise(pairs[group[0]][side], sides[side], group.len()));
        let change = mean(0).zip(mean(1)).and_then(|means| Change::new(means.into(), noises));
        for &index in &group {
            all[index] =
                Elapsed { change, launches: group.len() as u64, is_repeat: index != group[0] };
        }
    }
    all
}

fn noise((run, profile): &Kernel, side: &[Kernel], averaged: usize) -> Option<Noise> {
    let launches = side.iter().filter(|other| repeats([run, &other.0]));
    let cycles: Vec<u64> = launches.filter_map(|other| other.0.elapsed_cycles()).collect();
    Noise::between_launches(&cycles, averaged).or_else(|| {
        let achieved = run.occupancy.as_ref()?;
        let lifetime = achieved.lifetimes.or(profile.wave_time)?.mean;
        Noise::of_elapsed(achieved, run.workgroup_noise().with(profile.wave_time), lifetime)
    })
}
