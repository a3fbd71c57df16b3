//! The manifest of our own export, when that is read again. It remembers what the other files no
//! longer show.

use serde::Deserialize;

use super::Blob;
use crate::diagnostic::{Diagnostic, Severity, StoredDiagnostic};

/// The name of its file.
pub const MANIFEST: &str = "manifest.json";
/// The value of the `writer` key, by which our own output is told from rocprofv3's.
pub const WRITER: &str = "sqtt";

/// What every release's manifest has.
#[derive(Debug, Deserialize)]
pub struct OwnManifest {
    writer: String,
    /// The dispatches that were written.
    pub dispatches: Vec<OwnDispatch>,
    diagnostics: Vec<StoredDiagnostic>,
}

/// One dispatch of it.
#[derive(Debug, Deserialize)]
pub struct OwnDispatch {
    /// Relative to the manifest.
    pub directory: String,
    /// The name of its process.
    pub process: String,
    /// What it was made from, relative to the capture.
    pub inputs: Vec<String>,
    /// What was written, relative to the manifest.
    pub files: Vec<String>,
    diagnostics: Vec<StoredDiagnostic>,
}

impl OwnManifest {
    /// `None` if the file is some other program's.
    pub fn read(blob: &Blob) -> Option<Self> {
        let manifest: Self = serde_json::from_slice(&blob.open().ok()?.text()).ok()?;
        (manifest.writer == WRITER).then_some(manifest)
    }

    /// The losses of files and dispatches that are not in the export.
    pub fn losses(&self) -> impl Iterator<Item = Diagnostic> {
        losses(&self.diagnostics)
    }
}

impl OwnDispatch {
    /// Its own losses.
    pub fn losses(&self) -> impl Iterator<Item = Diagnostic> {
        losses(&self.diagnostics)
    }
}

/// With the two warnings that also mean that waves or their time are missing.
fn losses(stored: &[StoredDiagnostic]) -> impl Iterator<Item = Diagnostic> {
    stored.iter().filter_map(StoredDiagnostic::restore).filter(|found| {
        found.severity == Severity::Loss || ["context-save", "empty-trace"].contains(&found.code)
    })
}
