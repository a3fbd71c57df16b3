//! Assembles the hotspots of each dispatch.

use super::report::{Answer, Report};
use super::subject::Input;
use super::workers::Workers;
use crate::analysis::{Costs, HiddenCycles, Hiding, HotspotOptions, Hotspots, MatrixWork};
use crate::error::Result;
use crate::model::Wave;

/// Ranks the instructions of each dispatch, or groups of them.
pub fn hotspots(input: &Input, options: HotspotOptions) -> Result<Report<Hotspots>> {
    Report::of(input, |subject| {
        let program = subject.program();
        let (matrix, workers) = (MatrixWork::new(program, subject.gpu()), Workers::default());
        let counts = |wave: &Wave| subject.selects(wave.entry());
        let (engines, outcome) = subject.fold(
            |_| Hiding::new(&matrix),
            |hiding, batch| {
                workers.add(&batch.waves, |costs: &mut Option<Costs>, wave| {
                    if counts(wave) {
                        costs.get_or_insert_with(|| Costs::new(program)).add_wave(wave);
                    }
                });
                hiding.add(batch, counts);
            },
            Hiding::finish,
        )?;
        let (mut costs, mut hidden) = (Costs::new(program), HiddenCycles::default());
        workers.into_sums().flatten().for_each(|other| costs.merge(&other));
        engines.into_iter().for_each(|engine| hidden.merge(engine));
        let found = Hotspots::new(program, &costs, &hidden, subject.samples(), options);
        Ok(Answer { coverage: subject.coverage(outcome), found })
    })
}
