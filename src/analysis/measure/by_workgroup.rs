//! Feeds one shader engine's workgroups, as they complete, to a measurement for each kernel.

use std::collections::{BTreeMap, HashMap};

use super::sample::SamplePlan;
use super::timed_wave::{TimedWave, WaveTimer};
use crate::model::{Batch, Wave};
use crate::parallel;
use crate::units::Pc;
use crate::wave::Location;
use sqtt_decode::workgroups::{Workgroup, WorkgroupFinder};

/// The traced waves of one workgroup.
pub type Group = Workgroup<TimedWave>;

/// Makes something of the workgroups of one shader engine, and then of all engines'.
pub trait Collector: Send {
    /// What is left of one engine.
    type Partial: Send;
    type Output;

    fn new(timer: &WaveTimer<'_>, engine: u32) -> Self;
    fn add(&mut self, timer: &WaveTimer<'_>, plan: &SamplePlan, batch: &Batch);
    fn end(self, timer: &WaveTimer<'_>, plan: &SamplePlan) -> Self::Partial;
    /// `engines` come in rising order.
    fn merge(plan: &SamplePlan, engines: Vec<Self::Partial>) -> Self::Output;
}

/// Sums over the workgroups of one kernel.
pub trait Measurement: Default + Send {
    fn add(&mut self, timer: &WaveTimer<'_>, group: &Group);
    fn merge(&mut self, other: &Self);

    /// The sums over some workgroups.
    fn of(timer: &WaveTimer<'_>, groups: &[Group]) -> Self {
        let mut sums = Self::default();
        groups.iter().for_each(|group| sums.add(timer, group));
        sums
    }
}

impl<A: Measurement, B: Measurement> Measurement for (A, B) {
    fn add(&mut self, timer: &WaveTimer<'_>, group: &Group) {
        self.0.add(timer, group);
        self.1.add(timer, group);
    }

    fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
        self.1.merge(&other.1);
    }
}

/// Times the waves of one shader engine, and groups them.
#[derive(Debug)]
pub(crate) struct Grouper {
    finder: WorkgroupFinder<TimedWave>,
    waves_in_slot: HashMap<Location, u32>,
}

impl Grouper {
    pub fn new(timer: &WaveTimer<'_>) -> Self {
        Self { finder: WorkgroupFinder::new(timer.program), waves_in_slot: HashMap::new() }
    }

    /// Returns the workgroups that `batch` completes. `most_steps` is how much of a wave is kept.
    pub fn add(
        &mut self,
        timer: &WaveTimer<'_>,
        batch: &Batch,
        most_steps: impl Fn(&Wave) -> usize + Sync,
    ) -> Vec<Group> {
        let number = |wave: &Wave| {
            let count = self.waves_in_slot.entry(wave.location()).or_default();
            std::mem::replace(count, count.saturating_add(1))
        };
        let waves = || batch.waves.iter().map(|wave| &**wave);
        let numbered = waves().zip(waves().map(number));
        let time = |(wave, number)| match most_steps(wave) {
            0 => TimedWave::default(),
            most => timer.time(wave, number, most),
        };
        let mut timed = parallel::map(numbered, time).into_iter();
        self.finder.add(batch, |_| timed.next().unwrap_or_default())
    }

    /// Returns the workgroups that were incomplete after the last batch.
    pub fn finish(self) -> Vec<Group> {
        self.finder.finish()
    }
}

/// Measures every workgroup of one shader engine.
#[derive(Debug)]
pub struct ByWorkgroup<M> {
    grouper: Grouper,
    kernels: BTreeMap<Option<Pc>, M>,
}

impl<M: Measurement> Collector for ByWorkgroup<M> {
    type Partial = BTreeMap<Option<Pc>, M>;
    /// By kernel entry.
    type Output = BTreeMap<Option<Pc>, M>;

    fn new(timer: &WaveTimer<'_>, _: u32) -> Self {
        Self { grouper: Grouper::new(timer), kernels: BTreeMap::new() }
    }

    fn add(&mut self, timer: &WaveTimer<'_>, _: &SamplePlan, batch: &Batch) {
        measure(&mut self.kernels, timer, &self.grouper.add(timer, batch, |_| usize::MAX));
    }

    fn end(mut self, timer: &WaveTimer<'_>, _: &SamplePlan) -> Self::Partial {
        measure(&mut self.kernels, timer, &self.grouper.finish());
        self.kernels
    }

    fn merge(_: &SamplePlan, engines: Vec<Self::Partial>) -> Self::Output {
        let mut all = Self::Output::new();
        for (entry, sums) in engines.iter().flatten() {
            all.entry(*entry).or_default().merge(sums);
        }
        all
    }
}

fn measure<M: Measurement>(
    kernels: &mut BTreeMap<Option<Pc>, M>,
    timer: &WaveTimer<'_>,
    groups: &[Group],
) {
    for group in groups.iter().filter(|group| is_selected(group)) {
        kernels.entry(group.entry).or_default().add(timer, group);
    }
}

/// Whether the filter lets any of a workgroup's steps count.
pub(crate) fn is_selected(group: &Group) -> bool {
    waves(group).any(TimedWave::is_selected)
}

pub(crate) fn waves(group: &Group) -> impl Iterator<Item = &TimedWave> + Clone {
    group.members.iter().map(|member| &member.data)
}
