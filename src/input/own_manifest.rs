//! The manifest of our own export, when that is read again. It remembers what the other files no
//! longer show.

use serde::Deserialize;

use super::Blob;
use crate::diagnostic::{Code, Diagnostic};
use crate::manifest::{ExportedDispatch, ExportedFormat, Format, Provenance, losses};
pub use crate::manifest::{MANIFEST, Manifest as OwnManifest, WRITER};

impl OwnManifest {
    /// `None` if the file is damaged, or some other program's.
    pub(crate) fn read(blob: &Blob) -> Option<Self> {
        blob.json().ok().filter(|manifest: &Self| manifest.writer == WRITER)
    }

    pub(crate) fn into_format(self, format: Format) -> Option<ExportedFormat> {
        self.into_formats().into_iter().find(|part| part.format == format)
    }
}

/// What sqtt adds to a `filenames.json` for its own use.
#[derive(Deserialize)]
pub(crate) struct OwnIndex {
    writer: String,
    pub provenance: Option<Provenance>,
}

impl Blob {
    /// `None` unless this `filenames.json` says that sqtt wrote it.
    pub(crate) fn own_index(&self) -> Option<OwnIndex> {
        self.json().ok().filter(|index: &OwnIndex| index.writer == WRITER)
    }

    pub(crate) fn is_own_index(&self) -> bool {
        self.own_index().is_some()
    }
}

impl ExportedFormat {
    /// The losses of files and dispatches that are not in the export.
    pub(crate) fn losses(&self) -> impl Iterator<Item = Diagnostic> {
        losses(&self.diagnostics)
    }
}

impl ExportedDispatch {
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
