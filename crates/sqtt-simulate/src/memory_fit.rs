//! Fits memory systems to the times of the sample's memory operations.
//!
//! How much of those times is latency and how much is queueing decides what a change gains, and a
//! trace shows that only roughly. So there are three systems: the likeliest, and one on each side.

use sqtt_decode::activity::Memory;
use sqtt_decode::lean::Order;

use crate::accesses::Accesses;
use crate::memory::{Curve, InFlight, MemorySystem, USUAL_LATENCY};
use crate::statistics::{Spread, quantile};

/// A CU's bandwidth is looked for between its vector cache's and this part of that.
const LEAST_BANDWIDTH: f32 = 1.0 / 16.0;
/// No vector memory operation takes less than a hit in the first cache.
const LEAST_LATENCY: f32 = 100.0;
/// By what part latencies differ from the usual latency, between GPUs and access patterns.
const LATENCY_SCATTER: f32 = 0.3;
/// Instructions differ at least so much from any curve, as some hit the caches more often.
const LEAST_SCATTER: f32 = 0.1;
/// The steps of the search, for the latency and for the bandwidth.
const STEPS: usize = 32;
const MOST_POINTS: usize = 32;
/// The cycles of LDS and of scalar memory if no wait shows them.
const UNSEEN_LATENCIES: [(Memory, f32); 2] = [(Memory::Lds, 64.0), (Memory::Scalar, 200.0)];

/// The medians of one load instruction's exact times, and of the bytes that it queued behind.
#[derive(Clone, Copy, Debug)]
struct Point {
    bytes: f32,
    cycles: f32,
    weight: f32,
}

/// Factors and loads, by measured operation. Each depends on the other.
#[derive(Clone, Debug)]
struct Estimates {
    factors: Vec<f32>,
    /// The bytes that a vector memory operation queued behind.
    loads: Vec<f32>,
}

impl Accesses {
    /// The likeliest system, then the systems with less and with more queueing.
    pub fn fit(&self) -> [MemorySystem; 3] {
        // The last entries are those of `Observed::typical_access`.
        let mut factors = vec![1.0; self.all.len() + Memory::Other as usize];
        for (memory, unseen) in UNSEEN_LATENCIES {
            let numbers =
                (0..self.all.len() as u32).filter(|&n| self.all[n as usize].memory == memory);
            let numbers: Vec<u32> = numbers.collect();
            self.find_factors(&numbers, |_| 1.0, unseen, &mut factors);
            let mut found: Vec<f32> =
                numbers.iter().map(|&number| factors[number as usize]).collect();
            factors[self.all.len() + memory as usize] = quantile(&mut found, 0.5).unwrap_or(unseen);
        }
        let mut estimates = Estimates { loads: vec![0.0; factors.len()], factors };
        self.find_loads(&mut estimates, None);
        let first = self.curves(&estimates.loads)[0];
        let estimates = self.settle(estimates, first);
        let capacity = self.capacity.unwrap_or(f32::INFINITY);
        self.curves(&estimates.loads).map(|curve| MemorySystem {
            curve,
            capacity,
            answers_in_order: self.answers_in_order,
            factors: self.settle(estimates.clone(), curve).factors,
        })
    }

    /// The median of the curves by their likelihood, then the first and the last decile.
    fn curves(&self, loads: &[f32]) -> [Curve; 3] {
        let points = self.points(loads);
        let between = |low: f32, high: f32| {
            (0..=STEPS).map(move |step| low * (high / low).powf(step as f32 / STEPS as f32))
        };
        let least = self.hardware.traffic_factor / self.hardware.vector_bytes_per_cycle;
        let longest = points.iter().map(|point| point.cycles).fold(4.0 * USUAL_LATENCY, f32::max);
        let curves = between(LEAST_LATENCY, longest).flat_map(|latency| {
            between(least, least / LEAST_BANDWIDTH)
                .map(move |cycles_per_byte| Curve { latency, cycles_per_byte })
        });
        let mut curves: Vec<(Curve, f32)> =
            curves.map(|curve| (curve, mean_error(curve, &points))).collect();
        let best = curves.iter().map(|curve| curve.1).fold(f32::MAX, f32::min);
        // Errors follow Laplace's distribution. Loads that are issued together err together, so
        // the points count as fewer than they are.
        let evidence = (points.len() as f32).sqrt() / best.max(LEAST_SCATTER);
        for (curve, weight) in &mut curves {
            let unusual = (curve.latency / USUAL_LATENCY).ln() / LATENCY_SCATTER;
            *weight = ((best - *weight) * evidence - unusual * unusual / 2.0).exp();
        }
        let queueing = |curve: Curve| curve.cycles_per_byte / curve.latency;
        curves.order_by(|a, b| queueing(a.0).total_cmp(&queueing(b.0)));
        let total: f32 = curves.iter().map(|curve| curve.1).sum();
        [0.5, 0.1, 0.9].map(|part| {
            let mut below = 0.0;
            let reached = curves.iter().find(|curve| {
                below += curve.1;
                below >= part * total
            });
            reached.unwrap_or(&curves[0]).0
        })
    }

