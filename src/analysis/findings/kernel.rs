//! What the causes are told about one kernel.

use std::cell::OnceCell;
use std::cmp::Reverse;

use crate::analysis::cycle_classes::ratio;
use crate::analysis::measure::{
    ByInstruction, Executed, ExecutionSums, Group, Measurement, PathSums, Pipe, PipeRates, Sample,
    Sharing, Step, WaveTimer,
};
use crate::analysis::summary::KernelSummary;
use crate::analysis::{CycleClass, Cycles, Profile, Site, wording};
use crate::code::{Instruction, InstructionId, Program};
use crate::isa::{Access, Registers, fits};
use crate::lean::Order;

static NO_REGISTERS: Registers = Registers { reads: Vec::new(), writes: Vec::new() };

#[derive(Debug, Default)]
struct Operands {
    access: Option<Access>,
    registers: OnceCell<Registers>,
}

/// One kernel: its code, a sample of its workgroups, and the sums over that sample.
#[derive(Debug)]
pub(crate) struct Kernel<'a> {
    /// What the whole trace says, beside the sample. It has every instruction that ran.
    pub whole: &'a KernelSummary,
    pub sharing: Sharing,
    pub timer: &'a WaveTimer<'a>,
    pub program: &'a Program,
    pub sample: &'a [Group],
    pub totals: ExecutionSums,
    pub path: PathSums,
    pub rates: PipeRates,
    /// By pipe, the part of the time in which it worked, over the whole trace.
    pub busy: [f64; Pipe::ALL.len()],
    operands: ByInstruction<Operands>,
}

impl<'a> Kernel<'a> {
    pub fn new(timer: &'a WaveTimer<'a>, whole: &'a KernelSummary, sample: &'a Sample) -> Self {
        let (program, sharing) = (timer.program, whole.context.sharing);
        let sample = sample.get(&whole.context.entry).map_or(&[][..], Vec::as_slice);
        let (totals, path) =
            rayon::join(|| ExecutionSums::of(timer, sample), || PathSums::of(timer, sample));
        let mut operands = ByInstruction::<Operands>::default();
        for (id, _) in totals.instructions.iter() {
            operands.row(id).access = Access::from_text(program[id].text());
        }
        let rates = PipeRates::new(timer.target(), whole.resources.wave_size);
        let Profile { cycles, wave_cycles, instructions, .. } = &whole.profile;
        let (matrix, valu) = (whole.context.matrix_cycles.unwrap_or(0), whole.context.valu_cycles);
        let mut by_pipe = [matrix, valu, cycles[CycleClass::IssueScalar], 0, 0];
        for row in instructions {
            if let Some((pipe, each)) =
                Access::from_text(&row.site.text).and_then(|a| rates.least_cycles(a))
            {
                by_pipe[pipe as usize] += each * row.hits;
            }
        }
        let busy = Pipe::ALL.map(|pipe| {
            (ratio(by_pipe[pipe as usize], *wave_cycles) * sharing.waves_on(pipe)).min(1.0)
        });
        Self { whole, sharing, timer, program, sample, totals, path, rates, busy, operands }
    }

    /// The busiest pipe, and the part of the time in which it worked.
    pub fn busiest(&self) -> (Pipe, f64) {
        let pipes = Pipe::ALL.into_iter().zip(self.busy);
        pipes.fold((Pipe::Valu, 0.0), |best, pipe| if pipe.1 > best.1 { pipe } else { best })
    }

    /// Whether most of the sample's cycles belong to known instructions.
    pub fn has_code(&self) -> bool {
        let known: u64 = self.totals.instructions.iter().map(|row| row.1.cycles.total()).sum();
        2 * known > self.totals.cycles.total() - self.totals.cycles[CycleClass::Launch]
    }

    /// Whether the kernel goes through its data by rounds of workgroups, not by a loop. Only then
    /// does more work for each wave put more in flight.
    pub fn streams_by_workgroup(&self) -> bool {
        let in_loop = self.totals.hot_loops().first().map_or(0, |costliest| costliest.1.sum());
        2 * in_loop < self.totals.cycles.total()
            && self.whole.context.tail.is_some_and(|tail| tail.rounds > 1.0)
    }

    pub fn access(&self, id: InstructionId) -> Option<Access> {
        self.operands.get(id)?.access
    }

    pub fn access_of(&self, step: &Step) -> Option<Access> {
        self.access(step.id?)
    }

    /// The registers of an instruction. An instruction that never ran has none.
    pub fn registers_of(&self, id: InstructionId) -> &Registers {
        let read = || Registers::from_text(self.program.family(), self.program[id].text());
        self.operands.get(id).map_or(&NO_REGISTERS, |operands| operands.registers.get_or_init(read))
    }

