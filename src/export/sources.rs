//! Reading the source files that a capture names.
//!
//! The paths come from the capture, which may be a stranger's, and an export gets passed on. And a
//! file may have been edited since it was compiled. So a file is taken only if the capture holds
//! it, if the code object has its checksum, or if the user has named its folder.

mod evidence;

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub(super) use evidence::{CHANGED_COPY, Evidence};

use crate::input::Blob;

/// The largest source file that is copied.
const LARGEST_FILE: u64 = 4 << 20;
/// The most files, and the most bytes in all, that are copied for one dispatch.
const MOST_FILES: usize = 1000;
const MOST_BYTES: usize = 64 << 20;
/// `snapshots.json` nests as deep as a path is long, and JSON readers give up at about 128.
const MOST_COMPONENTS: usize = 64;

/// The extensions of the languages that kernels are written in, in any case.
const EXTENSIONS: &str = "asm c c++ cc cl clcpp comp cpp cu cuh cxx def f f03 f08 f90 f95 for \
    frag geom glsl h h++ hh hip hlsl hlsli hpp hxx inc inl ipp jl ll llir mlir mojo py rs s slang \
    tcc tpp ttgir ttir vert wgsl zig";

/// Other hidden folders, such as `.venv` and `.cache`, are where kernels often do come from.
const SECRET_FOLDERS: [&str; 7] =
    [".aws", ".azure", ".config", ".docker", ".gnupg", ".kube", ".ssh"];

/// Folders or files that have moved: each as the compiler recorded it, and where it is now.
type SourceMap = [(String, PathBuf)];

/// A source file that may be copied.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SourceText {
    pub text: Vec<u8>,
    /// The source file is newer than the capture, or lacks the checksum of the file that was
    /// compiled.
    pub may_have_changed: bool,
}

/// Why a source file is not copied. Of several reasons, the later tells more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(crate) enum Refusal {
    /// The same whether or not the file exists, since the output must not tell that either.
    #[error("neither in the capture nor known by its checksum")]
    NotInCapture,
    #[error("not found")]
    Missing,
    #[error("not readable")]
    Unreadable,
    #[error("outside the folder that was given")]
    LeadsOutside,
    #[error("not taken for source code")]
    NotSource,
    #[error("larger than {} MiB", LARGEST_FILE >> 20)]
    TooLarge,
    #[error("beyond {} files or {} MiB", MOST_FILES, MOST_BYTES >> 20)]
    TooMany,
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unreadable,
        }
    }
}

impl Refusal {
    /// Whether naming the file's folder would help.
    pub fn needs_folder(self) -> bool {
        matches!(self, Self::NotInCapture | Self::Missing | Self::LeadsOutside)
    }
}

/// Reads the sources of one dispatch.
pub(super) struct SourceReader<'a> {
    folders: &'a [PathBuf],
    map: &'a SourceMap,
    evidence: Evidence<'a>,
    files: usize,
    bytes: usize,
}

impl<'a> SourceReader<'a> {
    pub fn new(folders: &'a [PathBuf], map: &'a SourceMap, evidence: Evidence<'a>) -> Self {
        Self { folders, map, evidence, files: 0, bytes: 0 }
    }

    /// The file that the compiler knew as `recorded`.
    pub fn read(&mut self, recorded: &str) -> Result<SourceText, Refusal> {
        if recorded.split(SEPARATORS).count() > MOST_COMPONENTS {
            return Err(Refusal::NotSource);
        }
        if self.files == MOST_FILES {
            return Err(Refusal::TooMany);
        }
        let found = self.find(recorded)?;
        if self.bytes + found.text.len() > MOST_BYTES {
            return Err(Refusal::TooMany);
        }
        (self.files, self.bytes) = (self.files + 1, self.bytes + found.text.len());
        Ok(found)
    }

