//! The full pass over one trace, a batch at a time.

use std::collections::HashMap;
use std::mem;

use super::address_map::AddressMap;
use super::location::{Location, TracedUnit};
use super::prescan::Prescan;
use super::realtime::RealtimeSpan;
use super::records::{RealtimeSample, Records};
use super::registers::Registers;
use super::stages::Stages;
use super::track::{Ending, Track, TrackPool};
use super::{gfx9, rdna};
use crate::diagnostic::{Code, Diagnostic, Setting, counted};
use crate::target::{Family, Gpu, Target};
use crate::threads::Threads;
use crate::token::{Buffer, Token, TokenFilter, Wanted};
use crate::units::{Cycle, Pc};

/// A batch is cut once its waves have this many records: enough to share among threads.
const BATCH_RECORDS: usize = 1 << 16;
/// Few enough to stay in one core's own cache.
const SMALL_BATCH_RECORDS: usize = 1 << 14;
/// It is also cut at this many waves, and after this many bytes, which bounds the other records.
const BATCH_WAVES: usize = 1 << 10;
const BATCH_BYTES: usize = 1 << 20;

/// The results of one stretch of a trace.
#[derive(Debug, Default)]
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

/// What is known only once a trace has been decoded to its end.
#[derive(Clone, Debug, Default)]
pub struct EngineTotals {
    /// The realtime counter's frequency in Hz, if a marker gave it.
    pub realtime_frequency: Option<u64>,
    /// What was wrong with the stream. Offsets count from the start of the buffer.
    pub diagnostics: Vec<Diagnostic>,
}

/// How often something happened, and where it first did.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Occurrences {
    pub count: u64,
    time: Cycle,
    offset: usize,
}

impl Occurrences {
    pub fn add(&mut self, time: Cycle, token: &Token) {
        if self.count == 0 {
            (self.time, self.offset) = (time, token.offset());
        }
        self.count += 1;
    }

    fn report(self, code: Code, what: &str, advice: &str) -> Option<Diagnostic> {
        let Self { count, time, offset } = self;
        let message = format!("{what} {}, first at cycle {time}{advice}", counted(count, "time"));
        (count > 0).then(|| Diagnostic::new(code, message).at(offset))
    }
}

/// The state of a shader engine that every family has.
#[derive(Debug)]
pub(super) struct Engine<'a> {
    pub family: Family,
    target: &'static Target,
    /// The length of the header that ROCm adds on gfx9.
    prepended_bytes: usize,
    pub unit: TracedUnit,
    pub registers: Registers<'a>,
    /// The entry of each wave that is running, traced or not.
    pub running: HashMap<Location, Option<Pc>>,
    pub pool: TrackPool,
    pub records: Records,
    pub losses: Occurrences,
    pub context_saves: Occurrences,
    pub wide_wgp: Occurrences,
    pub double_launches: Occurrences,
    impossible_sizes: Occurrences,
    impossible_samples: Occurrences,
    realtime: RealtimeSpan,
    stages: &'a Stages,
    tracks: Vec<Track>,
    batch_records: usize,
    cut_waves: u64,
}

impl Engine<'_> {
    pub fn launch(&mut self, time: Cycle, token: &Token) {
        let mut launch = self.registers.launch(self.target, time, token);
        launch.offset -= self.prepended_bytes;
        if launch.forget_impossible_sizes(self.target) {
            self.impossible_sizes.add(time, token);
        }
        self.records.launches.push(launch);
    }

    /// Where the wave of a WAVE_START begins.
    pub fn entry(&self, token: &Token) -> Option<Pc> {
        match self.stages.wave_of(token) {
            Some(wave) => wave.entry.map(|pc| self.registers.place_pc(pc)),
            None => self.registers.entry(token),
        }
    }

    /// Whether a GPU can have taken a realtime sample. One that it cannot is reported.
    pub fn believes(&mut self, sample: RealtimeSample, token: &Token) -> bool {
        let is_possible = self.realtime.admit(sample, self.realtime_frequency());
        if !is_possible {
            self.impossible_samples.add(sample.time, token);
        }
        is_possible
    }

    fn realtime_frequency(&self) -> Option<u64> {
        Some(self.registers.markers.frequency).filter(|&hertz| hertz != 0)
    }

    pub fn deliver(&mut self, track: Track) {
        self.batch_records += track.records.len();
        self.cut_waves += u64::from(track.ending != Ending::Finished);
        self.tracks.push(track);
    }
}

