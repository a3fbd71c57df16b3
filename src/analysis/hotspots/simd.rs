//! Follows one SIMD's waves side by side, and measures each execution against the busy pipes.
//!
//! An execution's cycles are hidden while the SIMD does other work. The SIMD's own cycles are
//! divided so that none counts twice: a cycle in which a pipe is busy goes to the instruction that
//! issues to the highest such pipe, and a cycle in which all rest is shared equally by the waves.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::pipes::{ANY, ARITHMETIC, MATRIX, MEMORY, NO_PIPE, PIPES, SCALAR, VALU, VECTOR};
use super::pipes::{Pipes, WINDOW};
use crate::code::{Instruction, InstructionId, Program};
use crate::limits::KEPT_EXECUTIONS;
use crate::matrix::{is_matrix, nominal_cycles};
use crate::model::{Wave, kept};
use crate::target::Gpu;
use crate::units::{Category, Cycle};
use crate::wave::{OtherSimd, Record, Track};

/// Exposed cycles are counted in this many parts, which any number of waves up to 16 divides.
pub(super) const PARTS: u64 = 720_720;

/// gfx9's clock can be corrected backwards, so the last cycles before a horizon may yet get a wave.
const CLOCK_STEP: Cycle = 1 << 14;

/// Only damage puts more waves on a SIMD at once, or has more executions under way. Each window
/// looks at all of both, so the rest is left out.
const MOST_WAVES: usize = 64;
const MOST_OPEN: usize = 1 << 10;

/// The two ways in which an instruction of each pipe, or of none, can be hidden: behind which set
/// of pipes, and whether its own issue counts.
const CANDIDATES: [[(usize, bool); 2]; PIPES + 1] = [
    [(VALU, false), (MATRIX, false)],
    [(VALU, false), (MATRIX, true)],
    [(ARITHMETIC, true), (MEMORY, false)],
    [(VECTOR, true), (SCALAR, false)],
    [(ANY, true), (ANY, false)],
];
const HIGHER_PIPES: [usize; PIPES] = [NO_PIPE, MATRIX, ARITHMETIC, VECTOR];

const PIPE_BY_CATEGORY: [u8; 16] = {
    let mut pipes = [PIPES as u8; 16];
    pipes[Category::Valu as usize] = VALU as u8;
    pipes[Category::Vmem as usize] = MEMORY as u8;
    pipes[Category::Flat as usize] = MEMORY as u8;
    pipes[Category::Lds as usize] = MEMORY as u8;
    pipes[Category::Salu as usize] = SCALAR as u8;
    pipes[Category::Smem as usize] = SCALAR as u8;
    pipes
};

/// Which instructions of a program the matrix unit executes.
#[derive(Debug)]
pub struct MatrixWork {
    /// By [`InstructionId::slot`]: the least cycles for which it keeps the unit busy.
    cycles: Vec<Option<u16>>,
}

impl MatrixWork {
    /// A gfx9 trace has only the cycles that it takes to issue them, so the nominal ones are used.
    pub fn new(program: &Program, gpu: Option<Gpu>) -> Self {
        let nominal = |instruction| match program.family().target().traces_execution_time {
            false => nominal_cycles(program.family(), gpu, instruction),
            true => None,
        };
        let cycles = program.instructions().iter().map(|instruction: &Instruction| {
            is_matrix(instruction.mnemonic()).then(|| nominal(instruction).unwrap_or(0))
        });
        Self { cycles: std::iter::once(None).chain(cycles).collect() }
    }

    /// [`PIPES`] stands for none.
    #[inline(always)]
    fn pipe(&self, record: &Record, slot: usize) -> u8 {
        let pipe = PIPE_BY_CATEGORY[usize::from(record.category_code())];
        if (pipe == VALU as u8) & self.cycles[slot].is_some() { MATRIX as u8 } else { pipe }
    }
}

/// Work for a pipe, as one number that sorts by arrival, then by length, then by instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Work(u64);

impl Work {
    /// An issue that seems longer was held up by something else.
    const LONGEST: Cycle = (1 << 20) - 1;

