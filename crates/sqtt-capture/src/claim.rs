//! Who is using a GPU's profiling hardware. Neither ROCr nor aqlprofile keeps users apart.

use std::sync::{Mutex, PoisonError};

use super::abi::Handle;
use super::agent::Agent;
use super::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Trace,
    TraceWithCounters,
    Counters,
    Sampling,
}

impl Use {
    /// Two of a kind would program the same registers, and counting beside sampling can hang.
    fn can_join(self, other: Self) -> bool {
        use Use::*;
        let allows =
            |pair| matches!(pair, (Trace, Counters | Sampling) | (TraceWithCounters, Sampling));
        allows((self, other)) || allows((other, self))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Trace => "a trace",
            Self::TraceWithCounters => "a trace with SQ counters",
            Self::Counters => "counting",
            Self::Sampling => "PC sampling",
        }
    }
}

static CLAIMS: Mutex<Vec<(Handle, Use)>> = Mutex::new(Vec::new());

/// Holds the hardware until it is dropped.
#[derive(Debug)]
pub struct Claim(Handle, Use);

impl Claim {
    pub fn new(agent: &Agent, wanted: Use) -> Result<Self> {
        let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
        let mut uses = claims.iter().filter(|claim| claim.0 == agent.handle()).map(|claim| claim.1);
        if let Some(other) = uses.find(|&other| !wanted.can_join(other)) {
            let (wanted, other, gpu) = (wanted.name(), other.name(), agent.name());
            return Err(Error::Busy(format!("{wanted} cannot start while {other} runs on {gpu}")));
        }
        claims.push((agent.handle(), wanted));
        Ok(Self(agent.handle(), wanted))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
        claims.retain(|&claim| claim != (self.0, self.1));
    }
}
