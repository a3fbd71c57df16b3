//! Streaming an export's wave files in batches, as the decoder streams a trace.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde::Deserialize;

use super::packed_occupancy::rows_at;
use super::records::{EventRow, OccupancyRow, RealtimeFile, Row, SeriesFile};
use super::wave_file::{Columns, Timeline, WaveBody, WaveFile};
use super::{EngineFiles, Exported, Listed, counter_file};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::error::Result;
use crate::isa::{Class, Role};
use crate::limits::LATEST_CYCLE;
use crate::model::{Batch, Execution, Wave};
use crate::parallel;
use crate::pipeline::sink::{Outcome, Sinks, Stream};
use crate::stitch::Fit;
use crate::units::{Category, Cycle, WaveState};
use crate::wave::{
    CounterSample, Ending, Launcher, Location, Occupancy, Record, Records, Segment, Track,
};

/// A batch takes waves until their lifetimes add up to this, which bounds their instructions.
const BATCH_CYCLES: Cycle = 1 << 20;
const BATCH_WAVES: usize = 1 << 8;

#[derive(Default, Deserialize)]
struct CounterFile {
    data: Option<Vec<Row<7>>>,
}

/// Records that are read from their files only when the stream gets to their time.
struct Series<'a, T> {
    files: &'a [Listed],
    read: fn(SeriesFile) -> Vec<T>,
    time: fn(&T) -> Cycle,
    ready: VecDeque<T>,
}

impl<T> Series<'_, T> {
    fn until(&mut self, end: Cycle, export: &Exported<'_>, found: &mut Vec<Diagnostic>) -> Vec<T> {
        while let Some((file, rest)) = self.files.split_first().filter(|(file, _)| file.1 <= end) {
            let records = export.folder.read_or_report(&file.0, found).map(self.read);
            self.ready.extend(records.unwrap_or_default());
            self.files = rest;
        }
        let count = self.ready.iter().take_while(|record| (self.time)(record) <= end).count();
        self.ready.drain(..count).collect()
    }
}

/// What one engine's waves came to.
#[derive(Default)]
struct Counts {
    waves: u64,
    instructions: u64,
    stitched: u64,
    cut: u64,
    unmatched: u64,
}

impl Counts {
    fn add(&mut self, wave: &Wave) {
        self.waves += 1;
        self.instructions += wave.ids.len() as u64;
        self.stitched += wave.fit.matched;
        self.cut += u64::from(!wave.is_finished());
        if wave.has_unmatched() {
            // A gfx9 wave that is cut may end in records that never got their category.
            let lacks_code =
                |e: &Execution| e.instruction.is_none() && e.category != Category::None;
            self.unmatched += wave.executions().filter(lacks_code).count() as u64;
        }
    }
}

