//! Why each kernel is slow, what to change, and what that would gain.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.explain(&sqtt::Selection::default())?;
//! let kernel = &report.dispatches[0].found.kernels[0];
//! for finding in &kernel.findings {
//!     println!("{}: {:?}. {}", finding.cause, finding.gain, finding.remedy);
//! }
//! # assert_ne!(kernel.bound, sqtt::analysis::explain::Bound::Unknown);
//! # Ok::<(), sqtt::Error>(())
//! ```

use serde::Serialize;
use sqtt_simulate::{Model, Sampler, Samples};

use super::cycle_classes::Cycles;
use super::describe::{Describe, View};
use super::findings::{BOUNDING, Diagnosis, Kernel, LEAST_EXPECTED_GAIN};
use super::measure::{
    Collector, EngineSample, Pipe, SamplePlan, WaveFilter, WaveTimer, kernel_heading,
    kernel_sections, sample_note,
};
use super::summary::pass::{Found, analysis_by_workgroup};
use super::summary::{KernelSummary, Limiter, Tail, Work};
use super::wording::{class_name, mean, number, percent, percent_of};
use crate::document::{Document, Tone};
use crate::model::Batch;
use crate::pipeline::Answer;

pub use super::findings::{Bound, CAUSES, Cause, Finding, Gain};

const SHOWN_FINDINGS: usize = 3;
const SHOWN_CLASSES: usize = 5;

/// What the command can be asked besides a capture. The library has [`CAUSES`] for that.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(after_help = "--top counts the findings of each kernel."))]
#[non_exhaustive]
pub struct Options {
    /// Print the reference text of a cause, and read no capture
    #[cfg(feature = "cli")]
    #[arg(long, value_name = "ID", conflicts_with = "paths", value_parser = clap::builder::PossibleValuesParser::new(CAUSES.iter().map(|cause| cause.id)))]
    pub(crate) cause: Option<String>,
}

/// The explanations of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explanations {
    /// The selected kernels, longest first.
    pub kernels: Vec<Explanation>,
}

/// Why one kernel takes as long as it does.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explanation {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// What bounds it.
    pub bound: Bound,
    /// The figures behind that, in words.
    pub bound_evidence: String,
    /// Its busiest pipe.
    pub busiest_pipe: Pipe,
    /// The part of the time in which that pipe worked, from 0 to 1.
    pub busy: f64,
    /// Whether that pipe is so busy that only less work for it can gain much.
    pub is_at_floor: bool,
    /// What to make of it, if it is at its floor or has no finding.
    pub verdict: Option<String>,
    /// Its waves that were traced in detail.
    pub waves: u64,
    /// The waves among them that the path, the work and the findings rest on.
    pub sampled_waves: u64,
    /// The critical paths of their workgroups, by class.
    pub critical_path: Cycles,
    /// Its main loop's instructions, bytes and floors. Null without code.
    pub work: Option<Work>,
    /// How busy the CUs were. Null if no launch was recorded.
    pub tail: Option<Tail>,
    /// What to change, best first.
    pub findings: Vec<Finding>,
    /// Causes that cost time, but whose remedies the model expects to gain under 3%.
    pub dismissed: Vec<Finding>,
    /// What is missing from this explanation, and why.
    pub notes: Vec<String>,
}

/// Samples one engine for the findings and for the model.
#[derive(Debug)]
#[doc(hidden)]
pub struct BothSamples(EngineSample, Sampler);

impl Collector for BothSamples {
    type Partial = (<EngineSample as Collector>::Partial, Samples);
    type Output = (<EngineSample as Collector>::Output, Samples);

    fn new(timer: &WaveTimer<'_>, engine: u32) -> Self {
        Self(EngineSample::new(timer, engine), Sampler::new(timer.program))
    }

    fn add(&mut self, timer: &WaveTimer<'_>, plan: &SamplePlan, batch: &Batch) {
        self.0.add(timer, plan, batch);
        self.1.add(batch);
    }

    fn end(self, timer: &WaveTimer<'_>, plan: &SamplePlan) -> Self::Partial {
        (self.0.end(timer, plan), self.1.finish())
    }

