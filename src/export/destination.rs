//! The output folder: what may be replaced in it, and how a directory appears whole.

mod loose;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::folder::Folder;
use super::format::is_loose_file;
use super::manifest::Manifest;
use crate::error::{Error, Result};
use crate::input::{Blob, MANIFEST, WRITER};
use crate::pipeline::Dispatch;

/// Holds what is being written. It is hidden, so that no reader takes it for output.
const STAGING: &str = ".sqtt-partial";
/// Names our directories and loose files, one on each line, while there is no manifest. An export
/// that is cut short leaves it for the next.
const JOURNAL: &str = ".sqtt-directories";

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
    files: Option<HashSet<String>>,
}

fn read_if_ours(path: &Path) -> Option<Signed> {
    let signed: Signed = serde_json::from_slice(&Blob::given(path).open().ok()?.text()).ok()?;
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

/// Keeps other exports out of a folder until the result is dropped, or the process is killed.
/// There is none if the folder does not exist yet, or if its file system has no locks.
fn lock(folder: &Path) -> Result<Option<fs::File>> {
    let Some(file) = folder.is_dir().then(|| fs::File::open(folder).ok()).flatten() else {
        return Ok(None);
    };
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(Error::writing(folder)(io::Error::other(
            "another export is writing there; wait for it, or choose another output folder",
        ))),
        result => Ok(result.ok().map(|()| file)),
    }
}

/// Notes what is about to appear in `out`, and removes the manifest, which no longer holds.
fn begin_publishing(out: &Path, journal_lines: &str) -> Result<()> {
    let journal = out.join(JOURNAL);
    (fs::File::options().create(true).append(true).open(&journal))
        .and_then(|mut file| file.write_all(journal_lines.as_bytes()))
        .map_err(Error::writing(&journal))?;
    remove(&out.join(MANIFEST))
}

/// A dispatch's directory, relative to the output folder.
fn directory_of(dispatch: Dispatch<'_>) -> String {
    let folder = dispatch.process_folder().map(|name| format!("{name}/")).unwrap_or_default();
    folder + &dispatch.input.directory_name()
}

/// The statistics that lie beside a directory, plain and gzipped.
fn stats_of(directory: &Path) -> [PathBuf; 2] {
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    ["csv", "csv.gz"].map(|extension| directory.with_file_name(format!("stats_{name}.{extension}")))
}

/// Whether a directory's name from a manifest is one that an export gives, and so stays inside it.
fn is_export_directory(directory: &str) -> bool {
    let plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    let (folder, name) = directory.split_once('/').unwrap_or(("process", directory));
    plain(folder) && plain(name) && name.starts_with("ui_output_")
}

pub(super) struct Destination {
    out: PathBuf,
    gzip: bool,
    /// The loose files and the directories that earlier exports wrote, each directory with its
    /// files if a manifest lists them.
    earlier: BTreeMap<String, Option<HashSet<String>>>,
    /// The real paths of the listings that the capture's code comes from.
    listings: Vec<PathBuf>,
    started: bool,
    lock: Option<fs::File>,
}

impl Destination {
    /// Changes nothing yet, so that an export of nothing leaves an earlier one whole.
    pub fn new(out: &Path, gzip: bool) -> Result<Self> {
        let lock = lock(out)?;
        let journal = fs::read_to_string(out.join(JOURNAL)).unwrap_or_default();
        let mut earlier: BTreeMap<_, _> = journal.lines().map(|line| (line.into(), None)).collect();
        let path = out.join(MANIFEST);
        match read_if_ours(&path) {
            Some(manifest) => {
                let files = manifest.dispatches.iter().flat_map(|d| d.files.iter().flatten());
                earlier.extend(files.filter(|f| is_loose_file(f)).map(|f| (f.clone(), None)));
                earlier.extend(manifest.dispatches.into_iter().map(|d| (d.directory, d.files)));
            }
            None if exists(&path) => return Err(Error::ForeignOutput { path }),
            None => {}
        }
        earlier.retain(|name, _| is_export_directory(name) || is_loose_file(name));
        Ok(Self { out: out.to_owned(), gzip, earlier, listings: Vec::new(), started: false, lock })
    }

    /// What replacing a directory and its statistics would destroy, although we did not write it.
    fn foreign_file(&self, name: &str) -> Option<PathBuf> {
        if is_loose_file(name) {
            return self.is_foreign_loose_file(name).then(|| self.out.join(name));
        }
        let directory = self.out.join(name);
        if !exists(&directory) {
            let stats = stats_of(&directory).into_iter().find(|path| exists(path));
            return stats.filter(|_| !self.earlier.contains_key(name));
        }
        let signed = |index: &str| read_if_ours(&directory.join(index)).is_some();
        if !signed("filenames.json") && !signed("filenames.json.gz") {
            return Some(directory);
        }
        let files = self.earlier.get(name).and_then(Option::as_ref);
        // File managers leave hidden files, and `gzip` or `gunzip` makes no file someone else's.
        let is_ours = |file: &str| {
            let plain = format!("{name}/{}", file.strip_suffix(".gz").unwrap_or(file));
            match files {
                _ if file.starts_with('.') => true,
                Some(files) => files.contains(&plain) || files.contains(&(plain + ".gz")),
                // No manifest lists the directory, so the names have to tell.
                None => plain.ends_with(".json") || file.starts_with("source_"),
            }
        };
        let entries = fs::read_dir(&directory).ok()?.flatten();
        entries
            .filter(|entry| !is_ours(&entry.file_name().to_string_lossy()))
            .map(|e| e.path())
            .min()
    }

