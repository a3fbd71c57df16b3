//! Mesa's whole SQTT buffer.

use super::record;
use super::trace::bare;

/// One engine's data area, and the write pointer and counter of its info record.
#[derive(Clone, Default)]
pub struct Area {
    pub tokens: Vec<u8>,
    pub write_pointer: u32,
    pub counter: u32,
}

impl Area {
    /// A trace that fitted. On gfx9 the counter then equals the pointer; later it means nothing.
    pub fn complete(trace: &[u8]) -> Self {
        let units = (bare(trace).len() / 32) as u32;
        Self { tokens: bare(trace).into(), write_pointer: units, counter: units }
    }
}

/// What lies beyond each write pointer is stale, and must not be read.
pub fn buffer(areas: &[Area], area_size: usize) -> Vec<u8> {
    let infos = areas.iter().flat_map(|area| [area.write_pointer, 0, area.counter]);
    let mut file = record().u32s(&Vec::from_iter(infos)).aligned(4096).0;
    for area in areas {
        file.extend(area.tokens.iter().copied().chain(std::iter::repeat(0x57)).take(area_size));
    }
    file
}
