//! Cutting a trace's results into batches, at places that depend on the trace alone.

use std::collections::VecDeque;
use std::mem;

use super::decoder::Engine;
use super::records::Records;
use super::rules::Rules;
use super::track::Track;
use crate::token::{Buffer, TokenFilter, Wanted};
use crate::units::Cycle;

/// A batch is cut once its waves have this many records: enough to share among threads.
const BATCH_RECORDS: usize = 1 << 16;
/// Few enough to stay in one core's own cache.
const SMALL_BATCH_RECORDS: usize = 1 << 14;
/// It is also cut at this many waves, and after this many bytes, which bounds the other records.
const BATCH_WAVES: usize = 1 << 10;
const BATCH_BYTES: usize = 1 << 20;

/// The results of one stretch of a trace.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Decoded {
    /// The waves that ended in it, in that order. Waves that never end come in the last batch.
    pub tracks: Vec<Track>,
    /// Everything else.
    pub records: Records,
    /// No wave of a later batch begins before this time, unless gfx9's clock is corrected back.
    pub horizon: Cycle,
    /// The stretch's length.
    pub bytes: usize,
}

/// How far a trace is decoded, and the batches that have not been handed out.
pub(super) struct Batches<'a> {
    pub tokens: TokenFilter<'a>,
    pub engine: Engine<'a>,
    pub ready: VecDeque<Decoded>,
    /// Whether the last batch has been cut.
    pub is_done: bool,
    pub bytes_joined: usize,
    most_records: usize,
    /// Where the latest batch ended.
    offset: usize,
}

impl<'a> Batches<'a> {
    pub fn new(buffer: &Buffer<'a>, engine: Engine<'a>) -> Self {
        Self {
            tokens: TokenFilter::new(buffer.tokens(), Wanted::Records),
            engine,
            ready: VecDeque::new(),
            is_done: false,
            bytes_joined: 0,
            most_records: BATCH_RECORDS,
            offset: 0,
        }
    }

    pub fn make_small(&mut self) {
        self.most_records = SMALL_BATCH_RECORDS;
    }

    /// Follows each block of tokens, of which those of the time `held_since` are yet to take effect.
    pub fn end_block(&mut self, rules: &mut impl Rules, goes_on: bool, held_since: Option<Cycle>) {
        let (engine, clock) = (&mut self.engine, &self.tokens.clock);
        let bytes = clock.reader.offset() - self.offset;
        let is_full = engine.batch_records >= self.most_records
            || engine.tracks.len() >= BATCH_WAVES
            || bytes >= BATCH_BYTES;
        if goes_on && !is_full {
            return;
        }
        rules.end_batch(engine, !goes_on);
        (self.is_done, self.offset, engine.batch_records) = (!goes_on, self.offset + bytes, 0);
        let oldest = rules.oldest_begin().into_iter().chain(held_since).min();
        self.ready.push_back(Decoded {
            tracks: mem::take(&mut engine.tracks),
            records: mem::take(&mut engine.records),
            horizon: if goes_on { oldest.unwrap_or(clock.now()) } else { Cycle::MAX },
            bytes,
        });
    }
}
