// The part of rocprofiler-sdk's interface that a tool uses, declared apart from the Rust side so
// that a mistake in one cannot cancel out. With REAL_HEADERS, AMD's own take its place.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef REAL_HEADERS
#include <rocprofiler-sdk/experimental/thread_trace.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#else

// The newest that is played here.
#define ROCPROFILER_VERSION 10305

typedef enum {
    ROCPROFILER_STATUS_SUCCESS = 0,
    GENERIC_ERROR = 1,
    CONTEXT_NOT_FOUND = 2,
    BUFFER_NOT_FOUND = 3,
    AGENT_NOT_FOUND = 7,
    COUNTER_NOT_FOUND = 8,
    CONTEXT_INVALID = 10,
    CONTEXT_CONFLICT = 12,
    CONTEXT_ID_NOT_ZERO = 13,
    SERVICE_ALREADY_CONFIGURED = 15,
    CONFIGURATION_LOCKED = 16,
    NOT_IMPLEMENTED = 17,
    INCOMPATIBLE_ABI = 18,
    INVALID_ARGUMENT = 19,
    NOT_AVAILABLE = 37,
    EXCEEDS_HW_LIMIT = 38,
    AGENT_ARCH_NOT_SUPPORTED = 39,
} status_t;

enum { ROCPROFILER_AGENT_INFO_VERSION_0 = 1, ROCPROFILER_COUNTER_INFO_VERSION_0 = 1 };
enum { ROCPROFILER_AGENT_TYPE_CPU = 1, ROCPROFILER_AGENT_TYPE_GPU };
enum { ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT = 10 };
enum { ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH = 12 };
enum { ROCPROFILER_CALLBACK_PHASE_NONE, ROCPROFILER_CALLBACK_PHASE_ENTER };
enum { ROCPROFILER_CALLBACK_PHASE_EXIT = 2 };
enum { ROCPROFILER_CALLBACK_PHASE_LOAD = 1, ROCPROFILER_CALLBACK_PHASE_UNLOAD };
enum {
    ROCPROFILER_CODE_OBJECT_LOAD = 1,
    ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER,
    ROCPROFILER_CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER,
};
enum { ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_FILE = 1, ROCPROFILER_CODE_OBJECT_STORAGE_TYPE_MEMORY };
enum { ROCPROFILER_KERNEL_DISPATCH_ENQUEUE = 1, ROCPROFILER_KERNEL_DISPATCH_COMPLETE };
enum { ROCPROFILER_THREAD_TRACE_CONTROL_START_AND_STOP = 3 };
enum {
    ROCPROFILER_THREAD_TRACE_PARAMETER_TARGET_CU,
    ROCPROFILER_THREAD_TRACE_PARAMETER_SHADER_ENGINE_MASK,
    ROCPROFILER_THREAD_TRACE_PARAMETER_BUFFER_SIZE,
    ROCPROFILER_THREAD_TRACE_PARAMETER_SIMD_SELECT,
    ROCPROFILER_THREAD_TRACE_PARAMETER_PERFCOUNTERS_CTRL,
    ROCPROFILER_THREAD_TRACE_PARAMETER_PERFCOUNTER,
    ROCPROFILER_THREAD_TRACE_PARAMETER_SERIALIZE_ALL,
    ROCPROFILER_THREAD_TRACE_PARAMETER_PERFCOUNTER_EXCLUDE_MASK,
    ROCPROFILER_THREAD_TRACE_PARAMETER_NO_DETAIL,
};
enum { ROCPROFILER_BUFFER_POLICY_DISCARD = 1, ROCPROFILER_BUFFER_POLICY_LOSSLESS };
enum { ROCPROFILER_BUFFER_CATEGORY_PC_SAMPLING = 2 };
enum { ROCPROFILER_PC_SAMPLING_METHOD_STOCHASTIC = 1, ROCPROFILER_PC_SAMPLING_METHOD_HOST_TRAP };
enum {
    ROCPROFILER_PC_SAMPLING_UNIT_INSTRUCTIONS = 1,
    ROCPROFILER_PC_SAMPLING_UNIT_CYCLES,
    ROCPROFILER_PC_SAMPLING_UNIT_TIME,
};
enum { ROCPROFILER_PC_SAMPLING_CONFIGURATION_FLAGS_INTERVAL_POW2 = 1 };
enum {
    ROCPROFILER_PC_SAMPLING_RECORD_INVALID_SAMPLE = 1,
    ROCPROFILER_PC_SAMPLING_RECORD_HOST_TRAP_V0_SAMPLE,
    ROCPROFILER_PC_SAMPLING_RECORD_STOCHASTIC_V0_SAMPLE,
};

typedef struct {
    uint64_t handle;
} handle_t;

typedef union {
    uint64_t value;
    void *pointer;
} user_data_t;

typedef struct {
    uint32_t x, y, z;
} dim3_t;

typedef struct {
    uint64_t internal;
    user_data_t external;
} correlation_t;

typedef struct {
    size_t size;
    const char *name;
    uint32_t handle;
} rocprofiler_client_id_t;

typedef struct {
    size_t size;
    int (*initialize)(void (*finalize)(rocprofiler_client_id_t), void *tool_data);
    void (*finalize)(void *tool_data);
    void *tool_data;
} rocprofiler_tool_configure_result_t;

