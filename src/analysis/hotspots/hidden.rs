//! How many of an instruction's cycles overlap useful work on the same SIMD, and how many of the
//! SIMD's cycles it takes.
//!
//! A wave can be measured only when all waves beside it have ended, so it is kept until a batch's
//! horizon has passed its end.

use super::simd::{MatrixWork, PARTS, Simd, Sums};
use crate::code::InstructionId;
use crate::model::{Batch, Wave};
use crate::parallel;

/// The hidden and the exposed cycles of each instruction of a program.
#[derive(Clone, Debug, Default)]
pub struct HiddenCycles {
    /// By [`InstructionId::slot`].
    sums: Vec<Sums>,
    /// A wave outlasted so many others that it could not be measured together with them.
    pub is_partial: bool,
}

impl HiddenCycles {
    pub fn merge(&mut self, other: Self) {
        self.sums.resize(self.sums.len().max(other.sums.len()), Sums::default());
        for (sums, other) in self.sums.iter_mut().zip(other.sums) {
            sums.hidden = sums.hidden.saturating_add(other.hidden);
            sums.exposed = sums.exposed.saturating_add(other.exposed);
        }
        self.is_partial |= other.is_partial;
    }

    /// The hidden and the exposed cycles of one instruction.
    pub fn of(&self, id: InstructionId) -> (u64, u64) {
        let sums = self.sums.get(InstructionId::slot(Some(id))).copied().unwrap_or_default();
        (sums.hidden, sums.exposed / PARTS)
    }
}

/// Follows the waves of one shader engine.
#[derive(Debug)]
pub struct SimdOverlap<'m> {
    matrix: &'m MatrixWork,
    simds: [Simd; 4],
}

impl<'m> SimdOverlap<'m> {
    pub fn new(matrix: &'m MatrixWork) -> Self {
        Self { matrix, simds: Default::default() }
    }

    /// Takes the next batch. All its waves hide cycles, but only those that `counts` are measured.
    pub fn add(&mut self, batch: &Batch, counts: impl Fn(&Wave) -> bool + Sync) {
        parallel::map(self.simds.iter_mut().enumerate(), |(number, simd)| {
            for wave in batch.waves.iter().filter(|w| usize::from(w.location().simd % 4) == number)
            {
                simd.add_wave(wave, counts(wave), self.matrix);
            }
            simd.add_other_simd(&batch.records.other_simd);
            simd.settle(batch.horizon, self.matrix);
        });
    }

    pub fn finish(self) -> HiddenCycles {
        let mut all = HiddenCycles::default();
        for mut simd in self.simds {
            simd.start_afresh(self.matrix);
            all.merge(HiddenCycles { sums: simd.sums, is_partial: simd.is_partial });
        }
        all
    }
}
