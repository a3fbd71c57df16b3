//! Finding the `ui_output_*` directories among folders and archives, and reading their files.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::totals;
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::input::{self, Blob, MANIFEST, NO_DISPATCH, OwnManifest};
use crate::lean::{Collect, Order};
use crate::manifest::{ASIDE, ExportedFormat, Format, Provenance, UNFINISHED};
use crate::pipeline::selection::Identity;

pub(crate) const INDEX: &str = "filenames.json";

/// An archive's members, by their paths below it.
type Members = BTreeMap<PathBuf, Blob>;

/// A directory that holds the export of one dispatch. Nothing of it has been read.
#[derive(Debug)]
pub(crate) struct ExportFolder {
    /// An archive counts as a folder.
    pub path: PathBuf,
    archive: Option<Arc<Members>>,
    /// Its `code.json` or statistics CSV, if that file is all there is of the directory.
    pub lone_listing: Option<Blob>,
    /// Its last component, for messages.
    pub name: String,
    /// The folders between it and the path that the user gave, or else `recorded_process`.
    pub process: String,
    pub agent: u64,
    pub dispatch: u64,
    /// The process that a manifest of ours names for it.
    pub recorded_process: Option<String>,
    /// The traced waves that the manifest counts for it, or 0.
    pub recorded_waves: u64,
    /// What the manifest says it lost, apart from what reading it finds again.
    pub losses: Vec<Diagnostic>,
}

/// The exports among and below some paths.
#[derive(Debug, Default)]
pub(crate) struct Exports {
    /// By process, agent and dispatch.
    pub folders: Vec<ExportFolder>,
    /// What their manifests say was lost outside those directories. A path that names a single
    /// directory is not concerned with that.
    pub losses: Vec<Diagnostic>,
}

