//! A run of packets with its own clock and its own interned names. Each engine writes one.

use std::io::{self, Write};
use std::path::Path;

use super::proto::*;
use crate::input::{Bytes, Spool};
use crate::units::Cycle;

/// A track's uuid.
pub(super) type Track = u64;

/// The parent of the tracks that have none.
pub(super) const TOP: Track = 0;

pub(super) struct Sequence {
    id: u32,
    /// The sequence's tracks and flows get the ids `id`, `id + stride` and so on, which keeps them
    /// short.
    stride: u64,
    next_id: u64,
    /// Goes in front of the events, so it can be added to until the end.
    declarations: Spool,
    events: Spool,
    scratch: Vec<u8>,
}

/// A [`Sequence`] that lacks only its place in time.
pub(super) struct Packets {
    id: u32,
    parts: [Bytes; 2],
}

fn put(packet: &TracePacket, scratch: &mut Vec<u8>, out: &mut impl Write) -> io::Result<()> {
    scratch.clear();
    prost::encoding::message::encode(TRACE_PACKET, packet, scratch);
    out.write_all(scratch)
}

/// A counter sample can be dated a little before the start of its trace.
fn timed(time: Cycle, event: TrackEvent) -> TracePacket {
    let timestamp = Some(time.max(0) as u64);
    TracePacket { timestamp, track_event: Some(event), ..TracePacket::default() }
}

fn counted(track: Track, value: i64) -> TrackEvent {
    let counter_value = Some(value);
    TrackEvent { r#type: TYPE_COUNTER, track_uuid: track, counter_value, ..TrackEvent::default() }
}

impl Sequence {
    /// The sequence at `index` among `count`. Its temporary files take their space from `folder`.
    pub fn new(index: usize, count: usize, folder: &Path) -> Self {
        Self {
            id: index as u32 + 1,
            stride: count as u64,
            next_id: index as u64 + 1,
            declarations: Spool::in_folder(folder),
            events: Spool::in_folder(folder),
            scratch: Vec::new(),
        }
    }

    /// An id for a track or a flow that no other in the file has.
    pub fn new_id(&mut self) -> u64 {
        self.next_id += self.stride;
        self.next_id - self.stride
    }

    fn declare(&mut self, mut packet: TracePacket) -> io::Result<()> {
        packet.trusted_packet_sequence_id = self.id;
        put(&packet, &mut self.scratch, &mut self.declarations)
    }

    pub fn intern(&mut self, data: InternedData) -> io::Result<()> {
        self.declare(TracePacket { interned_data: Some(data.into()), ..TracePacket::default() })
    }

    /// A track for slices or for other tracks. Siblings are shown by rising `rank`.
    pub fn track(&mut self, parent: Track, rank: i64, name: String) -> io::Result<Track> {
        let track = self.new_id();
        self.describe(track, (parent, rank, name), None).map(|()| track)
    }

    /// Declares the track that has a [`Self::new_id`], even if it has events already.
    pub fn describe(
        &mut self,
        uuid: Track,
        (parent_uuid, rank, name): (Track, i64, String),
        counter: Option<CounterDescriptor>,
    ) -> io::Result<()> {
        let descriptor = TrackDescriptor {
            uuid,
            name,
            parent_uuid,
            counter,
            child_ordering: CHILD_ORDERING_EXPLICIT,
            sibling_order_rank: rank.try_into().unwrap_or(i32::MAX),
        };
        let track_descriptor = Some(descriptor.into());
        self.declare(TracePacket { track_descriptor, ..TracePacket::default() })
    }

    fn event(&mut self, time: Cycle, event: TrackEvent) -> io::Result<()> {
        let mut packet = timed(time, event);
        packet.trusted_packet_sequence_id = self.id;
        put(&packet, &mut self.scratch, &mut self.events)
    }

    /// Events of one time take effect in the order of these calls.
    pub fn begin(&mut self, track: Track, time: Cycle, slice: TrackEvent) -> io::Result<()> {
        self.event(time, TrackEvent { r#type: TYPE_SLICE_BEGIN, track_uuid: track, ..slice })
    }

    /// Ends the track's innermost slice.
    pub fn end(&mut self, track: Track, time: Cycle) -> io::Result<()> {
        let end = TrackEvent { r#type: TYPE_SLICE_END, track_uuid: track, ..TrackEvent::default() };
        self.event(time, end)
    }

    pub fn instant(&mut self, track: Track, time: Cycle, event: TrackEvent) -> io::Result<()> {
        self.event(time, TrackEvent { r#type: TYPE_INSTANT, track_uuid: track, ..event })
    }

    pub fn count(&mut self, track: Track, time: Cycle, value: i64) -> io::Result<()> {
        self.event(time, counted(track, value))
    }

    /// Counts at time 0, in front of every event so far.
    pub fn count_from_start(&mut self, track: Track, value: i64) -> io::Result<()> {
        self.declare(timed(0, counted(track, value)))
    }

    pub fn finish(self) -> io::Result<Packets> {
        Ok(Packets { id: self.id, parts: [self.declarations.finish()?, self.events.finish()?] })
    }
}

impl Packets {
    /// Writes the packets with their time 0 at `origin`.
    pub fn write(&self, origin: Cycle, out: &mut impl Write) -> io::Result<()> {
        let clocks = vec![
            Clock { clock_id: BUILTIN_CLOCK_BOOTTIME, timestamp: origin as u64 },
            Clock { clock_id: SEQUENCE_CLOCK, timestamp: 0 },
        ];
        let opening = TracePacket {
            trusted_packet_sequence_id: self.id,
            sequence_flags: SEQ_INCREMENTAL_STATE_CLEARED,
            clock_snapshot: Some(ClockSnapshot { clocks }.into()),
            trace_packet_defaults: Some(TracePacketDefaults { timestamp_clock_id: SEQUENCE_CLOCK }),
            ..TracePacket::default()
        };
        put(&opening, &mut Vec::new(), out)?;
        self.parts.iter().try_for_each(|part| out.write_all(part))
    }
}
