//! The formats of an export, and where each puts a dispatch.

use serde::Serialize;

use crate::pipeline::Dispatch;

/// The tables of a Parquet export.
pub(super) const TABLES: [&str; 6] =
    ["instructions", "waves", "waits", "occupancy", "counters", "code"];

/// What an export writes. `docs/export.md` and `docs/formats.md` describe the files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// What `rocprofv3 --att` writes: a `ui_output_*` directory and statistics for each dispatch.
    #[default]
    Viewer,
    /// A Perfetto trace for each dispatch.
    Perfetto,
    /// Parquet tables, partitioned by dispatch. This needs the `parquet` feature.
    Parquet,
    /// A Radeon GPU Profiler file for each dispatch.
    Rgp,
}

/// The name of a format's only file for a dispatch.
pub(super) fn file_of(dispatch: Dispatch<'_>, extension: &str) -> String {
    let folder = dispatch.process_folder().map(|name| format!("{name}/")).unwrap_or_default();
    format!("{folder}agent_{}_dispatch_{}.{extension}", dispatch.agent(), dispatch.id())
}

/// The file that holds a dispatch's part of a table. Its folders are Hive partitions.
#[cfg(feature = "parquet")]
pub(super) fn partition_of(dispatch: Dispatch<'_>, table: &str) -> String {
    let (process, agent, id) = (dispatch.process(), dispatch.agent(), dispatch.id());
    format!("{table}/process={process}/agent={agent}/dispatch={id}/data.parquet")
}

/// Whether a name from a manifest is one of those, and so stays inside the export.
pub(super) fn is_loose_file(name: &str) -> bool {
    let plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_=".contains(c))
    };
    let Some((stem, extension)) = name.split_once('.') else { return false };
    let parts: Vec<&str> = stem.split('/').collect();
    let fits = match (extension.trim_end_matches(".gz"), &parts[..]) {
        ("pftrace" | "rgp", [file] | [_, file]) => file.starts_with("agent_"),
        ("parquet", [table, _, _, _, "data"]) => TABLES.contains(table),
        _ => false,
    };
    fits && parts.into_iter().all(plain)
}
