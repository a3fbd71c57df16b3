//! Bounds on what an input may ask for. Each lies above anything that hardware produces.

use crate::units::Cycle;

/// The latest time in a trace: 52 days at 2 GHz, and the last integer that JSON readers keep exact.
pub const LATEST_CYCLE: Cycle = 1 << 53;

/// gfx9 instructions of one wave that may await their INST token. Hardware has at most three.
pub const PENDING_RECORDS: usize = 1024;

/// RDNA waves that lost their WAVE_END and are kept back to be delivered last.
pub const ABANDONED_WAVES: usize = 4096;

/// gfx10 and gfx11 tokens of one cycle that a later WAVE_READY can still overtake.
pub const TOKENS_PER_CYCLE: usize = 4096;

/// The size of a gzipped file once inflated. rocprofv3's largest buffer is 2 GiB.
pub const INFLATED_BYTES: u64 = 4 << 30;

/// Shader engines in one buffer. MI300 has 32.
pub const SHADER_ENGINES: u32 = 256;
