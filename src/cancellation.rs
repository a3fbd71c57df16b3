//! Work on threads of its own, which another thread can stop.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    static OF_THIS_POOL: OnceCell<Cancellation> = const { OnceCell::new() };
}

/// Stops the work that [`run`](Self::run) runs. Its clones stop the same work.
///
/// ```
/// let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
/// let cancellation = sqtt::Cancellation::default();
/// let summarise = || capture.summary(&Default::default());
/// assert!(cancellation.run(2, summarise)?.is_ok());
///
/// cancellation.cancel(); // Usually from another thread.
/// assert!(matches!(cancellation.run(2, summarise)?, Err(sqtt::Error::Cancelled)));
/// # Ok::<(), sqtt::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Makes the work fail with [`Error::Cancelled`] at its next batch of waves or next dispatch.
    /// What it has not finished writing is removed.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Runs `work` on a rayon pool that ends with it. Unlike rayon's global pool, that also works
    /// after `fork`. Fails if the threads cannot be started.
    pub fn run<T: Send>(&self, threads: usize, work: impl FnOnce() -> T + Send) -> Result<T> {
        let (mut work, mut result) = (Some(work), None);
        self.run_once(threads, &mut || result = work.take().map(|work| work()))?;
        Ok(result.expect("the work has run"))
    }

    fn run_once(&self, threads: usize, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        let serve = |thread: ThreadBuilder| {
            OF_THIS_POOL.with(|cell| _ = cell.set(self.clone()));
            thread.run();
        };
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        pool.build_scoped(serve, |pool| pool.install(work)).map_err(|cause| {
            Error::InvalidOption(format!("cannot start {threads} threads: {cause}"))
        })
    }
}

/// Fails if this thread's work was cancelled.
pub(crate) fn check() -> Result<()> {
    match OF_THIS_POOL.with(|cell| cell.get().is_some_and(|own| own.0.load(Relaxed))) {
        true => Err(Error::Cancelled),
        false => Ok(()),
    }
}
