//! What `summary`, `explain` and `loops` find, from one profile and one sample. The HTML page shows
//! this, with the sample's critical paths and latencies.

use super::explain::{BothSamples, Explanation};
use super::findings::{Diagnosis, Kernel};
use super::loops::{self, LoopRow};
use super::measure::{Group, LoadSums, Measurement, WaveFilter, legs};
use super::summary::Summary;
use super::summary::pass::{Found, analysis_by_workgroup};
use crate::units::Cycle;
use crate::wave::Location;

/// A sample of very short waves has tens of thousands of workgroups.
const MOST_PATHS: usize = 512;

pub(crate) struct Options;

pub(crate) struct Survey {
    /// Unabridged.
    pub summary: Summary,
    /// Costliest first.
    pub loops: Vec<LoopRow>,
    /// In the order of the summary's kernels.
    pub kernels: Vec<SurveyedKernel>,
}

pub(crate) struct SurveyedKernel {
    pub explanation: Explanation,
    pub latencies: LoadSums,
    pub paths: Vec<WorkgroupPath>,
}

/// The critical path of one workgroup.
pub(crate) struct WorkgroupPath {
    pub engine: u32,
    pub begin: Cycle,
    /// Each leg's wave and end, first to last. A leg begins where the one before it ends.
    pub legs: Vec<(Location, Cycle)>,
}

analysis_by_workgroup!(BothSamples => Survey, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        WaveFilter::default()
    }

    fn answer(&self, found: Found<'_, BothSamples>) -> Survey {
        let Found { timer, mut summary, loop_cycles, collected: (sample, for_model) } = found;
        let profiles = summary.kernels.iter().map(|kernel| (kernel.context.entry, &kernel.profile));
        let (loops, mut kernels) = (loops::rows(profiles, &loop_cycles), Vec::new());
        for whole in &mut summary.kernels {
            let groups = sample.get(&whole.context.entry).map_or(&[][..], Vec::as_slice);
            let explain = || {
                let kernel = Kernel::new(&timer, whole, &sample);
                let diagnosis = Diagnosis::of(&kernel);
                let explanation = Explanation::of(&kernel, &diagnosis, &for_model);
                let diagnosed = whole.diagnosed(&kernel, &diagnosis, explanation.work.clone());
                (explanation, diagnosed)
            };
            let measure = || {
                let paths = groups.iter().take(MOST_PATHS).filter_map(WorkgroupPath::of);
                (LoadSums::of(&timer, groups), paths.collect())
            };
            let ((explanation, diagnosed), (latencies, paths)) = rayon::join(explain, measure);
            *whole = diagnosed;
            kernels.push(SurveyedKernel { explanation, latencies, paths });
        }
        Survey { summary, loops, kernels }
    }
}

impl WorkgroupPath {
    fn of(group: &Group) -> Option<Self> {
        let legs = legs(group);
        let first = legs.last()?;
        let located = legs.iter().rev().filter_map(|leg| {
            let member =
                group.members.iter().find(|member| std::ptr::eq(&member.data, leg.wave))?;
            Some((member.location, leg.time.end))
        });
        Some(Self { engine: first.wave.engine, begin: first.time.start, legs: located.collect() })
    }
}
