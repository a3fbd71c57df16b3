//! What some edits would do to a kernel: the simulated change, applied to the measured times.

use std::f64::consts::LN_2;

use sqtt_decode::cycle_classes::CycleClass;
use sqtt_decode::diagnostic::counted;
use sqtt_decode::lean::Order;

use crate::code::{Kind, Site};
use crate::edit::Edit;
use crate::error::{Refused, refuse};
use crate::listing::Place;
use crate::model::Model;
use crate::simulation::{Scenario, simulate};
use crate::times::Times;
use crate::variant::Variant;

/// The part of a predicted change by which the range reaches beyond what the memories give.
/// Beyond a factor of two, a change comes from counts of iterations or workgroups, which are sure.
const MARGIN: f64 = 0.25;
/// The model's median error on versions of real kernels.
const USUAL_ERROR: f64 = 0.04;
/// Waves that differ by more than this allows for differ in their work, not by chance.
const MOST_NOISE: f64 = 0.08;

/// A measured time in cycles, and what the model expects it to become.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Estimate {
    /// In the trace.
    pub measured: f64,
    /// The low end of the prediction's range.
    pub low: f64,
    /// The prediction.
    pub expected: f64,
    /// The high end of the prediction's range.
    pub high: f64,
}

/// By how much a time would shrink, as parts of the measured time. A loss is negative.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Gain {
    /// The low end of the range.
    pub low: f64,
    /// The prediction.
    pub expected: f64,
    /// The high end of the range.
    pub high: f64,
}

impl Estimate {
    /// The same prediction as a gain.
    pub fn gain(&self) -> Gain {
        let [low, expected, high] =
            [self.high, self.expected, self.low].map(|time| 1.0 - time / self.measured.max(1.0));
        Gain { low, expected, high }
    }

    /// `ratios` has the likeliest memory's ratio first.
    fn new(measured: f64, ratios: [f64; 3], doubt: Doubt) -> Self {
        let (expected, change) = (ratios[0], ratios[0].ln().abs());
        let moved = doubt.moved.unwrap_or(0.0);
        // Chance would hide a small change in one pair of traces, but does not make it large.
        let noise = doubt.noise.hypot(USUAL_ERROR).min(change + 2.0 * moved);
        let margin = (MARGIN * change.max(moved).min(LN_2)).hypot(noise);
        let [low, high] =
            [f64::min, f64::max].map(|extreme| ratios.into_iter().fold(expected, extreme));
        let beyond = |extreme: f64| (extreme / expected).ln().hypot(margin).exp();
        let highest = if doubt.moved.is_some() { f64::MAX } else { high.max(1.0) };
        let ratios = [expected / beyond(low), expected, highest.min(expected * beyond(high))];
        let [low, expected, high] = ratios.map(|ratio| ratio * measured);
        Self { measured, low, expected, high }
    }
}

/// What widens a range beyond the differences between the memories.
#[derive(Clone, Copy, Debug)]
struct Doubt {
    /// The part of the waves' time that moves between waits. Edits that only take time away have
    /// none, and cannot make a kernel slower.
    moved: Option<f64>,
    /// By how much two traces differ by chance.
    noise: f64,
}

/// The simulated cycles of an average wave in one place, before and after the edits.
#[derive(Clone, Debug, PartialEq)]
pub struct Shift<T> {
    /// Where.
    pub place: T,
    /// Without the edits.
    pub before: f64,
    /// With the edits.
    pub after: f64,
}

/// An instruction of the traced code or of the new code.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Named {
    /// Its address, unless it is from assembly text that gives none.
    pub address: Option<u64>,
    /// Its line in such text, from 1.
    pub line: Option<u64>,
    /// Its assembly.
    pub text: String,
}

impl Named {
    pub(crate) fn of(site: &Site) -> Self {
        let line = if let Place::Line(line) = site.place { Some(line) } else { None };
        Self { address: site.place.address(), line, text: site.text.clone() }
    }
}

/// What the model expects of some edits.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The mean time of a wave.
    pub wave_time: Estimate,
    /// The mean time of an iteration of the main loop.
    pub iteration: Option<Estimate>,
    /// From the first wave's launch to the last wave's end.
    pub elapsed: Estimate,
    /// For each edit, the first instruction that it names.
    pub edited: Vec<Option<Named>>,
    /// Each class of cycles.
    pub classes: Vec<Shift<CycleClass>>,
    /// The instructions at which waves wait or stall longer or less, by falling change.
    pub instructions: Vec<Shift<Named>>,
    /// The register dependences that the edits break, and what the model assumed.
    pub notes: Vec<String>,
}

