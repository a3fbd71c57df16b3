//! What the manifest of our own export remembers, and its other files no longer show.

use std::collections::HashMap;

use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Severity, StoredDiagnostic};
use crate::input::Blob;

/// Reading a directory finds these again.
const SHOWN: [&str; 2] = ["no-code", "unfinished-waves"];

/// The losses of one export.
#[derive(Debug, Default)]
pub(super) struct RecordedLosses {
    /// By the directory's path below the manifest.
    pub of_directories: HashMap<String, Vec<Diagnostic>>,
    /// Those of files and dispatches that have no directory.
    pub others: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Manifest {
    dispatches: Vec<Listed>,
    diagnostics: Vec<StoredDiagnostic>,
}

#[derive(Deserialize)]
struct Listed {
    directory: String,
    diagnostics: Vec<StoredDiagnostic>,
}

impl RecordedLosses {
    /// `None` if the file is some other program's.
    pub fn read(manifest: &Blob) -> Option<Self> {
        let Manifest { dispatches, diagnostics } =
            serde_json::from_slice(&manifest.open().ok()?.text()).ok()?;
        let of_directories = dispatches.into_iter().map(|d| (d.directory, losses(d.diagnostics)));
        Some(Self { of_directories: of_directories.collect(), others: losses(diagnostics) })
    }
}

fn losses(stored: Vec<StoredDiagnostic>) -> Vec<Diagnostic> {
    let matters = |found: &Diagnostic| {
        found.severity == Severity::Loss || ["context-save", "empty-trace"].contains(&found.code)
    };
    let restored = stored.iter().filter_map(StoredDiagnostic::restore);
    restored.filter(|found| matters(found) && !SHOWN.contains(&found.code)).collect()
}
