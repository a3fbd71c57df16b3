//! `sqtt record`.

mod flags;
mod rocprofv3;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::bail;

use super::terminal::print_message;
use crate::error::Error;
use crate::export::sources::read_source;
use crate::pipeline::{Capture, Dispatch, OpenOptions};
use crate::target::Gpu;
use sqtt_record::{Device, Existing, Folder, Launcher, Recorded, SDK_LIBRARY, System};
use sqtt_record::{Verdict, end_as_interrupted, listed};

/// As shells report them.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;
const KILLED: i32 = 128;
const USUAL_FOLDER: &str = "capture";

/// Trace an unmodified HIP, PyTorch or Triton program (needs ROCm 7.0 or newer)
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The folder for the capture [default: capture]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// rocprofv3's folder. Beside it, -o is rocprofv3's prefix for the files.
    #[arg(short = 'd', long, hide = true)]
    output_directory: Option<PathBuf>,

    /// rocprofv3's prefix for the files.
    #[arg(long, hide = true)]
    output_file: Option<PathBuf>,

    /// Delete the folder's earlier recording, once a new one is whole
    #[arg(long, conflicts_with = "append")]
    replace: bool,

    /// Add to what the folder holds, as the ranks of one job must
    #[arg(long)]
    append: bool,

    /// Do not summarize the capture at the end
    #[arg(long)]
    no_summary: bool,

    /// Do not keep the kernels' source files in the recording
    #[arg(long)]
    no_sources: bool,

    /// The program and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<OsString>,

    #[command(flatten)]
    flags: flags::Flags,

    #[command(flatten)]
    others: rocprofv3::OtherOptions,

    /// Use the rocprofiler-sdk of this ROCm [default: the program's own]
    #[arg(long, value_name = "DIR", alias = "rocm-root", help_heading = "ROCm")]
    rocm: Option<PathBuf>,

    /// Load rocprofiler-sdk as each process starts; or, as in rocprofv3, these libraries
    #[arg(long, value_name = "LIBRARY", num_args = 0.., help_heading = "ROCm")]
    preload: Option<Vec<OsString>>,

    /// Do not look for an SDK and try the options on it first; for a ROCm that sqtt cannot see
    #[arg(long, help_heading = "ROCm")]
    no_check: bool,
}

const AFTER_HELP: &str = "Example: sqtt record -o capture --kernel gemm --launches 3 -- python train.py\n\n\
    A command line of rocprofv3 works too, with options such as --att-target-cu. Recording has been \
    tested against a stand-in for ROCm, and not yet on a GPU.\n\n\
    Exit status: the program's if it failed, 1 if nothing was captured or a write failed, 2 bad usage.";

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if !args.others.explain() {
        return Ok(super::BAD_USAGE.into());
    }
    let about_launches = args.flags.about_launches();
    let options = args.flags.options().map_err(Error::InvalidOption)?;
    let Some((program, arguments)) = args.command.split_first() else {
        bail!(Error::InvalidOption("name the program after `--`".into()));
    };
    about_launches.iter().for_each(|note| print_message("note", note));
    if args.output_file.is_some() || args.output.is_some() && args.output_directory.is_some() {
        print_message("note", "the files are named after each process, and not by a prefix");
    }
    let output = args.output_directory.or(args.output).unwrap_or(USUAL_FOLDER.into());

    let system = System::new(args.rocm.as_deref(), &args.command);
    let mut launcher = Launcher::new(&options, &system);
    launcher.insists |= args.rocm.is_some();
    launcher.preloads = args.preload.as_ref().is_some_and(Vec::is_empty);
    launcher.preloaded = args.preload.unwrap_or_default();
    if !args.no_sources {
        launcher.read_source = Some(|path| read_source(path).ok());
    }
    if launcher.sdk.is_none() && (launcher.insists || launcher.preloads) {
        let place = args.rocm.map_or("any ROCm here".into(), |rocm| rocm.display().to_string());
        bail!(
            "there is no {SDK_LIBRARY} in {place}; name the folder of ROCm 7.0 or newer with --rocm"
        );
    }
    if !args.no_check {
        check(&launcher)?;
    }
    let existing = match (args.replace, args.append) {
        (true, _) => Existing::Replace,
        (_, true) => Existing::Append,
        _ => Existing::Refuse,
    };
    let folder = Folder::prepare(&output, existing)?;
    if options.sampling.is_some() {
        print_message("note", "AMD calls PC sampling a beta feature that can freeze the machine");
    }

    let Recorded { status, mut verdict } = launcher.record(program, arguments, &folder)?;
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
    if options.trace.as_ref().is_some_and(|trace| trace.consecutive.is_none()) {
        let is_serialized = options.trace.as_ref().is_some_and(|trace| trace.serialize_all);
        let warning = foreign_waves(folder.path(), &verdict.traced_processes, is_serialized);
        verdict.warnings.extend(warning);
    }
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

/// Refuses what this machine's ROCm and GPUs cannot do. Where the SDK gives no answer, the program
/// runs all the same, since each of its processes is checked again.
fn check(launcher: &Launcher<'_>) -> anyhow::Result<()> {
    let Some(sdk) = &launcher.sdk else {
        bail!(
            "found no rocprofiler-sdk, neither installed nor among Python's packages. Install that \
             of ROCm 7.0 or newer, or name its ROCm with --rocm. If the program brings its own, \
             pass --no-check"
        );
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
            && let Some(remedy) = launcher.system.power_remedy(&device, agent.gpu_index)
        {
            print_message("warning", &format!("{}: {remedy}", agent.label()));
        }
    }
    Ok(())
}

/// The SDK keeps traced dispatches apart from each other, but not from untraced ones.
fn foreign_waves(folder: &Path, processes: &[u32], is_serialized: bool) -> Option<String> {
    let capture = Capture::open(&[folder], &OpenOptions::default()).ok()?;
    let is_ours = |dispatch: &Dispatch<'_>| {
        let pid = dispatch.process().split('-').next().and_then(|pid| pid.parse().ok());
        pid.is_some_and(|pid| processes.contains(&pid))
    };
    let is_mixed = |dispatch: &Dispatch<'_>| {
        dispatch.trace().is_ok_and(|trace| {
            trace.kernels().filter(|kernel| kernel.entry.is_some() && kernel.launched > 0).count()
                > 1
        })
    };
    let mixed = capture.dispatches().filter(is_ours).filter(is_mixed);
    let ids = Vec::from_iter(mixed.map(|dispatch| dispatch.id()));
    let remedy = match is_serialized {
        true => "see whether another process uses the GPU",
        false => "--serialize-all holds back the program's other streams",
    };
    (!ids.is_empty()).then(|| {
        format!(
            "waves of other kernels are in the trace of dispatch {}, and share its CUs; {remedy}",
            listed(ids)
        )
    })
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
    let own_command = match super::OWN_COMMAND.get().map(Vec::as_slice) {
        Some([program, words @ ..]) => Ok((program.into(), words)),
        _ => std::env::current_exe().map(|program| (program, &[][..])),
    };
    let run = |(program, words): (PathBuf, _)| {
        let mut command = Command::new(program);
        command.args(words);
        command.args(["summary", "--jobs", &jobs, "--"]).arg(folder).stdout(io::stderr()).status()
    };
    if let Err(error) = own_command.and_then(run) {
        print_message("warning", &format!("cannot run `sqtt summary`: {error}"));
    }
}
