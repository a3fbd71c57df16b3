//! The waits that block on the critical path. Each belongs to the first cause that claims it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::kernel::Kernel;
use crate::analysis::cycle_classes::ratio;
use crate::analysis::distribution::Distribution;
use crate::analysis::measure::{Retirement, Step, TimedWave, legs};
use crate::code::InstructionId;
use crate::isa::Access;
use crate::lean::{Collect, Order};

/// How many executions of a wait are looked at closely.
const EXAMINED: usize = 7;
/// How many steps such a look reaches, forwards or backwards.
const REACH: usize = 2048;

/// One execution of a wait that blocked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blockage<'a> {
    pub wave: &'a TimedWave,
    pub retirement: &'a Retirement,
}

impl<'a> Blockage<'a> {
    pub fn wait(&self) -> &'a Step {
        &self.wave.steps[self.retirement.wait]
    }

    /// The operation that the wait ended on.
    pub fn last(&self) -> &'a Step {
        &self.wave.steps[self.retirement.last]
    }

    /// Everything that the wait retired.
    pub fn retired(&self) -> impl DoubleEndedIterator<Item = &'a Step> + Clone + use<'a> {
        let wave = self.wave;
        wave.retired_by(self.retirement).iter().map(move |&index| &wave.steps[index])
    }

    /// The steps soon after the wait.
    pub fn after(&self) -> Range<usize> {
        let next = self.retirement.wait + 1;
        next..self.wave.steps.len().min(next + REACH)
    }

    /// The steps shortly before the last operation.
    pub fn before(&self) -> Range<usize> {
        self.retirement.last.saturating_sub(REACH)..self.retirement.last
    }

    pub fn cycles(&self) -> u64 {
        self.wait().busy.into()
    }

    /// Whether the last operation stayed in flight through an earlier execution of the same wait.
    pub fn is_ahead(&self) -> bool {
        let since = &self.wave.steps[self.retirement.last..self.retirement.wait];
        since.iter().rev().take(8 * REACH).any(|step| step.id == self.wait().id)
    }

    pub fn latency(&self) -> u64 {
        self.lead() + self.cycles()
    }

    /// From the last operation's issue to the wait's begin.
    pub fn lead(&self) -> u64 {
        (self.wait().begin - self.last().issued()).max(0) as u64
    }
}

/// One wait instruction, as far as it ended on one memory instruction.
#[derive(Clone, Debug)]
pub(crate) struct BlockedWait<'a> {
    pub wait: InstructionId,
    pub last: InstructionId,
    pub access: Access,
    /// Its cycles on the critical path.
    pub cycles: u64,
    pub blockages: Vec<Blockage<'a>>,
}

impl<'a> BlockedWait<'a> {
    /// What `test` finds in a typical execution, if it finds something in most.
    pub fn usually<T>(&self, test: impl Fn(Blockage<'a>) -> Option<T>) -> Option<T> {
        let (all, count) = (self.blockages.len(), self.blockages.len().min(EXAMINED));
        let examined = (0..count).map(|n| self.blockages[(2 * n + 1) * all / (2 * count)]);
        let mut found: Vec<_> =
            examined.filter_map(|one| Some((one.cycles(), test(one)?))).collect();
        found.order_by_key(|found| found.0);
        (2 * found.len() > count).then(|| found.swap_remove(found.len() / 2).1)
    }

    /// The mean cycles for which it blocked.
    pub fn mean_cycles(&self) -> f64 {
        ratio(self.blockages.iter().map(Blockage::cycles).sum(), self.blockages.len() as u64)
    }

    pub fn median_of(&self, figure: impl Fn(&Blockage<'a>) -> u64) -> u64 {
        self.blockages.iter().map(figure).collect::<Distribution>().percentile(50)
    }

    /// The instructions that a typical execution retired.
    pub fn retired(&self) -> Vec<InstructionId> {
        let ids =
            |blockage: Blockage<'_>| Some(blockage.retired().filter_map(|step| step.id).collect());
        self.usually(ids).unwrap_or_default()
    }
}

/// The blocked waits that no cause has claimed yet, costliest first.
#[derive(Clone, Debug)]
pub(crate) struct BlockedWaits<'a> {
    unclaimed: Vec<BlockedWait<'a>>,
    /// Whether the waits for vector memory were claimed for a saturated memory system.
    pub is_memory_saturated: bool,
    /// Whether waits were claimed for spills, so that no register is to spare.
    pub has_spills: bool,
}

/// The waits that one cause has claimed, costliest first, each with what the cause found there.
pub(crate) struct Claim<'a, T>(pub Vec<(BlockedWait<'a>, T)>);

