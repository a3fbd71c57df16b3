//! Lets a program that owns an HSA queue profile itself: thread traces, counters and PC samples.
//!
//! **This has run against the real ROCr runtime on a simulated device, and not yet on a GPU.**
//! ROCr and aqlprofile are loaded at run time, so building needs no ROCm. To profile a program
//! without changing it, use `sqtt record`.
//!
//! ```no_run
//! use sqtt::capture::{Agent, Launch, Queue, Recorder, TraceOptions, TraceProfile};
//! # fn dispatch_my_kernel(_: *mut std::ffi::c_void) {}
//!
//! let agent = Agent::all()?.remove(0);
//! let queue = Queue::new(&agent)?;
//! let mut profile = TraceProfile::new(&queue, &TraceOptions::default())?;
//! let mut recorder = Recorder::create(&agent, "capture")?;
//!
//! profile.start()?;
//! dispatch_my_kernel(queue.as_raw());
//! let mut launch = Launch::default();
//! launch.traces = profile.stop()?;
//!
//! recorder.save(launch)?;
//! recorder.finish()?; // `sqtt summary capture` reads it.
//! # Ok::<(), sqtt::capture::Error>(())
//! ```

#![allow(unsafe_code)] // This module is a foreign interface.

mod abi;
mod agent;
mod aqlprofile;
mod claim;
mod code_objects;
mod counters;
mod error;
mod launch_writer;
mod memory;
pub(crate) mod pool;
mod profile;
mod queue;
mod recorder;
mod runtime;
mod sample;
mod sample_record;
mod sampling;
mod sampling_options;
mod signal;
pub(crate) mod store;
mod trace;
pub(crate) mod trace_buffer;
mod uri;

pub use agent::Agent;
pub use counters::{CounterProfile, CounterValue, Event};
pub use error::{Error, Result};
pub use queue::Queue;
pub use recorder::{Launch, Recorded, Recorder};
pub use sample::{Activity, InstructionType, Sample, Snapshot};
pub use sampling::{SampleTotals, SamplingSession};
pub use sampling_options::{IntervalUnit, SamplingConfiguration, SamplingMethod, SamplingOptions};
pub use trace::{EngineTrace, TraceMemory, TraceOptions, TraceProfile};
