//! `sqtt record`.

mod flags;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::bail;

use super::terminal::print_message;
use crate::error::Error;
use crate::target::Gpu;
use sqtt_record::{Device, Existing, Folder, Launcher, Recorded, SDK_LIBRARY, System};
use sqtt_record::{Verdict, end_as_interrupted};

/// As shells report them.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;
const KILLED: i32 = 128;

/// Trace an unmodified HIP, PyTorch or Triton program (needs ROCm 7.0 or newer)
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The folder for the capture
    #[arg(short, long, value_name = "DIR", short_alias = 'd', alias = "output-directory")]
    output: PathBuf,

    /// Delete the folder's earlier recording, once a new one is whole
    #[arg(long, conflicts_with = "append")]
    replace: bool,

    /// Add to what the folder holds, as the ranks of one job must
    #[arg(long)]
    append: bool,

    /// Do not summarize the capture at the end
    #[arg(long)]
    no_summary: bool,

    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<OsString>,

    #[command(flatten)]
    flags: flags::Flags,

    /// Use the rocprofiler-sdk of this ROCm [default: the program's own]
    #[arg(long, value_name = "DIR", help_heading = "ROCm")]
    rocm: Option<PathBuf>,

    /// Load rocprofiler-sdk as the program starts, as rocprofv3 does
    #[arg(long, help_heading = "ROCm")]
    preload: bool,

    /// Do not try the options on this machine's ROCm first; for a program that brings its own
    #[arg(long, help_heading = "ROCm")]
    no_check: bool,
}

const AFTER_HELP: &str = "Example: sqtt record -o capture --kernel gemm --launches 3 -- python train.py\n\n\
    rocprofv3's spellings of these options, such as --att-target-cu, work too. Recording has been \
    tested against a stand-in for ROCm, and not yet on a GPU.\n\n\
    Exit status: the program's if it failed, 1 if nothing was captured or a write failed, 2 bad usage.";

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = args.flags.options();
    options.check().map_err(Error::InvalidOption)?;
    let system = System::new(args.rocm.as_deref());
    let (sdk, insists) = (system.library(SDK_LIBRARY), args.rocm.is_some());
    if sdk.is_none() && (insists || args.preload) {
        let place = args.rocm.map_or("any ROCm here".into(), |rocm| rocm.display().to_string());
        bail!(
            "there is no {SDK_LIBRARY} in {place}; name the folder of ROCm 7.0 or newer with --rocm"
        );
    }
    let launcher = Launcher { options: &options, sdk, insists, preloads: args.preload };
    if !args.no_check {
        check(&launcher, &system)?;
    }
    let existing = match (args.replace, args.append) {
        (true, _) => Existing::Replace,
        (_, true) => Existing::Append,
        _ => Existing::Refuse,
    };
    let folder = Folder::prepare(&args.output, existing)?;
    if options.sampling.is_some() {
        print_message("note", "AMD calls PC sampling a beta feature that can freeze the machine");
    }

    let (program, arguments) = (&args.command[0], &args.command[1..]);
    let Recorded { status, verdict } = launcher.record(program, arguments, &folder)?;
    let is_stored = verdict.captured.is_ok() && verdict.write_error.is_none();
    let is_whole = is_stored && !verdict.lacks_traces;
    folder.finish(is_whole)?;
    if !is_whole && verdict.captured.is_ok() && folder.replaces_any() {
        print_message(
            "warning",
            "the new recording is not whole, so the earlier one stays beside it",
        );
    }
    let status = match status {
        Ok(status) => status,
        Err(error) => {
            print_message("error", &format!("cannot run {}: {error}", program.display()));
            return Ok(
                if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }.into()
            );
        }
    };
    report(&verdict, status, folder.path());
    if verdict.captured.is_ok() && !args.no_summary {
        summarize(folder.path());
    }
    status.signal().into_iter().for_each(end_as_interrupted);
    Ok(match status.code().or(status.signal().map(|signal| KILLED + signal)) {
        Some(0) if is_stored => ExitCode::SUCCESS,
        Some(0) | None => super::FAILED.into(),
        Some(code) => (code as u8).into(),
    })
}

/// Refuses what this machine's ROCm and GPUs cannot do. Where they cannot be asked, the program
/// runs all the same, since it may bring a ROCm of its own.
fn check(launcher: &Launcher<'_>, system: &System) -> anyhow::Result<()> {
    let Some(sdk) = &launcher.sdk else {
        let message = "no rocprofiler-sdk is installed, so only a program that brings its own can \
            be recorded; see `sqtt doctor`";
        print_message("warning", message);
        return Ok(());
    };
    let introduction = match launcher.rehearse(false) {
        Ok(introduction) => introduction,
        Err(error) => {
            print_message("warning", &format!("the options were not tried first: {error:#}"));
            return Ok(());
        }
    };
    let planned = introduction.planned.or_else(|reason| {
        let note = format!("tried with {}; --no-check runs the program anyway", sdk.display());
        print_message("note", &note);
        bail!(reason)
    })?;
    for agent in introduction.gpus.iter().map(|gpu| &gpu.agent) {
        let gpu = Gpu::from_target_version(agent.gfx_target_version.into());
        let device = Device { gpu, render_minor: agent.drm_render_minor };
        if planned.plan.gpus.iter().any(|gpu| gpu.agent == agent.id)
            && let Some(remedy) = system.power_remedy(&device, agent.gpu_index)
        {
            print_message("warning", &format!("{}: {remedy}", agent.label()));
        }
    }
    Ok(())
}

fn report(verdict: &Verdict, status: ExitStatus, folder: &Path) {
    if !status.success() {
        print_message("warning", &format!("the program failed ({status})"));
    }
    verdict.warnings.iter().for_each(|warning| print_message("warning", warning));
    verdict.write_error.iter().for_each(|error| print_message("error", error));
    match &verdict.captured {
        Ok(amounts) => print_message("recorded", &format!("{amounts} in {}", folder.display())),
        Err(reason) => print_message("error", &format!("nothing was captured: {reason}")),
    }
}

/// In a process of its own, so that it prints to stderr: stdout is the recorded program's.
fn summarize(folder: &Path) {
    let jobs = rayon::current_num_threads().to_string();
    let run = |program| {
        let mut command = Command::new(program);
        command.args(["summary", "--jobs", &jobs, "--"]).arg(folder).stdout(io::stderr()).status()
    };
    if let Err(error) = std::env::current_exe().and_then(run) {
        print_message("warning", &format!("cannot run `sqtt summary`: {error}"));
    }
}
