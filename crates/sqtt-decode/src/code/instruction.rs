//! Decoded functions and instructions, and where in the source they come from.

use std::fmt;
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::isa::{Facts, mnemonic_of};
use crate::target::Family;

/// A run of instructions as a code object gives it.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The function's symbol, or `None` for code that has none.
    pub symbol: Option<String>,
    /// The function's instructions, by rising address.
    pub instructions: Vec<Instruction>,
    /// What could not be read while decoding it.
    pub diagnostics: Vec<Diagnostic>,
}

/// One instruction of a program.
#[derive(Clone, Debug)]
pub struct Instruction {
    #[doc(hidden)]
    pub address: u64,
    #[doc(hidden)]
    pub size: u32,
    #[doc(hidden)]
    pub facts: Facts,
    #[doc(hidden)]
    pub text: String,
    #[doc(hidden)]
    pub source: Source,
}

impl Instruction {
    /// An instruction of which only the text is known.
    #[doc(hidden)]
    pub fn from_text(family: Family, address: u64, size: u32, text: &str) -> Self {
        let facts = Facts::from_text(family, text);
        Self { address, size, facts, text: text.into(), source: Source::default() }
    }

    /// The instruction's ELF virtual address.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The instruction's disassembly, as LLVM prints it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The first word of its text.
    pub fn mnemonic(&self) -> &str {
        mnemonic_of(&self.text)
    }

    /// The instruction's source line and then each call site that it was inlined into. Empty if
    /// unknown.
    pub fn source(&self) -> &[SourceFrame] {
        &self.source.0
    }
}

/// One source position of an instruction.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The path as the compiler recorded it.
    pub path: Arc<str>,
    /// The line, from 1, or `None` if the compiler gave none.
    pub line: Option<u32>,
    /// The function that the line belongs to. Listings do not say.
    pub function: Option<Arc<str>>,
}

impl fmt::Display for SourceFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.path),
            None => write!(f, "{}:?", self.path),
        }
    }
}

/// An inline chain, innermost first. It prints as `path:line -> path:line`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source(pub Arc<[SourceFrame]>);

const CALLED_FROM: &str = " -> ";

impl Source {
    /// Reads the printed form back.
    pub fn parse(text: &str) -> Self {
        let frame = |piece: &str| {
            let (path, line) = match piece.rsplit_once(':') {
                Some((path, "?")) => (path, None),
                Some((path, line)) => line.parse().map_or((piece, None), |n| (path, Some(n))),
                None => (piece, None),
            };
            SourceFrame { path: path.into(), line: line.filter(|&line| line != 0), function: None }
        };
        Self(text.split(CALLED_FROM).filter(|piece| !piece.is_empty()).map(frame).collect())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, frame) in self.0.iter().enumerate() {
            write!(f, "{}{frame}", if depth == 0 { "" } else { CALLED_FROM })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_strings_round_trip() {
        for text in ["", "/a/b.py:12", "C:/x.h:? -> ../k:1.hip:7"] {
            assert_eq!(Source::parse(text).to_string(), text);
        }
        let source = Source::parse("C:/x.h:? -> ../k:1.hip:7");
        assert_eq!((&*source.0[1].path, source.0[1].line), ("../k:1.hip", Some(7)));
    }
}
