//! gfx10 and gfx11 report a barrier when a wave enters it, and nothing when the wave leaves. AMD's
//! release 0.2 makes its record a message that lasts until the wave's next token.

use std::mem;

use crate::code::InstructionId;
use crate::units::{Category, Cycle, WaveState};
use crate::wave::{Record, Segment, Track};

pub(super) fn stretch(
    track: &mut Track,
    ids: &[Option<InstructionId>],
    barriers: &[InstructionId],
) {
    let (Some(&first), Some(&last)) = (barriers.first(), barriers.last()) else { return };
    let is_barrier = |id| (first..=last).contains(&id) && barriers.binary_search(&id).is_ok();
    let mut rest = mem::take(&mut track.timeline).into_iter();
    let (mut timeline, mut written) = (Vec::with_capacity(rest.len()), track.begin);

    for (index, _) in ids.iter().enumerate().filter(|(_, id)| id.is_some_and(is_barrier)) {
        let [barrier, next, ..] = &mut track.records[index..] else { break };
        let (entered, next_token) = (barrier.end(), next.issue_time());
        while written <= entered
            && let Some(segment) = rest.next()
        {
            written += segment.cycles();
            push(&mut timeline, segment);
        }
        // The timeline keeps the first WAVE_READY after the barrier, and a record only the last.
        let after = timeline.last().filter(|last| written - last.cycles() == entered);
        let release = match after.map(|segment| segment.state()) {
            Some(WaveState::Stall) => entered - 1,
            Some(WaveState::Exec) if written < next_token => written - 1,
            _ => next_token,
        };
        if after.is_some_and(|segment| segment.state() == WaveState::Exec) {
            turn_into_wait(&mut timeline, release + 1 - entered);
        }
        let cycles = (release - barrier.time).max(0);
        *barrier = Record::new(Category::Message, barrier.time, barrier.stall(), cycles);
        if next.is(Category::Immed) {
            let (start, end) = (barrier.end().min(next_token), next.end());
            *next = Record::new(Category::Immed, start, next_token - start, end - start);
        }
    }
    rest.for_each(|segment| push(&mut timeline, segment));
    track.timeline = timeline;
}

/// Gives the first `cycles` of the last segment to WAIT.
fn turn_into_wait(timeline: &mut Vec<Segment>, cycles: Cycle) {
    let Some(last) = timeline.pop() else { return };
    let cycles = cycles.clamp(0, last.cycles());
    push(timeline, Segment::new(WaveState::Wait, cycles));
    push(timeline, Segment::new(last.state(), last.cycles() - cycles));
}

/// Keeps neighbouring segments different, and none empty.
fn push(timeline: &mut Vec<Segment>, segment: Segment) {
    match timeline.last_mut() {
        Some(last) if last.state() == segment.state() => {
            *last = Segment::new(last.state(), last.cycles() + segment.cycles());
        }
        _ if segment.cycles() > 0 => timeline.push(segment),
        _ => {}
    }
}
