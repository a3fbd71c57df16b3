//! How many waves were resident, from the starts and ends on all compute units.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::Serialize;

use super::cycle_classes::ratio;
use super::occupancy_limit::Limiter;
use crate::model::Batch;
use crate::units::{Cycle, Pc};
use crate::wave::{Launch, RealtimeSample};

/// The rate of the realtime counter on every GPU whose traces name it.
const USUAL_REALTIME_HZ: u64 = 100_000_000;

/// The waves of one kernel on the traced shader engines, traced in detail or not.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Achieved {
    /// The waves that were launched.
    pub waves_launched: u64,
    /// The CUs (WGPs from gfx10) that ran them, over all traced engines.
    pub units: u64,
    /// The most that one SIMD held at once.
    pub peak_waves_per_simd: u32,
    /// How many a SIMD held on average, while it held any.
    pub mean_waves_per_simd: f64,
    /// From the first launch to the last end, on the engine where that took longest.
    pub elapsed_cycles: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Simd {
    resident: u32,
    since: Cycle,
}

#[derive(Clone, Debug, Default)]
struct Kernel {
    /// By CU and SIMD. Emptied when the engine is done.
    simds: BTreeMap<u8, [Simd; 4]>,
    first_start: Option<Cycle>,
    launched: u64,
    units: u64,
    peak: u32,
    wave_cycles: u64,
    busy_cycles: u64,
    elapsed: u64,
    any_ended: bool,
    /// A wave started after another had ended, so it may have had to wait for room.
    refilled: bool,
    launch: Option<Launch>,
}

/// Follows one shader engine, and is then merged with the others.
#[derive(Clone, Debug, Default)]
pub struct Residency {
    /// By entry.
    kernels: BTreeMap<Option<Pc>, Kernel>,
    /// The CUs that were traced in detail.
    pub traced_cus: BTreeSet<u8>,
    /// The launches of the CUs that a capture can aim at: those of shader array 0.
    launches_by_cu: [u64; 16],
    /// The first and the latest.
    clock_samples: Option<[RealtimeSample; 2]>,
    clock_cycles: u64,
    clock_ticks: u64,
}

impl Residency {
    /// Takes the next batch.
    pub fn add(&mut self, Batch { waves, records, .. }: &Batch) {
        self.traced_cus.extend(waves.first().map(|wave| wave.location().cu));
        for run in records.occupancy.chunk_by(|a, b| a.entry == b.entry) {
            let kernel = self.kernels.entry(run[0].entry).or_default();
            for row in run {
                kernel.add(row.time, row.location.cu, row.location.simd, row.start);
                if let Some(launches) = self.launches_by_cu.get_mut(usize::from(row.location.cu)) {
                    *launches += u64::from(row.start);
                }
            }
        }
        for launch in &records.launches {
            self.kernels.entry(launch.entry).or_default().launch.get_or_insert(*launch);
        }
        for &sample in &records.realtime {
            self.clock_samples.get_or_insert([sample; 2])[1] = sample;
        }
    }

    /// Follows the last batch.
    pub fn finish(mut self) -> Self {
        for kernel in self.kernels.values_mut() {
            kernel.units = std::mem::take(&mut kernel.simds).len() as u64;
        }
        if let Some([first, last]) = self.clock_samples.take()
            && last.time > first.time
            && last.ticks > first.ticks
        {
            (self.clock_cycles, self.clock_ticks) =
                (last.time.abs_diff(first.time), last.ticks - first.ticks);
        }
        self
    }

