//! `manifest.json`: what an export holds and how far it can be trusted. The writer and every
//! reader share this shape.

use std::collections::HashSet;

use serde::{Deserialize, Deserializer, Serialize};

use crate::diagnostic::{Code, Diagnostic, Severity, StoredDiagnostic};

/// The name of its file.
pub const MANIFEST: &str = "manifest.json";
/// Stands in place of the manifest while an export moves its files into place.
pub const UNFINISHED: &str = "unfinished-export.json";
/// Begins the folders that hold what is not yet, or no longer, a part of an export.
pub const ASIDE: &str = ".sqtt-";
/// The value of the `writer` key, by which our own output is told from rocprofv3's.
pub const WRITER: &str = "sqtt";
/// The value of the `schema_version` key.
pub const SCHEMA_VERSION: u32 = 1;

/// What an export writes. `docs/reference/export.md` and `docs/reference/formats.md` describe the files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// What `rocprofv3 --att` writes: a `ui_output_*` directory and statistics for each dispatch.
    #[default]
    Viewer,
    /// A Perfetto trace for each dispatch.
    Perfetto,
    /// Parquet tables. This needs the `parquet` feature.
    Parquet,
    /// A Radeon GPU Profiler file for each dispatch.
    Rgp,
}

/// The index of an export. It is written last, so an export without one is incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Manifest {
    /// The version of this format. Keys may be added without raising it.
    pub schema_version: u32,
    /// Always `sqtt`.
    pub(crate) writer: String,
    /// What was written last.
    pub format: Format,
    /// The dispatches that were written in that format, by process, agent and id.
    pub dispatches: Vec<ExportedDispatch>,
    /// What is wrong with files that belong to none of them.
    #[serde(deserialize_with = "restore")]
    pub diagnostics: Vec<Diagnostic>,
    /// What the folder holds of the same capture in other formats.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_formats: Vec<ExportedFormat>,
    /// The CRC-32 of this file up to this number, which tells whether it was edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) checksum: Option<u32>,
}

/// The part of an export that is in one format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExportedFormat {
    /// The format.
    pub format: Format,
    /// The dispatches that were written in it, by process, agent and id.
    pub dispatches: Vec<ExportedDispatch>,
    /// What is wrong with files that belong to none of them.
    #[serde(deserialize_with = "restore")]
    pub diagnostics: Vec<Diagnostic>,
}

/// One dispatch of an export.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ExportedDispatch {
    /// The dispatch's directory, relative to the manifest. This is `.` in formats that give it
    /// none.
    pub directory: String,
    /// The name of its process: usually the process id.
    pub process: String,
    /// The handle of its GPU within that process.
    pub agent: u64,
    /// The dispatch's number within that process.
    pub dispatch: u64,
    /// The `label` of its rows, in Parquet tables that have that column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The GPU, such as `gfx942`, or only the family, such as `gfx9`, if nothing tells more.
    pub gpu: String,
    /// The symbols of the kernels that launched waves, as far as their code is known.
    pub kernels: Vec<String>,
    /// What wrote the text of its instructions: a disassembler with its version, or `listing` for
    /// text from a `code.json`. Empty if there is no code.
    pub disassemblers: Vec<String>,
    /// Waves that were launched on the traced shader engines.
    pub waves_launched: u64,
    /// The launched waves that were traced in detail.
    pub waves: u64,
    /// The instructions that the traced waves executed.
    pub instructions: u64,
    /// The executed instructions that were matched to code.
    pub stitched: u64,
    /// The PC samples that were written. Without a trace, the samples of the kernel's later
    /// launches too.
    pub samples: u64,
    /// The files that it was made from, relative to the capture.
    pub inputs: Vec<String>,
    /// A checksum of its traces, by which a later export knows the capture again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_checksum: Option<u32>,
    /// By id, a checksum of each code object that its waves ran. These tell the capture again where
    /// a later export has none of the same dispatches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub code_checksums: Vec<(u64, u32)>,
    /// The files that were written for it, relative to the manifest. Dispatches share Parquet files.
    pub files: Vec<String>,
    /// The CRC-32 of each of `files`, in the same order. Release 0.1.0 wrote none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checksums: Vec<u32>,
    /// The copies of source files among `files`. `snapshots.json` says where each is from.
    pub sources: Vec<String>,
    /// Everything that was lost, repaired or assumed.
    #[serde(deserialize_with = "restore")]
    pub diagnostics: Vec<Diagnostic>,
}

impl Manifest {
    pub(crate) fn new(latest: ExportedFormat, other_formats: Vec<ExportedFormat>) -> Self {
        let ExportedFormat { format, dispatches, diagnostics } = latest;
        Self {
            schema_version: SCHEMA_VERSION,
            writer: WRITER.into(),
            format,
            dispatches,
            diagnostics,
            other_formats,
            checksum: None,
        }
    }

    /// The export's part in each format, the latest first.
    pub(crate) fn into_formats(self) -> Vec<ExportedFormat> {
        let Self { format, dispatches, diagnostics, mut other_formats, .. } = self;
        other_formats.insert(0, ExportedFormat { format, dispatches, diagnostics });
        other_formats
    }

    /// The export's own diagnostics, and then each dispatch's.
    pub fn all_diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().chain(self.dispatches.iter().flat_map(|d| &d.diagnostics))
    }

    /// Whether any diagnostic reports lost or unmatched data.
    pub fn has_losses(&self) -> bool {
        self.all_diagnostics().any(|diagnostic| diagnostic.severity == Severity::Loss)
    }
}

impl ExportedDispatch {
    pub(crate) fn identity(&self) -> (&str, u64, u64) {
        (&self.process, self.agent, self.dispatch)
    }
}

/// How many files `dispatches` have together.
pub(crate) fn count_files(dispatches: &[ExportedDispatch]) -> usize {
    HashSet::<&String>::from_iter(dispatches.iter().flat_map(|dispatch| &dispatch.files)).len()
}

/// What a directory's `filenames.json` keeps of the manifest, so that the directory can be passed
/// on alone. Release 0.1.0 wrote none.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Provenance {
    pub agent: u64,
    pub dispatch: u64,
    /// The traced shader engines, with or without waves.
    pub engines: Vec<u32>,
    #[serde(deserialize_with = "restore")]
    pub losses: Vec<Diagnostic>,
}

/// The losses among `diagnostics`, with the warnings that also mean that waves or their time are
/// missing.
pub(crate) fn losses(diagnostics: &[Diagnostic]) -> impl Iterator<Item = Diagnostic> {
    const WARNINGS: [Code; 3] = [Code::ContextSave, Code::EmptyTrace, Code::EnginesMissing];
    let is_loss = |found: &&Diagnostic| {
        found.severity == Severity::Loss || WARNINGS.iter().any(|&code| found.is(code))
    };
    diagnostics.iter().filter(is_loss).cloned()
}

/// A loss stays a loss, even under a code that only a later release knows.
fn restore<'de, D: Deserializer<'de>>(stored: D) -> Result<Vec<Diagnostic>, D::Error> {
    let unknown = |found: &StoredDiagnostic| {
        let message = format!("the manifest records a loss that is unknown here: {}", found.code);
        found.is_loss().then(|| Diagnostic::new(Code::ExportIncomplete, message))
    };
    let stored = Vec::<StoredDiagnostic>::deserialize(stored)?;
    Ok(stored.iter().filter_map(|found| found.restore().or_else(|| unknown(found))).collect())
}
