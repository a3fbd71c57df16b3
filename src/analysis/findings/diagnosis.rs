//! Runs every cause on a kernel, and ranks what was detected.

use super::blocked_waits::BlockedWaits;
use super::bound::{AT_FLOOR, Bound};
use super::cause::{Cause, Detection};
use super::causes::CAUSES;
use super::finding::{Finding, Gain, Language};
use super::kernel::Kernel;
use crate::lean::Order;
use crate::parallel;
use sqtt_simulate::{Edit, Model};

/// A cause that touches less of a kernel's time than this is not worth a simulation.
const LEAST_SHARE: f64 = 0.03;
/// With no prediction, a finding must touch this much.
const LEAST_UNPREDICTED_SHARE: f64 = 0.1;
/// With a prediction, a finding must promise this much, or may gain this much at best.
pub(crate) const LEAST_EXPECTED_GAIN: f64 = 0.03;
const LEAST_HIGH_GAIN: f64 = 0.1;
/// A cause that touches this much is shown whatever its gain, since the model may be at fault.
const UNDISMISSABLE_SHARE: f64 = 1.0 / 3.0;

/// What bounds a kernel, and the causes that cost it time.
#[derive(Clone, Debug)]
pub(crate) struct Diagnosis {
    pub bound: Bound,
    pub bound_evidence: String,
    pub is_at_floor: bool,
    detected: Vec<(&'static Cause, Detection)>,
}

impl Diagnosis {
    pub fn of(kernel: &Kernel<'_>) -> Self {
        let mut waits = BlockedWaits::new(kernel);
        let detected =
            CAUSES.iter().filter_map(|cause| Some((cause, (cause.detect)(kernel, &mut waits)?)));
        // At a floor, what small costs could gain is within the model's error.
        let is_at_floor = kernel.busiest().1 >= AT_FLOOR;
        let least = if is_at_floor { LEAST_UNPREDICTED_SHARE } else { LEAST_SHARE };
        let detected = detected.filter(|found| found.1.share >= least).collect();
        let (bound, bound_evidence) = Bound::of(kernel, waits.is_memory_saturated);
        Self { bound, bound_evidence, is_at_floor, detected }
    }

    /// Whether a model would have anything to predict.
    pub fn has_edits(&self) -> bool {
        self.detected.iter().any(|found| !found.1.edits.is_empty())
    }

    /// The findings, best first, and then those that `model` expects to gain next to nothing.
    pub fn findings(&self, kernel: &Kernel<'_>, model: Option<&Model>) -> [Vec<Finding>; 2] {
        let gain_of = |edits: &[Edit]| {
            let gain = model.filter(|_| !edits.is_empty())?.predict(edits).ok()?.gain();
            Some(Gain { low: gain.low, expected: gain.expected, high: gain.high })
        };
        let gains = parallel::map(&self.detected, |found| gain_of(&found.1.edits));
        let language = Language::of(kernel);
        let mut all = Vec::new();
        for ((cause, found), gain) in self.detected.iter().zip(gains) {
            if gain.is_some() || found.share >= LEAST_UNPREDICTED_SHARE {
                // Empty CUs are pure loss. Other costs have gained about half their share when
                // they were removed, since the rest moves to the next wait.
                let part = if matches!(found.edits[..], [Edit::NoTail]) { 1.0 } else { 0.5 };
                let worth = gain.map_or(part * found.share, |gain| gain.expected);
                all.push((worth, Finding::new(kernel, language, cause, found.clone(), gain)));
            }
        }
        all.order_by(|a, b| b.0.total_cmp(&a.0));
        let is_promising = |gain: Gain| {
            gain.expected >= LEAST_EXPECTED_GAIN
                || gain.expected > 0.0 && gain.high >= LEAST_HIGH_GAIN
        };
        let all = all.into_iter().map(|found| found.1);
        all.partition(|finding| {
            finding.share >= UNDISMISSABLE_SHARE || finding.gain.is_none_or(is_promising)
        })
        .into()
    }
}
