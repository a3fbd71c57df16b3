//! What ROCm's file names say. A prefix may hold underscores, so names are read from the right.

use std::fmt::Write;

use super::packing;
use super::results::ResultsFormat;
use super::role::{Number, Role};
use crate::limits::NAME_BYTES;

const ENGINE_WORDS: &str = "_shader_engine_";

/// A name as text. Bytes that are not UTF-8 become `%FF`, so that different names stay different.
pub(super) fn as_text(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name[..name.len().min(NAME_BYTES)].utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "%{byte:02X}"));
    }
    text
}

/// What browsers and copying programs add to a name until the file is whole.
const UNFINISHED: [&str; 8] =
    ["crdownload", "download", "opdownload", "part", "partial", "filepart", "tmp", "icloud"];

/// How a file's name differs from the name that its profiler gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Renaming {
    /// At most in its case, and by a compressor's suffix.
    None,
    /// As in `x (1).att` or `x.att.bak`.
    Altered,
    /// As in `x.att.crdownload`, or rsync's `.x.att.Ab12Cd`.
    Unfinished,
}

fn strip_suffix_in_any_case<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (front, back) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    back.eq_ignore_ascii_case(suffix).then_some(front)
}

fn without_packing(file_name: &str) -> &str {
    let mut stripped = packing::SUFFIXES.iter().map(|s| strip_suffix_in_any_case(file_name, s));
    stripped.find_map(|name| name).unwrap_or(file_name)
}

