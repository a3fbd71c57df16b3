//! What profilers write beside their traces. Each file describes dispatch 1 of process 7, whose
//! kernel lies in code object 1 at [`BASE`].

use serde_json::{Value, json};

use super::BASE;
use super::code::{ENTRY, Kernel};

fn agent(kernel: Kernel) -> Value {
    json!({"id": {"handle": 1}, "name": kernel.gpu().0, "gfx_target_version": kernel.gpu().2})
}

fn symbol(kernel: Kernel) -> Value {
    json!({
        "kernel_id": 9, "code_object_id": 1, "kernel_name": format!("{}.kd", kernel.name),
        "kernel_object": BASE + 0x500, "kernel_code_entry_byte_offset": ENTRY - 0x500,
    })
}

pub fn json(kernel: Kernel) -> String {
    let object = |id: u64, base: u64, size: u64| json!({"code_object_id": id, "load_base": base, "load_size": size, "load_delta": base});
    let info = json!({
        "dispatch_id": 1, "kernel_id": 9,
        "grid_size": {"x": 4096, "y": 2, "z": 1}, "workgroup_size": {"x": 64, "y": 1, "z": 1},
    });
    let process = json!({
        "metadata": {"pid": 7},
        "agents": [agent(kernel)],
        "code_objects": [object(0, 0, 0), object(1, BASE, 0x4000)],
        "kernel_symbols": [symbol(kernel)],
        "buffer_records": {"kernel_dispatch": [{"dispatch_info": info}]},
    });
    serde_json::to_string_pretty(&json!({"rocprofiler-sdk-tool": [process]})).unwrap()
}

/// `change` is SQL that runs last.
pub fn database(kernel: Kernel, change: &str) -> Vec<u8> {
    let (agent, symbol, name) = (agent(kernel), symbol(kernel), kernel.name);
    let environment = json!({"ROCPROF_ATT_PARAM_PERFCOUNTERS": "SQ_INSTS_VALU SQ_WAVES:0x3"});
    let connection = rusqlite::Connection::open_in_memory().unwrap();
    let sql = format!(
        "PRAGMA page_size = 512;
        CREATE TABLE rocpd_info_process_a1 (pid, environment);
        INSERT INTO rocpd_info_process_a1 VALUES (7, '{environment}');
        CREATE TABLE rocpd_info_agent_a1 (id, extdata);
        INSERT INTO rocpd_info_agent_a1 VALUES (2, '{agent}');
        CREATE TABLE rocpd_info_code_object_a1 (id, load_base, load_size, load_delta);
        INSERT INTO rocpd_info_code_object_a1 VALUES (1, {BASE}, 16384, {BASE});
        CREATE TABLE rocpd_info_kernel_symbol_a1 (id, code_object_id, kernel_name, extdata);
        INSERT INTO rocpd_info_kernel_symbol_a1 VALUES (9, 1, '{name}.kd', '{symbol}');
        CREATE TABLE rocpd_kernel_dispatch_a1 (dispatch_id, kernel_id, grid_size_x, grid_size_y,
            grid_size_z, workgroup_size_x, workgroup_size_y, workgroup_size_z, agent_id, event_id);
        INSERT INTO rocpd_kernel_dispatch_a1 VALUES (1, 9, 4096, 2, 1, 64, 1, 1, 2, 5);
        {change}"
    );
    connection.execute_batch(&sql).unwrap();
    connection.serialize(rusqlite::MAIN_DB).unwrap().to_vec()
}

pub fn kernel_trace(kernel: Kernel) -> String {
    format!(
        "\"Kind\",\"Dispatch_Id\",\"Kernel_Name\",\"Workgroup_Size_X\",\"Workgroup_Size_Y\",\
         \"Workgroup_Size_Z\",\"Grid_Size_X\",\"Grid_Size_Y\",\"Grid_Size_Z\"\n\
         \"KERNEL_DISPATCH\",1,\"{}\",64,1,1,4096,2,1\n",
        kernel.name
    )
}

/// rocprofv2's, for dispatch 117 on agent 5. The code object is the file `my code.out`.
pub fn kernel_text(kernel: Kernel) -> String {
    format!("{0} dispatch[117] GPU[5]: {0}.kd\n{BASE:#x} 0x4000 1 my code.out\n", kernel.name)
}
