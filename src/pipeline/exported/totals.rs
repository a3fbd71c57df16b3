//! Each instruction's totals, from a `code.json` or a statistics CSV that comes without waves.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::code::Listing;
use crate::code::{InstructionId, ListedFunction, Program};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::input::{Blob, Bytes, Damage, Table, starts_json};
use crate::instruction_sums::{Cost, Costs, Totals};
use crate::isa::Class;
use crate::limits::LATEST_CYCLE;
use crate::pipeline::raw::trace::Kernel;
use crate::target::Family;

/// The column that marks the header of a statistics CSV.
const HITS: &str = "Hitcount";

/// Whether a file of any name starts as a `code.json` or a statistics CSV does.
pub fn holds_totals(blob: &Blob) -> bool {
    let Ok(head) = blob.head() else { return false };
    let text = String::from_utf8_lossy(&Bytes::new(head.clone()).text()).into_owned();
    match starts_json(&head) {
        true => matches!(text.split('"').nth(1), Some("code" | "header" | "version")),
        false => Table::with_key(text.as_bytes(), HITS).is_ok(),
    }
}

/// A statistics CSV as the `code.json` that has the same rows. A `code.json` stays as it is.
pub fn as_listing(blob: &Blob) -> Result<Blob> {
    if starts_json(&blob.head()?) {
        return Ok(blob.clone());
    }
    let rows = statistics_rows(&blob.open()?.text()).map_err(|Damage { reason, .. }| {
        Error::invalid(&blob.name, format!("it is not a whole statistics CSV: {reason}"))
    })?;
    Ok(Blob::bytes(blob.name.clone(), Bytes::new(json!({"code": rows}).to_string())))
}

fn statistics_rows(text: &[u8]) -> Result<Vec<Value>, Damage> {
    let table = Table::with_key(text, HITS)?;
    let [object, address, instruction, latency] =
        table.columns(["CodeObj", "Vaddr", "Instruction", "Latency"])?;
    let [stall, idle, source] = ["Stall", "Idle", "Source"].map(|name| table.optional(name));
    let mut rows = Vec::new();
    table.for_each(|hits, row| {
        let [object, address, latency] = [object, address, latency].map(|c| row.integer::<u64>(c));
        let [stall, idle] = [stall, idle].map(|column| {
            column.filter(|&c| !row.text(c).is_empty()).map(|c| row.integer::<u64>(c)).transpose()
        });
        let (text, source, line) = (row.text(instruction), row.text(source), rows.len());
        rows.push(json!([text, 0, line, source, object?, address?, hits, latency?, stall?, idle?]));
        Ok(())
    })?;
    Ok(rows)
}

/// The totals in the listing `file`, if any instruction ran.
pub fn read(
    listing: &Listing,
    file: &str,
    program: &Program,
    kernels: &[Kernel],
) -> Result<Option<Totals>> {
    let (mut costs, mut have_stalls, mut sum) = (Costs::new(program), true, 0_u64);
    for (pc, text, row) in listing.instructions() {
        let [hits, latency, stall, idle] = [6, 7, 8, 9].map(|column| row.get(column)?.as_u64());
        let (Some(id), Some(hits), Some(latency)) = (program.find(pc), hits, latency) else {
            return Err(Error::invalid(
                file,
                format!("`{text}` at {pc} has no hits or no latency"),
            ));
        };
        have_stalls &= stall.and(idle).is_some();
        let (stall, idle) = (stall.unwrap_or(0).min(latency), idle.unwrap_or(0));
        sum = [hits, latency, idle].into_iter().fold(sum, u64::saturating_add);
        if sum > LATEST_CYCLE as u64 {
            return Err(Error::invalid(file, "its totals add up to months, so it must be damaged"));
        }
        costs[id].add(Cost { hits, latency, stall, idle });
    }
    // From its version 0.1.7, AMD's decoder counts each gfx9 barrier twice.
    for id in program.ids().filter(|&id| program[id].facts.class == Class::Barrier) {
        let before = id.index().checked_sub(1).map(InstructionId::from_index);
        let neighbours = [before, program.successor(id)].into_iter().flatten();
        if neighbours.map(|other| 2 * costs[other].hits).max() == Some(costs[id].hits) {
            costs[id].hits /= 2;
        }
    }
    let entry_of = |function: &ListedFunction| {
        let is_within = |id: InstructionId| function.instructions.contains(&id.index());
        let mut entries = kernels.iter().filter_map(|kernel| kernel.entry);
        entries.find(|&pc| program.find(pc).is_some_and(is_within)).unwrap_or(function.start)
    };
    let totals = Totals::new(program, &costs, have_stalls, entry_of);
    Ok((!totals.kernels.is_empty()).then_some(totals))
}

/// Says what cannot be known from `totals`.
pub fn loss(totals: &Totals, family: Family, file: &str) -> Diagnostic {
    let (given, lacking) = match totals.have_stalls {
        true => ("hotspots, loops and diff", "Hidden cycles"),
        false => {
            ("only hotspots, since this old format lacks stalls and idle cycles", "Loops, diff")
        }
    };
    let overlap = match family.target().traces_execution_time {
        false => "",
        true => {
            ". On this GPU a wave's instructions overlap, matrix instructions most, so cycles by \
            loop and by class are upper bounds"
        }
    };
    let message = format!(
        "there are no waves, only each instruction's totals. These give {given}. {lacking}, \
         spreads, waits, regions, the report and a regression check need the .att files, or the \
         whole ui_output_* directory{overlap}"
    );
    Diagnostic::new(Code::TotalsOnly, message).in_file(file)
}

/// The directory that `file` would have its waves in, if it may hold totals. Only a file that the
/// user gave may have any name.
pub fn directory_of(file: &Path, is_given: bool) -> Option<PathBuf> {
    let name = file.file_name()?.to_str()?.to_ascii_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let directory = name.strip_prefix("stats_").and_then(|name| name.strip_suffix(".csv"));
    match directory.filter(|directory| directory.starts_with("ui_output_")) {
        Some(directory) => Some(file.with_file_name(directory)),
        None if name == "code.json" => file.parent().map(Path::to_owned),
        None => is_given.then(|| file.to_owned()),
    }
}
