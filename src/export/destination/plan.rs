//! Which files of the output folder go, and the order in which the new files come.
//!
//! A file is deleted only if it has the bytes that we wrote, or the bytes that replace it. Every
//! refusal comes before the first change.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::earlier::{Earlier, Written, is_sealed, sealed};
use super::{Changes, make_parent};
use crate::error::{Error, Result};
use crate::export::folder::{is_index, staged_name};
use crate::export::format::is_exported_name;
use crate::export::temporary::{self, NEW_FILES};
use crate::export::{ExportedDispatch, ExportedFormat, Manifest, checksum};
use crate::lean::{Collect, Order};
use crate::manifest::{MANIFEST, UNFINISHED, count_files};
use crate::parallel;
use crate::pipeline::RawCapture;

/// How the folders begin that hold what was set aside.
const SET_ASIDE: &str = ".sqtt-earlier-";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Absent,
    Deleted,
    /// We wrote it, but no checksum tells whether it was edited.
    SetAside,
    Edited,
    Foreign,
}

pub(super) struct Plan<'a> {
    out: &'a Path,
    /// What goes, with the indices first.
    old: Vec<(String, Fate)>,
    journal: Earlier<Unsettled<'a>>,
    manifest: Manifest,
    changes: Changes,
}

/// The new files with their checksums. There can be a million, so the names are not copied.
type NewFiles<'a> = BTreeMap<&'a str, Option<u32>>;

/// The files that are to go if the export is killed. They are stored as one [`Written`].
struct Unsettled<'a> {
    obsolete: Written,
    new: NewFiles<'a>,
}

impl Serialize for Unsettled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let obsolete = self.obsolete.iter().map(|(name, sums)| {
            (&**name, Vec::from_iter(sums.iter().chain(self.new.get(&**name))))
        });
        let new = self.new.iter().filter(|(name, _)| !self.obsolete.contains_key(**name));
        serializer.collect_map(obsolete.chain(new.map(|(name, sum)| (*name, vec![sum]))))
    }
}

fn folder_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Readers take either of a file and its gzipped form.
fn other_form_of(name: &str) -> String {
    name.strip_suffix(".gz").map_or_else(|| format!("{name}.gz"), String::from)
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(Error::writing(to))
}

/// `written` has the checksums that the file had, if it is ours, and `new` its successor's.
fn fate(path: &Path, written: &[Option<u32>], new: Option<u32>) -> Fate {
    let Ok(found) = path.symlink_metadata() else { return Fate::Absent };
    let sum = found.is_file().then(|| checksum::of_file(path).ok()).flatten();
    match sum {
        Some(_) if sum == new || written.contains(&sum) => Fate::Deleted,
        Some(_) if written.contains(&None) => Fate::SetAside,
        Some(_) if !written.is_empty() => Fate::Edited,
        _ => Fate::Foreign,
    }
}

/// The folders of `names` that exist. Fails if one is a file or a link, which could lead anywhere.
fn existing_folders<'n>(
    out: &Path,
    names: impl Iterator<Item = &'n str>,
) -> Result<HashSet<&'n str>> {
    let folders = names.map(folder_of).into_set();
    let mut existing = HashSet::from([""]);
    for folder in folders {
        let ends = folder.match_indices('/').map(|(end, _)| end).chain([folder.len()]);
        for part in ends.filter(|&end| end > 0).map(|end| &folder[..end]) {
            match out.join(part).symlink_metadata() {
                Ok(found) if found.is_dir() => _ = existing.insert(part),
                Ok(_) => return Err(Error::foreign_output(out.join(part))),
                Err(_) => break,
            }
        }
    }
    Ok(existing)
}

/// Keeps the capture's own files out of what is `obsolete`. Only a listing may give way, to its
/// successor in the same directory.
fn spare_inputs(
    out: &Path,
    capture: &RawCapture,
    obsolete: &mut Written,
    new: &NewFiles<'_>,
) -> Result<()> {
    let (Some(any), Ok(real_out)) = (capture.dispatches().next(), out.canonicalize()) else {
        return Ok(());
    };
    let name = |path: &Path| {
        Some(path.canonicalize().ok()?.strip_prefix(&real_out).ok()?.to_str()?.replace('\\', "/"))
    };
    let mut containers = any.capture.containers.iter().map(PathBuf::as_path).filter_map(name);
    if let Some(name) = containers.find(|n| obsolete.contains_key(n) || new.contains_key(&**n)) {
        return Err(Error::InvalidOption(format!(
            "{} is part of the capture, and this export would replace it; choose another output \
             folder",
            out.join(name).display()
        )));
    }
    for listing in any.listings_of_capture().filter_map(name) {
        if !new.contains_key(&*listing) && !new.contains_key(&*other_form_of(&listing)) {
            obsolete.remove(&listing);
        }
    }
    Ok(())
}

