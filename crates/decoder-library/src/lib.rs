//! sqtt behind the C interface of AMD's `rocprof-trace-decoder`, so that programs written for that
//! library can load this one instead. `include/sqtt_decoder.h` declares it for C.

#![allow(unsafe_code)] // It is a foreign interface throughout.

pub mod abi;
mod callbacks;
mod chunks;
mod code;
mod filter;
mod handle;
mod parse;

use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use abi::{DataCallback, IsaCallback, RecordCallback, Status, Version, info, status};
use callbacks::{Callback, Receiver};
use code::CodeSource;
use filter::Filter;
pub use handle::*;
use parse::Parse;
use sqtt_decode::wave::Convention;

/// Tells the release of AMD's whose interface this is.
#[unsafe(no_mangle)]
pub extern "C" fn rocprof_trace_decoder_get_version(version: Option<&mut Version>) -> Status {
    let Some(version) = version else { return status::INVALID_ARGUMENT };
    *version = Version { size: size_of::<Version>() as u64, major: 0, minor: 2, patch: 2 };
    status::SUCCESS
}

/// Decodes every buffer that `data` gives, and hands `records` the records of AMD's 0.1.6, with the
/// events and dispatches of 0.2.
///
/// All callbacks are called on the calling thread.
///
/// # Safety
///
/// The callbacks must behave as the header describes. In particular a buffer must stay valid and
/// unchanged until `data` is called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprof_trace_decoder_parse_data(
    data: Option<DataCallback>,
    records: Option<RecordCallback>,
    isa: Option<IsaCallback>,
    user: *mut c_void,
) -> Status {
    // SAFETY: our caller vouches for the callbacks.
    let (data, records, isa) = unsafe {
        (Callback::new(data, user), Callback::new(records, user), Callback::new(isa, user))
    };
    let (Some(data), Some(callback)) = (data, records) else { return status::INVALID_ARGUMENT };
    let receiver = Receiver { callback, filter: Filter::default() };
    let source = isa.map_or(CodeSource::NONE, CodeSource::Callback);
    status_of(|| Parse::new(receiver, source, Convention::Amd016).all(&data))
}

/// A panic must not unwind into the caller.
fn status_of(work: impl FnOnce() -> Result<(), Status>) -> Status {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(status::ERROR));
    result.err().unwrap_or(status::SUCCESS)
}

/// What outlives a call is only ever changed in one step, so a panic leaves it whole.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Describes a notice. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn rocprof_trace_decoder_get_info_string(notice: u32) -> *const c_char {
    let text = match notice {
        0 => c"Nothing to report.",
        info::DATA_LOST => {
            c"Packets were dropped or the buffer is damaged, so records are missing."
        }
        info::STITCH_INCOMPLETE => c"Some instructions could not be matched to the code.",
        info::WAVE_INCOMPLETE => c"The trace ends before some of its waves do.",
        _ => c"Unknown notice.",
    };
    text.as_ptr()
}

/// Describes a status. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn rocprof_trace_decoder_get_status_string(code: Status) -> *const c_char {
    let text = match code {
        status::SUCCESS => c"Success.",
        status::ERROR => c"Decoding failed, or a code object is unreadable or not loaded.",
        status::OUT_OF_RESOURCES => c"A buffer was too small, or the chunk before this one was not scanned.",
        status::INVALID_ARGUMENT => c"An argument is invalid.",
        status::INVALID_SHADER_DATA => c"A buffer holds no thread trace, or a damaged one.",
        status::NOT_IMPLEMENTED => {
            c"Not implemented: waves with neither a code object nor an ISA callback, marker records, \
              or code for a GPU that sqtt does not know."
        }
        _ => c"Unknown status.",
    };
    text.as_ptr()
}

#[test]
fn a_panic_becomes_a_status() {
    assert_eq!(status_of(|| panic!("a fault of ours")), status::ERROR);
}