impl Prediction {
    /// The gain in elapsed time.
    pub fn gain(&self) -> Gain {
        self.elapsed.gain()
    }
}

/// The workgroups of the busiest unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Rounds {
    workgroups: u64,
    resident: u32,
}

/// One simulated version of the kernel.
struct Outcome {
    times: Times,
    wave_time: f64,
    elapsed: f64,
}

impl Model {
    /// Predicts the effect of some edits, all made together.
    pub fn predict(&self, edits: &[Edit]) -> Result<Prediction, Refused> {
        let mut variant = Variant::new(self, edits)?;
        let rounds = self.rounds(edits, &mut variant.notes)?;
        let mut baseline = Variant::unchanged(self);
        // A walk takes a wave that the sample cut off to the end of an iteration, on both sides.
        let is_walked = edits.iter().any(Edit::changes_the_way) && !variant.completes_waves;
        if is_walked && self.observed.waves.iter().any(|wave| !wave.is_whole) {
            baseline.walk_anew(self, &[])?;
        }
        let is_simulated = rounds.is_some() || edits.iter().any(Edit::changes_waves);
        let mut outcomes = Vec::new();
        for memory in 0..self.memories.len() {
            let before = match rounds.is_none() && baseline.paths.is_none() {
                true => Outcome::of(self.simulated[memory].clone()),
                false => self.run(&baseline, memory, rounds.map(|rounds| rounds[0]))?,
            };
            let after = match is_simulated {
                true => self.run(&variant, memory, rounds.map(|rounds| rounds[1]))?,
                false => Outcome::of(before.times.clone()),
            };
            outcomes.push([before, after]);
        }
        let variants = [&baseline, &variant];
        let ratios: Vec<Ratios> = outcomes.iter().map(|pair| self.ratios(variants, pair)).collect();
        let of_memories =
            |ratio: fn(&Ratios) -> f64| [0, 1, 2].map(|memory| ratio(&ratios[memory]));

        let wave_time = self.totals.wave_cycles / self.totals.finished_waves as f64;
        let [before, after] = [0, 1].map(|side| &outcomes[0][side].times);
        let per_wave =
            [wave_time / before.total(), wave_time * ratios[0].wave_time / after.total()];
        let (instructions, moved) = self.shifts(&variant, [before, after], per_wave);
        let moved = Some(moved).filter(|_| !variant.only_saves_time);
        let doubt = Doubt { moved, noise: self.noise() };
        let mut elapsed =
            Estimate::new(self.grid.elapsed as f64, of_memories(|r| r.elapsed), doubt);
        if edits.iter().any(|edit| matches!(edit, Edit::NoTail)) {
            elapsed = self.without_tail(elapsed, rounds.map(|rounds| rounds[1]), edits);
        }
        let iteration = self.measured.iteration(&self.observed.code, self.main_loop);
        let class = |&class| Shift {
            place: class,
            before: before.of(class) * per_wave[0],
            after: after.of(class) * per_wave[1],
        };
        Ok(Prediction {
            wave_time: Estimate::new(wave_time, of_memories(|r| r.wave_time), doubt),
            iteration: iteration
                .filter(|_| ratios[0].iteration.is_finite())
                .map(|measured| Estimate::new(measured, of_memories(|r| r.iteration), doubt)),
            elapsed,
            edited: edits.iter().map(|edit| variant.named_by(edit)).collect(),
            classes: CycleClass::ALL.iter().map(class).collect(),
            instructions,
            notes: variant.notes,
        })
    }

