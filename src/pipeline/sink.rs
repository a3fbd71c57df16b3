//! What consumes the waves of a trace, and what comes of that.

use std::sync::{Mutex, PoisonError};

use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::lean::Order;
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

/// A [`Sink`] whose type no longer shows, so that all share one copy of the streaming code.
pub(crate) trait AnySink: Send {
    fn accept(&mut self, batch: &Batch) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Makes the sink of each engine, and says what they need.
pub(crate) struct Sinks<'a> {
    pub open: &'a (dyn Fn(u32) -> Result<Box<dyn AnySink + 'a>> + Sync),
    pub read_timelines: bool,
    pub prefer_small_batches: bool,
    pub in_order: bool,
}

struct Collected<'a, S: Sink> {
    sink: S,
    engine: u32,
    outputs: &'a Mutex<Vec<(u32, S::Output)>>,
}

impl<S: Sink> AnySink for Collected<'_, S> {
    fn accept(&mut self, batch: &Batch) -> Result<()> {
        self.sink.accept(batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let output = (self.engine, self.sink.finish()?);
        self.outputs.lock().unwrap_or_else(PoisonError::into_inner).push(output);
        Ok(())
    }
}

/// A trace's waves, which can be streamed any number of times.
pub(crate) trait Stream {
    fn stream_into(&self, sinks: &Sinks<'_>) -> Result<Outcome>;

    /// Streams each engine into a sink of its own, and returns their outputs by rising engine.
    fn stream<S: Sink>(
        &self,
        sink_for: impl Fn(u32) -> Result<S> + Sync,
    ) -> Result<(Vec<S::Output>, Outcome)> {
        let outputs = Mutex::new(Vec::new());
        let outcome = self.stream_into(&Sinks {
            open: &|engine| {
                Ok(Box::new(Collected { sink: sink_for(engine)?, engine, outputs: &outputs }))
            },
            read_timelines: S::READS_TIMELINES,
            prefer_small_batches: S::PREFERS_SMALL_BATCHES,
            in_order: S::IN_ORDER,
        })?;
        let mut outputs = outputs.into_inner().unwrap_or_else(PoisonError::into_inner);
        outputs.order_by_key(|output| output.0);
        Ok((outputs.into_iter().map(|output| output.1).collect(), outcome))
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
        batch.waves.iter().for_each(|wave| self.0(wave));
        Ok(())
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}
