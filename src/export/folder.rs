//! Writing files into one folder from any thread, gzipped or not, and taking their checksums.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use flate2::write::GzEncoder;
use flate2::{Compression, CrcWriter};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::lean::Order;

/// Most of the gain of the default level, in a fraction of its time.
const GZIP_LEVEL: Compression = Compression::new(2);

/// The finished files, each with the CRC-32 of what is stored.
type Finished = Arc<Mutex<Vec<(String, u32)>>>;
type Writer = BufWriter<Stream>;

#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    /// What the manifest puts in front of the names of its files.
    label: String,
    gzip: bool,
    files: Finished,
}

impl Folder {
    pub fn new(path: PathBuf, label: String, gzip: bool) -> Self {
        Self { path, label, gzip, files: Finished::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn stored_name(&self, name: &str) -> String {
        format!("{name}{}", if self.gzip { ".gz" } else { "" })
    }

    /// For a file that is written a piece at a time.
    pub fn create(&self, name: &str) -> Result<OutputFile> {
        let name = self.stored_name(name);
        let path = self.path.join(staged_name(&name));
        let file = CrcWriter::new(File::create_new(&path).map_err(Error::writing(&path))?);
        let stream = match self.gzip {
            true => Stream::Gzip(Box::new(GzEncoder::new(file, GZIP_LEVEL))),
            false => Stream::Plain(file),
        };
        let (name, finished) = (self.label.clone() + &name, Arc::clone(&self.files));
        Ok(OutputFile { path, name, finished, writer: BufWriter::new(stream) })
    }

    pub fn write(
        &self,
        name: &str,
        fill: impl FnOnce(&mut Writer) -> io::Result<()>,
    ) -> Result<()> {
        let mut file = self.create(name)?;
        file.append(fill)?;
        file.finish()
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, |file| Ok(serde_json::to_writer(file, value)?))
    }

    /// Turns a failure of a temporary file in this folder into an error.
    pub fn failed(&self) -> impl FnOnce(io::Error) -> Error {
        Error::writing(&self.path)
    }

    /// The files that were finished, sorted, each after the label and with its checksum.
    pub fn into_files(self) -> Vec<(String, u32)> {
        let mut files =
            std::mem::take(&mut *self.files.lock().unwrap_or_else(PoisonError::into_inner));
        files.order_by(Ord::cmp);
        files
    }
}

/// Whether readers find a dispatch by this file.
pub(super) fn is_index(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name);
    file.strip_suffix(".gz").unwrap_or(file) == "filenames.json"
}

/// An index gets its name only when all else is in place, so no reader finds half a dispatch.
pub(super) fn staged_name(name: &str) -> String {
    format!("{name}{}", if is_index(name) { ".partial" } else { "" })
}

pub(super) struct OutputFile {
    path: PathBuf,
    name: String,
    finished: Finished,
    writer: Writer,
}

impl OutputFile {
    pub fn append<T>(&mut self, fill: impl FnOnce(&mut Writer) -> io::Result<T>) -> Result<T> {
        fill(&mut self.writer).map_err(Error::writing(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let finish = |writer: Writer| match writer.into_inner()? {
            Stream::Gzip(encoder) => encoder.finish(),
            Stream::Plain(file) => Ok(file),
        };
        let checksum = finish(self.writer).map_err(Error::writing(&self.path))?.crc().sum();
        self.finished.lock().unwrap_or_else(PoisonError::into_inner).push((self.name, checksum));
        Ok(())
    }
}

pub(super) enum Stream {
    Plain(CrcWriter<File>),
    Gzip(Box<GzEncoder<CrcWriter<File>>>),
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
        }
    }

    /// Nothing reads a file before it is finished, and flushing gzip would only make it larger.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
