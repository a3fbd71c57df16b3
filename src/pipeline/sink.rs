//! What consumes the waves of a trace, and what comes of that.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::model::{Batch, Wave};

/// Consumes the batches of one shader engine, in order. It may use rayon within a batch.
pub trait Sink: Send {
    /// What is left of it when the engine is done. It should be small.
    type Output: Send;

    /// Whether the sink looks at [`Wave::timeline`]. Decoding is faster if not.
    const READS_TIMELINES: bool = true;

    /// Whether the sink gains more from batches that stay in cache than from sharing among threads.
    const PREFERS_SMALL_BATCHES: bool = false;

    /// Whether engines must come one after another, by rising number. Only then may a sink block.
    const IN_ORDER: bool = false;

    fn accept(&mut self, batch: &Batch) -> Result<()>;

    fn finish(self) -> Result<Self::Output>;
}

/// Runs `work` on the positions of `count` engines, in parallel unless they must come `in_order`.
pub(crate) fn each_engine<T: Send>(
    count: usize,
    in_order: bool,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results = Vec::from_iter((0..count).map(|_| Mutex::new(None)));
    run_engines(count, in_order, &|at| {
        let result = work(at)?;
        *results[at].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        Ok(())
    })?;
    Ok(results.into_iter().filter_map(|result| result.into_inner().ok()?).collect())
}

/// Not generic, since rayon takes long to compile.
fn run_engines(
    count: usize,
    in_order: bool,
    work: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    match in_order {
        true => (0..count).try_for_each(work),
        // Unlike `par_iter`, this never starts a second engine on a thread that waits in its first.
        false => (0..count).par_bridge().try_for_each(work),
    }
}

/// What decoding a trace came to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// Waves that were traced in detail.
    pub waves: u64,
    /// The instructions that they executed.
    pub instructions: u64,
    /// The executions that were matched to code.
    pub stitched: u64,
    /// The frequency of the realtime counter in Hz, if the trace gives it.
    pub realtime_frequency: Option<u64>,

    /// Everything that was lost, repaired or assumed.
    pub diagnostics: Vec<Diagnostic>,
}

/// Calls a function for each wave.
pub(crate) struct WaveVisitor<'a>(pub &'a (dyn Fn(&Wave) + Sync));

impl Sink for WaveVisitor<'_> {
    type Output = ();

    fn accept(&mut self, batch: &Batch) -> Result<()> {
        batch.waves.iter().for_each(self.0);
        Ok(())
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}