    pub fn registers(&self, step: &Step) -> &Registers {
        step.id.map_or(&NO_REGISTERS, |id| self.registers_of(id))
    }

    /// Whether an instruction's mnemonic fits one of the space-separated `patterns`.
    pub fn is(&self, id: InstructionId, patterns: &str) -> bool {
        fits(self.program[id].mnemonic(), patterns)
    }

    /// The instructions that ran and pass `test`, in program order.
    pub fn executed(
        &self,
        test: impl Fn(InstructionId, &Instruction) -> bool,
    ) -> Vec<InstructionId> {
        let ids = self.totals.instructions.iter().map(|row| row.0);
        ids.filter(|&id| test(id, &self.program[id])).collect()
    }

    /// The innermost loop around an instruction that repeated.
    pub fn loop_around(&self, id: InstructionId) -> Option<usize> {
        self.totals.loop_around(self.timer.flow(), id)
    }

    /// An instruction's cycles on the critical path.
    pub fn on_path(&self, id: InstructionId) -> Cycles {
        self.path.instructions.get(id).copied().unwrap_or_default()
    }

    /// `cycles` as a part of the critical path.
    pub fn path_share(&self, cycles: u64) -> f64 {
        ratio(cycles, self.path.cycles.total())
    }

    /// The most that `cycles` of the critical path can cost. Other waves fill a wave's delays, so
    /// no delay costs more than the time in which the busiest pipe rests.
    pub fn delay_cost(&self, cycles: u64) -> f64 {
        self.path_share(cycles).min(1.0 - self.busiest().1)
    }

    /// The most that executing `ids` can cost: on the critical path, or on the busiest pipe.
    pub fn work_cost(&self, ids: &[InstructionId]) -> f64 {
        let on_path = ids.iter().map(|&id| self.on_path(id).total()).sum();
        let (pipe, busy) = self.busiest();
        self.delay_cost(on_path).max(busy * self.part_of_pipe(ids, pipe))
    }

    /// The part of a pipe's work that `ids` are.
    pub fn part_of_pipe(&self, ids: &[InstructionId], pipe: Pipe) -> f64 {
        let cycles = |id, row: &Executed| {
            let work = self.rates.work(self.access(id), row);
            work.filter(|work| work.0 == pipe).map_or(0, |work| work.1)
        };
        let rows = &self.totals.instructions;
        let part = ids.iter().filter_map(|&id| Some(cycles(id, rows.get(id)?))).sum();
        ratio(part, rows.iter().map(|(id, row)| cycles(id, row)).sum())
    }

    /// `ids` by falling time on the critical path.
    pub fn costliest_first(&self, mut ids: Vec<InstructionId>) -> Vec<InstructionId> {
        ids.order_by_cached_key(|&id| Reverse(self.on_path(id).total()));
        ids
    }

    /// The instructions of `ids` that lie in hot loops, or all if none does. An edit of the others
    /// would lengthen its command and change little.
    pub fn in_hot_loops(&self, ids: &[InstructionId]) -> Vec<InstructionId> {
        let hot = self.totals.hot_loops();
        let is_hot = |id: &InstructionId| {
            self.timer.flow().around(*id).any(|number| hot.iter().any(|hot| hot.0 == number))
        };
        if ids.iter().any(is_hot) {
            ids.iter().copied().filter(is_hot).collect()
        } else {
            ids.to_vec()
        }
    }

    /// How many of `ids` run in the main loop's iteration or, if none does, in a wave.
    pub fn frequency(&self, ids: &[InstructionId]) -> String {
        let flow = self.timer.flow();
        let in_main = self.totals.main_loop(flow).and_then(|main| {
            let inside = ids.iter().filter(|&&id| flow.around(id).any(|number| number == main));
            let hits = inside.map(|&id| self.totals.hits(id)).reduce(|a, b| a + b)?;
            Some(wording::per(hits, self.totals.iterations(main)?.count()))
        });
        let hits = ids.iter().map(|&id| self.totals.hits(id)).sum();
        match in_main {
            Some(count) => format!("{count} in each iteration"),
            None => format!("{} in each wave", wording::per(hits, self.totals.waves)),
        }
    }

    /// What the traced unit is called: CU or WGP.
    pub fn unit(&self) -> &'static str {
        self.timer.target().unit_name
    }

    pub fn address(&self, id: InstructionId) -> u64 {
        self.program[id].address()
    }

    /// An instruction within a sentence: a wait whole, and any other by its mnemonic.
    pub fn name(&self, id: InstructionId) -> String {
        let instruction = &self.program[id];
        let text = if self.is(id, "s_wait*") { instruction.text() } else { instruction.mnemonic() };
        format!("`{}` at {:#x}", text.trim(), instruction.address())
    }

    pub fn site(&self, id: InstructionId) -> Site {
        Site::new(self.program, id)
    }
}
