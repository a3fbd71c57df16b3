//! A sample from HSA in rocprofiler-sdk's layout and numbering, in which it is stored.

use sqtt_decode::stall_reason::StallReason;

use super::sample::{Activity, InstructionType, Sample, Snapshot, bits};
use super::store::records::{self, Correlation, Dim3, SampledPc};

/// Each field of gfx9's `HW_ID`: its lowest bit, its width, and its lowest bit in the SDK's word.
const HW_ID: [(u32, u32, u32); 10] = [
    (0, 4, 6),   // Wave
    (4, 2, 13),  // SIMD
    (6, 2, 15),  // Pipe
    (8, 4, 19),  // CU
    (12, 1, 23), // Shader array
    (13, 3, 24), // Shader engine
    (16, 4, 29), // Workgroup
    (20, 4, 36), // VM
    (24, 3, 42), // Queue
    (30, 2, 46), // Microengine
];
/// The SDK's bit for each of the hardware's pipes.
const PIPES: [u32; 8] = [8, 7, 6, 2, 5, 4, 1, 0];

impl Sample {
    /// Only gfx9's `HW_ID` is known. Elsewhere all but the chiplet is left at 0.
    pub(super) fn to_record(
        self,
        dispatch_id: u64,
        pc: SampledPc,
        is_gfx9: bool,
    ) -> records::Sample {
        let field = |(lowest, width, to)| u64::from(bits(self.hw_id, lowest, width)) << to;
        let place: u64 = if is_gfx9 { HW_ID.map(field).iter().sum() } else { 0 };
        let [x, y, z] = self.workgroup;
        let (issue, snapshot) = self.snapshot.map_or((0, 0), Snapshot::to_words);
        records::Sample {
            wave_in_group: self.wave_in_group,
            issue,
            hw_id: place | u64::from(self.chiplet & 0x3f),
            pc,
            exec_mask: self.exec_mask,
            workgroup_id: Dim3 { x, y, z },
            wave_count: self.snapshot.map_or(0, |snapshot| snapshot.wave_count.into()),
            timestamp: self.timestamp,
            dispatch_id,
            correlation_id: Correlation { internal: self.correlation_id, external: 0 },
            snapshot,
            ..Default::default()
        }
    }
}

impl Snapshot {
    fn to_words(self) -> (u8, u32) {
        let (issue, reason) = match self.activity {
            Activity::Issued(kind) => (kind.sdk_number() << 1 | 1, StallReason::Unknown),
            Activity::Stalled(reason) => (0, reason),
        };
        let reason = StallReason::ALL.iter().position(|&other| other == reason).unwrap_or(0) as u32;
        let pipes = |mask: u8| -> u32 {
            (0..).zip(PIPES).map(|(bit, to)| u32::from(bits(mask.into(), bit, 1)) << to).sum()
        };
        let arbiter = pipes(self.issued_pipes) << 5 | pipes(self.stalled_pipes) << 16;
        (issue, reason | arbiter | u32::from(self.dual_issue) << 27)
    }
}

impl InstructionType {
    fn sdk_number(self) -> u8 {
        match self {
            Self::Valu => 1,
            Self::Matrix => 2,
            Self::Scalar => 3,
            Self::Texture => 4,
            Self::Lds => 5,
            Self::Flat => 7,
            Self::Export => 8,
            Self::Message => 9,
            Self::Barrier => 10,
            Self::BranchNotTaken => 11,
            Self::BranchTaken => 12,
            Self::Jump => 13,
            Self::Other => 14,
            Self::NoInstruction => 15,
        }
    }
}
