//! Why profiling failed.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The result of anything in this module that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why profiling failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A library or a device is missing from this machine.
    #[error("{0}")]
    Unavailable(String),
    /// This GPU cannot do what was asked.
    #[error("{0}")]
    Unsupported(String),
    /// An option has a value that cannot work.
    #[error("{0}")]
    InvalidOption(String),
    /// A profile was started twice, or used before its start.
    #[error("{0}")]
    OutOfOrder(&'static str),
    /// Another profile or sampling session holds the hardware.
    #[error("{0}")]
    Busy(String),
    /// ROCr or aqlprofile refused a call.
    #[error("{function} failed with status {status:#x}: {message}")]
    #[non_exhaustive]
    Call {
        /// The C function.
        function: &'static str,
        /// The call's `hsa_status_t`.
        status: u32,
        /// The library's explanation.
        message: String,
    },
    /// ROCr or aqlprofile gave a result that cannot be right, or cannot be read.
    #[error("{0}")]
    BadResult(String),
    /// The queue made no progress. The call may be repeated, and then waits again.
    #[error("waited {after:?} for {what}; a kernel is hung, or needs a longer Queue::set_timeout")]
    #[non_exhaustive]
    Timeout {
        /// What was waited for.
        what: &'static str,
        /// For how long.
        after: Duration,
    },
    /// The thread that takes the data could not be started, or it panicked.
    #[error("the thread that takes the data {0}")]
    Consumer(String),
    /// A file or folder could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// What was being written.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
}

impl Error {
    pub(super) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Write { path: path.into(), cause }
    }

    pub(super) fn no_thread(cause: io::Error) -> Self {
        Self::Consumer(format!("could not be started: {cause}"))
    }

    pub(super) fn consumer_panicked() -> Self {
        Self::Consumer("has panicked".into())
    }
}

/// Refuses an option unless it `holds`.
pub(super) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidOption(problem())) }
}
