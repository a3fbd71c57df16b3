//! Output that is not in its place yet. It goes when the work fails, or is interrupted.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// While the result lives, an interruption waits.
pub(super) fn uninterrupted() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file or a folder that is removed when this is dropped.
#[derive(Debug)]
pub(super) struct Temporary(PathBuf);

impl Temporary {
    pub fn new(path: PathBuf) -> Self {
        uninterrupted().push(path.clone());
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut paths = uninterrupted();
        remove(&self.0);
        paths.retain(|path| *path != self.0);
    }
}

/// What cannot be removed now is hidden, and the next export removes it.
pub(super) fn remove(path: &Path) {
    if fs::remove_file(path).is_err() {
        // Threads that still write cannot add files to a folder that has another name.
        let discarded = path.join("discarded");
        _ = fs::rename(path.join(NEW_FILES), discarded);
        _ = fs::remove_dir_all(path).or_else(|_| fs::remove_dir_all(path));
    }
}

/// The folder within a temporary folder that threads write into.
pub(super) const NEW_FILES: &str = "new";

/// Removes all of it, and then calls `end` before any thread can make more.
#[cfg(feature = "cli")]
pub fn discard_all(end: impl FnOnce()) {
    let paths = uninterrupted();
    paths.iter().for_each(|path| remove(path));
    end();
}
