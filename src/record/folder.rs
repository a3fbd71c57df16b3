//! The output folder, and the names of the files in it.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::error::{Error, Result};

pub const RESULTS: &str = "results.json";
/// How a results file of ours begins.
const SIGNATURE: &[u8] = br#"{"rocprofiler-sdk-tool":[{"sqtt":"#;

/// What to do if the folder holds a capture already.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Refuse,
    Append,
    Replace,
}

#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    was_created: bool,
    /// The files that go once there is a new capture.
    replaced: Vec<String>,
}

/// Whether a name is one that profilers give to the parts of a capture.
fn is_capture_file(name: &str) -> bool {
    let endings = [".att", "_results.json", "_results.db", "_counter_collection.csv"];
    endings.iter().any(|ending| name.ends_with(ending))
        || name.contains("_code_object_id_") && name.ends_with(".out")
        || name.contains("_pc_sampling_") && name.ends_with(".csv")
}

impl Folder {
    /// Makes sure that the folder can be written. Nothing in it is touched yet.
    pub fn prepare(path: &Path, existing: Existing) -> anyhow::Result<Self> {
        let was_created = !path.exists();
        fs::create_dir_all(path).map_err(Error::writing(path))?;
        let mut folder = Self { path: path.into(), was_created, replaced: Vec::new() };
        folder.nameless_file()?;

        let earlier = folder.capture_files().map_err(Error::reading(path))?;
        match existing {
            Existing::Refuse if !earlier.is_empty() => bail!(
                "{} holds a capture already; choose another folder, or pass --replace or --append",
                path.display()
            ),
            Existing::Replace => {
                let ours = earlier.iter().filter(|name| folder.is_our_results(name));
                let prefixes = Vec::from_iter(ours.filter_map(|name| name.strip_suffix(RESULTS)));
                let is_ours = |name: &&String| prefixes.iter().any(|&prefix| name.starts_with(prefix));
                if let Some(foreign) = earlier.iter().find(|name| !is_ours(name)) {
                    return Err(Error::ForeignOutput { path: path.join(foreign) }.into());
                }
                folder.replaced = earlier;
            }
            _ => {}
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn capture_files(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            names.extend(entry?.file_name().into_string().ok().filter(|name| is_capture_file(name)));
        }
        names.sort();
        Ok(names)
    }

    /// An empty one is a prefix that was claimed, on a disk that then filled up.
    fn is_our_results(&self, name: &str) -> bool {
        let mut head = Vec::new();
        let read = |file: File| file.take(SIGNATURE.len() as u64).read_to_end(&mut head);
        name.ends_with(RESULTS)
            && File::open(self.path.join(name)).and_then(read).is_ok()
            && (head.is_empty() || head == SIGNATURE)
    }

    pub(super) fn nameless_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.path).map_err(Error::writing(&self.path))
    }

    /// Takes a prefix for one process's files: its pid, unless that is taken. In containers, and
    /// on the nodes of a cluster, the same pid comes again.
    pub(super) fn claim(&self, pid: u32) -> Result<Files> {
        let earlier = self.capture_files().map_err(Error::reading(&self.path))?;
        let mut prefix = format!("{pid}_");
        for number in 2.. {
            let path = self.path.join(format!("{prefix}{RESULTS}"));
            if !earlier.iter().any(|name| name.starts_with(&prefix)) {
                match File::create_new(&path) {
                    Ok(_) => break,
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                    Err(error) => return Err(Error::writing(&path)(error)),
                }
            }
            prefix = format!("{pid}-{number}_");
        }
        Ok(Files { folder: self.clone(), prefix })
    }

    /// Removes what a new capture replaces, or else the folder if it was made for nothing.
    pub fn finish(&self, has_new_capture: bool) -> Result<()> {
        if has_new_capture {
            let mut paths = self.replaced.iter().map(|name| self.path.join(name));
            return paths.try_for_each(|path| fs::remove_file(&path).map_err(Error::writing(&path)));
        }
        if self.was_created {
            _ = fs::remove_dir(&self.path);
        }
        Ok(())
    }
}

/// The files of one process, each known by what follows their common prefix.
#[derive(Debug)]
pub(super) struct Files {
    pub folder: Folder,
    prefix: String,
}

impl Files {
    pub fn name(&self, ending: &str) -> String {
        format!("{}{ending}", self.prefix)
    }

    pub fn path(&self, ending: &str) -> PathBuf {
        self.folder.path.join(self.name(ending))
    }

    /// The file gets its name only when it is whole.
    pub fn write(
        &self,
        ending: &str,
        contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let (path, part) = (self.path(ending), self.folder.path.join(format!(".{}part", self.prefix)));
        let write = || {
            let mut out = BufWriter::with_capacity(1 << 16, File::create(&part)?);
            contents(&mut out)?;
            out.flush()?;
            fs::rename(&part, &path)
        };
        write().inspect_err(|_| _ = fs::remove_file(&part)).map_err(Error::writing(&path))
    }

    pub fn remove_all(&self) {
        let names = self.folder.capture_files().unwrap_or_default();
        for name in names.iter().filter(|name| name.starts_with(&self.prefix)) {
            _ = fs::remove_file(self.folder.path.join(name));
        }
    }
}

/// A CSV file that grows as data arrives. As in rocprofv3's, all but numbers is quoted.
pub(super) struct Table {
    path: PathBuf,
    out: csv::Writer<File>,
}

impl Table {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::create_new(&path).map_err(Error::writing(&path))?;
        let out = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(file);
        Ok(Self { path, out })
    }

    /// The first row's field names become the header.
    pub fn add(&mut self, rows: impl IntoIterator<Item = impl serde::Serialize>) -> Result<()> {
        let written = rows.into_iter().try_for_each(|row| self.out.serialize(row));
        written.map_err(io::Error::from).and_then(|()| self.out.flush()).map_err(Error::writing(&self.path))
    }
}
