//! Finding the files of a capture, in folders and in archives.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::role::Role;
use super::{Blob, MANIFEST, archive, copies, earlier_exports, names, own_rgp, unreadable};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::lean::Order;

const TAR_HEADER_BYTES: usize = 512;

/// A file of the capture.
pub(super) struct Found {
    pub blob: Blob,
    pub role: Role,
    /// Only tells which files lie together. An archive counts as a folder.
    pub path: PathBuf,
    /// The user named it, so it is not ignored silently.
    pub given: bool,
}

impl Found {
    pub fn file_name(&self) -> &str {
        self.blob.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn ignored(&self, why: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Code::IgnoredFile, why).in_file(&self.blob.name)
    }
}

#[derive(Default)]
struct Finder {
    files: Vec<Found>,
    /// Manifests are no input themselves, but may tell of `.rgp` files that we exported.
    manifests: Vec<Found>,
    diagnostics: Vec<Diagnostic>,
    /// By their real paths, so that a link to a folder does not double its dispatches.
    folders: HashSet<PathBuf>,
}

/// The files that play a part, sorted by path, and what is wrong with the others.
pub(super) fn find(paths: &[&Path]) -> Result<(Vec<Found>, Vec<Diagnostic>)> {
    let (mut finder, mut roots) = (Finder::default(), Vec::new());
    for &given in paths {
        // A shell's pipe exists, but has no real path. Opening it says what is wrong.
        let unresolved = |error| if given.exists() { Ok(given.to_owned()) } else { Err(error) };
        let root = given.canonicalize().or_else(unresolved).map_err(Error::reading(given))?;
        roots.push(root.clone());
        if root.is_dir() {
            root.read_dir().map_err(Error::reading(given))?;
            // With several roots, each one's own name tells its files apart.
            finder.walk(&root, root.parent().filter(|_| paths.len() > 1).unwrap_or(&root));
            continue;
        }
        // A link keeps its own name and neighbours.
        let folder = std::path::absolute(given).ok().and_then(|p| p.parent()?.canonicalize().ok());
        let path = folder.zip(given.file_name()).map_or(root, |(folder, name)| folder.join(name));
        finder.add(Blob::given(given), path, true);
    }
    finder.sort();

    // Archives and unnamed traces beside a capture are most likely copies of it.
    finder.unpack(|archive| archive.given, paths.len() > 1);
    if !finder.has_traces() {
        finder.unpack(|_| true, true);
    }
    let has_traces = finder.has_traces();
    for file in finder.files.iter_mut().filter(|file| file.given || !has_traces) {
        if let Role::UnnamedTrace { engine } = file.role {
            file.role = Role::Trace { prefix: file.file_name().into(), number: None, engine };
        }
    }
    finder.sort();
    let lost_earlier = own_rgp::settle(&mut finder.files, &finder.manifests);
    finder.diagnostics.extend(lost_earlier);
    finder.diagnostics.extend(copies::settle(&mut finder.files));
    finder.explain_unused();
    finder.explain_passed_over(&roots);
    Ok((finder.files, finder.diagnostics))
}

/// Hidden folders are unfinished exports, or belong to other programs.
fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_folder = entry.file_type().is_dir();
    entry.depth() > 0 && if is_folder { name.starts_with('.') } else { names::is_hidden(&name) }
}

