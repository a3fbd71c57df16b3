//! Streaming a trace's waves to their consumers, in parallel and in bounded memory.
//!
//! Each thread takes one engine at a time. While it decodes the engine's next batches, idle threads
//! stitch and consume the last ones, and then decode later pieces of the same trace. So a single
//! engine also keeps many cores busy.

use std::sync::{Arc, Mutex, PoisonError};

use super::engines::{EngineTrace, RAYON};
use super::trace::RawTrace;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::error::Result;
use crate::input::Setting;
use crate::model::{Batch, Wave};
use crate::parallel;
use crate::pipeline::sink::{Outcome, Sinks, Stream, WaveVisitor};
use crate::stitch::{Stitcher, Tally};
use crate::target::Gpu;
use crate::wave::{Decoded, Decoder, TrackPool};

/// How many pieces of each of so many engines' traces to share among threads at a time.
fn pieces_to_share(engines: usize) -> usize {
    /// More would leave the caches before they are consumed.
    const FOR_EACH_THREAD: usize = 2;
    /// Bounds memory: each costs several MiB until its waves are consumed, as does a further engine.
    const MOST: usize = 32;
    let engines = parallel::engines_at_once(engines);
    match rayon::current_num_threads() {
        // A second thread for each engine has nearly enough to do with stitching and consuming.
        threads if threads < 2 * engines => 0,
        threads => (MOST + 1 - engines).min(FOR_EACH_THREAD * threads) / engines,
    }
}

fn stitch_all(engine: u32, decoded: Vec<Decoded>, stitcher: &Stitcher<'_>) -> Vec<Batch> {
    let stitch_batch = |Decoded { tracks, records, horizon, bytes }| {
        let mut waves =
            parallel::map(tracks, |track| Arc::new(Wave::stitch(engine, track, stitcher)));
        waves.retain(|wave| wave.has_detail());
        Batch { waves, records, horizon, bytes }
    };
    parallel::map(decoded, stitch_batch)
}

impl Stream for RawTrace<'_> {
    fn stream_into(&self, sinks: &Sinks<'_>) -> Result<Outcome> {
        let stitcher = Stitcher::new(self.program());
        let pools = Mutex::new(Vec::new());
        let spare_pools = || pools.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |engine: &EngineTrace<'_>| {
            let mut pool = spare_pools().pop().unwrap_or_default();
            let result = self.stream_engine(engine, &stitcher, sinks, &mut pool);
            spare_pools().push(pool);
            result
        };
        let engines = parallel::each_engine(&self.engines, sinks.in_order, run);
        self.dispatch.check_unchanged()?;
        Ok(self.add_up(engines?))
    }
}

