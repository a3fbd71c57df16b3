//! Analyses only the launches that a text shows: of many like launches, the median.

use std::collections::HashSet;
use std::sync::Arc;

use super::launch_groups::{self, Ungrouped};
use super::pass::Analysis;
use crate::error::Result;
use crate::lean::Order;
use crate::pipeline::{Answer, Capture, Coverage, Report, Selection, Takes, Trace};

/// So many dispatches, and each kernel's first, are analysed as they come, to spare a second pass.
const ANALYSED_AT_ONCE: usize = 16;

/// Analyses the trace at a position among the selected, and keeps the answer.
type Analyse<'a> = &'a mut dyn FnMut(&Trace<'_>, usize) -> Result<Coverage>;

impl Capture {
    /// As [`Self::analyse`], but each answer is of a median launch and stands for its like.
    pub(crate) fn analyse_medians<A: Analysis>(
        &self,
        analysis: &A,
        selection: &Selection,
    ) -> Result<Report<A::Answer>> {
        let mut found = Vec::new();
        let medians = self.find_medians(selection, A::TAKES, &mut |trace, position| {
            let answer = trace.analyse(analysis)?;
            found.resize_with(found.len().max(position + 1), || None);
            found[position] = Some(answer.found);
            Ok(answer.coverage)
        })?;
        let mut dispatches = Vec::new();
        for Answer { coverage, found: position } in medians.dispatches {
            let found = found.get_mut(position).and_then(Option::take);
            dispatches.extend(found.map(|found| Answer { coverage, found }));
        }
        let Report { schema_version, diagnostics, .. } = medians;
        Report { schema_version, dispatches, diagnostics }.checked(A::CHECK)
    }

    /// Gives each median's position. `analyse` has had at least those.
    fn find_medians(
        &self,
        selection: &Selection,
        takes: Takes,
        analyse: Analyse<'_>,
    ) -> Result<Report<usize>> {
        let (mut kernels, mut is_analysed) = (HashSet::new(), Vec::new());
        let mut report = Report::of(self, selection, takes, |trace| {
            let (names, position) = (trace.kernel_names().join("\n"), is_analysed.len());
            let at_once = names.is_empty() || kernels.insert(names) || position < ANALYSED_AT_ONCE;
            is_analysed.push(at_once);
            let coverage = if at_once { analyse(trace, position) } else { trace.cover() }?;
            Ok(Answer { coverage, found: position })
        })?;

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
        let lacking = Vec::from_iter(report.dispatches.iter().filter(|m| !is_analysed[m.found]));
        if !lacking.is_empty() {
            let mut passed_over = HashSet::from_iter(all.iter().map(identity));
            lacking.iter().for_each(|median| _ = passed_over.remove(&identity(median)));
            // Exports that lack a number share their identity, so more than the medians may come.
            let again = all.iter().filter(|one| !passed_over.contains(&identity(one)));
            let mut positions = Vec::from_iter(again.map(|one| one.found)).into_iter();
            let selection = Selection { passed_over: Arc::new(passed_over), ..selection.clone() };
            self.for_each_trace(&selection, takes, &mut |trace| {
                positions.next().map_or(Ok(()), |position| analyse(trace, position).map(drop))
            })?;
        }
        Ok(report)
    }
}
