//! Which memory instructions each wait blocks on.
//!
//! Every counter has a queue for each kind of operation that completes in order. A wait for a
//! counter to fall to N proves that all but the newest N of each kind are done, and a wait for 0
//! that everything is. Queues have no limit: hardware would have finished the oldest operations,
//! but the wait is what the program relies on.

use std::collections::VecDeque;
use std::ops::Range;

use crate::code::{InstructionId, Program};
use crate::isa::{Counter, Feed, Order, Wait};
use crate::model::Wave;

/// One execution of a wait, and what it retired from one counter.
///
/// Both are positions in [`Wave::executions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitLink<'a> {
    /// The wait.
    pub wait: usize,
    /// The counter. A wait on several gives a link for each.
    pub counter: Counter,
    /// The operations, oldest first. There is at least one.
    pub sources: &'a [usize],
}

/// What one instruction does to the queues.
#[derive(Clone, Debug, Default)]
struct Effect {
    /// Its part of [`WaitLinker::waits`].
    waits: Range<u32>,
    /// The queues that it joins. Only flat instructions join two.
    joins: [Option<u8>; 2],
}

/// Links the waits of any number of waves of one program.
#[derive(Clone, Debug)]
pub struct WaitLinker {
    /// By [`InstructionId::slot`], whether the instruction has an effect at all.
    matters: Vec<bool>,
    effects: Vec<Effect>,
    waits: Vec<Wait>,
    /// The queues that this program uses, by counter.
    queues: Vec<Feed>,
    queues_of: [Range<usize>; Counter::COUNT],
}

impl WaitLinker {
    /// Prepares the tables for the waves of `program`.
    pub fn new(program: &Program) -> Self {
        let facts = || program.instructions().iter().map(|instruction| &instruction.facts);
        let mut queues: Vec<Feed> = facts().flat_map(|facts| facts.feeds.iter().copied()).collect();
        queues.sort_unstable();
        queues.dedup();
        let first_queue = |counter| queues.partition_point(|q| (q.counter as usize) < counter);
        let queues_of =
            std::array::from_fn(|counter| first_queue(counter)..first_queue(counter + 1));

        let mut waits = Vec::new();
        let mut effects = vec![Effect::default()];
        for facts in facts() {
            let first = waits.len() as u32;
            waits.extend(&facts.waits);
            let queue = |n| queues.binary_search(facts.feeds.get(n)?).ok().map(|queue| queue as u8);
            effects.push(Effect { waits: first..waits.len() as u32, joins: [queue(0), queue(1)] });
        }
        let matters = effects.iter().map(|e| !e.waits.is_empty() || e.joins[0].is_some()).collect();
        Self { matters, effects, waits, queues, queues_of }
    }

    /// Calls `visit` for each link of `wave`, in the order of execution.
    pub fn for_each(&self, wave: &Wave, mut visit: impl FnMut(WaitLink<'_>)) {
        let mut queues = vec![VecDeque::new(); self.queues.len()];
        let mut sources = Vec::new();
        for (index, &id) in wave.ids.iter().enumerate() {
            if !self.matters[InstructionId::slot(id)] {
                continue;
            }
            let Effect { waits, joins } = &self.effects[InstructionId::slot(id)];
            for &wait in &self.waits[waits.start as usize..waits.end as usize] {
                self.release(&mut queues, wait, &mut sources);
                if !sources.is_empty() {
                    visit(WaitLink { wait: index, counter: wait.counter, sources: &sources });
                }
            }
            for &queue in joins.iter().flatten() {
                queues[usize::from(queue)].push_back(index);
            }
        }
    }

    fn release(&self, queues: &mut [VecDeque<usize>], wait: Wait, sources: &mut Vec<usize>) {
        sources.clear();
        for number in self.queues_of[wait.counter as usize].clone() {
            if wait.outstanding > 0 && self.queues[number].order == Order::Unordered {
                continue;
            }
            let queue = &mut queues[number];
            let (earlier, done) =
                (sources.len(), queue.len().saturating_sub(wait.outstanding.into()));
            sources.extend(queue.drain(..done));
            if earlier > 0 && done > 0 {
                sources.sort_unstable();
            }
        }
    }
}
