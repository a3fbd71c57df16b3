//! The layouts and constants of HSA and its AMD extensions.
//!
//! A test checks every item against the real headers.

use std::ffi::{c_char, c_void};

pub type Status = u32;
/// Each of HSA's handles is a struct of one `u64`, which is passed as a `u64` is.
pub type Handle = u64;
/// What HSA's `iterate` functions call for each item.
pub type Visit<T> = unsafe extern "C" fn(T, *mut c_void) -> Status;

/// Gives each constant its name in the headers too.
macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr => $header_name:ident;)*) => {
        $(pub const $name: $type = $value;)*
        pub const CONSTANTS: &[(&str, u64)] = &[$((stringify!($header_name), $name as u64)),*];
    };
}

constants! {
    SUCCESS: Status = 0 => HSA_STATUS_SUCCESS;
    OUT_OF_RESOURCES: Status = 0x1008 => HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    RESOURCE_BUSY: Status = 46 => HSA_STATUS_ERROR_RESOURCE_BUSY;

    AGENT_NAME: u32 = 0 => HSA_AGENT_INFO_NAME;
    AGENT_DEVICE: u32 = 17 => HSA_AGENT_INFO_DEVICE;
    AGENT_SHADER_ENGINES: u32 = 0xa00c => HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES;
    DEVICE_CPU: u32 = 0 => HSA_DEVICE_TYPE_CPU;
    DEVICE_GPU: u32 = 1 => HSA_DEVICE_TYPE_GPU;

    POOL_SEGMENT: u32 = 0 => HSA_AMD_MEMORY_POOL_INFO_SEGMENT;
    POOL_FLAGS: u32 = 1 => HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS;
    POOL_CAN_ALLOCATE: u32 = 5 => HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED;
    SEGMENT_GLOBAL: u32 = 0 => HSA_AMD_SEGMENT_GLOBAL;
    POOL_KERNARG: u32 = 1 => HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
    POOL_FINE_GRAINED: u32 = 2 => HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    POOL_COARSE_GRAINED: u32 = 4 => HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
    ALLOCATE_EXECUTABLE: u32 = 4 => HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG;

    QUEUE_MULTI_PRODUCER: u32 = 0 => HSA_QUEUE_TYPE_MULTI;
    PACKET_VENDOR: u16 = 0 => HSA_PACKET_TYPE_VENDOR_SPECIFIC;
    PACKET_BARRIER_AND: u16 = 3 => HSA_PACKET_TYPE_BARRIER_AND;
    HEADER_BARRIER_BIT: u16 = 8 => HSA_PACKET_HEADER_BARRIER;
    LESS_THAN: u32 = 2 => HSA_SIGNAL_CONDITION_LT;
    WAIT_BLOCKED: u32 = 0 => HSA_WAIT_STATE_BLOCKED;

    EXTENSION_LOADER: u16 = 0x201 => HSA_EXTENSION_AMD_LOADER;
    EXTENSION_AQLPROFILE: u16 = 0x202 => HSA_EXTENSION_AMD_AQLPROFILE;

    PROFILE_PMC: u32 = 0 => HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC;
    PROFILE_TRACE: u32 = 1 => HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_TRACE;
    TARGET_CU: u32 = 0 => HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_COMPUTE_UNIT_TARGET;
    ENGINE_MASK: u32 = 5 => HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_SE_MASK;
    SIMD_SELECTION: u32 = 8 => HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_SIMD_SELECTION;
    OCCUPANCY_MODE: u32 = 9 => HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_OCCUPANCY_MODE;
    COUNTER_PERIOD: u32 = 241 => HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_PERFCOUNTER_CTRL;
    COUNTER_EVENT: u32 = 242 => HSA_VEN_AMD_AQLPROFILE_PARAMETER_NAME_PERFCOUNTER_NAME;
    DATA_PMC: u32 = 2 => HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA;
    DATA_TRACE: u32 = 3 => HSA_VEN_AMD_AQLPROFILE_INFO_TRACE_DATA;

    CODE_KIND: u32 = 2 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND;
    CODE_AGENT: u32 = 3 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT;
    CODE_BASE: u32 = 5 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE;
    CODE_SIZE: u32 = 6 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE;
    CODE_LOAD_DELTA: u32 = 8 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA;
    CODE_LOAD_BASE: u32 = 9 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE;
    CODE_LOAD_SIZE: u32 = 10 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE;
    CODE_URI_LENGTH: u32 = 11 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH;
    CODE_URI: u32 = 12 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI;
    KIND_AGENT: u32 = 2 => HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT;

    HOST_TRAP: u32 = 0 => HSA_VEN_AMD_PCS_METHOD_HOSTTRAP_V1;
    STOCHASTIC: u32 = 1 => HSA_VEN_AMD_PCS_METHOD_STOCHASTIC_V1;
    MICROSECONDS: u32 = 0 => HSA_VEN_AMD_PCS_INTERVAL_UNITS_MICRO_SECONDS;
    CYCLES: u32 = 1 => HSA_VEN_AMD_PCS_INTERVAL_UNITS_CLOCK_CYCLES;
    INSTRUCTIONS: u32 = 2 => HSA_VEN_AMD_PCS_INTERVAL_UNITS_INSTRUCTIONS;
    POWER_OF_TWO: u64 = 1 => HSA_VEN_AMD_PCS_CONFIGURATION_FLAGS_INTERVAL_POWER_OF_2;
}

