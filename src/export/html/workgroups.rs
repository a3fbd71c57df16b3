//! Which traced waves form workgroups, which of them each barrier waited for, and the critical
//! paths of the sampled workgroups. The page's `workgroups.js` and `paths.js` read these.

use sqtt_decode::workgroups::{Evidence, Workgroup, WorkgroupFinder};

use super::blobs::{Numbers, Packer};
use crate::analysis::measure::last_arrivals;
use crate::analysis::survey::WorkgroupPath;
use crate::model::Batch;
use crate::pipeline::Trace;

/// A wave's position in its engine's table, unless its kernel is not selected.
type Position = Option<usize>;

/// The workgroups of one shader engine.
pub(super) struct WorkgroupList {
    finder: WorkgroupFinder<Position>,
    packed: PackedWorkgroups,
}

#[derive(Default)]
struct PackedWorkgroups {
    numbers: Numbers,
    count: usize,
    previous_wave: i64,
}

impl WorkgroupList {
    pub fn new(trace: &Trace<'_>) -> Self {
        Self { finder: WorkgroupFinder::new(trace.program()), packed: Default::default() }
    }

    /// The batch's selected waves go into the table from the position `first` on.
    pub fn add(&mut self, trace: &Trace<'_>, batch: &Batch, first: usize) {
        let mut positions = first..;
        let complete = self
            .finder
            .add(batch, |wave| if trace.selects(wave.entry()) { positions.next() } else { None });
        complete.iter().for_each(|group| self.packed.add(group));
    }

    /// How many there are, and their stream if there are any.
    pub fn finish(mut self) -> (usize, Option<Packer>) {
        self.finder.finish().iter().for_each(|group| self.packed.add(group));
        let PackedWorkgroups { numbers, count, .. } = self.packed;
        (count, (count > 0).then(|| Packer::of(&numbers.0)))
    }
}

impl PackedWorkgroups {
    fn add(&mut self, group: &Workgroup<Position>) {
        let waves: Option<Vec<usize>> = group.members.iter().map(|member| member.data).collect();
        let Some(waves) = waves else { return };
        self.count += 1;
        self.numbers.push((group.evidence != Evidence::None).into());
        self.numbers.push(waves.len() as u64);
        for &wave in &waves {
            self.numbers.push_signed(wave as i64 - self.previous_wave);
            self.previous_wave = wave as i64;
        }
        // A lone wave is last of no others.
        let (releases, mut previous) =
            (Vec::from_iter(last_arrivals(group).take_while(|_| waves.len() > 1)), 0);
        self.numbers.push(releases.len() as u64);
        for (member, visit) in releases {
            self.numbers.push(member as u64);
            self.numbers.push_signed(visit.execution as i64 - previous);
            previous = visit.execution as i64;
        }
    }
}

pub(super) fn pack_paths(paths: &[&WorkgroupPath]) -> Packer {
    let mut numbers = Numbers::default();
    for path in paths {
        numbers.push(path.engine.into());
        numbers.push_signed(path.begin);
        numbers.push(path.legs.len() as u64);
        let mut time = path.begin;
        for &(location, end) in &path.legs {
            numbers.push(location.simd.into());
            numbers.push(location.slot.into());
            numbers.push_signed(end - time);
            time = end;
        }
    }
    Packer::of(&numbers.0)
}
