//! How many of an instruction's cycles overlap useful work on the same SIMD, and how many of the
//! SIMD's cycles it takes.
//!
//! A wave can be measured only when all waves beside it have ended, so it is kept until a batch's
//! horizon has passed its end.

use rayon::prelude::*;

use super::exposed::{Issues, PARTS, Rests};
use crate::analysis::busy_time::{Cursor, Pipe, Span, union};
use crate::code::{Instruction, InstructionId, Program};
use crate::limits::KEPT_EXECUTIONS;
use crate::matrix::{is_matrix, nominal_cycles};
use crate::model::{Batch, Wave};
use crate::target::Gpu;
use crate::units::{Category, Cycle};
use crate::wave::Record;

/// The pipes, and after them the unions of the first two, the first three and all.
const MATRIX: usize = 0;
const VALU: usize = 1;
const MEMORY: usize = 2;
const SCALAR: usize = 3;
const ARITHMETIC: usize = 4;
const VECTOR: usize = 5;
const ANY: usize = 6;

/// The two ways in which an instruction of each pipe, or of none, can be hidden: behind which busy
/// time, and whether its own issue counts.
const CANDIDATES: [[(usize, bool); 2]; 5] = [
    [(VALU, false), (MATRIX, false)],
    [(VALU, false), (MATRIX, true)],
    [(ARITHMETIC, true), (MEMORY, false)],
    [(VECTOR, true), (SCALAR, false)],
    [(ANY, true), (ANY, false)],
];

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

    fn pipe(&self, record: &Record, id: Option<InstructionId>) -> Option<usize> {
        match record.category() {
            Category::Valu if self.cycles[InstructionId::slot(id)].is_some() => Some(MATRIX),
            Category::Valu => Some(VALU),
            Category::Vmem | Category::Flat | Category::Lds => Some(MEMORY),
            Category::Salu | Category::Smem => Some(SCALAR),
            _ => None,
        }
    }
}

#[derive(Debug)]
struct KeptWave {
    begin: Cycle,
    end: Cycle,
    records: Vec<Record>,
    ids: Vec<Option<InstructionId>>,
}

#[derive(Debug, Default)]
struct Simd {
    pipes: [Pipe; 4],
    issues: [Issues; 4],
    waves: Vec<KeptWave>,
    /// The lifetimes of the waves that ran beside the kept ones, measured or not.
    lifetimes: Vec<Span>,
    /// By instruction index. Empty until a wave is measured.
    hidden: Vec<u64>,
    /// Likewise, in [`PARTS`] of a cycle.
    exposed: Vec<u64>,
    gave_up: bool,
}

impl Simd {
    fn add_work(&mut self, wave: &Wave, is_measured: bool, matrix: &MatrixWork) {
        for (record, &id) in wave.track.records.iter().zip(&wave.ids) {
            let Some(pipe) = matrix.pipe(record, id) else { continue };
            let (start, cycles) = (record.time + record.stall(), record.duration - record.stall());
            if let Some(id) = id.filter(|_| is_measured && cycles > 0) {
                self.issues[pipe].add((start, start + cycles), id.index());
            }
            if pipe == MATRIX {
                let least = matrix.cycles[InstructionId::slot(id)].unwrap_or(0);
                self.pipes[MATRIX].add(start, cycles.max(least.into()));
                self.pipes[VALU].add(start, 3 * cycles / 4);
            } else {
                self.pipes[pipe].add(start, cycles);
            }
        }
    }

    /// Measures the waves that ended before `horizon`, once that is worth a pass over all runs.
    fn settle(&mut self, mut horizon: Cycle, matrix: &MatrixWork) {
        let work: usize = self.pipes.iter().map(Pipe::len).sum();
        let executions = |waves: &[KeptWave], horizon| -> usize {
            waves.iter().filter(|wave| wave.end <= horizon).map(|wave| wave.ids.len()).sum()
        };
        let (all, due) = (executions(&self.waves, Cycle::MAX), executions(&self.waves, horizon));
        if self.waves.len() > 64 && all - due > KEPT_EXECUTIONS {
            (horizon, self.gave_up) = (Cycle::MAX, true);
        } else if horizon < Cycle::MAX && !self.waves.is_empty() && 4 * due < work.min(all) {
            return;
        }
        self.pipes.iter_mut().for_each(|pipe| pipe.settle(horizon));
        let due: Vec<_> = self.waves.extract_if(.., |wave| wave.end <= horizon).collect();
        if !due.is_empty() {
            let [a, b, c, d] = self.pipes.each_ref().map(|pipe| &pipe.runs[..]);
            let arithmetic = union(a, b);
            let vector = union(&arithmetic, c);
            let any = union(&vector, d);
            let mut busy = [a, b, c, d, &arithmetic, &vector, &any].map(Cursor::new);
            self.hidden.resize(matrix.cycles.len() - 1, 0);
            self.exposed.resize(self.hidden.len(), 0);
            let rests = Rests::new(&self.lifetimes, &any);
            for wave in &due {
                measure(wave, matrix, &mut busy, &mut self.hidden);
                share_rests(wave, &rests, &mut self.exposed);
            }
            for (issues, higher) in self.issues.iter_mut().zip([&[], a, &arithmetic, &vector]) {
                issues.measure(horizon, higher, &mut self.exposed);
            }
        }
        let begins = self.waves.iter().map(|wave| wave.begin);
        let issues = self.issues.iter().filter_map(Issues::earliest);
        let needed_from = begins.chain(issues).fold(horizon, Cycle::min);
        self.lifetimes.retain(|lifetime| lifetime.1 > needed_from);
        self.pipes.iter_mut().for_each(|pipe| pipe.forget_before(needed_from));
    }
}

