//! Divides every wave's lifetime among its instructions and among the cycle classes.
//!
//! An execution owns the cycles from its first attempt to issue until that of the next one. They
//! add up to the lifetime even where executions overlap. This is the summary's inner loop.

use super::activity::{Activity, Memory};
use super::cycle_classes::{CycleClass, Cycles};
use crate::code::{Instruction, InstructionId, Program};
use crate::instruction_sums::{KernelTotals, TotalsRow};
use crate::isa::{Class, Counter};
use crate::lean::Order;
use crate::model::{Wave, takeover};
use crate::units::Category;
use crate::wave::Record;

/// Outstanding operations are counted in three fields of one word, so one addition serves all.
/// Stores, which a kernel may never wait for, are on top, where an overflow harms no other field.
const COUNT_BITS: u32 = 21;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;
const SCALARS: usize = 0;
const LOADS: usize = 1;
const STORES: usize = 2;

/// What one instruction does to the outstanding operations.
#[derive(Clone, Copy, Debug)]
struct Step {
    raises: u64,
    /// How many of each field may stay outstanding.
    allows: [u16; 3],
    waits: bool,
}

impl Step {
    const NOTHING: Self = Self { raises: 0, allows: [u16::MAX; 3], waits: false };

    fn of(instruction: &Instruction) -> Self {
        let field = |counter| match counter {
            Counter::Lgkm | Counter::Km => Some(SCALARS),
            Counter::Vm | Counter::Load => Some(LOADS),
            Counter::Vs | Counter::Store => Some(STORES),
            _ => None,
        };
        let mut step = Self::NOTHING;
        let is_scalar = Memory::accessed_by(instruction) == Memory::Scalar;
        for field in instruction.facts.feeds.iter().filter_map(|feed| field(feed.counter)) {
            step.raises |= u64::from(field != SCALARS || is_scalar) << (COUNT_BITS * field as u32);
        }
        for wait in &instruction.facts.waits {
            // Scalar loads return in any order, so only a wait for 0 retires them.
            if let Some(field) =
                field(wait.counter).filter(|&l| l != SCALARS || wait.outstanding == 0)
            {
                (step.allows[field], step.waits) = (wait.outstanding, true);
            }
        }
        step
    }

    /// Returns what it retired, if it is a wait for vector memory or scalar loads.
    #[inline(always)]
    fn execute(&self, outstanding: &mut u64) -> Option<Memory> {
        *outstanding = outstanding.wrapping_add(self.raises);
        match self.waits.then(|| self.retire(outstanding)) {
            Some(fields) if fields[LOADS] || fields[STORES] => Some(Memory::Vector),
            Some(fields) if fields[SCALARS] => Some(Memory::Scalar),
            _ => None,
        }
    }

    /// Which fields had more outstanding than this wait allows.
    #[inline]
    fn retire(&self, outstanding: &mut u64) -> [bool; 3] {
        std::array::from_fn(|field| {
            let shift = COUNT_BITS * field as u32;
            let count = *outstanding >> shift & COUNT_MASK;
            let allowed =
                if self.allows[field] == u16::MAX { count } else { self.allows[field].into() };
            *outstanding -= count.saturating_sub(allowed) << shift;
            count > allowed
        })
    }
}

/// The tables that [`Breakdown::add_wave`] reads, prepared once for a program.
#[derive(Debug)]
pub(crate) struct Steps<'p> {
    program: &'p Program,
    by_slot: Vec<Step>,
}

impl<'p> Steps<'p> {
    pub fn new(program: &'p Program) -> Self {
        let steps = program.instructions().iter().map(Step::of);
        Self { program, by_slot: std::iter::once(Step::NOTHING).chain(steps).collect() }
    }

