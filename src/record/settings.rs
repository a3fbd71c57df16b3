//! What the SDK is asked for, in its own structs. The tool library passes them on as they are.

use super::wire::{Wire, wire};

wire! {
    /// A setting of the thread trace.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    pub struct Parameter {
        pub kind: u32,
        pub value: u64,
        /// For a counter.
        pub simd_mask: u64,
    }

    /// One way in which a GPU can sample.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct SamplingChoice {
        pub size: u64,
        pub method: u32,
        pub unit: u32,
        pub min_interval: u64,
        pub max_interval: u64,
        pub flags: u64,
    }
}

/// The values of [`Parameter::kind`].
#[allow(dead_code)] // The tool passes parameters on unread.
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

/// The values of [`SamplingChoice`]'s fields. HSA numbers them differently.
#[allow(dead_code)] // The tool passes these on unread too.
pub mod sampling {
    pub const METHOD_STOCHASTIC: u32 = 1;
    pub const METHOD_HOST_TRAP: u32 = 2;
    pub const UNIT_INSTRUCTIONS: u32 = 1;
    pub const UNIT_CYCLES: u32 = 2;
    pub const UNIT_TIME: u32 = 3;
    pub const INTERVAL_POW2: u64 = 1;
}
