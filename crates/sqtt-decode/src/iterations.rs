//! Follows a wave through its program's loops.

use crate::code::{InstructionId, Program};
use crate::control_flow::ControlFlow;
use crate::isa::Class;
use crate::model::{Wave, takeover};
use crate::units::{Category, Cycle};

/// An instruction's mark is its innermost loop's number plus 1, above these flags. The walk has
/// work to do only where the mark differs from the current loop's, which has no flags.
const HEADER: u32 = 1;
const CALL: u32 = 2;
const AFTER_CALL: u32 = 4;
const FLAG_BITS: u32 = 3;

/// One pass through a loop's body, inner loops and calls included.
#[derive(Clone, Copy, Debug)]
pub struct Iteration {
    /// Which of [`ControlFlow::loops`].
    pub of_loop: usize,
    /// The position of its first execution in the wave.
    pub first_execution: usize,
    /// When the iteration's first execution took over the wave's time.
    pub begin: Cycle,
    /// When the next iteration, or the code after the loop, took over.
    pub end: Cycle,
    /// When the wave entered the loop for this run of iterations.
    pub entered: Cycle,
    /// Whether the iteration begins its run.
    pub is_first: bool,
    /// Whether the iteration ends its run.
    pub is_last: bool,
}

impl Iteration {
    /// 0 for the first of a run, 2 for the last of several, and 1 for the steady iterations
    /// between.
    #[inline]
    pub fn phase(&self) -> usize {
        if self.is_first { 0 } else { 1 + usize::from(self.is_last) }
    }
}

/// Walks any number of waves of one program.
#[derive(Debug)]
pub struct LoopWalker {
    /// The program's loops.
    pub flow: ControlFlow,
    /// By [`InstructionId::slot`].
    marks: Vec<u32>,
    /// By the slot of a call within a loop, the slot at which the wave is seen to have returned.
    returns: Vec<usize>,
}

/// The state of a walk. It is kept between waves for its memory.
#[derive(Debug, Default)]
pub struct Walk {
    /// The iterations under way, outermost first.
    open: Vec<Iteration>,
    /// For each call under way, the slot that it returns to and the caller's share of `open`.
    calls: Vec<(usize, usize)>,
}

impl LoopWalker {
    /// Finds the loops of `program`.
    pub fn new(program: &Program) -> Self {
        let flow = ControlFlow::new(program);
        let mut marks = vec![0; program.instructions().len() + 1];
        let (mut returns, recorded) = (vec![0; marks.len()], program.next_recorded());
        let seen_at = |id: InstructionId| recorded[id.index()].map(|seen| seen.index() + 1);
        for id in program.ids() {
            let (slot, facts) = (id.index() + 1, &program[id].facts);
            let Some(number) = flow.innermost(id) else { continue };
            marks[slot] |= (number as u32 + 1) << FLAG_BITS;
            if flow.loops[number].header == id
                && let Some(header) = seen_at(id)
            {
                marks[header] |= HEADER;
            }
            if facts.class == Class::Transfer
                && facts.falls_through
                && let Some(back) = program.successor(id).and_then(seen_at)
            {
                marks[slot] |= CALL;
                marks[back] |= AFTER_CALL;
                returns[slot] = back;
            }
        }
        Self { flow, marks, returns }
    }

    /// Calls `visit` for each iteration as it ends.
    pub fn for_each(&self, wave: &Wave, walk: &mut Walk, mut visit: impl FnMut(&Iteration)) {
        if self.flow.loops.is_empty() {
            return;
        }
        walk.calls.clear();
        let (mut current, mut now, mut index) = (0, wave.begin(), 0);
        let mark_of = |id| self.marks[InstructionId::slot(id)];
        while let Some(skip) = wave.ids[index..].iter().position(|&id| mark_of(id) != current) {
            index += skip;
            // A trap interrupts a loop without leaving it.
            if !wave.track.records[index].is(Category::Context) {
                now = takeover(wave, index, now);
                current = self.arrive(walk, wave.ids[index], index, now, &mut visit);
            }
            index += 1;
        }
        walk.leave(0, wave.end().max(now), |_| true, &mut visit);
    }

    /// Ends and begins iterations for an execution. Returns the mark that needs no such work next.
    #[inline]
    fn arrive(
        &self,
        walk: &mut Walk,
        id: Option<InstructionId>,
        index: usize,
        now: Cycle,
        visit: &mut impl FnMut(&Iteration),
    ) -> u32 {
        let (slot, loops) = (InstructionId::slot(id), &self.flow.loops);
        let mark = self.marks[slot];
        if let Some((_, callers)) = walk.calls.pop_if(|call| call.0 == slot) {
            walk.leave(callers, now, |_| true, visit);
        }
        let callers = walk.calls.last().map_or(0, |call| call.1);
        let inner = (mark >> FLAG_BITS).checked_sub(1).map(|number| number as usize);
        let is_left = |number: usize| inner.is_none_or(|i| !loops[number].nest.contains(&i));
        walk.leave(callers, now, is_left, visit);

        let kept = walk.open.len();
        match walk.open[callers..].last_mut() {
            Some(open) if Some(open.of_loop) == inner => {
                if mark & HEADER != 0 {
                    visit(&Iteration { end: now, ..*open });
                    (open.first_execution, open.begin, open.is_first) = (index, now, false);
                }
            }
            open => {
                let outer = open.map(|open| open.of_loop);
                let around = std::iter::successors(inner, |&number| loops[number].parent);
                walk.open.extend(around.take_while(|&number| Some(number) != outer).map(
                    |of_loop| Iteration {
                        of_loop,
                        first_execution: index,
                        begin: now,
                        end: now,
                        entered: now,
                        is_first: true,
                        is_last: false,
                    },
                ));
                walk.open[kept..].reverse();
            }
        }
        if mark & CALL != 0 {
            walk.calls.push((self.returns[slot], walk.open.len()));
            return 0;
        }
        mark >> FLAG_BITS << FLAG_BITS
    }
}

impl Walk {
    /// Ends the innermost iterations while `is_left` holds for their loops, but keeps `kept`.
    #[inline]
    fn leave(
        &mut self,
        kept: usize,
        end: Cycle,
        is_left: impl Fn(usize) -> bool,
        visit: &mut impl FnMut(&Iteration),
    ) {
        while self.open.len() > kept
            && let Some(open) = self.open.pop_if(|open| is_left(open.of_loop))
        {
            visit(&Iteration { end, is_last: true, ..open });
        }
    }
}
