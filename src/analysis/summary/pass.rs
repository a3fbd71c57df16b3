//! One pass that gives a summary's figures, and whatever a collector makes of the workgroups.
//!
//! The measurements and the findings all rest on this: the figures tell how many waves shared each
//! pipe, and how wide a wave is.

use super::valu_time::MatrixInstructions;
use super::{EngineFigures, KernelSummary, Summary};
use crate::analysis::loops::cover::{LoopCover, LoopCycles};
use crate::analysis::measure::{
    ByWorkgroup, Collector, Measurement, SamplePlan, WaveFilter, WaveTimer,
};
use crate::analysis::profile::KernelProfiles;
use crate::model::Batch;
use crate::pipeline::{Coverage, Trace};

/// What the engines of a trace share.
#[doc(hidden)]
pub struct Pass<'t> {
    profiles: KernelProfiles<'t>,
    matrix: MatrixInstructions,
    timer: WaveTimer<'t>,
    plan: SamplePlan,
}

/// One engine while its batches arrive.
#[doc(hidden)]
pub struct Engine<'s, C> {
    pass: &'s Pass<'s>,
    figures: EngineFigures,
    cover: LoopCover<'s>,
    collector: C,
}

/// What is left of an engine.
#[doc(hidden)]
pub struct Ended<C: Collector>(EngineFigures, LoopCycles, C::Partial);

/// What a pass found.
pub(crate) struct Found<'t, C: Collector> {
    pub timer: WaveTimer<'t>,
    /// Unabridged, and without findings.
    pub summary: Summary,
    /// By engine.
    pub loop_cycles: Vec<LoopCycles>,
    pub collected: C::Output,
}

impl<'t> Pass<'t> {
    pub(crate) fn new(trace: &'t Trace<'t>, filter: WaveFilter) -> Self {
        // An export does not say beforehand which kernels have waves.
        let traced = trace.kernels().filter(|kernel| kernel.traced > 0 || trace.raw().is_none());
        Self {
            profiles: KernelProfiles::new(trace),
            matrix: MatrixInstructions::new(trace.program()),
            timer: WaveTimer::new(trace.program(), trace.gpu(), filter),
            plan: SamplePlan::new(traced.map(|kernel| kernel.entry)),
        }
    }

    pub(crate) fn begin<C: Collector>(&self, engine: u32) -> Engine<'_, C> {
        Engine {
            pass: self,
            figures: EngineFigures::new(engine),
            cover: LoopCover::new(&self.profiles.profiler),
            collector: C::new(&self.timer, engine),
        }
    }

    pub(crate) fn finish<C: Collector>(
        self,
        engines: Vec<Ended<C>>,
        coverage: &Coverage,
    ) -> Found<'t, C> {
        let Self { profiles, timer, plan, .. } = self;
        let (figures, (covers, partials)): (Vec<_>, (Vec<_>, Vec<_>)) = engines
            .into_iter()
            .map(|Ended(figures, cover, partial)| (figures, (cover, partial)))
            .unzip();
        let summary = Summary::new(profiles.trace, profiles.profiles(), figures, &covers, coverage);
        Found { timer, summary, loop_cycles: covers, collected: C::merge(&plan, partials) }
    }
}

impl<C: Collector> Engine<'_, C> {
    pub(crate) fn add(&mut self, batch: &Batch) {
        let Pass { profiles, matrix, timer, plan } = self.pass;
        profiles.add(batch);
        self.figures.add(batch, matrix);
        self.cover.add(batch);
        self.collector.add(timer, plan, batch);
    }

    pub(crate) fn end(self) -> Ended<C> {
        let partial = self.collector.end(&self.pass.timer, &self.pass.plan);
        Ended(self.figures.finish(), self.cover.finish(), partial)
    }
}

/// Makes `Options` an analysis that runs a [`Pass`]. It needs the methods `filter` and `answer`.
macro_rules! analysis_by_workgroup {
    ($collector:ty => $answer:ty, $takes:expr) => {
        const _: () = {
            use $crate::analysis::summary::pass::{Ended, Engine, Pass};
            use $crate::pipeline::{Coverage, Takes, Trace};

            impl $crate::analysis::Analysis for Options {
                type Shared<'t> = Pass<'t>;
                type Engine<'s> = Engine<'s, $collector>;
                type Partial = Ended<$collector>;
                type Answer = $answer;

                const TAKES: Takes = $takes;

                fn prepare<'t>(&self, trace: &'t Trace<'t>) -> $crate::error::Result<Pass<'t>> {
                    Ok(Pass::new(trace, self.filter()))
                }

                fn begin<'s>(&self, pass: &'s Pass<'_>, engine: u32) -> Self::Engine<'s> {
                    pass.begin(engine)
                }

                fn add(
                    &self,
                    _: &Pass<'_>,
                    engine: &mut Self::Engine<'_>,
                    batch: &$crate::model::Batch,
                ) {
                    engine.add(batch);
                }

                fn end(&self, engine: Self::Engine<'_>) -> Self::Partial {
                    engine.end()
                }

                fn finish(
                    &self,
                    pass: Pass<'_>,
                    engines: Vec<Self::Partial>,
                    coverage: &Coverage,
                ) -> $answer {
                    self.answer(pass.finish(engines, coverage))
                }
            }
        };
    };
}
pub(crate) use analysis_by_workgroup;

impl<M: Measurement> Found<'_, ByWorkgroup<M>> {
    /// The selected kernels that have sums, longest first.
    pub fn kernels(&self) -> impl Iterator<Item = (&KernelSummary, &M)> {
        let kernels = self.summary.kernels.iter();
        kernels.filter_map(|kernel| Some((kernel, self.collected.get(&kernel.context.entry)?)))
    }
}
