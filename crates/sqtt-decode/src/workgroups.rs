//! Recovers workgroups from one shader engine's waves, a batch at a time.
//!
//! A trace names no workgroup. But a CU launches a workgroup's waves in a row, so the launch
//! registers cut the launches into workgroups. Where the trace lacks those registers, as exports
//! do, waves that leave every barrier together belong together. RDNA traces one SIMD of a WGP, so
//! a workgroup there has only the members that ran on that SIMD.

use std::collections::{BTreeMap, HashMap};

use crate::code::Program;
use crate::isa::{Class, Role};
use crate::lean::Order;
use crate::model::{Batch, Execution, Wave};
use crate::target::Target;
use crate::units::{Category, Cycle, Pc};
use crate::wave::{Location, Occupancy};

/// With more incomplete workgroups than a unit can hold, the oldest will get no further member.
const MOST_INCOMPLETE: usize = 512;

/// One wave's stay at one barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierVisit {
    /// The position in [`Wave::executions`] of `s_barrier` or `s_barrier_wait`.
    pub execution: usize,
    /// When the wave arrived. From gfx12, when it signalled.
    pub arrival: Cycle,
    /// When the wave could go on.
    pub release: Cycle,
}

/// One traced wave of a workgroup.
#[derive(Clone, Debug)]
pub struct Member<T> {
    /// Where the wave ran.
    pub location: Location,
    /// When the wave was launched.
    pub begin: Cycle,
    /// When the wave retired.
    pub end: Cycle,
    /// Whether the wave's end is in the trace.
    pub is_finished: bool,
    /// The wave's barriers, in order. The nth of every member is the same release.
    pub barriers: Vec<BarrierVisit>,
    /// What the caller kept of the wave.
    pub data: T,
    /// Until the workgroup is complete, `barriers` then has every long immediate.
    lacks_code: bool,
}

/// How a workgroup's members were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// They were launched in a row, and the launch registers give their number.
    LaunchOrder,
    /// They left every barrier together.
    Releases,
    /// The wave met no barrier and the workgroup's size is unknown, so the wave stands alone.
    None,
}

/// The traced waves of one workgroup.
#[derive(Clone, Debug)]
pub struct Workgroup<T> {
    /// The kernel's entry.
    pub entry: Option<Pc>,
    /// At least one wave, in the order of launch.
    pub members: Vec<Member<T>>,
    /// The workgroup's waves, traced or not, if the launch registers say.
    pub size: Option<u32>,
    /// How the members were found.
    pub evidence: Evidence,
}

impl<T> Workgroup<T> {
    /// When the first member was launched.
    pub fn begin(&self) -> Cycle {
        self.members.iter().map(|member| member.begin).min().unwrap_or(0)
    }

    /// When the last member retired.
    pub fn end(&self) -> Cycle {
        self.members.iter().map(|member| member.end).max().unwrap_or(0)
    }

    /// Whether every member's end is in the trace.
    pub fn is_finished(&self) -> bool {
        self.members.iter().all(|member| member.is_finished)
    }

    /// Without code, a gfx9 barrier is an immediate that all members leave together.
    fn keep_common_releases(&mut self, spread: Cycle) {
        let releases = |member: &Member<T>| member.barriers.iter().map(|v| v.release).collect();
        let all: Vec<Vec<Cycle>> = self.members.iter().map(releases).collect();
        let is_among = |releases: &Vec<Cycle>, time: Cycle| {
            let next = releases.partition_point(|&release| release < time - spread);
            releases.get(next).is_some_and(|&release| release <= time + spread)
        };
        let is_common = |&time: &Cycle| all.len() > 1 && all.iter().all(|own| is_among(own, time));
        let common: Vec<Cycle> = all[0].iter().copied().filter(is_common).collect();
        for member in &mut self.members {
            let visits = std::mem::take(&mut member.barriers);
            let mut visits = &visits[..];
            for &time in &common {
                visits = &visits[visits.partition_point(|v| v.release < time - spread)..];
                member.barriers.extend(visits.first());
            }
        }
    }
}

/// What an instruction has to do with barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BarrierPart {
    Nothing,
    Signal,
    Wait,
    /// gfx10 and gfx11 report the time at a barrier as the gap after it.
    WaitInGap,
}

/// A workgroup that the launch order gave, until its last wave has ended.
#[derive(Debug)]
struct Launched<T> {
    workgroup: Workgroup<T>,
    not_started: u32,
    not_ended: u32,
}

