//! Measuring one run of the `sqtt` program, start-up included.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

pub struct Job<'a> {
    pub command: &'a str,
    pub capture: &'a Path,
    /// Where an export or a page goes. It is removed after each run.
    pub out: &'a Path,
    pub jobs: usize,
}

impl Job<'_> {
    pub fn time(&self) -> Result<Duration> {
        let start = Instant::now();
        let status = self.invocation().status()?;
        let elapsed = start.elapsed();
        self.clean_up(status).map(|()| elapsed)
    }

    /// The most that `ulimit -d` would count, sampled each millisecond. Only Linux tells.
    pub fn peak_heap(&self) -> Result<Option<u64>> {
        let (mut child, mut peak) = (self.invocation().spawn()?, None);
        loop {
            if let Some(status) = child.try_wait()? {
                return self.clean_up(status).map(|()| peak);
            }
            peak = peak.max(heap_of(child.id()));
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn invocation(&self) -> Command {
        let mut sqtt = Command::new(env!("CARGO_BIN_EXE_sqtt"));
        sqtt.args(self.command.split(' ')).arg(self.capture).arg(format!("--jobs={}", self.jobs));
        if self.command == "diff" {
            sqtt.arg(self.capture);
        } else if self.command.starts_with("export") || self.command == "report" {
            sqtt.arg("-o").arg(self.out);
        }
        sqtt.stdout(Stdio::null()).stderr(Stdio::null());
        sqtt
    }

    fn clean_up(&self, status: ExitStatus) -> Result<()> {
        ensure!(status.success(), "{:?} ended with {status}", self.invocation());
        if self.command.starts_with("export") {
            fs::remove_dir_all(self.out)?;
        } else if self.command == "report" {
            fs::remove_file(self.out)?;
        }
        Ok(())
    }
}

fn heap_of(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmData:"))?;
    Some(size.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}
