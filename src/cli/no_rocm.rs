//! `sqtt record` and `sqtt doctor` on a system for which there is no ROCm.

use std::ffi::OsString;
use std::process::ExitCode;

/// Needs x86-64 Linux with glibc
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    ignored: Vec<OsString>,
}

pub(super) fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!(
        "recording needs ROCm's rocprofiler-sdk, which exists only for x86-64 Linux with glibc, and \
         this sqtt was built for another system. Record there and copy the capture: every other \
         command works here"
    )
}