    /// `arrival` counts from the start of the window.
    #[inline(always)]
    fn new(arrival: Cycle, cycles: Cycle, slot: u32, is_measured: bool, pipe: u8) -> Self {
        let time = (arrival.max(0) as u64) << 20 | cycles.clamp(0, Self::LONGEST) as u64;
        Self(time << 33 | u64::from(slot) << 3 | u64::from(is_measured) << 2 | u64::from(pipe % 4))
    }

    #[inline(always)]
    fn fields(self) -> (Cycle, Cycle, usize, bool, usize) {
        let (time, slot) = ((self.0 >> 33) as Cycle, (self.0 >> 3) as usize % (1 << 30));
        (time >> 20, time & Self::LONGEST, slot, self.0 & 4 != 0, self.0 as usize % 4)
    }
}

#[derive(Debug)]
struct KeptWave {
    lifetime: Range<Cycle>,
    is_measured: bool,
    /// False for the unmatched records of a wave, which are kept apart.
    is_resident: bool,
    wave: Arc<Wave>,
    /// How many records have become [`Execution`]s, and the latest end among those.
    taken: usize,
    busy_until: Cycle,
}

impl KeptWave {
    /// When the gap before the next execution begins.
    fn next_time(&self) -> Option<Cycle> {
        self.wave.track.records.get(self.taken).map(|record| record.time.min(self.busy_until))
    }

    fn first_time(&self) -> Cycle {
        self.next_time().unwrap_or(self.lifetime.start)
    }

    fn take_until(&mut self, until: Cycle, matrix: &MatrixWork, open: &mut Vec<Execution>) {
        let (before, mut busy_until) = (open.len(), self.busy_until);
        let Wave { track, ids, .. } = &*self.wave;
        for (record, &id) in track.records[self.taken..].iter().zip(&ids[self.taken..]) {
            let (from, end, slot) =
                (record.time.min(busy_until), record.end(), InstructionId::slot(id));
            if from >= until {
                break;
            }
            let pipe = matrix.pipe(record, slot);
            open.push(Execution {
                from,
                issue: end.min(record.time + record.stall()),
                end,
                earlier_end: busy_until,
                hidden: [0; 2],
                slot: slot as u32,
                pipe,
                is_measured: self.is_measured,
                is_queued: usize::from(pipe) == PIPES,
            });
            busy_until = busy_until.max(end);
        }
        (self.taken, self.busy_until) = (self.taken + open.len() - before, busy_until);
    }
}

/// An execution that reaches into the window, together with the gap before it.
#[derive(Clone, Copy, Debug)]
struct Execution {
    from: Cycle,
    issue: Cycle,
    end: Cycle,
    /// The wave's time until here belongs to earlier executions.
    earlier_end: Cycle,
    /// The cycles so far that each of its [`CANDIDATES`] hides.
    hidden: [Cycle; 2],
    slot: u32,
    pipe: u8,
    is_measured: bool,
    is_queued: bool,
}

/// The part of an execution's issue that no earlier issue to its pipe overlaps.
#[derive(Clone, Copy, Debug)]
struct Issue {
    start: Cycle,
    end: Cycle,
    slot: usize,
    pipe: usize,
}

/// The cycles of one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub hidden: u64,
    /// In [`PARTS`] of a cycle.
    pub exposed: u64,
}

#[derive(Debug, Default)]
pub(super) struct Simd {
    /// Everything before this time is measured. `None` before the first wave.
    now: Option<Cycle>,
    /// The waves that begin later, earliest first.
    coming: VecDeque<KeptWave>,
    running: Vec<KeptWave>,
    kept_executions: usize,
    other_simd: VecDeque<OtherSimd>,
    open: Vec<Execution>,
    work: Vec<Work>,
    issues: Vec<Issue>,
    issued_until: [Cycle; PIPES],
    pipes: Pipes,
    /// By [`InstructionId::slot`]. The first takes what is not measured. Empty until a wave comes.
    pub sums: Vec<Sums>,
    /// Some waves could not be measured together with those beside them.
    pub is_partial: bool,
}

