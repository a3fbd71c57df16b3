//! Choosing among a capture's dispatches.

use regex::Regex;

use super::capture::{Capture, Dispatch};
use super::trace::Trace;
use super::untraced::Untraced;
use crate::code::readable;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::input::dispatch_of;

/// Which dispatches to work on. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only dispatches with one of these ids, unless there are none.
    pub dispatches: Vec<u64>,
    /// Only dispatches with a kernel whose mangled or demangled name this regular expression is
    /// found in.
    pub kernel: Option<String>,
    /// Only dispatches of the process with this name.
    pub process: Option<String>,
    /// Only dispatches on the GPU with this handle.
    pub agent: Option<u64>,
}

/// A dispatch's process, agent and id.
pub(super) type Identity<'a> = (&'a str, u64, u64);

impl Selection {
    pub(super) fn pattern(&self) -> Result<Option<Regex>> {
        let pattern = self.kernel.as_deref().map(Regex::new).transpose();
        pattern.map_err(|error| Error::InvalidOption(error.to_string()))
    }

    pub(crate) fn has_id_of(&self, dispatch: &Dispatch<'_>) -> bool {
        self.admits(dispatch.identity())
    }

    pub(super) fn admits(&self, (process, agent, id): Identity<'_>) -> bool {
        self.process.as_ref().is_none_or(|wanted| wanted == process)
            && self.agent.is_none_or(|wanted| wanted == agent)
            && (self.dispatches.is_empty() || self.dispatches.contains(&id))
    }

    /// Whether a stored loss may be of a dispatch that it asks for. Only a file's name can tell
    /// that it is not.
    pub(super) fn may_concern(&self, file: Option<&str>) -> bool {
        let process = self.process.as_deref().unwrap_or_default();
        file.and_then(dispatch_of).is_none_or(|(agent, id)| self.admits((process, agent, id)))
    }

    /// Fails if it asks for something that is not among `all`, and says what there is.
    pub(super) fn check<'a>(&self, all: impl Iterator<Item = Identity<'a>>) -> Result<()> {
        let mut all = Vec::from_iter(all);
        let lacks = |what: String, there: String| {
            let reason = format!("the capture has no {what}, only {there}");
            Err(Error::nothing_to_decode(reason, Vec::new()))
        };
        if let Some(process) = &self.process {
            if all.iter().all(|d| d.0 != process) {
                let names = some_of(all.iter().map(|d| format!("`{}`", d.0)));
                return lacks(format!("process `{process}`"), names);
            }
            all.retain(|d| d.0 == process);
        }
        if let Some(agent) = self.agent {
            if all.iter().all(|d| d.1 != agent) {
                return lacks(
                    format!("agent {agent}"),
                    some_of(all.iter().map(|d| d.1.to_string())),
                );
            }
            all.retain(|d| d.1 == agent);
        }
        match self.dispatches.iter().find(|&&id| all.iter().all(|d| d.2 != id)) {
            Some(id) => {
                lacks(format!("dispatch {id}"), some_of(all.iter().map(|d| d.2.to_string())))
            }
            None => Ok(()),
        }
    }
}

pub(super) fn matches(pattern: Option<&Regex>, symbols: &[&str]) -> bool {
    pattern.is_none_or(|pattern| {
        symbols.iter().any(|symbol| pattern.is_match(symbol) || pattern.is_match(&readable(symbol)))
    })
}

impl<'c> Dispatch<'c> {
    fn identity(&self) -> Identity<'c> {
        (self.process(), self.agent(), self.id())
    }

    /// The first thing that `inspect` finds about a dispatch that was selected together with this.
    pub(crate) fn find_among_selected<T>(
        &self,
        inspect: impl Fn(Dispatch<'_>) -> Option<T>,
    ) -> Option<T> {
        let Some(selection) = self.selection else { return inspect(*self) };
        let pattern = selection.pattern().ok()?;
        self.capture.dispatches().filter(|other| selection.has_id_of(other)).find_map(|other| {
            // Only a finding is worth opening the trace for.
            let found = inspect(other)?;
            matches(pattern.as_ref(), &other.trace().ok()?.kernel_names()).then_some(found)
        })
    }
}

