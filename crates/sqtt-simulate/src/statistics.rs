//! Quantiles, also of values of which only a bound is known.

/// The value below which `part` of the values lie.
pub(crate) fn quantile(values: &mut [f32], part: f64) -> Option<f32> {
    let index = ((values.len() as f64 * part) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(index, f32::total_cmp).1)
}

/// A distribution from exact values and upper bounds, by Kaplan and Meier's estimate.
pub(crate) struct Spread {
    /// The exact values, rising, each with the probability of a value that is no larger.
    steps: Vec<(f32, f32)>,
}

impl Spread {
    /// Takes each value with whether it is exact.
    pub fn new(mut values: Vec<(f32, bool)>) -> Self {
        values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let (mut steps, mut at_most) = (Vec::new(), 1.0);
        for (smaller, &(value, _)) in values.iter().enumerate().rev().filter(|(_, value)| value.1) {
            steps.push((value, at_most));
            at_most *= smaller as f32 / (smaller + 1) as f32;
        }
        steps.reverse();
        Self { steps }
    }

    /// The median of the values up to `bound`.
    pub fn median_below(&self, bound: f32) -> Option<f32> {
        let below = &self.steps[..self.steps.partition_point(|step| step.0 <= bound)];
        let half = below.last().or(self.steps.first())?.1 / 2.0;
        Some(self.steps[below.partition_point(|step| step.1 < half)].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_pull_the_median_below_that_of_the_exact_values() {
        let exact = [1.0, 2.0, 3.0, 4.0, 5.0].map(|value| (value, true));
        assert_eq!(Spread::new(exact.to_vec()).median_below(f32::MAX), Some(3.0));
        assert_eq!(Spread::new(exact.to_vec()).median_below(3.5), Some(2.0));
        let with_bounds = [&exact[..], &[(1.5, false); 5]].concat();
        assert_eq!(Spread::new(with_bounds).median_below(f32::MAX), Some(1.0));
        assert_eq!(Spread::new(vec![(1.5, false)]).median_below(2.0), None);
    }
}