pub(crate) fn find(paths: &[impl AsRef<Path>]) -> Exports {
    let mut folders: Vec<ExportFolder> = Vec::new();
    // By the folder that a manifest would be in.
    let mut manifests: BTreeMap<PathBuf, Option<Recorded>> = BTreeMap::new();
    for root in paths.iter().map(AsRef::as_ref) {
        let members = input::members_of(root).map(|members| {
            let below = members.into_iter().map(|(path, blob)| (root.join(path), blob));
            Arc::new(below.into_map())
        });
        let files: Box<dyn Iterator<Item = PathBuf>> = match &members {
            Some(members) => Box::new(members.keys().cloned()),
            None => {
                let is_set_aside = |entry: &walkdir::DirEntry| {
                    entry.depth() > 0
                        && entry.file_name().as_encoded_bytes().starts_with(ASIDE.as_bytes())
                };
                let entries = WalkDir::new(root).follow_links(true).into_iter();
                let entries = entries.filter_entry(move |entry| !is_set_aside(entry)).flatten();
                Box::new(entries.map(|entry| entry.into_path()))
            }
        };
        let resolve = |folder: PathBuf| match members {
            Some(_) => folder,
            None => Path::new(".").join(&folder).canonicalize().unwrap_or(folder),
        };
        let mut unlisted = Vec::new();
        for file in files {
            let Some(folder) = file.parent().map(Path::to_owned) else { continue };
            let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            if name == MANIFEST {
                let read = || Recorded::read(file_at(members.as_deref(), file.clone()));
                if let Some(recorded) = manifests.entry(resolve(folder)).or_insert_with(read) {
                    recorded.is_taken_in = true;
                }
                continue;
            }
            let (folder, lone_listing) = if name.strip_suffix(".gz").unwrap_or(name) == INDEX {
                (folder, None)
            } else if let Some(folder) = totals::directory_of(&file, file == root)
                && !is_unfinished(members.as_deref(), &folder)
                && let Some(blob) = file_at(members.as_deref(), file).filter(totals::holds_totals)
            {
                (folder, Some(blob))
            } else {
                continue;
            };
            let below_root = folder.strip_prefix(root).unwrap_or(Path::new("")).to_owned();
            // With several paths, each one's own name tells its directories apart.
            let of_root = root.file_name().filter(|_| paths.len() > 1).unwrap_or_default();
            let within = Path::new(of_root).join(&below_root);
            let process = within.parent().unwrap_or(&within).display().to_string();
            let path = resolve(folder);
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let number_after = |word| {
                let mut words = name.split('_').skip_while(|&other| other != word);
                let number =
                    words.nth(1).and_then(|word| word.split(|c: char| !c.is_ascii_digit()).next());
                number.and_then(|number| number.parse().ok()).unwrap_or(0)
            };
            // rocprofv2 numbers no directory, but names each after its kernel.
            let described = name.strip_suffix("_ui").and_then(|kernel| {
                let text = path.with_file_name(format!("{kernel}_kernel.txt"));
                input::described_dispatch(&file_at(members.as_deref(), text)?)
            });
            let (agent, dispatch) =
                described.unwrap_or((number_after("agent"), number_after("dispatch")));
            let process = name.strip_suffix("_ui").map_or(process, String::from);
            let archive = members.clone();
            let mut found = ExportFolder {
                path,
                archive,
                lone_listing,
                name,
                process,
                agent,
                dispatch,
                recorded_process: None,
                recorded_waves: 0,
                losses: Vec::new(),
            };
            if found.lone_listing.is_none() && !found.consult(&mut manifests) {
                unlisted.push((folders.len(), below_root.as_os_str().is_empty()));
            }
            folders.push(found);
        }
        let is_only = unlisted.len() == 1;
        for (position, is_named) in unlisted {
            let folder = &mut folders[position];
            folder.consult_own_index(is_named || is_only && !folder.lies_in_an_export());
        }
    }
    folders
        .order_by_cached_key(|f| (f.path.clone(), f.lone_listing.as_ref().map(|b| b.name.clone())));
    folders.dedup_by(|a, b| a.path == b.path);
    folders.order_by_key(|folder| (folder.process.clone(), folder.agent, folder.dispatch));
    let taken_in = manifests.into_values().flatten().filter(|recorded| recorded.is_taken_in);
    Exports { folders, losses: taken_in.flat_map(Recorded::other_losses).collect() }
}

/// Whether `directory` is of an export that was cut while its files moved. Its totals then lack
/// their waves only because the index has not come yet.
fn is_unfinished(archive: Option<&Members>, directory: &Path) -> bool {
    let mut folders = directory.ancestors().skip(1).take(2);
    folders.any(|out| file_at(archive, out.join(UNFINISHED)).is_some())
}

fn file_at(archive: Option<&Members>, path: PathBuf) -> Option<Blob> {
    match archive {
        Some(members) => members.get(&path).cloned(),
        None => path.exists().then(|| Blob::given(&path)),
    }
}

/// What a manifest of ours says of the viewer's directories.
struct Recorded {
    viewer: ExportedFormat,
    /// Each directory's position among the dispatches, and whether it was found.
    directories: HashMap<String, (usize, bool)>,
    /// Whether it lies within a path that the user gave.
    is_taken_in: bool,
}

impl Recorded {
    fn read(manifest: Option<Blob>) -> Option<Self> {
        let viewer = OwnManifest::read(&manifest?)?.into_format(Format::Viewer)?;
        let listed = viewer.dispatches.iter().enumerate();
        let directories = listed.map(|(at, d)| (d.directory.clone(), (at, false))).collect();
        Some(Self { viewer, directories, is_taken_in: false })
    }

    /// What was lost outside the directories that were found.
    fn other_losses(self) -> Vec<Diagnostic> {
        let missing = self.viewer.dispatches.iter().filter(|d| !self.directories[&d.directory].1);
        self.viewer.losses().chain(missing.map(|d| d.missing(&d.directory))).collect()
    }
}

