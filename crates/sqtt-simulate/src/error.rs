//! Why the model gives no answer.

/// Why there is no model of a kernel.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Declined {
    /// No wave of the kernel was traced from its launch to its end.
    #[error("no wave of the kernel was traced from its launch to its end")]
    NoWave,
    /// Too few of the executed instructions are known.
    #[error("the model needs the code, and {:.0}% of the executions have none", 100.0 * missing)]
    NoCode {
        /// The part of the executions that has no instruction.
        missing: f64,
    },
    /// The simulated waves wait for each other at a barrier.
    #[error("the kernel uses its barriers in a way that the model does not follow")]
    Barriers,
    /// The simulation of the unchanged kernel differs too much from the trace.
    #[error(
        "the model cannot reproduce the unchanged kernel: its wave time is off by {:+.1}%, and its \
         worst class of cycles by {:.1} points",
        100.0 * fit.wave_time,
        100.0 * fit.worst_class
    )]
    Misfit {
        /// The errors.
        fit: crate::Fit,
    },
}

/// Why an edit cannot be made. The text says what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub(crate) String);

/// Returns a [`Refused`] with a formatted text.
macro_rules! refuse {
    ($($text:tt)*) => { return Err($crate::error::Refused(format!($($text)*))) };
}
pub(crate) use refuse;
