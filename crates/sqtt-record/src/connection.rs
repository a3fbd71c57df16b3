//! Our end of the conversation with the tool library in one process.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use sqtt_capture::pool::{Capacity, Delivery, Pool};

use super::definitions::Definitions;
use super::folder::Folder;
use super::introduction::{Introduction, complaint, version_text};
use super::options::Options;
use super::outcome::Outcome;
use super::plan::{Planned, plan};
use super::protocol::{Event, GpuInfo, Interest, LoadedSdk};
use super::records::Sample;
use super::sources::ReadSource;
use super::stage::Stage;
use super::system::System;
use super::wire::Wire;
use super::writer::Writer;

const SDK_OF_ROCM_7_0: u32 = 10000;
/// About 27 MB of samples, once they are needed, and a few of the largest usual traces.
const POOL: Capacity = Capacity { buffers: 64, samples_per_buffer: 4096, block_bytes: 1 << 30 };
const FORKED: &str = "a child that was forked after its parent had used a GPU is not recorded, and \
    ROCm does not support it; fork earlier, or start the child anew, as Python's `spawn` does";

/// What all connections of one recording share.
#[derive(Clone, Copy)]
pub(super) struct Context<'s> {
    pub options: &'s Options,
    pub system: &'s System,
    pub stage: &'s Stage,
    pub read_source: Option<ReadSource>,
}

pub(super) struct Connection<'s> {
    socket: &'s UnixStream,
    input: BufReader<&'s UnixStream>,
    context: Context<'s>,
}

/// A tool that cannot be answered has gone, and the next read will say so.
fn answer(mut socket: &UnixStream, value: &impl Wire) {
    let mut bytes = Vec::new();
    _ = value.put(&mut bytes).and_then(|()| socket.write_all(&bytes));
}

impl<'s> Connection<'s> {
    pub fn new(socket: &'s UnixStream, context: Context<'s>) -> Self {
        Self { socket, input: BufReader::new(socket), context }
    }

