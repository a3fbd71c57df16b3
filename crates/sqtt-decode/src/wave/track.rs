//! What the trace says about one wave, before any code is known.

use std::sync::{Arc, Mutex};

use super::convention::Convention;
use super::location::Location;
use super::records::Launcher;
use super::timeline::Segment;
use crate::threads::lock;
use crate::units::{Category, Cycle, Pc};

/// One executed instruction. Waves hold millions, so it is kept to 24 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// The first attempt to issue.
    pub time: Cycle,
    /// From `time` to the end, stall included.
    pub duration: Cycle,
    /// The category in the low byte. Above it, the cycles from `time` to the issue.
    packed: i64,
}

impl Record {
    /// A record that is issued `stall` cycles after `time`.
    #[inline(always)]
    pub fn new(category: Category, time: Cycle, stall: Cycle, duration: Cycle) -> Self {
        Self { time, duration, packed: stall << 8 | category as i64 }
    }

    /// [`Self::category`] as its number, for indexing tables.
    #[inline(always)]
    pub fn category_code(&self) -> u8 {
        self.packed as u8 & 0xf
    }

    /// What the hardware reported.
    #[inline(always)]
    pub fn category(&self) -> Category {
        use Category::*;
        const BY_CODE: [Category; 16] = [
            None, Smem, Salu, Vmem, Flat, Lds, Valu, Jump, Next, Immed, Context, Message, Bvh,
            None, None, None,
        ];
        BY_CODE[usize::from(self.category_code())]
    }

    /// Whether the record has this category.
    #[inline(always)]
    pub fn is(&self, category: Category) -> bool {
        self.packed as u8 == category as u8
    }

    /// The cycles for which it was held up.
    #[inline(always)]
    pub fn stall(&self) -> Cycle {
        (self.packed >> 8).max(0)
    }

    /// When the record was issued. On gfx9 that can be before `time`, when its predecessor overlaps
    /// it.
    #[inline(always)]
    pub fn issue_time(&self) -> Cycle {
        self.time + (self.packed >> 8)
    }

    /// `time + duration`.
    #[inline(always)]
    pub fn end(&self) -> Cycle {
        self.time + self.duration
    }

    #[inline(always)]
    pub(super) fn set_stall(&mut self, stall: Cycle) {
        self.packed = stall << 8 | self.packed & 0xff;
    }
}

/// Says that the record with this index is at this PC. The trace has no other addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// The record's index.
    pub index: usize,
    /// `None` from a jump until the token that gives its destination.
    pub pc: Option<Pc>,
}

/// How a wave's part of the trace stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// With its WAVE_END.
    Finished,
    /// Without one.
    #[default]
    Cut,
    /// Without one, after a trap or context save on gfx9.
    Interrupted,
}

/// One traced wave's records and timeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Track {
    /// Where the wave ran.
    pub location: Location,
    /// Who launched it.
    pub launcher: Launcher,
    /// The entry of the wave's kernel, if the trace saw its launch.
    pub entry: Option<Pc>,
    /// When the wave was launched.
    pub begin: Cycle,
    /// When the wave retired. Stitching sets this for a wave that did not finish.
    pub end: Cycle,
    /// Whether the wave finished.
    pub ending: Ending,
    /// How often its context was switched.
    pub contexts: u32,
    /// gfx12 may have left its `s_barrier_wait`s out of the trace.
    pub barrier_waits_untraced: bool,
    /// How its barriers and its end are reported.
    pub convention: Convention,
    /// The wave's instructions, in the order of their issue.
    pub records: Vec<Record>,
    /// Whether `timeline` was asked for. If not, it means nothing.
    pub has_timeline: bool,
    /// The wave's states, end to end from `begin`.
    pub timeline: Vec<Segment>,
    /// In order of creation.
    pub anchors: Vec<Anchor>,
}

impl Track {
    /// An engine without instruction tokens still reports the waves of its traced unit, with
    /// nothing in them. Such waves are not counted or exported.
    #[inline]
    pub fn has_detail(&self) -> bool {
        !self.records.is_empty() || self.timeline.len() >= 3
    }

