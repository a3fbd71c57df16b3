//! What to record, and the checks that need no GPU.

use regex::Regex;
use serde::Serialize;
use sqtt_capture::store::readable_name;

use super::protocol::{Launches, SamplingPlan};
use super::setting_values::sampling;

const MIB: u64 = 1 << 20;
const MOST_SQ_COUNTERS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kernels: KernelFilter,
    /// By default the first launch with a trace, and otherwise all.
    pub launches: Option<Vec<Launches>>,
    /// The indices of the GPUs. By default, all that can do what is asked.
    pub gpus: Vec<u32>,
    pub trace: Option<TraceRequest>,
    /// Counters to read for each dispatch.
    pub counters: Vec<String>,
    pub sampling: Option<Sampling>,
}

#[derive(Clone, Debug, Default)]
pub struct KernelFilter {
    pub include: Option<Regex>,
    pub exclude: Option<Regex>,
}

/// What the SDK is asked to trace. A recording stores these fields under their names.
#[derive(Clone, Debug, Serialize)]
pub struct TraceRequest {
    /// By default one that every traced engine has.
    pub target_cu: Option<u8>,
    pub engine_mask: u64,
    /// A mask on gfx9, and an index on later GPUs.
    pub simd: u8,
    /// For each GPU, shared by its traced engines.
    pub buffer_size: u64,
    pub sq_counters: Vec<SqCounter>,
    pub sq_period: u8,
    pub sq_target_only: bool,
    pub serialize_all: bool,
    pub occupancy_only: bool,
    pub consecutive: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SqCounter {
    pub name: String,
    pub simd_mask: u8,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sampling {
    pub method: SamplingMethod,
    pub unit: SamplingUnit,
    pub interval: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
pub enum SamplingMethod {
    /// The host interrupts the waves (MI200 and later)
    #[value(alias = "host_trap")]
    HostTrap = sampling::METHOD_HOST_TRAP,
    /// The hardware takes snapshots, with stall reasons (MI300 and later)
    Stochastic = sampling::METHOD_STOCHASTIC,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
pub enum SamplingUnit {
    Time = sampling::UNIT_TIME,
    Cycles = sampling::UNIT_CYCLES,
    Instructions = sampling::UNIT_INSTRUCTIONS,
}

impl Default for TraceRequest {
    fn default() -> Self {
        let usual = sqtt_capture::TraceOptions::default();
        Self {
            target_cu: None,
            engine_mask: usual.engine_mask.into(),
            simd: usual.simd_select,
            buffer_size: usual.buffer_size.into(),
            sq_counters: Vec::new(),
            sq_period: 0,
            sq_target_only: false,
            serialize_all: false,
            occupancy_only: false,
            consecutive: None,
        }
    }
}

impl Sampling {
    pub(super) fn plan(self) -> SamplingPlan {
        SamplingPlan { method: self.method as u32, unit: self.unit as u32, interval: self.interval }
    }
}

impl KernelFilter {
    pub(super) fn is_set(&self) -> bool {
        self.include.is_some() || self.exclude.is_some()
    }

    /// A pattern may match the mangled name or the demangled name.
    pub(super) fn passes(&self, descriptor: &str) -> bool {
        let symbol = descriptor.strip_suffix(".kd").unwrap_or(descriptor);
        let matches =
            |pattern: &Regex| pattern.is_match(symbol) || pattern.is_match(&readable_name(symbol));
        self.include.as_ref().is_none_or(matches) && !self.exclude.as_ref().is_some_and(matches)
    }
}

/// The message of the first rule that is broken.
fn first_broken<const N: usize>(rules: [(bool, &str); N]) -> Result<(), String> {
    rules.into_iter().find(|rule| rule.0).map_or(Ok(()), |rule| Err(rule.1.into()))
}

impl Options {
    pub fn check(&self) -> Result<(), String> {
        let has_counters = !self.counters.is_empty();
        let has_sq_counters = self.trace.as_ref().is_some_and(|t| !t.sq_counters.is_empty());
        let stochastic = self.sampling.filter(|s| s.method == SamplingMethod::Stochastic);
        first_broken([
            (
                self.trace.is_none() && !has_counters && self.sampling.is_none(),
                "without a trace there is nothing to record; add --pmc or --pc-sampling",
            ),
            (
                has_counters && self.sampling.is_some(),
                "--pmc cannot go with --pc-sampling: counting turns clock gating back on after \
                 each kernel, which can hang the GPU while it samples. Record twice",
            ),
            (
                has_counters && has_sq_counters,
                "--pmc cannot go with --sq-counters or --activity: both program the same \
                 counters. Record twice",
            ),
            (
                stochastic.is_some_and(|s| s.unit == SamplingUnit::Time),
                "stochastic sampling cannot count time; use --pc-sampling-unit cycles",
            ),
            (
                stochastic.is_some_and(|s| !s.interval.is_power_of_two()),
                "the --pc-sampling-interval of stochastic sampling must be a power of two",
            ),
        ])?;
        self.trace.as_ref().map_or(Ok(()), TraceRequest::check)
    }
}

impl TraceRequest {
    fn check(&self) -> Result<(), String> {
        let has_counters = !self.sq_counters.is_empty();
        first_broken([
            (self.engine_mask == 0, "--engine-mask selects no shader engine"),
            (self.buffer_size < MIB, "--buffer-size must be at least 1M"),
            (self.sq_counters.len() > MOST_SQ_COUNTERS, "a trace can hold at most 8 --sq-counters"),
            (
                self.sq_counters.iter().any(|counter| !counter.name.starts_with("SQ_")),
                "a trace can hold only counters whose names begin with SQ_; read others with --pmc",
            ),
            (has_counters && self.sq_period == 0, "--sq-counters need an --sq-period from 1 to 32"),
            (
                !has_counters && (self.sq_period != 0 || self.sq_target_only),
                "--sq-period and --sq-target-only need --sq-counters",
            ),
            (
                self.serialize_all && self.consecutive.is_some(),
                "--serialize-all cannot go with --consecutive: the SDK traces consecutive kernels \
                 without touching their queues",
            ),
        ])
    }
}
