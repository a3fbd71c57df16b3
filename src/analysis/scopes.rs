//! Pairs the markers that waves send with `s_ttracedata` into scopes.
//!
//! Markers come from waves that are not traced in detail too, so this follows the launches and not
//! the batch's waves. A word belongs to the last wave that was launched in its slot.

use std::collections::BTreeMap;

use super::marker_table::{ClockField, MarkerTable};
use crate::limits::{MARKER_DEPTH, MARKER_PAYLOAD};
use crate::units::{Cycle, Pc};
use crate::wave::{EventType, Location, Occupancy, Records, ShaderData};

/// A wave that sent markers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sender {
    pub location: Location,
    /// Its kernel's entry, which [`MarkerTable`] needs to name a marker.
    pub entry: Pc,
    pub launched: Cycle,
}

/// A scope, or a point, which has no length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope<'a> {
    /// Its marker's id.
    pub id: u32,
    /// The ids of the scopes around it, outermost first.
    pub parents: &'a [u32],
    pub begin: Cycle,
    /// When it was closed. It lies within its parent and after its earlier siblings.
    pub end: Cycle,
    /// The cycles of the scopes directly inside it.
    pub inner_cycles: u64,
    /// No marker closed it: its wave or the trace ended, or packets were lost.
    pub is_cut: bool,
}

