//! What a page calls a capture. The folders above it are nobody else's business.

use std::path::Path;

/// The parts of a path, last first.
fn parts(path: &Path) -> Vec<String> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let names = path.ancestors().filter_map(Path::file_name);
    names.map(|name| name.to_string_lossy().into_owned()).collect()
}

pub(super) fn of_one(path: &Path) -> String {
    parts(path).into_iter().next().unwrap_or_default()
}

/// The last part in which two paths differ.
pub(super) fn of_two(paths: [&Path; 2]) -> [String; 2] {
    let parts = paths.map(parts);
    let shared = parts[0].iter().zip(&parts[1]).take_while(|(a, b)| a == b).count();
    parts.map(|own| own.get(shared).or(own.first()).cloned().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_captures_are_told_apart_by_the_last_part_that_differs() {
        let titles = |paths: [&str; 2]| of_two(paths.map(Path::new));
        assert_eq!(titles(["/no/v1/x/input", "/no/v2/x/input"]), ["v1", "v2"]);
        assert_eq!(titles(["/no/a/before", "/no/b/after"]), ["before", "after"]);
        assert_eq!(titles(["/no/input", "/no/input"]), ["input", "input"]);
        assert_eq!(titles(["/input", "/no/input"]), ["input", "no"]);
    }
}
