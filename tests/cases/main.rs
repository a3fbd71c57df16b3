//! Decoding rules as small text files: some code, some tokens, and what they must come to.
//!
//! `readme.case` describes the format. To add a test, add a file.

mod case;
mod dump;
mod script;
mod tables;

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use walkdir::WalkDir;

use case::Case;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut trials = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry.expect("the cases can be listed").into_path();
        let check: fn(&Path, &str) -> Result<(), Failed> =
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("case") => check_case,
                Some("classes") => |_, text| tables::classes(text),
                Some("kinds") => |_, text| tables::kinds(text),
                Some("opcodes") => |_, text| tables::opcodes(text),
                Some("waits") => |_, text| tables::waits(text),
                _ => continue,
            };
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        trials.push(Trial::test(name, move || check(&path, &fs::read_to_string(&path)?)));
    }
    assert!(!trials.is_empty(), "no cases in {}", root.display());
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check_case(path: &Path, text: &str) -> Result<(), Failed> {
    let case = Case::parse(text);
    let dumps: Vec<_> = case.families.iter().map(|&f| (f, dump::dump(&case, f))).collect();
    let report: String = dumps
        .iter()
        .filter_map(|(family, dump)| {
            let expected = case.lines("expect", *family);
            let found: Vec<&str> = dump.iter().map(|line| line.trim()).collect();
            let same = expected.iter().zip(&found).take_while(|(a, b)| a == b).count();
            (expected != found).then(|| {
                let wanted = expected.get(same).unwrap_or(&"the end");
                let dump = dump.join("\n  ");
                format!("{family}: expected `{wanted}` as line {} of\n  {dump}\n", same + 1)
            })
        })
        .collect();
    match std::env::var_os("SQTT_BLESS") {
        _ if report.is_empty() => Ok(()),
        Some(bless) if bless == "1" => Ok(fs::write(path, case::with_expectations(text, &dumps))?),
        _ => Err(format!("{report}If this is right, SQTT_BLESS=1 writes it down.").into()),
    }
}
