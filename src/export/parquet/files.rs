//! A file for each table, which dispatches fill one after another.

use std::path::Path;

use sqtt_tables::Table;
use sqtt_tables::parquet::{FileWriter, Pages};

use crate::error::Result;
use crate::export::ExportedDispatch;
use crate::export::destination::Destination;
use crate::export::folder::{Folder, OutputFile};
use crate::export::format::part_of;
use crate::lean::Collect;
use crate::pipeline::RawDispatch;

/// Raised when a column goes or changes its meaning. Columns and tables may be added without that.
const FORMAT_VERSION: &str = "1";
/// The next dispatch begins new files once these hold this much together.
const FULL_BYTES: usize = 256 << 20;

pub(super) struct FileSet {
    folder: Folder,
    /// In the order of [`Table::ALL`].
    files: Vec<(FileWriter, OutputFile)>,
    /// What they hold so far.
    pub dispatches: Vec<ExportedDispatch>,
}

impl FileSet {
    pub fn new(first: RawDispatch<'_>, destination: &mut Destination<'_>) -> Result<Self> {
        let names = Table::ALL.map(|table| part_of(first, table));
        let folder = destination.stage_loose(&names)?;
        let begin = |(table, name): (Table, &String)| -> Result<_> {
            let mut file = folder.create(name)?;
            Ok((file.append(|out| FileWriter::new(table, out))?, file))
        };
        let files = Table::ALL.into_iter().zip(&names).map(begin).collect::<Result<_>>()?;
        Ok(Self { folder, files, dispatches: Vec::new() })
    }

    /// Where temporary files belong.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn add(&mut self, pages: Pages, bytes: &[u8]) -> Result<()> {
        let (writer, file) = &mut self.files[pages.table as usize];
        file.append(|out| writer.add(pages, bytes, out))
    }

    pub fn is_full(&self) -> bool {
        self.files.iter().map(|(writer, _)| writer.written()).sum::<usize>() >= FULL_BYTES
    }

    /// Returns the dispatches, each with the names of the files.
    pub fn finish(self) -> Result<Vec<ExportedDispatch>> {
        let Self { folder, files, mut dispatches } = self;
        let gpus = dispatches.iter().map(|dispatch| dispatch.gpu.as_str()).into_set();
        let gpus = Vec::from_iter(gpus).join(",");
        for (table, (writer, mut file)) in Table::ALL.into_iter().zip(files) {
            let metadata = [
                ("sqtt.format_version", FORMAT_VERSION),
                ("sqtt.table", table.name()),
                ("sqtt.gpu", gpus.as_str()),
            ];
            file.append(|out| writer.finish(&metadata, out))?;
            file.finish()?;
        }
        let files = folder.into_files();
        for dispatch in &mut dispatches {
            (dispatch.files, dispatch.checksums) = files.iter().cloned().unzip();
        }
        Ok(dispatches)
    }
}
