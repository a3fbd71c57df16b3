//! What the reader and the writer of the classic layout agree on.

use crate::input::Bytes;
use crate::input::elf::Image;
use crate::target::{Family, Gpu};

pub const MAGIC: &[u8] = b"B00P";
pub const MAJOR_VERSION: u32 = 1;

pub const CHUNK_HEADER_BYTES: usize = 16;
/// The records of the three code tables start here.
pub const TABLE_HEADER_BYTES: usize = 32;
pub const PIPELINE_NAME_BYTES: usize = 64;
/// Where the ASIC chunk has its "gfx level".
pub const GFX_LEVEL_OFFSET: usize = 96;

pub const ASIC_INFO: u8 = 0;
pub const SQTT_DESCRIPTION: u8 = 1;
pub const SQTT_DATA: u8 = 2;
pub const API_INFO: u8 = 3;
/// AMD's writers leave this type unused.
pub const SUPPLEMENT: u8 = 4;
pub const CPU_INFO: u8 = 7;
pub const CODE_OBJECTS: u8 = 9;
pub const LOADER_EVENTS: u8 = 10;
pub const PSO_CORRELATION: u8 = 11;

/// The API that tinygrad's exporter and ours name.
pub const API_HIP: u32 = 5;

/// Each "gfx level" with its first GPU, by rising GPU.
const GFX_LEVELS: [(u32, Gpu); 7] = [
    (5, Gpu::new(9, 0, 0)),
    (7, Gpu::new(10, 1, 0)),
    (9, Gpu::new(10, 3, 0)),
    (12, Gpu::new(11, 0, 0)),
    (13, Gpu::new(11, 5, 0)),
    (17, Gpu::new(11, 7, 0)),
    (16, Gpu::new(12, 0, 0)),
];

/// The first GPU of a "gfx level".
pub(super) fn generation(level: u32) -> Option<Gpu> {
    GFX_LEVELS.iter().find(|known| known.0 == level).map(|known| known.1)
}

/// The level of a GPU, or the first of its family.
pub fn gfx_level(family: Family, gpu: Option<Gpu>) -> u32 {
    let gpu = gpu.unwrap_or(Gpu::new(family.gfxip(), 1, 0));
    GFX_LEVELS.iter().rfind(|known| known.1 <= gpu).unwrap_or(&GFX_LEVELS[0]).0
}

/// The hash by which readers tell which code object a loader event means.
pub fn code_hash(elf: Bytes) -> [u64; 2] {
    let image = Image::new(elf);
    image.pipeline_hash().or_else(|| image.content_hashes().last()).unwrap_or_default()
}
