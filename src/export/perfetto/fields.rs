//! Parts of an event that are encoded once and copied many times.
//!
//! An instruction takes two or four packets, and encoding each afresh takes several times as long as
//! decoding the trace. A message is its fields end to end, so parts of it can be joined.

use prost::Message;
use prost::encoding::WireType;

use super::proto::TrackEvent;

/// Holds the longest [`Fields`]: an address, a type and a name.
pub(super) const PADDING: usize = 32;

/// Some numeric fields of a [`TrackEvent`]. Join them by rising tag, as a whole event has them.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    padded: [u8; PADDING],
    length: usize,
}

impl Fields {
    pub fn of(event: TrackEvent) -> Self {
        let mut padded = [0; PADDING];
        event.encode(&mut &mut padded[..]).expect("a few numbers fit");
        Self { padded, length: event.encoded_len() }
    }

    pub fn len(&self) -> usize {
        self.length
    }
}

/// Writes fields into bytes that have room for them, and for [`PADDING`] more.
///
/// Unlike prost's functions, these are inlined, so a constant takes one store.
pub(super) struct Cursor<'a> {
    pub bytes: &'a mut [u8],
    pub at: usize,
}

impl Cursor<'_> {
    #[inline(always)]
    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.put([number as u8 | 0x80], 1);
            number >>= 7;
        }
        self.put([number as u8], 1);
    }

    /// A copy of a fixed size needs no call. Only the first `length` bytes count.
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], length: usize) {
        self.bytes[self.at..self.at + N].copy_from_slice(&bytes);
        self.at += length;
    }

    /// A number, or the length of a message.
    #[inline(always)]
    pub fn field(&mut self, tag: u32, wire_type: WireType, value: u64) {
        self.varint(u64::from(tag << 3 | wire_type as u32));
        match wire_type {
            WireType::SixtyFourBit => self.put(value.to_le_bytes(), 8),
            _ => self.varint(value),
        }
    }

    #[inline(always)]
    pub fn fields(&mut self, fields: &Fields) {
        self.put(fields.padded, fields.length);
    }
}
