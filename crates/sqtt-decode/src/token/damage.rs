//! Finding where a stream stops being a trace, before waves are made of what follows.
//!
//! Almost any bytes parse as tokens, so one odd token proves little. Garbage gives itself away by
//! a cluster of tokens that hardware never writes. A large stream is only sampled for such tokens,
//! and is walked in full once a sample is suspect.

use std::collections::HashSet;
use std::ops::Range;

use super::{Buffer, Field, Kind, Token};
use crate::diagnostic::{Code, Diagnostic, Setting, counted};
use crate::target::Family;
use crate::threads::Threads;

/// A run of this many 0x00 or 0xff bytes is no trace. The longest in a real one is 35.
const FILL_BYTES: usize = 256;
/// Odd tokens belong to one cluster if they are this near. Random bytes have one in about 25.
/// Garbage is also taken to begin this far before its first odd token.
const GAP_BYTES: usize = 256;
/// Fewer odd tokens than this are a flipped bit, after which framing recovers.
const CLUSTER_TOKENS: u64 = 12;
/// At the end of a stream there is nothing to recover, so fewer do.
const LAST_CLUSTER_TOKENS: u64 = 3;

const SAMPLE_BYTES: usize = 128;
const SAMPLE_EVERY_BYTES: usize = 16 << 10;
/// Shorter streams are walked in full.
const SAMPLED_FROM_BYTES: usize = 256 << 10;
/// What one thread checks at a time.
const PIECE_BYTES: usize = 64 * SAMPLE_EVERY_BYTES;
const HEADER_BYTES: usize = 8;

/// Where a stream goes bad.
pub struct Damage {
    /// What to decode. It is 0 if no wave comes before the damage.
    pub sound_bytes: usize,
    /// What is wrong, and where.
    pub diagnostic: Diagnostic,
}

/// Finds zeros or garbage. A long stream is checked in pieces, so that `threads` also share the
/// page faults of its mapping.
pub fn find_damage(buffer: &Buffer<'_>, threads: Threads) -> Option<Damage> {
    let length = buffer.bytes.len();
    let is_suspect = |piece: usize| {
        let piece = piece * PIECE_BYTES..length.min((piece + 1) * PIECE_BYTES);
        let with_overlap = piece.start..length.min(piece.end + HEADER_BYTES + FILL_BYTES);
        first_fill(&buffer.bytes[with_overlap]).is_some() || has_odd_sample(buffer, piece)
    };
    let pieces = length.div_ceil(PIECE_BYTES);
    let find_suspect = || threads.find_first(0..pieces, &|piece| is_suspect(piece).then_some(()));
    (pieces < 2 || find_suspect().is_some()).then(|| locate_damage(buffer))?
}

fn locate_damage(buffer: &Buffer<'_>) -> Option<Damage> {
    let fill = first_fill(buffer.bytes);
    let unfilled = Buffer { bytes: &buffer.bytes[..fill.unwrap_or(buffer.bytes.len())], ..*buffer };
    let (code, start, finding) = match (first_garbage(&unfilled), fill) {
        (Some(odd), _) => {
            let finding = "turns into bytes that no GPU writes".into();
            (Code::Garbage, odd.saturating_sub(GAP_BYTES)..odd, finding)
        }
        (None, Some(fill)) => {
            (Code::ZeroFilled, fill..fill, format!("is filled with {:#04x}", buffer.bytes[fill]))
        }
        (None, None) => return None,
    };
    let sound_bytes = sound_front(buffer, start.start, start.end);
    let lost = counted((buffer.bytes.len() - sound_bytes) as u64, "byte");
    let (kept, change) = match sound_bytes {
        0 => (
            format!("before any wave, so its {lost} are left out"),
            format!(" with {}", Setting::OtherEngines),
        ),
        _ => (
            format!("here; it is decoded up to there, and its last {lost} are left out"),
            String::new(),
        ),
    };
    let message =
        format!("the trace {finding} {kept}. Copy the file again, or capture again{change}");
    let offset = if sound_bytes == 0 { start.end } else { sound_bytes };
    Some(Damage { sound_bytes, diagnostic: Diagnostic::new(code, message).at(offset) })
}