typedef struct {
    uint64_t size;
    handle_t id;
    uint32_t type, cpu_cores, simd_count, banks_caches_links_and_bases[5], max_waves_per_simd;
    uint32_t lds, gds, gws, wave_front_size, num_xcc, cu_count, array_count, num_shader_banks;
    uint32_t simd_arrays_per_engine, cu_per_simd_array, simd_per_cu, scratch, gfx_target_version;
    uint16_t vendor_id, device_id;
    uint32_t location_id, domain, drm_render_minor, queues[5], max_engine_clk_fcompute;
    uint64_t memory_and_limits[13];
    const char *name, *vendor_name, *product_name, *model_name;
    uint32_t node_id, logical_node_id, logical_node_type_id, runtime_visibility;
    uint64_t uuid;
} rocprofiler_agent_v0_t;

typedef struct {
    handle_t context_id;
    uint64_t thread_id;
    struct {
        uint64_t internal, external, ancestor;
    } correlation_id;
    uint32_t kind, operation, phase;
    void *payload;
} rocprofiler_callback_tracing_record_t;

typedef struct {
    uint64_t size, code_object_id;
    handle_t agent_id, hsa_agent;
    const char *uri;
    uint64_t load_base, load_size;
    int64_t load_delta;
    uint32_t storage_type;
    union {
        int storage_file;
        struct {
            uint64_t memory_base, memory_size;
        };
    };
} rocprofiler_callback_tracing_code_object_load_data_t;

typedef struct {
    uint64_t size, kernel_id, code_object_id;
    const char *kernel_name;
    uint64_t kernel_object;
    uint32_t kernarg_segment_size, kernarg_segment_alignment, group_segment_size;
    uint32_t private_segment_size, sgpr_count, arch_vgpr_count, accum_vgpr_count;
    int64_t kernel_code_entry_byte_offset;
    handle_t kernel_address;
} rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t;

typedef struct {
    uint64_t size;
    handle_t agent_id, queue_id;
    uint64_t kernel_id, dispatch_id;
    uint32_t private_segment_size, group_segment_size;
    dim3_t workgroup_size, grid_size;
    uint8_t padding[56];
} rocprofiler_kernel_dispatch_info_t;

typedef struct {
    uint64_t size, start_timestamp, end_timestamp;
    rocprofiler_kernel_dispatch_info_t dispatch_info;
} rocprofiler_callback_tracing_kernel_dispatch_data_t;

typedef struct {
    uint32_t type;
    uint64_t value;
    uint64_t simd_mask : 4;
} rocprofiler_thread_trace_parameter_t;

typedef struct {
    uint64_t size;
    void *data;
    uint64_t data_size;
    int64_t shader_engine_id;
    uint64_t chunk_index, read_offset;
    handle_t agent;
    uint32_t flags;
} rocprofiler_thread_trace_shader_data_t;

typedef struct {
    handle_t id;
    const char *name, *description, *block, *expression;
    uint8_t is_constant : 1, is_derived : 1;
} rocprofiler_counter_info_v0_t;

typedef struct {
    uint64_t size;
    correlation_t correlation_id;
    uint64_t start_timestamp, end_timestamp;
    rocprofiler_kernel_dispatch_info_t dispatch_info;
} rocprofiler_dispatch_counting_service_data_t;

typedef struct {
    uint64_t id;
    double counter_value;
    uint64_t dispatch_id;
    user_data_t user_data;
    handle_t agent_id;
} rocprofiler_counter_record_t;

typedef struct {
    uint64_t size;
    uint32_t method, unit;
    uint64_t min_interval, max_interval, flags;
} rocprofiler_pc_sampling_configuration_t;

typedef struct {
    uint32_t category, kind;
    void *payload;
} rocprofiler_record_header_t;

typedef struct {
    uint64_t chiplet : 6, wave : 7, simd : 2, pipe : 4, cu : 4, array : 1, engine : 5;
    uint64_t workgroup : 7, vm : 6, queue : 4, microengine : 2;
} hw_id_t;

typedef struct {
    uint64_t code_object_id, code_object_offset;
} pc_t;

typedef struct {
    uint64_t size;
    hw_id_t hw_id;
    pc_t pc;
    uint64_t exec_mask, timestamp, dispatch_id;
    correlation_t correlation_id;
    dim3_t workgroup_id;
    uint32_t wave_in_group : 8;
} rocprofiler_pc_sampling_record_host_trap_v0_t;

typedef struct {
    uint64_t size;
    uint8_t flags, wave_in_group;
    uint8_t wave_issued : 1, inst_type : 5;
    hw_id_t hw_id;
    pc_t pc;
    uint64_t exec_mask;
    dim3_t workgroup_id;
    uint32_t wave_count;
    uint64_t timestamp, dispatch_id;
    correlation_t correlation_id;
    struct {
        uint32_t reason : 4, : 1, issued_pipes : 10, : 1, stalled_pipes : 10, : 1, dual_issue : 1;
    } snapshot;
    struct {
        uint32_t load : 6, store : 6, bvh : 3, sample : 6, ds : 6, km : 5;
    } memory_counters;
} rocprofiler_pc_sampling_record_stochastic_v0_t;

#endif
