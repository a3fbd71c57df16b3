//! Which of several files stands for one part of a capture, and whether the others are a loss.
//!
//! A file is passed over without a loss only if all that it holds is read from another.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::files::Found;
use super::names::{self, Renaming};
use super::role::Role;
use super::{DispatchInput, Inventory, archive, unreadable};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::lean::Order;

/// The folders that hold traces, each with the prefixes of the traces that have rocprofv3's names.
struct Places(BTreeMap<PathBuf, HashSet<String>>);

impl Places {
    fn of(files: &[Found]) -> Self {
        let mut places: BTreeMap<_, HashSet<_>> = BTreeMap::new();
        for file in files.iter().filter(|file| file.role.holds_traces()) {
            let prefixes = places.entry(file.folder().to_owned()).or_default();
            if let Role::Trace { prefix, number: Some(_), .. } = &file.role {
                prefixes.insert(prefix.clone());
            }
        }
        Self(places)
    }

    /// Whether `file` may belong to the capture, so that anything wrong with the file is a loss.
    fn may_own(&self, file: &Found) -> bool {
        match (&file.role, self.0.get(file.folder())) {
            _ if file.given || self.0.is_empty() => true,
            (Role::Results { prefix, .. }, Some(own)) => own.is_empty() || own.contains(prefix),
            (Role::Results { .. }, None) => false,
            // An archive can stand for one of several folders of traces.
            _ => self.0.keys().any(|folder| folder.starts_with(file.folder())),
        }
    }
}

/// Leaves one file for each part of the capture, and says what is wrong with the rest.
pub(super) fn settle(files: &mut Vec<Found>) -> Vec<Diagnostic> {
    let places = Places::of(files);
    let mut parts: BTreeMap<_, Vec<&Found>> = BTreeMap::new();
    for file in files.iter() {
        let part = match &file.role {
            Role::Trace { prefix, number, engine } => {
                (prefix.clone(), Some((*number, engine.unwrap_or(0))))
            }
            Role::NumberedCode { .. } | Role::Results { .. } => {
                (names::original(file.file_name()).0, None)
            }
            _ => continue,
        };
        parts.entry((file.folder(), part)).or_default().push(file);
    }

    let (mut diagnostics, mut unused) = (Vec::new(), HashSet::new());
    for rivals in parts.values_mut().filter(|rivals| rivals.len() > 1) {
        rivals.order_by_cached_key(|file| (is_byproduct(file), renaming(file)));
        for other in &rivals[1..] {
            diagnostics.extend(judge_rival(other, rivals[0], places.may_own(rivals[0])));
            unused.insert(other.path.clone());
        }
    }
    files.retain(|file| !unused.contains(&file.path));

    // A cut cannot always be seen in the bytes.
    let is_read = |file: &&Found| {
        file.role.holds_traces()
            || matches!(file.role, Role::Results { .. }) && places.may_own(file)
    };
    for file in files.iter().filter(is_read).filter(|file| renaming(file) == Renaming::Unfinished) {
        let message = "its name says that it is still being copied, so its end may be missing; \
            let the copy finish, or rename the file if it is whole";
        diagnostics.push(unreadable(&file.blob, message));
    }
    diagnostics.extend(unnamed_traces(files));
    diagnostics.extend(closed_archives(files, &places));
    diagnostics
}

/// Moves the loss of a trace file to the dispatches that may lack its waves, so that no check
/// takes those dispatches for whole.
pub(super) fn charge_to_dispatches(inventory: &mut Inventory) {
    let Inventory { diagnostics, dispatches, .. } = inventory;
    diagnostics.retain(|found| {
        let path = found.file.as_deref().filter(|_| found.severity == Severity::Loss);
        let Some(path) = path else { return true };
        let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let is_below = |dispatch: &&mut DispatchInput| {
            dispatch.streams.iter().all(|stream| stream.blob.name.starts_with(folder))
        };
        let number = names::dispatch_of(file);
        let may_be_of_any =
            names::original(file).1 == Renaming::Unfinished || found.is(Code::FileLeftOut);
        let mut is_unclaimed = true;
        for dispatch in dispatches.iter_mut().filter(is_below) {
            if number.map_or(may_be_of_any, |number| number == (dispatch.agent, dispatch.id)) {
                dispatch.diagnostics.push(found.clone());
                is_unclaimed = false;
            }
        }
        is_unclaimed
    });
}

