//! What the model takes from the target where a trace cannot show it.

use sqtt_decode::target::{Family, Gpu, SIMDS_PER_UNIT, Target};

/// The figures of what is traced: a CU on gfx9, and later one SIMD of a WGP.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hardware {
    pub family: Family,
    pub gpu: Option<Gpu>,
    pub unit_name: &'static str,
    pub wave_slots: u32,
    pub wave_size: u32,
    pub issue_cycles: f32,
    pub vector_bytes_per_cycle: f32,
    pub lds_bytes_per_cycle: f32,
    /// How many times the traced waves' memory traffic a CU carries.
    pub traffic_factor: f32,
}

impl Hardware {
    pub fn of(family: Family, gpu: Option<Gpu>, wave_size: Option<u32>) -> Self {
        let target = Target::of(family, gpu);
        let simds_per_cu = SIMDS_PER_UNIT / target.cus_per_unit;
        Self {
            family,
            gpu,
            unit_name: target.unit_name,
            wave_slots: SIMDS_PER_UNIT * target.slots_per_simd.end(),
            wave_size: wave_size.unwrap_or(target.wave_sizes[0]),
            issue_cycles: target.issue_cycles as f32,
            vector_bytes_per_cycle: target.vector_bytes_per_cycle as f32,
            lds_bytes_per_cycle: target.lds_bytes_per_cycle as f32,
            traffic_factor: if target.traces_all_simds { 1.0 } else { simds_per_cu as f32 },
        }
    }
}