/// One family's rules for turning tokens into waves.
pub(super) trait Rules: Send {
    /// Applies the next block of tokens. Returns whether any are left.
    fn run(&mut self, engine: &mut Engine<'_>, tokens: &mut TokenFilter<'_>) -> bool;

    /// Hands over what is due at the end of a batch, and with `last` everything.
    fn end_batch(&mut self, engine: &mut Engine<'_>, last: bool);

    /// When the oldest wave that has not been delivered began.
    fn oldest_begin(&self) -> Option<Cycle>;
}

/// Decodes one shader engine's trace. It holds only the waves that are in flight.
pub struct Decoder<'a> {
    tokens: TokenFilter<'a>,
    engine: Engine<'a>,
    rules: Box<dyn Rules>,
    most_records: usize,
    delivered_bytes: usize,
    done: bool,
}

impl<'a> Decoder<'a> {
    /// `load_addresses` are tried in order for addresses that the trace's markers do not cover.
    pub fn new(
        buffer: &Buffer<'a>,
        prescan: &'a Prescan,
        load_addresses: &[&'a AddressMap],
    ) -> Self {
        let family = buffer.header.family;
        let engine = Engine {
            family,
            target: Target::of(family, buffer.header.like_gpu),
            prepended_bytes: buffer.tokens().offset(),
            unit: TracedUnit::at_start_of(buffer),
            registers: Registers::new(
                family,
                prescan.high_half,
                [&[&prescan.from_start], load_addresses].concat(),
            ),
            running: HashMap::new(),
            pool: TrackPool::default(),
            records: Records::default(),
            losses: Occurrences::default(),
            context_saves: Occurrences::default(),
            wide_wgp: Occurrences::default(),
            double_launches: Occurrences::default(),
            impossible_sizes: Occurrences::default(),
            impossible_samples: Occurrences::default(),
            realtime: RealtimeSpan::default(),
            stages: &prescan.stages,
            tracks: Vec::new(),
            batch_records: 0,
            cut_waves: 0,
        };
        let rules: Box<dyn Rules> = match family {
            Family::Gfx9 => Box::new(gfx9::Gfx9::new(prescan.last_interval)),
            _ => Box::new(rdna::Rdna::new(family)),
        };
        Self {
            tokens: TokenFilter::new(buffer.tokens(), Wanted::Records),
            engine,
            rules,
            most_records: BATCH_RECORDS,
            delivered_bytes: 0,
            done: false,
        }
    }

    /// Names the exact GPU, if it is known. On gfx9 the units of a launch's sizes depend on it.
    pub fn on_gpu(mut self, gpu: Option<Gpu>) -> Self {
        if gpu.is_some() {
            self.engine.target = Target::of(self.engine.family, gpu);
        }
        self
    }

    /// Starts with the memory that an earlier decoder left.
    pub fn reusing(mut self, pool: TrackPool) -> Self {
        self.engine.pool = pool;
        self.engine.pool.skips_timelines = false;
        self
    }

    /// The memory of the waves that were recycled.
    pub fn into_pool(self) -> TrackPool {
        self.engine.pool
    }

    /// Leaves the waves' timelines out, which saves a sixth of the time. Records stay the same.
    pub fn without_timelines(mut self) -> Self {
        // gfx1250's replays take their times from the timeline.
        self.engine.pool.skips_timelines = self.engine.family != Family::Gfx1250;
        self
    }

    /// Cuts smaller batches, which is faster if this thread also consumes them.
    pub fn in_small_batches(self) -> Self {
        Self { most_records: SMALL_BATCH_RECORDS, ..self }
    }

    /// As [`Self::next`], while other threads run `other_work` and then find the tokens of
    /// the batch after, which is taken to be `bytes` long.
    pub fn next_with_help<T: Send>(
        &mut self,
        threads: Threads,
        bytes: usize,
        other_work: impl FnOnce() -> T + Send,
    ) -> (Option<Decoded>, T) {
        let job = self.tokens.job_ahead(bytes);
        let (next, (result, scanned)) =
            threads.join(|| self.next(), || threads.join(other_work, || job.run(threads)));
        self.tokens.accept(scanned);
        (next, result)
    }

    /// Takes a wave's memory back for reuse.
    pub fn recycle(&mut self, track: Track) {
        self.engine.pool.recycle(track);
    }

    /// What there is to say after the last batch.
    pub fn totals(&self) -> EngineTotals {
        let engine = &self.engine;
        let losses = engine.losses.report(
            Code::PacketLoss,
            "the hardware dropped trace packets",
            ", so counts are lower bounds and waves may be out of step. Trace fewer SIMDs, \
             counters or engines",
        );
        let saves = engine.context_saves.report(
            Code::ContextSave,
            "waves were told to save their context",
            ", so their times include the time away. Keep other work off the GPU while tracing",
        );
        let wide_wgp = engine.wide_wgp.report(
            Code::WideWgp,
            "the header sets bit 18",
            ", which may name a WGP above 7; waves may be missing. Trace a WGP from 0 to 7",
        );
        let impossible = [
            (engine.double_launches, "a wave was launched into a slot that held another"),
            (engine.impossible_sizes, "a launch had more LDS or threads than a GPU allows"),
            (
                engine.impossible_samples,
                "a realtime sample ran backwards or gave an impossible clock",
            ),
        ];
        let impossible = impossible.map(|(occurrences, what)| {
            let advice = "; the stream is damaged, so other figures may be wrong too. Copy the \
                file again, or capture again";
            occurrences.report(Code::ImpossibleValue, what, advice)
        });
        let larger_buffer = Setting::LargerBuffer;
        let cut = (engine.cut_waves > 0).then(|| {
            let message = format!(
                "the trace lacks the end of {}; each wave's earlier part is kept. If the buffer was \
                 full, capture with {larger_buffer}",
                counted(engine.cut_waves, "traced wave")
            );
            Diagnostic::new(Code::UnfinishedWaves, message).at(self.tokens.clock.reader.offset())
        });
        // A lost packet may have been a wave's end, and is reported as such.
        let is_early = cut.is_none() && engine.losses.count == 0 && !engine.running.is_empty();
        let early = is_early.then(|| {
            let message = format!(
                "the trace lacks the end of {} outside the traced unit, so later waves may be \
                 missing. Copy the file again if it was cut, or capture with {larger_buffer}",
                counted(engine.running.len() as u64, "wave")
            );
            Diagnostic::new(Code::EndsEarly, message).at(self.tokens.clock.reader.offset())
        });
        let markers = &engine.registers.markers;
        let repaired = markers.repaired.then(|| {
            let message = "the markers lack their signature; complete code object loads were used";
            Diagnostic::new(Code::MarkerSignatureMissing, message)
        });

        let mut diagnostics = self.tokens.clock.reader.diagnostics();
        diagnostics.extend([losses, saves, wide_wgp, cut, early, repaired].into_iter().flatten());
        diagnostics.extend(impossible.into_iter().flatten());
        // The frequency may be what is wrong with the samples.
        let frequency = engine.realtime_frequency();
        let is_sound =
            engine.impossible_samples.count == 0 && engine.realtime.is_possible(frequency);
        EngineTotals { realtime_frequency: frequency.filter(|_| is_sound), diagnostics }
    }
}

impl Iterator for Decoder<'_> {
    type Item = Decoded;

    fn next(&mut self) -> Option<Decoded> {
        if self.done {
            return None;
        }
        let Self { tokens, engine, rules, most_records, .. } = self;
        while !self.done
            && engine.batch_records < *most_records
            && engine.tracks.len() < BATCH_WAVES
            && tokens.clock.reader.offset() < self.delivered_bytes + BATCH_BYTES
        {
            self.done = !rules.run(engine, tokens);
        }
        rules.end_batch(engine, self.done);
        engine.batch_records = 0;
        let offset = tokens.clock.reader.offset();
        Some(Decoded {
            tracks: mem::take(&mut engine.tracks),
            records: mem::take(&mut engine.records),
            horizon: if self.done {
                Cycle::MAX
            } else {
                rules.oldest_begin().unwrap_or(tokens.clock.now())
            },
            bytes: offset - mem::replace(&mut self.delivered_bytes, offset),
        })
    }
}