/// A file's name up to its extension.
pub(super) fn stem(file_name: &str) -> &str {
    let name = without_packing(file_name);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn has_extension(file_name: &str, extensions: &[&str]) -> bool {
    file_name.split('.').skip(1).any(|own| extensions.iter().any(|e| own.eq_ignore_ascii_case(e)))
}

/// Whether a file is named as an archive. PyTorch's checkpoints and others are zipped too.
pub(super) fn is_archive(file_name: &str) -> bool {
    has_extension(file_name, &["tar", "tgz", "txz", "tzst", "tbz", "tbz2", "zip", "7z", "rar"])
}

/// Whether it is named as a tar archive that was packed in a way that we cannot even recognise.
pub(super) fn is_strangely_packed(file_name: &str) -> bool {
    let name = file_name.to_ascii_lowercase();
    let suffix = name.rsplit_once(".tar.").map(|(_, suffix)| suffix);
    matches!(suffix, Some("br" | "lz" | "lzma" | "lzo" | "z"))
}

/// Whether a file is named as a container that is a whole capture by itself.
pub(super) fn is_container(file_name: &str) -> bool {
    let name = without_packing(file_name).to_ascii_lowercase();
    let is_added = |(_, last): &(&str, &str)| UNFINISHED.contains(last) || *last == "bz2";
    name.rsplit_once('.').filter(is_added).map_or(&*name, |(name, _)| name).ends_with(".rgp")
}

/// Whether the file at `path` is missed if it cannot be read.
pub(super) fn is_of_a_capture(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    role(name).is_some() || is_container(name)
}

/// Whether a file is not looked at. macOS puts a `._` companion of each file in its archives.
pub(super) fn is_hidden(file_name: &str) -> bool {
    file_name.starts_with("._") || file_name.starts_with('.') && dispatch_of(file_name).is_none()
}

/// The name that the profiler gave a file, as far as that can be told.
pub(super) fn original(file_name: &str) -> (String, Renaming) {
    let name = without_packing(file_name);
    let bare = name.strip_prefix('.').or(name.strip_prefix("Copy of ")).unwrap_or(name);
    let Some(original) = original_trace(bare).or_else(|| original_by_extension(name)) else {
        return (
            name.into(),
            if is_container(name) { download_state(name) } else { Renaming::None },
        );
    };
    let renaming = if name.starts_with('.') && original_trace(bare).is_some() {
        Renaming::Unfinished
    } else if original.eq_ignore_ascii_case(name) {
        Renaming::None
    } else {
        download_state(name).max(Renaming::Altered)
    };
    (original, renaming)
}

fn download_state(name: &str) -> Renaming {
    let last = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    if UNFINISHED.contains(&&*last) { Renaming::Unfinished } else { Renaming::None }
}

/// rocprofv3's name of a trace is unmistakable, unless what follows it names a text about the
/// trace.
fn original_trace(name: &str) -> Option<String> {
    const TEXTS: [&str; 5] = ["txt", "json", "csv", "tsv", "log"];
    let start = name.to_ascii_lowercase().rfind(ENGINE_WORDS)?;
    let (engine, rest) = name[start + ENGINE_WORDS.len()..].split_once('_')?;
    if rest.split('.').nth(1).is_some_and(|extension| TEXTS.contains(&extension)) {
        return None;
    }
    let dispatch = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    let stem = format!("{}{ENGINE_WORDS}{engine}_{dispatch}", &name[..start]);
    trace(&stem).map(|_| stem + ".att")
}

fn original_by_extension(name: &str) -> Option<String> {
    name.rmatch_indices('.').find_map(|(dot, _)| {
        let extension = name[dot + 1..].split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        let named = |stem: &str| format!("{stem}.{}", extension.to_ascii_lowercase());
        let (whole, unmarked) = (named(&name[..dot]), named(without_copy_mark(&name[..dot])));
        match exact_role(&unmarked)? {
            // `a.att` and `a (1).att` are two dispatches.
            Role::Trace { engine: None, .. } => Some(whole),
            // An export's files count only under their own names.
            Role::Listing | Role::ExportIndex => whole.eq_ignore_ascii_case(name).then_some(whole),
            _ => Some(unmarked),
        }
    })
}

/// Without the ` (1)`, ` - Copy` or ` copy 2` that browsers and file managers add.
fn without_copy_mark(stem: &str) -> &str {
    let stem = stem.strip_suffix(')').and_then(|s| s.rsplit_once('(')).map_or(stem, |(s, _)| s);
    let is_number = |word: &str| word.bytes().all(|c| c.is_ascii_digit());
    let stem = stem.rsplit_once(' ').filter(|(_, last)| is_number(last)).map_or(stem, |(s, _)| s);
    strip_suffix_in_any_case(stem, " copy").unwrap_or(stem).trim_end_matches([' ', '-'])
}

/// What a file is, if its name says.
pub(super) fn role(file_name: &str) -> Option<Role> {
    exact_role(&original(file_name).0)
}

fn exact_role(name: &str) -> Option<Role> {
    let (stem, extension) = name.rsplit_once('.')?;
    let results = |word: &str, format| {
        let prefix = stem.strip_suffix(word)?;
        let prefix = if prefix.is_empty() { prefix } else { prefix.strip_suffix('_')? };
        Some(Role::Results { prefix: prefix.into(), format })
    };
    match (stem, extension) {
        (_, "att") => trace(stem).or_else(|| Some(unnumbered_trace(stem))),
        (_, "out") => code_object(stem),
        ("code", "json") => Some(Role::Listing),
        ("filenames", "json") => Some(Role::ExportIndex),
        (_, "json") => results("results", ResultsFormat::Json),
        (_, "db") => results("results", ResultsFormat::Database),
        (_, "csv") => results("kernel_trace", ResultsFormat::KernelCsv)
            .or_else(|| results("pc_sampling_host_trap", ResultsFormat::SampleCsv))
            .or_else(|| results("pc_sampling_stochastic", ResultsFormat::SampleCsv))
            .or_else(|| results("counter_collection", ResultsFormat::CounterCsv)),
        (_, "txt") => results("kernel", ResultsFormat::KernelText),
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

/// Whether a trace is named as rocprofv2 names them.
pub(super) fn is_rocprofv2s(file_name: &str) -> bool {
    matches!(role(file_name), Some(Role::Trace { number: None, engine: Some(_), .. }))
}

/// The text before the last underscore, which may be missing, and the word after it.
fn last_word(text: &str) -> (&str, &str) {
    text.rsplit_once('_').unwrap_or(("", text))
}

/// rocprofv3's `<prefix>_<agent>_shader_engine_<engine>_<dispatch>`.
fn trace(stem: &str) -> Option<Role> {
    let (front, numbers) = stem.rsplit_once(ENGINE_WORDS)?;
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
        let results = |prefix: &str, format| Some(Role::Results { prefix: prefix.into(), format });
        let code = Some(Role::NumberedCode { prefix: "my_run".into(), id: 7 });
        let cases = [
            ("run_2_4711_shader_engine_13_6.att.gz", trace("run_2", Some((4711, 6)), Some(13))),
            ("1_shader_engine_0_2.att", trace("", Some((1, 2)), Some(0))),
            ("k_v0_se3.att", trace("k_v0", None, Some(3))),
            ("slow_second.att", trace("slow_second", None, None)),
            ("my_run_gfx942_code_object_id_7.out", code),
            ("my_run_results.json", results("my_run", ResultsFormat::Json)),
            ("results.db", results("", ResultsFormat::Database)),
            ("my_kernel_v0_kernel.txt", results("my_kernel_v0", ResultsFormat::KernelText)),
            ("code.json.gz", Some(Role::Listing)),
            ("k_v0_se3 (1).ATT.part", trace("k_v0", None, Some(3))),
            ("slow (1).att", trace("slow (1)", None, None)),
            ("my_run_results - Copy.JSON.xz", results("my_run", ResultsFormat::Json)),
            ("code.json.bak", None),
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
