//! One dispatch as the analyses see it, whether it is raw or exported.

use std::collections::BTreeSet;

use regex::Regex;

use super::exported::Exported;
use super::owners::Distinction;
use super::report::Coverage;
use super::selection::matches;
use super::stream::{Outcome, Sink};
use super::trace::{Kernel, Trace, UNKNOWN_GPU};
use crate::analysis::{Samples, Totals, lifetime};
use crate::code::Program;
use crate::error::{Error, Result};
use crate::input::Library;
use crate::limits::LATEST_CYCLE;
use crate::model::Batch;
use crate::target::Gpu;
use crate::units::{Cycle, Pc};

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Raw(&'a Trace<'a>),
    Exported(&'a Exported<'a>),
}

impl<'a> Origin<'a> {
    fn kernels(self) -> &'a [Kernel] {
        match self {
            Self::Raw(trace) => &trace.kernels,
            Self::Exported(exported) => &exported.kernels,
        }
    }
}

/// One dispatch, whose waves can be streamed any number of times.
pub struct Subject<'a> {
    origin: Origin<'a>,
    /// The entries of the kernels that the selection names, if it names any.
    selected: Option<BTreeSet<Option<Pc>>>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(origin: Origin<'a>, pattern: Option<&Regex>) -> Self {
        let select = |pattern: &Regex| {
            let is_named = |k: &&Kernel| matches(Some(pattern), k.symbol.as_deref().as_slice());
            origin.kernels().iter().filter(is_named).map(|kernel| kernel.entry).collect()
        };
        Self { origin, selected: pattern.map(select) }
    }

    /// The raw trace, which knows some things that an export does not.
    pub fn trace(&self) -> Option<&'a Trace<'a>> {
        match self.origin {
            Origin::Raw(trace) => Some(trace),
            Origin::Exported(_) => None,
        }
    }

    /// The code that its waves can reach.
    pub fn program(&self) -> &'a Program {
        match self.origin {
            Origin::Raw(trace) => trace.program(),
            Origin::Exported(exported) => &exported.program,
        }
    }

    /// The PC samples of that code.
    pub fn samples(&self) -> &'a Samples {
        match self.origin {
            Origin::Raw(trace) => trace.samples(),
            Origin::Exported(exported) => &exported.samples,
        }
    }

    /// Each instruction's totals, if those are all that is known of its waves.
    pub fn totals(&self) -> Option<&'a Totals> {
        match self.origin {
            Origin::Raw(_) => None,
            Origin::Exported(exported) => exported.totals.as_ref(),
        }
    }

    /// The files of that code.
    pub fn library(&self) -> &'a Library {
        match self.origin {
            Origin::Raw(trace) => &trace.library,
            Origin::Exported(exported) => &exported.library,
        }
    }

    /// The exact GPU, if anything tells.
    pub fn gpu(&self) -> Option<Gpu> {
        match self.origin {
            Origin::Raw(trace) => trace.gpu(),
            Origin::Exported(exported) => exported.gpu,
        }
    }

    /// The names of the SQ counters in its trace, as far as a file gives them.
    pub fn counter_names(&self) -> &'a [String] {
        match self.origin {
            Origin::Raw(trace) => &trace.dispatch.input.counter_names,
            Origin::Exported(exported) => &exported.counter_names,
        }
    }

    /// Whether waves that started at `entry` are asked about.
    pub fn selects(&self, entry: Option<Pc>) -> bool {
        self.selected.as_ref().is_none_or(|selected| selected.contains(&entry))
    }

    /// The selected kernels.
    pub fn kernels(&self) -> impl Iterator<Item = &'a Kernel> {
        self.origin.kernels().iter().filter(|kernel| self.selects(kernel.entry))
    }

    /// Folds each engine's batches into a state that `start` makes for its number, and returns
    /// what `finish` makes of those, by rising engine.
    pub fn fold<T: Send, O: Send>(
        &self,
        start: impl Fn(u32) -> T + Sync,
        add: impl Fn(&mut T, &Batch) + Sync,
        finish: impl Fn(T) -> O + Sync,
    ) -> Result<(Vec<O>, Outcome)> {
        let (add, finish) = (&add, &finish);
        let sink_for = |engine| {
            Ok(Fold {
                subject: self,
                engine,
                state: start(engine),
                add,
                finish,
                cycles: 0,
                running: None,
            })
        };
        let (engines, mut outcome) = match self.origin {
            Origin::Raw(trace) => trace.stream(sink_for),
            Origin::Exported(exported) => exported.stream(sink_for),
        }?;
        outcome.engines = engines.iter().map(|engine| engine.0).collect();
        outcome.elapsed_cycles = engines.iter().filter_map(|engine| engine.1).max();
        Ok((engines.into_iter().map(|engine| engine.2).collect(), outcome))
    }

    /// Which dispatch this is, and what streaming it came to.
    pub fn coverage(&self, outcome: Outcome) -> Coverage {
        let (process, agent, dispatch) = match self.origin {
            Origin::Raw(Trace { dispatch, .. }) => {
                (dispatch.process(), dispatch.agent(), dispatch.id())
            }
            Origin::Exported(Exported { folder, .. }) => {
                (folder.process.as_str(), folder.agent, folder.dispatch)
            }
        };
        let family = self.program().family();
        let running = self.kernels().filter(|kernel| kernel.launched + kernel.traced > 0);
        let mut names: BTreeSet<_> = running.filter_map(|kernel| kernel.symbol.clone()).collect();
        let untraced = self.trace().filter(|trace| trace.engines.is_empty());
        names.extend(untraced.iter().flat_map(|trace| trace.kernel_names()).map(String::from));
        let unnamed_gpu = || match self.origin {
            Origin::Raw(trace) => trace.gpu_name(),
            Origin::Exported(exported) if exported.lacks_family => UNKNOWN_GPU.into(),
            Origin::Exported(_) => family.to_string(),
        };
        Coverage {
            process: process.to_owned(),
            agent,
            dispatch,
            gpu: self.gpu().map_or_else(unnamed_gpu, |gpu| gpu.to_string()),
            kernel_names: names.into_iter().collect(),
            untraced_launches: self.trace().map_or(0, Trace::untraced_launches),
            engines: outcome.engines,
            elapsed_cycles: outcome.elapsed_cycles,
            waves: outcome.waves,
            instructions: outcome.instructions,
            stitched: outcome.stitched,
            diagnostics: outcome.diagnostics,
            family,
            distinction: Distinction::default(),
        }
    }
}

