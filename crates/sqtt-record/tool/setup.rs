//! Describing the GPUs to `sqtt record`, and asking the SDK for what it then plans.

use std::ffi::c_void;

use crate::abi::{self, CounterInfo, Status};
use crate::dispatches::{self, Chooser};
use crate::pending::Pending;
use crate::protocol::{Event, GpuInfo, GpuPlan, Plan};
use crate::records::{Agent, Counter, Handle};
use crate::sdk::{Failure, Sdk};
use crate::settings::SamplingChoice;
use crate::window::Window;
use crate::{Tool, code_objects, problem, samples, shader_data};

/// A plan that the SDK has accepted.
pub struct Recording {
    /// What the plan was made from.
    pub described: Vec<GpuInfo>,
    pub gpus: Vec<RecordedGpu>,
    pub chooser: Chooser,
    pub sample_buffer: Option<Handle>,
    /// The process that set it up. The children of a `fork` inherit it.
    pub pid: u32,
    pub serializes_all: bool,
}

pub struct RecordedGpu {
    pub agent: Handle,
    pub traced_engines: u32,
    /// For traces that span consecutive kernels.
    pub window: Option<Window>,
    pub counter_config: Option<Handle>,
    pub counters: Vec<Handle>,
    pub pending: Pending,
}

impl Recording {
    pub fn gpu(&self, agent: Handle) -> Option<&RecordedGpu> {
        self.gpus.iter().find(|gpu| gpu.agent == agent)
    }
}

/// The SDK takes its configuration only now. HSA is not up yet.
pub fn start(tool: &'static Tool) -> Result<(), Failure> {
    let sdk = &tool.sdk;
    let gpus = visible_gpus(sdk)?.into_iter().map(|agent| describe(tool, agent));
    let described = Vec::from_iter(gpus);
    let question = Event::Gpus { gpus: described.clone() };
    let Some(plan) = tool.link.ask::<Option<Plan>>(&question).flatten() else { return Ok(()) };

    let context = new_context(sdk)?;
    let (code, launches) =
        (abi::CALLBACK_TRACING_CODE_OBJECT, abi::CALLBACK_TRACING_KERNEL_DISPATCH);
    sdk.configure_callback_tracing_service(context, code, None, 0, code_objects::on_record, 0)?;
    sdk.configure_callback_tracing_service(context, launches, None, 0, dispatches::on_record, 0)?;
    let gpus =
        plan.gpus.iter().map(|gpu| configure_gpu(sdk, context, gpu.clone(), plan.consecutive));
    let gpus = gpus.collect::<Result<Vec<_>, _>>()?;
    let sample_buffer = samples::configure(sdk, context, &plan)?;

    let mut contexts = vec![context];
    if gpus.iter().any(|gpu| gpu.counter_config.is_some()) {
        let (counting, decide, counts) =
            (new_context(sdk)?, dispatches::counts, dispatches::on_counts);
        sdk.configure_callback_dispatch_counting_service(counting, decide, 0, counts, 0)?;
        contexts.push(counting);
    }
    for context in contexts {
        let mut is_valid = 0;
        sdk.context_is_valid(context, &mut is_valid)?;
        if is_valid == 0 {
            return Err(problem("rocprofiler-sdk finds the requested services invalid together"));
        }
        sdk.start_context(context)?;
    }
    let (pid, serializes_all) = (std::process::id(), plan.serializes_all);
    let chooser = Chooser::new(plan);
    let recording = Recording { described, gpus, chooser, sample_buffer, pid, serializes_all };
    _ = tool.recording.set(recording);
    tool.link.send(&Event::Ready);
    Ok(())
}

fn new_context(sdk: &Sdk) -> Result<Handle, Failure> {
    // The SDK insists on a zero.
    let mut context = Handle::default();
    sdk.create_context(&mut context).map(|()| context)
}

fn configure_gpu(
    sdk: &Sdk,
    context: Handle,
    GpuPlan { agent, mut parameters, traced_engines, counters }: GpuPlan,
    consecutive: Option<u32>,
) -> Result<RecordedGpu, Failure> {
    let (window, counter_config, pending) = (None, None, Pending::default());
    let mut gpu = RecordedGpu { agent, traced_engines, window, counter_config, counters, pending };
    let (list, count) = (parameters.as_mut_ptr(), parameters.len());
    let (data, user) = (shader_data::entry, shader_data::tagged(0));
    if let Some(length) = consecutive {
        let own = new_context(sdk)?;
        sdk.configure_device_thread_trace_service(own, agent, list, count, data, user)?;
        gpu.window = Some(Window::new(own, length));
    } else if traced_engines > 0 {
        let decide = dispatches::traces;
        sdk.configure_dispatch_thread_trace_service(context, agent, list, count, decide, data, 0)?;
    }
    if !gpu.counters.is_empty() {
        let config = gpu.counter_config.insert(Handle::default());
        sdk.create_counter_config(agent, gpu.counters.as_mut_ptr(), gpu.counters.len(), config)?;
    }
    Ok(gpu)
}

