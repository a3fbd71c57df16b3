//! A wave with its cycle classes, loop iterations and wait links worked out, so that it can be
//! measured beside the other waves of its workgroup.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::wave_filter::WaveFilter;
use crate::analysis::CycleClass;
use crate::analysis::activity::Memory;
use crate::analysis::phases::{Phased, Phaser};
use crate::analysis::wait_links::WaitLinker;
use crate::code::{InstructionId, Program};
use crate::control_flow::ControlFlow;
use crate::iterations::{LoopWalker, Walk};
use crate::model::Wave;
use crate::target::{Gpu, Target};
use crate::units::{Category, Cycle};

/// A wait that finds its counter low enough takes less than this on every family.
const SHORTEST_BLOCKING_WAIT: u32 = 12;

/// One execution. It owns the cycles from `begin` until the next step begins.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub begin: Cycle,
    pub id: Option<InstructionId>,
    pub stall: u32,
    /// The stall and the issue.
    pub busy: u32,
    /// For how long the execution holds the pipe that it issues to.
    pub pipe_cycles: u32,
    /// The classes of the stall, of the issue and of the gap after the issue.
    pub classes: [CycleClass; 3],
    pub is_taken_branch: bool,
}

impl Step {
    pub fn issued(&self) -> Cycle {
        self.begin + Cycle::from(self.stall)
    }

    pub fn done(&self) -> Cycle {
        self.begin + Cycle::from(self.busy)
    }

    /// The class of its issue, which tells what kind of instruction it is.
    pub fn kind(&self) -> CycleClass {
        self.classes[1]
    }

    /// Whether this step, which is a wait, held the wave up.
    pub fn blocked(&self) -> bool {
        self.busy >= SHORTEST_BLOCKING_WAIT
    }
}

/// One pass through a loop's body, inner loops included.
#[derive(Clone, Debug)]
pub struct LoopPass {
    /// Which of [`ControlFlow::loops`].
    pub of_loop: usize,
    pub steps: Range<usize>,
    pub is_first: bool,
    pub is_last: bool,
}

/// One execution of a wait that retired something.
#[derive(Clone, Debug)]
pub struct Retirement {
    /// The wait's step.
    pub wait: usize,
    /// The step of the operation that the wait ended on: the newest of the slowest kind.
    pub last: usize,
    /// Its part of [`TimedWave::retired`].
    operations: Range<usize>,
}

/// What the measurements keep of a wave.
#[derive(Clone, Debug, Default)]
pub struct TimedWave {
    pub engine: u32,
    /// How many waves its slot held before.
    pub number: u32,
    pub begin: Cycle,
    /// The wave's end, or the end of its last step that was kept.
    pub end: Cycle,
    pub steps: Vec<Step>,
    /// In the order in which they end.
    pub passes: Vec<LoopPass>,
    /// In the order of the waits.
    pub retirements: Vec<Retirement>,
    retired: Vec<usize>,
    /// The steps that the filter lets count.
    pub selected: Range<usize>,
}

impl TimedWave {
    /// When the step at `index` begins, or the wave's end after the last step.
    #[inline]
    pub fn time_of(&self, index: usize) -> Cycle {
        self.steps.get(index).map_or(self.end, |step| step.begin)
    }

    /// The cycles that some steps own.
    pub fn cycles_of(&self, steps: &Range<usize>) -> u64 {
        (self.time_of(steps.end) - self.time_of(steps.start)).max(0) as u64
    }

    /// The three stretches of time that the step at `index` owns, each with its class.
    #[inline]
    pub fn phases(&self, index: usize) -> [(CycleClass, Range<Cycle>); 3] {
        let step = &self.steps[index];
        let times = [step.begin, step.issued(), step.done(), self.time_of(index + 1)];
        std::array::from_fn(|phase| (step.classes[phase], times[phase]..times[phase + 1]))
    }

    /// The steps of the operations that a wait retired.
    pub fn retired_by(&self, retirement: &Retirement) -> &[usize] {
        &self.retired[retirement.operations.clone()]
    }

    pub fn is_selected(&self) -> bool {
        !self.selected.is_empty()
    }

    /// The selected time before the first instruction.
    pub fn launch(&self) -> Range<Cycle> {
        let counts = self.is_selected() && self.selected.start == 0;
        self.begin..if counts { self.time_of(0) } else { self.begin }
    }

    /// The passes that lie wholly within the selected steps.
    pub fn selected_passes(&self) -> impl Iterator<Item = &LoopPass> {
        let Range { start, end } = self.selected;
        self.passes.iter().filter(move |pass| start <= pass.steps.start && pass.steps.end <= end)
    }

    /// The innermost loop that has more than half as many cycles as the costliest.
    fn main_loop(&self) -> Option<usize> {
        let mut cycles: BTreeMap<usize, (u64, bool)> = BTreeMap::new();
        for pass in &self.passes {
            let (sum, repeats) = cycles.entry(pass.of_loop).or_default();
            (*sum, *repeats) = (*sum + self.cycles_of(&pass.steps), *repeats || !pass.is_last);
        }
        cycles.retain(|_, row| row.1);
        let most = cycles.values().map(|row| row.0).max()?;
        cycles.iter().rev().find(|(_, row)| row.0 > most / 2).map(|(&number, _)| number)
    }