fn measure(wave: &KeptWave, matrix: &MatrixWork, busy: &mut [Cursor<'_>; 7], hidden: &mut [u64]) {
    let mut busy_until = wave.begin;
    for (record, &id) in wave.records.iter().zip(&wave.ids) {
        let Some(index) = id.map(InstructionId::index) else { continue };
        let issue = record.time + record.stall().min(record.duration);
        let from = busy_until.min(record.time);
        let candidates = CANDIDATES[matrix.pipe(record, id).unwrap_or(SCALAR + 1)];
        let [first, second] = candidates.map(|(behind, with_issue)| {
            busy[behind].overlap((from, if with_issue { record.end() } else { issue }))
        });
        hidden[index] = hidden[index].saturating_add(first.max(second) as u64);
        busy_until = busy_until.max(record.end());
    }
}

fn share_rests(wave: &KeptWave, rests: &Rests, exposed: &mut [u64]) {
    let (mut from, mut position) = (wave.begin, rests.position(wave.begin));
    for (record, id) in wave.records.iter().zip(&wave.ids) {
        let Some(index) = id.map(InstructionId::index) else { continue };
        let until = from.max(record.end());
        exposed[index] = exposed[index].saturating_add(rests.share(&mut position, (from, until)));
        from = until;
    }
}

/// The hidden and the exposed cycles of each instruction of a program.
#[derive(Clone, Debug, Default)]
pub struct HiddenCycles {
    hidden: Vec<u64>,
    /// In [`PARTS`] of a cycle.
    exposed: Vec<u64>,
    /// A wave outlasted so many others that it could not be measured together with them.
    pub is_partial: bool,
}

impl HiddenCycles {
    pub fn merge(&mut self, other: Self) {
        for (sums, other) in [(&mut self.hidden, other.hidden), (&mut self.exposed, other.exposed)]
        {
            sums.resize(sums.len().max(other.len()), 0);
            sums.iter_mut().zip(other).for_each(|(sum, cycles)| *sum = sum.saturating_add(cycles));
        }
        self.is_partial |= other.is_partial;
    }

    /// The hidden and the exposed cycles of one instruction.
    pub fn of(&self, id: InstructionId) -> (u64, u64) {
        let of = |sums: &[u64]| sums.get(id.index()).copied().unwrap_or(0);
        (of(&self.hidden), of(&self.exposed) / PARTS)
    }
}

/// Follows the waves of one shader engine.
#[derive(Debug)]
pub struct SimdOverlap<'m> {
    matrix: &'m MatrixWork,
    simds: [Simd; 4],
}

impl<'m> SimdOverlap<'m> {
    pub fn new(matrix: &'m MatrixWork) -> Self {
        Self { matrix, simds: Default::default() }
    }

    /// Takes the next batch. All its waves hide cycles, but only those that `counts` are measured.
    pub fn add(&mut self, batch: &Batch, counts: impl Fn(&Wave) -> bool + Sync) {
        self.simds.par_iter_mut().enumerate().for_each(|(number, simd)| {
            for wave in batch.waves.iter().filter(|w| usize::from(w.location().simd % 4) == number)
            {
                simd.add_work(wave, counts(wave), self.matrix);
                let end = wave.track.records.iter().map(Record::end).fold(wave.end(), Cycle::max);
                simd.lifetimes.push((wave.begin(), end));
                if counts(wave) {
                    let (records, ids) = (wave.track.records.clone(), wave.ids.clone());
                    simd.waves.push(KeptWave { begin: wave.begin(), end, records, ids });
                }
            }
            for other in &batch.records.other_simd {
                simd.pipes[MEMORY].add(other.time, other.cycles.into());
            }
            simd.settle(batch.horizon, self.matrix);
        });
    }

    pub fn finish(mut self) -> HiddenCycles {
        self.simds.par_iter_mut().for_each(|simd| simd.settle(Cycle::MAX, self.matrix));
        let mut all = HiddenCycles::default();
        for simd in self.simds {
            all.merge(HiddenCycles {
                hidden: simd.hidden,
                exposed: simd.exposed,
                is_partial: simd.gave_up,
            });
        }
        all
    }
}
