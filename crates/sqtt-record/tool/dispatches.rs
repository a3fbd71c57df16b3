//! Choosing the dispatches to trace and to count, and reporting them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::c_void;
use std::sync::Mutex;

use crate::abi::{self, CounterRecord, CountingData, DispatchData, TracingRecord};
use crate::pending::{Blocked, LONGEST_TURN};
use crate::protocol::{Event, Launches, Plan};
use crate::records::{Correlation, CounterValue, Dispatch, DispatchInfo, Handle};
use crate::sdk::Failure;
use crate::setup::{RecordedGpu, Recording};
use crate::{Tool, ending, lock, note_gpu_use, problem, shader_data, while_recording};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Choice {
    Ignored,
    /// The dispatch's name and times are wanted, for its samples or because it is within another's
    /// trace.
    Reported,
    /// The dispatch is traced or counted.
    Measured,
}

/// Up to three callbacks ask about each dispatch, and it must count as one launch.
pub struct Chooser {
    launches: Vec<Launches>,
    reports_every_launch: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How often each kernel was launched, or `None` if its name is not wanted.
    kernels: HashMap<u64, Option<u64>>,
    /// The dispatches that are not complete.
    choices: HashMap<u64, Choice>,
}

impl Chooser {
    pub fn new(Plan { launches, reports_every_launch, .. }: Plan) -> Self {
        Self { launches, reports_every_launch, state: Mutex::default() }
    }

    fn choose(&self, kernel: u64, dispatch: u64, is_wanted: impl FnOnce() -> bool) -> Choice {
        let mut state = lock(&self.state);
        if !state.kernels.contains_key(&kernel) {
            // The answer may have to wait for another, and completions must go on meanwhile.
            drop(state);
            let launches = is_wanted().then_some(0);
            state = lock(&self.state);
            state.kernels.entry(kernel).or_insert(launches);
        }
        let State { kernels, choices } = &mut *state;
        let Some(Some(launch)) = kernels.get_mut(&kernel) else { return Choice::Ignored };
        *choices.entry(dispatch).or_insert_with(|| {
            *launch += 1;
            match self.launches.iter().any(|range| (range.first..=range.last).contains(launch)) {
                true => Choice::Measured,
                false if self.reports_every_launch => Choice::Reported,
                false => Choice::Ignored,
            }
        })
    }

    fn pass_over(&self, dispatch: u64) {
        lock(&self.state).choices.insert(dispatch, Choice::Reported);
    }

    fn complete(&self, dispatch: u64) -> Choice {
        lock(&self.state).choices.remove(&dispatch).unwrap_or(Choice::Ignored)
    }

    pub fn most_launches(&self) -> u64 {
        lock(&self.state).kernels.values().flatten().copied().max().unwrap_or(0)
    }
}

fn choose(tool: &Tool, recording: &Recording, kernel_id: u64, dispatch_id: u64) -> Choice {
    let is_wanted = || tool.link.ask(&Event::FirstLaunch { kernel_id }).unwrap_or(false);
    recording.chooser.choose(kernel_id, dispatch_id, is_wanted)
}

pub unsafe extern "C" fn on_record(record: TracingRecord, _data: *mut u64, _user: *mut c_void) {
    let is_complete = match (record.operation, record.phase) {
        (abi::KERNEL_DISPATCH_ENQUEUE, abi::CALLBACK_PHASE_ENTER) => false,
        (abi::KERNEL_DISPATCH_COMPLETE, _) => true,
        _ => return,
    };
    note_gpu_use();
    // SAFETY: this is the payload of both operations, and it lasts for the call.
    let DispatchData { start_timestamp, end_timestamp, dispatch_info, .. } =
        unsafe { abi::read_sized(record.payload) };
    let TracingRecord { thread_id, correlation_id, .. } = record;
    let dispatch =
        Dispatch { thread_id, correlation_id, start_timestamp, end_timestamp, dispatch_info };
    let handle = if is_complete { completed } else { submitted };
    while_recording(|tool, recording| handle(tool, recording, dispatch));
}

/// Runs on the submitting thread, before the GPU is given the kernel.
fn submitted(
    tool: &'static Tool,
    recording: &Recording,
    dispatch: Dispatch,
) -> Result<(), Failure> {
    let DispatchInfo { agent_id, kernel_id, dispatch_id, .. } = dispatch.dispatch_info;
    let Some(gpu) = recording.gpu(agent_id) else { return Ok(()) };
    let choice = choose(tool, recording, kernel_id, dispatch_id);
    let is_traced = choice == Choice::Measured && gpu.traced_engines > 0;
    if is_traced {
        // The one place where a slow disk holds the program back, and no trace is waiting here.
        tool.link.ask::<bool>(&Event::AwaitRoom);
    }
    let report = |starts_trace| tool.link.send(&Event::Dispatch { dispatch, starts_trace });
    let is_reported = match &gpu.window {
        Some(window) => window.submit(tool, dispatch_id, is_traced, report)?,
        None => false,
    };
    if !is_reported {
        if choice == Choice::Ignored {
            return Ok(());
        }
        report(is_traced);
    }
    ending::watch();
    expect_callbacks(recording, gpu, dispatch.dispatch_info, choice == Choice::Measured)
}

