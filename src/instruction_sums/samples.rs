//! PC samples, counted by what they found waves doing, and counters over several launches.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::code::InstructionId;
use crate::error::Result;
use crate::input::SampledState;
use crate::lean::Order;
use crate::stall_reason::StallReason;

/// Some PC samples. Only stochastic ones are also among `issued` or `stalled`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct SampleCounts {
    /// How many.
    pub count: u64,
    /// Those in which the wave issued the instruction.
    pub issued: u64,
    /// Those in which it could not, by reason. A reason without samples is left out.
    #[serde(serialize_with = "by_name")]
    #[cfg_attr(feature = "schemas", schemars(with = "BTreeMap<String, u64>"))]
    pub stalled: [u64; StallReason::ALL.len()],
}

fn by_name<S: Serializer>(stalled: &[u64], serializer: S) -> Result<S::Ok, S::Error> {
    let named = StallReason::ALL.iter().map(|reason| reason.key()).zip(stalled);
    serializer.collect_map(named.filter(|entry| *entry.1 > 0))
}

impl SampleCounts {
    /// `count` samples of one state.
    pub fn of(state: SampledState, count: u64) -> Self {
        let mut counts = Self { count, ..Self::default() };
        match state {
            SampledState::Unknown => {}
            SampledState::Issued => counts.issued = count,
            SampledState::Stalled(reason) => counts.stalled[reason as usize] = count,
        }
        counts
    }

    /// Adds others to these.
    pub fn add(&mut self, other: &Self) {
        let sums = [&mut self.count, &mut self.issued].into_iter().chain(&mut self.stalled);
        let more = [other.count, other.issued].into_iter().chain(other.stalled);
        sums.zip(more).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The stalled ones, whatever the reason.
    pub fn all_stalled(&self) -> u64 {
        self.stalled.into_iter().fold(0, u64::saturating_add)
    }

    /// The reasons that have samples, most frequent first.
    pub fn reasons(&self) -> Vec<(StallReason, u64)> {
        let all = StallReason::ALL.into_iter().zip(self.stalled);
        let mut reasons: Vec<_> = all.filter(|reason| reason.1 > 0).collect();
        reasons.order_by_key(|reason| std::cmp::Reverse(reason.1));
        reasons
    }
}

/// The samples of each instruction of a program.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    by_instruction: BTreeMap<InstructionId, SampleCounts>,
    pub overall: SampleCounts,
}

impl Samples {
    pub fn add(&mut self, id: InstructionId, counts: &SampleCounts) {
        self.by_instruction.entry(id).or_default().add(counts);
        self.overall.add(counts);
    }

    pub fn of(&self, id: InstructionId) -> SampleCounts {
        self.by_instruction.get(&id).copied().unwrap_or_default()
    }
}