/// Appends a query's list to the `Vec<Item>` that `user` points to.
unsafe extern "C" fn collect<Key, Item: Copy>(
    _key: Key,
    first: *const Item,
    count: usize,
    user: *mut c_void,
) -> Status {
    // SAFETY: the SDK passes a list, and the pointer that the query was given.
    unsafe { (*user.cast::<Vec<Item>>()).extend_from_slice(abi::items(first, count)) };
    abi::STATUS_SUCCESS
}

unsafe extern "C" fn collect_choices(
    first: *const SamplingChoice,
    count: usize,
    user: *mut c_void,
) -> Status {
    // SAFETY: as above.
    unsafe { collect(0, first, count, user) }
}

fn visible_gpus(sdk: &Sdk) -> Result<Vec<Agent>, Failure> {
    const VISIBLE_TO_HSA: u32 = 1;
    let mut agents: Vec<*const c_void> = Vec::new();
    let (version, size) = (abi::AGENT_INFO_VERSION_0, size_of::<abi::Agent>());
    sdk.query_available_agents(version, collect, size, (&raw mut agents).cast())?;

    // SAFETY: the SDK keeps its agents, with their strings, until it is finalized.
    let agents = agents.into_iter().map(|agent| unsafe { abi::read_sized::<abi::Agent>(agent) });
    let gpus = agents.filter(|agent| agent.kind == abi::AGENT_TYPE_GPU);
    let gpus = gpus.filter(|gpu| gpu.runtime_visibility & VISIBLE_TO_HSA != 0).map(|gpu| {
        // SAFETY: as above.
        let (name, product_name) = unsafe { (abi::text(gpu.name), abi::text(gpu.product_name)) };
        Agent {
            id: gpu.id,
            kind: gpu.kind,
            name,
            product_name,
            gfx_target_version: gpu.gfx_target_version,
            gpu_index: gpu.logical_node_type_id,
            node_id: gpu.node_id,
            logical_node_id: gpu.logical_node_id,
            drm_render_minor: gpu.drm_render_minor,
            num_xcc: gpu.num_xcc,
            num_shader_banks: gpu.num_shader_banks,
            cu_count: gpu.cu_count,
            simd_count: gpu.simd_count,
            max_waves_per_simd: gpu.max_waves_per_simd,
            wave_front_size: gpu.wave_front_size,
            max_engine_clk_fcompute: gpu.max_engine_clk_fcompute,
        }
    });
    Ok(gpus.collect())
}

/// A GPU that cannot count or sample answers with an error, which must not stop the others.
fn describe(Tool { sdk, interest, .. }: &Tool, agent: Agent) -> GpuInfo {
    let mut gpu = GpuInfo { agent, ..GpuInfo::default() };
    let mut outcome = Ok(());
    if interest.counters {
        outcome = counters(sdk, gpu.agent.id).map(|counters| gpu.counters = counters);
    }
    if interest.sampling {
        let choices = (&raw mut gpu.sampling).cast();
        outcome =
            sdk.query_pc_sampling_agent_configurations(gpu.agent.id, collect_choices, choices);
    }
    if let Err(Event::Failed { call, status, reason }) = outcome.map_err(|failure| *failure) {
        gpu.failed_query = Some(format!("{call} failed with status {status}: {reason}"));
    }
    gpu
}

fn counters(sdk: &Sdk, agent_id: Handle) -> Result<Vec<Counter>, Failure> {
    let mut ids: Vec<Handle> = Vec::new();
    sdk.iterate_agent_supported_counters(agent_id, collect, (&raw mut ids).cast())?;
    let counter = |id| {
        // SAFETY: the struct holds only numbers and pointers.
        let mut info: CounterInfo = unsafe { std::mem::zeroed() };
        sdk.query_counter_info(id, abi::COUNTER_INFO_VERSION_0, &mut info)?;
        // SAFETY: the SDK has set these to strings that it keeps.
        let (name, description) = unsafe { (abi::text(info.name), abi::text(info.description)) };
        let (is_constant, is_derived) = (info.kinds & 1, info.kinds >> 1 & 1);
        Ok(Counter { agent_id, id, name, description, is_constant, is_derived })
    };
    ids.into_iter().map(counter).collect()
}
