//! `sqtt doctor`.

mod comparison;

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::document::printable;
use crate::error::Error;
use crate::input::Blob;
use crate::target::Gpu;
use sqtt_record::{Definitions, TraceRequest, version_text};
use sqtt_record::{Device, Introduction, Launcher, Options, SDK_LIBRARY, Stage, System};

const RUNTIME: &str = "libhsa-runtime64.so";
const REGISTER: &str = "librocprofiler-register.so";
const AQLPROFILE: &str = "libhsa-amd-aqlprofile64.so";
const REPORT: &str = "sqtt-report.txt";
/// Each with the package that has it.
const LIBRARIES: [(&str, &str); 4] = [
    (SDK_LIBRARY, "rocprofiler-sdk"),
    (REGISTER, "rocprofiler-register"),
    (RUNTIME, "hsa-rocr"),
    (AQLPROFILE, "hsa-amd-aqlprofile"),
];

/// Check whether `sqtt record` can work here: libraries, devices, permissions and power state
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exit status: 0 recording can work, 1 it cannot, or the comparison found a problem."
)]
pub(super) struct Args {
    /// Check this ROCm alone [default: Python's packages, LD_LIBRARY_PATH, ROCM_PATH, /opt/rocm, the system's folders]
    #[arg(long, value_name = "DIR")]
    rocm: Option<PathBuf>,

    /// Also list each GPU's counters
    #[arg(long)]
    counters: bool,

    /// Trace a small HIP program with sqtt and with rocprofv3, and write sqtt-report.txt for a bug
    #[arg(long, conflicts_with = "command")]
    compare: bool,

    /// The command that is to be recorded, since it may have a ROCm of its own. It is not run
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// The text so far, and whether anything in it stops a recording.
#[derive(Default)]
struct Findings {
    lines: Vec<String>,
    problems: u32,
}

impl Findings {
    fn heading(&mut self, title: &str) {
        self.lines.push(title.into());
    }

    fn fine(&mut self, subject: &str, finding: &str) {
        self.add("ok", subject, finding, None);
    }

    fn warning(&mut self, subject: &str, finding: &str, remedy: &str) {
        self.add("warning", subject, finding, Some(remedy));
    }

    fn problem(&mut self, subject: &str, finding: &str, remedy: &str) {
        self.problems += 1;
        self.add("PROBLEM", subject, finding, Some(remedy));
    }

    fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{}\n", printable(line))).collect()
    }

    fn write_report(&self) -> Result<(), Error> {
        let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        let (version, text) = (env!("CARGO_PKG_VERSION"), self.text());
        let report = format!("sqtt {version} on Linux {}\n\n{text}", kernel.trim());
        fs::write(REPORT, report).map_err(Error::writing(Path::new(REPORT)))
    }

