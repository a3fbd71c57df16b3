//! The thread trace's parameters for one GPU, and the size of its buffer.

use sqtt_capture::trace_buffer::{self, SMALLEST_SHARE};
use sqtt_decode::target::{Family, Gpu};

use super::counter_names::find_counter;
use super::options::TraceRequest;
use super::protocol::GpuInfo;
use super::setting_values::parameter;
use super::settings::Parameter;
use super::system::System;
use super::target_cu;

const MIB: u64 = 1 << 20;
const SDK_OF_ROCM_7_1: u32 = 10100;
/// A full buffer does not say how much was lost, so the next try is a good step larger.
const GROWTH: u64 = 4;

pub struct TracePlan {
    pub parameters: Vec<Parameter>,
    pub buffer: TraceBuffer,
    pub target_cu: u8,
    /// It continues a sentence that begins with the GPU.
    pub warning: Option<String>,
}

/// One GPU's trace buffer.
#[derive(Clone, Copy, Debug)]
pub struct TraceBuffer {
    size: u64,
    pub engines: u64,
    family: Family,
    sdk_version: u32,
}

impl TraceBuffer {
    /// The least that each traced engine gets.
    fn share(self) -> u64 {
        trace_buffer::share(self.size, self.engines)
    }

    fn smallest(self) -> u64 {
        trace_buffer::size(SMALLEST_SHARE, self.engines).next_multiple_of(MIB)
    }

    /// Each engine's share is then just below what its write pointer can hold.
    fn largest(self) -> u64 {
        let total = if self.sdk_version < SDK_OF_ROCM_7_1 { i32::MAX as u64 } else { u64::MAX };
        total.min(trace_buffer::largest_size(self.engines, self.family) / MIB * MIB)
    }

    /// Most versions of the SDK do not say when a buffer fills up.
    pub fn is_filled_by(self, trace_bytes: usize) -> bool {
        trace_buffer::is_filled(self.size, self.engines, self.family, trace_bytes)
    }

    /// What to do about a full buffer.
    pub fn remedy(self) -> String {
        match (self.size * GROWTH).next_multiple_of(MIB).min(self.largest()) / MIB {
            larger if larger * MIB > self.size => {
                format!("record again with --buffer-size {larger}M")
            }
            _ => {
                "the buffer cannot grow, so trace fewer engines or SIMDs, or a smaller grid".into()
            }
        }
    }
}

/// An error continues a sentence that begins with the GPU.
pub fn plan(
    options: &TraceRequest,
    gpu: &GpuInfo,
    sdk_version: u32,
    system: &System,
) -> Result<TracePlan, String> {
    let family =
        Gpu::from_target_version(gpu.agent.gfx_target_version.into()).and_then(Gpu::family);
    let family = family.ok_or("has no thread trace that sqtt can decode")?;
    // The SDK cuts the mask to 32 bits.
    let engines = gpu.agent.num_shader_banks.clamp(1, 32);
    let mask = options.engine_mask & ((1 << engines) - 1);
    if mask == 0 {
        return Err(format!(
            "has shader engines 0 to {}, and --engine-mask selects none",
            engines - 1
        ));
    }
    let (size, engines) = (options.buffer_size, mask.count_ones().into());
    let buffer = TraceBuffer { size, engines, family, sdk_version };
    check(options, buffer)?;
    let cus = system.cus(gpu.agent.node_id);
    let (target_cu, warning) =
        target_cu::choose(options.target_cu, mask, cus.as_deref(), family.target());

    let settings = [
        (true, parameter::TARGET_CU, target_cu.into()),
        (true, parameter::SHADER_ENGINE_MASK, mask),
        (true, parameter::BUFFER_SIZE, size),
        (true, parameter::SIMD_SELECT, options.simd.into()),
        (options.sq_period != 0, parameter::PERFCOUNTERS_CTRL, options.sq_period.into()),
        (options.serialize_all, parameter::SERIALIZE_ALL, 1),
        (options.sq_target_only, parameter::PERFCOUNTER_EXCLUDE_MASK, !(1 << target_cu)),
        (options.occupancy_only, parameter::NO_DETAIL, 1),
    ];
    let settings = settings.into_iter().filter(|setting| setting.0);
    let mut parameters =
        Vec::from_iter(settings.map(|(_, kind, value)| Parameter { kind, value, simd_mask: 0 }));
    for wanted in &options.sq_counters {
        let counter = find_counter(gpu, &wanted.name)?;
        // The SDK would drop it without a word, and the other counters would get its name.
        if counter.is_derived != 0 {
            return Err(format!(
                "computes {} from other counters; read it with --pmc",
                wanted.name
            ));
        }
        let (value, simd_mask) = (counter.id.handle, wanted.simd_mask.into());
        parameters.push(Parameter { kind: parameter::PERFCOUNTER, value, simd_mask });
    }
    Ok(TracePlan { parameters, buffer, target_cu, warning })
}

fn check(options: &TraceRequest, buffer: TraceBuffer) -> Result<(), String> {
    let target = buffer.family.target();
    Err(if buffer.share() < SMALLEST_SHARE {
        let (smallest, engines) = (buffer.smallest() / MIB, buffer.engines);
        format!("needs a --buffer-size of at least {smallest}M for {engines} engines")
    } else if buffer.size > buffer.largest() {
        format!("takes a --buffer-size of at most {}M here", buffer.largest() / MIB)
    } else if target.traces_all_simds && options.simd == 0 {
        "takes --simd as a mask, and 0 selects no SIMD".into()
    } else if !target.traces_all_simds && !matches!(options.simd, 0..=3 | 0xf) {
        "traces one SIMD; give --simd as a number from 0 to 3".into()
    } else if !target.traces_counters && !options.sq_counters.is_empty() {
        "cannot put counters into a trace, as only gfx9 can; read them with --pmc".into()
    } else if buffer.sdk_version < SDK_OF_ROCM_7_1
        && (options.sq_target_only || options.occupancy_only)
    {
        "needs ROCm 7.1 or newer for --sq-target-only and --occupancy-only".into()
    } else {
        return Ok(());
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_give_shares_that_the_hardware_can_take() {
        for engines in 1..=32 {
            let buffer =
                TraceBuffer { size: 0, engines, family: Family::Gfx11, sdk_version: 10100 };
            let share = |size| TraceBuffer { size, ..buffer }.share();
            assert!(share(buffer.smallest()) >= SMALLEST_SHARE);
            assert!(share(buffer.smallest() - MIB) < SMALLEST_SHARE);
            assert!((511 * MIB..512 * MIB).contains(&share(buffer.largest())));
        }
    }

    #[test]
    fn the_suggested_size_is_one_that_is_allowed() {
        let remedy = |size, family, sdk_version| {
            TraceBuffer { size, engines: 1, family, sdk_version }.remedy()
        };
        assert!(remedy(96 * MIB, Family::Gfx9, 10000).ends_with(" 384M"));
        assert!(remedy(1024 * MIB, Family::Gfx9, 10000).ends_with(" 2047M"));
        assert!(remedy(1024 * MIB, Family::Gfx9, 10100).ends_with(" 4096M"));
        assert!(remedy(2047 * MIB, Family::Gfx9, 10000).contains("cannot grow"));
        assert!(remedy(512 * MIB, Family::Gfx11, 10100).contains("cannot grow"));
    }
}
