//! One wave's track: a slice for its life, within that its instructions, and within the
//! instructions their stalls.
//!
//! The slices of a track must nest, but an instruction can outlast the issue of the next. One that
//! does not fit goes to a further track of the same name, which Perfetto draws as a further row.

use std::io;

use super::fields::Fields;
use super::names::Names;
use super::proto::{TYPE_SLICE_END, TrackEvent};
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
    own: Fields,
    /// What is left of the wave's life on its own track.
    free: (Cycle, Cycle),
    /// The further tracks, each with the end of its last slice.
    further: Vec<(Fields, Cycle)>,
}

impl Place {
    fn new_track(&self, out: &mut Sequence) -> io::Result<Track> {
        out.track(self.parent, self.rank, self.name.clone())
    }
}

fn on_track(track_uuid: Track) -> Fields {
    Fields::of(TrackEvent { track_uuid, ..TrackEvent::default() })
}

impl Lanes<'_> {
    #[inline]
    fn take(&mut self, begin: Cycle, end: Cycle, out: &mut Sequence) -> io::Result<Fields> {
        if self.free.0 <= begin && end <= self.free.1 {
            self.free.0 = end;
            return Ok(self.own);
        }
        if let Some(lane) = self.further.iter_mut().find(|lane| lane.1 <= begin) {
            lane.1 = end;
            return Ok(lane.0);
        }
        let track = on_track(self.place.new_track(out)?);
        if self.further.len() < SEARCHED_LANES {
            self.further.push((track, end));
        }
        Ok(track)
    }
}

/// One end of every flow, by rising position in the wave.
struct FlowEnds {
    positions: Vec<usize>,
    ids: Vec<u64>,
    passed: usize,
}

impl FlowEnds {
    /// The ids at the wave's next position.
    #[inline]
    fn at(&mut self, position: usize) -> &[u64] {
        let first = self.passed;
        self.passed += self.positions[first..].iter().take_while(|&&at| at == position).count();
        &self.ids[first..self.passed]
    }
}

/// The two ends of every flow from an operation to its wait.
fn flows(wave: &Wave, linker: &WaitLinker, out: &mut Sequence) -> [FlowEnds; 2] {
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
        list.sort_unstable();
        let (positions, ids) = list.into_iter().unzip();
        FlowEnds { positions, ids, passed: 0 }
    })
}

pub(super) fn write(
    wave: &Wave,
    (place, life): (&Place, TrackEvent),
    linker: &WaitLinker,
    names: &mut Names<'_>,
    out: &mut Sequence,
) -> io::Result<()> {
    let (own, span) = (place.new_track(out)?, (wave.begin(), wave.end().max(wave.begin())));
    let mut lanes = Lanes { place, own: on_track(own), free: span, further: Vec::new() };
    let [mut starts, mut ends] = flows(wave, linker, out);
    let ending = Fields::of(TrackEvent { r#type: TYPE_SLICE_END, ..TrackEvent::default() });
    let (stall, no_flows) = (Names::stall(), [&[][..]; 2]);
    out.begin(own, span.0, life)?;
    for (position, execution) in wave.executions().enumerate() {
        let (begin, end) = (execution.time, execution.time + execution.duration.max(0));
        let track = &lanes.take(begin, end, out)?;
        let (category, [name, source]) = names.slice(&execution, out)?;
        let flows = [starts.at(position), ends.at(position)];
        out.joined_event(begin, [category, name, track, source], flows)?;
        if execution.stall > 0 {
            out.joined_event(begin, [&stall, track], no_flows)?;
            out.joined_event(end.min(begin + execution.stall), [&ending, track], no_flows)?;
        }
        out.joined_event(end, [&ending, track], no_flows)?;
    }
    out.end(own, span.1)
}
