//! Gathers a bounded sample of each kernel's workgroups in one pass over an engine's batches.
//!
//! The sample is all that the traced unit ran of the kernel until a cutoff time. With no wave of
//! that stretch missing, the delays that waves cause each other can be told from their own.

use std::collections::BTreeMap;

use sqtt_decode::code::Program;
use sqtt_decode::lean::Order;
use sqtt_decode::model::{Batch, Wave};
use sqtt_decode::units::{Cycle, Pc};
use sqtt_decode::workgroups::{Workgroup, WorkgroupFinder};

use crate::grid::{Grid, GridFollower};

/// The most executions in one kernel's sample.
const EXECUTIONS: usize = 200_000;
/// Eight times what a gfx9 CU holds. More waves would add time, but no accuracy.
const WAVES: usize = 256;
/// More iterations of one wave add no accuracy either.
const EXECUTIONS_OF_A_WAVE: usize = 1 << 15;
/// Nor do more launches on one engine, or more engines.
const LAUNCHES: usize = 4;
const ENGINES: usize = 4;
/// An engine's kernels share this many executions, but each gets `FEWEST_EXECUTIONS`.
const EXECUTIONS_OF_ALL_KERNELS: usize = 4 * EXECUTIONS;
const FEWEST_EXECUTIONS: usize = 2_000;

/// One execution, which owns the cycles until the next execution starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Executed {
    /// The instruction's index in the program.
    pub instruction: u32,
    /// The first attempt to issue, in cycles since the wave's launch.
    pub start: u32,
    pub stall: u32,
    /// The stall and the issue. What the execution owns beyond them is a gap.
    pub busy: u32,
}

/// What the sample keeps of a wave.
#[derive(Clone, Debug, Default)]
pub(crate) struct Kept {
    pub executions: Vec<Executed>,
    /// Whether the last of `executions` is the wave's last.
    pub is_whole: bool,
}

/// Sums over all of a kernel's traced waves, sampled or not.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub finished_waves: u64,
    pub wave_cycles: f64,
    pub executions: u64,
    pub matched: u64,
}

/// One kernel's sample.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    /// For each sampled engine, the workgroups in the order of their launch.
    pub stretches: Vec<Vec<Workgroup<Kept>>>,
    pub totals: Totals,
    pub grid: Grid,
}

/// The samples of a dispatch's kernels. Collect the engines' samples by rising engine.
#[derive(Clone, Debug, Default)]
pub struct Samples(pub(crate) BTreeMap<Option<Pc>, Sample>);

#[derive(Debug)]
struct Gathering {
    workgroups: Vec<Workgroup<Kept>>,
    executions: usize,
    waves: usize,
    launches: usize,
    /// Only executions that end by this time are kept.
    cutoff: Cycle,
    /// Whether every wave from before the cutoff has been seen.
    is_complete: bool,
    totals: Totals,
}

impl Default for Gathering {
    fn default() -> Self {
        let (workgroups, totals) = Default::default();
        Self {
            workgroups,
            executions: 0,
            waves: 0,
            launches: 0,
            cutoff: Cycle::MAX,
            is_complete: false,
            totals,
        }
    }
}

/// Samples the kernels of one shader engine.
#[derive(Debug)]
pub struct Sampler {
    finder: WorkgroupFinder<Kept>,
    kernels: BTreeMap<Option<Pc>, Gathering>,
    grids: GridFollower,
}

impl Sampler {
    /// Prepares for the waves of `program`.
    pub fn new(program: &Program) -> Self {
        let (kernels, grids) = Default::default();
        Self { finder: WorkgroupFinder::new(program), kernels, grids }
    }

