//! Wires the stages together, and owns parallelism and the bound on memory.
//!
//! A [`Capture`] lists its dispatches without reading a trace. A dispatch's [`Trace`] has been
//! surveyed and knows its code. Streaming it decodes and stitches the waves, a batch at a time.

mod capture;
mod engines;
mod inference;
mod options;
mod selection;
mod stream;
mod trace;

pub use capture::{Capture, Dispatch};
pub use options::OpenOptions;
pub use selection::Selection;
pub use stream::{Outcome, Sink};
pub use trace::Trace;
