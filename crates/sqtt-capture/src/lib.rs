//! The GPU side of [sqtt](https://docs.rs/sqtt): safe Rust over HSA and aqlprofile, and the buffer
//! pool and file store that both ways of capturing use. Use it as `sqtt::capture`.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]
#![warn(missing_docs)]
#![allow(unsafe_code)] // This crate is a foreign interface.

mod agent;
mod aqlprofile;
mod claim;
mod code_objects;
mod counters;
mod error;
mod launch_writer;
mod memory;
mod profile;
mod queue;
mod recorder;
mod runtime;
mod sample;
mod sample_record;
mod sampling;
mod sampling_options;
mod signal;
mod trace;
mod uri;

// For `sqtt record`, and for the tests.
#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod pool;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod trace_buffer;

pub use agent::Agent;
pub use counters::{CounterProfile, CounterValue, Event};
pub use error::{Error, Result};
pub use launch_writer::Launch;
pub use queue::Queue;
pub use recorder::{Recorded, Recorder};
pub use sample::{Activity, InstructionType, Sample, Snapshot};
pub use sampling::{SampleTotals, SamplingSession};
pub use sampling_options::{IntervalUnit, SamplingConfiguration, SamplingMethod, SamplingOptions};
pub use trace::{EngineTrace, TraceMemory, TraceOptions, TraceProfile};
