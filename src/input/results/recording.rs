//! What `sqtt record` adds to rocprofv3's results, under the key `sqtt` of each process.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Results;
use crate::diagnostic::{Code, Diagnostic, counted};

/// The version of a recording's files. It rises only if older readers would misread them.
const RECORDING_VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Recording {
    complete: Option<bool>,
    finalized: Option<bool>,
    trace: Option<Trace>,
    sampling: Option<IgnoredAny>,
    full_buffers: Vec<FullBuffer>,
    missing_traces: Vec<u64>,
    lost_samples: u64,
    sources: Vec<KeptSource>,
}

/// A source file, as it was when a kernel that names it was recorded.
#[derive(Clone, Debug, Deserialize)]
pub struct KeptSource {
    /// As the compiler recorded it.
    pub path: String,
    pub code_objects: Vec<u64>,
    /// It was written after its code was loaded.
    pub is_newer: bool,
    text: Text,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Text {
    Utf8(String),
    Bytes(Vec<u8>),
}

impl KeptSource {
    pub fn text(&self) -> &[u8] {
        match &self.text {
            Text::Utf8(text) => text.as_bytes(),
            Text::Bytes(bytes) => bytes,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Trace {
    sq_counters: Vec<SqCounter>,
}

#[derive(Deserialize)]
struct SqCounter {
    name: String,
    simd_mask: Option<u8>,
}

impl SqCounter {
    /// As rocprofv3 names it. One counter is often asked for once for each SIMD.
    fn label(&self) -> String {
        match self.simd_mask {
            None | Some(0xf) => self.name.clone(),
            Some(mask) => format!("{}:{mask:x}", self.name),
        }
    }
}

#[derive(Deserialize)]
struct FullBuffer {
    dispatch_id: u64,
    engine: u32,
    file: String,
    remedy: String,
}

/// Whether `head` begins a results file of ours.
pub fn is_recording(head: &[u8]) -> bool {
    version(head).is_some()
}

/// Every format begins with its version, so this needs none of the rest to be understood.
fn version(text: &[u8]) -> Option<u64> {
    const START: &str = r#"{"rocprofiler-sdk-tool":[{"sqtt":{"format_version":"#;
    // Somebody may have indented it.
    let head = text.iter().take(1024).filter(|byte| !byte.is_ascii_whitespace());
    let head = String::from_iter(head.map(|&byte| char::from(byte)));
    head.strip_prefix(START)?.split([',', '}']).next()?.parse().ok()
}

/// Refuses the text of a results file that a later release wrote in another format.
pub fn check_version(text: &[u8]) -> Result<(), String> {
    match version(text) {
        Some(version) if version > RECORDING_VERSION.into() => Err(format!(
            "a newer sqtt recorded it in format {version}, and this one reads up to \
             {RECORDING_VERSION}; upgrade sqtt"
        )),
        _ => Ok(()),
    }
}

impl Recording {
    pub fn add_to(&self, results: &mut Results) {
        let counters = self.trace.iter().flat_map(|trace| &trace.sq_counters);
        results.counter_names = counters.map(SqCounter::label).collect();
        results.sources.clone_from(&self.sources);
        if self.lost_samples > 0 {
            let lost = counted(self.lost_samples, "PC sample");
            let message = format!("the recording dropped {lost}; sample at a longer interval");
            results.lost_samples = Some(Diagnostic::new(Code::SamplesLost, message));
        }
        if self.complete == Some(false) {
            let message = "the recording is still running or was killed, so its last traces, \
                samples or counters may be missing; let it end, or record again";
            results.diagnostics.push(Diagnostic::new(Code::RecordingUnfinished, message));
        } else if self.finalized == Some(false) && self.sampling.is_some() {
            let message = "the program ended abruptly, which lost its last PC samples; let it \
                exit normally";
            results.lost_samples.get_or_insert(Diagnostic::new(Code::SamplesLost, message));
        }
        if let Some(first) = self.missing_traces.first() {
            let remedy = match self.finalized {
                Some(true) => "`sqtt record` says why as it ends",
                _ => "let the program wait for its kernels, and exit normally",
            };
            let message = format!(
                "the recording lacks all or part of the trace of {}, the first being {first}; \
                 {remedy}",
                counted(self.missing_traces.len() as u64, "dispatch")
            );
            results.diagnostics.push(Diagnostic::new(Code::TraceMissing, message));
        }
        for FullBuffer { dispatch_id, engine, file, remedy } in &self.full_buffers {
            let message = format!("the buffer filled up, so the trace stops early; {remedy}");
            let diagnostic = Diagnostic::new(Code::BufferFull, message).in_file(file);
            let launch = results.launches.entry(*dispatch_id).or_default();
            launch.diagnostics.push(diagnostic.on_engine(*engine));
        }
    }
}