impl<'a> Plan<'a> {
    pub fn new(
        out: &'a Path,
        capture: &RawCapture,
        mut earlier: Earlier,
        written: &'a ExportedFormat,
    ) -> Result<Self> {
        let files =
            written.dispatches.iter().flat_map(|ExportedDispatch { files, checksums, .. }| {
                files.iter().enumerate().map(|(at, name)| (&**name, checksums.get(at).copied()))
            });
        let new: NewFiles<'a> = files.into_map();
        let latest = earlier.merge(written.clone());
        let Earlier { formats: others, mut obsolete, .. } = earlier;
        obsolete.retain(|name, _| is_exported_name(name));
        spare_inputs(out, capture, &mut obsolete, &new)?;

        let names = new.keys().copied().chain(obsolete.keys().map(String::as_str));
        let existing = existing_folders(out, names)?;
        let in_the_way = new.keys().copied().filter(|name| existing.contains(folder_of(name)));
        let other_forms =
            in_the_way.clone().filter(|name| name.contains(".json")).map(other_form_of);
        let in_the_way =
            HashSet::<String>::from_iter(in_the_way.map(String::from).chain(other_forms));
        let names = in_the_way.iter().chain(obsolete.keys()).into_set();
        let judge = |name: &String| {
            let successor = new.get(&**name).copied().flatten();
            let sums = obsolete.get(name).map_or(&[][..], Vec::as_slice);
            (name.clone(), fate(&out.join(name), sums, successor))
        };
        let mut old = parallel::map(names, judge);

        let mut changes = Changes {
            #[cfg(feature = "cli")]
            replaced_other_capture: earlier.is_of_other_capture,
            ..Changes::default()
        };
        for (name, fate) in &old {
            let path = out.join(name);
            match (fate, in_the_way.contains(name)) {
                (Fate::Foreign, true) => return Err(Error::unlisted_output(path)),
                (Fate::Edited, true) => return Err(Error::edited_output(path)),
                (Fate::Edited, false) => changes.edited.push(name.clone()),
                _ => {}
            }
        }
        old.retain(|(_, fate)| matches!(fate, Fate::Deleted | Fate::SetAside));
        old.order_by_key(|(name, _)| !is_index(name));

        let mut staying = Vec::new();
        for ExportedFormat { format, dispatches, diagnostics } in
            [&latest].into_iter().chain(&others)
        {
            let stays =
                |d: &&ExportedDispatch| !d.files.iter().any(|name| new.contains_key(&**name));
            let dispatches = Vec::from_iter(dispatches.iter().filter(stays).cloned());
            changes.kept_files += count_files(&dispatches);
            changes.kept_sources += dispatches.iter().map(|d| d.sources.len()).sum::<usize>();
            staying.push(ExportedFormat {
                format: *format,
                dispatches,
                diagnostics: diagnostics.clone(),
            });
        }
        staying.retain(|part| !part.dispatches.is_empty());
        let hidden = new.iter().filter(|(name, _)| is_index(name));
        obsolete.extend(hidden.map(|(name, &sum)| (staged_name(name), vec![sum])));
        let journal = Earlier::new(staying, Unsettled { obsolete, new });
        Ok(Self { out, old, journal, manifest: Manifest::new(latest, others), changes })
    }

    /// Between the first step and the last, the folder has a journal in place of its manifest.
    pub fn carry_out(mut self, staging: &Path) -> Result<Changes> {
        let out = self.out;
        let stage = |name: &str, text: serde_json::Result<Vec<u8>>| {
            let path = staging.join(name);
            let written = text.map_err(io::Error::from).and_then(|text| fs::write(&path, text));
            written.map_err(Error::writing(&out.join(name))).map(|()| path)
        };
        let _guard = temporary::uninterrupted();
        let journal = stage(UNFINISHED, serde_json::to_vec(&self.journal))?;
        let manifest = stage(MANIFEST, sealed(&mut self.manifest))?;

        rename(&journal, &out.join(UNFINISHED))?;
        match fs::read(out.join(MANIFEST)) {
            Ok(text) if is_sealed(&text) => remove(&out.join(MANIFEST))?,
            Ok(_) => self.set_aside(MANIFEST)?,
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(Error::reading(&out.join(MANIFEST))(cause)),
        }
        self.remove_old()?;
        self.move_new(&staging.join(NEW_FILES))?;
        rename(&manifest, &out.join(MANIFEST))?;
        remove(&out.join(UNFINISHED))?;
        Ok(self.changes)
    }

    fn set_aside(&mut self, name: &str) -> Result<()> {
        let unused = || {
            let mut folders = (1_u32..).map(|n| self.out.join(format!("{SET_ASIDE}{n}")));
            folders.find(|folder| folder.symlink_metadata().is_err()).unwrap_or_default()
        };
        let to = self.changes.set_aside.get_or_insert_with(unused).join(name);
        make_parent(&to)?;
        rename(&self.out.join(name), &to)
    }

    fn remove_old(&mut self) -> Result<()> {
        let old = std::mem::take(&mut self.old);
        for (name, fate) in &old {
            match fate {
                Fate::SetAside => self.set_aside(name)?,
                _ => remove(&self.out.join(name))?,
            }
        }
        for folder in old.iter().map(|(name, _)| folder_of(name)).into_set() {
            // This fails, as it should, at the first folder that is not empty.
            let mut folders = Path::new(folder).ancestors().filter(|f| f.file_name().is_some());
            _ = folders.try_for_each(|folder| fs::remove_dir(self.out.join(folder)));
        }
        Ok(())
    }

    fn move_new(&self, staged: &Path) -> Result<()> {
        // A directory can have a million files, so it moves at once unless it holds a user's too.
        let mut moved_whole = HashMap::new();
        let new = self.journal.obsolete.new.keys();
        let indices = Vec::from_iter(new.clone().filter(|name| is_index(name)));
        for folder in indices.iter().map(|name| folder_of(name)) {
            let to: PathBuf = self.out.join(folder);
            make_parent(&to)?;
            moved_whole.insert(folder, !to.exists() && fs::rename(staged.join(folder), to).is_ok());
        }
        for name in new.filter(|name| moved_whole.get(folder_of(name)) != Some(&true)) {
            let (from, to) = (staged.join(staged_name(name)), self.out.join(staged_name(name)));
            make_parent(&to)?;
            rename(&from, &to)?;
        }
        let reveal = |name: &&&str| rename(&self.out.join(staged_name(name)), &self.out.join(name));
        indices.iter().try_for_each(reveal)
    }
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(Error::writing(path))
}
