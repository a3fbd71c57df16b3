//! The rows of rocprofv3's `<pid>_counter_collection.csv`.

use serde::Serialize;

use super::records::Dim3;
use super::results::{Counts, Results, readable_name};

/// LDS is allocated in blocks of this many bytes.
const LDS_BLOCK: u64 = 512;

#[derive(Clone, Serialize)]
#[allow(non_snake_case)] // The fields are the columns.
pub struct Row<'a> {
    Correlation_Id: u64,
    Dispatch_Id: u64,
    Agent_Id: String,
    Queue_Id: u64,
    Process_Id: u32,
    Thread_Id: u64,
    Grid_Size: u64,
    Kernel_Id: u64,
    Kernel_Name: String,
    Workgroup_Size: u64,
    LDS_Block_Size: u64,
    Scratch_Size: u32,
    VGPR_Count: u32,
    Accum_VGPR_Count: u32,
    SGPR_Count: u32,
    Counter_Name: &'a str,
    Counter_Value: f64,
    Start_Timestamp: u64,
    End_Timestamp: u64,
}

/// One for each counter of a dispatch.
pub fn rows<'a>(results: &'a Results, counts: &'a Counts) -> impl Iterator<Item = Row<'a>> {
    let (dispatch, unknown) = (&counts.dispatch_data, Default::default());
    let info = dispatch.dispatch_info;
    let kernel = results.kernels.get(&info.kernel_id).unwrap_or(&unknown);
    let agent = results.agents.iter().find(|agent| agent.id == info.agent_id);
    let volume = |Dim3 { x, y, z }| (u64::from(x) * u64::from(y)).saturating_mul(z.into());
    let row = Row {
        Correlation_Id: dispatch.correlation_id.internal,
        Dispatch_Id: info.dispatch_id,
        Agent_Id: format!("Agent {}", agent.map_or(0, |agent| agent.logical_node_id)),
        Queue_Id: info.queue_id.handle,
        Process_Id: results.metadata.pid,
        Thread_Id: counts.thread_id,
        Grid_Size: volume(info.grid_size),
        Kernel_Id: info.kernel_id,
        Kernel_Name: readable_name(&kernel.kernel_name),
        Workgroup_Size: volume(info.workgroup_size),
        LDS_Block_Size: u64::from(kernel.group_segment_size).next_multiple_of(LDS_BLOCK),
        Scratch_Size: info.private_segment_size,
        VGPR_Count: kernel.arch_vgpr_count,
        Accum_VGPR_Count: kernel.accum_vgpr_count,
        SGPR_Count: kernel.sgpr_count,
        Counter_Name: "",
        Counter_Value: 0.0,
        Start_Timestamp: dispatch.start_timestamp,
        End_Timestamp: dispatch.end_timestamp,
    };
    counts.records.iter().map(move |record| {
        let counter = results.counters.iter().find(|counter| counter.id == record.counter_id);
        Row {
            Counter_Name: counter.map_or("", |counter| &counter.name),
            Counter_Value: record.value,
            ..row.clone()
        }
    })
}
