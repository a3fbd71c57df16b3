//! The sample in the model's terms: what each wave executed, and when.

use std::collections::BTreeSet;

use sqtt_decode::activity::Memory;
use sqtt_decode::code::{InstructionId, Program};
use sqtt_decode::cycle_classes::CycleClass;
use sqtt_decode::lean::Order;
use sqtt_decode::workgroups::{Member, Workgroup};

use crate::code::{Code, Kind};
use crate::hardware::Hardware;
use crate::listing::Listing;
use crate::path::{Path, Queues, Rule, Step};
use crate::sample::{Executed, Kept, Sample};
use crate::times::Times;

/// One sampled wave.
#[derive(Clone, Debug)]
pub(crate) struct ObservedWave {
    pub simd: u8,
    /// The launch, on a clock on which the stretches follow each other.
    pub begin: f64,
    /// Parallel to the steps of `path`. A barrier's stall ends at the wave's arrival.
    pub executions: Vec<Executed>,
    pub path: Path,
    /// The cycles that the wave went on for after the sample's cutoff.
    pub unsampled: f64,
    pub is_whole: bool,
}

impl ObservedWave {
    pub fn start(&self, position: usize) -> f64 {
        self.begin + f64::from(self.executions[position].start)
    }

    pub fn issue(&self, position: usize) -> f64 {
        self.start(position) + f64::from(self.executions[position].stall)
    }

    pub fn finish(&self, position: usize) -> f64 {
        self.start(position) + f64::from(self.executions[position].busy)
    }

    pub fn end(&self) -> f64 {
        self.finish(self.executions.len() - 1)
    }

    /// The cycles between an execution and the execution before it.
    pub fn gap(&self, position: usize) -> f64 {
        position.checked_sub(1).map_or(0.0, |before| self.start(position) - self.finish(before))
    }
}

/// One sampled workgroup.
#[derive(Clone, Debug)]
pub(crate) struct ObservedGroup {
    /// Its part of [`Observed::waves`].
    pub waves: std::ops::Range<usize>,
    /// Whether it opens a stretch or a launch, and so starts on an empty unit.
    pub opens_launch: bool,
    /// How long after the workgroup could have been launched it was.
    pub delay: f64,
}

/// One kernel's sample.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub code: Code,
    pub waves: Vec<ObservedWave>,
    pub groups: Vec<ObservedGroup>,
    /// The most workgroups that were resident at once.
    pub resident: usize,
    /// How many memory operations the waves issued.
    pub accesses: usize,
    pub traced_simds: [bool; 4],
}

impl Observed {
    pub fn new(program: &Program, hardware: &Hardware, sample: &Sample) -> Self {
        let (code, site_of) = code_of(program, hardware, sample);
        let queues = Queues::of(&code);
        let mut observed = Self {
            code,
            waves: Vec::new(),
            groups: Vec::new(),
            resident: 1,
            accesses: 0,
            traced_simds: [false; 4],
        };
        for stretch in &sample.stretches {
            let earlier = observed.waves.iter().map(ObservedWave::end).fold(0.0, f64::max);
            let (origin, first_group) =
                (stretch[0].begin() as f64 - earlier, observed.groups.len());
            // A workgroup that was cut off is needed only while whole workgroups run beside it.
            let is_whole =
                |w: &&Workgroup<Kept>| w.members.iter().all(|member| member.data.is_whole);
            let last_end = stretch.iter().filter(is_whole).map(Workgroup::end).max();
            let is_needed = |w: &&Workgroup<Kept>| last_end.is_none_or(|end| w.begin() < end);
            for Workgroup { members, .. } in stretch.iter().filter(is_needed) {
                let first = observed.waves.len();
                members.iter().for_each(|m| observed.push_wave(m, origin, &queues, &site_of));
                let (waves, opens_launch) =
                    (first..observed.waves.len(), observed.groups.len() == first_group);
                observed.groups.push(ObservedGroup { waves, opens_launch, delay: 0.0 });
            }
        }
        observed.measure_launches(sample.grid.launches > 1);
        observed
    }

