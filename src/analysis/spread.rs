//! How a figure varies between waves.

use serde::{Deserialize, Serialize};

/// How a figure varies between waves, in cycles.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub deviation: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
}

/// The sums behind a [`Spread`]. They are integers, so the order of adding makes no difference.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub count: u64,
    pub sum: u128,
    squares: u128,
    min: u64,
    max: u64,
}

impl Moments {
    pub fn add(&mut self, value: u64) {
        let wide = u128::from(value);
        self.merge(&Self { count: 1, sum: wide, squares: wide * wide, min: value, max: value });
    }

    pub fn merge(&mut self, other: &Self) {
        if other.count > 0 {
            self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
            self.max = self.max.max(other.max);
            self.count += other.count;
            self.sum += other.sum;
            self.squares = self.squares.saturating_add(other.squares);
        }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }

    /// The spread of samples that were counted in parts of a cycle, `parts` to each.
    pub fn spread(&self, parts: u64) -> Option<Spread> {
        let (mean, parts) = (self.mean()?, parts as f64);
        let variance = self.squares as f64 / self.count as f64 - mean * mean;
        Some(Spread {
            mean: mean / parts,
            deviation: variance.max(0.0).sqrt() / parts,
            min: self.min as f64 / parts,
            max: self.max as f64 / parts,
        })
    }
}
