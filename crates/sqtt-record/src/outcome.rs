//! What came of each process, and what to tell the user about them all.

use std::collections::{BTreeMap, BTreeSet};

use sqtt_capture::store::FullBuffer;
use sqtt_decode::code::short_name;
use sqtt_decode::diagnostic::counted;

use super::options::Options;

const LISTED: usize = 8;
const FORKED_SAMPLER: &str = "a forked process gets no PC samples, since rocprofiler-sdk opened \
    the session in its parent; start it anew, as Python's `spawn` does";

#[derive(Debug, Default)]
pub struct Outcome {
    pub pid: u32,
    pub is_forked: bool,
    /// Why the process was not recorded, or what went wrong while it was.
    pub problems: Vec<String>,
    /// Why some of its GPUs were left out, or are badly aimed at.
    pub about_gpus: Vec<String>,
    pub write_errors: Vec<String>,
    /// The kernels that it launched, each with whether its name passes the filters.
    pub kernels: BTreeMap<String, bool>,
    /// How often a wanted kernel was launched at most. Only a process that ends in order says.
    pub most_launches: Option<u64>,
    /// How many dispatches passed all the filters.
    pub chosen: u64,
    /// The kernels of those.
    pub chosen_kernels: BTreeSet<String>,
    pub traced: u64,
    /// Dispatches that were to be traced, and lack some engine or all.
    pub missing_traces: BTreeSet<u64>,
    pub full_buffers: Vec<FullBuffer>,
    pub counted: u64,
    pub samples: u64,
    pub lost_samples: u64,
    /// The paths of the source files that were kept.
    pub sources: Vec<String>,
    pub lacks_sources: bool,
}

impl Outcome {
    pub fn refused(pid: u32, reason: String) -> Self {
        Self { pid, problems: vec![reason], ..Self::default() }
    }

    pub fn has_data(&self) -> bool {
        self.traced > 0 || self.counted > 0 || self.samples > 0
    }
}

/// What a recording came to, in words.
#[derive(Debug)]
pub struct Verdict {
    /// What was captured, or why nothing was.
    pub captured: Result<String, String>,
    pub warnings: Vec<String>,
    /// Data that arrived and could not be stored.
    pub write_error: Option<String>,
    /// Whether a trace, or an engine of one, never came.
    pub lacks_traces: bool,
    /// The processes that have traces.
    pub traced_processes: Vec<u32>,
}

/// `a, b and 3 more`.
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    match items.len().saturating_sub(LISTED) {
        0 => items.join(", "),
        more => format!("{} and {more} more", items[..LISTED].join(", ")),
    }
}

