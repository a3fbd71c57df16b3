//! The SDK's numbers for the fields of the structs in `settings`.

/// The values of `Parameter::kind`.
pub mod parameter {
    pub const TARGET_CU: u32 = 0;
    pub const SHADER_ENGINE_MASK: u32 = 1;
    pub const BUFFER_SIZE: u32 = 2;
    pub const SIMD_SELECT: u32 = 3;
    pub const PERFCOUNTERS_CTRL: u32 = 4;
    pub const PERFCOUNTER: u32 = 5;
    pub const SERIALIZE_ALL: u32 = 6;
    /// From ROCm 7.1.
    pub const PERFCOUNTER_EXCLUDE_MASK: u32 = 7;
    /// From ROCm 7.1.
    pub const NO_DETAIL: u32 = 8;
}

/// The values of `SamplingChoice`'s fields. HSA numbers them differently.
pub mod sampling {
    pub const METHOD_STOCHASTIC: u32 = 1;
    pub const METHOD_HOST_TRAP: u32 = 2;
    pub const UNIT_INSTRUCTIONS: u32 = 1;
    pub const UNIT_CYCLES: u32 = 2;
    pub const UNIT_TIME: u32 = 3;
    pub const INTERVAL_POW2: u64 = 1;
}
