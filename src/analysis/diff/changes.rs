//! What changed in a kernel apart from its time: resources, instructions, bytes, floors, findings.

use serde::Serialize;

use super::kernel_store::StoredKernel;
use crate::analysis::findings::{Bound, Finding};
use crate::analysis::summary::{Resources, Work};
use crate::analysis::wording::mean;
use crate::document::{Document, Tone};

/// A figure counts as changed from this part of its larger value, or this many of its unit.
const LEAST_PART: f64 = 0.01;
const LEAST_AMOUNT: f64 = 0.05;

/// The changes of one kernel. What a side does not know is not compared.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Changes {
    /// Registers, LDS, scratch and sizes.
    pub resources: Vec<ChangedFigure>,
    /// Whether `instructions` and `bytes` are per iteration of the main loop, and not per wave.
    pub is_per_iteration: bool,
    /// Executions by the kind of instruction.
    pub instructions: Vec<ChangedFigure>,
    /// Bytes by where they go.
    pub bytes: Vec<ChangedFigure>,
    /// The main loop's floors, in cycles per iteration.
    pub floors: Vec<ChangedFigure>,
    /// What bounds the kernel before and after.
    pub bound: Option<[Bound; 2]>,
    /// The findings that only the first side has.
    pub findings_gone: Vec<Finding>,
    /// The findings that only the second side has.
    pub findings_new: Vec<Finding>,
}

/// One figure that changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ChangedFigure {
    /// Which, in words.
    pub name: String,
    /// Its value before.
    pub before: f64,
    /// Its value after.
    pub after: f64,
}

type Figures = Vec<(&'static str, f64)>;

fn changed([before, after]: [Figures; 2], least_part: f64) -> Vec<ChangedFigure> {
    let compare = |(name, before): (&str, f64)| {
        let after = after.iter().find(|figure| figure.0 == name)?.1;
        let least = (least_part * before.max(after)).max(LEAST_AMOUNT);
        ((after - before).abs() >= least).then(|| ChangedFigure {
            name: name.into(),
            before,
            after,
        })
    };
    before.into_iter().filter_map(compare).collect()
}

fn resources(resources: &Resources) -> Figures {
    let figures = [
        ("VGPRs", resources.vgprs),
        ("AGPRs", resources.agprs),
        ("SGPRs", resources.sgprs),
        ("LDS bytes", resources.lds_bytes),
        ("scratch bytes", resources.scratch_bytes),
        ("workgroup size", resources.workgroup_threads),
        ("wave size", resources.wave_size),
    ];
    figures.into_iter().filter_map(|(name, value)| Some((name, value?.into()))).collect()
}

impl Changes {
    pub(super) fn new(runs: [&StoredKernel; 2]) -> Self {
        let mut changes = Self {
            resources: changed(runs.map(|run| resources(&run.resources)), 0.0),
            ..Self::default()
        };
        // Without code a side has few findings, and their absence says nothing.
        let [Some(before), Some(after)] = runs.map(|run| run.work.as_ref()) else { return changes };
        if before.main_loop.is_some() == after.main_loop.is_some() {
            let compare =
                |figures: fn(&Work) -> Figures| changed([before, after].map(figures), LEAST_PART);
            changes.is_per_iteration = before.main_loop.is_some();
            changes.instructions = compare(|work| work.instructions.named().into());
            changes.bytes = compare(|work| work.bytes.named().into());
            changes.floors =
                compare(|work| work.main_loop.iter().flat_map(|main| main.named()).collect());
        }
        let only = |one: &StoredKernel, other: &StoredKernel| {
            let is_shared =
                |finding: &Finding| other.findings.iter().any(|other| other.cause == finding.cause);
            one.findings.iter().filter(|finding| !is_shared(finding)).cloned().collect()
        };
        changes.bound = runs[0].bound.zip(runs[1].bound).map(Into::into);
        (changes.findings_gone, changes.findings_new) =
            (only(runs[0], runs[1]), only(runs[1], runs[0]));
        changes
    }

    pub(crate) fn describe_figures(&self, document: &mut Document) {
        let each = if self.is_per_iteration { ", per iteration" } else { ", per wave" };
        let kinds = [
            ("Resources", &self.resources, ""),
            ("Mix", &self.instructions, each),
            ("Bytes", &self.bytes, each),
            ("Floors", &self.floors, ", in cycles per iteration"),
        ];
        for (label, figures, unit) in kinds.into_iter().filter(|kind| !kind.1.is_empty()) {
            let named = figures
                .iter()
                .map(|f| format!("{} {} → {}", f.name, mean(f.before), mean(f.after)));
            document.fact(label, Tone::Plain, &(named.collect::<Vec<_>>().join(", ") + unit));
        }
    }

    pub(crate) fn describe_bound(&self, document: &mut Document) {
        if let Some([before, after]) = self.bound.filter(|bound| bound[0] != bound[1]) {
            document.fact("Bound", Tone::Plain, &format!("{} → {}", before.name(), after.name()));
        }
    }

    pub(super) fn describe_findings(&self, document: &mut Document) {
        for (label, tone, findings) in
            [("Gone", Tone::Good, &self.findings_gone), ("New", Tone::Caution, &self.findings_new)]
        {
            for finding in findings {
                let place = finding.addresses.first().map(|address| format!(" at {address:#x}"));
                document.fact(
                    label,
                    tone,
                    &format!("{} [{}]{}", finding.title, finding.cause, place.unwrap_or_default()),
                );
            }
        }
    }
}
