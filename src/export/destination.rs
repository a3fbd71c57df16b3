//! The output folder. An export is written out of sight, and moved into place when it is whole.

mod earlier;
mod plan;

use std::path::{Path, PathBuf};
use std::{fs, io};

use earlier::Earlier;
use plan::Plan;

use super::folder::Folder;
use super::format::{directory_of, statistics_of};
use super::temporary::{self, NEW_FILES, Temporary};
use super::{ExportOptions, ExportedFormat};
use crate::error::{Error, Result};
use crate::input::Blob;
use crate::pipeline::{RawCapture, RawDispatch};

/// Holds what is being written. It is hidden, so that no reader takes it for output.
const STAGING: &str = ".sqtt-partial";

/// What an export did to the earlier export in its folder.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// The earlier export was of another capture, and is gone.
    #[cfg(feature = "cli")]
    pub replaced_other_capture: bool,
    /// The earlier export's files of other formats and dispatches, which stay.
    pub kept_files: usize,
    /// The copies of source files among the files that stay.
    pub kept_sources: usize,
    /// The earlier export's files that would have gone, had they not been edited.
    pub edited: Vec<String>,
    /// The folder that now holds its files of which no checksum tells whether they were edited.
    pub set_aside: Option<PathBuf>,
}

/// Keeps other exports out of a folder until the result is dropped, or the process is killed.
/// There is none if the folder does not exist yet, or if its file system has no locks.
fn lock(folder: &Path) -> Result<Option<fs::File>> {
    let Some(file) = folder.is_dir().then(|| fs::File::open(folder).ok()).flatten() else {
        return Ok(None);
    };
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(Error::writing(folder)(io::Error::other(
            "another export is writing there; wait for it, or choose another output folder",
        ))),
        result => Ok(result.ok().map(|()| file)),
    }
}

fn make_parent(file: &Path) -> Result<()> {
    let parent = file.parent().unwrap_or(file);
    fs::create_dir_all(parent).map_err(Error::writing(parent))
}

pub(super) struct Destination<'a> {
    out: &'a Path,
    capture: &'a RawCapture,
    options: &'a ExportOptions,
    /// Once the first dispatch is staged.
    started: Option<(Temporary, Earlier)>,
    /// Dropped last, so that the next export finds the staging folder gone.
    lock: Option<fs::File>,
}

/// Where the viewer's files of one dispatch are written.
pub(super) struct Staged {
    /// The dispatch's directory.
    pub inside: Folder,
    /// The folder that stands for the output folder.
    pub beside: Folder,
    /// The name of its statistics there.
    pub stats_name: String,
}

impl<'a> Destination<'a> {
    /// Changes nothing yet, so that an export of nothing makes no folder.
    pub fn new(out: &'a Path, capture: &'a RawCapture, options: &'a ExportOptions) -> Result<Self> {
        Ok(Self { out, capture, options, started: None, lock: lock(out)? })
    }

    fn start(&mut self) -> Result<(Temporary, Earlier)> {
        if self.lock.is_none() {
            fs::create_dir_all(self.out).map_err(Error::writing(self.out))?;
            self.lock = lock(self.out)?;
        }
        let staging = Temporary::new(self.out.join(STAGING));
        temporary::remove(staging.path());
        Ok((staging, Earlier::read(self.out, self.capture, self.options.replace)?))
    }

    fn started(&mut self) -> Result<&Earlier> {
        let started = self.started.take().map_or_else(|| self.start(), Ok)?;
        Ok(&self.started.insert(started).1)
    }

    #[cfg(feature = "parquet")]
    pub fn out(&self) -> &'a Path {
        self.out
    }

    /// The dispatches of this capture that the folder holds in `format`.
    #[cfg(feature = "parquet")]
    pub fn earlier(&mut self, format: super::Format) -> Result<&[super::ExportedDispatch]> {
        let part = self.started()?.formats.iter().find(|part| part.format == format);
        Ok(part.map_or(&[][..], |part| &part.dispatches))
    }

    /// Makes room, out of sight, for the files `names`.
    fn make_room(&mut self, names: &[String]) -> Result<PathBuf> {
        self.started()?;
        let (root, _guard) = (self.out.join(STAGING).join(NEW_FILES), temporary::uninterrupted());
        names.iter().try_for_each(|name| make_parent(&root.join(name)))?;
        Ok(root)
    }

    /// For a format whose files `names` lie loose, with no directory for each dispatch.
    pub fn stage_loose(&mut self, names: &[String]) -> Result<Folder> {
        Ok(Folder::new(self.make_room(names)?, String::new(), self.options.gzip))
    }

    pub fn stage(&mut self, dispatch: RawDispatch<'_>) -> Result<Staged> {
        // Exporting into rocprofv3's own folder is a common slip, and should fail before the work.
        if self.started.is_none()
            && let Some(path) = dispatch.find_among_selected(|d| self.foreign_directory(d))
        {
            return Err(Error::foreign_output(path));
        }
        let (directory, gzip) = (directory_of(dispatch), self.options.gzip);
        let root = self.make_room(&[format!("{directory}/code.json")])?;
        Ok(Staged {
            inside: Folder::new(root.join(&directory), directory + "/", gzip),
            beside: Folder::new(root, String::new(), gzip),
            stats_name: statistics_of(dispatch),
        })
    }

    fn foreign_directory(&self, dispatch: RawDispatch<'_>) -> Option<PathBuf> {
        let directory = self.out.join(directory_of(dispatch));
        let indices = ["filenames.json", "filenames.json.gz"].map(|name| directory.join(name));
        let is_foreign = |index: &PathBuf| index.exists() && !Blob::given(index).is_own_index();
        indices.iter().any(is_foreign).then_some(directory)
    }

    /// Moves what was `written` into place, or else changes nothing.
    pub fn publish(mut self, written: &ExportedFormat) -> Result<Changes> {
        crate::cancellation::check()?;
        let (staging, earlier) = self.started.take().map_or_else(|| self.start(), Ok)?;
        let plan = Plan::new(self.out, self.capture, earlier, written)?;
        plan.carry_out(staging.path())
    }
}
