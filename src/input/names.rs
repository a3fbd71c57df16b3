//! What ROCm's file names say. A prefix may hold underscores, so names are read from the right.

/// What a file is, by its name. `prefix` tells processes apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name<'a> {
    /// rocprofv3's `<prefix>_<agent>_shader_engine_<engine>_<dispatch>.att`.
    Trace {
        prefix: &'a str,
        agent: u64,
        engine: u32,
        dispatch: u64,
    },
    /// rocprofv2's `<prefix>_se<engine>.att`, or any other `.att`.
    UnnumberedTrace {
        prefix: &'a str,
        engine: Option<u32>,
    },
    /// `<prefix>_<gfx>_code_object_id_<id>.out`.
    CodeObject {
        prefix: &'a str,
        id: u64,
    },
    /// `<prefix>_results.json`.
    Results {
        prefix: &'a str,
    },
    /// `code.json`.
    Listing,
    Other,
}

impl<'a> Name<'a> {
    /// A `.gz` at the end makes no difference.
    pub fn parse(file_name: &'a str) -> Self {
        let name = file_name.strip_suffix(".gz").unwrap_or(file_name);
        match name.rsplit_once('.') {
            Some((stem, "att")) => trace(stem).unwrap_or_else(|| unnumbered_trace(stem)),
            Some((stem, "out")) => code_object(stem).unwrap_or(Self::Other),
            Some(("code", "json")) => Self::Listing,
            Some(("results", "json")) => Self::Results { prefix: "" },
            Some((stem, "json")) => {
                stem.strip_suffix("_results").map_or(Self::Other, |prefix| Self::Results { prefix })
            }
            _ => Self::Other,
        }
    }
}

/// The text before the last underscore, which may be missing, and the word after it.
fn last_word(text: &str) -> (&str, &str) {
    text.rsplit_once('_').unwrap_or(("", text))
}

fn trace(stem: &str) -> Option<Name<'_>> {
    let (front, numbers) = stem.rsplit_once("_shader_engine_")?;
    let ((prefix, agent), (engine, dispatch)) = (last_word(front), numbers.split_once('_')?);
    Some(Name::Trace {
        prefix,
        agent: agent.parse().ok()?,
        engine: engine.parse().ok()?,
        dispatch: dispatch.parse().ok()?,
    })
}

fn unnumbered_trace(stem: &str) -> Name<'_> {
    let (prefix, last) = last_word(stem);
    match last.strip_prefix("se").and_then(|engine| engine.parse().ok()) {
        Some(engine) => Name::UnnumberedTrace { prefix, engine: Some(engine) },
        None => Name::UnnumberedTrace { prefix: stem, engine: None },
    }
}

fn code_object(stem: &str) -> Option<Name<'_>> {
    let (front, id) = stem.rsplit_once("code_object_id_")?;
    let front = front.strip_suffix('_').unwrap_or(front);
    let prefix = match last_word(front) {
        (prefix, gpu) if gpu.starts_with("gfx") => prefix,
        _ => front,
    };
    Some(Name::CodeObject { prefix, id: id.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_from_the_right() {
        let cases = [
            (
                "my_run_2_4711_shader_engine_13_6.att.gz",
                Name::Trace { prefix: "my_run_2", agent: 4711, engine: 13, dispatch: 6 },
            ),
            (
                "1_shader_engine_0_2.att",
                Name::Trace { prefix: "", agent: 1, engine: 0, dispatch: 2 },
            ),
            ("k_v0_se3.att", Name::UnnumberedTrace { prefix: "k_v0", engine: Some(3) }),
            ("slow_second.att", Name::UnnumberedTrace { prefix: "slow_second", engine: None }),
            ("my_run_gfx942_code_object_id_7.out", Name::CodeObject { prefix: "my_run", id: 7 }),
            ("my_run_results.json", Name::Results { prefix: "my_run" }),
            ("code.json.gz", Name::Listing),
            ("a.out", Name::Other),
        ];
        for (name, expected) in cases {
            assert_eq!(Name::parse(name), expected, "{name}");
        }
    }
}
