//! Assembles the waits of each dispatch.

use super::report::{Answer, Report};
use super::subject::Input;
use super::workers::Workers;
use crate::analysis::{WaitSums, WaitTracer, Waits};
use crate::error::Result;

/// Finds what the waits block on, and keeps the `most` costliest waits, loads and lines.
pub fn waits(input: &Input, most: usize) -> Result<Report<Waits>> {
    Report::of(input, |subject| {
        let (tracer, workers) = (WaitTracer::new(subject.program()), Workers::default());
        let (_, outcome) = subject.fold(
            |_| (),
            |(), batch| {
                workers.add(&batch.waves, |sums, wave| {
                    if subject.selects(wave.entry()) {
                        tracer.add_wave(sums, wave);
                    }
                });
            },
            drop,
        )?;
        let found = tracer.waits(&workers.merged(WaitSums::merge), most);
        Ok(Answer { coverage: subject.coverage(outcome), found })
    })
}