    /// The rounds before and after the edits, if the edits change the launch.
    fn rounds(
        &self,
        edits: &[Edit],
        notes: &mut Vec<String>,
    ) -> Result<Option<[Rounds; 2]>, Refused> {
        let (units, resident) = (self.grid.units.max(1), self.workgroups_per_cu());
        let before = Rounds { workgroups: self.workgroups().div_ceil(units).max(1), resident };
        let (mut after, mut is_resident_given) = (before, false);
        let unit = self.hardware.unit_name;
        for edit in edits {
            match *edit {
                Edit::Grid(0) | Edit::WorkgroupsPerCu(0) => {
                    refuse!("a launch needs at least one workgroup")
                }
                Edit::Grid(count) if u64::from(count) == self.workgroups() => {}
                Edit::Grid(_) if self.grid.launches > 1 => {
                    refuse!(
                        "the trace has {} launches of the kernel, and `--grid` needs one",
                        self.grid.launches
                    )
                }
                Edit::Grid(count) if before.workgroups == 1 && u64::from(count) > units => refuse!(
                    "the launch gave no {unit} a second workgroup, so the trace does not show how \
                     many {unit}s there are for a larger grid; trace a larger launch"
                ),
                Edit::Grid(count) => {
                    after.workgroups = u64::from(count).div_ceil(units);
                    notes.push(format!(
                        "The grid counts the workgroups on the {}, where {} ran. Other {unit}s are \
                         taken to keep the memory as busy as they did.",
                        counted(units, &format!("traced {unit}")),
                        self.workgroups()
                    ));
                }
                Edit::WorkgroupsPerCu(count)
                    if count.saturating_mul(self.workgroup_waves) > self.hardware.wave_slots =>
                {
                    refuse!(
                        "a {} has {} wave slots, which is too few for {count} workgroups of {} waves",
                        self.hardware.unit_name,
                        self.hardware.wave_slots,
                        self.workgroup_waves
                    )
                }
                Edit::WorkgroupsPerCu(count) => (after.resident, is_resident_given) = (count, true),
                _ => {}
            }
        }
        if after.resident > resident {
            notes.push(
                "The workgroups are taken not to evict each other's data from the caches.".into(),
            );
        }
        if !is_resident_given && self.ran_in_one_round() && after.workgroups > resident.into() {
            refuse!(
                "the traced launch ran in one round, so it does not show how many workgroups fit on \
                 a {unit}; say so with `--workgroups-per-cu`"
            );
        }
        Ok((after != before).then_some([before, after]))
    }

    /// Simulates the sample, or a full round and a last round of workgroups.
    fn run(
        &self,
        variant: &Variant,
        memory: usize,
        rounds: Option<Rounds>,
    ) -> Result<Outcome, Refused> {
        let (observed, paths) = (&self.observed, variant.paths(self));
        let simulate = |workgroups, resident| {
            let Variant { code, costs, queue_cycles, scales, .. } = variant;
            let (memory, queue_cycles, scales, paths) =
                (&self.memories[memory], *queue_cycles, *scales, &paths);
            match simulate(&Scenario {
                observed,
                code,
                costs,
                paths,
                queue_cycles,
                memory,
                scales,
                workgroups,
                resident,
            }) {
                Some(times) => Ok(times),
                None => refuse!(
                    "the waves of a workgroup would wait for each other for ever at a barrier"
                ),
            }
        };
        let Some(Rounds { workgroups, resident }) = rounds else {
            return simulate(observed.groups.len(), observed.resident).map(Outcome::of);
        };
        let mut parts = Vec::new();
        for (count, held) in [
            (workgroups / u64::from(resident), resident),
            (1, (workgroups % u64::from(resident)) as u32),
        ] {
            if count > 0 && held > 0 {
                // On RDNA only some of a unit's workgroups have waves on the traced SIMD.
                let traced =
                    (held as usize * observed.resident).div_ceil(self.workgroups_per_cu() as usize);
                let repeats = observed.groups.len().div_ceil(traced).min(count.max(4) as usize);
                let times = simulate(traced * repeats, traced)?;
                let share = (count * u64::from(held)) as f64 / workgroups as f64;
                let (wave_time, elapsed) =
                    (times.wave_time() * share, times.makespan / repeats as f64 * count as f64);
                parts.push(Outcome { times, wave_time, elapsed });
            }
        }
        let (wave_time, elapsed) =
            (parts.iter().map(|p| p.wave_time).sum(), parts.iter().map(|p| p.elapsed).sum());
        Ok(Outcome { wave_time, elapsed, ..parts.swap_remove(0) })
    }

