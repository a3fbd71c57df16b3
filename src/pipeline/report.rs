//! What the reports of all analyses have in common.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::selection::Selection;
use super::source::Input;
use super::subject::Subject;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Result;
use crate::target::Family;

/// The version of every report's JSON. Keys may be added without raising it.
pub const SCHEMA_VERSION: u32 = 1;

/// The answer to one question, for each dispatch of a capture.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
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
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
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
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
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
    /// Waves that were traced in detail.
    pub waves: u64,
    /// The instructions that those executed.
    pub instructions: u64,
    /// Those among them that were matched to code.
    pub stitched: u64,
    /// Everything that was lost, repaired or assumed.
    pub diagnostics: Vec<Diagnostic>,
    /// The GPU's family.
    #[serde(skip)]
    pub family: Family,
    /// Whether its report also covers another process.
    #[serde(skip)]
    pub among_processes: bool,
    /// Whether its report also covers another agent of its process.
    #[serde(skip)]
    pub among_agents: bool,
}

/// A dispatch's id, with as much of its owner as is given.
pub(super) fn dispatch_name(id: u64, process: Option<&str>, agent: Option<u64>) -> String {
    let process = process.filter(|name| !name.is_empty()).map(|name| format!("process {name}"));
    let agent = agent.map(|agent| format!("agent {agent}"));
    match Vec::from_iter(process.into_iter().chain(agent)).join(", ") {
        none if none.is_empty() => id.to_string(),
        owner => format!("{id} ({owner})"),
    }
}

impl Coverage {
    /// Its id, with its process and its agent where those tell dispatches apart.
    pub fn name(&self) -> String {
        let process = self.among_processes.then_some(&*self.process);
        dispatch_name(self.dispatch, process, self.among_agents.then_some(self.agent))
    }

    /// Narrows the selection of its report down to this dispatch.
    pub fn narrowing(&self, selection: Selection) -> Selection {
        Selection {
            process: self.among_processes.then(|| self.process.clone()).or(selection.process),
            agent: self.among_agents.then_some(self.agent).or(selection.agent),
            dispatches: vec![self.dispatch],
            ..selection
        }
    }

    /// The codes of the diagnostics that report lost or unmatched data, each once.
    pub fn losses(&self) -> Vec<&'static str> {
        let losses = self.diagnostics.iter().filter(|found| found.severity == Severity::Loss);
        let mut codes: Vec<_> = losses.map(|found| found.code).collect();
        codes.sort_unstable();
        codes.dedup();
        codes
    }
}

impl<T> Report<T> {
    pub(super) fn of(
        input: &Input,
        mut answer: impl FnMut(&Subject<'_>) -> Result<Answer<T>>,
    ) -> Result<Self> {
        let mut dispatches: Vec<Answer<T>> = Vec::new();
        let diagnostics = input.for_each(|subject| answer(subject).map(|a| dispatches.push(a)))?;
        let mut agents: BTreeMap<String, BTreeSet<u64>> = BTreeMap::new();
        for Answer { coverage, .. } in &dispatches {
            agents.entry(coverage.process.clone()).or_default().insert(coverage.agent);
        }
        for Answer { coverage, .. } in &mut dispatches {
            coverage.among_processes = agents.len() > 1;
            coverage.among_agents = agents[&coverage.process].len() > 1;
        }
        Ok(Self { schema_version: SCHEMA_VERSION, dispatches, diagnostics })
    }

    /// The diagnostics of the capture and then those of each dispatch.
    pub fn all_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        let of_dispatches = self.dispatches.iter().flat_map(|answer| &answer.coverage.diagnostics);
        self.diagnostics.iter().chain(of_dispatches)
    }
}
