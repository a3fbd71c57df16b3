//! `manifest.json`: what an export holds and how far it can be trusted.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Format;
use super::viewer::Snapshots;
use crate::diagnostic::{Diagnostic, Severity};
use crate::input::WRITER;
use crate::pipeline::{Outcome, Trace};

/// The index of an export. It is written last, so an export without one is incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Manifest {
    /// The version of this format. Keys may be added without raising it.
    pub schema_version: u32,
    /// Always `sqtt`.
    writer: &'static str,
    /// What was written. A manifest without this key is of the viewer's format.
    #[cfg_attr(feature = "internals", schemars(skip_serializing_if = "never"))]
    pub format: Format,
    /// The dispatches that were written, by process, agent and id.
    pub dispatches: Vec<ExportedDispatch>,
    /// What is wrong with files that belong to none of them.
    pub diagnostics: Vec<Diagnostic>,
}

/// One dispatch of an export.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExportedDispatch {
    /// Its directory, relative to the manifest. This is `.` in formats that give it none.
    pub directory: String,
    /// The name of its process: usually the process id.
    pub process: String,
    /// The handle of its GPU within that process.
    pub agent: u64,
    /// Its number within that process.
    pub dispatch: u64,
    /// The GPU, such as `gfx942`, or only the family, such as `gfx9`, if nothing tells more.
    pub gpu: String,
    /// The symbols of the kernels that launched waves, as far as their code is known.
    pub kernels: Vec<String>,
    /// What wrote the text of its instructions: a disassembler with its version, or `listing` for
    /// text from a `code.json`. Empty if there is no code.
    pub disassemblers: Vec<String>,
    /// Waves that were launched on the traced shader engines.
    pub waves_launched: u64,
    /// Those among them that were traced in detail.
    pub waves: u64,
    /// The instructions that those executed.
    pub instructions: u64,
    /// Those among them that were matched to code.
    pub stitched: u64,
    /// The PC samples that were written. Without a trace, those of the kernel's later launches too.
    pub samples: u64,
    /// The files that it was made from, relative to the capture.
    pub inputs: Vec<String>,
    /// The files that were written for it, relative to the manifest.
    pub files: Vec<String>,
    /// Those among them that are copies of source files. `snapshots.json` says where each is from.
    pub sources: Vec<String>,
    /// Everything that was lost, repaired or assumed.
    pub diagnostics: Vec<Diagnostic>,
}

impl Manifest {
    pub(super) fn new(
        format: Format,
        dispatches: Vec<ExportedDispatch>,
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        Self { schema_version: 1, writer: WRITER, format, dispatches, diagnostics }
    }

    /// Its own diagnostics, and then those of each dispatch.
    pub fn all_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().chain(self.dispatches.iter().flat_map(|d| &d.diagnostics))
    }

    /// Whether any diagnostic reports lost or unmatched data.
    pub fn has_losses(&self) -> bool {
        self.all_diagnostics().any(|diagnostic| diagnostic.severity == Severity::Loss)
    }
}

impl ExportedDispatch {
    pub(super) fn new(
        trace: &Trace<'_>,
        outcome: Outcome,
        snapshots: Snapshots,
        directory: String,
        files: Vec<String>,
    ) -> Self {
        Self {
            directory,
            process: trace.dispatch.process().into(),
            agent: trace.dispatch.agent(),
            dispatch: trace.dispatch.id(),
            gpu: trace.gpu_name(),
            kernels: trace.kernel_names().into_iter().map(String::from).collect(),
            disassemblers: disassemblers(trace),
            waves_launched: trace.kernels.iter().map(|kernel| kernel.launched).sum(),
            waves: outcome.waves,
            instructions: outcome.instructions,
            stitched: outcome.stitched,
            samples: trace.samples().overall.count,
            inputs: trace.inputs(),
            files,
            sources: snapshots.copies,
            diagnostics: outcome.diagnostics.into_iter().chain(snapshots.diagnostic).collect(),
        }
    }
}

fn disassemblers(trace: &Trace<'_>) -> Vec<String> {
    let functions = trace.program().functions().iter();
    let objects = functions.filter_map(|f| trace.library.object_at(trace.family(), f.start));
    let names: BTreeSet<&str> = objects.filter_map(|object| object.disassembler().ok()).collect();
    names.into_iter().map(String::from).collect()
}
