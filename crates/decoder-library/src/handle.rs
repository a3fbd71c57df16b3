//! The functions of AMD's release 0.2 that work on a handle.
//!
//! A call copies what it needs of its handle and holds no lock while a callback runs. So threads
//! can parse at once, and a callback can use any function.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use sqtt_decode::wave::Convention;

use crate::abi::{self, DataCallback, Handle, IsaCallback, Record, RecordCallback, Status, status};
use crate::callbacks::{Callback, Receiver};
use crate::chunks::Chunks;
use crate::code::{CodeSource, LoadedObject};
use crate::filter::{Delivery, Filter};
use crate::parse::Parse;
use crate::{lock, status_of};

/// Ids are never used twice, so a stale handle is refused.
static DECODERS: Mutex<BTreeMap<Handle, Arc<Decoder>>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// Nothing shorter than a trace's header is a chunk, or worth cutting out.
const HEADER_BYTES: u64 = 8;

#[derive(Default)]
struct Decoder {
    settings: Mutex<Settings>,
    chunks: Chunks,
}

#[derive(Clone, Default)]
struct Settings {
    objects: Vec<Arc<LoadedObject>>,
    isa: Option<Callback<IsaCallback>>,
    data: Option<Callback<DataCallback>>,
    filter: Filter,
}

fn with_decoder(handle: Handle, work: impl FnOnce(&Decoder) -> Result<(), Status>) -> Status {
    let decoder = lock(&DECODERS).get(&handle).cloned();
    status_of(|| work(decoder.as_deref().ok_or(status::INVALID_ARGUMENT)?))
}

fn require(is_valid: bool) -> Result<(), Status> {
    if is_valid { Ok(()) } else { Err(status::INVALID_ARGUMENT) }
}

/// # Safety
///
/// Unless it is null, `start` must have `length` bytes that stay unchanged during the call.
unsafe fn bytes_at<'a>(start: *const c_void, length: u64) -> Result<&'a [u8], Status> {
    if length == 0 {
        return Ok(&[]);
    }
    require(!start.is_null() && isize::try_from(length).is_ok())?;
    // SAFETY: our caller vouches for it.
    Ok(unsafe { std::slice::from_raw_parts(start.cast(), length as usize) })
}

/// Makes a decoder that has no code, no callbacks and no filter.
#[unsafe(no_mangle)]
pub extern "C" fn rocprof_trace_decoder_create_handle(handle: Option<&mut Handle>) -> Status {
    let Some(handle) = handle else { return status::INVALID_ARGUMENT };
    *handle = Handle { id: NEXT_ID.fetch_add(1, Ordering::Relaxed) };
    lock(&DECODERS).insert(*handle, Arc::default());
    status::SUCCESS
}

/// Frees a decoder, once the calls that are using it have returned.
#[unsafe(no_mangle)]
pub extern "C" fn rocprof_trace_decoder_destroy_handle(handle: Handle) -> Status {
    let decoder = lock(&DECODERS).remove(&handle);
    status_of(|| require(decoder.is_some()))
}

/// Copies a code object, in place of any with the same id.
///
/// # Safety
///
/// `elf` must have `elf_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_codeobj_load(
    handle: Handle,
    id: u64,
    address: u64,
    size: u64,
    elf: *const c_void,
    elf_size: u64,
) -> Status {
    with_decoder(handle, |decoder| {
        let end = address.checked_add(size).ok_or(status::INVALID_ARGUMENT)?;
        require(size > 0 && elf_size > 0)?;
        // SAFETY: our caller vouches for it.
        let object = LoadedObject::new(id, address..end, unsafe { bytes_at(elf, elf_size) }?)?;
        let objects = &mut lock(&decoder.settings).objects;
        objects.retain(|earlier| earlier.id != id);
        objects.push(Arc::new(object));
        Ok(())
    })
}

/// Forgets a code object.
#[unsafe(no_mangle)]
pub extern "C" fn rocprof_trace_decoder_codeobj_unload(handle: Handle, id: u64) -> Status {
    with_decoder(handle, |decoder| {
        let objects = &mut lock(&decoder.settings).objects;
        objects.remove(objects.iter().position(|object| object.id == id).ok_or(status::ERROR)?);
        Ok(())
    })
}

/// Takes instructions from `callback` instead of the loaded code objects. Null undoes that.
///
/// # Safety
///
/// The callback must behave as the header describes, on every thread that parses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_set_isa_callback(
    handle: Handle,
    callback: Option<IsaCallback>,
    user: *mut c_void,
) -> Status {
    with_decoder(handle, |decoder| {
        // SAFETY: our caller vouches for it.
        lock(&decoder.settings).isa = unsafe { Callback::new(callback, user) };
        Ok(())
    })
}

