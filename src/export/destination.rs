//! The output folder: what may be replaced in it, and how a directory appears whole.

use std::collections::HashSet;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::folder::Folder;
use super::manifest::{Manifest, WRITER};
use crate::error::{Error, Result};
use crate::input::Blob;
use crate::pipeline::Dispatch;

const MANIFEST: &str = "manifest.json";
/// Holds what is being written. It is hidden, so that no reader takes it for output.
const STAGING: &str = ".sqtt-partial";

/// The part of a manifest or a `filenames.json` that tells who wrote it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Signed {
    writer: String,
    dispatches: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    directory: String,
}

fn read_if_ours(path: &Path) -> Option<Signed> {
    let signed: Signed = serde_json::from_slice(&Blob::given(path).open().ok()?).ok()?;
    (signed.writer == WRITER).then_some(signed)
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn remove(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    match if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::writing(path)(cause)),
        _ => Ok(()),
    }
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(Error::writing(to))
}

pub(super) struct Destination {
    out: PathBuf,
    gzip: bool,
    /// The directories that the manifest of an earlier export lists.
    earlier: HashSet<String>,
    started: bool,
}

impl Destination {
    /// Changes nothing yet, so that an export of nothing leaves an earlier one whole.
    pub fn new(out: &Path, gzip: bool) -> Result<Self> {
        let path = out.join(MANIFEST);
        let earlier = match read_if_ours(&path) {
            Some(manifest) => manifest.dispatches.into_iter().map(|d| d.directory).collect(),
            None if exists(&path) => return Err(Error::ForeignOutput { path }),
            None => HashSet::new(),
        };
        Ok(Self { out: out.to_owned(), gzip, earlier, started: false })
    }

    /// Makes room to write a dispatch's files out of sight.
    pub fn stage(&mut self, dispatch: Dispatch<'_>) -> Result<Staged> {
        let name = dispatch.input.directory_name();
        let prefix = dispatch.process_folder().map(|name| format!("{name}/")).unwrap_or_default();
        let parent = self.out.join(&prefix);
        let (directory, stats_name) = (parent.join(&name), format!("stats_{name}.csv"));
        let old_stats = [parent.join(&stats_name), parent.join(format!("{stats_name}.gz"))];

        let signed = |index: &str| read_if_ours(&directory.join(index)).is_some();
        if exists(&directory) {
            if !signed("filenames.json") && !signed("filenames.json.gz") {
                return Err(Error::ForeignOutput { path: directory });
            }
        } else if let Some(path) = old_stats.iter().find(|path| exists(path))
            && !self.earlier.contains(&format!("{prefix}{name}"))
        {
            return Err(Error::ForeignOutput { path: path.clone() });
        }

        let staging = self.out.join(STAGING);
        if !std::mem::replace(&mut self.started, true) {
            remove(&staging)?;
        }
        let inside = staging.join(&name);
        fs::create_dir_all(&inside).map_err(Error::writing(&self.out))?;
        Ok(Staged {
            inside: Folder::new(inside, format!("{prefix}{name}/"), self.gzip),
            beside: Folder::new(staging, prefix, self.gzip),
            stats_name,
            directory,
            old_stats,
            manifest: self.out.join(MANIFEST),
        })
    }

    pub fn finish(self, manifest: &Manifest) -> Result<()> {
        let staging = Folder::new(self.out.join(STAGING), String::new(), false);
        staging.write(MANIFEST, |file| {
            serde_json::to_writer_pretty(&mut *file, manifest)?;
            file.write_all(b"\n")
        })?;
        rename(&staging.path().join(MANIFEST), &self.out.join(MANIFEST))
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if self.started {
            // What cannot be removed now is hidden, and the next export removes it.
            _ = remove(&self.out.join(STAGING));
        }
    }
}

/// One dispatch's files, not yet in their place.
pub(super) struct Staged {
    /// Its directory.
    pub inside: Folder,
    /// The folder that holds its directory.
    pub beside: Folder,
    /// The name of its statistics, which go beside the directory.
    pub stats_name: String,
    directory: PathBuf,
    old_stats: [PathBuf; 2],
    manifest: PathBuf,
}

impl Staged {
    /// Moves the files into place, and returns the directory and the files as the manifest names
    /// them. The order of the steps leaves no mix of old and new, wherever it is cut short.
    pub fn publish(self) -> Result<(String, Vec<String>)> {
        let parent = self.directory.parent().unwrap_or(&self.directory);
        fs::create_dir_all(parent).map_err(Error::writing(parent))?;
        self.old_stats.iter().try_for_each(|path| remove(path))?;
        remove(&self.manifest)?;
        let replaced = self.beside.path().join("replaced");
        if exists(&self.directory) {
            rename(&self.directory, &replaced)?;
        }
        rename(self.inside.path(), &self.directory)?;
        let stats = self.beside.stored_name(&self.stats_name);
        rename(&self.beside.path().join(&stats), &parent.join(&stats))?;
        remove(&replaced)?;

        let directory = self.inside.label().trim_end_matches('/').to_owned();
        let mut files = self.beside.into_files();
        files.append(&mut self.inside.into_files());
        Ok((directory, files))
    }
}
