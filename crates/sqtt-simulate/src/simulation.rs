//! Simulates the traced unit: its waves issue in order, and contend for its pipes and its memory.

use sqtt_decode::activity::Memory;
use sqtt_decode::cycle_classes::CycleClass;
use sqtt_decode::isa::Order;

use crate::code::{Code, Kind, Pipe};
use crate::costs::Cost;
use crate::memory::{Curve, InFlight, MemorySystem};
use crate::observed::Observed;
use crate::path::{Path, Queues, Step};
use crate::times::{SiteTimes, Times};

/// What is simulated.
pub(crate) struct Scenario<'a> {
    /// Gives the workgroups, and when and where their waves are launched.
    pub observed: &'a Observed,
    pub code: &'a Code,
    pub costs: &'a [Cost],
    /// For each observed wave.
    pub paths: &'a [&'a Path],
    pub queue_cycles: [f32; Pipe::COUNT],
    pub memory: &'a MemorySystem,
    pub scales: MemoryScales,
    /// How many workgroups run. The observed workgroups are repeated as needed.
    pub workgroups: usize,
    /// How many of them fit at once.
    pub resident: usize,
}

/// Factors on the times of the memories.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryScales {
    pub latency: f32,
    pub queueing: f32,
    pub lds: f32,
    pub scalar: f32,
}

impl MemoryScales {
    pub const NONE: Self = Self { latency: 1.0, queueing: 1.0, lds: 1.0, scalar: 1.0 };
}

/// What the inner loop needs of a site, and what it adds up there.
#[derive(Clone, Copy, Debug)]
struct Operation {
    kind: Kind,
    /// Whether it concerns only its SIMD.
    is_local: bool,
    pipe: u8,
    /// The queue within which a memory operation completes in order.
    queue: Option<u8>,
    cost: Cost,
    queue_cycles: f32,
    bytes: f32,
    times: SiteTimes,
}

impl Operation {
    /// Issues the operation, whose pipe accepted it at `time`. Returns when it leaves the pipe.
    #[inline(always)]
    fn issue(&mut self, pipe: &mut PipeState, wave: &mut Wave<'_>, time: f64) -> f64 {
        pipe.free = later(pipe.free, time) + f64::from(self.cost.occupancy);
        pipe.open = pipe.free - f64::from(self.queue_cycles);
        // The instruction's own stall adds to the stall that the pipe caused.
        let stall = f64::from(self.cost.stall);
        wave.pipes_done[usize::from(self.pipe)] = pipe.open + stall;
        self.finish(wave, time + (stall + f64::from(self.cost.hold)));
        pipe.free + stall
    }

    #[inline(always)]
    fn finish(&mut self, wave: &mut Wave<'_>, end: f64) {
        self.times.executions += 1;
        self.times.cycles += end - wave.now;
        (wave.now, wave.position) = (end, wave.position + 1);
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct PipeState {
    /// When the pipe will have done its work.
    free: f64,
    /// When it accepts more.
    open: f64,
}

/// The index in [`Unit::pipes`] of what needs no pipe, and so is always open.
const NO_PIPE: usize = 4 * Pipe::COUNT;
const FIRST_SHARED_PIPE: u32 = 4 * Pipe::Lds as u32;

#[derive(Debug)]
struct Wave<'a> {
    path: &'a Path,
    group: usize,
    simd: usize,
    position: usize,
    /// When the wave finished its last instruction.
    now: f64,
    /// When the wave's own work on each pipe will be done.
    pipes_done: [f64; Pipe::COUNT],
    /// When each memory operation is done, and the latest in each queue.
    done: Vec<f64>,
    queues_done: Vec<f64>,
    waits: usize,
    barriers: usize,
    priority: u8,
    is_at_barrier: bool,
}

/// A wave's bid for a pipe.
#[derive(Clone, Copy, Debug)]
struct Bid {
    earliest: f64,
    pipe: u32,
    wave: u32,
    priority: u8,
}

#[derive(Debug)]
struct Group {
    waves: std::ops::Range<usize>,
    /// The waves that have instructions left, and those that have not yet retired.
    running: usize,
    resident: usize,
    /// For each barrier, how many waves have arrived, and when the last did.
    arrivals: Vec<(usize, f64)>,
}

struct Unit<'a> {
    scenario: &'a Scenario<'a>,
    operations: Vec<Operation>,
    queues: usize,
    waves: Vec<Wave<'a>>,
    groups: Vec<Group>,
    /// For each SIMD, oldest wave first.
    bids: [Vec<Bid>; 4],
    pipes: [PipeState; NO_PIPE + 1],
    curve: Curve,
    /// When each SIMD last got a pipe of the CU. SIMDs take turns at those pipes.
    served: [f64; 4],
    in_flight: InFlight,
    resident: usize,
    last_launch: f64,
    /// Waves that a barrier has released.
    released: Vec<usize>,
    times: Times,
}