/// Takes buffers from `callback` instead of the argument of a parse. Null undoes that.
///
/// # Safety
///
/// The callback must behave as the header describes, on every thread that parses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_set_se_data_callback(
    handle: Handle,
    callback: Option<DataCallback>,
    user: *mut c_void,
) -> Status {
    with_decoder(handle, |decoder| {
        // SAFETY: our caller vouches for it.
        lock(&decoder.settings).data = unsafe { Callback::new(callback, user) };
        Ok(())
    })
}

/// Chooses the records of later parses and scans. Null chooses all.
///
/// # Safety
///
/// The filter's sizes and count must be no larger than its memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_set_record_filter(
    handle: Handle,
    filter: *const abi::RecordFilter,
) -> Status {
    with_decoder(handle, |decoder| {
        // SAFETY: our caller vouches for it.
        lock(&decoder.settings).filter = unsafe { Filter::read(filter) }?;
        Ok(())
    })
}

/// Decodes one shader engine's trace, or every buffer of the handle's data callback.
///
/// # Safety
///
/// `data` must have `size` bytes, and `records` must behave as the header describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_parse(
    handle: Handle,
    data: *const c_void,
    size: u64,
    records: Option<RecordCallback>,
    user: *mut c_void,
) -> Status {
    with_decoder(handle, |decoder| {
        // SAFETY: our caller vouches for it.
        let callback = unsafe { Callback::new(records, user) }.ok_or(status::INVALID_ARGUMENT)?;
        let Settings { objects, isa, data: buffers, filter } = lock(&decoder.settings).clone();
        let needs_code = filter.delivery(abi::Wave::TYPE) != Delivery::Never;
        if needs_code && isa.is_none() && objects.is_empty() {
            return Err(status::NOT_IMPLEMENTED);
        }
        let source = isa.map_or(CodeSource::Objects(objects), CodeSource::Callback);
        let parse = Parse::new(Receiver { callback, filter }, source, Convention::Amd02);
        match buffers {
            Some(buffers) => parse.all(&buffers),
            // SAFETY: likewise.
            None => parse.one(unsafe { bytes_at(data, size) }?),
        }
    })
}

/// Finds the dispatches and flushes of one chunk of a trace.
///
/// # Safety
///
/// `data` must have `size` bytes, and `records` must behave as the header describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_quick_scan(
    handle: Handle,
    chunk_index: u64,
    data: *const c_void,
    size: u64,
    records: Option<RecordCallback>,
    user: *mut c_void,
) -> Status {
    // rocprofv3 asks in this way whether scanning works, and aborts on any other answer.
    if data.is_null() || size == 0 {
        return status::SUCCESS;
    }
    with_decoder(handle, |decoder| {
        require(size >= HEADER_BYTES)?;
        // SAFETY: our caller vouches for both.
        let (chunk, callback) = unsafe { (bytes_at(data, size)?, Callback::new(records, user)) };
        let callback = callback.ok_or(status::INVALID_ARGUMENT)?;
        let filter = lock(&decoder.settings).filter;
        decoder.chunks.scan(chunk_index, chunk, &Receiver { callback, filter })
    })
}

/// Writes the bytes from `begin` to `end` of a chunk as a trace of their own.
///
/// # Safety
///
/// `data` must have `size` bytes, and `out` must have room for `out_size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_build_standalone(
    handle: Handle,
    chunk_index: u64,
    data: *const c_void,
    size: u64,
    begin: u64,
    end: u64,
    out: *mut c_void,
    out_size: Option<&mut u64>,
) -> Status {
    with_decoder(handle, |decoder| {
        let out_size = out_size.ok_or(status::INVALID_ARGUMENT)?;
        require(!out.is_null() && end.saturating_sub(begin) > HEADER_BYTES && end <= size)?;
        // SAFETY: our caller vouches for it.
        let chunk = unsafe { bytes_at(data, size) }?;
        let trace = decoder.chunks.cut(chunk_index, chunk, begin as usize..end as usize)?;
        if std::mem::replace(out_size, trace.len() as u64) < trace.len() as u64 {
            return Err(status::OUT_OF_RESOURCES);
        }
        // SAFETY: `out` has at least this much room, and `trace` is our own memory.
        unsafe { out.cast::<u8>().copy_from_nonoverlapping(trace.as_ptr(), trace.len()) };
        Ok(())
    })
}
