//! The model of one kernel, fitted to its sample and checked against it.

use sqtt_decode::activity::Memory;
use sqtt_decode::code::Program;
use sqtt_decode::cycle_classes::CycleClass;
use sqtt_decode::target::Gpu;
use sqtt_decode::units::Pc;
use sqtt_decode::wave::Launch;

use crate::accesses::Accesses;
use crate::code::Kind;
use crate::costs::{Cost, Costs};
use crate::edit::Resource;
use crate::error::Declined;
use crate::grid::Grid;
use crate::hardware::Hardware;
use crate::memory::MemorySystem;
use crate::observed::Observed;
use crate::path::Path;
use crate::pipes::Issues;
use crate::sample::{Samples, Totals};
use crate::simulation::{MemoryScales, Scenario, simulate};
use crate::times::Times;

/// The largest errors with which the model still counts as reproducing a kernel.
const WAVE_TIME_TOLERANCE: f64 = 0.05;
const CLASS_TOLERANCE: f64 = 0.10;
/// Traps and the last records of a wave that was cut off have no instruction.
const MOST_UNMATCHED: f64 = 0.01;

/// The level of the memory is adjusted this often, or until the error is below the tolerance. The
/// likeliest memory gives the prediction, and the others only its range.
const LEVEL_STEPS: usize = 3;
const LEVEL_TOLERANCES: [f64; 3] = [0.005, 0.015, 0.015];

/// The errors of the model on the unchanged kernel, over the sampled waves.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Fit {
    /// The simulated wave time over the measured, less 1.
    pub wave_time: f64,
    /// The largest difference in the share of a class of cycles, where 0.01 is one point.
    pub worst_class: f64,
}

/// What was fitted to the trace.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Parameters {
    /// The cycles of a vector memory operation with nothing else in flight.
    pub latency: f64,
    /// The bandwidth of a CU. Each byte in flight adds its inverse to an operation's time.
    pub bytes_per_cycle: f64,
    /// The least and the most bandwidth that the trace allows.
    pub bytes_per_cycle_range: [f64; 2],
    /// The bytes in flight on a CU at which vector memory instructions stall, if any did.
    pub capacity: Option<f64>,
    /// Whether the trace shows the time of any vector load. If not, these figures are assumed.
    pub is_measured: bool,
}

/// A simulator of the traced unit that reproduces one kernel.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) hardware: Hardware,
    pub(crate) symbol: Option<String>,
    pub(crate) observed: Observed,
    pub(crate) costs: Costs,
    /// The best fit first.
    pub(crate) memories: [MemorySystem; 3],
    is_memory_measured: bool,
    pub(crate) measured: Times,
    /// The unchanged kernel with each of the memories.
    pub(crate) simulated: Vec<Times>,
    pub(crate) main_loop: Option<usize>,
    pub(crate) totals: Totals,
    pub(crate) grid: Grid,
    /// The waves of a workgroup, traced or not.
    pub(crate) workgroup_waves: u32,
}

impl Model {
    /// Fits the model to the kernel that starts at `entry`.
    pub fn fit(
        program: &Program,
        gpu: Option<Gpu>,
        samples: &Samples,
        entry: Option<Pc>,
    ) -> Result<Self, Declined> {
        let sample = samples
            .0
            .get(&entry)
            .filter(|s| s.totals.finished_waves > 0)
            .ok_or(Declined::NoWave)?;
        let missing = 1.0 - sample.totals.matched as f64 / sample.totals.executions.max(1) as f64;
        if missing > MOST_UNMATCHED {
            return Err(Declined::NoCode { missing });
        }
        let workgroups = || sample.stretches.iter().flatten();
        let sizes = workgroups().map(|w| w.size.unwrap_or(w.members.len() as u32));
        let workgroup_waves = sizes.max().filter(|_| entry.is_some()).ok_or(Declined::NoWave)?;
        let hardware = Hardware::of(
            program.family(),
            gpu,
            sample.grid.launch.and_then(|launch| launch.wave_size),
        );

        let observed = Observed::new(program, &hardware, sample);
        let issues = Issues::of(&observed);
        let mut costs = Costs::new(&observed, &issues, &hardware);
        let accesses = Accesses::new(&observed, &issues, &mut costs, hardware);
        let memories = accesses.fit();
        costs.measure_stalls(&issues, |issue, stall| accesses.explains(&observed, issue, stall));
        let measured = observed.times();
        let mut model = Self {
            symbol: entry.and_then(|pc| program.symbol(program.find(pc)?)).map(String::from),
            main_loop: measured.main_loop(&observed.code),
            simulated: Vec::new(),
            is_memory_measured: accesses.shows_a_load(),
            totals: sample.totals,
            grid: sample.grid,
            hardware,
            observed,
            costs,
            memories,
            measured,
            workgroup_waves,
        };
        model.calibrate().ok_or(Declined::Barriers)?;
        match model.errors() {
            fit if fit.wave_time.abs() <= WAVE_TIME_TOLERANCE
                && fit.worst_class <= CLASS_TOLERANCE =>
            {
                Ok(model)
            }
            fit => Err(Declined::Misfit { fit }),
        }
    }

