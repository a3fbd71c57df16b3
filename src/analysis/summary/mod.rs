//! Whether a capture can be trusted, and where each kernel's cycles go.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.summary(&sqtt::Selection::default())?;
//! let kernel = &report.dispatches[0].found.kernels[0];
//! assert_eq!(kernel.profile.cycles.total(), kernel.profile.wave_cycles);
//! println!("{}", report.document(&Default::default()));
//! # Ok::<(), sqtt::Error>(())
//! ```

pub(crate) mod largest_costs;
pub(crate) mod measured;
pub(crate) mod occupancy_limit;
pub(crate) mod pass;
pub(crate) mod residency;
pub(crate) mod tail;
pub(crate) mod target_cu;
pub(crate) mod text;
pub(crate) mod valu_time;
pub(crate) mod work;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use self::occupancy_limit::wave_slots;
use self::pass::{Found, analysis_by_workgroup};
use self::residency::Residency;
use self::target_cu::{CuLaunches, TargetCu};
use self::valu_time::{MatrixInstructions, ValuTime};
use super::findings::{Bound, Diagnosis, Finding, Kernel};
use super::loops::cover::LoopCycles;
use super::measure::{EngineSample, Sharing, WaveFilter};
use super::packed_profile::abridge_and_pack;
use super::profile::{Profile, Profiled, Profiles, SlowestWave};
use crate::analysis::cycle_classes::{Cycles, ratio};
use crate::input::Profiler;
use crate::instruction_sums::SampleCounts;
use crate::lean::{Collect, Order};
use crate::model::Batch;
use crate::pipeline::{Coverage, Trace, Untraced};
use crate::units::Pc;
use crate::wave::CounterSample;

pub use largest_costs::{LargestCost, PipeUse};
pub use measured::CounterFigures;
pub use occupancy_limit::{Limiter, Resources};
pub use residency::Achieved;
pub use tail::Tail;
pub use work::{InstructionMix, Work};

/// The summary of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Summary {
    /// The mean shader clock, if the trace has clock samples.
    pub clock_hz: Option<u64>,
    /// Its size in work-items, if a results file gives it.
    pub grid: Option<[u32; 3]>,
    /// Waves that the selected kernels launched on the traced shader engines.
    pub waves_launched: u64,
    /// Their traced waves whose end is not in the trace.
    pub waves_cut: u64,
    /// Their executed instructions that have a source line.
    pub with_source: u64,
    /// The CUs (WGPs from gfx10) that were traced in detail, as far as is known.
    pub traced_cus: Vec<u8>,
    /// The engines that ran waves but none on the traced CU, and so traced no instruction.
    pub engines_without_traced_cu: Vec<u32>,
    /// A CU that ran waves on more engines than the traced CU, or clearly more waves.
    pub better_cu: Option<u8>,
    /// What the wording of the last three rests on.
    #[serde(skip)]
    pub(crate) aim: TargetCu,
    /// What captured it, for the wording of advice.
    #[serde(skip)]
    pub(crate) profiler: Profiler,
    /// The sum of the lifetimes of their traced waves.
    pub wave_cycles: u64,
    /// `wave_cycles` by class.
    pub cycles: Cycles,
    /// The selected kernels, by elapsed time, longest first.
    pub kernels: Vec<KernelSummary>,
    /// The PC samples, from all CUs. Absent if there are none.
    #[serde(skip_serializing_if = "SampleCounts::is_empty")]
    pub samples: SampleCounts,
    /// The counters that were read for whole launches, by name.
    pub counters: Vec<CounterFigures>,
    /// The SQ counters in the trace, in the order in which they were asked for.
    pub trace_counters: Vec<TraceCounter>,
}

/// One SQ counter of a trace.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct TraceCounter {
    /// Its name, or `counter_` and its position if no file gives the name.
    pub name: String,
    /// Its sum over the whole trace and all CUs that reported it.
    pub total: u64,
}

