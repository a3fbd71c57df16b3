//! gfx10 and later: which wave each token concerns.

pub(super) mod events;
mod lifetime;
mod opcodes;
mod open_wave;

use lifetime::Waves;
use opcodes::{Effect, Opcodes, Rates};

use super::decoder::{Engine, Rules};
use super::location::{Location, TracedUnit};
use super::markers::Marker;
use super::records::{Event, EventType, OtherSimd, RealtimeSample, ShaderData};
use super::registers::Written;
use crate::limits::TOKENS_PER_CYCLE;
use crate::target::Family;
use crate::token::{Field, Kind, Token, TokenFilter, Visitor};
use crate::units::{Category, Cycle};

pub(super) struct Rdna {
    family: Family,
    waves: Waves,
    opcodes: Opcodes,
    /// What `opcodes` was made for.
    rates: Option<Rates>,
    /// gfx10 and gfx11: the tokens of the latest cycle, which a WAVE_READY may still overtake.
    held: Vec<Token>,
    held_time: Cycle,
    /// gfx1250: the slots that issued VALU instructions last, newest first.
    recent_slots: [u8; 5],
    /// The latest realtime sample, which the next may still be merged into.
    realtime: Option<RealtimeSample>,
}

/// An unused place in the list of recent slots addresses this slot.
const BLANK_SLOT: u8 = u8::MAX;

fn slots_in(mut mask: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let slot = (mask != 0).then(|| mask.trailing_zeros() as u8);
        mask &= mask.wrapping_sub(1);
        slot
    })
}

impl Rdna {
    pub fn new(family: Family) -> Self {
        Self {
            family,
            waves: Waves::default(),
            opcodes: Opcodes::NONE,
            rates: None,
            held: Vec::new(),
            held_time: 0,
            recent_slots: [BLANK_SLOT; 5],
            realtime: None,
        }
    }

    /// `has_recent_list` is true of gfx1250. It is passed so that it can be a constant.
    #[inline(always)]
    fn instruction(
        &mut self,
        engine: &mut Engine<'_>,
        time: Cycle,
        token: &Token,
        has_recent_list: bool,
    ) {
        match token.kind() {
            Kind::Valu => {
                let slot = match has_recent_list {
                    true => self.select_recent(token),
                    false => token.byte(Field::Slot),
                };
                if let Some(wave) = self.waves.active(slot) {
                    wave.issue(time, Category::Valu, 1);
                }
            }
            Kind::Inst => self.inst(engine, time, token, has_recent_list),
            Kind::ImmOne => {
                if let Some(wave) = self.waves.active(token.byte(Field::Slot)) {
                    wave.finish_immediate(time);
                }
            }
            Kind::ImmMask => {
                for slot in slots_in(token.get(Field::Slots)) {
                    if let Some(wave) = self.waves.active(slot) {
                        wave.finish_immediate(time);
                    }
                }
            }
            _ => self.ready(time, token),
        }
    }

    #[inline(always)]
    fn ready(&mut self, time: Cycle, token: &Token) {
        for slot in slots_in(token.get(Field::Slots)) {
            if let Some(wave) = self.waves.open(slot) {
                wave.become_ready(time);
            }
        }
    }

    #[inline(always)]
    fn inst(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token, has_recent_list: bool) {
        let (slot, opcode) = (token.byte(Field::Slot), token.get(Field::Opcode) as usize);
        if has_recent_list && (10..=14).contains(&(opcode & 0xff)) {
            let position = self.recent_slots.iter().position(|&recent| recent == slot);
            self.move_to_front(position.unwrap_or(self.recent_slots.len() - 1), slot);
        }
        let effect = self.opcodes.0[opcode % 512];
        if let Effect::OtherSimd(category, cycles) = effect {
            let wgp = engine.unit.cu;
            return engine.records.other_simd.push(OtherSimd { time, cycles, wgp, category });
        }
        let Some(wave) = self.waves.open(slot) else { return };
        match effect {
            Effect::Issue(category, cycles) if !wave.suspended => {
                wave.issue_inst(time, category, cycles.into());
            }
            Effect::Trap => wave.suspend(time),
            Effect::ReturnFromException => wave.resume(time),
            _ if wave.suspended => {}
            Effect::IndirectJump => {
                wave.issue_inst(time, Category::Salu, 1);
                wave.track.expect_destination();
            }
            Effect::Immediate => {
                wave.scale_loaded = false;
                wave.finish_immediate(time);
            }
            Effect::Nothing => wave.scale_loaded = false,
            Effect::ScaleLoad => wave.scale_loaded = true,
            Effect::Replay => wave.replay(),
            Effect::Issue(..) | Effect::OtherSimd(..) => {}
        }
    }

