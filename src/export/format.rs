//! Where each format puts a dispatch.

use crate::pipeline::RawDispatch;
use crate::tables::Table;

/// The name of a format's only file for a dispatch.
pub(super) fn file_of(dispatch: RawDispatch<'_>, extension: &str) -> String {
    let folder = process_prefix(dispatch);
    format!("{folder}agent_{}_dispatch_{}.{extension}", dispatch.agent(), dispatch.id())
}

/// The file of a table that begins with this dispatch.
#[cfg(feature = "parquet")]
pub(super) fn part_of(first: RawDispatch<'_>, table: Table) -> String {
    let (process, agent, id) = first.identity();
    format!("{}/part-{process}-{agent}-{id}.parquet", table.name())
}

/// The viewer's directory of a dispatch.
pub(super) fn directory_of(dispatch: RawDispatch<'_>) -> String {
    process_prefix(dispatch) + &dispatch.input.directory_name()
}

/// The statistics that lie beside that directory.
pub(super) fn statistics_of(dispatch: RawDispatch<'_>) -> String {
    format!("{}stats_{}.csv", process_prefix(dispatch), dispatch.input.directory_name())
}

fn process_prefix(dispatch: RawDispatch<'_>) -> String {
    dispatch.process_folder().map(|name| format!("{name}/")).unwrap_or_default()
}

/// Whether a name from a manifest is one that an export gives. Such a name stays inside the export.
pub(super) fn is_exported_name(name: &str) -> bool {
    let is_plain = |part: &&str| {
        !part.starts_with('.') && part.chars().all(|c| c.is_alphanumeric() || "+-._=".contains(c))
    };
    let parts: Vec<&str> = name.split('/').collect();
    let is_loose = |file: &str| file.starts_with("agent_") || file.starts_with("stats_ui_output_");
    let fits = match parts[..] {
        [.., folder, _] if folder.starts_with("ui_output_") => parts.len() <= 3,
        [table, file] if file.starts_with("part-") => Table::named(table).is_some(),
        [file] | [_, file] => is_loose(file),
        // Earlier releases had a file for each dispatch.
        [table, _, _, _, "data.parquet"] => Table::named(table).is_some(),
        _ => false,
    };
    fits && parts.iter().all(|part| !part.is_empty() && is_plain(part))
}
