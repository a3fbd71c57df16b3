//! Fitting the options to the GPUs of one process.
//!
//! The SDK builds its packets later, inside the program's `hsa_init`, where a bad value ends the
//! process. It also drops some bad values silently. So all of them are checked here.

use std::collections::BTreeMap;

use super::counter_names::find_counter;
use super::options::{Options, Sampling};
use super::protocol::{GpuInfo, GpuPlan, Launches, Plan};
use super::records::{Counter, Handle};
use super::setting_values::sampling;
use super::settings::SamplingChoice;
use super::system::System;
use super::trace_plan::{self, TraceBuffer};

#[derive(Debug, Default)]
pub struct Planned {
    pub plan: Plan,
    pub buffers: BTreeMap<Handle, TraceBuffer>,
    /// The counters that are read for each dispatch.
    pub counters: Vec<Counter>,
    /// Why GPUs were left out.
    pub omissions: Vec<String>,
    /// What will be wrong with the traces of the others.
    pub warnings: Vec<String>,
    /// By the index of the GPU.
    pub target_cus: BTreeMap<u32, u8>,
}

/// A GPU that cannot do what is asked is left out, unless it was named or no other is left.
pub fn plan(
    options: &Options,
    sdk_version: u32,
    gpus: &[GpuInfo],
    system: &System,
) -> Result<Planned, String> {
    if gpus.is_empty() {
        return Err("rocprofiler-sdk sees no GPU".into());
    }
    let exists = |index: u32| gpus.iter().any(|gpu| gpu.agent.gpu_index == index);
    if let Some(index) = options.gpus.iter().find(|&&index| !exists(index)) {
        let labels = Vec::from_iter(gpus.iter().map(|gpu| gpu.agent.label()));
        return Err(format!("there is no GPU {index}, only {}", labels.join(", ")));
    }

    let last = if options.trace.is_some() { 1 } else { u64::MAX };
    let plan = Plan {
        gpus: Vec::new(),
        launches: options.launches.clone().unwrap_or(vec![Launches { first: 1, last }]),
        reports_every_launch: options.sampling.is_some() && options.launches.is_none(),
        consecutive: options.trace.as_ref().and_then(|trace| trace.consecutive),
        sampling: options.sampling.map(Sampling::plan),
        serializes_all: !options.counters.is_empty()
            || options.trace.as_ref().is_some_and(|trace| trace.serialize_all),
    };
    let mut planned = Planned { plan, ..Planned::default() };
    let is_named = !options.gpus.is_empty();
    for gpu in gpus.iter().filter(|gpu| !is_named || options.gpus.contains(&gpu.agent.gpu_index)) {
        if let Err(reason) = planned.add(gpu, options, sdk_version, system) {
            planned.omissions.push(format!("{} {reason}", gpu.agent.label()));
        }
    }
    match planned.omissions.first() {
        Some(reason) if is_named || planned.plan.gpus.is_empty() => Err(reason.clone()),
        _ => Ok(planned),
    }
}

impl Planned {
    /// An error continues a sentence that begins with the GPU.
    fn add(
        &mut self,
        gpu: &GpuInfo,
        options: &Options,
        sdk_version: u32,
        system: &System,
    ) -> Result<(), String> {
        let agent = gpu.agent.id;
        let plan = |trace| trace_plan::plan(trace, gpu, sdk_version, system);
        let trace = options.trace.as_ref().map(plan).transpose()?;
        let counters = options.counters.iter().map(|name| find_counter(gpu, name).cloned());
        let counters = counters.collect::<Result<Vec<_>, _>>()?;
        options.sampling.map_or(Ok(()), |wanted| check_sampling(gpu, wanted))?;

        let ids = counters.iter().map(|counter| counter.id).collect();
        let traced_engines = trace.as_ref().map_or(0, |trace| trace.buffer.engines as u32);
        let parameters = trace.map_or(Vec::new(), |trace| {
            self.buffers.insert(agent, trace.buffer);
            self.target_cus.insert(gpu.agent.gpu_index, trace.target_cu);
            self.warnings.extend(trace.warning.map(|text| format!("{} {text}", gpu.agent.label())));
            trace.parameters
        });
        self.plan.gpus.push(GpuPlan { agent, parameters, traced_engines, counters: ids });
        self.counters.extend(counters);
        Ok(())
    }
}

fn check_sampling(gpu: &GpuInfo, wanted: Sampling) -> Result<(), String> {
    let wanted = wanted.plan();
    let needs_power = |choice: &SamplingChoice| choice.flags & sampling::INTERVAL_POW2 != 0;
    let fits = |choice: &SamplingChoice| {
        (choice.method, choice.unit) == (wanted.method, wanted.unit)
            && (choice.min_interval..=choice.max_interval).contains(&wanted.interval)
            && (wanted.interval.is_power_of_two() || !needs_power(choice))
    };
    let describe = |choice: &SamplingChoice| {
        let method = match choice.method {
            sampling::METHOD_HOST_TRAP => "host-trap",
            sampling::METHOD_STOCHASTIC => "stochastic",
            _ => "an unknown method",
        };
        let unit = match choice.unit {
            sampling::UNIT_TIME => "microseconds",
            sampling::UNIT_CYCLES => "cycles",
            _ => "instructions",
        };
        let power = if needs_power(choice) { " (a power of two)" } else { "" };
        format!("{method} every {} to {} {unit}{power}", choice.min_interval, choice.max_interval)
    };
    match (&gpu.sampling[..], &gpu.failed_query) {
        (choices, _) if choices.iter().any(fits) => Ok(()),
        ([], Some(reason)) => Err(format!("cannot sample PCs: {reason}")),
        ([], None) => Err("cannot sample PCs".into()),
        (choices, _) => {
            let choices = Vec::from_iter(choices.iter().map(describe)).join(", or ");
            Err(format!("cannot sample in that way; it offers {choices}"))
        }
    }
}
