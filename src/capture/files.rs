//! A recorder's files, which have rocprofv3's names, keys and columns.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::process;

use serde_json::{Value, json};

use super::agent::Agent;
use super::code_objects::CodeObject;
use super::error::{Error, Result};
use super::recorder::Launch;
use super::sample::Sample;
use super::sample_json;

const COUNTER_COLUMNS: [&str; 6] =
    ["Dispatch_Id", "Agent_Id", "Process_Id", "Kernel_Name", "Counter_Name", "Counter_Value"];
const SAMPLE_LISTS: [&str; 2] = ["pc_sample_host_trap", "pc_sample_stochastic"];

/// One piece of work for the writing thread.
pub enum Item {
    Code(CodeObject, Option<Vec<u8>>),
    /// With its dispatch id.
    Launch(u64, Launch),
    /// Ends this set of files, and begins one with another prefix.
    NextSet,
    End,
}

/// One set of files with a common prefix, which a reader takes for one process.
pub struct Files {
    agent: Agent,
    folder: PathBuf,
    prefix: String,
    /// Their ids count from 1.
    code: Vec<CodeObject>,
    /// How many of them the results file has.
    described: usize,
    counters: Option<csv::Writer<File>>,
    /// The text of each of [`SAMPLE_LISTS`], which waits for the last version of the results.
    samples: [Option<File>; 2],
}

impl Files {
    pub fn create(agent: Agent, folder: PathBuf) -> Result<Self> {
        let pid = process::id();
        let mut prefix = pid.to_string();
        for attempt in 2_u64.. {
            let path = folder.join(format!("{prefix}_results.json"));
            match File::create_new(&path) {
                Ok(_) => break,
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(Error::Write { path, cause });
                }
                Err(_) => prefix = format!("{pid}-{attempt}"),
            }
        }
        let (code, samples) = (Vec::new(), [None, None]);
        let mut files = Self { agent, folder, prefix, code, described: 0, counters: None, samples };
        files.write_results([None, None]).map(|()| files)
    }

    pub fn write(&mut self, item: Item) -> Result<()> {
        match item {
            Item::Code(object, file) => {
                self.code.push(object);
                let name = format!("{}_code_object_id_{}.out", self.agent.name(), self.code.len());
                file.map_or(Ok(()), |bytes| self.write_new(&name, &bytes))
            }
            Item::Launch(id, launch) => self.write_launch(id, &launch),
            Item::NextSet => {
                let ended = self.write(Item::End);
                *self = Self::create(self.agent.clone(), self.folder.clone())?;
                ended
            }
            Item::End => {
                let samples = std::mem::take(&mut self.samples);
                self.write_results(samples)
            }
        }
    }

    /// One part's failure does not cost the others.
    fn write_launch(&mut self, id: u64, launch: &Launch) -> Result<()> {
        let mut outcome = Ok(());
        if self.described < self.code.len() {
            outcome = self.write_results([None, None]);
        }
        for trace in &launch.traces {
            let name = format!("{}_shader_engine_{}_{id}.att", self.agent.number, trace.engine);
            outcome = outcome.and(self.write_new(&name, &trace.bytes));
        }
        if !launch.counters.is_empty() {
            let path = self.path("counter_collection.csv");
            outcome = outcome.and(self.append_counters(&path, id, launch).map_err(writing(&path)));
        }
        outcome.and(self.spool_samples(id, &launch.samples).map_err(writing(&self.folder)))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{}_{name}", self.prefix))
    }

    fn write_new(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path(name);
        File::create_new(&path).and_then(|mut file| file.write_all(bytes)).map_err(writing(&path))
    }

    fn append_counters(&mut self, path: &Path, id: u64, launch: &Launch) -> io::Result<()> {
        let table = match &mut self.counters {
            Some(table) => table,
            none => {
                let mut builder = csv::WriterBuilder::new();
                builder.quote_style(csv::QuoteStyle::NonNumeric);
                let table = none.insert(builder.from_writer(File::create_new(path)?));
                table.write_record(COUNTER_COLUMNS)?;
                table
            }
        };
        for value in &launch.counters {
            let (agent, name) = (self.agent.number, value.event.to_string());
            table.serialize((id, agent, process::id(), &launch.kernel, name, value.total()))?;
        }
        table.flush()
    }

    fn spool_samples(&mut self, id: u64, samples: &[Sample]) -> io::Result<()> {
        for run in samples.chunk_by(|a, b| a.snapshot.is_some() == b.snapshot.is_some()) {
            let spool = match &mut self.samples[usize::from(run[0].snapshot.is_some())] {
                Some(spool) => spool,
                none => none.insert(tempfile::tempfile_in(&self.folder)?),
            };
            let mut separator = if spool.stream_position()? == 0 { "" } else { ",\n" };
            let mut text = BufWriter::new(spool);
            for sample in run {
                let owner = (1..).zip(&self.code).find(|(_, object)| object.holds(sample.pc));
                let pc = owner.map_or((0, sample.pc), |(id, object)| {
                    (id, sample.pc.wrapping_sub(object.load_delta))
                });
                write!(
                    text,
                    "{separator}{}",
                    sample_json::entry(sample, id, pc, self.agent.name())
                )?;
                separator = ",\n";
            }
            text.flush()?;
        }
        Ok(())
    }

    /// Replaces the file in one step, so that a crash leaves a whole one.
    fn write_results(&mut self, samples: [Option<File>; 2]) -> Result<()> {
        let (path, draft) = (self.path("results.json"), self.path("results.part"));
        let write = || {
            let mut text = BufWriter::new(File::create(&draft)?);
            write!(text, r#"{{"rocprofiler-sdk-tool":[{{"#)?;
            for (key, value) in self.facts() {
                writeln!(text, r#""{key}":{value},"#)?;
            }
            write!(text, r#""buffer_records":{{"kernel_dispatch":[]"#)?;
            for (key, spool) in SAMPLE_LISTS.into_iter().zip(samples) {
                write!(text, r#","{key}":["#)?;
                if let Some(mut spool) = spool {
                    spool.rewind()?;
                    io::copy(&mut spool, &mut text)?;
                }
                write!(text, "]")?;
            }
            writeln!(text, "}}}}]}}")?;
            text.flush()?;
            fs::rename(&draft, &path)
        };
        write().map_err(writing(&path))?;
        self.described = self.code.len();
        Ok(())
    }

    fn facts(&self) -> [(&str, Value); 3] {
        let agent = json!({ "handle": self.agent.number });
        let objects = (1_u64..).zip(&self.code).map(|(id, object)| {
            json!({
                "code_object_id": id,
                "agent_id": agent,
                "uri": object.uri,
                "load_base": object.load_base,
                "load_size": object.load_size,
                "load_delta": object.load_delta as i64,
            })
        });
        // The list is indexed by id.
        let objects = [json!({ "code_object_id": 0 })].into_iter().chain(objects);
        [
            ("metadata", json!({ "pid": process::id() })),
            ("agents", json!([{ "id": agent, "name": self.agent.name() }])),
            ("code_objects", objects.collect()),
        ]
    }
}

fn writing(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Write { path: path.into(), cause }
}
