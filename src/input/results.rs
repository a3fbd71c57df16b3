//! rocprofv3's `*_results.json`: load addresses and GPUs.

use serde::Deserialize;

use super::{Blob, Load, ProcessInput};
use crate::error::{Error, Result};
use crate::target::Gpu;

#[derive(Deserialize)]
struct File {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Vec<Process>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    metadata: Metadata,
    agents: Vec<Agent>,
    code_objects: Vec<CodeObject>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    pid: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Agent {
    id: Handle,
    name: String,
    gfx_target_version: u64,
}

#[derive(Default, Deserialize)]
struct Handle {
    handle: u64,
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

/// Adds what `blob` says about the process whose files begin with `prefix`.
pub(super) fn read_into(process: &mut ProcessInput, blob: &Blob, prefix: &str) -> Result<()> {
    let invalid = |reason| Error::invalid(&blob.name, reason);
    let file: File = serde_json::from_slice(blob.open()?.without_bom())
        .map_err(|error| invalid(format!("not rocprofv3's results: {error}")))?;
    let by_pid =
        file.processes.iter().find(|p| p.metadata.pid.is_some_and(|pid| prefix.parse() == Ok(pid)));
    let found = match (by_pid, &file.processes[..]) {
        (Some(found), _) | (None, [found]) => found,
        (None, all) => {
            return Err(invalid(format!("none of its {} processes is `{prefix}`", all.len())));
        }
    };

    process.fact_files.push(blob.name.clone());
    for agent in &found.agents {
        let gpu = Gpu::from_target_version(agent.gfx_target_version).or(agent.name.parse().ok());
        process.gpus.extend(gpu.map(|gpu| (agent.id.handle, gpu)));
    }
    for object in found.code_objects.iter().filter(|o| o.code_object_id != 0 && o.load_size != 0) {
        let address = object.load_delta.map_or(object.load_base, |delta| delta as u64);
        let size = object.load_base.saturating_sub(address).saturating_add(object.load_size);
        process.loads.push(Load { id: object.code_object_id, address, size });
    }
    Ok(())
}
