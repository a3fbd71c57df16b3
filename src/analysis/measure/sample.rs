//! Keeps a bounded sample of each kernel's workgroups, the same at any number of threads.
//!
//! An engine gives a run of consecutive workgroups. It drops the earliest if enough follow, since
//! a launch's first waves find the caches cold. The lowest engines that fill the budget count.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Mutex, PoisonError};

use super::by_workgroup::{Collector, Group, Grouper, is_selected, waves};
use super::timed_wave::WaveTimer;
use crate::lean::Collect;
use crate::model::Batch;
use crate::units::Pc;

/// Executions that are wanted of one kernel: in all, and from one engine.
const KERNEL_STEPS: usize = 1 << 18;
const RUN_STEPS: usize = 1 << 16;
/// Executions that are kept of one wave.
const WAVE_STEPS: usize = 1 << 16;
/// An engine that has sampled this many executions takes up no further kernel.
const ENGINE_STEPS: usize = 1 << 21;

/// The sampled workgroups, by kernel entry.
pub type Sample = BTreeMap<Option<Pc>, Vec<Group>>;

/// What the engines of one dispatch share while they sample.
#[derive(Debug)]
pub struct SamplePlan {
    entries: BTreeSet<Option<Pc>>,
    /// By kernel and engine, the executions with which that engine first filled its run.
    filled: Mutex<BTreeMap<(Option<Pc>, u32), usize>>,
}

/// One kernel's workgroups on one engine.
#[derive(Debug, Default)]
pub struct Run {
    groups: VecDeque<Group>,
    kept: usize,
    seen: usize,
}

/// Samples one shader engine.
#[derive(Debug)]
pub struct EngineSample {
    engine: u32,
    grouper: Grouper,
    runs: BTreeMap<Option<Pc>, Run>,
}

impl SamplePlan {
    /// Samples the kernels at `entries`.
    pub fn new(entries: impl IntoIterator<Item = Option<Pc>>) -> Self {
        Self { entries: entries.into_set(), filled: Mutex::default() }
    }

    /// Whether lower engines have filled the budget. That only ever turns true, so an engine that
    /// stops for this reason would have been left out in the end anyway.
    fn is_filled_below(&self, entry: Option<Pc>, engine: u32) -> bool {
        let filled = self.filled.lock().unwrap_or_else(PoisonError::into_inner);
        filled.range((entry, 0)..(entry, engine)).map(|row| row.1).sum::<usize>() >= KERNEL_STEPS
    }

    fn keep(&self, engine: u32, runs: &mut BTreeMap<Option<Pc>, Run>, groups: Vec<Group>) {
        let is_whole = |group: &Group| waves(group).all(|wave| !wave.steps.is_empty());
        for group in groups.into_iter().filter(|group| is_whole(group) && is_selected(group)) {
            let (entry, steps) = (group.entry, steps_of(&group));
            let run = runs.entry(entry).or_default();
            if run.is_complete() {
                continue;
            }
            if run.kept < RUN_STEPS && run.kept + steps >= RUN_STEPS {
                let mut filled = self.filled.lock().unwrap_or_else(PoisonError::into_inner);
                filled.insert((entry, engine), run.kept + steps);
            }
            (run.kept, run.seen) = (run.kept + steps, run.seen + steps);
            run.groups.push_back(group);
            while let Some(first) = run.groups.front().map(steps_of)
                && run.kept - first >= RUN_STEPS
            {
                run.groups.pop_front();
                run.kept -= first;
            }
        }
    }
}

impl Run {
    fn is_complete(&self) -> bool {
        self.seen >= 2 * RUN_STEPS
    }
}

impl Collector for EngineSample {
    type Partial = (u32, BTreeMap<Option<Pc>, Run>);
    type Output = Sample;

    fn new(timer: &WaveTimer<'_>, engine: u32) -> Self {
        Self { engine, grouper: Grouper::new(timer), runs: BTreeMap::new() }
    }

    fn add(&mut self, timer: &WaveTimer<'_>, plan: &SamplePlan, batch: &Batch) {
        let has_room = self.runs.values().map(|run| run.seen).sum::<usize>() < ENGINE_STEPS;
        let is_open =
            |entry: &Option<Pc>| self.runs.get(entry).map_or(has_room, |run| !run.is_complete());
        let open = plan.entries.iter().copied().filter(is_open).into_set();
        if open.iter().all(|&entry| plan.is_filled_below(entry, self.engine)) {
            return;
        }
        let groups = self
            .grouper
            .add(timer, batch, |wave| if open.contains(&wave.entry()) { WAVE_STEPS } else { 0 });
        plan.keep(self.engine, &mut self.runs, groups);
    }

    fn end(self, _: &WaveTimer<'_>, plan: &SamplePlan) -> Self::Partial {
        let Self { engine, grouper, mut runs } = self;
        plan.keep(engine, &mut runs, grouper.finish());
        runs.retain(|&entry, _| !plan.is_filled_below(entry, engine));
        (engine, runs)
    }

    fn merge(plan: &SamplePlan, engines: Vec<Self::Partial>) -> Sample {
        let mut kernels: BTreeMap<Option<Pc>, (usize, Vec<Group>)> = BTreeMap::new();
        for (engine, runs) in engines {
            for (entry, run) in runs {
                let (steps, groups) = kernels.entry(entry).or_default();
                if *steps < KERNEL_STEPS && !plan.is_filled_below(entry, engine) {
                    *steps += run.kept;
                    groups.extend(run.groups);
                }
            }
        }
        kernels.into_iter().map(|(entry, (_, groups))| (entry, groups)).into_map()
    }
}

fn steps_of(group: &Group) -> usize {
    waves(group).map(|wave| wave.steps.len()).sum()
}
