//! Symbols and paths as people read them.

use std::fmt;

use cpp_demangle::{BorrowedSymbol, DemangleOptions};

/// The most characters of a short name.
const SHORT_NAME_LENGTH: usize = 80;
/// Back references let a symbol of a few hundred bytes stand for a name of gigabytes.
const LONGEST_NAME: usize = 1 << 18;

/// The integer types whose literals C++ writes with a suffix, and that suffix.
const SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

/// The C++ name behind a mangled symbol, or `None` if it is not one.
///
/// It is spelt as GNU's demangler spells it, because that wrote the names in rocprofv3's exports.
pub fn demangle(symbol: &str) -> Option<String> {
    let symbol = symbol.starts_with("_Z").then(|| BorrowedSymbol::new(symbol.as_bytes()))?.ok()?;
    let print = |options: DemangleOptions| {
        let mut name = Bounded(String::new());
        symbol.structured_demangle(&mut name, &options).ok().map(|()| name.0)
    };
    // GNU's leaves out the return types of enclosing functions, and ours knows only all or none.
    let without_return_types = DemangleOptions::new().no_return_type();
    let mut name = print(without_return_types)?;
    if print(without_return_types.no_params())?.ends_with('>') {
        let whole = print(DemangleOptions::new())?;
        let head = format!(" {}", name.split_inclusive('<').next()?);
        if let Some(space) = whole.find(&head).filter(|_| whole != name) {
            name.insert_str(0, &whole[..=space]);
        }
    }
    Some(SUFFIXES.into_iter().fold(with_const_lambdas(&name), with_suffix))
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}

/// cpp_demangle prints `{lambda(int)#1} const` as `{lambda(int const)#1}`. A parameter's own
/// `const` is never mangled, so this cannot mean what it says.
fn with_const_lambdas(name: &str) -> String {
    let mut pieces = name.split(" const)#");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |respelt, piece| respelt + ")#" + &piece.replacen('}', "} const", 1))
}

/// Turns each `(unsigned long)2` into `2ul`.
fn with_suffix(name: String, (cast, suffix): (&str, &str)) -> String {
    let mut pieces = name.split(cast);
    let mut respelt = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.strip_prefix('-').unwrap_or(piece);
        let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        if rest.len() == digits.len() {
            respelt.extend([cast, piece]);
        } else {
            respelt.extend([&piece[..piece.len() - rest.len()], suffix, rest]);
        }
    }
    respelt
}

/// A function's name without its return type and its template and function arguments, which can
/// fill a screen. `symbol` may be mangled or not.
pub fn short_name(symbol: &str) -> String {
    let name = readable(symbol).replace("(anonymous namespace)::", "");
    let short = if name.contains('(') { unadorned(&name) } else { None };
    short.unwrap_or(name).chars().take(SHORT_NAME_LENGTH).collect()
}

fn unadorned(signature: &str) -> Option<String> {
    let (mut kept, mut depth, mut rest) = (String::new(), 0u32, signature);
    while let Some(next) = rest.chars().next() {
        let operator = rest.strip_prefix("operator").map(|after| {
            let signs = after.trim_start_matches(|c| "<>=-".contains(c));
            after.strip_prefix("()").unwrap_or(signs)
        });
        let (piece, after) =
            rest.split_at(operator.map_or(next.len_utf8(), |o| rest.len() - o.len()));
        match piece {
            "<" | "(" => depth += 1,
            ">" | ")" => depth = depth.checked_sub(1)?,
            _ if depth == 0 => kept += piece,
            _ => {}
        }
        rest = after;
    }
    let kept = kept.replace(" const::", "::");
    let kept =
        kept.split(" [clone").next()?.trim_end_matches([' ', '&']).trim_end_matches(" const");
    let start = kept[..kept.find("operator").unwrap_or(kept.len())].rfind(' ').map_or(0, |s| s + 1);
    Some(kept[start..].to_owned()).filter(|name| depth == 0 && !name.is_empty())
}

/// The last component of a source path, whichever system recorded it.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// A symbol demangled, or as it is if it is not mangled.
pub fn readable(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// GNU's `c++filt` prints the same names.
    #[test]
    fn names_are_spelt_as_gnu_spells_them() {
        for (symbol, name, short) in [
            ("_Z4gemmPKfm", "gemm(float const*, unsigned long)", "gemm"),
            ("_Z1kILm2ELj4ELln3EEvl", "void k<2ul, 4u, -3l>(long)", "k"),
            (
                "_ZN12_GLOBAL__N_12ns1fIiEEjT_",
                "unsigned int (anonymous namespace)::ns::f<int>(int)",
                "ns::f",
            ),
            (
                "_Z1kIZ1hIiEvvEUlfE_EvT_",
                "void k<h<int>()::{lambda(float)#1}>(h<int>()::{lambda(float)#1})",
                "k",
            ),
            (
                "_ZZ1hIiEvvENKUlfE_clEf",
                "h<int>()::{lambda(float)#1}::operator()(float) const",
                "h::{lambda#1}::operator()",
            ),
            (
                "_Z1kIZ1hvEUliE_EvRKT_",
                "void k<h()::{lambda(int)#1}>(h()::{lambda(int)#1} const&)",
                "k",
            ),
            ("_Z1fIiEN1RIT_E4typeEv", "R<int>::type f<int>()", "f"),
            ("_ZN1VIfElsEi", "V<float>::operator<<(int)", "V::operator<<"),
            ("_ZNK1VcvfEv", "V::operator float() const", "V::operator float"),
        ] {
            assert_eq!(demangle(symbol).as_deref(), Some(name));
            assert_eq!([short_name(symbol), short_name(name)], [short; 2]);
        }
        for plain in ["f", "_Zx", "my kernel", "odd(", ""] {
            assert_eq!((demangle(plain), short_name(plain).as_str()), (None, plain));
        }
    }

    #[test]
    fn a_name_that_doubles_thirty_times_stays_mangled() {
        let doubled = |times: u32| {
            let digit = |n| char::from_digit(n, 36).unwrap().to_ascii_uppercase();
            let levels = (0..times).map(|n| format!("S_IS{0}_S{0}_E", digit(n)));
            format!("_Z1f1PIiiE{}", levels.collect::<String>())
        };
        assert!(demangle(&doubled(1)).is_some_and(|name| name.contains("P<P<int, int>, P<int")));
        assert_eq!(demangle(&doubled(30)), None);
    }
}