/// Leaves the dispatch untraced if a trace of it could hang the program.
fn expect_callbacks(
    recording: &Recording,
    gpu: &RecordedGpu,
    DispatchInfo { dispatch_id, queue_id, .. }: DispatchInfo,
    is_measured: bool,
) -> Result<(), Failure> {
    const COMPLETION: u32 = 1;
    let traces = if is_measured && gpu.window.is_none() { gpu.traced_engines } else { 0 };
    let callbacks = COMPLETION + traces + u32::from(is_measured && gpu.counter_config.is_some());
    if traces == 0 || recording.serializes_all {
        gpu.pending.add(dispatch_id, callbacks);
    } else if let Err(Blocked { newly_by }) =
        gpu.pending.add_in_turn(dispatch_id, callbacks, queue_id)
    {
        recording.chooser.pass_over(dispatch_id);
        gpu.pending.add(dispatch_id, COMPLETION);
        if let Some(other) = newly_by {
            return Err(problem(format!(
                "dispatch {dispatch_id} ran untraced, since traced dispatch {other} on another \
                 queue had not ended after {} seconds, and may have been waiting for it. While that \
                 one ran, no other queue was traced; choose one kernel at a time with --kernel",
                LONGEST_TURN.as_secs()
            )));
        }
    }
    Ok(())
}

fn completed(
    tool: &'static Tool,
    recording: &Recording,
    dispatch: Dispatch,
) -> Result<(), Failure> {
    let DispatchInfo { agent_id, dispatch_id, .. } = dispatch.dispatch_info;
    let Some(gpu) = recording.gpu(agent_id) else { return Ok(()) };
    let in_window = gpu.window.as_ref().map_or(Ok(false), |window| window.complete(dispatch_id))?;
    if recording.chooser.complete(dispatch_id) != Choice::Ignored || in_window {
        tool.link.send(&Event::Dispatch { dispatch, starts_trace: false });
        gpu.pending.note_delivery(dispatch_id);
    }
    Ok(())
}

/// Whether a dispatch is traced or counted. If so, `slot` is given what comes back with its data.
/// The SDK has one slot for both services.
///
/// # Safety
///
/// `slot` must be writable.
unsafe fn measures(kernel_id: u64, dispatch_id: u64, slot: *mut u64) -> bool {
    let is_measured = while_recording(|tool, recording| {
        Ok(choose(tool, recording, kernel_id, dispatch_id) == Choice::Measured)
    });
    if is_measured {
        // SAFETY: as the caller promises.
        unsafe { slot.write(shader_data::tagged(dispatch_id)) };
    }
    is_measured
}

pub unsafe extern "C" fn traces(
    _agent: Handle,
    _queue: Handle,
    _correlation: Correlation,
    kernel_id: u64,
    dispatch_id: u64,
    _user: *mut c_void,
    slot: *mut u64,
) -> u32 {
    // SAFETY: the SDK passes its slot.
    let is_traced = unsafe { measures(kernel_id, dispatch_id, slot) };
    if is_traced { abi::THREAD_TRACE_CONTROL_START_AND_STOP } else { 0 }
}

pub unsafe extern "C" fn counts(
    data: CountingData,
    config: *mut Handle,
    slot: *mut u64,
    _user: *mut c_void,
) {
    let DispatchInfo { agent_id, kernel_id, dispatch_id, .. } = data.dispatch_info;
    let own = while_recording(|_, recording| {
        Ok(recording.gpu(agent_id).and_then(|gpu| gpu.counter_config))
    });
    // SAFETY: the SDK passes both places to be written.
    unsafe {
        if let Some(own) = own.filter(|_| measures(kernel_id, dispatch_id, slot)) {
            config.write(own);
        }
    }
}

pub unsafe extern "C" fn on_counts(
    data: CountingData,
    first: *const CounterRecord,
    count: usize,
    _slot: u64,
    _user: *mut c_void,
) {
    while_recording(|tool, recording| {
        let Some(gpu) = recording.gpu(data.dispatch_info.agent_id) else { return Ok(()) };
        let (listed, mut sums) = (&gpu.counters, BTreeMap::new());
        // SAFETY: the SDK passes a list that lasts for the call.
        for record in unsafe { abi::items(first, count) } {
            let mut counter = Handle::default();
            tool.sdk.query_record_counter_id(record.id, &mut counter)?;
            // Above its 16 bits, an id of ROCm 7.2 holds a GPU, and a record's may hold another.
            let is_same = |id: &&Handle| id.handle as u16 == counter.handle as u16;
            *sums.entry(*listed.iter().find(is_same).unwrap_or(&counter)).or_default() +=
                record.counter_value;
        }
        let CountingData { correlation_id, start_timestamp, end_timestamp, dispatch_info, .. } =
            data;
        let dispatch = Dispatch {
            thread_id: 0,
            correlation_id,
            start_timestamp,
            end_timestamp,
            dispatch_info,
        };
        let values = sums.into_iter().map(|(counter_id, value)| CounterValue { counter_id, value });
        tool.link.send(&Event::Counters { dispatch, values: values.collect() });
        gpu.pending.note_delivery(dispatch_info.dispatch_id);
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launches_count_once_and_by_kernel() {
        let launches = vec![Launches { first: 2, last: 2 }];
        let chooser = Chooser::new(Plan { launches, ..Plan::default() });
        let asked_again = || unreachable!();
        assert_eq!(chooser.choose(7, 1, || true), Choice::Ignored);
        assert_eq!(chooser.choose(7, 1, asked_again), Choice::Ignored);
        assert_eq!(chooser.choose(8, 2, || true), Choice::Ignored);
        assert_eq!(chooser.choose(9, 3, || false), Choice::Ignored);
        assert_eq!(chooser.choose(9, 4, asked_again), Choice::Ignored);
        assert_eq!(chooser.choose(7, 5, asked_again), Choice::Measured);
        assert_eq!(chooser.choose(7, 5, asked_again), Choice::Measured);
        assert_eq!(chooser.choose(7, 6, asked_again), Choice::Ignored);
        assert_eq!((chooser.complete(5), chooser.most_launches()), (Choice::Measured, 3));
    }
}
