//! Passing signals on to the recorded program, and outliving it to finish the capture.

#![allow(unsafe_code)] // `std` has no interface to signals.

use std::ffi::{c_int, c_void};
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{io, mem, ptr};

const PASSED_ON: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// The program's pid while it runs.
static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the program had started.
static PENDING: AtomicI32 = AtomicI32::new(0);

/// While it exists, the signals that would end us go to the program instead.
pub struct Relay {
    earlier: Vec<(c_int, libc::sigaction)>,
}

impl Relay {
    pub fn install() -> Self {
        // SAFETY: all zeros are a valid `sigaction`, and the handler only uses atomics and `kill`.
        let install = |signal| unsafe {
            let (mut earlier, mut action): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(_, _, _) as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, ptr::null(), &mut earlier);
            // Under `nohup` the program must inherit that a signal is ignored.
            if earlier.sa_sigaction != libc::SIG_IGN {
                libc::sigaction(signal, &action, ptr::null_mut());
            }
            (signal, earlier)
        };
        Self { earlier: PASSED_ON.map(install).into() }
    }

    pub fn wait_for(&self, program: &mut Child) -> io::Result<ExitStatus> {
        PROGRAM.store(program.id() as i32, SeqCst);
        pass_on_pending();
        let status = program.wait();
        PROGRAM.store(0, SeqCst);
        status
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        for (signal, earlier) in &self.earlier {
            // SAFETY: it is the action that the signal had before.
            unsafe { libc::sigaction(*signal, earlier, ptr::null_mut()) };
        }
    }
}

extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, _context: *mut c_void) {
    // The terminal sends Ctrl-C and Ctrl-\ to the program too, and a second one often means "now".
    let is_typed = info.si_code == libc::SI_KERNEL && signal != libc::SIGHUP;
    if !is_typed || PROGRAM.load(SeqCst) == 0 {
        PENDING.store(signal, SeqCst);
        // SAFETY: each thread has its `errno`, which the interrupted code may be about to read.
        unsafe {
            let errno = *libc::__errno_location();
            pass_on_pending();
            *libc::__errno_location() = errno;
        }
    }
}

fn pass_on_pending() {
    if let program @ 1.. = PROGRAM.load(SeqCst)
        && let signal @ 1.. = PENDING.swap(0, SeqCst)
    {
        // SAFETY: it takes no pointers, and the pid is that of our own child.
        unsafe { libc::kill(program, signal) };
    }
}

/// If `signal` is Ctrl-C's, ends this process by it, since only then does a shell leave its loop.
pub fn end_as_interrupted(signal: c_int) {
    if signal == libc::SIGINT {
        // SAFETY: it takes no pointers.
        unsafe { libc::raise(signal) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_handler_keeps_errno() {
        // No process has this pid, so `kill` fails.
        PROGRAM.store(i32::MAX, SeqCst);
        assert!(std::fs::metadata("").is_err());
        // SAFETY: all zeros are a valid `siginfo_t`.
        on_signal(libc::SIGUSR1, &unsafe { mem::zeroed() }, ptr::null_mut());
        assert_eq!(io::Error::last_os_error().raw_os_error(), Some(libc::ENOENT));
    }
}
