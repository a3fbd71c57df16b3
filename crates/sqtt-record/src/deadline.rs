//! Waiting for a process that only answers a question, and must not hold up the recording.

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

/// The SDK reads every GPU's topology and counter definitions, perhaps from a cold network disk.
const LIMIT: Duration = Duration::from_secs(60);

pub fn wait_or_kill(mut child: Child) -> io::Result<ExitStatus> {
    let start = Instant::now();
    while start.elapsed() < LIMIT {
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None => thread::sleep(Duration::from_millis(2)),
        }
    }
    child.kill()?;
    child.wait()?;
    Err(io::ErrorKind::TimedOut.into())
}
