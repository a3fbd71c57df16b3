//! Saving what is under way when the process ends.
//!
//! The SDK lets the program see a kernel's end first, and then stops the trace and copies it on
//! another thread. It waits for that only at `exit`. Python's workers end by `_exit`, or by SIGTERM
//! from their pool, often just after their last kernel. So both are held up here for a while.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
use std::sync::{Once, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{mem, process, ptr};

use crate::protocol::Event;
use crate::{imports, samples, while_recording};

/// For the kernels and their data, and as much again for what is then flushed.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const SIGTERM: c_int = 15;
const SIG_DFL: usize = 0;

/// The thread that does the work, with its process. Whoever ends the process may hold any lock.
static SAVER: OnceLock<(u32, Thread)> = OnceLock::new();
static IS_DUE: AtomicBool = AtomicBool::new(false);
static IS_SAVED: AtomicBool = AtomicBool::new(false);
/// `exit` has begun, so the SDK may be going away.
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static REAL_EXIT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    safe fn raise(signal: c_int) -> c_int;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    /// The first word of an action is its handler.
    fn sigaction(signal: c_int, new: *const c_void, old: &mut [usize; 19]) -> c_int;
    fn signal(signal: c_int, handler: usize) -> usize;
}

/// A process that records no dispatch is left as it is.
pub fn watch() {
    static WATCHED: Once = Once::new();
    WATCHED.call_once(|| {
        atexit(before_exit);
        let saver = thread::Builder::new().name("sqtt-save".into()).spawn(save_when_due);
        let Ok(saver) = saver else { return };
        SAVER.get_or_init(|| (process::id(), saver.thread().clone()));
        // SAFETY: the names are C strings, and the handler does only what is safe in one.
        unsafe {
            REAL_EXIT.store(dlsym(ptr::null_mut(), c"_exit".as_ptr()), SeqCst);
            imports::redirect(c"_exit", before_bare_exit as *const () as usize);
            let is_python = !dlsym(ptr::null_mut(), c"Py_IsInitialized".as_ptr()).is_null();
            if is_python && termination_handler() == SIG_DFL {
                signal(SIGTERM, before_termination as *const () as usize);
            }
        }
    });
}

/// Says that the process has sent all that it has.
pub fn finish() {
    while_recording(samples::flush);
    while_recording(|tool, recording| {
        tool.link.send(&Event::Finished { most_launches: recording.chooser.most_launches() });
        Ok(())
    });
}

/// The SDK discards a trace across kernels that is running when it is finalized.
fn close_windows() {
    while_recording(|_, recording| {
        let mut windows = recording.gpus.iter().filter_map(|gpu| gpu.window.as_ref());
        windows.try_for_each(|window| window.close())
    });
}

/// Exit handlers run last to first, so this one comes before the SDK's and HIP's.
extern "C" fn before_exit() {
    IS_EXITING.store(true, SeqCst);
    close_windows();
}

fn save_when_due() {
    while !IS_DUE.load(SeqCst) {
        thread::park();
    }
    let start = Instant::now();
    let is_whole = while_recording(|_, recording| {
        let left = || LONGEST_WAIT.saturating_sub(start.elapsed());
        Ok(recording.gpus.iter().all(|gpu| gpu.pending.await_all(left())))
    });
    if !IS_EXITING.load(SeqCst) {
        close_windows();
        if is_whole { finish() } else { while_recording(samples::flush) }
    }
    IS_SAVED.store(true, SeqCst);
}

/// It takes no lock and allocates nothing, so a signal handler or the child of a `vfork` may call it.
fn await_saver() {
    let Some((_, saver)) = SAVER.get().filter(|(pid, _)| *pid == process::id()) else { return };
    IS_DUE.store(true, SeqCst);
    saver.unpark();
    let start = Instant::now();
    while !IS_SAVED.load(SeqCst) && start.elapsed() < 2 * LONGEST_WAIT {
        thread::sleep(Duration::from_millis(1));
    }
}

extern "C" fn before_bare_exit(status: c_int) -> ! {
    await_saver();
    // SAFETY: it is what the program's calls of `_exit` led to.
    unsafe {
        mem::transmute::<*mut c_void, extern "C" fn(c_int) -> !>(REAL_EXIT.load(SeqCst))(status)
    }
}

fn termination_handler() -> usize {
    let mut action = [0; 19];
    // SAFETY: there is room for glibc's struct, and nothing is changed.
    unsafe { sigaction(SIGTERM, ptr::null(), &mut action) };
    action[0]
}

extern "C" fn before_termination(_signal: c_int) {
    // A later handler that calls the one before it does not expect to end there.
    if termination_handler() == before_termination as *const () as usize {
        await_saver();
        // SAFETY: it restores the default, by which the process ends as this handler returns.
        unsafe { signal(SIGTERM, SIG_DFL) };
        raise(SIGTERM);
    }
}
