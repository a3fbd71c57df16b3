//! Thread traces.

use std::fmt;

use sqtt_decode::target::{Family, Gpu, Target};

use super::abi::{self, Parameter};
use super::claim::Use;
use super::error::{Result, require};
use super::memory::Place;
use super::profile::{Profile, Subject};
use super::queue::Queue;
use super::trace_buffer::{self, SMALLEST_SHARE};

/// What to trace. Start from [`Default`], which is rocprofv3's, and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TraceOptions {
    /// The CU whose instructions are traced, from 0 to 15. From gfx10 on it is a WGP.
    pub target_cu: u8,
    /// The shader engines to trace, a bit for each. Bits beyond the GPU's engines are ignored.
    pub engine_mask: u32,
    /// On gfx9, a mask of the SIMDs to trace. Later, its low two bits name the one SIMD.
    pub simd_select: u8,
    /// The bytes that the selected engines share.
    pub buffer_size: u32,
    /// Where the GPU writes.
    pub memory: TraceMemory,
    /// Trace only the starts and ends of waves.
    pub occupancy_only: bool,
    /// Up to eight SQ events, by number, to sample into the trace. Only gfx9 can.
    pub sq_counters: Vec<u32>,
    /// How far apart the counters' samples are, from 1 to 32.
    pub sq_counter_period: u8,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self {
            target_cu: 1,
            engine_mask: 1,
            simd_select: 0xf,
            buffer_size: 96 << 20,
            memory: TraceMemory::Device,
            occupancy_only: false,
            sq_counters: Vec::new(),
            sq_counter_period: 8,
        }
    }
}

/// Where the GPU writes a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceMemory {
    /// The GPU's own memory, which disturbs the kernel least.
    Device,
    /// The host's memory, which takes none from the GPU.
    Host,
}

/// One shader engine's trace.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct EngineTrace {
    /// The shader engine.
    pub engine: u32,
    /// The contents of an `.att` file.
    pub bytes: Vec<u8>,
    /// The engine's share of the buffer filled up, so the end of the trace is missing.
    pub is_truncated: bool,
}

impl fmt::Debug for EngineTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { engine, bytes, is_truncated } = self;
        write!(f, "EngineTrace(engine {engine}, {} bytes, truncated: {is_truncated})", bytes.len())
    }
}

/// Traces the kernels that a queue runs between [`start`](Self::start) and [`stop`](Self::stop).
///
/// It can be started again and again. Dropping it stops it.
#[derive(Debug)]
pub struct TraceProfile {
    profile: Profile,
    purpose: Use,
    buffer_size: u64,
    engines: u64,
    family: Family,
    /// On gfx9, the header of engine 0. The hardware writes none.
    header: Option<u64>,
}

impl TraceProfile {
    /// Checks the options, allocates the buffers and prepares the packets.
    pub fn new(queue: &Queue, options: &TraceOptions) -> Result<Self> {
        let (gpu, target) = queue.agent().target()?;
        let engines = queue.agent().shader_engines();
        let engine_mask = options.engine_mask & !u32::MAX.unbounded_shl(engines);
        require(engine_mask != 0, || {
            format!("engine_mask {:#x} selects none of the {engines} engines", options.engine_mask)
        })?;
        options.check(gpu, target)?;
        let engines = engine_mask.count_ones().into();
        options.check_size(engines, target.family)?;
        let place = match options.memory {
            TraceMemory::Device => Place::Device,
            TraceMemory::Host => Place::Host,
        };
        let parameters = options.parameters(engine_mask);
        let subject = Subject::Trace { parameters, place, bytes: options.buffer_size };
        Ok(Self {
            profile: Profile::new(queue, subject)?,
            purpose: if options.sq_counters.is_empty() {
                Use::Trace
            } else {
                Use::TraceWithCounters
            },
            buffer_size: options.buffer_size.into(),
            engines,
            family: target.family,
            header: target.rocm_header_version.map(|version| options.header(version)),
        })
    }

    /// Submits the start packet, and waits for it.
    pub fn start(&mut self) -> Result<()> {
        self.profile.start(self.purpose)
    }

    /// Submits the stop packet, waits for it and for the kernels before it, and returns the trace
    /// of each selected engine.
    pub fn stop(&mut self) -> Result<Vec<EngineTrace>> {
        let header = self.header;
        let front = |engine: u32| {
            Vec::from_iter(
                header.into_iter().flat_map(|h| (h | u64::from(engine) << 26).to_le_bytes()),
            )
        };
        let traces = self.profile.stop_trace(front)?.into_iter();
        let trace = |(engine, bytes): (u32, Vec<u8>)| {
            let is_truncated =
                trace_buffer::is_filled(self.buffer_size, self.engines, self.family, bytes.len());
            EngineTrace { engine, bytes, is_truncated }
        };
        Ok(traces.map(trace).collect())
    }
}

impl TraceOptions {
    fn check(&self, gpu: Gpu, target: &Target) -> Result<()> {
        let Self { target_cu, simd_select, sq_counter_period: period, .. } = *self;
        let counters = self.sq_counters.len();
        require(target_cu <= 15, || format!("target_cu is {target_cu}, and at most 15 works"))?;
        let lowest = u8::from(target.traces_all_simds);
        require((lowest..=15).contains(&simd_select), || {
            format!("simd_select is {simd_select}, and {gpu} takes {lowest} to 15")
        })?;
        require(counters == 0 || target.traces_counters, || {
            format!("sq_counters need gfx9, and this is {gpu}")
        })?;
        require(counters <= 8, || format!("there are {counters} sq_counters, and at most 8 fit"))?;
        require((1..=32).contains(&period), || {
            format!("sq_counter_period is {period}, not 1 to 32")
        })
    }

    fn check_size(&self, engines: u64, family: Family) -> Result<()> {
        let size = u64::from(self.buffer_size);
        let least = trace_buffer::size(SMALLEST_SHARE, engines);
        require(size >= least, || {
            format!("buffer_size is {size}, and this engine_mask needs {least}")
        })?;
        let most = trace_buffer::largest_size(engines, family);
        require(size <= most, || {
            format!("buffer_size is {size}, and {family} takes at most {most} for this engine_mask")
        })
    }

    fn parameters(&self, engine_mask: u32) -> Vec<Parameter> {
        // The defaults of these three differ between versions of aqlprofile.
        let mut parameters = vec![
            (abi::TARGET_CU, self.target_cu.into()),
            (abi::ENGINE_MASK, engine_mask),
            (abi::SIMD_SELECTION, self.simd_select.into()),
        ];
        if self.occupancy_only {
            parameters.push((abi::OCCUPANCY_MODE, 1));
        }
        if !self.sq_counters.is_empty() {
            parameters.extend(self.sq_counters.iter().map(|&event| (abi::COUNTER_EVENT, event)));
            parameters.push((abi::COUNTER_PERIOD, u32::from(self.sq_counter_period) - 1));
        }
        parameters.into_iter().map(|(name, value)| Parameter { name, value }).collect()
    }

    fn header(&self, version: u64) -> u64 {
        0x11 | version << 13 | u64::from(self.simd_select) << 16 | u64::from(self.target_cu) << 20
    }
}