    /// Calls `visit` for each execution, and returns the cycles before the first.
    #[inline(always)]
    pub fn walk(&self, wave: &Wave, mut visit: impl FnMut(Owned<'_>)) -> u64 {
        let first = takeover(wave, 0, wave.begin());
        let (mut now, mut outstanding) = (first, 0_u64);
        for (index, (record, &id)) in wave.track.records.iter().zip(&wave.ids).enumerate() {
            let next = takeover(wave, index + 1, now);
            let cycles = (next - now) as u64;
            let busy = cycles.min(record.duration as u64);
            now = next;

            let retired = self.by_slot[InstructionId::slot(id)].execute(&mut outstanding);
            let stall = busy.min(record.stall() as u64);
            let is_last = index + 1 == wave.ids.len();
            visit(Owned { id, record, cycles, busy, stall, retired, is_last });
        }
        (first - wave.begin()) as u64
    }

    /// What each row retires once its loops have gone round a few times, since a wait at a loop's
    /// head is for the loads of earlier iterations.
    fn retired_by(&self, rows: &[TotalsRow]) -> Vec<Option<Memory>> {
        const ITERATIONS: usize = 8;
        let ways_in = Vec::from_iter(rows.iter().map(|row| self.ways_into(row, rows)));
        let (mut left_by, mut retired) = (vec![None; rows.len()], vec![None; rows.len()]);
        for _ in 0..ITERATIONS {
            let mut outstanding = 0;
            for (index, row) in rows.iter().enumerate() {
                let arriving = ways_in[index].iter().find_map(|&from| left_by[from]);
                outstanding = arriving.unwrap_or(outstanding);
                let step = &self.by_slot[InstructionId::slot(Some(row.id))];
                retired[index] = step.execute(&mut outstanding);
                left_by[index] = Some(outstanding);
            }
        }
        retired
    }

    /// The positions in `rows` of the instructions that lead to `row`, the most taken way first.
    fn ways_into(&self, row: &TotalsRow, rows: &[TotalsRow]) -> Vec<usize> {
        let may_turn_away = |id: InstructionId| {
            let facts = &self.program[id].facts;
            facts.class == Class::Branch && facts.falls_through
        };
        let mut ways = row.predecessors.clone();
        let certain: u64 = ways.iter().filter(|way| !may_turn_away(way.0)).map(|way| way.1).sum();
        let by_branches = row.cost.hits.saturating_sub(certain);
        ways.order_by_key(|&(id, hits)| {
            std::cmp::Reverse(if may_turn_away(id) { hits.min(by_branches) } else { hits })
        });
        ways.iter().filter_map(|way| rows.binary_search_by_key(&way.0, |r| r.id).ok()).collect()
    }
}

/// The cycles that one execution owns. Each of `cycles`, `busy` and `stall` includes the next.
pub(crate) struct Owned<'a> {
    pub id: Option<InstructionId>,
    pub record: &'a Record,
    pub cycles: u64,
    pub busy: u64,
    pub stall: u64,
    /// What it retired, if it is a wait for vector memory or scalar loads.
    pub retired: Option<Memory>,
    is_last: bool,
}

impl Owned<'_> {
    /// What it is taken for without its code. Only a wave's last message is `s_endpgm`: the others
    /// are barriers or `s_sendmsg`.
    #[inline]
    pub fn category(&self) -> Category {
        match self.record.category() {
            Category::Message if !self.is_last => Category::Immed,
            category => category,
        }
    }
}