/// Finds a second trace behind the first. RDNA's clock counts on from the first trace, so only
/// the header shows the seam. On gfx9 the clock itself runs backwards there.
pub fn find_restart(buffer: &Buffer<'_>, threads: Threads) -> Option<Diagnostic> {
    const LINE_BYTES: usize = 32;
    let header = buffer.bytes.first_chunk::<HEADER_BYTES>();
    let header = header.filter(|_| buffer.header.family != Family::Gfx9)?;
    let (lines, _) = buffer.bytes.get(LINE_BYTES..)?.as_chunks::<LINE_BYTES>();
    let has_header = |line: &[u8; LINE_BYTES]| line.first_chunk() == Some(header);
    let piece_lines = PIECE_BYTES / LINE_BYTES;
    let line = threads.find_first(0..lines.len().div_ceil(piece_lines), &|piece| {
        let lines = lines.chunks(piece_lines).nth(piece)?;
        Some(piece * piece_lines + lines.iter().position(has_header)?)
    })?;
    let offset = (line + 1) * LINE_BYTES;
    let message = format!(
        "another trace begins here. Both are decoded, so if the second is a copy, every wave counts \
         twice; times across the seam mean nothing. Copy the file again, or keep only its first \
         {offset} bytes"
    );
    Some(Diagnostic::new(Code::TraceRestarts, message).at(offset))
}

fn first_fill(bytes: &[u8]) -> Option<usize> {
    let body = bytes.get(HEADER_BYTES..)?;
    // Every long enough run holds the start of one of these blocks.
    body.chunks_exact(FILL_BYTES / 2).enumerate().find_map(|(index, block)| {
        let fill @ (0 | u64::MAX) = u64::from_le_bytes(*block.first_chunk()?) else { return None };
        let (before, after) = body.split_at(index * block.len());
        let is_fill = |byte: &&u8| **byte == fill as u8;
        let behind = before.iter().rev().take_while(is_fill).count();
        let ahead = after.iter().take(FILL_BYTES).take_while(is_fill).count();
        (behind + ahead >= FILL_BYTES).then_some(HEADER_BYTES + before.len() - behind)
    })
}

/// The offset of the first odd token of the first cluster.
fn first_garbage(buffer: &Buffer<'_>) -> Option<usize> {
    let length = buffer.bytes.len();
    let is_suspect = length < SAMPLED_FROM_BYTES || has_odd_sample(buffer, 0..length);
    is_suspect.then(|| first_cluster(buffer, 0, length)).flatten()
}

/// Samples a part of a stream, and its very end if the part reaches that.
fn has_odd_sample(buffer: &Buffer<'_>, part: Range<usize>) -> bool {
    let length = buffer.bytes.len();
    let last = (part.end == length).then(|| (length.saturating_sub(4 * GAP_BYTES) & !7, length));
    let regular = part.step_by(SAMPLE_EVERY_BYTES).map(|start| (start, start + SAMPLE_BYTES));
    regular.chain(last).any(|(start, end)| first_cluster(buffer, start, end).is_some())
}

/// What is odd about a token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Oddity {
    /// The token is no token at all.
    Unreadable,
    /// Zeros that hardware would not have written, before it or in it. Old GPU memory is mostly
    /// zeros.
    Blank,
    /// The token names a slot that the family does not have.
    Slot,
}

/// Odd tokens that lie close together.
#[derive(Default)]
struct Cluster {
    first: usize,
    last: usize,
    /// By [`Oddity`].
    counts: [u64; 3],
}

impl Cluster {
    fn reaches(&self, offset: usize) -> bool {
        self.counts != [0; 3] && offset <= self.last + GAP_BYTES
    }

    fn add(&mut self, offset: usize, oddity: Oddity) {
        if !self.reaches(offset) {
            *self = Self { first: offset, ..Self::default() };
        }
        self.last = offset;
        self.counts[oddity as usize] += 1;
    }

    /// Slots alone prove nothing, since a later GPU may have more.
    fn is_garbage(&self) -> bool {
        let [unreadable, blank, slots] = self.counts;
        unreadable + blank >= 2 && unreadable + blank + slots >= CLUSTER_TOKENS
    }

    fn is_garbage_at_end(&self) -> bool {
        let [unreadable, _, slots] = self.counts;
        unreadable > 0 && unreadable + slots >= LAST_CLUSTER_TOKENS
    }
}

