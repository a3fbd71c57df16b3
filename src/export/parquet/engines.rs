//! Encodes the shader engines of a dispatch at the same time, and writes them in their order.
//!
//! The engine whose turn it is writes to the files. The others keep their pages in spools until
//! then, so the bytes do not depend on which finished first.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sqtt_tables::parquet::{PageEncoder, Pages};
use sqtt_tables::{Block, Origin, Table};

use super::files::FileSet;
use crate::error::{Error, Result};
use crate::export::Progress;
use crate::input::Spool;
use crate::pipeline::{Outcome, Trace};
use crate::tables::{Receiver, stream};

/// Adds the rows of `trace`, which has these `engines`, to `files`.
pub(super) fn write(
    trace: &Trace<'_>,
    engines: &[u32],
    origin: Origin,
    files: &mut FileSet,
    progress: &dyn Progress,
) -> Result<Outcome> {
    let (folder, turn) = (files.path().to_owned(), AtomicUsize::new(0));
    let output = Mutex::new(Output { files, finished: BTreeMap::new() });
    let shared = Shared { encoder: PageEncoder::new(origin), progress, folder, turn, output };
    stream(trace, &Table::ALL, &|engine| EnginePages {
        shared: &shared,
        position: engines.iter().take_while(|&&other| Some(other) != engine).count(),
        waiting: None,
    })
}

struct Shared<'a> {
    encoder: PageEncoder,
    progress: &'a dyn Progress,
    folder: PathBuf,
    /// The position of the first engine that is not wholly written. It changes under the lock.
    turn: AtomicUsize,
    output: Mutex<Output<'a>>,
}

struct Output<'a> {
    files: &'a mut FileSet,
    /// By position, the engines that ended before their turn.
    finished: BTreeMap<usize, Option<Waiting>>,
}

struct Waiting {
    pages: Vec<Pages>,
    bytes: Spool,
}

impl Output<'_> {
    fn catch_up(&mut self, waiting: Option<Waiting>, folder: &Path) -> Result<()> {
        let Some(Waiting { pages, bytes }) = waiting else { return Ok(()) };
        let bytes = bytes.finish().map_err(Error::writing(folder))?;
        let mut end = 0;
        pages.into_iter().try_for_each(|pages| {
            let start = end;
            end += pages.bytes();
            self.files.add(pages, &bytes[start..end])
        })
    }
}

struct EnginePages<'s, 'a> {
    shared: &'s Shared<'a>,
    /// Among the engines. The code comes after them.
    position: usize,
    waiting: Option<Waiting>,
}

impl<'s, 'a> EnginePages<'s, 'a> {
    fn output(&self) -> MutexGuard<'s, Output<'a>> {
        self.shared.output.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Receiver for EnginePages<'_, '_> {
    const IN_ORDER: bool = false;

    fn take(&mut self, block: Block) -> Result<()> {
        let Shared { encoder, folder, turn, .. } = self.shared;
        let (pages, bytes) = encoder.encode(block).map_err(Error::writing(folder))?;
        if turn.load(Relaxed) == self.position {
            let mut output = self.output();
            output.catch_up(self.waiting.take(), folder)?;
            return output.files.add(pages, &bytes);
        }
        let empty = || Waiting { pages: Vec::new(), bytes: Spool::in_folder(folder) };
        let waiting = self.waiting.get_or_insert_with(empty);
        waiting.pages.push(pages);
        waiting.bytes.write_all(&bytes).map_err(Error::writing(folder))
    }

    fn advance(&self, bytes: u64) {
        self.shared.progress.advance(bytes);
    }

    fn finish(self) -> Result<()> {
        let (Shared { folder, turn, .. }, mut output) = (self.shared, self.output());
        output.finished.insert(self.position, self.waiting);
        while let Some(waiting) = output.finished.remove(&turn.load(Relaxed)) {
            output.catch_up(waiting, folder)?;
            turn.fetch_add(1, Relaxed);
        }
        Ok(())
    }
}