/// The classes of an execution's stall, of its issue and of the gap after it.
pub(crate) fn phase_classes(activity: Activity, waits_for: Memory) -> [CycleClass; 3] {
    use CycleClass::*;
    match (activity, waits_for) {
        (Activity::Matrix, _) => [StallMatrix, IssueMatrix, Idle],
        (Activity::Valu, _) => [StallValu, IssueValu, Idle],
        (Activity::Scalar, _) => [StallScalar, IssueScalar, Idle],
        (Activity::Vmem, _) => [StallVmem, IssueVmem, Idle],
        (Activity::Lds, _) => [StallLds, IssueLds, Idle],
        // gfx10 and gfx11 report the time at a barrier as the gap after it.
        (Activity::Barrier, _) => [Barrier; 3],
        (Activity::Nop, _) => [Nop, Nop, Idle],
        (Activity::Exit, _) => [Exit; 3],
        (Activity::Wait, Memory::Vector) => [WaitVmem, WaitVmem, Idle],
        (Activity::Wait, Memory::Scalar) => [WaitSmem, WaitSmem, Idle],
        (Activity::Wait, Memory::Lds) => [WaitLds, WaitLds, Idle],
        (Activity::Wait, Memory::Other) => [WaitOther, WaitOther, Idle],
    }
}

/// The sums for one instruction. Each of `owned`, `busy` and `stall` includes the next.
#[derive(Clone, Copy, Debug, Default)]
struct Row {
    hits: u64,
    owned: u64,
    busy: u64,
    stall: u64,
    /// The part of `busy` in which it was a wait that retired vector memory operations.
    on_vector: u64,
    /// Likewise for scalar loads and no vector ones.
    on_scalar: u64,
}

impl Row {
    #[inline(always)]
    fn count(&mut self, hits: u64, [owned, busy, stall]: [u64; 3], retired: Option<Memory>) {
        self.hits += hits;
        self.owned += owned;
        self.busy += busy;
        self.stall += stall;
        match retired {
            Some(Memory::Vector) => self.on_vector += busy,
            Some(_) => self.on_scalar += busy,
            None => {}
        }
    }

    fn add(&mut self, other: &Self) {
        self.hits += other.hits;
        self.owned += other.owned;
        self.busy += other.busy;
        self.stall += other.stall;
        self.on_vector += other.on_vector;
        self.on_scalar += other.on_scalar;
    }

    /// `otherwise` is what a wait is put down to when it retires no vector or scalar operation.
    fn classify(&self, activity: Activity, otherwise: Memory) -> Cycles {
        use CycleClass::*;
        let [stalled, issuing, after] = phase_classes(activity, otherwise);
        let mut cycles = Cycles::default();
        cycles[stalled] += self.stall;
        cycles[issuing] += self.busy - self.stall;
        cycles[after] += self.owned - self.busy;
        if activity == Activity::Wait {
            cycles[issuing] -= self.on_vector + self.on_scalar;
            cycles[WaitVmem] += self.on_vector;
            cycles[WaitSmem] += self.on_scalar;
        }
        cycles
    }
}

/// One instruction that was executed, and the cycles that it owns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Executed {
    pub id: InstructionId,
    pub hits: u64,
    pub cycles: Cycles,
}

/// The lowest and the highest address of some instructions.
pub(crate) fn address_range<'a>(
    program: &Program,
    rows: impl IntoIterator<Item = &'a Executed, IntoIter: Clone>,
) -> [u64; 2] {
    let addresses = rows.into_iter().map(|row| program[row.id].address());
    [addresses.clone().min(), addresses.max()].map(Option::unwrap_or_default)
}

/// The sums over the waves of one kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Breakdown {
    /// Rows for a window of the program, since a trace can hold many kernels.
    rows: Vec<Row>,
    first_slot: usize,
    /// Records without an instruction, by category.
    unmatched: [Row; 16],
    launch: u64,
}

impl Breakdown {
    pub fn add_wave(&mut self, wave: &Wave, steps: &Steps<'_>) {
        self.launch += steps.walk(wave, |owned| {
            let Owned { id, cycles, busy, stall, retired, .. } = owned;
            let row = match self.rows.get_mut(InstructionId::slot(id).wrapping_sub(self.first_slot))
            {
                Some(row) => row,
                None => self.row_outside_window(id, owned.category(), steps.program),
            };
            row.count(1, [cycles, busy, stall], retired);
        });
    }

