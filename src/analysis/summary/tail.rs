//! How busy the CUs were over a kernel's elapsed time, and how full its last round was.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::cycle_classes::ratio;
use crate::units::Cycle;

/// The use of the CUs (WGPs from gfx10) that ran a kernel, on the traced shader engines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tail {
    /// The part of its engine's elapsed time in which a CU held a wave, from 0 to 1.
    pub busy: f64,
    /// The part in which a CU stood empty after its last wave.
    pub empty_at_end: f64,
    /// The waves that a CU held on average, over the most that any CU held.
    pub fullness: f64,
    /// The waves of one launch, over those that the CUs hold at once.
    pub rounds: f64,
    /// How full the last round is, from 0 to 1.
    pub last_round_fill: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Unit {
    /// Its latest start or end.
    since: Cycle,
    busy_cycles: u64,
    wave_cycles: u64,
}

/// What one engine's launches of a kernel came to.
pub(super) struct Launched {
    pub waves: u64,
    pub peak_per_unit: u32,
    pub elapsed: u64,
    pub end: Cycle,
}

/// Follows the units of one engine, and is then merged with the other engines'.
#[derive(Clone, Debug, Default)]
pub(super) struct UnitTimes {
    /// Emptied when the engine is done.
    units: BTreeMap<u8, Unit>,
    pub launches: u64,
    /// Sums over units. The elapsed cycles count once for each.
    elapsed: f64,
    busy: f64,
    empty_at_end: f64,
    wave_cycles: f64,
    slot_cycles: f64,
    /// Sums over engines, in waves of one launch.
    waves: u64,
    capacity: u64,
    last_round: u64,
    /// The busy cycles and the wave cycles of the units that were traced in detail.
    traced: (u64, u64),
}

impl UnitTimes {
    /// Notes a start or an end on a unit that held `waves` until then.
    pub fn advance(&mut self, cu: u8, time: Cycle, waves: usize) {
        let unit = self.units.entry(cu).or_default();
        let passed = (time - std::mem::replace(&mut unit.since, time)).max(0) as u64;
        unit.busy_cycles = unit.busy_cycles.saturating_add(if waves > 0 { passed } else { 0 });
        unit.wave_cycles = unit.wave_cycles.saturating_add(passed.saturating_mul(waves as u64));
    }

    pub fn finish(&mut self, launched: &Launched, is_traced: impl Fn(u8) -> bool) {
        let (units, launches) = (std::mem::take(&mut self.units), self.launches.max(1));
        self.capacity = units.len() as u64 * u64::from(launched.peak_per_unit);
        self.waves = launched.waves / launches;
        self.last_round =
            self.waves.saturating_sub(1).checked_rem(self.capacity).map_or(0, |rest| rest + 1);
        for (cu, unit) in units {
            // Only the last launch's end is known. The others are taken to be like it.
            let empty = ((launched.end - unit.since).max(0) as u64).saturating_mul(launches);
            self.empty_at_end +=
                empty.min(launched.elapsed.saturating_sub(unit.busy_cycles)) as f64;
            self.elapsed += launched.elapsed as f64;
            self.busy += unit.busy_cycles as f64;
            self.wave_cycles += unit.wave_cycles as f64;
            self.slot_cycles += launched.elapsed as f64 * f64::from(launched.peak_per_unit);
            if is_traced(cu) {
                self.add_traced((unit.busy_cycles, unit.wave_cycles));
            }
        }
    }

    fn add_traced(&mut self, (busy, waves): (u64, u64)) {
        self.traced = (self.traced.0.saturating_add(busy), self.traced.1.saturating_add(waves));
    }

    pub fn merge(&mut self, other: &Self) {
        self.elapsed += other.elapsed;
        self.busy += other.busy;
        self.empty_at_end += other.empty_at_end;
        self.wave_cycles += other.wave_cycles;
        self.slot_cycles += other.slot_cycles;
        self.waves += other.waves;
        self.capacity += other.capacity;
        self.last_round += other.last_round;
        self.add_traced(other.traced);
    }

    pub fn tail(&self) -> Option<Tail> {
        (self.slot_cycles > 0.0).then(|| Tail {
            busy: (self.busy / self.elapsed).min(1.0),
            empty_at_end: self.empty_at_end / self.elapsed,
            fullness: (self.wave_cycles / self.slot_cycles).min(1.0),
            rounds: ratio(self.waves, self.capacity),
            last_round_fill: ratio(self.last_round, self.capacity),
        })
    }

    /// The waves that a traced unit held on average while it held any.
    pub fn waves_per_traced_unit(&self) -> f64 {
        ratio(self.traced.1, self.traced.0)
    }
}