impl Simd {
    /// A wave hides other waves' cycles even unless it `is_measured`.
    pub fn add_wave(&mut self, wave: &Arc<Wave>, is_measured: bool, matrix: &MatrixWork) {
        let (records, busy_until) = (&wave.track.records, wave.begin());
        let end = records.iter().map(Record::end).fold(wave.end(), Cycle::max);
        let waiting = |wave, is_resident| {
            let (lifetime, is_measured) = (busy_until..end, is_measured && is_resident);
            KeptWave { lifetime, is_measured, is_resident, wave, taken: 0, busy_until }
        };
        if !wave.has_unmatched() {
            return self.keep(waiting(kept(wave), true), matrix);
        }
        // Time in unknown code belongs to the gap before the next known instruction.
        for is_matched in [true, false] {
            let executions = records.iter().copied().zip(wave.ids.iter().copied());
            let (records, ids) = executions.filter(|(_, id)| id.is_some() == is_matched).unzip();
            let track = Track { records, ..Track::default() };
            let part = Wave { track, ids, engine: wave.engine, fit: Default::default() };
            self.keep(waiting(part.into(), is_matched), matrix);
        }
    }

    fn keep(&mut self, wave: KeptWave, matrix: &MatrixWork) {
        let first_time = wave.first_time();
        if self.now.is_some_and(|now| first_time < now) {
            self.start_afresh(matrix);
        }
        self.sums.resize(matrix.cycles.len(), Sums::default());
        self.kept_executions += wave.wave.ids.len();
        self.coming.insert(self.coming.partition_point(|w| w.first_time() <= first_time), wave);
    }

    pub fn add_other_simd(&mut self, records: &[OtherSimd]) {
        self.other_simd.extend(records);
    }

    /// Measures what no wave can touch that begins at `horizon` or later.
    pub fn settle(&mut self, horizon: Cycle, matrix: &MatrixWork) {
        self.advance(horizon.saturating_sub(CLOCK_STEP), matrix);
        if self.coming.len() > MOST_WAVES && self.kept_executions > KEPT_EXECUTIONS {
            self.start_afresh(matrix);
            self.is_partial = true;
        }
    }

    /// Measures all waves so far, so that the next ones may begin at any time.
    pub fn start_afresh(&mut self, matrix: &MatrixWork) {
        self.advance(Cycle::MAX, matrix);
        (self.now, self.pipes, self.issued_until) = (None, Pipes::default(), [0; PIPES]);
    }

    fn advance(&mut self, horizon: Cycle, matrix: &MatrixWork) {
        loop {
            let next_wave = |simd: &Self| simd.coming.front().map(KeptWave::first_time);
            let now = match self.now.filter(|_| !self.running.is_empty()) {
                Some(now) => now,
                None => next_wave(self).unwrap_or(Cycle::MAX),
            };
            while let Some(other) = self.other_simd.front().filter(|o| o.time < now.min(horizon)) {
                self.pipes.queue(MEMORY, other.time, other.cycles.into());
                self.other_simd.pop_front();
            }
            if now >= horizon {
                return;
            }
            while next_wave(self).is_some_and(|time| time <= now) {
                self.running.extend(self.coming.pop_front());
            }
            // Within a window, the same waves are resident.
            let ends = self.running.iter().flat_map(|w| [w.lifetime.start, w.lifetime.end]);
            let limit = ends.chain(next_wave(self)).filter(|&time| time > now).min();
            let until = self.measure_window(now, limit.unwrap_or(now + 1).min(horizon), matrix);

            let mut position = 0;
            self.is_partial |= self.running.len() > MOST_WAVES || self.open.len() > MOST_OPEN;
            self.running.retain(|wave| {
                position += 1;
                let goes_on = wave.lifetime.end >= until && position <= MOST_WAVES;
                self.kept_executions -= if goes_on { 0 } else { wave.wave.ids.len() };
                goes_on
            });
            self.open.truncate(MOST_OPEN);
            self.issues.truncate(MOST_OPEN);
            self.now = Some(until);
        }
    }

    /// Measures from `now` until `limit` at most, and returns how far.
    fn measure_window(&mut self, now: Cycle, limit: Cycle, matrix: &MatrixWork) -> Cycle {
        let resident = self.running.iter().filter(|w| w.is_resident && w.lifetime.contains(&now));
        let share = PARTS.checked_div(resident.count() as u64).unwrap_or(0);
        let until = limit.min(now + WINDOW as Cycle);
        self.running.iter_mut().for_each(|wave| wave.take_until(until, matrix, &mut self.open));
        self.gather_work(now..until);
        if self.work.is_empty() {
            let issues = self.open.iter().filter(|open| !open.is_queued).map(|open| open.issue);
            let next = issues.chain(self.running.iter().filter_map(KeptWave::next_time));
            let until = next.chain(self.other_simd.front().map(|o| o.time)).fold(limit, Cycle::min);
            let busy = self.pipes.draining(now);
            measure(&mut self.open, &mut self.issues, &mut self.sums, (now..until, share), busy);
            return until;
        }
        self.pipes.open(now..until);
        self.queue_work(now, matrix);
        let busy = self.pipes.close();
        measure(&mut self.open, &mut self.issues, &mut self.sums, (now..until, share), busy);
        until
    }

