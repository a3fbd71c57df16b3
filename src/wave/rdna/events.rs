//! RDNA: the event and launch records that tokens give.

use crate::target::Family;
use crate::token::{Field, Token};
use crate::units::Cycle;
use crate::wave::records::{Event, EventType, Launch};
use crate::wave::registers::Registers;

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

pub(super) fn event(time: Cycle, event_type: EventType, token: &Token) -> Event {
    Event { time, event_type, me: 0, pipe: 0, flags: 0, payload: 0, offset: token.offset() }
}

/// The events of a MISC token, or a TIMESTAMP's packet loss.
pub(super) fn flagged(time: Cycle, token: &Token) -> impl Iterator<Item = Event> {
    MISC_FLAGS.iter().filter(|flag| token.is(flag.0)).map(move |flag| event(time, flag.1, token))
}

pub(super) fn pipe_event(time: Cycle, token: &Token) -> Option<Event> {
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

/// `version` is the HEADER token's.
pub(super) fn launch(
    family: Family,
    version: u8,
    registers: &Registers<'_>,
    time: Cycle,
    token: &Token,
) -> Launch {
    let compute = &registers.compute;
    let (rsrc1, rsrc2) = (compute[0x12], compute[0x13]);
    let scale = if family == Family::Gfx1250 { 2 } else { 1 };
    let lds_granule = if version == 1 { 1280 } else { 512 * scale };
    Launch {
        time,
        me: token.byte(Field::Me),
        pipe: token.byte(Field::Pipe),
        entry: registers.entry(token),
        flags: (rsrc1 >> 10 & 3) | (rsrc1 >> 14 & 1) << 2 | (rsrc2 & 1) << 3,
        user_sgprs: (rsrc2 >> 1 & 0x1f) as u16,
        vgprs: 8 * scale * ((rsrc1 & 0x3f) + 1),
        sgprs: if version == 1 { 16 * ((rsrc1 >> 7 & 7) + 1) } else { 128 },
        lds_bytes: lds_granule * (rsrc2 >> 15 & 0x1ff),
        workgroup_size: [compute[7], compute[8], compute[9]],
        offset: token.offset(),
    }
}
