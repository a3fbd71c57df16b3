//! Writes the one file. It appears whole or not at all, and replaces only an earlier page.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::assets;
use super::blobs::Stored;
use crate::error::{Error, Result};

/// Every page, of any release, says this near its start.
const SIGNATURE: &str = r#"<meta name="generator" content="sqtt">"#;

#[derive(Debug)]
pub(super) struct Document {
    path: PathBuf,
    /// `None` if `path` is a pipe, a device or `-`, which is written directly.
    staged: Option<NamedTempFile>,
    before_data: String,
    after_data: String,
}

impl Document {
    /// Fails now if it would have to fail after all the work.
    pub fn new(path: &Path) -> Result<Self> {
        let is_stdout = path == Path::new("-");
        let metadata = path.metadata().ok().filter(|_| !is_stdout);
        if metadata.as_ref().is_some_and(|found| found.is_dir()) {
            let message = format!("{} is a folder; name a file in it", path.display());
            return Err(Error::InvalidOption(message));
        }
        let is_special = is_stdout || metadata.as_ref().is_some_and(|found| !found.is_file());
        if !is_special && metadata.is_some_and(|found| found.len() > 0) && !is_page(path)? {
            return Err(Error::ForeignOutput { path: path.to_owned() });
        }
        // A link to an earlier page goes on pointing to the page.
        let path = path.canonicalize().ok().filter(|_| !is_special).unwrap_or(path.to_owned());
        let staged = (!is_special).then(|| stage(&path)).transpose()?;
        let (before_data, after_data) = assets::around_data();
        Ok(Self { path, staged, before_data, after_data })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where temporary files belong.
    pub fn folder(&self) -> PathBuf {
        let beside = self.staged.as_ref().and_then(|staged| staged.path().parent());
        beside.map_or_else(std::env::temp_dir, Path::to_owned)
    }

    /// Its size without any data.
    pub fn own_bytes(&self) -> u64 {
        (self.before_data.len() + self.after_data.len()) as u64
    }

    pub fn write<'a>(
        self,
        store: &[u8],
        mut blobs: impl Iterator<Item = &'a Stored>,
    ) -> io::Result<()> {
        let mut page = BufWriter::<Box<dyn Write>>::new(match &self.staged {
            Some(staged) => Box::new(staged.as_file()),
            None if self.path == Path::new("-") => Box::new(io::stdout()),
            None => Box::new(File::create(&self.path)?),
        });
        page.write_all(self.before_data.as_bytes())?;
        blobs.try_for_each(|blob| blob.write(store, &mut page))?;
        page.write_all(self.after_data.as_bytes())?;
        page.flush()?;
        drop(page);
        self.staged.map(|staged| staged.persist(&self.path)).transpose()?;
        Ok(())
    }
}

fn is_page(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(256).read_to_end(&mut start));
    read.map_err(Error::reading(path))?;
    Ok(String::from_utf8_lossy(&start).contains(SIGNATURE))
}

fn stage(path: &Path) -> Result<NamedTempFile> {
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    // Unlike a temporary file's own, the usual permissions let a web server read the page.
    let create = |name: &Path| File::create_new(name);
    std::fs::create_dir_all(&folder)
        .and_then(|()| tempfile::Builder::new().prefix(".sqtt-").make_in(&folder, create))
        .map_err(Error::writing(path))
}
