//! Whether the capture traced a good CU, from the waves that each CU launched.

use crate::lean::Collect;
use crate::model::Batch;

/// The CUs that a capture can aim at: those of shader array 0.
pub const CUS: u8 = 16;
/// An engine that used fewer CUs than this has most likely left some idle.
const FEWEST_CUS: usize = 4;

/// The waves that the CUs of one shader engine launched.
#[derive(Clone, Debug, Default)]
pub struct CuLaunches {
    pub engine: u32,
    /// The CU that was traced in detail, if a wave or the trace's header tells.
    pub traced_cu: Option<u8>,
    by_cu: [u64; CUS as usize],
}

impl CuLaunches {
    pub fn new(engine: u32) -> Self {
        Self { engine, ..Self::default() }
    }

    pub fn add(&mut self, batch: &Batch) {
        self.traced_cu = self.traced_cu.or(batch.waves.first().map(|wave| wave.location().cu));
        for row in batch.records.occupancy.iter().filter(|row| row.start) {
            if let Some(launches) = self.by_cu.get_mut(usize::from(row.location.cu)) {
                *launches += 1;
            }
        }
    }

    fn of(&self, cu: u8) -> u64 {
        self.by_cu.get(usize::from(cu)).copied().unwrap_or(0)
    }
}

/// How well a capture was aimed.
#[derive(Clone, Debug, Default)]
pub struct TargetCu {
    /// The CUs that were traced in detail, as far as is known.
    pub traced: Vec<u8>,
    /// The engines that ran waves, but none on the traced CU.
    pub missed_engines: Vec<u32>,
    /// A CU that ran waves on more engines, or clearly more waves.
    pub better: Option<u8>,
    /// On how many engines `better` ran waves.
    pub better_reaches: usize,
    /// Whether the missed engines used their other CUs, so that too few waves are not the cause.
    pub may_be_disabled: bool,
}

impl TargetCu {
    /// Judges the engines of one dispatch.
    pub fn new(engines: &[CuLaunches]) -> Self {
        let traced = engines.iter().filter_map(|engine| engine.traced_cu).into_set();
        let is_missed = |engine: &&CuLaunches| {
            let is_aimed_at = |cu: &&u8| engine.traced_cu.is_none_or(|own| own == **cu);
            !traced.is_empty()
                && engine.by_cu.iter().any(|&launches| launches > 0)
                && traced.iter().filter(is_aimed_at).all(|&cu| engine.of(cu) == 0)
        };
        let missed_engines: Vec<_> = engines.iter().filter(is_missed).map(|e| e.engine).collect();
        let reach = |cu: u8| {
            let launches = engines.iter().map(|engine| engine.of(cu));
            (launches.clone().filter(|&count| count > 0).count(), launches.sum::<u64>())
        };
        let better = traced.iter().map(|&cu| reach(cu)).max().and_then(|(reached, waves)| {
            let best = (0..CUS).rev().max_by_key(|&cu| reach(cu))?;
            let reaches_more = !missed_engines.is_empty() && reach(best).0 > reached;
            (reaches_more || 2 * reach(best).1 > 3 * waves).then_some(best)
        });
        let used_anywhere = (0..CUS).filter(|&cu| reach(cu).0 > 0).count();
        let may_be_disabled = engines.iter().filter(is_missed).all(|engine| {
            let used = (0..CUS).filter(|&cu| engine.of(cu) > 0).count();
            used >= FEWEST_CUS && 4 * used >= 3 * used_anywhere
        });
        let better_reaches = better.map_or(0, |cu| reach(cu).0);
        let traced = traced.into_iter().collect();
        Self { traced, missed_engines, better, better_reaches, may_be_disabled }
    }
}
