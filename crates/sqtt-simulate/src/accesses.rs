//! What the sample shows about the time of each memory operation.
//!
//! A trace has no record of an operation's end. A wait that blocked gives that end, and so does a
//! stall for lack of room in the vector cache. Any other wait or issue gives only a bound.

use sqtt_decode::activity::Memory;
use sqtt_decode::isa::Operation;

use crate::code::{Kind, Pipe};
use crate::costs::Costs;
use crate::hardware::Hardware;
use crate::memory::InFlight;
use crate::observed::Observed;
use crate::pipes::{Issue, Issues, PipeReplay};
use crate::statistics::quantile;

/// A wait for LDS and for slower memory is put down to LDS if that took no longer than this.
const LONGEST_LDS_LATENCY: f64 = 256.0;
/// Every CU's vector cache holds this many bytes, so with fewer no stall is for lack of room.
const LEAST_CAPACITY: f32 = 16_384.0;
/// Stalls that take less of the sample's time say too little about the capacity.
const LEAST_STALLED: f64 = 0.02;

/// Where more operations overtake, the memory is taken not to keep the order between waves.
const MOST_OVERTAKING: f64 = 0.1;

/// What the trace says about one memory operation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub memory: Memory,
    pub is_store: bool,
    pub site: u32,
    pub bytes: f32,
    pub issue: f64,
    /// When the operation left its pipe.
    pub sent: f64,
    /// The end of the wait that retired the operation.
    done_by: f64,
    /// The operation whose completion ended that wait, if the wait blocked on this memory.
    pub witness: Option<u32>,
    /// For how long the instruction was stalled while its pipe had nothing to do.
    held_up: f32,
    /// The bytes before it that no wait had shown to be done at its issue.
    outstanding: f32,
}

impl Access {
    /// The most cycles that the operation can have taken. With itself as witness, it took so many.
    pub fn longest(&self) -> f32 {
        (self.done_by - self.sent).clamp(1.0, 1e30) as f32
    }
}

/// The memory operations of a sample, by [`Step::measured`](crate::path::Step::measured).
pub(crate) struct Accesses {
    pub all: Vec<Access>,
    /// The vector memory operations in the order of their issue.
    pub vector: Vec<u32>,
    /// The bytes in flight at which vector memory instructions stalled, if they did.
    pub capacity: Option<f32>,
    pub answers_in_order: bool,
    pub hardware: Hardware,
}

impl Accesses {
    /// Reads the waits. A wait that did not block shows its own cost, which goes to `costs`.
    pub fn new(
        observed: &Observed,
        issues: &Issues,
        costs: &mut Costs,
        hardware: Hardware,
    ) -> Self {
        let sites = &observed.code.sites;
        let are_stores: Vec<bool> = sites.iter().map(|site| site.does(Operation::Store)).collect();
        let mut all = Vec::with_capacity(observed.accesses);
        for wave in &observed.waves {
            all.extend(wave.path.accesses.iter().map(|&position| {
                let (site, issue) =
                    (wave.path.steps[position as usize].site, wave.issue(position as usize));
                let memory = match sites[site as usize].kind {
                    Kind::Access(_, memory) => memory,
                    _ => Memory::Other,
                };
                let bytes = sites[site as usize].bytes;
                Access {
                    memory,
                    is_store: are_stores[site as usize],
                    site,
                    bytes,
                    issue,
                    sent: issue,
                    done_by: f64::MAX,
                    witness: None,
                    held_up: 0.0,
                    outstanding: 0.0,
                }
            }));
        }
        let mut accesses =
            Self { all, vector: Vec::new(), capacity: None, answers_in_order: true, hardware };
        for pipe in [Pipe::Lds, Pipe::Vmem] {
            let mut replay = PipeReplay::default();
            for issue in issues.on(pipe).flatten() {
                let site = &sites[issue.site as usize];
                let queue_cycles = costs.queue_cycles[pipe as usize].into();
                let held_up = (issue.time - issue.start().max(replay.free - queue_cycles)) as f32;
                replay.issue(issue.time, issue.occupancy, queue_cycles);
                if let Kind::Access(_, memory) = site.kind {
                    let number = measured(observed, issue);
                    let access = &mut accesses.all[number as usize];
                    (access.sent, access.held_up) = (replay.free, held_up);
                    accesses.vector.extend((memory == Memory::Vector).then_some(number));
                }
            }
        }
        for wave in &observed.waves {
            let mut numbers = Vec::new();
            for (position, _, retired) in wave.path.waits(&observed.code) {
                numbers.clear();
                numbers.extend(retired.iter().map(|&access| wave.path.access(access).measured));
                let (start, end) = (wave.start(position), wave.finish(position));
                if !accesses.read_wait(&numbers, start, end) {
                    costs.add_hold(wave.path.steps[position].site, end - start);
                }
            }
        }
        accesses.answers_in_order = accesses.overtaking() <= MOST_OVERTAKING;
        accesses.pass_bounds_back();
        accesses.capacity = accesses.find_capacity(observed);
        if let Some(capacity) = accesses.capacity {
            accesses.read_stalls(capacity);
            accesses.pass_bounds_back();
        }
        accesses
    }

    /// The part of the operations with exact times that ended clearly before the one before did.
    fn overtaking(&self) -> f64 {
        let exact = self.vector.iter().filter(|&&number| self.is_exact(number));
        let ends: Vec<f64> = exact.map(|&number| self.all[number as usize].done_by).collect();
        let overtakes = |ends: &&[f64]| self.is_long((ends[0] - ends[1]) as f32);
        ends.windows(2).filter(overtakes).count() as f64 / ends.len().max(1) as f64
    }

