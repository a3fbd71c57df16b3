//! Undoing what a command would inherit from whoever runs the tests.

#![allow(unsafe_code)] // `std` has no interface to either.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// A shell has its background jobs ignore Ctrl-C.
pub fn heed_interrupts(command: &mut Command) {
    // SAFETY: it makes one system call, without pointers.
    unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
}

/// Has files' permissions hold for root too, if the system lets us.
pub fn heed_permissions(command: &mut Command) {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    // SAFETY: as above.
    unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE))) };
}
