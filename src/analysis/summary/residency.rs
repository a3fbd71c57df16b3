//! How many waves were resident and for how long, from the starts and ends on all compute units.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::occupancy_limit::{Limiter, OccupancyLimit, SIMDS_PER_UNIT};
use super::tail::{Launched, Tail, UnitTimes};
use crate::analysis::cycle_classes::ratio;
use crate::analysis::spread::{Moments, Spread};
use crate::model::Batch;
use crate::units::{Cycle, Pc};
use crate::wave::{Launch, Occupancy, RealtimeSample, SHADER_CLOCK_HZ, USUAL_REALTIME_HZ};

/// The waves of one kernel on the traced shader engines, traced in detail or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Achieved {
    /// The waves that were launched.
    pub waves_launched: u64,
    /// The CUs (WGPs from gfx10) that ran them, over all traced engines.
    pub units: u64,
    /// The most waves that one SIMD held at once.
    pub peak_waves_per_simd: u32,
    /// How many waves a SIMD that ran any held on average, over its engine's elapsed time.
    pub mean_waves_per_simd: f64,
    /// From the first launch to the last end, on the engine where that took longest.
    pub elapsed_cycles: u64,
    /// The elapsed cycles on each engine that ran the kernel, by rising engine.
    #[serde(default)]
    pub elapsed_by_engine: Vec<u64>,
    /// How the lifetimes of the waves on all units vary. Null if no wave finished.
    pub lifetimes: Option<Spread>,
}

#[derive(Clone, Debug, Default)]
struct Simd {
    /// When the wave in each occupied slot started.
    starts: Vec<(u8, Cycle)>,
    since: Cycle,
    occupied_cycles: u64,
}

/// One kernel's waves on one engine or, once merged, on all.
#[derive(Clone, Debug, Default)]
struct Kernel {
    /// By CU and SIMD. Emptied when the engine is done.
    simds: BTreeMap<u8, [Simd; SIMDS_PER_UNIT as usize]>,
    resident: u64,
    /// The latest start or end.
    now: Cycle,
    /// Whether the next wave belongs to another launch, so that the time until then is not ours.
    is_between_launches: bool,
    elapsed: u64,
    elapsed_by_engine: Vec<u64>,
    launched: u64,
    units: u64,
    peak_per_simd: u32,
    peak_per_unit: u32,
    wave_cycles: u64,
    /// The elapsed cycles of each SIMD that ran a wave, summed.
    simd_cycles: u64,
    /// The cycles in which a SIMD that is traced in detail held a wave, summed.
    traced_simd_cycles: u64,
    lifetimes: Moments,
    any_ended: bool,
    /// A wave started after another had ended, so it may have had to wait for room.
    refilled: bool,
    launch: Option<Launch>,
    unit_times: UnitTimes,
}

/// Follows one shader engine, and is then merged with the others.
#[derive(Clone, Debug, Default)]
pub struct Residency {
    /// By entry.
    kernels: BTreeMap<Option<Pc>, Kernel>,
    /// The entry of the latest wave that started.
    latest_entry: Option<Pc>,
    /// The CU and SIMD of each wave that was traced in detail.
    traced_simds: BTreeSet<(u8, u8)>,
    /// The first and the latest.
    clock_samples: Option<[RealtimeSample; 2]>,
    clock_cycles: u64,
    clock_ticks: u64,
}

impl Residency {
    /// Takes the next batch.
    pub fn add(&mut self, Batch { waves, records, .. }: &Batch) {
        self.traced_simds.extend(waves.iter().map(|w| (w.location().cu, w.location().simd)));
        let mut rows = &records.occupancy[..];
        for launch in &records.launches {
            let earlier = rows.iter().take_while(|row| row.time < launch.time).count();
            self.add_rows(&rows[..earlier]);
            rows = &rows[earlier..];
            let kernel = self.kernels.entry(launch.entry).or_default();
            kernel.launch.get_or_insert(*launch);
            kernel.is_between_launches = true;
        }
        self.add_rows(rows);
        for &sample in &records.realtime {
            self.clock_samples.get_or_insert([sample; 2])[1] = sample;
        }
    }

