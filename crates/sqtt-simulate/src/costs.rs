//! What each instruction costs by itself, measured in the sample.
//!
//! The trace shows when every instruction was issued. Replaying those times through the pipes
//! tells how much of each stall other instructions caused, which the simulator will cause again.
//! The rest, such as a dependence or a bank conflict, is the instruction's own cost.

use std::collections::HashMap;

use sqtt_decode::isa::{Access, Operation, Space};

use crate::code::{Code, Kind, Pipe, Site};
use crate::edit::parse_number;
use crate::hardware::Hardware;
use crate::observed::Observed;
use crate::pipes::{Issue, Issues, PipeReplay, queue_cycles};

/// The mean costs of one instruction, in cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    /// Before the first attempt to issue it: fetching it, or on RDNA a dependence.
    pub gap: f32,
    /// The stall that no busy pipe explains. For a barrier, the time to arrive.
    pub stall: f32,
    /// From its issue until the wave goes on. For a barrier, from the last wave's arrival.
    pub hold: f32,
    /// For how long it keeps other instructions from its pipe.
    pub occupancy: f32,
}

/// The sums behind a [`Cost`]. Each has its own count, since not every execution shows each.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    gap: Mean,
    stall: Mean,
    hold: Mean,
    occupancy: Mean,
}

#[derive(Clone, Copy, Debug, Default)]
struct Mean {
    sum: f64,
    count: u32,
}

impl Mean {
    fn add(&mut self, value: f64) {
        (self.sum, self.count) = (self.sum + value, self.count + 1);
    }

    fn merge(&mut self, other: Self) {
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
    }

    fn get(self) -> Option<f32> {
        (self.count > 0).then(|| (self.sum / f64::from(self.count)) as f32)
    }
}

/// The measured costs of a kernel's instructions.
#[derive(Clone, Debug)]
pub(crate) struct Costs {
    sums: Vec<Sums>,
    /// How many cycles of work each pipe accepts ahead.
    pub queue_cycles: [f32; Pipe::COUNT],
    issue_cycles: f32,
}

impl Costs {
    /// Measures what the pipes show. [`Self::measure_stalls`] and [`Self::add_hold`] add the rest.
    pub fn new(observed: &Observed, issues: &Issues, hardware: &Hardware) -> Self {
        let sites = &observed.code.sites;
        let mut costs = Self {
            sums: vec![Sums::default(); sites.len()],
            queue_cycles: [0.0; Pipe::COUNT],
            issue_cycles: hardware.issue_cycles,
        };
        costs.measure_waves(observed);
        costs.measure_barriers(observed);
        for (pipe, issues) in &issues.0 {
            for issue in issues {
                costs.sums[issue.site as usize].occupancy.add(issue.occupancy.into());
            }
            let deepest = &mut costs.queue_cycles[*pipe as usize];
            *deepest = deepest.max(queue_cycles(sites, issues));
        }
        costs
    }

    fn measure_waves(&mut self, observed: &Observed) {
        for wave in &observed.waves {
            for (position, (step, execution)) in
                wave.path.steps.iter().zip(&wave.executions).enumerate()
            {
                let sums = &mut self.sums[step.site as usize];
                sums.gap.add(wave.gap(position));
                match observed.code.sites[step.site as usize].kind {
                    Kind::Compute(_) | Kind::Access(..) => {
                        sums.hold.add((execution.busy - execution.stall).into());
                    }
                    Kind::BarrierSignal => {
                        sums.stall.add(execution.stall.into());
                        sums.hold.add((execution.busy - execution.stall).into());
                    }
                    Kind::Barrier => sums.stall.add(execution.stall.into()),
                    Kind::Nop | Kind::Priority(_) => sums.hold.add(execution.busy.into()),
                    Kind::Wait(_) | Kind::End | Kind::BarrierWait | Kind::Silent => {}
                }
            }
        }
    }

    fn measure_barriers(&mut self, observed: &Observed) {
        for group in &observed.groups {
            let waves = &observed.waves[group.waves.clone()];
            let positions = |wave: usize, kinds: [Kind; 2]| {
                let steps = waves[wave].path.steps.iter().enumerate();
                let is_of_kind =
                    move |site: u32| kinds.contains(&observed.code.sites[site as usize].kind);
                steps.filter(move |(_, step)| is_of_kind(step.site)).map(|(position, _)| position)
            };
            let mut last_arrivals: Vec<f64> = Vec::new();
            for (number, wave) in waves.iter().enumerate() {
                for (nth, at) in positions(number, [Kind::Barrier, Kind::BarrierSignal]).enumerate()
                {
                    last_arrivals.resize(last_arrivals.len().max(nth + 1), 0.0);
                    last_arrivals[nth] = last_arrivals[nth].max(wave.issue(at));
                }
            }
            for (number, wave) in waves.iter().enumerate() {
                let waits = positions(number, [Kind::Barrier, Kind::BarrierWait]);
                for (at, last_arrival) in waits.zip(&last_arrivals) {
                    let hold = wave.finish(at) - last_arrival.max(wave.issue(at));
                    self.add_hold(wave.path.steps[at].site, hold.max(0.0));
                }
            }
        }
    }