impl Finder {
    fn walk(&mut self, root: &Path, base: &Path) {
        let name_of = |path: &Path| {
            let parts = path.strip_prefix(base).unwrap_or(path).iter();
            parts.map(|part| names::as_text(part.as_encoded_bytes())).collect::<Vec<_>>().join("/")
        };
        let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    let real = || entry.path().canonicalize().unwrap_or(entry.path().into());
                    if is_hidden(&entry) || !self.folders.insert(real()) {
                        entries.skip_current_dir();
                    }
                }
                Ok(entry) if is_hidden(&entry) => {}
                Ok(entry) => {
                    let blob = Blob::file(name_of(entry.path()), entry.path().to_owned());
                    self.add(blob, entry.into_path(), false);
                }
                Err(error) => {
                    let (Some(path), Some(cause)) = (error.path(), error.io_error()) else {
                        continue;
                    };
                    let blob = Blob::file(name_of(path), path.to_owned());
                    // A dangling link matters only if it is named as a part of a capture.
                    if path.is_dir() || names::is_of_a_capture(&blob.name) {
                        self.diagnostics
                            .push(unreadable(&blob, format!("cannot be read: {cause}")));
                    }
                }
            }
        }
    }

    fn add(&mut self, blob: Blob, path: PathBuf, given: bool) {
        let mut file = Found { blob, role: Role::Unknown, path, given };
        let folder = file.folder().file_name().unwrap_or_default();
        // An export has a file for each wave, and no such file is worth opening.
        if !given
            && folder.as_encoded_bytes().starts_with(b"ui_output_")
            && names::role(file.file_name()).is_none()
        {
            return;
        }
        if !given && earlier_exports::is_rocprofv2_wave(&file) {
            return self.files.push(Found { role: Role::Rocprofv2Wave, ..file });
        }
        let is_container = names::is_container(file.file_name());
        match Role::of(&file.blob, file.file_name(), given) {
            Ok(Role::Unknown | Role::Packed(_)) if is_container => {
                let cause = file.blob.open().err().map(|error| error.reason());
                let cause =
                    cause.unwrap_or("it does not start as an .rgp file does; copy it again".into());
                self.diagnostics.push(unreadable(&file.blob, cause));
            }
            Ok(Role::Unknown) if !given && file.file_name() == MANIFEST => {
                self.manifests.push(file)
            }
            Ok(Role::Unknown) if names::is_strangely_packed(file.file_name()) => {
                self.files.push(Found { role: Role::Packed("an unknown method"), ..file })
            }
            // A compressed file that is cut within its first block shows too little of its content.
            Ok(Role::Unknown) if given || names::is_archive(file.file_name()) => {
                let is_short = |head: Vec<u8>| head.len() < TAR_HEADER_BYTES;
                match file.blob.head().is_ok_and(is_short).then(|| file.blob.open()) {
                    // Whether that is a loss depends on where the archive lies.
                    Some(Err(_)) if !given && file.blob.path().is_some() => {
                        self.files.push(Found { role: Role::Tar, ..file })
                    }
                    Some(Err(error)) => {
                        self.diagnostics.push(unreadable(&file.blob, error.reason()))
                    }
                    _ => self.files.extend(given.then_some(file)),
                }
            }
            Ok(Role::Unknown) => {}
            Ok(role) => {
                file.role = role;
                self.files.push(file);
            }
            Err(error) if given || is_container => {
                self.diagnostics.push(unreadable(&file.blob, error.reason()))
            }
            Err(_) => {}
        }
    }

    /// Replaces archives by their members. Archives within archives stay closed.
    fn unpack(&mut self, wanted: impl Fn(&Found) -> bool, named_after_archive: bool) {
        let is_archive = |file: &mut Found| matches!(file.role, Role::Tar | Role::Zip);
        let on_disk = |file: &Found| file.blob.path().is_some();
        let archives = self.files.extract_if(.., |f| is_archive(f) && on_disk(f) && wanted(f));
        for file in archives.collect::<Vec<_>>() {
            let prefix = if named_after_archive { file.blob.name.clone() + "/" } else { "".into() };
            let (members, damage) = archive::members(&file.blob, file.role == Role::Zip, &prefix);
            self.diagnostics.extend(damage);
            for (name, blob) in members {
                self.add(blob, file.path.join(name), false);
            }
        }
    }

    fn has_traces(&self) -> bool {
        self.files.iter().any(|file| file.role.holds_traces())
    }

    fn sort(&mut self) {
        self.files.order_by(|a, b| a.path.cmp(&b.path).then(b.given.cmp(&a.given)));
        self.files.dedup_by(|a, b| a.path == b.path);
    }

    /// Names the exports that may hold other dispatches, but are not read because there are raw
    /// traces.
    fn explain_passed_over(&mut self, roots: &[PathBuf]) {
        if !self.has_traces() {
            return;
        }
        for root in roots {
            // A shell may name thousands of files, and the sorted list has each root's together.
            let from_root = &self.files[self.files.partition_point(|file| file.path < *root)..];
            let below = || from_root.iter().take_while(|file| file.path.starts_with(root));
            let index = below().find(|file| file.role == Role::ExportIndex);
            if let Some(index) = index.filter(|_| !below().any(|file| file.role.holds_traces())) {
                let why = "beside raw traces, an export gives at most its code; name it alone to \
                    have its waves read";
                self.diagnostics.push(index.ignored(why));
            }
        }
    }

    fn explain_unused(&mut self) {
        let has_traces = self.has_traces();
        for file in self.files.iter().filter(|file| file.given || !has_traces) {
            self.diagnostics.push(
                file.ignored(match file.role {
                    Role::Unknown => {
                        "not a trace, code object or results file. If it is Mesa's whole \
                    buffer, pass --raw-buffer"
                            .into()
                    }
                    Role::Packed(packing) => format!("compressed with {packing}; unpack it first"),
                    Role::Tar | Role::Zip => {
                        "an archive within an archive; unpack the outer one".into()
                    }
                    _ => continue,
                }),
            );
        }
    }
}