    /// Takes the engine's next batch.
    pub fn add(&mut self, batch: &Batch) {
        self.grids.add(&batch.records);
        for waves in batch.waves.chunk_by(|a, b| a.entry() == b.entry()) {
            let totals = &mut self.kernels.entry(waves[0].entry()).or_default().totals;
            waves.iter().for_each(|wave| totals.add_wave(wave));
        }
        for launch in &batch.records.launches {
            let kernel = self.kernels.entry(launch.entry).or_default();
            kernel.launches += 1;
            if kernel.launches > LAUNCHES && kernel.waves >= LAUNCHES {
                kernel.cutoff = kernel.cutoff.min(launch.time);
            }
        }
        let starts = batch.records.occupancy.chunk_by(|a, b| a.entry == b.entry);
        let mut entries = (starts.map(|rows| rows[0].entry))
            .chain(batch.records.launches.iter().map(|launch| launch.entry))
            .chain(batch.waves.iter().map(|wave| wave.entry()));
        if entries.all(|entry| self.kernels.get(&entry).is_some_and(|kernel| kernel.is_complete)) {
            return;
        }

        let budget = self.budget();
        let kernels = &mut self.kernels;
        let mut taken: BTreeMap<Option<Pc>, usize> = BTreeMap::new();
        let complete = self.finder.add(batch, |wave| {
            let kernel = kernels.entry(wave.entry()).or_default();
            kernel.keep(wave, budget, taken.entry(wave.entry()).or_default())
        });
        take(kernels, complete, budget);
        for kernel in kernels.values_mut() {
            kernel.is_complete |= kernel.cutoff < batch.horizon;
        }
    }

    /// Follows the engine's last batch.
    pub fn finish(mut self) -> Samples {
        let budget = self.budget();
        take(&mut self.kernels, self.finder.finish(), budget);
        let mut samples: BTreeMap<Option<Pc>, Sample> = BTreeMap::new();
        for (entry, mut kernel) in self.kernels {
            cut(&mut kernel.workgroups, kernel.cutoff);
            shorten(&mut kernel.workgroups, budget);
            kernel.workgroups.order_by_key(Workgroup::begin);
            let stretches = Vec::from_iter(Some(kernel.workgroups).filter(|w| !w.is_empty()));
            samples.insert(entry, Sample { stretches, totals: kernel.totals, ..Sample::default() });
        }
        for (entry, grid) in self.grids.finish() {
            samples.entry(entry).or_default().grid = grid;
        }
        Samples(samples)
    }

    fn budget(&self) -> usize {
        (EXECUTIONS_OF_ALL_KERNELS / self.kernels.len().max(1)).clamp(FEWEST_EXECUTIONS, EXECUTIONS)
    }
}

fn take(kernels: &mut BTreeMap<Option<Pc>, Gathering>, found: Vec<Workgroup<Kept>>, budget: usize) {
    for workgroup in found {
        let kernel = kernels.entry(workgroup.entry).or_default();
        if workgroup.begin() < kernel.cutoff {
            kernel.executions += executions_of(std::slice::from_ref(&workgroup));
            kernel.workgroups.push(workgroup);
        }
    }
    for kernel in kernels.values_mut().filter(|kernel| kernel.executions > budget) {
        kernel.cutoff = kernel.cutoff.min(shorten(&mut kernel.workgroups, budget));
        kernel.executions = executions_of(&kernel.workgroups);
    }
}

impl Gathering {
    /// Copies what may belong to the sample. `taken` counts the batch's executions.
    fn keep(&mut self, wave: &Wave, budget: usize, taken: &mut usize) -> Kept {
        let (begin, end) = (wave.begin(), wave.end());
        if begin >= self.cutoff {
            return Kept::default();
        }
        let latest = self.cutoff.min(begin.saturating_add(u32::MAX.into()));
        let most = budget.min(EXECUTIONS_OF_A_WAVE);
        let mut executions = Vec::with_capacity(wave.executions().len().min(most));
        let mut rest = wave.executions().peekable();
        let mut now = rest.peek().map_or(end, |first| first.time.min(end)).max(begin);
        while let Some(execution) = rest.next() {
            let next = rest.peek().map_or(end, |next| next.time.min(end)).max(now);
            let busy = execution.duration.clamp(0, next - now);
            if executions.len() == most {
                self.cutoff = self.cutoff.min(now);
                break;
            }
            let Some(id) = execution.instruction.filter(|_| now + busy <= latest) else { break };
            executions.push(Executed {
                instruction: id.index() as u32,
                start: (now - begin) as u32,
                stall: execution.stall.min(busy) as u32,
                busy: busy as u32,
            });
            now = next;
        }
        // Waves come in the order of their ends, so the budget is spent by this wave's end.
        *taken += executions.len();
        self.waves += 1;
        if self.executions + *taken > budget || self.waves >= WAVES {
            self.cutoff = self.cutoff.min(end.saturating_add(1));
        }
        let is_whole = wave.is_finished() && executions.len() == wave.executions().len();
        Kept { executions, is_whole }
    }
}

