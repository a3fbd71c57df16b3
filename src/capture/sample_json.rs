//! A PC sample as rocprofv3's JSON has it.

use serde_json::{Value, json};

use super::sample::{Activity, InstructionType, Sample, Snapshot, bits};
use crate::stall_reason::StallReason;

/// The lowest bit and the width of each field of gfx9's `HW_ID`.
const HW_ID: [(&str, u32, u32); 10] = [
    ("wave_id", 0, 4),
    ("simd_id", 4, 2),
    ("pipe_id", 6, 2),
    ("cu_or_wgp_id", 8, 4),
    ("shader_array_id", 12, 1),
    ("shader_engine_id", 13, 3),
    ("workgroup_id", 16, 4),
    ("vm_id", 20, 4),
    ("queue_id", 24, 3),
    ("microengine_id", 30, 2),
];
const PIPES: [&str; 8] = ["misc", "exp", "flat", "lds", "vmem_tex", "scalar", "matrix", "valu"];

/// `pc` is a code object's id and an ELF address, or 0 and a GPU address.
pub fn entry(sample: &Sample, dispatch: u64, pc: (u64, u64), gpu: &str) -> Value {
    let [x, y, z] = sample.workgroup;
    let mut record = json!({
        "hw_id": { "chiplet": sample.chiplet },
        "pc": { "code_object_id": pc.0, "code_object_offset": pc.1 },
        "exec_mask": sample.exec_mask,
        "timestamp": sample.timestamp,
        "dispatch_id": dispatch,
        "corr_id": { "internal": sample.correlation_id, "external": 0 },
        "wrkgrp_id": { "x": x, "y": y, "z": z },
        "wave_in_grp": sample.wave_in_group,
    });
    if gpu.starts_with("gfx9") {
        for (name, lowest, width) in HW_ID {
            record["hw_id"][name] = bits(sample.hw_id, lowest, width).into();
        }
    }
    if let Some(snapshot) = &sample.snapshot {
        add_snapshot(&mut record, snapshot);
    }
    Value::from_iter([("record", record), ("inst_index", (-1).into())])
}

fn add_snapshot(record: &mut Value, snapshot: &Snapshot) {
    let (issued, reason) = match snapshot.activity {
        Activity::Issued(kind) => (Some(kind), StallReason::Unknown),
        Activity::Stalled(reason) => (None, reason),
    };
    record["wave_issued"] = u8::from(issued.is_some()).into();
    let kind = issued.map_or("NONE", sdk_name);
    record["inst_type"] = format!("ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_{kind}").into();
    record["wave_cnt"] = snapshot.wave_count.into();
    let state = &mut record["snapshot"];
    state["stall_reason"] = format!("{}{}", StallReason::SDK_PREFIX, reason.sdk_name()).into();
    state["dual_issue_valu"] = u8::from(snapshot.dual_issue).into();
    for (bit, pipe) in PIPES.iter().enumerate() {
        state[format!("arb_state_issue_{pipe}")] = (snapshot.issued_pipes >> bit & 1).into();
        state[format!("arb_state_stall_{pipe}")] = (snapshot.stalled_pipes >> bit & 1).into();
    }
}

fn sdk_name(kind: InstructionType) -> &'static str {
    match kind {
        InstructionType::Valu => "VALU",
        InstructionType::Matrix => "MATRIX",
        InstructionType::Scalar => "SCALAR",
        InstructionType::Texture => "TEX",
        InstructionType::Lds => "LDS",
        InstructionType::Flat => "FLAT",
        InstructionType::Export => "EXPORT",
        InstructionType::Message => "MESSAGE",
        InstructionType::Barrier => "BARRIER",
        InstructionType::BranchNotTaken => "BRANCH_NOT_TAKEN",
        InstructionType::BranchTaken => "BRANCH_TAKEN",
        InstructionType::Jump => "JUMP",
        InstructionType::Other => "OTHER",
        InstructionType::NoInstruction => "NO_INST",
    }
}
