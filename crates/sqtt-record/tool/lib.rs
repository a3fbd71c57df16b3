//! The tool library, which rocprofiler-sdk loads into the recorded program.
//!
//! `build.rs` compiles it with nothing but `std`, and `sqtt record` carries it. It runs inside
//! somebody else's process, so it does as little as it can: it opens no output file, prints
//! nothing, and links to no part of ROCm. `Cargo.toml` lists it as an example so that it is
//! formatted, linted and tested with the rest.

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
mod ending;
mod imports;
#[cfg(test)]
mod layout_probe;
mod link;
mod pending;
mod samples;
mod sdk;
mod setup;
mod shader_data;
mod window;

use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{self, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, process};

use abi::{ClientId, ConfigureResult};
use link::Link;
use protocol::{Event, Interest, LoadedSdk};
use sdk::{Failure, Sdk};
use setup::Recording;

/// What is known from the start.
struct Tool {
    link: Link,
    sdk: Sdk,
    loaded: LoadedSdk,
    interest: Interest,
    /// Set once the SDK has accepted the whole plan.
    recording: OnceLock<Recording>,
}

static TOOL: OnceLock<Tool> = OnceLock::new();

const DEFINITIONS_VARIABLE: &str = "ROCPROFILER_METRICS_PATH";

/// The entry point of a rocprofiler-sdk tool. Null declines.
///
/// # Safety
///
/// `id` must point to the client id of an SDK of that `version`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprofiler_configure(
    version: u32,
    version_text: *const c_char,
    _priority: u32,
    id: *mut c_void,
) -> *const c_void {
    static RESULT: ConfigureResult =
        ConfigureResult { size: size_of::<ConfigureResult>(), initialize, finalize, tool_data: 0 };

    // A program can hold two SDKs. The first to call gets the tool, and its text is within it.
    let introduce = || Tool::introduce(version, sdk::library_of(version_text.cast()));
    let introduce = || catch_unwind(introduce).ok().flatten();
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
    fn introduce(version: u32, library: PathBuf) -> Option<Self> {
        let absolute = |path: PathBuf| path::absolute(&path).unwrap_or(path);
        let definitions = env::var_os(DEFINITIONS_VARIABLE).map(PathBuf::from).map(absolute);
        let loaded = LoadedSdk { version, library: absolute(library.clone()), definitions };
        let link = Link::new()?;
        link.open(|_| true);
        let hello = Event::Hello { pid: process::id(), sdk: loaded.clone() };
        let interest = link.ask::<Option<Interest>>(&hello).flatten()?;
        let sdk = Sdk::find(&library).map_err(|failure| link.send(&failure)).ok()?;
        if let Some(folder) = &interest.definitions {
            // SAFETY: the SDK offers no other way. It and ROCr call `setenv` while they start too,
            // so a program that could not bear this could not bear them.
            unsafe { env::set_var(DEFINITIONS_VARIABLE, folder) };
        }
        Some(Self { link, sdk, loaded, interest, recording: OnceLock::new() })
    }
}

extern "C" fn initialize(_finalize: *const c_void, _tool_data: usize) -> c_int {
    callback(setup::start);
    0
}

/// Runs from `atexit`, when the SDK has stopped the contexts and waited for the queues.
extern "C" fn finalize(_tool_data: usize) {
    ending::finish();
}

/// Comes before the callbacks that show a GPU in use. In the child of a `fork` it begins the child's
/// own recording. If the parent had used a GPU the child stays out, since a thread that no longer
/// exists may hold any of the locks.
fn note_gpu_use() {
    static FIRST_USER: AtomicU32 = AtomicU32::new(0);
    let Some((tool, recording)) = TOOL.get().and_then(|tool| Some((tool, tool.recording.get()?)))
    else {
        return;
    };
    let pid = process::id();
    let is_first =
        FIRST_USER.compare_exchange(0, pid, SeqCst, SeqCst).err().is_none_or(|p| p == pid);
    tool.link.open(|socket| {
        let gpus = is_first.then(|| recording.described.clone());
        socket.send(&Event::Forked { pid, sdk: tool.loaded.clone(), gpus }) && is_first
    });
}

/// Runs the body of a callback, and reports its failure or its panic. Nothing runs in a process
/// that is not connected.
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
