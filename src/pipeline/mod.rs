//! From a capture's files to streams of stitched waves, in parallel and in bounded memory.
//!
//! A [`Capture`] lists its dispatches without reading a trace. A dispatch's [`Trace`] knows its
//! code, and streams its waves a batch at a time, whether they are raw or exported.

mod capture;
mod dispatch_names;
mod exported;
mod options;
mod raw;
mod report;
mod sampled;
mod selection;
mod sink;
mod trace;

pub use capture::{Capture, Dispatch};
pub(crate) use capture::{Takes, only_totals};
pub(crate) use dispatch_names::DispatchNames;
pub(crate) use exported::totals::holds_totals;
pub use options::OpenOptions;
pub(crate) use raw::capture::{RawCapture, RawDispatch};
pub(crate) use raw::trace::{Kernel, RawTrace, UNKNOWN_GPU};
pub(crate) use raw::untraced::Untraced;
pub(crate) use report::SCHEMA_VERSION;
pub use report::{Answer, Coverage, Report};
pub use selection::Selection;
pub(crate) use selection::matches;
pub use sink::Outcome;
pub(crate) use sink::{Sink, Stream};
pub use trace::Trace;
pub(crate) use trace::{Consumer, lifetime};
