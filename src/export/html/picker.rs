//! The picker lists every launch. This chooses those whose views the page holds, and draws them.

use std::collections::{BTreeMap, BTreeSet};

use super::HtmlPage;
use super::budget::{Entry, Rank};
use super::cards::{self, Details};
use super::content::{self, PickerLaunch, PickerRow};
use crate::analysis::View;
use crate::analysis::launch_groups::{self, Launch, LaunchGroup, Ungrouped};
use crate::analysis::summary::Summary;
use crate::analysis::wording::kernel_names;
use crate::diagnostic::counted;
use crate::error::Result;
use crate::lean::Order;
use crate::pipeline::{Answer, Capture, Report, Selection, Takes, Trace};

/// So few dispatches are drawn as they come, and decoded once. Of more, the first pass only tells
/// which are worth their room.
const DRAWN_AT_ONCE: usize = 16;

/// A dispatch whose cards are still to come, since they depend on the other dispatches.
pub(super) struct Drawing {
    pub answer: Answer<Summary>,
    pub content: content::Dispatch,
    pub details: Details,
    pub entry: Entry,
}

/// The selected dispatches of one capture, by their index in its report.
pub(super) struct Dispatches<'c> {
    capture: &'c Capture,
    selection: Selection,
    /// The position in the page of the first.
    first: usize,
    are_few: bool,
    /// Whether each has waves, and not only totals.
    have_waves: Vec<bool>,
    drawn: BTreeMap<usize, Drawing>,
    added: BTreeSet<usize>,
    groups: Vec<LaunchGroup>,
    /// By index, the place in `groups`.
    group_of: BTreeMap<usize, usize>,
}

impl<'c> Dispatches<'c> {
    pub fn new(capture: &'c Capture, selection: Selection, first: usize) -> Self {
        let admitted =
            capture.dispatches().filter(|d| selection.admits((d.process(), d.agent(), d.id())));
        let are_few = admitted.count() <= DRAWN_AT_ONCE;
        let (have_waves, drawn, added, groups, group_of) = Default::default();
        Self { capture, selection, first, are_few, have_waves, drawn, added, groups, group_of }
    }

    /// The position in the page that follows theirs.
    pub fn end(&self) -> usize {
        self.first + self.have_waves.len()
    }

    pub fn are_few(&self) -> bool {
        self.are_few
    }

    /// None if it has only totals, which the page does not show.
    pub fn position(&self, index: usize) -> Option<usize> {
        self.have_waves[index].then_some(self.first + index)
    }

    /// Takes each trace of the first pass. Returns its summary if it was drawn at once.
    pub fn meet(
        &mut self,
        page: &mut HtmlPage,
        trace: &Trace<'_>,
    ) -> Result<Option<&Answer<Summary>>> {
        let index = self.have_waves.len();
        self.have_waves.push(trace.totals().is_none());
        let Some(position) = self.position(index).filter(|_| self.are_few) else { return Ok(None) };
        let drawing = page.draw(trace, position)?;
        Ok(Some(&self.drawn.entry(index).or_insert(drawing).answer))
    }

    /// Follows the first pass, and gives the picker's rows.
    pub fn list(&mut self, report: &Report<()>, prefix: &str) -> Vec<PickerRow> {
        let shown = report.dispatches.iter().enumerate().filter(|entry| self.have_waves[entry.0]);
        let launches =
            shown.map(|(at, a)| Ungrouped::dispatch(at, &a.coverage, (a.coverage.instructions, 0)));
        self.groups = launch_groups::group(launches.collect());
        for (place, group) in self.groups.iter().enumerate() {
            self.group_of.extend(group.launches.iter().map(|launch| (launch.position, place)));
        }
        self.groups.iter().map(|group| self.row(group, report, prefix)).collect()
    }

