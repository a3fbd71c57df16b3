//! The summary's division of a wave's lifetime, execution by execution, for timelines.

use super::activity::{Activity, Memory};
use super::breakdown::{Steps, phase_classes, usual_kind};
use super::cycle_classes::{CycleClass, Cycles};
use crate::code::{InstructionId, Program};
use crate::matrix::nominal_cycles;
use crate::model::Wave;
use crate::target::Gpu;

/// The pipes are numbered as the classes that issue to them, which are the first.
pub const PIPES: usize = CycleClass::IssueLds as usize + 1;

/// One execution, and the cycles that it owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Phased {
    /// Which instruction, if it was matched.
    pub instruction: Option<InstructionId>,
    /// Its stall, its issue, and the gap until the next execution. They follow one another.
    pub phases: [(CycleClass, u64); 3],
    /// For how long after its stall it holds the pipe that it issues to, if any.
    pub pipe_cycles: u64,
}

/// The sums over one wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveTotals {
    /// Its lifetime by class.
    pub cycles: Cycles,
    /// For how long it held each pipe.
    pub pipes: [u64; PIPES],
}

/// Follows any number of waves of one program, on any thread.
#[derive(Debug)]
pub struct Phaser<'p> {
    steps: Steps<'p>,
    /// By instruction, what it does, what it waits for otherwise, and its nominal matrix cycles.
    kinds: Vec<((Activity, Memory), Option<u16>)>,
}

impl<'p> Phaser<'p> {
    pub fn new(program: &'p Program, gpu: Option<Gpu>) -> Self {
        let kind = |id| {
            let kind = usual_kind(program, id);
            let nominal = || nominal_cycles(program.family(), gpu, &program[id]);
            (kind, (kind.0 == Activity::Matrix).then(nominal).flatten())
        };
        Self { steps: Steps::new(program), kinds: program.ids().map(kind).collect() }
    }

    /// Calls `visit` for each execution. The first begins after the totals' launch cycles.
    #[inline]
    pub fn for_each(&self, wave: &Wave, mut visit: impl FnMut(&Phased)) -> WaveTotals {
        let mut totals = WaveTotals::default();
        let launch = self.steps.walk(wave, |owned| {
            let record = owned.record;
            let ((activity, otherwise), nominal) = match owned.id {
                Some(id) => self.kinds[id.index()],
                None => ((Activity::of_category(owned.category()), Memory::Other), None),
            };
            let [stalled, issuing, after] =
                phase_classes(activity, owned.retired.unwrap_or(otherwise));
            let phases = [
                (stalled, owned.stall),
                (issuing, owned.busy - owned.stall),
                (after, owned.cycles - owned.busy),
            ];
            phases.iter().for_each(|&(class, cycles)| totals.cycles[class] += cycles);

            let mut pipe_cycles = 0;
            if let Some(total) = totals.pipes.get_mut(issuing as usize) {
                let reported = (record.duration - record.stall()).max(0) as u64;
                pipe_cycles = nominal.map_or(reported, u64::from);
                *total = total.saturating_add(pipe_cycles);
            }
            visit(&Phased { instruction: owned.id, phases, pipe_cycles });
        });
        totals.cycles[CycleClass::Launch] = launch;
        totals
    }
}
