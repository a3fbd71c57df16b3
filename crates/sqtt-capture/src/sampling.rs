//! PC sampling sessions.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, mem};

use super::abi::{self, CopySamples, Handle};
use super::agent::Agent;
use super::claim::{Claim, Use};
use super::error::{Error, Result};
use super::pool::{Capacity, Delivery, Pool};
use super::runtime::{Runtime, Sampling, call};
use super::sample::Sample;
use super::sampling_options::SamplingOptions;

const SAMPLE_BYTES: usize = size_of::<abi::Sample>();
/// The consumer may fall this many of the runtime's buffers behind.
const POOL_BUFFERS: usize = 16;

/// What became of a session's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleTotals {
    /// Given to the consumer.
    pub delivered: u64,
    /// Marked as invalid by the hardware.
    pub invalid: u64,
    /// Lost in the runtime, whose buffer was full.
    pub lost: u64,
    /// Dropped because the consumer was too slow.
    pub dropped: u64,
}

#[derive(Default)]
struct Tally {
    delivered: AtomicU64,
    invalid: AtomicU64,
    lost: AtomicU64,
}

/// What the runtime's callback reaches.
struct Receiver {
    pool: Pool<abi::Sample, ()>,
    tally: Arc<Tally>,
}

/// Samples every wave of this process on one GPU, whatever its queue.
///
/// It begins stopped. Dropping it is [`finish`](Self::finish) without the result.
pub struct SamplingSession {
    runtime: &'static Runtime,
    table: &'static Sampling,
    handle: Handle,
    receiver: Arc<Receiver>,
    /// Held until the session is destroyed.
    claim: Option<Claim>,
}

impl SamplingSession {
    /// Creates a session. `consume` gets the samples on a thread of its own, so it may be slow,
    /// but it must not wait for this session.
    pub fn new(
        agent: &Agent,
        options: &SamplingOptions,
        mut consume: impl FnMut(&[Sample]) + Send + 'static,
    ) -> Result<Self> {
        let (runtime, (target, _)) = (agent.runtime, agent.target()?);
        let table = runtime.sampling()?;
        options.check(agent)?;
        let claim = Claim::new(agent, Use::Sampling)?;

        // The runtime splits its buffer in two.
        let samples_per_buffer = options.buffer_samples.next_multiple_of(2);
        let capacity = Capacity { buffers: POOL_BUFFERS, samples_per_buffer, block_bytes: 0 };
        let tally = Arc::<Tally>::default();
        let (method, consumer_tally) = (options.method, Arc::clone(&tally));
        let pool = Pool::start(capacity, move |delivery| {
            let Delivery::Samples(raw) = delivery else { return };
            let samples =
                Vec::from_iter(raw.iter().filter_map(|s| Sample::decode(s, method, target)));
            consumer_tally.invalid.fetch_add((raw.len() - samples.len()) as u64, Relaxed);
            consumer_tally.delivered.fetch_add(samples.len() as u64, Relaxed);
            consume(&samples);
        });
        let receiver = Arc::new(Receiver { pool: pool.map_err(Error::no_thread)?, tally });

        let (gpu, method, unit) = (agent.handle(), method.number(), options.unit.number());
        let (interval, bytes) = (options.interval, samples_per_buffer * SAMPLE_BYTES);
        let latency = options.latency.as_micros().try_into().unwrap_or(usize::MAX);
        let (data, mut handle) = (Arc::as_ptr(&receiver).cast_mut().cast(), 0);
        // SAFETY: the receiver is freed only after the session has been destroyed.
        let created = unsafe {
            match options.driver_id {
                None => call!(runtime, table => hsa_ven_amd_pcs_create(
                    gpu, method, unit, interval, latency, bytes, receive, data, &mut handle
                )),
                Some(id) => call!(runtime, table => hsa_ven_amd_pcs_create_from_id(
                    id, gpu, method, unit, interval, latency, bytes, receive, data, &mut handle
                )),
            }
        };
        if let Err(Error::Call { status: abi::RESOURCE_BUSY, .. }) = created {
            return Err(Error::Busy(format!("another profiler is sampling {}", agent.name())));
        }
        created.map(|()| Self { runtime, table, handle, receiver, claim: Some(claim) })
    }

    /// Starts sampling, unless it is running.
    pub fn start(&mut self) -> Result<()> {
        // SAFETY: the session exists.
        unsafe { call!(self.runtime, self.table => hsa_ven_amd_pcs_start(self.handle)) }
    }

    /// Stops sampling, unless it is stopped. It can be started again.
    pub fn stop(&mut self) -> Result<()> {
        // SAFETY: the session exists.
        unsafe { call!(self.runtime, self.table => hsa_ven_amd_pcs_stop(self.handle)) }
    }

    /// Returns once the consumer has had every sample so far, with the totals so far.
    pub fn flush(&mut self) -> Result<SampleTotals> {
        let Receiver { pool, tally } = &*self.receiver;
        // First make room for what the runtime still holds.
        pool.flush();
        // SAFETY: the session exists, and this is not its callback.
        unsafe { call!(self.runtime, self.table => hsa_ven_amd_pcs_flush(self.handle))? };
        pool.flush();
        Ok(SampleTotals {
            delivered: tally.delivered.load(Relaxed),
            invalid: tally.invalid.load(Relaxed),
            lost: tally.lost.load(Relaxed),
            dropped: pool.dropped(),
        })
    }

    /// Stops, flushes and destroys the session, and drops the consumer.
    pub fn finish(mut self) -> Result<SampleTotals> {
        self.destroy()
    }

    fn destroy(&mut self) -> Result<SampleTotals> {
        // Destroying discards what has not been flushed.
        let totals = self.stop().and_then(|()| self.flush());
        let claim = self.claim.take();
        // SAFETY: the session exists, and without its claim is not used again.
        let destroyed =
            unsafe { call!(self.runtime, self.table => hsa_ven_amd_pcs_destroy(self.handle)) };
        if destroyed.is_err() {
            // The runtime may go on sampling and calling back.
            mem::forget((Arc::clone(&self.receiver), claim));
        }
        let has_survived = self.receiver.pool.close();
        let totals = totals.and_then(|totals| destroyed.map(|()| totals))?;
        if has_survived { Ok(totals) } else { Err(Error::consumer_panicked()) }
    }
}

impl Drop for SamplingSession {
    fn drop(&mut self) {
        if self.claim.is_some() {
            _ = self.destroy();
        }
    }
}

impl fmt::Debug for SamplingSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SamplingSession({})", self.handle)
    }
}

/// ROCr refuses a copy of less than all `bytes`, although its header allows one.
unsafe extern "C" fn receive(
    receiver: *mut c_void,
    bytes: usize,
    mut lost: usize,
    copy: CopySamples,
    source: *mut c_void,
) {
    // SAFETY: this is the pointer that was given with this function.
    let Receiver { pool, tally } = unsafe { &*receiver.cast() };
    let mut samples = vec![abi::Sample::default(); bytes.div_ceil(SAMPLE_BYTES)];
    // SAFETY: there is room for `bytes`, and any bytes are a sample.
    match unsafe { copy(source, bytes, samples.as_mut_ptr().cast()) } {
        abi::SUCCESS => pool.append(&samples[..bytes / SAMPLE_BYTES]),
        _ => lost += samples.len(),
    }
    tally.lost.fetch_add(lost as u64, Relaxed);
}