    /// The first file that is as it was compiled, or else the first that is allowed.
    fn find(&self, recorded: &str) -> Result<SourceText, Refusal> {
        let evidence = &self.evidence;
        let judge = |text: Vec<u8>, is_newer: bool| {
            let may_have_changed =
                evidence.was_compiled(recorded, &text).map_or(is_newer, |is| !is);
            SourceText { text, may_have_changed }
        };
        let kept = evidence.kept(recorded).into_iter();
        let kept = kept.map(|kept| Ok(judge(plain_text(kept.text())?, kept.is_newer)));
        let snapshot = evidence.snapshot(recorded).into_iter().map(|(path, is_marked)| {
            let blob = Blob::given(path).open().map_err(|_| Refusal::Unreadable)?;
            Ok(judge(plain_text(&blob[..])?, is_marked))
        });
        let read = |(path, folder): (PathBuf, &Path)| {
            let path = confined(&path, folder)?;
            Ok(judge(read_source(&path)?, evidence.is_older_than(&path)))
        };
        let in_capture = evidence.folder().into_iter().flat_map(|folder| within(folder, recorded));
        let in_capture = in_capture.map(read).filter(|found: &Result<SourceText, Refusal>| {
            found.as_ref().is_ok_and(|found| !found.may_have_changed)
        });
        let folders = self.folders.iter().flat_map(|folder| within(folder, recorded));
        let allowed = moved(self.map, recorded).into_iter().chain(folders).map(read);
        let verified = as_recorded(recorded).into_iter().filter_map(|path| {
            let text = read_source(&path).ok()?;
            evidence.was_compiled(recorded, &text)?.then(|| Ok(judge(text, false)))
        });

        let (mut changed, mut refusal) = (None, Refusal::NotInCapture);
        for found in kept.chain(snapshot).chain(allowed).chain(in_capture).chain(verified) {
            match found {
                Ok(found) if !found.may_have_changed => return Ok(found),
                Ok(found) => changed = changed.or(Some(found)),
                Err(reason) => refusal = refusal.max(reason),
            }
        }
        changed.ok_or(refusal)
    }
}

/// `None` for a path that merely looking at would contact the host that it names.
fn as_recorded(recorded: &str) -> Option<PathBuf> {
    (!cfg!(windows) || !recorded.replace('\\', "/").starts_with("//")).then(|| recorded.into())
}

/// Where the map puts `recorded`, and the folder or file that it must stay within.
fn moved<'m>(map: &'m SourceMap, recorded: &str) -> Option<(PathBuf, &'m Path)> {
    let fitting = map.iter().filter_map(|(old, new)| Some((below(recorded, old)?, new)));
    Some(match fitting.min_by_key(|(rest, _)| rest.len())? {
        ("", new) => (new.clone(), new),
        (rest, new) => (new.join(rest.replace('\\', "/")), new),
    })
}

/// Where `recorded` may lie in `folder`: at its own path, or under an ever shorter end of that.
fn within<'f>(folder: &'f Path, recorded: &str) -> Vec<(PathBuf, &'f Path)> {
    let own = as_recorded(recorded).filter(|path| confined(path, folder).is_ok());
    let path = PathBuf::from(recorded.replace('\\', "/"));
    let is_name = |part: &Component<'_>| matches!(part, Component::Normal(_));
    let mut names = Vec::from_iter(path.components().rev().take_while(is_name));
    names.reverse();
    let ends = (0..names.len()).map(|start| folder.join(PathBuf::from_iter(&names[start..])));
    own.into_iter().chain(ends).map(|path| (path, folder)).collect()
}

/// `path`, unless a link or `..` leads it out of `folder`.
fn confined(path: &Path, folder: &Path) -> Result<PathBuf, Refusal> {
    let is_inside = path.canonicalize()?.starts_with(folder.canonicalize()?);
    is_inside.then(|| path.to_owned()).ok_or(Refusal::LeadsOutside)
}

