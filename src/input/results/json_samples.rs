//! The lists of PC samples in rocprofv3's `*_results.json`.

use std::borrow::Cow;
use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Results;
use crate::input::measured::{SampleTally, SampledSite, SampledState};
use crate::units::Pc;

/// What the samples' `inst_index` points into.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Strings {
    pc_sample_instructions: Vec<String>,
    pc_sample_comments: Vec<String>,
}

/// A list that was counted while it was read. A site is a PC and an `inst_index`.
#[derive(Default)]
pub(super) struct SampleList(SampleTally<(Pc, Option<i64>)>);

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    record: Record<'a>,
    inst_index: Option<i64>,
}

#[derive(Deserialize)]
struct Record<'a> {
    pc: Place,
    dispatch_id: u64,
    wave_issued: Option<Flag>,
    #[serde(borrow, default)]
    snapshot: Snapshot<'a>,
}

#[derive(Deserialize)]
struct Place {
    code_object_id: u64,
    code_object_offset: u64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Number(u64),
    Boolean(bool),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Snapshot<'a> {
    #[serde(borrow)]
    stall_reason: Cow<'a, str>,
}

impl<'de> Deserialize<'de> for SampleList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for SampleList {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of PC samples")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Entry { record, inst_index }) = list.next_element()? {
            let Place { code_object_id: code_object, code_object_offset: address } = record.pc;
            let has_issued = record.wave_issued.map(|flag| match flag {
                Flag::Number(number) => number != 0,
                Flag::Boolean(boolean) => boolean,
            });
            let state = SampledState::new(has_issued, &record.snapshot.stall_reason);
            self.0.add(record.dispatch_id, (Pc { code_object, address }, inst_index), state);
        }
        Ok(self)
    }
}

impl SampleList {
    pub fn add_to(self, results: &mut Results, strings: &Strings) {
        results.add_samples(self.0.finish(|(pc, index)| {
            let index = index.and_then(|index| usize::try_from(index).ok());
            let string = |list: &[String]| index.and_then(|index| list.get(index).cloned());
            SampledSite {
                pc: Some(pc),
                text: string(&strings.pc_sample_instructions).unwrap_or_default(),
                source: string(&strings.pc_sample_comments).unwrap_or_default(),
            }
        }));
    }
}
