//! Has the C compiler compare our layouts and constants with ROCr's headers.

use std::fs;
use std::mem::offset_of;

use sqtt_capture::abi;

use crate::common::Run;
use crate::device::{compiler, rocr};

/// Pairs of a C expression and the value that it must have.
macro_rules! layouts {
    ($($rust:ident $relation:tt $c:ident { $($($field:ident).+: $c_field:expr),* })*) => {
        vec![$(
            (format!("{} {} sizeof({})", size_of::<abi::$rust>(), stringify!($relation), stringify!($c)), 1),
            $((
                format!("offsetof({}, {})", stringify!($c), $c_field),
                offset_of!(abi::$rust, $($field).+) as u64,
            ),)*
        )*]
    };
}

fn facts() -> Vec<(String, u64)> {
    let aql = |name| format!("hsa_ven_amd_aqlprofile_{name}");
    let loader = |name| format!("hsa_ven_amd_loader_{name}");
    let mut facts = layouts! {
        Queue == hsa_queue_t { ring: "base_address", doorbell: "doorbell_signal", size: "size" }
        Packet == hsa_ext_amd_aql_pm4_packet_t {
            header: "header", front: "pm4_command", completion_signal: "completion_signal"
        }
        Packet == hsa_barrier_and_packet_t { body: "dep_signal", completion_signal: "completion_signal" }
        Descriptor == hsa_ven_amd_aqlprofile_descriptor_t { address: "ptr", size: "size" }
        Event == hsa_ven_amd_aqlprofile_event_t {
            block: "block_name", instance: "block_index", id: "counter_id"
        }
        Parameter == hsa_ven_amd_aqlprofile_parameter_t { name: "parameter_name", value: "value" }
        Profile == hsa_ven_amd_aqlprofile_profile_t {
            agent: "agent", kind: "type", events: "events", event_count: "event_count",
            parameters: "parameters", parameter_count: "parameter_count",
            output: "output_buffer", commands: "command_buffer"
        }
        CounterData == hsa_ven_amd_aqlprofile_info_data_t {
            sample_id: "sample_id", count.event: "pmc_data.event", count.value: "pmc_data.result"
        }
        TraceData <= hsa_ven_amd_aqlprofile_info_data_t { engine: "sample_id", bytes: "trace_data" }
        AqlProfile <= hsa_ven_amd_aqlprofile_1_00_pfn_t {
            error_string: aql("error_string"), validate_event: aql("validate_event"),
            start: aql("start"), stop: aql("stop"), read: aql("read"),
            iterate_data: aql("iterate_data")
        }
        Loader == hsa_ven_amd_loader_1_03_pfn_t {
            query_host_address: loader("query_host_address"),
            iterate_code_objects: loader("executable_iterate_loaded_code_objects"),
            code_object_get_info: loader("loaded_code_object_get_info"),
            iterate_executables: loader("iterate_executables")
        }
        SamplingConfiguration == hsa_ven_amd_pcs_configuration_t {
            method: "method", unit: "units", min_interval: "min_interval",
            max_interval: "max_interval", flags: "flags"
        }
        Sample == perf_sample_snapshot_v1_t {
            pc: "pc", exec_mask: "exec_mask", workgroup: "workgroup_id_x", hw_id: "hw_id",
            snapshot: "perf_snapshot_data", timestamp: "timestamp", correlation_id: "correlation_id"
        }
        Sample == perf_sample_hosttrap_v1_t {
            pc: "pc", exec_mask: "exec_mask", workgroup: "workgroup_id_x", hw_id: "hw_id",
            timestamp: "timestamp", correlation_id: "correlation_id"
        }
    };
    facts.extend(abi::CONSTANTS.iter().map(|&(name, value)| (name.into(), value)));
    let blocks = abi::BLOCKS.map(|name| format!("HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_{name}"));
    facts.extend(blocks.into_iter().zip(0..));
    facts
}

#[test]
fn layouts_and_constants_are_those_of_the_headers() {
    let Some(rocr) = rocr() else { return };
    let headers = ["ext_amd", "ven_amd_aqlprofile", "ven_amd_loader", "ven_amd_pc_sampling"];
    let includes = headers.map(|name| format!("#include <hsa/hsa_{name}.h>\n"));
    let assertions =
        facts().into_iter().map(|(c, ours)| format!("_Static_assert(({c}) == {ours}, \"{c}\");\n"));
    let probe = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    fs::write(&probe, String::from_iter(includes.into_iter().chain(assertions))).unwrap();
    Run::of(compiler(&rocr).arg("-fsyntax-only").arg(probe.path())).exits(0);
}
