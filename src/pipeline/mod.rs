//! Wires the stages together, and owns parallelism and the bound on memory.
//!
//! A [`Capture`] lists its dispatches without reading a trace. A dispatch's [`Trace`] has been
//! prescanned and knows its code. Streaming it decodes and stitches the waves, a batch at a time.
//!
//! An [`Input`] is such a capture or an earlier export. One function for each question streams it
//! through the analyses and assembles a [`Report`], and [`overview`] asks them all at once.

mod baseline;
mod capture;
mod diff;
mod engines;
mod exported;
mod exported_code;
mod exported_files;
mod exported_records;
mod exported_stream;
mod hotspots;
mod inference;
mod launches;
mod loops;
mod options;
mod overview;
mod owners;
mod profiles;
mod regions;
mod report;
mod sampled;
mod selection;
mod source;
mod stream;
mod subject;
mod summary;
mod trace;
mod untraced;
mod waits;
mod workers;

pub use baseline::Run;
pub use capture::{Capture, Dispatch};
pub use diff::{Diff, DiffOptions, KernelDiff, Unchecked, UncheckedReason, diff};
pub use hotspots::hotspots;
pub use launches::{Condition, Difference};
pub use loops::{LoopRow, LoopsReport, loops};
pub use options::OpenOptions;
pub use overview::{Details, overview};
pub use regions::{Regions, marker_clocks, regions};
pub use report::{Answer, Coverage, Report};
pub use selection::Selection;
pub use source::Input;
pub use stream::{Outcome, Sink};
pub use subject::Subject;
pub use summary::{KernelSummary, Summary, summary};
pub use trace::{Trace, UNKNOWN_GPU};
pub use untraced::Untraced;
pub use waits::waits;
