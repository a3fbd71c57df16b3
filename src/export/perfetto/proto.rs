//! The part of Perfetto's trace format that is written, under the names of `perfetto_trace.proto`.
//!
//! A repeated field that never has two values is declared optional, which encodes the same.

use prost::Message;

/// The field of `Trace` that holds its packets. A file is nothing but that field, repeated.
pub const TRACE_PACKET: u32 = 1;
/// The fields of [`TracePacket`] and [`TrackEvent`] that are also written without those types.
pub const TIMESTAMP: u32 = 8;
pub const SEQUENCE_ID: u32 = 10;
pub const TRACK_EVENT: u32 = 11;
/// `flow_ids` and `terminating_flow_ids`, which come last in an event.
pub const FLOWS: [u32; 2] = [47, 48];

pub const SEQ_INCREMENTAL_STATE_CLEARED: u32 = 1;
pub const BUILTIN_CLOCK_BOOTTIME: u32 = 6;
/// The first of the ids that name a clock of one sequence alone.
pub const SEQUENCE_CLOCK: u32 = 64;
pub const CHILD_ORDERING_EXPLICIT: u32 = 3;

pub const TYPE_SLICE_BEGIN: u32 = 1;
pub const TYPE_SLICE_END: u32 = 2;
pub const TYPE_INSTANT: u32 = 3;
pub const TYPE_COUNTER: u32 = 4;

#[derive(Message)]
pub struct TracePacket {
    #[prost(message, boxed, tag = 6)]
    pub clock_snapshot: Option<Box<ClockSnapshot>>,
    #[prost(uint64, optional, tag = 8)]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = 10)]
    pub trusted_packet_sequence_id: u32,
    #[prost(message, tag = 11)]
    pub track_event: Option<TrackEvent>,
    #[prost(message, boxed, tag = 12)]
    pub interned_data: Option<Box<InternedData>>,
    #[prost(uint32, tag = 13)]
    pub sequence_flags: u32,
    #[prost(message, tag = 59)]
    pub trace_packet_defaults: Option<TracePacketDefaults>,
    #[prost(message, boxed, tag = 60)]
    pub track_descriptor: Option<Box<TrackDescriptor>>,
}

#[derive(Message)]
pub struct TracePacketDefaults {
    #[prost(uint32, tag = 58)]
    pub timestamp_clock_id: u32,
}

#[derive(Message)]
pub struct ClockSnapshot {
    #[prost(message, repeated, tag = 1)]
    pub clocks: Vec<Clock>,
}

#[derive(Message)]
pub struct Clock {
    #[prost(uint32, tag = 1)]
    pub clock_id: u32,
    #[prost(uint64, required, tag = 2)]
    pub timestamp: u64,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = 1)]
    pub uuid: u64,
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(uint64, tag = 5)]
    pub parent_uuid: u64,
    #[prost(message, tag = 8)]
    pub counter: Option<CounterDescriptor>,
    #[prost(uint32, tag = 11)]
    pub child_ordering: u32,
    #[prost(int32, tag = 12)]
    pub sibling_order_rank: i32,
}

#[derive(Message)]
pub struct CounterDescriptor {
    #[prost(bool, tag = 5)]
    pub is_incremental: bool,
    /// Tracks with the same key are drawn to the same scale.
    #[prost(string, tag = 7)]
    pub y_axis_share_key: String,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(uint64, tag = 3)]
    pub category_iids: u64,
    #[prost(message, repeated, tag = 4)]
    pub debug_annotations: Vec<DebugAnnotation>,
    #[prost(uint32, tag = 9)]
    pub r#type: u32,
    #[prost(uint64, tag = 10)]
    pub name_iid: u64,
    #[prost(uint64, tag = 11)]
    pub track_uuid: u64,
    #[prost(string, tag = 22)]
    pub categories: String,
    #[prost(string, tag = 23)]
    pub name: String,
    #[prost(int64, optional, tag = 30)]
    pub counter_value: Option<i64>,
    #[prost(uint64, tag = 34)]
    pub source_location_iid: u64,
}

#[derive(Message)]
pub struct DebugAnnotation {
    #[prost(uint64, tag = 1)]
    pub name_iid: u64,
    #[prost(int64, optional, tag = 4)]
    pub int_value: Option<i64>,
    #[prost(string, optional, tag = 6)]
    pub string_value: Option<String>,
    #[prost(uint64, optional, tag = 7)]
    pub pointer_value: Option<u64>,
    #[prost(string, tag = 10)]
    pub name: String,
}

impl DebugAnnotation {
    pub fn number(name: &str, value: i64) -> Self {
        Self { name: name.into(), int_value: Some(value), ..Self::default() }
    }

    pub fn text(name: &str, value: impl Into<String>) -> Self {
        Self { name: name.into(), string_value: Some(value.into()), ..Self::default() }
    }
}

#[derive(Message)]
pub struct InternedData {
    #[prost(message, tag = 1)]
    pub event_categories: Option<InternedName>,
    #[prost(message, tag = 2)]
    pub event_names: Option<InternedName>,
    #[prost(message, tag = 3)]
    pub debug_annotation_names: Option<InternedName>,
    #[prost(message, tag = 4)]
    pub source_locations: Option<SourceLocation>,
}

/// `EventCategory`, `EventName` and `DebugAnnotationName` are alike.
#[derive(Message)]
pub struct InternedName {
    #[prost(uint64, tag = 1)]
    pub iid: u64,
    #[prost(string, tag = 2)]
    pub name: String,
}

#[derive(Message)]
pub struct SourceLocation {
    #[prost(uint64, tag = 1)]
    pub iid: u64,
    #[prost(string, tag = 2)]
    pub file_name: String,
    #[prost(string, tag = 3)]
    pub function_name: String,
    #[prost(uint32, tag = 4)]
    pub line_number: u32,
}
