//! Messages and progress on stderr.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::analysis::describe::is_routine;
use crate::diagnostic::{Diagnostic, Severity, counted};
use crate::document::printable;
use crate::export::Progress;

/// The same fault often strikes every engine. More diagnostics of one code are only counted.
const SHOWN_PER_CODE: u64 = 3;

pub(super) fn print_message(label: &str, message: &str) {
    // There is nowhere left to report that stderr is closed.
    _ = writeln!(io::stderr(), "{label}: {}", printable(message));
}

/// Prints all but the routine notes.
pub(super) fn print_diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    print_with_notes(diagnostics.into_iter().filter(|diagnostic| !is_routine(diagnostic)));
}

pub(super) fn print_with_notes<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    // The loss of one file is charged to each dispatch that may lack its waves.
    let mut seen = HashSet::new();
    let is_new = |found: &&Diagnostic| found.file.is_none() || seen.insert(found.to_string());
    let diagnostics: Vec<_> = diagnostics.into_iter().filter(is_new).collect();
    let mut counts: HashMap<&str, (u64, u64)> = HashMap::new();
    diagnostics.iter().for_each(|diagnostic| counts.entry(diagnostic.code).or_default().1 += 1);
    for diagnostic in diagnostics {
        let label = if diagnostic.severity == Severity::Note { "note" } else { "warning" };
        let most = if diagnostic.severity == Severity::Note { 1 } else { SHOWN_PER_CODE };
        let (seen, total) = counts.entry(diagnostic.code).or_default();
        *seen += 1;
        if *seen < most || *seen == *total && *seen == most {
            print_message(label, &diagnostic.to_string());
        } else if *seen == most {
            let more = counted(*total - most, "more time");
            print_message(label, &format!("{diagnostic} (and {more})"));
        }
    }
}

/// Draws only if stderr is a terminal, and leaves nothing behind.
pub(super) fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

impl Progress for ProgressBar {
    fn start(&self, index: usize, count: usize, bytes: u64) {
        self.set_length(bytes);
        self.set_position(0);
        self.set_message(format!("dispatch {} of {count}", index + 1));
    }

    fn advance(&self, bytes: u64) {
        self.inc(bytes);
    }
}
