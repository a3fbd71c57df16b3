//! For each hot loop, the cycles per iteration that each pipe would need if it alone counted.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.floors(&sqtt::Selection::default())?;
//! let main = &report.dispatches[0].found.kernels[0].loops[0];
//! println!("{:.0} cycles, of which the VALU needs {:.0}", main.measured.mean, main.valu);
//! # Ok::<(), sqtt::Error>(())
//! ```

use serde::{Deserialize, Serialize};

use super::CycleClass;
use super::cycle_classes::ratio;
use super::describe::{Describe, View};
use super::distribution::Percentiles;
use super::measure::{
    ByWorkgroup, ChainSums, ExecutionSums, Pipe, PipeRates, WaveFilter, WaveTimer, kernel_heading,
    kernel_sections, percentiles,
};
use super::site::source_line;
use super::summary::KernelSummary;
use super::summary::pass::{Found, analysis_by_workgroup};
use super::wording::{self, mean, percent};
use crate::document::{Cell, Document, Table, Tone, row};
use crate::isa::Access;
use crate::lean::Order;
use crate::pipeline::Answer;

const SHOWN_LOOPS: usize = 3;

/// Which waves and iterations to measure.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// Which waves and iterations count.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub filter: WaveFilter,
}

/// The floors of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Floors {
    /// The kernels that have selected waves, longest first.
    pub kernels: Vec<KernelFloors>,
}

/// The floors of one kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelFloors {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// Its loops that have a twentieth of its wave time, costliest first.
    pub loops: Vec<LoopFloors>,
}

/// The floors of one loop, in cycles per iteration. Its figures include its inner loops.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoopFloors {
    /// The id of its code object.
    pub code_object: u64,
    /// The ELF address at which each iteration starts.
    pub header: u64,
    /// The loop's source line, if known.
    pub source: Option<String>,
    /// Its part of the kernel's wave time, from 0 to 1.
    pub share: f64,
    /// What an iteration took.
    pub measured: Percentiles,
    /// How many waves of a SIMD were in the loop at once, and so shared its pipes.
    pub waves_per_simd: f64,
    /// The same for a CU, whose SIMDs share the LDS and the path to vector memory.
    pub waves_per_cu: f64,
    /// The matrix unit, by nominal cycles.
    pub matrix: f64,
    /// The vector ALU.
    pub valu: f64,
    /// The scalar unit.
    pub scalar: f64,
    /// The LDS, with every lane active and no bank conflict.
    pub lds: f64,
    /// Vector-memory issue, with every lane active and every access a coalesced hit.
    pub vmem: f64,
    /// One wave's own instructions, which it issues one after another.
    pub issue: f64,
    /// The longest chain of register dependences from one iteration to the next. Null if no wave
    /// ran two of the selected iterations in a row.
    pub chain: Option<f64>,
}

analysis_by_workgroup!(ByWorkgroup<(ExecutionSums, ChainSums)> => Floors, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        self.filter.clone()
    }

    fn answer(&self, found: Found<'_, ByWorkgroup<(ExecutionSums, ChainSums)>>) -> Floors {
        let kernels = found.kernels().map(|(kernel, (totals, chains))| {
            let hot = totals.hot_loops().into_iter();
            let loops = hot.filter_map(|(number, _)| {
                LoopFloors::new(&found.timer, kernel, (totals, chains), number)
            });
            KernelFloors { name: kernel.profile.name.clone(), loops: loops.collect() }
        });
        Floors { kernels: kernels.collect() }
    }
}

impl Describe for Floors {
    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        kernel_sections(document, (coverage, view), &found.kernels, |document, kernel| {
            kernel_heading(document, kernel.name.as_deref(), found.kernels.len());
            kernel.loops.iter().take(view.most(SHOWN_LOOPS)).for_each(|one| one.describe(document));
            document.left_out(
                kernel.loops.len().saturating_sub(view.most(SHOWN_LOOPS)) as u64,
                "cheaper loop",
            );
            let note = match kernel.loops.is_empty() {
                true => "No loop of known code has a twentieth of the wave time.",
                false => {
                    "A pipe's floor counts all waves that share the pipe. LDS and vector memory are taken at their peak rates, with every lane active."
                }
            };
            document.note(note);
        });
    }
}

