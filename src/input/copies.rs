//! Which of several files stands for one part of a capture, and whether the others are a loss.
//!
//! A file is passed over without a loss only if all that it holds is read from another.

use std::collections::{BTreeMap, HashSet};

use super::files::Found;
use super::names::{self, Renaming};
use super::role::Role;
use super::{Inventory, archive, unreadable};
use crate::diagnostic::{Code, Diagnostic, Severity};

/// Leaves one file for each part of the capture, and says what is wrong with the rest.
pub(super) fn settle(files: &mut Vec<Found>) -> Vec<Diagnostic> {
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
        rivals.sort_by_cached_key(|file| (is_byproduct(file), renaming(file)));
        for other in &rivals[1..] {
            diagnostics.extend(judge_rival(other, rivals[0]));
            unused.insert(other.path.clone());
        }
    }
    files.retain(|file| !unused.contains(&file.path));

    // A cut cannot always be seen in the bytes.
    let is_read =
        |file: &&Found| file.role.holds_traces() || matches!(file.role, Role::Results { .. });
    for file in files.iter().filter(is_read).filter(|file| renaming(file) == Renaming::Unfinished) {
        let message = "its name says that it is still being copied, so its end may be missing; \
            let the copy finish, or rename the file if it is whole";
        diagnostics.push(unreadable(&file.blob, message));
    }
    diagnostics.extend(unnamed_traces(files));
    diagnostics.extend(closed_archives(files));
    diagnostics
}

/// Moves the loss of a trace file to the dispatches that may lack its waves, so that no check
/// takes those dispatches for whole.
pub(super) fn charge_to_dispatches(inventory: &mut Inventory) {
    let Inventory { diagnostics, dispatches, .. } = inventory;
    diagnostics.retain(|found| {
        let file = found.file.as_deref().and_then(|file| file.rsplit('/').next());
        let Some(file) = file.filter(|_| found.severity == Severity::Loss) else { return true };
        let number = names::dispatch_of(file);
        let may_be_of_any =
            names::original(file).1 == Renaming::Unfinished || found.is(Code::FileLeftOut);
        let mut is_unclaimed = true;
        for dispatch in dispatches.iter_mut() {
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

/// Whether it is only named after a part of the capture, as a checksum or a dump is.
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

fn judge_rival(other: &Found, used: &Found) -> Option<Diagnostic> {
    let name = &used.blob.name;
    if is_byproduct(other) {
        other.given.then(|| other.ignored(format!("{name} is read in its place")))
    } else if is_copy_of(other, used) {
        Some(other.ignored(format!("it is a copy of {name}, which is read")))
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
fn closed_archives(files: &[Found]) -> Vec<Diagnostic> {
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
        if let Role::Packed(packing) = file.role {
            return file.ignored(format!("compressed with {packing}; unpack it to have it read"));
        }
        let packed = archive::trace_names(&file.blob, file.role == Role::Zip);
        match packed.iter().find(|name| !at_hand.contains(&names::original(name).0)) {
            Some(name) => left_out(
                file,
                format!(
                    "an archive beside traces is not read, but this one holds {name}, which is \
                     not among them; unpack it, or move it away"
                ),
            ),
            None => file.ignored(
                "an archive beside traces is taken for their copy; name it to have it read",
            ),
        }
    };
    archives.into_iter().map(judge).collect()
}
