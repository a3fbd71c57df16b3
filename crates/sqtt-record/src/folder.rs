//! The output folder, and the earlier captures in it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::bail;
use sqtt_capture::store::{RESULTS, capture_files};
use sqtt_decode::error::{Error, Result};

/// How a results file of ours begins.
const SIGNATURE: &[u8] = br#"{"rocprofiler-sdk-tool":[{"sqtt":"#;

/// What to do if the folder holds a capture already.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Refuse,
    Append,
    Replace,
}

#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    was_created: bool,
    /// The files that go once there is a new capture.
    replaced: Vec<String>,
}

impl Folder {
    /// Makes sure that the folder can be written. Nothing in it is touched yet.
    pub fn prepare(path: &Path, existing: Existing) -> anyhow::Result<Self> {
        let was_created = !path.exists();
        fs::create_dir_all(path).map_err(Error::writing(path))?;
        let mut folder = Self { path: path.into(), was_created, replaced: Vec::new() };
        tempfile::tempfile_in(path).map_err(Error::writing(path))?;

        let earlier = capture_files(path).map_err(Error::reading(path))?;
        match existing {
            Existing::Refuse if !earlier.is_empty() => bail!(
                "{} holds a capture already; choose another folder, or pass --replace or --append",
                path.display()
            ),
            Existing::Replace => {
                let ours = earlier.iter().filter(|name| folder.is_our_results(name));
                let prefixes = Vec::from_iter(ours.filter_map(|name| name.strip_suffix(RESULTS)));
                let is_ours =
                    |name: &&String| prefixes.iter().any(|&prefix| name.starts_with(prefix));
                if let Some(foreign) = earlier.iter().find(|name| !is_ours(name)) {
                    return Err(Error::foreign_output(path.join(foreign)).into());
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

    /// Whether the folder holds a recording that a new one is to replace.
    pub fn replaces_any(&self) -> bool {
        !self.replaced.is_empty()
    }

    /// An empty one is a prefix that was claimed, on a disk that then filled up.
    fn is_our_results(&self, name: &str) -> bool {
        let mut head = Vec::new();
        let read = |file: File| file.take(SIGNATURE.len() as u64).read_to_end(&mut head);
        name.ends_with(RESULTS)
            && File::open(self.path.join(name)).and_then(read).is_ok()
            && (head.is_empty() || head == SIGNATURE)
    }

    /// Removes what a new capture replaces, or else the folder if it was made for nothing.
    pub fn finish(&self, has_new_capture: bool) -> Result<()> {
        if has_new_capture {
            let mut paths = self.replaced.iter().map(|name| self.path.join(name));
            return paths
                .try_for_each(|path| fs::remove_file(&path).map_err(Error::writing(&path)));
        }
        if self.was_created {
            _ = fs::remove_dir(&self.path);
        }
        Ok(())
    }
}
