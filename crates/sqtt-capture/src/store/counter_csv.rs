//! The rows of rocprofv3's `<pid>_counter_collection.csv`.

use serde::Serialize;

use super::records::Dim3;
use super::results::{Counts, Results, readable_name};

/// LDS is allocated in blocks of this many bytes.
const LDS_BLOCK: u64 = 512;

#[derive(Clone, Serialize)]
pub struct Row<'a> {
    #[serde(rename = "Correlation_Id")]
    correlation: u64,
    #[serde(rename = "Dispatch_Id")]
    dispatch: u64,
    #[serde(rename = "Agent_Id")]
    agent: String,
    #[serde(rename = "Queue_Id")]
    queue: u64,
    #[serde(rename = "Process_Id")]
    process: u32,
    #[serde(rename = "Thread_Id")]
    thread: u64,
    #[serde(rename = "Grid_Size")]
    grid: u64,
    #[serde(rename = "Kernel_Id")]
    kernel: u64,
    #[serde(rename = "Kernel_Name")]
    kernel_name: String,
    #[serde(rename = "Workgroup_Size")]
    workgroup: u64,
    #[serde(rename = "LDS_Block_Size")]
    lds: u64,
    #[serde(rename = "Scratch_Size")]
    scratch: u32,
    #[serde(rename = "VGPR_Count")]
    vgprs: u32,
    #[serde(rename = "Accum_VGPR_Count")]
    agprs: u32,
    #[serde(rename = "SGPR_Count")]
    sgprs: u32,
    #[serde(rename = "Counter_Name")]
    counter: &'a str,
    #[serde(rename = "Counter_Value")]
    value: f64,
    #[serde(rename = "Start_Timestamp")]
    start: u64,
    #[serde(rename = "End_Timestamp")]
    end: u64,
}

/// One for each counter of a dispatch.
pub fn rows<'a>(results: &'a Results, counts: &'a Counts) -> impl Iterator<Item = Row<'a>> {
    let (dispatch, unknown) = (&counts.dispatch_data, Default::default());
    let info = dispatch.dispatch_info;
    let kernel = results.kernels.get(&info.kernel_id).unwrap_or(&unknown);
    let agent = results.agents.iter().find(|agent| agent.id == info.agent_id);
    let volume = |Dim3 { x, y, z }| (u64::from(x) * u64::from(y)).saturating_mul(z.into());
    let row = Row {
        correlation: dispatch.correlation_id.internal,
        dispatch: info.dispatch_id,
        agent: format!("Agent {}", agent.map_or(0, |agent| agent.logical_node_id)),
        queue: info.queue_id.handle,
        process: results.metadata.pid,
        thread: counts.thread_id,
        grid: volume(info.grid_size),
        kernel: info.kernel_id,
        kernel_name: readable_name(&kernel.kernel_name),
        workgroup: volume(info.workgroup_size),
        lds: u64::from(kernel.group_segment_size).next_multiple_of(LDS_BLOCK),
        scratch: info.private_segment_size,
        vgprs: kernel.arch_vgpr_count,
        agprs: kernel.accum_vgpr_count,
        sgprs: kernel.sgpr_count,
        counter: "",
        value: 0.0,
        start: dispatch.start_timestamp,
        end: dispatch.end_timestamp,
    };
    counts.records.iter().map(move |record| {
        let counter = results.counters.iter().find(|counter| counter.id == record.counter_id);
        Row {
            counter: counter.map_or("", |counter| &counter.name),
            value: record.value,
            ..row.clone()
        }
    })
}
