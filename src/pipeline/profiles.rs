//! The profile of each kernel, on which the summary and the loops both rest.

use std::collections::BTreeSet;

use super::subject::Subject;
use super::trace::Kernel;
use super::workers::Workers;
use crate::analysis::{ProfileSums, Profiled, Profiler};
use crate::model::Batch;
use crate::units::Pc;

/// Each selected kernel's entry and profile, those whose launch the trace missed included.
pub(super) type Profiles = Vec<(Option<Pc>, Profiled)>;

/// Adds up the waves of each kernel.
pub(super) struct ProfilePass<'a> {
    subject: &'a Subject<'a>,
    pub profiler: Profiler<'a>,
    workers: Workers<ProfileSums>,
}

impl<'a> ProfilePass<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let profiler = Profiler::new(subject.program(), subject.gpu());
        Self { subject, profiler, workers: Workers::default() }
    }

    pub fn add(&self, batch: &Batch) {
        self.workers.add(&batch.waves, |sums, wave| self.profiler.add_wave(sums, wave));
    }

    pub fn profiles(self) -> Profiles {
        let Self { subject, profiler, workers } = self;
        let mut sums = workers.merged(ProfileSums::merge);
        let totals = subject.totals().filter(|totals| totals.have_stalls);
        let totalled = totals.iter().flat_map(|totals| &totals.kernels);
        totalled.for_each(|kernel| profiler.add_totals(&mut sums, kernel));
        let known: BTreeSet<_> = subject.kernels().map(|kernel| kernel.entry).collect();
        let others = sums.entries().filter(|e| subject.selects(*e) && !known.contains(e));
        let named = subject.kernels().map(|Kernel { entry, symbol, .. }| (*entry, symbol.clone()));
        let kernels = named.chain(others.map(|entry| (entry, None)));
        kernels.map(|(entry, name)| (entry, profiler.profile(&sums, entry, name))).collect()
    }
}
