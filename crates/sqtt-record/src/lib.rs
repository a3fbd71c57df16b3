//! Recording an unmodified program through rocprofiler-sdk.
//!
//! The SDK loads our tool library (`tool/`) into each process that uses a GPU. The tool connects
//! to us, is told what to ask of the SDK, and sends whatever it is given. For each process, one
//! thread here takes that into a buffer pool, and the pool's thread writes it under rocprofv3's
//! file names.
//!
//! ```text
//! SDK callback ─> tool ═ socket ═> connection ─> pool ─> writer ─> store
//! ```

#![cfg(can_record)]

mod protocol;
mod setting_values;
mod settings;

mod connection;
mod counter_names;
mod deadline;
mod definitions;
mod folder;
mod introduction;
mod launch;
mod libraries;
mod options;
mod outcome;
mod plan;
mod python;
mod signals;
mod sources;
mod stage;
mod system;
mod target_cu;
mod trace_plan;
mod writer;

pub use definitions::Definitions;
pub use folder::{Existing, Folder};
pub use introduction::{Introduction, version_text};
pub use launch::{Launcher, Recorded};
pub use options::{KernelFilter, Options, Sampling, SamplingMethod, SamplingUnit};
pub use options::{SqCounter, TraceRequest};
pub use outcome::{Verdict, listed};
pub use protocol::Launches;
pub use signals::end_as_interrupted;
pub use stage::Stage;
pub use system::{Device, SDK_LIBRARY, System};

// Under the names that they have in the tool library, which compiles them too.
use sqtt_capture::store::{records, wire};
