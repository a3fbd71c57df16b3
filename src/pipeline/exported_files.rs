//! Finding the `ui_output_*` directories among folders and archives, and reading their files.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::selection::Identity;
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::input::{self, Blob, MANIFEST, OwnManifest};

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
    /// The folders between it and the path that the user gave, or else `recorded_process`.
    pub process: String,
    pub agent: u64,
    pub dispatch: u64,
    /// The process that a manifest of ours names for it.
    pub recorded_process: Option<String>,
    /// What that says it lost, apart from what reading it finds again.
    pub losses: Vec<Diagnostic>,
}

/// The exports among and below some paths.
#[derive(Debug, Default)]
pub(super) struct Exports {
    /// By process, agent and dispatch.
    pub folders: Vec<ExportFolder>,
    /// What their manifests say was lost outside those directories. A path that names a single
    /// directory is not concerned with that.
    pub losses: Vec<Diagnostic>,
}

pub(super) fn find(paths: &[impl AsRef<Path>]) -> Exports {
    let mut folders = Vec::new();
    // By the folder that a manifest would be in.
    let mut manifests: BTreeMap<PathBuf, Option<Recorded>> = BTreeMap::new();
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
            let below_root = folder.strip_prefix(root).unwrap_or(&folder).to_owned();
            // With several paths, each one's own name tells its directories apart.
            let of_root = root.file_name().filter(|_| paths.len() > 1).unwrap_or_default();
            let within = Path::new(of_root).join(&below_root);
            let process = within.parent().unwrap_or(&within).display().to_string();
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
            let mut found = ExportFolder {
                path,
                archive,
                name,
                process,
                agent,
                dispatch,
                recorded_process: None,
                losses: Vec::new(),
            };
            found.consult(&mut manifests, below_root.iter().count());
            folders.push(found);
        }
    }
    folders.sort_by(|a, b| a.path.cmp(&b.path));
    folders.dedup_by(|a, b| a.path == b.path);
    folders.sort_by_key(|folder| (folder.process.clone(), folder.agent, folder.dispatch));
    let taken_in = manifests.into_values().flatten().filter(|recorded| recorded.is_taken_in);
    Exports { folders, losses: taken_in.flat_map(|recorded| recorded.other_losses).collect() }
}

/// What is kept of a manifest of ours.
struct Recorded {
    /// Each one's process and losses.
    directories: HashMap<String, (String, Vec<Diagnostic>)>,
    other_losses: Vec<Diagnostic>,
    /// Whether it lies within a path that the user gave.
    is_taken_in: bool,
}

impl Recorded {
    fn new(manifest: OwnManifest) -> Self {
        /// Reading a directory finds these again.
        const SHOWN: [&str; 2] = ["no-code", "unfinished-waves"];
        let other_losses = manifest.losses().collect();
        let directories = manifest.dispatches.into_iter().map(|dispatch| {
            let losses = dispatch.losses().filter(|found| !SHOWN.contains(&found.code)).collect();
            (dispatch.directory, (dispatch.process, losses))
        });
        Self { directories: directories.collect(), other_losses, is_taken_in: false }
    }
}

impl ExportFolder {
    /// Takes over what a manifest says of it. It lies `depth` folders below the user's path.
    fn consult(&mut self, manifests: &mut BTreeMap<PathBuf, Option<Recorded>>, depth: usize) {
        // Our directories lie beside their manifest, or in a folder of their process there.
        for (height, out) in self.path.ancestors().enumerate().skip(1).take(2) {
            let read = || OwnManifest::read(&self.file_at(out.join(MANIFEST))?).map(Recorded::new);
            let directory = self.path.strip_prefix(out).ok().and_then(Path::to_str);
            if let Some(recorded) = manifests.entry(out.to_owned()).or_insert_with(read)
                && let Some((process, losses)) = directory.and_then(|d| recorded.directories.get(d))
            {
                if self.process.is_empty() {
                    self.process.clone_from(process);
                }
                (self.recorded_process, self.losses) = (Some(process.clone()), losses.clone());
                recorded.is_taken_in |= height <= depth;
                return;
            }
        }
    }

    pub fn identity(&self) -> Identity<'_> {
        (&self.process, self.agent, self.dispatch)
    }

    /// The file at `path`, which may lie outside the directory.
    fn file_at(&self, path: PathBuf) -> Option<Blob> {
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

    pub fn warning(&self, why: &str) -> Diagnostic {
        Diagnostic::new(Code::IgnoredFile, why).in_file(&self.blob(INDEX).name)
    }

    pub fn unreadable(&self, error: &Error) -> Diagnostic {
        Diagnostic::new(Code::UnreadableFile, error.reason()).in_file(&self.blob(INDEX).name)
    }
}
