//! The members of tar and zip files. Nothing is extracted, so no name can lead out of the archive.

use std::collections::BTreeMap;
use std::io::{self, Cursor};
use std::path::Path;
use std::sync::Arc;

use tar::EntryType;

use super::blob::Zip;
use super::role::Role;
use super::{Blob, Bytes, names, unreadable};
use crate::diagnostic::Diagnostic;
use crate::limits::{CONTAINER_ENTRIES, INFLATED_BYTES};
use crate::manifest::ASIDE;

/// By path. Of two members with one path the later counts, as it does on unpacking.
type Members = BTreeMap<String, Blob>;

struct Unpacker<'a> {
    archive: &'a Blob,
    /// What goes in front of a member's path to make its name.
    prefix: &'a str,
    members: Members,
    diagnostics: Vec<Diagnostic>,
}

/// The members as far as they can be found, and what is wrong with the archive.
pub(super) fn members(archive: &Blob, is_zip: bool, prefix: &str) -> (Members, Vec<Diagnostic>) {
    let mut unpacker =
        Unpacker { archive, prefix, members: Members::new(), diagnostics: Vec::new() };
    match archive.salvage() {
        Ok((bytes, damage)) => {
            let damage = damage.map(|reason| unreadable(archive, reason).at(bytes.len()));
            let failure = if is_zip { unpacker.read_zip(bytes) } else { unpacker.read_tar(&bytes) };
            let changed = archive.check_unchanged().err().map(|e| unreadable(archive, e.reason()));
            unpacker.diagnostics.extend(changed.or(damage).or(failure.err()));
        }
        Err(error) => unpacker.diagnostics.push(unreadable(archive, error.reason())),
    }
    (unpacker.members, unpacker.diagnostics)
}

/// The members of the file at `path`, if it is an archive. [`scan`](super::scan) reports its damage.
pub fn members_of(path: &Path) -> Option<Members> {
    let archive = Blob::given(path);
    match Role::of_content(&archive.head().ok()?, "", false) {
        role @ (Role::Tar | Role::Zip) => Some(members(&archive, role == Role::Zip, "").0),
        _ => None,
    }
}

/// The file names of the members that are named as traces, found without keeping any member, and
/// whether all members could be listed.
pub(super) fn trace_names(archive: &Blob, is_zip: bool) -> (Vec<String>, bool) {
    let trace_name = |path: &[u8]| {
        let name = clean_path(path)?.rsplit('/').next()?.to_owned();
        let is_trace = names::role(&name).is_some_and(|role| role.holds_traces());
        (is_trace || names::is_container(&name)).then_some(name)
    };
    if is_zip {
        let (members, damage) = members(archive, true, "");
        let found = members.keys().filter_map(|path| trace_name(path.as_bytes()));
        return (found.collect(), damage.is_empty());
    }
    let mut found = Vec::new();
    let listed = archive.read_with(|reader| {
        let (mut tar, mut last_trace) = (tar::Archive::new(reader), 0);
        for (count, entry) in tar.entries().ok()?.enumerate() {
            let entry = entry.ok().filter(|_| count < CONTAINER_ENTRIES)?;
            let end = entry.raw_file_position().saturating_add(entry.size());
            if let Some(name) = trace_name(&entry.path_bytes()) {
                found.push(name);
                last_trace = entry.raw_file_position();
            }
            // Inflating a whole data set would hold up every command.
            if end.saturating_sub(last_trace) > INFLATED_BYTES {
                return None;
            }
        }
        // Two blocks of zeros close an archive, and the listing has read the first.
        tar.into_inner().read_exact(&mut [0; 512]).ok()
    });
    (found, matches!(listed, Ok(Some(()))))
}

/// A member's path below the archive, unless the member is hidden.
fn clean_path(raw: &[u8]) -> Option<String> {
    let text = names::as_text(raw);
    let parts: Vec<_> =
        text.split(['/', '\\']).filter(|p| !matches!(*p, "" | "." | "..")).collect();
    let hidden = names::is_hidden(parts.last()?) || parts.iter().any(|p| p.starts_with(ASIDE));
    (!hidden).then(|| parts.join("/"))
}

