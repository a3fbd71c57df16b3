//! The time in each marker scope, summed over waves.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::cycle_classes::ratio;
use crate::analysis::distribution::{Distribution, Percentiles};
use crate::analysis::marker_table::MarkerTable;
use crate::analysis::scopes::{Marked, Scope, Sender};
use crate::analysis::spread::{Moments, Spread};
use crate::lean::Order;
use crate::units::Pc;

/// Deeper scopes count as part of those around them.
const DEEPEST_REGION: usize = 64;
/// Words that are no markers can make any number of regions. An engine keeps this many a kernel.
const MOST_REGIONS: usize = 1 << 12;

/// The marker scopes of one kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct KernelRegions {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// Whether its code object has a funcmap. If not, its words need not be markers at all.
    pub has_funcmap: bool,
    /// Its waves that sent markers, traced in detail or not.
    pub waves: u64,
    /// The sum of their lifetimes.
    pub wave_cycles: u64,
    /// The part of that in no scope.
    pub outside_cycles: u64,
    /// Its regions. Each is followed by those inside it, and siblings come costliest first.
    pub regions: Vec<Region>,
    /// How many regions were left out.
    pub regions_omitted: u64,
    /// Scopes and points that are in no region, because there were too many different ones.
    pub markers_dropped: u64,
}

/// All scopes, or all points, that have the same marker and the same scopes around them.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Region {
    /// The marker's id.
    pub id: u32,
    /// Its name in the funcmap, or else `marker` and its id.
    pub name: String,
    /// Its source position, if the funcmap has it.
    pub source: Option<String>,
    /// How many scopes are around it.
    pub depth: usize,
    /// Whether it is a point, which has no cycles.
    pub is_point: bool,
    /// How often it occurred.
    pub count: u64,
    /// How often no marker closed it. It then counts until its wave's end, or a loss.
    pub cut: u64,
    /// The cycles in it, inner scopes included.
    pub cycles: u64,
    /// The cycles in it and in no inner scope.
    pub self_cycles: u64,
    /// `cycles` as a part of the kernel's `wave_cycles`, from 0 to 1.
    pub share: f64,
    /// How the lengths of the scopes that were closed vary.
    pub spread: Option<Spread>,
    /// The median and the 90th percentile of those lengths.
    pub percentiles: Option<Percentiles>,
}

#[derive(Clone, Debug, Default)]
struct Sums {
    count: u64,
    cycles: u64,
    inner_cycles: u64,
    closed: Moments,
    lengths: Distribution,
}

impl Sums {
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.cycles = self.cycles.saturating_add(other.cycles);
        self.inner_cycles = self.inner_cycles.saturating_add(other.inner_cycles);
        self.closed.merge(&other.closed);
        self.lengths.merge(&other.lengths);
    }
}

/// Ids have 30 bits, so a path's last one can say that it is a point's.
const POINT: u32 = 1 << 31;

#[derive(Clone, Debug, Default)]
struct Kernel {
    /// By the ids from the outermost scope inwards.
    regions: BTreeMap<Vec<u32>, Sums>,
    waves: u64,
    wave_cycles: u64,
    dropped: u64,
}

/// Sums what a [`ScopeTracker`](crate::analysis::scopes::ScopeTracker) finds, by kernel entry.
#[derive(Clone, Debug, Default)]
pub struct RegionSums {
    kernels: BTreeMap<Pc, Kernel>,
    path: Vec<u32>,
    /// The words that `s_ttracedata` sent, markers or not.
    pub words: u64,
}