/// Runs the scenario. Returns nothing if waves are left at a barrier.
pub(crate) fn simulate(scenario: &Scenario<'_>) -> Option<Times> {
    let queues = Queues::of(scenario.code);
    let operations = scenario.code.sites.iter().zip(scenario.costs).map(|(site, &cost)| {
        let ordered = site.feed().filter(|feed| feed.order != Order::Unordered);
        let queue = ordered.map(|feed| queues.number(feed) as u8);
        let pipe = site.kind.pipe().map_or(0, |pipe| pipe as usize);
        Operation {
            kind: site.kind,
            is_local: matches!(site.kind, Kind::Compute(pipe) if !pipe.is_shared_by_simds()),
            pipe: pipe as u8,
            queue,
            cost,
            queue_cycles: scenario.queue_cycles[pipe],
            bytes: site.bytes,
            times: SiteTimes::default(),
        }
    });
    let mut unit = Unit {
        scenario,
        operations: operations.collect(),
        queues: queues.0.len(),
        waves: Vec::new(),
        groups: Vec::new(),
        bids: Default::default(),
        pipes: [PipeState::default(); NO_PIPE + 1],
        curve: scenario.memory.curve.scaled(scenario.scales.latency, scenario.scales.queueing),
        served: [0.0; 4],
        in_flight: InFlight::new(scenario.memory.answers_in_order),
        resident: 0,
        last_launch: 0.0,
        released: Vec::new(),
        times: Times::new(0),
    };
    unit.launch(0.0);
    unit.run();
    let mut times = unit.times;
    times.sites = unit.operations.iter().map(|operation| operation.times).collect();
    for Operation { kind, cost, times: own, .. } in unit.operations {
        let [idle, issuing] =
            [cost.gap, cost.hold].map(|each| f64::from(each) * f64::from(own.executions));
        times.add_class(CycleClass::Idle, idle);
        if let Some([stall, issue]) = kind.pipe().map(Pipe::classes) {
            times.add_class(stall, (own.cycles - idle - issuing).max(0.0));
            times.add_class(issue, issuing);
        }
    }
    (unit.resident == 0).then_some(times)
}

