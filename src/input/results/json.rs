//! rocprofv3's `*_results.json`.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;

use super::json_samples::{SampleList, Strings};
use super::recording::{Recording, check_version};
use super::{
    Agent, Handle, KernelSymbol, Results, Wanted, choose_process, dimensions, function_name,
};

#[derive(Deserialize)]
struct File {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Vec<Process>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    sqtt: Recording,
    metadata: Metadata,
    agents: Vec<Agent>,
    code_objects: Vec<CodeObject>,
    kernel_symbols: Vec<KernelSymbol>,
    counters: Vec<Counter>,
    strings: Strings,
    callback_records: CallbackRecords,
    buffer_records: Records,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    pid: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodeObject {
    code_object_id: u64,
    agent_id: Option<Handle>,
    load_base: u64,
    load_size: u64,
    /// Signed in the SDK, but any 64 bits may appear.
    load_delta: Option<i128>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    /// Empty without `--kernel-trace`.
    kernel_dispatch: Vec<DispatchRecord>,
    pc_sample_host_trap: SampleList,
    pc_sample_stochastic: SampleList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counter {
    id: Handle,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CallbackRecords {
    counter_collection: Vec<Counts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    dispatch_data: DispatchRecord,
    /// One for each instance of each counter.
    records: Vec<Count>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Count {
    counter_id: Handle,
    /// A derived counter that divides by 0 has none.
    value: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DispatchRecord {
    dispatch_info: DispatchInfo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DispatchInfo {
    dispatch_id: u64,
    agent_id: Option<Handle>,
    kernel_id: u64,
    grid_size: Size,
    workgroup_size: Size,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Size {
    x: u32,
    y: u32,
    z: u32,
}

pub(super) fn read(text: &[u8], wanted: &Wanted) -> Result<Results, String> {
    check_version(text)?;
    let mut file: File = serde_json::from_slice(text)
        .map_err(|error| format!("not rocprofv3's results: {error}"))?;
    let pids: Vec<_> = file.processes.iter().map(|process| process.metadata.pid).collect();
    let process = file.processes.swap_remove(choose_process(&pids, wanted)?);

    let mut results = Results::default();
    process.agents.iter().for_each(|agent| results.add_agent(agent));
    for object in &process.code_objects {
        let delta = object.load_delta.map(|delta| delta as u64);
        results.add_load(object.code_object_id, object.load_base, object.load_size, delta);
    }
    let symbols = process.kernel_symbols.iter();
    for kernel in symbols.clone().filter(|k| !wanted.code_at_hand.contains(&k.code_object_id)) {
        results.add_kernel(kernel);
    }
    let Records { kernel_dispatch, pc_sample_host_trap, pc_sample_stochastic } =
        process.buffer_records;
    pc_sample_host_trap.add_to(&mut results, &process.strings);
    pc_sample_stochastic.add_to(&mut results, &process.strings);
    let collected = &process.callback_records.counter_collection;
    add_counts(&mut results, collected, &process.counters);
    guess_agents(&mut results, &process.code_objects);

    let names: HashMap<_, _> = symbols.map(|k| (k.kernel_id, &k.kernel_name)).collect();
    let records = kernel_dispatch.iter().chain(collected.iter().map(|c| &c.dispatch_data));
    for DispatchRecord { dispatch_info: info } in records {
        let id = info.dispatch_id;
        if wanted.dispatches.contains(&id) || results.launches.contains_key(&id) {
            let launch = results.launches.entry(id).or_default();
            let size = |&Size { x, y, z }| dimensions([x, y, z]);
            launch.agent = info.agent_id.as_ref().map(|id| id.handle).or(launch.agent);
            launch.kernel = names.get(&info.kernel_id).and_then(|name| function_name(name));
            launch.grid = size(&info.grid_size);
            launch.workgroup_size = size(&info.workgroup_size);
        }
    }
    process.sqtt.add_to(&mut results);
    Ok(results)
}

fn add_counts(results: &mut Results, collected: &[Counts], counters: &[Counter]) {
    let mut names: HashMap<u64, Arc<str>> =
        counters.iter().map(|counter| (counter.id.handle, counter.name.as_str().into())).collect();
    for Counts { dispatch_data, records } in collected {
        let launch = results.launches.entry(dispatch_data.dispatch_info.dispatch_id).or_default();
        for Count { counter_id: Handle { handle }, value } in records {
            let name = names.entry(*handle).or_insert_with(|| format!("counter_{handle}").into());
            launch.measured.add_count(name, value.unwrap_or(f64::NAN));
        }
    }
}

/// A sample does not name its GPU, but its code object is loaded on only one.
fn guess_agents(results: &mut Results, objects: &[CodeObject]) {
    let agents =
        objects.iter().filter_map(|o| Some((o.code_object_id, o.agent_id.as_ref()?.handle)));
    let agents: HashMap<_, _> = agents.filter(|&(id, _)| id != 0).collect();
    for launch in results.launches.values_mut() {
        let mut places = launch.measured.samples.iter().filter_map(|samples| samples.site.pc);
        launch.agent = places.find_map(|pc| agents.get(&pc.code_object).copied());
    }
}