/// Looks for a cluster that begins between two even offsets.
fn first_cluster(buffer: &Buffer<'_>, start: usize, end: usize) -> Option<usize> {
    const LONGEST_TOKEN_BYTES: usize = 9;
    let (family, bytes) = (buffer.header.family, buffer.bytes);
    let slots = u64::from(*family.target().slots_per_simd.end()).max(16);
    let header_bytes = buffer.tokens().offset();
    let mut cluster = Cluster::default();
    let mut origin = start.saturating_sub(header_bytes);
    'restart: while origin + header_bytes < bytes.len() {
        let mut tokens = Buffer { bytes: &bytes[origin..], ..*buffer }.tokens();
        let mut padding_from = None;
        loop {
            let offset = origin + tokens.offset();
            if cluster.is_garbage() {
                return Some(cluster.first);
            } else if offset >= end && end < bytes.len() && !cluster.reaches(offset) {
                return None;
            }
            let Some(token) = tokens.next() else {
                if offset + LONGEST_TOKEN_BYTES > bytes.len() {
                    break 'restart;
                }
                // gfx9's reader stops at an impossible slot. Its tokens are whole 16-bit words.
                cluster.add(offset, Oddity::Unreadable);
                origin = offset + 2 - header_bytes;
                continue 'restart;
            };
            let position = 2 * origin + token.position;
            if is_padding(family, bytes, position) {
                padding_from.get_or_insert(position);
            } else if token.kind() == Kind::Unassigned {
                cluster.add(offset, Oddity::Unreadable);
            } else if padding_from.take().is_some_and(|from| is_odd_padding(family, from..position))
                || (family != Family::Gfx9 && is_blank_timestamp(&token))
            {
                cluster.add(offset, Oddity::Blank);
            } else if token.get(Field::Slot) >= slots {
                cluster.add(offset, Oddity::Slot);
            }
        }
    }
    (cluster.reaches(bytes.len()) && cluster.is_garbage_at_end()).then_some(cluster.first)
}

fn is_blank_timestamp(token: &Token) -> bool {
    let fields = [Field::Value, Field::Loss, Field::Realtime, Field::Selector];
    token.kind() == Kind::Timestamp && !fields.into_iter().any(|field| token.is(field))
}

/// Whether the token at a position, in nibbles, is all zeros.
fn is_padding(family: Family, bytes: &[u8], position: usize) -> bool {
    match family {
        Family::Gfx9 => bytes[position / 2..].starts_with(&[0, 0]),
        _ => bytes[position / 2] >> (position % 2 * 4) & 0xf == 0,
    }
}

/// gfx9 pads within 8 bytes, and gfx11 and gfx12 by one nibble or to the end of a 32-byte line.
/// No real trace of the other families has been seen.
fn is_odd_padding(family: Family, nibbles: Range<usize>) -> bool {
    match family {
        Family::Gfx9 => nibbles.len() >= 24,
        Family::Gfx11 | Family::Gfx12 => nibbles.len() >= 4 && !nibbles.end.is_multiple_of(64),
        _ => false,
    }
}

/// How much to keep of a stream whose damage begins between two offsets.
///
/// All that comes before the earlier is trusted. What follows is trusted only up to the end of
/// the last running wave, which chance is most unlikely to produce.
fn sound_front(buffer: &Buffer<'_>, earliest: usize, latest: usize) -> usize {
    let place =
        |token: &Token| [Field::Array, Field::Cu, Field::Simd, Field::Slot].map(|f| token.byte(f));
    let mut running = HashSet::new();
    let (mut kept, mut has_waves) = (earliest, false);
    let mut tokens = buffer.tokens();
    while let Some(token) = tokens.next().filter(|token| token.offset() < latest) {
        match token.kind() {
            Kind::WaveStart | Kind::WaveStartExt => _ = running.insert(place(&token)),
            Kind::WaveEnd if running.remove(&place(&token)) && running.is_empty() => {
                let half_byte = tokens.clone().next().map_or(0, |next| next.position % 2);
                kept = kept.max(tokens.offset() + half_byte);
            }
            Kind::WaveEnd | Kind::Inst => {}
            _ => continue,
        }
        has_waves |= token.offset() < kept;
    }
    if has_waves { kept.min(buffer.bytes.len()) } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token::Framing;
    use crate::token::Header;

    #[test]
    fn damage_is_found_at_the_seams_of_pieces() {
        // A gfx12 header, and then VALU tokens.
        let mut sound = 0x0913_1008_6870_0211_u64.to_le_bytes().to_vec();
        sound.resize(8 + 3 * (PIECE_BYTES - 1000), 0x33);
        let header = Header::read(&sound, Framing::Header, false).unwrap();
        let code = |part: Range<usize>, byte| {
            let mut bytes = sound.clone();
            bytes[part].fill(byte);
            find_damage(&Buffer { header, bytes: &bytes }, Threads::ONE).map(|d| d.diagnostic.code)
        };
        assert_eq!(code(0..0, 0), None);
        for start in [PIECE_BYTES - 200, PIECE_BYTES - 1, PIECE_BYTES + 7, PIECE_BYTES + 8] {
            assert_eq!(code(start..start + FILL_BYTES, 0xff), Some("zero-filled"), "{start}");
        }
        for start in [2 * PIECE_BYTES, sound.len() - 100] {
            assert_eq!(code(start..start + 100, 0x77), Some("garbage"), "{start}");
        }
    }
}