    fn steps_of_iterations(&self, numbers: &RangeInclusive<usize>) -> Range<usize> {
        let main = self.main_loop();
        let passes = self.passes.iter().filter(|pass| Some(pass.of_loop) == main);
        let passes = passes.take(numbers.end().saturating_add(1)).skip(*numbers.start());
        passes.map(|pass| pass.steps.clone()).reduce(|a, b| a.start..b.end).unwrap_or_default()
    }
}

/// Makes [`TimedWave`]s of any number of waves of one program, on any thread.
#[derive(Debug)]
pub struct WaveTimer<'p> {
    pub program: &'p Program,
    pub gpu: Option<Gpu>,
    pub filter: WaveFilter,
    phaser: Phaser<'p>,
    walker: LoopWalker,
    linker: WaitLinker,
}

impl<'p> WaveTimer<'p> {
    pub fn new(program: &'p Program, gpu: Option<Gpu>, filter: WaveFilter) -> Self {
        let (walker, linker) = (LoopWalker::new(program), WaitLinker::new(program));
        Self { program, gpu, filter, phaser: Phaser::new(program, gpu), walker, linker }
    }

    pub fn target(&self) -> &'static Target {
        Target::of(self.program.family(), self.gpu)
    }

    pub fn flow(&self) -> &ControlFlow {
        &self.walker.flow
    }

    /// Keeps the first `most_steps` executions of `wave`, which has this `number` in its slot.
    pub fn time(&self, wave: &Wave, number: u32, most_steps: usize) -> TimedWave {
        let mut timed =
            TimedWave { engine: wave.engine(), number, begin: wave.begin(), ..Default::default() };
        self.add_steps(&mut timed, wave, most_steps);
        self.add_passes(&mut timed, wave);
        self.add_retirements(&mut timed, wave);
        timed.selected = match &self.filter.iterations {
            _ if !self.filter.admits(wave.location(), number) => 0..0,
            Some(numbers) => timed.steps_of_iterations(numbers),
            None => 0..timed.steps.len(),
        };
        timed
    }

    fn add_steps(&self, timed: &mut TimedWave, wave: &Wave, most_steps: usize) {
        let mut executions = wave.executions().take(most_steps);
        timed.steps.reserve_exact(executions.len());
        let first = wave.execution(0).map_or(wave.end(), |first| first.time.min(wave.end()));
        let mut now = first.max(wave.begin());
        let narrow = |cycles: u64| cycles.try_into().unwrap_or(u32::MAX);
        self.phaser.for_each(wave, |&Phased { instruction, phases, pipe_cycles }| {
            let Some(execution) = executions.next() else { return };
            let [(_, stall), (_, issue), (_, gap)] = phases;
            timed.steps.push(Step {
                begin: now,
                id: instruction,
                stall: narrow(stall),
                busy: narrow(stall + issue),
                pipe_cycles: narrow(pipe_cycles),
                classes: phases.map(|phase| phase.0),
                is_taken_branch: execution.category == Category::Jump,
            });
            now += (stall + issue + gap) as Cycle;
        });
        timed.end = now;
    }

    fn add_passes(&self, timed: &mut TimedWave, wave: &Wave) {
        let TimedWave { steps, passes, end, .. } = timed;
        self.walker.for_each(wave, &mut Walk::default(), |iteration| {
            let first = iteration.first_execution;
            if first < steps.len() && iteration.end <= *end {
                let length = steps[first..].partition_point(|step| step.begin < iteration.end);
                let (of_loop, steps) = (iteration.of_loop, first..first + length);
                let (is_first, is_last) = (iteration.is_first, iteration.is_last);
                passes.push(LoopPass { of_loop, steps, is_first, is_last });
            }
        });
    }

    fn add_retirements(&self, timed: &mut TimedWave, wave: &Wave) {
        let TimedWave { steps, retirements, retired, .. } = timed;
        let rank = |&index: &usize| {
            (steps[index].id.map(|id| Memory::accessed_by(&self.program[id])), Reverse(index))
        };
        self.linker.for_each(wave, |link| {
            if link.wait >= steps.len() {
                return;
            }
            // A wait on several counters gives a link for each, and flat operations are in two.
            let earlier = retirements.pop_if(|earlier| earlier.wait == link.wait);
            let first = earlier.map_or(retired.len(), |earlier| earlier.operations.start);
            let others = retired.len();
            for source in link.sources {
                if !retired[first..others].contains(source) {
                    retired.push(*source);
                }
            }
            let last = retired[first..].iter().copied().min_by_key(rank).unwrap_or(link.wait);
            let operations = first..retired.len();
            retirements.push(Retirement { wait: link.wait, last, operations });
        });
    }
}