impl<'a> Unit<'a> {
    fn run(&mut self) {
        let mut winners: [(f64, usize); 4] = std::array::from_fn(|simd| self.winner(simd));
        loop {
            let mut simd = 0;
            for other in 1..4 {
                let (time, best) = (winners[other].0, winners[simd].0);
                if time < best || (time == best && self.served[other] < self.served[simd]) {
                    simd = other;
                }
            }
            let (mut time, mut index) = winners[simd];
            if time == f64::INFINITY {
                return;
            }
            loop {
                if self.grant(simd, index, time) {
                    winners = std::array::from_fn(|simd| self.winner(simd));
                    break;
                }
                winners[simd] = self.winner(simd);
                (time, index) = winners[simd];
                // While a lone workgroup's wave uses only its SIMD, no other SIMD can affect it.
                let is_local = |bid: &Bid| bid.pipe < FIRST_SHARED_PIPE;
                if self.scenario.resident > 1 || !self.bids[simd].get(index).is_some_and(is_local) {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    fn time_of(&self, bid: &Bid) -> f64 {
        later(bid.earliest, self.pipes[bid.pipe as usize].open)
    }

    /// The earliest bid of a SIMD. Among equals, the highest priority wins, and then the oldest.
    #[inline(always)]
    fn winner(&self, simd: usize) -> (f64, usize) {
        let (mut best, mut winner, mut priority) = (f64::INFINITY, 0, 0);
        for (index, bid) in self.bids[simd].iter().enumerate() {
            let time = self.time_of(bid);
            if time < best || (time == best && bid.priority > priority) {
                (best, winner, priority) = (time, index, bid.priority);
            }
        }
        (best, winner)
    }

    /// Issues a wave's instruction, or retires the wave. Returns whether other SIMDs are affected.
    #[inline(always)]
    fn grant(&mut self, simd: usize, index: usize, time: f64) -> bool {
        let Bid { pipe, wave: number, .. } = self.bids[simd][index];
        let (instance, number) = (pipe as usize, number as usize);
        if instance == NO_PIPE {
            self.bids[simd].remove(index);
            self.retire(number, time);
            return true;
        }
        let wave = &mut self.waves[number];
        let step = wave.path.steps[wave.position];
        let operation = &mut self.operations[step.site as usize];
        let sent = operation.issue(&mut self.pipes[instance], wave, time);
        if let Kind::Access(_, memory) = operation.kind {
            self.access(number, step, memory, [time, sent]);
        }
        if pipe >= FIRST_SHARED_PIPE {
            self.served[simd] = time;
        }

        // A lone workgroup's wave has its SIMD to itself until another of the SIMD's waves bids.
        let mut alone_until = 0.0;
        if self.scenario.resident == 1 {
            let others = self.bids[simd].iter().filter(|bid| bid.wave as usize != number);
            alone_until = others.map(|bid| self.time_of(bid)).fold(f64::INFINITY, earlier);
        }
        self.bids[simd][index] = self.advance(number, alone_until);
        let releases = !self.released.is_empty();
        if releases {
            self.resume();
        }
        releases || pipe >= FIRST_SHARED_PIPE
    }

    /// Finds when a memory operation is done, from when it entered and when it left its pipe.
    #[inline(always)]
    fn access(&mut self, number: usize, step: Step, memory: Memory, [entered, sent]: [f64; 2]) {
        let Scenario { memory: system, scales, .. } = self.scenario;
        let Operation { bytes, queue, cost, .. } = self.operations[step.site as usize];
        let factor = system.factors[step.measured as usize];
        let mut done = match memory {
            Memory::Vector => {
                self.in_flight.advance_to(entered);
                let usual = self.curve.cycles(self.in_flight.load(bytes));
                let done = self.in_flight.add(sent + f64::from(factor * usual), bytes);
                let pipe = &mut self.pipes[4 * Pipe::Vmem as usize];
                while self.in_flight.bytes > system.capacity
                    && let Some(room) = self.in_flight.complete_first()
                {
                    pipe.open = later(pipe.open, room);
                }
                done
            }
            Memory::Lds => sent + f64::from(factor * scales.lds),
            _ => entered + f64::from(cost.stall + factor * scales.scalar),
        };
        let wave = &mut self.waves[number];
        if let Some(latest) = queue.map(|queue| &mut wave.queues_done[usize::from(queue)]) {
            done = later(done, *latest);
            *latest = done;
        }
        wave.done.push(done);
    }

    /// Takes a wave through the instructions that need no pipe, and through those of its SIMD that
    /// it can issue before `alone_until`. Returns its next bid.
    #[inline(always)]
    fn advance(&mut self, number: usize, mut alone_until: f64) -> Bid {
        loop {
            let wave = &mut self.waves[number];
            let (earliest, priority) = (wave.now, wave.priority);
            let mut bid = Bid { earliest, pipe: NO_PIPE as u32, wave: number as u32, priority };
            let Some(step) = wave.path.steps.get(wave.position) else {
                self.leave_barriers(number);
                return bid;
            };
            let operation = &mut self.operations[step.site as usize];
            let (kind, cost) = (operation.kind, operation.cost);
            let (start, hold) = (wave.now + f64::from(cost.gap), f64::from(cost.hold));
            let (class, end) = match kind {
                Kind::Compute(pipe) | Kind::Access(pipe, _) => {
                    let simd = if pipe.is_shared_by_simds() { 0 } else { wave.simd };
                    bid.pipe = (4 * pipe as usize + simd) as u32;
                    bid.earliest = later(start, wave.pipes_done[pipe as usize]);
                    let state = &mut self.pipes[bid.pipe as usize];
                    let time = later(bid.earliest, state.open);
                    if time >= alone_until || !operation.is_local {
                        return bid;
                    }
                    operation.issue(state, wave, time);
                    continue;
                }
                Kind::Wait(_) | Kind::End => {
                    let Path { retirements, retired, .. } = wave.path;
                    let first =
                        wave.waits.checked_sub(1).map_or(0, |before| retirements[before].end);
                    let own = retirements[wave.waits];
                    wave.waits += 1;
                    let retired = &retired[first as usize..own.end as usize];
                    let done = retired.iter().map(|&access| wave.done[access as usize]);
                    (own.class, done.fold(start + hold, later))
                }
                Kind::Barrier | Kind::BarrierSignal | Kind::BarrierWait => {
                    alone_until = 0.0;
                    match self.meet_barrier(number, kind, start + f64::from(cost.stall)) {
                        Some(release) => (CycleClass::Barrier, release + hold),
                        None => return Bid { earliest: f64::INFINITY, ..bid },
                    }
                }
                Kind::Priority(priority) => {
                    wave.priority = priority;
                    (CycleClass::Nop, start + hold)
                }
                Kind::Nop | Kind::Silent => (CycleClass::Nop, start + hold),
            };
            let wave = &mut self.waves[number];
            self.times.add_class(class, end - start);
            self.operations[step.site as usize].finish(wave, end);
        }
    }

    /// Returns when the wave may go on, if that is known yet.
    fn meet_barrier(&mut self, number: usize, kind: Kind, arrival: f64) -> Option<f64> {
        let wave = &mut self.waves[number];
        let group = &mut self.groups[wave.group];
        let is_arriving = kind != Kind::BarrierWait && !wave.is_at_barrier;
        if is_arriving {
            group.arrivals.resize(group.arrivals.len().max(wave.barriers + 1), (0, 0.0));
            let (count, last) = &mut group.arrivals[wave.barriers];
            (*count, *last) = (*count + 1, later(*last, arrival));
            wave.barriers += 1;
        }
        let (count, last) =
            wave.barriers.checked_sub(1).map_or((usize::MAX, 0.0), |n| group.arrivals[n]);
        let is_complete = count >= group.running;
        wave.is_at_barrier = !is_complete && kind != Kind::BarrierSignal;
        let release = match kind {
            Kind::BarrierSignal => Some(arrival),
            _ => is_complete.then_some(later(arrival, last)),
        };
        if is_complete && is_arriving {
            self.release(self.waves[number].group);
        }
        release
    }

    /// A wave with no instructions left no longer counts at its workgroup's barriers.
    fn leave_barriers(&mut self, number: usize) {
        let wave = &self.waves[number];
        let group = &mut self.groups[wave.group];
        group.running -= 1;
        for (count, _) in &mut group.arrivals[..wave.barriers] {
            *count -= 1;
        }
        group.arrivals.resize(group.arrivals.len().max(wave.barriers + 1), (0, 0.0));
        let last = &mut group.arrivals[wave.barriers].1;
        *last = later(*last, wave.now);
        self.release(wave.group);
    }

    fn release(&mut self, group: usize) {
        let waves = self.groups[group].waves.clone();
        self.released.extend(waves.filter(|&number| self.waves[number].is_at_barrier));
    }

    fn resume(&mut self) {
        while let Some(number) = self.released.pop() {
            if self.waves[number].is_at_barrier {
                self.bid_anew(number);
            }
        }
    }

    fn bid_anew(&mut self, number: usize) {
        let bid = self.advance(number, 0.0);
        let bids = &mut self.bids[self.waves[number].simd];
        let index = bids.partition_point(|other| other.wave < bid.wave);
        bids[index] = bid;
    }

    fn retire(&mut self, number: usize, time: f64) {
        let wave = &mut self.waves[number];
        wave.done = Vec::new();
        self.times.makespan = time;
        let group = &mut self.groups[wave.group];
        group.resident -= 1;
        if group.resident == 0 {
            self.resident -= 1;
            self.launch(time);
        }
    }

    /// Launches the workgroups that have room from `time` on.
    fn launch(&mut self, time: f64) {
        let Scenario { observed, workgroups, resident, .. } = *self.scenario;
        while self.groups.len() < workgroups {
            let group = &observed.groups[self.groups.len() % observed.groups.len()];
            let is_resized = (workgroups, resident) != (observed.groups.len(), observed.resident);
            if self.resident >= if group.opens_launch && !is_resized { 1 } else { resident } {
                return;
            }
            self.resident += 1;
            self.last_launch = later(self.last_launch, time) + group.delay;
            let (count, first) = (group.waves.len(), self.waves.len());
            let waves = first..first + count;
            let arrivals = Vec::new();
            self.groups.push(Group { waves, running: count, resident: count, arrivals });
            for number in group.waves.clone() {
                let offset = observed.waves[number].begin - observed.waves[group.waves.start].begin;
                self.add_wave(number, self.last_launch + offset);
            }
            (first..first + count).for_each(|number| self.bid_anew(number));
            self.resume();
        }
    }

    fn add_wave(&mut self, observed: usize, begin: f64) {
        let Scenario { observed: sample, paths, .. } = self.scenario;
        let (path, measured) = (paths[observed], &sample.waves[observed]);
        let own = usize::from(measured.simd);
        let traced = (0..4).filter(|&simd| sample.traced_simds[simd]);
        let simd = traced.min_by_key(|&simd| (self.bids[simd].len(), simd != own)).unwrap_or(own);
        let launch = f64::from(measured.executions[0].start);
        self.times.waves += 1;
        self.times.add_class(CycleClass::Launch, launch);
        let wave = self.waves.len() as u32;
        self.bids[simd].push(Bid {
            earliest: f64::INFINITY,
            pipe: NO_PIPE as u32,
            wave,
            priority: 0,
        });
        self.waves.push(Wave {
            path,
            group: self.groups.len() - 1,
            simd,
            position: 0,
            now: begin + launch,
            pipes_done: [0.0; Pipe::COUNT],
            done: Vec::with_capacity(path.accesses.len()),
            queues_done: vec![0.0; self.queues],
            waits: 0,
            barriers: 0,
            priority: 0,
            is_at_barrier: false,
        });
    }
}

/// [`f64::max`] without its care for NaN, which no time is.
#[inline(always)]
fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn earlier(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
