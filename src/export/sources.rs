//! Reading the source files that a capture names.
//!
//! The paths come from the capture, which may be a stranger's, and an export gets passed on. So
//! only what is named like source code, and is plain text of a modest size, is ever read.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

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

/// Why a source file is not copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Refusal {
    Missing,
    Unreadable,
    NotSource,
    TooLarge,
    TooMany,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("not found"),
            Self::Unreadable => f.write_str("not readable"),
            Self::NotSource => f.write_str("not taken for source code"),
            Self::TooLarge => write!(f, "larger than {} MiB", LARGEST_FILE >> 20),
            Self::TooMany => write!(f, "beyond {MOST_FILES} files or {} MiB", MOST_BYTES >> 20),
        }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            _ => Self::Unreadable,
        }
    }
}

/// Reads the sources of one dispatch.
pub(super) struct SourceReader<'a> {
    moved: &'a [(String, PathBuf)],
    files: usize,
    bytes: usize,
}

impl<'a> SourceReader<'a> {
    /// `moved` is as [`super::ExportOptions::source_map`].
    pub fn new(moved: &'a [(String, PathBuf)]) -> Self {
        Self { moved, files: 0, bytes: 0 }
    }

    /// The contents of the file that the compiler knew as `recorded`.
    pub fn read(&mut self, recorded: &str) -> Result<Vec<u8>, Refusal> {
        let path = self.locate(recorded).ok_or(Refusal::Missing)?;
        if !is_named_like_source(&path) || recorded.split('/').count() > MOST_COMPONENTS {
            return Err(Refusal::NotSource);
        }
        // A capture can bring a link with a harmless name. Opening a pipe would wait forever.
        let path = path.canonicalize()?;
        if !is_named_like_source(&path) || !path.metadata()?.is_file() {
            return Err(Refusal::NotSource);
        }
        if self.files == MOST_FILES {
            return Err(Refusal::TooMany);
        }
        let mut text = Vec::new();
        File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut text)?;
        match text.len() {
            length if length as u64 > LARGEST_FILE => Err(Refusal::TooLarge),
            length if self.bytes + length > MOST_BYTES => Err(Refusal::TooMany),
            _ if text.contains(&0) => Err(Refusal::NotSource),
            length => {
                (self.files, self.bytes) = (self.files + 1, self.bytes + length);
                Ok(text)
            }
        }
    }

    fn locate(&self, recorded: &str) -> Option<PathBuf> {
        let fitting = self.moved.iter().filter_map(|(old, new)| Some((below(recorded, old)?, new)));
        match fitting.min_by_key(|(rest, _)| rest.len()) {
            Some(("", new)) => Some(new.clone()),
            Some((rest, new)) => Some(new.join(rest.replace('\\', "/"))),
            // Merely looking at such a path would contact the host that it names.
            None if cfg!(windows) && recorded.replace('\\', "/").starts_with("//") => None,
            None => Some(recorded.into()),
        }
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
        let moved =
            [("/ci/", "/a"), ("/ci/lib", "/b"), ("C:\\src", "/c"), (".", "/d"), ("/k.cl", "/e.cl")]
                .map(|(old, new)| (old.to_owned(), PathBuf::from(new)));
        for (recorded, found) in [
            ("/ci/k.hip", "/a/k.hip"),
            ("/ci/lib/x.h", "/b/x.h"),
            ("/ci/library/x.h", "/a/library/x.h"),
            ("/circle/x.h", "/circle/x.h"),
            ("C:\\src\\gpu\\k.hip", "/c/gpu/k.hip"),
            ("gpu/k.hip", "/d/gpu/k.hip"),
            ("/k.cl", "/e.cl"),
        ] {
            assert_eq!(SourceReader::new(&moved).locate(recorded), Some(found.into()));
        }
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
            let mut reader = SourceReader { moved: &[], files, bytes };
            let mut read = || reader.read(file.path().to_str().unwrap());
            assert_eq!((read(), read()), (Ok(b"four".into()), Err(Refusal::TooMany)));
        }
    }
}
