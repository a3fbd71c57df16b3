//! The `.rgp` files that we exported ourselves, when they are found in a capture.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::files::Found;
use super::names::dispatch_of;
use super::own_manifest::OwnManifest;
use super::role::Role;
use crate::diagnostic::Diagnostic;

/// Drops those that were exported into the folder of their own traces, since they would double its
/// dispatches. Returns what the exports of the others had lost.
pub(super) fn settle(files: &mut Vec<Found>, manifests: &[Found]) -> Vec<Diagnostic> {
    let is_found_rgp = |file: &&Found| file.role == Role::Rgp && !file.given;
    let rgps: HashSet<&Path> = files.iter().filter(is_found_rgp).map(|f| &*f.path).collect();
    if rgps.is_empty() {
        return Vec::new();
    }
    let mut traces: HashMap<&str, Vec<&Path>> = HashMap::new();
    for file in files.iter().filter(|file| file.role.holds_traces()) {
        traces.entry(file.file_name()).or_default().push(&file.path);
    }

    let (mut copies, mut losses) = (HashSet::<PathBuf>::new(), Vec::new());
    for found in manifests {
        let (out, Some(manifest)) = (found.folder(), OwnManifest::read(&found.blob)) else {
            continue;
        };
        let mut stands_alone = false;
        for dispatch in &manifest.dispatches {
            let written: Vec<_> = dispatch.files.iter().map(|name| out.join(name)).collect();
            let is_at_hand = |input: &String| {
                let name = input.rsplit('/').next().unwrap_or_default();
                let namesakes = traces.get(name).into_iter().flatten();
                let others = namesakes.filter(|&&path| written.iter().all(|own| own != path));
                let mut captures =
                    others.filter_map(|p| p.ancestors().nth(input.split('/').count()));
                captures.any(|capture| out.starts_with(capture))
            };
            let mut inputs = dispatch.inputs.iter();
            let is_trace = |input: &&String| dispatch_of(input).is_some();
            if inputs.clone().filter(is_trace).all(is_at_hand) && inputs.any(is_at_hand) {
                copies.extend(written);
            } else {
                stands_alone |= written.iter().any(|path| rgps.contains(&**path));
            }
        }
        losses.extend(manifest.losses().filter(|_| stands_alone));
    }
    files.retain(|file| !(is_found_rgp(&file) && copies.contains(&file.path)));
    losses
}