    #[inline(always)]
    pub(super) fn push_record(&mut self, record: Record) {
        push_if(&mut self.records, record, true);
    }

    /// Notes that the next record follows an indirect jump.
    pub(super) fn expect_destination(&mut self) {
        self.anchors.push(Anchor { index: self.records.len(), pc: None });
    }

    pub(super) fn awaits_destination(&self) -> bool {
        self.anchors.last().is_some_and(|anchor| anchor.pc.is_none())
    }

    /// The jumps that lack a destination. Anchors are filled oldest first, so theirs come last.
    pub(super) fn open_jumps(&self) -> usize {
        self.anchors.len() - self.anchors.partition_point(|anchor| anchor.pc.is_some())
    }

    /// Applies a NEW_PC, which may come after the instructions that it locates.
    pub(super) fn arrive_at(&mut self, pc: Option<Pc>) {
        if self.anchors.is_empty() || pc.is_none() {
            return;
        }
        let filled = self.anchors.len() - self.open_jumps();
        match self.anchors.get_mut(filled) {
            Some(oldest_waiting) => oldest_waiting.pc = pc,
            None => self.anchors.push(Anchor { index: self.records.len(), pc }),
        }
    }
}

/// Long waves grow by an eighth, since doubling could waste 200 MB on one.
#[cold]
fn grow<T>(column: &mut Vec<T>, at_least: usize) {
    let length = column.len();
    column.reserve_exact(at_least.max(if length < 1 << 18 { length.max(16) } else { length / 8 }));
}

pub(super) fn append<T: Copy>(column: &mut Vec<T>, values: &[T]) {
    if column.capacity() - column.len() < values.len() {
        grow(column, values.len());
    }
    column.extend_from_slice(values);
}

/// Pushes without a branch on `keep`, which hot callers cannot predict.
#[inline(always)]
pub(super) fn push_if<T: Copy>(column: &mut Vec<T>, value: T, keep: bool) {
    if column.len() == column.capacity() {
        grow(column, 1);
    }
    let length = column.len();
    column.push(value);
    column.truncate(length + usize::from(keep));
}

/// The columns of waves that have been consumed. Reusing them spares the page faults of new memory.
///
/// A clone shares them.
#[derive(Clone, Debug, Default)]
pub struct TrackPool {
    spare: Arc<Mutex<Spare>>,
    pub(super) skips_timelines: bool,
    pub(super) convention: Convention,
}

#[derive(Debug, Default)]
struct Spare {
    columns: Vec<(Vec<Record>, Vec<Segment>)>,
    records: usize,
}

impl TrackPool {
    const MOST_RECORDS: usize = 1 << 20;

    /// An empty pool, with which a decoder follows `convention`.
    pub fn with_convention(convention: Convention) -> Self {
        Self { convention, ..Self::default() }
    }

    pub(super) fn open(&self, location: Location, begin: Cycle, entry: Option<Pc>) -> Track {
        let mut spare = lock(&self.spare);
        let (records, timeline) = spare.columns.pop().unwrap_or_default();
        spare.records -= records.capacity();
        let anchors = entry.iter().map(|&pc| Anchor { index: 0, pc: Some(pc) }).collect();
        Track { entry, begin, end: begin, records, timeline, anchors, ..self.blank(location) }
    }

    /// A track that takes none of its memory.
    pub(super) fn blank(&self, location: Location) -> Track {
        let (has_timeline, convention) = (!self.skips_timelines, self.convention);
        Track { location, has_timeline, convention, ..Track::default() }
    }

    pub(super) fn recycle(&self, Track { mut records, mut timeline, .. }: Track) {
        let mut spare = lock(&self.spare);
        if spare.records + records.capacity() <= Self::MOST_RECORDS {
            spare.records += records.capacity();
            records.clear();
            timeline.clear();
            spare.columns.push((records, timeline));
        }
    }
}