impl ExportFolder {
    /// Takes over what a manifest says of it, and returns whether one does.
    fn consult(&mut self, manifests: &mut BTreeMap<PathBuf, Option<Recorded>>) -> bool {
        // Our directories lie beside their manifest, or in a folder of their process there.
        for out in self.path.ancestors().skip(1).take(2) {
            let read = || Recorded::read(self.file_at(out.join(MANIFEST)));
            let directory = self.path.strip_prefix(out).ok().and_then(Path::to_str);
            if let Some(recorded) = manifests.entry(out.to_owned()).or_insert_with(read)
                && let Some(listed) = directory.and_then(|d| recorded.directories.get_mut(d))
            {
                listed.1 = true;
                let dispatch = &recorded.viewer.dispatches[listed.0];
                if self.process.is_empty() {
                    self.process.clone_from(&dispatch.process);
                }
                self.recorded_process = Some(dispatch.process.clone());
                self.recorded_waves = dispatch.waves;
                self.remember(dispatch.losses());
                return true;
            }
        }
        false
    }

    /// For a directory that no manifest lists. Only one that `is_alone` can speak for itself, since
    /// a whole export may also have lost other dispatches.
    fn consult_own_index(&mut self, is_alone: bool) {
        let Some(index) = self.blob(INDEX).own_index() else { return };
        let is_known = is_alone && index.provenance.is_some();
        if let Some(Provenance { agent, dispatch, losses, .. }) = index.provenance {
            if self.dispatch == NO_DISPATCH {
                (self.agent, self.dispatch) = (agent, dispatch);
            }
            self.remember(losses.into_iter());
        }
        if !is_known {
            let message = format!(
                "sqtt wrote this directory, but no readable {MANIFEST} lists it, so what its \
                 export lost is unknown; copy the whole export, or export again"
            );
            self.losses.push(Diagnostic::new(Code::ExportIncomplete, message).in_file(&self.name));
        }
    }

    fn remember(&mut self, losses: impl Iterator<Item = Diagnostic>) {
        /// Reading a directory finds these again.
        const SHOWN: [Code; 2] = [Code::NoCode, Code::UnfinishedWaves];
        self.losses = losses.filter(|loss| !SHOWN.iter().any(|&code| loss.is(code))).collect();
    }

    /// Whether other files of an export lie beside it.
    fn lies_in_an_export(&self) -> bool {
        let statistics = format!("stats_{}.csv", self.name);
        let names = [MANIFEST, UNFINISHED, &statistics, &format!("{statistics}.gz")];
        names.iter().any(|name| self.file_at(self.path.with_file_name(name)).is_some())
    }

    pub fn identity(&self) -> Identity<'_> {
        (&self.process, self.agent, self.dispatch)
    }

    /// The file at `path`, which may lie outside the directory.
    fn file_at(&self, path: PathBuf) -> Option<Blob> {
        file_at(self.archive.as_deref(), path)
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
        self.blob(name).json()
    }

    /// Reads a file without which the rest is still of use.
    pub fn read_or_report<T: DeserializeOwned>(
        &self,
        name: &str,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<T> {
        self.parse_or_report(name, |text| serde_json::from_slice(text), diagnostics)
    }

    /// The same, with a parser of its own.
    pub fn parse_or_report<T>(
        &self,
        name: &str,
        parse: fn(&[u8]) -> serde_json::Result<T>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<T> {
        let blob = self.blob(name);
        let report = |error: Error| Diagnostic::new(Code::UnreadableFile, error.reason());
        blob.parse(parse).map_err(|error| diagnostics.push(report(error).in_file(&blob.name))).ok()
    }

    pub fn warning(&self, why: &str) -> Diagnostic {
        Diagnostic::new(Code::IgnoredFile, why).in_file(&self.blob(INDEX).name)
    }

    pub fn unreadable(&self, error: &Error) -> Diagnostic {
        let file = self.lone_listing.clone().unwrap_or_else(|| self.blob(INDEX));
        Diagnostic::new(Code::UnreadableFile, error.reason()).in_file(&file.name)
    }
}
