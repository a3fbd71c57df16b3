//! Cutting a piece out of a chunk as a trace of its own: the header, made-up tokens that restore
//! what earlier tokens had set up, and then the piece's own tokens.

use std::ops::Range;

use super::address_map::Load;
use super::gfx9::phase_setting;
use super::quick_scan::{HEADER_BYTES, QuickScan};
use super::registers::USERDATA_2;
use crate::target::Family;
use crate::token::{Clock, ClockReading, Encoder, Field, Kind, Token, gfx9_misc};
use crate::units::Cycle;

/// The byte of gfx9's header whose lowest bit says that the stream may start anywhere.
const DOUBLE_BUFFERING_BYTE: usize = 4;
/// gfx9's TIMESTAMP comes at most this many tokens after its reset; most often it is the third.
const TIMESTAMP_DELAY: usize = 64;
const TIMESTAMP_BYTES: usize = 8;
const LONGEST_TOKEN_BYTES: usize = 9;
/// RDNA pads to the end of such a line, and padding that ends elsewhere is taken for damage.
const LINE_BYTES: usize = 32;

impl QuickScan {
    /// The tokens of the next chunk that start within `range`, as a trace of its own. Waves that
    /// are in flight at its start are not restored. `None` if damage comes before the range.
    pub fn standalone(&self, chunk: &[u8], range: Range<usize>) -> Option<Vec<u8>> {
        let begin = range.start.max(if self.is_first { HEADER_BYTES } else { 0 });
        let mut state = self.clone();
        let (clock, scanned) = state.read_up_to(self.clock_at_start(chunk), begin);
        if scanned.is_damaged {
            return None;
        }
        let phase = state.phase.take();
        let at_cut = state.clone();
        let (clock_at_end, _) = state.read_up_to(clock.clone(), range.end);
        if self.is_first {
            // Objects that were loaded before the trace began can be announced after its first waves.
            state.read_up_to(clock_at_end.clone(), usize::MAX);
        }
        let announced = &at_cut.registers.markers.from_start;
        let loads = state.registers.markers.from_start.loads();
        let late_loads = Vec::from_iter(loads.filter(|load| announced.start_of(load.id).is_none()));

        // In nibbles, since a token can start in the middle of a byte.
        let limit = 2 * chunk.len().min(range.end.max(begin) + LONGEST_TOKEN_BYTES);
        let [first, end] = [&clock, &clock_at_end]
            .map(|clock| clock.reader.clone().next().map_or(limit, |token| token.position));
        let end = end.max(first);
        let mut piece = chunk[first / 2..end.div_ceil(2)].to_vec();
        if let Some(byte) = piece.first_mut().filter(|_| first % 2 == 1) {
            *byte &= 0xf0;
        }
        if let Some(byte) = piece.last_mut().filter(|_| end % 2 == 1) {
            *byte &= 0x0f;
        }

        let opening =
            tokens(self.header.family, |e| at_cut.restore(e, clock.reading(), &late_loads));
        let mut trace = [&self.header_bytes[..], &opening].concat();
        let mut copied = 0;
        if let Some(phase) = phase {
            trace[DOUBLE_BUFFERING_BYTE] |= 1;
            keep_timestamps_with_resets(&mut piece, chunk, clock.clone(), clock_at_end);
            for (offset, phase) in phase.corrections(clock, end / 2) {
                trace.extend(&piece[copied..offset - first / 2]);
                copied = offset - first / 2;
                trace.extend(tokens(Family::Gfx9, |e| e.push("REG", &phase_setting(phase))));
            }
        } else {
            let padding = (first / 2).wrapping_sub(trace.len()) % LINE_BYTES;
            trace.resize(trace.len() + padding, 0);
        }
        trace.extend(&piece[copied..]);
        Some(trace)
    }

