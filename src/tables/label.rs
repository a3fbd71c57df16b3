//! The default `label`, which must tell the captures of a fleet apart.
//!
//! Neither names nor ids do: a script gives each capture the same folder, and each container the
//! same process id. But no two runs have the same timing.

use flate2::Crc;

use crate::input::{Blob, length_and_ends};
use crate::parallel;
use crate::pipeline::{Capture, Dispatch};

impl Capture {
    /// The `label` of its tables, unless another is given: the name of its folder or file, and a
    /// checksum of its first and last traces, as in `capture-5f0c91e2`.
    pub fn label(&self) -> String {
        // Outside the cell, since a thread that waits for others may take up a second call.
        let label = self.label.get().cloned().unwrap_or_else(|| {
            let whole = self.path().canonicalize().unwrap_or_default();
            let name = self.path().file_name().or(whole.file_name()).unwrap_or_default();
            format!("{}-{:08x}", name.to_string_lossy(), self.checksum())
        });
        self.label.get_or_init(|| label).clone()
    }

    fn checksum(&self) -> u32 {
        let dispatches = Vec::from_iter(self.dispatches());
        let mut traced = dispatches.iter().map(Dispatch::timed_files).filter(|f| !f.is_empty());
        let files = [traced.next(), traced.next_back()].into_iter().flatten().flatten();
        let mut sum = Crc::new();
        parallel::map(files, ends_of).iter().for_each(|ends| sum.update(ends));
        sum.sum()
    }
}

/// Its length, start and end. Decoding reports a file that cannot be read.
fn ends_of(file: Blob) -> Vec<u8> {
    file.salvage().map_or(Vec::new(), |(bytes, _)| length_and_ends(&bytes))
}