impl RawTrace<'_> {
    /// Decodes all waves, only to count them and to find what is wrong.
    pub(crate) fn outcome(&self) -> Result<Outcome> {
        Ok(self.stream(|_| Ok(WaveVisitor(&|_| {})))?.1)
    }

    /// As [`Self::outcome`] for a trace without code, but it counts no instructions.
    pub(super) fn count_waves(&self) -> Result<Outcome> {
        let gpu = self.gpu();
        let count = |engine: &EngineTrace<'_>| {
            let (waves, totals) = Decoder::count_waves(|| self.decoder(engine, gpu));
            let diagnostics =
                totals.diagnostics.into_iter().map(|found| engine.input.locate(found));
            Outcome { waves, diagnostics: diagnostics.collect(), ..Outcome::default() }
        };
        let outcomes = parallel::map(&self.engines, count);
        self.dispatch.check_unchanged()?;
        Ok(self.add_up(outcomes))
    }

    fn add_up(&self, engines: Vec<Outcome>) -> Outcome {
        let mut total = Outcome { diagnostics: self.early_diagnostics(), ..Outcome::default() };
        for outcome in engines {
            total.waves += outcome.waves;
            total.instructions += outcome.instructions;
            total.stitched += outcome.stitched;
            total.realtime_frequency = total.realtime_frequency.or(outcome.realtime_frequency);
            total.diagnostics.extend(outcome.diagnostics);
        }
        if total.waves == 0 && !self.engines.is_empty() {
            let message = format!("in dispatch {}, {}", self.dispatch.id(), self.why_no_waves());
            total.diagnostics.push(Diagnostic::new(Code::NoTracedWaves, message));
        }
        total
    }

    fn decoder<'a>(&'a self, engine: &'a EngineTrace<'_>, gpu: Option<Gpu>) -> Decoder<'a> {
        Decoder::new(&engine.buffer(), &engine.prescan, &self.loads).on_gpu(gpu)
    }

    fn stream_engine(
        &self,
        engine: &EngineTrace<'_>,
        stitcher: &Stitcher<'_>,
        sinks: &Sinks<'_>,
        pool: &mut TrackPool,
    ) -> Result<Outcome> {
        let mut sink = (sinks.open)(engine.input.engine)?;
        let mut decoder = self.decoder(engine, self.gpu()).reusing(std::mem::take(pool));
        if !sinks.read_timelines {
            decoder = decoder.without_timelines();
        }
        // Not by the number of threads, on which no result may depend.
        if sinks.prefer_small_batches && self.engines.len() > 1 {
            decoder = decoder.in_small_batches();
        }
        let pieces = pieces_to_share(if sinks.in_order { 1 } else { self.engines.len() });
        let (mut outcome, mut tally) = (Outcome::default(), Tally::default());
        let (mut current, mut in_use) = (Some(Vec::new()), Vec::new());
        while let Some(decoded) = current {
            crate::cancellation::check()?;
            let consume = || {
                let batches = stitch_all(engine.input.engine, decoded, stitcher);
                batches.iter().try_for_each(|batch| sink.accept(batch)).map(|()| batches)
            };
            let (next, batches) = decoder.next_with_help(RAYON, pieces, consume);
            for wave in batches?.into_iter().flat_map(|batch| batch.waves) {
                outcome.waves += 1;
                outcome.instructions += wave.ids.len() as u64;
                outcome.stitched += wave.fit.matched;
                tally.add(&wave.track, &wave.fit);
                in_use.push(wave);
            }
            let unused = in_use.extract_if(.., |wave| Arc::strong_count(wave) == 1);
            unused.filter_map(Arc::into_inner).for_each(|wave| decoder.recycle(wave.track));
            current = next;
        }

        let totals = decoder.totals();
        *pool = decoder.into_pool();
        let diagnostics = totals.diagnostics.into_iter().chain(tally.diagnostics());
        outcome.diagnostics = diagnostics.map(|found| engine.input.locate(found)).collect();
        outcome.realtime_frequency = totals.realtime_frequency;
        sink.finish().map(|()| outcome)
    }

    fn why_no_waves(&self) -> String {
        let unit = self.family().target().unit_name;
        let launched: u64 = self.kernels.iter().map(|kernel| kernel.launched).sum();
        let traced: u64 = self.kernels.iter().map(|kernel| kernel.traced).sum();
        if launched == 0 && self.diagnostics.iter().any(|found| found.is(Code::EnginesMissing)) {
            return "no wave ran on the shader engines whose traces are there".into();
        }
        if launched == 0 {
            let advice = self.profiler().advice(Setting::OtherEngines);
            return format!(
                "no wave ran on the traced shader engines; launch a larger grid, or capture with {advice}"
            );
        }
        if traced > 0 {
            let waves = counted(traced, "wave");
            return format!("the trace holds no instruction of the {waves} on the traced {unit}");
        }
        let aimed_at = self.engines[0].prescan.traced_cu;
        let advice = self.profiler().advice(match self.busiest_cu() {
            Some(cu) if cu != aimed_at => Setting::TargetCu(cu),
            _ => Setting::OtherSimds,
        });
        format!(
            "{} ran, but none was traced on {unit} {aimed_at}; capture again with {advice}",
            counted(launched, "wave")
        )
    }

    /// The CU or WGP of shader array 0 that launched the most waves over all engines.
    pub(crate) fn busiest_cu(&self) -> Option<u8> {
        let launches = |cu| -> u64 {
            self.engines.iter().filter_map(|engine| engine.prescan.launches_by_cu.get(&cu)).sum()
        };
        (0..16).rev().filter(|&cu| launches(cu) > 0).max_by_key(|&cu| launches(cu))
    }
}