    /// Writes tokens that bring a decoder to this state.
    fn restore(&self, encoder: &mut Encoder, clock: ClockReading, late_loads: &[Load]) {
        use Field::*;
        let family = self.header.family;
        let (compute_token, compute_flag, other_flags): (_, &[_], &[_]) = match family {
            Family::Gfx9 => ("REG_CS", &[], &[(Write, 1), (Type, 3)]),
            _ => ("REG", &[(Compute, 1)], &[]),
        };
        if family == Family::Gfx9 {
            restore_gfx9_clock(encoder, clock);
        }
        let markers = &self.registers.markers;
        for (queue, value) in markers.restoring_writes(late_loads, self.counter_interval) {
            // gfx9's register tokens give the micro engine's low bit inverted.
            let (me, pipe) =
                ((queue as u64 >> 2) ^ u64::from(family == Family::Gfx9), queue as u64 & 3);
            let fields = [(Me, me), (Pipe, pipe), (Register, USERDATA_2), (Value, value.into())];
            encoder.push("REG", &[&fields[..], other_flags].concat());
        }
        for (key, &value) in &self.compute_writes {
            let [me, pipe, register] = key.map(u64::from);
            let fields = [(Me, me), (Pipe, pipe), (Register, register), (Value, value.into())];
            encoder.push(compute_token, &[&fields[..], compute_flag].concat());
        }
        // A VALU instruction in an empty slot only moves that slot to the front of the list.
        const PLAIN_VALU: u64 = 10;
        for &slot in self.recent_slots.iter().rev().flatten() {
            encoder.push("INST", &[(Slot, slot.into()), (Opcode, PLAIN_VALU)]);
        }
    }
}

/// The bytes of the tokens that `write` pushes, without those that an encoder opens a trace with.
fn tokens(family: Family, write: impl FnOnce(&mut Encoder)) -> Vec<u8> {
    let mut encoder = Encoder::new(family, 0);
    let opening = encoder.clone().finish().len();
    write(&mut encoder);
    encoder.finish().split_off(opening)
}

/// Gives the piece's clock an origin, so that the piece's first reset corrects it by as much as it
/// corrects the whole trace's clock.
fn restore_gfx9_clock(encoder: &mut Encoder, ClockReading { now, origin }: ClockReading) {
    const STEP: Cycle = 4;
    // A correction can go backwards, but not to before the origin, so the clock gets a head start.
    let steps = (now / STEP).clamp(0, 255);
    // A first TIMESTAMP puts the origin one step after itself.
    let absolute = origin + now - (steps + 1) * STEP;
    if origin != 0 && (0..1 << 48).contains(&absolute) {
        encoder.push("MISC", &[(Field::Event, gfx9_misc::TIME_RESET)]);
        encoder.push("TIMESTAMP", &[(Field::Value, absolute as u64)]);
        encoder.push("MISC", &[(Field::Delta, steps as u64)]);
    }
}

/// Either end of a gfx9 piece can fall between a reset and the TIMESTAMP that gives its time.
fn keep_timestamps_with_resets(
    piece: &mut Vec<u8>,
    chunk: &[u8],
    begin: Clock<'_>,
    end: Clock<'_>,
) {
    let awaited_timestamp = |clock: Clock<'_>| {
        let is_timestamp = |token: &Token| token.kind() == Kind::Timestamp;
        let mut tokens = clock.reader.take(TIMESTAMP_DELAY);
        let found = tokens.find(|token| is_timestamp(token) || token.is_reset());
        found.filter(is_timestamp).map(|token| token.offset())
    };
    // Without its reset, a TIMESTAMP would take a time step.
    const STEP_BIT: u8 = 1 << 4;
    let start = begin.reader.offset();
    if let Some(byte) = awaited_timestamp(begin).and_then(|offset| piece.get_mut(offset - start)) {
        *byte &= !STEP_BIT;
    }
    if let Some(offset) = awaited_timestamp(end) {
        piece.extend(&chunk[offset..offset + TIMESTAMP_BYTES]);
    }
}