    /// Adds another finished engine.
    pub fn merge(&mut self, other: Self) {
        for (entry, other) in other.kernels {
            let kernel = self.kernels.entry(entry).or_default();
            kernel.launched += other.launched;
            kernel.units += other.units;
            kernel.peak = kernel.peak.max(other.peak);
            kernel.wave_cycles = kernel.wave_cycles.saturating_add(other.wave_cycles);
            kernel.busy_cycles = kernel.busy_cycles.saturating_add(other.busy_cycles);
            kernel.elapsed = kernel.elapsed.max(other.elapsed);
            kernel.refilled |= other.refilled;
            kernel.launch = kernel.launch.or(other.launch);
        }
        self.traced_cus.extend(other.traced_cus);
        self.launches_by_cu.iter_mut().zip(other.launches_by_cu).for_each(|(sum, n)| *sum += n);
        self.clock_cycles = self.clock_cycles.saturating_add(other.clock_cycles);
        self.clock_ticks = self.clock_ticks.saturating_add(other.clock_ticks);
    }

    /// What the kernel at `entry` achieved, if it launched a wave.
    pub fn achieved(&self, entry: Option<Pc>) -> Option<Achieved> {
        self.kernels.get(&entry).filter(|kernel| kernel.launched > 0).map(|kernel| Achieved {
            waves_launched: kernel.launched,
            units: kernel.units,
            peak_waves_per_simd: kernel.peak,
            mean_waves_per_simd: ratio(kernel.wave_cycles, kernel.busy_cycles),
            elapsed_cycles: kernel.elapsed,
        })
    }

    /// What kept that kernel's occupancy down, given how many waves its resources allow and how
    /// many `slots` a SIMD may have.
    pub fn limiter(
        &self,
        entry: Option<Pc>,
        limit: Option<(u32, Limiter)>,
        slots: RangeInclusive<u32>,
    ) -> Option<Limiter> {
        let kernel = self.kernels.get(&entry).filter(|kernel| kernel.launched > 0)?;
        match limit {
            Some((most, why)) if most == kernel.peak => Some(why),
            _ if kernel.peak >= *slots.end() => Some(Limiter::Slots),
            _ if kernel.peak == *slots.start() => None,
            _ => (!kernel.refilled).then_some(Limiter::Grid),
        }
    }

    /// The CU that launched the most waves, if that is over half as many again as the traced ones.
    pub fn better_cu(&self) -> Option<u8> {
        let launches = |cu: u8| self.launches_by_cu.get(usize::from(cu)).copied().unwrap_or(0);
        let traced = self.traced_cus.iter().map(|&cu| launches(cu)).max()?;
        let busiest = (0..16).rev().max_by_key(|&cu| launches(cu));
        busiest.filter(|&cu| 2 * launches(cu) > 3 * traced)
    }

    /// The registers that were programmed for that kernel's first launch (from gfx10).
    pub fn launch(&self, entry: Option<Pc>) -> Option<&Launch> {
        self.kernels.get(&entry)?.launch.as_ref()
    }

    /// The mean shader clock in Hz, if the trace has clock samples.
    pub fn clock_hz(&self, realtime_hz: Option<u64>) -> Option<u64> {
        let per_tick =
            (self.clock_ticks > 0).then(|| ratio(self.clock_cycles, self.clock_ticks))?;
        Some((per_tick * realtime_hz.unwrap_or(USUAL_REALTIME_HZ) as f64) as u64)
    }
}

impl Kernel {
    fn add(&mut self, time: Cycle, cu: u8, simd: u8, start: bool) {
        let simd = &mut self.simds.entry(cu).or_default()[usize::from(simd % 4)];
        if simd.resident > 0 {
            let passed = (time - simd.since).max(0) as u64;
            self.busy_cycles = self.busy_cycles.saturating_add(passed);
            let held = passed.saturating_mul(simd.resident.into());
            self.wave_cycles = self.wave_cycles.saturating_add(held);
        }
        simd.since = time;
        if start {
            simd.resident += 1;
            self.launched += 1;
            self.peak = self.peak.max(simd.resident);
            self.refilled |= self.any_ended;
            self.first_start.get_or_insert(time);
        } else if simd.resident > 0 {
            simd.resident -= 1;
            self.any_ended = true;
        }
        self.elapsed = self.elapsed.max((time - self.first_start.unwrap_or(time)).max(0) as u64);
    }
}