    fn exact_loads(&self) -> impl Iterator<Item = u32> {
        let numbers = self.vector.iter().copied();
        numbers.filter(|&number| self.is_exact(number) && !self.all[number as usize].is_store)
    }

    /// Whether the trace shows how long any vector load took.
    pub fn shows_a_load(&self) -> bool {
        self.exact_loads().next().is_some()
    }

    fn points(&self, loads: &[f32]) -> Vec<Point> {
        let site = |number: &u32| self.all[*number as usize].site;
        let mut exact: Vec<u32> = self.exact_loads().collect();
        exact.order_by_key(site);
        let point = |numbers: &[u32]| {
            let median = |value: &dyn Fn(usize) -> f32| {
                quantile(&mut numbers.iter().map(|&n| value(n as usize)).collect::<Vec<_>>(), 0.5)
            };
            Some(Point {
                bytes: median(&|number| loads[number])?,
                cycles: median(&|number| self.all[number].longest())?,
                weight: (numbers.len() as f32).sqrt(),
            })
        };
        let mut points: Vec<Point> =
            exact.chunk_by(|a, b| site(a) == site(b)).filter_map(point).collect();
        points.order_by(|a, b| b.weight.total_cmp(&a.weight));
        points.truncate(MOST_POINTS);
        points
    }

    /// Makes the factors and the loads agree under one curve.
    fn settle(&self, mut estimates: Estimates, curve: Curve) -> Estimates {
        for round in 0..3 {
            if round > 0 {
                self.find_loads(&mut estimates, Some(curve));
            }
            let Estimates { factors, loads } = &mut estimates;
            self.find_factors(
                &self.vector,
                |number| curve.cycles(loads[number as usize]),
                1.0,
                factors,
            );
            if self.answers_in_order {
                self.smooth(factors);
            }
        }
        estimates
    }

    /// Replays the measured issues. With no curve yet, each operation takes as long as it can have.
    fn find_loads(&self, Estimates { factors, loads }: &mut Estimates, curve: Option<Curve>) {
        let mut in_flight = InFlight::new(self.answers_in_order);
        for &number in &self.vector {
            let access = &self.all[number as usize];
            in_flight.advance_to(access.issue);
            let load = in_flight.load(access.bytes);
            loads[number as usize] = load;
            let curve = curve.filter(|_| !self.is_exact(number));
            let cycles =
                curve.map_or(f32::MAX, |curve| factors[number as usize] * curve.cycles(load));
            in_flight.add(access.sent + f64::from(cycles.min(access.longest())), access.bytes);
        }
    }

    /// Gives each operation its time as a multiple of `usual`. An operation that nothing blocked
    /// on gets the median of the operations that were at least as fast as it is known to be.
    fn find_factors(
        &self,
        numbers: &[u32],
        usual: impl Fn(u32) -> f32,
        unseen: f32,
        factors: &mut [f32],
    ) {
        let bound = |number: u32| self.all[number as usize].longest() / usual(number);
        let witness = |number: u32| self.all[number as usize].witness;
        let independent =
            numbers.iter().filter(|&&n| witness(n).is_none_or(|witness| witness == n));
        let spread = Spread::new(independent.map(|&n| (bound(n), self.is_exact(n))).collect());
        for &number in numbers {
            let factor = match witness(number) {
                Some(witness) => bound(witness),
                None => spread.median_below(bound(number)).unwrap_or(unseen),
            };
            factors[number as usize] = factor.min(bound(number));
        }
    }

    /// Operations that are issued at about the same time share a factor. Which of them was the
    /// last to be issued, and so waited longest, differs in a simulation.
    fn smooth(&self, factors: &mut [f32]) {
        let mut sums = vec![0.0];
        sums.extend(self.vector.iter().scan(0.0, |sum, &number| {
            *sum += f64::from(factors[number as usize]);
            Some(*sum)
        }));
        let issues: Vec<f64> =
            self.vector.iter().map(|&number| self.all[number as usize].issue).collect();
        let (mut first, mut end, reach) = (0, 0, f64::from(USUAL_LATENCY / 2.0));
        for (&number, &issue) in self.vector.iter().zip(&issues) {
            first += issues[first..].iter().take_while(|&&other| other < issue - reach).count();
            end += issues[end..].iter().take_while(|&&other| other <= issue + reach).count();
            factors[number as usize] = ((sums[end] - sums[first]) / (end - first) as f64) as f32;
        }
    }
}

/// The mean relative error of a curve.
fn mean_error(curve: Curve, points: &[Point]) -> f32 {
    let weight: f32 = points.iter().map(|point| point.weight).sum();
    points.iter().map(|p| p.weight * (curve.cycles(p.bytes) / p.cycles).ln().abs() / weight).sum()
}
