//! Finding the `ui_output_*` directories among folders and archives, and reading their files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::input::{self, Blob};

pub(super) const INDEX: &str = "filenames.json";

/// An archive's members, by their paths below it.
type Members = BTreeMap<PathBuf, Blob>;

/// A directory that holds the export of one dispatch. Nothing of it has been read.
#[derive(Debug)]
pub(super) struct ExportFolder {
    /// An archive counts as a folder.
    pub path: PathBuf,
    archive: Option<Arc<Members>>,
    /// Its last component, for messages.
    pub name: String,
    /// The folders between it and the path that the user gave.
    pub process: String,
    pub agent: u64,
    pub dispatch: u64,
}

/// The export directories among and below `paths`, by process, agent and dispatch.
pub(super) fn find(paths: &[impl AsRef<Path>]) -> Vec<ExportFolder> {
    let mut folders = Vec::new();
    for root in paths.iter().map(AsRef::as_ref) {
        let members = input::members_of(root).map(|members| {
            let below = members.into_iter().map(|(path, blob)| (root.join(path), blob));
            Arc::new(Members::from_iter(below))
        });
        let files: Box<dyn Iterator<Item = PathBuf>> = match &members {
            Some(members) => Box::new(members.keys().cloned()),
            None => {
                let entries = WalkDir::new(root).follow_links(true).into_iter().flatten();
                Box::new(entries.map(|entry| entry.into_path()))
            }
        };
        let is_index = |name: &str| name.strip_suffix(".gz").unwrap_or(name) == INDEX;
        let indices =
            files.filter(|file| file.file_name().and_then(|n| n.to_str()).is_some_and(is_index));
        for folder in indices.filter_map(|index| index.parent().map(Path::to_owned)) {
            let between = folder.strip_prefix(root).ok().and_then(Path::parent);
            let process = between.map(|path| path.display().to_string()).unwrap_or_default();
            let path = match members {
                Some(_) => folder,
                None => Path::new(".").join(&folder).canonicalize().unwrap_or(folder),
            };
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let number_after = |word| {
                let mut words = name.split('_').skip_while(|&other| other != word);
                words.nth(1).and_then(|number| number.parse().ok()).unwrap_or(0)
            };
            let (agent, dispatch) = (number_after("agent"), number_after("dispatch"));
            let archive = members.clone();
            folders.push(ExportFolder { path, archive, name, process, agent, dispatch });
        }
    }
    folders.sort_by(|a, b| a.path.cmp(&b.path));
    folders.dedup_by(|a, b| a.path == b.path);
    folders.sort_by_key(|folder| (folder.process.clone(), folder.agent, folder.dispatch));
    folders
}

impl ExportFolder {
    /// The file at `path`, which may lie outside the directory.
    pub fn file_at(&self, path: PathBuf) -> Option<Blob> {
        match &self.archive {
            Some(members) => members.get(&path).cloned(),
            None => path.exists().then(|| Blob::given(&path)),
        }
    }

    fn stored(&self, name: &str) -> Option<Blob> {
        let gzipped = || self.file_at(self.path.join(format!("{name}.gz")));
        self.file_at(self.path.join(name)).or_else(gzipped)
    }

    /// One of its files, plain or gzipped. A name from the index cannot lead out of the folder.
    pub fn blob(&self, name: &str) -> Blob {
        let name = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
        let mut blob = self.stored(&name).unwrap_or_else(|| Blob::given(&self.path.join(&*name)));
        blob.name = format!("{}/{name}", self.name);
        blob
    }

    pub fn has(&self, name: &str) -> bool {
        self.stored(name).is_some()
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let blob = self.blob(name);
        serde_json::from_slice(&blob.open()?.text()).map_err(|e| Error::invalid(&blob.name, e))
    }

    /// Reads a file without which the rest is still of use.
    pub fn read_or_report<T: DeserializeOwned>(
        &self,
        name: &str,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<T> {
        let report = |error: Error| Diagnostic::new(Code::UnreadableFile, error.reason());
        let result = self.read(name).map_err(|error| report(error).in_file(&self.blob(name).name));
        result.map_err(|diagnostic| diagnostics.push(diagnostic)).ok()
    }

    pub fn unreadable(&self, error: &Error) -> Diagnostic {
        Diagnostic::new(Code::UnreadableFile, error.reason()).in_file(&self.blob(INDEX).name)
    }
}
