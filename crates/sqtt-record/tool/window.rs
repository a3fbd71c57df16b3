//! One trace across consecutive kernels: the SDK's device mode, on one GPU.

use std::collections::HashSet;
use std::ffi::c_int;
use std::sync::{Mutex, Once};
use std::thread::{self, JoinHandle};

use crate::records::Handle;
use crate::sdk::Failure;
use crate::{Tool, callback, lock, problem, while_recording};

pub struct Window {
    /// The trace runs while this context is started.
    context: Handle,
    length: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_open: bool,
    /// How many more dispatches belong to the trace.
    remaining: u32,
    /// The dispatches that belong to the window and are not complete.
    running: HashSet<u64>,
    /// The thread that stops the last trace and delivers it.
    stopper: Option<JoinHandle<()>>,
}

impl Window {
    pub fn new(context: Handle, length: u32) -> Self {
        Self { context, length, state: Mutex::default() }
    }

    /// A chosen dispatch opens the window, or restarts its count. Returns whether the dispatch is
    /// within it, and if so tells `report` whether it is the first.
    pub fn submit(
        &self,
        tool: &Tool,
        dispatch: u64,
        is_chosen: bool,
        report: impl FnOnce(bool),
    ) -> Result<bool, Failure> {
        let mut state = lock(&self.state);
        let opens = is_chosen && !state.is_open;
        if opens {
            state.await_delivery();
            // The SDK does nothing, or stalls the GPU, if this comes before HSA is up.
            tool.sdk.start_context(self.context)?;
            state.is_open = true;
            close_all_at_exit();
        }
        if is_chosen {
            state.remaining = self.length;
        }
        let Some(remaining) = state.remaining.checked_sub(1) else { return Ok(false) };
        state.remaining = remaining;
        state.running.insert(dispatch);
        report(opens);
        Ok(true)
    }

    /// Returns whether the dispatch was within the window.
    pub fn complete(&self, dispatch: u64) -> Result<bool, Failure> {
        let mut state = lock(&self.state);
        let was_within = state.running.remove(&dispatch);
        if state.running.is_empty() && state.remaining == 0 {
            state.close(self.context)?;
        }
        Ok(was_within)
    }
}

impl State {
    /// Stopping waits for the GPU, which the runtime's completion thread must not do.
    fn close(&mut self, context: Handle) -> Result<(), Failure> {
        if std::mem::take(&mut self.is_open) {
            self.remaining = 0;
            let stop = move || callback(|tool| tool.sdk.stop_context(context));
            let thread = thread::Builder::new().name("sqtt-stop".into()).spawn(stop);
            let failure = |error| problem(format!("no thread can stop the trace: {error}"));
            self.stopper = Some(thread.map_err(failure)?);
        }
        Ok(())
    }

    fn await_delivery(&mut self) {
        _ = self.stopper.take().map(JoinHandle::join);
    }
}

/// The SDK discards a trace that is running when it is finalized. Exit handlers run last to first,
/// so this one comes before the SDK's and HIP's.
fn close_all_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn close_all() {
        while_recording(|_, recording| {
            for window in recording.gpus.iter().filter_map(|gpu| gpu.window.as_ref()) {
                let mut state = lock(&window.state);
                state.close(window.context)?;
                state.await_delivery();
            }
            Ok(())
        });
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| _ = atexit(close_all));
}
