//! Whether what a results file says of a dispatch is about the kernel that was traced.
//!
//! Only the dispatch's number joins the two, and every run and process counts from 1.

use super::RawTrace;
use crate::code::{demangle, readable};
use crate::diagnostic::{Code, Diagnostic};

/// Demanglers differ in where they write these words.
const OPTIONAL_WORDS: [&str; 6] = ["const", "int", "long", "unsigned", "true", "false"];

impl RawTrace<'_> {
    /// The launch's size in work-items, if a file says.
    pub(crate) fn grid(&self) -> Option<[u32; 3]> {
        self.dispatch.input.grid.filter(|_| self.kernel_mismatch().is_none())
    }

    /// The work-items of each workgroup, if a file says.
    pub(crate) fn workgroup_size(&self) -> Option<[u32; 3]> {
        self.dispatch.input.workgroup_size.filter(|_| self.kernel_mismatch().is_none())
    }

    /// Says so if the code names every kernel that ran, and a results file names another.
    pub(crate) fn kernel_mismatch(&self) -> Option<Diagnostic> {
        let input = self.dispatch.input;
        let (stated, file) = (input.kernel.as_deref()?, input.kernel_file.as_deref()?);
        let launched = self.kernels.iter().filter(|k| k.launched > 0 && k.entry.is_some());
        let symbols: Vec<&str> = launched.map(|k| k.symbol.as_deref()).collect::<Option<_>>()?;
        let traced = symbols.first().filter(|_| !symbols.iter().any(|s| may_name(stated, s)))?;
        let short = |name| String::from_iter(readable(name).chars().take(80));
        let message = format!(
            "it says that dispatch {} ran `{}`, but the trace is of `{}`, so its grid and \
             workgroup size are not used; check that the file is of this run",
            input.id,
            short(stated),
            short(traced),
        );
        Some(Diagnostic::new(Code::KernelMismatch, message).in_file(file))
    }
}

/// A profiler writes the symbol, or its demangled name, or that name without its arguments.
fn may_name(stated: &str, symbol: &str) -> bool {
    if stated == symbol || stated.starts_with("_Z") {
        return stated == symbol;
    }
    match demangle(symbol) {
        Some(name) => {
            let mut own = words(&name);
            words(stated).all(|word| own.any(|own| own == word))
        }
        None if symbol.starts_with("_Z") => true,
        None => words(stated).any(|word| words(symbol).eq([word])),
    }
}

/// The identifiers and the numbers of a name, which all demanglers write alike.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words = words.map(|word| match word.starts_with(|c: char| c.is_ascii_digit()) {
        true => word.trim_end_matches(['u', 'l']),
        false => word,
    });
    words.filter(|w| !w.is_empty() && !w.starts_with("lambda") && !OPTIONAL_WORDS.contains(w))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_fits_its_symbol_in_every_spelling_and_no_other_instance() {
        let symbol = "_ZN2ns4gemmILj128ELi64EEEvPKf";
        for name in [symbol, "void ns::gemm<128u, 64>(float const*)", "gemm"] {
            assert!(may_name(name, symbol), "{name}");
        }
        for name in ["void ns::gemm<64u, 128>(float const*)", "gemm_tail", "_Z4gemmv"] {
            assert!(!may_name(name, symbol), "{name}");
        }
        assert!(may_name("saxpy(float*)", "saxpy") && !may_name("saxpy2", "saxpy"));
    }
}
