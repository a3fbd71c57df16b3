//! Carries data from the runtime's callbacks to one consumer thread, which may be slow.
//!
//! A callback runs on a thread of the application or of the runtime, so handing something over
//! never waits for the consumer. The two kinds of data pay for that differently:
//!
//! - Samples are copied into a fixed set of buffers. When all are full, they are dropped and
//!   counted.
//! - Blocks, such as traces and code objects, are moved in and never dropped. Their budget holds
//!   through [`Pool::wait_for_room`], which is called before the work that makes the next block.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, TryLockError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem, process};

/// How long an idle consumer leaves samples in a part-filled buffer, where a crash would lose them.
const LINGER: Duration = Duration::from_millis(100);

/// The memory that a pool may hold.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// How many buffers there are for samples. There are at least two.
    pub buffers: usize,
    /// How many samples fit into each buffer.
    pub samples_per_buffer: usize,
    /// The bytes of unconsumed blocks above which [`Pool::wait_for_room`] waits.
    pub block_bytes: usize,
}

/// What the consumer is given. Samples keep their order, and so do blocks. A block also comes
/// before every sample that was appended after it.
pub enum Delivery<'a, S, B> {
    /// One buffer's samples.
    Samples(&'a [S]),
    /// One block.
    Block(B),
}

/// A queue of samples `S` and blocks `B`, with its consumer thread. Dropping it closes it.
pub struct Pool<S, B> {
    shared: Arc<Shared<S, B>>,
    consumer: Mutex<Option<JoinHandle<()>>>,
    capacity: Capacity,
    /// The child of a `fork` has the pool without its thread, and perhaps with its lock taken.
    owner: u32,
}

struct Shared<S, B> {
    state: Mutex<State<S, B>>,
    /// Wakes the consumer.
    work: Condvar,
    /// Wakes the threads that wait for the consumer.
    progress: Condvar,
}

struct State<S, B> {
    /// The buffer that is being filled. There is none while the consumer has them all.
    current: Option<Vec<S>>,
    free: Vec<Vec<S>>,
    queue: VecDeque<Parcel<S, B>>,
    /// How many parcels have ever been queued, and how many of them consumed.
    queued: u64,
    consumed: u64,
    block_bytes: usize,
    dropped: u64,
    closed: bool,
    consumer_gone: bool,
}

enum Parcel<S, B> {
    Samples(Vec<S>),
    Block(B, usize),
}

impl<S: Copy + Send + 'static, B: Send + 'static> Pool<S, B> {
    /// Starts the thread that calls `consume`, which must not wait for this pool itself.
    pub fn start(
        capacity: Capacity,
        consume: impl FnMut(Delivery<'_, S, B>) + Send + 'static,
    ) -> io::Result<Self> {
        let capacity =
            Capacity { samples_per_buffer: capacity.samples_per_buffer.max(1), ..capacity };
        let buffer = || Vec::with_capacity(capacity.samples_per_buffer);
        let state = State {
            current: Some(buffer()),
            free: (1..capacity.buffers.max(2)).map(|_| buffer()).collect(),
            queue: VecDeque::new(),
            queued: 0,
            consumed: 0,
            block_bytes: 0,
            dropped: 0,
            closed: false,
            consumer_gone: false,
        };
        let (work, progress) = (Condvar::new(), Condvar::new());
        let shared = Arc::new(Shared { state: Mutex::new(state), work, progress });
        let consumer = Consumer(Arc::clone(&shared));
        let thread =
            thread::Builder::new().name("sqtt-pool".into()).spawn(move || consumer.run(consume))?;
        Ok(Self { shared, consumer: Mutex::new(Some(thread)), capacity, owner: process::id() })
    }

    /// Copies `samples` in. Samples that find no room count as [`dropped`](Self::dropped).
    pub fn append(&self, mut samples: &[S]) {
        // Asking for the process id is a system call, so only a contended append pays for it.
        let mut state = match self.shared.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) if self.is_forked() => return,
            Err(TryLockError::WouldBlock) => self.shared.lock(),
        };
        let queued = state.queued;
        while !samples.is_empty() && !state.closed {
            let Some(buffer) = &mut state.current else { break };
            let room = self.capacity.samples_per_buffer - buffer.len();
            let (now, later) = samples.split_at(room.min(samples.len()));
            buffer.extend_from_slice(now);
            samples = later;
            if now.len() == room {
                state.queue_current();
            }
        }
        state.dropped += samples.len() as u64;
        let filled_one = state.queued != queued;
        drop(state);
        if filled_one {
            self.shared.work.notify_one();
        }
    }
}

