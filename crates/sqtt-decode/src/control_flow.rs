//! Basic blocks and loops, from a program's direct branches.
//!
//! A loop is a strongly connected set of blocks, and its header the block at which it is entered.
//! What stays connected without the header are its inner loops. A backward jump that closes no
//! cycle is thus no loop, and a loop with several entries is still one.

use std::ops::Range;

use crate::code::{InstructionId, Program};
use crate::isa::Class;

/// Loops below this depth count as part of their parent. The bound keeps the search linear.
const DEEPEST_NEST: usize = 32;

/// A loop of the program.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The loop's first instruction.
    pub header: InstructionId,
    /// The loop around it.
    pub parent: Option<usize>,
    /// This loop and all loops inside it, which follow it in [`ControlFlow::loops`].
    pub nest: Range<usize>,
}

/// The blocks and the loops of a program.
#[derive(Debug)]
pub struct ControlFlow {
    /// Each block's instruction indices, in order.
    pub blocks: Vec<Range<usize>>,
    /// Each loop comes before the loops inside it.
    pub loops: Vec<Loop>,
    /// By instruction index.
    innermost: Vec<Option<u32>>,
}

impl ControlFlow {
    /// Finds the blocks and loops of `program`.
    pub fn new(program: &Program) -> Self {
        let (blocks, successors) = blocks(program);
        let mut search = Search::new(&successors);
        let mut loops: Vec<Loop> = Vec::new();
        let mut innermost = vec![None; program.instructions().len()];
        let all: Vec<usize> = (0..blocks.len()).collect();
        let mut found: Vec<_> =
            search.cycles(&all, None).into_iter().map(|c| (c, None, 1)).collect();
        while let Some((members, parent, depth)) = found.pop() {
            let number = loops.len();
            let header = InstructionId::from_index(blocks[members[0]].start);
            loops.push(Loop { header, parent, nest: number..number + 1 });
            for &block in &members {
                innermost[blocks[block].clone()].fill(Some(number as u32));
            }
            if depth < DEEPEST_NEST {
                let inner = search.cycles(&members[1..], Some(members[0]));
                found.extend(inner.into_iter().map(|cycle| (cycle, Some(number), depth + 1)));
            }
        }
        for number in (0..loops.len()).rev() {
            if let Some(parent) = loops[number].parent {
                loops[parent].nest.end = loops[parent].nest.end.max(loops[number].nest.end);
            }
        }
        Self { blocks, loops, innermost }
    }

    /// The innermost loop around an instruction.
    #[inline]
    pub fn innermost(&self, id: InstructionId) -> Option<usize> {
        self.innermost[id.index()].map(|number| number as usize)
    }

    /// The loops around an instruction, from the innermost outwards.
    pub fn around(&self, id: InstructionId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost(id), |&number| self.loops[number].parent)
    }
}

type Successors = [Option<usize>; 2];

fn blocks(program: &Program) -> (Vec<Range<usize>>, Vec<Successors>) {
    let count = program.instructions().len();
    let mut starts = vec![false; count + 1];
    let mut exits = Vec::with_capacity(count);
    for function in program.functions() {
        starts[function.instructions.start] = true;
    }
    for id in program.ids() {
        let facts = &program[id].facts;
        let next = facts.falls_through.then(|| program.successor(id)).flatten();
        // A call returns, so its target is no part of the caller's control flow.
        let target = (facts.class == Class::Branch).then(|| program.target(id)).flatten();
        let exit = [next, target].map(|id| id.map(InstructionId::index));
        if exit != [Some(id.index() + 1), None] {
            exit.iter().flatten().chain([&(id.index() + 1)]).for_each(|&at| starts[at] = true);
        }
        exits.push(exit);
    }
    starts[count] = true;
    let starts: Vec<usize> = (0..=count).filter(|&index| starts[index]).collect();
    let blocks: Vec<_> = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
    let block_at = |index| starts.partition_point(|&start| start < index);
    let successors = blocks.iter().map(|b| exits[b.end - 1].map(|exit| exit.map(block_at)));
    let successors = successors.collect();
    (blocks, successors)
}

/// Tarjan's search for strongly connected components, without recursion.
struct Search<'a> {
    successors: &'a [Successors],
    /// A block's position on `stack`, or one of the two constants.
    position: Vec<usize>,
    stack: Vec<usize>,
}

const UNSEEN: usize = usize::MAX - 1;
const DONE: usize = usize::MAX;

impl<'a> Search<'a> {
    fn new(successors: &'a [Successors]) -> Self {
        Self { successors, position: vec![DONE; successors.len()], stack: Vec::new() }
    }

    /// The cycles among `blocks`, each starting with the block first reached from `header`.
    fn cycles(&mut self, blocks: &[usize], header: Option<usize>) -> Vec<Vec<usize>> {
        blocks.iter().for_each(|&block| self.position[block] = UNSEEN);
        let entries = header.into_iter().flat_map(|header| self.successors[header]).flatten();
        let mut cycles = Vec::new();
        for root in entries.chain(blocks.iter().copied()).collect::<Vec<_>>() {
            if self.position[root] == UNSEEN {
                self.descend(root, &mut cycles);
            }
        }
        cycles
    }

    fn descend(&mut self, root: usize, cycles: &mut Vec<Vec<usize>>) {
        // Each is a block, its next successor to try, and the lowest position that it reaches.
        let mut path = vec![self.enter(root)];
        while let Some((block, tried, lowest)) = path.last_mut() {
            if let Some(&successor) = self.successors[*block].get(*tried) {
                *tried += 1;
                match successor.map(|next| (next, self.position[next])) {
                    Some((next, UNSEEN)) => path.push(self.enter(next)),
                    Some((_, position)) => *lowest = position.min(*lowest),
                    None => {}
                }
                continue;
            }
            let (block, lowest) = (*block, *lowest);
            path.pop();
            if lowest == self.position[block] {
                let members = self.stack.split_off(lowest);
                members.iter().for_each(|&member| self.position[member] = DONE);
                if members.len() > 1 || self.successors[block].contains(&Some(block)) {
                    cycles.push(members);
                }
            } else if let Some(caller) = path.last_mut() {
                caller.2 = caller.2.min(lowest);
            }
        }
    }

    fn enter(&mut self, block: usize) -> (usize, usize, usize) {
        self.position[block] = self.stack.len();
        self.stack.push(block);
        (block, 0, self.position[block])
    }
}