    /// Adjusts each memory to the measured wave time, and keeps its simulation of the kernel.
    fn calibrate(&mut self) -> Option<()> {
        let costs = self.costs.of_measured(&self.observed.code);
        let (mut memories, mut level) = (self.memories.clone(), 1.0);
        for (index, memory) in memories.iter_mut().enumerate() {
            let unadjusted = memory.curve;
            memory.curve = unadjusted.scaled(level, level);
            let times = self.fit_level(&costs, memory, LEVEL_TOLERANCES[index])?;
            self.simulated.push(times);
            // The other memories need about the adjustment of the likeliest.
            if index == 0 {
                level = memory.curve.latency / unadjusted.latency;
            }
        }
        self.memories = memories;
        Some(())
    }

    /// Scales all times of vector memory until the waves take as long as they did, unless the
    /// waves spend too little time on vector memory for it to be the cause of an error.
    fn fit_level(
        &self,
        costs: &[Cost],
        memory: &mut MemorySystem,
        tolerance: f64,
    ) -> Option<Times> {
        use CycleClass::{Exit, StallVmem, WaitVmem};
        let mut times = self.simulate_unchanged(costs, memory)?;
        for _ in 0..LEVEL_STEPS {
            let excess = times.total() - self.measured.total();
            let waiting: f64 =
                [WaitVmem, StallVmem, Exit].map(|class| times.of(class)).iter().sum();
            if excess.abs() < tolerance * times.total() || excess.abs() > 2.0 * waiting {
                break;
            }
            // A wait is only the exposed part of a latency, and barriers pass it on.
            let step = (excess / (2.0 * waiting).min(times.total())).clamp(-0.25, 0.25);
            memory.curve = memory.curve.scaled(1.0 - step as f32, 1.0 - step as f32);
            times = self.simulate_unchanged(costs, memory)?;
        }
        Some(times)
    }

    fn simulate_unchanged(&self, costs: &[Cost], memory: &MemorySystem) -> Option<Times> {
        let observed = &self.observed;
        let paths: Vec<&Path> = observed.waves.iter().map(|wave| &wave.path).collect();
        simulate(&Scenario {
            observed,
            code: &observed.code,
            costs,
            paths: &paths,
            queue_cycles: self.costs.queue_cycles,
            memory,
            scales: MemoryScales::NONE,
            workgroups: observed.groups.len(),
            resident: observed.resident,
        })
    }

    /// How well the model reproduces the unchanged kernel.
    pub fn errors(&self) -> Fit {
        let (measured, simulated) = (&self.measured, &self.simulated[0]);
        let share = |times: &Times, class| times.of(class) / times.total().max(1.0);
        let errors = CycleClass::ALL
            .iter()
            .map(|&class| (share(simulated, class) - share(measured, class)).abs());
        Fit {
            wave_time: simulated.total() / measured.total().max(1.0) - 1.0,
            worst_class: errors.fold(0.0, f64::max),
        }
    }

    /// What was fitted to the trace.
    pub fn parameters(&self) -> Parameters {
        let traffic = f64::from(self.hardware.traffic_factor);
        let curves = [0, 1, 2].map(|memory| self.memories[memory].curve);
        let bandwidths = curves.map(|curve| traffic / f64::from(curve.cycles_per_byte));
        Parameters {
            latency: curves[0].latency.into(),
            bytes_per_cycle: bandwidths[0],
            is_measured: self.is_memory_measured,
            bytes_per_cycle_range: [f64::min, f64::max]
                .map(|end| bandwidths.into_iter().fold(bandwidths[0], end)),
            capacity: Some(traffic * f64::from(self.memories[0].capacity))
                .filter(|bytes| bytes.is_finite()),
        }
    }

    /// How many waves are simulated, and whether any is simulated from its launch to its end.
    pub fn sampled_waves(&self) -> (usize, bool) {
        (self.observed.waves.len(), self.observed.waves.iter().any(|wave| wave.is_whole))
    }

    /// Whether the sampled waves have an instruction that the resource matters to.
    pub fn uses(&self, resource: Resource) -> bool {
        let sites = self.observed.code.sites.iter().zip(&self.measured.sites);
        sites.filter(|(_, times)| times.executions > 0).any(|(site, _)| {
            match (resource, site.kind) {
                (Resource::Latency | Resource::Bandwidth, Kind::Access(_, Memory::Vector))
                | (Resource::LdsLatency, Kind::Access(_, Memory::Lds))
                | (Resource::ScalarLatency, Kind::Access(_, Memory::Scalar)) => true,
                (_, kind) => kind.pipe().is_some_and(|pipe| resource.pipe() == Some(pipe)),
            }
        })
    }

    /// The most workgroups that a CU, or a WGP, held at once.
    pub fn workgroups_per_cu(&self) -> u32 {
        self.grid.peak_waves.div_ceil(self.workgroup_waves).max(1)
    }

    /// Whether all workgroups were resident at once, so that more might have fitted.
    pub fn ran_in_one_round(&self) -> bool {
        self.workgroups() <= self.grid.units * u64::from(self.workgroups_per_cu())
    }

    /// The registers of the kernel's launch, if the trace has them.
    pub fn launch(&self) -> Option<&Launch> {
        self.grid.launch.as_ref()
    }

    /// The workgroups that ran on the traced shader engines.
    pub fn workgroups(&self) -> u64 {
        self.grid.waves.div_ceil(self.workgroup_waves.into())
    }
}