impl<S, B> Pool<S, B> {
    /// Hands over a block that holds `bytes` of memory, even beyond the budget. It comes back only
    /// if there is no consumer: after [`close`](Self::close), a panic or a `fork`.
    pub fn send(&self, block: B, bytes: usize) -> Result<(), B> {
        let Some(mut state) = self.lock().filter(|state| !state.closed) else { return Err(block) };
        state.block_bytes += bytes;
        state.enqueue(Parcel::Block(block, bytes));
        drop(state);
        self.shared.work.notify_one();
        Ok(())
    }

    /// Waits until the unconsumed blocks are within their budget. Producers go on meanwhile.
    pub fn wait_for_room(&self) {
        let Some(state) = self.lock() else { return };
        self.shared.wait_until(state, |state| state.block_bytes <= self.capacity.block_bytes);
    }

    /// Waits until all that was handed over before has been consumed. Producers go on meanwhile.
    pub fn flush(&self) {
        let Some(mut state) = self.lock() else { return };
        state.queue_current();
        self.shared.work.notify_one();
        let target = state.queued;
        self.shared.wait_until(state, |state| state.consumed >= target);
    }

    /// How many samples were appended and will never be consumed.
    pub fn dropped(&self) -> u64 {
        self.lock().map_or(0, |state| state.dropped)
    }

    /// Consumes what is left, drops the consumer and ends its thread. Returns whether the consumer
    /// lasted until then without a panic.
    pub fn close(&self) -> bool {
        let Some(mut state) = self.lock() else { return true };
        state.closed = true;
        state.queue_current();
        drop(state);
        self.shared.work.notify_one();
        let mut consumer = self.consumer.lock().unwrap_or_else(PoisonError::into_inner);
        consumer.take().is_none_or(|thread| thread.join().is_ok())
    }

    fn is_forked(&self) -> bool {
        process::id() != self.owner
    }

    fn lock(&self) -> Option<MutexGuard<'_, State<S, B>>> {
        (!self.is_forked()).then(|| self.shared.lock())
    }
}

impl<S, B> Drop for Pool<S, B> {
    fn drop(&mut self) {
        if self.is_forked() {
            // Dropping the handle would detach a thread that this process does not have.
            mem::forget(mem::take(&mut self.consumer));
        }
        self.close();
    }
}

impl<S, B> Shared<S, B> {
    /// The consumer's function never runs under the lock, so a panic leaves the state whole.
    fn lock(&self) -> MutexGuard<'_, State<S, B>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_until(&self, state: MutexGuard<'_, State<S, B>>, done: impl Fn(&State<S, B>) -> bool) {
        drop(self.progress.wait_while(state, |state| !state.consumer_gone && !done(state)));
    }
}

impl<S, B> State<S, B> {
    fn enqueue(&mut self, parcel: Parcel<S, B>) {
        self.queue.push_back(parcel);
        self.queued += 1;
    }

    fn queue_current(&mut self) {
        if let Some(buffer) = self.current.take_if(|buffer| !buffer.is_empty()) {
            self.enqueue(Parcel::Samples(buffer));
            self.current = self.free.pop();
        }
    }

    fn recycle(&mut self, mut buffer: Vec<S>) {
        buffer.clear();
        match self.current {
            None => self.current = Some(buffer),
            Some(_) => self.free.push(buffer),
        }
    }
}

/// The consumer thread's end of the pool.
struct Consumer<S, B>(Arc<Shared<S, B>>);

impl<S, B> Consumer<S, B> {
    fn run(self, mut consume: impl FnMut(Delivery<'_, S, B>)) {
        while let Some(parcel) = self.next() {
            let (buffer, bytes) = match parcel {
                Parcel::Samples(buffer) => {
                    consume(Delivery::Samples(&buffer));
                    (Some(buffer), 0)
                }
                Parcel::Block(block, bytes) => {
                    consume(Delivery::Block(block));
                    (None, bytes)
                }
            };
            let mut state = self.0.lock();
            if let Some(buffer) = buffer {
                state.recycle(buffer);
            }
            state.block_bytes -= bytes;
            state.consumed += 1;
            drop(state);
            self.0.progress.notify_all();
        }
    }

    fn next(&self) -> Option<Parcel<S, B>> {
        let mut state = self.0.lock();
        while state.queue.is_empty() && !state.closed {
            let woken = self.0.work.wait_timeout(state, LINGER);
            let (guard, wait) = woken.unwrap_or_else(PoisonError::into_inner);
            state = guard;
            if wait.timed_out() {
                state.queue_current();
            }
        }
        state.queue.pop_front()
    }
}

impl<S, B> Drop for Consumer<S, B> {
    /// Runs after a panic too, so that nobody waits for a consumer that has gone.
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.closed = true;
        state.consumer_gone = true;
        state.queue_current();
        let abandoned = mem::take(&mut state.queue);
        for parcel in &abandoned {
            if let Parcel::Samples(buffer) = parcel {
                state.dropped += buffer.len() as u64;
            }
        }
        drop(state);
        self.0.progress.notify_all();
    }
}
