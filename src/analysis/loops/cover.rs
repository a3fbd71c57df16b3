//! For how long each SIMD had at least one wave in each loop.

use std::collections::BTreeMap;

use crate::analysis::profile::ProfileTables;
use crate::iterations::Walk;
use crate::model::Batch;
use crate::units::{Cycle, Pc};

/// By kernel entry and loop header, the cycles summed over SIMDs.
pub type LoopCycles = BTreeMap<(Option<Pc>, Pc), u64>;

/// A stretch of time, from its first cycle to the one after its last.
type Span = (Cycle, Cycle);

/// The union of stretches of time that arrive out of order.
#[derive(Debug, Default)]
struct Union {
    /// The length of what no later stretch can touch.
    settled: u64,
    stretches: Vec<Span>,
    /// How many were left by the last fold. Waiting for twice that keeps the work near linear.
    folded: usize,
}

impl Union {
    fn add(&mut self, stretch: Span, horizon: Cycle) {
        self.stretches.push(stretch);
        if self.stretches.len() > 2 * self.folded + 64 {
            self.fold(horizon);
        }
    }

    fn fold(&mut self, horizon: Cycle) {
        self.stretches.sort_unstable();
        self.stretches.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
            touches
        });
        let done = self.stretches.partition_point(|stretch| stretch.1 <= horizon);
        self.settled += self.stretches.drain(..done).map(|s| (s.1 - s.0) as u64).sum::<u64>();
        self.folded = self.stretches.len();
    }
}

/// Follows the waves of one shader engine.
#[derive(Debug)]
pub struct LoopCover<'a> {
    profiler: &'a ProfileTables<'a>,
    walk: Walk,
    /// By kernel entry, loop and SIMD.
    unions: BTreeMap<(Option<Pc>, usize, u8), Union>,
    /// That of the last batch, since this batch's own waves may begin before the new one.
    horizon: Cycle,
}

impl<'a> LoopCover<'a> {
    pub fn new(profiler: &'a ProfileTables<'a>) -> Self {
        Self { profiler, walk: Walk::default(), unions: BTreeMap::new(), horizon: Cycle::MIN }
    }

    pub fn add(&mut self, batch: &Batch) {
        for wave in &batch.waves {
            self.profiler.walker.for_each(wave, &mut self.walk, |iteration| {
                if iteration.is_last {
                    let key = (wave.entry(), iteration.of_loop, wave.location().simd);
                    let union = self.unions.entry(key).or_default();
                    union.add((iteration.entered, iteration.end), self.horizon);
                }
            });
        }
        self.horizon = batch.horizon;
    }

    pub fn finish(self) -> LoopCycles {
        let mut cycles = LoopCycles::new();
        for ((entry, number, _), mut union) in self.unions {
            union.fold(Cycle::MAX);
            let header = self.profiler.program.pc(self.profiler.walker.flow.loops[number].header);
            *cycles.entry((entry, header)).or_default() += union.settled;
        }
        cycles
    }
}
