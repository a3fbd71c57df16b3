//! Storing PC samples: in rocprofv3's CSV as they arrive, and in a spool for its JSON.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};
use sqtt_decode::Bytes;
use sqtt_decode::code::Binary;
use sqtt_decode::isa::Decoder;

use super::files::{Files, Table};
use super::records::{Sample, SampledPc};
use super::sample_json::Entry;
use super::wire::Wire;
use crate::SamplingMethod;
use crate::error::{Error, Result};

#[derive(Default)]
pub struct SampleFiles {
    /// One for each method that has samples.
    stores: Vec<MethodStore>,
    code: HashMap<u64, Option<Binary>>,
    /// The place in `texts` of each address that was looked up, if it has an instruction.
    places: HashMap<SampledPc, Option<usize>>,
    /// The instructions of the sampled functions, each with its source line.
    texts: Vec<(String, String)>,
}

struct MethodStore {
    method: SamplingMethod,
    table: Table,
    spool: File,
    /// What the spool holds whole. A write that fails is overwritten by the next.
    spool_bytes: u64,
    count: u64,
}

#[derive(Serialize)]
#[allow(non_snake_case)] // The fields are the columns.
struct Row<'a> {
    Sample_Timestamp: u64,
    Exec_Mask: u64,
    Dispatch_Id: u64,
    Instruction: &'a str,
    Instruction_Comment: &'a str,
    Correlation_Id: u64,
}

#[derive(Serialize)]
#[allow(non_snake_case)] // The fields are the columns.
struct StochasticColumns {
    Wave_Issued_Instruction: u8,
    Instruction_Type: &'static str,
    Stall_Reason: String,
    Wave_Count: u32,
}

impl MethodStore {
    fn create(files: &Files, method: SamplingMethod) -> Result<Self> {
        let ending = match method {
            SamplingMethod::HostTrap => "pc_sampling_host_trap.csv",
            SamplingMethod::Stochastic => "pc_sampling_stochastic.csv",
        };
        let spool = tempfile::tempfile_in(&files.folder).map_err(Error::writing(&files.folder))?;
        let table = Table::create(files.path(ending))?;
        Ok(Self { method, table, spool, spool_bytes: 0, count: 0 })
    }

    fn spool(&mut self, samples: &[Sample]) -> std::io::Result<()> {
        let mut bytes = Vec::with_capacity(size_of_val(samples));
        samples.iter().try_for_each(|sample| sample.put(&mut bytes))?;
        self.spool.write_all_at(&bytes, self.spool_bytes)?;
        self.spool_bytes += bytes.len() as u64;
        self.count += samples.len() as u64;
        Ok(())
    }
}

impl SampleFiles {
    /// `file_of` gives the path of a code object.
    pub fn add(
        &mut self,
        files: &Files,
        method: SamplingMethod,
        samples: &[Sample],
        file_of: impl Fn(u64) -> Option<PathBuf>,
    ) -> Result<()> {
        let places = Vec::from_iter(samples.iter().map(|sample| self.look_up(sample.pc, &file_of)));
        let known = self.stores.iter().position(|store| store.method == method);
        let index = known.unwrap_or(self.stores.len());
        if known.is_none() {
            self.stores.push(MethodStore::create(files, method)?);
        }
        let store = &mut self.stores[index];
        store.spool(samples).map_err(Error::writing(&files.folder))?;

        let rows = samples.iter().zip(places).map(|(sample, place)| {
            let text = place.map(|place| &self.texts[place]);
            let (instruction, comment) = text.map_or(("", ""), |text| (&text.0, &text.1));
            let row = Row {
                Sample_Timestamp: sample.timestamp,
                Exec_Mask: sample.exec_mask,
                Dispatch_Id: sample.dispatch_id,
                Instruction: instruction,
                Instruction_Comment: comment,
                Correlation_Id: sample.correlation_id.internal,
            };
            let more = StochasticColumns {
                Wave_Issued_Instruction: sample.has_issued(),
                Instruction_Type: sample.instruction_type(),
                Stall_Reason: sample.stall_reason(),
                Wave_Count: sample.wave_count,
            };
            (row, more)
        });
        match method {
            SamplingMethod::HostTrap => store.table.add(rows.map(|(row, _)| row)),
            SamplingMethod::Stochastic => store.table.add(rows),
        }
    }

    /// Decodes a function when its first sample comes.
    fn look_up(
        &mut self,
        pc: SampledPc,
        file_of: impl Fn(u64) -> Option<PathBuf>,
    ) -> Option<usize> {
        if let Some(&place) = self.places.get(&pc) {
            return place;
        }
        let code = self.code.entry(pc.code_object_id).or_insert_with(|| {
            let bytes = Bytes::new(std::fs::read(file_of(pc.code_object_id)?).ok()?);
            Binary::all_in("", &bytes, Decoder::builtin).ok()?.pop()
        });
        let function = code.as_ref().and_then(|code| code.decode(pc.code_object_offset));
        for instruction in function.into_iter().flat_map(|function| function.instructions) {
            let pc = SampledPc { code_object_offset: instruction.address, ..pc };
            self.places.entry(pc).or_insert_with(|| {
                self.texts.push((instruction.text().into(), instruction.source.to_string()));
                Some(self.texts.len() - 1)
            });
        }
        *self.places.entry(pc).or_default()
    }

    /// The texts and source lines that the JSON's samples point into.
    pub fn instructions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.texts.iter().map(|(text, source)| (text.as_str(), source.as_str()))
    }

    pub fn count(&self) -> u64 {
        self.stores.iter().map(|store| store.count).sum()
    }

    pub fn list(&self, method: SamplingMethod) -> SampleList<'_> {
        SampleList { files: self, method }
    }
}

/// Read from the disk while it is written, since there can be millions.
pub struct SampleList<'a> {
    files: &'a SampleFiles,
    method: SamplingMethod,
}

impl Serialize for SampleList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        let is_stochastic = self.method == SamplingMethod::Stochastic;
        for store in self.files.stores.iter().filter(|store| store.method == self.method) {
            let mut spool = BufReader::new(&store.spool);
            spool.rewind().map_err(S::Error::custom)?;
            for _ in 0..store.count {
                let sample = Sample::take(&mut spool).map_err(S::Error::custom)?;
                let place = self.files.places.get(&sample.pc).copied().flatten();
                list.serialize_element(&Entry::new(&sample, is_stochastic, place))?;
            }
        }
        list.end()
    }
}
