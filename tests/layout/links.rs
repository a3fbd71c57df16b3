//! Every relative link in the docs leads to a file, and to a heading in that file.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::common::{files_under, repository};

fn without_code_blocks(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
}

fn broken_links(page: &Path) -> Vec<String> {
    let exists = |link: &&str| {
        let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.into() } else { page.with_file_name(file) };
        let is_wanted = |line: &str| line.starts_with('#') && anchor(line) == wanted;
        target.exists()
            && (wanted.is_empty() || without_code_blocks(&target).lines().any(is_wanted))
    };
    let (text, link) = (without_code_blocks(page), Regex::new(r"\]\(([^):]+)\)").unwrap());
    let links = link.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
    links.filter(|link| !exists(link)).map(|link| format!("{}: {link}", page.display())).collect()
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let docs = files_under(&repository().join("docs"));
    let pages = docs.iter().filter(|name| name.ends_with(".md")).map(|name| format!("docs/{name}"));
    let others = ["README.md", "CHANGELOG.md", "NOTICE.md", "fixtures/README.md"].map(String::from);
    let broken = pages.chain(others).flat_map(|page| broken_links(&repository().join(page)));
    assert_eq!(Vec::from_iter(broken), [""; 0]);
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("a.md");
    let text = "# `.rgp` files\n[a](a.md#rgp-files) [b](#rgp-files) [c](https://example.org)\n\
                [d](b.md) [e](#comment)\n```sh\n# comment\n```";
    fs::write(&page, text).unwrap();
    let expected = ["b.md", "#comment"].map(|link| format!("{}: {link}", page.display()));
    assert_eq!(broken_links(&page), expected);
}
