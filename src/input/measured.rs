//! What a profiler measures of a dispatch besides its trace: PC samples and counters.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use crate::stall_reason::StallReason;
use crate::units::Pc;

/// The samples and the counters of one dispatch.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    pub samples: Vec<AlikeSamples>,
    /// Each counter's name and its value, summed over the hardware's instances.
    pub counters: Vec<(Arc<str>, f64)>,
}

impl Measured {
    pub fn is_empty(&self) -> bool {
        self.samples.is_empty() && self.counters.is_empty()
    }

    pub(super) fn add_count(&mut self, name: &Arc<str>, value: f64) {
        match self.counters.iter_mut().find(|counter| counter.0 == *name) {
            Some(counter) => counter.1 += value,
            None => self.counters.push((Arc::clone(name), value)),
        }
    }
}

/// Samples that found a wave at the same instruction and in the same state.
#[derive(Clone, Debug)]
pub struct AlikeSamples {
    pub site: Arc<SampledSite>,
    pub state: SampledState,
    pub count: u64,
}

/// A sampled instruction, as far as a file describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SampledSite {
    /// Where the instruction is. rocprofv3's CSV does not say.
    pub pc: Option<Pc>,
    /// The instruction's disassembly, or nothing.
    pub text: String,
    /// The instruction's source line, or nothing.
    pub source: String,
}

/// What a sampled wave was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SampledState {
    /// A host trap does not tell.
    Unknown,
    /// The wave issued the instruction.
    Issued,
    /// The wave could not.
    Stalled(StallReason),
}

impl SampledState {
    /// From rocprofv3's fields. It fills in a reason for waves that issued too, which means
    /// nothing.
    pub(super) fn new(has_issued: Option<bool>, reason: &str) -> Self {
        match has_issued {
            None => Self::Unknown,
            Some(true) => Self::Issued,
            Some(false) => Self::Stalled(StallReason::from_sdk_name(reason)),
        }
    }
}

/// Counts samples as they are read, since a file can hold millions. `K` tells sites apart.
pub(super) struct SampleTally<K> {
    sites: HashMap<K, usize>,
    /// By dispatch, site and state.
    counts: BTreeMap<(u64, usize, SampledState), u64>,
}

impl<K> Default for SampleTally<K> {
    fn default() -> Self {
        Self { sites: HashMap::new(), counts: BTreeMap::new() }
    }
}

impl<K: Eq + Hash> SampleTally<K> {
    pub fn add(&mut self, dispatch: u64, site: K, state: SampledState) {
        let next = self.sites.len();
        let site = *self.sites.entry(site).or_insert(next);
        *self.counts.entry((dispatch, site, state)).or_default() += 1;
    }

    /// The samples, each after its dispatch.
    pub fn finish(
        self,
        describe: impl Fn(K) -> SampledSite,
    ) -> impl Iterator<Item = (u64, AlikeSamples)> {
        let sites = self.sites.into_iter().map(|(key, number)| (number, Arc::new(describe(key))));
        let sites: HashMap<_, _> = sites.collect();
        self.counts.into_iter().map(move |((dispatch, site, state), count)| {
            (dispatch, AlikeSamples { site: Arc::clone(&sites[&site]), state, count })
        })
    }
}