    fn add(&mut self, grade: &str, subject: &str, finding: &str, remedy: Option<&str>) {
        self.lines.push(format!("  {grade:<8} {subject:<21} {finding}"));
        self.lines.extend(remedy.map(|remedy| format!("{:33}-> {remedy}", "")));
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let system = System::new(args.rocm.as_deref(), &args.command);
    let mut findings = Findings::default();
    libraries(&system, &mut findings);
    devices(&system, &mut findings);
    let introduction = rehearsal(&system, args.counters, &mut findings);
    for gpu in introduction.iter().flat_map(|found| &found.gpus).filter(|_| args.counters) {
        findings.heading(&format!("Counters of {}", gpu.agent.label()));
        findings.lines.extend(gpu.failed_query.iter().map(|reason| format!("  none: {reason}")));
        for counter in &gpu.counters {
            let description = Vec::from_iter(counter.description.split_whitespace()).join(" ");
            findings.lines.push(format!("  {:<30} {description}", counter.name));
        }
    }

    let can_work = findings.problems == 0;
    let mut closing = String::from(match can_work {
        true => "Nothing here stops `sqtt record`.",
        false => "`sqtt record` cannot work here. Every other command needs no ROCm and no GPU.",
    });
    if args.compare {
        // If the GPU hangs, this much is there.
        findings.write_report()?;
        if can_work {
            comparison::compare(&system, &mut findings)?;
            findings.write_report()?;
            let has_passed = findings.problems == 0;
            closing = format!("The comparison {}.", if has_passed { "passed" } else { "failed" });
        }
        closing += &format!(" All this is in {REPORT}, to attach to a bug.");
    }
    writeln!(io::stdout(), "{}\n{closing}", findings.text())?;
    Ok(if findings.problems == 0 { ExitCode::SUCCESS } else { super::FAILED.into() })
}

fn libraries(system: &System, findings: &mut Findings) {
    findings.heading("Libraries");
    for (name, package) in LIBRARIES {
        let Some(path) = system.library(name) else {
            // Newer SDKs have it built in.
            let sdk = system.library(SDK_LIBRARY);
            if name == AQLPROFILE && sdk.is_some_and(|sdk| !mentions(&sdk, name)) {
                continue;
            }
            let remedy =
                format!("install {package} of ROCm 7.0 or newer, or name your ROCm with --rocm");
            findings.problem(package, &format!("{name} was not found"), &remedy);
            continue;
        };
        // The real file's name ends in the library's version.
        let release = System::rocm_release(&path).map(|release| format!(" (ROCm {release})"));
        let found = format!("{}{}", path.display(), release.unwrap_or_default());
        if name == RUNTIME && !mentions(&path, REGISTER) {
            let remedy = "this build lacks rocprofiler-register, and never lets a tool see its \
                queues; use AMD's own packages";
            findings.problem(package, &found, remedy);
        } else {
            findings.fine(package, &found);
        }
    }
}

/// A library names those that it needs.
fn mentions(library: &Path, name: &str) -> bool {
    let pattern = regex::bytes::Regex::new(&regex::escape(name));
    pattern.is_ok_and(|pattern| {
        Blob::given(library).open().is_ok_and(|bytes| pattern.is_match(&bytes))
    })
}

/// What is wrong with a device file, and what to do about it.
fn device_fault(system: &System, file: &str) -> Option<(String, &'static str)> {
    let error = system.access(file).err()?;
    Some(match error.kind() {
        ErrorKind::NotFound => (
            format!("{file} does not exist"),
            "load the amdgpu driver; give a container --device /dev/kfd --device /dev/dri",
        ),
        _ => (
            format!("{file}: {error}"),
            "run `sudo usermod -aG render,video $USER`, and log in again",
        ),
    })
}

fn devices(system: &System, findings: &mut Findings) {
    findings.heading("Devices");
    match device_fault(system, "/dev/kfd") {
        Some((finding, remedy)) => findings.problem("driver", &finding, remedy),
        None => findings.fine("driver", "/dev/kfd can be read and written"),
    }
    let devices = system.devices();
    let usable =
        (0..).zip(&devices).filter(|(index, gpu)| device(system, gpu, *index, findings)).count();
    // A container is often given one GPU of several, so one is enough.
    if usable == 0 {
        let (finding, remedy) = match devices.is_empty() {
            true => {
                ("the driver lists none", "record on a machine with an AMD GPU from gfx9 to gfx12")
            }
            false => ("none can be used", "follow the remedy for one of those above"),
        };
        findings.problem("GPUs", finding, remedy);
    }
}

/// Returns whether the GPU can be recorded.
fn device(system: &System, device: &Device, index: u32, findings: &mut Findings) -> bool {
    let name = device.gpu.map_or("unknown".into(), |gpu| gpu.to_string());
    let (subject, file) =
        (format!("GPU {index} ({name})"), format!("/dev/dri/renderD{}", device.render_minor));
    if device.gpu.and_then(Gpu::family).is_none() {
        findings.warning(&subject, "sqtt cannot decode its traces", "use a GPU from gfx9 to gfx12");
        return false;
    }
    if let Some((finding, remedy)) = device_fault(system, &file) {
        findings.warning(&subject, &finding, remedy);
        return false;
    }
    let level = system.power_level(device).unwrap_or("unknown".into());
    let finding = format!("{file} can be read and written; power level {level}");
    match system.power_remedy(device, index) {
        Some(remedy) => findings.warning(&subject, &finding, &remedy),
        None => findings.fine(&subject, &finding),
    }
    true
}

/// Has the SDK load the tool and accept a trace, as `sqtt record` does before it starts a program.
fn rehearsal(
    system: &System,
    lists_counters: bool,
    findings: &mut Findings,
) -> Option<Introduction> {
    findings.heading("Recording");
    match Stage::new().map(|stage| stage.kept_libraries().map(Path::to_owned)) {
        Ok(Some(folder)) => findings.fine("tool library", &format!("is in {}", folder.display())),
        Ok(None) => findings.warning(
            "tool library",
            "goes when `sqtt record` ends, and ROCm aborts a process that starts using a GPU later",
            "set XDG_CACHE_HOME to a folder that only you can write to, and that is not noexec",
        ),
        Err(error) => findings.problem("tool library", "has no place", &format!("{error:#}")),
    }
    let options = Options { trace: Some(TraceRequest::default()), ..Options::default() };
    let launcher = Launcher::new(&options, system);
    launcher.sdk.as_ref()?;
    let remedy = "use a whole ROCm 7.0 or newer, and a GPU that ROCR_VISIBLE_DEVICES does not hide";
    let mut failed = |reason: &str| findings.problem("rocprofiler-sdk", reason, remedy);
    let found =
        launcher.rehearse(lists_counters).map_err(|error| failed(&format!("{error:#}"))).ok()?;
    let planned = found.planned.as_ref().map_err(|reason| failed(reason)).ok()?;
    let version = version_text(found.sdk.version);
    findings.fine("rocprofiler-sdk", &format!("version {version} loads the tool"));
    match &found.definitions {
        Definitions::Found => {}
        Definitions::Lent(file) => {
            findings.fine("counters", &format!("are taken from {}", file.display()));
        }
        Definitions::Missing => {
            let finding = "this SDK has no counter definitions, so it can trace but not count";
            findings.warning("counters", finding, Definitions::remedy());
        }
    }
    for agent in found.gpus.iter().map(|gpu| &gpu.agent) {
        if planned.plan.gpus.iter().any(|gpu| gpu.agent == agent.id) {
            let (product, engines, cus) =
                (&agent.product_name, agent.num_shader_banks, agent.cu_count);
            let finding =
                format!("accepts a trace: {product}, {engines} shader engines, {cus} CUs");
            findings.fine(&agent.label(), &finding);
        }
    }
    Some(found)
}
