//! The critical path of a workgroup.
//!
//! The walk goes back from the workgroup's end. It stays in a wave until that wave waited at a
//! barrier, and then moves to the wave that arrived last. Time on this path delays the workgroup,
//! and time off it does not.

use std::cmp::Reverse;
use std::ops::Range;

use crate::units::Cycle;
use crate::wave::Location;
use crate::workgroups::Member;

/// Orders the waves at a barrier. Of waves that arrive in the same cycle, the one in the lowest
/// SIMD and slot counts as last.
#[inline]
pub fn lateness(arrival: Cycle, location: Location) -> (Cycle, Reverse<Location>) {
    (arrival, Reverse(location))
}

/// The legs of the path, last first: each a position in `members` and a stretch of time. They
/// cover the workgroup's time without a gap.
///
/// `lifetime` gives the part of a member's time that counts. `takeover` gives when a member's
/// barrier with this number took over its time, or `None` if that is beyond the part.
pub fn critical_path<T>(
    members: &[Member<T>],
    lifetime: impl Fn(usize) -> Range<Cycle>,
    takeover: impl Fn(usize, usize) -> Option<Cycle>,
) -> Vec<(usize, Range<Cycle>)> {
    let all = || 0..members.len();
    let Some(mut member) = all().max_by_key(|&member| lifetime(member).end) else {
        return Vec::new();
    };
    let (mut legs, mut until) = (Vec::new(), lifetime(member).end);
    for number in (0..members[member].barriers.len()).rev() {
        let visit = |member: usize| {
            let arrival = members[member].barriers.get(number)?.arrival;
            Some((member, arrival, takeover(member, number)?))
        };
        let Some((_, arrival, waits_from)) = visit(member) else { continue };
        let last = all().filter_map(visit).max_by_key(|v| lateness(v.1, members[v.0].location));
        // From gfx12 a wave signals early, and may find the barrier open when it comes to wait.
        if let Some((last, opens, _)) = last
            && waits_from.max(arrival) < opens
            && opens <= until
        {
            legs.push((member, opens..until));
            (member, until) = (last, opens);
        }
    }
    let begin = all().map(|member| lifetime(member).start).min().unwrap_or(until);
    legs.push((member, begin..until));
    legs
}
