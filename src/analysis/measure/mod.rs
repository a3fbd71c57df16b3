//! What the measurements of workgroups have in common: timed waves, their barriers' releases, the
//! critical path, and sums over every workgroup or over a sample.

mod by_instruction;
mod by_workgroup;
mod chain;
mod loads;
mod path;
mod pipes;
mod releases;
mod sample;
mod timed_wave;
mod totals;
mod wave_filter;
mod wording;

pub(crate) use by_instruction::ByInstruction;
pub(crate) use by_workgroup::{ByWorkgroup, Collector, Group, Measurement, waves};
pub(crate) use chain::ChainSums;
pub(crate) use loads::{Latencies, LoadSums};
pub(crate) use path::{Leg, PathSums, legs};
pub use pipes::Pipe;
pub(crate) use pipes::{PipeRates, Sharing};
pub(crate) use releases::{Arrival, last_arrivals, releases};
pub(crate) use sample::{EngineSample, Sample, SamplePlan};
pub(crate) use timed_wave::{Retirement, Step, TimedWave, WaveTimer};
pub(crate) use totals::{Executed, ExecutionSums};
pub use wave_filter::WaveFilter;
#[cfg(feature = "cli")]
pub(crate) use wave_filter::parse_range;
pub(crate) use wording::{
    NONE_SELECTED, kernel_heading, kernel_sections, percentiles, sample_note,
};
