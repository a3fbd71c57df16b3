//! Which instructions, opcodes, source lines, functions or blocks cost most.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.hotspots(&sqtt::Selection::default())?;
//! let costliest = &report.dispatches[0].found.hotspots[0];
//! println!("{:.0}% in {}", 100.0 * costliest.share, costliest.costliest.text);
//! # Ok::<(), sqtt::Error>(())
//! ```

pub(crate) mod hidden;
mod pipes;
pub(crate) mod ranking;
mod simd;
mod text;

use std::collections::BTreeMap;

use serde::Serialize;

use self::hidden::{HiddenCycles, SimdOverlap};
use self::ranking::Known;
use self::simd::MatrixWork;
use super::describe::View;
use super::measure::{
    ByWorkgroup, Collector, Measurement, PathSums, SamplePlan, WaveFilter, WaveTimer,
};
use super::pass::Analysis;
use super::thread_sums::ThreadSums;
use crate::error::Result;
use crate::instruction_sums::Costs;
use crate::model::{Batch, Wave};
use crate::pipeline::{Coverage, Takes, Trace, Untraced};
use crate::units::Pc;

pub use ranking::{Figures, Hotspot, Hotspots, ListedInstruction};

const SHOWN_HOTSPOTS: usize = 15;
const SHOWN_LISTINGS: usize = 3;

/// What one hotspot is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    /// One instruction.
    #[default]
    Instruction,
    /// All instructions with one mnemonic.
    Opcode,
    /// One source line.
    Source,
    /// One function, inlined or not.
    Function,
    /// One basic block.
    Block,
}

/// What hotspots are ranked by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ranking {
    /// Latency and idle cycles.
    #[default]
    Total,
    /// The part of the SIMDs' time that it takes.
    Exposed,
    /// The cycles on the critical paths of the workgroups.
    Critical,
    /// The total, with that of the code that was inlined there.
    Inclusive,
    /// The cycles in which it was held up.
    Stall,
    /// Stall and issue cycles.
    Latency,
    /// The gaps before it.
    Idle,
    /// Executions.
    Hits,
    /// PC samples. Without a trace this is always used, and without samples the total.
    Samples,
}

/// Which hotspots to find.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// What to rank
    #[cfg_attr(feature = "cli", arg(long, value_name = "WHAT", default_value = "instruction"))]
    pub by: Grouping,

    /// What to rank by
    #[cfg_attr(feature = "cli", arg(long, value_name = "FIGURE", default_value = "total"))]
    pub sort: Ranking,

    /// List N instructions before and after each hotspot's costliest one
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub context: Option<usize>,

    /// Keep only this many of the costliest hotspots.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub top: Option<usize>,
}

impl Analysis for Options {
    type Shared<'t> = CostSums<'t>;
    type Engine<'s> = (SimdOverlap<'s>, Option<(&'s Paths<'s>, ByWorkgroup<PathSums>)>);
    type Partial = (HiddenCycles, BTreeMap<Option<Pc>, PathSums>);
    type Answer = Hotspots;

    const TAKES: Takes = Takes { untraced: Untraced::Sampled, totals: true };

    fn fit_to(&mut self, view: &View) {
        self.top = Some(view.most(self.context.map_or(SHOWN_HOTSPOTS, |_| SHOWN_LISTINGS)));
    }

    fn abridged(&self, whole: &Hotspots) -> Option<Hotspots> {
        let hotspots = Vec::from_iter(whole.hotspots.iter().take(self.top?).cloned());
        let omitted = whole.hotspots_omitted + (whole.hotspots.len() - hotspots.len()) as u64;
        Some(Hotspots { hotspots, hotspots_omitted: omitted, ..*whole })
    }

    fn prepare<'t>(&self, trace: &'t Trace<'t>) -> Result<CostSums<'t>> {
        let matrix = MatrixWork::new(trace.program(), trace.gpu());
        let timer = || WaveTimer::new(trace.program(), trace.gpu(), WaveFilter::default());
        let paths = (self.sort == Ranking::Critical).then(|| (timer(), SamplePlan::new([])));
        Ok(CostSums { trace, matrix, paths, thread_sums: ThreadSums::default() })
    }

    fn begin<'s>(&self, sums: &'s CostSums<'_>, engine: u32) -> Self::Engine<'s> {
        let paths = sums.paths.as_ref().map(|paths| (paths, ByWorkgroup::new(&paths.0, engine)));
        (SimdOverlap::new(&sums.matrix), paths)
    }

    fn add(&self, sums: &CostSums<'_>, (overlap, paths): &mut Self::Engine<'_>, batch: &Batch) {
        let counts = |wave: &Wave| sums.trace.selects(wave.entry());
        sums.thread_sums.add(&batch.waves, |costs, wave| {
            if counts(wave) {
                costs.get_or_insert_with(|| Costs::new(sums.trace.program())).add_wave(wave);
            }
        });
        overlap.add(batch, counts);
        if let Some(((timer, plan), workgroups)) = paths {
            workgroups.add(timer, plan, batch);
        }
    }

    fn end(&self, (overlap, paths): Self::Engine<'_>) -> Self::Partial {
        let paths = paths.map(|((timer, plan), workgroups)| workgroups.end(timer, plan));
        (overlap.finish(), paths.unwrap_or_default())
    }

    fn finish(&self, sums: CostSums<'_>, engines: Vec<Self::Partial>, _: &Coverage) -> Hotspots {
        sums.ranker(engines)(self)
    }
}

type Paths<'t> = (WaveTimer<'t>, SamplePlan);

/// Adds up the cost of each instruction.
#[doc(hidden)]
pub struct CostSums<'a> {
    trace: &'a Trace<'a>,
    matrix: MatrixWork,
    /// Only if the critical path is asked for, since that takes twice as long.
    paths: Option<Paths<'a>>,
    thread_sums: ThreadSums<Option<Costs>>,
}

impl<'a> CostSums<'a> {
    /// Ranks the costs in any number of ways.
    pub(crate) fn ranker(
        self,
        engines: Vec<<Options as Analysis>::Partial>,
    ) -> impl Fn(&Options) -> Hotspots + 'a {
        let (program, samples) = (self.trace.program(), self.trace.samples());
        let (mut costs, mut hidden) = (Costs::new(program), HiddenCycles::default());
        self.thread_sums.into_sums().flatten().for_each(|other| costs.merge(&other));
        let mut path = self.paths.map(|_| PathSums::default());
        for (of_engine, kernels) in engines {
            hidden.merge(of_engine);
            let selected = kernels.iter().filter(|(entry, _)| self.trace.selects(**entry));
            selected.for_each(|(_, sums)| path.iter_mut().for_each(|path| path.merge(sums)));
        }
        let totals = self.trace.totals();
        let kernels = totals.iter().flat_map(|totals| &totals.kernels);
        for kernel in kernels.filter(|kernel| self.trace.selects(Some(kernel.entry))) {
            kernel.costs().for_each(|(id, cost)| costs[id].add(cost));
        }
        move |options| {
            let known = match totals {
                None => Known::Waves(&hidden, path.as_ref()),
                Some(totals) if totals.have_stalls => Known::Totals,
                Some(_) => Known::Latencies,
            };
            Hotspots::new(program, &costs, known, samples, options)
        }
    }
}