    fn add_rows(&mut self, rows: &[Occupancy]) {
        for run in rows.chunk_by(|a, b| a.entry == b.entry) {
            let kernel = self.kernels.entry(run[0].entry).or_default();
            for row in run {
                if row.start && std::mem::replace(&mut self.latest_entry, row.entry) != row.entry {
                    kernel.is_between_launches = true;
                }
                kernel.add(row);
            }
        }
    }

    /// Follows the last batch.
    pub fn finish(mut self) -> Self {
        self.kernels.values_mut().for_each(|kernel| kernel.finish(&self.traced_simds));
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
            self.kernels.entry(entry).or_default().merge(other);
        }
        self.clock_cycles = self.clock_cycles.saturating_add(other.clock_cycles);
        self.clock_ticks = self.clock_ticks.saturating_add(other.clock_ticks);
    }

    fn launched(&self, entry: Option<Pc>) -> Option<&Kernel> {
        self.kernels.get(&entry).filter(|kernel| kernel.launched > 0)
    }

    /// What the kernel at `entry` achieved, if it launched a wave.
    pub fn achieved(&self, entry: Option<Pc>) -> Option<Achieved> {
        self.launched(entry).map(|kernel| Achieved {
            waves_launched: kernel.launched,
            units: kernel.units,
            peak_waves_per_simd: kernel.peak_per_simd,
            mean_waves_per_simd: ratio(kernel.wave_cycles, kernel.simd_cycles),
            elapsed_cycles: kernel.elapsed,
            elapsed_by_engine: kernel.elapsed_by_engine.clone(),
            lifetimes: kernel.lifetimes.spread(1),
        })
    }

    /// The cycles in which a traced SIMD held a wave of the kernel at `entry`, summed over SIMDs.
    pub fn traced_simd_cycles(&self, entry: Option<Pc>) -> Option<u64> {
        Some(self.launched(entry)?.traced_simd_cycles).filter(|&cycles| cycles > 0)
    }

    /// How many waves of the kernel at `entry` fit on a SIMD, and what kept its occupancy down.
    /// `limit` is what its resources allow, and `slots` is how many a SIMD may have.
    pub fn limits(
        &self,
        entry: Option<Pc>,
        limit: Option<OccupancyLimit>,
        slots: RangeInclusive<u32>,
    ) -> (Option<f64>, Option<Limiter>) {
        let peak = self.launched(entry).map(|kernel| kernel.peak_per_unit);
        // The trace is the better witness: it shows a limit to be reached, or to be wrong.
        let is_reached = |limit: &OccupancyLimit| {
            // A CU mask can leave half of a WGP unused, so a SIMD's own resources go by its peak.
            let is_per_simd = !matches!(limit.by, Limiter::Lds | Limiter::Workgroups);
            let of_simd = self
                .launched(entry)
                .filter(|_| is_per_simd)
                .map(|k| k.peak_per_simd * SIMDS_PER_UNIT);
            peak.max(of_simd) >= Some(limit.waves_per_unit)
        };
        let limit = limit.filter(|limit| {
            peak < Some(limit.waves_per_unit + limit.workgroup_waves)
                && (limit.counts_every_resource || is_reached(limit))
        });
        let limiter = self.launched(entry).and_then(|kernel| match limit {
            Some(limit) if is_reached(&limit) => Some(limit.by),
            _ if kernel.peak_per_simd >= *slots.end() => Some(Limiter::Slots),
            _ if kernel.peak_per_simd == *slots.start() => None,
            _ => (!kernel.refilled).then_some(Limiter::Grid),
        });
        let per_simd =
            |limit: OccupancyLimit| ratio(limit.waves_per_unit.into(), SIMDS_PER_UNIT.into());
        (limit.map(per_simd), limiter)
    }

    /// How busy the kernel at `entry` kept the units, if it launched a wave.
    pub fn tail(&self, entry: Option<Pc>) -> Option<Tail> {
        self.launched(entry)?.unit_times.tail()
    }

    /// How many waves of the kernel at `entry` a traced unit held on average, while it held any.
    pub fn waves_per_traced_unit(&self, entry: Option<Pc>) -> f64 {
        self.launched(entry).map_or(0.0, |kernel| kernel.unit_times.waves_per_traced_unit())
    }

    /// The registers that were programmed for the first launch of the kernel at `entry`.
    pub fn launch(&self, entry: Option<Pc>) -> Option<&Launch> {
        self.kernels.get(&entry)?.launch.as_ref()
    }

    /// The mean shader clock in Hz, if the trace has clock samples that a GPU can have taken.
    pub fn clock_hz(&self, realtime_hz: Option<u64>) -> Option<u64> {
        let per_tick =
            (self.clock_ticks > 0).then(|| ratio(self.clock_cycles, self.clock_ticks))?;
        let hertz = per_tick * realtime_hz.unwrap_or(USUAL_REALTIME_HZ) as f64;
        SHADER_CLOCK_HZ.contains(&hertz).then_some(hertz as u64)
    }
}

