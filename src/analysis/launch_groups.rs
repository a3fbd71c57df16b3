//! Which launches do the same work, and how their elapsed time varies.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::spread::{Moments, Spread};
use super::summary::{KernelSummary, Resources};
use super::wording::{mean, number, plus_minus};
use crate::diagnostic::counted;
use crate::lean::{Collect, Order};
use crate::pipeline::Coverage;

/// Engines take unequal shares of a grid, so their waves must differ by more to show another.
pub(crate) const OTHER_GRID: f64 = 1.15;

/// Whether one figure is more than `factor` times the other.
pub(crate) fn differ([first, second]: [f64; 2], factor: f64) -> bool {
    first.max(second) > factor * first.min(second)
}

/// One launch of a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    /// Where it is in its caller's list.
    pub position: usize,
    pub dispatch_name: String,
    pub elapsed: Option<u64>,
    pub grid: Option<[u32; 3]>,
    pub waves_launched: u64,
}

/// What launches of the same work agree in, apart from their number of waves.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    kernels: &'a [String],
    gpu: (&'a str, u64, &'a str),
    grid: Option<[u32; 3]>,
    /// What tells versions of one name apart, such as those that a tuner tries.
    version: [Option<u32>; 4],
    losses: Vec<&'static str>,
}

/// A launch that has yet to find its group.
pub(crate) struct Ungrouped<'a> {
    launch: Launch,
    likeness: Likeness<'a>,
    /// Ranks groups of equal or unknown elapsed time.
    weight: (u64, u64),
}

impl<'a> Ungrouped<'a> {
    /// A dispatch as a whole.
    pub fn dispatch(position: usize, coverage: &'a Coverage, weight: (u64, u64)) -> Self {
        let &Coverage { grid, waves_launched, elapsed_cycles: elapsed, .. } = coverage;
        let [x, y, z] = coverage.workgroup_size.map_or([None; 3], |size| size.map(Some));
        let likeness = Likeness {
            kernels: &coverage.kernel_names,
            gpu: (&coverage.process, coverage.agent, &coverage.gpu),
            grid,
            version: [u32::try_from(coverage.code_length).ok(), x, y, z],
            losses: coverage.losses(),
        };
        let dispatch_name = coverage.name();
        let launch = Launch { position, dispatch_name, elapsed, grid, waves_launched };
        Self { launch, likeness, weight }
    }

    /// One of the kernels of a dispatch.
    pub fn kernel(position: usize, coverage: &'a Coverage, kernel: &'a KernelSummary) -> Self {
        let (elapsed, wave_cycles) = kernel.cost();
        let mut found = Self::dispatch(position, coverage, (wave_cycles, 0));
        let Resources { vgprs, sgprs, lds_bytes, workgroup_threads, .. } = kernel.resources;
        found.likeness.kernels = kernel.profile.name.as_slice();
        found.likeness.version = [vgprs, sgprs, lds_bytes, workgroup_threads];
        found.launch.elapsed = elapsed;
        found.launch.waves_launched = kernel.occupancy.as_ref().map_or(0, |all| all.waves_launched);
        found
    }
}

/// The groups of like launches, by their total time. A launch without a name or a time is alone.
pub(crate) fn group(launches: Vec<Ungrouped<'_>>) -> Vec<LaunchGroup> {
    let mut by_likeness: HashMap<_, Vec<usize>> = HashMap::new();
    let mut groups: Vec<(Vec<Launch>, (u64, u64))> = Vec::new();
    for Ungrouped { launch, likeness, weight } in launches {
        if likeness.kernels.is_empty() || launch.elapsed.is_none() {
            groups.push((vec![launch], weight));
            continue;
        }
        let alike = by_likeness.entry(likeness).or_default();
        let has_like_size = |&at: &usize| {
            !differ([&groups[at].0[0], &launch].map(|one| one.waves_launched as f64), OTHER_GRID)
        };
        match alike.iter().copied().find(has_like_size) {
            Some(at) => groups[at].0.push(launch),
            None => {
                alike.push(groups.len());
                groups.push((vec![launch], weight));
            }
        }
    }
    ranked(groups)
}

/// The groups of a report's dispatches, each given with its weight.
pub(crate) fn of_dispatches(dispatches: Vec<(&Coverage, (u64, u64))>) -> Vec<LaunchGroup> {
    let are_medians = dispatches.iter().any(|(coverage, _)| !coverage.stands_for.is_empty());
    let all = dispatches.into_iter().enumerate();
    if !are_medians {
        return group(
            all.map(|(at, (one, weight))| Ungrouped::dispatch(at, one, weight)).collect(),
        );
    }
    let groups = all.map(|(at, (median, weight))| {
        let like = median.launches().iter().map(|one| Ungrouped::dispatch(at, one, weight).launch);
        (like.collect(), weight)
    });
    ranked(groups.collect())
}

pub(crate) fn launch_count(groups: &[LaunchGroup]) -> usize {
    groups.iter().map(|group| group.launches.len()).sum()
}

fn ranked(groups: Vec<(Vec<Launch>, (u64, u64))>) -> Vec<LaunchGroup> {
    let mut ranked =
        Vec::from_iter(groups.into_iter().map(|(all, weight)| (LaunchGroup::of(all), weight)));
    ranked.order_by_key(|(group, weight)| Reverse((group.total, *weight)));
    ranked.into_iter().map(|entry| entry.0).collect()
}

