//! The C types, and how sqtt's records become them. `include/sqtt_decoder.h` describes each field.
//!
//! A value that is too large for its field is stored as the field's maximum.

use std::ffi::{c_char, c_void};

use sqtt_decode::{units, wave};

pub type Status = u32;
pub type DataCallback = unsafe extern "C" fn(*mut *mut u8, *mut u64, *mut c_void) -> u64;
pub type RecordCallback = unsafe extern "C" fn(u32, *mut c_void, u64, *mut c_void) -> Status;
pub type IsaCallback =
    unsafe extern "C" fn(*mut c_char, *mut u64, *mut u64, Pc, *mut c_void) -> Status;

pub mod status {
    pub const SUCCESS: u32 = 0;
    pub const ERROR: u32 = 1;
    pub const OUT_OF_RESOURCES: u32 = 2;
    pub const INVALID_ARGUMENT: u32 = 3;
    pub const INVALID_SHADER_DATA: u32 = 4;
    pub const NOT_IMPLEMENTED: u32 = 5;
}

pub mod info {
    pub const DATA_LOST: u32 = 1;
    pub const STITCH_INCOMPLETE: u32 = 2;
    pub const WAVE_INCOMPLETE: u32 = 3;
}

/// The record type whose pointer is the GPU's generation itself.
pub const GFXIP: u32 = 0;
/// The last record type: a user marker with its name. It is never delivered.
pub const MARKER: u32 = 11;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle {
    pub id: u64,
}

#[repr(C)]
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub size: u64,
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RecordRequest {
    pub size: u64,
    pub record_type: u32,
    pub flags: u32,
}

impl RecordRequest {
    pub const IMMEDIATE: u32 = 1;
}

#[repr(C)]
pub struct RecordFilter {
    pub size: u64,
    pub requests: *const RecordRequest,
    pub count: u64,
}

/// What the record callback is handed an array of.
pub trait Record {
    /// The callback's first argument.
    const TYPE: u32;
}

macro_rules! record_types {
    ($($name:ident = $code:literal, $bytes:literal bytes;)*) => {$(
        impl Record for $name {
            const TYPE: u32 = $code;
        }
        const _: () = assert!(size_of::<$name>() == $bytes);
    )*};
}

record_types! {
    Occupancy = 1, 32 bytes;
    Counters = 2, 24 bytes;
    Wave = 3, 64 bytes;
    Info = 4, 4 bytes;
    Event = 5, 40 bytes;
    ShaderData = 6, 24 bytes;
    Realtime = 7, 24 bytes;
    Frequency = 8, 8 bytes;
    OtherSimd = 9, 24 bytes;
    Dispatch = 10, 80 bytes;
}

#[repr(C)]
pub struct Info(pub u32);

#[repr(C)]
pub struct Frequency(pub u64);

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pc {
    pub address: u64,
    pub code_object: u64,
}

impl From<Option<units::Pc>> for Pc {
    fn from(pc: Option<units::Pc>) -> Self {
        let units::Pc { address, code_object } = pc.unwrap_or_default();
        Self { address, code_object }
    }
}

#[repr(C)]
pub struct Occupancy {
    pub pc: Pc,
    pub time: u64,
    reserved: u8,
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
    pub flags: u32,
}

impl From<wave::Occupancy> for Occupancy {
    fn from(wave::Occupancy { time, location, start, entry, launcher }: wave::Occupancy) -> Self {
        let workgroup = launcher.workgroup.map_or(0, |id| 1 | u32::from(id) << 1);
        Self {
            pc: entry.into(),
            time: time.max(0) as u64,
            reserved: 0,
            cu: location.cu,
            simd: location.simd,
            slot: location.slot,
            flags: u32::from(start)
                | u32::from(launcher.me) << 1
                | u32::from(launcher.pipe) << 4
                | workgroup << 8
                | u32::from(launcher.cluster) << 16,
        }
    }
}

#[repr(C)]
pub struct Counters {
    pub time: i64,
    pub counts: [u16; 4],
    pub cu: u8,
    pub bank: u8,
}

impl From<wave::CounterSample> for Counters {
    fn from(wave::CounterSample { time, counts, cu, bank }: wave::CounterSample) -> Self {
        Self { time, counts, cu, bank }
    }
}

#[repr(C)]
pub struct State {
    pub state: i32,
    pub cycles: i32,
}

fn narrow(cycles: i64) -> i32 {
    cycles.min(i32::MAX.into()) as i32
}

impl From<wave::Segment> for State {
    #[inline]
    fn from(segment: wave::Segment) -> Self {
        Self { state: segment.state() as i32, cycles: narrow(segment.cycles()) }
    }
}

