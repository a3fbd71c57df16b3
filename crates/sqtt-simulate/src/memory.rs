//! The vector memory system: how long an operation takes, given what is in flight.

use std::collections::VecDeque;

/// About the cycles of a load that misses the caches. Latencies are taken to be near this where
/// the trace cannot tell.
pub(crate) const USUAL_LATENCY: f32 = 700.0;
/// The part of the queueing that is taken to be behind the bytes of other CUs.
const SHARED_QUEUEING: f32 = 0.25;

/// One memory system that agrees with the trace.
#[derive(Clone, Debug)]
pub(crate) struct MemorySystem {
    pub curve: Curve,
    /// With more bytes in flight, no further operation is issued.
    pub capacity: f32,
    /// Whether operations of different waves also complete in the order of their issue.
    pub answers_in_order: bool,
    /// For each measured operation, its time over the curve's, which keeps the real spread of
    /// latencies. For LDS and scalar memory, its time in cycles.
    pub factors: Vec<f32>,
}

/// The usual time of a vector memory operation, by the bytes in flight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Curve {
    /// With nothing else in flight.
    pub latency: f32,
    /// The inverse of the bandwidth.
    pub cycles_per_byte: f32,
}

impl Curve {
    /// The latency with few bytes, their transfer with many, and a round knee between.
    #[inline]
    pub fn cycles(self, bytes: f32) -> f32 {
        let queueing = bytes * self.cycles_per_byte;
        (self.latency * self.latency + queueing * queueing).sqrt()
    }

    pub fn scaled(self, latency: f32, queueing: f32) -> Self {
        Self { latency: self.latency * latency, cycles_per_byte: self.cycles_per_byte * queueing }
    }
}

/// The vector memory operations in flight.
#[derive(Debug, Default)]
pub(crate) struct InFlight {
    answers_in_order: bool,
    /// When each is done, and its bytes, by rising time.
    operations: VecDeque<(f64, f32)>,
    last_done: f64,
    pub bytes: f32,
    /// The recent average of `bytes`, up to `now`.
    average: f32,
    now: f64,
}

impl InFlight {
    pub fn new(answers_in_order: bool) -> Self {
        Self { answers_in_order, ..Self::default() }
    }

    /// Returns when the operation is done, which earlier operations may delay.
    pub fn add(&mut self, done: f64, bytes: f32) -> f64 {
        self.bytes += bytes;
        if self.answers_in_order {
            self.last_done = self.last_done.max(done);
            self.operations.push_back((self.last_done, bytes));
            return self.last_done;
        }
        let index = self.operations.partition_point(|other| other.0 <= done);
        self.operations.insert(index, (done, bytes));
        done
    }

    /// The bytes that an operation queues behind, its own included. Other CUs run the same kernel
    /// out of step with this CU, so their bytes are like its recent average.
    pub fn load(&self, bytes: f32) -> f32 {
        (self.bytes + bytes) * (1.0 - SHARED_QUEUEING) + self.average * SHARED_QUEUEING
    }

    pub fn advance_to(&mut self, time: f64) {
        while self.operations.front().is_some_and(|first| first.0 <= time) {
            self.complete_first();
        }
        self.average_until(time);
    }

    /// Completes the operation that is done first, and returns when that is.
    pub fn complete_first(&mut self) -> Option<f64> {
        let (done, bytes) = self.operations.pop_front()?;
        self.average_until(done);
        self.bytes -= bytes;
        Some(done)
    }

    fn average_until(&mut self, time: f64) {
        let passed = (time - self.now).max(0.0) as f32;
        self.average += (self.bytes - self.average) * passed / (passed + 2.0 * USUAL_LATENCY);
        self.now = self.now.max(time);
    }
}
