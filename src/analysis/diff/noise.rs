//! A figure's change between two runs, and whether it is more than noise.

use serde::Serialize;

use crate::analysis::spread::{Moments, Spread};
use crate::analysis::summary::residency::Achieved;

/// Two samples that agree this well are not independent, and say nothing of the noise.
const LEAST_NOISE: f64 = 0.0005;

/// What a figure's noise was taken from, weakest evidence first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum NoiseSource {
    /// The workgroups of one launch.
    Workgroups,
    /// The shader engines of one launch.
    Engines,
    /// Repeated launches.
    Launches,
}

/// How uncertain one side's figure is, as a part of that figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    part: f64,
    source: NoiseSource,
}

impl Noise {
    fn new(part: f64, source: NoiseSource) -> Option<Self> {
        (part >= LEAST_NOISE && part.is_finite()).then_some(Self { part, source })
    }

    /// The noise of a figure that has this spread over the waves of several workgroups.
    pub fn between_workgroups(spread: &Spread) -> Option<Self> {
        Self::new(spread.deviation / spread.mean, NoiseSource::Workgroups)
    }

    /// The 95% confidence interval of the mean of `averaged` launches that vary as `cycles` do.
    pub fn between_launches(cycles: &[u64], averaged: usize) -> Option<Self> {
        /// Student's t for 1 to 9 degrees of freedom. Later values are within 0.01 of the formula.
        const T: [f64; 9] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26];
        let freedom = cycles.len().checked_sub(1).filter(|&freedom| freedom > 0)?;
        let t = T.get(freedom - 1).copied().unwrap_or(1.96 + 2.65 / freedom as f64);
        let part = t * relative_deviation(cycles)? / (averaged as f64).sqrt();
        // Launches are independent, however well they agree.
        Self::new(if part > 0.0 { part.max(LEAST_NOISE) } else { 0.0 }, NoiseSource::Launches)
    }

    /// The noise of one launch's elapsed time. `workgroups` is that of one workgroup's time.
    pub fn of_elapsed(
        achieved: &Achieved,
        workgroups: Option<Self>,
        lifetime: f64,
    ) -> Option<Self> {
        let engines = relative_deviation(&achieved.elapsed_by_engine)
            .and_then(|part| Self::new(part, NoiseSource::Engines));
        // A slot runs workgroups one after the other, and their deviations partly cancel.
        let rounds = (achieved.elapsed_cycles as f64 / lifetime).max(1.0);
        Self::larger(engines, workgroups.and_then(|w| Self::new(w.part / rounds.sqrt(), w.source)))
    }

    /// The larger of two estimates.
    pub fn larger(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).max_by(|a, b| a.part.total_cmp(&b.part))
    }
}

/// The sample standard deviation, as a part of the mean.
fn relative_deviation(values: &[u64]) -> Option<f64> {
    let mut samples = Moments::default();
    values.iter().for_each(|&value| samples.add(value));
    let (spread, count) = (samples.spread(1).filter(|_| values.len() > 1)?, values.len() as f64);
    Some(spread.deviation * (count / (count - 1.0)).sqrt() / spread.mean)
}

/// A number of cycles before and after.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Change {
    /// The cycles before.
    pub before: f64,
    /// The cycles after.
    pub after: f64,
    /// The difference in percent of `before`. Positive is slower.
    pub percent: f64,
    /// How large a difference may be chance, in cycles. It is 0 if that is unknown.
    pub noise: f64,
    /// What the noise was taken from. Null if it is unknown.
    pub noise_source: Option<NoiseSource>,
    /// Whether the noise is known and the difference is larger.
    pub is_significant: bool,
}

impl Change {
    /// A side whose noise is unknown is taken to be as noisy as the other.
    pub(crate) fn new([before, after]: [f64; 2], noises: [Option<Noise>; 2]) -> Option<Self> {
        let [first, second] = [noises[0].or(noises[1]), noises[1].or(noises[0])];
        let noise = first.zip(second).map_or(0.0, |(b, a)| (b.part * before).hypot(a.part * after));
        let noise_source = Noise::larger(first, second).map(|noise| noise.source);
        (before > 0.0).then(|| Self {
            before,
            after,
            percent: 100.0 * (after - before) / before,
            noise,
            noise_source,
            is_significant: noise_source.is_some() && (after - before).abs() > noise,
        })
    }
}
