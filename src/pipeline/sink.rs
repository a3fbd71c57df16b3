//! What consumes the waves of a trace, and what comes of that.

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
        batch.waves.iter().for_each(|wave| self.0(wave));
        Ok(())
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}
