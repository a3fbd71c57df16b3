//! Parts of an event that are encoded once and copied many times.
//!
//! An instruction takes two or four packets, and encoding each afresh takes several times as long as
//! decoding the trace. A message is its fields end to end, so parts of it can be joined.

use prost::Message;

use super::proto::TrackEvent;

/// Some numeric fields of a [`TrackEvent`]. Join them by rising tag, as a whole event has them.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    /// Holds the longest that is needed: an address, a type and a name.
    padded: [u8; 32],
    length: usize,
}

impl Fields {
    pub fn of(event: TrackEvent) -> Self {
        let mut padded = [0; 32];
        event.encode(&mut &mut padded[..]).expect("a few numbers fit");
        Self { padded, length: event.encoded_len() }
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// A copy of a fixed size needs no call.
    #[inline]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.length;
        out.extend_from_slice(&self.padded);
        out.truncate(end);
    }
}
