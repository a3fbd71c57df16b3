//! The names of one process's files, and writing each so that it is whole or absent.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub const RESULTS: &str = "results.json";

/// The names in a folder that profilers give to the parts of a capture, in order.
pub fn capture_files(folder: &Path) -> io::Result<Vec<String>> {
    let is_part = |name: &String| {
        let endings = [".att", "_results.json", "_results.db", "_counter_collection.csv"];
        endings.iter().any(|ending| name.ends_with(ending))
            || name.contains("_code_object_id_") && name.ends_with(".out")
            || name.contains("_pc_sampling_") && name.ends_with(".csv")
    };
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string().ok().filter(is_part));
    }
    names.sort();
    Ok(names)
}

/// The files of one process, each known by what follows their common prefix.
#[derive(Clone, Debug)]
pub struct Files {
    pub folder: PathBuf,
    prefix: String,
}

impl Files {
    /// Takes the pid as the prefix, unless that is taken. In containers, and on the nodes of a
    /// cluster, the same pid comes again.
    pub fn claim(folder: &Path, pid: u32) -> Result<Self> {
        let earlier = capture_files(folder).map_err(Error::writing(folder))?;
        let mut files = Self { folder: folder.into(), prefix: format!("{pid}_") };
        for number in 2.. {
            let path = files.path(RESULTS);
            if !earlier.iter().any(|name| name.starts_with(&files.prefix)) {
                match File::create_new(&path) {
                    Ok(_) => break,
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                    Err(error) => return Err(Error::writing(&path)(error)),
                }
            }
            files.prefix = format!("{pid}-{number}_");
        }
        Ok(files)
    }

    pub fn name(&self, ending: &str) -> String {
        format!("{}{ending}", self.prefix)
    }

    pub fn path(&self, ending: &str) -> PathBuf {
        self.folder.join(self.name(ending))
    }

    pub fn create(&self, ending: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path(ending);
        if path.symlink_metadata().is_ok() {
            return Err(Error::writing(&path)(ErrorKind::AlreadyExists.into()));
        }
        self.replace(ending, |out| out.write_all(bytes))
    }

    /// The file gets its name only when it is whole.
    pub fn replace(
        &self,
        ending: &str,
        contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let (path, part) = (self.path(ending), self.folder.join(format!(".{}part", self.prefix)));
        let write = || {
            let mut out = BufWriter::with_capacity(1 << 16, File::create(&part)?);
            contents(&mut out)?;
            out.flush()?;
            fs::rename(&part, &path)
        };
        write().inspect_err(|_| _ = fs::remove_file(&part)).map_err(Error::writing(&path))
    }

    pub fn remove_all(&self) {
        let names = capture_files(&self.folder).unwrap_or_default();
        for name in names.iter().filter(|name| name.starts_with(&self.prefix)) {
            _ = fs::remove_file(self.folder.join(name));
        }
    }
}

/// A CSV file that grows as data arrives. As in rocprofv3's, all but numbers is quoted.
pub struct Table {
    path: PathBuf,
    file: File,
    /// The bytes of its whole rows.
    length: u64,
}

impl Table {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::options().append(true).create_new(true).open(&path);
        Ok(Self { file: file.map_err(Error::writing(&path))?, path, length: 0 })
    }

    /// Adds all the rows or none. The first row's field names become the header.
    pub fn add(&mut self, rows: impl IntoIterator<Item = impl serde::Serialize>) -> Result<()> {
        let mut style = csv::WriterBuilder::new();
        style.quote_style(csv::QuoteStyle::NonNumeric).has_headers(self.length == 0);
        let append = || {
            let mut text = style.from_writer(Vec::new());
            rows.into_iter().try_for_each(|row| text.serialize(row))?;
            text.flush()?;
            (&self.file).write_all(text.get_ref()).map(|()| text.get_ref().len() as u64)
        };
        let added = append().inspect_err(|_| _ = self.file.set_len(self.length));
        self.length += added.map_err(Error::writing(&self.path))?;
        Ok(())
    }
}