    /// An event that a crash cut short is the end, like any other.
    fn next(&mut self) -> Option<Event<'static>> {
        Event::take(&mut self.input).ok()
    }

    /// There is none if the other end is not our tool.
    pub fn introduce(&mut self, lists_counters: bool) -> Option<Introduction> {
        let Context { options, system, .. } = self.context;
        let (mut gpus, mut definitions) = (Vec::new(), Definitions::default());
        let greeting = self.next()?;
        let is_forked = matches!(greeting, Event::Forked { .. });
        let (pid, planned, sdk) = match greeting {
            Event::Hello { pid, sdk } => {
                definitions = Definitions::of(&sdk, system);
                (pid, self.set_up(&sdk, &definitions, lists_counters, &mut gpus), sdk)
            }
            Event::Forked { pid, sdk, gpus: Some(inherited) } => {
                gpus = inherited;
                (pid, plan(options, sdk.version, &gpus, system), sdk)
            }
            Event::Forked { pid, sdk, gpus: None } => (pid, Err(FORKED.into()), sdk),
            _ => return None,
        };
        Some(Introduction { pid, is_forked, sdk, definitions, gpus, planned })
    }

    /// An error is why the tool must call nothing of this SDK.
    fn interest(
        &self,
        sdk: &LoadedSdk,
        definitions: &Definitions,
        lists_counters: bool,
    ) -> Result<Interest, String> {
        // Its functions have the same names as later versions' functions, and other arguments.
        if sdk.version < SDK_OF_ROCM_7_0 {
            return Err(format!(
                "rocprofiler-sdk {} is too old: recording needs 1.0.0 or newer, which comes with \
                 ROCm 7.0",
                version_text(sdk.version)
            ));
        }
        let options = self.context.options;
        let has_sq_counters = options.trace.as_ref().is_some_and(|t| !t.sq_counters.is_empty());
        let needs_counters = has_sq_counters || !options.counters.is_empty();
        let has_counters = *definitions != Definitions::Missing;
        if needs_counters && !has_counters {
            let (library, remedy) = (sdk.library.display(), Definitions::remedy());
            return Err(format!("{library} has no counter definitions; {remedy}"));
        }
        Ok(Interest {
            counters: needs_counters || lists_counters && has_counters,
            sampling: options.sampling.is_some(),
            definitions: definitions.provide(self.context.stage)?,
        })
    }

    fn set_up(
        &mut self,
        sdk: &LoadedSdk,
        definitions: &Definitions,
        lists_counters: bool,
        gpus: &mut Vec<GpuInfo>,
    ) -> Result<Planned, String> {
        let Context { options, system, .. } = self.context;
        let interest = self.interest(sdk, definitions, lists_counters);
        answer(self.socket, &interest.clone().ok());
        interest?;

        let failure = |event: Option<Event<'_>>| {
            (event.as_ref().and_then(complaint))
                .unwrap_or("the process ended while rocprofiler-sdk was being set up".into())
        };
        *gpus = match self.next() {
            Some(Event::Gpus { gpus }) => gpus,
            other => return Err(failure(other)),
        };
        let planned = plan(options, sdk.version, gpus, system);
        answer(self.socket, &planned.as_ref().ok().map(|planned| planned.plan.clone()));
        let planned = planned?;
        match self.next() {
            Some(Event::Ready) => Ok(planned),
            other => Err(failure(other)),
        }
    }

    /// Reads to the end, so that the tool's last words do not meet a closed socket.
    pub fn drain(mut self) {
        while self.next().is_some() {}
    }

    /// Takes in all that the process sends. Nothing here waits for the disk.
    pub fn record(
        mut self,
        introduction: Introduction,
        command: &[String],
        folder: &Folder,
    ) -> Outcome {
        let (pid, Context { options, read_source, .. }) = (introduction.pid, self.context);
        let writer = match Writer::new(introduction, options, read_source, command, folder) {
            Ok(writer) => Arc::new(Mutex::new(writer)),
            Err(refusal) => return Outcome::refused(pid, refusal),
        };
        let pool_writer = Arc::clone(&writer);
        let consume = move |delivery: Delivery<'_, Sample, Event<'static>>| {
            let mut writer = pool_writer.lock().unwrap_or_else(PoisonError::into_inner);
            match delivery {
                Delivery::Samples(samples) => writer.add_samples(samples),
                Delivery::Block(event) => writer.add(event),
            }
        };
        let pool = match Pool::start(POOL, consume) {
            Ok(pool) => pool,
            Err(error) => return Outcome::refused(pid, format!("no thread can write: {error}")),
        };
        self.relay(&pool, options);
        let has_lasted = pool.close();
        let mut outcome =
            writer.lock().unwrap_or_else(PoisonError::into_inner).finish(pool.dropped());
        outcome.write_errors.extend((!has_lasted).then(|| "the writing thread panicked".into()));
        outcome
    }

    fn relay(&mut self, pool: &Pool<Sample, Event<'static>>, options: &Options) {
        let socket = self.socket;
        // A library loads thousands of kernels, and only the kernels that are launched matter.
        let mut symbols = HashMap::new();
        thread::scope(|scope| {
            while let Some(mut event) = self.next() {
                match &mut event {
                    Event::Symbol { symbol } => {
                        symbols.insert(symbol.kernel_id, std::mem::take(symbol));
                        continue;
                    }
                    Event::FirstLaunch { kernel_id } => {
                        let symbol = symbols.get(kernel_id);
                        let name = symbol.map_or("", |symbol| &symbol.kernel_name);
                        answer(socket, &options.kernels.passes(name));
                        let Some(symbol) = symbol.cloned() else { continue };
                        event = Event::Symbol { symbol };
                    }
                    Event::AwaitRoom => {
                        // Traces of earlier dispatches must get in meanwhile.
                        scope.spawn(|| {
                            pool.wait_for_room();
                            answer(socket, &true);
                        });
                        continue;
                    }
                    Event::Samples { samples, .. } => pool.append(&std::mem::take(samples)),
                    _ => {}
                }
                let bytes = match &event {
                    Event::Trace { bytes, .. } | Event::CodeObject { elf: bytes, .. } => {
                        bytes.len()
                    }
                    _ => 0,
                };
                _ = pool.send(event, bytes + size_of::<Event<'_>>());
            }
        });
    }
}
