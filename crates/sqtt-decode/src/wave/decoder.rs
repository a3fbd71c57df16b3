//! The full pass over one trace, a batch at a time.

use super::address_map::AddressMap;
use super::batches::{Batches, Decoded};
use super::location::{ByLocation, TracedUnit};
use super::piece::Cut;
use super::prescan::Prescan;
use super::realtime::RealtimeSpan;
use super::records::{RealtimeSample, Records};
use super::registers::Registers;
use super::stages::Stages;
use super::stream::{AnyStream, Help, Stream};
use super::track::{Ending, Track, TrackPool};
use super::{gfx9, rdna};
use crate::diagnostic::{Code, Diagnostic, Setting, counted};
use crate::target::{Family, Gpu, Target};
use crate::threads::Threads;
use crate::token::{Buffer, Token};
use crate::units::{Cycle, Pc};

/// What is known only once a trace has been decoded to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    pub has_gfx9_events: bool,
    pub unit: TracedUnit,
    pub registers: Registers<'a>,
    /// The entry of each wave that is running, traced or not.
    pub running: ByLocation<Option<Pc>>,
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
    /// The waves of the batch so far, and their records.
    pub tracks: Vec<Track>,
    pub batch_records: usize,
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

/// Decodes one shader engine's trace. It holds only the waves that are in flight.
pub struct Decoder<'a> {
    batches: Batches<'a>,
    stream: Box<dyn AnyStream>,
    cuts: &'a [Cut],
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
            has_gfx9_events: false,
            unit: TracedUnit::at_start_of(buffer),
            registers: Registers::new(
                family,
                prescan.high_half,
                [&[&prescan.from_start], load_addresses].concat(),
            ),
            running: ByLocation::default(),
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
        let stream: Box<dyn AnyStream> = match family {
            Family::Gfx9 => Box::new(Stream::new(
                gfx9::Gfx9::new(prescan.last_interval),
                gfx9::Gfx9Sequencer::AT_START,
            )),
            _ => Box::new(Stream::new(rdna::Rdna::new(), rdna::RdnaSequencer::new(family))),
        };
        Self { batches: Batches::new(buffer, engine), stream, cuts: &prescan.cuts }
    }

    /// Names the exact GPU, if it is known. On gfx9 the units of a launch's sizes depend on it.
    pub fn on_gpu(mut self, gpu: Option<Gpu>) -> Self {
        if gpu.is_some() {
            self.batches.engine.target = Target::of(self.batches.engine.family, gpu);
        }
        self
    }

    /// Also reports gfx9's events, which the exports do not have.
    pub fn with_gfx9_events(mut self) -> Self {
        self.batches.engine.has_gfx9_events = true;
        self
    }

    /// Starts with the memory that an earlier decoder left.
    pub fn reusing(mut self, pool: TrackPool) -> Self {
        self.batches.engine.pool = pool;
        self.batches.engine.pool.skips_timelines = false;
        self
    }

    /// The memory of the waves that were recycled.
    pub fn into_pool(self) -> TrackPool {
        self.batches.engine.pool
    }

    /// Leaves the waves' timelines out, which saves a sixth of the time. Records stay the same.
    pub fn without_timelines(mut self) -> Self {
        // gfx1250's replays take their times from the timeline.
        self.batches.engine.pool.skips_timelines = self.batches.engine.family != Family::Gfx1250;
        self
    }

    /// Cuts smaller batches, which is faster if this thread also consumes them.
    pub fn in_small_batches(mut self) -> Self {
        self.batches.make_small();
        self
    }

    /// As [`Self::next`] while other threads run `other_work`, but for any number of batches.
    /// Threads that have nothing else to do decode up to so many `pieces` ahead. The batches are
    /// the same whatever they do. `None` follows the last.
    pub fn next_with_help<T: Send>(
        &mut self,
        threads: Threads,
        pieces: usize,
        other_work: impl FnOnce() -> T + Send,
    ) -> (Option<Vec<Decoded>>, T) {
        if pieces == 0 || self.cuts.is_empty() || self.batches.is_done {
            return threads.join(|| self.next().map(|batch| vec![batch]), other_work);
        }
        let (mut other_work, mut result) = (Some(other_work), None);
        let help = Help { threads, cuts: self.cuts, pieces };
        let mut task = || result = other_work.take().map(|work| work());
        self.stream.run_with_help(&mut self.batches, help, &mut task);
        (Some(self.batches.ready.drain(..).collect()), result.expect("each task runs once"))
    }

    /// The bytes so far that were decoded ahead, and then proved right.
    pub fn bytes_joined(&self) -> usize {
        self.batches.bytes_joined
    }

    /// How many waves a decoder has that have detail, and its totals. This is several times faster
    /// than its batches. `new` is called again if the trace has traps, replays or exports.
    pub fn count_waves(new: impl Fn() -> Self) -> (u64, EngineTotals) {
        let count = |skims: bool| {
            let (mut decoder, mut waves) = (new(), 0);
            while !decoder.batches.is_done {
                match skims {
                    true => decoder.stream.skim_block(&mut decoder.batches)?,
                    false => decoder.stream.run_block(&mut decoder.batches),
                }
                for track in decoder.batches.ready.drain(..).flat_map(|batch| batch.tracks) {
                    waves += u64::from(track.has_detail());
                    decoder.batches.engine.pool.recycle(track);
                }
            }
            Some((waves, decoder.totals()))
        };
        count(true).or_else(|| count(false)).expect("only skimming gives up")
    }

    /// Takes a wave's memory back for reuse.
    pub fn recycle(&mut self, track: Track) {
        self.batches.engine.pool.recycle(track);
    }

    /// What there is to say after the last batch.
    pub fn totals(&self) -> EngineTotals {
        let engine = &self.batches.engine;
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
            Diagnostic::new(Code::UnfinishedWaves, message).at(self.batches.tokens.clock.reader.offset())
        });
        // A lost packet may have been a wave's end, and is reported as such.
        let is_early = cut.is_none() && engine.losses.count == 0 && !engine.running.is_empty();
        let early = is_early.then(|| {
            let message = format!(
                "the trace lacks the end of {} outside the traced unit, so later waves may be \
                 missing. Copy the file again if it was cut, or capture with {larger_buffer}",
                counted(engine.running.len() as u64, "wave")
            );
            Diagnostic::new(Code::EndsEarly, message).at(self.batches.tokens.clock.reader.offset())
        });
        let markers = &engine.registers.markers;
        let repaired = markers.repaired.then(|| {
            let message = "the markers lack their signature; complete code object loads were used";
            Diagnostic::new(Code::MarkerSignatureMissing, message)
        });

        let mut diagnostics = self.batches.tokens.clock.reader.diagnostics();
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
        while self.batches.ready.is_empty() && !self.batches.is_done {
            self.stream.run_block(&mut self.batches);
        }
        self.batches.ready.pop_front()
    }
}
