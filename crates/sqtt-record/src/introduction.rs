//! What a process tells of itself and of its failures.

use super::definitions::Definitions;
use super::plan::Planned;
use super::protocol::{Event, GpuInfo, LoadedSdk};

/// What became of a process while the SDK was being set up.
#[derive(Debug)]
pub struct Introduction {
    pub pid: u32,
    /// Its parent set the SDK up.
    pub is_forked: bool,
    pub sdk: LoadedSdk,
    pub definitions: Definitions,
    pub gpus: Vec<GpuInfo>,
    /// The plan that the SDK has accepted, or why there is none.
    pub planned: Result<Planned, String>,
}

/// `1.3.5`.
pub fn version_text(version: u32) -> String {
    format!("{}.{}.{}", version / 10_000, version / 100 % 100, version % 100)
}

/// What an event says went wrong, if anything.
pub(super) fn complaint(event: &Event<'_>) -> Option<String> {
    const EXCEEDS_HW_LIMIT: u32 = 38;
    const PERMISSION_DENIED: u32 = 40;
    let (call, status, reason) = match event {
        Event::Failed { call, status, reason } => (call, *status, reason),
        Event::Problem { message } => return Some(message.clone()),
        _ => return None,
    };
    let remedy = match status {
        EXCEEDS_HW_LIMIT => {
            ". The GPU cannot read all these counters at once; record them in turns"
        }
        PERMISSION_DENIED => ". `sqtt doctor` checks the permissions",
        _ => "",
    };
    Some(format!("{call} failed with status {status}: {reason}{remedy}"))
}
