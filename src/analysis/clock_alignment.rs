//! Laying the shader engines' clocks side by side, by their samples of the realtime counter.
//!
//! Each engine is shifted and none is stretched, so that every length stays a count of cycles.
//! Clocks differ a little in rate, and more while the GPU idles, so they are matched where it
//! matters: at each engine's first wave.

use crate::limits::LATEST_CYCLE;
use crate::units::Cycle;
use crate::wave::{RealtimeSample, Records};

/// What one engine tells of its clock.
#[derive(Clone, Debug, Default)]
pub struct EngineClock {
    /// Both clocks rise from each to the next.
    samples: Vec<RealtimeSample>,
    first_launch: Option<Cycle>,
}

impl EngineClock {
    /// Takes the records of the next batch.
    pub fn add(&mut self, records: &Records) {
        let launch = || records.occupancy.iter().find(|record| record.start);
        self.first_launch = self.first_launch.or_else(|| Some(launch()?.time));
        for &sample in &records.realtime {
            let last = self.samples.last();
            if last.is_none_or(|last| sample.time > last.time && sample.ticks > last.ticks) {
                self.samples.push(sample);
            }
        }
    }

    /// The cycles and the ticks from its first sample to its last.
    fn span(&self) -> Option<(f64, f64)> {
        let (first, last) = (self.samples.first()?, self.samples.last()?);
        Some(((last.time - first.time) as f64, (last.ticks - first.ticks) as f64))
    }

    /// When its time 0 was, in cycles after the realtime counter read `epoch`.
    fn origin(&self, epoch: u64, cycles_per_tick: f64) -> Option<f64> {
        let time = self.first_launch.unwrap_or(self.samples.first()?.time);
        let next = self.samples.partition_point(|sample| sample.time <= time);
        let near = self.samples[next.saturating_sub(1)];
        let local_rate = match self.samples.get(next).filter(|_| next > 0) {
            Some(after) => (after.time - near.time) as f64 / (after.ticks - near.ticks) as f64,
            None => cycles_per_tick,
        };
        let ticks = (near.ticks - epoch) as f64 + (time - near.time) as f64 / local_rate;
        Some(ticks * cycles_per_tick - time as f64)
    }
}

/// What to add to each engine's times to put them on one axis. The least is 0.
///
/// There is no answer if an engine that launched waves has no sample, or if none has two.
pub fn clock_origins<'a>(
    clocks: impl Iterator<Item = &'a EngineClock> + Clone,
) -> Option<Vec<Cycle>> {
    let spans = clocks.clone().filter_map(EngineClock::span);
    let (cycles, ticks) = spans.fold((0.0, 0.0), |sum, span| (sum.0 + span.0, sum.1 + span.1));
    if ticks == 0.0 || clocks.clone().any(|c| c.samples.is_empty() && c.first_launch.is_some()) {
        return None;
    }
    let epoch = clocks.clone().filter_map(|clock| Some(clock.samples.first()?.ticks)).min()?;
    let origins: Vec<_> = clocks.map(|clock| clock.origin(epoch, cycles / ticks)).collect();
    let earliest = origins.iter().flatten().copied().reduce(f64::min)?;
    let shift = |origin: Option<f64>| (origin.unwrap_or(earliest) - earliest).round() as Cycle;
    let shifts: Vec<Cycle> = origins.into_iter().map(shift).collect();
    shifts.iter().all(|&shift| shift <= LATEST_CYCLE).then_some(shifts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(first_launch: Option<Cycle>, samples: &[(Cycle, u64)]) -> EngineClock {
        let realtime = samples.iter().map(|&(time, ticks)| RealtimeSample { time, ticks });
        let mut clock = EngineClock { first_launch, ..EngineClock::default() };
        clock.add(&Records { realtime: realtime.collect(), ..Records::default() });
        clock
    }

    fn origins(clocks: &[EngineClock]) -> Option<Vec<Cycle>> {
        clock_origins(clocks.iter())
    }

    #[test]
    fn an_engine_that_started_later_is_shifted() {
        let early = clock(Some(500), &[(100, 1000), (2100, 1100)]);
        let late = clock(Some(50), &[(100, 1030)]);
        assert_eq!(origins(&[late, early, clock(None, &[])]), Some(vec![600, 0, 0]));
    }

    #[test]
    fn clocks_are_matched_at_the_first_wave_and_not_where_they_idled() {
        let steady = clock(Some(2500), &[(0, 0), (2000, 100), (4000, 200)]);
        let dozing = clock(Some(1500), &[(0, 0), (1000, 100), (1000, 7), (3000, 200)]);
        assert_eq!(origins(&[steady, dozing]), Some(vec![0, 1000]));
    }

    #[test]
    fn missing_samples_give_no_answer() {
        let sampled = clock(Some(5), &[(0, 0), (2000, 100)]);
        assert_eq!(origins(&[sampled, clock(Some(5), &[])]), None);
        assert_eq!(origins(&[clock(Some(5), &[(0, 9)]), clock(Some(5), &[(0, 7)])]), None);
    }
}
