//! Decodes AMD GPU thread traces (ATT, SQTT) and exports them, with no ROCm and no GPU.
//!
//! [`export`] is the whole job in one call, and [`analysis`] has the answers that the commands
//! print. To look at the waves yourself, open a [`Capture`],
//! take a dispatch's [`Trace`] and stream it:
//!
//! ```
//! use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
//!
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &sqtt::OpenOptions::default())?;
//! for dispatch in capture.dispatches() {
//!     let trace = dispatch.trace()?;
//!     let program = trace.program();
//!     let waiting = AtomicI64::new(0);
//!     let outcome = trace.for_each_wave(|wave| {
//!         for execution in wave.executions() {
//!             if execution.instruction.is_some_and(|id| program[id].mnemonic() == "s_waitcnt") {
//!                 waiting.fetch_add(execution.stall, Relaxed);
//!             }
//!         }
//!     })?;
//!     println!("{} waves waited for {} cycles", outcome.waves, waiting.load(Relaxed));
//! #   assert!(waiting.into_inner() > 0);
//! }
//! # Ok::<(), sqtt::Error>(())
//! ```
//!
//! Work runs on the current rayon pool, and results do not depend on its size. Damage that can be
//! worked around is reported as [`Diagnostic`]s, and only what stops the work is an [`Error`].

#![warn(missing_docs)]

// In the order in which data flows. A stage uses only the stages before it.
use sqtt_decode::{code, control_flow, diagnostic, error, isa, iterations, lean, limits, matrix};
use sqtt_decode::{model, stall_reason, stitch, target, token, units, wave};

mod cancellation;
mod parallel;

mod input;
mod manifest;

mod instruction_sums;
mod pipeline;

pub mod analysis;
pub mod document;
pub mod tables;

mod export;

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub mod capture;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[doc(hidden)]
pub mod internals;

pub use analysis::wait_links::{WaitLink, WaitLinker};
pub use cancellation::Cancellation;
pub use code::{Instruction, InstructionId, Program, SourceFrame};
pub use diagnostic::{Diagnostic, Severity};
pub use error::{Error, Result};
pub use export::html::{DetailChoice, HtmlOptions, WrittenPage, html_diff, html_report};
pub use export::{ExportOptions, ExportedDispatch, ExportedFormat, Format, Manifest, export};
pub use input::{Disassembler, RawBuffer};
pub use isa::Counter;
pub use model::{Execution, Wave};
pub use pipeline::{Capture, Dispatch, OpenOptions, Outcome, Selection, Trace};
pub use stall_reason::StallReason;
pub use target::{Family, Gpu};
pub use units::{Category, Cycle, Pc, WaveState};
pub use wave::{Location, Segment};

/// Runs the examples of the how-to page as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/how-to/library.md")]
struct HowTo;
