//! rocprofv3's `*_pc_sampling_*.csv` and `*_counter_collection.csv`.
//!
//! They are written as the program runs, so a crash may cut one. The rows before are kept.

use std::collections::HashSet;
use std::sync::Arc;

use super::table::{Damage, Table};
use super::{Results, function_name};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::measured::{SampleTally, SampledSite, SampledState};

pub(super) fn read_samples(text: &[u8]) -> Results {
    let mut tally = SampleTally::default();
    let read = Table::new(text).and_then(|table| {
        let [text, source] = table.columns(["Instruction", "Instruction_Comment"])?;
        let [issued, reason] =
            ["Wave_Issued_Instruction", "Stall_Reason"].map(|c| table.optional(c));
        table.for_each(|dispatch, row| {
            let issued = issued.filter(|&column| !row.text(column).is_empty());
            let flag = issued.map(|column| row.integer::<u8>(column)).transpose()?;
            let state = SampledState::new(flag.map(|flag| flag != 0), &row.text(reason));
            let [text, source] = [text, source].map(|column| row.text(column).into());
            tally.add(dispatch, SampledSite { pc: None, text, source }, state);
            Ok(())
        })
    });
    let mut results = Results::default();
    results.add_samples(tally.finish(|site| site));
    results.diagnostics.extend(read.err().map(rest_is_lost));
    results
}

pub(super) fn read_counters(text: &[u8]) -> Results {
    let (mut results, mut names) = (Results::default(), HashSet::<Arc<str>>::new());
    let read = Table::new(text).and_then(|table| {
        let [name, value] = table.columns(["Counter_Name", "Counter_Value"])?;
        let [agent, kernel] = ["Agent_Id", "Kernel_Name"].map(|column| table.optional(column));
        table.for_each(|dispatch, row| {
            let (name, value) = (row.text(name), row.real(value)?);
            let name = names.get(&*name).cloned().unwrap_or_else(|| name.into());
            let launch = results.launches.entry(dispatch).or_default();
            // `Agent 2`, or only the number.
            launch.agent = row.text(agent).rsplit(' ').next().and_then(|id| id.parse().ok());
            if launch.kernel.is_none() {
                launch.kernel = function_name(&row.text(kernel));
            }
            launch.measured.add_count(&name, value);
            names.insert(name);
            Ok(())
        })
    });
    results.diagnostics.extend(read.err().map(rest_is_lost));
    results
}

fn rest_is_lost(Damage { reason, offset }: Damage) -> Diagnostic {
    let message =
        format!("{reason}. Only the rows before are used; copy the file again as it was written");
    Diagnostic::new(Code::UnreadableFile, message).at(offset)
}
