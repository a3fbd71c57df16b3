//! How long each load takes, and how many bytes a kernel moves and keeps in flight.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.memory(&sqtt::Selection::default())?;
//! for load in &report.dispatches[0].found.kernels[0].loads {
//!     println!("{}: {:?}", load.site.text, load.latency.map(|latency| latency.median));
//! }
//! # Ok::<(), sqtt::Error>(())
//! ```

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::Site;
use super::cycle_classes::ratio;
use super::describe::{Describe, View};
use super::distribution::Percentiles;
use super::measure::{
    ByWorkgroup, Executed, ExecutionSums, LoadSums, PipeRates, WaveFilter, WaveTimer,
    kernel_heading, kernel_sections,
};
use super::summary::KernelSummary;
use super::summary::pass::{Found, analysis_by_workgroup};
use super::wording::{self, mean, number, percent};
use crate::code::{InstructionId, Program};
use crate::document::{Document, Table, Tone, row};
use crate::isa::{Access, Operation, Space};
use crate::lean::Order;
use crate::pipeline::Answer;

const SHOWN_LOADS: usize = 10;

/// Which waves and iterations to measure.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// Which waves and iterations count.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub filter: WaveFilter,
}

/// The memory traffic of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Memory {
    /// The kernels that have selected waves, longest first.
    pub kernels: Vec<KernelMemory>,
}

/// The memory traffic of one kernel. Bytes assume that every lane is active, and count what
/// instructions ask for, not what reaches the caches or DRAM.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelMemory {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// The lanes that are taken to be active in each instruction.
    pub assumed_lanes: u32,
    /// The bytes of one wave.
    pub bytes_per_wave: Bytes,
    /// The vector-memory bytes that a CU moved in each cycle while it held a wave.
    pub bytes_per_cycle_per_cu: f64,
    /// The mean bytes of one wave's vector loads between their issue and the wait that retired
    /// them. A load may have arrived earlier, so this is an upper bound.
    pub bytes_in_flight_per_wave: f64,
    /// The same for all waves of a CU.
    pub bytes_in_flight_per_cu: f64,
    /// The hot loops, costliest first.
    pub loops: Vec<LoopBytes>,
    /// The instructions that read memory, those that were waited for longest first.
    pub loads: Vec<Load>,
}

/// Bytes by where they go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Bytes {
    /// Read from vector memory, scratch included.
    pub loaded: f64,
    /// Written to vector memory, atomics included.
    pub stored: f64,
    /// Read from LDS.
    pub lds_read: f64,
    /// Written to LDS by `ds_*` instructions.
    pub lds_written: f64,
}

/// The traffic of one loop, inner loops included.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoopBytes {
    /// The ELF address at which each iteration starts.
    pub header: u64,
    /// The bytes of one iteration of one wave.
    pub bytes_per_iteration: Bytes,
}

/// One instruction that reads memory.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Load {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// Its executions.
    pub hits: u64,
    /// The bytes of each.
    pub bytes: u64,
    /// Its latency, from the executions on which a wait blocked. Those are the slower ones.
    pub latency: Option<Percentiles>,
    /// Upper bounds for the other executions: the cycles until the end of the wait that retired each.
    pub latency_at_most: Option<Percentiles>,
    /// The part of the kernel's wave time that waits were blocked on it, from 0 to 1.
    pub waited_share: f64,
}

impl Bytes {
    /// The bytes of `rows`, divided by `count`.
    pub(crate) fn of(
        rows: impl Iterator<Item = (Access, u64)>,
        rates: &PipeRates,
        count: u64,
    ) -> Self {
        let mut bytes = Self::default();
        for (access, hits) in rows {
            let sum = match (access.space, access.operation) {
                (Space::Scalar, _) | (_, Operation::Shuffle) => continue,
                (Space::Lds, Operation::Load) => &mut bytes.lds_read,
                (Space::Lds, _) => &mut bytes.lds_written,
                (_, Operation::Load) => &mut bytes.loaded,
                _ => &mut bytes.stored,
            };
            *sum += ratio(rates.bytes(access) * hits, count);
        }
        bytes
    }

    /// Each kind with its name.
    pub(crate) fn named(&self) -> [(&'static str, f64); 4] {
        let Self { loaded, stored, lds_read, lds_written } = *self;
        [
            ("loaded", loaded),
            ("stored", stored),
            ("read from LDS", lds_read),
            ("written to LDS", lds_written),
        ]
    }

    fn text(&self) -> String {
        let kinds = self.named().into_iter().filter(|kind| kind.1 > 0.0);
        let parts: Vec<_> =
            kinds.map(|(name, bytes)| format!("{} B {name}", mean(bytes))).collect();
        if parts.is_empty() { "none".into() } else { parts.join(", ") }
    }
}

fn accesses<'a>(
    program: &Program,
    rows: impl Iterator<Item = (InstructionId, &'a Executed)>,
) -> impl Iterator<Item = (Access, u64)> {
    rows.filter_map(|(id, row)| Some((Access::from_text(program[id].text())?, row.hits)))
}

/// The mean bytes of one wave's vector loads that no wait has retired yet.
pub(crate) fn bytes_in_flight(
    program: &Program,
    latencies: &LoadSums,
    rates: &PipeRates,
    totals: &ExecutionSums,
) -> f64 {
    let in_flight = latencies.0.iter().filter_map(|(id, row)| {
        let access = Access::from_text(program[id].text())?;
        let cycles = row.exact.sum().saturating_add(row.at_most.sum());
        let is_load = access.is_vector() && access.operation == Operation::Load;
        is_load.then(|| rates.bytes(access) as f64 * ratio(cycles, totals.cycles.total()))
    });
    in_flight.fold(0.0, |sum, bytes| sum + bytes)
}

analysis_by_workgroup!(ByWorkgroup<(ExecutionSums, LoadSums)> => Memory, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        self.filter.clone()
    }

