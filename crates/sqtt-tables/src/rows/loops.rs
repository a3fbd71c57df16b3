//! The loop and the iteration of each execution.
//!
//! Compilers leave cycles in the code that never repeat. As for `sqtt loops`, those are no loops,
//! and their instructions belong to the loop around them. Only the waves can tell.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use sqtt_decode::code::{InstructionId, Program};
use sqtt_decode::iterations::{LoopWalker, Walk};
use sqtt_decode::model::Wave;

use crate::block::NULL;

/// Finds which cycles of a program repeat, from the waves of any thread.
#[derive(Debug)]
pub struct Repeats {
    walker: LoopWalker,
    /// By loop.
    seen: Vec<AtomicBool>,
}

impl Repeats {
    /// For the waves of `program`.
    pub fn new(program: &Program) -> Self {
        let walker = LoopWalker::new(program);
        Self { seen: walker.flow.loops.iter().map(|_| false.into()).collect(), walker }
    }

    /// Whether every cycle was seen to repeat, so that no further wave matters.
    pub fn is_settled(&self) -> bool {
        self.seen.iter().all(|seen| seen.load(Relaxed))
    }

    /// Notes the cycles that `wave` repeats.
    pub fn add(&self, wave: &Wave) {
        self.walker.for_each(wave, &mut Walk::default(), |iteration| {
            if iteration.is_last && !iteration.is_first {
                self.seen[iteration.of_loop].store(true, Relaxed);
            }
        });
    }

    /// The cycles that repeated.
    pub fn into_loops(self, program: &Program) -> Loops {
        let Self { walker, seen } = self;
        let flow = &walker.flow;
        let innermost = |id| flow.around(id).find(|&number| seen[number].load(Relaxed));
        let outside = flow.loops.len();
        let of_ids = program.ids().map(|id| innermost(id).unwrap_or(outside) as u32);
        let headers = flow.loops.iter().map(|found| program[found.header].address() as i64);
        Loops {
            by_slot: [outside as u32].into_iter().chain(of_ids).collect(),
            headers: headers.chain([NULL.into()]).collect(),
            walker,
        }
    }
}

/// The loops of a dispatch. The number after the last stands for none.
#[derive(Debug)]
pub struct Loops {
    walker: LoopWalker,
    /// By [`InstructionId::slot`], the innermost loop.
    by_slot: Vec<u32>,
    /// By loop, the address of its header.
    headers: Vec<i64>,
}

/// Follows one wave after another through the loops.
#[derive(Debug)]
pub(super) struct Iterations<'a> {
    loops: &'a Loops,
    walk: Walk,
    /// The first execution and the loop of each iteration to come, last first.
    starts: Vec<(usize, usize)>,
    /// By loop, the number of the iteration under way.
    current: Vec<i32>,
}

impl<'a> Iterations<'a> {
    pub fn new(loops: &'a Loops) -> Self {
        let current = vec![NULL; loops.headers.len()];
        Self { loops, walk: Walk::default(), starts: Vec::new(), current }
    }

    pub fn begin(&mut self, wave: &Wave) {
        self.starts.clear();
        self.loops.walker.for_each(wave, &mut self.walk, |iteration| {
            self.starts.push((iteration.first_execution, iteration.of_loop));
            self.current[iteration.of_loop] = NULL;
        });
        self.starts.sort_unstable_by(|a, b| b.cmp(a));
    }

    /// Adds the loops and the iterations of the wave's next executions, which begin at `position`.
    pub fn extend(
        &mut self,
        mut ids: &[Option<InstructionId>],
        mut position: usize,
        (headers, numbers): (&mut Vec<i64>, &mut Vec<i32>),
    ) {
        let loops = self.loops;
        let loop_of = |&id: &Option<InstructionId>| loops.by_slot[InstructionId::slot(id)] as usize;
        headers.extend(ids.iter().map(|id| loops.headers[loop_of(id)]));
        while !ids.is_empty() {
            while let Some((_, number)) = self.starts.pop_if(|start| start.0 <= position) {
                self.current[number] += 1;
            }
            let length = self.starts.last().map_or(usize::MAX, |next| next.0 - position);
            let (alike, rest) = ids.split_at(length.min(ids.len()));
            numbers.extend(alike.iter().map(|id| self.current[loop_of(id)]));
            (ids, position) = (rest, position + alike.len());
        }
    }
}
