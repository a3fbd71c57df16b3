//! Copies of the source files, and `snapshots.json`, by which the viewer finds them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use serde_json::{Value, json};

use crate::code::file_name;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::error::Result;
use crate::export::folder::Folder;
use crate::export::sources::{CHANGED_COPY, Refusal, SourceReader};

/// The most files that the diagnostic names for each reason.
const MOST_NAMED: usize = 3;
/// File systems allow 255 bytes for a name.
const LONGEST_NAME: usize = 100;

/// What came of copying a dispatch's sources.
#[derive(Debug, Default)]
pub(in crate::export) struct Snapshots {
    /// The copies, as the manifest names them.
    pub copies: Vec<String>,
    /// Which files were not copied, and why, and which copies may be stale.
    pub diagnostics: Vec<Diagnostic>,
}

/// Copies the files at `paths`, which are numbered in that order.
pub(super) fn write(
    paths: &BTreeSet<&str>,
    mut reader: SourceReader<'_>,
    folder: &Folder,
) -> Result<Snapshots> {
    let (mut tree, mut copies, mut changed) = (json!({}), Vec::new(), Vec::new());
    let mut refused: BTreeMap<Refusal, Vec<String>> = BTreeMap::new();
    for path in paths {
        let name = plain_name(path);
        let found = reader.read(path);
        match found.and_then(|text| Ok((text, leaf(&mut tree, path).ok_or(Refusal::NotSource)?))) {
            Ok((source, leaf)) => {
                let mark = if source.may_have_changed { CHANGED_COPY } else { "" };
                changed.extend(source.may_have_changed.then(|| name.clone()));
                let name = format!("source_{}{mark}_{name}", copies.len());
                folder.write(&name, |file| file.write_all(&source.text))?;
                copies.push([folder.label(), &folder.stored_name(&name)].concat());
                *leaf = name.into();
            }
            Err(reason) => refused.entry(reason).or_default().push(name),
        }
    }
    if !copies.is_empty() {
        folder.write_json("snapshots.json", &tree)?;
    }
    let diagnostics = summarise(&refused, paths.len()).into_iter().chain(warn_of(&changed));
    Ok(Snapshots { copies, diagnostics: diagnostics.collect() })
}

fn warn_of(changed: &[String]) -> Option<Diagnostic> {
    let message = format!(
        "the line numbers may not fit what has changed since the capture or is newer: {}",
        first_few(changed)
    );
    (!changed.is_empty()).then(|| Diagnostic::new(Code::SourceChanged, message))
}

fn first_few(names: &[String]) -> String {
    let (named, rest) = names.split_at(names.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    named.join(", ") + &more
}

/// The file's name, as every file system can hold it.
fn plain_name(path: &str) -> String {
    let name = file_name(path);
    let plain = |c: char| if c.is_alphanumeric() || "+-.".contains(c) { c } else { '_' };
    let tail = name.char_indices().filter(|(at, _)| name.len() - at <= LONGEST_NAME);
    tail.map(|(_, c)| plain(c)).collect()
}

/// Makes the place for `path`, unless it leads through another file.
///
/// The viewer joins the keys and compares the result with the text in `code.json`, so nothing
/// about the path may be tidied.
fn leaf<'a>(tree: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    let (root, rest) = path.strip_prefix('/').map_or((None, path), |rest| (Some("/"), rest));
    root.into_iter()
        .chain(rest.split('/'))
        .try_fold(tree, |node, key| Some(node.as_object_mut()?.entry(key).or_insert(json!({}))))
}

/// The note goes into the manifest, and so names files without their folders.
fn summarise(refused: &BTreeMap<Refusal, Vec<String>>, all: usize) -> Option<Diagnostic> {
    let count = Some(refused.values().map(Vec::len).sum::<usize>()).filter(|&count| count > 0)?;
    let describe =
        |(reason, names): (&Refusal, &Vec<String>)| format!("{reason}: {}", first_few(names));
    let reasons: Vec<String> = refused.iter().map(describe).collect();
    let all = counted(all as u64, "source file");
    let mut message = format!("the viewer will lack {count} of {all} ({})", reasons.join("; "));
    if refused.keys().any(|reason| reason.needs_folder()) {
        message += ". Name their folder with --sources DIR or --source-map OLD=NEW; code.json has their paths";
    }
    Some(Diagnostic::new(Code::SourceNotCopied, message))
}
