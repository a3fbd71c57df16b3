//! rocprofiler-sdk's records. Their fields have the SDK's names, which are also the keys of
//! rocprofv3's JSON, and the structs with `repr(C)` have its layout.
//!
//! The tool library of `sqtt record` compiles this file too, with nothing but `std`.

use super::wire::{Wire, wire};

wire! {
    /// The id of an agent, a queue or a counter, or an address.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    #[repr(C)]
    pub struct Handle {
        pub handle: u64,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    #[repr(C)]
    pub struct Dim3 {
        pub x: u32,
        pub y: u32,
        pub z: u32,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    #[repr(C)]
    pub struct Correlation {
        pub internal: u64,
        pub external: u64,
    }

    /// The front of the SDK's struct, which goes on with padding.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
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

    /// With an unknown code object, the offset is a GPU address.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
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

    #[derive(Clone, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    pub struct Agent {
        pub id: Handle,
        #[cfg_attr(not(std_only), serde(rename = "type"))]
        pub kind: u32,
        pub name: String,
        pub product_name: String,
        pub gfx_target_version: u32,
        pub gpu_index: u32,
        pub node_id: u32,
        pub logical_node_id: u32,
        pub drm_render_minor: u32,
        pub num_xcc: u32,
        /// Shader engines, over all XCCs.
        pub num_shader_banks: u32,
        pub cu_count: u32,
        pub simd_count: u32,
        pub max_waves_per_simd: u32,
        pub wave_front_size: u32,
        pub max_engine_clk_fcompute: u32,
    }

    #[derive(Clone, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    pub struct Counter {
        pub agent_id: Handle,
        pub id: Handle,
        pub name: String,
        pub description: String,
        pub is_constant: u8,
        pub is_derived: u8,
    }

    #[derive(Clone, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    pub struct CodeObject {
        pub code_object_id: u64,
        pub agent_id: Handle,
        pub uri: String,
        pub load_base: u64,
        pub load_size: u64,
        pub load_delta: i64,
        pub storage_type: u32,
    }

    #[derive(Clone, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    pub struct KernelSymbol {
        pub kernel_id: u64,
        pub code_object_id: u64,
        /// Mangled, and ending in `.kd`.
        pub kernel_name: String,
        pub kernel_object: u64,
        pub kernarg_segment_size: u32,
        pub kernarg_segment_alignment: u32,
        pub group_segment_size: u32,
        pub private_segment_size: u32,
        pub sgpr_count: u32,
        pub arch_vgpr_count: u32,
        pub accum_vgpr_count: u32,
        pub kernel_code_entry_byte_offset: i64,
        pub kernel_address: Handle,
    }

    /// Its times are 0 until it is complete.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    pub struct Dispatch {
        pub thread_id: u64,
        pub correlation_id: Correlation,
        pub start_timestamp: u64,
        pub end_timestamp: u64,
        pub dispatch_info: DispatchInfo,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[cfg_attr(not(std_only), derive(serde::Serialize))]
    pub struct CounterValue {
        pub counter_id: Handle,
        pub value: f64,
    }
}