impl Capture {
    /// Calls `work` for each selected dispatch that has a trace or is among the `untraced`, one
    /// after the other, with its position among those that may be selected and their number.
    ///
    /// Returns the diagnostics that belong to none of them. Fails if there is no such dispatch.
    pub(crate) fn for_each_selected<E: From<Error>>(
        &self,
        selection: &Selection,
        untraced: Untraced,
        work: impl FnMut(&Trace<'_>, (usize, usize)) -> Result<(), E>,
    ) -> Result<Vec<Diagnostic>, E> {
        let mut diagnostics = self.diagnostics().to_vec();
        let undecodable = self.visit_selected(selection, untraced, work)?;
        diagnostics.extend(undecodable.into_iter().flat_map(|(_, reasons)| reasons));
        Ok(diagnostics)
    }

    /// As [`Self::for_each_selected`], but returns the dispatches without a trace, and why.
    pub(crate) fn visit_selected<E: From<Error>>(
        &self,
        selection: &Selection,
        untraced: Untraced,
        mut work: impl FnMut(&Trace<'_>, (usize, usize)) -> Result<(), E>,
    ) -> Result<Vec<(Dispatch<'_>, Vec<Diagnostic>)>, E> {
        let pattern = selection.pattern()?;
        let nothing =
            |reason, diagnostics| Err(Error::nothing_to_decode(reason, diagnostics).into());

        selection.check(self.dispatches().map(|dispatch| dispatch.identity()))?;
        let groups = untraced.group(self.dispatches().filter(|d| selection.has_id_of(d)));
        if groups.is_empty() {
            let mut selected = self.dispatches().filter(|d| selection.has_id_of(d));
            let reason = match selected.any(|d| !d.input.measured.samples.is_empty()) {
                true => "there is no thread trace, only PC samples, which `sqtt hotspots` ranks",
                false => "there is no thread trace, only counters, which `sqtt summary` shows",
            };
            return nothing(reason.into(), self.diagnostics().to_vec());
        }

        let mut undecodable = Vec::new();
        let (mut selected, mut decodable, mut passed_over) = (false, false, Vec::new());
        for (index, launches) in groups.iter().enumerate() {
            let dispatch = &launches[0];
            let mut among_others = *dispatch;
            among_others.selection = Some(selection);
            let trace = match Trace::open(among_others, launches.clone()) {
                Err(Error::NothingToDecode { diagnostics, .. }) => {
                    // Another kernel's damage is no loss to this selection.
                    let stated = dispatch.input.kernel.as_deref();
                    if stated.is_none_or(|kernel| matches(pattern.as_ref(), &[kernel])) {
                        undecodable.push((*dispatch, diagnostics));
                    }
                    continue;
                }
                other => other?,
            };
            decodable = true;
            let symbols = trace.kernel_names();
            if matches(pattern.as_ref(), &symbols) {
                selected = true;
                let done = work(&trace, (index, groups.len()));
                dispatch.check_unchanged()?;
                done?;
            } else {
                passed_over.extend(symbols.into_iter().map(readable));
            }
        }
        let reason = match &selection.kernel {
            _ if selected => return Ok(undecodable),
            Some(_) if decodable && passed_over.is_empty() => {
                "no kernel can be selected by name, since the capture has no code to name it".into()
            }
            Some(pattern) if decodable => {
                format!("no kernel matches `{pattern}`; there are {}", some_of(passed_over))
            }
            _ => "the capture holds no trace that can be decoded".into(),
        };
        let reasons = undecodable.into_iter().flat_map(|(_, reasons)| reasons);
        nothing(reason, self.diagnostics().iter().cloned().chain(reasons).collect())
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
