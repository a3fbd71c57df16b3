//! Performance counters.

use std::{fmt, mem};

use super::abi;
use super::aqlprofile::has_event;
use super::claim::Use;
use super::error::{Error, Result, require};
use super::profile::{Profile, Subject};
use super::queue::Queue;
use super::signal::Signal;

/// Something that a block of the GPU can count. It prints as `SQ[0]:4`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Event(abi::Event);

impl Event {
    /// Event number `id` of one `instance` of a block, such as `SQ`, `TCC` or `GRBM`.
    pub fn new(block: &str, instance: u32, id: u32) -> Result<Self> {
        let Some(number) = abi::BLOCKS.iter().position(|name| name.eq_ignore_ascii_case(block))
        else {
            let blocks = abi::BLOCKS.join(", ");
            return Err(Error::InvalidOption(format!(
                "`{block}` is not one of the blocks {blocks}"
            )));
        };
        Ok(Self(abi::Event { block: number as u32, instance, id }))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]:{}", abi::BLOCKS[self.0.block as usize], self.0.instance, self.0.id)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What was counted of one event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CounterValue {
    /// The event.
    pub event: Event,
    /// A count for each copy of the block, in the hardware's order: for `SQ` on gfx9, each engine.
    pub counts: Vec<u64>,
}

impl CounterValue {
    /// The sum over the GPU.
    pub fn total(&self) -> u64 {
        self.counts.iter().fold(0, |total, &count| total.saturating_add(count))
    }
}

/// Counts events from [`start`](Self::start) to [`stop`](Self::stop).
///
/// In between, [`read`](Self::read) gives the counts so far, and [`measure`](Self::measure) the
/// counts of one kernel. Dropping it stops it.
#[derive(Debug)]
pub struct CounterProfile {
    queue: Queue,
    events: Vec<Event>,
    first: Profile,
    /// Only ever read, so that the two reads around a kernel have a buffer each. aqlprofile's own
    /// concurrent mode reads zeros, or writes both reads to one place.
    second: Profile,
}

impl CounterProfile {
    /// Checks the events, allocates the buffers and prepares the packets.
    pub fn new(queue: &Queue, events: &[Event]) -> Result<Self> {
        require(!events.is_empty(), || "a counter profile needs an event".into())?;
        for (index, event) in events.iter().enumerate() {
            require(!events[..index].contains(event), || format!("{event} is given twice"))?;
            if !has_event(queue.agent(), &event.0)? {
                let gpu = queue.agent().name();
                return Err(Error::Unsupported(format!("{gpu} cannot count {event}")));
            }
        }
        let profile =
            || Profile::new(queue, Subject::Counters(events.iter().map(|e| e.0).collect()));
        Ok(Self {
            queue: queue.clone(),
            events: events.into(),
            first: profile()?,
            second: profile()?,
        })
    }

    /// Submits the start packet, which counts from zero, and waits for it.
    pub fn start(&mut self) -> Result<()> {
        self.first.start(Use::Counters)
    }

    /// The counts since the start, once the queue's kernels so far are done. Counting goes on.
    pub fn read(&mut self) -> Result<Vec<CounterValue>> {
        self.submit_first_read()?;
        self.values(&self.first)
    }

    /// The counts during one kernel, while other queues keep running and are counted too.
    ///
    /// `dispatch` submits the kernel, with the `hsa_signal_t` that it is given as the packet's
    /// completion signal. The queue is held up until that signal has been decremented, once.
    /// After a timeout, a repeated call dispatches again.
    pub fn measure(&mut self, dispatch: impl FnOnce(u64)) -> Result<Vec<CounterValue>> {
        let kernel_done = Signal::new(self.queue.agent().runtime)?;
        let read_done = self.submit_first_read()?;
        // SAFETY: the signal belongs to the profile itself.
        unsafe { self.first.submit_barrier(read_done)? };

        // Leaked on every early return, since the kernel or the barrier may still refer to it.
        let kernel_done = mem::ManuallyDrop::new(kernel_done);
        dispatch(kernel_done.arm());
        // SAFETY: the signal is dropped only after `values` has waited for this profile.
        unsafe { self.second.submit_barrier(&kernel_done)? };
        self.second.submit_read()?;
        let mut values = self.values(&self.second)?;
        drop(mem::ManuallyDrop::into_inner(kernel_done));

        for (value, before) in values.iter_mut().zip(self.values(&self.first)?) {
            for (count, before) in value.counts.iter_mut().zip(before.counts) {
                *count = count.checked_sub(before).ok_or_else(|| {
                    let event = value.event;
                    Error::BadResult(format!("{event} overflowed or was reset during the kernel"))
                })?;
            }
        }
        Ok(values)
    }

    /// Submits the read and stop packets, waits for each, and returns the counts since the start.
    pub fn stop(&mut self) -> Result<Vec<CounterValue>> {
        if self.first.ensure_running().is_ok() {
            self.submit_first_read()?;
        }
        self.first.stop()?;
        self.values(&self.first)
    }

    fn submit_first_read(&self) -> Result<&Signal> {
        self.first.ensure_running()?;
        // After a timeout, a barrier may still be waiting for the signal that this arms.
        self.first.wait()?;
        self.first.submit_read()
    }

    fn values(&self, profile: &Profile) -> Result<Vec<CounterValue>> {
        let counts = profile.counts()?;
        let value = |&event: &Event| {
            let own = counts.iter().filter(|data| data.count.event == event.0);
            CounterValue { event, counts: own.map(|data| data.count.value).collect() }
        };
        Ok(self.events.iter().map(value).collect())
    }
}
