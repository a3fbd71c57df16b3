//! Timing a library with AMD's decoder interface, with callbacks that do next to nothing.

#![allow(unsafe_code)] // It loads and calls a foreign library.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rocprof_trace_decoder::abi::{Record, Status, status};
use rocprof_trace_decoder::*;
use sqtt::{Capture, OpenOptions};

type ParseData = unsafe extern "C" fn(
    Option<abi::DataCallback>,
    Option<abi::RecordCallback>,
    Option<abi::IsaCallback>,
    *mut c_void,
) -> Status;

/// Each instruction's text and size, by its place in its code object and by its GPU address.
type Listing = HashMap<abi::Pc, (String, u32)>;

/// A capture's traces and code in memory, so that no reading or disassembling is timed.
#[derive(Default)]
pub struct Workload {
    dispatches: Vec<(Vec<Vec<u8>>, Listing)>,
    waves: u64,
    pub instructions: u64,
}

impl Workload {
    pub fn of(path: &Path) -> Result<Self> {
        let (capture, mut workload) =
            (Capture::open(&[path], &OpenOptions::default())?, Self::default());
        for dispatch in capture.dispatches() {
            let trace = dispatch.trace()?;
            let outcome = trace.for_each_wave(|_| {})?;
            workload.waves += outcome.waves;
            workload.instructions += outcome.instructions;
            let listing = sqtt::internals::listing(&trace)
                .map(|(pc, text, size)| (Some(pc).into(), (text.into(), size)));
            workload.dispatches.push((sqtt::internals::buffers(&trace), listing.collect()));
        }
        Ok(workload)
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dispatches, waves, instructions } = self;
        let buffers = dispatches.iter().flat_map(|dispatch| &dispatch.0);
        let (count, megabytes) =
            (buffers.clone().count(), buffers.map(Vec::len).sum::<usize>() as f64 / 1e6);
        write!(f, "{megabytes:.0} MB in {count} traces, {waves} waves, {instructions} instructions")
    }
}

pub struct Library(ParseData);

/// What the callbacks of one call share.
struct Call<'a> {
    buffer: Cell<Option<&'a [u8]>>,
    listing: &'a Listing,
    instructions: Cell<u64>,
}

impl Library {
    pub const OURS: Self = Self(rocprof_trace_decoder_parse_data);
    pub const OURS_BY_HANDLE: Self = Self(parse_by_handle);

    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user vouches that it has AMD's interface. It is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(path.canonicalize()?)?));
            Ok(Self(*library.get("rocprof_trace_decoder_parse_data")?))
        }
    }

    /// One call for each trace, as rocprofv3 makes them.
    pub fn decode(&self, workload: &Workload) -> Result<Duration> {
        let (start, mut instructions) = (Instant::now(), 0);
        for (buffers, listing) in &workload.dispatches {
            for buffer in buffers {
                let call =
                    Call { buffer: Some(&buffer[..]).into(), listing, instructions: 0.into() };
                let user = (&raw const call).cast_mut().cast();
                // SAFETY: the callbacks keep to the interface, and `call` outlives them.
                let result =
                    unsafe { self.0(Some(give_buffer), Some(count), Some(give_text), user) };
                ensure!(result == status::SUCCESS, "a library failed with status {result}");
                instructions += call.instructions.get();
            }
        }
        // Releases of AMD's differ in a few records, such as those of a barrier.
        let expected = workload.instructions;
        ensure!(
            instructions.abs_diff(expected) <= expected / 20,
            "a library found {instructions} instructions instead of {expected}"
        );
        Ok(start.elapsed())
    }
}

/// The same call through the handle interface, with the making of the handle.
unsafe extern "C" fn parse_by_handle(
    data: Option<abi::DataCallback>,
    records: Option<abi::RecordCallback>,
    isa: Option<abi::IsaCallback>,
    user: *mut c_void,
) -> Status {
    let mut handle = abi::Handle::default();
    rocprof_trace_decoder_create_handle(Some(&mut handle));
    // SAFETY: the callbacks are as `parse_data` needs them.
    let result = unsafe {
        rocprof_trace_decoder_set_se_data_callback(handle, data, user);
        rocprof_trace_decoder_set_isa_callback(handle, isa, user);
        rocprof_trace_decoder_parse(handle, std::ptr::null(), 0, records, user)
    };
    rocprof_trace_decoder_destroy_handle(handle);
    result
}

unsafe extern "C" fn give_buffer(start: *mut *mut u8, length: *mut u64, user: *mut c_void) -> u64 {
    // SAFETY: `user` is the `Call`, and the others are for us to set. Decoders only read the buffer.
    unsafe {
        let buffer = (*user.cast::<Call>()).buffer.take().unwrap_or_default();
        (*start, *length) = (buffer.as_ptr().cast_mut(), buffer.len() as u64);
        *length
    }
}

unsafe extern "C" fn count(
    kind: u32,
    records: *mut c_void,
    count: u64,
    user: *mut c_void,
) -> Status {
    if kind == abi::Wave::TYPE {
        // SAFETY: `user` is the `Call`, and the records are `count` waves.
        let (call, waves) = unsafe {
            (
                &*user.cast::<Call>(),
                std::slice::from_raw_parts(records.cast::<abi::Wave>(), count as usize),
            )
        };
        call.instructions
            .update(|sum| sum + waves.iter().map(|wave| wave.instruction_count).sum::<u64>());
    }
    status::SUCCESS
}

unsafe extern "C" fn give_text(
    room: *mut c_char,
    size: *mut u64,
    length: *mut u64,
    pc: abi::Pc,
    user: *mut c_void,
) -> Status {
    // SAFETY: `user` is the `Call`, `room` has `*length` bytes, and the others are for us to set.
    unsafe {
        let Some((text, bytes)) = (*user.cast::<Call>()).listing.get(&pc) else {
            return status::INVALID_ARGUMENT;
        };
        if length.replace(text.len() as u64) < text.len() as u64 {
            return status::OUT_OF_RESOURCES;
        }
        room.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        *size = (*bytes).into();
    }
    status::SUCCESS
}
