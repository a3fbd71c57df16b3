//! `sqtt doctor --compare`: one small program, traced by `sqtt record` and by rocprofv3.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, anyhow, ensure};

use super::Findings;
use crate::diagnostic::counted;
use crate::model::Wave;
use crate::pipeline::{Capture, OpenOptions};
use sqtt_record::{Existing, Folder, KernelFilter, Launcher, Options, Recorded, SDK_LIBRARY};
use sqtt_record::{System, TraceRequest};

/// Every wave takes the same path, and there are enough of them to reach each CU.
const PROGRAM: &str = r"
#include <hip/hip_runtime.h>
__global__ void scale(float *values, int rounds) {
    float &value = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int round = 0; round < rounds; round++) value = value * 0.5f + round;
}
int main() {
    float *values;
    if (hipMalloc(&values, 8192 * 256 * sizeof(float)) != hipSuccess) return 1;
    scale<<<8192, 256>>>(values, 50);
    return hipDeviceSynchronize() != hipSuccess;
}";
/// The names of HIP's own kernels.
const RUNTIME_KERNELS: &str = "__amd_rocclr";
const QUOTED_LINES: usize = 5;
const REMEDY: &str = "attach the report to a bug";

/// What does not depend on timing: the kernels, and each sequence of instructions that a wave ran.
type Essence = (Vec<String>, BTreeSet<Vec<String>>);

pub(super) fn compare(system: &System, findings: &mut Findings) -> anyhow::Result<()> {
    findings.heading("Comparison with rocprofv3");
    let work = tempfile::tempdir()?;
    let [source, program, ours, theirs] =
        ["scale.hip", "scale", "ours", "theirs"].map(|name| work.path().join(name));
    fs::write(&source, PROGRAM)?;
    if let Err(error) = run(tool(system, "hipcc").arg("-O2").arg(source).arg("-o").arg(&program)) {
        findings.problem("hipcc", &format!("{error:#}"), "install it, or put it on the PATH");
        return Ok(());
    }

    let recorded = record(system, &program, &ours, findings);
    let mut rocprofv3 = tool(system, "rocprofv3");
    rocprofv3.arg("-d").arg(&theirs).args(["--att", "--kernel-exclude-regex", RUNTIME_KERNELS]);
    let profiled = run(rocprofv3.arg("--").arg(program));
    let mut judge = |subject: &str, ran: anyhow::Result<()>, folder: &Path| {
        let found = ran.and_then(|()| essence(subject, folder, findings));
        found.map_err(|error| findings.problem(subject, &format!("{error:#}"), REMEDY)).ok()
    };
    match (judge("sqtt record", recorded, &ours), judge("rocprofv3", profiled, &theirs)) {
        (Some(ours), Some(theirs)) if ours == theirs => {
            findings.fine("both", "traced the same kernel, whose waves took the same paths");
        }
        (Some(_), Some(_)) => {
            findings.problem(
                "both",
                "traced other kernels, or waves that took other paths",
                REMEDY,
            );
        }
        _ => {}
    }
    Ok(())
}

/// A program of the SDK's own ROCm, or else of the PATH.
fn tool(system: &System, name: &str) -> Command {
    let beside = |sdk: PathBuf| Some(sdk.parent()?.parent()?.join("bin").join(name));
    let own = system.library(SDK_LIBRARY).and_then(beside).filter(|path| path.is_file());
    Command::new(own.unwrap_or(name.into()))
}

fn run(command: &mut Command) -> anyhow::Result<()> {
    let output = command.output().context("cannot be run")?;
    let said = String::from_utf8_lossy(&output.stderr);
    let lines = Vec::from_iter(said.lines());
    let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].join(" | ");
    ensure!(output.status.success(), "failed ({}): {last}", output.status);
    Ok(())
}

fn record(
    system: &System,
    program: &Path,
    folder: &Path,
    findings: &mut Findings,
) -> anyhow::Result<()> {
    let kernels = KernelFilter { include: None, exclude: Some(RUNTIME_KERNELS.parse()?) };
    let options = Options { kernels, trace: Some(TraceRequest::default()), ..Options::default() };
    let folder = Folder::prepare(folder, Existing::Refuse)?;
    let Recorded { status, verdict } =
        Launcher::new(&options, system).record(program.as_os_str(), &[], &folder)?;
    for warning in verdict.warnings.iter().chain(&verdict.write_error) {
        findings.warning("sqtt record", warning, REMEDY);
    }
    let status = status?;
    ensure!(status.success(), "the program failed ({status})");
    verdict.captured.map(drop).map_err(|reason| anyhow!("nothing was captured: {reason}"))
}

fn essence(subject: &str, folder: &Path, findings: &mut Findings) -> anyhow::Result<Essence> {
    let capture = Capture::open(&[folder], &OpenOptions::default())?;
    let (mut kernels, paths) = (Vec::new(), Mutex::new(BTreeSet::new()));
    for dispatch in capture.dispatches() {
        let trace = dispatch.trace()?;
        let keep = |wave: &Wave| {
            let instructions = wave.executions().filter_map(|execution| execution.instruction);
            let path = Vec::from_iter(instructions.map(|id| trace.program()[id].text().to_owned()));
            paths.lock().unwrap_or_else(PoisonError::into_inner).insert(path);
        };
        let (outcome, name) = (trace.for_each_wave(keep)?, trace.kernel_names().join(", "));
        for diagnostic in &outcome.diagnostics {
            findings.warning(subject, &diagnostic.message, REMEDY);
        }
        let found = format!(
            "{name}: {}, {}, {} matched to code",
            counted(outcome.waves, "wave"),
            counted(outcome.instructions, "instruction"),
            outcome.stitched
        );
        ensure!(outcome.stitched > 0 && outcome.stitched == outcome.instructions, found);
        findings.fine(subject, &found);
        kernels.push(name);
    }
    Ok((kernels, paths.into_inner().unwrap_or_else(PoisonError::into_inner)))
}
