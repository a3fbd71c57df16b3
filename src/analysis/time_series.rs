//! An engine's occupancy and counters over time, in a bounded number of steps.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::model::Batch;
use crate::units::{Cycle, Pc};
use crate::wave::{CounterSample, Location};

const OCCUPANCY_BINS: usize = 1 << 12;
const COUNTER_BINS: usize = 1 << 10;
const UNIT_BINS: usize = 1 << 8;

/// The integral of a level over equal steps of time. Steps double when they run out.
#[derive(Clone, Debug)]
pub struct TimeBins {
    origin: Cycle,
    step: Cycle,
    most: usize,
    sums: Vec<f64>,
}

impl TimeBins {
    fn new(origin: Cycle, most: usize) -> Self {
        Self { origin, step: 1, most, sums: Vec::new() }
    }

    /// Raises the level for some time. What lies before the origin is dropped.
    fn add(&mut self, time: Range<Cycle>, level: f64) {
        let [from, to] = [time.start, time.end].map(|time| (time - self.origin).max(0));
        while to / self.step >= self.most as Cycle {
            self.sums = self.sums.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.step *= 2;
        }
        self.sums.resize(self.sums.len().max((to / self.step) as usize + 1), 0.0);
        for bin in from / self.step..=to / self.step {
            let covered = to.min((bin + 1) * self.step) - from.max(bin * self.step);
            self.sums[bin as usize] += level * covered.max(0) as f64;
        }
    }

    /// When the first step begins.
    pub fn origin(&self) -> Cycle {
        self.origin
    }

    /// The cycles of a step.
    pub fn step(&self) -> Cycle {
        self.step
    }

    /// The mean level in each step that begins before `end`.
    pub fn means(&self, end: Cycle) -> impl Iterator<Item = f64> {
        let steps = (end - self.origin).max(0).cast_unsigned().div_ceil(self.step.cast_unsigned());
        self.sums.iter().take(steps as usize).map(|sum| sum / self.step as f64)
    }
}

/// The waves on one CU, or from gfx10 on one WGP.
#[derive(Clone, Debug)]
pub struct UnitSeries {
    /// From its first launch to its last end.
    pub extent: Range<Cycle>,
    pub waves: u64,
    pub resident: TimeBins,
}

/// What an engine's series came to.
#[derive(Clone, Debug, Default)]
pub struct AllSeries {
    /// The resident waves, if there were any.
    pub occupancy: Option<TimeBins>,
    /// By CU.
    pub units: BTreeMap<u8, UnitSeries>,
    /// By position among the configured counters, the counts per cycle of those that moved. Each is
    /// the sum over the CUs.
    pub counters: BTreeMap<usize, TimeBins>,
}

/// Follows one shader engine.
#[derive(Clone, Debug, Default)]
pub struct EngineSeries {
    extent: Option<Range<Cycle>>,
    /// Since when each slot holds a wave, or `None` for one that is not asked about.
    resident: BTreeMap<Location, Option<Cycle>>,
    /// By CU and bank.
    last_samples: BTreeMap<(u8, u8), Cycle>,
    /// The shortest time between two samples of a CU and bank.
    period: Option<Cycle>,
    /// Samples that follow none, and whose period is not known yet.
    unplaced: Vec<CounterSample>,
    all: AllSeries,
}

impl EngineSeries {
    /// Takes the next batch. Only waves whose entry `selects` accepts count.
    pub fn add(&mut self, batch: &Batch, selects: impl Fn(Option<Pc>) -> bool) {
        for row in &batch.records.occupancy {
            // A wave whose start is not in the trace has been there all along.
            let missed = (!row.start && selects(None)).then_some(0);
            if let Some(since) = self.resident.remove(&row.location).unwrap_or(missed) {
                self.add_residence(row.location.cu, since..row.time);
            }
            if row.start {
                let since = selects(row.entry).then_some(row.time);
                self.resident.insert(row.location, since);
                since.into_iter().for_each(|time| self.include(time));
            }
        }
        for wave in batch.waves.iter().filter(|wave| selects(wave.entry())) {
            [wave.begin(), wave.end()].into_iter().for_each(|time| self.include(time));
        }
        batch.records.counters.iter().for_each(|sample| self.add_sample(sample));
        if self.period.is_some() {
            self.place_first_samples();
        }
    }

    fn include(&mut self, time: Cycle) {
        let Range { start, end } = self.extent.get_or_insert(time..time);
        (*start, *end) = (time.min(*start), time.max(*end));
    }

    fn add_residence(&mut self, cu: u8, time: Range<Cycle>) {
        self.include(time.end);
        let origin = self.extent().start;
        let unit = self.all.units.entry(cu).or_insert_with(|| UnitSeries {
            extent: time.clone(),
            waves: 0,
            resident: TimeBins::new(origin, UNIT_BINS),
        });
        unit.extent = unit.extent.start.min(time.start)..unit.extent.end.max(time.end);
        unit.waves += 1;
        unit.resident.add(time.clone(), 1.0);
        let new = || TimeBins::new(origin, OCCUPANCY_BINS);
        self.all.occupancy.get_or_insert_with(new).add(time, 1.0);
    }

    /// A sample counts the period since the one before it. The first has none before it, and nor
    /// has the first after a quiet time.
    fn add_sample(&mut self, sample: &CounterSample) {
        let (source, time) = ((sample.cu, sample.bank), sample.time);
        match self.last_samples.insert(source, time).filter(|&earlier| earlier < time) {
            Some(earlier) => {
                self.period = Some(self.period.unwrap_or(Cycle::MAX).min(time - earlier));
                self.add_counts(sample, earlier);
            }
            None => self.unplaced.push(*sample),
        }
    }

    fn place_first_samples(&mut self) {
        for sample in std::mem::take(&mut self.unplaced) {
            self.add_counts(&sample, self.period.map_or(0, |period| sample.time - period));
        }
    }

    /// Spreads the counts over the part of their period that is drawn, so that none is cut off.
    fn add_counts(
        &mut self,
        &CounterSample { time, counts, bank, .. }: &CounterSample,
        since: Cycle,
    ) {
        let Some(extent) = &self.extent else { return };
        let from = since.max(extent.start);
        let has_ended = from < extent.end && self.resident.values().all(Option::is_none);
        let to = if has_ended { time.min(extent.end) } else { time };
        let counted = (4 * usize::from(bank)..).zip(counts);
        for (number, count) in counted.filter(|&(_, count)| count > 0 && from < to) {
            let new = || TimeBins::new(extent.start, COUNTER_BINS);
            let rate = f64::from(count) / (to - from) as f64;
            self.all.counters.entry(number).or_insert_with(new).add(from..to, rate);
        }
    }

    /// From the first launch to the last end so far.
    pub fn extent(&self) -> Range<Cycle> {
        self.extent.clone().unwrap_or_default()
    }

    /// Follows the last batch.
    pub fn finish(mut self) -> AllSeries {
        let end = self.extent().end;
        for (location, since) in std::mem::take(&mut self.resident) {
            since.into_iter().for_each(|since| self.add_residence(location.cu, since..end));
        }
        self.place_first_samples();
        self.all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubling_the_step_keeps_the_integral() {
        let mut bins = TimeBins::new(100, 4);
        bins.add(90..102, 1.0);
        assert_eq!(bins.means(103).collect::<Vec<_>>(), [1.0, 1.0, 0.0]);
        bins.add(103..114, 2.0);
        assert_eq!(bins.step(), 4);
        assert_eq!(bins.means(114).collect::<Vec<_>>(), [1.0, 2.0, 2.0, 1.0]);
    }
}