/// Groups the waves of one shader engine. `T` is what the caller keeps of each wave.
#[derive(Debug)]
pub struct WorkgroupFinder<T> {
    target: &'static Target,
    /// By instruction index.
    parts: Vec<BarrierPart>,
    traced_cu: Option<u8>,
    /// The waves of a workgroup in each kernel's latest launch.
    sizes: BTreeMap<Option<Pc>, u32>,
    /// By serial number, which rises with the first wave's launch.
    launched: BTreeMap<u64, Launched<T>>,
    next_serial: u64,
    /// By CU and kernel, the workgroup that the next wave joins.
    starting: BTreeMap<(u8, Option<Pc>), u64>,
    /// The begin and the workgroup of the wave in each slot.
    running: HashMap<Location, (Cycle, u64)>,
    by_release: Vec<Workgroup<T>>,
}

impl<T> WorkgroupFinder<T> {
    /// Prepares for the waves of `program`.
    pub fn new(program: &Program) -> Self {
        let parts = program.instructions().iter().map(|instruction| {
            match (instruction.facts.class, instruction.facts.role) {
                (Class::Barrier, _) | (_, Role::BarrierWait) => BarrierPart::Wait,
                (_, Role::BarrierSignal) => BarrierPart::Signal,
                _ if instruction.mnemonic() == "s_barrier" => BarrierPart::WaitInGap,
                _ => BarrierPart::Nothing,
            }
        });
        Self {
            target: program.family().target(),
            parts: parts.collect(),
            traced_cu: None,
            sizes: BTreeMap::new(),
            launched: BTreeMap::new(),
            next_serial: 0,
            starting: BTreeMap::new(),
            running: HashMap::new(),
            by_release: Vec::new(),
        }
    }

    /// Takes the next batch, and returns the workgroups that it completes, by rising begin.
    /// `keep` is called once for each wave, in the order of [`Batch::waves`].
    pub fn add(&mut self, batch: &Batch, mut keep: impl FnMut(&Wave) -> T) -> Vec<Workgroup<T>> {
        self.traced_cu = self.traced_cu.or(batch.waves.first().map(|wave| wave.location().cu));
        let ended = self.follow_launches(batch);
        let mut complete = Vec::new();
        for wave in &batch.waves {
            let (location, begin) = (wave.location(), wave.begin());
            let member = Member {
                location,
                begin,
                end: wave.end(),
                is_finished: wave.is_finished(),
                barriers: self.barrier_visits(wave),
                data: keep(wave),
                lacks_code: wave.has_unmatched(),
            };
            let cut_off = || self.running.get(&location).filter(|r| r.0 == begin).map(|r| &r.1);
            let serial = ended.get(&(location, begin)).or_else(cut_off);
            match serial.and_then(|serial| self.launched.get_mut(serial)) {
                Some(launched) => launched.workgroup.members.push(member),
                None => complete.extend(self.join_by_release(wave.entry(), member)),
            }
        }

        let surplus = self.launched.len().saturating_sub(MOST_INCOMPLETE);
        let is_over = |(age, (_, launched)): &(usize, (&u64, &Launched<T>))| {
            launched.not_ended == 0 || *age < surplus
        };
        let over: Vec<u64> =
            self.launched.iter().enumerate().filter(is_over).map(|(_, (&s, _))| s).collect();
        complete.extend(over.iter().filter_map(|s| Some(self.launched.remove(s)?.workgroup)));

        // Every member began before the first release.
        let mut surplus = self.by_release.len().saturating_sub(MOST_INCOMPLETE);
        complete.extend(self.by_release.extract_if(.., |workgroup| {
            let is_surplus = surplus > 0;
            surplus = surplus.saturating_sub(1);
            is_surplus || workgroup.members[0].barriers[0].release < batch.horizon
        }));
        tidy(complete, self.target)
    }

    /// Returns the workgroups that were incomplete after the last batch.
    pub fn finish(mut self) -> Vec<Workgroup<T>> {
        let launched = std::mem::take(&mut self.launched).into_values();
        let rest = launched.map(|launched| launched.workgroup).chain(self.by_release.drain(..));
        tidy(rest.collect(), self.target)
    }