impl RegionSums {
    /// Takes one finding.
    pub fn add(&mut self, sender: &Sender, marked: Marked<'_>) {
        let kernel = self.kernels.entry(sender.entry).or_default();
        let (Scope { parents, begin, end, inner_cycles, is_cut, .. }, last) = match marked {
            Marked::Scope(scope) => (scope, scope.id),
            Marked::Point(point) => (point, point.id | POINT),
            Marked::Done(end) => {
                kernel.waves += 1;
                let lifetime = end.abs_diff(sender.launched);
                kernel.wave_cycles = kernel.wave_cycles.saturating_add(lifetime);
                return;
            }
        };
        let inner_cycles = match parents.len() + 1 {
            ..DEEPEST_REGION => inner_cycles,
            DEEPEST_REGION => 0,
            _ => return,
        };
        let mut sums =
            Sums { count: 1, cycles: end.abs_diff(begin), inner_cycles, ..Sums::default() };
        if !is_cut && last & POINT == 0 {
            sums.closed.add(sums.cycles);
            sums.lengths.add(sums.cycles);
        }
        self.path.clear();
        self.path.extend(parents.iter().chain([&last]));
        let has_room = kernel.regions.len() < MOST_REGIONS;
        match kernel.regions.get_mut(&self.path) {
            Some(region) => region.merge(&sums),
            None if has_room => drop(kernel.regions.insert(self.path.clone(), sums)),
            None => kernel.dropped += 1,
        }
    }

    /// Adds another engine's sums.
    pub fn merge(&mut self, other: Self) {
        self.words += other.words;
        for (entry, other) in other.kernels {
            let kernel = self.kernels.entry(entry).or_default();
            kernel.waves += other.waves;
            kernel.wave_cycles = kernel.wave_cycles.saturating_add(other.wave_cycles);
            kernel.dropped += other.dropped;
            for (path, sums) in other.regions {
                kernel.regions.entry(path).or_default().merge(&sums);
            }
        }
    }

    /// The regions of the kernel at `entry`, if it sent markers.
    pub fn of(
        &self,
        entry: Pc,
        name: Option<String>,
        table: &MarkerTable,
    ) -> Option<KernelRegions> {
        let kernel = self.kernels.get(&entry)?;
        let mut paths: Vec<_> = kernel.regions.iter().collect();
        let rank = |path: &[u32]| {
            let cycles = kernel.regions.get(path).map_or(0, |sums| sums.cycles);
            (std::cmp::Reverse(cycles), path.last().copied())
        };
        paths.order_by_cached_key(|(path, _)| {
            (1..=path.len()).map(|length| rank(&path[..length])).collect::<Vec<_>>()
        });
        let region = |(path, sums): (&Vec<u32>, &Sums)| {
            let depth = path.len() - 1;
            let (id, is_point) = (path[depth] & !POINT, path[depth] & POINT != 0);
            Region {
                id,
                name: table.label(entry, id),
                source: table.name(entry, id).and_then(|name| name.location.clone()),
                depth,
                is_point,
                count: sums.count,
                cut: if is_point { 0 } else { sums.count - sums.closed.count },
                cycles: sums.cycles,
                self_cycles: sums.cycles.saturating_sub(sums.inner_cycles),
                share: ratio(sums.cycles, kernel.wave_cycles),
                spread: sums.closed.spread(1),
                percentiles: sums.lengths.percentiles(),
            }
        };
        let regions: Vec<Region> = paths.into_iter().map(region).collect();
        let outermost = regions.iter().filter(|region| region.depth == 0);
        Some(KernelRegions {
            name,
            has_funcmap: table.covers(entry),
            waves: kernel.waves,
            wave_cycles: kernel.wave_cycles,
            outside_cycles: outermost.fold(kernel.wave_cycles, |n, r| n.saturating_sub(r.cycles)),
            regions,
            regions_omitted: 0,
            markers_dropped: kernel.dropped,
        })
    }
}

impl KernelRegions {
    /// Keeps the `most` costliest regions. A scope is never cheaper than one inside it.
    pub(crate) fn abridge(&mut self, most: usize) {
        let mut ranked: Vec<_> = self.regions.drain(..).enumerate().collect();
        ranked.order_by_key(|(_, region)| std::cmp::Reverse(region.cycles));
        self.regions_omitted += ranked.len().saturating_sub(most) as u64;
        ranked.truncate(most);
        ranked.order_by_key(|entry| entry.0);
        self.regions = ranked.into_iter().map(|entry| entry.1).collect();
    }
}
