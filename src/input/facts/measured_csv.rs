//! rocprofv3's `*_pc_sampling_*.csv` and `*_counter_collection.csv`.
//!
//! They are written as the program runs, so a crash may cut one. The rows before are kept.

use std::collections::HashSet;
use std::sync::Arc;

use csv::ByteRecord;
use serde::Deserialize;

use super::{Facts, function_name};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::measured::{SampleTally, SampledSite, SampledState};

#[derive(Deserialize)]
struct SampleRow<'a> {
    #[serde(rename = "Dispatch_Id")]
    dispatch: u64,
    #[serde(rename = "Instruction")]
    text: &'a [u8],
    #[serde(rename = "Instruction_Comment")]
    source: &'a [u8],
    #[serde(rename = "Wave_Issued_Instruction")]
    has_issued: Option<u8>,
    #[serde(rename = "Stall_Reason", default)]
    reason: &'a str,
}

#[derive(Deserialize)]
struct CounterRow<'a> {
    #[serde(rename = "Dispatch_Id")]
    dispatch: u64,
    /// `Agent 2`, or only the number.
    #[serde(rename = "Agent_Id", default)]
    agent: &'a str,
    #[serde(rename = "Kernel_Name", default)]
    kernel: &'a [u8],
    #[serde(rename = "Counter_Name")]
    name: &'a str,
    #[serde(rename = "Counter_Value")]
    value: f64,
}

pub(super) fn read_samples(text: &[u8]) -> Facts {
    let mut tally = SampleTally::default();
    let mut facts = Facts::default();
    let damage = for_each_row(text, |record, header| {
        let row: SampleRow<'_> = record.deserialize(Some(header))?;
        let [text, source] = [row.text, row.source].map(|t| String::from_utf8_lossy(t).into());
        let state = SampledState::new(row.has_issued.map(|flag| flag != 0), row.reason);
        tally.add(row.dispatch, SampledSite { pc: None, text, source }, state);
        Ok(())
    });
    facts.add_samples(tally.finish(|site| site));
    facts.diagnostics.extend(damage);
    facts
}

pub(super) fn read_counters(text: &[u8]) -> Facts {
    let (mut facts, mut names) = (Facts::default(), HashSet::<Arc<str>>::new());
    let damage = for_each_row(text, |record, header| {
        let row: CounterRow<'_> = record.deserialize(Some(header))?;
        let name = names.get(row.name).cloned().unwrap_or_else(|| row.name.into());
        let launch = facts.launches.entry(row.dispatch).or_default();
        launch.agent = row.agent.rsplit(' ').next().and_then(|number| number.parse().ok());
        if launch.kernel.is_none() {
            launch.kernel = function_name(&String::from_utf8_lossy(row.kernel));
        }
        launch.measured.add_count(&name, row.value);
        names.insert(name);
        Ok(())
    });
    facts.diagnostics.extend(damage);
    facts
}

/// Calls `take` with each row and the header, and says where that had to stop.
fn for_each_row(
    text: &[u8],
    mut take: impl FnMut(&ByteRecord, &ByteRecord) -> csv::Result<()>,
) -> Option<Diagnostic> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text);
    let mut record = ByteRecord::new();
    let mut read = || {
        let header = reader.byte_headers()?.clone();
        while reader.read_byte_record(&mut record)? {
            take(&record, &header)?;
        }
        Ok::<_, csv::Error>(())
    };
    let error = read().err()?;
    let message = format!("{error}. Only the rows before are used; copy the file again");
    let offset = error.position().map_or(0, |position| position.byte() as usize);
    Some(Diagnostic::new(Code::UnreadableFile, message).at(offset))
}