    fn merge(plan: &SamplePlan, engines: Vec<Self::Partial>) -> Self::Output {
        let (ours, models): (Vec<_>, Vec<_>) = engines.into_iter().unzip();
        (EngineSample::merge(plan, ours), models.into_iter().collect())
    }
}

analysis_by_workgroup!(BothSamples => Explanations, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        WaveFilter::default()
    }

    fn answer(&self, found: Found<'_, BothSamples>) -> Explanations {
        let (sample, for_model) = &found.collected;
        let explain =
            |whole| Explanation::new(&Kernel::new(&found.timer, whole, sample), for_model);
        Explanations { kernels: found.summary.kernels.iter().map(explain).collect() }
    }
}

impl Explanation {
    pub(crate) fn new(kernel: &Kernel<'_>, samples: &Samples) -> Self {
        Self::of(kernel, &Diagnosis::of(kernel), samples)
    }

    pub(crate) fn of(kernel: &Kernel<'_>, diagnosis: &Diagnosis, samples: &Samples) -> Self {
        let KernelSummary { profile, limited_by, occupancy, context, .. } = kernel.whole;
        let fit = || Model::fit(kernel.program, kernel.timer.gpu, samples, context.entry);
        let model = diagnosis.has_edits().then(fit);
        let [findings, dismissed] =
            diagnosis.findings(kernel, model.as_ref().and_then(|fit| fit.as_ref().ok()));

        let mut notes = Vec::new();
        if kernel.sample.is_empty() {
            notes.push(
                "Only the tail can be judged without waves that were traced in detail.".into(),
            );
        } else if !kernel.has_code() {
            notes.push(
                "Without the kernel's code this rests on timing alone. Waits cannot be told apart or \
                traced to their loads, there are no loops or floors, and no gain is predicted. Give \
                the code object or a code.json with --code."
                    .into(),
            );
        } else if let Some(Err(declined)) = model.filter(|_| !findings.is_empty()) {
            notes.push(format!("No gain is predicted, since {declined}."));
        }
        if kernel.has_code() && context.matrix_cycles.is_none() {
            notes.push(
                "The matrix unit's time is unknown for this GPU, and left out; see --gpu.".into(),
            );
        }
        if let (Some(Limiter::Grid), Some(achieved)) = (limited_by, occupancy)
            && kernel.whole.most_waves_per_simd > Some(achieved.peak_waves_per_simd.into())
            && !kernel.sample.is_empty()
            && !diagnosis.is_at_floor
            && diagnosis.bound != Bound::MemoryBandwidth
        {
            notes.push(format!(
                "All waves ({} on the traced engines) ran at once, and more would fit. If the launch leaves the GPU this empty, \
                more and smaller workgroups, or fusing it with its neighbours, may gain most.",
                number(achieved.waves_launched),
            ));
        }
        let (busiest_pipe, busy) = kernel.busiest();
        Self {
            name: profile.name.clone(),
            bound: diagnosis.bound,
            busiest_pipe,
            busy,
            is_at_floor: diagnosis.is_at_floor,
            verdict: verdict(kernel, diagnosis, &findings),
            bound_evidence: diagnosis.bound_evidence.clone(),
            waves: profile.waves,
            sampled_waves: kernel.totals.waves,
            critical_path: kernel.path.cycles,
            work: Work::of(kernel),
            tail: context.tail,
            findings,
            dismissed,
            notes,
        }
    }

    /// `view`, with commands that name this kernel if its dispatch has several `kernels`.
    pub(crate) fn narrowed(&self, view: &View, kernels: usize) -> View {
        let mut view = view.clone();
        if let Some(name) = self.name.as_deref().filter(|_| kernels > 1) {
            view.selection.kernel = Some(format!("^{}$", regex::escape(name)));
        }
        view
    }

    fn describe(&self, document: &mut Document, view: &View) {
        self.describe_bound(document);
        let shown = view.most(SHOWN_FINDINGS).min(self.findings.len());
        for (rank, finding) in (1..).zip(&self.findings[..shown]) {
            finding.describe(document, rank, &view.repeated(None));
        }
        self.describe_notes(document, shown);
    }

