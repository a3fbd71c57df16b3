//! The source files of a page. One that several dispatches share is stored once.

use std::collections::{BTreeMap, BTreeSet};

use super::HtmlOptions;
use super::blobs::{BlobStore, Packer, Stored};
use super::content::SourceFile;
use crate::export::sources::{Evidence, Refusal, SourceReader, SourceText};
use crate::lean::Collect;

/// The digest of a text, and whether the text is marked as changed.
type Version = ([u8; 16], bool);

#[derive(Debug, Default)]
pub(super) struct SourceFiles {
    pub listed: Vec<SourceFile>,
    pub stored: Vec<Stored>,
    /// By path and digest, since two exports can hold different copies of one file.
    positions: BTreeMap<(String, Option<Version>), usize>,
}

impl SourceFiles {
    /// Reads the files of one dispatch, and returns their positions by path.
    pub fn add<'a>(
        &mut self,
        paths: BTreeSet<&'a str>,
        evidence: Evidence<'_>,
        options: &HtmlOptions,
        store: &BlobStore,
    ) -> BTreeMap<&'a str, usize> {
        let mut reader = SourceReader::new(&options.sources, &options.source_map, evidence);
        let mut add = |path: &str| {
            let text = match options.no_sources {
                true => Err("The text was left out with --no-sources.".into()),
                false => reader.read(path).map_err(|refusal| explain(path, refusal)),
            };
            let digest = |found: &SourceText| (md5::compute(&found.text).0, found.may_have_changed);
            let key = (path.to_owned(), text.as_ref().ok().map(digest));
            *self.positions.entry(key).or_insert_with(|| {
                let position = self.listed.len();
                let put =
                    |found: &SourceText| store.put(format!("f{position}"), Packer::of(&found.text));
                self.stored.extend(text.as_ref().ok().map(put));
                let changed = text.as_ref().is_ok_and(|found| found.may_have_changed);
                self.listed.push(SourceFile { path: path.into(), refusal: text.err(), changed });
                position
            })
        };
        paths.into_iter().map(|path| (path, add(path))).into_map()
    }
}

fn explain(path: &str, refusal: Refusal) -> String {
    let advice = if refusal.needs_folder() { " Name its folder with --sources DIR." } else { "" };
    format!("{path} was {refusal}.{advice}")
}
