//! Signals that tell when a packet is done.

use std::ptr;
use std::time::{Duration, Instant};

use super::abi::{self, Handle};
use super::error::{Error, Result};
use super::runtime::{Runtime, call};

/// How long one wait lasts, in ticks of a clock of 100 MHz to 1 GHz.
const WAIT_TICKS: u64 = 1_000_000;

/// It is 1 while its packet is pending, and 0 otherwise.
pub struct Signal {
    runtime: &'static Runtime,
    handle: Handle,
}

impl Signal {
    pub fn new(runtime: &'static Runtime) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: without a list of consumers, any agent may wait for it.
        unsafe { call!(runtime, hsa_signal_create(0, 0, ptr::null(), &mut handle))? };
        Ok(Self { runtime, handle })
    }

    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// Marks it as pending, for a packet that is about to be submitted.
    pub fn arm(&self) -> Handle {
        // SAFETY: the signal exists.
        unsafe { (self.runtime.core.hsa_signal_store_screlease)(self.handle, 1) };
        self.handle
    }

    fn is_pending(&self) -> bool {
        // SAFETY: the signal exists.
        unsafe { (self.runtime.core.hsa_signal_load_scacquire)(self.handle) > 0 }
    }

    pub fn wait(&self, timeout: Duration, what: &'static str) -> Result<()> {
        let (began, wait) = (Instant::now(), self.runtime.core.hsa_signal_wait_scacquire);
        while self.is_pending() {
            if began.elapsed() > timeout {
                return Err(Error::Timeout { what, after: timeout });
            }
            // SAFETY: the signal exists.
            unsafe { wait(self.handle, abi::LESS_THAN, 1, WAIT_TICKS, abi::WAIT_BLOCKED) };
        }
        Ok(())
    }
}

impl Drop for Signal {
    /// A pending signal is leaked, since the GPU may yet write to it.
    fn drop(&mut self) {
        if !self.is_pending() {
            // SAFETY: no packet refers to it any more.
            unsafe { (self.runtime.core.hsa_signal_destroy)(self.handle) };
        }
    }
}
