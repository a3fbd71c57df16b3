//! What the tool library and `sqtt record` say to each other, over one socket for each process.
//!
//! The tool only reports and obeys. Deciding and writing are left to `sqtt record`, which can use
//! crates and outlives a crash: what a callback has sent is safe.

use std::borrow::Cow;
use std::path::PathBuf;

use super::records::{Agent, CodeObject, Counter, CounterValue, Dispatch, Handle};
use super::records::{KernelSymbol, Sample};
use super::settings::{Parameter, SamplingChoice};
use super::wire::{Wire, wire};

/// The environment variable that holds the socket's path.
pub const SOCKET_VARIABLE: &str = "SQTT_RECORD_SOCKET";

wire! {
    /// A message from the tool. Some are questions, of which one at a time is open.
    #[derive(Debug, PartialEq)]
    pub enum Event<'a> {
        /// Comes first. The answer is an `Option<Interest>`; with `None` the tool withdraws.
        Hello { pid: u32, sdk: LoadedSdk },
        /// Comes second. The answer is an `Option<Plan>`; with `None` the tool stays idle.
        Gpus { gpus: Vec<GpuInfo> },
        /// The SDK has accepted the plan.
        Ready,
        /// A function of the SDK did not succeed.
        Failed { call: String, status: u32, reason: String },
        /// Something else went wrong.
        Problem { message: String },
        CodeObject { object: CodeObject, elf: Cow<'a, [u8]> },
        Symbol { symbol: KernelSymbol },
        /// A kernel's first launch. The answer is a `bool`: whether its name passes the filters.
        FirstLaunch { kernel_id: u64 },
        /// Comes before a trace starts. The answer is `true`, once the disk has caught up.
        AwaitRoom,
        /// A chosen dispatch, when it is submitted and again when it is complete.
        Dispatch { dispatch: Dispatch, starts_trace: bool },
        /// One engine's trace. Across consecutive kernels `dispatch_id` is 0, and the trace
        /// belongs to the last dispatch that started one on that GPU.
        Trace { source: TraceSource, bytes: Cow<'a, [u8]> },
        /// Each counter's sum over its hardware instances.
        Counters { dispatch: Dispatch, values: Vec<CounterValue> },
        /// `dropped` counts all that the SDK has dropped so far.
        Samples { samples: Vec<Sample>, invalid: u64, dropped: u64 },
        /// The process is ending, and has sent all that it has. No wanted kernel was launched more often.
        Finished { most_launches: u64 },
        /// Comes first in the child of a `fork`, which has its parent's SDK and plan. It comes
        /// alone, and without the GPUs, if the parent had used one.
        Forked { pid: u32, sdk: LoadedSdk, gpus: Option<Vec<GpuInfo>> },
    }
}

wire! {
    /// The SDK that has loaded the tool.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct LoadedSdk {
        pub version: u32,
        pub library: PathBuf,
        /// The folder of counter definitions that the environment names.
        pub definitions: Option<PathBuf>,
    }

    /// What to find out about each GPU. The lists take time to make.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct Interest {
        pub counters: bool,
        pub sampling: bool,
        /// The folder of counter definitions that the SDK must be told of first.
        pub definitions: Option<PathBuf>,
    }

    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct GpuInfo {
        pub agent: Agent,
        pub counters: Vec<Counter>,
        pub sampling: Vec<SamplingChoice>,
        /// Why the SDK would not give one of the lists.
        pub failed_query: Option<String>,
    }

    /// What the tool is to ask of the SDK.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct Plan {
        pub gpus: Vec<GpuPlan>,
        /// The launches of each wanted kernel that are traced or counted.
        pub launches: Vec<Launches>,
        /// The other launches of wanted kernels are reported too, since their samples are kept.
        pub reports_every_launch: bool,
        /// How many dispatches a trace spans, if traces do not each hold one.
        pub consecutive: Option<u32>,
        pub sampling: Option<SamplingPlan>,
        /// The SDK runs every kernel alone, whether it is chosen or not.
        pub serializes_all: bool,
    }

    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct GpuPlan {
        pub agent: Handle,
        /// Empty without a trace.
        pub parameters: Vec<Parameter>,
        pub traced_engines: u32,
        pub counters: Vec<Handle>,
    }

    /// Launches count from 1, and both ends are included.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Launches {
        pub first: u64,
        pub last: u64,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct SamplingPlan {
        pub method: u32,
        pub unit: u32,
        pub interval: u64,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct TraceSource {
        pub agent: Handle,
        pub engine: u32,
        pub dispatch_id: u64,
        /// The SDK says that the buffer filled up. Before ROCm 7.13 it cannot.
        pub is_full: bool,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_arrives_whole_or_not_at_all() {
        let object = CodeObject { uri: "file:///é".into(), load_delta: -4, ..Default::default() };
        let events = [
            Event::CodeObject { object, elf: b"\x7fELF"[..].into() },
            Event::Samples { samples: vec![Sample::default(); 2], invalid: 1, dropped: u64::MAX },
            Event::Ready,
        ];
        for event in events {
            let mut bytes = Vec::new();
            event.put(&mut bytes).unwrap();
            assert_eq!(Event::take(&mut &bytes[..]).unwrap(), event);
            assert!((0..bytes.len()).all(|cut| Event::take(&mut &bytes[..cut]).is_err()));
        }
    }

    #[test]
    fn stray_bytes_are_an_error() {
        for tag in 0..=u8::MAX {
            let bytes = [&[tag][..], &[0xff; 200]].concat();
            let holds_a_length = [0, 1, 3, 4, 5, 6, 10, 11, 12, 14].contains(&tag);
            assert_eq!(Event::take(&mut &bytes[..]).is_err(), holds_a_length || tag > 14, "{tag}");
        }
    }
}
