//! Working on the selected dispatches of a raw capture, one after the other.

use super::capture::{RawCapture, RawDispatch};
use super::trace::RawTrace;
use super::untraced::Untraced;
use crate::code::readable;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::pipeline::selection::{Identity, Selection, matches, some_of};

type Work<'a, E> = &'a mut dyn FnMut(RawTrace<'_>, (usize, usize)) -> Result<(), E>;

impl Selection {
    pub(crate) fn has_id_of(&self, dispatch: &RawDispatch<'_>) -> bool {
        self.admits(dispatch.identity())
    }
}

impl<'c> RawDispatch<'c> {
    pub(crate) fn identity(&self) -> Identity<'c> {
        (self.process(), self.agent(), self.id())
    }

    /// The first thing that `inspect` finds about a dispatch that was selected together with this.
    pub(crate) fn find_among_selected<T>(
        &self,
        inspect: impl Fn(RawDispatch<'_>) -> Option<T>,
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

impl RawCapture {
    /// Calls `work` for each selected dispatch that has a trace or is among the `untraced`, one
    /// after the other, with its position among the candidates and the number of candidates.
    ///
    /// Returns the diagnostics that belong to no dispatch. Fails if there is no such dispatch.
    pub(crate) fn for_each_selected<E: From<Error>>(
        &self,
        selection: &Selection,
        untraced: Untraced,
        mut work: impl FnMut(RawTrace<'_>, (usize, usize)) -> Result<(), E>,
    ) -> Result<Vec<Diagnostic>, E> {
        let mut diagnostics = self.diagnostics().to_vec();
        let undecodable = self.visit_selected(selection, untraced, &mut work)?;
        diagnostics.extend(undecodable.into_iter().flat_map(|(_, reasons)| reasons));
        Ok(diagnostics)
    }

    /// As [`Self::for_each_selected`], but returns the dispatches without a trace, and why.
    pub(crate) fn visit_selected<E: From<Error>>(
        &self,
        selection: &Selection,
        untraced: Untraced,
        work: Work<'_, E>,
    ) -> Result<Vec<(RawDispatch<'_>, Vec<Diagnostic>)>, E> {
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
            crate::cancellation::check()?;
            let dispatch = &launches[0];
            let mut among_others = *dispatch;
            among_others.selection = Some(selection);
            let opened = RawTrace::open(among_others, launches.clone());
            // Lost pages read as zeros, which would pass for a trace that was never written.
            dispatch.check_unchanged()?;
            let trace = match opened {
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
                let done = work(trace, (index, groups.len()));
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
