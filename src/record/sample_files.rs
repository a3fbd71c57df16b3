//! Storing PC samples: in rocprofv3's CSV as they arrive, and in a spool for its JSON.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};

use super::folder::{Files, Table};
use super::options::SamplingMethod;
use super::records::{Sample, SampledPc};
use super::sample_json::Entry;
use super::wire::Wire;
use crate::code::Binary;
use crate::error::{Error, Result};
use crate::input::Blob;
use crate::isa::Disassembler;

pub struct SampleFiles {
    pub method: SamplingMethod,
    table: Table,
    spool: File,
    /// What the spool holds whole. A write that fails is overwritten by the next.
    spool_bytes: u64,
    pub count: u64,
    folder: PathBuf,
    code: HashMap<u64, Option<Binary>>,
    /// The place in `texts` of each address that was looked up, if it has an instruction.
    places: HashMap<SampledPc, Option<usize>>,
    /// The instructions of the sampled functions, each with its source line.
    texts: Vec<(String, String)>,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(rename = "Sample_Timestamp")]
    timestamp: u64,
    #[serde(rename = "Exec_Mask")]
    exec_mask: u64,
    #[serde(rename = "Dispatch_Id")]
    dispatch: u64,
    #[serde(rename = "Instruction")]
    instruction: &'a str,
    #[serde(rename = "Instruction_Comment")]
    comment: &'a str,
    #[serde(rename = "Correlation_Id")]
    correlation: u64,
}

#[derive(Serialize)]
struct StochasticColumns {
    #[serde(rename = "Wave_Issued_Instruction")]
    has_issued: u8,
    #[serde(rename = "Instruction_Type")]
    instruction_type: &'static str,
    #[serde(rename = "Stall_Reason")]
    stall_reason: &'static str,
    #[serde(rename = "Wave_Count")]
    wave_count: u32,
}

impl SampleFiles {
    pub fn create(files: &Files, method: SamplingMethod) -> Result<Self> {
        let ending = match method {
            SamplingMethod::HostTrap => "pc_sampling_host_trap.csv",
            SamplingMethod::Stochastic => "pc_sampling_stochastic.csv",
        };
        Ok(Self {
            method,
            spool: files.folder.nameless_file()?,
            table: Table::create(files.path(ending))?,
            spool_bytes: 0,
            count: 0,
            folder: files.folder.path().into(),
            code: HashMap::new(),
            places: HashMap::new(),
            texts: Vec::new(),
        })
    }

    /// `file_of` names the file of a code object.
    pub fn add<'a>(&mut self, samples: &[Sample], file_of: impl Fn(u64) -> Option<&'a str>) -> Result<()> {
        let mut bytes = Vec::with_capacity(size_of_val(samples));
        (samples.iter().try_for_each(|sample| sample.put(&mut bytes)))
            .and_then(|()| self.spool.write_all_at(&bytes, self.spool_bytes))
            .map_err(Error::writing(&self.folder))?;
        self.spool_bytes += bytes.len() as u64;
        self.count += samples.len() as u64;

        let places = Vec::from_iter(samples.iter().map(|sample| self.look_up(sample.pc, &file_of)));
        let rows = samples.iter().zip(places).map(|(sample, place)| {
            let text = place.map(|place| &self.texts[place]);
            let (instruction, comment) = text.map_or(("", ""), |text| (&text.0, &text.1));
            let row = Row {
                timestamp: sample.timestamp,
                exec_mask: sample.exec_mask,
                dispatch: sample.dispatch_id,
                instruction,
                comment,
                correlation: sample.correlation_id.internal,
            };
            let more = StochasticColumns {
                has_issued: sample.has_issued(),
                instruction_type: sample.instruction_type(),
                stall_reason: sample.stall_reason(),
                wave_count: sample.wave_count,
            };
            (row, more)
        });
        match self.method {
            SamplingMethod::HostTrap => self.table.add(rows.map(|(row, _)| row)),
            SamplingMethod::Stochastic => self.table.add(rows),
        }
    }

    /// Decodes a function when its first sample comes.
    fn look_up<'a>(&mut self, pc: SampledPc, file_of: impl Fn(u64) -> Option<&'a str>) -> Option<usize> {
        if let Some(&place) = self.places.get(&pc) {
            return place;
        }
        let code = self.code.entry(pc.code_object_id).or_insert_with(|| {
            let blob = Blob::given(&self.folder.join(file_of(pc.code_object_id)?));
            Binary::all_in(&blob.name, &blob.open().ok()?, Disassembler::default()).ok()?.pop()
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
}

impl Serialize for SampleFiles {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut spool = BufReader::new(&self.spool);
        spool.rewind().map_err(S::Error::custom)?;
        let mut list = serializer.serialize_seq(None)?;
        for _ in 0..self.count {
            let sample = Sample::take(&mut spool).map_err(S::Error::custom)?;
            let place = self.places.get(&sample.pc).copied().flatten();
            let is_stochastic = self.method == SamplingMethod::Stochastic;
            list.serialize_element(&Entry::new(&sample, is_stochastic, place))?;
        }
        list.end()
    }
}