    pub(crate) fn describe_bound(&self, document: &mut Document) {
        document.fact(
            "Bound",
            Tone::Strong,
            &format!("{}. {}", self.bound.name(), self.bound_evidence),
        );
        if let Some(floors) = self.work.as_ref().and_then(|work| work.main_loop.as_ref()) {
            let mut text = format!(
                "at {:#x}, {} of wave time: {} cycles per iteration",
                floors.header,
                percent(floors.share),
                mean(floors.measured.mean),
            );
            if let Some(((name, highest), lower)) = floors.ranked().split_first() {
                let (times, highest) = (floors.measured.mean / highest, mean(*highest));
                text += &match times < 1.02 {
                    true => format!(", which is its floor of about {highest} ({name})"),
                    false => format!(", {times:.2} times its floor of {highest} ({name})"),
                };
                let lower =
                    lower.iter().take(3).map(|(name, cycles)| format!("{name} {}", mean(*cycles)));
                text.extend(
                    Some(lower.collect::<Vec<_>>().join(", "))
                        .filter(|list| !list.is_empty())
                        .map(|list| format!("; then {list}")),
                );
            }
            document.fact("Main loop", Tone::Plain, &text);
        }
        let (classes, total) = (self.critical_path.ranked(), self.critical_path.total());
        let classes = classes
            .iter()
            .take(SHOWN_CLASSES)
            .map(|&(class, n)| format!("{} {}", class_name(class), percent_of(n, total)));
        if total > 0 {
            document.fact("Path", Tone::Plain, &classes.collect::<Vec<_>>().join(", "));
        }
        let tone = if self.is_at_floor { Tone::Good } else { Tone::Plain };
        self.verdict.iter().for_each(|verdict| document.fact("Verdict", tone, verdict));
    }

    /// What follows the first `shown` findings.
    pub(crate) fn describe_notes(&self, document: &mut Document, shown: usize) {
        let list = |findings: &[Finding]| {
            let named =
                findings.iter().map(|finding| format!("{} ({})", finding.cause, finding.worth()));
            named.collect::<Vec<_>>().join(", ")
        };
        let mut notes = self.notes.clone();
        if shown < self.findings.len() {
            notes.push(format!("Also found (--all): {}.", list(&self.findings[shown..])));
        }
        if !self.dismissed.is_empty() {
            let named = self.dismissed.iter().map(|finding| {
                format!("{} ({} of the time)", finding.cause, percent(finding.share))
            });
            let named = named.collect::<Vec<_>>().join(", ");
            let least = 100.0 * LEAST_EXPECTED_GAIN;
            notes.push(format!(
                "Predicted to gain under {least:.0}%, and so not worth a change: {named}."
            ));
        }
        if self.findings.iter().filter(|finding| finding.gain.is_some()).count() > 1 {
            notes.push("Gains are parts of the elapsed time, each for its remedy alone. They do not add up.".into());
        }
        notes.extend(sample_note(self.sampled_waves, self.waves));
        if !notes.is_empty() {
            document.gap();
        }
        notes.iter().for_each(|note| document.note(note));
    }
}

fn verdict(kernel: &Kernel<'_>, diagnosis: &Diagnosis, findings: &[Finding]) -> Option<String> {
    let (costliest, cycles) = kernel.path.instructions.iter().max_by_key(|row| row.1.total())?;
    match () {
        _ if diagnosis.is_at_floor => Some(diagnosis.bound.at_floor(findings)),
        _ if !findings.is_empty() => None,
        _ if kernel.busiest().1 >= BOUNDING => Some(format!(
            "Near its {} floor, and no known cause explains the rest.",
            diagnosis.bound.name()
        )),
        _ => Some(format!(
            "No known cause explains this time. The costliest instruction is {}, with {} of the \
            critical path. `sqtt critical` shows the others, and `sqtt whatif` what would help.",
            kernel.name(costliest),
            percent(kernel.path_share(cycles.total())),
        )),
    }
}

impl Describe for Explanations {
    const NEEDS_CODE: bool = false;

    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        kernel_sections(document, (coverage, view), &found.kernels, |document, kernel| {
            kernel_heading(document, kernel.name.as_deref(), found.kernels.len());
            kernel.describe(document, &kernel.narrowed(view, found.kernels.len()));
        });
    }
}