impl Stream for Exported<'_> {
    fn stream_into(&self, sinks: &Sinks<'_>) -> Result<Outcome> {
        let mut total = Outcome { diagnostics: self.diagnostics.clone(), ..Outcome::default() };
        let realtime = (self.folder.lone_listing.is_none() && self.folder.has("realtime.json"))
            .then(|| {
                self.folder.read_or_report::<RealtimeFile>("realtime.json", &mut total.diagnostics)
            });
        let realtime = realtime.flatten().unwrap_or_default();
        total.realtime_frequency = realtime.frequency();

        let run = |(&engine, files)| {
            let (mut sink, mut counts) = ((sinks.open)(engine)?, Counts::default());
            let first = Records {
                realtime: realtime.samples(engine),
                launches: self.events(engine).filter_map(|row| row.launch(&self.entries)).collect(),
                ..Records::default()
            };
            let found =
                self.for_each_batch(sinks.read_timelines, engine, files, first, &mut |batch| {
                    batch.waves.iter().for_each(|wave| counts.add(wave));
                    sink.accept(batch)
                })?;
            sink.finish().map(|()| (counts, found))
        };
        let (mut cut, mut unmatched) = (0, 0);
        for (counts, found) in parallel::each_engine(&self.engines, sinks.in_order, run)? {
            total.waves += counts.waves;
            total.instructions += counts.instructions;
            total.stitched += counts.stitched;
            total.diagnostics.extend(found);
            (cut, unmatched) = (cut + counts.cut, unmatched + counts.unmatched);
        }

        for kernel in self.totals.iter().flat_map(|totals| &totals.kernels) {
            let hits: u64 = kernel.costs().map(|(_, cost)| cost.hits).sum();
            total.waves += kernel.waves;
            total.instructions += hits;
            total.stitched += hits;
        }

        let listed: u64 = self.engines.values().map(|files| files.waves.len() as u64).sum();
        let unlisted = self.folder.recorded_waves.saturating_sub(listed);
        let mut report = |happened, code, message: String| {
            if happened {
                total.diagnostics.push(Diagnostic::new(code, message));
            }
        };
        let instructions = counted(unmatched, "instruction");
        report(unmatched > 0, Code::NoCode, format!("the export has no code for {instructions}"));
        let waves = counted(cut, "traced wave");
        report(cut > 0, Code::UnfinishedWaves, format!("the export lacks the end of {waves}"));
        let message = "the export lacks the end of waves outside the traced unit, so later waves \
            may be missing";
        report(cut == 0 && self.ends_early(), Code::EndsEarly, message.into());
        let message = format!(
            "filenames.json lacks {} that the manifest counts; export again",
            counted(unlisted, "wave")
        );
        report(unlisted > 0 && self.totals.is_none(), Code::ExportIncomplete, message);
        let is_empty = total.waves == 0 && self.samples.overall.is_empty();
        report(is_empty, Code::NoTracedWaves, "the export holds no wave".into());
        Ok(total)
    }
}

