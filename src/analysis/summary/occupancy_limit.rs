//! How many waves of a kernel fit on a SIMD, and which resource decides that.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::target::{Family, Gpu};

/// What a kernel needs, as far as its code object or its trace says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Resources {
    /// Vector registers of each wave, accumulation registers included.
    pub vgprs: Option<u32>,
    /// The accumulation registers among them.
    pub agprs: Option<u32>,
    /// Scalar registers of each wave.
    pub sgprs: Option<u32>,
    /// LDS of each workgroup. Null unless the trace has the launch, which may add to the code's.
    pub lds_bytes: Option<u32>,
    /// The LDS that the code itself declares, if the code object is known.
    pub static_lds_bytes: Option<u32>,
    /// Scratch memory of each thread.
    pub scratch_bytes: Option<u32>,
    /// Threads of each workgroup.
    pub workgroup_threads: Option<u32>,
    /// Threads of each wave.
    pub wave_size: Option<u32>,
}

/// What keeps more waves from a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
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
    /// The barriers of a CU or WGP: each workgroup of several waves takes one.
    Workgroups,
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

pub(crate) const SIMDS_PER_UNIT: u32 = 4;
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

/// How many waves of a kernel fit on a CU or WGP, in whole workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OccupancyLimit {
    /// The most waves.
    pub waves_per_unit: u32,
    /// Why no more fit.
    pub by: Limiter,
    /// The waves of one workgroup, or 1 if that is unknown.
    pub workgroup_waves: u32,
    /// If not, a resource that is unknown may allow fewer.
    pub counts_every_resource: bool,
}

impl Resources {
    /// How many waves fit on a unit of `gpu`.
    pub fn limit(&self, gpu: Gpu) -> Option<OccupancyLimit> {
        let is_gfx9 = gpu.family() == Some(Family::Gfx9);
        let wave_size = self.wave_size.unwrap_or(if is_gfx9 { 64 } else { 32 }).max(1);
        let capacity = capacity(gpu, wave_size)?;
        let workgroup_waves = self.workgroup_threads.map_or(1, |n| n.div_ceil(wave_size).max(1));
        let fit = |available: u32, needed: u32, granule: u32| {
            (available / granule).checked_div(needed.div_ceil(granule))
        };
        let in_simds = |waves: Option<u32>| Some(waves? * SIMDS_PER_UNIT / workgroup_waves);
        let lds_bytes = self.workgroup_threads.and(self.lds_bytes.or(self.static_lds_bytes));
        let sgprs = self.sgprs.filter(|_| is_gfx9);
        let workgroups = [
            (in_simds(Some(capacity.slots)), Limiter::Slots),
            (lds_bytes.and_then(|bytes| fit(capacity.lds_bytes, bytes, 1)), Limiter::Lds),
            (in_simds(fit(capacity.vgprs, self.vgprs?, capacity.vgpr_granule)), Limiter::Vgprs),
            (in_simds(sgprs.and_then(|count| fit(GFX9_SGPRS, count, 16))), Limiter::Sgprs),
            ((workgroup_waves > 1).then_some(if is_gfx9 { 16 } else { 32 }), Limiter::Workgroups),
        ];
        let known = workgroups.into_iter().filter_map(|(count, by)| Some((count?, by)));
        let (count, by) = known.min_by_key(|limit| limit.0).filter(|limit| limit.0 > 0)?;
        Some(OccupancyLimit {
            waves_per_unit: count * workgroup_waves,
            by,
            workgroup_waves,
            counts_every_resource: self.lds_bytes.is_some()
                && self.workgroup_threads.is_some()
                && (is_gfx9 || self.wave_size.is_some()),
        })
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
        let limit = resources.limit(gpu.parse().unwrap())?;
        Some((limit.waves_per_unit / SIMDS_PER_UNIT, limit.by))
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
