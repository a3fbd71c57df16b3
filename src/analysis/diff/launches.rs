//! Compares whole launches: their elapsed time, and the conditions under which they ran.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::KernelDiff;
use super::noise::{Change, Noise};
use super::sides::Run;
use crate::analysis::launch_groups::{Launch, LaunchGroup, OTHER_GRID, differ};
use crate::analysis::profile::Profile;
use crate::diagnostic::counted;
use crate::lean::Order;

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
    /// The position of the first of those pairs.
    pub first: usize,
}

fn can_repeat(run: &Run) -> bool {
    run.name.is_some() && !run.is_incomplete() && run.elapsed_cycles().is_some()
}

/// Whether two whole runs of one side are launches of one kernel with a like grid on one GPU. One
/// GPU of several that got slower must not be lost in a mean, or in the noise.
fn repeats(runs: [&Run; 2]) -> bool {
    let waves = both(runs, |run| Some(run.occupancy.as_ref()?.waves_launched as f64));
    let [first, second] =
        runs.map(|run| (&run.name, run.grid, run.resources, &run.process, run.agent, &run.gpu));
    first == second
        && runs.into_iter().all(can_repeat)
        && waves.is_some_and(|waves| !differ(waves, OTHER_GRID))
}

/// An [`Elapsed`] for each of `pairs`. Launches without a partner count only for the noise, since
/// their arguments may be others.
pub(crate) fn elapsed(pairs: &[[&Kernel; 2]], sides: [&[Kernel]; 2]) -> Vec<Elapsed> {
    let mut by_name: BTreeMap<_, Vec<Vec<usize>>> = BTreeMap::new();
    for (index, pair) in pairs.iter().enumerate() {
        // Those that cannot repeat stay apart, so that no search passes over them.
        let alone = (!pair.iter().all(|kernel| can_repeat(&kernel.0))).then_some(index);
        let groups = by_name.entry((&pair[0].0.name, alone)).or_default();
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
            let (launches, first) = (group.len() as u64, group[0]);
            all[index] = Elapsed { change, launches, is_repeat: index != first, first };
        }
    }
    all
}

fn noise((run, profile): &Kernel, side: &[Kernel], averaged: usize) -> Option<Noise> {
    let side = if can_repeat(run) { side } else { &[] };
    let launches = side.iter().filter(|other| repeats([run, &other.0]));
    let cycles: Vec<u64> = launches.filter_map(|other| other.0.elapsed_cycles()).collect();
    Noise::between_launches(&cycles, averaged).or_else(|| {
        let achieved = run.occupancy.as_ref()?;
        let lifetime = achieved.lifetimes.or(profile.wave_time)?.mean;
        Noise::of_elapsed(achieved, run.workgroup_noise().with(profile.wave_time), lifetime)
    })
}

/// The pairs of launches that are judged together. Their positions are in `Diff::kernels`.
pub(crate) struct PairedLaunches {
    /// Before and after, in order of dispatch.
    pub sides: [LaunchGroup; 2],
    /// The pair that is nearest to both sides' medians.
    pub typical: usize,
}

impl PairedLaunches {
    /// By their total time.
    pub fn of(kernels: &[KernelDiff]) -> Vec<Self> {
        let mut by_first: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (position, kernel) in kernels.iter().enumerate() {
            by_first.entry(kernel.first).or_default().push(position);
        }
        let mut all = Vec::from_iter(by_first.into_values().map(|at| Self::new(kernels, at)));
        all.order_by_key(|paired| Reverse(paired.sides[0].total.max(paired.sides[1].total)));
        all
    }

    fn new(kernels: &[KernelDiff], mut positions: Vec<usize>) -> Self {
        positions.order_by_key(|&position| kernels[position].after.dispatch);
        let launch = |side: usize, position: usize| {
            let run = kernels[position].runs()[side];
            Launch {
                position,
                dispatch_name: run.dispatch_name.clone(),
                elapsed: run.elapsed_cycles(),
                grid: run.grid,
                waves_launched: run.occupancy.as_ref().map_or(0, |all| all.waves_launched),
            }
        };
        let sides = [0, 1]
            .map(|side| LaunchGroup::of(positions.iter().map(|&at| launch(side, at)).collect()));
        let distance = |&at: &usize| -> u64 {
            let cycles = |launch: &Launch| launch.elapsed.unwrap_or(0);
            let of_side =
                |all: &LaunchGroup| cycles(&all.launches[at]).abs_diff(cycles(all.median()));
            sides.iter().map(of_side).fold(0, u64::saturating_add)
        };
        let typical = positions[(0..positions.len()).min_by_key(distance).unwrap_or(0)];
        Self { sides, typical }
    }

    pub fn positions(&self) -> Vec<usize> {
        self.sides[1].launches.iter().map(|launch| launch.position).collect()
    }
}