/// The summary of one kernel within a dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct KernelSummary {
    /// What its traced waves did.
    #[serde(flatten)]
    pub profile: Profile,
    /// What it needs.
    pub resources: Resources,
    /// Its waves on all CUs of the traced engines. Null if no launch was recorded.
    pub occupancy: Option<Achieved>,
    /// How many of its waves fit on a SIMD, if its resources are known. Whole workgroups fit on a
    /// CU or WGP, so this may be a fraction.
    #[serde(serialize_with = "as_integer_if_whole")]
    pub most_waves_per_simd: Option<f64>,
    /// How busy the traced SIMDs' pipes were. Null if no launch was recorded.
    pub pipes: Option<PipeUse>,
    /// What kept occupancy from being higher, if that is known.
    pub limited_by: Option<Limiter>,
    /// Its slowest wave that finished.
    pub slowest_wave: Option<SlowestWave>,
    /// The three classes that can cost a SIMD the most time.
    pub largest_costs: Vec<LargestCost>,
    /// What bounds it.
    pub bound: Bound,
    /// Whether its busiest pipe is so busy that only less work for that pipe can gain much.
    pub is_at_floor: bool,
    /// The findings of `explain` that touch a tenth of its time. Their gains are not predicted here.
    pub findings: Vec<Finding>,
    /// The traced waves that `findings` and `work` rest on.
    pub sampled_waves: u64,
    /// The critical paths of their workgroups, by class.
    pub critical_path: Cycles,
    /// Its main loop's instructions, bytes and floors. Null without code.
    pub work: Option<Work>,
    /// The loops and instructions that were left out, compressed, for `diff` to read. Absent if
    /// none was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packed_profile: Option<String>,
    #[serde(skip)]
    pub(crate) context: KernelContext,
}

/// What the measurements and the findings need of the whole trace, beside a kernel's summary.
#[derive(Clone, Debug)]
pub(crate) struct KernelContext {
    pub entry: Option<Pc>,
    pub tail: Option<Tail>,
    pub sharing: Sharing,
    /// None if those of an opcode are unknown.
    pub matrix_cycles: Option<u64>,
    pub valu_cycles: u64,
    /// By loop header, the waves of a SIMD that were in the loop at once.
    waves_in_loop: BTreeMap<Pc, f64>,
}

impl KernelContext {
    fn new(
        trace: &Trace<'_>,
        (entry, kernel): &(Option<Pc>, Profiled),
        residency: &Residency,
        loops: &[LoopCycles],
        valu_cycles: u64,
    ) -> Self {
        let (entry, profile) = (*entry, &kernel.profile);
        let simd_cycles = residency.traced_simd_cycles(entry).unwrap_or(0);
        let waves_per_simd = ratio(profile.wave_cycles, simd_cycles).max(1.0);
        let cus = f64::from(trace.program().family().target().cus_per_unit);
        let waves_per_cu = (residency.waves_per_traced_unit(entry) / cus).max(waves_per_simd);
        let waves_in_loop = profile.loops.iter().map(|one| {
            let covered = loops.iter().filter_map(|engine| engine.get(&(entry, one.pc()))).sum();
            (one.pc(), ratio(one.wave_cycles, covered).max(1.0))
        });
        Self {
            entry,
            tail: residency.tail(entry),
            sharing: Sharing { waves_per_simd, waves_per_cu },
            matrix_cycles: kernel.matrix_cycles,
            valu_cycles,
            waves_in_loop: waves_in_loop.into_map(),
        }
    }

    /// How many waves were in a loop at once. A CU's SIMDs are taken to be there together.
    pub fn sharing_in(&self, header: Pc) -> Sharing {
        let Sharing { waves_per_simd, waves_per_cu } = self.sharing;
        let in_loop = self.waves_in_loop.get(&header).copied().unwrap_or(waves_per_simd);
        Sharing { waves_per_simd: in_loop, waves_per_cu: waves_per_cu * in_loop / waves_per_simd }
    }
}

fn as_integer_if_whole<S: Serializer>(number: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
    match *number {
        Some(whole) if whole.fract() == 0.0 => out.serialize_u64(whole as u64),
        _ => number.serialize(out),
    }
}

impl KernelSummary {
    /// With what its sample shows. The findings are chosen without predictions.
    pub(crate) fn diagnosed(
        &self,
        kernel: &Kernel<'_>,
        diagnosis: &Diagnosis,
        work: Option<Work>,
    ) -> Self {
        let [findings, _] = diagnosis.findings(kernel, None);
        Self {
            sampled_waves: kernel.totals.waves,
            critical_path: kernel.path.cycles,
            bound: diagnosis.bound,
            is_at_floor: diagnosis.is_at_floor,
            findings,
            work,
            ..self.clone()
        }
    }

