//! The queue that a program's kernels and our packets share.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::abi::{self, Packet};
use super::agent::Agent;
use super::error::{Error, Result};
use super::runtime::call;
use super::signal::Signal;

const PACKETS: u32 = 1024;
const DEFAULT_TIMEOUT_MS: u64 = 60_000;

/// An HSA queue. A profile sees only the kernels on its own queue. Clones share the queue.
#[derive(Clone, Debug)]
pub struct Queue(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    agent: Agent,
    address: usize,
    is_ours: bool,
    timeout_ms: AtomicU64,
    /// Makes our threads one producer, which is all that some queues allow.
    producer: Mutex<()>,
}

impl Queue {
    /// Creates a queue, which is destroyed with its last clone and profile.
    pub fn new(agent: &Agent) -> Result<Self> {
        let (kind, any, mut queue) = (abi::QUEUE_MULTI_PRODUCER, u32::MAX, ptr::null_mut());
        // SAFETY: the agent is ROCr's own, and the error callback is optional.
        unsafe {
            let gpu = agent.handle();
            call!(agent.runtime, hsa_queue_create(gpu, PACKETS, kind, 0, 0, any, any, &mut queue))?;
        }
        Ok(Self::around(agent, queue.cast(), true))
    }

    /// Uses a queue that the program has created, and never destroys it.
    ///
    /// # Safety
    /// `queue` is an `hsa_queue_t *` of `agent`. It outlives the result, its clones and its
    /// profiles. If it is of `HSA_QUEUE_TYPE_SINGLE`, the program does not write to it while
    /// another thread calls or drops a profile of the queue.
    pub unsafe fn from_raw(agent: &Agent, queue: *mut c_void) -> Self {
        Self::around(agent, queue, false)
    }

    fn around(agent: &Agent, queue: *mut c_void, is_ours: bool) -> Self {
        Self(Arc::new(Shared {
            agent: agent.clone(),
            address: queue.expose_provenance(),
            is_ours,
            timeout_ms: AtomicU64::new(DEFAULT_TIMEOUT_MS),
            producer: Mutex::new(()),
        }))
    }

    /// The `hsa_queue_t *`, for the program's own packets.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.raw().cast()
    }

    /// The GPU that runs it.
    pub fn agent(&self) -> &Agent {
        &self.0.agent
    }

    /// Sets how long its profiles wait for a packet, and so for the kernels in front of that.
    /// The default is one minute.
    pub fn set_timeout(&self, timeout: Duration) {
        let milliseconds = timeout.as_millis().try_into().unwrap_or(u64::MAX);
        self.0.timeout_ms.store(milliseconds, Ordering::Relaxed);
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_millis(self.0.timeout_ms.load(Ordering::Relaxed))
    }

    /// Submits `packet`, which completes `signal`. After a failure, nothing was submitted.
    ///
    /// # Safety
    /// The packet is valid, and all that it refers to stays so until it is done.
    pub(super) unsafe fn submit(&self, packet: Packet, signal: &Signal) -> Result<()> {
        let _producer = self.0.producer.lock().unwrap_or_else(PoisonError::into_inner);
        let index = self.reserve()?;
        let packet = Packet { completion_signal: signal.arm(), ..packet };
        let queue = self.0.raw();
        // SAFETY: the slot is ours until its first word is stored, which hands it to the GPU.
        unsafe {
            let slot = (*queue).ring.add((index % u64::from((*queue).size)) as usize).cast::<u32>();
            let words = (&raw const packet).cast::<u32>();
            slot.add(1).copy_from_nonoverlapping(words.add(1), size_of::<Packet>() / 4 - 1);
            // ROCr can put the ring into the GPU's memory, where only a full fence orders stores.
            fence(Ordering::SeqCst);
            AtomicU32::from_ptr(slot).store(*words, Ordering::Release);
            (self.agent().runtime.core.hsa_signal_store_screlease)((*queue).doorbell, index as i64);
        }
        Ok(())
    }

    /// Takes a slot only once it is free. One that was taken and given up would stall the queue.
    fn reserve(&self) -> Result<u64> {
        let (core, queue) = (&self.agent().runtime.core, self.0.raw());
        let (began, timeout) = (Instant::now(), self.timeout());
        loop {
            // SAFETY: the queue exists, and these functions are atomic.
            unsafe {
                let read = (core.hsa_queue_load_read_index_scacquire)(queue);
                let index = (core.hsa_queue_load_write_index_relaxed)(queue);
                if index.wrapping_sub(read) < u64::from((*queue).size) {
                    if (core.hsa_queue_cas_write_index_relaxed)(queue, index, index + 1) == index {
                        return Ok(index);
                    }
                    continue;
                }
            }
            if began.elapsed() > timeout {
                return Err(Error::Timeout { what: "room in the queue", after: timeout });
            }
            thread::sleep(Duration::from_micros(50));
        }
    }
}

impl Shared {
    fn raw(&self) -> *mut abi::Queue {
        ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.is_ours {
            // SAFETY: we created it, and nothing of ours refers to it now.
            unsafe { (self.agent.runtime.core.hsa_queue_destroy)(self.raw()) };
        }
    }
}
