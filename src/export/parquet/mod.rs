//! Parquet tables, with one file for each table and dispatch.
//!
//! Each engine encodes its own row groups into a spool. They are then copied into the files in the
//! order of the engines, so the bytes do not depend on which finished first.

mod encoding;
mod engine;
mod tables;

use std::sync::PoisonError;

use encoding::{Encoder, RowGroups};
use engine::{EngineRows, Shared};
use tables::Table;

use super::Job;
use super::format::{TABLES, partition_of};
use crate::error::Result;
use crate::pipeline::{Outcome, RawDispatch};

/// Raised when a column goes or changes its meaning. Columns and tables may be added without that.
const FORMAT_VERSION: u32 = 1;

pub(super) fn names(dispatch: RawDispatch<'_>) -> Vec<String> {
    TABLES.map(|table| partition_of(dispatch, table)).into()
}

/// Decodes `trace` and writes its part of every table, even of one for which it has no rows.
pub(super) fn write(job @ Job { trace, folder, .. }: Job<'_>) -> Result<Outcome> {
    let shared = Shared::new(job);
    let (mut parts, outcome) = trace.stream(|engine| EngineRows::new(engine, &shared))?;

    let costs = shared.costs.into_inner().unwrap_or_else(PoisonError::into_inner);
    let code = || -> std::io::Result<RowGroups> {
        let mut encoder = Encoder::new(folder.path())?;
        tables::add_code(&mut encoder, trace.program(), &costs)?;
        encoder.finish()
    };
    parts.push(code().map_err(folder.failed())?);

    for table in Table::ALL {
        let metadata = [
            ("sqtt.format_version", FORMAT_VERSION.to_string()),
            ("sqtt.table", table.name().into()),
            ("sqtt.gpu", trace.gpu_name()),
        ];
        let name = partition_of(trace.dispatch, table.name());
        folder.write(&name, |file| encoding::write_file(table, &parts, metadata, file))?;
    }
    Ok(outcome)
}