    /// What kernels are ranked by: elapsed time, and without that the traced waves' cycles.
    pub(crate) fn cost(&self) -> (Option<u64>, u64) {
        (self.occupancy.as_ref().map(|achieved| achieved.elapsed_cycles), self.profile.wave_cycles)
    }
}

/// How to summarise.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
#[cfg_attr(
    feature = "cli",
    command(
        after_help = "--top counts kernels. What --json prints is also a baseline for `diff`."
    )
)]
pub struct Options {
    /// Keep every loop and instruction. Without this, a summary is small enough to be a baseline.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub unabridged: bool,
}

analysis_by_workgroup!(EngineSample => Summary, Takes { untraced: Untraced::All, totals: true });

impl Options {
    fn filter(&self) -> WaveFilter {
        WaveFilter::default()
    }

    /// Predictions would take longer than all the rest, so they are left to `explain`.
    fn answer(&self, found: Found<'_, EngineSample>) -> Summary {
        let Found { timer, mut summary, collected, .. } = found;
        for whole in &mut summary.kernels {
            let kernel = Kernel::new(&timer, whole, &collected);
            *whole = whole.diagnosed(&kernel, &Diagnosis::of(&kernel), Work::of(&kernel));
            if !self.unabridged {
                whole.packed_profile = abridge_and_pack(&mut whole.profile);
                whole.findings.iter_mut().for_each(|f| f.addresses.truncate(f.instructions.len()));
            }
        }
        summary
    }
}

/// What a summary takes from a shader engine besides its traced waves.
#[derive(Debug, Default)]
struct EngineFigures {
    residency: Residency,
    cus: CuLaunches,
    valu: ValuTime,

    /// By the counter's position in the trace.
    totals: BTreeMap<usize, u64>,
}

impl EngineFigures {
    fn new(engine: u32) -> Self {
        Self { cus: CuLaunches::new(engine), ..Self::default() }
    }

    fn add(&mut self, batch: &Batch, matrix: &MatrixInstructions) {
        self.valu.add(batch, matrix);
        self.residency.add(batch);
        self.cus.add(batch);
        let counts = batch.records.counters.iter().flat_map(CounterSample::indexed_counts);
        self.count(counts.map(|(index, count)| (index, count.into())));
    }

    fn finish(mut self) -> Self {
        self.valu.finish();
        Self { residency: self.residency.finish(), ..self }
    }

    fn merged(mut self, other: Self) -> Self {
        self.residency.merge(other.residency);
        self.count(other.totals.into_iter());
        self
    }

    fn count(&mut self, counts: impl Iterator<Item = (usize, u64)>) {
        counts.for_each(|(index, count)| *self.totals.entry(index).or_insert(0) += count);
    }
}

