//! How aqlprofile divides a trace buffer among the engines. Not every version of it checks the
//! result.

const PAGE: u64 = 4096;
/// A page is set aside for each of this many engines that is not traced.
const ENGINE_SLOTS: u64 = 64;
/// The hardware writes this much at a time, and may stop one block short of the end.
const BLOCK: u64 = 32;

pub const SMALLEST_SHARE: u64 = 128 << 10;

/// What each of the traced `engines` gets.
pub fn share(size: u64, engines: u64) -> u64 {
    size.saturating_sub((ENGINE_SLOTS - engines) * PAGE) / engines / PAGE * PAGE
}

/// The smallest buffer that gives each engine this share.
pub fn size(share: u64, engines: u64) -> u64 {
    share * engines + (ENGINE_SLOTS - engines) * PAGE
}

/// Whether a trace has used up its share. gfx9's header is less than a block, and may be counted.
pub fn is_filled(share: u64, trace_bytes: usize) -> bool {
    trace_bytes as u64 + BLOCK >= share
}
