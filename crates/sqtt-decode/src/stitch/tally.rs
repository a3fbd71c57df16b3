//! How well the waves of one shader engine fitted their code, as diagnostics.

use super::{Failure, Fit, Reason};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::wave::Track;

/// The remedy for missing code. Files beside a trace are read only if their folder is named.
pub const NO_CODE_ADVICE: &str = "Name a folder that holds the trace and its code objects, or give \
    a code object or a code.json with --code";

/// The waves that one kind of trouble affected.
#[derive(Clone, Debug, Default)]
struct Affected {
    waves: u64,
    instructions: u64,
    /// Describes the first of them.
    first: String,
}

impl Affected {
    fn add(&mut self, instructions: u64, track: &Track, failure: Option<Failure>) {
        if self.waves == 0 {
            let (simd, slot) = (track.location.simd, track.location.slot);
            self.first =
                format!("first on SIMD {simd}, slot {slot}, launched at cycle {}", track.begin);
            if let Some(Failure { record, pc, .. }) = failure {
                self.first += &format!(", from its instruction {record}");
                self.first += &match pc {
                    Some(pc) if pc.is_absolute() => format!(" at GPU address {:#x}", pc.address),
                    Some(pc) => {
                        format!(" near {:#x} in code object {}", pc.address, pc.code_object)
                    }
                    None => ", whose address is not in the trace".into(),
                };
            }
        }
        self.waves += 1;
        self.instructions += instructions;
    }

    fn report(&self, code: Code, what: &str, advice: &str) -> Option<Diagnostic> {
        let (instructions, waves) =
            (counted(self.instructions, "instruction"), counted(self.waves, "wave"));
        let message = format!("{what} {instructions} of {waves} ({}). {advice}", self.first);
        (self.waves > 0).then(|| Diagnostic::new(code, message))
    }
}

/// Adds up the [`Fit`]s of an engine's waves.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    no_code: Affected,
    no_entry: Affected,
    out_of_step: Affected,
    missed: Affected,
    substituted: Affected,
}

impl Tally {
    /// Counts one stitched wave. Waves must come in delivery order, since the first is named.
    pub fn add(&mut self, track: &Track, fit: &Fit) {
        let unmatched = track.records.len() as u64 - fit.matched;
        match fit.failure.map(|failure| failure.reason) {
            Some(Reason::NoCode) if !fit.went_out_of_step && track.entry.is_none() => {
                self.no_entry.add(unmatched, track, fit.failure);
            }
            Some(Reason::NoCode) if !fit.went_out_of_step => {
                self.no_code.add(unmatched, track, fit.failure);
            }
            Some(_) => self.out_of_step.add(unmatched, track, fit.failure),
            None if fit.misses > 0 => self.missed.add(fit.misses, track, None),
            None => {}
        }
        if fit.substitutions > 0 {
            self.substituted.add(fit.substitutions, track, None);
        }
    }

    /// One diagnostic for each kind of trouble that occurred.
    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> + use<> {
        let reports = [
            self.no_code.report(
                Code::NoCode,
                "there is no code for",
                &format!("Their times and categories are kept. {NO_CODE_ADVICE}"),
            ),
            self.no_entry.report(
                Code::NoCode,
                "there is no code for",
                "Their times and categories are kept. The trace does not settle which program \
                 they ran, so no code object would help",
            ),
            self.out_of_step.report(
                Code::OutOfStep,
                "the code does not fit",
                "Their times and categories are kept. Check that this code object is the one \
                 that ran, and that no packets were lost",
            ),
            self.missed.report(
                Code::SkippedInstructions,
                "to stay in step with the trace, stitching skipped or swapped",
                "Costs near these instructions may be charged to a neighbour. Check that this code object is \
                 the one that ran",
            ),
            self.substituted.report(
                Code::SubstitutedInstructions,
                "the hardware reported an immediate for",
                "It does so for an instruction that is executed illegally",
            ),
        ];
        reports.into_iter().flatten()
    }
}