impl Exported<'_> {
    fn events(&self, engine: u32) -> impl Iterator<Item = &EventRow> {
        self.occupancy.events.get(&engine).into_iter().flat_map(|events| &events.0)
    }

    /// Returns what is wrong with the engine's files.
    fn for_each_batch(
        &self,
        with_timelines: bool,
        engine: u32,
        files: &EngineFiles,
        mut records: Records,
        accept: &mut dyn FnMut(&Batch) -> Result<()>,
    ) -> Result<Vec<Diagnostic>> {
        let diagnostics = &mut Vec::new();
        let rows = self.occupancy.engines.get(&engine).map_or(&[][..], Vec::as_slice);
        let mut losses = self.events(engine).filter_map(|row| row.packet_loss()).peekable();
        let mut shader_data = Series {
            files: &files.shader_data,
            read: SeriesFile::shader_data,
            time: |record| record.time,
            ready: VecDeque::new(),
        };
        let mut other_simd = Series {
            files: &files.other_simd,
            read: SeriesFile::other_simd,
            time: |record| record.time,
            ready: VecDeque::new(),
        };
        let mut counters = self.counters(engine, diagnostics).peekable();
        let mut horizons = vec![Cycle::MAX; files.waves.len() + 1];
        for (index, wave) in files.waves.iter().enumerate().rev() {
            horizons[index] = horizons[index + 1].min(wave.1);
        }

        let (mut done, mut rows_left) = (0, rows);
        loop {
            let listed = next_batch(&files.waves[done..]);
            done += listed.len();
            let is_last = done == files.waves.len();
            let end = listed.last().filter(|_| !is_last).map_or(Cycle::MAX, |wave| wave.2);

            let read = |file: &Listed| {
                let mut found = Vec::new();
                let body = self.wave_body(file, &mut found);
                let mut wave = body.map(|body| self.wave(engine, files.traced_cu, body, rows));
                if let Some(Wave { track, .. }) = wave.as_mut().filter(|_| with_timelines) {
                    (track.timeline, track.has_timeline) =
                        (self.timeline(&file.0, &mut found), true);
                }
                (wave, found)
            };
            let (waves, found): (Vec<_>, Vec<_>) = parallel::map(listed, read).into_iter().unzip();
            diagnostics.extend(found.into_iter().flatten());

            let passed = rows_left.iter().take_while(|row| row.time <= end).count();
            records.occupancy = rows_left[..passed].iter().map(|row| self.occupancy(row)).collect();
            rows_left = &rows_left[passed..];
            records.events.extend(std::iter::from_fn(|| losses.next_if(|loss| loss.time <= end)));
            records.counters.extend(std::iter::from_fn(|| counters.next_if(|s| s.time <= end)));
            records.shader_data = shader_data.until(end, self, diagnostics);
            records.other_simd = other_simd.until(end, self, diagnostics);
            let (waves, records) =
                (waves.into_iter().flatten().map(Arc::new).collect(), std::mem::take(&mut records));
            crate::cancellation::check()?;
            accept(&Batch { waves, records, horizon: horizons[done].min(end), bytes: 0 })?;
            if is_last {
                return Ok(std::mem::take(diagnostics));
            }
        }
    }

    fn occupancy(&self, row: &OccupancyRow) -> Occupancy {
        let OccupancyRow { time, location, start, kernel } = *row;
        let entry = self.entries.get(&kernel).copied();
        Occupancy { time, location, start, entry, launcher: Launcher::default() }
    }

    fn counters(
        &self,
        engine: u32,
        found: &mut Vec<Diagnostic>,
    ) -> impl Iterator<Item = CounterSample> + use<> {
        let name = counter_file(engine);
        let file = self.folder.has(&name).then(|| self.folder.read_or_report(&name, found));
        let CounterFile { data } = file.flatten().unwrap_or_default();
        data.into_iter().flatten().map(|Row([time, counts @ .., cu, bank])| CounterSample {
            time,
            counts: counts.map(|count| count as u16),
            cu: cu as u8,
            bank: bank as u8,
        })
    }

    /// Whether an engine's rows end while a wave runs, in an export that does not say so itself.
    fn ends_early(&self) -> bool {
        let is_open = |rows: &Vec<OccupancyRow>| {
            let last_by_slot = HashMap::<_, _>::from_iter(rows.iter().map(|row| {
                let Location { cu, simd, slot, .. } = row.location;
                ((cu, simd, slot), row.start)
            }));
            last_by_slot.into_values().any(|start| start)
        };
        self.folder.losses.iter().all(|found| found.is(Code::EnginesMissing))
            && self.occupancy.engines.values().any(is_open)
    }

    fn wave_body(&self, listed: &Listed, found: &mut Vec<Diagnostic>) -> Option<WaveBody> {
        let (name, begin, end) = listed;
        let mut wave = self.folder.parse_or_report(name, WaveBody::parse, found)?;
        // Profilers write over an earlier export, file by file.
        if (wave.begin, wave.end) != (*begin, *end) {
            let why = "this is another wave than filenames.json lists, so two exports are mixed";
            let name = self.folder.blob(name).name;
            found.push(Diagnostic::new(Code::UnreadableFile, why).in_file(&name));
            return None;
        }
        if self.is_from_rocprofv2
            && let Some(Columns { records, .. }) = &mut wave.instructions
        {
            let WaveFile::<Timeline> { wave: states } = self.folder.read_or_report(name, found)?;
            restore_stalls(records, wave.begin.clamp(0, LATEST_CYCLE), &states.timeline);
        }
        Some(wave)
    }

    fn timeline(&self, name: &str, found: &mut Vec<Diagnostic>) -> Vec<Segment> {
        let file: Option<WaveFile<Timeline>> = self.folder.read_or_report(name, found);
        let segment = |Row([state, cycles]): Row<2>| {
            let state = WaveState::ALL.into_iter().find(|&known| known as i64 == state)?;
            Some(Segment::new(state, cycles.max(0)))
        };
        file.into_iter().flat_map(|file| file.wave.timeline).filter_map(segment).collect()
    }

    fn wave(&self, engine: u32, traced_cu: u8, body: WaveBody, rows: &[OccupancyRow]) -> Wave {
        let Columns { mut records, lines } = body.instructions.unwrap_or_default();
        let instruction = |line: u32| self.lines.get(line as usize).copied().flatten();
        let mut ids: Vec<_> = lines.into_iter().map(instruction).collect();

        // From its version 0.1.7, AMD's decoder leaves two records for each gfx9 barrier.
        let mut kept = 0_usize;
        for index in 0..records.len() {
            let (record, id) = (records[index], ids[index]);
            let is_barrier = id.is_some_and(|id| self.program[id].facts.class == Class::Barrier);
            match kept.checked_sub(1) {
                Some(last)
                    if is_barrier && ids[last] == id && records[last].is(Category::Message) =>
                {
                    let time = records[last].issue_time().min(LATEST_CYCLE);
                    let cycles = (record.end() - time).max(0);
                    records[last] = Record::new(Category::Immed, time, cycles, cycles);
                }
                _ => (records[kept], ids[kept], kept) = (record, id, kept + 1),
            }
        }
        records.truncate(kept);
        ids.truncate(kept);

        let location = Location::new(body.cu.unwrap_or(traced_cu), body.simd, body.slot);
        let [begin, end] = [body.begin, body.end].map(|time| time.clamp(0, LATEST_CYCLE));
        let row_at = |time, start| {
            rows_at(rows, time, self.occupancy_tick, start).find(|row| row.location == location)
        };
        let entry = match row_at(begin, true) {
            Some(row) => self.entries.get(&row.kernel).copied(),
            None => ids.iter().flatten().next().map(|&id| self.program.function_of(id).start),
        };
        let last = ids.last().copied().flatten();
        let finished = row_at(end, false).is_some()
            || last.is_some_and(|id| self.program[id].facts.role == Role::End);
        // rocprofv2 leaves `s_endpgm` out, which would make a wave's last stores look like idling.
        if let Some((record, id)) = records.last().zip(last).filter(|_| self.is_from_rocprofv2) {
            let is_taken = record.is(Category::Jump);
            let next = if is_taken { self.program.target(id) } else { self.program.successor(id) };
            if finished && next.is_some_and(|id| self.program[id].facts.role == Role::End) {
                let time = record.end().min(end);
                records.push(Record::new(Category::Message, time, 0, end - time));
                ids.push(next);
            }
        }
        let ending = if finished { Ending::Finished } else { Ending::Cut };
        let fit = Fit { matched: ids.iter().flatten().count() as u64, ..Fit::default() };
        let track = Track { location, entry, begin, end, ending, records, ..Track::default() };
        Wave { engine, track, ids, fit }
    }
}

