//! The trait of analyses, and running any number of them in one pass over a trace.

use std::sync::{Mutex, PoisonError};

use super::describe::View;
use crate::error::Result;
use crate::lean::Order;
use crate::model::Batch;
use crate::parallel;
use crate::pipeline::{
    Answer, Capture, Consumer, Coverage, Dispatch, Report, Selection, Takes, Trace, only_totals,
};

/// Judges a whole report.
pub type Check<T> = fn(&Report<T>) -> Result<()>;

/// A question about the waves of a dispatch. The type that implements it holds the options.
///
/// A tuple of analyses is an analysis too, and decodes each trace once for all of them.
/// No answer may depend on the number of threads.
pub trait Analysis: Sync {
    /// What all engines of a trace share, such as tables by instruction.
    type Shared<'t>: Sync
    where
        Self: 't;
    /// The state of one shader engine while its batches arrive.
    type Engine<'s>: Send
    where
        Self: 's;
    /// What is left of an engine. It should be small, since all engines' are kept.
    type Partial: Send;
    /// What was found in the dispatch.
    type Answer;

    /// The dispatches that it can use.
    const TAKES: Takes = Takes::WAVES;

    /// Fails if the answers of all selected dispatches together show that the options are wrong.
    const CHECK: Option<Check<Self::Answer>> = None;

    /// Leaves out of its answers what `view` would not show.
    fn fit_to(&mut self, _view: &View) {}

    /// What it would have found, given the `whole` answer from before [`Self::fit_to`]. None if that
    /// leaves nothing out.
    fn abridged(&self, _whole: &Self::Answer) -> Option<Self::Answer> {
        None
    }

    /// Comes before the first batch.
    fn prepare<'t>(&'t self, trace: &'t Trace<'t>) -> Result<Self::Shared<'t>>;

    /// Begins the shader engine with this number.
    fn begin<'s>(&'s self, shared: &'s Self::Shared<'_>, engine: u32) -> Self::Engine<'s>;

    /// Takes an engine's next batch. It may use rayon.
    fn add(&self, shared: &Self::Shared<'_>, engine: &mut Self::Engine<'_>, batch: &Batch);

    /// Follows an engine's last batch.
    fn end(&self, engine: Self::Engine<'_>) -> Self::Partial;

    /// Takes what is left of all engines, by rising number.
    fn finish(
        &self,
        shared: Self::Shared<'_>,
        engines: Vec<Self::Partial>,
        coverage: &Coverage,
    ) -> Self::Answer;
}

macro_rules! tuples {
    ($(($($member:ident $at:tt),*))*) => {$(

        impl<$($member: Analysis),*> Analysis for ($($member,)*) {
            type Shared<'t> = ($($member::Shared<'t>,)*) where Self: 't;
            type Engine<'s> = ($($member::Engine<'s>,)*) where Self: 's;
            type Partial = ($($member::Partial,)*);
            type Answer = ($($member::Answer,)*);

            fn prepare<'t>(&'t self, trace: &'t Trace<'t>) -> Result<Self::Shared<'t>> {
                Ok(($(self.$at.prepare(trace)?,)*))
            }

            fn begin<'s>(&'s self, shared: &'s Self::Shared<'_>, engine: u32) -> Self::Engine<'s> {
                ($(self.$at.begin(&shared.$at, engine),)*)
            }

            fn add(&self, shared: &Self::Shared<'_>, engine: &mut Self::Engine<'_>, batch: &Batch) {
                parallel::all(&mut [$(&mut || self.$at.add(&shared.$at, &mut engine.$at, batch)),*]);
            }

            fn end(&self, engine: Self::Engine<'_>) -> Self::Partial {
                ($(self.$at.end(engine.$at),)*)
            }

            fn finish(&self, shared: Self::Shared<'_>, engines: Vec<Self::Partial>, coverage: &Coverage) -> Self::Answer {
                let mut partials = ($(Vec::<$member::Partial>::new(),)*);
                for engine in engines {
                    $(partials.$at.push(engine.$at);)*
                }
                ($(self.$at.finish(shared.$at, partials.$at, coverage),)*)
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// One engine's state on its way through the pipeline.
struct Running<'s, 't, A: Analysis + 't> {
    analysis: &'s A,
    shared: &'s A::Shared<'t>,
    number: u32,
    engine: A::Engine<'s>,
    ended: &'s Mutex<Vec<(u32, A::Partial)>>,
}

impl<A: Analysis> Consumer for Running<'_, '_, A> {
    fn add(&mut self, batch: &Batch) {
        self.analysis.add(self.shared, &mut self.engine, batch);
    }

    fn end(self: Box<Self>) {
        let partial = self.analysis.end(self.engine);
        self.ended.lock().unwrap_or_else(PoisonError::into_inner).push((self.number, partial));
    }
}

impl Trace<'_> {
    /// Runs an analysis, or a tuple of analyses, in one pass.
    pub fn analyse<A: Analysis>(&self, analysis: &A) -> Result<Answer<A::Answer>> {
        if self.totals().is_some() && !A::TAKES.totals {
            return Err(only_totals("the dispatch"));
        }
        let (shared, ended) = (analysis.prepare(self)?, Mutex::new(Vec::new()));
        let coverage = self.consume(&|number| {
            let engine = analysis.begin(&shared, number);
            Box::new(Running { analysis, shared: &shared, number, engine, ended: &ended })
        })?;
        let mut ended = ended.into_inner().unwrap_or_else(PoisonError::into_inner);
        ended.order_by_key(|engine| engine.0);
        let found =
            analysis.finish(shared, ended.into_iter().map(|engine| engine.1).collect(), &coverage);
        Ok(Answer { coverage, found })
    }
}

impl Dispatch<'_> {
    /// Runs an analysis, or a tuple of analyses, in one pass.
    ///
    /// ```
    /// use sqtt::analysis::{summary, waits};
    ///
    /// let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
    /// let both = (summary::Options::default(), waits::Options::default());
    /// let (summary, waits) = capture.dispatches().next().unwrap().analyse(&both)?.found;
    /// assert_eq!(summary.wave_cycles, waits.wave_cycles);
    /// # Ok::<(), sqtt::Error>(())
    /// ```
    pub fn analyse<A: Analysis>(&self, analysis: &A) -> Result<Answer<A::Answer>> {
        self.trace()?.analyse(analysis)
    }
}

impl Capture {
    /// Runs an analysis, or a tuple of analyses, on each selected dispatch.
    pub fn analyse<A: Analysis>(
        &self,
        analysis: &A,
        selection: &Selection,
    ) -> Result<Report<A::Answer>> {
        Report::of(self, selection, A::TAKES, |trace| trace.analyse(analysis))?.checked(A::CHECK)
    }
}

impl<T> Report<T> {
    pub(super) fn checked(self, check: Option<Check<T>>) -> Result<Self> {
        check.map_or(Ok(()), |check| check(&self)).map(|()| self)
    }
}