impl Verdict {
    pub(super) fn of(outcomes: &[Outcome], options: &Options) -> Self {
        let total = |count: fn(&Outcome) -> u64| outcomes.iter().map(count).sum::<u64>();
        let amounts = [
            (options.trace.is_some(), "traces", total(|o| o.traced), "traced dispatch"),
            (!options.counters.is_empty(), "counters", total(|o| o.counted), "counted dispatch"),
            (options.sampling.is_some(), "PC samples", total(|o| o.samples), "PC sample"),
        ];
        let (got, lacking): (Vec<_>, Vec<_>) =
            amounts.into_iter().filter(|amount| amount.0).partition(|amount| amount.2 > 0);

        let mut write_errors = outcomes.iter().flat_map(|outcome| &outcome.write_errors);
        let write_error = write_errors.next().map(|first| match write_errors.count() {
            0 => first.clone(),
            more => format!("{first} (and {})", counted(more as u64, "more failed write")),
        });
        let mut warnings = Vec::new();
        for warning in
            outcomes.iter().flat_map(|outcome| outcome.warnings(outcomes.len() > 1, options))
        {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        let captured = if !got.is_empty() {
            warnings.extend(lacking.iter().map(|amount| format!("no {} were captured", amount.1)));
            warnings.extend(too_few_launches(outcomes, options));
            warnings.extend(unrecorded_kernels(outcomes, options));
            let with_data = outcomes.iter().filter(|outcome| outcome.has_data());
            let sources = BTreeSet::from_iter(with_data.flat_map(|outcome| &outcome.sources)).len();
            let sources = (sources > 0).then(|| counted(sources as u64, "source file"));
            Ok(listed(got.iter().map(|&(_, _, count, noun)| counted(count, noun)).chain(sources)))
        } else if write_error.is_some() {
            Err("nothing could be written".into())
        } else {
            let reason = why_nothing(outcomes, options);
            warnings.retain(|warning| !warning.ends_with(&reason));
            Err(reason)
        };
        let lacks_traces = outcomes.iter().any(|outcome| !outcome.missing_traces.is_empty());
        let traced_processes = outcomes.iter().filter(|o| o.traced > 0).map(|o| o.pid).collect();
        Self { captured, warnings, write_error, lacks_traces, traced_processes }
    }
}

impl Outcome {
    fn warnings(&self, is_one_of_many: bool, options: &Options) -> Vec<String> {
        let mut own = self.problems.clone();
        if let Some(FullBuffer { remedy, .. }) = self.full_buffers.first() {
            let dispatches =
                BTreeSet::from_iter(self.full_buffers.iter().map(|full| full.dispatch_id));
            own.push(format!(
                "buffer full: the trace of dispatch {} stops early; {remedy}",
                listed(dispatches)
            ));
        }
        let ended_early = self.most_launches.is_none();
        if !self.missing_traces.is_empty() && self.problems.is_empty() {
            let why =
                if ended_early { "the process ended first" } else { "the SDK delivered none" };
            own.push(format!("no whole trace of dispatch {}: {why}", listed(&self.missing_traces)));
        }
        if self.lost_samples > 0 {
            let lost = counted(self.lost_samples, "PC sample");
            own.push(format!("lost {lost} for want of time; raise --pc-sampling-interval"));
        }
        if options.sampling.is_some() && self.chosen > 0 {
            if self.is_forked && self.samples == 0 {
                own.push(FORKED_SAMPLER.into());
            } else if ended_early {
                own.push(
                    "the process did not exit in order, so its last samples may be missing".into(),
                );
            }
        }
        if self.lacks_sources {
            own.push("source files beyond 64 MiB in all were not kept".into());
        }
        let process =
            if is_one_of_many { format!("process {}: ", self.pid) } else { String::new() };
        let own = own.iter().map(|warning| format!("{process}{warning}"));
        self.about_gpus.iter().cloned().chain(own).collect()
    }
}

/// Only processes that end in order tell how often they launched.
fn most_launches(outcomes: &[Outcome]) -> Option<u64> {
    let launching = outcomes.iter().filter(|outcome| !outcome.kernels.is_empty());
    launching.map(|outcome| outcome.most_launches).try_fold(0, |most, own| Some(own?.max(most)))
}

fn first_launch(options: &Options) -> u64 {
    options.launches.iter().flatten().map(|range| range.first).min().unwrap_or(1)
}

/// Wanted kernels that never got past the warm-up.
fn unrecorded_kernels(outcomes: &[Outcome], options: &Options) -> Option<String> {
    let is_chosen = |name: &String| outcomes.iter().any(|o| o.chosen_kernels.contains(name));
    let kernels = outcomes.iter().flat_map(|outcome| &outcome.kernels);
    let left_out = kernels.filter(|&(name, &is_wanted)| is_wanted && !is_chosen(name));
    let (names, first) =
        (BTreeSet::from_iter(left_out.map(|k| short_name(k.0))), first_launch(options));
    (first > 1 && !names.is_empty())
        .then(|| format!("not recorded, for want of a launch {first}: {}", listed(names)))
}

fn too_few_launches(outcomes: &[Outcome], options: &Options) -> Option<String> {
    let last = options.launches.iter().flatten().map(|range| range.last).max()?;
    let most = most_launches(outcomes).filter(|&most| most < last && last != u64::MAX)?;
    let most = counted(most, "time");
    Some(format!("launches up to {last} were asked for, and no wanted kernel ran more than {most}"))
}

/// The first step, on the way from the program's start to its data, that no process got past.
fn why_nothing(outcomes: &[Outcome], options: &Options) -> String {
    let kernels = || outcomes.iter().flat_map(|outcome| &outcome.kernels);
    if outcomes.is_empty() {
        "the tool never loaded, since no process loaded rocprofiler-sdk: the program did not start \
         a GPU runtime, or its ROCm lacks the SDK or rocprofiler-register. Run `sqtt doctor -- \
         PROGRAM`"
            .into()
    } else if let Some(problem) = outcomes.iter().flat_map(|outcome| &outcome.problems).next() {
        problem.clone()
    } else if kernels().next().is_none() && outcomes.iter().all(|outcome| outcome.chosen == 0) {
        "the program launched no kernel on a recorded GPU".into()
    } else if options.kernels.is_set() && !kernels().any(|(_, &is_wanted)| is_wanted) {
        let names = BTreeSet::from_iter(kernels().map(|(name, _)| short_name(name)));
        format!("no kernel matched; the program launched {}", listed(names))
    } else if outcomes.iter().all(|outcome| outcome.chosen == 0) {
        let first = first_launch(options);
        let most = most_launches(outcomes).map(|most| counted(most, "time"));
        let most = most.map(|most| format!(", and no wanted kernel ran more than {most}"));
        format!(
            "no launch matched: the first that was asked for is launch {first}{}; see --launches \
             and --warmup",
            most.unwrap_or_default()
        )
    } else if outcomes.iter().any(|o| o.most_launches.is_none() && !o.missing_traces.is_empty()) {
        "a process ended before its trace was delivered; let it wait for its kernels, and exit \
         normally"
            .into()
    } else if options.sampling.is_some() && outcomes.iter().all(|o| o.is_forked || o.chosen == 0) {
        FORKED_SAMPLER.into()
    } else if options.trace.is_none() && options.sampling.is_some() {
        "the kernels ran, but no sample hit them; lower --pc-sampling-interval".into()
    } else {
        "kernels were chosen, but rocprofiler-sdk delivered nothing; ROCPROFILER_LOG_LEVEL=info \
         shows its log"
            .into()
    }
}
