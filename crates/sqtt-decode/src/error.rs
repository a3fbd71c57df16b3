//! Failures after which work cannot go on. What can be worked around is a `Diagnostic`.

use std::io;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a capture could not be read or an export could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read {
        /// What was being read.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file or folder could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// What was being written.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file is not what it has to be.
    #[error("{file}: {reason}")]
    #[non_exhaustive]
    InvalidInput {
        /// The file's name within the capture.
        file: String,
        /// What is wrong with it.
        reason: String,
    },
    /// An option has a value that cannot work.
    #[error("{0}")]
    InvalidOption(String),
    /// The capture, or the selected part of it, holds no trace that can be decoded.
    #[error("{reason}")]
    #[non_exhaustive]
    NothingToDecode {
        /// What was looked for.
        reason: String,
        /// What was wrong with each file that was tried.
        diagnostics: Vec<Diagnostic>,
    },
    /// Writing would replace something that this crate did not write.
    #[error(
        "{} {reason} and is left as it is; move it, or choose another output folder",
        path.display()
    )]
    #[non_exhaustive]
    ForeignOutput {
        /// What is in the way.
        path: PathBuf,
        /// Why it counts as another program's. The wording may change.
        reason: &'static str,
    },
    /// Writing would replace a file that this crate wrote, but that has changed since.
    #[error(
        "{} was edited since sqtt wrote it and is left as it is; move or delete it, or write \
         elsewhere",
        path.display()
    )]
    #[non_exhaustive]
    EditedOutput {
        /// What is in the way.
        path: PathBuf,
    },
    /// The output folder holds the export of other traces.
    #[error(
        "{} holds the export of another capture; pass --replace to replace it, or choose another \
         output folder",
        path.display()
    )]
    #[non_exhaustive]
    OtherCapture {
        /// The folder.
        path: PathBuf,
    },
    /// The caller stopped the work.
    #[error("the work was cancelled")]
    Cancelled,
}

#[doc(hidden)]
impl Error {
    pub fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Read { path: path.to_owned(), cause }
    }

    pub fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Write { path: path.to_owned(), cause }
    }

    /// The cause alone, for a diagnostic: that names its file itself, and never by an absolute path.
    pub fn reason(&self) -> String {
        match self {
            Self::Read { cause, .. } => format!("cannot be read: {cause}"),
            // The cause of a temporary file's failure quotes its path.
            Self::Write { cause, .. } => {
                format!("cannot be unpacked ({}); point TMPDIR at a folder with room", cause.kind())
            }
            Self::InvalidInput { reason, .. } => reason.clone(),
            other => other.to_string(),
        }
    }

    pub fn nothing_to_decode(reason: String, diagnostics: Vec<Diagnostic>) -> Self {
        Self::NothingToDecode { reason, diagnostics }
    }

    pub fn foreign_output(path: PathBuf) -> Self {
        Self::ForeignOutput { path, reason: "was not written by sqtt" }
    }

    pub fn unlisted_output(path: PathBuf) -> Self {
        Self::ForeignOutput { path, reason: "is listed in no manifest of sqtt" }
    }

    pub fn edited_output(path: PathBuf) -> Self {
        Self::EditedOutput { path }
    }

    pub fn other_capture(path: PathBuf) -> Self {
        Self::OtherCapture { path }
    }

    pub fn invalid(file: &str, reason: impl ToString) -> Self {
        Self::InvalidInput { file: file.to_owned(), reason: reason.to_string() }
    }
}
