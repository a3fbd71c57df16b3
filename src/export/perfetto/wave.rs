//! One wave's track: a slice for its life, within that its instructions, and within the
//! instructions their stalls.
//!
//! The slices of a track must nest, but an instruction can outlast the issue of the next. One that
//! does not fit goes to a further track of the same name, which Perfetto draws as a further row.

use std::io;

use super::names::Names;
use super::proto::TrackEvent;
use super::sequence::{Sequence, Track};
use crate::analysis::wait_links::WaitLinker;
use crate::model::Wave;
use crate::units::Cycle;

/// Only so many further tracks are used again, so that a damaged trace cannot make the search slow.
const SEARCHED_LANES: usize = 64;

/// Where a wave's track goes: its parent, its rank there and its name.
pub(super) struct Place {
    pub parent: Track,
    pub rank: i64,
    pub name: String,
}

struct Lanes<'a> {
    place: &'a Place,
    own: Track,
    /// What is left of the wave's life on its own track.
    free: (Cycle, Cycle),
    /// The further tracks, each with the end of its last slice.
    further: Vec<(Track, Cycle)>,
}

impl Place {
    fn new_track(&self, out: &mut Sequence) -> io::Result<Track> {
        out.track(self.parent, self.rank, self.name.clone())
    }
}

impl Lanes<'_> {
    fn take(&mut self, begin: Cycle, end: Cycle, out: &mut Sequence) -> io::Result<Track> {
        if self.free.0 <= begin && end <= self.free.1 {
            self.free.0 = end;
            return Ok(self.own);
        }
        if let Some(lane) = self.further.iter_mut().find(|lane| lane.1 <= begin) {
            lane.1 = end;
            return Ok(lane.0);
        }
        let track = self.place.new_track(out)?;
        if self.further.len() < SEARCHED_LANES {
            self.further.push((track, end));
        }
        Ok(track)
    }
}

/// The two ends of every flow from an operation to its wait: a position in the wave, and the
/// flow's id. Each list is sorted so that the next to be reached is last.
fn flows(wave: &Wave, linker: &WaitLinker, out: &mut Sequence) -> [Vec<(usize, u64)>; 2] {
    let mut links = Vec::new();
    linker.for_each(wave, |link| links.extend(link.sources.iter().map(|&from| (from, link.wait))));
    links.sort_unstable();
    // A flat instruction raises two counters, and one wait may cover both.
    links.dedup();
    let ends = |(from, wait)| {
        let id = out.new_id();
        ((from, id), (wait, id))
    };
    let (starts, ends): (Vec<_>, Vec<_>) = links.into_iter().map(ends).unzip();
    [starts, ends].map(|mut list| {
        list.sort_unstable_by(|a, b| b.cmp(a));
        list
    })
}

fn flows_at(position: usize, list: &mut Vec<(usize, u64)>) -> Vec<u64> {
    std::iter::from_fn(|| Some(list.pop_if(|flow| flow.0 == position)?.1)).collect()
}

pub(super) fn write(
    wave: &Wave,
    (place, life): (&Place, TrackEvent),
    linker: &WaitLinker,
    names: &mut Names<'_>,
    out: &mut Sequence,
) -> io::Result<()> {
    let (own, span) = (place.new_track(out)?, (wave.begin(), wave.end().max(wave.begin())));
    let mut lanes = Lanes { place, own, free: span, further: Vec::new() };
    let [mut starts, mut ends] = flows(wave, linker, out);
    out.begin(own, span.0, life)?;
    for (position, execution) in wave.executions().enumerate() {
        let (begin, end) = (execution.time, execution.time + execution.duration.max(0));
        let track = lanes.take(begin, end, out)?;
        let mut slice = names.slice(&execution, out)?;
        slice.flow_ids = flows_at(position, &mut starts);
        slice.terminating_flow_ids = flows_at(position, &mut ends);
        out.begin(track, begin, slice)?;
        if execution.stall > 0 {
            out.begin(track, begin, Names::stall())?;
            out.end(track, end.min(begin + execution.stall))?;
        }
        out.end(track, end)?;
    }
    out.end(own, span.1)
}