impl Summary {
    fn new(
        trace: &Trace<'_>,
        profiles: Profiles,
        mut engines: Vec<EngineFigures>,
        loops: &[LoopCycles],
        coverage: &Coverage,
    ) -> Self {
        let gpu = trace.gpu();
        let mut cus: Vec<_> = engines.iter().map(|engine| engine.cus.clone()).collect();
        // Some writers put the engine's number into the header's CU, so waves are trusted first.
        if cus.iter().all(|engine| engine.traced_cu.is_none()) {
            let raw = trace.raw().into_iter().flat_map(|trace| &trace.engines);
            for (cus, engine) in cus.iter_mut().zip(raw) {
                cus.traced_cu = Some(engine.prescan.traced_cu).filter(|&cu| cu < target_cu::CUS);
            }
        }
        let valu: Vec<_> =
            engines.iter_mut().map(|engine| std::mem::take(&mut engine.valu)).collect();
        let target_cu = TargetCu::new(&cus);
        let EngineFigures { residency, totals, .. } =
            engines.into_iter().fold(EngineFigures::default(), EngineFigures::merged);
        let launches = trace.raw().into_iter().flat_map(|trace| &trace.launches);
        let counts = launches.flat_map(|launch| &launch.input.measured.counters);
        let mut summary = Self {
            clock_hz: residency.clock_hz(coverage.realtime_frequency),
            grid: trace.raw().and_then(|trace| trace.grid()),
            waves_launched: 0,
            waves_cut: 0,
            with_source: 0,
            traced_cus: target_cu.traced.clone(),
            engines_without_traced_cu: target_cu.missed_engines.clone(),
            better_cu: target_cu.better,
            aim: target_cu,
            profiler: trace.raw().map(|trace| trace.profiler()).unwrap_or_default(),
            wave_cycles: 0,
            cycles: Cycles::default(),
            kernels: Vec::new(),
            samples: trace.samples().overall,
            counters: CounterFigures::of(counts.map(|(name, value)| (&**name, *value))),
            trace_counters: trace_counters(trace, totals),
        };
        for kernel in profiles {
            let valu_cycles = ValuTime::busy_cycles(&valu, kernel.0, &kernel.1.profile.cycles);
            let context = KernelContext::new(trace, &kernel, &residency, loops, valu_cycles);
            let (entry, profiled) = kernel;
            let pipes = residency
                .traced_simd_cycles(entry)
                .map(|cycles| PipeUse::new(profiled.matrix_cycles, valu_cycles, cycles));
            let Profiled { profile, costs, slowest, waves_cut, with_source, .. } = profiled;
            let occupancy = residency.achieved(entry);
            if profile.waves == 0 && occupancy.is_none() {
                continue;
            }
            summary.waves_launched += occupancy.as_ref().map_or(0, |found| found.waves_launched);
            summary.waves_cut += waves_cut;
            summary.with_source += with_source;
            summary.wave_cycles += profile.wave_cycles;
            summary.cycles.add(&profile.cycles);

            let resources = resources(trace, entry, profile.name.as_deref(), &residency);
            let limit = gpu.and_then(|gpu| resources.limit(gpu));
            let slots = wave_slots(trace.program().family(), gpu);
            let (most_waves_per_simd, limited_by) = residency.limits(entry, limit, slots);
            summary.kernels.push(KernelSummary {
                profile,
                resources,
                occupancy,
                most_waves_per_simd,
                limited_by,
                pipes,
                slowest_wave: slowest,
                largest_costs: largest_costs::largest_costs(costs, pipes),
                bound: Bound::Unknown,
                is_at_floor: false,
                findings: Vec::new(),
                sampled_waves: 0,
                critical_path: Cycles::default(),
                work: None,
                packed_profile: None,
                context,
            });
        }
        summary.kernels.shrink_to_fit();
        summary.kernels.order_by_key(|kernel| std::cmp::Reverse(kernel.cost()));
        summary
    }
}

/// A bank has four counters. Those that nobody asked for have no name and count nothing.
fn trace_counters(trace: &Trace<'_>, totals: BTreeMap<usize, u64>) -> Vec<TraceCounter> {
    let names = trace.counter_names();
    let name = |index| CounterSample::name(names, index);
    let used = totals.into_iter().filter(|&(i, total)| total > 0 || i < names.len());
    used.map(|(index, total)| TraceCounter { name: name(index), total }).collect()
}

/// A launch's registers say what was allocated, dynamic LDS included. The code object says the rest.
fn resources(
    trace: &Trace<'_>,
    entry: Option<Pc>,
    symbol: Option<&str>,
    residency: &Residency,
) -> Resources {
    let metadata = entry.zip(symbol).and_then(|(entry, symbol)| {
        let mut objects = trace.library().objects(entry.code_object);
        objects.find_map(|(_, object)| object.kernel_metadata(symbol))
    });
    let (metadata, launch) = (metadata.as_ref(), residency.launch(entry));
    // A container describes one launch, which need not be this kernel's if there are several.
    let stated = trace.raw().filter(|trace| trace.kernels.len() == 1);
    let stated = stated.and_then(|trace| trace.workgroup_size());
    let threads = launch.map(|launch| launch.workgroup_size).or(stated);
    let threads = threads.map(|size| size.into_iter().fold(1, u32::saturating_mul));
    Resources {
        vgprs: metadata.map(|m| m.vgprs).or(launch.and_then(|launch| launch.vgprs)),
        agprs: metadata.map(|m| m.agprs),
        sgprs: metadata.and_then(|m| m.sgprs),
        lds_bytes: launch.and_then(|launch| launch.lds_bytes),
        static_lds_bytes: metadata.map(|m| m.lds_bytes),
        scratch_bytes: metadata.map(|m| m.scratch_bytes),
        workgroup_threads: threads.filter(|&threads| threads > 0),
        wave_size: metadata.map(|m| m.wave_size).or(launch.and_then(|launch| launch.wave_size)),
    }
}
