//! For each barrier: which wave arrives last, by how much, and what that wave was doing.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.barriers(&sqtt::Selection::default())?;
//! for barrier in &report.dispatches[0].found.barriers {
//!     println!("{} releases, last by SIMD: {:?}", barrier.releases, barrier.last_by_simd);
//! }
//! # Ok::<(), sqtt::Error>(())
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cycle_classes::ratio;
use super::describe::{Describe, View};
use super::distribution::{Distribution, Percentiles};
use super::measure::{
    Arrival, ByInstruction, ByWorkgroup, Group, Measurement, NONE_SELECTED, WaveFilter, WaveTimer,
    percentiles, releases, waves,
};
use super::summary::pass::{Found, analysis_by_workgroup};
use super::wording::{self, class_name, mean, number, percent, percent_of};
use super::{CycleClass, Cycles, Site};
use crate::code::InstructionId;
use crate::diagnostic::counted;
use crate::document::{Document, Tone};
use crate::lean::Order;
use crate::pipeline::Answer;

const SHOWN_BARRIERS: usize = 4;

/// Which waves and iterations to measure.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// Which waves and iterations count.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub filter: WaveFilter,
}

/// The barriers of one dispatch.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Barriers {
    /// The workgroups that were recovered. A wave that nothing ties to others counts as one.
    pub workgroups: u64,
    /// The most traced waves that one of them had.
    pub waves_per_workgroup: u64,
    /// Whether only one SIMD's waves are traced, so that the last wave of all may be unseen.
    pub is_one_simd: bool,
    /// The barriers, costliest first.
    pub barriers: Vec<Barrier>,
}

/// One barrier instruction.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Barrier {
    /// Its kernel's symbol.
    pub kernel: Option<String>,
    /// Which instruction. Without code these keys are absent, and one row has all barriers.
    #[serde(flatten)]
    pub site: Option<Site>,
    /// How often it let a workgroup's waves go on.
    pub releases: u64,
    /// The cycles from each wave's arrival to the release.
    pub wait: Option<Percentiles>,
    /// The cycles that waves spent in it, as a part of the kernel's wave time.
    pub share: f64,
    /// How often the last wave to arrive was on each SIMD.
    pub last_by_simd: [u64; 4],
    /// How often it was in each slot.
    pub last_by_slot: Vec<u64>,
    /// How often it was its workgroup's first traced wave, its second, and so on.
    pub last_by_wave: Vec<u64>,
    /// The cycles between the last arrival and the mean of the other waves' arrivals.
    pub lateness: Option<Percentiles>,
    /// The last wave's cycles since its previous barrier, summed over releases.
    pub last_wave_cycles: Cycles,
    /// The same for the mean of the other waves.
    pub other_waves_cycles: Cycles,
    /// The instruction in which the last wave lost most against the others.
    pub lost_at: Option<Site>,
    /// The cycles that it lost there for each release.
    pub lost_cycles: f64,
}

/// The sums for one barrier.
#[derive(Clone, Debug, Default)]
struct Sums {
    waits: Distribution,
    lateness: Distribution,
    /// By SIMD, slot and position in the workgroup.
    last: BTreeMap<(u8, u8, usize), u64>,
    /// The last wave counts once for each other wave, so that sums stay whole numbers.
    comparisons: u64,
    last_cycles: Cycles,
    other_cycles: Cycles,
    excess: ByInstruction<i64>,
}

/// The sums over one kernel.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct BarrierSums {
    workgroups: u64,
    largest_workgroup: usize,
    wave_cycles: u64,
    barriers: BTreeMap<Option<InstructionId>, Sums>,
}