    fn push_wave(
        &mut self,
        member: &Member<Kept>,
        origin: f64,
        queues: &Queues,
        site_of: impl Fn(u32) -> u32,
    ) {
        let mut executions = member.data.executions.clone();
        let mut steps = Vec::with_capacity(executions.len());
        for (origin, execution) in executions.iter().enumerate() {
            let site = site_of(execution.instruction);
            steps.push(Step { site, origin: origin as u32, measured: self.accesses as u32 });
            let is_access = matches!(self.code.sites[site as usize].kind, Kind::Access(..));
            self.accesses += usize::from(is_access);
        }
        for visit in &member.barriers {
            let since_launch = |time: i64| (time - member.begin).clamp(0, u32::MAX.into()) as u32;
            let (before, after) = executions.split_at_mut(visit.execution + 1);
            let barrier = &mut before[visit.execution];
            barrier.stall = since_launch(visit.arrival).saturating_sub(barrier.start);
            barrier.stall = barrier.stall.min(barrier.busy);
            // Before gfx12, RDNA reports the time at a barrier as part of what follows.
            if let Some(next) = after.first_mut() {
                let late = since_launch(visit.release).saturating_sub(next.start).min(next.stall);
                (next.start, next.stall, next.busy) =
                    (next.start + late, next.stall - late, next.busy - late);
                barrier.busy = next.start - barrier.start;
            }
        }
        let mut wave = ObservedWave {
            simd: member.location.simd % 4,
            begin: member.begin as f64 - origin,
            executions,
            path: Path::new(&self.code, queues, steps, &Rule::Counts),
            unsampled: 0.0,
            is_whole: member.data.is_whole,
        };
        if !wave.is_whole {
            wave.unsampled = (member.end as f64 - origin - wave.end()).max(0.0);
        }
        self.traced_simds[usize::from(wave.simd)] = true;
        self.waves.push(wave);
    }

    /// A workgroup can be launched after the workgroup before it, once the unit has room.
    fn measure_launches(&mut self, is_launched_again: bool) {
        let spans: Vec<[f64; 2]> = (self.groups.iter())
            .map(|group| &self.waves[group.waves.clone()])
            .map(|waves| [waves[0].begin, waves.iter().map(ObservedWave::end).fold(0.0, f64::max)])
            .collect();
        let mut ends: Vec<f64> = spans.iter().map(|span| span[1]).collect();
        ends.order_by(f64::total_cmp);
        let ended_by = |time: f64| ends.partition_point(|&end| end <= time);
        let resident = |index: usize| (index + 1).saturating_sub(ended_by(spans[index][0]));
        self.resident = (0..spans.len()).map(resident).fold(1, usize::max);
        for (index, group) in self.groups.iter_mut().enumerate().skip(1) {
            group.opens_launch |= is_launched_again && resident(index) == 1;
            let kept = if group.opens_launch { 1 } else { self.resident };
            let room = index.checked_sub(kept).map_or(0.0, |leaver| ends[leaver]);
            group.delay = (spans[index][0] - room.max(spans[index - 1][0])).max(0.0);
        }
    }

    /// Stands for a measured operation where a new operation has no counterpart.
    pub fn typical_access(&self, memory: Memory) -> u32 {
        self.accesses as u32 + memory as u32
    }

    /// Where the sampled waves' cycles went.
    pub fn times(&self) -> Times {
        let mut times = Times::new(self.code.sites.len());
        for wave in &self.waves {
            times.waves += 1;
            times.add_class(CycleClass::Launch, wave.start(0) - wave.begin);
            let mut retirements = wave.path.retirements.iter();
            for (position, (step, execution)) in
                wave.path.steps.iter().zip(&wave.executions).enumerate()
            {
                let (stall, busy) = (f64::from(execution.stall), f64::from(execution.busy));
                let [stalled, issuing] = match self.code.sites[step.site as usize].kind {
                    Kind::Compute(pipe) | Kind::Access(pipe, _) => pipe.classes(),
                    Kind::Wait(_) | Kind::End => {
                        [retirements.next().map_or(CycleClass::Exit, |wait| wait.class); 2]
                    }
                    kind if kind.is_barrier() => [CycleClass::Barrier; 2],
                    _ => [CycleClass::Nop; 2],
                };
                let parts = [(stalled, stall), (issuing, busy - stall)];
                times.add_execution(step.site, wave.gap(position), parts);
            }
            times.makespan = times.makespan.max(wave.end());
        }
        times
    }
}

/// The functions that the sample ran, and the site of each of their instructions.
fn code_of(
    program: &Program,
    hardware: &Hardware,
    sample: &Sample,
) -> (Code, impl Fn(u32) -> u32 + use<>) {
    let mut functions: Vec<std::ops::Range<usize>> = Vec::new();
    let (mut seen, mut current) = (BTreeSet::new(), 0..0);
    let members = sample.stretches.iter().flatten().flat_map(|workgroup| &workgroup.members);
    for execution in members.flat_map(|member| &member.data.executions) {
        let index = execution.instruction as usize;
        if !current.contains(&index) {
            current = program.function_of(InstructionId::from_index(index)).instructions.clone();
            if seen.insert(current.start) {
                functions.push(current.clone());
            }
        }
    }
    let indices = || functions.iter().cloned().flatten();
    let lowest = indices().min().unwrap_or(0);
    let mut sites = vec![0; indices().max().unwrap_or(0) + 1 - lowest];
    indices().enumerate().for_each(|(site, index)| sites[index - lowest] = site as u32);
    let listing = Listing::of(indices().map(|index| &program.instructions()[index]));
    (Code::new(&listing, hardware), move |index| sites[index as usize - lowest])
}
