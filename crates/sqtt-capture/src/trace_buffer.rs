//! How aqlprofile divides a trace buffer among the engines. Not every version of it checks the
//! result.

use sqtt_decode::target::Family;

const PAGE: u64 = 4096;
/// A page is set aside for each of this many engines that is not traced. Newer versions do that
/// only on gfx10 and gfx11, and nothing tells the versions apart.
const ENGINE_SLOTS: u64 = 64;
/// The hardware writes this much at a time, and may stop one block short of the end.
const BLOCK: u64 = 32;

pub const SMALLEST_SHARE: u64 = 128 << 10;

fn always_sets_pages_aside(family: Family) -> bool {
    matches!(family, Family::Gfx10 | Family::Gfx11)
}

/// The least that each of the traced `engines` gets.
pub fn share(size: u64, engines: u64) -> u64 {
    size.saturating_sub((ENGINE_SLOTS - engines) * PAGE) / engines / PAGE * PAGE
}

/// The smallest buffer that gives each engine this share.
pub fn size(share: u64, engines: u64) -> u64 {
    share * engines + (ENGINE_SLOTS - engines) * PAGE
}

/// The largest buffer for which no version gives an engine more than it can address.
pub fn largest_size(engines: u64, family: Family) -> u64 {
    let too_much = family.target().largest_trace_bytes.next_multiple_of(1 << 20);
    match always_sets_pages_aside(family) {
        true => size(too_much, engines) - PAGE,
        false => too_much * engines - PAGE,
    }
}

/// Whether a trace has used up its share of a buffer. gfx9's header is less than a block, and may be
/// counted.
pub fn is_filled(size: u64, engines: u64, family: Family, trace_bytes: usize) -> bool {
    let (least, bytes) = (share(size, engines), trace_bytes as u64);
    let most = if always_sets_pages_aside(family) { least } else { size / engines / PAGE * PAGE };
    bytes.abs_diff(least) <= BLOCK || bytes + BLOCK >= most
}
