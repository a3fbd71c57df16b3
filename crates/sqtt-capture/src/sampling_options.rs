//! The ways in which a GPU can sample, and the choice of one.

use std::fmt;
use std::time::Duration;

use super::abi;
use super::agent::Agent;
use super::error::{Error, Result, require};
use super::runtime::{call, for_each};

const MAX_BUFFER_SAMPLES: usize = 1 << 20;

/// How a sample is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SamplingMethod {
    /// The driver interrupts a wave, which then has moved a little past the costly instruction.
    HostTrap,
    /// The hardware picks a wave, and also notes why it stalled.
    Stochastic,
}

/// What the interval between samples counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntervalUnit {
    /// Time.
    Microseconds,
    /// The shader clock.
    Cycles,
    /// Instructions issued.
    Instructions,
}

/// One way in which a GPU can sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SamplingConfiguration {
    /// How.
    pub method: SamplingMethod,
    /// What the interval counts.
    pub unit: IntervalUnit,
    /// The shortest interval.
    pub min_interval: usize,
    /// The longest interval.
    pub max_interval: usize,
    /// Whether the interval has to be a power of two.
    pub power_of_two: bool,
}

impl SamplingConfiguration {
    /// What `agent` offers now, which may be nothing.
    pub fn all(agent: &Agent) -> Result<Vec<Self>> {
        let (runtime, mut all) = (agent.runtime, Vec::new());
        let (table, gpu) = (runtime.sampling()?, agent.handle());
        // SAFETY: each configuration is valid during its callback.
        unsafe {
            for_each(
                |visit, data| call!(runtime, table => hsa_ven_amd_pcs_iterate_configuration(gpu, visit, data)),
                |raw| all.extend(Self::from_raw(&*raw)),
            )?;
        }
        Ok(all)
    }

    /// There is none for a method or unit that is newer than this code.
    fn from_raw(raw: &abi::SamplingConfiguration) -> Option<Self> {
        use {IntervalUnit::*, SamplingMethod::*};
        Some(Self {
            method: [HostTrap, Stochastic].into_iter().find(|m| m.number() == raw.method)?,
            unit: [Microseconds, Cycles, Instructions]
                .into_iter()
                .find(|u| u.number() == raw.unit)?,
            min_interval: raw.min_interval,
            max_interval: raw.max_interval,
            power_of_two: raw.flags & abi::POWER_OF_TWO != 0,
        })
    }

    fn allows(&self, options: &SamplingOptions) -> bool {
        (self.method, self.unit) == (options.method, options.unit)
            && (self.min_interval..=self.max_interval).contains(&options.interval)
            && (!self.power_of_two || options.interval.is_power_of_two())
    }
}

impl fmt::Display for SamplingConfiguration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, unit, min_interval, max_interval, power_of_two } = self;
        write!(f, "{method:?} every {min_interval} to {max_interval} {unit:?}")?;
        f.write_str(if *power_of_two { ", a power of two" } else { "" })
    }
}

impl SamplingMethod {
    pub(super) fn number(self) -> u32 {
        match self {
            Self::HostTrap => abi::HOST_TRAP,
            Self::Stochastic => abi::STOCHASTIC,
        }
    }
}

impl IntervalUnit {
    pub(super) fn number(self) -> u32 {
        match self {
            Self::Microseconds => abi::MICROSECONDS,
            Self::Cycles => abi::CYCLES,
            Self::Instructions => abi::INSTRUCTIONS,
        }
    }
}

/// How to sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SamplingOptions {
    /// How a sample is taken.
    pub method: SamplingMethod,
    /// What the interval counts.
    pub unit: IntervalUnit,
    /// How far apart the samples are.
    pub interval: usize,
    /// How many samples the runtime gathers before it hands them over, up to 2²⁰.
    pub buffer_samples: usize,
    /// How long the runtime should expect that hand-over to take.
    pub latency: Duration,
    /// The id of a session that the program has already made with the driver's own ioctl.
    pub driver_id: Option<u32>,
}

impl SamplingOptions {
    /// With a buffer of 16,384 samples and a latency of 1 ms.
    pub fn new(method: SamplingMethod, unit: IntervalUnit, interval: usize) -> Self {
        let latency = Duration::from_millis(1);
        Self { method, unit, interval, buffer_samples: 16_384, latency, driver_id: None }
    }

    pub(super) fn check(&self, agent: &Agent) -> Result<()> {
        let Self { method, unit, interval, buffer_samples, .. } = *self;
        require((1..=MAX_BUFFER_SAMPLES).contains(&buffer_samples), || {
            format!("buffer_samples is {buffer_samples}, not 1 to {MAX_BUFFER_SAMPLES}")
        })?;
        if self.driver_id.is_some() {
            return Ok(()); // The driver has accepted the rest.
        }
        let offered = SamplingConfiguration::all(agent)?;
        if offered.is_empty() {
            return Err(Error::Unsupported(format!("{} offers no PC sampling", agent.name())));
        }
        require(offered.iter().any(|configuration| configuration.allows(self)), || {
            let offered = Vec::from_iter(offered.iter().map(ToString::to_string)).join("; ");
            format!(
                "{} cannot do {method:?} every {interval} {unit:?}. It offers: {offered}",
                agent.name()
            )
        })
    }
}
