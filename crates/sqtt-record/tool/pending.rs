//! One GPU's dispatches whose end or data the SDK has yet to deliver.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::lock;
use crate::records::Handle;

/// How long a launch waits for a traced dispatch on another queue.
pub const LONGEST_TURN: Duration = Duration::from_secs(10);

type Dispatches = HashMap<u64, Awaited>;

#[derive(Default)]
pub struct Pending {
    dispatches: Mutex<Dispatches>,
    changed: Condvar,
    /// Keeps a busy queue from overtaking a launch that waits.
    turn: Mutex<()>,
}

struct Awaited {
    callbacks: u32,
    /// Its queue, if the SDK holds traced dispatches on other queues back until it has ended.
    exclusive_on: Option<Handle>,
    is_overdue: bool,
}

/// A traced dispatch on another queue does not end.
pub struct Blocked {
    /// Its id, for the first launch that it blocks.
    pub newly_by: Option<u64>,
}

impl Pending {
    pub fn add(&self, dispatch: u64, callbacks: u32) {
        let awaited = Awaited { callbacks, exclusive_on: None, is_overdue: false };
        lock(&self.dispatches).insert(dispatch, awaited);
    }

    /// Adds a traced dispatch once those on other queues have ended. The SDK would hold it back for
    /// them too, but for ever if one of them waits for this kernel.
    pub fn add_in_turn(&self, dispatch: u64, callbacks: u32, queue: Handle) -> Result<(), Blocked> {
        let is_ahead = |other: &Awaited| other.exclusive_on.is_some_and(|other| other != queue);
        let count = |all: &Dispatches| all.values().filter(|other| is_ahead(other)).count();
        let _turn = lock(&self.turn);
        let mut all = lock(&self.dispatches);
        if all.values().any(|other| is_ahead(other) && other.is_overdue) {
            return Err(Blocked { newly_by: None });
        }
        while let ahead @ 1.. = count(&all) {
            all = self.wait_while(all, LONGEST_TURN, |all| count(all) == ahead);
            if count(&all) == ahead {
                let others = all.iter_mut().filter(|(_, other)| is_ahead(other));
                let newly_by = others.min_by_key(|(id, _)| **id).map(|(id, oldest)| {
                    oldest.is_overdue = true;
                    *id
                });
                return Err(Blocked { newly_by });
            }
        }
        all.insert(dispatch, Awaited { callbacks, exclusive_on: Some(queue), is_overdue: false });
        Ok(())
    }

    /// One of the dispatch's callbacks has sent what it was given.
    pub fn note_delivery(&self, dispatch: u64) {
        let mut all = lock(&self.dispatches);
        let Some(awaited) = all.get_mut(&dispatch) else { return };
        awaited.callbacks -= 1;
        if awaited.callbacks == 0 {
            all.remove(&dispatch);
            self.changed.notify_all();
        }
    }

    /// Returns whether all was delivered in time.
    pub fn await_all(&self, limit: Duration) -> bool {
        self.wait_while(lock(&self.dispatches), limit, |all| !all.is_empty()).is_empty()
    }

    fn wait_while<'a>(
        &self,
        all: MutexGuard<'a, Dispatches>,
        limit: Duration,
        holds: impl FnMut(&mut Dispatches) -> bool,
    ) -> MutexGuard<'a, Dispatches> {
        self.changed.wait_timeout_while(all, limit, holds).unwrap_or_else(PoisonError::into_inner).0
    }
}
