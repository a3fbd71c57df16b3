//! The tool library, which rocprofiler-sdk loads into the recorded program.
//!
//! `build.rs` compiles it with nothing but `std`, and `sqtt record` carries it. It runs inside
//! somebody else's process, so it does as little as it can: it opens no output file, installs no
//! signal handler, prints nothing, and links to no part of ROCm. `Cargo.toml` lists it as an
//! example so that it is formatted, linted and tested with the rest.

#![cfg(can_record)]
#![allow(unsafe_code)] // It is a foreign interface throughout.

// Links to the files that `sqtt record` compiles too.
mod protocol;
mod records;
#[cfg(test)]
mod setting_values;
mod settings;
mod uri;
mod wire;

mod abi;
mod code_objects;
mod dispatches;
#[cfg(test)]
mod layout_probe;
mod link;
mod samples;
mod sdk;
mod setup;
mod shader_data;
mod window;

use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use abi::{ClientId, ConfigureResult};
use link::Link;
use protocol::{Event, Interest};
use sdk::{Failure, Sdk};
use setup::Recording;

/// What is known from the start.
struct Tool {
    link: Link,
    sdk: Sdk,
    interest: Interest,
    /// Set once the SDK has accepted the whole plan.
    recording: OnceLock<Recording>,
}

static TOOL: OnceLock<Tool> = OnceLock::new();

/// The entry point of a rocprofiler-sdk tool. Null declines.
///
/// # Safety
///
/// `id` must point to the client id of an SDK of that `version`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprofiler_configure(
    version: u32,
    _runtime_version: *const c_char,
    _priority: u32,
    id: *mut c_void,
) -> *const c_void {
    static RESULT: ConfigureResult =
        ConfigureResult { size: size_of::<ConfigureResult>(), initialize, finalize, tool_data: 0 };

    // A program can hold two SDKs. The first one gets the tool.
    let introduce = || catch_unwind(|| Tool::introduce(version)).ok().flatten();
    let is_accepted =
        TOOL.get().is_none() && introduce().is_some_and(|tool| TOOL.set(tool).is_ok());
    if !is_accepted {
        return std::ptr::null();
    }
    // SAFETY: `sqtt record` turns away the versions whose client id has another layout.
    unsafe { (*id.cast::<ClientId>()).name = c"sqtt".as_ptr() };
    (&raw const RESULT).cast()
}

impl Tool {
    fn introduce(sdk_version: u32) -> Option<Self> {
        let link = Link::connect()?;
        let hello = Event::Hello { pid: std::process::id(), sdk_version };
        let interest = link.ask::<Option<Interest>>(&hello).flatten()?;
        let sdk = Sdk::find().map_err(|failure| link.send(&failure)).ok()?;
        Some(Self { link, sdk, interest, recording: OnceLock::new() })
    }
}

extern "C" fn initialize(_finalize: *const c_void, _tool_data: usize) -> c_int {
    callback(setup::start);
    0
}

/// Runs from `atexit`, when the SDK has stopped the contexts and waited for the queues.
extern "C" fn finalize(_tool_data: usize) {
    while_recording(samples::flush);
    while_recording(|tool, recording| {
        tool.link.send(&Event::Finished { most_launches: recording.chooser.most_launches() });
        Ok(())
    });
}

/// Runs the body of a callback, and reports its failure or its panic. Nothing runs in the child of
/// a `fork`, where a thread that no longer exists may hold any of the locks.
fn callback<T: Default>(body: impl FnOnce(&'static Tool) -> Result<T, Failure>) -> T {
    let Some(tool) = TOOL.get().filter(|tool| tool.link.is_open()) else { return T::default() };
    let outcome = catch_unwind(AssertUnwindSafe(|| body(tool)));
    let outcome = outcome.unwrap_or_else(|_| Err(problem("the tool library panicked")));
    outcome.map_err(|failure| tool.link.send(&failure)).unwrap_or_default()
}

/// As [`callback`], but only once recording has been set up.
fn while_recording<T: Default>(
    body: impl FnOnce(&'static Tool, &'static Recording) -> Result<T, Failure>,
) -> T {
    callback(|tool| tool.recording.get().map_or(Ok(T::default()), |set_up| body(tool, set_up)))
}

fn problem(message: impl Into<String>) -> Failure {
    Box::new(Event::Problem { message: message.into() })
}

/// A panic has been reported already, and the program must go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