    fn select_recent(&mut self, token: &Token) -> u8 {
        let position = usize::from(token.byte(Field::Recent) + token.byte(Field::Older));
        let slot = self.recent_slots[position];
        self.move_to_front(position, slot);
        slot
    }

    fn move_to_front(&mut self, position: usize, slot: u8) {
        self.recent_slots.copy_within(..position, 1);
        self.recent_slots[0] = slot;
    }

    #[inline(never)]
    fn other(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        match token.kind() {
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
                    location: Location::of(self.family, token),
                    flags: flag(token.kind() == Kind::ShaderDataShort, ShaderData::IMMEDIATE)
                        | flag(token.is(Field::Source), ShaderData::PRIVILEGED),
                });
            }
            _ => {}
        }
    }

    fn header(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        engine.unit = TracedUnit::named_by(token);
        self.waves.barrier_waits_untraced = token.is(Field::NoBarrierWait);
        if token.is(Field::WideCu) {
            engine.wide_wgp.add(time, token);
        }
        let rates = Rates::of(token);
        if self.rates.replace(rates) != Some(rates) {
            self.opcodes = Opcodes::new(self.family, rates);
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

    fn release_held(&mut self, engine: &mut Engine<'_>) {
        for index in 0..self.held.len() {
            match self.held[index] {
                token if token.kind().is_instruction() => {
                    self.instruction(engine, self.held_time, &token, false)
                }
                token => self.other(engine, self.held_time, &token),
            }
        }
        self.held.clear();
    }
}

/// From gfx12, tokens take effect as they come.
struct InOrder<'a, 'e, const GFX1250: bool>(&'a mut Rdna, &'a mut Engine<'e>);

impl<const GFX1250: bool> Visitor for InOrder<'_, '_, GFX1250> {
    #[inline(always)]
    fn instruction(&mut self, time: Cycle, token: Token) {
        let Self(rules, engine) = self;
        // Each branch gets its own copy of the rules, for a layout that is known there.
        if GFX1250 {
            rules.instruction(engine, time, &token, true);
        } else if token.kind() == Kind::Valu {
            rules.instruction(engine, time, &token.as_gfx12(Kind::Valu), false);
        } else if token.kind() == Kind::Inst {
            rules.instruction(engine, time, &token.as_gfx12(Kind::Inst), false);
        } else if token.kind() == Kind::WaveReady {
            rules.instruction(engine, time, &token.as_gfx12(Kind::WaveReady), false);
        } else {
            rules.instruction(engine, time, &token, false);
        }
    }

    #[inline(always)]
    fn other(&mut self, time: Cycle, token: &Token) {
        self.0.other(self.1, time, token);
    }
}

/// Before gfx12, a WAVE_READY is one cycle earlier than the clock says, and so takes effect before
/// the other tokens of its cycle.
struct Reordered<'a, 'e>(&'a mut Rdna, &'a mut Engine<'e>);

impl Visitor for Reordered<'_, '_> {
    #[inline(always)]
    fn instruction(&mut self, time: Cycle, token: Token) {
        let Self(rules, engine) = self;
        if time != rules.held_time || rules.held.len() == TOKENS_PER_CYCLE {
            rules.release_held(engine);
            rules.held_time = time;
        }
        match token.kind() {
            Kind::WaveReady => rules.ready(time - 1, &token),
            _ => rules.held.push(token),
        }
    }

    fn other(&mut self, time: Cycle, token: &Token) {
        self.instruction(time, *token);
    }
}

impl Rules for Rdna {
    fn run(&mut self, engine: &mut Engine<'_>, tokens: &mut TokenFilter<'_>) -> bool {
        match self.family {
            Family::Gfx10 | Family::Gfx11 => tokens.visit_block(&mut Reordered(self, engine)),
            Family::Gfx1250 => tokens.visit_block(&mut InOrder::<true>(self, engine)),
            _ => tokens.visit_block(&mut InOrder::<false>(self, engine)),
        }
    }

    fn end_batch(&mut self, engine: &mut Engine<'_>, last: bool) {
        if last {
            self.release_held(engine);
            engine.records.realtime.extend(self.realtime.take());
            self.waves.deliver_all(engine);
        }
    }

    fn oldest_begin(&self) -> Option<Cycle> {
        let held = (!self.held.is_empty()).then_some(self.held_time);
        self.waves.begins().chain(held).min()
    }
}