    /// Adds an execution of a wait or a barrier that nothing else held up.
    pub fn add_hold(&mut self, site: u32, cycles: f64) {
        self.sums[site as usize].hold.add(cycles);
    }

    /// Measures the stalls that no pipe explains, leaving out those that `is_explained` names.
    pub fn measure_stalls(&mut self, issues: &Issues, is_explained: impl Fn(&Issue, f64) -> bool) {
        for (pipe, issues) in &issues.0 {
            let queue_cycles = f64::from(self.queue_cycles[*pipe as usize]);
            let mut replay = PipeReplay::default();
            // For each issue so far: its time, when the pipe opened again, and for how long the
            // pipe had been open before.
            let mut earlier: Vec<[f64; 3]> = vec![[0.0; 3]];
            let open_before =
                |[_, opens, open]: [f64; 3], time: f64| open + (time - opens).max(0.0);
            for issue in issues {
                let start = issue.start();
                let open = open_before(earlier[earlier.len() - 1], issue.time);
                let at_start = earlier.iter().rev().find(|earlier| earlier[0] <= start);
                let stall = open - at_start.map_or(0.0, |&earlier| open_before(earlier, start));
                let sums = &mut self.sums[issue.site as usize];
                if !is_explained(issue, stall) {
                    sums.stall.add(stall);
                }
                replay.issue(issue.time, issue.occupancy, queue_cycles);
                earlier.push([issue.time, issue.time.max(replay.free - queue_cycles), open]);
            }
        }
    }

    /// The costs of the measured code.
    pub fn of_measured(&self, code: &Code) -> Vec<Cost> {
        let sites = code.sites.iter().zip(&self.sums);
        sites.map(|(site, sums)| self.cost(site, sums)).collect()
    }

    /// Gives the cost of an instruction of other code: that of its counterpart in the measured
    /// code, or else the mean of its opcode in loops, or else what the target's tables say.
    pub fn for_other_code<'a>(&'a self, code: &'a Code) -> impl Fn(&Site, Option<usize>) -> Cost {
        let mut by_opcode: HashMap<&str, Sums> = HashMap::new();
        for (site, sums) in code.sites.iter().zip(&self.sums) {
            let all = by_opcode.entry(site.opcode()).or_default();
            all.occupancy.merge(sums.occupancy);
            // Outside loops, misses of the instruction cache outweigh an instruction's own costs.
            if site.innermost_loop.is_some() {
                all.gap.merge(sums.gap);
                all.stall.merge(sums.stall);
            }
            if site.innermost_loop.is_some() || site.kind.pipe().is_some() {
                all.hold.merge(sums.hold);
            }
        }
        move |site, counterpart| {
            let measured = counterpart.map(|old| &self.sums[old]).filter(|sums| sums.gap.count > 0);
            let of_opcode = by_opcode.get(site.opcode()).filter(|_| self.pause(site).is_none());
            self.cost(site, measured.or(of_opcode).unwrap_or(&Sums::default()))
        }
    }

    fn cost(&self, site: &Site, sums: &Sums) -> Cost {
        let occupancy = site.nominal_cycles.or(sums.occupancy.get());
        Cost {
            gap: sums.gap.get().unwrap_or(0.0),
            stall: sums.stall.get().unwrap_or(0.0),
            hold: sums.hold.get().or_else(|| self.pause(site)).unwrap_or_else(|| self.turns(site)),
            occupancy: occupancy.unwrap_or(self.issue_cycles),
        }
    }

    /// An LDS instruction takes a turn for its address, and a turn for each dword that it sends.
    fn turns(&self, site: &Site) -> f32 {
        let sends =
            |access: &Access| access.space == Space::Lds && access.operation != Operation::Load;
        let dwords = Access::from_text(&site.text)
            .filter(sends)
            .map_or(0, |access| access.bytes.div_ceil(4));
        self.issue_cycles * (1 + dwords) as f32
    }

    /// The cycles that an `s_nop` or an `s_sleep` asks for.
    fn pause(&self, site: &Site) -> Option<f32> {
        let count = parse_number(site.text.split_whitespace().nth(1)?)? as f32;
        match site.opcode() {
            "s_nop" => Some((count + 1.0) * self.issue_cycles),
            "s_sleep" => Some(count * 64.0),
            _ => None,
        }
    }
}
