//! RDNA: waves starting, being saved and restored, and ending.

use std::collections::HashMap;

use super::SLOTS;
use super::open_wave::State;
use crate::lean::Order;
use crate::limits::ABANDONED_WAVES;
use crate::token::{Field, Token};
use crate::units::{Cycle, Pc};
use crate::wave::decoder::Engine;
use crate::wave::location::{Location, Start};
use crate::wave::records::Launcher;
use crate::wave::rules::{OpenWave, OpenWaves};
use crate::wave::track::Track;

/// The waves of the traced SIMD that have not been delivered, and the saved waves of all SIMDs.
pub(super) struct Waves {
    pub barrier_waits_untraced: bool,
    pub open: OpenWaves<State>,
    /// Waves that have ended, but whose last jump still lacks its NEW_PC.
    held: Box<[Option<Track>; SLOTS]>,
    /// Waves whose slot was launched into before their end was seen.
    abandoned: Vec<Track>,
    saved: HashMap<Location, Option<Pc>>,
    cluster: u8,
    cluster_ends: bool,
}

pub(super) fn names_cluster(misc: &Token) -> bool {
    misc.is(Field::ClusterFirst) || misc.is(Field::ClusterLast)
}

impl Waves {
    pub fn new() -> Self {
        Self {
            barrier_waits_untraced: false,
            open: [const { None }; _],
            held: Box::default(),
            abandoned: Vec::new(),
            saved: HashMap::new(),
            cluster: 0,
            cluster_ends: false,
        }
    }

    fn open(&mut self, slot: u8) -> Option<&mut OpenWave<State>> {
        self.open[usize::from(slot) % SLOTS].as_mut()
    }

    pub fn suspend_all(&mut self) {
        self.open.iter_mut().flatten().for_each(|wave| wave.state.suspended = true);
    }

    pub fn note_cluster(&mut self, misc: &Token) {
        if names_cluster(misc) {
            self.cluster = misc.byte(Field::Cluster);
            self.cluster_ends = misc.is(Field::ClusterLast);
        }
    }

    pub fn start(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        let location = Location::of(engine.family, token);
        let traced = engine.unit.holds(token);
        let has_workgroup = token.has(Field::Workgroup) && !token.is(Field::NotWorkgroup);
        let mut launcher = Launcher {
            me: token.byte(Field::Me),
            pipe: token.byte(Field::Pipe),
            workgroup: has_workgroup.then(|| token.byte(Field::Workgroup)),
            cluster: 0,
        };
        match Start::of(engine.family, token, traced) {
            Start::Launch => {
                launcher.cluster = self.cluster;
                if std::mem::take(&mut self.cluster_ends) {
                    self.cluster = 0;
                }
                let entry = engine.entry(token);
                // The end of the slot's earlier wave was lost, unless that wave was saved.
                let is_taken = engine.running.insert(location, entry).is_some();
                if is_taken && (engine.losses.count > 0 || !self.saved.contains_key(&location)) {
                    if engine.losses.count == 0 {
                        engine.double_launches.add(time, token);
                    }
                    engine.records.push_end(time - 1, location, None);
                }
                engine.records.push_occupancy(time, location, true, entry, launcher);
                if traced {
                    self.replace(engine, time, location, entry, launcher);
                }
            }
            Start::Save => {
                engine.context_saves.add(time, token);
                if let Some(&entry) = engine.running.get(&location) {
                    engine.records.push_occupancy(time, location, false, entry, launcher);
                    self.saved.insert(location, entry);
                }
                if let Some(wave) = self.open(location.slot).filter(|_| traced) {
                    wave.suspend(time);
                    wave.track.contexts = wave.track.contexts.saturating_add(1);
                }
            }
            Start::Restore => {
                let entry = self.saved.remove(&location).flatten();
                engine.records.push_occupancy(time, location, true, entry, launcher);
                engine.running.insert(location, entry);
                if traced && self.open(location.slot).is_none() {
                    self.replace(engine, time, location, None, launcher);
                }
                if let Some(wave) = self.open(location.slot).filter(|_| traced) {
                    wave.stay_away_until(time);
                    wave.state.suspended = true;
                    wave.track.contexts = wave.track.contexts.saturating_add(1);
                }
            }
            Start::Switch | Start::Nothing => {}
        }
    }

    /// Opens a wave in place of whatever the slot holds.
    fn replace(
        &mut self,
        engine: &mut Engine<'_>,
        time: Cycle,
        location: Location,
        entry: Option<Pc>,
        launcher: Launcher,
    ) {
        let slot = usize::from(location.slot);
        if let Some(ended) = self.held[slot].take() {
            engine.deliver(ended);
        }
        let barrier_waits_untraced = self.barrier_waits_untraced;
        let track =
            Track { launcher, barrier_waits_untraced, ..engine.pool.open(location, time, entry) };
        self.abandoned.extend(self.open[slot].replace(OpenWave::new(track)).map(OpenWave::cut));
        if self.abandoned.len() == ABANDONED_WAVES {
            self.deliver_abandoned(engine);
        }
    }

    pub fn end(&mut self, engine: &mut Engine<'_>, time: Cycle, token: &Token) {
        let location = Location::of(engine.family, token);
        let slot = usize::from(location.slot);
        if let Some(wave) = self.open[slot].take_if(|_| engine.unit.holds(token)) {
            let suspended = wave.state.suspended;
            match wave.close(time) {
                track if track.awaits_destination() && !suspended => self.held[slot] = Some(track),
                track => engine.deliver(track),
            }
        }
        match engine.running.remove(&location) {
            Some(entry) => engine.records.push_end(time, location, entry),
            None => engine.records.push_end_without_start(time, location),
        }
    }

    /// Applies a NEW_PC, which can come even after its wave's end.
    pub fn arrive(&mut self, engine: &mut Engine<'_>, token: &Token) {
        let slot = token.byte(Field::Slot);
        let pc = engine.registers.place(token.address());
        if let Some(wave) = self.open(slot).filter(|wave| !wave.state.suspended) {
            wave.track.arrive_at(pc);
        } else if let Some(track) = self.held[usize::from(slot)].take_if(|track| {
            track.arrive_at(pc);
            !track.awaits_destination()
        }) {
            engine.deliver(track);
        }
    }

    pub fn deliver_all(&mut self, engine: &mut Engine<'_>) {
        self.held.iter_mut().filter_map(Option::take).for_each(|track| engine.deliver(track));
        self.abandoned.extend(self.open.iter_mut().filter_map(Option::take).map(OpenWave::cut));
        self.deliver_abandoned(engine);
    }

    fn deliver_abandoned(&mut self, engine: &mut Engine<'_>) {
        self.abandoned.order_by_key(|track| track.location.slot);
        self.abandoned.drain(..).for_each(|track| engine.deliver(track));
    }

    pub fn begins(&self) -> impl Iterator<Item = Cycle> {
        let open = self.open.iter().flatten().map(|wave| &wave.track);
        open.chain(self.held.iter().flatten()).chain(&self.abandoned).map(|track| track.begin)
    }
}
