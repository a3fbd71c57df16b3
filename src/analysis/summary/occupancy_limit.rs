//! How many waves of a kernel fit on a SIMD, and which resource decides that.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub(crate) use crate::target::SIMDS_PER_UNIT;
use crate::target::{Family, Gpu, Target};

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

/// The fewest and the most wave slots that a SIMD can have, by what is known of its GPU.
pub fn wave_slots(family: Family, gpu: Option<Gpu>) -> RangeInclusive<u32> {
    Target::of(family, gpu).slots_per_simd.clone()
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
        let target = Target::of(gpu.family()?, Some(gpu));
        let wave_size = self.wave_size.unwrap_or(target.wave_sizes[0]).max(1);
        let (file, width, lds_kib) = (target.vgprs?, target.vgpr_width(wave_size), target.lds_kib?);
        let workgroup_waves = self.workgroup_threads.map_or(1, |n| n.div_ceil(wave_size).max(1));
        let fit = |available: u32, needed: u32, granule: u32| {
            (available / granule).checked_div(needed.div_ceil(granule))
        };
        let in_simds = |waves: Option<u32>| Some(waves? * SIMDS_PER_UNIT / workgroup_waves);
        let lds_bytes = self.workgroup_threads.and(self.lds_bytes.or(self.static_lds_bytes));
        let sgprs = self.sgprs.zip(target.sgprs_per_simd);
        let workgroups = [
            (in_simds(Some(*target.slots_per_simd.end())), Limiter::Slots),
            (lds_bytes.and_then(|bytes| fit(lds_kib << 10, bytes, 1)), Limiter::Lds),
            (in_simds(fit(file.count / width, self.vgprs?, file.granule / width)), Limiter::Vgprs),
            (in_simds(sgprs.and_then(|(count, all)| fit(all, count, 16))), Limiter::Sgprs),
            ((workgroup_waves > 1).then_some(target.barriers_per_unit), Limiter::Workgroups),
        ];
        let known = workgroups.into_iter().filter_map(|(count, by)| Some((count?, by)));
        let (count, by) = known.min_by_key(|limit| limit.0).filter(|limit| limit.0 > 0)?;
        Some(OccupancyLimit {
            waves_per_unit: count * workgroup_waves,
            by,
            workgroup_waves,
            counts_every_resource: self.lds_bytes.is_some()
                && self.workgroup_threads.is_some()
                && (target.wave_sizes == [64] || self.wave_size.is_some()),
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
