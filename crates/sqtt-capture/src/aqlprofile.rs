//! AMD's library that writes the packets of a profile.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::abi::{self, AqlProfile, Event, Status};
use super::agent::Agent;
use super::error::{Error, Result};
use super::runtime::text_from;

/// aqlprofile, for one thread at a time: it keeps every profile in one unguarded map.
pub struct Library {
    pub table: AqlProfile,
    _lock: MutexGuard<'static, ()>,
}

impl Library {
    pub fn lock(agent: &Agent) -> Result<Self> {
        static LOCK: Mutex<()> = Mutex::new(());
        agent.target()?;
        let lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: that is the extension's table.
        match unsafe { agent.runtime.extension(abi::EXTENSION_AQLPROFILE) } {
            Err(Error::Call { .. }) => Err(Error::Unavailable(
                "ROCr cannot load libhsa-amd-aqlprofile64.so; install ROCm's hsa-amd-aqlprofile"
                    .into(),
            )),
            table => Ok(Self { table: table?, _lock: lock }),
        }
    }

    pub fn check(&self, function: &'static str, status: Status) -> Result<()> {
        if status == abi::SUCCESS {
            return Ok(());
        }
        // SAFETY: the message lasts until this thread's next call.
        let message = unsafe { text_from(|text| (self.table.error_string)(text)) };
        Err(Error::Call { function, status, message })
    }
}

/// Whether the GPU has the block and the instance that `event` names.
pub fn has_event(agent: &Agent, event: &Event) -> Result<bool> {
    let (library, mut is_valid) = (Library::lock(agent)?, false);
    // SAFETY: both pointers are valid for the call.
    let status = unsafe { (library.table.validate_event)(agent.handle(), event, &mut is_valid) };
    library.check("aqlprofile_validate_event", status).map(|()| is_valid)
}
