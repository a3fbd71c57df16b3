//! gfx9: which wave each token concerns.

pub(super) mod events;
mod open_wave;
mod phase;
mod sequencer;

use open_wave::{Action, Mode, State};
pub(super) use phase::PhaseFollower;
pub(super) use sequencer::{Gfx9Sequencer, phase_setting};

use super::counters::Counters;
use super::decoder::Engine;
use super::location::{Location, Start};
use super::markers::Marker;
use super::records::{Launcher, RealtimeSample, ShaderData};
use super::registers::Written;
use super::rules::{OpenWave, OpenWaves, Rules};
use crate::token::{Field, Kind, Token, gfx9_misc};
use crate::units::Cycle;

/// Room for every value of a slot field, so that indexing needs no check. Only 10 are possible.
const SLOTS: usize = 16;

pub(super) struct Gfx9 {
    /// The target CU's waves, by SIMD and then by slot.
    waves: OpenWaves<State>,
    counters: Counters,
    /// The position of a marker still to come that may revise the counter samples so far.
    last_interval: Option<usize>,
}

#[inline(always)]
fn index(simd: u8, slot: u8) -> usize {
    usize::from(simd & 3) * SLOTS + usize::from(slot) % SLOTS
}

#[inline(always)]
fn index_of(token: &Token) -> usize {
    index(token.byte(Field::Simd), token.byte(Field::Slot))
}

impl Gfx9 {
    pub fn new(last_interval: Option<usize>) -> Self {
        Self { waves: [const { None }; _], counters: Counters::default(), last_interval }
    }

    fn start(&mut self, engine: &mut Engine<'_>, time: Cycle, location: Location, token: &Token) {
        let traced = engine.unit.holds(token);
        let slot = &mut self.waves[index_of(token)];
        if Start::of(engine.family, token, traced) == Start::Switch {
            return slot.iter_mut().for_each(|wave| wave.switch_context(time));
        }
        let entry = engine.entry(token);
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
            let wave = self.waves[index_of(token)].take_if(|wave| wave.state.mode == Mode::Running);
            let Some(wave) = wave else { return };
            engine.deliver(wave.close(time));
        }
        match engine.running.remove(&location) {
            Some(entry) => engine.records.push_end(time, location, entry),
            // After a loss the start was more likely dropped than before the trace.
            None if engine.losses.count > 0 => {}
            None => engine.records.push_end_without_start(time, location),
        }
    }
}

impl Rules for Gfx9 {
    type State = State;
    type Sequencer = Gfx9Sequencer;

    fn slot_of(token: &Token) -> usize {
        index_of(token)
    }

    fn simd_of(index: usize) -> u8 {
        (index / SLOTS) as u8
    }

    #[inline(always)]
    fn waves(&mut self) -> &mut OpenWaves<State> {
        &mut self.waves
    }

    /// An INST token opens a wave that was launched before the trace began.
    #[cold]
    fn act_on_empty_slot(
        &mut self,
        engine: &mut Engine<'_>,
        index: usize,
        time: Cycle,
        action: Action,
    ) {
        if let Action::Settle { .. } = action {
            let (simd, slot) = (Self::simd_of(index), (index % SLOTS) as u8);
            let track = engine.pool.open(Location { cu: engine.unit.cu, simd, slot }, time, None);
            self.waves[index] = Some(OpenWave::new(track));
        }
    }

    #[inline(never)]
    fn other(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        let location = Location::of(engine.family, token);
        let has_events = engine.has_gfx9_events;
        if has_events {
            engine.records.events.extend(events::of_token(time, token));
        }
        match token.kind() {
            Kind::Misc => match token.get(Field::Event) {
                gfx9_misc::PACKET_LOSS => engine.losses.add(time, token),
                gfx9_misc::CONTEXT_SAVE => {
                    engine.context_saves.add(time, token);
                    self.waves
                        .iter_mut()
                        .flatten()
                        .for_each(|wave| wave.state.mode = Mode::SaveRequested);
                }
                _ => {}
            },
            Kind::RegCs if token.starts_dispatch() => engine.launch(time, token),
            Kind::Reg | Kind::RegCs => match engine.registers.write(token) {
                Some(Written::Realtime(ticks)) => {
                    let sample = RealtimeSample { time, ticks };
                    if engine.believes(sample, token) {
                        engine.records.realtime.push(sample);
                    }
                }
                Some(Written::Marker(Marker::CounterInterval(cycles))) => {
                    // Revising at the last announcement alone keeps the work linear.
                    let last = self.last_interval.take_if(|&mut last| last == token.position);
                    self.counters.announce(cycles, last.is_some());
                }
                Some(Written::Marker(marker)) if has_events => {
                    engine.records.events.extend(events::of_marker(time, token, marker));
                }
                _ => {}
            },
            Kind::WaveStart => self.start(engine, time, location, token),
            Kind::WaveEnd => self.end(engine, time, location, token),
            Kind::NewPc => {
                if let Some(wave) = &mut self.waves[index_of(token)]
                    && wave.state.mode == Mode::Running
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

    fn end_batch(&mut self, engine: &mut Engine<'_>, last: bool) {
        if last {
            self.counters.finish();
            self.waves
                .iter_mut()
                .filter_map(Option::take)
                .for_each(|wave| engine.deliver(wave.cut()));
        }
        if last || self.last_interval.is_none() {
            engine.records.counters.append(&mut self.counters.samples);
        }
    }

    fn oldest_begin(&self) -> Option<Cycle> {
        self.waves.iter().flatten().map(|wave| wave.track.begin).min()
    }
}
