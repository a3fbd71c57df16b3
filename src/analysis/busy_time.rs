//! When a pipe was busy, and how much of any stretch of time that covers.

use crate::units::Cycle;

/// A stretch of time, from its first cycle to the one after its last.
pub(crate) type Span = (Cycle, Cycle);

/// The work of one pipe. Work that arrives while the pipe is busy queues up behind it.
#[derive(Debug, Default)]
pub(crate) struct Pipe {
    /// Start and length, in any order.
    arrived: Vec<(Cycle, Cycle)>,
    /// In order, and apart from each other.
    pub runs: Vec<Span>,
}

impl Pipe {
    pub fn add(&mut self, start: Cycle, length: Cycle) {
        if length > 0 {
            self.arrived.push((start, length));
        }
    }

    /// Queues the work that starts before `horizon`, which makes the runs final up to there.
    pub fn settle(&mut self, horizon: Cycle) {
        self.arrived.sort();
        let due = self.arrived.partition_point(|work| work.0 < horizon);
        for (start, length) in self.arrived.drain(..due) {
            match self.runs.last_mut() {
                Some(run) if start <= run.1 => run.1 = run.1.saturating_add(length),
                _ => self.runs.push((start, start.saturating_add(length))),
            }
        }
    }

    pub fn forget_before(&mut self, time: Cycle) {
        self.runs.drain(..self.runs.partition_point(|run| run.1 < time));
    }

    pub fn len(&self) -> usize {
        self.arrived.len() + self.runs.len()
    }
}

/// The time in which either of two lists of runs is busy.
pub(crate) fn union(first: &[Span], second: &[Span]) -> Vec<Span> {
    let mut runs = [first, second].concat();
    unite(&mut runs);
    runs
}

/// Sorts spans, and joins those that touch.
pub(crate) fn unite(spans: &mut Vec<Span>) {
    spans.sort();
    spans.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1;
        kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
        touches
    });
}

/// Measures overlaps with some runs. It is fastest if each span follows the one before.
#[derive(Debug)]
pub(crate) struct Cursor<'a> {
    runs: &'a [Span],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(runs: &'a [Span]) -> Self {
        Self { runs, at: 0 }
    }

    /// The busy cycles in a span.
    #[inline(always)]
    pub fn overlap(&mut self, (from, until): Span) -> Cycle {
        if from >= until {
            return 0;
        }
        self.seek(from);
        let runs = self.runs[self.at..].iter().take_while(|run| run.0 < until);
        runs.map(|run| run.1.min(until) - run.0.max(from)).sum()
    }

    /// Moves to the first run that ends after `time`.
    #[inline(always)]
    fn seek(&mut self, time: Cycle) {
        const NEAR: usize = 8;
        let is_over = |run: &Span| run.1 <= time;
        let steps = self.runs[self.at..].iter().take(NEAR).take_while(|run| is_over(run)).count();
        self.at += steps;
        if steps == NEAR || self.at > 0 && !is_over(&self.runs[self.at - 1]) {
            self.at = self.runs.partition_point(is_over);
        }
    }
}