    /// Numbers the batch's launches. Returns the workgroups of the waves that ended in the batch.
    fn follow_launches(&mut self, batch: &Batch) -> HashMap<(Location, Cycle), u64> {
        let mut ended = HashMap::new();
        let mut launches = batch.records.launches.iter().peekable();
        let traced_cu = self.traced_cu;
        let is_traced = |row: &&Occupancy| traced_cu.is_none_or(|cu| cu == row.location.cu);
        for row in batch.records.occupancy.iter().filter(is_traced).map(Some).chain([None]) {
            let is_due = |time| row.is_none_or(|row| time <= row.time);
            while let Some(launch) = launches.next_if(|launch| is_due(launch.time)) {
                let threads = launch.workgroup_size.iter().fold(1, |n, &m| m.saturating_mul(n));
                match launch.wave_size.filter(|_| threads > 0) {
                    Some(wave_size) => self.sizes.insert(launch.entry, threads.div_ceil(wave_size)),
                    None => self.sizes.remove(&launch.entry),
                };
            }
            let Some(row) = row else { break };
            if let Some((begin, serial)) = self.running.remove(&row.location) {
                ended.insert((row.location, begin), serial);
                self.launched.entry(serial).and_modify(|launched| launched.not_ended -= 1);
            }
            if row.start {
                self.start(row);
            }
        }
        // Until a wave has shown which CU is traced, every CU is followed.
        if let Some(cu) = traced_cu {
            for (_, (_, serial)) in self.running.extract_if(|location, _| location.cu != cu) {
                self.launched.remove(&serial);
            }
        }
        ended
    }

    fn start(&mut self, &Occupancy { time, location, entry, .. }: &Occupancy) {
        let Some(&size) = self.sizes.get(&entry) else { return };
        let has_room = |serial: &u64| self.launched.get(serial).is_some_and(|l| l.not_started > 0);
        let serial = self.starting.get(&(location.cu, entry)).copied().filter(has_room);
        let serial = serial.unwrap_or(self.next_serial);
        self.next_serial = self.next_serial.max(serial + 1);
        self.starting.insert((location.cu, entry), serial);
        self.running.insert(location, (time, serial));
        let evidence = Evidence::LaunchOrder;
        let launched = self.launched.entry(serial).or_insert_with(|| Launched {
            workgroup: Workgroup { entry, members: Vec::new(), size: Some(size), evidence },
            not_started: size,
            not_ended: size,
        });
        launched.not_started -= 1;
    }

    /// Returns a workgroup of the one wave if the wave met no barrier.
    fn join_by_release(&mut self, entry: Option<Pc>, member: Member<T>) -> Option<Workgroup<T>> {
        let alone =
            |member, evidence| Workgroup { entry, members: vec![member], size: None, evidence };
        if member.barriers.is_empty() || member.lacks_code {
            return Some(alone(member, Evidence::None));
        }
        let spread = Cycle::from(self.target.release_spread);
        let belongs = |workgroup: &&mut Workgroup<T>| {
            let mut visits = workgroup.members[0].barriers.iter().zip(&member.barriers);
            workgroup.entry == entry && visits.all(|(a, b)| (a.release - b.release).abs() <= spread)
        };
        match self.by_release.iter_mut().find(belongs) {
            Some(workgroup) => workgroup.members.push(member),
            None => self.by_release.push(alone(member, Evidence::Releases)),
        }
        None
    }

    fn barrier_visits(&self, wave: &Wave) -> Vec<BarrierVisit> {
        let mut visits = Vec::new();
        let mut signalled = None;
        for (index, id) in wave.ids.iter().enumerate() {
            let part = id.map(|id| self.parts[id.index()]);
            if part == Some(BarrierPart::Nothing) {
                continue;
            }
            let Some(Execution { time, stall, duration, category, .. }) = wave.execution(index)
            else {
                break;
            };
            let (arrival, release) = match part {
                Some(BarrierPart::Signal) => {
                    signalled = Some(time + stall);
                    continue;
                }
                Some(BarrierPart::Wait) => (signalled.take().unwrap_or(time), time + duration),
                Some(BarrierPart::WaitInGap) => {
                    // An immediate is charged with the gap before it.
                    let resumed = wave.execution(index + 1).map(|next| match next.category {
                        Category::Immed => next.time + next.stall,
                        _ => next.time,
                    });
                    (time + stall, resumed.unwrap_or(time + duration))
                }
                None if category == Category::Immed
                    && self
                        .target
                        .shortest_barrier
                        .is_some_and(|least| duration >= least.into()) =>
                {
                    (time, time + duration)
                }
                _ => continue,
            };
            visits.push(BarrierVisit { execution: index, arrival, release });
        }
        visits
    }
}

fn tidy<T>(mut workgroups: Vec<Workgroup<T>>, target: &Target) -> Vec<Workgroup<T>> {
    workgroups.retain(|workgroup| !workgroup.members.is_empty());
    for workgroup in &mut workgroups {
        workgroup.members.order_by_key(|member| (member.begin, member.location));
        if workgroup.members.iter().any(|member| member.lacks_code) {
            workgroup.keep_common_releases(target.release_spread.into());
        }
    }
    workgroups.order_by_key(|workgroup| (workgroup.begin(), workgroup.members[0].location));
    workgroups
}