fn executions_of(workgroups: &[Workgroup<Kept>]) -> usize {
    workgroups.iter().flat_map(|w| &w.members).map(|member| member.data.executions.len()).sum()
}

fn ended_by(begin: Cycle, executions: &[Executed], time: Cycle) -> usize {
    executions.partition_point(|e| begin + Cycle::from(e.start) + Cycle::from(e.busy) <= time)
}

/// Cuts the workgroups at the latest time that leaves at most `budget` executions, and returns it.
fn shorten(workgroups: &mut Vec<Workgroup<Kept>>, budget: usize) -> Cycle {
    if executions_of(workgroups) <= budget {
        return Cycle::MAX;
    }
    let members = || workgroups.iter().flat_map(|workgroup| &workgroup.members);
    let mut fits = members().map(|member| member.begin).min().unwrap_or(0) - 1;
    let mut exceeds = members().map(|member| member.end).max().unwrap_or(0);
    while exceeds - fits > 1 {
        let time = fits.midpoint(exceeds);
        let count: usize = members().map(|m| ended_by(m.begin, &m.data.executions, time)).sum();
        *(if count <= budget { &mut fits } else { &mut exceeds }) = time;
    }
    cut(workgroups, fits);
    fits
}

fn cut(workgroups: &mut Vec<Workgroup<Kept>>, time: Cycle) {
    for workgroup in &mut *workgroups {
        for member in &mut workgroup.members {
            let Kept { executions, is_whole } = &mut member.data;
            let kept = ended_by(member.begin, executions, time);
            *is_whole &= kept == executions.len();
            executions.truncate(kept);
            executions.shrink_to_fit();
            member.barriers.retain(|visit| visit.execution < kept);
            member.barriers.shrink_to_fit();
        }
        workgroup.members.retain(|member| !member.data.executions.is_empty());
    }
    workgroups.retain(|workgroup| !workgroup.members.is_empty());
}

impl Totals {
    fn add_wave(&mut self, wave: &Wave) {
        self.executions += wave.executions().len() as u64;
        self.matched += wave.fit.matched;
        if wave.is_finished() {
            let cycles = (wave.end() - wave.begin()).max(0) as f64;
            self.finished_waves += 1;
            self.wave_cycles += cycles;
        }
    }

    fn add(&mut self, other: &Self) {
        self.finished_waves += other.finished_waves;
        self.wave_cycles += other.wave_cycles;
        self.executions += other.executions;
        self.matched += other.matched;
    }
}

impl Samples {
    /// The entries of the kernels that have traced waves.
    pub fn entries(&self) -> impl Iterator<Item = Option<Pc>> {
        self.0.iter().filter(|(_, sample)| sample.totals.executions > 0).map(|(&entry, _)| entry)
    }
}

impl FromIterator<Samples> for Samples {
    fn from_iter<I: IntoIterator<Item = Samples>>(engines: I) -> Self {
        let mut merged: BTreeMap<Option<Pc>, Sample> = BTreeMap::new();
        for (entry, other) in engines.into_iter().flat_map(|engine| engine.0) {
            let sample = merged.entry(entry).or_default();
            sample.totals.add(&other.totals);
            sample.grid.add(&other.grid);
            for stretch in other.stretches {
                let all = || sample.stretches.iter().chain([&stretch]);
                let executions: usize = all().map(|stretch| executions_of(stretch)).sum();
                let waves: usize = all().flatten().map(|workgroup| workgroup.members.len()).sum();
                let has_room = executions <= EXECUTIONS && waves <= WAVES;
                if sample.stretches.is_empty() || (has_room && sample.stretches.len() < ENGINES) {
                    sample.stretches.push(stretch);
                }
            }
        }
        Self(merged)
    }
}
