//! Which instructions, opcodes, source lines, functions or blocks cost most.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.hotspots(&sqtt::Selection::default())?;
//! let costliest = &report.dispatches[0].found.hotspots[0];
//! println!("{:.0}% in {}", 100.0 * costliest.share, costliest.costliest.text);
//! # Ok::<(), sqtt::Error>(())
//! ```

pub(crate) mod exposed;
pub(crate) mod hidden;
pub(crate) mod ranking;
mod text;

use serde::Serialize;

use self::hidden::{HiddenCycles, MatrixWork, SimdOverlap};
use self::ranking::Known;
use super::describe::View;
use super::pass::Analysis;
use super::thread_sums::ThreadSums;
use crate::error::Result;
use crate::instruction_sums::Costs;
use crate::model::{Batch, Wave};
use crate::pipeline::{Coverage, Takes, Trace, Untraced};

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
    type Engine<'s> = SimdOverlap<'s>;
    type Partial = HiddenCycles;
    type Answer = Hotspots;

    const TAKES: Takes = Takes { untraced: Untraced::Sampled, totals: true };

    fn fit_to(&mut self, view: &View) {
        self.top = Some(view.most(self.context.map_or(SHOWN_HOTSPOTS, |_| SHOWN_LISTINGS)));
    }

    fn prepare<'t>(&self, trace: &'t Trace<'t>) -> Result<CostSums<'t>> {
        let matrix = MatrixWork::new(trace.program(), trace.gpu());
        Ok(CostSums { trace, matrix, thread_sums: ThreadSums::default() })
    }

    fn begin<'s>(&self, sums: &'s CostSums<'_>, _: u32) -> SimdOverlap<'s> {
        SimdOverlap::new(&sums.matrix)
    }

    fn add(&self, sums: &CostSums<'_>, overlap: &mut SimdOverlap<'_>, batch: &Batch) {
        let counts = |wave: &Wave| sums.trace.selects(wave.entry());
        sums.thread_sums.add(&batch.waves, |costs, wave| {
            if counts(wave) {
                costs.get_or_insert_with(|| Costs::new(sums.trace.program())).add_wave(wave);
            }
        });
        overlap.add(batch, counts);
    }

    fn end(&self, overlap: SimdOverlap<'_>) -> HiddenCycles {
        overlap.finish()
    }

    fn finish(&self, sums: CostSums<'_>, engines: Vec<HiddenCycles>, _: &Coverage) -> Hotspots {
        sums.ranker(engines)(self)
    }
}

/// Adds up the cost of each instruction.
#[doc(hidden)]
pub struct CostSums<'a> {
    trace: &'a Trace<'a>,
    matrix: MatrixWork,
    thread_sums: ThreadSums<Option<Costs>>,
}

impl<'a> CostSums<'a> {
    /// Ranks the costs in any number of ways.
    pub(crate) fn ranker(self, engines: Vec<HiddenCycles>) -> impl Fn(&Options) -> Hotspots + 'a {
        let (program, samples) = (self.trace.program(), self.trace.samples());
        let (mut costs, mut hidden) = (Costs::new(program), HiddenCycles::default());
        self.thread_sums.into_sums().flatten().for_each(|other| costs.merge(&other));
        engines.into_iter().for_each(|engine| hidden.merge(engine));
        let totals = self.trace.totals();
        let kernels = totals.iter().flat_map(|totals| &totals.kernels);
        for kernel in kernels.filter(|kernel| self.trace.selects(Some(kernel.entry))) {
            kernel.costs().for_each(|(id, cost)| costs[id].add(cost));
        }
        move |options| {
            let known = match totals {
                None => Known::Waves(&hidden),
                Some(totals) if totals.have_stalls => Known::Totals,
                Some(_) => Known::Latencies,
            };
            Hotspots::new(program, &costs, known, samples, options)
        }
    }
}
