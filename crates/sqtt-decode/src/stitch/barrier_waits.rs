//! gfx12 may leave no token for `s_barrier_wait`. Real traces do it both ways under the same
//! header, so each execution is decided from the wave's own records.

use std::mem;

use super::steps::{Step, Steps};
use crate::code::InstructionId;
use crate::isa::{Class, Role};
use crate::units::{Category, Cycle, WaveState};
use crate::wave::{Record, Segment, Track};

/// A trial that has fitted this many pairs has passed. The bound keeps stitching linear.
const LONGEST_TRIAL: usize = 4096;

/// A wait that ran before the record at `index` and left none of its own.
pub(super) struct Gap {
    pub index: usize,
    pub wait: InstructionId,
}

/// Whether `records`, from the current one on, fit the code after `wait` one to one.
pub(super) fn left_no_record(steps: &Steps, wait: Step, records: &[Record]) -> bool {
    if !records[0].is(Category::Immed) {
        return true;
    }
    let mut expected = wait.next;
    let mut telling_class = None;
    for record in records.iter().filter(|record| !record.is(Category::Context)).take(LONGEST_TRIAL)
    {
        let Some(step) = expected.map(|id| steps[id]).filter(|s| s.role != Role::BarrierWait)
        else {
            return true;
        };
        let needs_message = matches!(step.role, Role::BarrierSignal | Role::End);
        if (needs_message && !record.is(Category::Message))
            || !(step.fits(record) || step.substitutes(record))
        {
            return false;
        }
        // Runs of immediates or of VALU instructions fit at any shift, so they prove nothing.
        let telling = !record.is(Category::Immed) && step.class != Class::Valu;
        if step.class == Class::Transfer
            || (telling && *telling_class.get_or_insert(step.class) != step.class)
        {
            return true;
        }
        expected = step.after(record);
    }
    true
}

/// Makes up a record for each gap, from the end of the record before to the start of the next.
pub(super) fn insert_records(
    track: &mut Track,
    ids: &mut Vec<Option<InstructionId>>,
    gaps: &[Gap],
) {
    let count = track.records.len() + gaps.len();
    let old_records = mem::replace(&mut track.records, Vec::with_capacity(count));
    let old_ids = mem::replace(ids, Vec::with_capacity(count));
    let mut waits = Vec::with_capacity(gaps.len());
    let mut gaps = gaps.iter().peekable();
    for (index, (mut record, id)) in old_records.into_iter().zip(old_ids).enumerate() {
        while let Some(gap) = gaps.next_if(|gap| gap.index == index) {
            let start = track.records.last().map_or(track.begin, Record::end).min(record.time);
            if record.time == start && record.duration > 1 {
                record.time += 1;
                record.duration -= 1;
            }
            track.records.push(Record::new(Category::Immed, start, 0, record.time - start));
            ids.push(Some(gap.wait));
            waits.push((start, record.time));
        }
        track.records.push(record);
        ids.push(id);
    }
    split_timeline(track, &waits);
}

/// Marks each wait as such, where it lies within one segment. Parts of length 0 are kept.
fn split_timeline(track: &mut Track, waits: &[(Cycle, Cycle)]) {
    let mut rest = mem::take(&mut track.timeline).into_iter();
    let timeline = &mut track.timeline;
    let mut written = track.begin;
    for &(start, end) in waits {
        while (timeline.is_empty() || written <= start)
            && let Some(segment) = rest.next()
        {
            written += segment.cycles();
            timeline.push(segment);
        }
        if let Some(last) =
            timeline.pop_if(|last| written - last.cycles() <= start && written >= end)
        {
            timeline.extend([
                Segment::new(last.state(), start - (written - last.cycles())),
                Segment::new(WaveState::Wait, end - start),
                Segment::new(last.state(), written - end),
            ]);
        }
    }
    timeline.extend(rest);
}
