//! How many waves of a kernel fit on a SIMD, and which resource decides that.

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::target::{Family, Gpu};

/// What a kernel needs, as far as its code object or its trace says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Resources {
    /// Vector registers of each wave, accumulation registers included.
    pub vgprs: Option<u32>,
    /// The accumulation registers among them.
    pub agprs: Option<u32>,
    /// Scalar registers of each wave.
    pub sgprs: Option<u32>,
    /// LDS of each workgroup. A code object does not know what a launch adds to it.
    pub lds_bytes: Option<u32>,
    /// Scratch memory of each thread.
    pub scratch_bytes: Option<u32>,
    /// Threads of each workgroup.
    pub workgroup_threads: Option<u32>,
    /// Threads of each wave.
    pub wave_size: Option<u32>,
}

/// What keeps more waves from a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Limiter {
    /// All of its wave slots are in use.
    Slots,
    /// Vector registers.
    Vgprs,
    /// LDS.
    Lds,
    /// Scalar registers.
    Sgprs,
    /// The launch has no more waves: all were resident at once.
    Grid,
}

/// What one SIMD has, and its CU's or WGP's LDS. The figures are those of LLVM's AMDGPU backend.
struct Capacity {
    slots: u32,
    vgprs: u32,
    vgpr_granule: u32,
    lds_bytes: u32,
}

const SIMDS_PER_UNIT: u32 = 4;
const GFX9_SGPRS: u32 = 800;

fn capacity(gpu: Gpu, wave_size: u32) -> Option<Capacity> {
    let (slots, vgprs, vgpr_granule, lds_kib) = match (gpu.major, gpu.minor, gpu.stepping) {
        (9, 5, _) => (8, 512, 8, 160),
        (9, 4, _) | (9, 0, 10) => (8, 512, 8, 64),
        (9, 0, _) => (10, 256, 4, 64),
        (10, 1, _) => (20, 1024, 8, 128),
        (11, 0, 0 | 1) | (11, 5, 1) | (12, 0, _) => (16, 1536, 24, 128),
        (10, 3, _) | (11, ..) => (16, 1024, 16, 128),
        (12, 5, _) => (16, 1024, 16, 320),
        _ => return None,
    };
    let halves = if gpu.major > 9 && wave_size == 64 { 2 } else { 1 };
    let (vgprs, vgpr_granule) = (vgprs / halves, vgpr_granule / halves);
    Some(Capacity { slots, vgprs, vgpr_granule, lds_bytes: lds_kib * 1024 })
}

/// The fewest and the most wave slots that a SIMD can have, by what is known of its GPU.
pub fn wave_slots(family: Family, gpu: Option<Gpu>) -> RangeInclusive<u32> {
    match (gpu.and_then(|gpu| capacity(gpu, 64)), family) {
        (Some(Capacity { slots, .. }), _) => slots..=slots,
        (None, Family::Gfx9) => 8..=10,
        (None, Family::Gfx10) => 16..=20,
        (None, _) => 16..=16,
    }
}

impl Resources {
    /// The most waves that fit on a SIMD of `gpu`, and why no more do.
    pub fn limit(&self, gpu: Gpu) -> Option<(u32, Limiter)> {
        let is_gfx9 = gpu.family() == Some(Family::Gfx9);
        let wave_size = self.wave_size.unwrap_or(if is_gfx9 { 64 } else { 32 }).max(1);
        let capacity = capacity(gpu, wave_size)?;
        let fit = |available: u32, needed: u32, granule: u32| {
            (available / granule).checked_div(needed.div_ceil(granule))
        };
        let by_lds = || {
            let groups = fit(capacity.lds_bytes, self.lds_bytes?, 1)?;
            let waves = groups.saturating_mul(self.workgroup_threads?.div_ceil(wave_size));
            Some(waves.div_ceil(SIMDS_PER_UNIT))
        };
        let limits = [
            (Some(capacity.slots), Limiter::Slots),
            (fit(capacity.vgprs, self.vgprs?, capacity.vgpr_granule), Limiter::Vgprs),
            (by_lds(), Limiter::Lds),
            (self.sgprs.filter(|_| is_gfx9).and_then(|n| fit(GFX9_SGPRS, n, 16)), Limiter::Sgprs),
        ];
        limits
            .into_iter()
            .filter_map(|(waves, why)| Some((waves?, why)))
            .min_by_key(|limit| limit.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(gpu: &str, vgprs: u32, lds_bytes: u32, wave_size: u32) -> Option<(u32, Limiter)> {
        let resources = Resources {
            vgprs: Some(vgprs),
            sgprs: Some(40),
            lds_bytes: Some(lds_bytes),
            workgroup_threads: Some(256),
            wave_size: Some(wave_size),
            ..Resources::default()
        };
        resources.limit(gpu.parse().unwrap())
    }

    #[test]
    fn the_scarcest_resource_decides() {
        assert_eq!(limit("gfx942", 64, 0, 64), Some((8, Limiter::Slots)));
        assert_eq!(limit("gfx942", 129, 0, 64), Some((3, Limiter::Vgprs)));
        assert_eq!(limit("gfx942", 64, 32768, 64), Some((2, Limiter::Lds)));
        assert_eq!(limit("gfx950", 64, 32768, 64), Some((5, Limiter::Lds)));
        assert_eq!(limit("gfx1100", 97, 0, 32), Some((12, Limiter::Vgprs)));
        assert_eq!(limit("gfx1100", 97, 0, 64), Some((7, Limiter::Vgprs)));
        assert_eq!(limit("gfx803", 64, 0, 64), None);
    }
}
