//! Choosing among a capture's dispatches.

use regex::Regex;

use super::capture::Capture;
use super::trace::Trace;
use crate::code::demangle;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};

/// Which dispatches to work on. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only dispatches with one of these ids, unless there are none.
    pub dispatches: Vec<u64>,
    /// Only dispatches with a kernel whose mangled or demangled name this regular expression is
    /// found in.
    pub kernel: Option<String>,
}

impl Capture {
    /// Calls `work` for each selected dispatch that has a trace, one after the other, with its
    /// position among those that may be selected and their number.
    ///
    /// Returns the diagnostics that belong to none of them. Fails if there is no such dispatch.
    pub(crate) fn for_each_selected<E: From<Error>>(
        &self,
        selection: &Selection,
        mut work: impl FnMut(&Trace<'_>, (usize, usize)) -> Result<(), E>,
    ) -> Result<Vec<Diagnostic>, E> {
        let pattern = selection.kernel.as_deref().map(Regex::new).transpose();
        let pattern = pattern.map_err(|error| Error::InvalidOption(error.to_string()))?;
        let nothing =
            |reason, diagnostics| Err(Error::NothingToDecode { reason, diagnostics }.into());

        let wanted = &selection.dispatches;
        if let Some(id) = wanted.iter().find(|&&id| self.dispatches().all(|d| d.id() != id)) {
            let ids = some_of(self.dispatches().map(|dispatch| dispatch.id().to_string()));
            return nothing(format!("the capture has no dispatch {id}, only {ids}"), Vec::new());
        }
        let dispatches: Vec<_> =
            self.dispatches().filter(|d| wanted.is_empty() || wanted.contains(&d.id())).collect();

        let mut diagnostics = self.diagnostics().to_vec();
        let (mut selected, mut decodable, mut passed_over) = (false, false, Vec::new());
        for (index, dispatch) in dispatches.iter().enumerate() {
            let trace = match dispatch.trace() {
                Err(Error::NothingToDecode { diagnostics: reasons, .. }) => {
                    diagnostics.extend(reasons);
                    continue;
                }
                other => other?,
            };
            decodable = true;
            let symbols = trace.kernel_names();
            let names = || symbols.iter().map(|&s| demangle(s).unwrap_or_else(|| s.to_owned()));
            let matches = |pattern: &Regex| {
                symbols.iter().any(|s| pattern.is_match(s)) || names().any(|n| pattern.is_match(&n))
            };
            if pattern.as_ref().is_none_or(matches) {
                selected = true;
                work(&trace, (index, dispatches.len()))?;
            } else {
                passed_over.extend(names());
            }
        }
        let reason = match &selection.kernel {
            _ if selected => return Ok(diagnostics),
            Some(_) if decodable && passed_over.is_empty() => {
                "no kernel can be selected by name, since the capture has no code to name it".into()
            }
            Some(pattern) if decodable => {
                format!("no kernel matches `{pattern}`; there are {}", some_of(passed_over))
            }
            _ => "the capture holds no trace that can be decoded".into(),
        };
        nothing(reason, diagnostics)
    }
}

/// The first few distinct names, each cut to what fits a line.
fn some_of(names: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 10;
    let mut distinct: Vec<String> = Vec::new();
    for name in names.into_iter().map(|name| name.chars().take(80).collect()) {
        if distinct.len() <= MOST && !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    if let Some(last) = distinct.get_mut(MOST) {
        *last = "and more".into();
    }
    distinct.join(", ")
}
