//! What the compute registers allocate to a launch.

use super::records::Launch;
use crate::target::{Family, Target};

const THREADS_X: usize = 0x07;
const RSRC1: usize = 0x12;
const RSRC2: usize = 0x13;
/// Only the gfx9 GPUs whose VGPRs and AGPRs share one file have this register.
const RSRC3: usize = 0x2d;
/// The rest of a `NUM_THREAD` register sizes the last workgroup of a ragged grid.
const THREADS_MASK: u32 = 0x1fff;
const INITIATOR_WAVE32: u32 = 1 << 15;

/// One queue's compute registers, as far as the trace has shown them.
#[derive(Clone, Copy, Debug)]
pub(super) struct ComputeRegisters([Option<u32>; RSRC3 + 1]);

impl ComputeRegisters {
    pub const UNWRITTEN: Self = Self([None; RSRC3 + 1]);

    pub fn write(&mut self, register: u64, value: u32) {
        if let Some(latest) = self.0.get_mut(register as usize) {
            *latest = Some(value);
        }
    }

    /// The resources of the launch that `initiator` starts. Its time and place are left at 0.
    pub fn resources(&self, target: &Target, initiator: u32) -> Launch {
        let (rsrc1, rsrc2) = (self.0[RSRC1], self.0[RSRC2]);
        let wave_size = target.wave_size(initiator & INITIATOR_WAVE32 != 0);
        let vgpr_granule = target.encoded_vgpr_granule.or(self.0[RSRC3].map(|_| 8));
        let vgpr_granule = vgpr_granule.map(|granule| granule / target.vgpr_width(wave_size));
        let (bits1, bits2) = (rsrc1.unwrap_or(0), rsrc2.unwrap_or(0));
        let (sgprs, rsrc1_flags) = match target.family {
            Family::Gfx9 => (rsrc1.map(|rsrc1| 16 * ((rsrc1 >> 7 & 7) + 1)), 0),
            _ => (Some(128), (bits1 >> 10 & 3) | (bits1 >> 14 & 1) << 2),
        };
        Launch {
            flags: rsrc1_flags | (bits2 & 1) << 3,
            user_sgprs: (bits2 >> 1 & 0x1f) as u16,
            vgprs: rsrc1.zip(vgpr_granule).map(|(rsrc1, granule)| granule * ((rsrc1 & 0x3f) + 1)),
            sgprs,
            lds_bytes: rsrc2.and_then(|rsrc2| match rsrc2 >> 15 & 0x1ff {
                0 => Some(0),
                granules => Some(granules * target.lds_granule?),
            }),
            workgroup_size: [0, 1, 2]
                .map(|axis| self.0[THREADS_X + axis].unwrap_or(0) & THREADS_MASK),
            wave_size: Some(wave_size),
            ..Launch::default()
        }
    }
}

impl Launch {
    /// Makes the sizes that no GPU of the family allows unknown. Returns whether there were any.
    pub(super) fn forget_impossible_sizes(&mut self, target: &Target) -> bool {
        const MOST_THREADS: u64 = 1024;
        let threads: u64 = self.workgroup_size.iter().map(|&size| u64::from(size.max(1))).product();
        if threads > MOST_THREADS {
            self.workgroup_size = [0; 3];
        }
        let lds = self.lds_bytes.take_if(|bytes| *bytes > target.most_workgroup_lds_kib << 10);
        lds.is_some() || threads > MOST_THREADS
    }
}