impl Measurement for BarrierSums {
    fn add(&mut self, _: &WaveTimer<'_>, group: &Group) {
        self.workgroups += 1;
        self.largest_workgroup = self.largest_workgroup.max(group.members.len());
        for wave in waves(group) {
            let launch = wave.launch();
            self.wave_cycles += wave.cycles_of(&wave.selected) + (launch.end - launch.start) as u64;
        }
        for arrivals in releases(group) {
            // Waves that take turns meet at different barrier instructions.
            let mut met = BTreeSet::new();
            for Arrival { wave, visit, .. } in &arrivals {
                if wave.selected.contains(&visit.execution) {
                    let id = wave.steps[visit.execution].id;
                    let sums = self.barriers.entry(id).or_default();
                    let waits_from = wave.steps[visit.execution].begin.max(visit.arrival);
                    sums.waits.add((visit.release - waits_from).max(0) as u64);
                    if met.insert(id) {
                        sums.add_release(group, &arrivals);
                    }
                }
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.workgroups += other.workgroups;
        self.largest_workgroup = self.largest_workgroup.max(other.largest_workgroup);
        self.wave_cycles += other.wave_cycles;
        for (&id, other) in &other.barriers {
            let sums = self.barriers.entry(id).or_default();
            sums.waits.merge(&other.waits);
            sums.lateness.merge(&other.lateness);
            other.last.iter().for_each(|(&key, count)| *sums.last.entry(key).or_default() += count);
            sums.comparisons += other.comparisons;
            sums.last_cycles.add(&other.last_cycles);
            sums.other_cycles.add(&other.other_cycles);
            sums.excess.merge(&other.excess, |sum, other| *sum += other);
        }
    }
}

impl Sums {
    fn add_release(&mut self, group: &Group, arrivals: &[Arrival<'_>]) {
        let Some((last, others)) = arrivals.split_last() else { return };
        let location = group.members[last.member].location;
        *self.last.entry((location.simd, location.slot, last.member)).or_default() += 1;
        let count = others.len() as i64;
        if count > 0 {
            let ahead = others.iter().map(|other| last.visit.arrival - other.visit.arrival);
            self.lateness.add((ahead.sum::<i64>() / count) as u64);
            self.comparisons += count as u64;
            self.add_approach(last, count);
            others.iter().for_each(|other| self.add_approach(other, -1));
        }
    }

    /// `weight` is positive for the last wave.
    fn add_approach(&mut self, Arrival { wave, approach, .. }: &Arrival<'_>, weight: i64) {
        let by_class = if weight > 0 { &mut self.last_cycles } else { &mut self.other_cycles };
        let mut add = |class, cycles: i64| by_class[class] += (cycles * weight.abs()) as u64;
        if approach.start == 0 {
            add(CycleClass::Launch, wave.time_of(0) - wave.begin);
        }
        for index in approach.clone() {
            wave.phases(index).into_iter().for_each(|(class, at)| add(class, at.end - at.start));
            if let Some(id) = wave.steps[index].id {
                *self.excess.row(id) += weight * (wave.time_of(index + 1) - wave.time_of(index));
            }
        }
    }

    fn counts_by(&self, key: impl Fn(&(u8, u8, usize)) -> usize) -> Vec<u64> {
        let mut counts = vec![0; self.last.keys().map(&key).max().map_or(0, |most| most + 1)];
        self.last.iter().for_each(|(last, count)| counts[key(last)] += count);
        counts
    }
}

analysis_by_workgroup!(ByWorkgroup<BarrierSums> => Barriers, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        self.filter.clone()
    }

    fn answer(&self, found: Found<'_, ByWorkgroup<BarrierSums>>) -> Barriers {
        let is_one_simd = !found.timer.target().traces_all_simds;
        let mut barriers = Barriers { is_one_simd, ..Barriers::default() };
        for (kernel, sums) in found.kernels() {
            barriers.add_kernel(&found.timer, kernel.profile.name.as_deref(), sums);
        }
        barriers
    }
}

impl Barriers {
    fn add_kernel(&mut self, timer: &WaveTimer<'_>, name: Option<&str>, kernel: &BarrierSums) {
        self.workgroups += kernel.workgroups;
        self.waves_per_workgroup = self.waves_per_workgroup.max(kernel.largest_workgroup as u64);
        for (id, sums) in &kernel.barriers {
            let per_release = |weighted: &Cycles| {
                let mut cycles = Cycles::default();
                for &class in CycleClass::ALL {
                    let each = ratio(weighted[class], sums.comparisons);
                    cycles[class] = (each * sums.lateness.count() as f64).round() as u64;
                }
                cycles
            };
            let lost = sums.excess.iter().filter(|row| *row.1 > 0).min_by_key(|row| Reverse(row.1));
            let by_simd = sums.counts_by(|last| usize::from(last.0 % 4));
            self.barriers.push(Barrier {
                kernel: name.map(Into::into),
                site: id.map(|id| Site::new(timer.program, id)),
                releases: sums.last.values().sum(),
                wait: sums.waits.percentiles(),
                share: ratio(sums.waits.sum(), kernel.wave_cycles),
                last_by_simd: std::array::from_fn(|simd| by_simd.get(simd).copied().unwrap_or(0)),
                last_by_slot: sums.counts_by(|last| last.1.into()),
                last_by_wave: sums.counts_by(|last| last.2),
                lateness: sums.lateness.percentiles(),
                last_wave_cycles: per_release(&sums.last_cycles),
                other_waves_cycles: per_release(&sums.other_cycles),
                lost_at: lost.map(|row| Site::new(timer.program, row.0)),
                lost_cycles: lost.map_or(0.0, |row| ratio(*row.1 as u64, sums.comparisons)),
            });
        }
        let cycles = |barrier: &Barrier| barrier.wait.map_or(0.0, |w| w.mean * w.count as f64);
        self.barriers.order_by(|a, b| cycles(b).total_cmp(&cycles(a)));
    }
}

impl Describe for Barriers {
    const NEEDS_CODE: bool = false;

    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        if found.workgroups == 0 {
            return document.remark(Tone::Plain, NONE_SELECTED);
        }
        let (groups, size) = (number(found.workgroups), found.waves_per_workgroup);
        let text = format!("{groups}, of up to {}", counted(size, "traced wave"));
        document.fact("Workgroups", Tone::Plain, &text);
        if found.barriers.is_empty() {
            document.note(match coverage.stitched < coverage.instructions {
                true => "Without the code, this trace's barriers cannot be told from other waits; see --code.",
                false => "No wave was seen at a barrier.",
            });
        } else if found.is_one_simd {
            document.note(
                "This GPU traces one SIMD, so the last wave is the last of that SIMD. A barrier \
                may have waited longer for a wave elsewhere.",
            );
        }
        let shown = view.most(SHOWN_BARRIERS);
        found.barriers.iter().take(shown).for_each(|barrier| barrier.describe(document));
        if found.barriers.len() > shown {
            document.gap().left_out((found.barriers.len() - shown) as u64, "cheaper barrier");
        }
    }
}

impl Barrier {
    fn describe(&self, document: &mut Document) {
        let title = self.site.as_ref().map_or("All barriers".into(), wording::site);
        document.heading(&title);
        let mut text = format!(
            "{} of wave time in {}",
            percent(self.share),
            counted(self.releases, "release")
        );
        text.extend(self.wait.map(|wait| format!("; a wave waits {}", percentiles(&wait))));
        document.fact("Cost", Tone::Plain, &text);
        let Some(lateness) = self.lateness else { return };

        let ranked = |noun: &str, counts: &[u64]| {
            let mut counts: Vec<_> = counts.iter().enumerate().filter(|row| *row.1 > 0).collect();
            counts.order_by_key(|row| Reverse(row.1));
            let named = counts
                .iter()
                .take(4)
                .map(|(n, count)| format!("{noun} {n} in {}", number(**count)));
            named.collect::<Vec<_>>().join(", ")
        };
        document.fact("Last", Tone::Plain, &ranked("SIMD", &self.last_by_simd));
        let usual = |noun: &str, counts: &[u64]| {
            let (position, &count) = counts.iter().enumerate().min_by_key(|row| Reverse(row.1))?;
            (2 * count > self.releases)
                .then(|| format!("{noun} {position} in {}", percent_of(count, self.releases)))
        };
        let usual =
            [usual("slot", &self.last_by_slot), usual("the workgroup's wave", &self.last_by_wave)];
        let usual = usual.into_iter().flatten().collect::<Vec<_>>().join(", ");
        if !usual.is_empty() {
            document.fact("Mostly", Tone::Plain, &usual);
        }
        document.fact("Late by", Tone::Plain, &percentiles(&lateness));

        let extra = |&class: &CycleClass| {
            let cycles =
                self.last_wave_cycles[class].saturating_sub(self.other_waves_cycles[class]);
            (class, ratio(cycles, lateness.count))
        };
        let mut extras: Vec<_> = CycleClass::ALL.iter().map(extra).collect();
        extras.retain(|extra| extra.1 >= (lateness.mean / 10.0).max(1.0));
        extras.order_by(|a, b| b.1.total_cmp(&a.1));
        if !extras.is_empty() {
            let named = extras
                .iter()
                .take(3)
                .map(|(class, n)| format!("{} +{}", class_name(*class), mean(*n)));
            let mut text =
                format!("{} cycles against the other waves", named.collect::<Vec<_>>().join(", "));
            let place = self.lost_at.as_ref().map(wording::site);
            text.extend(
                place.map(|place| format!("; most in {place}: +{}", mean(self.lost_cycles))),
            );
            document.fact("Because of", Tone::Plain, &text);
        }
    }
}
