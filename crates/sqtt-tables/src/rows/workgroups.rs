//! Places each wave in its workgroup, and on the workgroup's critical path.
//!
//! Both are known only when the workgroup's last wave has ended, so its other waves are held.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use sqtt_decode::code::Program;
use sqtt_decode::critical_path::critical_path;
use sqtt_decode::model::{Batch, Wave, kept, takeover};
use sqtt_decode::units::Cycle;
use sqtt_decode::workgroups::{Evidence, Member, Workgroup, WorkgroupFinder};

/// Waves keep their order, unless those behind an incomplete workgroup take more than this.
const MOST_WAITING_BYTES: usize = 32 << 20;

/// A wave with its place in its engine and in its workgroup.
#[derive(Debug)]
pub struct PlacedWave<'a> {
    /// The wave.
    pub wave: &'a Wave,
    pub(super) number: i64,
    /// `None` if nothing tells which waves it belongs with.
    pub(super) workgroup: Option<i64>,
    /// Its stretches of the workgroup's critical path, in order.
    pub(super) legs: &'a [Range<Cycle>],
}

#[derive(Debug)]
struct Place {
    /// The number of the workgroup's first wave to end, and how many waves it has.
    workgroup: Option<(i64, usize)>,
    legs: Vec<Range<Cycle>>,
}

/// Follows the waves of one shader engine.
#[derive(Debug)]
pub struct Placer {
    finder: WorkgroupFinder<i64>,
    waves: i64,
    queue: Queue,
}

#[derive(Debug, Default)]
struct Queue {
    /// The waves that were not handed on yet, by number.
    waves: BTreeMap<i64, Arc<Wave>>,
    places: BTreeMap<i64, Place>,
    workgroups: i64,
    /// By their first waves, the workgroups that were handed on in part: their numbers, and the
    /// waves to come.
    begun: HashMap<i64, (i64, usize)>,
}

impl Placer {
    /// For the waves of `program`.
    pub fn new(program: &Program) -> Self {
        Self { finder: WorkgroupFinder::new(program), waves: 0, queue: Queue::default() }
    }

    /// Takes the next batch, and calls `visit` for each wave whose turn has come.
    pub fn add(&mut self, batch: &Batch, visit: &mut dyn FnMut(&PlacedWave<'_>)) {
        let first = self.waves;
        self.queue.waves.extend((first..).zip(batch.waves.iter().cloned()));
        let complete = self.finder.add(batch, |_| {
            self.waves += 1;
            self.waves - 1
        });
        self.queue.hand_on(&complete, visit);
        self.queue.waves.range_mut(first..).for_each(|(_, wave)| *wave = kept(wave));
    }

    /// Calls `visit` for the waves that are left.
    pub fn finish(mut self, visit: &mut dyn FnMut(&PlacedWave<'_>)) {
        self.queue.hand_on(&self.finder.finish(), visit);
        debug_assert!(self.queue.waves.is_empty(), "every wave is in a workgroup");
    }
}

impl Queue {
    fn hand_on(&mut self, complete: &[Workgroup<i64>], visit: &mut dyn FnMut(&PlacedWave<'_>)) {
        complete.iter().for_each(|workgroup| self.place(workgroup));
        let mut unplaced = self.waves.keys().filter(|number| !self.places.contains_key(number));
        let mut waiting = match unplaced.next() {
            Some(first) => self.places.split_off(first),
            None => BTreeMap::new(),
        };
        let bytes = |wave: &Wave| size_of::<Wave>() + size_of_val(&wave.track.records[..]);
        let waiting_bytes: usize = waiting.keys().map(|number| bytes(&self.waves[number])).sum();
        if waiting_bytes > MOST_WAITING_BYTES {
            self.places.append(&mut waiting);
        }
        for (number, Place { workgroup, legs }) in std::mem::replace(&mut self.places, waiting) {
            let workgroup = workgroup.map(|(first, size)| self.number_workgroup(first, size));
            if let Some(wave) = self.waves.remove(&number) {
                visit(&PlacedWave { wave: &wave, number, workgroup, legs: &legs });
            }
        }
    }

    fn number_workgroup(&mut self, first: i64, size: usize) -> i64 {
        let (number, left) = self.begun.remove(&first).unwrap_or_else(|| {
            self.workgroups += 1;
            (self.workgroups - 1, size)
        });
        if left > 1 {
            self.begun.insert(first, (number, left - 1));
        }
        number
    }

    fn place(&mut self, Workgroup { members, evidence, .. }: &Workgroup<i64>) {
        let takeovers = Vec::from_iter(members.iter().map(|m| takeovers(m, &self.waves[&m.data])));
        let lifetime = |member: usize| {
            let Member { begin, end, .. } = members[member];
            begin..end.max(begin)
        };
        let path = critical_path(members, lifetime, |member, n| Some(takeovers[member][n]));
        let first = members.iter().map(|member| member.data).min();
        let workgroup = first.filter(|_| *evidence != Evidence::None).zip(Some(members.len()));
        for (index, member) in members.iter().enumerate() {
            let legs = path.iter().rev().filter(|leg| leg.0 == index).map(|leg| leg.1.clone());
            self.places.insert(member.data, Place { workgroup, legs: legs.collect() });
        }
    }
}

/// When each of a member's barriers took over the time of its wave.
fn takeovers(member: &Member<i64>, wave: &Wave) -> Vec<Cycle> {
    let (mut now, mut next) = (wave.begin(), 0);
    let at = |execution: usize| {
        now = (next..execution + 1).fold(now, |now, index| takeover(wave, index, now));
        next = execution;
        now
    };
    member.barriers.iter().map(|visit| visit.execution).map(at).collect()
}
