//! The `.rgp` files that we exported ourselves, when they are found in a capture.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::files::Found;
use super::names::dispatch_of;
use super::own_manifest::OwnManifest;
use super::role::Role;
use crate::diagnostic::{Code, Diagnostic};
use crate::manifest::{ExportedFormat, Format, UNFINISHED};

/// Drops the `.rgp` files that were exported into the folder of their own traces, since they would
/// double its dispatches. Returns what the exports of the others had lost.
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
        let viewer = manifest.clone().into_format(Format::Viewer);
        let Some(manifest) = manifest.into_format(Format::Rgp) else { continue };
        let (mut stands_alone, mut missing) = (false, Vec::new());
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
                // Packing or unpacking a file does not lose it.
                let forms = written.iter().flat_map(|path| {
                    [path.clone(), path.with_extension("rgp.gz"), path.with_extension("")]
                });
                match Vec::from_iter(forms).iter().any(|path| rgps.contains(&**path)) {
                    true => stands_alone = true,
                    false => missing.push(dispatch.missing(&dispatch.files.concat())),
                }
            }
        }
        if stands_alone {
            losses.extend(manifest.losses().chain(missing));
            losses.extend(viewer.iter().flat_map(|viewer| passed_over(viewer, &manifest)));
        }
    }
    files.retain(|file| !(is_found_rgp(&file) && copies.contains(&file.path)));
    // Our files lie beside their manifest, or in a folder of their process there.
    let folders = files.iter().filter(is_found_rgp).flat_map(|f| f.folder().ancestors().take(2));
    if HashSet::<&Path>::from_iter(folders).iter().any(|out| out.join(UNFINISHED).exists()) {
        let message = "the export of these .rgp files was interrupted; export again";
        losses.push(Diagnostic::new(Code::ExportIncomplete, message).in_file(UNFINISHED));
    }
    losses
}

/// A folder is read for its `.rgp` files, which leaves out what it holds only for the viewer.
fn passed_over(viewer: &ExportedFormat, rgp: &ExportedFormat) -> Vec<Diagnostic> {
    let read = HashSet::<_>::from_iter(rgp.dispatches.iter().map(|dispatch| dispatch.identity()));
    let others = viewer.dispatches.iter().filter(|dispatch| !read.contains(&dispatch.identity()));
    let advice = "has no .rgp file, and only .rgp files are read here; name that directory alone";
    others.map(|dispatch| dispatch.left_out(format!("{} {advice}", dispatch.directory))).collect()
}