impl LoopFloors {
    /// The floors of the loop with this `number`, if it repeated.
    pub(crate) fn new(
        timer: &WaveTimer<'_>,
        kernel: &KernelSummary,
        (totals, chains): (&ExecutionSums, &ChainSums),
        number: usize,
    ) -> Option<Self> {
        let (program, flow, iterations) = (timer.program, timer.flow(), totals.iterations(number)?);
        let rates = PipeRates::new(timer.target(), kernel.resources.wave_size);
        let (mut by_pipe, mut issue) = ([0; Pipe::ALL.len()], 0);
        for (id, row) in totals.body(flow, number) {
            if let Some((pipe, busy)) = rates.work(Access::from_text(program[id].text()), row) {
                by_pipe[pipe as usize] += busy;
            }
            issue += row.kind.filter(|kind| kind.is_issue()).map_or(0, |kind| row.cycles[kind]);
        }
        let header = flow.loops[number].header;
        let (pc, sharing) = (program.pc(header), kernel.context.sharing_in(program.pc(header)));
        let [matrix, valu, scalar, lds, vmem] = Pipe::ALL
            .map(|pipe| ratio(by_pipe[pipe as usize], iterations.count()) * sharing.waves_on(pipe));
        // gfx950 issues for two waves in one turn, so the VALU is busy for less than the sum of its issues.
        let overlap =
            ratio(kernel.context.valu_cycles, kernel.profile.cycles[CycleClass::IssueValu]);
        // A sample may have only the faster waves, so the whole trace gives the measured figure.
        let whole = kernel.profile.loops.iter().find(|whole| whole.pc() == pc);
        let whole = whole.filter(|_| timer.filter == WaveFilter::default());
        Some(Self {
            code_object: pc.code_object,
            header: pc.address,
            source: whole
                .and_then(|whole| whole.source.clone())
                .or_else(|| source_line(program, header)),
            share: whole
                .map_or(ratio(iterations.sum(), totals.cycles.total()), |whole| whole.share),
            measured: whole.and_then(|whole| whole.iteration).or(iterations.percentiles())?,
            waves_per_simd: sharing.waves_per_simd,
            waves_per_cu: sharing.waves_per_cu,
            matrix,
            valu: valu * overlap.min(1.0),
            scalar,
            lds,
            vmem,
            issue: ratio(issue, iterations.count()),
            chain: chains.0.get(&number).copied(),
        })
    }

    /// Each floor with its name, in a fixed order.
    pub(crate) fn named(&self) -> Vec<(&'static str, f64)> {
        let pipes = [self.matrix, self.valu, self.scalar, self.lds, self.vmem];
        let own =
            [Some(("one wave's issue", self.issue)), self.chain.map(|n| ("dependence chain", n))];
        Pipe::ALL.map(Pipe::name).into_iter().zip(pipes).chain(own.into_iter().flatten()).collect()
    }

    /// The floors above 0, highest first.
    pub(crate) fn ranked(&self) -> Vec<(&'static str, f64)> {
        let mut floors = self.named();
        floors.retain(|floor| floor.1 > 0.0);
        floors.order_by(|a, b| b.1.total_cmp(&a.1));
        floors
    }

    fn describe(&self, document: &mut Document) {
        let line = self.source.as_deref().map(|line| format!(" ({})", wording::source(Some(line))));
        let (line, share) = (line.unwrap_or_default(), percent(self.share));
        document.heading(&format!("Loop at {:#x}{line}, {share} of wave time", self.header));
        let Self { measured, waves_per_simd, waves_per_cu, .. } = self;
        let text = format!("{} on average; {}", mean(measured.mean), percentiles(measured));
        document.fact("Iteration", Tone::Plain, &text);
        let text = format!("{waves_per_simd:.1} waves on a SIMD, {waves_per_cu:.1} on a CU");
        document.fact("Shared by", Tone::Plain, &text);
        let mut table = Table::new("<floor|>cycles|>of an iteration|<");
        for (name, cycles) in self.ranked() {
            let part = cycles / measured.mean.max(1.0);
            table.push(row![
                name,
                mean(cycles),
                percent(part),
                Cell::new(Tone::Accent, wording::bar(part, 20))
            ]);
        }
        document.table(table);
    }
}