fn renaming(file: &Found) -> Renaming {
    names::original(file.file_name()).1
}

fn left_out(file: &Found, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::FileLeftOut, message).in_file(&file.blob.name)
}

/// Whether a file is only named after a part of the capture, as a checksum or a dump is.
fn is_byproduct(file: &Found) -> bool {
    let is_unknown = |head: Vec<u8>| Role::of_content(&head, "", true) == Role::Unknown;
    renaming(file) != Renaming::None && file.blob.head().is_ok_and(is_unknown)
}

/// Whether `whole` begins with all that can be read of `copy`.
fn is_copy_of(copy: &Found, whole: &Found) -> bool {
    let heads = copy.blob.head().ok().zip(whole.blob.head().ok());
    let all = || copy.blob.salvage().ok().zip(whole.blob.salvage().ok());
    heads.is_some_and(|(copy, whole)| whole.starts_with(&copy))
        && all().is_some_and(|(copy, whole)| whole.0.starts_with(&copy.0))
}

fn judge_rival(other: &Found, used: &Found, is_of_capture: bool) -> Option<Diagnostic> {
    let name = &used.blob.name;
    if is_byproduct(other) {
        other.given.then(|| other.ignored(format!("{name} is read in its place")))
    } else if is_copy_of(other, used) {
        Some(other.ignored(format!("it is a copy of {name}, which is read")))
    } else if !is_of_capture {
        Some(other.ignored(format!("{name} is read in its place")))
    } else {
        let message = format!(
            "it is named like {name}, which is read in its place, but holds other bytes; keep \
             the file of this run, and move the other away"
        );
        Some(left_out(other, message))
    }
}

/// Traces whose names tell no dispatch, in the folder of traces whose names do.
fn unnamed_traces(files: &[Found]) -> impl Iterator<Item = Diagnostic> {
    let unnamed = files.iter().filter(|file| matches!(file.role, Role::UnnamedTrace { .. }));
    unnamed.filter_map(|file| {
        let traces = files.iter().filter(|other| matches!(other.role, Role::Trace { .. }));
        let mut beside = traces.filter(|trace| trace.folder() == file.folder()).peekable();
        beside.peek()?;
        let message = "it starts as a trace does, but its name does not say of which dispatch; \
            give it its name back, or move it away";
        (!beside.any(|trace| is_copy_of(file, trace))).then(|| left_out(file, message))
    })
}

/// Archives that stay closed because there are traces outside them.
fn closed_archives(files: &[Found], places: &Places) -> Vec<Diagnostic> {
    let is_archive = |file: &&Found| {
        matches!(file.role, Role::Tar | Role::Zip | Role::Packed(_))
            && !file.given
            && names::is_archive(file.file_name())
    };
    let archives = Vec::from_iter(files.iter().filter(is_archive));
    let traces = || files.iter().filter(|file| file.role.holds_traces());
    if archives.is_empty() || traces().next().is_none() {
        return Vec::new();
    }
    let at_hand: HashSet<_> = traces().map(|file| names::original(file.file_name()).0).collect();
    let judge = |file: &Found| {
        if !places.may_own(file) {
            return file.ignored(
                "an archive outside the traces' folder is not read; name it to have it read",
            );
        }
        if let Role::Packed(packing) = file.role {
            let message = format!(
                "it is compressed with {packing}, so it may hold traces that are not read; unpack \
                 it, or move it away"
            );
            return left_out(file, message);
        }
        let (packed, is_whole) = archive::trace_names(&file.blob, file.role == Role::Zip);
        match packed.iter().find(|name| !at_hand.contains(&names::original(name).0)) {
            Some(name) => left_out(
                file,
                format!(
                    "an archive beside traces is not read, but this one holds {name}, which is \
                     not among them; unpack it, or move it away"
                ),
            ),
            None if !is_whole => left_out(
                file,
                "this archive is damaged or too large to be listed, so it may hold traces that \
                 are not read; unpack it, or move it away",
            ),
            None => file.ignored(
                "an archive beside traces is taken for their copy; name it to have it read",
            ),
        }
    };
    archives.into_iter().map(judge).collect()
}
