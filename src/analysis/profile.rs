//! A kernel's profile: its waves' time by class, by loop and by instruction.
//!
//! This is what a summary prints and what `diff` compares. Baselines store it, so a field that is
//! added must be an `Option` or have a default.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::breakdown::{Breakdown, Executed, Steps, address_range};
use super::cycle_classes::{CycleClass, Cycles, ratio};
use super::distribution::{Distribution, Percentiles};
use super::loop_profile::{LoopProfile, LoopSums, Scratch};
use super::site::Site;
use super::spread::{Moments, Spread};
use super::summary::largest_costs::LargestCost;
use super::thread_sums::ThreadSums;
use crate::code::Program;
use crate::instruction_sums::KernelTotals;
use crate::isa::opcode_of;
use crate::iterations::LoopWalker;
use crate::lean::{Collect, Order};
use crate::matrix::{is_matrix, nominal_cycles};
use crate::model::{Batch, Wave};
use crate::pipeline::{Kernel, Trace, lifetime};
use crate::target::Gpu;
use crate::units::Pc;

/// How many of the costliest loops, instructions and further waits a summary keeps.
pub(crate) const KEPT_LOOPS: usize = 8;
const INSTRUCTIONS: usize = 16;
const WAITS: usize = 24;

/// What the traced waves of one kernel did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Profile {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// Its waves that were traced in detail.
    pub waves: u64,
    /// The sum of their lifetimes.
    pub wave_cycles: u64,
    /// How the lifetimes of those that finished vary. Null if none did.
    pub wave_time: Option<Spread>,
    /// The median and the 90th percentile of those lifetimes.
    pub wave_time_percentiles: Option<Percentiles>,
    /// `wave_cycles` by class.
    pub cycles: Cycles,
    /// The lowest and the highest address that they executed.
    pub addresses: [u64; 2],
    /// Its loops, costliest first. A summary keeps only the costliest.
    pub loops: Vec<LoopProfile>,
    /// Its instructions that ran, in program order. A summary keeps only the costliest.
    pub instructions: Vec<InstructionProfile>,
    /// How often its waves executed each opcode, without `_e32` or `_e64`.
    #[serde(default)]
    pub opcodes: BTreeMap<String, u64>,
    /// How many loops were left out.
    pub loops_omitted: u64,
    /// How many instructions were left out.
    pub instructions_omitted: u64,
}

/// An instruction that ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct InstructionProfile {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// The header of the innermost loop around it.
    #[serde(rename = "loop")]
    pub in_loop: Option<u64>,
    /// Its executions.
    pub hits: u64,
    /// The cycles from each of them to the next instruction.
    pub cycles: u64,
}

/// The wave with the longest lifetime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct SlowestWave {
    /// Its lifetime.
    pub cycles: u64,
    /// Its shader engine.
    pub engine: u32,
    /// Its SIMD.
    pub simd: u8,
    /// Its slot.
    pub slot: u8,
    /// When it was launched, on its engine's clock.
    pub begin: i64,
}

/// A [`Profile`], and what else the same pass found.
#[derive(Clone, Debug)]
pub struct Profiled {
    /// The profile.
    pub profile: Profile,
    /// Every class that has cycles, as if each wave ran alone.
    pub costs: Vec<LargestCost>,
    /// The nominal cycles of its matrix instructions, unless those of an opcode are unknown.
    pub matrix_cycles: Option<u64>,
    /// The slowest wave that finished.
    pub slowest: Option<SlowestWave>,
    /// Waves whose end is not in the trace.
    pub waves_cut: u64,
    /// Executions of instructions that have a source line.
    pub with_source: u64,
}

#[derive(Clone, Debug, Default)]
struct KernelSums {
    breakdown: Breakdown,
    loops: LoopSums,
    waves: u64,
    waves_cut: u64,
    finished: Moments,
    lifetimes: Distribution,
    slowest: Option<SlowestWave>,
}

/// The sums over any waves of one program, in any order.
#[derive(Debug, Default)]
pub struct ProfileSums {
    /// By entry.
    kernels: BTreeMap<Option<Pc>, KernelSums>,
    scratch: Scratch,
}

impl ProfileSums {
    /// The entries of the kernels that have waves in it.
    pub fn entries(&self) -> impl Iterator<Item = Option<Pc>> {
        self.kernels.keys().copied()
    }

