//! What bounds a kernel: its busiest pipe if that is nearly always at work, and otherwise what
//! its critical path waits for.

use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::kernel::Kernel;
use crate::analysis::CycleClass::{self, *};
use crate::analysis::measure::Pipe;
use crate::analysis::wording::percent;

/// A pipe that is busy for this much of the time bounds its kernel.
pub(crate) const BOUNDING: f64 = 0.7;
/// A kernel whose pipe is busy for this much of the time is at that pipe's floor.
pub(super) const AT_FLOOR: f64 = 0.85;
/// A kind of delay must have this much of the critical path to be named as the bound.
const LEAST_DELAY: f64 = 0.2;

/// What bounds a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Bound {
    /// The matrix unit.
    Matrix,
    /// The vector ALU.
    Valu,
    /// The scalar unit.
    Scalar,
    /// The LDS: its throughput, or waits for it.
    Lds,
    /// Waits for vector or scalar memory.
    MemoryLatency,
    /// The rate at which vector memory takes requests.
    MemoryBandwidth,
    /// Barriers whose last wave was not traced.
    Barriers,
    /// The time before waves' first instruction and after their last.
    LaunchAndExit,
    /// Each wave's own stream of instructions, with no pipe near its limit.
    Issue,
    /// Waits whose kind only the code could tell.
    Waits,
    /// No wave was traced in detail, or a later release wrote the baseline.
    #[serde(other)]
    Unknown,
}

const DELAYS: &[(Bound, &str, &[CycleClass])] = &[
    (Bound::MemoryLatency, "waits and stalls for memory", &[WaitVmem, StallVmem, WaitSmem]),
    (Bound::Lds, "waits and stalls for LDS", &[WaitLds, StallLds]),
    (Bound::Barriers, "barriers", &[Barrier]),
    (Bound::LaunchAndExit, "the launch and the exit of waves", &[Launch, Exit]),
    (Bound::Issue, "nops and sleeps", &[Nop]),
    (Bound::Waits, "waits of unknown kind", &[WaitOther]),
];

impl Bound {
    /// The bound, and the figures behind it as a sentence.
    pub(super) fn of(kernel: &Kernel<'_>, is_saturated: bool) -> (Self, String) {
        if kernel.sample.is_empty() {
            return (Self::Unknown, "None of its waves was traced in detail.".into());
        }
        let (pipe, busy) = kernel.busiest();
        let pipe_use = format!("{}, is at work for {} of the time", pipe.name(), percent(busy));
        if busy >= BOUNDING {
            return (Self::of_pipe(pipe), format!("The busiest pipe, the {pipe_use}."));
        }
        let share = |classes| kernel.path_share(kernel.path.cycles.of(classes));
        let delays = DELAYS.iter().map(|&(bound, name, classes)| (bound, name, share(classes)));
        let (bound, name, share) = match delays.max_by(|a, b| a.2.total_cmp(&b.2)) {
            Some((Self::MemoryLatency, name, share)) if is_saturated && share >= LEAST_DELAY => {
                (Self::MemoryBandwidth, name, share)
            }
            Some(delay) if delay.2 >= LEAST_DELAY => delay,
            _ => {
                let delays: f64 = DELAYS.iter().map(|delay| share(delay.2)).sum();
                (Self::Issue, "the waves' own instructions and the gaps between them", 1.0 - delays)
            }
        };
        let share = percent(share);
        (
            bound,
            format!("{share} of the critical path is {name}. The busiest pipe, the {pipe_use}."),
        )
    }

    fn of_pipe(pipe: Pipe) -> Self {
        match pipe {
            Pipe::Matrix => Self::Matrix,
            Pipe::Valu => Self::Valu,
            Pipe::Scalar => Self::Scalar,
            Pipe::Lds => Self::Lds,
            Pipe::Vmem => Self::MemoryBandwidth,
        }
    }

    /// What to say of a kernel that is at this bound's floor.
    pub(crate) fn at_floor(self, findings: &[Finding]) -> String {
        match self {
            Self::Matrix if findings.is_empty() => "At its matrix floor; little to gain.".into(),
            Self::Matrix => "At its matrix floor; little to gain within a workgroup.".into(),
            _ => format!(
                "At its {} floor; little to gain, except by less work for that pipe. \
                `sqtt hotspots --by opcode` shows that work.",
                self.name()
            ),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Valu => "VALU",
            Self::Scalar => "scalar",
            Self::Lds => "LDS",
            Self::MemoryLatency => "memory latency",
            Self::MemoryBandwidth => "memory bandwidth",
            Self::Barriers => "barriers",
            Self::LaunchAndExit => "launch and exit",
            Self::Issue => "instruction issue",
            Self::Waits => "waits",
            Self::Unknown => "unknown",
        }
    }
}
