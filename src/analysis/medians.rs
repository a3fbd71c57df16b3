//! Analyses only the launches that a text shows: of many like launches, the median.

use std::collections::HashSet;
use std::sync::Arc;

use super::launch_groups::{self, Ungrouped};
use super::pass::Analysis;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::lean::Order;
use crate::pipeline::{Answer, Capture, Coverage, Report, Selection, Takes, Trace};

/// So many dispatches, and each kernel's first, are analysed as they come, to spare a second pass.
const ANALYSED_AT_ONCE: usize = 16;

/// Analyses the trace at a position among the selected, and keeps the answer.
type Analyse<'a> = &'a mut dyn FnMut(&Trace<'_>, usize) -> Result<Coverage>;

impl Capture {
    /// As [`Self::analyse`], but each answer is of a median launch and stands for its like. Also
    /// gives the diagnostics of the capture and of all launches.
    pub(crate) fn analyse_medians<A: Analysis>(
        &self,
        analysis: &A,
        selection: &Selection,
    ) -> Result<(Report<A::Answer>, Vec<Diagnostic>)> {
        let mut found = Vec::new();
        let mut analyse = |trace: &Trace<'_>, position: usize| {
            let answer = trace.analyse(analysis)?;
            found.resize_with(found.len().max(position + 1), || None);
            found[position] = Some(answer.found);
            Ok(answer.coverage)
        };
        let (medians, of_all) = self.find_medians(selection, A::TAKES, &mut analyse)?;
        let mut dispatches = Vec::new();
        for Answer { coverage, found: position } in medians.dispatches {
            let found = found.get_mut(position).and_then(Option::take);
            dispatches.push(Answer { found: found.ok_or_else(|| gone(&coverage))?, coverage });
        }
        let Report { schema_version, diagnostics, .. } = medians;
        Ok((Report { schema_version, dispatches, diagnostics }.checked(A::CHECK)?, of_all))
    }

    /// Gives each median's position. `analyse` has had at least those.
    fn find_medians(
        &self,
        selection: &Selection,
        takes: Takes,
        analyse: Analyse<'_>,
    ) -> Result<(Report<usize>, Vec<Diagnostic>)> {
        let (mut kernels, mut is_analysed) = (HashSet::new(), Vec::new());
        let mut report = Report::of(self, selection, takes, |trace| {
            let (names, position) = (trace.kernel_names().join("\n"), is_analysed.len());
            // Untraced launches are taken together, and could not be selected again by one id.
            let is_alone = names.is_empty() || trace.raw().is_some_and(|r| r.engines.is_empty());
            let at_once = is_alone || kernels.insert(names) || position < ANALYSED_AT_ONCE;
            is_analysed.push(at_once);
            let coverage = if at_once { analyse(trace, position) } else { trace.cover() }?;
            Ok(Answer { coverage, found: position })
        })?;
        let diagnostics = report.all_diagnostics().cloned().collect();

        let all = std::mem::take(&mut report.dispatches);
        let launches = all.iter().map(|one| Ungrouped::dispatch(one.found, &one.coverage, (0, 0)));
        let mut groups = launch_groups::group(launches.collect());
        groups.order_by_key(|group| group.median().position);
        for group in groups {
            let mut median = all[group.median().position].clone();
            let like = group.launches.iter().map(|launch| all[launch.position].coverage.clone());
            median.coverage.stands_for = like.collect();
            report.dispatches.push(median);
        }

        let identity = |Answer { coverage, .. }: &Answer<usize>| {
            (coverage.process.clone(), coverage.agent, coverage.dispatch)
        };
        let lacking = report.dispatches.iter().filter(|median| !is_analysed[median.found]);
        let lacking: Arc<HashSet<_>> = Arc::new(lacking.map(identity).collect());
        if !lacking.is_empty() {
            // Exports that lack a number share their identity, so more than the medians may come.
            let mut again = all.iter().filter(|one| lacking.contains(&identity(one)));
            let selection = Selection { identities: Some(lacking.clone()), ..selection.clone() };
            self.for_each_trace(&selection, takes, &mut |trace| {
                let (process, agent, id) = trace.identity();
                let same = again.find(|one| identity(one) == (process.into(), agent, id));
                same.map_or(Ok(()), |one| analyse(trace, one.found).map(drop))
            })?;
        }
        Ok((report, diagnostics))
    }
}

fn gone(dispatch: &Coverage) -> Error {
    let reason = "its files changed while they were being read; try again";
    Error::invalid(&format!("dispatch {}", dispatch.name()), reason)
}
