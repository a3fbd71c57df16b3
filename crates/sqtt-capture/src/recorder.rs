//! Saves what was profiled as a capture, on a thread of its own.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, fs, mem};

use super::agent::Agent;
use super::code_objects::CodeObject;
use super::error::{Error, Result};
use super::launch_writer::{Item, Launch, LaunchWriter};
use super::pool::{Capacity, Delivery, Pool};

const CAPACITY: Capacity = Capacity { buffers: 0, samples_per_buffer: 0, block_bytes: 1 << 30 };

/// What a [`Recorder`] has saved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recorded {
    /// How many launches.
    pub launches: u64,
    /// The URIs of code objects that are missing, because the program had freed their files.
    pub missing_code: Vec<String>,
}

/// Writes a capture that `Capture::open` and every command read.
///
/// Dropping it is [`finish`](Self::finish) without the result.
pub struct Recorder {
    agent: Agent,
    pool: Pool<(), Item>,
    failure: Arc<Mutex<Option<Error>>>,
    /// The code objects that the current set of files has.
    known: Vec<CodeObject>,
    recorded: Recorded,
}

impl Recorder {
    /// Creates `folder` if need be. Files that it holds already are never replaced.
    pub fn create(agent: &Agent, folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let folder = (fs::create_dir_all(folder).and_then(|()| folder.canonicalize()))
            .map_err(Error::writing(folder))?;
        let mut writer = LaunchWriter::create(agent.clone(), folder)?;
        let failure = Arc::new(Mutex::new(None));
        let first_failure = Arc::clone(&failure);
        let pool = Pool::start(CAPACITY, move |delivery| {
            if let Delivery::Block(item) = delivery
                && let Err(error) = writer.write(item)
            {
                first_failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
            }
        });
        let (agent, pool) = (agent.clone(), pool.map_err(Error::no_thread)?);
        Ok(Self { agent, pool, failure, known: Vec::new(), recorded: Recorded::default() })
    }

    /// Saves a launch with the code objects that are loaded now, and returns its dispatch id.
    ///
    /// It does not wait for the disk, so a failure to write is reported by a later call.
    pub fn save(&mut self, launch: Launch) -> Result<u64> {
        let code = self.save_code();
        self.recorded.launches += 1;
        let traces: usize = launch.traces.iter().map(|trace| trace.bytes.len()).sum();
        let bytes = traces + size_of_val(launch.samples.as_slice());
        self.send(Item::Launch(self.recorded.launches, launch), bytes)?;
        code.and_then(|()| self.check()).map(|()| self.recorded.launches)
    }

    /// Waits while more than 1 GiB is yet to be written. Calling it between launches bounds memory.
    pub fn wait_for_room(&self) {
        self.pool.wait_for_room();
    }

    /// Waits until everything has been written.
    pub fn finish(mut self) -> Result<Recorded> {
        self.close().map(|()| mem::take(&mut self.recorded))
    }

    fn save_code(&mut self) -> Result<()> {
        let mut new = CodeObject::all(&self.agent)?;
        // These traces do not say what was loaded when, so a set of files uses an address once.
        let replaces =
            |new: &CodeObject| self.known.iter().any(|old| old != new && old.overlaps(new));
        if new.iter().any(replaces) {
            self.known.clear();
            self.send(Item::NextSet, 0)?;
        }
        new.retain(|object| !self.known.contains(object));
        for object in new {
            let file = object.file();
            if file.is_none() && !self.recorded.missing_code.contains(&object.uri) {
                self.recorded.missing_code.push(object.uri.clone());
            }
            let bytes = file.as_ref().map_or(0, Vec::len);
            self.send(Item::Code(object.clone(), file), bytes)?;
            self.known.push(object);
        }
        Ok(())
    }

    fn send(&self, item: Item, bytes: usize) -> Result<()> {
        let gone = |_| Error::Consumer("has panicked, or belongs to the parent process".into());
        self.pool.send(item, bytes).map_err(gone)
    }

    fn check(&self) -> Result<()> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }

    fn close(&self) -> Result<()> {
        self.send(Item::End, 0)?;
        if self.pool.close() { self.check() } else { Err(Error::consumer_panicked()) }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        _ = self.close();
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recorder({:?}, {:?})", self.agent, self.recorded)
    }
}