    /// If the vector cache answers in order, an operation is done when any later operation is.
    fn pass_bounds_back(&mut self) {
        if !self.answers_in_order {
            return;
        }
        for pair in self.vector.windows(2).rev() {
            let later = self.all[pair[1] as usize];
            let is_exact = self.is_exact(pair[0]);
            let access = &mut self.all[pair[0] as usize];
            if later.done_by < access.done_by && !is_exact {
                (access.done_by, access.witness) = (later.done_by, later.witness);
            }
        }
    }

    fn is_long(&self, stall: f32) -> bool {
        stall > 8.0 * self.hardware.issue_cycles
    }

    /// The capacity is at most what may have been in flight at a long stall, and at least what was
    /// surely in flight at any time.
    fn find_capacity(&mut self, observed: &Observed) -> Option<f32> {
        let (mut in_flight, mut at_stalls, mut stalled) = (InFlight::new(false), Vec::new(), 0.0);
        for &number in &self.vector {
            let access = &mut self.all[number as usize];
            in_flight.advance_to(access.issue);
            access.outstanding = in_flight.bytes;
            in_flight.add(access.done_by, access.bytes);
        }
        let least = LEAST_CAPACITY / self.hardware.traffic_factor;
        for access in self.vector.iter().map(|&number| &self.all[number as usize]) {
            if self.is_long(access.held_up) && access.outstanding >= least {
                at_stalls.push(access.outstanding);
                stalled += f64::from(access.held_up);
            }
        }
        let makespan = observed.waves.iter().map(|wave| wave.end()).fold(0.0, f64::max);
        let sums = self.byte_sums();
        let exact = (0..self.vector.len()).filter(|&index| self.is_exact(self.vector[index]));
        let behind = exact.map(|index| {
            let done = self.all[self.vector[index] as usize].done_by;
            let issued =
                self.vector.partition_point(|&number| self.all[number as usize].issue < done);
            (sums[issued.saturating_sub(1).max(index)] - sums[index]) as f32
        });
        let surely = quantile(&mut behind.collect::<Vec<_>>(), 0.95).unwrap_or(0.0);
        let at_most =
            quantile(&mut at_stalls, 0.25).filter(|_| stalled > LEAST_STALLED * makespan)?;
        Some(surely.max(at_most - 1.0))
    }

    /// The bytes of the vector memory operations before each, and then of all.
    fn byte_sums(&self) -> Vec<f64> {
        let bytes = self.vector.iter().map(|&number| f64::from(self.all[number as usize].bytes));
        std::iter::once(0.0)
            .chain(bytes)
            .scan(0.0, |sum, bytes| {
                *sum += bytes;
                Some(*sum)
            })
            .collect()
    }

    /// An issue shows that the operation `capacity` bytes before was done, and a stall shows when.
    fn read_stalls(&mut self, capacity: f32) {
        let sums = self.byte_sums();
        for (index, &number) in self.vector.iter().enumerate() {
            let Access { issue, held_up, .. } = self.all[number as usize];
            let gone = sums[..index].partition_point(|&sum| sums[index] - sum > capacity.into());
            let Some(older) = gone.checked_sub(1).map(|older| self.vector[older]) else { continue };
            let (witness, is_exact) =
                (self.is_long(held_up).then_some(older), self.is_exact(older));
            let access = &mut self.all[older as usize];
            if issue < access.done_by && !is_exact {
                (access.done_by, access.witness) = (issue, witness);
            }
        }
    }

    /// Returns whether the wait blocked on the operations that it retired.
    fn read_wait(&mut self, retired: &[u32], start: f64, end: f64) -> bool {
        let last_of = |memory| {
            retired.iter().copied().filter(|&n| self.all[n as usize].memory == memory).max()
        };
        let age = |number: u32| end - self.all[number as usize].issue;
        let recent_lds = last_of(Memory::Lds).filter(|&lds| age(lds) <= LONGEST_LDS_LATENCY);
        let witness = [recent_lds, last_of(Memory::Vector), last_of(Memory::Scalar)]
            .into_iter()
            .flatten()
            .next()
            .or(last_of(Memory::Lds))
            // A wait also absorbs the gap before it, which says nothing about an old operation.
            .filter(|_| end - start > f64::from(self.hardware.issue_cycles) + 4.0)
            .filter(|&witness| end - start >= age(witness) / 32.0);
        let memory = witness.map(|witness| self.all[witness as usize].memory);
        for &number in retired {
            let access = &mut self.all[number as usize];
            if end < access.done_by {
                access.done_by = end;
                access.witness = witness.filter(|_| memory == Some(access.memory));
            }
        }
        witness.is_some()
    }

    pub fn is_exact(&self, number: u32) -> bool {
        self.all[number as usize].witness == Some(number)
    }

    /// Whether a stall may have been for lack of room, which the simulator will cause again.
    pub fn explains(&self, observed: &Observed, issue: &Issue, stall: f64) -> bool {
        let is_vector = matches!(
            observed.code.sites[issue.site as usize].kind,
            Kind::Access(_, Memory::Vector)
        );
        let is_full =
            |capacity| self.all[measured(observed, issue) as usize].outstanding > capacity;
        is_vector && self.is_long(stall as f32) && self.capacity.is_some_and(is_full)
    }
}

fn measured(observed: &Observed, issue: &Issue) -> u32 {
    observed.waves[issue.wave as usize].path.steps[issue.position as usize].measured
}
