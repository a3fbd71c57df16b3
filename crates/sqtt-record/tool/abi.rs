//! rocprofiler-sdk's structs and constants, as of ROCm 7.0. Later versions only add to them.
//!
//! Each offset and size is asserted when this compiles, and `layout_probe.rs` has a C compiler
//! check the same numbers against the SDK's headers.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, offset_of};

use crate::records::{Correlation, Dim3, DispatchInfo, Handle, Sample, SampledPc};
use crate::settings::{Parameter, SamplingChoice};

pub type Status = u32;

macro_rules! constants {
    ($($name:ident = $value:literal,)*) => {
        $(pub const $name: u32 = $value;)*
        /// Each has the prefix `ROCPROFILER_` in C.
        #[cfg(test)]
        pub const CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name),)*];
    };
}

constants! {
    STATUS_SUCCESS = 0,
    AGENT_INFO_VERSION_0 = 1,
    AGENT_TYPE_GPU = 2,
    COUNTER_INFO_VERSION_0 = 1,
    CALLBACK_TRACING_CODE_OBJECT = 10,
    CALLBACK_TRACING_KERNEL_DISPATCH = 12,
    CODE_OBJECT_LOAD = 1,
    CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER = 2,
    CODE_OBJECT_STORAGE_TYPE_MEMORY = 2,
    KERNEL_DISPATCH_ENQUEUE = 1,
    KERNEL_DISPATCH_COMPLETE = 2,
    CALLBACK_PHASE_ENTER = 1,
    CALLBACK_PHASE_LOAD = 1,
    CALLBACK_PHASE_UNLOAD = 2,
    THREAD_TRACE_CONTROL_START_AND_STOP = 3,
    BUFFER_POLICY_LOSSLESS = 2,
    BUFFER_CATEGORY_PC_SAMPLING = 2,
    PC_SAMPLING_RECORD_HOST_TRAP_V0_SAMPLE = 2,
    PC_SAMPLING_RECORD_STOCHASTIC_V0_SAMPLE = 3,
}

