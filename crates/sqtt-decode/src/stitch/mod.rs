//! Stitching: giving each record of a wave its instruction.
//!
//! A trace says what category of instruction ran, not which one. Addresses appear only at a wave's
//! start and after indirect jumps, so the program is walked from there in step with the records.
//! A wave's result depends on that wave and the code alone. `docs/internals/decoding.md` has the rules.

mod barrier_messages;
mod barrier_waits;
mod retime;
mod steps;
mod tally;
mod walk;

pub use tally::{NO_CODE_ADVICE, Tally};

use crate::code::{InstructionId, Program};
use crate::target::Family;
use crate::units::Pc;
use crate::wave::{Convention, Ending, Track};

/// Why a walk could not go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// No instruction is known where the wave went.
    NoCode,
    /// The code cannot have left these records.
    OutOfStep,
}

/// Where a walk first stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Why.
    pub reason: Reason,
    /// The index of the first record without an instruction.
    pub record: usize,
    /// The last place that the wave is known to have been.
    pub pc: Option<Pc>,
}

/// How well a wave fitted its code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// Records that got an instruction.
    pub matched: u64,
    /// Instructions that were passed over to get back in step.
    pub misses: u64,
    /// Instructions that left an immediate in place of their own category.
    pub substitutions: u64,
    /// The first time that the walk stopped.
    pub failure: Option<Failure>,
    /// Whether any stop was for [`Reason::OutOfStep`].
    pub went_out_of_step: bool,
    /// Whether the walk got to `s_endpgm`.
    pub reached_end: bool,
}

/// Stitches any number of waves, on any thread, against one program.
#[derive(Debug)]
pub struct Stitcher<'p> {
    program: &'p Program,
    steps: steps::Steps,
}

impl<'p> Stitcher<'p> {
    /// Prepares the tables that the walk reads.
    pub fn new(program: &'p Program) -> Self {
        Self { program, steps: steps::Steps::new(program) }
    }

    /// Returns each record's instruction. Records may be merged, added or retimed on the way.
    pub fn stitch(&self, track: &mut Track) -> (Vec<Option<InstructionId>>, Fit) {
        let walk::Walked { mut ids, mut fit, merged, gaps } = walk::walk(self, track);
        if let Some(Failure { record, .. }) = &mut fit.failure {
            let inserted = gaps.partition_point(|gap| gap.index <= *record);
            *record = *record + inserted - merged.partition_point(|index| index < record);
        }
        retime::remove_merged(&mut track.records, &mut ids, &merged);
        let family_and_convention = (self.program.family(), track.convention);
        if family_and_convention == (Family::Gfx9, Convention::Amd016) && fit.failure.is_some() {
            retime::merge_unmatched_barriers(&mut track.records, &mut ids);
        }
        if let (Family::Gfx10 | Family::Gfx11, Convention::Amd02) = family_and_convention
            && let Some(is_barrier) = &self.steps.rdna_barriers
        {
            barrier_messages::stretch(track, &ids, is_barrier);
        }
        if let Some(is_scaled) = &self.steps.scaled_mfmas {
            retime::widen_scaled_mfma(track, &ids, is_scaled);
        }
        if !gaps.is_empty() {
            barrier_waits::insert_records(track, &mut ids, &gaps);
        }
        if track.ending != Ending::Finished {
            let ends = track.records.iter().map(|record| record.end() + 4);
            track.end = ends.fold(track.begin, i64::max);
        }
        fit.matched = ids.iter().filter(|id| id.is_some()).count() as u64;
        (ids, fit)
    }
}
