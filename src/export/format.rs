//! Where each format puts a dispatch.

use crate::pipeline::RawDispatch;

/// The tables of a Parquet export.
pub(super) const TABLES: [&str; 6] =
    ["instructions", "waves", "waits", "occupancy", "counters", "code"];

/// The name of a format's only file for a dispatch.
pub(super) fn file_of(dispatch: RawDispatch<'_>, extension: &str) -> String {
    let folder = process_prefix(dispatch);
    format!("{folder}agent_{}_dispatch_{}.{extension}", dispatch.agent(), dispatch.id())
}

/// The file that holds a dispatch's part of a table. Its folders are Hive partitions.
#[cfg(feature = "parquet")]
pub(super) fn partition_of(dispatch: RawDispatch<'_>, table: &str) -> String {
    let (process, agent, id) = (dispatch.process(), dispatch.agent(), dispatch.id());
    format!("{table}/process={process}/agent={agent}/dispatch={id}/data.parquet")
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
        [file] | [_, file] => is_loose(file),
        [table, _, _, _, "data.parquet"] => TABLES.contains(&table),
        _ => false,
    };
    fits && parts.iter().all(|part| !part.is_empty() && is_plain(part))
}
