//! The source files of a page. One that several dispatches share is stored once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::HtmlOptions;
use super::blobs::{BlobStore, Packer, Stored};
use super::content::SourceFile;
use crate::code::Library;
use crate::export::sources::{Refusal, SourceReader};
use crate::input::Blob;

#[derive(Debug, Default)]
pub(super) struct SourceFiles {
    pub listed: Vec<SourceFile>,
    pub stored: Vec<Stored>,
    /// By path and digest, since two exports can hold different copies of one file.
    positions: BTreeMap<(String, Option<[u8; 16]>), usize>,
}

impl SourceFiles {
    /// Reads the files of one dispatch, and returns their positions by path.
    pub fn add<'a>(
        &mut self,
        paths: BTreeSet<&'a str>,
        library: &Library,
        options: &HtmlOptions,
        store: &BlobStore,
    ) -> BTreeMap<&'a str, usize> {
        let code_files = library.files.iter().filter_map(|file| file.input().blob.path());
        let folders: BTreeSet<_> = code_files.filter_map(Path::parent).collect();
        let mut moved = options.source_map.clone();
        moved.extend(folders.into_iter().flat_map(copies_in));
        let mut reader = SourceReader::new(&moved);

        let mut add = |path: &str| {
            let text = match options.no_sources {
                true => Err("The text was left out with --no-sources.".into()),
                false => reader.read(path).map_err(|refusal| explain(path, refusal)),
            };
            let key = (path.to_owned(), text.as_ref().ok().map(|text| md5::compute(text).0));
            *self.positions.entry(key).or_insert_with(|| {
                let position = self.listed.len();
                let put = |text: &Vec<u8>| store.put(format!("f{position}"), Packer::of(text));
                self.stored.extend(text.as_ref().ok().map(put));
                self.listed.push(SourceFile { path: path.into(), refusal: text.err() });
                position
            })
        };
        paths.into_iter().map(|path| (path, add(path))).collect()
    }
}

fn explain(path: &str, refusal: Refusal) -> String {
    let advice = if refusal == Refusal::Missing { " --source-map OLD=NEW finds it." } else { "" };
    format!("{path} was {refusal}.{advice}")
}

/// The copies that an export made, by the paths that the compiler recorded.
fn copies_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let index = Blob::given(&folder.join("snapshots.json")).open().ok();
    let tree = index.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let (mut copies, mut unvisited) = (Vec::new(), vec![(String::new(), tree)]);
    while let Some((path, node)) = unvisited.pop() {
        match node {
            // A name from the index cannot lead out of the folder.
            Value::String(name) => copies.extend(
                (Path::new(&name).file_name().map(|name| (path, folder.join(name))))
                    .filter(|copy| copy.1.exists()),
            ),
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
