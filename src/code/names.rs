//! Symbols and paths as people read them.

/// The most characters of a short name.
const SHORT_NAME_LENGTH: usize = 80;

/// The C++ name behind a mangled symbol, or `None` if it is not one.
pub fn demangle(symbol: &str) -> Option<String> {
    symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok())?
}

/// A function's name without its template and function arguments, which can fill a screen.
pub fn short_name(symbol: &str) -> String {
    let name = demangle(symbol).unwrap_or_else(|| symbol.to_owned());
    let name = name.replace("(anonymous namespace)::", "");
    let name = name.split(['<', '(']).next().unwrap_or_default();
    name.trim_start_matches("void ").chars().take(SHORT_NAME_LENGTH).collect()
}

/// The last component of a source path, whichever system recorded it.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