    fn row(&self, group: &LaunchGroup, report: &Report<()>, prefix: &str) -> PickerRow {
        let coverage = |launch: &Launch| &report.dispatches[launch.position].coverage;
        let (median, [fastest, slowest]) = (group.median(), group.extremes());
        let listed = |launch: &Launch| {
            let ranks = [(median, ", median"), (slowest, ", slowest"), (fastest, ", fastest")];
            let rank = ranks.into_iter().find(|rank| rank.0.position == launch.position);
            let rank = rank.filter(|_| group.launches.len() > 1).map_or("", |rank| rank.1);
            let time = launch.elapsed.map_or("time unknown".into(), |all| counted(all, "cycle"));
            PickerLaunch {
                position: self.first + launch.position,
                label: format!("Dispatch {}: {time}{rank}", launch.dispatch_name),
                command: format!(
                    "sqtt report {}",
                    View::default().repeated(Some(coverage(launch)))
                ),
            }
        };
        let kernels = kernel_names(&coverage(median).kernel_names);
        let label = match group.times() {
            Some(times) => format!("{kernels}, {}: {times}", group.count_and_size()),
            None => {
                let waves = counted(coverage(median).waves, "traced wave");
                format!("Dispatch {}: {kernels}, {waves}", median.dispatch_name)
            }
        };
        PickerRow {
            label: format!("{prefix}{label}"),
            part: "dispatch",
            typical: self.first + median.position,
            launches: group.launches.iter().map(listed).collect(),
        }
    }

    /// Adds the dispatches of one rank, while the page has room for that rank.
    pub fn add_all(&mut self, page: &mut HtmlPage, report: &Report<()>, rank: Rank) -> Result<()> {
        let of_group = |group: &LaunchGroup| match rank {
            Rank::Typical => vec![group.median().position],
            Rank::Extreme => group.extremes().iter().rev().map(|launch| launch.position).collect(),
            Rank::Other => group.launches.iter().map(|launch| launch.position).collect(),
        };
        let is_spare = rank == Rank::Other && !self.are_few;
        for index in in_turns(self.groups.iter().map(of_group)) {
            if !self.are_few && !page.entries.have_room(is_spare) {
                break;
            }
            self.add(page, report, index, is_spare)?;
        }
        Ok(())
    }

    /// Adds a dispatch, unless the page has it already or cannot show it.
    pub fn add(
        &mut self,
        page: &mut HtmlPage,
        report: &Report<()>,
        index: usize,
        is_spare: bool,
    ) -> Result<()> {
        let Some(position) = self.position(index).filter(|_| self.added.insert(index)) else {
            return Ok(());
        };
        let coverage = report.dispatches[index].coverage.clone();
        let mut drawing = self.drawn.remove(&index);
        if drawing.is_none() {
            let only = Selection {
                process: Some(coverage.process.clone()),
                agent: Some(coverage.agent),
                dispatches: vec![coverage.dispatch],
                ..self.selection.clone()
            };
            self.capture.for_each_trace(&only, Takes::WAVES, &mut |trace| {
                page.draw(trace, position).map(|drawn| drawing = Some(drawn))
            })?;
        }
        let Some(Drawing { answer, content, details, mut entry }) = drawing else { return Ok(()) };
        let launches = self.groups[self.group_of[&index]].describe(index);
        let cards = cards::cards(&Answer { coverage, ..answer }, &details, report, launches);
        let content = content::Dispatch { cards, ..content };
        entry.essential.push(page.store.put_json(format!("d{position}"), &content));
        page.entries.push(Entry { is_spare, ..entry });
        Ok(())
    }
}

/// The first of each list, then the second of each, and so on.
pub(super) fn in_turns(lists: impl Iterator<Item = Vec<usize>>) -> Vec<usize> {
    let mut turns = Vec::from_iter(lists.flat_map(|list| list.into_iter().enumerate()));
    turns.order_by_key(|turn| turn.0);
    turns.into_iter().map(|turn| turn.1).collect()
}
