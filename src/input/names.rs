//! What ROCm's file names say. A prefix may hold underscores, so names are read from the right.

use std::fmt::Write;

use super::facts::FactFormat;
use super::role::{Number, Role};
use crate::limits::NAME_BYTES;

/// A name as text. Bytes that are not UTF-8 become `%FF`, so that different names stay different.
pub(super) fn as_text(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name[..name.len().min(NAME_BYTES)].utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "%{byte:02X}"));
    }
    text
}

/// A file's name up to its extension.
pub(super) fn stem(file_name: &str) -> &str {
    let name = file_name.strip_suffix(".gz").unwrap_or(file_name);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// What a file is, if its name says. A `.gz` at the end makes no difference.
pub(super) fn role(file_name: &str) -> Option<Role> {
    let name = file_name.strip_suffix(".gz").unwrap_or(file_name);
    let (stem, extension) = name.rsplit_once('.')?;
    let facts = |word: &str, format| {
        let prefix = stem.strip_suffix(word)?;
        let prefix = if prefix.is_empty() { prefix } else { prefix.strip_suffix('_')? };
        Some(Role::Facts { prefix: prefix.into(), format })
    };
    match (stem, extension) {
        (_, "att") => trace(stem).or_else(|| Some(unnumbered_trace(stem))),
        (_, "out") => code_object(stem),
        ("code", "json") => Some(Role::Listing),
        ("filenames", "json") => Some(Role::ExportIndex),
        (_, "json") => facts("results", FactFormat::Json),
        (_, "db") => facts("results", FactFormat::Database),
        (_, "csv") => facts("kernel_trace", FactFormat::KernelCsv)
            .or_else(|| facts("pc_sampling_host_trap", FactFormat::SampleCsv))
            .or_else(|| facts("pc_sampling_stochastic", FactFormat::SampleCsv))
            .or_else(|| facts("counter_collection", FactFormat::CounterCsv)),
        (_, "txt") => facts("kernel", FactFormat::KernelText),
        _ => None,
    }
}

/// The agent and the id of the dispatch whose trace a file is, if its name says.
pub fn dispatch_of(file: &str) -> Option<(u64, u64)> {
    match role(file.rsplit('/').next()?)? {
        Role::Trace { number: Some(Number { agent, dispatch }), .. } => Some((agent, dispatch)),
        _ => None,
    }
}

/// The text before the last underscore, which may be missing, and the word after it.
fn last_word(text: &str) -> (&str, &str) {
    text.rsplit_once('_').unwrap_or(("", text))
}

/// rocprofv3's `<prefix>_<agent>_shader_engine_<engine>_<dispatch>`.
fn trace(stem: &str) -> Option<Role> {
    let (front, numbers) = stem.rsplit_once("_shader_engine_")?;
    let ((prefix, agent), (engine, dispatch)) = (last_word(front), numbers.split_once('_')?);
    let number = Some(Number { agent: agent.parse().ok()?, dispatch: dispatch.parse().ok()? });
    Some(Role::Trace { prefix: prefix.into(), number, engine: Some(engine.parse().ok()?) })
}

/// rocprofv2's `<prefix>_se<engine>`, or any other name.
fn unnumbered_trace(stem: &str) -> Role {
    let (prefix, last) = last_word(stem);
    let engine = last.strip_prefix("se").and_then(|engine| engine.parse().ok());
    let prefix = if engine.is_some() { prefix } else { stem };
    Role::Trace { prefix: prefix.into(), number: None, engine }
}

/// `<prefix>_<gfx>_code_object_id_<id>`.
fn code_object(stem: &str) -> Option<Role> {
    let (front, id) = stem.rsplit_once("code_object_id_")?;
    let front = front.strip_suffix('_').unwrap_or(front);
    let prefix = match last_word(front) {
        (prefix, gpu) if gpu.starts_with("gfx") => prefix,
        _ => front,
    };
    Some(Role::NumberedCode { prefix: prefix.into(), id: id.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_from_the_right() {
        let trace = |prefix: &str, number: Option<(u64, u64)>, engine| {
            let number = number.map(|(agent, dispatch)| Number { agent, dispatch });
            Some(Role::Trace { prefix: prefix.into(), number, engine })
        };
        let facts = |prefix: &str, format| Some(Role::Facts { prefix: prefix.into(), format });
        let code = Some(Role::NumberedCode { prefix: "my_run".into(), id: 7 });
        let cases = [
            ("run_2_4711_shader_engine_13_6.att.gz", trace("run_2", Some((4711, 6)), Some(13))),
            ("1_shader_engine_0_2.att", trace("", Some((1, 2)), Some(0))),
            ("k_v0_se3.att", trace("k_v0", None, Some(3))),
            ("slow_second.att", trace("slow_second", None, None)),
            ("my_run_gfx942_code_object_id_7.out", code),
            ("my_run_results.json", facts("my_run", FactFormat::Json)),
            ("results.db", facts("", FactFormat::Database)),
            ("my_kernel_v0_kernel.txt", facts("my_kernel_v0", FactFormat::KernelText)),
            ("code.json.gz", Some(Role::Listing)),
            ("myresults.json", None),
            ("a.out", None),
        ];
        for (name, expected) in cases {
            assert_eq!(role(name), expected, "{name}");
        }
    }

    #[test]
    fn bytes_that_are_not_text_stay_apart() {
        assert_eq!(as_text(b"a\xff\xc3\xa9\xfe"), "a%FFé%FE");
    }
}
