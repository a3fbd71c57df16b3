//! The sample's executions on each pipe, and how busy they kept the pipe.

use crate::code::{Kind, Pipe, Site};
use crate::observed::Observed;
use crate::sample::Executed;
use crate::statistics::quantile;

/// A pipe's queue holds at most this many of its longest instructions.
const DEEPEST_QUEUE: f64 = 16.0;

/// An instruction occupies its pipe at most this many times as long as the trace reports.
const LONGEST_UNREPORTED: f32 = 4.0;

/// One execution on a pipe.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Issue {
    pub time: f64,
    pub wave: u32,
    pub position: u32,
    pub site: u32,
    /// For how long the execution stalled before `time`, and kept others from the pipe after it.
    pub stall: f32,
    pub occupancy: f32,
}

/// The executions on each pipe, in the order of their issue.
pub(crate) struct Issues(pub Vec<(Pipe, Vec<Issue>)>);

impl Issues {
    pub fn of(observed: &Observed) -> Self {
        let mut pipes: Vec<Vec<Issue>> = vec![Vec::new(); 4 * Pipe::COUNT];
        let kinds: Vec<Kind> = observed.code.sites.iter().map(|site| site.kind).collect();
        for (number, wave) in observed.waves.iter().enumerate() {
            for (position, step) in wave.path.steps.iter().enumerate() {
                let Some(pipe) = kinds[step.site as usize].pipe() else { continue };
                let simd = if pipe.is_shared_by_simds() { 0 } else { usize::from(wave.simd) };
                let (time, position) = (wave.issue(position), position as u32);
                let Executed { stall, busy, .. } = wave.executions[position as usize];
                let (stall, occupancy) = (stall as f32, (busy - stall) as f32);
                let issue = Issue {
                    time,
                    wave: number as u32,
                    position,
                    site: step.site,
                    stall,
                    occupancy,
                };
                pipes[4 * pipe as usize + simd].push(issue);
            }
        }
        let sorted = pipes.into_iter().filter_map(|mut issues| {
            issues.sort_by(|a, b| a.time.total_cmp(&b.time));
            measure_occupancies(&observed.code.sites, &mut issues);
            Some((kinds[issues.first()?.site as usize].pipe()?, issues))
        });
        Self(sorted.collect())
    }

    pub fn on(&self, pipe: Pipe) -> impl Iterator<Item = &[Issue]> {
        self.0.iter().filter(move |(own, _)| *own == pipe).map(|(_, issues)| &issues[..])
    }
}

impl Issue {
    /// The first attempt to issue.
    pub fn start(&self) -> f64 {
        self.time - f64::from(self.stall)
    }
}

/// Where the target's tables are silent, the next issue shows how long a pipe was occupied. Some
/// SIMDs issue two instructions at once, and some instructions take longer than they report.
fn measure_occupancies(sites: &[Site], issues: &mut [Issue]) {
    let (mut next, mut first_attempt) = (f64::MAX, f64::MAX);
    for issue in issues.iter_mut().rev() {
        let is_awaited = first_attempt <= issue.time;
        let longest = issue.occupancy * if is_awaited { LONGEST_UNREPORTED } else { 1.0 };
        let shown = longest.min((next - issue.time) as f32);
        issue.occupancy = sites[issue.site as usize].nominal_cycles.unwrap_or(shown);
        (next, first_attempt) = (issue.time, first_attempt.min(issue.start()));
    }
}

/// A pipe that takes instructions through a short queue.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PipeReplay {
    /// When the pipe will have finished all that it has been given.
    pub free: f64,
}

impl PipeReplay {
    /// Issues an instruction. The trace shows that the queue had room, whatever the tables say.
    pub fn issue(&mut self, time: f64, occupancy: f32, queue_cycles: f64) {
        self.free = self.free.clamp(time, time + queue_cycles) + f64::from(occupancy);
    }
}

/// How many cycles of work a pipe held when it accepted more, leaving rare extremes aside.
pub(crate) fn queue_cycles(sites: &[Site], issues: &[Issue]) -> f32 {
    let occupancy = |issue: &Issue| sites[issue.site as usize].nominal_cycles.unwrap_or(0.0);
    let deepest = DEEPEST_QUEUE * f64::from(issues.iter().map(occupancy).fold(0.0, f32::max));
    if deepest == 0.0 {
        return 0.0;
    }
    let mut replay = PipeReplay::default();
    let backlog = |issue: &Issue| {
        let backlog = (replay.free - issue.time).clamp(0.0, deepest);
        replay.issue(issue.time, occupancy(issue), deepest);
        backlog as f32
    };
    quantile(&mut issues.iter().map(backlog).collect::<Vec<_>>(), 0.95).unwrap_or(0.0)
}
