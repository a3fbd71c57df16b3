//! Medians and percentiles of any number of values, in bounded memory.

use serde::{Deserialize, Serialize};

/// Up to this many values are kept as they are, so small captures get exact percentiles.
const EXACT_VALUES: usize = 2048;
/// Beyond that, a value keeps this many bits after its leading 1, and is at most 0.4% too low.
const KEPT_BITS: u32 = 8;

/// How a figure is distributed, in cycles. Percentiles are by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Percentiles {
    /// How many values there are.
    pub count: u64,
    /// The mean.
    pub mean: f64,
    /// The least.
    pub min: u64,
    /// The median.
    pub median: u64,
    /// The 90th percentile.
    pub p90: u64,
    /// The greatest.
    pub max: u64,
}

/// The values behind [`Percentiles`]. The order of adding and merging makes no difference.
#[derive(Clone, Debug, Default)]
pub struct Distribution {
    count: u64,
    sum: u64,
    min: u64,
    max: u64,
    /// Empty once there are buckets.
    values: Vec<u64>,
    /// The counts of the buckets from `first_bucket` on.
    buckets: Vec<u64>,
    first_bucket: usize,
}

impl Distribution {
    #[inline]
    pub fn add(&mut self, value: u64) {
        self.min = if self.count == 0 { value } else { self.min.min(value) };
        self.max = self.max.max(value);
        self.sum = self.sum.saturating_add(value);
        self.count += 1;
        match self.buckets.get_mut(bucket_of(value).wrapping_sub(self.first_bucket)) {
            Some(count) => *count += 1,
            None => {
                self.values.push(value);
                self.settle();
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        if other.count == 0 {
            return;
        }
        self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.sum = self.sum.saturating_add(other.sum);
        self.count += other.count;
        self.values.extend(&other.values);
        for (bucket, &count) in (other.first_bucket..).zip(&other.buckets) {
            self.add_to_bucket(bucket, count);
        }
        self.settle();
    }

    fn settle(&mut self) {
        if self.count > EXACT_VALUES as u64 {
            for value in std::mem::take(&mut self.values) {
                self.add_to_bucket(bucket_of(value), 1);
            }
        }
    }

    fn add_to_bucket(&mut self, bucket: usize, count: u64) {
        if self.buckets.is_empty() {
            self.first_bucket = bucket;
        }
        let in_front = self.first_bucket.saturating_sub(bucket);
        self.buckets.splice(..0, std::iter::repeat_n(0, in_front));
        self.first_bucket -= in_front;
        let position = bucket - self.first_bucket;
        self.buckets.resize(self.buckets.len().max(position + 1), 0);
        self.buckets[position] += count;
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn sum(&self) -> u64 {
        self.sum
    }

    /// The least value that `percent` of all do not exceed, or 0 if there is none.
    pub fn percentile(&self, percent: u64) -> u64 {
        let rank = (self.count * percent).div_ceil(100).max(1);
        if !self.values.is_empty() {
            return *self.values.clone().select_nth_unstable(rank as usize - 1).1;
        }
        let mut seen = 0;
        let position = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        position.map_or(0, |position| least_in(self.first_bucket + position).max(self.min))
    }

    /// The counts in `bins` steps of `step` cycles from `from`. The last also takes all beyond it.
    pub fn histogram(&self, from: u64, step: u64, bins: usize) -> Vec<u64> {
        let mut counts = vec![0; bins];
        let buckets = self.buckets.iter().zip(self.first_bucket..);
        let buckets = buckets.map(|(&count, bucket)| (least_in(bucket), count));
        for (value, count) in self.values.iter().map(|&value| (value, 1)).chain(buckets) {
            counts[(value.saturating_sub(from) / step).min(bins as u64 - 1) as usize] += count;
        }
        counts
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        (self.count > 0).then(|| Percentiles {
            count: self.count,
            mean: self.sum as f64 / self.count as f64,
            min: self.min,
            median: self.percentile(50),
            p90: self.percentile(90),
            max: self.max,
        })
    }
}

impl FromIterator<u64> for Distribution {
    fn from_iter<I: IntoIterator<Item = u64>>(values: I) -> Self {
        let mut distribution = Self::default();
        values.into_iter().for_each(|value| distribution.add(value));
        distribution
    }
}

#[inline]
fn bucket_of(value: u64) -> usize {
    let dropped = (value | 1).ilog2().saturating_sub(KEPT_BITS);
    ((u64::from(dropped) << KEPT_BITS) + (value >> dropped)) as usize
}

fn least_in(bucket: usize) -> u64 {
    let dropped = (bucket >> KEPT_BITS).saturating_sub(1);
    ((bucket - (dropped << KEPT_BITS)) as u64) << dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_values_give_exact_percentiles() {
        let found = Distribution::from_iter((1..=10).rev().map(|n| n * 100_003));
        assert_eq!([50, 90].map(|percent| found.percentile(percent)), [500_015, 900_027]);
        assert_eq!(Distribution::default().percentiles(), None);
    }

    #[test]
    fn many_values_are_close_however_they_are_merged() {
        let values = || (1..=100_000).map(|n| n * 7);
        let whole = Distribution::from_iter(values().rev());
        let mut merged = Distribution::from_iter(values().take(1000));
        merged.merge(&values().skip(1000).collect());
        assert_eq!(whole.percentiles(), merged.percentiles());
        assert!((348_600..=350_000).contains(&whole.percentile(50)));
        assert_eq!(whole.histogram(0, 1 << 18, 2), [37_449, 62_551]);
        assert_eq!(least_in(bucket_of(u64::MAX)), 0x1ff << 55);
    }
}
