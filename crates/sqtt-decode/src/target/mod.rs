//! What differs between GPUs, as data. Code asks a [`Target`], and tests the [`Family`] only where
//! tokens or instructions are encoded differently.

mod names;
mod table;
pub(crate) mod wait_counters;

use std::ops::RangeInclusive;

pub use names::{Family, Gpu};
pub use wait_counters::Counter;

/// The SIMDs of a CU on gfx9, and of a WGP later.
pub const SIMDS_PER_UNIT: u32 = 4;

/// The figures of some GPUs, or what holds for a whole family. `None` is unknown unless a field
/// says otherwise.
#[derive(Debug)]
pub struct Target {
    /// The format of the tokens.
    pub family: Family,
    /// LLVM's names of the GPUs, less `gfx`.
    names: &'static str,
    /// The GPU whose rows of `isa/builtin/tables` apply.
    pub(crate) isa: Option<&'static str>,
    /// Patterns of mnemonics that no other GPU of the family has.
    pub(crate) own_mnemonics: &'static str,

    /// What the traced unit is called: `CU` or `WGP`.
    pub unit_name: &'static str,
    /// The CUs in that unit.
    pub cus_per_unit: u32,
    /// The fewest and the most wave slots that a SIMD can have.
    pub slots_per_simd: RangeInclusive<u32>,
    /// Each workgroup of several waves takes one barrier.
    pub barriers_per_unit: u32,
    /// The threads that a wave can have, the usual number first.
    pub wave_sizes: &'static [u32],
    /// A SIMD's vector registers, for waves of the usual size.
    pub vgprs: Option<VgprFile>,
    /// The unit in which RSRC1 counts the vector registers of such a wave.
    pub(crate) encoded_vgpr_granule: Option<u32>,
    /// Whether accumulation registers lie in the file of the vector registers.
    pub has_unified_agprs: bool,
    /// `None` where every wave has its own, so that scalar registers limit nothing.
    pub sgprs_per_simd: Option<u32>,
    /// The LDS of a CU or WGP.
    pub lds_kib: Option<u32>,
    /// The bytes in which RSRC2 counts a workgroup's LDS.
    pub lds_granule: Option<u32>,
    /// No workgroup on any GPU of the family has more.
    pub(crate) most_workgroup_lds_kib: u32,
    pub(crate) wait_counters: &'static wait_counters::CounterSet,
    /// An instruction's cycles are known if all the rows that have it agree.
    pub(crate) matrix_cycles: &'static [table::MatrixCycles],
    /// Whether waves may start past a prologue that loads the kernel's arguments.
    pub preloads_arguments: bool,

    /// The fewest cycles between two instructions of one wave.
    pub issue_cycles: u32,
    /// The most bytes that a CU's vector cache returns in a cycle.
    pub vector_bytes_per_cycle: u32,
    /// The most bytes that LDS returns to a CU in a cycle.
    pub lds_bytes_per_cycle: u32,

    /// Whether a record lasts while its instruction executes, and not only while it is issued.
    pub traces_execution_time: bool,
    /// Whether the time at a barrier is in the record of a nop that follows the barrier.
    pub nop_absorbs_barrier: bool,
    /// How many cycles apart the waves that one barrier releases can resume.
    pub(crate) release_spread: u8,
    /// What the last wave to arrive spends at a barrier, if a barrier's record is an immediate's.
    pub(crate) shortest_barrier: Option<u8>,
    /// Whether a mask selects the traced SIMDs. Otherwise a number selects one SIMD.
    pub traces_all_simds: bool,
    /// Whether a trace can hold SQ counters.
    pub traces_counters: bool,
    /// The most that one engine's write pointer can count.
    pub largest_trace_bytes: u64,
    /// The version in the header that ROCm adds. `None` where the hardware writes a header.
    pub rocm_header_version: Option<u64>,
    /// Whether the trace unit and the counters are switched off along with the clocks.
    pub needs_steady_clocks: bool,
    /// Whether a PC sample within a macro of two instructions has the address of the second.
    pub samples_end_of_macro: bool,

    /// The `gfxv` of the viewer's files.
    pub viewer_name: &'static str,
    /// The SQTT version of an `.rgp` file.
    pub rgp_trace_version: u32,
}

/// The vector registers of one SIMD.
#[derive(Clone, Copy, Debug)]
pub struct VgprFile {
    /// How many there are for all its waves.
    pub count: u32,
    /// A wave gets a multiple of this many.
    pub granule: u32,
}

impl Target {
    /// Every GPU that is known.
    pub const LISTED: &[Self] = table::LISTED;

    /// The figures of `gpu` or of its series, or else what holds for all of `family`.
    pub fn of(family: Family, gpu: Option<Gpu>) -> &'static Self {
        let of_series = |gpu: Gpu| {
            let is_near = |other: Gpu| (other.major, other.minor) == (gpu.major, gpu.minor);
            Self::LISTED.iter().find(|target| target.gpus().any(is_near))
        };
        let known = gpu.and_then(|gpu| Self::listing(gpu).or_else(|| of_series(gpu)));
        known.filter(|target| target.family == family).unwrap_or(family.target())
    }

    /// The row that names `gpu`.
    pub(crate) fn listing(gpu: Gpu) -> Option<&'static Self> {
        Self::LISTED.iter().find(|target| target.gpus().any(|listed| listed == gpu))
    }

    /// The GPUs that it names.
    pub fn gpus(&self) -> impl Iterator<Item = Gpu> {
        self.names.split_ascii_whitespace().filter_map(Gpu::from_digits)
    }

    /// The threads of a wave, by whether its launch or its descriptor asks for 32.
    pub(crate) fn wave_size(&self, asks_for_32: bool) -> u32 {
        let asked = if asks_for_32 { 32 } else { 64 };
        if self.wave_sizes.contains(&asked) { asked } else { self.wave_sizes[0] }
    }

    /// How many of the usual registers each vector register takes in a wave of this size.
    pub fn vgpr_width(&self, wave_size: u32) -> u32 {
        if (wave_size, self.wave_sizes[0]) == (64, 32) { 2 } else { 1 }
    }
}

impl Family {
    /// What holds for all its GPUs.
    #[doc(hidden)]
    #[inline]
    pub fn target(self) -> &'static Target {
        match self {
            Self::Gfx9 => &table::GFX9,
            Self::Gfx10 => &table::GFX10,
            Self::Gfx11 => &table::GFX11,
            Self::Gfx12 => &table::GFX12,
            Self::Gfx1250 => &table::GFX1250,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_found_for_its_gpus_and_knows_their_figures() {
        for row in Target::LISTED {
            assert_eq!(row.gpus().count(), row.names.split(' ').count(), "{}", row.names);
            for gpu in row.gpus() {
                assert_eq!(Target::of(gpu.family().unwrap(), Some(gpu)).names, row.names);
            }
            assert!(row.vgprs.and(row.lds_kib).and(row.lds_granule).is_some(), "{}", row.names);
            assert_eq!(row.slots_per_simd.start(), row.slots_per_simd.end(), "{}", row.names);
        }
    }

    #[test]
    fn an_unlisted_gpu_has_the_figures_of_its_series_or_of_its_family() {
        let lds_kib = |name: &str| Target::of(Family::Gfx9, name.parse().ok()).lds_kib;
        let names = ["gfx951", "gfx94f", "gfx990", "gfx1100"];
        assert_eq!(names.map(lds_kib), [Some(160), Some(64), None, None]);
    }
}
