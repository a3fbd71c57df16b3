//! Formats whose files lie loose in the output folder, with no directory for each dispatch.
//!
//! Such a file is ours if the manifest or the journal names it.

use std::fs;
use std::path::Path;

use super::{Destination, STAGING, begin_publishing, exists, remove, rename};
use crate::error::{Error, Result};
use crate::export::folder::Folder;
use crate::pipeline::Dispatch;

fn make_parent(file: &Path) -> Result<()> {
    let parent = file.parent().unwrap_or(file);
    fs::create_dir_all(parent).map_err(Error::writing(parent))
}

impl Destination {
    /// Has `write` create the files that `names` gives for a dispatch, out of sight, and then moves
    /// them into place. Returns them as the manifest names them.
    pub fn write_loose<T>(
        &mut self,
        dispatch: Dispatch<'_>,
        names: impl Fn(Dispatch<'_>) -> Vec<String>,
        write: impl FnOnce(&Folder) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        let folder = Folder::new(self.out.join(STAGING), String::new(), self.gzip);
        let stored =
            |d: Dispatch<'_>| Vec::from_iter(names(d).iter().map(|name| folder.stored_name(name)));
        let journal_lines = self.claim(dispatch, stored)?;
        names(dispatch).iter().try_for_each(|name| make_parent(&folder.path().join(name)))?;
        let written = write(&folder)?;

        // All old files go before a new one comes, so a dispatch is never a mix of both.
        let files = folder.into_files();
        begin_publishing(&self.out, &journal_lines)?;
        files.iter().try_for_each(|name| remove(&self.out.join(name)))?;
        files.iter().try_for_each(|name| make_parent(&self.out.join(name)))?;
        for name in &files {
            rename(&self.out.join(STAGING).join(name), &self.out.join(name))?;
        }
        Ok((written, files))
    }

    /// Whether something of someone else's has this name.
    pub(super) fn is_foreign_loose_file(&self, name: &str) -> bool {
        let path = self.out.join(name);
        exists(&path) && (path.is_dir() || !self.earlier.contains_key(name))
    }

    /// An `.rgp` file is a capture too, and must outlive being read.
    pub(super) fn check_inputs(&self, dispatch: Dispatch<'_>) -> Result<()> {
        let inputs = Vec::from_iter(dispatch.containers_of_capture().flat_map(Path::canonicalize));
        let is_input = |real: &Path| inputs.iter().any(|input| real == input);
        let mut captures = (self.earlier.keys().filter(|name| name.contains(".rgp")))
            .map(|name| self.out.join(name));
        match captures.find(|path| path.canonicalize().is_ok_and(|real| is_input(&real))) {
            None => Ok(()),
            Some(path) => Err(Error::InvalidOption(format!(
                "{} is part of the capture, and this export would replace it; choose another \
                 output folder",
                path.display()
            ))),
        }
    }

    /// Removes a file of an earlier export, and the folders that this leaves empty.
    pub(super) fn remove_loose_file(&self, name: &str) -> Result<()> {
        remove(&self.out.join(name))?;
        for (end, _) in name.rmatch_indices('/') {
            _ = fs::remove_dir(self.out.join(&name[..end]));
        }
        Ok(())
    }
}