/// Declares structs with the offset of each field. Fields whose names begin with an underscore
/// are not used, and may stand for several.
macro_rules! structs {
    ($(
        $(#[$meta:meta])*
        $name:ident = $c_name:literal, $size:literal { $($offset:literal $field:ident: $type:ty,)* }
    )*) => {
        $($(#[$meta])* #[derive(Clone, Copy)] #[repr(C)] pub struct $name { $(pub $field: $type,)* })*
        layouts!(LAYOUTS: $($name = $c_name, $size { $($offset $field,)* })*);
    };
}

macro_rules! layouts {
    ($table:ident: $($name:ident = $c_name:literal, $size:literal { $($offset:literal $field:ident,)* })*) => {
        $(const _: () = assert!(size_of::<$name>() == $size $(&& offset_of!($name, $field) == $offset)*);)*
        #[cfg(test)]
        pub const $table: &[crate::layout_probe::Layout] =
            &[$(($c_name, $size, &[$((stringify!($field), $offset),)*]),)*];
    };
}

structs! {
    ClientId = "client_id_t", 24 {
        0 size: usize,
        8 name: *const c_char,
        16 handle: u32,
    }

    ConfigureResult = "tool_configure_result_t", 32 {
        0 size: usize,
        8 initialize: extern "C" fn(*const c_void, usize) -> c_int,
        16 finalize: extern "C" fn(usize),
        24 tool_data: usize,
    }

    /// The front that all versions share. The SDK refuses a caller whose struct is the larger.
    Agent = "agent_v0_t", 296 {
        0 size: u64,
        8 id: Handle,
        16 kind: u32,
        20 _cpu_cores: u32,
        24 simd_count: u32,
        28 _bases: [u32; 5],
        48 max_waves_per_simd: u32,
        52 _stores: [u32; 3],
        64 wave_front_size: u32,
        68 num_xcc: u32,
        72 cu_count: u32,
        76 _arrays: u32,
        80 num_shader_banks: u32,
        84 _shape: [u32; 4],
        100 gfx_target_version: u32,
        104 _bus: [u32; 3],
        116 drm_render_minor: u32,
        120 _queues: [u32; 5],
        140 max_engine_clk_fcompute: u32,
        144 _memory: [u64; 13],
        248 name: *const c_char,
        256 _vendor: *const c_char,
        264 product_name: *const c_char,
        272 _model: *const c_char,
        280 node_id: u32,
        284 logical_node_id: u32,
        288 logical_node_type_id: u32,
        292 runtime_visibility: u32,
    }

    /// Passed by value.
    TracingRecord = "callback_tracing_record_t", 64 {
        0 context_id: Handle,
        8 thread_id: u64,
        16 correlation_id: Correlation,
        32 _ancestor: u64,
        40 kind: u32,
        44 operation: u32,
        48 phase: u32,
        56 payload: *const c_void,
    }

    CodeObjectLoad = "callback_tracing_code_object_load_data_t", 88 {
        0 size: u64,
        8 code_object_id: u64,
        16 agent_id: Handle,
        24 _hsa_agent: u64,
        32 uri: *const c_char,
        40 load_base: u64,
        48 load_size: u64,
        56 load_delta: i64,
        64 storage_type: u32,
        72 memory_base: *const u8,
        80 memory_size: usize,
    }

    SymbolLoad = "callback_tracing_code_object_kernel_symbol_register_data_t", 88 {
        0 size: u64,
        8 kernel_id: u64,
        16 code_object_id: u64,
        24 kernel_name: *const c_char,
        32 kernel_object: u64,
        40 kernarg_segment_size: u32,
        44 kernarg_segment_alignment: u32,
        48 group_segment_size: u32,
        52 private_segment_size: u32,
        56 sgpr_count: u32,
        60 arch_vgpr_count: u32,
        64 accum_vgpr_count: u32,
        72 kernel_code_entry_byte_offset: i64,
        80 kernel_address: Handle,
    }

    DispatchData = "callback_tracing_kernel_dispatch_data_t", 152 {
        0 size: u64,
        8 start_timestamp: u64,
        16 end_timestamp: u64,
        24 dispatch_info: DispatchInfo,
        96 _padding: [u64; 7],
    }

    /// Passed by value.
    CountingData = "dispatch_counting_service_data_t", 168 {
        0 size: u64,
        8 correlation_id: Correlation,
        24 start_timestamp: u64,
        32 end_timestamp: u64,
        40 dispatch_info: DispatchInfo,
        112 _padding: MaybeUninit<[u64; 7]>,
    }

    CounterInfo = "counter_info_v0_t", 48 {
        0 id: Handle,
        8 name: *const c_char,
        16 description: *const c_char,
        24 _block_and_expression: [usize; 2],
        40 kinds: u8,
    }

    CounterRecord = "counter_record_t", 40 {
        0 id: u64,
        8 counter_value: f64,
        16 _origin: [u64; 3],
    }

    RecordHeader = "record_header_t", 16 {
        0 category: u32,
        4 kind: u32,
        8 payload: *const c_void,
    }

    HostTrapSample = "pc_sampling_record_host_trap_v0_t", 88 {
        0 size: u64,
        8 hw_id: u64,
        16 pc: SampledPc,
        32 exec_mask: u64,
        40 timestamp: u64,
        48 dispatch_id: u64,
        56 correlation_id: Correlation,
        72 workgroup_id: Dim3,
        84 wave: u8,
    }

    /// The argument of the data callback from ROCm 10.0.
    ShaderData = "thread_trace_shader_data_t", 64 {
        0 size: u64,
        8 data: *const u8,
        16 data_size: usize,
        24 shader_engine_id: u64,
        32 _chunk: u64,
        40 read_offset: usize,
        48 agent: Handle,
        56 flags: u32,
    }
}

layouts! {
    SHARED_LAYOUTS:
    DispatchInfo = "kernel_dispatch_info_t", 72 {
        0 size, 8 agent_id, 16 queue_id, 24 kernel_id, 32 dispatch_id, 40 private_segment_size,
        44 group_segment_size, 48 workgroup_size, 60 grid_size,
    }
    Parameter = "thread_trace_parameter_t", 24 { 0 kind, 8 value, 16 simd_mask, }
    SamplingChoice = "pc_sampling_configuration_t", 40 {
        0 size, 8 method, 12 unit, 16 min_interval, 24 max_interval, 32 flags,
    }
    Sample = "pc_sampling_record_stochastic_v0_t", 104 {
        0 size, 8 flags, 9 wave_in_group, 10 issue, 16 hw_id, 24 pc, 40 exec_mask, 48 workgroup_id,
        60 wave_count, 64 timestamp, 72 dispatch_id, 80 correlation_id, 96 snapshot,
        100 memory_counters,
    }
}

/// Copies a struct that begins with its own size. Fields that this SDK lacks are zero.
///
/// # Safety
///
/// `payload` must point to such a struct, and all zeros must be a valid `T`.
pub unsafe fn read_sized<T: Copy>(payload: *const c_void) -> T {
    let mut copy = MaybeUninit::<T>::zeroed();
    // SAFETY: no more is read than the struct says it has, or written than `T` has.
    unsafe {
        let length = payload.cast::<usize>().read().min(size_of::<T>());
        copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(payload.cast(), length);
        copy.assume_init()
    }
}

/// # Safety
///
/// `string` must be null or a C string.
pub unsafe fn text(string: *const c_char) -> String {
    // SAFETY: as the caller promises.
    let string = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) });
    string.unwrap_or_default().to_string_lossy().into_owned()
}

/// # Safety
///
/// `first` must be null, or point to `count` items that stay as they are for `'a`.
pub unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_struct_is_read_only_as_far_as_its_size() {
        for (size, expected) in [(16_u64, [16, 7, 0]), (32, [32, 7, 8])] {
            let payload = [size, 7, 8, 9];
            // SAFETY: the array begins with a size that it has.
            assert_eq!(unsafe { read_sized::<[u64; 3]>(payload.as_ptr().cast()) }, expected);
        }
    }
}
