//! The chunks that describe the machine. A trace tells little of it, and the rest is left 0.

use super::chunks::{Fields, words};
use crate::input::rgp::layout::{API_HIP, GFX_LEVEL_OFFSET, gfx_level};
use crate::pipeline::RawTrace;
use crate::target::{SIMDS_PER_UNIT, Target};

/// RGP is said to need clocks that are not 0. With this clock, its nanoseconds are cycles.
const NOMINAL_HZ: u64 = 1_000_000_000;
const REALTIME_HZ: u64 = 100_000_000;

pub(super) fn cpu_info() -> Fields {
    Fields::new(112).with(88, NOMINAL_HZ.to_le_bytes())
}

pub(super) fn api_info() -> Fields {
    const TRACES_ALL_INSTRUCTIONS: u32 = 1;
    Fields::new(560).with(16, words(&[API_HIP])).with(544, words(&[TRACES_ALL_INSTRUCTIONS]))
}

pub(super) fn asic_info(trace: &RawTrace<'_>) -> Fields {
    const HAS_PS1_EVENT_TOKENS: u32 = 2;
    const HARDWARE_CONTEXTS: u32 = 8;
    const MASKED_ENGINES: usize = 32;

    // The CUs that are seen to launch waves. From gfx10 the trace names pairs of them.
    let Target { cus_per_unit, ref slots_per_simd, .. } = *trace.family().target();
    let (simds, slots) = (SIMDS_PER_UNIT / cus_per_unit, *slots_per_simd.end());
    let mut masks = [[0_u16; 2]; MASKED_ENGINES];
    for engine in &trace.engines {
        let Some(arrays) = masks.get_mut(engine.input.engine as usize) else { continue };
        for &cu in engine.prescan.launches_by_cu.keys() {
            let unit: u16 = (1 << cus_per_unit) - 1;
            let mask = unit.checked_shl(u32::from(cu & 0x7f) * cus_per_unit);
            arrays[usize::from(cu >> 7)] |= mask.unwrap_or(0);
        }
    }
    let cus = masks.iter().map(|[first, second]| first.count_ones() + second.count_ones()).max();
    let engines = trace.engines.last().map_or(0, |last| last.input.engine.saturating_add(1));
    let clocks = [NOMINAL_HZ.to_le_bytes(); 2].concat();
    Fields::new(768)
        .with(16, words(&[HAS_PS1_EVENT_TOKENS]))
        .with(24, &clocks)
        .with(56, words(&[engines, cus.unwrap_or(0), simds, slots]))
        .with(88, words(&[HARDWARE_CONTEXTS]))
        .with(GFX_LEVEL_OFFSET, words(&[gfx_level(trace.family(), trace.gpu())]))
        .with(152, trace.gpu_name())
        .with(424, REALTIME_HZ.to_le_bytes())
        .with(432, &clocks)
        .with(460, Vec::from_iter(masks.as_flattened().iter().flat_map(|mask| mask.to_le_bytes())))
}
