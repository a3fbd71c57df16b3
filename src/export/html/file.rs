//! Writes the one file. It appears whole or not at all, and replaces only a page that is as
//! we wrote it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::CrcWriter;

use super::assets;
use super::blobs::Stored;
use crate::error::{Error, Result};
use crate::export::checksum;
use crate::export::temporary::{self, Temporary};

/// Every page, of any release, says this near its start.
const SIGNATURE: &str = r#"<meta name="generator" content="sqtt">"#;

/// Begins a page's last line, which has the checksum of all before it.
const SEAL: &str = "<!-- sqtt crc32 ";

fn seal(checksum: u32) -> String {
    format!("{SEAL}{checksum:08x} -->\n")
}

#[derive(Debug)]
pub(super) struct PageFile {
    path: PathBuf,
    /// `None` if `path` is a pipe, a device or `-`, which is written directly.
    staged: Option<(File, Temporary)>,
}

impl PageFile {
    /// Fails now if it would have to fail after all the work.
    pub fn new(path: &Path) -> Result<Self> {
        let is_stdout = path == Path::new("-");
        let metadata = path.metadata().ok().filter(|_| !is_stdout);
        if metadata.as_ref().is_some_and(|found| found.is_dir()) {
            let message = format!("{} is a folder; name a file in it", path.display());
            return Err(Error::InvalidOption(message));
        }
        let is_special = is_stdout || metadata.as_ref().is_some_and(|found| !found.is_file());
        if !is_special {
            must_be_set_aside(path)?;
        }
        // A link to an earlier page goes on pointing to the page.
        let path = path.canonicalize().ok().filter(|_| !is_special).unwrap_or(path.to_owned());
        let staged = (!is_special).then(|| stage(&path)).transpose()?;
        Ok(Self { path, staged })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where temporary files belong.
    pub fn folder(&self) -> PathBuf {
        let beside = self.staged.as_ref().and_then(|(_, staged)| staged.path().parent());
        beside.map_or_else(std::env::temp_dir, Path::to_owned)
    }

    /// The page's size without any data.
    pub fn own_bytes(&self) -> u64 {
        let (before_data, after_data) = assets::around_data(md5::Digest([0; 16]));
        (before_data.len() + after_data.len() + seal(0).len()) as u64
    }

    /// Returns where an earlier page was moved to, if it was.
    pub fn write<'a>(
        self,
        store: &[u8],
        blobs: impl Iterator<Item = &'a Stored> + Clone,
    ) -> Result<Option<PathBuf>> {
        self.fill(store, blobs).map_err(Error::writing(&self.path))?;
        let Some((_, staged)) = &self.staged else { return Ok(None) };
        let _guard = temporary::uninterrupted();
        let mut names = (1_u32..).map(|n| self.path.with_extension(format!("earlier-{n}.html")));
        let unused = || names.find(|name| name.symlink_metadata().is_err());
        let set_aside = must_be_set_aside(&self.path)?.then(unused).flatten();
        if let Some(name) = &set_aside {
            fs::rename(&self.path, name).map_err(Error::writing(name))?;
        }
        fs::rename(staged.path(), &self.path).map_err(Error::writing(&self.path))?;
        Ok(set_aside)
    }

    fn fill<'a>(
        &self,
        store: &[u8],
        mut blobs: impl Iterator<Item = &'a Stored> + Clone,
    ) -> io::Result<()> {
        let mut digest = md5::Context::new();
        blobs.clone().for_each(|blob| digest.consume(blob.packed(store)));
        let (before_data, after_data) = assets::around_data(digest.finalize());
        let mut page = CrcWriter::new(BufWriter::<Box<dyn Write>>::new(match &self.staged {
            Some((file, _)) => Box::new(file),
            None if self.path == Path::new("-") => Box::new(io::stdout()),
            None => Box::new(File::create(&self.path)?),
        }));
        page.write_all(before_data.as_bytes())?;
        blobs.try_for_each(|blob| blob.write(store, &mut page))?;
        page.write_all(after_data.as_bytes())?;
        page.write_all(seal(page.crc().sum()).as_bytes())?;
        page.flush()
    }
}

/// Whether `path` is a page without a checksum, as release 0.1.0 wrote them. Fails if it is no page
/// of ours, or an edited one.
fn must_be_set_aside(path: &Path) -> Result<bool> {
    if !path.metadata().is_ok_and(|found| found.len() > 0) {
        return Ok(false);
    }
    let (mut file, mut text) = (File::open(path).map_err(Error::reading(path))?, Vec::new());
    Read::take(&file, 256).read_to_end(&mut text).map_err(Error::reading(path))?;
    if !String::from_utf8_lossy(&text).contains(SIGNATURE) {
        return Err(Error::foreign_output(path.to_owned()));
    }
    file.read_to_end(&mut text).map_err(Error::reading(path))?;
    match text.windows(SEAL.len()).rposition(|window| window == SEAL.as_bytes()) {
        None => Ok(true),
        Some(at) if text[at..] == *seal(checksum::of_bytes(&text[..at])).as_bytes() => Ok(false),
        Some(_) => Err(Error::edited_output(path.to_owned())),
    }
}

fn stage(path: &Path) -> Result<(File, Temporary)> {
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    // Unlike a temporary file's own, the usual permissions let a web server read the page.
    let create = |name: &Path| File::create_new(name);
    let (file, name) = fs::create_dir_all(&folder)
        .and_then(|()| tempfile::Builder::new().prefix(".sqtt-").make_in(&folder, create))
        .and_then(|staged| Ok(staged.keep()?))
        .map_err(Error::writing(path))?;
    Ok((file, Temporary::new(name)))
}
