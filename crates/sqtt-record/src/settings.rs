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
