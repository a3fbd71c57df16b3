//! rocprofv3's options for which `sqtt record` has none of its own.

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::flags::Switch;
use crate::cli::terminal::print_message;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Harmless,
    /// The recording is right without what it asks for.
    LeftOut,
    /// Without it, other dispatches or counters would be recorded than were meant.
    Refused,
}

/// Each option is its long name, then `/` and its letter if it has one, then `=` unless it is a
/// switch.
const OPTIONS: [(Verdict, &str, &str); 15] = [
    (
        Verdict::Harmless,
        "output-format/f= output-config log-level= stats summary/S summary-per-domain/D \
         summary-groups= summary-output-file= summary-units/u= mangled-kernels/M truncate-kernels/T \
         perfetto-backend= perfetto-buffer-size= perfetto-buffer-fill-policy= \
         perfetto-shmem-size-hint= group-by-queue agent-index/A= minimum-output-data= \
         collection-period-unit= selected-regions-ref-count disable-signal-handlers process-sync \
         suppress-marker-preload readlink realpath att-resource-mode= mpi-world-rank-variable= \
         mpi-world-size-variable= kernel-replay-beta-enabled spm-beta-enabled",
        "no effect here; `sqtt export` makes other formats from a recording",
    ),
    (
        Verdict::Harmless,
        "kernel-trace",
        "the recording has the times of the chosen dispatches only",
    ),
    (
        Verdict::LeftOut,
        "runtime-trace/r sys-trace/s hip-trace hip-runtime-trace hip-compiler-trace hip-graph-trace \
         hip-event-trace marker-trace memory-copy-trace memory-allocation-trace \
         scratch-memory-trace hsa-trace hsa-core-trace hsa-amd-trace hsa-image-trace \
         hsa-finalizer-trace kfd-trace kfd-page-migration-trace kfd-page-mapping-trace \
         kfd-queue-trace kfd-dropped-events-trace rccl-trace ompt-trace= rocdecode-trace \
         rocjpeg-trace rocshmem-trace hipfile-trace",
        "only rocprofv3 records calls, copies and the driver's events, so they are left out",
    ),
    (
        Verdict::Refused,
        "input/i=",
        "a reader of rocprofv3's job files; give its settings as options",
    ),
    (
        Verdict::Refused,
        "extra-counters/E=",
        "its counters in the SDK's definitions; add them to a copy, named by ROCPROFILER_METRICS_PATH",
    ),
    (Verdict::Refused, "collection-period/P=", "a choice by time; choose with --launches instead"),
    (
        Verdict::Refused,
        "selected-regions kernel-rename kokkos-trace",
        "the program's markers, which are not read; choose with --kernel and --launches instead",
    ),
    (
        Verdict::Refused,
        "pid/p= attach= attach-duration-msec= attach-children attach-sync-output",
        "attaching to a running process; start the program under `sqtt record` instead",
    ),
    (
        Verdict::Refused,
        "profile-mpi-ranks=",
        "a choice of ranks; start only those ranks under `sqtt record --append` instead",
    ),
    (Verdict::Refused, "replay-mode=", "a run for each set of counters; record once for each"),
    (
        Verdict::Refused,
        "spm= spm-sample-interval= spm-sample-interval-unit=",
        "streaming counters; on gfx9, --sq-counters gives counters over time",
    ),
    (
        Verdict::Refused,
        "att-no-intercept",
        "a trace that ignores the queues; --consecutive traces without serializing",
    ),
    (Verdict::Refused, "sdk-soversion= sdk-version=", "a choice of SDK by version; use --rocm DIR"),
    (
        Verdict::Refused,
        "list-avail/L doctor",
        "another command: `sqtt doctor --counters` checks this machine and lists its counters",
    ),
    (Verdict::Refused, "echo benchmark-mode=", "rocprofv3 itself, which it is meant to debug"),
];

/// The long name, the letter, and whether it is a switch.
fn each_of(options: &'static str) -> impl Iterator<Item = (&'static str, Option<char>, bool)> {
    options.split(' ').map(|option| {
        let names = option.trim_end_matches('=');
        let (long, letter) = names.split_once('/').unwrap_or((names, ""));
        (long, letter.chars().next(), names == option)
    })
}

/// For each row of [`OPTIONS`], those that were given.
#[derive(Debug)]
pub(super) struct OtherOptions([Vec<&'static str>; OPTIONS.len()]);

impl OtherOptions {
    /// Says what becomes of them, and returns whether the recording can go on.
    pub fn explain(&self) -> bool {
        let rows = || OPTIONS.iter().zip(&self.0).filter(|(_, given)| !given.is_empty());
        let can_go_on = rows().all(|((verdict, ..), _)| *verdict != Verdict::Refused);
        for ((verdict, _, text), given) in rows() {
            let names = format!("--{}", given.join(", --"));
            match verdict {
                Verdict::Refused => print_message("error", &format!("{names} would need {text}")),
                _ if !can_go_on => {}
                Verdict::Harmless => print_message("note", &format!("{names}: {text}")),
                Verdict::LeftOut => print_message("warning", &format!("{names}: {text}")),
            }
        }
        can_go_on
    }
}

impl clap::Args for OtherOptions {
    fn augment_args(command: Command) -> Command {
        let argument = |(long, letter, is_switch): (&'static str, Option<char>, bool)| {
            let argument = Arg::new(long).long(long).short(letter).hide(true);
            match is_switch {
                true => argument.takes_truth(),
                false => argument.action(ArgAction::Append).num_args(0..),
            }
        };
        command.args(OPTIONS.iter().flat_map(|row| each_of(row.1)).map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OtherOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |&(long, _, is_switch): &(&str, _, bool)| match is_switch {
            true => matches.get_one::<bool>(long) == Some(&true),
            false => matches.contains_id(long),
        };
        Ok(Self(OPTIONS.map(|row| each_of(row.1).filter(is_given).map(|found| found.0).collect())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
