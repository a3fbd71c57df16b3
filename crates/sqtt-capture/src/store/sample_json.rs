//! A PC sample under the keys and names of rocprofv3's JSON.

use serde::{Serialize, Serializer};
use sqtt_decode::stall_reason::StallReason;

use super::records::{Correlation, Dim3, Sample, SampledPc};

macro_rules! prefixed {
    ($prefix:literal: $($name:ident)*) => { &[$(concat!($prefix, stringify!($name))),*] };
}

const INSTRUCTION_TYPES: &[&str] = prefixed!("ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_":
    NONE VALU MATRIX SCALAR TEX LDS LDS_DIRECT FLAT EXPORT MESSAGE BARRIER BRANCH_NOT_TAKEN
    BRANCH_TAKEN JUMP OTHER NO_INST DUAL_VALU);
const ISSUED_PIPES: &[&str] = prefixed!("arb_state_issue_":
    valu matrix lds lds_direct scalar vmem_tex flat exp misc brmsg);
const STALLED_PIPES: &[&str] = prefixed!("arb_state_stall_":
    valu matrix lds lds_direct scalar vmem_tex flat exp misc brmsg);

/// The fields of a word from its lowest bit, each with its width.
type Fields = &'static [(&'static str, u32)];

const HW_ID: Fields = &[
    ("chiplet", 6),
    ("wave_id", 7),
    ("simd_id", 2),
    ("pipe_id", 4),
    ("cu_or_wgp_id", 4),
    ("shader_array_id", 1),
    ("shader_engine_id", 5),
    ("workgroup_id", 7),
    ("vm_id", 6),
    ("queue_id", 4),
    ("microengine_id", 2),
];
const MEMORY_COUNTERS: Fields = &[
    ("load_cnt", 6),
    ("store_cnt", 6),
    ("bvh_cnt", 3),
    ("sample_cnt", 6),
    ("ds_cnt", 6),
    ("km_cnt", 5),
];

impl Sample {
    pub(super) fn has_issued(&self) -> u8 {
        self.issue & 1
    }

    pub(super) fn instruction_type(&self) -> &'static str {
        INSTRUCTION_TYPES.get(usize::from(self.issue >> 1 & 0x1f)).unwrap_or(&INSTRUCTION_TYPES[0])
    }

    pub(super) fn stall_reason(&self) -> String {
        let reason = StallReason::ALL.get(self.snapshot as usize & 0xf);
        [StallReason::SDK_PREFIX, reason.unwrap_or(&StallReason::Unknown).sdk_name()].concat()
    }
}

#[derive(Serialize)]
pub struct Entry {
    record: Record,
    /// The place of its text among the strings, or -1.
    inst_index: i64,
}

#[derive(Serialize)]
struct Record {
    hw_id: BitFields,
    pc: SampledPc,
    exec_mask: u64,
    timestamp: u64,
    dispatch_id: u64,
    corr_id: Correlation,
    wrkgrp_id: Dim3,
    wave_in_grp: u8,
    #[serde(flatten)]
    state: Option<WaveState>,
}

#[derive(Serialize)]
struct WaveState {
    flags: BitFields,
    wave_issued: u8,
    inst_type: &'static str,
    wave_cnt: u32,
    snapshot: Snapshot,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory_counters: Option<BitFields>,
}

#[derive(Serialize)]
struct Snapshot {
    stall_reason: String,
    dual_issue_valu: u32,
    #[serde(flatten)]
    issued: Flags,
    #[serde(flatten)]
    stalled: Flags,
}

struct BitFields(Fields, u64);

impl Serialize for BitFields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().scan(self.1, |word, &(name, width)| {
            let value = *word & ((1 << width) - 1);
            *word >>= width;
            Some((name, value))
        }))
    }
}

struct Flags(&'static [&'static str], u32);

impl Serialize for Flags {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(0..).map(|(name, bit)| (name, self.1 >> bit & 1)))
    }
}

impl Entry {
    pub fn new(sample: &Sample, is_stochastic: bool, instruction: Option<usize>) -> Self {
        let state = is_stochastic.then(|| WaveState {
            flags: BitFields(&[("has_mem_cnt", 1)], sample.flags.into()),
            wave_issued: sample.has_issued(),
            inst_type: sample.instruction_type(),
            wave_cnt: sample.wave_count,
            snapshot: Snapshot {
                stall_reason: sample.stall_reason(),
                dual_issue_valu: sample.snapshot >> 27 & 1,
                issued: Flags(ISSUED_PIPES, sample.snapshot >> 5),
                stalled: Flags(STALLED_PIPES, sample.snapshot >> 16),
            },
            memory_counters: (sample.flags & 1 == 1)
                .then(|| BitFields(MEMORY_COUNTERS, sample.memory_counters.into())),
        });
        let record = Record {
            hw_id: BitFields(HW_ID, sample.hw_id),
            pc: sample.pc,
            exec_mask: sample.exec_mask,
            timestamp: sample.timestamp,
            dispatch_id: sample.dispatch_id,
            corr_id: sample.correlation_id,
            wrkgrp_id: sample.workgroup_id,
            wave_in_grp: sample.wave_in_group,
            state,
        };
        Self { record, inst_index: instruction.map_or(-1, |index| index as i64) }
    }
}
