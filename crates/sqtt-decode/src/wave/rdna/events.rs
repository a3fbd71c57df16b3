//! RDNA: the event records that tokens give.

use crate::token::{Field, Token};
use crate::units::Cycle;
use crate::wave::records::{Event, EventType};

const MISC_FLAGS: [(Field, EventType); 8] = [
    (Field::Loss, EventType::PacketLoss),
    (Field::Save, EventType::ContextSave),
    (Field::StallBegin, EventType::TraceStallBegin),
    (Field::StallEnd, EventType::TraceStallEnd),
    (Field::DidtBegin, EventType::DidtStallBegin),
    (Field::DidtEnd, EventType::DidtStallEnd),
    (Field::Rinse, EventType::GcRinse),
    (Field::Spm, EventType::SpmSample),
];

pub fn event(time: Cycle, event_type: EventType, token: &Token) -> Event {
    Event { time, event_type, me: 0, pipe: 0, flags: 0, payload: 0, offset: token.offset() }
}

pub(super) fn has_flag(misc: &Token) -> bool {
    MISC_FLAGS.iter().any(|flag| misc.is(flag.0))
}

/// The events of a MISC token, or a TIMESTAMP's packet loss.
pub(super) fn flagged(time: Cycle, token: &Token) -> impl Iterator<Item = Event> {
    MISC_FLAGS.iter().filter(|flag| token.is(flag.0)).map(move |flag| event(time, flag.1, token))
}

pub fn pipe_event(time: Cycle, token: &Token) -> Option<Event> {
    let event_type = match token.get(Field::Event) {
        0x07 => EventType::ComputePartialFlush,
        0x28 => EventType::BottomOfPipeTimestamp,
        0x04 | 0x06 | 0x14 | 0x16 => EventType::CacheFlush,
        0x36 => EventType::TraceFlush,
        _ => return None,
    };
    Some(Event {
        me: token.byte(Field::Me) & 1,
        pipe: token.byte(Field::Pipe),
        flags: 1 | u16::from(token.is(Field::BottomOfPipe)) << 1,
        ..event(time, event_type, token)
    })
}
