//! What the reports of all analyses have in common.

use serde::Serialize;

use super::capture::{Capture, Takes};
use super::dispatch_names::{DispatchNames, Qualifier};
use super::selection::Selection;
use super::trace::Trace;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Result;
use crate::lean::Order;
use crate::target::Family;

/// The version of every report's JSON. Keys may be added without raising it.
pub const SCHEMA_VERSION: u32 = 1;

/// The answer to one question, for each dispatch of a capture.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Report<T> {
    /// The version of this format. Keys may be added without raising it.
    pub schema_version: u32,
    /// The selected dispatches, by process, agent and id.
    pub dispatches: Vec<Answer<T>>,
    /// What is wrong with files that belong to none of them.
    pub diagnostics: Vec<Diagnostic>,
}

/// The answer for one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Answer<T> {
    /// Which dispatch.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// What was found.
    #[serde(flatten)]
    pub found: T,
}

/// A dispatch, and how much of it an answer rests on.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Coverage {
    /// The name of its process. An export may not say, and it is then empty.
    pub process: String,
    /// The handle of its GPU within that process.
    pub agent: u64,
    /// Its number within that process.
    pub dispatch: u64,
    /// The GPU, such as `gfx942`, or only the family, such as `gfx9`, if nothing tells more.
    pub gpu: String,
    /// The symbols of the selected kernels that launched waves, as far as their code is known.
    pub kernel_names: Vec<String>,
    /// If it has no trace, but samples or counters: how many launches of its kernel are taken
    /// together here. `dispatch` is then the first. Otherwise 0.
    pub untraced_launches: u64,
    /// The shader engines that were traced.
    pub engines: Vec<u32>,
    /// From the first launch of a selected kernel's wave to the last end, on the engine where that
    /// took longest. Null if no launch was recorded.
    pub elapsed_cycles: Option<u64>,
    /// Waves that were traced in detail.
    pub waves: u64,
    /// The instructions that those executed.
    pub instructions: u64,
    /// Those among them that were matched to code.
    pub stitched: u64,
    /// Everything that was lost, repaired or assumed.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether it is of an export that does not tell its number.
    #[serde(skip)]
    pub(crate) is_unnumbered: bool,
    /// The GPU's family.
    #[serde(skip)]
    pub(crate) family: Family,
    #[serde(skip)]
    pub(crate) realtime_frequency: Option<u64>,
    /// Its size in work-items and that of its workgroups, if a results file gives them.
    #[serde(skip)]
    pub(crate) grid: Option<[u32; 3]>,
    #[serde(skip)]
    pub(crate) workgroup_size: Option<[u32; 3]>,
    /// The waves that its selected kernels launched on the traced engines.
    #[serde(skip)]
    pub(crate) waves_launched: u64,
    /// The instructions that its waves can reach.
    #[serde(skip)]
    pub(crate) code_length: usize,
    /// What tells it from the other dispatches of its report.
    #[serde(skip)]
    pub(crate) qualifier: Qualifier,
    /// The like launches, itself among them, if it stands for others that have no answer.
    #[serde(skip)]
    pub(crate) stands_for: Vec<Coverage>,
}

impl Coverage {
    /// The dispatch's id, with its process and its agent where those tell dispatches apart.
    pub fn name(&self) -> String {
        self.qualifier.name(Some(self.dispatch).filter(|_| !self.is_unnumbered))
    }

    /// Narrows the selection of its report down to this dispatch.
    pub(crate) fn narrowing(&self, selection: Selection) -> Selection {
        self.qualifier.narrow(selection, self.dispatch)
    }

    /// The launches that it stands for.
    pub(crate) fn launches(&self) -> &[Self] {
        if self.stands_for.is_empty() { std::slice::from_ref(self) } else { &self.stands_for }
    }

    /// Whether its waves are known only by each instruction's totals.
    pub fn has_only_totals(&self) -> bool {
        self.losses().contains(&"totals-only")
    }

    /// The codes of the diagnostics that report lost or unmatched data, each once.
    pub fn losses(&self) -> Vec<&'static str> {
        let losses = self.diagnostics.iter().filter(|found| found.severity == Severity::Loss);
        let mut codes: Vec<_> = losses.map(|found| found.code).collect();
        codes.order_by(Ord::cmp);
        codes.dedup();
        codes
    }
}

impl<T> Report<T> {
    pub(crate) fn of(
        capture: &Capture,
        selection: &Selection,
        takes: Takes,
        mut answer: impl FnMut(&Trace<'_>) -> Result<Answer<T>>,
    ) -> Result<Self> {
        let mut dispatches: Vec<Answer<T>> = Vec::new();
        let diagnostics = capture.for_each_trace(selection, takes, &mut |trace| {
            answer(trace).map(|a| dispatches.push(a))
        })?;
        let names =
            DispatchNames::of(dispatches.iter().map(|d| (&*d.coverage.process, d.coverage.agent)));
        for Answer { coverage, .. } in &mut dispatches {
            coverage.qualifier = names.qualify(&coverage.process, coverage.agent);
        }
        Ok(Self { schema_version: SCHEMA_VERSION, dispatches, diagnostics })
    }

    /// The diagnostics of the capture and then each dispatch's diagnostics.
    pub fn all_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        let of_dispatches = self.dispatches.iter().flat_map(|answer| &answer.coverage.diagnostics);
        self.diagnostics.iter().chain(of_dispatches)
    }
}
