//! Messages and progress on stderr.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::analysis::describe::is_routine;
use crate::diagnostic::{Diagnostic, Severity, counted};
use crate::document::printable;
use crate::export::Progress;

/// The same fault often strikes every engine. More diagnostics of one code are only counted.
const SHOWN_PER_CODE: u64 = 3;

pub(super) const WARNING: &str = "warning";

/// A line for stderr.
#[derive(Clone, Debug)]
pub struct Message {
    /// Such as `note`, `warning` or `error`. A line that only says what was done has none.
    pub label: String,
    /// It is safe to print.
    pub text: String,
    /// Whether it reports lost or unmatched data.
    pub is_loss: bool,
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.label, if self.label.is_empty() { "" } else { ": " }, self.text)
    }
}

/// Whether messages that are kept are printed too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shown {
    AtOnce,
    Never,
}

thread_local! {
    static KEPT: RefCell<Option<(Shown, Vec<Message>)>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns the messages of this thread meanwhile.
pub(super) fn keeping<T>(shown: Shown, work: impl FnOnce() -> T) -> (T, Vec<Message>) {
    let outer = KEPT.replace(Some((shown, Vec::new())));
    let result = work();
    (result, KEPT.replace(outer).map(|kept| kept.1).unwrap_or_default())
}

/// Whether this thread serves a call, and so has no process of its own.
pub(super) fn is_in_call() -> bool {
    KEPT.with_borrow(|kept| matches!(kept, Some((Shown::Never, _))))
}

fn print(label: &str, text: &str, is_loss: bool) {
    let message = Message { label: label.into(), text: printable(text), is_loss };
    if !is_in_call() {
        // There is nowhere left to report that stderr is closed.
        _ = writeln!(io::stderr(), "{message}");
    }
    KEPT.with_borrow_mut(|kept| kept.as_mut().map(|(_, messages)| messages.push(message)));
}

pub(super) fn print_message(label: &str, message: &str) {
    print(label, message, false);
}

/// Prints all but the routine notes.
pub(super) fn print_diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    print_with_notes(diagnostics.into_iter().filter(|diagnostic| !is_routine(diagnostic)));
}

pub(super) fn print_with_notes<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    print_counted(&mut diagnostics.into_iter());
}

fn print_counted(diagnostics: &mut dyn Iterator<Item = &Diagnostic>) {
    // The loss of one file is charged to each dispatch that may lack its waves.
    let mut seen = HashSet::new();
    let is_new = |found: &&Diagnostic| found.file.is_none() || seen.insert(found.to_string());
    let diagnostics: Vec<_> = diagnostics.filter(is_new).collect();
    let mut counts: HashMap<&str, (u64, u64)> = HashMap::new();
    diagnostics.iter().for_each(|diagnostic| counts.entry(diagnostic.code).or_default().1 += 1);
    for diagnostic in diagnostics {
        let label = if diagnostic.severity == Severity::Note { "note" } else { WARNING };
        let is_loss = diagnostic.severity == Severity::Loss;
        let most = if diagnostic.severity == Severity::Note { 1 } else { SHOWN_PER_CODE };
        let (seen, total) = counts.entry(diagnostic.code).or_default();
        *seen += 1;
        if *seen < most || *seen == *total && *seen == most {
            print(label, &diagnostic.to_string(), is_loss);
        } else if *seen == most {
            let more = counted(*total - most, "more time");
            print(label, &format!("{diagnostic} (and {more})"), is_loss);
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