    fn answer(&self, found: Found<'_, ByWorkgroup<(ExecutionSums, LoadSums)>>) -> Memory {
        let kernels =
            found.kernels().filter(|(_, (totals, _))| totals.instructions.iter().next().is_some());
        Memory {
            kernels: kernels
                .map(|(kernel, sums)| KernelMemory::new(&found.timer, kernel, sums))
                .collect(),
        }
    }
}

impl Describe for Memory {
    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        kernel_sections(document, (coverage, view), &found.kernels, |document, kernel| {
            kernel_heading(document, kernel.name.as_deref(), found.kernels.len());
            kernel.describe(document, view.most(SHOWN_LOADS));
        });
    }
}

impl KernelMemory {
    fn new(
        timer: &WaveTimer<'_>,
        kernel: &KernelSummary,
        (totals, latencies): &(ExecutionSums, LoadSums),
    ) -> Self {
        let (rates, sharing) =
            (&PipeRates::new(timer.target(), kernel.resources.wave_size), kernel.context.sharing);
        let (program, flow, wave_cycles) = (timer.program, timer.flow(), totals.cycles.total());
        let (mut loads, in_flight) =
            (Vec::new(), bytes_in_flight(program, latencies, rates, totals));
        for (id, row) in latencies.0.iter() {
            let access = Access::from_text(program[id].text());
            let Some(access) = access.filter(|access| access.operation != Operation::Store) else {
                continue;
            };
            let load = Load {
                site: Site::new(program, id),
                hits: totals.hits(id),
                bytes: rates.bytes(access),
                latency: row.exact.percentiles(),
                latency_at_most: row.at_most.percentiles(),
                waited_share: ratio(row.waited, wave_cycles),
            };
            loads.push((Reverse((row.waited, access.is_vector(), load.hits)), load));
        }
        loads.order_by_key(|load| load.0);

        let all = || accesses(program, totals.instructions.iter());
        let per_cycle = Bytes::of(all(), rates, wave_cycles);
        let loops = totals.hot_loops().into_iter().map(|(number, iterations)| LoopBytes {
            header: program[flow.loops[number].header].address(),
            bytes_per_iteration: Bytes::of(
                accesses(program, totals.body(flow, number)),
                rates,
                iterations.count(),
            ),
        });
        Self {
            name: kernel.profile.name.clone(),
            assumed_lanes: rates.lanes,
            bytes_per_wave: Bytes::of(all(), rates, totals.waves),
            bytes_per_cycle_per_cu: (per_cycle.loaded + per_cycle.stored) * sharing.waves_per_cu,
            bytes_in_flight_per_wave: in_flight,
            bytes_in_flight_per_cu: in_flight * sharing.waves_per_cu,
            loops: loops.collect(),
            loads: loads.into_iter().map(|load| load.1).collect(),
        }
    }

    fn describe(&self, document: &mut Document, most: usize) {
        document.fact("Each wave", Tone::Plain, &self.bytes_per_wave.text());
        for LoopBytes { header, bytes_per_iteration } in &self.loops {
            let text = format!("{} (loop at {header:#x})", bytes_per_iteration.text());
            document.fact("Iteration", Tone::Plain, &text);
        }
        let [wave, cu] = [self.bytes_in_flight_per_wave, self.bytes_in_flight_per_cu].map(mean);
        document.fact(
            "In flight",
            Tone::Plain,
            &format!("on average at most {wave} B for a wave, {cu} B for a CU"),
        );
        document.fact(
            "Rate",
            Tone::Plain,
            &format!("{:.1} B per cycle on a CU", self.bytes_per_cycle_per_cu),
        );

        let mut table =
            Table::new(">waited|>blocked|>median|>90%|>others ≤|>address|<instruction|<source");
        for load in self.loads.iter().take(most) {
            let exact = |figure: fn(Percentiles) -> u64| {
                load.latency.map(figure).map(number).unwrap_or_default()
            };
            let figures = row![
                percent(load.waited_share),
                wording::percent_of(load.latency.map_or(0, |latency| latency.count), load.hits),
                exact(|latency| latency.median),
                exact(|latency| latency.p90),
                load.latency_at_most.map(|bound| number(bound.median)).unwrap_or_default(),
            ];
            table.push([figures, wording::site_cells(&load.site)].concat());
        }
        document.gap().table(table);
        document.left_out(self.loads.len().saturating_sub(most) as u64, "load");
        document.note(&format!(
            "Bytes assume that all {} lanes are active, and include cache hits. Latency is known \
            for the executions on which a wait blocked; \"others\" is the median upper bound for the rest.",
            self.assumed_lanes
        ));
    }
}