#[repr(C)]
pub struct Instruction {
    pub category_and_stall: u32,
    pub duration: i32,
    pub time: i64,
    pub pc: Pc,
}

impl Instruction {
    #[inline]
    pub(crate) fn new(record: &wave::Record, pc: Pc) -> Self {
        let stall = record.stall().min(0xff_ffff) as u32;
        let category_and_stall = stall << 8 | u32::from(record.category_code());
        Self { category_and_stall, duration: narrow(record.duration), time: record.time, pc }
    }
}

#[repr(C)]
pub struct Wave {
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
    pub contexts: u8,
    pub dispatcher: u8,
    pub workgroup: u8,
    pub cluster: u8,
    reserved: u8,
    size: u64,
    pub begin: i64,
    pub end: i64,
    pub state_count: u64,
    pub instruction_count: u64,
    pub states: *mut State,
    pub instructions: *mut Instruction,
}

impl Wave {
    pub(crate) fn new(
        track: &wave::Track,
        states: &mut [State],
        instructions: &mut [Instruction],
    ) -> Self {
        let wave::Track { location, launcher, .. } = track;
        Self {
            cu: location.cu,
            simd: location.simd,
            slot: location.slot,
            contexts: u8::try_from(track.contexts).unwrap_or(u8::MAX),
            dispatcher: launcher.me << 4 | launcher.pipe,
            workgroup: launcher.workgroup.unwrap_or(0),
            cluster: launcher.cluster,
            reserved: 0,
            size: size_of::<Self>() as u64,
            begin: track.begin,
            end: track.end,
            state_count: states.len() as u64,
            instruction_count: instructions.len() as u64,
            states: states.as_mut_ptr(),
            instructions: instructions.as_mut_ptr(),
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Event {
    size: u64,
    pub time: i64,
    pub event_type: u32,
    pub me: u8,
    pub pipe: u8,
    pub flags: u16,
    pub payload: u64,
    pub offset: u64,
}

impl From<wave::Event> for Event {
    fn from(
        wave::Event { time, event_type, me, pipe, flags, payload, offset }: wave::Event,
    ) -> Self {
        let (size, event_type) = (size_of::<Self>() as u64, event_type as u32);
        Self { size, time, event_type, me, pipe, flags, payload, offset: offset as u64 }
    }
}

#[repr(C)]
pub struct ShaderData {
    pub time: i64,
    pub value: u64,
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
    pub flags: u8,
    reserved: u32,
}

impl From<wave::ShaderData> for ShaderData {
    fn from(wave::ShaderData { time, value, location, flags }: wave::ShaderData) -> Self {
        let (cu, simd, slot) = (location.cu, location.simd, location.slot);
        Self { time, value: value.into(), cu, simd, slot, flags, reserved: 0 }
    }
}

#[repr(C)]
pub struct Realtime {
    pub time: i64,
    pub ticks: u64,
    reserved: u64,
}

impl From<wave::RealtimeSample> for Realtime {
    fn from(wave::RealtimeSample { time, ticks }: wave::RealtimeSample) -> Self {
        Self { time, ticks, reserved: 0 }
    }
}

#[repr(C)]
pub struct OtherSimd {
    size: u64,
    pub time: i64,
    pub cycles: u16,
    pub wgp: u8,
    pub category: u8,
}

impl From<wave::OtherSimd> for OtherSimd {
    fn from(wave::OtherSimd { time, cycles, wgp, category }: wave::OtherSimd) -> Self {
        Self { size: size_of::<Self>() as u64, time, cycles, wgp, category: category as u8 }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    size: u64,
    pub time: i64,
    pub me: u8,
    pub pipe: u8,
    pub user_sgprs: u16,
    pub flags: u32,
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
    pub workgroup_size: [u32; 3],
    packet_address: u64,
    pub offset: u64,
    pub entry: Pc,
}

impl From<wave::Launch> for Dispatch {
    fn from(launch: wave::Launch) -> Self {
        Self {
            size: size_of::<Self>() as u64,
            time: launch.time,
            me: launch.me,
            pipe: launch.pipe,
            user_sgprs: launch.user_sgprs,
            flags: launch.flags,
            vgprs: launch.vgprs.unwrap_or(0),
            sgprs: launch.sgprs.unwrap_or(0),
            lds_bytes: launch.lds_bytes.unwrap_or(0),
            workgroup_size: launch.workgroup_size,
            packet_address: 0,
            offset: launch.offset as u64,
            entry: launch.entry.into(),
        }
    }
}
