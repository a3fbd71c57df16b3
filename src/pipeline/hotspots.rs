//! Assembles the hotspots of each dispatch.

use super::report::{Answer, Report};
use super::source::Input;
use super::subject::Subject;
use super::workers::Workers;
use crate::analysis::{Costs, HiddenCycles, Hiding, HotspotOptions, Hotspots, Known, MatrixWork};
use crate::error::Result;
use crate::model::{Batch, Wave};

/// Ranks the instructions of each dispatch, or groups of them.
pub fn hotspots(input: &Input, options: HotspotOptions) -> Result<Report<Hotspots>> {
    Report::of(input, |subject| {
        let pass = CostPass::new(subject);
        let (engines, outcome) = subject.fold(
            |_| pass.start(),
            |hiding, batch| pass.add(hiding, batch),
            Hiding::finish,
        )?;
        let found = pass.ranker(engines)(options);
        Ok(Answer { coverage: subject.coverage(outcome), found })
    })
}

/// Adds up the cost of each instruction.
pub(super) struct CostPass<'a> {
    subject: &'a Subject<'a>,
    matrix: MatrixWork,
    workers: Workers<Option<Costs>>,
}

impl<'a> CostPass<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let matrix = MatrixWork::new(subject.program(), subject.gpu());
        Self { subject, matrix, workers: Workers::default() }
    }

    pub fn start(&self) -> Hiding<'_> {
        Hiding::new(&self.matrix)
    }

    pub fn add(&self, hiding: &mut Hiding<'_>, batch: &Batch) {
        let counts = |wave: &Wave| self.subject.selects(wave.entry());
        self.workers.add(&batch.waves, |costs, wave| {
            if counts(wave) {
                costs.get_or_insert_with(|| Costs::new(self.subject.program())).add_wave(wave);
            }
        });
        hiding.add(batch, counts);
    }

    /// Ranks the costs in any number of ways.
    pub fn ranker(self, engines: Vec<HiddenCycles>) -> impl Fn(HotspotOptions) -> Hotspots + 'a {
        let (program, samples) = (self.subject.program(), self.subject.samples());
        let (mut costs, mut hidden) = (Costs::new(program), HiddenCycles::default());
        self.workers.into_sums().flatten().for_each(|other| costs.merge(&other));
        engines.into_iter().for_each(|engine| hidden.merge(engine));
        let totals = self.subject.totals();
        let kernels = totals.iter().flat_map(|totals| &totals.kernels);
        for kernel in kernels.filter(|kernel| self.subject.selects(Some(kernel.entry))) {
            kernel.costs().for_each(|(id, cost)| costs[id].add(cost));
        }
        move |options| {
            let known = match totals {
                None => Known::Waves(&hidden),
                Some(totals) if totals.have_stalls => Known::Totals,
                Some(_) => Known::Latencies,
            };
            Hotspots::new(program, &costs, known, samples, options)
        }
    }
}
