//! Reports of what was lost or assumed while work went on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far a diagnostic affects the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Something was assumed or repaired. The results are whole.
    Note,
    /// The results are whole, but may not be what was wanted.
    Warning,
    /// Data was lost, or could not be matched to code.
    Loss,
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident,)*) => {
        /// Every kind of diagnostic. `docs/reference/diagnostics.md` explains each, with its remedy.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names)] // The code in `NoCode` is a kernel's.
        pub enum Code { $(#[doc = $name] $variant,)* }

        impl Code {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The code that a file stored by this name, unless a later release added the code.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|code| code.describe().0 == name)
            }

            fn describe(self) -> (&'static str, Severity) {
                match self { $(Self::$variant => ($name, Severity::$severity),)* }
            }
        }
    };
}

codes! {
    // Input
    UnreadableFile "unreadable-file" Loss,
    IgnoredFile "ignored-file" Warning,
    FileLeftOut "file-left-out" Loss,
    EnginesMissing "engines-missing" Warning,
    EngineCopied "engine-copied" Loss,
    KernelMismatch "kernel-mismatch" Warning,
    UnassignedSamples "unassigned-samples" Warning,
    BufferFull "buffer-full" Loss,
    EngineDisabled "engine-disabled" Note,
    TraceMissing "trace-missing" Loss,
    RecordingUnfinished "recording-unfinished" Loss,
    ExportIncomplete "export-incomplete" Loss,
    SamplesLost "samples-lost" Loss,
    TotalsOnly "totals-only" Loss,
    // Tokens
    InvalidHeader "invalid-header" Loss,
    EmptyTrace "empty-trace" Warning,
    StaleBuffer "stale-buffer" Loss,
    ZeroFilled "zero-filled" Loss,
    Garbage "garbage" Loss,
    CutToken "cut-token" Note,
    ImpossibleToken "impossible-token" Loss,
    UnassignedToken "unassigned-token" Loss,
    TraceRestarts "trace-restarts" Loss,
    WideWgp "wide-wgp" Loss,
    // Waves
    PacketLoss "packet-loss" Loss,
    UnfinishedWaves "unfinished-waves" Loss,
    EndsEarly "ends-early" Loss,
    ImpossibleValue "impossible-value" Loss,
    UnknownStage "unknown-stage" Warning,
    ContextSave "context-save" Warning,
    NoTracedWaves "no-traced-waves" Warning,
    MarkerSignatureMissing "marker-signature-missing" Note,
    // Code
    ListingUsed "listing-used" Note,
    LoadAddressInferred "load-address-inferred" Note,
    LoadAddressUnknown "load-address-unknown" Warning,
    GpuMismatch "gpu-mismatch" Warning,
    UnknownGpu "unknown-gpu" Warning,
    UnknownInstruction "unknown-instruction" Warning,
    BadDebugInfo "bad-debug-info" Warning,
    SourceNotCopied "source-not-copied" Note,
    SourceChanged "source-changed" Warning,
    NotExported "not-exported" Note,
    // Stitching
    NoCode "no-code" Loss,
    OutOfStep "out-of-step" Loss,
    SkippedInstructions "skipped-instructions" Loss,
    SubstitutedInstructions "substituted-instructions" Warning,
}

/// Something that was lost, repaired or assumed, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnostic {
    /// A stable name for the kind of problem, such as `packet-loss`.
    pub code: &'static str,
    /// How far the results are affected.
    pub severity: Severity,
    /// What happened and what to do about it. The wording may change.
    pub message: String,
    /// The file concerned, relative to the capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The shader engine concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<u32>,
    /// The byte offset in the file, after inflating it if it is gzipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    #[serde(skip)]
    kind: Code,
}

#[doc(hidden)]
impl Diagnostic {
    pub fn new(kind: Code, message: impl Into<String>) -> Self {
        let ((code, severity), message) = (kind.describe(), message.into());
        Self { code, severity, message, file: None, engine: None, offset: None, kind }
    }

    pub fn is(&self, code: Code) -> bool {
        self.kind == code
    }

    /// One that a file stored by the name of its code, unless a later release added that code.
    pub fn restored(code: &str, message: &str, engine: Option<u32>) -> Option<Self> {
        Some(Self { engine, ..Self::new(Code::named(code)?, message) })
    }

    pub fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    pub fn on_engine(self, engine: u32) -> Self {
        Self { engine: Some(engine), ..self }
    }

    pub fn at(self, offset: usize) -> Self {
        Self { offset: Some(offset as u64), ..self }
    }
}

/// A [`Diagnostic`] as a manifest or a baseline holds it.
#[derive(Debug, Deserialize)]
pub struct StoredDiagnostic {
    /// As [`Diagnostic::code`].
    pub code: String,
    severity: String,
    #[serde(default)]
    message: String,
    /// As [`Diagnostic::file`].
    pub file: Option<String>,
    engine: Option<u32>,
    offset: Option<u64>,
}

impl StoredDiagnostic {
    /// Whether the diagnostic's severity is [`Severity::Loss`].
    pub fn is_loss(&self) -> bool {
        self.severity == "loss"
    }

    /// As [`Diagnostic::restored`].
    pub fn restore(&self) -> Option<Diagnostic> {
        let found = Diagnostic::restored(&self.code, &self.message, self.engine)?;
        Some(Diagnostic { file: self.file.clone(), offset: self.offset, ..found })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.file.clone(),
            self.engine.map(|engine| format!("engine {engine}")),
            self.offset.map(|offset| format!("byte {offset}")),
        ];
        let place: Vec<String> = place.into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        write!(f, "{} [{}]", self.message, self.code)
    }
}

/// What to capture with next time. It is shown in words that fit every profiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// The trace did not fit.
    LargerBuffer,
    /// The traced engines ran nothing.
    OtherEngines,
    /// The traced SIMDs ran nothing.
    OtherSimds,
    /// This CU or WGP ran more.
    TargetCu(u8),
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LargerBuffer => f.write_str("a larger trace buffer"),
            Self::OtherEngines => f.write_str("other shader engines"),
            Self::OtherSimds => f.write_str("other SIMDs"),
            Self::TargetCu(cu) => write!(f, "unit {cu} as the target"),
        }
    }
}

/// `3 waves` or `1 wave`, for messages.
pub fn counted(count: u64, noun: &str) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", groups.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_is_documented_with_its_severity() {
        let page = include_str!("../../../docs/reference/diagnostics.md");
        for code in Code::ALL {
            let (name, severity) = code.describe();
            let row = format!("| `{name}` | {} |", format!("{severity:?}").to_lowercase());
            assert!(page.contains(&row), "docs/reference/diagnostics.md lacks `{row}`");
        }
    }

    #[test]
    fn counts_read_naturally() {
        assert_eq!(counted(1, "wave"), "1 wave");
        assert_eq!(counted(1_234_567, "dispatch"), "1,234,567 dispatches");
    }
}
