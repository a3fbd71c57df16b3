//! gfx9 records whose times depend on which instruction they turn out to be.

use crate::code::InstructionId;
use crate::units::Category;
use crate::wave::{Record, Track};

/// A barrier leaves a message on entry and an immediate on release. If that pair is at `index`,
/// the first becomes one record for both, and the second is left for [`remove_merged`].
pub(super) fn merge_barrier(records: &mut [Record], index: usize) -> bool {
    let is_barrier = starts_with_barrier(&records[index..]);
    if is_barrier {
        let entered = records[index].issue_time();
        let cycles = (records[index + 1].end() - entered).max(0);
        records[index] = Record::new(Category::Immed, entered, cycles, cycles);
    }
    is_barrier
}

pub(super) fn starts_with_barrier(records: &[Record]) -> bool {
    matches!(records, [entry, release, ..] if entry.is(Category::Message) && release.is(Category::Immed))
}

/// Without code, such a pair could also be `s_sendmsg` and a wait. A barrier is far likelier.
pub(super) fn merge_unmatched_barriers(
    records: &mut Vec<Record>,
    ids: &mut Vec<Option<InstructionId>>,
) {
    let merged: Vec<usize> = (1..records.len())
        .filter(|&index| ids[index - 1..=index] == [None; 2] && merge_barrier(records, index - 1))
        .collect();
    remove_merged(records, ids, &merged);
}

pub(super) fn remove_merged(
    records: &mut Vec<Record>,
    ids: &mut Vec<Option<InstructionId>>,
    merged: &[usize],
) {
    remove_indices(records, merged);
    remove_indices(ids, merged);
}

/// `indices` rise.
pub(super) fn remove_indices<T: Copy>(column: &mut Vec<T>, indices: &[usize]) {
    for (removed, &index) in indices.iter().enumerate() {
        let end = indices.get(removed + 1).map_or(column.len(), |&next| next);
        column.copy_within(index + 1..end, index - removed);
    }
    column.truncate(column.len() - indices.len());
}

/// `v_mfma_scale_*` is two operations that leave one record. The record grows by a turn on each
/// side where its neighbours leave room.
pub(super) fn widen_scaled_mfma(
    track: &mut Track,
    ids: &[Option<InstructionId>],
    is_scaled: &[bool],
) {
    let records = &mut track.records[..];
    for (index, id) in ids.iter().enumerate() {
        if !is_scaled[InstructionId::slot(*id)] {
            continue;
        }
        let (time, end) = (records[index].time, records[index].end());
        let earliest = index.checked_sub(1).map_or(track.begin, |previous| records[previous].end());
        let latest = records.get(index + 1).map_or(end, |next| next.time);
        let (before, after) = match time > earliest {
            true => (4, if end < latest { 4 } else { 0 }),
            false => (0, if end + 4 <= latest { 4 } else { 0 }),
        };
        records[index].time -= before;
        records[index].duration += before + after;
    }
}
