//! What a capture knows of its source files: copies, checksums, and when it was taken.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use crate::code::{Program, file_name, source_checksums};
use crate::input::{Blob, Bytes, CodeFormat, KeptSource, Library};
use crate::lean::Collect;
use crate::pipeline::RawDispatch;

/// Follows the number in the name of a copy that may not be what was compiled.
pub const CHANGED_COPY: &str = "-changed";

#[derive(Debug, Default)]
pub struct Evidence<'a> {
    /// The copies that `sqtt record` made for the code objects of this dispatch.
    kept: Vec<&'a KeptSource>,
    /// The copies that rocprofv3 or an export made, by the paths that the compiler recorded.
    snapshots: HashMap<String, PathBuf>,
    /// The folder of the traces, if all of it is the capture's.
    folder: Option<PathBuf>,
    captured: Option<SystemTime>,
    code_objects: Vec<&'a Bytes>,
    /// Read from the code objects when there first is a file to compare.
    checksums: OnceCell<BTreeSet<(String, [u8; 16])>>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}

impl<'a> Evidence<'a> {
    /// There is no `dispatch` if an export is read.
    pub fn new(dispatch: Option<RawDispatch<'a>>, library: &'a Library, program: &Program) -> Self {
        let code = library.files.iter().map(|file| file.input());
        let code = code.chain(dispatch.and_then(|dispatch| dispatch.input.listing.as_ref()));
        let listings = code.filter(|input| input.format == CodeFormat::Listing);
        let listings = Vec::from_iter(listings.filter_map(|input| input.blob.path()));
        let folders = listings.iter().filter_map(|path| path.parent()).into_set();

        let trace = dispatch.and_then(|dispatch| dispatch.input.streams.first()?.blob.path());
        let given = dispatch.map_or(&[][..], |dispatch| &dispatch.capture.paths);
        let containers = dispatch.iter().flat_map(|dispatch| &dispatch.capture.containers);
        let ids = program.functions().iter().map(|f| f.start.code_object).into_set();
        let kept = dispatch.into_iter().flat_map(|dispatch| &dispatch.owner().input.sources);
        let kept =
            kept.filter(|kept| kept.code_objects.iter().any(|id| ids.contains(id))).collect();
        let objects = ids.into_iter().flat_map(|id| library.objects(id));
        Self {
            kept,
            snapshots: folders.into_iter().flat_map(snapshots_in).collect(),
            folder: trace.and_then(|trace| own_folder(trace, given)),
            captured: trace.and_then(modified).or_else(|| {
                let files = containers.chain(given).map(PathBuf::as_path);
                files.chain(listings.iter().copied()).filter_map(modified).min()
            }),
            code_objects: objects.filter_map(|(_, object)| object.elf()).collect(),
            checksums: OnceCell::new(),
        }
    }

    pub(super) fn kept(&self, recorded: &str) -> Option<&KeptSource> {
        self.kept.iter().copied().find(|kept| kept.path == recorded)
    }

    /// The capture's copy of a file, and whether that is marked as changed.
    pub(super) fn snapshot(&self, recorded: &str) -> Option<(&Path, bool)> {
        let path = self.snapshots.get(recorded)?;
        let number = path.file_name()?.to_str()?.split('_').nth(1)?;
        Some((path, number.ends_with(CHANGED_COPY)))
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Whether the capture is older than the file, or of unknown age.
    pub(super) fn is_older_than(&self, file: &Path) -> bool {
        self.captured.zip(modified(file)).is_none_or(|(captured, edited)| captured < edited)
    }

    /// Whether `text` is what was compiled as `recorded`, if a checksum tells.
    pub(super) fn was_compiled(&self, recorded: &str, text: &[u8]) -> Option<bool> {
        let read = || self.code_objects.iter().flat_map(|elf| source_checksums(elf)).into_set();
        let (checksums, name) = (self.checksums.get_or_init(read), file_name(recorded));
        let mut sums =
            checksums.range((name.into(), [0; 16])..=(name.into(), [0xff; 16])).peekable();
        sums.peek()?;
        let actual = md5::compute(text).0;
        Some(sums.any(|(_, sum)| *sum == actual))
    }
}

/// The folder of `trace`, if the user gave it as the capture and does not work or live in it.
fn own_folder(trace: &Path, given: &[PathBuf]) -> Option<PathBuf> {
    let folder = trace.parent()?.canonicalize().ok()?;
    let real = |path: &Path| path.canonicalize().ok();
    let is_given = given.iter().filter_map(|path| real(path)).any(|root| folder.starts_with(root));
    let places = [std::env::current_dir().ok(), std::env::home_dir()].into_iter().flatten();
    let is_users = places.filter_map(|path| real(&path)).any(|place| place.starts_with(&folder));
    (is_given && !is_users).then_some(folder)
}

fn snapshots_in(folder: &Path) -> Vec<(String, PathBuf)> {
    // Neither a link nor a name from the index can lead to a file that is not a copy.
    let stored = |name: &str| {
        let mut paths =
            [name.into(), format!("{name}.gz")].map(|n: String| folder.join(n)).into_iter();
        paths.find(|path| path.symlink_metadata().is_ok_and(|found| found.is_file()))
    };
    let is_copy = |name: &str| name.starts_with("source_") && file_name(name) == name;
    let tree = stored("snapshots.json").and_then(|path| Blob::given(&path).json().ok());
    let (mut copies, mut unvisited) = (Vec::new(), vec![(String::new(), tree.unwrap_or_default())]);
    while let Some((path, node)) = unvisited.pop() {
        match node {
            Value::String(name) if is_copy(&name) => {
                copies.extend(stored(&name).map(|c| (path, c)))
            }
            Value::Object(children) => {
                let joint = if path.is_empty() || path == "/" { "" } else { "/" };
                let below = |(key, child)| (format!("{path}{joint}{key}"), child);
                unvisited.extend(children.into_iter().map(below));
            }
            _ => {}
        }
    }
    copies
}
