//! gfx9's SQ counter samples. The hardware sends none for a quiet period, so zeros are added.

use std::collections::BTreeMap;

use super::records::CounterSample;
use crate::token::{Field, Token};
use crate::units::Cycle;

#[derive(Debug, Default)]
pub(super) struct Counters {
    pub samples: Vec<CounterSample>,
    /// The sampling period in cycles, or 0 while it is unknown.
    interval: Cycle,
    /// For each (CU, bank), the time of its last sample that was taken with a known interval.
    latest: BTreeMap<(u8, u8), Cycle>,
}

fn zero(time: Cycle, (cu, bank): (u8, u8)) -> CounterSample {
    CounterSample { time, counts: [0; 4], cu, bank }
}

impl Counters {
    pub fn sample(&mut self, time: Cycle, token: &Token) {
        if token.is(Field::Array) {
            return;
        }
        let source = (token.byte(Field::Cu), token.byte(Field::Bank));
        // The CUs report one after the other.
        let time = time - 4 * Cycle::from(source.0);
        if self.interval > 0
            && let Some(previous) = self.latest.insert(source, time)
            && self.skips_a_period(previous, time)
        {
            self.samples.push(zero(time, source));
        }
        let counts = [Field::Count0, Field::Count1, Field::Count2, Field::Count3];
        let counts = counts.map(|count| token.get(count) as u16);
        self.samples.push(CounterSample { counts, ..zero(time, source) });
    }

    /// Sets the interval, and with `revise` fills the gaps among the samples so far.
    pub fn announce(&mut self, interval: u32, revise: bool) {
        self.interval = interval.into();
        if interval == 0 || !revise {
            return;
        }
        let mut previous = BTreeMap::new();
        let mut zeros = Vec::new();
        for sample in &self.samples {
            let source = (sample.cu, sample.bank);
            if let Some(earlier) = previous.insert(source, sample.time)
                && self.skips_a_period(earlier, sample.time)
            {
                zeros.push(zero(earlier + self.interval, source));
            }
        }
        if !zeros.is_empty() {
            self.samples.append(&mut zeros);
            self.samples.sort_by_key(|sample| sample.time);
        }
    }

    pub fn finish(&mut self) {
        let sources = self.latest.iter().filter(|&(_, &time)| time != 0 && self.interval > 0);
        self.samples.extend(sources.map(|(&source, &time)| zero(time + self.interval, source)));
    }

    fn skips_a_period(&self, earlier: Cycle, later: Cycle) -> bool {
        earlier > 0 && later > earlier + self.interval
    }
}