/// One or more launches of the same work.
#[derive(Clone, Debug)]
pub(crate) struct LaunchGroup {
    /// In the order in which they were given.
    pub launches: Vec<Launch>,
    /// The sum of their elapsed cycles.
    pub total: Option<u64>,
    /// The places in `launches` of the fastest, the median and the slowest.
    ranks: [usize; 3],
}

impl LaunchGroup {
    /// `launches` must not be empty.
    pub fn of(launches: Vec<Launch>) -> Self {
        let mut times = Vec::from_iter(launches.iter().map(|launch| launch.elapsed));
        times.order_by(Ord::cmp);
        let last = times.len() - 1;
        let first_as_long = |rank: usize| launches.iter().position(|l| l.elapsed == times[rank]);
        let ranks = [0, last / 2, last].map(|rank| first_as_long(rank).unwrap_or(0));
        let total = times.iter().try_fold(0, |sum: u64, &time| Some(sum.saturating_add(time?)));
        Self { launches, total, ranks }
    }

    /// Of two in the middle, the faster.
    pub fn median(&self) -> &Launch {
        &self.launches[self.ranks[1]]
    }

    /// The fastest and the slowest.
    pub fn extremes(&self) -> [&Launch; 2] {
        [0, 2].map(|rank| &self.launches[self.ranks[rank]])
    }

    /// How the elapsed cycles vary. None for a single launch.
    pub fn spread(&self) -> Option<Spread> {
        let mut times = Moments::default();
        self.launches.iter().filter_map(|launch| launch.elapsed).for_each(|time| times.add(time));
        times.spread(1).filter(|_| times.count > 1)
    }

    fn waves_launched(&self) -> [u64; 2] {
        let waves = || self.launches.iter().map(|launch| launch.waves_launched);
        [waves().min(), waves().max()].map(Option::unwrap_or_default)
    }

    /// The grid, or else the waves on the traced engines.
    pub fn size(&self) -> String {
        match (self.median().grid, self.waves_launched()) {
            (Some([x, y, z]), _) => format!("grid {x}x{y}x{z}"),
            (None, [_, 0]) => String::new(),
            (None, [least, most]) if least == most => counted(most, "wave"),
            (None, [least, most]) => format!("{} to {} waves", number(least), number(most)),
        }
    }

    /// How many launches there are, and of what size.
    pub fn count_and_size(&self) -> String {
        let count = counted(self.launches.len() as u64, "launch");
        let doubt = if self.median().grid.is_none() { " (grid unknown)" } else { "" };
        format!("{count} of {}{doubt}", self.size())
    }

    /// The spread in words, with the dispatches at its ends.
    pub fn times(&self) -> Option<String> {
        let (spread, [fastest, slowest]) = (self.spread()?, self.extremes());
        if fastest.elapsed == slowest.elapsed {
            return Some(format!("{} each", counted(slowest.elapsed?, "cycle")));
        }
        Some(format!(
            "{} cycles {}, from {} in dispatch {} to {} in dispatch {}",
            mean(spread.mean),
            plus_minus(&spread),
            mean(spread.min),
            fastest.dispatch_name,
            mean(spread.max),
            slowest.dispatch_name,
        ))
    }

    /// What to say beside the figures of the launch at `position`, unless that is alone.
    pub fn describe(&self, position: usize) -> Option<String> {
        let (times, size) = (self.times()?, self.count_and_size());
        let which = if position == self.median().position { "The median" } else { "One" };
        Some(format!("{which} of {size}, which take {times}"))
    }
}

/// The rows of a table of kernels.
pub(crate) struct Overview<'a>(pub Vec<(Option<&'a str>, &'a LaunchGroup)>);

impl Overview<'_> {
    pub fn launches(&self) -> usize {
        self.0.iter().map(|row| row.1.launches.len()).sum()
    }

    /// Those without a name count singly.
    fn kernels(&self) -> usize {
        let names = || self.0.iter().map(|row| row.0);
        names().flatten().into_set().len() + names().filter(Option::is_none).count()
    }

    pub fn heading(&self) -> String {
        let kernels = counted(self.kernels() as u64, "kernel");
        let launches = counted(self.launches() as u64, "launch");
        match self.0.len() {
            _ if self.launches() == self.kernels() => format!("{kernels}, longest first"),
            1 => format!("{launches} of {kernels}"),
            _ => format!("{launches} of {kernels}, by their total time"),
        }
    }

    /// Each row's size and number of launches. They are empty unless a kernel has several launches.
    pub fn cells(&self) -> impl Iterator<Item = [String; 2]> {
        let has_repeats = self.launches() > self.kernels();
        self.0.iter().map(move |(_, group)| match has_repeats {
            true => [group.size(), number(group.launches.len() as u64)],
            false => Default::default(),
        })
    }

    /// Counts the launches beyond `shown` of them, if there are any.
    pub fn rest(&self, shown: usize) -> Option<String> {
        let noun = if self.launches() > self.kernels() { "other launch" } else { "shorter kernel" };
        (self.launches() > shown).then(|| counted((self.launches() - shown) as u64, noun))
    }
}
