//! What trace and counter profiles share: aqlprofile's packets, their buffers and their signals.

use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, mem, ptr};

use super::abi::{self, Descriptor, Event, Packet, Parameter, Status};
use super::agent::Agent;
use super::aqlprofile::Library;
use super::claim::{Claim, Use};
use super::error::{Error, Result};
use super::memory::{Buffer, Place};
use super::queue::Queue;
use super::signal::Signal;

/// The packet waits for all that precede it.
const IN_ORDER: u16 = 1 << abi::HEADER_BARRIER_BIT;
const NO_BUFFER: Descriptor = Descriptor { address: 0, size: 0 };

/// What a profile collects.
pub enum Subject {
    Counters(Vec<Event>),
    Trace { parameters: Vec<Parameter>, place: Place, bytes: u32 },
}

pub struct Profile {
    queue: Queue,
    subject: Subject,
    start: Packet,
    stop: Packet,
    read: Packet,
    shared: Arc<SharedWithGpu>,
    /// Held from the start packet until the stop packet is done.
    claim: Option<Claim>,
    phase: Phase,
}

/// A timeout leaves a profile starting or stopping, so that the call can be repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Idle,
    Starting,
    Running,
    Stopping,
}

/// Each packet has a signal of its own, since the GPU decrements a shared one twice.
struct SharedWithGpu {
    commands: Buffer,
    output: Buffer,
    started: Signal,
    stopped: Signal,
    read: Signal,
    barrier_passed: Signal,
}

impl Profile {
    pub fn new(queue: &Queue, subject: Subject) -> Result<Self> {
        let agent = queue.agent();
        let library = Library::lock(agent)?;
        let mut raw = subject.describe(agent, NO_BUFFER, NO_BUFFER);
        // SAFETY: without buffers, it only stores their sizes.
        library.check("aqlprofile_start", unsafe {
            (library.table.start)(&mut raw, ptr::null_mut())
        })?;
        let (place, bytes) = match subject {
            Subject::Counters(_) => (Place::Kernarg, raw.output.size),
            Subject::Trace { place, bytes, .. } => (place, bytes),
        };
        let signal = || Signal::new(agent.runtime);
        let shared = Arc::new(SharedWithGpu {
            commands: Buffer::new(agent, Place::Host, raw.commands.size)?,
            output: Buffer::new(agent, place, bytes)?,
            started: signal()?,
            stopped: signal()?,
            read: signal()?,
            barrier_passed: signal()?,
        });

        let mut raw = subject.describe(agent, shared.output.descriptor, shared.commands.descriptor);
        let [mut start, mut stop, mut read] = [Packet::default(); 3];
        // SAFETY: the buffers have the sizes that the profile states.
        unsafe {
            library.check("aqlprofile_start", (library.table.start)(&mut raw, &mut start))?;
            library.check("aqlprofile_stop", (library.table.stop)(&raw, &mut stop))?;
            if matches!(subject, Subject::Counters(_)) {
                let made = library.check("aqlprofile_read", (library.table.read)(&raw, &mut read));
                made.map_err(explain_missing_read)?;
            }
        }
        for packet in [&mut start, &mut stop, &mut read] {
            packet.header = abi::PACKET_VENDOR | IN_ORDER;
        }
        let queue = queue.clone();
        Ok(Self { queue, subject, start, stop, read, shared, claim: None, phase: Phase::Idle })
    }

    pub fn agent(&self) -> &Agent {
        self.queue.agent()
    }

    pub fn start(&mut self, purpose: Use) -> Result<()> {
        match self.phase {
            Phase::Idle => {
                let claim = Claim::new(self.agent(), purpose)?;
                self.submit(self.start, &self.shared.started)?;
                (self.claim, self.phase) = (Some(claim), Phase::Starting);
            }
            Phase::Starting => {}
            _ => return Err(Error::OutOfOrder("the profile has been started already")),
        }
        self.wait()?;
        self.phase = Phase::Running;
        Ok(())
    }

    /// Returns once the stop packet is done.
    pub fn stop(&mut self) -> Result<()> {
        match self.phase {
            Phase::Idle => return Err(not_running()),
            Phase::Starting | Phase::Running => self.submit(self.stop, &self.shared.stopped)?,
            Phase::Stopping => {}
        }
        self.phase = Phase::Stopping;
        self.wait()?;
        (self.claim, self.phase) = (None, Phase::Idle);
        Ok(())
    }

    pub fn ensure_running(&self) -> Result<()> {
        matches!(self.phase, Phase::Starting | Phase::Running).then_some(()).ok_or_else(not_running)
    }

    /// Submits the read packet of a counter profile, and returns its signal.
    pub fn submit_read(&self) -> Result<&Signal> {
        self.submit(self.read, &self.shared.read).map(|()| &self.shared.read)
    }

