//! What an export's `code.json` holds besides the code: line numbers and PC samples.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::sampled::NO_ADDRESS;
use crate::code::{InstructionId, Program};
use crate::input::{AlikeSamples, SampledSite, SampledState};
use crate::stall_reason::StallReason;
use crate::units::Pc;

#[derive(Default, Deserialize)]
pub(super) struct Listing {
    #[serde(default)]
    header: Value,
    code: Option<Vec<Vec<Value>>>,
}

impl Listing {
    /// The line number and the place of each row that is not a function's header.
    pub fn instruction_rows(&self) -> Vec<(usize, Pc)> {
        let read = |row: &Vec<Value>| {
            row.first()?.as_str().filter(|text| !text.trim_start().starts_with(';'))?;
            let pc = place_of(row)?;
            let line = usize::try_from(row[2].as_u64()?).ok();
            Some((line.filter(|&line| line < MOST_LINES)?, pc))
        };
        self.code.iter().flatten().filter_map(read).collect()
    }

    /// The samples in the columns that its header names.
    pub fn samples(&self) -> Vec<AlikeSamples> {
        let column = |name| self.header.as_array()?.iter().position(|column| column == name);
        let Some((issued, reasons)) = column("PC_Issued").zip(column("Stall_Reasons")) else {
            return Vec::new();
        };
        let mut samples = Vec::new();
        for (row, pc) in self.code.iter().flatten().filter_map(|row| Some((row, place_of(row)?))) {
            let [text, source] = [0, 3].map(|column| row[column].as_str().unwrap_or("").into());
            let site = Arc::new(SampledSite { pc: (pc != NO_ADDRESS).then_some(pc), text, source });
            let stalls = row.get(reasons).and_then(Value::as_array).into_iter().flatten();
            let stalls = StallReason::ALL.map(SampledState::Stalled).into_iter().zip(stalls);
            for (state, count) in stalls.chain(row.get(issued).map(|n| (SampledState::Issued, n))) {
                let count = count.as_u64().filter(|&count| count > 0);
                samples.extend(count.map(|count| AlikeSamples {
                    site: site.clone(),
                    state,
                    count,
                }));
            }
        }
        // Host traps are all in the column of the issued ones.
        if samples.iter().all(|some| some.state == SampledState::Issued) {
            samples.iter_mut().for_each(|some| some.state = SampledState::Unknown);
        }
        samples
    }
}

fn place_of(row: &[Value]) -> Option<Pc> {
    Some(Pc { code_object: row.get(4)?.as_u64()?, address: row.get(5)?.as_u64()? })
}

/// Line numbers count rows, so one above this is damage, and must not size a table.
const MOST_LINES: usize = 1 << 24;

/// rocprofv3 can give two instructions the same number. It then stands for neither.
pub(super) fn lines(rows: &[(usize, Pc)], program: &Program) -> Vec<Option<InstructionId>> {
    let mut lines = vec![None; rows.iter().map(|row| row.0 + 1).max().unwrap_or(0)];
    let mut seen = BTreeSet::new();
    for &(line, pc) in rows {
        lines[line] = program.find(pc).filter(|_| seen.insert(line));
    }
    lines
}
