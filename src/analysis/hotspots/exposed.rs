//! Divides a SIMD's cycles among instructions, so that no cycle counts twice.
//!
//! A cycle in which a pipe is busy goes to the instruction that issues to the highest such pipe.
//! A cycle in which all pipes rest is shared equally by the SIMD's waves.

use crate::analysis::busy_time::{Cursor, Span};
use crate::units::Cycle;

/// Exposed cycles are counted in this many parts, which any number of waves up to 16 divides.
pub(crate) const PARTS: u64 = 720_720;

/// The instructions that issued to one pipe and have not been measured yet.
#[derive(Debug, Default)]
pub(crate) struct Issues {
    /// Each issue's time, and its instruction's index.
    pending: Vec<(Span, usize)>,
    measured_until: Cycle,
}

impl Issues {
    pub fn add(&mut self, span: Span, index: usize) {
        self.pending.push((span, index));
    }

    /// Measures the issues that are over at `horizon`. Where two overlap, the earlier one counts.
    pub fn measure(&mut self, horizon: Cycle, higher_pipes: &[Span], exposed: &mut [u64]) {
        self.pending.sort();
        let due = self.pending.iter().take_while(|issue| issue.0.1 <= horizon).count();
        let mut hidden = Cursor::new(higher_pipes);
        for ((start, end), index) in self.pending.drain(..due) {
            let start = start.max(self.measured_until).min(end);
            self.measured_until = self.measured_until.max(end);
            let cycles = end - start - hidden.overlap((start, end));
            exposed[index] = exposed[index].saturating_add((cycles as u64).saturating_mul(PARTS));
        }
    }

    /// From when on the busy time of the higher pipes is still needed.
    pub fn earliest(&self) -> Option<Cycle> {
        self.pending.iter().map(|issue| issue.0.0).min()
    }
}

/// The stretches in which all pipes of a SIMD rest, each with one wave's share of its cycles.
#[derive(Debug)]
pub(crate) struct Rests {
    spans: Vec<Span>,
    shares: Vec<u64>,
}

impl Rests {
    /// `waves` are the lifetimes of the SIMD's waves, and `busy` is when any pipe works.
    pub fn new(waves: &[Span], busy: &[Span]) -> Self {
        let mut changes: Vec<_> = waves.iter().flat_map(|w| [(w.0, 1), (w.1, -1)]).collect();
        changes.sort_unstable();
        let (mut rests, mut resident) = (Self { spans: Vec::new(), shares: Vec::new() }, 0_i64);
        for pair in changes.windows(2) {
            let (mut from, until) = (pair[0].0, pair[1].0);
            resident += pair[0].1;
            if resident <= 0 {
                continue;
            }
            let runs = busy[busy.partition_point(|run| run.1 <= from)..].iter().copied();
            for (start, end) in runs.take_while(|run| run.0 < until).chain([(until, until)]) {
                if from < start {
                    rests.spans.push((from, start));
                    rests.shares.push(PARTS / resident as u64);
                }
                from = end;
            }
        }
        rests
    }

    /// Where [`Self::share`] starts for a wave that begins at `time`.
    pub fn position(&self, time: Cycle) -> usize {
        self.spans.partition_point(|rest| rest.1 <= time)
    }

    /// One wave's share of the rests in a span. Each span must follow the one before.
    #[inline]
    pub fn share(&self, position: &mut usize, (from, until): Span) -> u64 {
        let mut parts = 0_u64;
        while let Some(rest) = self.spans.get(*position).filter(|rest| rest.0 < until) {
            let cycles = (rest.1.min(until) - rest.0.max(from)).max(0) as u64;
            parts = parts.saturating_add(cycles.saturating_mul(self.shares[*position]));
            if rest.1 > until {
                break;
            }
            *position += 1;
        }
        parts
    }
}
