//! gfx10 and gfx11 report a barrier when a wave enters it, and nothing when the wave leaves. AMD's
//! release 0.2 makes its record a message that lasts until the wave's next token.

use super::retime::remove_indices;
use crate::code::InstructionId;
use crate::units::{Category, WaveState};
use crate::wave::{Record, Segment, Track};

/// `is_barrier` is indexed by [`InstructionId::slot`].
pub(super) fn stretch(track: &mut Track, ids: &[Option<InstructionId>], is_barrier: &[bool]) {
    let Track { records, timeline, begin, .. } = track;
    // The first segment that has not been passed, and when it starts.
    let (mut segment, mut start) = (0, *begin);
    let mut emptied = Vec::new();

    for (index, _) in ids.iter().enumerate().filter(|&(_, &id)| is_barrier[InstructionId::slot(id)])
    {
        let [barrier, next, ..] = &mut records[index..] else { break };
        let (entered, next_token) = (barrier.end(), next.issue_time());
        while start < entered && segment < timeline.len() {
            start += timeline[segment].cycles();
            segment += 1;
        }
        let mut release = next_token;
        // The timeline keeps the first WAVE_READY after the barrier, and a record only the last.
        if let [wait, after, rest @ ..] = &mut timeline[segment.saturating_sub(1)..]
            && (start, wait.state()) == (entered, WaveState::Wait)
        {
            let ready = entered + if after.state() == WaveState::Exec { after.cycles() } else { 0 };
            if after.state() != WaveState::Wait && ready < next_token {
                release = ready - 1;
            }
            let waited = ready.min(release + 1) - entered;
            if waited > 0 {
                start += waited;
                *wait = Segment::new(WaveState::Wait, wait.cycles() + waited);
                *after = Segment::new(WaveState::Exec, after.cycles() - waited);
            }
            if after.cycles() == 0 {
                emptied.push(segment);
                segment += 1;
                // An immediate's wait joins the barrier's.
                if let [joined, ..] = rest
                    && joined.state() == WaveState::Wait
                {
                    *joined = Segment::new(WaveState::Wait, wait.cycles() + joined.cycles());
                    start -= wait.cycles();
                    emptied.insert(emptied.len() - 1, segment - 2);
                }
            }
        }
        let cycles = (release - barrier.time).max(0);
        *barrier = Record::new(Category::Message, barrier.time, barrier.stall(), cycles);
        if next.is(Category::Immed) {
            let (time, end) = (barrier.end().min(next_token), next.end());
            *next = Record::new(Category::Immed, time, next_token - time, end - time);
        }
    }
    remove_indices(timeline, &emptied);
}
