//! The SDK's records that travel from the tool library to `sqtt record` as they are.
//!
//! Their fields have the SDK's names, which are also the keys of rocprofv3's JSON.

use super::wire::{Wire, wire};

wire! {
    /// The id of an agent, a queue or a counter, or an address.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    #[cfg_attr(feature = "cli", derive(serde::Serialize))]
    #[repr(C)]
    pub struct Handle {
        pub handle: u64,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[cfg_attr(feature = "cli", derive(serde::Serialize))]
    #[repr(C)]
    pub struct Dim3 {
        pub x: u32,
        pub y: u32,
        pub z: u32,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[cfg_attr(feature = "cli", derive(serde::Serialize))]
    #[repr(C)]
    pub struct Correlation {
        pub internal: u64,
        pub external: u64,
    }

    /// The front of the SDK's struct, which goes on with padding.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[cfg_attr(feature = "cli", derive(serde::Serialize))]
    #[repr(C)]
    pub struct DispatchInfo {
        pub size: u64,
        pub agent_id: Handle,
        pub queue_id: Handle,
        pub kernel_id: u64,
        pub dispatch_id: u64,
        pub private_segment_size: u32,
        pub group_segment_size: u32,
        pub workgroup_size: Dim3,
        /// In work-items.
        pub grid_size: Dim3,
    }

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

    /// With an unknown code object, the offset is a GPU address.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[cfg_attr(feature = "cli", derive(serde::Serialize))]
    #[repr(C)]
    pub struct SampledPc {
        pub code_object_id: u64,
        pub code_object_offset: u64,
    }

    /// A stochastic sample. One from a host trap is the same, less the wave's state.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct Sample {
        pub size: u64,
        pub flags: u8,
        pub wave_in_group: u8,
        /// Bit 0 says that the wave issued, and bits 1 to 5 what.
        pub issue: u8,
        pub hw_id: u64,
        pub pc: SampledPc,
        pub exec_mask: u64,
        pub workgroup_id: Dim3,
        pub wave_count: u32,
        pub timestamp: u64,
        pub dispatch_id: u64,
        pub correlation_id: Correlation,
        pub snapshot: u32,
        pub memory_counters: u32,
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
