//! Writing files into one folder from any thread, gzipped or not.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use crate::error::{Error, Result};

/// Most of the gain of the default level, in a fraction of its time.
const GZIP_LEVEL: Compression = Compression::new(2);

#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    /// What the manifest puts in front of the names of its files.
    label: String,
    gzip: bool,
    files: Mutex<Vec<String>>,
}

impl Folder {
    pub fn new(path: PathBuf, label: String, gzip: bool) -> Self {
        Self { path, label, gzip, files: Mutex::default() }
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
        let path = self.path.join(&name);
        let file = File::create_new(&path).map_err(Error::writing(&path))?;
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        files.push([&self.label, name.as_str()].concat());
        drop(files);
        let stream = match self.gzip {
            true => Stream::Gzip(Box::new(GzEncoder::new(file, GZIP_LEVEL))),
            false => Stream::Plain(file),
        };
        Ok(OutputFile { path, writer: BufWriter::new(stream) })
    }

    pub fn write(
        &self,
        name: &str,
        fill: impl FnOnce(&mut OutputFile) -> io::Result<()>,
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

    /// The files that were created, sorted, each after the label.
    pub fn into_files(self) -> Vec<String> {
        let mut files = self.files.into_inner().unwrap_or_else(PoisonError::into_inner);
        files.sort_unstable();
        files
    }
}

pub(super) struct OutputFile {
    path: PathBuf,
    writer: BufWriter<Stream>,
}

impl OutputFile {
    pub fn append(&mut self, fill: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        let result = fill(self);
        result.map_err(Error::writing(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let finish = |writer: BufWriter<Stream>| match writer.into_inner()? {
            Stream::Gzip(encoder) => encoder.finish().map(drop),
            Stream::Plain(_) => Ok(()),
        };
        finish(self.writer).map_err(Error::writing(&self.path))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

enum Stream {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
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
