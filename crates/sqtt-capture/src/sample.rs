//! PC samples, from the 64 bytes that the trap handler writes.

use sqtt_decode::stall_reason::StallReason;
use sqtt_decode::target::{Family, Gpu, Target};

use super::abi;
use super::sampling_options::SamplingMethod;

/// Where one wave was at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// The GPU address of the instruction.
    pub pc: u64,
    /// The lanes that were active.
    pub exec_mask: u64,
    /// The workgroup's place in the grid.
    pub workgroup: [u32; 3],
    /// The wave's place in its workgroup.
    pub wave_in_group: u8,
    /// The XCC that ran it.
    pub chiplet: u8,
    /// The wave's `HW_ID` register, which names the engine, CU, SIMD and slot.
    pub hw_id: u32,
    /// When, on ROCr's system clock.
    pub timestamp: u64,
    /// The queue's doorbell in the high half, and the dispatch packet's index in the low half.
    pub correlation_id: u64,
    /// What the wave was doing. Only a stochastic sample from gfx9 says.
    pub snapshot: Option<Snapshot>,
}

/// The state of a wave and its SIMD in the sampled cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snapshot {
    /// What the wave did.
    pub activity: Activity,
    /// The waves on its CU.
    pub wave_count: u8,
    /// Whether the SIMD issued two VALU instructions.
    pub dual_issue: bool,
    /// The pipes that were given an instruction. From bit 0: misc, export, flat, LDS, texture,
    /// scalar, matrix and VALU.
    pub issued_pipes: u8,
    /// The pipes that could not take theirs, in the same order.
    pub stalled_pipes: u8,
}

/// What a wave did in one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// The wave issued an instruction.
    Issued(InstructionType),
    /// The wave did not.
    Stalled(StallReason),
}

/// The kinds of instruction that the sampling hardware tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)] // The names are the hardware's, and say it all.
pub enum InstructionType {
    Valu,
    Matrix,
    Scalar,
    Texture,
    Lds,
    Flat,
    Export,
    Message,
    Barrier,
    BranchNotTaken,
    BranchTaken,
    Jump,
    Other,
    NoInstruction,
}

impl InstructionType {
    fn from_gfx9(number: u8) -> Self {
        use InstructionType::*;
        #[rustfmt::skip]
        let types = [
            Valu, Matrix, Scalar, Texture, Lds, Flat, Export, Message, Barrier, BranchNotTaken,
            BranchTaken, Jump, Other, NoInstruction,
        ];
        types.get(usize::from(number)).copied().unwrap_or(Other)
    }
}

pub(super) fn bits(word: u32, lowest: u32, count: u32) -> u8 {
    (word >> lowest & ((1 << count) - 1)) as u8
}

impl Sample {
    /// There is none if the hardware marked the sample as invalid.
    pub(super) fn decode(raw: &abi::Sample, method: SamplingMethod, gpu: Gpu) -> Option<Self> {
        let mut sample = Self {
            pc: raw.pc,
            exec_mask: raw.exec_mask,
            workgroup: raw.workgroup,
            wave_in_group: bits(raw.wave_and_chiplet, 0, 6),
            // Older headers of HSA say bit 6, but the trap handler writes it at bit 8.
            chiplet: bits(raw.wave_and_chiplet, 8, 8),
            hw_id: raw.hw_id,
            timestamp: raw.timestamp,
            correlation_id: raw.correlation_id,
            snapshot: None,
        };
        if method == SamplingMethod::Stochastic && gpu.family() == Some(Family::Gfx9) {
            sample.snapshot = Some(Snapshot::from_gfx9(raw.snapshot)?);
            if Target::of(Family::Gfx9, Some(gpu)).samples_end_of_macro
                && bits(raw.snapshot[1], 31, 1) == 1
            {
                sample.pc = sample.pc.wrapping_sub(8);
            }
        }
        Some(sample)
    }
}

impl Snapshot {
    fn from_gfx9([state, more, _]: [u32; 3]) -> Option<Self> {
        let flag = |bit| bits(state, bit, 1) == 1;
        let (is_valid, has_issued, has_error) = (flag(0), flag(1), flag(26));
        (is_valid && !has_error).then(|| Self {
            activity: if has_issued {
                Activity::Issued(InstructionType::from_gfx9(bits(state, 3, 4)))
            } else {
                // The hardware has no number for an unknown reason.
                Activity::Stalled(StallReason::ALL[usize::from(bits(state, 7, 3)) + 1])
            },
            wave_count: bits(more, 0, 6),
            dual_issue: flag(2),
            issued_pipes: bits(state, 10, 8),
            stalled_pipes: bits(state, 18, 8),
        })
    }
}