/// The counter blocks, by their numbers.
pub const BLOCKS: [&str; 34] = [
    "CPC", "CPF", "GDS", "GRBM", "GRBMSE", "SPI", "SQ", "SQCS", "SRBM", "SX", "TA", "TCA", "TCC",
    "TCP", "TD", "MCARB", "MCHUB", "MCMCBVM", "MCSEQ", "MCVML2", "MCXBAR", "ATC", "ATCL2", "GCEA",
    "RPB", "SDMA", "GL1A", "GL1C", "GL2A", "GL2C", "GCR", "GUS", "UMC", "MMEA",
];

#[repr(C)]
pub struct Queue {
    pub kind: u32,
    pub features: u32,
    pub ring: *mut Packet,
    pub doorbell: Handle,
    /// In packets.
    pub size: u32,
    pub reserved: u32,
    pub id: u64,
}

/// A vendor packet of PM4 commands, or a barrier.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Packet {
    pub header: u16,
    pub front: [u16; 3],
    /// A barrier's dependencies come first.
    pub body: [u64; 6],
    pub completion_signal: Handle,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub address: usize,
    pub size: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub block: u32,
    pub instance: u32,
    pub id: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: u32,
    pub value: u32,
}

#[repr(C)]
pub struct Profile {
    pub agent: Handle,
    pub kind: u32,
    pub events: *const Event,
    pub event_count: u32,
    pub parameters: *const Parameter,
    pub parameter_count: u32,
    pub output: Descriptor,
    pub commands: Descriptor,
}

/// One result of a counter profile.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CounterData {
    pub sample_id: u32,
    pub count: Count,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Count {
    pub event: Event,
    pub value: u64,
}

/// One result of a trace profile: the other arm of the same union.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TraceData {
    pub engine: u32,
    pub bytes: Descriptor,
}

pub type VisitData = unsafe extern "C" fn(u32, *const c_void, *mut c_void) -> Status;

/// The front of aqlprofile's table. ROCr copies only as much as is asked for.
#[repr(C)]
pub struct AqlProfile {
    pub versions: [usize; 2],
    pub error_string: unsafe extern "C" fn(*mut *const c_char) -> Status,
    pub validate_event: unsafe extern "C" fn(Handle, *const Event, *mut bool) -> Status,
    pub start: unsafe extern "C" fn(*mut Profile, *mut Packet) -> Status,
    pub stop: unsafe extern "C" fn(*const Profile, *mut Packet) -> Status,
    pub read: unsafe extern "C" fn(*const Profile, *mut Packet) -> Status,
    pub unused: [usize; 2],
    pub iterate_data: unsafe extern "C" fn(*const Profile, VisitData, *mut c_void) -> Status,
}

pub type VisitCodeObject = unsafe extern "C" fn(Handle, Handle, *mut c_void) -> Status;
pub type GetInfo = unsafe extern "C" fn(Handle, u32, *mut c_void) -> Status;

#[repr(C)]
pub struct Loader {
    pub query_host_address: unsafe extern "C" fn(u64, *mut u64) -> Status,
    pub other_queries: [usize; 2],
    pub iterate_code_objects: unsafe extern "C" fn(Handle, VisitCodeObject, *mut c_void) -> Status,
    pub code_object_get_info: GetInfo,
    pub unused: usize,
    pub iterate_executables: unsafe extern "C" fn(Visit<Handle>, *mut c_void) -> Status,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct SamplingConfiguration {
    pub method: u32,
    pub unit: u32,
    pub min_interval: usize,
    pub max_interval: usize,
    pub flags: u64,
}

/// Both formats. A host trap leaves `snapshot` undefined.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub pc: u64,
    pub exec_mask: u64,
    pub workgroup: [u32; 3],
    pub wave_and_chiplet: u32,
    pub hw_id: u32,
    pub snapshot: [u32; 3],
    pub timestamp: u64,
    pub correlation_id: u64,
}

pub type CopySamples = unsafe extern "C" fn(*mut c_void, usize, *mut c_void) -> Status;
pub type SamplesReady = unsafe extern "C" fn(*mut c_void, usize, usize, CopySamples, *mut c_void);

const _: () = assert!(size_of::<Queue>() == 40 && size_of::<Profile>() == 80);
const _: () = assert!(size_of::<Packet>() == 64 && size_of::<Sample>() == 64);
const _: () = assert!(size_of::<CounterData>() == 32 && size_of::<SamplingConfiguration>() == 32);