/// The text of a file, if it is one that may be passed on.
pub(crate) fn read_source(path: &Path) -> Result<Vec<u8>, Refusal> {
    // A capture can bring a link with a harmless name. Opening a pipe would wait forever.
    let real = path.canonicalize()?;
    if !is_named_like_source(path) || !is_named_like_source(&real) || !real.metadata()?.is_file() {
        return Err(Refusal::NotSource);
    }
    plain_text(std::fs::File::open(real)?)
}

fn plain_text(file: impl Read) -> Result<Vec<u8>, Refusal> {
    let mut text = Vec::new();
    match file.take(LARGEST_FILE + 1).read_to_end(&mut text)? {
        length if length as u64 > LARGEST_FILE => Err(Refusal::TooLarge),
        _ if text.contains(&0) => Err(Refusal::NotSource),
        _ => Ok(text),
    }
}

const SEPARATORS: [char; 2] = ['/', '\\'];

/// What follows the folder or file `old` in `path`. `.` stands before every relative path.
fn below<'a>(path: &'a str, old: &str) -> Option<&'a str> {
    let old = old.trim_end_matches(SEPARATORS);
    if old == "." {
        return (!path.starts_with(SEPARATORS) && path.get(1..2) != Some(":")).then_some(path);
    }
    let rest = path.strip_prefix(old)?;
    (rest.is_empty() || rest.starts_with(SEPARATORS)).then(|| rest.trim_start_matches(SEPARATORS))
}

fn is_named_like_source(path: &Path) -> bool {
    let is_in = |folder: &str| path.iter().any(|component| component.eq_ignore_ascii_case(folder));
    let hidden = path.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b"."));
    let known = match path.extension() {
        Some(extension) => EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known)),
        // The headers of the C++ library have no extension.
        None => is_in("include") && is_in("c++"),
    };
    known && !hidden && !SECRET_FOLDERS.into_iter().any(is_in)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_whole_folder_of_the_map_applies() {
        let map =
            [("/ci/", "/a"), ("/ci/lib", "/b"), ("C:\\src", "/c"), (".", "/d"), ("/k.cl", "/e.cl")]
                .map(|(old, new)| (old.to_owned(), PathBuf::from(new)));
        for (recorded, found) in [
            ("/ci/k.hip", "/a/k.hip"),
            ("/ci/lib/x.h", "/b/x.h"),
            ("/ci/library/x.h", "/a/library/x.h"),
            ("C:\\src\\gpu\\k.hip", "/c/gpu/k.hip"),
            ("gpu/k.hip", "/d/gpu/k.hip"),
            ("/k.cl", "/e.cl"),
        ] {
            assert_eq!(moved(&map, recorded).unwrap().0, Path::new(found));
        }
        assert_eq!(moved(&map, "/circle/x.h"), None);
    }

    #[test]
    fn only_names_of_source_code_pass() {
        for path in ["k.hip", "/a/K.F90", "/u/.venv/triton/core.py", "/usr/include/c++/12/array"] {
            assert!(is_named_like_source(path.as_ref()), "{path}");
        }
        for path in ["/etc/passwd", "/u/.ssh/id_rsa", "/u/.ssh/a.py", "/u/.k.py", "/u/key.pem", "/"]
        {
            assert!(!is_named_like_source(path.as_ref()), "{path}");
        }
    }

    #[test]
    fn a_dispatch_gets_only_so_many_files_and_bytes() {
        let file = tempfile::Builder::new().prefix("k").suffix(".cl").tempfile().unwrap();
        std::fs::write(&file, "four").unwrap();
        for (files, bytes) in [(MOST_FILES - 1, 0), (0, MOST_BYTES - 7)] {
            let folders = [std::env::temp_dir()];
            let mut reader = SourceReader {
                files,
                bytes,
                ..SourceReader::new(&folders, &[], Evidence::default())
            };
            let mut read = || reader.read(file.path().to_str().unwrap()).map(|found| found.text);
            assert_eq!((read(), read()), (Ok(b"four".into()), Err(Refusal::TooMany)));
        }
    }
}