struct Fold<'a, T, O> {
    subject: &'a Subject<'a>,
    /// The first start and the latest start or end of a selected kernel's wave.
    running: Option<[Cycle; 2]>,
    engine: u32,
    state: T,
    add: &'a (dyn Fn(&mut T, &Batch) + Sync),
    finish: &'a (dyn Fn(T) -> O + Sync),
    /// The sum of the lifetimes so far. Bounding it keeps the analyses' sums from overflowing.
    cycles: u64,
}

impl<T: Send, O: Send> Sink for Fold<'_, T, O> {
    type Output = (u32, Option<u64>, O);
    const READS_TIMELINES: bool = false;
    const PREFERS_SMALL_BATCHES: bool = true;

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        self.cycles = batch.waves.iter().map(lifetime).fold(self.cycles, u64::saturating_add);
        if self.cycles > LATEST_CYCLE as u64 {
            let reason = "its waves ran for months in all, so its clock must be damaged";
            return Err(Error::invalid(&format!("shader engine {}", self.engine), reason));
        }
        let mut rows = batch.records.occupancy.iter().filter(|row| self.subject.selects(row.entry));
        let first = || rows.clone().find(|row| row.start).map(|row| [row.time; 2]);
        self.running = self.running.or_else(first);
        if let Some((running, last)) = self.running.as_mut().zip(rows.next_back()) {
            running[1] = running[1].max(last.time);
        }
        (self.add)(&mut self.state, batch);
        Ok(())
    }

    fn finish(self) -> Result<Self::Output> {
        let elapsed = self.running.map(|[first, last]| last.abs_diff(first));
        Ok((self.engine, elapsed, (self.finish)(self.state)))
    }
}
