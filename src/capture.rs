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

pub use sqtt_capture::{
    Activity, Agent, CounterProfile, CounterValue, EngineTrace, Error, Event, InstructionType,
    IntervalUnit, Launch, Queue, Recorded, Recorder, Result, Sample, SampleTotals,
    SamplingConfiguration, SamplingMethod, SamplingOptions, SamplingSession, Snapshot, TraceMemory,
    TraceOptions, TraceProfile,
};
