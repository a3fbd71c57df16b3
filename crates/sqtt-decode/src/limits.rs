//! Bounds on what an input may ask for. Each lies above anything that hardware produces.

use crate::units::Cycle;

/// The latest time in a trace: 52 days at 2 GHz, and the last integer that JSON readers keep exact.
pub const LATEST_CYCLE: Cycle = 1 << 53;

/// RDNA waves that lost their WAVE_END and are kept back to be delivered last.
pub const ABANDONED_WAVES: usize = 4096;

/// gfx10 and gfx11 tokens of one cycle that a later WAVE_READY can still overtake.
pub const TOKENS_PER_CYCLE: usize = 4096;

/// Any compressed file may inflate to this size.
pub const INFLATED_BYTES: u64 = 256 << 20;

/// Past that, it may inflate to this many times its own size. Traces shrink to about a third.
pub const INFLATION_RATIO: u64 = 100;

/// Files in one archive, and chunks or records of one kind in an `.rgp` file.
pub const CONTAINER_ENTRIES: usize = 1 << 19;

/// Containers that are open at once in a pickle. Python's own recursion ends near 1,000.
pub const PICKLE_DEPTH: usize = 10_000;

/// Strings, numbers, dictionaries and objects in a pickle. An event has about six.
pub const PICKLE_VALUES: usize = 1 << 23;

/// References to values from the pickle's stack, memo and dictionaries. An event has about twenty.
pub const PICKLE_REFERENCES: usize = 1 << 25;

/// A path in an archive, or the name of a program or a label. Longer names are cut.
pub const NAME_BYTES: usize = 1024;

/// Shader engines in one buffer. MI300 has 32.
pub const SHADER_ENGINES: u32 = 256;

/// Marker scopes that one wave has open at once.
pub const MARKER_DEPTH: usize = 4096;

/// Data words that follow one marker. An address trace has 133.
pub const MARKER_PAYLOAD: u32 = 1 << 16;

/// Executions of one SIMD's finished waves that are kept until the waves beside them end.
pub const KEPT_EXECUTIONS: usize = 1 << 21;