impl<'a> BlockedWaits<'a> {
    pub fn new(kernel: &Kernel<'a>) -> Self {
        let mut waits: BTreeMap<(InstructionId, InstructionId), BlockedWait<'a>> = BTreeMap::new();
        for leg in kernel.sample.iter().flat_map(legs) {
            let (wave, steps) = (leg.wave, leg.steps());
            let first = wave.retirements.partition_point(|found| found.wait < steps.start);
            for retirement in wave.retirements[first..].iter().take_while(|r| r.wait < steps.end) {
                let blockage = Blockage { wave, retirement };
                let (step, operation) = (blockage.wait(), blockage.last());
                let known = step.id.zip(operation.id).zip(kernel.access_of(operation));
                let Some(((wait, last), access)) = known.filter(|_| step.blocked()) else {
                    continue;
                };
                let new = BlockedWait { wait, last, access, cycles: 0, blockages: Vec::new() };
                let row = waits.entry((wait, last)).or_insert(new);
                row.cycles += leg.overlap(&(step.begin..step.done()));
                row.blockages.push(blockage);
            }
        }
        let mut waits: Vec<_> = waits.into_values().collect();
        waits.order_by_key(|wait| Reverse(wait.cycles));
        Self { unclaimed: waits, is_memory_saturated: false, has_spills: false }
    }

    /// Takes the waits in which `test` finds something.
    pub fn claim<T>(&mut self, test: impl Fn(&BlockedWait<'a>) -> Option<T>) -> Claim<'a, T> {
        let mut claimed = Vec::new();
        for wait in std::mem::take(&mut self.unclaimed) {
            match test(&wait) {
                Some(found) => claimed.push((wait, found)),
                None => self.unclaimed.push(wait),
            }
        }
        Claim(claimed)
    }

    /// Takes the waits that pass `test`.
    pub fn claim_if(&mut self, test: impl Fn(&BlockedWait<'a>) -> bool) -> Claim<'a, ()> {
        self.claim(|wait| test(wait).then_some(()))
    }

    pub fn iter(&self) -> impl Iterator<Item = &BlockedWait<'a>> + Clone {
        self.unclaimed.iter()
    }
}

impl<'a, T> Claim<'a, T> {
    pub fn waits(&self) -> impl Iterator<Item = &BlockedWait<'a>> + Clone {
        self.0.iter().map(|claimed| &claimed.0)
    }

    /// Their cycles on the critical path.
    pub fn cycles(&self) -> u64 {
        self.waits().map(|wait| wait.cycles).sum()
    }

    /// Leaves out the waits that cost less than a twentieth of the costliest, which would lengthen
    /// a remedy and gain nothing.
    pub fn without_trifles(mut self) -> Self {
        let most = self.0.first().map_or(0, |first| first.0.cycles);
        self.0.retain(|claimed| 20 * claimed.0.cycles >= most);
        self
    }

    /// Each wait followed by the operation that it ended on.
    pub fn instructions(&self) -> Vec<InstructionId> {
        self.waits().flat_map(|wait| [wait.wait, wait.last]).collect()
    }

    /// The instructions that the waits retire and that pass `test`, in program order.
    pub fn retired(&self, test: impl Fn(InstructionId) -> bool) -> Vec<InstructionId> {
        let all = self.waits().flat_map(BlockedWait::retired).into_set();
        all.into_iter().filter(|&id| test(id)).collect()
    }
}