/// What a [`ScopeTracker`] finds. A scope comes when it ends, so after those inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marked<'a> {
    /// A stretch between two markers.
    Scope(Scope<'a>),
    /// A single marker.
    Point(Scope<'a>),
    /// The wave has no more markers, and ran until this time.
    Done(Cycle),
}

/// How late markers reach the trace, by CU and SIMD, as their own clock fields show.
#[derive(Clone, Debug, Default)]
pub struct Lags(BTreeMap<(u8, u8, ClockField), (Cycle, Cycle)>);

impl Lags {
    /// When a marker was issued, taking the least lag so far as none.
    fn correct(&mut self, word: &ShaderData, (field, sample): (ClockField, u32)) -> Cycle {
        let (key, offset) =
            ((word.location.cu, word.location.simd, field), word.time - Cycle::from(sample));
        let (first, least) = self.0.entry(key).or_insert((offset, 0));
        let unused = 64 - field.bits - field.shift;
        let lag = (offset - *first) << unused >> unused;
        *least = lag.min(*least);
        word.time - (lag - *least - ((1 << field.shift) - 1)).max(0)
    }
}

#[derive(Debug, Default)]
struct Slot {
    sender: Sender,
    ended: Option<Cycle>,
    /// The time of its latest marker, if it sent one.
    latest: Option<Cycle>,
    payload_left: u32,
    ids: Vec<u32>,
    /// The begin and the inner cycles of each of `ids`.
    open: Vec<(Cycle, u64)>,
    /// Open scopes past [`MARKER_DEPTH`], which are only counted.
    too_deep: u64,
}

impl Slot {
    fn close(&mut self, end: Cycle, is_cut: bool, visit: &mut impl FnMut(&Sender, Marked<'_>)) {
        let Some((id, (begin, inner_cycles))) = self.ids.pop().zip(self.open.pop()) else { return };
        if let Some(parent) = self.open.last_mut() {
            parent.1 += end.abs_diff(begin);
        }
        let scope = Scope { id, parents: &self.ids, begin, end, inner_cycles, is_cut };
        visit(&self.sender, Marked::Scope(scope));
    }

    fn finish(mut self, now: Cycle, visit: &mut impl FnMut(&Sender, Marked<'_>)) {
        let Some(latest) = self.latest else { return };
        let end = self.ended.unwrap_or(now).max(latest);
        while !self.ids.is_empty() {
            self.close(end, true, visit);
        }
        visit(&self.sender, Marked::Done(end));
    }
}

/// Follows the markers of one shader engine.
#[derive(Debug)]
pub struct ScopeTracker<'t> {
    table: &'t MarkerTable,
    slots: BTreeMap<Location, Slot>,
    lags: Lags,
    now: Cycle,
}

impl<'t> ScopeTracker<'t> {
    pub fn new(table: &'t MarkerTable) -> Self {
        Self::with_lags(table, Lags::default())
    }

    /// With what an earlier pass over the engine returned, markers that carry the clock are all
    /// corrected by the same least lag.
    pub fn with_lags(table: &'t MarkerTable, lags: Lags) -> Self {
        Self { table, slots: BTreeMap::new(), lags, now: 0 }
    }

    pub fn add(&mut self, records: &Records, mut visit: impl FnMut(&Sender, Marked<'_>)) {
        let is_users = |word: &&ShaderData| word.flags & ShaderData::PRIVILEGED == 0;
        let mut words = records.shader_data.iter().filter(is_users).peekable();
        let mut rows = records.occupancy.iter().peekable();
        let losses = records.events.iter().filter(|e| e.event_type == EventType::PacketLoss);
        let mut losses = losses.map(|event| event.time).peekable();
        loop {
            let [row, loss] = [rows.peek().map(|row| row.time), losses.peek().copied()]
                .map(|time| time.unwrap_or(Cycle::MAX));
            if let Some(word) = words.next_if(|word| word.time <= row.min(loss)) {
                self.take_word(word, &mut visit);
            } else if let Some(row) = rows.next_if(|row| row.time <= loss) {
                self.take_row(row, &mut visit);
            } else if let Some(time) = losses.next() {
                // A lost word may have opened a scope, closed one or announced data.
                self.finish_slots(time, &mut visit);
            } else {
                return;
            }
        }
    }

    pub fn finish(mut self, mut visit: impl FnMut(&Sender, Marked<'_>)) -> Lags {
        self.finish_slots(self.now, &mut visit);
        self.lags
    }

    fn finish_slots(&mut self, now: Cycle, visit: &mut impl FnMut(&Sender, Marked<'_>)) {
        std::mem::take(&mut self.slots).into_values().for_each(|slot| slot.finish(now, visit));
    }

    fn take_row(&mut self, row: &Occupancy, visit: &mut impl FnMut(&Sender, Marked<'_>)) {
        let Occupancy { time, location, .. } = *row;
        self.now = self.now.max(time);
        if !row.start {
            self.slots.entry(location).and_modify(|slot| slot.ended = Some(time));
            return;
        }
        let earlier = match row.entry {
            None => self.slots.remove(&location),
            Some(entry) => {
                let sender = Sender { location, entry, launched: time };
                self.slots.insert(location, Slot { sender, ..Slot::default() })
            }
        };
        if let Some(earlier) = earlier {
            earlier.finish(time, visit);
        }
    }

    fn take_word(&mut self, data: &ShaderData, visit: &mut impl FnMut(&Sender, Marked<'_>)) {
        self.now = self.now.max(data.time);
        let Some(slot) = self.slots.get_mut(&data.location) else { return };
        if slot.payload_left > 0 {
            slot.payload_left -= 1;
            return;
        }
        let is_wide = data.flags & ShaderData::IMMEDIATE == 0;
        let word = self.table.funcmap(slot.sender.entry).read(data.value, is_wide);
        if word.id == 0 && (word.opens || !word.closes) {
            return;
        }
        let time = word.clock.map_or(data.time, |clock| self.lags.correct(data, clock));
        let time = time.max(slot.latest.unwrap_or(slot.sender.launched));
        (slot.latest, slot.payload_left) = (Some(time), word.payload.min(MARKER_PAYLOAD));

        if word.closes && slot.too_deep > 0 {
            slot.too_deep -= 1;
        } else if word.closes {
            slot.close(time, false, visit);
        }
        if word.opens && slot.ids.len() == MARKER_DEPTH {
            slot.too_deep += 1;
        } else if word.opens {
            slot.ids.push(word.id);
            slot.open.push((time, 0));
        } else if !word.closes {
            let (id, parents) = (word.id, &slot.ids[..]);
            let point =
                Scope { id, parents, begin: time, end: time, inner_cycles: 0, is_cut: false };
            visit(&slot.sender, Marked::Point(point));
        }
    }
}
