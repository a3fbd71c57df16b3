//! gfx10 and later: the tokens that report on no instruction.

pub(super) mod events;
mod lifetime;
mod opcodes;
mod open_wave;
mod sequencer;

use lifetime::Waves;
use open_wave::State;
pub(super) use sequencer::RdnaSequencer;

use super::decoder::Engine;
use super::location::{Location, TracedUnit};
use super::markers::Marker;
use super::records::{Event, EventType, RealtimeSample, ShaderData};
use super::registers::Written;
use super::rules::{OpenWaves, Rules};
use crate::token::{Field, Kind, Token};
use crate::units::Cycle;

/// Room for every value of a slot field.
const SLOTS: usize = 32;

pub(super) struct Rdna {
    waves: Waves,
    /// The latest realtime sample, which the next may still be merged into.
    realtime: Option<RealtimeSample>,
}

impl Rdna {
    pub fn new() -> Self {
        Self { waves: Waves::new(), realtime: None }
    }

    fn header(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        engine.unit = TracedUnit::named_by(token);
        self.waves.barrier_waits_untraced = token.is(Field::NoBarrierWait);
        if token.is(Field::WideCu) {
            engine.wide_wgp.add(time, token);
        }
    }

    /// A sample in which either clock has not advanced is averaged into the one before.
    fn sample_realtime(&mut self, engine: &mut Engine<'_>, sample: RealtimeSample) {
        match &mut self.realtime {
            Some(last) if sample.time <= last.time || sample.ticks <= last.ticks => {
                last.time = last.time.midpoint(sample.time);
                last.ticks = last.ticks.midpoint(sample.ticks);
            }
            last => engine.records.realtime.extend(last.replace(sample)),
        }
    }
}

impl Rules for Rdna {
    type State = State;
    type Sequencer = RdnaSequencer;

    fn slot_of(token: &Token) -> usize {
        token.byte(Field::Slot).into()
    }

    #[inline(always)]
    fn waves(&mut self) -> &mut OpenWaves<State> {
        &mut self.waves.open
    }

    #[inline(always)]
    fn only_moves_clock(token: &Token) -> bool {
        match token.kind() {
            Kind::Timestamp => !token.samples_realtime() && !token.is(Field::Loss),
            Kind::Misc => !events::has_flag(token) && !lifetime::names_cluster(token),
            _ => false,
        }
    }

    #[inline(never)]
    fn other(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        match token.kind() {
            _ if Self::only_moves_clock(token) => {}
            Kind::Timestamp if token.samples_realtime() => {
                let sample = RealtimeSample { time, ticks: token.get(Field::Value) };
                if sample.ticks != 0 && engine.believes(sample, token) {
                    self.sample_realtime(engine, sample);
                }
            }
            Kind::Timestamp if !token.is_long_delta() => {}
            Kind::Timestamp | Kind::Misc => {
                engine.records.events.extend(events::flagged(time, token));
                if token.is(Field::Loss) {
                    engine.losses.add(time, token);
                }
                if token.is(Field::Save) {
                    engine.context_saves.add(time, token);
                    self.waves.suspend_all();
                }
                self.waves.note_cluster(token);
            }
            Kind::Header => self.header(engine, time, token),
            Kind::Reg => {
                let (event_type, id) = match engine.registers.write(token) {
                    Some(Written::Marker(Marker::Load(id))) => (EventType::CodeObjectLoad, id),
                    Some(Written::Marker(Marker::Unload(id))) => (EventType::CodeObjectUnload, id),
                    _ => return,
                };
                let event = events::event(time, event_type, token);
                engine.records.events.push(Event { payload: id & 0xffff_ffff, ..event });
            }
            Kind::RegInit if token.starts_dispatch() => engine.launch(time, token),
            Kind::Event => engine.records.events.extend(events::pipe_event(time, token)),
            Kind::WaveStart | Kind::WaveStartExt => self.waves.start(engine, time, token),
            Kind::WaveEnd => self.waves.end(engine, time, token),
            Kind::NewPc => self.waves.arrive(engine, token),
            // gfx11 reports each value twice, at issue and at execution.
            Kind::ShaderData | Kind::ShaderDataShort if !token.is(Field::Exec) => {
                let flag = |set: bool, flag: u8| if set { flag } else { 0 };
                engine.records.shader_data.push(ShaderData {
                    time,
                    value: token.get(Field::Value) as u32,
                    location: Location::of(engine.family, token),
                    flags: flag(token.kind() == Kind::ShaderDataShort, ShaderData::IMMEDIATE)
                        | flag(token.is(Field::Source), ShaderData::PRIVILEGED),
                });
            }
            _ => {}
        }
    }

    fn end_batch(&mut self, engine: &mut Engine<'_>, last: bool) {
        if last {
            engine.records.realtime.extend(self.realtime.take());
            self.waves.deliver_all(engine);
        }
    }

    fn oldest_begin(&self) -> Option<Cycle> {
        self.waves.begins().min()
    }
}
