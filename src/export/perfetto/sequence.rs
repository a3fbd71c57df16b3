//! A run of packets with its own clock and its own interned names. Each engine writes one.

use std::io::{self, Write};
use std::path::Path;

use prost::encoding::{WireType, encoded_len_varint, fixed64, key_len};

use super::fields::{Cursor, Fields, PADDING};
use super::proto::*;
use crate::input::{Bytes, Spool};
use crate::units::Cycle;

/// A track's uuid.
pub(super) type Track = u64;

/// The parent of the tracks that have none.
pub(super) const TOP: Track = 0;

/// Events move to their spool in pieces of up to this size.
const PENDING_BYTES: usize = 256 << 10;

pub(super) struct Sequence {
    id: u32,
    /// The sequence's tracks and flows get the ids `id`, `id + stride` and so on, which keeps them
    /// short.
    stride: u64,
    next_id: u64,
    /// Goes in front of the events, so it can be added to until the end.
    declarations: Spool,
    events: Spool,
    /// Begins with the latest events, which have `filled` bytes.
    pending: Vec<u8>,
    filled: usize,
}

/// A [`Sequence`] that lacks only its place in time.
pub(super) struct Packets {
    id: u32,
    parts: [Bytes; 2],
}

fn put(packet: &TracePacket, out: &mut impl Write) -> io::Result<()> {
    let mut bytes = Vec::with_capacity(64);
    prost::encoding::message::encode(TRACE_PACKET, packet, &mut bytes);
    out.write_all(&bytes)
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
            pending: Vec::new(),
            filled: 0,
        }
    }

    /// An id for a track or a flow that no other in the file has.
    pub fn new_id(&mut self) -> u64 {
        self.next_id += self.stride;
        self.next_id - self.stride
    }

    fn declare(&mut self, mut packet: TracePacket) -> io::Result<()> {
        packet.trusted_packet_sequence_id = self.id;
        put(&packet, &mut self.declarations)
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
        let length = prost::encoding::message::encoded_len(TRACE_PACKET, &packet);
        prost::encoding::message::encode(TRACE_PACKET, &packet, &mut self.room_for(length)?);
        Ok(())
    }

    /// The event that has these `parts`, and then the ids of the flows that begin and end in it.
    #[inline(always)]
    pub fn joined_event<const N: usize>(
        &mut self,
        time: Cycle,
        parts: [&Fields; N],
        flows: [&[u64]; 2],
    ) -> io::Result<()> {
        let (time, id) = (time.max(0) as u64, u64::from(self.id));
        let of_flows = |end: usize| fixed64::encoded_len_repeated(FLOWS[end], flows[end]);
        let event = parts.iter().map(|part| part.len()).sum::<usize>() + of_flows(0) + of_flows(1);
        let size = |tag, value| key_len(tag) + encoded_len_varint(value);
        let head = size(TIMESTAMP, time) + size(SEQUENCE_ID, id) + size(TRACK_EVENT, event as u64);
        let packet = head + event;
        let bytes = self.room_for(size(TRACE_PACKET, packet as u64) + packet)?;
        let mut out = Cursor { bytes, at: 0 };
        out.field(TRACE_PACKET, WireType::LengthDelimited, packet as u64);
        out.field(TIMESTAMP, WireType::Varint, time);
        out.field(SEQUENCE_ID, WireType::Varint, id);
        out.field(TRACK_EVENT, WireType::LengthDelimited, event as u64);
        for part in parts {
            out.fields(part);
        }
        for &flow in flows[0] {
            out.field(FLOWS[0], WireType::SixtyFourBit, flow);
        }
        for &flow in flows[1] {
            out.field(FLOWS[1], WireType::SixtyFourBit, flow);
        }
        Ok(())
    }

    /// The next `length` bytes of the events, and at least [`PADDING`] more that do not count.
    #[inline(always)]
    fn room_for(&mut self, length: usize) -> io::Result<&mut [u8]> {
        if self.filled + length + PADDING > self.pending.len() {
            self.spill()?;
            self.pending
                .resize((2 * self.pending.len()).min(PENDING_BYTES).max(length + PADDING), 0);
        }
        self.filled += length;
        Ok(&mut self.pending[self.filled - length..])
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        self.events.write_all(&self.pending[..std::mem::take(&mut self.filled)])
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

    pub fn finish(mut self) -> io::Result<Packets> {
        self.spill()?;
        Ok(Packets { id: self.id, parts: [self.declarations.finish()?, self.events.finish()?] })
    }
}

impl Packets {
    /// Brings its pages into memory, which [`Self::write`] would otherwise wait for.
    pub fn load(&self) {
        let pages = self.parts.iter().flat_map(|part| part.iter().step_by(4096));
        std::hint::black_box(pages.fold(0_u8, |all, byte| all ^ byte));
    }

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
        put(&opening, out)?;
        self.parts.iter().try_for_each(|part| out.write_all(part))
    }
}
