//! A trace that arrives in numbered chunks, perhaps on several threads.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use sqtt_decode::Threads;
use sqtt_decode::token::find_damage;
use sqtt_decode::wave::{Event, Launch, QuickScan, Scanned};

use crate::abi::{self, Status, info, status};
use crate::callbacks::Receiver;
use crate::lock;
use crate::parse::deliver_in_order;

/// As in AMD's library, a chunk can be cut until this many later ones have been scanned.
const REMEMBERED_CHUNKS: u64 = 1024;
/// How long a chunk waits for the one before it while no chunk is being scanned.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Chunks {
    /// It is held throughout a scan, since each chunk needs the result of the one before anyway.
    states: Mutex<States>,
    scan_ended: Condvar,
    delivery_ended: Condvar,
}

#[derive(Default)]
struct States {
    /// A chunk's index and the state before that chunk, by the index's place in a ring.
    ring: HashMap<u64, (u64, QuickScan)>,
    scans: u64,
    /// The chunks that have been scanned, and whose callbacks have not all returned.
    undelivered: HashSet<u64>,
}

impl States {
    fn before(&self, index: u64, chunk: &[u8]) -> Result<Option<QuickScan>, Status> {
        if index == 0 {
            return QuickScan::before(chunk).map(Some).map_err(|_| status::INVALID_SHADER_DATA);
        }
        let stored = self.ring.get(&(index % REMEMBERED_CHUNKS));
        Ok(stored.filter(|stored| stored.0 == index).map(|stored| stored.1.clone()))
    }
}

impl Chunks {
    pub fn scan(&self, index: u64, chunk: &[u8], receiver: &Receiver) -> Result<(), Status> {
        let mut states = lock(&self.states);
        let mut state = loop {
            if let Some(state) = states.before(index, chunk)? {
                break state;
            }
            let scans = states.scans;
            let waited = self.scan_ended.wait_timeout_while(states, PATIENCE, |s| s.scans == scans);
            states = waited.unwrap_or_else(PoisonError::into_inner).0;
            if states.scans == scans {
                return Err(status::OUT_OF_RESOURCES);
            }
        };
        let damage = find_damage(&state.buffer(chunk), Threads::ONE);
        let sound_bytes = damage.map(|damage| damage.sound_bytes);
        if index == 0 && sound_bytes == Some(0) {
            return Err(status::INVALID_SHADER_DATA);
        }
        let Scanned { launches, events, is_damaged } =
            state.scan(&chunk[..sound_bytes.unwrap_or(chunk.len())]);
        let next = index.wrapping_add(1);
        states.ring.insert(next % REMEMBERED_CHUNKS, (next, state));
        states.scans += 1;
        states.undelivered.insert(index);
        self.scan_ended.notify_all();
        // Callers count dispatches as they come. The wait has a limit, since a callback of the
        // chunk before may be what called us.
        let is_early = |s: &mut States| s.undelivered.contains(&index.wrapping_sub(1));
        drop(self.delivery_ended.wait_timeout_while(states, PATIENCE, is_early));

        // The interface promises the time 0.
        let launches = launches.into_iter().map(|launch| Launch { time: 0, ..launch });
        let events = events.into_iter().map(|event| Event { time: 0, ..event });
        let delivered = deliver_in_order(receiver, launches, events);
        lock(&self.states).undelivered.remove(&index);
        self.delivery_ended.notify_all();
        delivered?;
        if sound_bytes.is_some() {
            receiver.deliver(&mut [abi::Info(info::DATA_LOST)])?;
        }
        if is_damaged || sound_bytes == Some(0) { Err(status::INVALID_SHADER_DATA) } else { Ok(()) }
    }

    pub fn cut(&self, index: u64, chunk: &[u8], range: Range<usize>) -> Result<Vec<u8>, Status> {
        let state = lock(&self.states).before(index, chunk)?.ok_or(status::INVALID_ARGUMENT)?;
        state.standalone(chunk, range).ok_or(status::INVALID_SHADER_DATA)
    }
}
