//! How an answer becomes a [`Document`].

use super::launch_groups::{self, LaunchGroup, launch_count};
use super::wording::{kernel_names, percent_of};
use crate::diagnostic::{Code, Diagnostic, Severity, counted};
use crate::document::{Document, Tone};
use crate::input::NO_DISPATCH;
use crate::pipeline::{Answer, Coverage, Report, Selection, UNKNOWN_GPU};

/// Without `--all`, only this many dispatches are shown.
const SHOWN_DISPATCHES: usize = 3;

/// How much of an answer to show, and how its follow-up commands name the capture.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct View {
    /// Show this many of the costliest entries, and not the usual number.
    pub top: Option<usize>,
    /// Leave nothing out.
    pub all: bool,
    /// The shell words that make a command read the same capture. `CAPTURE` stands in for none.
    pub arguments: Vec<String>,
    /// The selection that the answer is about.
    pub selection: Selection,
}

impl View {
    /// How many entries to show.
    pub fn most(&self, usual: usize) -> usize {
        self.top.unwrap_or(if self.all { usize::MAX } else { usual })
    }

    fn narrowed(&self, dispatch: Option<&Coverage>) -> Self {
        let all = self.selection.clone();
        let selection = dispatch.map_or(all.clone(), |only| only.narrowing(all));
        Self { selection, ..self.clone() }
    }

    /// The arguments that make another command read the same, or only `dispatch` of it.
    pub fn repeated(&self, dispatch: Option<&Coverage>) -> String {
        let Selection { dispatches, kernel, process, agent, .. } =
            self.narrowed(dispatch).selection;
        let mut words = self.arguments.clone();
        words.extend(words.is_empty().then(|| "CAPTURE".into()));
        words.extend(process.map(|name| format!("--process {}", quoted(&name))));
        words.extend(agent.map(|agent| format!("--agent {agent}")));
        words.extend(dispatches.iter().map(|id| format!("--dispatch {id}")));
        words.extend(kernel.map(|pattern| format!("--kernel {}", quoted(&pattern))));
        words.join(" ")
    }
}

/// A word as a POSIX shell must be given it.
pub(crate) fn quoted(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

/// What an analysis found in one dispatch, in words.
pub trait Describe: Sized {
    /// Whether instructions that were not matched to code are left out of the answer.
    const NEEDS_CODE: bool = true;

    /// Whether [`Self::describe_all`] reads the answers of all like launches, and not only the median's.
    const NEEDS_EVERY_LAUNCH: bool = false;

    /// Writes what stands below the dispatch's heading.
    fn describe(answer: &Answer<Self>, document: &mut Document, view: &View);

    /// Ranks the dispatches that have no elapsed time.
    fn weight(&self) -> (u64, u64) {
        (0, 0)
    }

    /// Writes all dispatches: by default, a section for each of the kernels that took longest.
    fn describe_all(report: &Report<Self>, document: &mut Document, view: &View) {
        describe_longest(report, &launch_groups_of(report), document, view);
    }
}

/// Its dispatches in groups of like launches, by their total time.
pub(crate) fn launch_groups_of<T: Describe>(report: &Report<T>) -> Vec<LaunchGroup> {
    let answers = report.dispatches.iter().map(|one| (&one.coverage, one.found.weight()));
    launch_groups::of_dispatches(answers.collect())
}

/// The launches to show in full, each with its group: the medians of the first `most` groups, or
/// with `all` every launch of those.
pub(crate) fn shown_launches(
    groups: &[LaunchGroup],
    most: usize,
    all: bool,
) -> Vec<(usize, &LaunchGroup)> {
    let mut shown = Vec::new();
    for group in groups.iter().take(most) {
        let launches = if all { &group.launches[..] } else { std::slice::from_ref(group.median()) };
        shown.extend(launches.iter().map(|launch| (launch.position, group)));
    }
    shown
}

/// Writes a section for each of the kernels whose launches took longest.
pub(crate) fn describe_longest<T: Describe>(
    report: &Report<T>,
    groups: &[LaunchGroup],
    document: &mut Document,
    view: &View,
) {
    let most = if view.all { usize::MAX } else { SHOWN_DISPATCHES };
    let shown = shown_launches(groups, most, view.all);
    let is_alone = matches!(&report.dispatches[..], [only] if only.coverage.launches().len() == 1);
    for &(position, group) in &shown {
        let answer = &report.dispatches[position];
        group_title(document, &answer.coverage, group.describe(position));
        if T::NEEDS_CODE {
            unmatched_remark(document, &answer.coverage);
        }
        T::describe(answer, document, &view.narrowed(Some(&answer.coverage).filter(|_| !is_alone)));
    }
    left_out(document, groups, shown.len());
}

fn group_title(document: &mut Document, coverage: &Coverage, like_launches: Option<String>) {
    dispatch_title(document, coverage);
    like_launches.iter().for_each(|text| document.note(&format!("{text}.")));
}

fn left_out(document: &mut Document, groups: &[LaunchGroup], shown: usize) {
    if let more @ 1.. = launch_count(groups) - shown {
        let has_repeats = groups.len() < launch_count(groups);
        let noun = if has_repeats { "other dispatch" } else { "shorter dispatch" };
        let more = counted(more as u64, noun);
        document.gap().line(Tone::Muted, &format!("Left out: {more} (--dispatch N, --all)."));
    }
}

impl<T: Describe> Report<T> {
    /// What the command prints.
    pub fn document(&self, view: &View) -> Document {
        let mut document = Document::default();
        T::describe_all(self, &mut document, view);
        document
    }
}

pub(crate) fn dispatch_heading(document: &mut Document, coverage: &Coverage) {
    dispatch_title(document, coverage);
    unmatched_remark(document, coverage);
}

fn dispatch_title(document: &mut Document, coverage: &Coverage) {
    if coverage.dispatch == NO_DISPATCH && coverage.untraced_launches > 0 {
        document.heading("Samples without a dispatch");
        return;
    }
    let (dispatch, Coverage { gpu, waves, .. }) = (coverage.name(), coverage);
    let kernels = match &coverage.kernel_names[..] {
        [] if coverage.untraced_launches > 1 => "one or more unnamed kernels".into(),
        names => kernel_names(names),
    };
    let (others, waves) = match coverage.untraced_launches {
        0 => (String::new(), counted(*waves, "traced wave")),
        1 => (String::new(), "not traced".into()),
        all => (format!(" and {}", counted(all - 1, "later launch")), "not traced".into()),
    };
    let gpu = if gpu == UNKNOWN_GPU { String::new() } else { format!(" on {gpu}") };
    document.heading(&format!("Dispatch {dispatch}{others}: {kernels}{gpu}, {waves}"));
}

fn unmatched_remark(document: &mut Document, coverage: &Coverage) {
    if coverage.stitched == 0 && coverage.instructions > 0 {
        document.remark(Tone::Caution, "Its code is unknown; --code can name it.");
    } else if coverage.stitched < coverage.instructions {
        let matched = percent_of(coverage.stitched, coverage.instructions);
        let text = format!("Only the {matched} of instructions that were matched to code count.");
        document.remark(Tone::Caution, &text);
    }
}

/// Whether a diagnostic only says how a sound capture was read. The summary shows these notes.
pub(crate) fn is_routine(diagnostic: &Diagnostic) -> bool {
    const OF_EXPORTING: [Code; 2] = [Code::SourceNotCopied, Code::NotExported];
    diagnostic.severity == Severity::Note && !OF_EXPORTING.iter().any(|&code| diagnostic.is(code))
}