impl Unpacker<'_> {
    fn add(&mut self, raw_path: &[u8], blob: impl FnOnce(String) -> Blob) {
        if let Some(path) = clean_path(raw_path) {
            let blob = blob(format!("{}{path}", self.prefix));
            self.members.insert(path, blob);
        }
    }

    fn too_many(&self) -> Diagnostic {
        let message = format!("it has more than {CONTAINER_ENTRIES} members; unpack it first");
        unreadable(self.archive, message)
    }

    fn read_tar(&mut self, bytes: &Bytes) -> Result<(), Diagnostic> {
        let damaged = |archive, offset: u64| {
            let message =
                "the archive is cut or damaged, and later members are lost; copy it again";
            unreadable(archive, message).at(offset.min(bytes.len() as u64) as usize)
        };
        let mut tar = tar::Archive::new(Cursor::new(&**bytes));
        let mut end = 0;
        let entries = tar.entries_with_seek().map_err(|_| damaged(self.archive, end))?;
        for (count, entry) in entries.enumerate() {
            let entry = entry.map_err(|_| damaged(self.archive, end))?;
            if count == CONTAINER_ENTRIES {
                return Err(self.too_many());
            }
            let (path, start) = (entry.path_bytes(), entry.raw_file_position());
            end = start.saturating_add(entry.size());
            match entry.header().entry_type() {
                EntryType::Regular | EntryType::Continuous => {
                    self.add(&path, |name| Blob::in_tar(name, bytes.up_to(start, entry.size())));
                }
                EntryType::Link => {
                    let target = entry.link_name_bytes().and_then(|target| clean_path(&target));
                    if let Some(mut blob) = target.and_then(|t| self.members.get(&t)).cloned() {
                        self.add(&path, |name| {
                            blob.name = name;
                            blob
                        });
                    }
                }
                kind @ (EntryType::Symlink | EntryType::GNUSparse) => {
                    end = start;
                    self.report_missing(
                        &path,
                        if kind.is_symlink() { "link" } else { "sparse file" },
                    );
                }
                _ => {}
            }
        }
        // Without the zero blocks that close an archive, a cut between members would go unseen.
        match end.checked_next_multiple_of(512).is_some_and(|end| end < bytes.len() as u64) {
            true => Ok(()),
            false => Err(damaged(self.archive, end)),
        }
    }

    fn read_zip(&mut self, bytes: Bytes) -> Result<(), Diagnostic> {
        let archive = self.archive;
        let damaged = |error: zip::result::ZipError| {
            let cause = io::Error::from(error);
            unreadable(archive, format!("the archive is cut or damaged ({cause}); copy it again"))
        };
        let mut zip = Zip::new(Cursor::new(bytes)).map_err(damaged)?;
        if zip.len() > CONTAINER_ENTRIES {
            return Err(self.too_many());
        }
        // Members that share their data would get round the limit on inflation.
        if zip.has_overlapping_entries().map_err(damaged)? {
            return Err(unreadable(archive, "its members overlap; pack the capture again"));
        }
        let zip = Arc::new(zip);
        for (index, path) in zip.file_names_raw().enumerate() {
            if zip.by_index_data(index).is_ok_and(|member| member.is_symlink()) {
                self.report_missing(path, "link");
            } else if !path.ends_with(b"/") {
                self.add(path, |name| Blob::in_zip(name, Arc::clone(&zip), index));
            }
        }
        Ok(())
    }

    /// Speaks only of members that are named as a part of a capture.
    fn report_missing(&mut self, raw_path: &[u8], stored_as: &str) {
        if let Some(path) = clean_path(raw_path).filter(|path| names::is_of_a_capture(path)) {
            let message = format!("{path} is stored as a {stored_as}; pack it as a plain file");
            self.diagnostics.push(unreadable(self.archive, message));
        }
    }
}