    /// What the waves did after the sample's cutoff is taken to change as the main loop does.
    fn ratios(&self, variants: [&Variant; 2], [before, after]: &[Outcome; 2]) -> Ratios {
        let sides = [(variants[0], &before.times), (variants[1], &after.times)];
        let [old, new] =
            sides.map(|(variant, times)| times.iteration(&variant.code, variant.main_loop));
        let in_loop = sides.map(|(variant, times)| {
            Some(times.by_loop(&variant.code)[variant.main_loop?] / times.total())
        });
        let sampled = after.wave_time / before.wave_time;
        let unsampled = match in_loop {
            _ if variants[1].completes_waves => 0.0,
            [Some(old), Some(new)] if old > 0.5 => sampled * new / old,
            _ => sampled,
        };
        let rest = self.observed.waves.iter().map(|wave| wave.unsampled);
        let mix = |ratio: f64, part: f64, rest: f64| {
            (ratio * part + ratio / sampled * unsampled * rest) / (part + rest)
        };
        Ratios {
            wave_time: mix(sampled, self.measured.total(), rest.clone().sum()),
            elapsed: mix(
                after.elapsed / before.elapsed,
                self.measured.makespan,
                rest.fold(0.0, f64::max),
            ),
            iteration: new.zip(old).map_or(f64::NAN, |(new, old)| new / old),
        }
    }

    /// By how much the mean wave times of two traces differ by chance, nine times in ten.
    fn noise(&self) -> f64 {
        let members = self.observed.waves.len() as f64 / self.observed.groups.len() as f64;
        let workgroups = (self.totals.finished_waves as f64 / members).max(1.0);
        MOST_NOISE.min(1.645 * self.grid.scatter() * (2.0 / workgroups).sqrt())
    }

    /// Evening out the work costs something, so the low end of the gain is half the tail.
    fn without_tail(&self, elapsed: Estimate, rounds: Option<Rounds>, edits: &[Edit]) -> Estimate {
        let grid = edits.iter().rev().find_map(|edit| match edit {
            Edit::Grid(count) => Some(u64::from(*count)),
            _ => None,
        });
        let tail = match rounds {
            // With one workgroup on each unit, there is nothing to even out.
            None if self.workgroups() <= self.grid.units * self.grid.launches.max(1) => 0.0,
            None => self.grid.tail / elapsed.measured.max(1.0),
            Some(Rounds { workgroups, .. }) => {
                1.0 - grid.unwrap_or(self.workgroups()) as f64
                    / (workgroups * self.grid.units.max(1)) as f64
            }
        };
        let (low, expected) = (elapsed.low * (1.0 - tail), elapsed.expected * (1.0 - tail));
        Estimate { low, expected, high: elapsed.high * (1.0 - tail / 2.0), ..elapsed }
    }

    /// The waits, barriers and memory instructions whose cycles change, and the part of the waves'
    /// time that moves between them.
    fn shifts(
        &self,
        variant: &Variant,
        [before, after]: [&Times; 2],
        per_wave: [f64; 2],
    ) -> (Vec<Shift<Named>>, f64) {
        let mut cycles_before: Vec<f64> =
            before.sites.iter().map(|site| site.cycles * per_wave[0]).collect();
        let mut shifts = Vec::new();
        for ((site, times), counterpart) in
            variant.code.sites.iter().zip(&after.sites).zip(&variant.counterparts)
        {
            let before = counterpart.map_or(0.0, |old| std::mem::take(&mut cycles_before[old]));
            shifts.push((site, before, times.cycles * per_wave[1]));
        }
        shifts.extend(
            self.observed
                .code
                .sites
                .iter()
                .zip(cycles_before)
                .map(|(site, before)| (site, before, 0.0)),
        );
        let totals = [before.total() * per_wave[0], after.total() * per_wave[1]];
        shifts.retain(|(site, ..)| !matches!(site.kind, Kind::Compute(_)));
        let moved = shifts.iter().map(|(_, before, after)| (after - before).abs()).sum::<f64>();
        let (moved, least) = (moved / (totals[0] + totals[1]), 0.005 * totals[0]);
        shifts.retain(|(_, before, after)| (after - before).abs() >= least);
        shifts.order_by(|a, b| (b.2 - b.1).abs().total_cmp(&(a.2 - a.1).abs()));
        let shift = |(site, before, after)| Shift { place: Named::of(site), before, after };
        (shifts.into_iter().map(shift).collect(), moved)
    }
}

impl Outcome {
    fn of(times: Times) -> Self {
        Self { wave_time: times.wave_time(), elapsed: times.makespan, times }
    }
}

/// The times with the edits over the times without.
struct Ratios {
    wave_time: f64,
    elapsed: f64,
    /// Not a number if either side has no main loop.
    iteration: f64,
}
