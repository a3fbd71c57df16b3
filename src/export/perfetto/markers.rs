//! The scopes and points that waves mark with `s_ttracedata`, on a track for each such wave.

use std::collections::HashMap;
use std::io;

use super::proto::{DebugAnnotation, TrackEvent};
use super::sequence::{Sequence, Track};
use super::tracks::{Node, Tracks};
use crate::analysis::marker_table::MarkerTable;
use crate::analysis::scopes::{Marked, Scope, Sender};
use crate::units::Cycle;
use crate::wave::Location;

#[derive(Clone, Copy)]
struct Slice {
    id: u32,
    depth: u16,
    is_point: bool,
    is_cut: bool,
    begin: Cycle,
    end: Cycle,
}

struct Pending {
    track: Track,
    /// What has ended within the outermost scope that is open, each after the scopes inside it.
    slices: Vec<Slice>,
}

pub(super) struct Markers<'a> {
    table: &'a MarkerTable,
    by_slot: HashMap<Location, Pending>,
    /// The numbers of traced waves, by their place and launch, to name their markers' tracks.
    pub wave_numbers: HashMap<(Location, Cycle), u64>,
}

impl<'a> Markers<'a> {
    pub fn new(table: &'a MarkerTable) -> Self {
        Self { table, by_slot: HashMap::new(), wave_numbers: HashMap::new() }
    }

    pub fn add(
        &mut self,
        sender: &Sender,
        marked: Marked<'_>,
        tracks: &mut Tracks<'_>,
        out: &mut Sequence,
    ) -> io::Result<()> {
        let (Marked::Scope(scope) | Marked::Point(scope)) = marked else {
            return self.declare_track(sender, tracks, out);
        };
        let Scope { id, parents, begin, end, is_cut, .. } = scope;
        let (depth, is_point) = (parents.len() as u16, matches!(marked, Marked::Point(_)));
        let pending = self.by_slot.entry(sender.location);
        let pending =
            pending.or_insert_with(|| Pending { track: out.new_id(), slices: Vec::new() });
        pending.slices.push(Slice { id, depth, is_point, is_cut, begin, end });
        if depth > 0 {
            return Ok(());
        }
        write(pending.track, &std::mem::take(&mut pending.slices), out, |slice| TrackEvent {
            name: self.table.label(sender.entry, slice.id),
            categories: "marker".into(),
            debug_annotations: Vec::from_iter(
                slice.is_cut.then(|| DebugAnnotation::number("cut", 1)),
            ),
            ..TrackEvent::default()
        })
    }

    /// This waits for the wave's end, which gives it its number.
    fn declare_track(
        &mut self,
        &Sender { location, launched, .. }: &Sender,
        tracks: &mut Tracks<'_>,
        out: &mut Sequence,
    ) -> io::Result<()> {
        let Some(Pending { track, .. }) = self.by_slot.remove(&location) else { return Ok(()) };
        let Location { cu, simd, slot, .. } = location;
        let name = match self.wave_numbers.remove(&(location, launched)) {
            Some(number) => format!("Wave {number} (slot {slot}) markers"),
            None => format!("Slot {slot} markers"),
        };
        let parent = tracks.get(Node::Simd { cu, simd }, out)?;
        out.describe(track, (parent, 2 * launched, name), None)
    }
}

/// Perfetto nests the events of one cycle by their order, so a scope must begin before its parts.
fn write(
    track: Track,
    slices: &[Slice],
    out: &mut Sequence,
    event: impl Fn(&Slice) -> TrackEvent,
) -> io::Result<()> {
    // Going backwards meets each slice before its parts. The flag is set for a beginning.
    let (mut edges, mut open) = (Vec::new(), Vec::new());
    for slice in slices.iter().rev() {
        let left = open.drain(open.len().min(slice.depth.into())..);
        edges.extend(left.rev().map(|slice| (slice, true)));
        edges.push((slice, false));
        open.push(slice);
    }
    edges.extend(open.into_iter().rev().map(|slice| (slice, true)));
    edges.into_iter().rev().try_for_each(|(slice, begins)| match (begins, slice.is_point) {
        (true, true) => out.instant(track, slice.begin, event(slice)),
        (true, false) => out.begin(track, slice.begin, event(slice)),
        (false, true) => Ok(()),
        (false, false) => out.end(track, slice.end),
    })
}