    /// Holds up the queue until `dependency` is done.
    ///
    /// # Safety
    /// `dependency` exists until [`wait`](Self::wait) next succeeds.
    pub unsafe fn submit_barrier(&self, dependency: &Signal) -> Result<()> {
        let header = abi::PACKET_BARRIER_AND | IN_ORDER;
        let body = [dependency.handle(), 0, 0, 0, 0, 0];
        self.submit(Packet { header, body, ..Packet::default() }, &self.shared.barrier_passed)
    }

    fn submit(&self, packet: Packet, signal: &Signal) -> Result<()> {
        signal.wait(self.queue.timeout(), "an earlier packet")?;
        // SAFETY: the packet refers to `shared`, which `drop` frees only after all signals.
        unsafe { self.queue.submit(packet, signal) }
    }

    /// Waits until every packet that was submitted is done.
    pub fn wait(&self) -> Result<()> {
        let timeout = self.queue.timeout();
        self.shared.started.wait(timeout, "the start packet")?;
        self.shared.barrier_passed.wait(timeout, "the kernel's signal")?;
        self.shared.read.wait(timeout, "the read packet")?;
        self.shared.stopped.wait(timeout, "the stop packet")
    }

    /// Waits for the read packet, and returns each hardware instance's count.
    pub fn counts(&self) -> Result<Vec<abi::CounterData>> {
        self.wait()?;
        // SAFETY: that is the type of this kind of data.
        unsafe { self.results(abi::DATA_PMC) }
    }

    /// Stops a trace profile. Returns each engine's bytes, after the bytes that `front` gives for
    /// it.
    pub fn stop_trace(&mut self, front: impl Fn(u32) -> Vec<u8>) -> Result<Vec<(u32, Vec<u8>)>> {
        self.stop()?;
        // SAFETY: that is the type of this kind of data.
        let areas: Vec<abi::TraceData> = unsafe { self.results(abi::DATA_TRACE)? };
        let copy = |area: abi::TraceData| {
            let mut bytes = front(area.engine);
            // SAFETY: the stop packet is done.
            unsafe { self.shared.output.append_to(&mut bytes, area.bytes)? };
            Ok((area.engine, bytes))
        };
        areas.into_iter().map(copy).collect()
    }

    /// # Safety
    /// Data of this `kind` is a `T`.
    unsafe fn results<T: Copy>(&self, kind: u32) -> Result<Vec<T>> {
        unsafe extern "C" fn keep<T: Copy>(
            kind: u32,
            item: *const c_void,
            to: *mut c_void,
        ) -> Status {
            // SAFETY: `to` is `results` below, and an item of its kind is a `T`.
            unsafe {
                let (wanted, items) = &mut *to.cast::<(u32, Vec<T>)>();
                if kind == *wanted {
                    items.push(*item.cast());
                }
            }
            abi::SUCCESS
        }
        let SharedWithGpu { output, commands, .. } = &*self.shared;
        let raw = self.subject.describe(self.agent(), output.descriptor, commands.descriptor);
        let (library, mut results) = (Library::lock(self.agent())?, (kind, Vec::<T>::new()));
        // SAFETY: this is the profile from which the packets were made.
        let status =
            unsafe { (library.table.iterate_data)(&raw, keep::<T>, (&raw mut results).cast()) };
        // A full buffer still holds a trace. Its size tells, since this status may be overwritten.
        if status != abi::OUT_OF_RESOURCES || results.1.is_empty() {
            library.check("aqlprofile_iterate_data", status)?;
        }
        Ok(results.1)
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        let idle = if self.claim.is_some() { self.stop() } else { self.wait() };
        if idle.is_err() {
            // The GPU may go on using the buffers, and the hardware is not free for another.
            mem::forget((Arc::clone(&self.shared), self.claim.take()));
        }
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Profile");
        fields.field("agent", self.agent()).field("phase", &self.phase).finish()
    }
}

impl Subject {
    /// The result points into `self`.
    fn describe(&self, agent: &Agent, output: Descriptor, commands: Descriptor) -> abi::Profile {
        fn list<T>(items: &[T]) -> (*const T, u32) {
            (if items.is_empty() { ptr::null() } else { items.as_ptr() }, items.len() as u32)
        }
        let (kind, (events, event_count), (parameters, parameter_count)) = match self {
            Self::Counters(events) => (abi::PROFILE_PMC, list(events), list(&[])),
            Self::Trace { parameters, .. } => (abi::PROFILE_TRACE, list(&[]), list(parameters)),
        };
        let agent = agent.handle();
        abi::Profile {
            agent,
            kind,
            events,
            event_count,
            parameters,
            parameter_count,
            output,
            commands,
        }
    }
}

fn not_running() -> Error {
    Error::OutOfOrder("the profile is not running")
}

fn explain_missing_read(error: Error) -> Error {
    match std::env::var_os("AQLPROFILE_READ_API") {
        Some(value) if value == "0" => {
            Error::Unsupported("AQLPROFILE_READ_API=0 turns off read packets; unset it".into())
        }
        _ => error,
    }
}
