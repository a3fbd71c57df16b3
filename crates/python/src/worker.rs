//! Work on threads of its own, while Python's thread waits without the GIL and heeds Ctrl-C.
//!
//! The threads never take the GIL, and none outlives its work, so a forked child misses none.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::{Duration, Instant};
use std::{mem, process};

use pyo3::prelude::*;
use sqtt::Cancellation;
use sqtt::cli::Outcome;
use sqtt::internals::take_bus_errors_first;

use crate::messages::{deliver, raise, raise_other};

/// How often signals are looked for.
const POLL: Duration = Duration::from_millis(50);
/// How long cancelled work gets to remove its unfinished files. Then it ends in the background.
const GRACE: Duration = Duration::from_secs(2);
/// How many results may wait for their reader.
const AHEAD: usize = 8;

/// The workers that have not yet sent a result.
static STARTING: AtomicUsize = AtomicUsize::new(0);

/// Runs before `fork`, since a lock that another thread's call holds would stay locked in the child.
/// It keeps the GIL, so that no further call starts.
#[pyfunction]
pub fn wait_for_calls(py: Python<'_>) -> PyResult<()> {
    while STARTING.load(SeqCst) > 0 {
        thread::sleep(Duration::from_millis(1));
        py.check_signals()?;
    }
    Ok(())
}

struct Starting;

impl Starting {
    fn new() -> Self {
        STARTING.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for Starting {
    fn drop(&mut self) {
        STARTING.fetch_sub(1, SeqCst);
    }
}

/// The worker's end.
pub struct Results<T> {
    sender: SyncSender<T>,
    starting: Option<Starting>,
}

impl<T> Results<T> {
    /// Waits for room. Returns whether anyone still reads.
    pub fn send(&mut self, result: T) -> bool {
        self.starting = None;
        self.sender.send(result).is_ok()
    }
}

/// Python's end. Dropping it cancels the work.
pub struct Worker<T> {
    results: Receiver<T>,
    thread: Option<JoinHandle<sqtt::Result<()>>>,
    cancellation: Cancellation,
    /// The process and the thread that started it.
    owner: (u32, ThreadId),
    signals_checked: Instant,
}

/// Runs one call to its end.
pub fn run<T: Send + 'static>(
    threads: usize,
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> PyResult<T> {
    let mut worker = Worker::start(threads, |results| _ = results.send(work()))?;
    let outcome = worker.next()?;
    worker.join()?;
    deliver(outcome)
}

impl<T: Send + 'static> Worker<T> {
    pub fn start(
        threads: usize,
        work: impl FnOnce(&mut Results<T>) + Send + 'static,
    ) -> PyResult<Self> {
        take_bus_errors_first();
        let ((sender, receiver), cancellation) = (sync_channel(AHEAD), Cancellation::default());
        let mut results = Results { sender, starting: Some(Starting::new()) };
        let own = cancellation.clone();
        let thread = thread::Builder::new().spawn(move || own.run(threads, || work(&mut results)));
        let thread =
            thread.map_err(|cause| raise_other(format!("cannot start a thread: {cause}")))?;
        let (owner, signals_checked) = ((process::id(), thread::current().id()), Instant::now());
        Ok(Self { results: receiver, thread: Some(thread), cancellation, owner, signals_checked })
    }

    /// The next result. Any thread may ask, with or without the GIL.
    pub fn next(&mut self) -> PyResult<T> {
        if self.is_forked() {
            return Err(raise_other("a stream cannot cross `fork`; read the table anew".into()));
        }
        take_bus_errors_first();
        // The GIL can take milliseconds to get, and only Python's own threads see signals.
        let is_due = self.signals_checked.elapsed() >= POLL;
        let result = if thread::current().id() != self.owner.1 {
            self.results.recv().ok()
        } else if !is_due && let Ok(ready) = self.results.try_recv() {
            Some(ready)
        } else {
            Python::attach(|py| self.wait(py).inspect_err(|_| self.stop(py)))?
        };
        result
            .ok_or_else(|| self.join().err().unwrap_or_else(|| raise_other("it has ended".into())))
    }

    fn wait(&mut self, py: Python<'_>) -> PyResult<Option<T>> {
        loop {
            py.check_signals()?;
            self.signals_checked = Instant::now();
            let results = &mut self.results;
            match py.detach(move || results.recv_timeout(POLL)) {
                Err(RecvTimeoutError::Timeout) => take_bus_errors_first(),
                result => return Ok(result.ok()),
            }
        }
    }

    fn stop(&mut self, py: Python<'_>) {
        self.cancellation.cancel();
        let (results, end) = (&mut self.results, Instant::now() + GRACE);
        let left = move || end.saturating_duration_since(Instant::now());
        py.detach(move || while results.recv_timeout(left()).is_ok() {});
    }

    /// Waits for the threads to end, which they do at once after the last result.
    pub fn join(&mut self) -> PyResult<()> {
        match self.thread.take().map(JoinHandle::join) {
            None => Ok(()),
            Some(Ok(started)) => started.map_err(|error| raise(error.into())),
            Some(Err(panic)) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                Err(raise_other(format!("sqtt has a fault: {text}")))
            }
        }
    }
}

impl<T> Worker<T> {
    fn is_forked(&self) -> bool {
        process::id() != self.owner.0
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.cancellation.cancel();
        if self.is_forked() {
            // Their thread is not in this process, and may have held the channel's lock.
            mem::forget((self.thread.take(), mem::replace(&mut self.results, sync_channel(0).1)));
        }
    }
}