    /// Refuses to start if any selected dispatch could not be written.
    fn start(
        &mut self,
        first: Dispatch<'_>,
        names: impl Fn(Dispatch<'_>) -> Vec<String>,
    ) -> Result<()> {
        if self.lock.is_none() {
            fs::create_dir_all(&self.out).map_err(Error::writing(&self.out))?;
            self.lock = lock(&self.out)?;
        }
        let foreign = |d: Dispatch<'_>| names(d).iter().find_map(|name| self.foreign_file(name));
        if let Some(path) = first.find_among_selected(foreign) {
            return Err(Error::ForeignOutput { path });
        }
        self.check_inputs(first)?;
        let listings = first.listings_of_capture();
        self.listings = listings.filter_map(|path| path.canonicalize().ok()).collect();
        self.started = true;
        remove(&self.out.join(STAGING))
    }

    /// Takes over the directory or the loose files that `names` gives for a dispatch, and returns
    /// the lines that the journal needs before they appear.
    fn claim(
        &mut self,
        dispatch: Dispatch<'_>,
        names: impl Fn(Dispatch<'_>) -> Vec<String>,
    ) -> Result<String> {
        let (is_first, own) = (!self.started, names(dispatch));
        if is_first {
            self.start(dispatch, names)?;
        }
        let earlier = self.earlier.keys().filter(|_| is_first);
        let journal_lines = earlier.chain(&own).flat_map(|line| [line, "\n"]).collect();
        own.iter().for_each(|name| _ = self.earlier.remove(name));
        Ok(journal_lines)
    }

    /// Makes room to write a dispatch's files out of sight.
    pub fn stage(&mut self, dispatch: Dispatch<'_>) -> Result<Staged> {
        let journal_lines = self.claim(dispatch, |d| vec![directory_of(d)])?;
        let (relative, name) = (directory_of(dispatch), dispatch.input.directory_name());
        let prefix = relative.strip_suffix(&name).unwrap_or_default().to_owned();

        let staging = self.out.join(STAGING);
        let inside = staging.join(&name);
        fs::create_dir_all(&inside).map_err(Error::writing(&self.out))?;
        Ok(Staged {
            inside: Folder::new(inside, format!("{relative}/"), self.gzip),
            beside: Folder::new(staging, prefix, self.gzip),
            stats_name: format!("stats_{name}.csv"),
            directory: self.out.join(relative),
            out: self.out.clone(),
            journal_lines,
        })
    }

    /// Removes the directories of earlier exports that this one has not replaced, unless one holds
    /// the capture's code or a file of someone else's.
    fn remove_stale(&self) -> Result<()> {
        let discarded = self.out.join(STAGING).join("replaced");
        for name in self.earlier.keys() {
            let directory = self.out.join(name);
            let real = directory.canonicalize().ok();
            let is_input =
                real.is_some_and(|real| self.listings.iter().any(|l| l.starts_with(&real)));
            if is_input || self.foreign_file(name).is_some() {
                continue;
            }
            if is_loose_file(name) {
                self.remove_loose_file(name)?;
                continue;
            }
            stats_of(&directory).iter().try_for_each(|path| remove(path))?;
            if exists(&directory) {
                rename(&directory, &discarded)?;
                remove(&discarded)?;
            }
            if let Some((process, _)) = name.split_once('/') {
                // This fails, as it should, unless the folder is empty now.
                _ = fs::remove_dir(self.out.join(process));
            }
        }
        Ok(())
    }

    pub fn finish(self, manifest: &Manifest) -> Result<()> {
        let staging = Folder::new(self.out.join(STAGING), String::new(), false);
        staging.write(MANIFEST, |file| {
            serde_json::to_writer_pretty(&mut *file, manifest)?;
            file.write_all(b"\n")
        })?;
        self.remove_stale()?;
        rename(&staging.path().join(MANIFEST), &self.out.join(MANIFEST))?;
        remove(&self.out.join(JOURNAL))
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
    out: PathBuf,
    journal_lines: String,
}

impl Staged {
    /// Moves the files into place, and returns the directory and the files as the manifest names
    /// them. The order of the steps leaves no mix of old and new, wherever it is cut short.
    pub fn publish(self) -> Result<(String, Vec<String>)> {
        let parent = self.directory.parent().unwrap_or(&self.directory);
        fs::create_dir_all(parent).map_err(Error::writing(parent))?;
        begin_publishing(&self.out, &self.journal_lines)?;
        stats_of(&self.directory).iter().try_for_each(|path| remove(path))?;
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
