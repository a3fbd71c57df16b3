//! What a profiler's own export tells about the traces beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::files::Found;
use super::role::Role;
use super::{Blob, DispatchInput, Inventory, unreadable};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::lean::Collect;

/// The folder `P_ui` that rocprofv2 writes beside the traces `P_seN.att`.
#[derive(Clone, Debug)]
pub struct Rocprofv2Ui {
    /// The folder's `code.json`, which has no addresses.
    pub code: Blob,
    /// The folder's wave files, which tell how the listed instructions follow each other.
    pub waves: Vec<Blob>,
}

#[derive(Deserialize)]
struct Index {
    wave_filenames: Option<BTreeMap<u32, IgnoredAny>>,
    /// Only sqtt writes this key. Its export may be of any capture, unlike the profiler's.
    writer: Option<IgnoredAny>,
}

/// Whether a file is named as a wave file of rocprofv2.
pub(super) fn is_rocprofv2_wave(file: &Found) -> bool {
    let name = file.file_name();
    let folder = file.folder().as_os_str().as_encoded_bytes();
    folder.ends_with(b"_ui") && name.starts_with("se") && name.contains("_wv")
}

/// Gives dispatches rocprofv2's code, and reports the traces that an export shows to be missing.
/// `folders` has each process's folder. The processes' names are still their files' prefixes.
pub(super) fn consult(files: &[Found], inventory: &mut Inventory, folders: &[&Path]) {
    let Inventory { processes, dispatches, diagnostics, .. } = inventory;
    let mut by_directory = BTreeMap::new();
    for dispatch in dispatches.iter_mut().filter(|dispatch| !dispatch.streams.is_empty()) {
        let (folder, prefix) = (folders[dispatch.process], &processes[dispatch.process].name);
        let is_rocprofv2s = dispatch.streams[0].blob.name.contains(&format!("{prefix}_se"));
        let name = if is_rocprofv2s { format!("{prefix}_ui") } else { dispatch.directory_name() };
        by_directory.entry(folder.join(name)).or_insert_with(Vec::new).push(dispatch);
    }
    let with_traces = by_directory.keys().filter_map(|d| Some(d.parent()?.to_owned())).into_set();
    for file in files.iter().filter(|file| file.role == Role::ExportIndex) {
        let directory = file.folder();
        if directory.parent().is_none_or(|folder| !with_traces.contains(folder)) {
            continue;
        }
        let engines = engines_with_waves(file);
        match by_directory.get_mut(directory).map(Vec::as_mut_slice) {
            Some([dispatch]) => {
                dispatch.diagnostics.extend(missing_engines(file, engines, dispatch));
                dispatch.rocprofv2_ui = rocprofv2_ui(files, directory);
            }
            None if !engines.is_empty() => diagnostics.push(unreadable(
                &file.blob,
                "the traces of this export are missing, unlike its neighbours', so its dispatch \
                 is left out; copy them too, or name the directory alone",
            )),
            _ => {}
        }
    }
}

fn engines_with_waves(index: &Found) -> BTreeSet<u32> {
    let index = index.blob.json::<Index>().ok().filter(|index| index.writer.is_none());
    index.and_then(|index| index.wave_filenames).unwrap_or_default().into_keys().into_set()
}

fn missing_engines(
    index: &Found,
    mut engines: BTreeSet<u32>,
    dispatch: &DispatchInput,
) -> Option<Diagnostic> {
    dispatch.streams.iter().for_each(|stream| _ = engines.remove(&stream.engine));
    let message = format!(
        "this export has waves on {} without a trace ({}); copy the whole capture again, or name \
         the directory alone",
        counted(engines.len() as u64, "shader engine"),
        Vec::from_iter(engines.iter().map(u32::to_string)).join(", "),
    );
    let loss = Diagnostic::new(Code::TraceMissing, message).in_file(&index.blob.name);
    (!engines.is_empty()).then_some(loss)
}

fn rocprofv2_ui(files: &[Found], directory: &Path) -> Option<Rocprofv2Ui> {
    // The files are sorted by path.
    let from_directory = &files[files.partition_point(|file| *file.path < *directory)..];
    let blobs = |role| {
        let own = from_directory.iter().take_while(|file| file.path.starts_with(directory));
        own.filter(move |file| file.role == role).map(|file| file.blob.clone())
    };
    let waves = Vec::from_iter(blobs(Role::Rocprofv2Wave));
    Some(Rocprofv2Ui { code: blobs(Role::Listing).next().filter(|_| !waves.is_empty())?, waves })
}
