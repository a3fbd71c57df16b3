//! Assembles the waits of each dispatch.

use super::report::{Answer, Report};
use super::source::Input;
use super::subject::Subject;
use super::workers::Workers;
use crate::analysis::{WaitSums, WaitTracer, Waits};
use crate::error::Result;
use crate::model::Batch;

/// Finds what the waits block on, and keeps the `most` costliest waits, loads and lines.
pub fn waits(input: &Input, most: usize) -> Result<Report<Waits>> {
    Report::of(input, |subject| {
        let pass = WaitPass::new(subject);
        let (_, outcome) = subject.fold(|_| (), |(), batch| pass.add(batch), drop)?;
        Ok(Answer { coverage: subject.coverage(outcome), found: pass.waits(most) })
    })
}

/// Charges each wait to its loads.
pub(super) struct WaitPass<'a> {
    subject: &'a Subject<'a>,
    tracer: WaitTracer<'a>,
    workers: Workers<WaitSums>,
}

impl<'a> WaitPass<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        Self { subject, tracer: WaitTracer::new(subject.program()), workers: Workers::default() }
    }

    pub fn add(&self, batch: &Batch) {
        self.workers.add(&batch.waves, |sums, wave| {
            if self.subject.selects(wave.entry()) {
                self.tracer.add_wave(sums, wave);
            }
        });
    }

    pub fn waits(self, most: usize) -> Waits {
        self.tracer.waits(&self.workers.merged(WaitSums::merge), most)
    }
}
