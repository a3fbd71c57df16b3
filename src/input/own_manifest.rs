//! The manifest of our own export, when that is read again. It remembers what the other files no
//! longer show.

use serde::Deserialize;

use super::Blob;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::manifest::{ExportedDispatch, ExportedFormat, Format};
pub use crate::manifest::{MANIFEST, Manifest as OwnManifest, WRITER};

impl OwnManifest {
    /// `None` if the file is damaged, or some other program's.
    pub(crate) fn read(blob: &Blob) -> Option<Self> {
        let manifest: Self = serde_json::from_slice(&blob.open().ok()?.text()).ok()?;
        (manifest.writer == WRITER).then_some(manifest)
    }

    pub(crate) fn into_format(self, format: Format) -> Option<ExportedFormat> {
        self.into_formats().into_iter().find(|part| part.format == format)
    }
}

impl Blob {
    /// Whether this `filenames.json` says that sqtt wrote it.
    pub(crate) fn is_own_index(&self) -> bool {
        #[derive(Deserialize)]
        struct Signed {
            writer: String,
        }
        let signed = self.open().ok().and_then(|bytes| serde_json::from_slice(&bytes.text()).ok());
        signed.is_some_and(|signed: Signed| signed.writer == WRITER)
    }
}

impl ExportedFormat {
    /// The losses of files and dispatches that are not in the export.
    pub(crate) fn losses(&self) -> impl Iterator<Item = Diagnostic> {
        losses(&self.diagnostics)
    }
}

impl ExportedDispatch {
    /// The dispatch's own losses.
    pub(crate) fn losses(&self) -> impl Iterator<Item = Diagnostic> {
        losses(&self.diagnostics)
    }

    /// Says that it is left out. The file is a trace's, so that a selection can tell whose loss it
    /// is.
    pub(crate) fn left_out(&self, message: String) -> Diagnostic {
        let file = self.inputs.iter().find(|name| super::dispatch_of(name).is_some()).cloned();
        let mut diagnostic = Diagnostic::new(Code::ExportIncomplete, message);
        diagnostic.file = file;
        diagnostic
    }

    /// Says that its directory or file `name` is gone.
    pub(crate) fn missing(&self, name: &str) -> Diagnostic {
        self.left_out(format!(
            "{MANIFEST} lists {name}, which is missing; copy the whole export, or export again"
        ))
    }
}

/// With the two warnings that also mean that waves or their time are missing.
fn losses(stored: &[Diagnostic]) -> impl Iterator<Item = Diagnostic> {
    let is_loss = |found: &&Diagnostic| {
        found.severity == Severity::Loss
            || found.is(Code::ContextSave)
            || found.is(Code::EmptyTrace)
    };
    stored.iter().filter(is_loss).cloned()
}
