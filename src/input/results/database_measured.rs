//! The counters and PC samples in rocprofv3's `*_results.db`.

use std::collections::HashMap;
use std::sync::Arc;

use super::Results;
use super::database::{ProcessTables, number, text};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::input::measured::{SampleTally, SampledSite, SampledState};
use crate::stall_reason::StallReason;
use crate::units::Pc;

/// A row is one hardware instance of one counter, and shares its event with its dispatch.
pub(super) fn add_counters(
    tables: &ProcessTables<'_>,
    results: &mut Results,
) -> rusqlite::Result<()> {
    const VALUES: &str = "rocpd_pmc_event";
    let mut by_event: HashMap<u64, Vec<(u64, f64)>> = HashMap::new();
    // Counters that were streamed over time have a sample, and are no totals.
    let sample = if tables.has_column(VALUES, "sample_id")? { "sample_id" } else { "NULL" };
    let mut unused = 0;
    tables.rows(VALUES, &format!("event_id, pmc_id, value, {sample} IS NOT NULL"), |row| {
        // SQLite stores NULL for what is not a number.
        let count = (number(row, 1), row.get(2).unwrap_or(f64::NAN));
        match number(row, 3) {
            0 => by_event.entry(number(row, 0)).or_default().push(count),
            _ => unused += 1,
        }
    })?;
    if !by_event.is_empty() {
        let mut names: HashMap<u64, Arc<str>> = HashMap::new();
        tables.rows("rocpd_info_pmc", "id, name", |row| {
            names.insert(number(row, 0), text(row, 1).into());
        })?;
        tables.rows("rocpd_kernel_dispatch", "event_id, dispatch_id", |row| {
            for (id, value) in by_event.remove(&number(row, 0)).unwrap_or_default() {
                let name = names.entry(id).or_insert_with(|| format!("counter_{id}").into());
                results.launches.entry(number(row, 1)).or_default().measured.add_count(name, value);
            }
        })?;
    }
    unused += by_event.values().map(|counts| counts.len() as u64).sum::<u64>();
    if unused > 0 {
        let message = format!(
            "only the totals of dispatches are read, which leaves out {}",
            counted(unused, "counter value")
        );
        results.diagnostics.push(Diagnostic::new(Code::IgnoredFile, message));
    }
    Ok(())
}

/// `agents` gives the handle of each row of the agents' table.
pub(super) fn add_samples(
    tables: &ProcessTables<'_>,
    agents: &HashMap<u64, u64>,
    results: &mut Results,
) -> rusqlite::Result<()> {
    let pc = |row: &rusqlite::Row<'_>| Pc { code_object: number(row, 0), address: number(row, 1) };
    let mut tally = SampleTally::default();
    let columns =
        "code_object_id, code_object_offset, dispatch_id, agent_id, wave_issued, stall_reason";
    tables.rows("rocpd_gpu_pc_sample", columns, |row| {
        // A host trap leaves the last two columns NULL.
        let state = match row.get::<_, i64>(4) {
            Err(_) => SampledState::Unknown,
            Ok(0) => {
                let reason = StallReason::ALL.get(number(row, 5) as usize);
                SampledState::Stalled(reason.copied().unwrap_or(StallReason::Unknown))
            }
            Ok(_) => SampledState::Issued,
        };
        let dispatch = number(row, 2);
        results.launches.entry(dispatch).or_default().agent = agents.get(&number(row, 3)).copied();
        tally.add(dispatch, pc(row), state);
    })?;

    let mut disassembly = HashMap::new();
    let columns = "code_object_id, code_object_offset, instruction, comment";
    tables.rows("rocpd_disassembly_data", columns, |row| {
        disassembly.insert(pc(row), (text(row, 2), text(row, 3)));
    })?;
    results.add_samples(tally.finish(|pc| {
        let (text, source) = disassembly.get(&pc).cloned().unwrap_or_default();
        SampledSite { pc: Some(pc), text, source }
    }));
    Ok(())
}
