//! The critical path of a workgroup.
//!
//! The walk goes back from the workgroup's end. It stays in a wave until that wave waited at a
//! barrier, and then moves to the wave that arrived last. Time on this path delays the workgroup,
//! and time off it does not.

use std::collections::BTreeMap;
use std::ops::Range;

use super::by_instruction::ByInstruction;
use super::by_workgroup::{Group, Measurement, waves};
use super::releases::arrivals;
use super::timed_wave::{TimedWave, WaveTimer};
use crate::analysis::distribution::Distribution;
use crate::analysis::{CycleClass, Cycles};
use crate::units::Cycle;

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
    let last_to_end = waves(group).enumerate().max_by_key(|(_, wave)| wave.end);
    let Some((mut member, mut wave)) = last_to_end else { return Vec::new() };
    let (mut legs, mut until) = (Vec::new(), wave.end);
    let barriers = &group.members[member].barriers;
    for number in (0..barriers.partition_point(|at| at.execution < wave.steps.len())).rev() {
        let arrivals = arrivals(group, number);
        let own = arrivals.iter().find(|arrival| arrival.member == member);
        let Some((own, last)) = own.zip(arrivals.last()) else { continue };
        // From gfx12 a wave signals early, and may find the barrier open when it comes to wait.
        let (waits_from, opens) = (wave.steps[own.visit.execution].begin, last.visit.arrival);
        if waits_from.max(own.visit.arrival) < opens && opens <= until {
            legs.push(Leg { wave, time: opens..until });
            (member, wave, until) = (last.member, last.wave, opens);
        }
    }
    let begin = waves(group).map(|wave| wave.begin).min().unwrap_or(until);
    legs.push(Leg { wave, time: begin..until });
    legs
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
