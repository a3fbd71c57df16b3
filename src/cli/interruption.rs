//! Ctrl-C, `kill` and a closed terminal leave no half-written output behind.

/// From now on, those signals remove unfinished output before they end the process.
#[cfg(unix)]
pub(super) fn discard_unfinished_output() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    // A call leaves the signals to its caller, who cancels it.
    if super::terminal::is_in_call() {
        return Ok(());
    }
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&s| !is_ignored(s));
    let mut signals = signal_hook::iterator::Signals::new(fatal)?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            let end = || _ = signal_hook::low_level::emulate_default_handler(signal);
            crate::export::temporary::discard_all(end);
        }
    })?;
    Ok(())
}

/// Under `nohup`, a signal that is ignored must stay so.
#[cfg(unix)]
#[allow(unsafe_code)] // `std` has no interface to signals.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
pub(super) fn discard_unfinished_output() -> std::io::Result<()> {
    Ok(())
}