    /// What a wait retires is taken from the way by which most waves came to the wait.
    pub fn add_totals(&mut self, kernel: &KernelTotals, steps: &Steps<'_>) {
        self.launch += kernel.launch;
        let rows = kernel.rows.iter().zip(steps.retired_by(&kernel.rows));
        for (&TotalsRow { id, cost, idle_after, .. }, retired) in rows {
            let cycles = [cost.latency + idle_after, cost.latency, cost.stall];
            self.row_of(id, steps.program).count(cost.hits, cycles, retired);
        }
    }

    #[inline(never)]
    fn row_outside_window(
        &mut self,
        id: Option<InstructionId>,
        category: Category,
        program: &Program,
    ) -> &mut Row {
        let Some(id) = id else { return &mut self.unmatched[category as usize] };
        self.row_of(id, program)
    }

    fn row_of(&mut self, id: InstructionId, program: &Program) -> &mut Row {
        let function = &program.function_of(id).instructions;
        self.widen(function.start + 1, function.len());
        &mut self.rows[id.index() + 1 - self.first_slot]
    }

    fn widen(&mut self, first_slot: usize, length: usize) {
        if self.rows.is_empty() {
            self.first_slot = first_slot;
        }
        let in_front = self.first_slot.saturating_sub(first_slot);
        self.rows.splice(..0, std::iter::repeat_n(Row::default(), in_front));
        self.first_slot -= in_front;
        let length = self.rows.len().max(first_slot + length - self.first_slot);
        self.rows.resize(length, Row::default());
    }

    pub fn merge(&mut self, other: &Self) {
        if !other.rows.is_empty() {
            self.widen(other.first_slot, other.rows.len());
            let rows = &mut self.rows[other.first_slot - self.first_slot..];
            rows.iter_mut().zip(&other.rows).for_each(|(row, other)| row.add(other));
        }
        self.unmatched.iter_mut().zip(&other.unmatched).for_each(|(row, other)| row.add(other));
        self.launch += other.launch;
    }

    /// The instructions that ran, by rising id.
    pub fn executed(&self, program: &Program) -> Vec<Executed> {
        let rows = (self.first_slot..).zip(&self.rows).filter(|(_, row)| row.hits > 0);
        let executed = rows.map(|(slot, row)| {
            let id = InstructionId::from_index(slot - 1);
            let (activity, otherwise) = usual_kind(program, id);
            let cycles = row.classify(activity, otherwise);
            Executed { id, hits: row.hits, cycles }
        });
        executed.collect()
    }

    /// The cycles that no known instruction owns.
    pub fn unowned(&self) -> Cycles {
        let mut cycles = Cycles::default();
        cycles[CycleClass::Launch] = self.launch;
        for (category, row) in Category::ALL.iter().map(|&c| (c, &self.unmatched[c as usize])) {
            cycles.add(&row.classify(Activity::of_category(category), Memory::Other));
        }
        cycles
    }
}

/// What an instruction does, and what it waits for when it retires no vector or scalar operation.
pub(crate) fn usual_kind(program: &Program, id: InstructionId) -> (Activity, Memory) {
    let counted = program[id].facts.waits.iter().map(|wait| Memory::counted_by(wait.counter));
    let fastest = counted.filter(|&memory| memory != Memory::Other).max();
    (activity(program, id), fastest.unwrap_or(Memory::Other))
}

/// On gfx10 and gfx11 a nop absorbs the gap before it, and so the time at a barrier.
fn activity(program: &Program, id: InstructionId) -> Activity {
    let previous = id.index().checked_sub(1).map(|index| &program.instructions()[index]);
    let follows_barrier = program.family().target().nop_absorbs_barrier
        && previous.is_some_and(|previous| Activity::of(previous) == Activity::Barrier);
    match Activity::of(&program[id]) {
        Activity::Nop if follows_barrier => Activity::Barrier,
        activity => activity,
    }
}