    fn gather_work(&mut self, window: Range<Cycle>) {
        self.work.resize(self.open.len(), Work::default());
        // Each is stored and only some are counted, since a branch could not be predicted.
        let mut count = 0;
        for open in &mut self.open {
            let Execution { issue, end, slot, pipe, is_measured, .. } = *open;
            let arrives = !open.is_queued & (issue < window.end);
            self.work[count] =
                Work::new(issue - window.start, end - issue, slot, is_measured, pipe);
            count += usize::from(arrives);
            open.is_queued |= arrives;
        }
        self.work.truncate(count);
        while let Some(other) = self.other_simd.front().filter(|other| other.time < window.end) {
            let (arrival, cycles) = (other.time - window.start, other.cycles.into());
            self.work.push(Work::new(arrival, cycles, 0, false, MEMORY as u8));
            self.other_simd.pop_front();
        }
        self.work.sort_unstable();
    }

    fn queue_work(&mut self, now: Cycle, matrix: &MatrixWork) {
        for work in &self.work {
            let (arrival, cycles, slot, is_measured, pipe) = work.fields();
            let (start, end) = (now + arrival, now + arrival + cycles);
            if pipe == MATRIX {
                self.pipes.add(MATRIX, start, cycles.max(matrix.cycles[slot].unwrap_or(0).into()));
                self.pipes.add(VALU, start, 3 * cycles / 4);
            } else {
                self.pipes.add(pipe, start, cycles);
            }
            if is_measured {
                let issued_until = &mut self.issued_until[pipe];
                self.issues.push(Issue {
                    start: start.max(*issued_until).min(end),
                    end,
                    slot,
                    pipe,
                });
                *issued_until = end.max(*issued_until);
            }
        }
    }
}

/// Adds what lies in `window`, and keeps what goes on after it. `share` is one wave's part of a
/// cycle, and `busy` counts a set of pipes' busy cycles up to a time.
fn measure(
    open: &mut Vec<Execution>,
    issues: &mut Vec<Issue>,
    sums: &mut [Sums],
    (window, share): (Range<Cycle>, u64),
    busy: impl Fn(usize, Cycle) -> Cycle,
) {
    let within = |time: Cycle| time.max(window.start).min(window.end);
    let at_rest = |set, from, until| (until - from - (busy(set, until) - busy(set, from))) as u64;
    let mut kept = 0;
    for position in 0..open.len() {
        let execution = &open[position];
        let (from, end) = (within(execution.from), within(execution.end));
        let untils = [within(execution.issue), end];
        let hidden = std::array::from_fn(|way| {
            let (set, with_issue) = CANDIDATES[usize::from(execution.pipe)][way];
            execution.hidden[way] + busy(set, untils[usize::from(with_issue)]) - busy(set, from)
        });
        let sums = &mut sums[execution.slot as usize * usize::from(execution.is_measured)];
        let resting = at_rest(ANY, within(execution.earlier_end).min(end), end);
        sums.exposed = sums.exposed.saturating_add(resting.saturating_mul(share));
        if execution.end >= window.end {
            open[kept] = Execution { hidden, ..*execution };
            kept += 1;
        } else {
            sums.hidden = sums.hidden.saturating_add(hidden[0].max(hidden[1]).max(0) as u64);
        }
    }
    open.truncate(kept);
    kept = 0;
    for position in 0..issues.len() {
        let issue @ Issue { start, end, slot, pipe } = issues[position];
        let cycles = at_rest(HIGHER_PIPES[pipe], within(start), within(end));
        sums[slot].exposed = sums[slot].exposed.saturating_add(cycles.saturating_mul(PARTS));
        if end > window.end {
            issues[kept] = issue;
            kept += 1;
        }
    }
    issues.truncate(kept);
}
