//! The walk through a program, in step with one wave's records.

use super::barrier_waits::{self, Gap};
use super::steps::Steps;
use super::{Failure, Fit, Reason, Stitcher, retime};
use crate::code::{InstructionId, Program};
use crate::isa::{Class, Role};
use crate::target::Family;
use crate::units::{Category, Pc};
use crate::wave::{Convention, Record, Track};

/// After this many instructions in a row without a match, the walk is out of step for good.
const MOST_MISSES: u32 = 1000;

#[derive(Default)]
pub(super) struct Walked {
    pub ids: Vec<Option<InstructionId>>,
    pub fit: Fit,
    /// The indices of records that were merged into the one before, rising.
    pub merged: Vec<usize>,
    pub gaps: Vec<Gap>,
}

struct Walk<'a> {
    program: &'a Program,
    steps: &'a Steps,
    records: &'a mut [Record],
    barrier_waits_untraced: bool,
    convention: Convention,
    /// The current record.
    index: usize,
    expected: Option<InstructionId>,
    /// The latest anchor that was passed, and its record.
    anchor: Option<(usize, Pc)>,
    /// Substitutions that an `s_waitcnt` may still make up for.
    credits: u32,
    result: Walked,
}

pub(super) fn walk(stitcher: &Stitcher<'_>, track: &mut Track) -> Walked {
    let mut anchors: Vec<_> = track.anchors.iter().filter_map(|a| Some((a.index, a.pc?))).collect();
    anchors.sort_by_key(|anchor| anchor.0);
    let mut anchors = anchors.into_iter().peekable();

    let count = track.records.len();
    let mut walk = Walk {
        program: stitcher.program,
        steps: &stitcher.steps,
        records: &mut track.records,
        barrier_waits_untraced: track.barrier_waits_untraced,
        convention: track.convention,
        index: 0,
        expected: None,
        anchor: None,
        credits: 0,
        result: Walked { ids: vec![None; count], ..Walked::default() },
    };
    while walk.index < count {
        while let Some(anchor) = anchors.next_if(|anchor| anchor.0 <= walk.index) {
            walk.anchor = Some(anchor);
            walk.expected = walk.program.find(anchor.1).and_then(|id| walk.steps.arriving_at(id));
        }
        let next_anchor = anchors.peek().map_or(count, |anchor| anchor.0.min(count));
        walk.match_plainly(next_anchor);
        if walk.index < next_anchor
            && let Err(reason) = walk.match_one()
        {
            walk.fail(reason);
            walk.index = next_anchor;
        }
    }
    // RDNA has no record for `s_endpgm` if the instruction before it outlasts the wave.
    let last = walk.expected.or_else(|| walk.result.ids.last().copied().flatten());
    walk.result.fit.reached_end = last.is_some_and(|id| walk.steps[id].role == Role::End);
    walk.result
}

impl Walk<'_> {
    /// The path that nearly every record takes. Stops at `end` or at the first that needs more.
    ///
    /// It goes by stretches of straight code, within which no step waits for the one before.
    fn match_plainly(&mut self, end: usize) {
        while let Some(id) = self.expected {
            let (records, ids) =
                (&self.records[self.index..end], &mut self.result.ids[self.index..end]);
            let (straight, mut count) = (self.steps.straight_from(id), 0);
            for ((listed, record), id) in straight.iter().zip(records).zip(ids) {
                if !listed.matches_plainly(record) {
                    break;
                }
                *id = Some(listed.id);
                count += 1;
            }
            if count == 0 {
                return;
            }
            self.expected = self.steps[straight[count - 1].id].after(&records[count - 1]);
            self.index += count;
        }
    }

    /// Settles the current record. Recovery skips instructions, never records.
    fn match_one(&mut self) -> Result<(), Reason> {
        match self.records[self.index].category() {
            Category::Context => self.index += 1,
            // The trace ended between this record's issue and its INST token.
            Category::None => self.index = self.records.len(),
            _ => {
                let mut misses = 0;
                while !self.try_expected()? {
                    self.result.fit.misses += 1;
                    misses += 1;
                    if misses == MOST_MISSES {
                        return Err(Reason::OutOfStep);
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns `false` for a miss.
    fn try_expected(&mut self) -> Result<bool, Reason> {
        let id = self.expected.ok_or_else(|| self.why_nothing_is_expected())?;
        let (step, index) = (self.steps[id], self.index);
        let record = self.records[index];
        let gfx9 = self.program.family() == Family::Gfx9;

        if step.role == Role::BarrierWait
            && self.barrier_waits_untraced
            && barrier_waits::left_no_record(self.steps, step, &self.records[index..])
        {
            self.result.gaps.push(Gap { index, wait: id });
            self.expected = step.next;
            return Ok(true);
        }
        if step.fits(&record) {
            self.accept(id);
            match step.class {
                Class::Barrier
                    if self.convention == Convention::Amd02
                        && retime::starts_with_barrier(&self.records[index..]) =>
                {
                    self.accept(id)
                }
                Class::Barrier if retime::merge_barrier(self.records, index) => {
                    self.result.merged.push(index + 1);
                    self.index += 1;
                }
                Class::Mov64 => {
                    self.records[index].duration = record.duration.max(record.stall() + 2)
                }
                _ => {}
            }
            return Ok(true);
        }
        if matches!(step.class, Class::Branch | Class::Transfer) {
            return Err(Reason::OutOfStep);
        }
        // gfx9 can report two instructions of one cycle in either order.
        if gfx9
            && self.records.get(index + 1).is_some_and(|next| step.fits(next))
            && step.next.map(|next| self.steps[next]).is_some_and(|next| {
                next.fits(&record) && !matches!(next.class, Class::Branch | Class::Transfer)
            })
        {
            self.records.swap(index, index + 1);
            return Ok(false);
        }
        if !gfx9 && step.substitutes(&record) {
            self.credits = self.credits.saturating_add(1);
            self.result.fit.substitutions += 1;
        } else if step.role == Role::Waitcnt && self.credits > 0 {
            self.credits -= 1;
        } else if matches!(step.role, Role::Waitcnt | Role::Load | Role::End) {
            return Err(Reason::OutOfStep);
        } else {
            self.expected = step.next;
            return Ok(false);
        }
        self.accept(id);
        Ok(true)
    }

    fn accept(&mut self, id: InstructionId) {
        let step = &self.steps[id];
        self.result.ids[self.index] = Some(id);
        self.expected = if step.class == Class::Branch {
            step.after(&self.records[self.index])
        } else {
            step.next
        };
        self.index += 1;
    }

    /// The last instruction matched since the latest anchor.
    fn last_matched(&self) -> Option<InstructionId> {
        let since = self.anchor.map_or(0, |anchor| anchor.0);
        self.result.ids[since..self.index].iter().rev().find_map(|&id| id)
    }

    fn why_nothing_is_expected(&self) -> Reason {
        let ended = self.last_matched().is_some_and(|id| self.steps[id].role == Role::End);
        if ended { Reason::OutOfStep } else { Reason::NoCode }
    }

    fn fail(&mut self, reason: Reason) {
        let pc = self.last_matched().map(|id| self.program.pc(id)).or(self.anchor.map(|a| a.1));
        let fit = &mut self.result.fit;
        fit.failure.get_or_insert(Failure { reason, record: self.index, pc });
        fit.went_out_of_step |= reason == Reason::OutOfStep;
        (self.expected, self.credits) = (None, 0);
    }
}