    /// Adds the sums of other waves.
    pub fn merge(&mut self, other: Self) {
        for (entry, other) in other.kernels {
            let sums = self.kernels.entry(entry).or_default();
            sums.breakdown.merge(&other.breakdown);
            sums.loops.merge(&other.loops);
            sums.waves += other.waves;
            sums.waves_cut += other.waves_cut;
            sums.finished.merge(&other.finished);
            sums.lifetimes.merge(&other.lifetimes);
            sums.slowest = sums.slowest.max(other.slowest);
        }
    }
}

/// Profiles any number of waves of one program, on any thread.
#[derive(Debug)]
pub struct ProfileTables<'p> {
    pub(crate) program: &'p Program,
    pub(crate) walker: LoopWalker,
    gpu: Option<Gpu>,
    steps: Steps<'p>,
}

impl<'p> ProfileTables<'p> {
    /// Prepares the tables.
    pub fn new(program: &'p Program, gpu: Option<Gpu>) -> Self {
        Self { program, gpu, steps: Steps::new(program), walker: LoopWalker::new(program) }
    }

    /// Adds a wave to `sums`.
    pub fn add_wave(&self, sums: &mut ProfileSums, wave: &Wave) {
        let kernel = sums.kernels.entry(wave.entry()).or_default();
        kernel.breakdown.add_wave(wave, &self.steps);
        kernel.loops.add_wave(wave, &self.walker, &mut sums.scratch);
        kernel.waves += 1;
        kernel.waves_cut += u64::from(!wave.is_finished());
        if wave.is_finished() {
            let (cycles, engine, begin) = (lifetime(wave), wave.engine(), wave.begin());
            let (simd, slot) = (wave.location().simd, wave.location().slot);
            kernel.finished.add(cycles);
            kernel.lifetimes.add(cycles);
            kernel.slowest =
                kernel.slowest.max(Some(SlowestWave { cycles, engine, simd, slot, begin }));
        }
    }

    /// Adds a kernel of which only each instruction's totals are known.
    pub fn add_totals(&self, sums: &mut ProfileSums, totals: &KernelTotals) {
        let kernel = sums.kernels.entry(Some(totals.entry)).or_default();
        kernel.breakdown.add_totals(totals, &self.steps);
        kernel.loops.add_totals(totals, &self.walker.flow);
        kernel.waves += totals.waves;
    }

    /// The profile of the kernel at `entry`. It is empty if none of its waves was traced.
    pub fn profile(&self, sums: &ProfileSums, entry: Option<Pc>, name: Option<String>) -> Profiled {
        let (program, flow, none) = (self.program, &self.walker.flow, KernelSums::default());
        let sums = sums.kernels.get(&entry).unwrap_or(&none);
        let executed = sums.breakdown.executed(program);
        let mut cycles = sums.breakdown.unowned();
        executed.iter().for_each(|row| cycles.add(&row.cycles));
        let wave_cycles = cycles.total();

        let describe = |row: &Executed, cycles| {
            let number = flow.around(row.id).find(|&number| sums.loops.repeated(number));
            let in_loop = number.map(|number| program[flow.loops[number].header].address());
            InstructionProfile { site: Site::new(program, row.id), in_loop, hits: row.hits, cycles }
        };
        let cost = |(class, in_class): (CycleClass, u64)| {
            let rows = || executed.iter().filter(|row| row.cycles[class] > 0);
            let costliest = rows().min_by_key(|row| Reverse(row.cycles[class]));
            LargestCost {
                class,
                share: ratio(in_class, wave_cycles),
                simd_share: ratio(in_class, wave_cycles),
                instructions: rows().count() as u64,
                costliest: costliest.map(|row| describe(row, row.cycles[class])),
            }
        };
        let has_source =
            |row: &&Executed| program[row.id].source().iter().any(|f| f.line.is_some());
        let mut opcodes: BTreeMap<String, u64> = BTreeMap::new();
        for row in &executed {
            let opcode = opcode_of(program[row.id].text());
            *opcodes.entry(opcode.into()).or_default() += row.hits;
        }
        let matrix = executed.iter().filter(|row| is_matrix(program[row.id].mnemonic()));
        let nominal = |row: &Executed| {
            Some(
                row.hits * u64::from(nominal_cycles(program.family(), self.gpu, &program[row.id])?),
            )
        };
        Profiled {
            costs: cycles.ranked().into_iter().map(cost).collect(),
            matrix_cycles: matrix
                .map(nominal)
                .sum::<Option<u64>>()
                .filter(|_| !executed.is_empty()),
            slowest: sums.slowest,
            waves_cut: sums.waves_cut,
            with_source: executed.iter().filter(has_source).map(|row| row.hits).sum(),
            profile: Profile {
                name,
                waves: sums.waves,
                wave_cycles,
                wave_time: sums.finished.spread(1),
                wave_time_percentiles: sums.lifetimes.percentiles(),
                cycles,
                addresses: address_range(program, &executed),
                loops: sums.loops.profiles((program, self.gpu, flow), &executed, wave_cycles),
                instructions: executed
                    .iter()
                    .map(|row| describe(row, row.cycles.total()))
                    .collect(),
                opcodes,
                loops_omitted: 0,
                instructions_omitted: 0,
            },
        }
    }
}

