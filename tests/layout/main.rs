//! Data flows one way: no top-level modules of a crate import each other, even through others.

#[macro_use]
extern crate sqtt_testing as common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use common::{files_under, folders_in, repository};
use regex::Regex;

mod links;

common::main!();

/// The modules that each top-level module imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn imports(sources: &Path) -> Imports {
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let path = Regex::new(r"\b(crate::|(?:super::)+)(\w+|\{[^;]*\})").unwrap();
    let first_word = Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap();
    let mut imports = Imports::new();
    for file in files_under(sources) {
        let Some(name) = file.strip_suffix(".rs").filter(|&name| name != "lib") else { continue };
        let nesting = Vec::from_iter(name.trim_end_matches("/mod").split('/'));
        let text = fs::read_to_string(sources.join(&file)).unwrap();
        let code = comment.replace_all(text.split("\n#[cfg(test)]\nmod tests").next().unwrap(), "");
        let imported = imports.entry(nesting[0].into()).or_default();
        for (_, [start, rest]) in path.captures_iter(&code).map(|found| found.extract()) {
            if start == "crate::" || start.matches("super").count() == nesting.len() {
                imported.extend(first_word.captures_iter(rest).map(|word| word[1].to_owned()));
            }
        }
        imported.remove(nesting[0]);
    }
    imports
}

/// Removes the modules that are not in a cycle or between two cycles.
fn cycles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.retain(|module, imported| {
            imported.retain(|other| before.contains_key(other));
            !imported.is_empty() && before.values().any(|imported| imported.contains(module))
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_top_level_modules_import_each_other() {
    for package in folders_in(&repository().join("crates")).into_iter().chain([repository().into()])
    {
        assert_eq!(cycles(imports(&package.join("src"))), Imports::new(), "{}", package.display());
    }
}

#[test]
fn a_cycle_is_found_in_any_spelling() {
    let sources = tempfile::tempdir().unwrap();
    fs::create_dir(sources.path().join("b")).unwrap();
    for (file, text) in [
        ("a.rs", "use super::b::B;"),
        ("b/inner.rs", "use crate::{c::C, d};\nuse super::a;"),
        ("c.rs", "fn f() { crate::a::g() }"),
        ("d.rs", "// See crate::a."),
    ] {
        fs::write(sources.path().join(file), text).unwrap();
    }
    assert_eq!(Vec::from_iter(cycles(imports(sources.path())).into_keys()), ["a", "b", "c"]);
}
