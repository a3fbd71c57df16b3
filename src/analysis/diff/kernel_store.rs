//! Keeps each launch's loops, instructions and findings out of memory until they are compared.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::PathBuf;

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::{Deserialize, Serialize};

use crate::analysis::findings::{Bound, Finding};
use crate::analysis::profile::Profile;
use crate::analysis::summary::{Achieved, KernelSummary, Resources, Work};
use crate::error::{Error, Result};
use crate::input::{Bytes, Spool};

/// What a comparison reads of a kernel's summary. It has to read that of every earlier release.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredKernel {
    #[serde(flatten)]
    pub profile: Profile,
    #[serde(default)]
    pub resources: Resources,
    pub occupancy: Option<Achieved>,
    /// A baseline of an earlier release has neither this nor the rest.
    pub bound: Option<Bound>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    pub work: Option<Work>,
    pub packed_profile: Option<String>,
}

impl From<KernelSummary> for StoredKernel {
    fn from(summary: KernelSummary) -> Self {
        let KernelSummary { profile, resources, occupancy, bound, findings, work, .. } = summary;
        let (bound, packed_profile) = (Some(bound), summary.packed_profile);
        Self { profile, resources, occupancy, bound, findings, work, packed_profile }
    }
}

impl StoredKernel {
    /// `packed` is what [`KernelStore::put`] wrote.
    pub fn unpacked(packed: &[u8]) -> io::Result<Self> {
        let mut json = Vec::new();
        ZlibDecoder::new(packed).read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }
}

#[derive(Debug)]
pub(super) struct KernelStore {
    folder: PathBuf,
    spool: Spool,
    encoder: ZlibEncoder<Vec<u8>>,
}

impl Default for KernelStore {
    fn default() -> Self {
        let folder = std::env::temp_dir();
        let encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        Self { spool: Spool::in_folder(&folder), folder, encoder }
    }
}

impl KernelStore {
    /// Returns where the kernel lies in what [`Self::finish`] gives.
    pub fn put(&mut self, kernel: &StoredKernel) -> Result<Range<usize>> {
        let start = self.spool.len() as usize;
        let mut write = || {
            self.encoder.write_all(&serde_json::to_vec(kernel)?)?;
            self.spool.write_all(&self.encoder.reset(Vec::new())?)
        };
        write().map_err(Error::writing(&self.folder))?;
        Ok(start..self.spool.len() as usize)
    }

    pub fn finish(self) -> Result<Bytes> {
        self.spool.finish().map_err(Error::writing(&self.folder))
    }
}
