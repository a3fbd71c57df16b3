//! What earlier exports have left in the output folder, and whether they were of the same capture.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::export::{ExportedDispatch, ExportedFormat, Manifest, checksum, waves_launched};
use crate::input::{Blob, dispatch_of};
use crate::lean::Order;
use crate::manifest::{MANIFEST, SCHEMA_VERSION, UNFINISHED, WRITER};
use crate::pipeline::{RawCapture, RawDispatch};

/// Files that we wrote, each with the checksums that it may have. Release 0.1.0 recorded none.
pub(super) type Written = BTreeMap<String, Vec<Option<u32>>>;

/// This record is also stored while files move, so that the next export can go on after a kill.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Earlier<Files = Written> {
    schema_version: u32,
    writer: String,
    /// What is whole, and of this capture.
    pub formats: Vec<ExportedFormat>,
    /// What is to go.
    pub obsolete: Files,
    #[serde(skip)]
    pub is_of_other_capture: bool,
}

impl<Files> Earlier<Files> {
    pub fn new(formats: Vec<ExportedFormat>, obsolete: Files) -> Self {
        let (schema_version, writer) = (SCHEMA_VERSION, WRITER.into());
        Self { schema_version, writer, formats, obsolete, is_of_other_capture: false }
    }
}

impl Earlier {
    /// Fails if it is of another capture, unless that is to be replaced.
    pub fn read(out: &Path, capture: &RawCapture, replace: bool) -> Result<Self> {
        let [manifest, journal] = [MANIFEST, UNFINISHED].map(|name| out.join(name));
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let mut earlier = Self::new(Vec::new(), Written::new());
        if exists(&journal) {
            let read = fs::read(&journal).map_err(Error::reading(&journal))?;
            let own = serde_json::from_slice(&read).ok().filter(|own: &Self| own.writer == WRITER);
            earlier = own.ok_or(Error::foreign_output(journal))?;
        }
        if exists(&manifest) {
            let own = Manifest::read(&Blob::given(&manifest));
            let own = own.ok_or(Error::foreign_output(manifest))?;
            // With a manifest, no file has moved yet, or all have.
            earlier = Self {
                schema_version: own.schema_version,
                ..Self::new(own.into_formats(), Written::new())
            };
        }
        if earlier.schema_version > SCHEMA_VERSION {
            let reason = "a later release wrote it; update sqtt, or choose another output folder";
            return Err(Error::invalid(MANIFEST, reason));
        }
        if !is_of(capture, &earlier.formats) {
            if !replace {
                return Err(Error::other_capture(out.to_owned()));
            }
            let dispatches = earlier.formats.drain(..).flat_map(|part| part.dispatches);
            dispatches.for_each(|dispatch| add_files(&mut earlier.obsolete, &dispatch));
            earlier.is_of_other_capture = true;
        }
        Ok(earlier)
    }

    /// Makes obsolete what `written` replaces, and returns `written` with what stays of its format.
    pub fn merge(&mut self, mut written: ExportedFormat) -> ExportedFormat {
        let same_format = self.formats.iter().position(|part| part.format == written.format);
        let Some(position) = same_format else { return written };
        let part = self.formats.remove(position);
        let new = HashSet::<_>::from_iter(written.dispatches.iter().map(|d| d.identity()));
        let (replaced, kept): (Vec<_>, Vec<_>) =
            part.dispatches.into_iter().partition(|d| new.contains(&d.identity()));
        replaced.iter().for_each(|dispatch| add_files(&mut self.obsolete, dispatch));
        if kept.is_empty() {
            return written;
        }
        // The dispatches that stay must not lose the word of what was missing beside them.
        let is_repaired = |file: &str| {
            let id = dispatch_of(file);
            written.dispatches.iter().any(|d| Some((d.agent, d.dispatch)) == id)
        };
        let mut standing = part.diagnostics;
        standing.retain(|found| {
            !written.diagnostics.contains(found) && !found.file.as_deref().is_some_and(is_repaired)
        });
        written.diagnostics.append(&mut standing);
        written.dispatches.extend(kept);
        written.dispatches.order_by(|a, b| a.identity().cmp(&b.identity()));
        written
    }
}

fn add_files(files: &mut Written, dispatch: &ExportedDispatch) {
    for (position, name) in dispatch.files.iter().enumerate() {
        files.entry(name.clone()).or_default().push(dispatch.checksums.get(position).copied());
    }
}

/// Whether the exported dispatches that `capture` has are the same there. If it has none of them,
/// their processes decide.
fn is_of(capture: &RawCapture, formats: &[ExportedFormat]) -> bool {
    let entries = formats.iter().flat_map(|part| &part.dispatches);
    let exported: HashMap<_, _> = entries.map(|entry| (entry.identity(), entry)).collect();
    let mut shared = (capture.dispatches())
        .filter_map(|d| Some((d, *exported.get(&(d.process(), d.agent(), d.id()))?)))
        .peekable();
    match shared.peek() {
        Some(_) => shared.all(|(d, entry)| is_same(d, entry)),
        None => exported.is_empty() || has_processes_of(capture, exported.into_values()),
    }
}

/// Whether `capture` shares a process and an agent with `entries`, and has the same GPU and code
/// objects for each that it shares.
fn has_processes_of<'e>(
    capture: &RawCapture,
    entries: impl Iterator<Item = &'e ExportedDispatch>,
) -> bool {
    let mut by_agent: HashMap<_, Vec<_>> = HashMap::new();
    entries
        .for_each(|entry| by_agent.entry((&*entry.process, entry.agent)).or_default().push(entry));
    let shared = capture.dispatches().filter_map(|dispatch| {
        let key = (dispatch.process(), dispatch.agent());
        let trace = by_agent.contains_key(&key).then(|| dispatch.trace().ok())??;
        let gpu = trace.gpu_name();
        let is_same_code = |&(id, sum): &(u64, u32)| {
            checksum::of_code(&trace.library, id).is_none_or(|own| own == sum)
        };
        // A family's name, such as gfx9, agrees with each of its GPUs.
        Some(by_agent.remove(&key)?.iter().all(|entry| {
            (entry.gpu.starts_with(&gpu) || gpu.starts_with(&entry.gpu))
                && entry.code_checksums.iter().all(is_same_code)
        }))
    });
    shared.reduce(|a, b| a && b).unwrap_or(false)
}

fn is_same(dispatch: RawDispatch<'_>, entry: &ExportedDispatch) -> bool {
    match entry.trace_checksum {
        Some(sum) => sum == checksum::of_dispatch(dispatch),
        None => dispatch.trace().is_ok_and(|trace| {
            (trace.inputs(), waves_launched(&trace)) == (entry.inputs.clone(), entry.waves_launched)
        }),
    }
}

/// The text of a manifest. It ends with the checksum of all before that number.
pub(super) fn sealed(manifest: &mut Manifest) -> serde_json::Result<Vec<u8>> {
    manifest.checksum = Some(0);
    let mut text = serde_json::to_vec_pretty(manifest)?;
    let (front, end) = checksum_after_front(&text);
    text.splice(front.., end.into_bytes());
    Ok(text)
}

/// Whether a manifest's text is still as we wrote it.
pub(super) fn is_sealed(text: &[u8]) -> bool {
    let (front, end) = checksum_after_front(text);
    &text[front..] == end.as_bytes()
}

/// The length of all before the last number, and what should follow.
fn checksum_after_front(text: &[u8]) -> (usize, String) {
    let front = text.iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1);
    (front, format!("{}\n}}\n", checksum::of_bytes(&text[..front])))
}
