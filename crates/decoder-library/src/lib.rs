//! sqtt behind the C interface of AMD's `rocprof-trace-decoder`, so that programs written for that
//! library can load this one instead. `include/sqtt_decoder.h` declares it for C.

#![allow(unsafe_code)] // It is a foreign interface throughout.

pub mod abi;
mod client;
mod parse;

use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use abi::{DataCallback, IsaCallback, RecordCallback, Status, info, status};
use client::Client;

/// Decodes every buffer that `data` gives, and hands the records to `records`.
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
    let (Some(data), Some(records)) = (data, records) else { return status::INVALID_ARGUMENT };
    // SAFETY: our caller vouches for the callbacks.
    let client = unsafe { Client::new(data, records, isa, user) };
    without_unwinding(|| parse::parse(&client))
}

/// Nothing outlives a call, so a panic leaves no broken state behind.
fn without_unwinding(work: impl FnOnce() -> Status) -> Status {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(status::ERROR)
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
        status::ERROR => c"Decoding failed.",
        status::OUT_OF_RESOURCES => c"A buffer was too small.",
        status::INVALID_ARGUMENT => c"An argument is invalid.",
        status::INVALID_SHADER_DATA => c"A buffer holds no thread trace, or a damaged one.",
        _ => c"Unknown status.",
    };
    text.as_ptr()
}

#[test]
fn a_panic_becomes_a_status() {
    assert_eq!(without_unwinding(|| panic!("a fault of ours")), status::ERROR);
}
