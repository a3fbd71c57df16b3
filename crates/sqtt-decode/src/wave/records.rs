//! What a trace reports besides the traced waves.

use super::location::Location;
use crate::units::{Category, Cycle, Pc};

/// Who launched a wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launcher {
    /// The micro engine.
    pub me: u8,
    /// The launcher's pipe.
    pub pipe: u8,
    /// The workgroup's id within its WGP, from gfx12.
    pub workgroup: Option<u8>,
    /// The cluster's id on gfx1250, or 0.
    pub cluster: u8,
}

/// A wave starting or ending, anywhere in the shader engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// When.
    pub time: Cycle,
    /// Where.
    pub location: Location,
    /// Whether the wave starts here.
    pub start: bool,
    /// The entry of the wave's kernel, if the trace saw it.
    pub entry: Option<Pc>,
    /// All zero for an ordinary end.
    pub launcher: Launcher,
}

/// Four SQ counters of one CU over one period (gfx9).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterSample {
    /// The period's end.
    pub time: Cycle,
    /// The counts.
    pub counts: [u16; 4],
    /// The CU.
    pub cu: u8,
    /// Which four of the configured counters these are.
    pub bank: u8,
}

impl CounterSample {
    /// How many counters all banks have.
    pub const COUNTERS: usize = 16;

    /// The name of the counter at this position, given the names that the capture has.
    pub fn name(names: &[String], index: usize) -> String {
        names.get(index).cloned().unwrap_or_else(|| format!("counter_{index}"))
    }

    /// The sample's counts, each after its position among the counters of all banks.
    pub fn indexed_counts(&self) -> impl Iterator<Item = (usize, u16)> {
        (usize::from(self.bank % 4) * 4..).zip(self.counts)
    }
}

/// The shader clock against the constant-rate realtime counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RealtimeSample {
    /// The shader clock.
    pub time: Cycle,
    /// The realtime counter.
    pub ticks: u64,
}

/// A value from `s_ttracedata`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShaderData {
    /// When the word reached the trace.
    pub time: Cycle,
    /// The value.
    pub value: u32,
    /// The wave that wrote it.
    pub location: Location,
    /// [`Self::IMMEDIATE`] and [`Self::PRIVILEGED`].
    pub flags: u8,
}

impl ShaderData {
    /// From `s_ttracedata_imm`.
    pub const IMMEDIATE: u8 = 1;
    /// From the trap handler.
    pub const PRIVILEGED: u8 = 2;
}

/// A memory instruction of the SIMD that shares the traced SIMD's memory pipes (from gfx11).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OtherSimd {
    /// When the instruction was issued.
    pub time: Cycle,
    /// How long it holds the pipe.
    pub cycles: u16,
    /// The traced WGP, as in [`Location::cu`].
    pub wgp: u8,
    /// Which pipe.
    pub category: Category,
}

/// What an [`Event`] reports. The exports use the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum EventType {
    ComputePartialFlush = 1,
    BottomOfPipeTimestamp = 2,
    ContextSave = 3,
    CacheFlush = 5,
    PacketLoss = 6,
    CodeObjectLoad = 7,
    CodeObjectUnload = 8,
    TraceStallBegin = 9,
    TraceStallEnd = 10,
    TraceFlush = 11,
    DidtStallBegin = 12,
    DidtStallEnd = 13,
    GcRinse = 16,
    SpmSample = 17,
}

/// Something that happened to the shader engine as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// When.
    pub time: Cycle,
    /// What.
    pub event_type: EventType,
    /// The micro engine, if the event is per pipe.
    pub me: u8,
    /// The pipe, likewise.
    pub pipe: u8,
    /// 1 per pipe, 2 bottom of pipe.
    pub flags: u16,
    /// The low half of the code object's id, for a load or an unload.
    pub payload: u64,
    /// The token's byte offset.
    pub offset: usize,
}

/// A kernel launch, with the registers that were programmed for it.
///
/// A size is `None` if the trace lacks its register, or if its unit depends on an unknown GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// When.
    pub time: Cycle,
    /// The micro engine.
    pub me: u8,
    /// The launch's pipe.
    pub pipe: u8,
    /// The kernel's entry.
    pub entry: Option<Pc>,
    /// 1 scalar cache invalidate, 2 vector cache invalidate, 4 context restore, 8 scratch.
    pub flags: u32,
    /// SGPRs that are loaded with arguments.
    pub user_sgprs: u16,
    /// VGPRs allocated to each wave, from gfx90a with its AGPRs.
    pub vgprs: Option<u32>,
    /// SGPRs allocated to each wave.
    pub sgprs: Option<u32>,
    /// LDS allocated to each workgroup.
    pub lds_bytes: Option<u32>,
    /// Threads of a workgroup in x, y and z, or 0 where the trace lacks the register.
    pub workgroup_size: [u32; 3],
    /// Threads of each wave.
    pub wave_size: Option<u32>,
    /// The token's byte offset in what the hardware wrote, which is the same in every container.
    pub offset: usize,
}

/// The records of one stretch of a trace, each list in token order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records {
    /// Wave starts and ends.
    pub occupancy: Vec<Occupancy>,
    /// Starts at time 0, made up for waves that were already running. Each belongs in front of
    /// all occupancy records so far, earlier batches included.
    pub missed_starts: Vec<Occupancy>,
    /// SQ counters.
    pub counters: Vec<CounterSample>,
    /// Clock samples.
    pub realtime: Vec<RealtimeSample>,
    /// Values from `s_ttracedata`.
    pub shader_data: Vec<ShaderData>,
    /// Memory instructions of the neighbouring SIMD.
    pub other_simd: Vec<OtherSimd>,
    /// Flushes, stalls, loads and losses.
    pub events: Vec<Event>,
    /// Kernel launches.
    pub launches: Vec<Launch>,
}

impl Records {
    pub(super) fn push_occupancy(
        &mut self,
        time: Cycle,
        location: Location,
        start: bool,
        entry: Option<Pc>,
        launcher: Launcher,
    ) {
        self.occupancy.push(Occupancy { time, location, start, entry, launcher });
    }

    /// An ordinary end, which has no launcher.
    pub(super) fn push_end(&mut self, time: Cycle, location: Location, entry: Option<Pc>) {
        self.push_occupancy(time, location, false, entry, Launcher::default());
    }

    /// The end of a wave whose start is not in the trace, with a start made up for it.
    pub(super) fn push_end_without_start(&mut self, time: Cycle, location: Location) {
        let launcher = Launcher::default();
        self.missed_starts.push(Occupancy {
            time: 0,
            location,
            start: true,
            entry: None,
            launcher,
        });
        self.push_end(time, location, None);
    }
}
