//! rocprofv3's `*_results.json`.

use serde::Deserialize;

use super::recording::{Recording, check_version};
use super::{
    Agent, Facts, KernelSymbol, Launch, Wanted, choose_process, dimensions, function_name,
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

pub(super) fn read(text: &[u8], wanted: &Wanted) -> Result<Facts, String> {
    check_version(text)?;
    let file: File = serde_json::from_slice(text)
        .map_err(|error| format!("not rocprofv3's results: {error}"))?;
    let pids: Vec<_> = file.processes.iter().map(|process| process.metadata.pid).collect();
    let process = &file.processes[choose_process(&pids, wanted)?];

    let mut facts = Facts::default();
    process.agents.iter().for_each(|agent| facts.add_agent(agent));
    for object in &process.code_objects {
        let delta = object.load_delta.map(|delta| delta as u64);
        facts.add_load(object.code_object_id, object.load_base, object.load_size, delta);
    }
    let symbols = process.kernel_symbols.iter();
    for kernel in symbols.clone().filter(|k| !wanted.code_at_hand.contains(&k.code_object_id)) {
        facts.add_kernel(kernel);
    }
    let infos = process.buffer_records.kernel_dispatch.iter().map(|record| &record.dispatch_info);
    for info in infos.filter(|info| wanted.dispatches.contains(&info.dispatch_id)) {
        let size = |&Size { x, y, z }| dimensions([x, y, z]);
        facts.launches.entry(info.dispatch_id).or_insert_with(|| Launch {
            kernel: (symbols.clone().find(|kernel| kernel.kernel_id == info.kernel_id))
                .and_then(|kernel| function_name(&kernel.kernel_name)),
            grid: size(&info.grid_size),
            workgroup_size: size(&info.workgroup_size),
            ..Launch::default()
        });
    }
    process.sqtt.add_to(&mut facts);
    Ok(facts)
}
