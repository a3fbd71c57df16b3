//! One trace across consecutive kernels: the SDK's device mode, on one GPU.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread::{self, JoinHandle};

use crate::records::Handle;
use crate::sdk::Failure;
use crate::{Tool, callback, lock, problem};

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

    /// Ends the trace if one is running, and waits until it has been delivered.
    pub fn close(&self) -> Result<(), Failure> {
        let mut state = lock(&self.state);
        state.close(self.context)?;
        state.await_delivery();
        Ok(())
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
