//! Sums over the critical paths of workgroups.

use std::collections::BTreeMap;
use std::ops::Range;

use super::by_instruction::ByInstruction;
use super::by_workgroup::{Group, Measurement};
use super::timed_wave::{TimedWave, WaveTimer};
use crate::analysis::distribution::Distribution;
use crate::analysis::{CycleClass, Cycles};
use crate::units::Cycle;
use sqtt_decode::critical_path::critical_path;

/// A stretch of the critical path within one wave.
#[derive(Clone, Debug)]
pub(crate) struct Leg<'g> {
    pub wave: &'g TimedWave,
    pub time: Range<Cycle>,
}

impl Leg<'_> {
    /// The selected steps that own some of its time.
    pub fn steps(&self) -> Range<usize> {
        let Self { wave: TimedWave { steps, selected, .. }, time } = self;
        let first = steps.partition_point(|step| step.begin <= time.start).saturating_sub(1);
        let end = steps.partition_point(|step| step.begin < time.end);
        first.max(selected.start)..end.min(selected.end)
    }

    /// How much of `time` lies on this leg.
    pub fn overlap(&self, time: &Range<Cycle>) -> u64 {
        (time.end.min(self.time.end) - time.start.max(self.time.start)).max(0) as u64
    }
}

/// The legs of the path, last first. They cover the workgroup's time without a gap.
pub(crate) fn legs(group: &Group) -> Vec<Leg<'_>> {
    let wave = |member: usize| &group.members[member].data;
    let lifetime = |member| wave(member).begin..wave(member).end;
    let takeover = |member: usize, barrier: usize| {
        let visit = &group.members[member].barriers[barrier];
        wave(member).steps.get(visit.execution).map(|step| step.begin)
    };
    let path = critical_path(&group.members, lifetime, takeover);
    path.into_iter().map(|(member, time)| Leg { wave: wave(member), time }).collect()
}

/// The critical paths of one kernel's workgroups.
#[derive(Clone, Debug, Default)]
pub struct PathSums {
    pub cycles: Cycles,
    pub instructions: ByInstruction<Cycles>,
    /// The selected cycles of each workgroup's path.
    pub lengths: Distribution,
    /// How many workgroups had each number of traced waves.
    pub sizes: BTreeMap<usize, u64>,
}

impl Measurement for PathSums {
    fn add(&mut self, _: &WaveTimer<'_>, group: &Group) {
        let (legs, mut cycles) = (legs(group), Cycles::default());
        for leg in &legs {
            for index in leg.steps() {
                let mut row = leg.wave.steps[index].id.map(|id| self.instructions.row(id));
                for (class, time) in leg.wave.phases(index) {
                    let on_path = leg.overlap(&time);
                    cycles[class] += on_path;
                    row.iter_mut().for_each(|row| row[class] += on_path);
                }
            }
            if leg.wave.selected.start == 0 && leg.wave.is_selected() {
                cycles[CycleClass::Launch] += leg.overlap(&(Cycle::MIN..leg.wave.time_of(0)));
            }
        }
        self.cycles.add(&cycles);
        self.lengths.add(cycles.total());
        *self.sizes.entry(group.members.len()).or_default() += 1;
    }

    fn merge(&mut self, other: &Self) {
        self.cycles.add(&other.cycles);
        self.instructions.merge(&other.instructions, Cycles::add);
        self.lengths.merge(&other.lengths);
        other.sizes.iter().for_each(|(&size, count)| *self.sizes.entry(size).or_default() += count);
    }
}

impl PathSums {
    /// The commonest number of traced waves in a workgroup.
    pub fn usual_size(&self) -> usize {
        self.sizes.iter().max_by_key(|row| row.1).map_or(0, |row| *row.0)
    }
}
