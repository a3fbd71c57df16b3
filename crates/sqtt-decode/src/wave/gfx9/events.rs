//! gfx9: the event records that tokens give. Their flags are those of AMD's release 0.2.

use crate::token::{Field, Kind, Token, gfx9_misc};
use crate::units::Cycle;
use crate::wave::markers::Marker;
use crate::wave::rdna::events::event;
use crate::wave::records::{Event, EventType};

/// The register to which a compute queue writes the ids of its events.
const COMPUTE_NOWHERE: u64 = 0x7f;
const PARTIAL_FLUSH: u64 = 7;
const STALL_BEGIN: u64 = 4;
const STALL_END: u64 = 5;
const PER_PIPE: u16 = 1;

pub fn of_token(time: Cycle, token: &Token) -> Option<Event> {
    let event_type = match (token.kind(), token.get(Field::Event)) {
        (Kind::Misc, gfx9_misc::PACKET_LOSS) => EventType::PacketLoss,
        (Kind::Misc, gfx9_misc::CONTEXT_SAVE) => EventType::ContextSave,
        (Kind::Misc, STALL_BEGIN) => EventType::TraceStallBegin,
        (Kind::Misc, STALL_END) => EventType::TraceStallEnd,
        _ => return partial_flush(time, token),
    };
    Some(event(time, event_type, token))
}

pub fn partial_flush(time: Cycle, token: &Token) -> Option<Event> {
    let is_flush = token.kind() == Kind::RegCs
        && (token.get(Field::Register), token.get(Field::Value))
            == (COMPUTE_NOWHERE, PARTIAL_FLUSH);
    is_flush.then(|| of_queue(time, EventType::ComputePartialFlush, token))
}

pub fn of_marker(time: Cycle, token: &Token, marker: Marker) -> Option<Event> {
    let (event_type, id) = match marker {
        Marker::Load(id) => (EventType::CodeObjectLoad, id),
        Marker::Unload(id) => (EventType::CodeObjectUnload, id),
        Marker::CounterInterval(_) => return None,
    };
    Some(Event { flags: PER_PIPE, payload: id & 0xffff_ffff, ..of_queue(time, event_type, token) })
}

fn of_queue(time: Cycle, event_type: EventType, token: &Token) -> Event {
    // Register tokens give the micro engine's low bit inverted.
    let (me, pipe) = (!token.byte(Field::Me) & 1, token.byte(Field::Pipe));
    Event { me, pipe, ..event(time, event_type, token) }
}
