//! gfx9: which wave each token concerns.

mod open_wave;

use open_wave::{Mode, OpenWave};

use super::counters::Counters;
use super::decoder::{Engine, Rules};
use super::location::{Location, Start};
use super::markers::Marker;
use super::records::{Launcher, RealtimeSample, ShaderData};
use super::registers::Written;
use crate::token::{Clock, Field, Kind, Token, gfx9_misc};
use crate::units::Cycle;

/// Room for every value of a slot field, so that indexing needs no check. Only 10 are possible.
const SLOTS: usize = 16;

pub(super) struct Gfx9 {
    /// The target CU's waves, by SIMD and then by slot.
    waves: Box<[Option<OpenWave>; 4 * SLOTS]>,
    /// Tracks which SIMD the sequencer serves in which cycle.
    phase: u8,
    counters: Counters,
    /// The position of a marker still to come that may revise the counter samples so far.
    last_interval: Option<usize>,
}

fn index(simd: u8, slot: u8) -> usize {
    usize::from(simd & 3) * SLOTS + usize::from(slot) % SLOTS
}

fn index_of(token: &Token) -> usize {
    index(token.byte(Field::Simd), token.byte(Field::Slot))
}

impl Gfx9 {
    pub fn new(last_interval: Option<usize>) -> Self {
        let waves = Box::new([const { None }; 4 * SLOTS]);
        Self { waves, phase: 15, counters: Counters::default(), last_interval }
    }

    #[inline(always)]
    fn issue(&mut self, time: Cycle, token: &Token) {
        let simd = token.byte(Field::Simd);
        let mut statuses = token.get(Field::Status);
        while statuses != 0 {
            let low = statuses.trailing_zeros() & !1;
            let status = statuses >> low & 3;
            statuses &= !(3 << low);
            match &mut self.waves[index(simd, low as u8 / 2)] {
                Some(wave) if wave.mode == Mode::Running => match status {
                    2 => wave.issue(time),
                    1 => wave.refuse(time),
                    _ => wave.finish_immediate(time),
                },
                _ => {}
            }
        }
    }

    /// Everything but ISSUE and the INST tokens of open waves.
    #[inline(never)]
    fn rare(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        let location = Location::of(engine.family, token);
        match token.kind() {
            Kind::Inst => {
                let track =
                    engine.pool.open(Location { cu: engine.unit.cu, ..location }, time, None);
                self.waves[index_of(token)] = Some(OpenWave::new(track));
            }
            Kind::Misc => match token.get(Field::Event) {
                gfx9_misc::PACKET_LOSS => engine.losses.add(time, token),
                gfx9_misc::CONTEXT_SAVE => {
                    engine.context_saves.add(time, token);
                    self.waves
                        .iter_mut()
                        .flatten()
                        .for_each(|wave| wave.mode = Mode::SaveRequested);
                }
                _ => {}
            },
            Kind::Reg | Kind::RegCs => match engine.registers.write(token) {
                Some(Written::Realtime(ticks)) => {
                    engine.records.realtime.push(RealtimeSample { time, ticks });
                }
                Some(Written::Marker(Marker::CounterInterval(cycles))) => {
                    // Revising at the last announcement alone keeps the work linear.
                    let last = self.last_interval.take_if(|&mut last| last == token.position);
                    self.counters.announce(cycles, last.is_some());
                }
                _ => {}
            },
            Kind::WaveStart => self.start(engine, time, location, token),
            Kind::WaveEnd => self.end(engine, time, location, token),
            Kind::NewPc => {
                if let Some(wave) = &mut self.waves[index_of(token)]
                    && wave.mode == Mode::Running
                {
                    wave.track.arrive_at(engine.registers.place(token.address()));
                }
            }
            Kind::ShaderData => {
                let value = token.get(Field::Value) as u32;
                engine.records.shader_data.push(ShaderData { time, value, location, flags: 0 });
            }
            Kind::Perf => self.counters.sample(time, token),
            _ => {}
        }
    }

    fn start(&mut self, engine: &mut Engine<'_>, time: Cycle, location: Location, token: &Token) {
        let traced = engine.unit.holds(token);
        let slot = &mut self.waves[index_of(token)];
        if Start::of(engine.family, token, traced) == Start::Switch {
            return slot.iter_mut().for_each(|wave| wave.switch_context(time));
        }
        let entry = engine.registers.entry(token);
        let launcher = Launcher {
            me: token.byte(Field::Me),
            pipe: token.byte(Field::Pipe),
            ..Default::default()
        };
        if engine.running.insert(location, entry).is_none() {
            engine.records.push_occupancy(time, location, true, entry, launcher);
        }
        if traced && slot.is_none() {
            slot.insert(OpenWave::new(engine.pool.open(location, time, entry))).track.launcher =
                launcher;
        }
    }

    fn end(&mut self, engine: &mut Engine<'_>, time: Cycle, location: Location, token: &Token) {
        if engine.unit.holds(token) {
            let wave = self.waves[index_of(token)].take_if(|wave| wave.mode == Mode::Running);
            let Some(wave) = wave else { return };
            engine.deliver(wave.close(time));
        }
        match engine.running.remove(&location) {
            Some(entry) => {
                engine.records.push_occupancy(time, location, false, entry, Launcher::default());
            }
            // After a loss the start was more likely dropped than before the trace.
            None if engine.losses.count > 0 => {}
            None => engine.records.push_end_without_start(time, location),
        }
    }
}

impl Rules for Gfx9 {
    fn run(&mut self, engine: &mut Engine<'_>, clock: &mut Clock<'_>, offset: usize) -> bool {
        while clock.reader.offset() < offset {
            let Some((time, token)) = clock.next() else { return false };
            match token.kind() {
                Kind::Issue => self.issue(time, &token),
                Kind::Inst => match &mut self.waves[index_of(&token)] {
                    Some(wave) => wave.settle(time, token.byte(Field::Opcode), &mut self.phase),
                    None => self.rare(engine, time, &token),
                },
                Kind::Misc if !token.is(Field::Event) => {}
                _ => self.rare(engine, time, &token),
            }
        }
        true
    }

    fn end_batch(&mut self, engine: &mut Engine<'_>, last: bool) {
        if last {
            self.counters.finish();
            self.waves
                .iter_mut()
                .filter_map(Option::take)
                .for_each(|wave| engine.deliver(wave.track));
        }
        if last || self.last_interval.is_none() {
            engine.records.counters.append(&mut self.counters.samples);
        }
    }

    fn oldest_begin(&self) -> Option<Cycle> {
        self.waves.iter().flatten().map(|wave| wave.track.begin).min()
    }
}
