//! One process's capture on disk, under rocprofv3's names, keys and columns. A
//! [`Recorder`](super::Recorder) and `sqtt record` both write through it.

pub mod records;
pub mod wire;

mod counter_csv;
mod files;
mod results;
mod sample_files;
mod sample_json;

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use files::{Files, Table};
pub use files::{RESULTS, capture_files};
use records::{CodeObject, CounterValue, Dispatch, Handle, Sample};
use results::Counts;
pub use results::{FullBuffer, KeptSource, Metadata, Own, Results, readable_name};
use sample_files::SampleFiles;

use super::SamplingMethod;
use super::error::Result;

/// The results file is brought up to date as data arrives, in case this process is killed. That
/// may take this long in all, and beyond that one part in [`SAVING_SHARE`] of the time.
const SAVING_ALLOWANCE: Duration = Duration::from_millis(200);
const SAVING_SHARE: u32 = 10;

/// One call's failure does not spoil the next, since a disk may have room again.
pub struct Store {
    folder: PathBuf,
    /// Claimed for the first file, since most processes of a script never use a GPU.
    files: Option<Files>,
    pub results: Results,
    counter_table: Option<Table>,
    samples: SampleFiles,
    /// How many code objects the results file has.
    described_code: usize,
    started: Instant,
    saving_time: Duration,
}

impl Store {
    /// Nothing is written yet.
    pub fn new(folder: PathBuf, results: Results) -> Self {
        Self {
            folder,
            files: None,
            results,
            counter_table: None,
            samples: SampleFiles::default(),
            described_code: 0,
            started: Instant::now(),
            saving_time: Duration::ZERO,
        }
    }

    /// Takes a prefix for the names, and writes the first results file.
    pub fn claim(&mut self) -> Result<Files> {
        if let Some(files) = &self.files {
            return Ok(files.clone());
        }
        let files = Files::claim(&self.folder, self.results.metadata.pid)?;
        self.files = Some(files.clone());
        self.save().map(|()| files)
    }

    fn save(&mut self) -> Result<()> {
        let Some(files) = &self.files else { return Ok(()) };
        let (start, none) = (Instant::now(), SampleFiles::default());
        let samples = if self.results.own.complete { &self.samples } else { &none };
        let written = files.replace(RESULTS, |out| self.results.write(samples, out));
        self.saving_time += start.elapsed();
        written.map(|()| self.described_code = self.results.code_objects.len())
    }

    /// Load addresses cannot wait, since a trace without markers needs them.
    fn save_if_due(&mut self) -> Result<()> {
        let has_time = self.saving_time <= SAVING_ALLOWANCE + self.started.elapsed() / SAVING_SHARE;
        let has_new_code = self.described_code < self.results.code_objects.len();
        if has_time || has_new_code { self.save() } else { Ok(()) }
    }

    /// `elf` is empty if the object could not be read.
    pub fn add_code(&mut self, object: CodeObject, elf: &[u8]) -> Result<()> {
        let id = object.code_object_id;
        let agent = self.results.agents.iter().find(|agent| agent.id == object.agent_id);
        let gpu = agent.map_or("", |agent| &agent.name).replace(|c: char| !c.is_alphanumeric(), "");
        let ending = format!("{gpu}_code_object_id_{id}.out");
        let written = (!elf.is_empty()).then(|| {
            let files = self.claim()?;
            files.create(&ending, elf).map(|()| files.name(&ending))
        });
        let name = written.as_ref().and_then(|name| name.as_ref().ok()).cloned();
        self.results.code_objects.insert(id, (object, name.unwrap_or_default()));
        written.transpose().map(drop)
    }

    /// Where a code object was saved.
    pub fn code_file(&self, id: u64) -> Option<PathBuf> {
        Some(self.folder.join(&self.results.code_objects.get(&id)?.1))
    }

    /// There is a `remedy` if the buffer filled up.
    pub fn add_trace(
        &mut self,
        agent: Handle,
        engine: u32,
        dispatch_id: u64,
        bytes: &[u8],
        remedy: Option<String>,
    ) -> Result<()> {
        let ending = format!("{}_shader_engine_{engine}_{dispatch_id}.att", agent.handle);
        let files = self.claim()?;
        let file = files.name(&ending);
        if self.results.trace_files.contains(&file) {
            // No known SDK splits a single buffer into chunks, but the newest interface allows it.
            files.replace(&ending, |out| {
                io::copy(&mut File::open(files.path(&ending))?, out)?;
                out.write_all(bytes)
            })?;
        } else {
            files.create(&ending, bytes)?;
            self.results.trace_files.insert(file.clone());
        }
        self.results.traced.insert(dispatch_id);
        let full = remedy.map(|remedy| FullBuffer { dispatch_id, engine, file, remedy });
        self.results.own.full_buffers.extend(full);
        self.save_if_due()
    }

    pub fn add_counts(&mut self, dispatch: Dispatch, records: Vec<CounterValue>) -> Result<()> {
        let counts = Counts { thread_id: dispatch.thread_id, dispatch_data: dispatch, records };
        let files = self.claim()?;
        let table = match &mut self.counter_table {
            Some(table) => table,
            none => none.insert(Table::create(files.path("counter_collection.csv"))?),
        };
        let written = table.add(counter_csv::rows(&self.results, &counts));
        self.results.counts.push(counts);
        written.and(self.save_if_due())
    }

    pub fn add_samples(&mut self, method: SamplingMethod, samples: &[Sample]) -> Result<()> {
        if samples.is_empty() {
            return Ok(());
        }
        let files = self.claim()?;
        let file_of = |id| Some(self.folder.join(&self.results.code_objects.get(&id)?.1));
        self.samples.add(&files, method, samples, file_of)
    }

    pub fn sample_count(&self) -> u64 {
        self.samples.count()
    }

    /// Writes the last version of the results file, which alone has the samples.
    pub fn finish(&mut self) -> Result<()> {
        self.results.own.complete = true;
        self.save()
    }

    pub fn discard(&mut self) {
        self.files.take().inspect(Files::remove_all);
    }
}