impl Profile {
    /// The most cycles that an instruction which was left out can have.
    pub(crate) fn costliest_omitted(&self) -> u64 {
        let mut cycles: Vec<_> = self.instructions.iter().map(|row| Reverse(row.cycles)).collect();
        cycles.order_by(Ord::cmp);
        let last_of_costliest = cycles.get(INSTRUCTIONS - 1).or(cycles.last());
        last_of_costliest.filter(|_| self.instructions_omitted > 0).map_or(0, |cycles| cycles.0)
    }

    /// Keeps a summary short: the costliest loops and instructions, and the costliest of the other
    /// waits and barriers, since changes move cycles between those.
    pub fn abridge(&mut self) {
        self.loops_omitted += self.loops.len().saturating_sub(KEPT_LOOPS) as u64;
        self.loops.truncate(KEPT_LOOPS);

        let mut rows: Vec<_> = self.instructions.drain(..).enumerate().collect();
        let count = rows.len();
        rows.order_by_key(|(_, row)| Reverse(row.cycles));
        let is_wait = |text: &str| text.starts_with("s_wait") || text.starts_with("s_barrier");
        let rest = rows.split_off(INSTRUCTIONS.min(count));
        rows.extend(rest.into_iter().filter(|(_, row)| is_wait(&row.site.text)).take(WAITS));
        rows.order_by_key(|row| row.0);
        self.instructions_omitted += (count - rows.len()) as u64;
        self.instructions = rows.into_iter().map(|row| row.1).collect();
        // A report holds a profile for each of its dispatches.
        self.instructions.shrink_to_fit();
        self.loops.shrink_to_fit();
    }
}

/// Each selected kernel's entry and profile, those whose launch the trace missed included.
pub type Profiles = Vec<(Option<Pc>, Profiled)>;

/// Adds up the waves of each kernel.
pub struct KernelProfiles<'a> {
    pub trace: &'a Trace<'a>,
    pub profiler: ProfileTables<'a>,
    thread_sums: ThreadSums<ProfileSums>,
}

impl<'a> KernelProfiles<'a> {
    pub fn new(trace: &'a Trace<'a>) -> Self {
        let profiler = ProfileTables::new(trace.program(), trace.gpu());
        Self { trace, profiler, thread_sums: ThreadSums::default() }
    }

    pub fn add(&self, batch: &Batch) {
        self.thread_sums.add(&batch.waves, |sums, wave| self.profiler.add_wave(sums, wave));
    }

    pub fn profiles(self) -> Profiles {
        let Self { trace, profiler, thread_sums } = self;
        let mut sums = thread_sums.merged(ProfileSums::merge);
        let totals = trace.totals().filter(|totals| totals.have_stalls);
        let totalled = totals.iter().flat_map(|totals| &totals.kernels);
        totalled.for_each(|kernel| profiler.add_totals(&mut sums, kernel));
        let known = trace.kernels().map(|kernel| kernel.entry).into_set();
        let others = sums.entries().filter(|e| trace.selects(*e) && !known.contains(e));
        let named = trace.kernels().map(|Kernel { entry, symbol, .. }| (*entry, symbol.clone()));
        let kernels = named.chain(others.map(|entry| (entry, None)));
        kernels.map(|(entry, name)| (entry, profiler.profile(&sums, entry, name))).collect()
    }
}