/// rocprofv2 gives every instruction a stall of 0, and has the stalls only as states of the wave.
fn restore_stalls(records: &mut [Record], begin: Cycle, timeline: &[Row<2>]) {
    const STALLED: i64 = 4;
    const ISSUE_CYCLES: Cycle = 4;
    let mut now = begin;
    let spans = timeline.iter().map(|&Row([state, cycles])| {
        let from = now;
        now = now.saturating_add(cycles.max(0));
        (state, from..now)
    });
    let mut stalls = spans.filter(|span| span.0 == STALLED).map(|span| span.1).peekable();
    for record in records.iter_mut().filter(|record| record.stall() == 0) {
        while stalls.next_if(|stall| stall.end <= record.time).is_some() {}
        let stall = match stalls.peek() {
            _ if record.is(Category::Immed) => record.duration,
            Some(stall) if stall.start <= record.time => {
                (stall.end - record.time).min(record.duration - ISSUE_CYCLES).max(0)
            }
            _ => 0,
        };
        *record = Record::new(record.category(), record.time, stall, record.duration);
    }
}

fn next_batch(waves: &[Listed]) -> &[Listed] {
    let mut cycles: Cycle = 0;
    let fits = |wave: &&Listed| {
        let had_room = cycles < BATCH_CYCLES;
        cycles = cycles.saturating_add(wave.2.saturating_sub(wave.1).max(0));
        had_room
    };
    &waves[..waves.iter().take(BATCH_WAVES).take_while(fits).count()]
}
