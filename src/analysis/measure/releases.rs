//! The releases of a workgroup's barriers, and which wave each one waited for.

use std::ops::Range;

use super::by_workgroup::Group;
use super::timed_wave::TimedWave;
use sqtt_decode::critical_path::lateness;
use sqtt_decode::workgroups::{BarrierVisit, Member, Workgroup};

/// One wave at one release.
#[derive(Clone, Debug)]
pub(crate) struct Arrival<'g> {
    /// The wave's position in its workgroup.
    pub member: usize,
    pub wave: &'g TimedWave,
    pub visit: BarrierVisit,
    /// The wave's steps since its previous barrier.
    pub approach: Range<usize>,
}

/// The waves at a workgroup's barrier with this `number`, in the order of their arrival.
pub(crate) fn arrivals(group: &Group, number: usize) -> Vec<Arrival<'_>> {
    let mut arrivals = Vec::new();
    for (member, Member { barriers, data: wave, .. }) in group.members.iter().enumerate() {
        if let Some(&visit) = barriers.get(number).filter(|at| at.execution < wave.steps.len()) {
            let since = number.checked_sub(1).map_or(0, |before| barriers[before].execution + 1);
            arrivals.push(Arrival {
                member,
                wave,
                visit,
                approach: since.min(visit.execution)..visit.execution,
            });
        }
    }
    arrivals.sort_by_key(|one| lateness(one.visit.arrival, group.members[one.member].location));
    arrivals
}

/// For each of a workgroup's releases, the position of the member that arrived last.
pub(crate) fn last_arrivals<T>(
    group: &Workgroup<T>,
) -> impl Iterator<Item = (usize, BarrierVisit)> {
    (0..).map_while(|number: usize| {
        let members = group.members.iter().enumerate();
        let visits = members.filter_map(|(at, member)| Some((at, *member.barriers.get(number)?)));
        visits.max_by_key(|&(at, visit)| lateness(visit.arrival, group.members[at].location))
    })
}

/// The arrivals at each of a workgroup's releases. None is empty.
pub(crate) fn releases(group: &Group) -> impl Iterator<Item = Vec<Arrival<'_>>> {
    (0..).map(|number| arrivals(group, number)).take_while(|arrivals| !arrivals.is_empty())
}
