//! Sharing one trace among threads.
//!
//! One thread leads. It takes the next few pieces from the front, and decodes them in order. Idle
//! threads take them from the back, and the leader joins those when it gets there. So nothing is
//! guessed or copied unless a thread would otherwise wait.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use super::batches::Batches;
use super::piece::{Cut, Guess, Piece};
use super::rules::{InOrder, Rules, Sequencer};
use super::skimming::Skimming;
use crate::threads::{Task, Threads, lock};

#[derive(Clone, Copy)]
pub(super) struct Help<'a> {
    pub threads: Threads,
    pub cuts: &'a [Cut],
    /// How many pieces to share out.
    pub pieces: usize,
}

/// A [`Stream`] of any family.
pub(super) trait AnyStream: Send {
    /// Applies the next block of tokens.
    fn run_block(&mut self, batches: &mut Batches<'_>);

    /// As [`Self::run_block`], but waves may lack all records after their first. Returns `None` if
    /// more than that may be wrong.
    fn skim_block(&mut self, batches: &mut Batches<'_>) -> Option<()>;

    /// Goes on by some pieces. Other threads run `other_work` before they help.
    fn run_with_help(&mut self, batches: &mut Batches<'_>, help: Help<'_>, other_work: Task<'_>);
}

pub(super) struct Stream<R: Rules> {
    rules: R,
    sequencer: R::Sequencer,
    /// The pieces that wait to be joined, by the index of their cut.
    ahead: BTreeMap<usize, Box<Piece<R>>>,
    spare: Vec<Box<Piece<R>>>,
}

impl<R: Rules> Stream<R> {
    pub fn new(rules: R, sequencer: R::Sequencer) -> Self {
        Self { rules, sequencer, ahead: BTreeMap::new(), spare: Vec::new() }
    }

    /// Goes on up to a piece that is neither decoded nor unclaimed.
    fn lead(&mut self, batches: &mut Batches<'_>, help: Help<'_>, shared: &Mutex<Shared<R>>) {
        while !batches.is_done && batches.ready.len() < 2 * help.pieces {
            let position = batches.tokens.clock.reader.position();
            if let Ok(cut) = help.cuts.binary_search_by_key(&position, |cut| cut.position) {
                if let Some(mut piece) = self.ahead.remove(&cut) {
                    let own = (&mut self.rules, &mut self.sequencer);
                    let is_joined = piece.join(help.threads, own, batches);
                    lock(shared).spare.push(piece);
                    if is_joined {
                        continue;
                    }
                } else if lock(shared).unclaimed.pop_front() != Some(cut) {
                    break;
                }
            }
            self.run_block(batches);
        }
        let mut shared = lock(shared);
        shared.unclaimed.clear();
        shared.leader_waits = true;
    }
}

struct Shared<R: Rules> {
    /// The cuts of the pieces that no thread has taken, rising.
    unclaimed: VecDeque<usize>,
    spare: Vec<Box<Piece<R>>>,
    busy_helpers: usize,
    leader_waits: bool,
}

impl<R: Rules> Shared<R> {
    fn claim_last(&mut self) -> Option<(usize, Option<Box<Piece<R>>>)> {
        let cut = self.unclaimed.pop_back()?;
        self.busy_helpers += 1;
        Some((cut, self.spare.pop()))
    }

    /// The leader can finish the last helper's piece as fast, and other work can then begin.
    fn holds_up_the_leader(&self) -> bool {
        self.leader_waits && self.busy_helpers == 1
    }
}

impl<R: Rules> AnyStream for Stream<R> {
    fn run_block(&mut self, batches: &mut Batches<'_>) {
        let slots = InOrder(&mut self.rules, &mut batches.engine);
        let goes_on = self.sequencer.run(&mut batches.tokens, slots);
        batches.end_block(&mut self.rules, goes_on, self.sequencer.held_since());
    }

    fn skim_block(&mut self, batches: &mut Batches<'_>) -> Option<()> {
        let mut slots = Skimming::new(InOrder(&mut self.rules, &mut batches.engine));
        let goes_on = self.sequencer.run(&mut batches.tokens, &mut slots);
        slots.is_exact.then(|| batches.end_block(&mut self.rules, goes_on, None))
    }

    fn run_with_help(&mut self, batches: &mut Batches<'_>, help: Help<'_>, other_work: Task<'_>) {
        // No piece can be right without RDNA's header.
        if batches.tokens.clock.reader.position() == 0 {
            self.run_block(batches);
        }
        let Help { threads, cuts, pieces } = help;
        let next =
            cuts.partition_point(|cut| cut.position < batches.tokens.clock.reader.position());
        let near = next..cuts.len().min(next + 2 * pieces);
        let unclaimed = near.filter(|cut| !self.ahead.contains_key(cut)).take(pieces);
        let unclaimed = VecDeque::from_iter(unclaimed);
        let mut decoded = Vec::from_iter(unclaimed.iter().map(|_| None));
        let spare = std::mem::take(&mut self.spare);
        let shared = Mutex::new(Shared { unclaimed, spare, busy_helpers: 0, leader_waits: false });
        let guess = Guess::new(batches, &self.sequencer);

        let decode_last = |decoded: &mut Option<_>| {
            let Some((cut, spare)) = lock(&shared).claim_last() else { return };
            let mut piece = spare.unwrap_or_else(|| Piece::new(&guess));
            piece.decode(&guess, &cuts[cut..], &|| lock(&shared).holds_up_the_leader());
            lock(&shared).busy_helpers -= 1;
            *decoded = Some((cut, piece));
        };
        let others = || threads.join(other_work, || threads.for_each(&mut decoded, &decode_last));
        threads.join(|| self.lead(batches, help, &shared), others);
        self.ahead.extend(decoded.into_iter().flatten());
        self.spare = std::mem::take(&mut lock(&shared).spare);
    }
}