impl Simd {
    /// Returns the cycles that its waves ran for since the last call.
    fn advance(&mut self, time: Cycle) -> u64 {
        let passed = (time - std::mem::replace(&mut self.since, time)).max(0) as u64;
        if !self.starts.is_empty() {
            self.occupied_cycles = self.occupied_cycles.saturating_add(passed);
        }
        passed.saturating_mul(self.starts.len() as u64)
    }
}

impl Kernel {
    fn add(&mut self, &Occupancy { time, location, start, .. }: &Occupancy) {
        let is_running =
            self.launched > 0 && (self.resident > 0 || start && !self.is_between_launches);
        if is_running {
            self.elapsed += (time - self.now).max(0) as u64;
        }
        self.now = if is_running { self.now.max(time) } else { time };

        let unit = self.simds.entry(location.cu).or_default();
        let others: usize = unit.iter().map(|simd| simd.starts.len()).sum();
        self.unit_times.advance(location.cu, time, others);
        self.unit_times.launches += u64::from(start && !is_running);
        let simd = &mut unit[usize::from(location.simd) % SIMDS_PER_UNIT as usize];
        self.wave_cycles = self.wave_cycles.saturating_add(simd.advance(time));
        let held = simd.starts.iter().position(|held| held.0 == location.slot);
        let began = held.map(|held| simd.starts.swap_remove(held).1);
        self.resident -= u64::from(began.is_some());
        if start {
            simd.starts.push((location.slot, time));
            (self.resident, self.launched) = (self.resident + 1, self.launched + 1);
            self.peak_per_simd = self.peak_per_simd.max(simd.starts.len() as u32);
            self.peak_per_unit = self.peak_per_unit.max(others as u32 + u32::from(began.is_none()));
            self.refilled |= self.any_ended;
            self.is_between_launches = false;
        } else if let Some(began) = began {
            self.lifetimes.add((time - began).max(0) as u64);
            self.any_ended = true;
        }
    }

    fn finish(&mut self, traced_simds: &BTreeSet<(u8, u8)>) {
        let launched = Launched {
            waves: self.launched,
            peak_per_unit: self.peak_per_unit,
            elapsed: self.elapsed,
            end: self.now,
        };
        self.unit_times.finish(&launched, |cu| traced_simds.iter().any(|traced| traced.0 == cu));
        for (cu, simds) in std::mem::take(&mut self.simds) {
            self.units += 1;
            for (number, mut simd) in (0..).zip(simds) {
                self.wave_cycles = self.wave_cycles.saturating_add(simd.advance(self.now));
                if simd.occupied_cycles > 0 {
                    self.simd_cycles = self.simd_cycles.saturating_add(self.elapsed);
                }
                if traced_simds.contains(&(cu, number)) {
                    self.traced_simd_cycles += simd.occupied_cycles;
                }
            }
        }

        self.elapsed_by_engine.extend((self.launched > 0).then_some(self.elapsed));
    }

    fn merge(&mut self, other: Self) {
        self.launched += other.launched;
        self.units += other.units;
        self.peak_per_simd = self.peak_per_simd.max(other.peak_per_simd);
        self.peak_per_unit = self.peak_per_unit.max(other.peak_per_unit);
        self.wave_cycles = self.wave_cycles.saturating_add(other.wave_cycles);
        self.simd_cycles = self.simd_cycles.saturating_add(other.simd_cycles);
        self.traced_simd_cycles = self.traced_simd_cycles.saturating_add(other.traced_simd_cycles);
        self.elapsed = self.elapsed.max(other.elapsed);
        self.elapsed_by_engine.extend(other.elapsed_by_engine);
        self.lifetimes.merge(&other.lifetimes);
        self.refilled |= other.refilled;
        self.unit_times.merge(&other.unit_times);
        self.launch = self.launch.or(other.launch);
    }
}
